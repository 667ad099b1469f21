"""Mutations that rewrite, move or insert one statement."""

import ast
import re
from collections.abc import Iterator
from itertools import zip_longest

from grader.engine.repair.mutation_tables import (
    CONFUSED_OPERATORS,
    EMPTY_INPUT_RESULTS,
    IN_PLACE_METHODS,
    OPERATOR_SYMBOLS,
)
from grader.engine.repair.scope import Scope
from grader.engine.repair.units import CodeUnit, Mutation, Rank, Replacements, list_nodes

_LOOPS = (ast.For, ast.While)
_EFFECT_STATEMENTS = (ast.Assign, ast.AugAssign, ast.Expr)
_SIMPLE_STATEMENTS = (*_EFFECT_STATEMENTS, ast.Return, ast.Break, ast.Raise)
INDENT = "    "
_MAX_HOISTED_COUNT = 4


def rewrite_statement(node: ast.stmt, scope: Scope) -> Replacements:
    """Yield ranked source texts to substitute for the statement `node`."""
    source = scope.unit.get_source(node)
    match node:
        case ast.Expr(ast.Call(ast.Name("print"), [*_, value])):
            if not any(isinstance(other, ast.Return) and other.value for other in scope.unit.nodes):
                yield Rank.COMMON, f"return {scope.unit.get_source(value)}"
            return  # deleting a `print` repairs nothing
        case ast.Expr(value):
            yield from _rewrite_discarded_value(value, scope)
        case ast.Return():
            yield from _rewrite_return(node, scope)
        case ast.Assign() | ast.AugAssign():
            yield from _rewrite_assignment(node, scope)
            yield from _repeat_for_other_array(node, scope)
        case ast.While(test):  # its counter is never updated
            for name in _list_variables(test, scope):
                for sign in "+-":
                    yield Rank.COMMON, f"{source}{get_separator(node)}{INDENT}{name} {sign}= 1"
        case ast.Break():
            yield Rank.PLAUSIBLE, "continue"
        case ast.Continue():
            yield Rank.PLAUSIBLE, "break"
        case ast.If(orelse=[]) if source.startswith("if"):
            yield Rank.PLAUSIBLE, "while" + source.removeprefix("if")
    if isinstance(node, (*_SIMPLE_STATEMENTS, ast.Continue)):
        yield Rank.PLAUSIBLE, "pass"


def _rewrite_discarded_value(value: ast.expr, scope: Scope) -> Replacements:
    """Yield statements that return or assign `value`, whose result is discarded."""
    get_source = scope.unit.get_source
    match value:
        case ast.Compare(left, [ast.Eq()], [right]):
            yield Rank.CERTAIN, f"{get_source(left)} = {get_source(right)}"
        case _:
            yield Rank.COMMON, f"return {get_source(value)}"
            for name in _list_variables(value, scope)[:2]:
                yield Rank.COMMON, f"{name} = {get_source(value)}"


def _rewrite_return(node: ast.Return, scope: Scope) -> Replacements:
    """Yield replacements for `node` if it returns None or an exception."""
    get_source = scope.unit.get_source
    match node.value:
        case ast.Call(ast.Attribute(receiver, method)) as call if method in IN_PLACE_METHODS:
            separator = get_separator(node)
            yield Rank.COMMON, f"{get_source(call)}{separator}return {get_source(receiver)}"
        case ast.Call(ast.Name(name)) if name.endswith(("Error", "Exception")):
            yield Rank.CERTAIN, "raise" + get_source(node).removeprefix("return")
        case None:
            for name in scope.variables:
                yield Rank.COMMON, f"return {name}"


def _rewrite_assignment(node: ast.Assign | ast.AugAssign, scope: Scope) -> Replacements:
    """Yield `node` with another assignment operator, or without the assignment."""
    value = scope.unit.get_source(node.value)
    match node:
        case ast.Assign(value=ast.Call(ast.Attribute(_, method))) if method in IN_PLACE_METHODS:
            yield Rank.COMMON, value
        case ast.Assign([target_node]):
            target = scope.unit.get_source(target_node)
            yield Rank.PLAUSIBLE, f"{target} += {value}"
            yield Rank.PLAUSIBLE, f"{target} -= {value}"
            if target in scope.parameters:
                yield Rank.PLAUSIBLE, f"{target}[:] = {value}"
        case ast.AugAssign(target_node, operator):
            target, symbol = scope.unit.get_source(target_node), OPERATOR_SYMBOLS[type(operator)]
            yield Rank.COMMON, f"{target} = {target} {symbol} {scope.unit.get_operand(node.value)}"
            for other_symbol in (*CONFUSED_OPERATORS.get(symbol, ()), ""):
                yield Rank.COMMON, f"{target} {other_symbol}= {value}"


def _repeat_for_other_array(node: ast.Assign | ast.AugAssign, scope: Scope) -> Replacements:
    """Yield `node`, an update of some entries of an array, followed by the same for another."""
    match node.targets[0] if isinstance(node, ast.Assign) else node.target:
        case ast.Subscript(ast.Name(name)) | ast.Tuple([ast.Subscript(ast.Name(name)), *_]):
            if name not in _list_variables(node.value, scope) and isinstance(node, ast.Assign):
                return
            source = scope.unit.get_source(node)
            for other in scope.subscripted_variables:
                if other != name:
                    copy = re.sub(rf"\b{name}\[", f"{other}[", source)
                    # The rows of a matrix correspond to the entries of a vector.
                    vector_copy = re.sub(rf"(\b{other}\[\w+), [^\[\]]*\]", r"\1]", copy)
                    for text in dict.fromkeys([copy, vector_copy]):
                        yield Rank.PLAUSIBLE, f"{source}{get_separator(node)}{text}"


