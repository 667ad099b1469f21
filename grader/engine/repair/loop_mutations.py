"""Mutations that change how often the work in or before a loop is done."""

import ast
from collections.abc import Iterator

from grader.engine.repair.mutation_tables import OPERATOR_SYMBOLS
from grader.engine.repair.node_roles import is_inside_print
from grader.engine.repair.scope import Scope
from grader.engine.repair.statement_mutations import INDENT, get_separator
from grader.engine.repair.units import CodeUnit, Mutation, Rank, list_nodes

_MAX_MOVED_COUNT = 4
_HOISTED_NAME = "fixed_value"

_Loop = ast.For | ast.While


def restructure_loop(loop: _Loop, scope: Scope) -> Iterator[Mutation]:
    """Yield mutations that move work into or out of `loop`, or repeat the whole loop."""
    unit = scope.unit
    yield from _repeat_assignments(loop, unit)
    if scope.is_numeric:
        yield from _hoist_terms(loop, unit)
        yield from _hoist_calls(loop, unit)
    elif isinstance(loop, ast.For) and scope.parameters:  # one pass, where many are needed
        body = f"{get_separator(loop)}{unit.get_source(loop)}".replace("\n", f"\n{INDENT}")
        text = f"for _ in range(len({scope.parameters[0]})):{body}"
        yield Mutation(Rank.REMOTE, text, loop, loop, loop)


def _repeat_assignments(loop: _Loop, unit: CodeUnit) -> Iterator[Mutation]:
    """Yield mutations that repeat an assignment from before `loop`, or increment its counter."""
    block = getattr(unit.parents[loop], "body", [])
    if loop not in block:
        return
    header, _, body = unit.get_source(loop).partition("\n")
    for statement in block[: block.index(loop)][-_MAX_MOVED_COUNT:]:
        if isinstance(statement, ast.Assign):
            text = f"{header}{get_separator(loop)}{INDENT}{unit.get_source(statement)}\n{body}"
            yield Mutation(Rank.PLAUSIBLE, text, loop, loop, statement)
        match statement:
            case ast.Assign([ast.Name(name)], ast.Constant(int())):
                text = f"{unit.get_source(loop)}{get_separator(loop)}{INDENT}{name} += 1"
                yield Mutation(Rank.PLAUSIBLE, text, loop, loop, loop)


def _hoist_terms(loop: _Loop, unit: CodeUnit) -> Iterator[Mutation]:
    """Yield mutations that accumulate one term of a sum in `loop` only once, after the loop."""
    for statement in loop.body:
        match statement:
            case ast.AugAssign(target, operator, ast.BinOp(left, ast.Add() | ast.Sub(), right)):
                total = statement.value
                update = f"{unit.get_source(target)} {OPERATOR_SYMBOLS[type(operator)]}="
                without_left = unit.replace_descendant(total, left, "0")
                terms = (unit.get_source(left), without_left)
                for inner, outer in (terms, terms[::-1]):
                    text = unit.replace_descendant(loop, total, inner)
                    text += f"{get_separator(loop)}{update} {outer}"
                    faulty_node = right if outer is without_left else left
                    yield Mutation(Rank.PLAUSIBLE, text, loop, loop, faulty_node)


def _hoist_calls(loop: _Loop, unit: CodeUnit) -> Iterator[Mutation]:
    """Yield mutations that evaluate a call in `loop` before the loop changes its operands."""
    names = (node for node in ast.walk(loop) if isinstance(node, ast.Name))
    loop_names = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    calls = [
        node
        for statement in loop.body
        for node in list_nodes(statement)
        if isinstance(node, ast.Call)
        and not is_inside_print(node, unit)
        and loop_names.isdisjoint(getattr(child, "id", "") for child in ast.walk(node))
    ]
    for call in calls[:_MAX_MOVED_COUNT]:
        text = f"{_HOISTED_NAME} = {unit.get_source(call)}{get_separator(loop)}"
        text += unit.replace_descendant(loop, call, _HOISTED_NAME)
        yield Mutation(Rank.COMMON, text, loop, loop, call)
