"""Parse the Python fragments in a spec: its signature, steps and expressions."""

import ast
from functools import lru_cache
from typing import Any, NamedTuple

_PARSE_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError, TypeError)


class Signature(NamedTuple):
    """A function's name and parameters. A parameter with a default is passed by keyword."""

    name: str
    positional: list[str]
    keywords: list[str]
    defaults: dict[str, Any]
    keyword_only: list[str]

    @property
    def parameters(self) -> list[str]:
        return self.positional + self.keywords


@lru_cache(maxsize=256)  # called again for every case that is drawn
def parse_signature(text: str) -> Signature | None:
    """Parse `text`, such as `f(x, tol=1e-8)` or a bare name.

    Return None if it is malformed, or has variadic or positional-only parameters.
    """
    text = text.strip()
    if text.isidentifier():
        return Signature(text, [], [], {}, [])
    try:
        (function,) = ast.parse(f"def {text}: pass").body
        assert isinstance(function, ast.FunctionDef)
        arguments = function.args
        regular = [argument.arg for argument in arguments.args]
        keyword_only = [argument.arg for argument in arguments.kwonlyargs]
        required_count = len(regular) - len(arguments.defaults)
        keywords = regular[required_count:] + keyword_only
        default_nodes = zip(keywords, [*arguments.defaults, *arguments.kw_defaults], strict=True)
        defaults = {name: ast.literal_eval(node) for name, node in default_nodes if node}
    except _PARSE_ERRORS:
        return None
    if arguments.vararg or arguments.kwarg or arguments.posonlyargs:
        return None
    return Signature(function.name, regular[:required_count], keywords, defaults, keyword_only)


def find_expression_names(expression: str) -> list[str]:
    """Return the distinct names in `expression` in source order, or [] if it does not parse."""
    try:
        tree = ast.parse(expression.strip())
    except _PARSE_ERRORS:
        return []
    nodes = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    nodes.sort(key=lambda node: (node.lineno, node.col_offset))
    return list(dict.fromkeys(node.id for node in nodes))


def expand_step(step: str) -> str:
    """Return `step` as an expression of `self`: `fit(X, y)` becomes `self.fit(X, y)`."""
    return step.strip() if "self" in find_expression_names(step) else f"self.{step.strip()}"


def get_step_name(step: str) -> str:
    """Return the first attribute of `self` that `step` uses, or "step" if it uses none."""
    for node in ast.walk(ast.parse(expand_step(step), mode="eval")):
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "self":
            return node.attr
    return "step"
