"""Apply the name analysis to a student's top-level statements, which may not parse."""

import ast
from collections.abc import Iterator
from typing import Any

from grader.engine.harness.statements import PARSE_ERRORS, Statement
from grader.engine.harness.tokens import get_first_tokens
from grader.engine.name_analysis import NameUsage

_EXPENSIVE_NODES = (ast.Call, ast.For, ast.While, ast.comprehension)


def analyze_statement(statement: Statement[Any]) -> NameUsage:
    """Return the name usage of `statement`. One that does not parse binds what it was meant to."""
    usage = NameUsage(get_syntax_tree(statement))
    if not usage.body:
        usage.immediate.binds = {name for name, _ in find_intended_definitions(statement)}
    return usage


def get_syntax_tree(statement: Statement[Any]) -> ast.Module | None:
    """Return the syntax tree of `statement`, or None if it does not parse."""
    if statement.code is None or isinstance(statement.code, ast.Module):
        return statement.code
    try:
        return ast.parse(statement.text)
    except PARSE_ERRORS:
        return None


def find_intended_definitions(statement: Statement[Any]) -> Iterator[tuple[str, int]]:
    """Yield the name and line number of each definition in `statement`, from its tokens alone."""
    for line_number, line in enumerate(statement.text.split("\n"), statement.line):
        is_unindented = bool(line[:1].strip())
        if is_unindented or line.lstrip().startswith(("def", "class")):
            first, second = get_first_tokens(line, 2)
            if first in ("def", "class") and second.isidentifier():
                yield second, line_number
            elif is_unindented and first.isidentifier() and second in ("=", ":"):
                yield first, line_number


def is_cheap_statement(usage: NameUsage) -> bool:
    """Return whether the statement of `usage` is a declaration, or has no loop and no call."""
    if usage.is_declaration:
        return True
    nodes = (node for statement in usage.body for node in ast.walk(statement))
    return not any(isinstance(node, _EXPENSIVE_NODES) for node in nodes)
