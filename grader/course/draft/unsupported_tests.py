"""Recognize the tests that cannot work while the student's code runs in another process."""

import ast
import re
from typing import NamedTuple

from grader.course.notebook.python_source import parse_cell


class _Limitation(NamedTuple):
    pattern: str  # searched for in the test's code, without comments
    description: str
    remedy: str


_RULES_REMEDY = "Use `rules` for loops or recursion, and `forbid` for a library function."
_LIMITATIONS = (
    _Limitation(
        r"\bgetsource\w*\(|\.__code__\b|\bdis\.\w+\(|\b_ih\b|\b(In|Out)\[",
        "reads the student's source",
        _RULES_REMEDY,
    ),
    _Limitation(
        r"\bpatch(\.object)?\(|\bmonkeypatch\.(set|del)attr\(|^ *(np|numpy|scipy|math|pd"
        r"|builtins|__builtins__)(\.\w+)+ = |^ *del (np|numpy|scipy|math|builtins)\.",
        "patches a library",
        "Use `forbid` to ban a function.",
    ),
    _Limitation(
        r"\b(plt|pyplot)\.(gca|gcf|get_fignums)\(|\bplotchecker\b|\bPlotChecker\b",
        "inspects a figure that the student's code drew",
        "Use `returns: {type: plot}` with a `@check`, or a `rubric`.",
    ),
    _Limitation(
        r"\b(may_share_memory|shares_memory)\(",
        "compares memory addresses",
        "Test that the argument is unchanged after the call.",
    ),
)


def describe_limitation(code: str) -> str:
    """Return why the test `code` cannot work and what does its job, or "" if it can work."""
    normalized = ast.unparse(parse_cell(code))
    for limitation in _LIMITATIONS:
        if re.search(limitation.pattern, normalized, re.M):
            return f"It {limitation.description}, which is in another process. {limitation.remedy}"
    return ""
