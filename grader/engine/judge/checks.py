"""Run an instructor's `@check` function on a student's plain values."""

import ast
import builtins
from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import lru_cache
from typing import Any, NamedTuple

from grader.engine.harness.testing.pytest_api import PYTEST, Failed
from grader.errors import SpecError
from grader.model.exercises import Check
from grader.model.values import resolve_input
from grader.util.text import sanitize_line

# The parameters of a check that are neither inputs nor answer parts.
EXPECTED_PARAMETER = "expected"
SOURCE_PARAMETER = "source"
# What a correct check may raise on a value of an unforeseen form. Any other exception is its bug.
_MALFORMED_VALUE_ERRORS = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError)


class BrokenCheckError(SpecError):
    """A check raised an exception that the student's value cannot account for."""


class FailedCheck(NamedTuple):
    """The exception with which `check` rejected a value."""

    check: Check
    exception_message: str
    exception_type: str = ""  # empty for an AssertionError
    is_literal: bool = False  # The message is a constant of the check, so it quotes no value.


def run_check(check: Check, values: Mapping[str, Any]) -> FailedCheck | None:
    """Call `check` with copies of the `values` that it names, and return its failure, if any.

    Raise BrokenCheckError if the check itself is at fault.
    """
    if not check.source:  # A kit does not hold the source of a secret check.
        return None
    try:
        function, literals = _load_check(check.source, check.name)
        function(**{name: resolve_input(deepcopy(values[name])) for name in check.parameters})
    except (AssertionError, Failed) as error:
        message = str(error).strip()
        return FailedCheck(check, message, is_literal=message in literals)
    except _MALFORMED_VALUE_ERRORS as error:
        return FailedCheck(check, sanitize_line(error), type(error).__name__)
    except Exception as error:
        raise BrokenCheckError(
            f"the check `{check.name}` raised {type(error).__name__}: {sanitize_line(error)}"
        ) from None
    return None


@lru_cache(maxsize=256)
def _load_check(source: str, name: str) -> tuple[Callable[..., Any], set[str]]:
    """Execute `source`, and return its function `name` and its non-blank string literals."""
    tree = ast.parse(source)
    namespace: dict[str, Any] = {"__builtins__": vars(builtins) | {"__import__": _import_module}}
    exec(compile(tree, "<spec>", "exec", optimize=0), namespace)
    constants = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
    literals = {constant.strip() for constant in constants if isinstance(constant, str)}
    return namespace[name], literals - {""}


def _import_module(name: str, *args: Any, **kwargs: Any) -> Any:
    """Import `name` for a check. Kits have no pytest, so it is the same stub on every route."""
    return PYTEST if name == "pytest" else __import__(name, *args, **kwargs)
