"""Mutations that wrap an expression in an operation that may have been omitted."""

import ast
from collections.abc import Iterable

from grader.engine.repair import mutation_tables as tables
from grader.engine.repair.node_roles import get_callee_name, is_computed_value
from grader.engine.repair.scope import Scope
from grader.engine.repair.units import Rank, Replacements

_MAX_REUSED_COUNT = 4


def wrap_expression(node: ast.expr, scope: Scope) -> Replacements:
    """Yield ranked expressions that contain `node` and add one operation to it."""
    parent = scope.unit.parents[node]
    if not is_computed_value(node, parent):
        return
    operand = scope.unit.get_operand(node)
    if getattr(parent, "test", None) is node:
        yield Rank.PLAUSIBLE, f"not {operand}"
        return
    if isinstance(node, ast.Compare | ast.BoolOp):
        return
    if _may_be_off_by_one(node, parent, scope):
        yield from _fill_templates(Rank.PLAUSIBLE, ("{0} + 1", "{0} - 1"), operand)
    is_stored = isinstance(parent, ast.Assign | ast.For) or (
        scope.is_numeric and (isinstance(parent, ast.Tuple) or get_callee_name(parent) == "append")
    )
    if is_stored and isinstance(node, ast.Name | ast.Subscript):
        yield Rank.COMMON, f"{operand}.copy()"
    if isinstance(parent, ast.For):
        yield from _fill_templates(Rank.PLAUSIBLE, ("range(len({0}))", "{0}[::-1]"), operand)
    if scope.is_numeric:
        yield from _wrap_numeric_value(node, parent, scope)
    else:
        yield from _wrap_plain_value(operand, parent, scope)


def _wrap_plain_value(operand: str, parent: ast.AST, scope: Scope) -> Replacements:
    """Yield replacements for the source `operand` in an exercise on plain Python."""
    is_concatenated = isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Add)
    if isinstance(parent, ast.stmt) or is_concatenated:
        yield from _fill_templates(Rank.ADDITIVE, tables.PLAIN_PYTHON_WRAPPERS, operand)
    if isinstance(parent, ast.Return):
        for name in scope.parameters:
            yield Rank.ADDITIVE, f"len({name})"
        yield Rank.ADDITIVE, "[]"
        yield Rank.ADDITIVE, "0"
        for name in scope.unused_variables:
            yield Rank.ADDITIVE, f"{operand}[:{name}]"


def _wrap_numeric_value(node: ast.expr, parent: ast.AST, scope: Scope) -> Replacements:
    """Yield replacements for `node` in an exercise on arrays or real numbers."""
    operand = scope.unit.get_operand(node)
    is_result = isinstance(parent, ast.stmt | ast.Tuple | ast.Dict)
    is_term = is_result or isinstance(node, ast.BinOp | ast.Call)
    is_summed = get_callee_name(parent) in ("sum", "mean")
    yield from _fill_templates(Rank.PLAUSIBLE, tables.ARRAY_WRAPPERS, operand)
    formula_rank = Rank.ADDITIVE if is_term or is_summed else Rank.REMOTE
    if get_callee_name(parent) in ("argmax", "max"):  # the largest in magnitude
        yield Rank.PLAUSIBLE, f"abs({operand})"
    yield from _fill_templates(formula_rank, tables.FORMULA_WRAPPERS, operand)
    if is_result:
        yield from _fill_templates(Rank.ADDITIVE, tables.RESULT_WRAPPERS, operand)
    elif is_term:
        yield from _fill_templates(Rank.ADDITIVE, tables.INDEX_WRAPPERS, operand)
    if isinstance(node, ast.Name):
        yield from _fill_templates(Rank.REMOTE, tables.VARIABLE_WRAPPERS, operand)
        yield from _reuse_operations(node, scope)
    for name in scope.unused_variables:
        yield from _fill_templates(Rank.ADDITIVE, tables.UNUSED_VARIABLE_WRAPPERS, operand, name)
    if is_result:
        for name in scope.parameters:
            yield from _fill_templates(Rank.REMOTE, tables.PARAMETER_WRAPPERS, operand, name)
            if name in scope.subscripted_variables:  # a constant term among the coefficients
                yield Rank.ADDITIVE, f"{operand} + {name}[0]"


def _reuse_operations(node: ast.Name, scope: Scope) -> Replacements:
    """Yield the operations that the unit of `scope` applies to the variable `node` elsewhere."""
    unit = scope.unit
    uses = [use for use in unit.nodes if getattr(use, "id", "") == node.id and use is not node]
    for use in uses[:_MAX_REUSED_COUNT]:
        operation = unit.parents[use]
        match unit.get_statement(use):
            case ast.Assign([ast.Name(name)]) if name in scope.unused_variables:
                continue  # It may be one of several guesses.
        if isinstance(operation, ast.BinOp) or use in getattr(operation, "args", ()):
            yield Rank.ADDITIVE, unit.get_source(operation)


def _may_be_off_by_one(node: ast.expr, parent: ast.AST, scope: Scope) -> bool:
    """Return whether `node`, as used by `parent`, may be an index or a length."""
    if isinstance(parent, ast.Slice) or getattr(parent, "slice", None) is node:
        return True
    if get_callee_name(parent) in ("range", "arange", "insert", "pop"):
        return True
    if get_callee_name(node) == "len":
        return True
    if scope.is_numeric:
        is_in_division = isinstance(getattr(parent, "op", None), ast.Div)
        return is_in_division and isinstance(node, ast.Name | ast.Subscript)
    return isinstance(parent, ast.Return | ast.Compare | ast.Assign)


def _fill_templates(rank: Rank, templates: Iterable[str], *arguments: str) -> Replacements:
    """Yield `rank` with each of `templates`, formatted with `arguments`."""
    for template in templates:
        yield rank, template.format(*arguments)
