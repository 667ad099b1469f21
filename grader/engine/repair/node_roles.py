"""Classify a node by its role in an expression."""

import ast

from grader.engine.repair.units import CodeUnit

_MODULE_NAMES = ("np", "numpy", "math", "scipy", "la", "LA", "plt")
# As values these are infinite sequences, which numpy would iterate where no step is counted.
_INDEXER_NAMES = ("c_", "r_", "s_", "index_exp", "mgrid", "ogrid")


def is_computed_value(node: ast.expr, parent: ast.AST) -> bool:
    """Return whether `parent` uses `node` as data: not a callee, module, constant or target."""
    if isinstance(node, ast.Constant | ast.Slice | ast.Lambda | ast.Starred | ast.Tuple):
        return False
    if is_indexer(node) or isinstance(parent, ast.Expr):
        return False
    if isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
        return False
    if isinstance(parent, ast.Call) and parent.func is node:
        return False
    if isinstance(node, ast.Attribute) and isinstance(parent, ast.Attribute):
        return not is_module_path(node)
    return getattr(node, "id", "") not in (*_MODULE_NAMES, "self")


def is_print(statement: ast.AST) -> bool:
    """Return whether `statement` is a call of `print`."""
    return isinstance(statement, ast.Expr) and get_callee_name(statement.value) == "print"


def is_inside_print(node: ast.AST, unit: CodeUnit) -> bool:
    """Return whether `node` of `unit` is, or is part of, a statement that calls `print`."""
    return is_print(unit.get_statement(node))


def is_indexer(node: ast.expr) -> bool:
    """Return whether `node` names one of numpy's index objects, such as `np.r_`."""
    return _get_last_name(node) in _INDEXER_NAMES


def is_module_path(node: ast.expr) -> bool:
    """Return whether `node` is a dotted name that starts with a well-known module."""
    while isinstance(node, ast.Attribute):
        node = node.value
    return getattr(node, "id", "") in _MODULE_NAMES


def get_callee_name(node: ast.AST) -> str:
    """Return the `f` of a call `f(x)` or `a.f(x)`, or "" if `node` is anything else."""
    return _get_last_name(node.func) if isinstance(node, ast.Call) else ""


def _get_last_name(node: ast.expr) -> str:
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")
