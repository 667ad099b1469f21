"""A canonical form of Python source that changes only when its behavior may.

It omits comments, formatting, docstrings and annotations, and, unlike `ast.dump`, is the same under
every Python. Fingerprints hash it, so it must never change.
"""

import ast
from typing import Any

_IGNORED_FIELDS = {"annotation", "returns", "type_comment", "type_ignores", "kind", "ctx"}
_IGNORED_MODULES = {"__future__", "typing", "collections.abc", "numpy.typing", "grader.authoring"}


def canonicalize_source(source: bytes) -> str:
    """Return the canonical form of `source`, or "" if it does not parse and so cannot run.

    An `@also_right` definition affects no score, so it is included only if other code uses it.
    """
    try:
        statements = ast.parse(source).body
    except (SyntaxError, ValueError):
        return ""
    alternatives = {
        statement.name: statement
        for statement in statements
        if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
        and _is_alternative_solution(statement.decorator_list)
    }
    text = _serialize_node([node for node in statements if node not in alternatives.values()])
    while used_names := [name for name in alternatives if f"id={name!r}" in text]:
        text += _serialize_node([alternatives.pop(name) for name in used_names])
    return text


def _is_alternative_solution(decorators: list[ast.expr]) -> bool:
    """Return whether `decorators` consists of `@also_right` alone."""
    match decorators:
        case [ast.Name("also_right")]:
            return True
    return False


def _serialize_node(node: Any) -> str:
    """Return the canonical form of `node`: a syntax tree, a list of them or a field's value."""
    if node is None:
        return ""
    if isinstance(node, list):
        # A None in a list marks a position, as in the keys of {**a, b: c}, so it must be kept.
        items = [_serialize_node("" if item is None else item) for item in node]
        return ",".join(filter(None, items))
    if not isinstance(node, ast.AST):
        return repr(node)
    match node:
        case ast.Constant(value):
            return ascii(value)
        case ast.JoinedStr(values):  # some Pythons add empty strings to these
            pieces = [piece for piece in values if getattr(piece, "value", piece) != ""]
            return f"f({_serialize_node(pieces)})"
        case ast.Expr(ast.Constant()) | ast.AnnAssign(value=None):
            return ""
        case ast.ImportFrom(module) if module in _IGNORED_MODULES:
            return ""
        case ast.AnnAssign(target, _, ast.expr() as value):
            return _serialize_node(ast.Assign([target], value))
    return f"{type(node).__name__}({_serialize_fields(node)})"


def _serialize_fields(node: ast.AST) -> str:
    """Return `name=value` for each field of `node` that is not empty or ignored."""
    fields = []
    for name in node._fields:
        if name not in _IGNORED_FIELDS and (text := _serialize_node(getattr(node, name, None))):
            fields.append(f"{name}={text}")
    return " ".join(fields)