def move_statements(block: list[ast.stmt], unit: CodeUnit) -> Iterator[Mutation]:
    """Yield mutations that indent, dedent or reorder a statement of `block`, or add a `break`."""
    for node, successor in zip_longest(block, block[1:]):
        source, separator = unit.get_source(node), get_separator(node)
        if isinstance(node, (*_LOOPS, ast.If)) and not source.startswith("elif"):
            yield from _hoist_statements(node, unit)
            if isinstance(successor, _SIMPLE_STATEMENTS):
                text = f"{source}{separator}{INDENT}{unit.get_source(successor)}"
                yield Mutation(Rank.PLAUSIBLE, text, node, successor, successor)
        match node:
            case ast.If(body=[*_, last], orelse=[]) if isinstance(last, _EFFECT_STATEMENTS):
                text = f"{source}{separator}{INDENT}break"
                yield Mutation(Rank.ADDITIVE, text, node, node, last)
        if successor and isinstance(node, (*_SIMPLE_STATEMENTS, ast.If)):
            text = f"{unit.get_source(successor)}{separator}{source}"
            yield Mutation(Rank.PLAUSIBLE, text, node, successor, node)


def _hoist_statements(node: ast.For | ast.While | ast.If, unit: CodeUnit) -> Iterator[Mutation]:
    """Yield mutations that move a last statement after `node`, or a first assignment before it."""
    separator = get_separator(node)
    last: ast.stmt = node
    while isinstance(last, (*_LOOPS, ast.If)):
        last = (last.orelse or last.body)[-1]
        dedented = unit.get_source(last).replace(get_separator(last), separator)
        text = f"{unit.replace_descendant(node, last, 'pass')}{separator}{dedented}"
        yield Mutation(Rank.COMMON, text, node, node, last)
    if isinstance(node, _LOOPS):
        for child in node.body[:_MAX_HOISTED_COUNT]:
            if isinstance(child, ast.Assign):
                loop = unit.replace_descendant(node, child, "pass")
                text = f"{unit.get_source(child)}{separator}{loop}"
                rank = Rank.COMMON if child is node.body[0] else Rank.PLAUSIBLE
                yield Mutation(rank, text, node, node, child)


def insert_statements(function: ast.FunctionDef, scope: Scope) -> Iterator[Mutation]:
    """Yield mutations that add a final `return`, a copy or an empty-input guard to `function`."""
    first, last = function.body[0], function.body[-1]
    separator = get_separator(first)
    if not isinstance(last, ast.Return):
        lengths = [f"len({name})" for name in scope.parameters]
        for value in (*reversed(scope.variables), *lengths, "self", "0", "True", "False"):
            text = f"{scope.unit.get_source(last)}{separator}return {value}"
            yield Mutation(Rank.PLAUSIBLE, text, last, last, last)
    nodes, first_source = list_nodes(function), scope.unit.get_source(first)
    for name in scope.parameters:
        if mutating_node := next((node for node in nodes if _mutates_variable(node, name)), None):
            for copy in (f"{name}.copy()", f"np.array({name}, dtype=float)"):
                text = f"{name} = {copy}{separator}{first_source}"
                yield Mutation(Rank.COMMON, text, first, first, mutating_node)
        if not scope.is_numeric and (use := _find_first_use(name, nodes, scope.unit)):
            for value in EMPTY_INPUT_RESULTS:
                guard = f"if len({name}) == 0:{separator}{INDENT}return {value.format(name)}"
                yield Mutation(Rank.ADDITIVE, guard + separator + first_source, first, first, use)


def _find_first_use(name: str, nodes: list[ast.AST], unit: CodeUnit) -> ast.AST | None:
    """Return the first subscripted use of `name` among `nodes`, else its first use, else None."""
    uses = [node for node in nodes if isinstance(node, ast.Name) and node.id == name]
    for use in uses:
        parent = unit.parents[use]
        if isinstance(parent, ast.Subscript) and parent.value is use:
            return use
    return uses[0] if uses else None


def _mutates_variable(node: ast.AST, name: str) -> bool:
    """Return whether `node` modifies the value of the variable `name` in place."""
    match node:
        case ast.AugAssign(ast.Name(target)) | ast.Subscript(ast.Name(target), _, ast.Store()):
            return target == name
        case ast.Call(ast.Attribute(ast.Name(target), method)):
            return target == name and (method in IN_PLACE_METHODS or method == "pop")
    return False


def _list_variables(expression: ast.expr, scope: Scope) -> list[str]:
    """Return each occurrence of a variable of `scope` in `expression`, in order."""
    names = [node.id for node in list_nodes(expression) if isinstance(node, ast.Name)]
    return [name for name in names if name in scope.variables]


def get_separator(node: ast.stmt) -> str:
    """Return the newline and indentation that start another statement at the depth of `node`."""
    return "\n" + " " * node.col_offset
