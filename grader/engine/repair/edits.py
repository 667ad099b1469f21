"""Generate every small edit to one unit of an answer's code, without executing it."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import combinations

from grader.engine.repair.expression_mutations import replace_expression
from grader.engine.repair.loop_mutations import restructure_loop
from grader.engine.repair.node_roles import is_inside_print
from grader.engine.repair.scope import ExerciseTraits, Scope, build_scope
from grader.engine.repair.statement_mutations import (
    insert_statements,
    move_statements,
    rewrite_statement,
)
from grader.engine.repair.units import CodeUnit, Edit, Mutation, Rank, list_nodes, walk_with_parents
from grader.engine.repair.wrapping_mutations import wrap_expression

_MAX_SWAPPED_LEAF_COUNT = 5


def generate_edits(
    unit_index: int, unit: CodeUnit, traits: ExerciseTraits, global_names: Collection[str]
) -> list[Edit]:
    """Return the distinct edits to `unit`, whose file defines `global_names`.

    Each edit records `unit_index`. The list is in generation order, and not sorted by rank.
    """
    node_indices = {node: index for index, node in enumerate(unit.parents)}
    roots = unit.tree.body if isinstance(unit.tree, ast.ClassDef) else [unit.tree]
    scopes = {root: build_scope(unit, root, traits, global_names) for root in roots}
    edits: dict[tuple[int, int, str], Edit] = {}
    for mutation in _MutationGenerator(unit).generate_mutations(scopes):
        start, end = unit.get_span(mutation.first_node)[0], unit.get_span(mutation.last_node)[1]
        original, text = unit.text[start:end], mutation.text
        if text == original and mutation.rank is not Rank.CERTAIN:
            continue
        # A pure insertion excludes the retained text, so that a second edit can change that.
        if isinstance(mutation.first_node, ast.stmt):
            if text.startswith(original):
                start, text = end, text.removeprefix(original)
            elif text.endswith(original):
                end, text = start, text.removesuffix(original)
        fault_indices = (node_indices[mutation.faulty_node],)
        repeat_indices = tuple(node_indices[node] for node in mutation.repeated_nodes)
        edit = Edit(mutation.rank, unit_index, start, end, text, fault_indices, repeat_indices)
        edits.setdefault((start, end, text), edit)
    return list(edits.values())


class _MutationGenerator:
    """Generates the mutations of `unit`, and combines those that fix one fault made repeatedly."""

    def __init__(self, unit: CodeUnit) -> None:
        self._unit = unit
        # Both are keyed by the original text and its replacement.
        self._repeats = defaultdict[tuple[str, str], list[Mutation]](list)
        self._renames = defaultdict[tuple[str, str], list[Mutation]](list)

    def generate_mutations(self, scopes: dict[ast.stmt, Scope]) -> Iterator[Mutation]:
        """Yield the mutations within each statement of `scopes`, and then the combined ones."""
        for root, scope in scopes.items():
            for node, parent in walk_with_parents(root):
                if isinstance(node, ast.stmt):
                    yield from self._mutate_statement(node, scope)
                elif isinstance(node, ast.expr) and not is_inside_print(node, self._unit):
                    yield from self._mutate_expression(node, parent, scope)
        groups = list(self._repeats.values())
        for renames in self._renames.values():  # the wrong name in the last two or three uses
            groups += [renames[-count:] for count in (2, 3) if count <= len(renames)]
        for group in groups:
            if combined := _combine_mutations(group, self._unit):
                yield combined

    def _mutate_expression(
        self, node: ast.expr, parent: ast.AST, scope: Scope
    ) -> Iterator[Mutation]:
        """Yield the mutations that replace or wrap `node`, and record those that may repeat."""
        original = self._unit.get_source(node)
        for rank, text in replace_expression(node, scope):
            mutation = Mutation(rank, _parenthesize_text(text, parent), node, node, node)
            if rank <= Rank.COMMON or not isinstance(node, ast.Name | ast.Constant):
                # The `1` of `axis=1` and that of `ddof=1` are not one fault.
                keyword = f"{parent.arg}=" if isinstance(parent, ast.keyword) else ""
                self._repeats[keyword + original, text].append(mutation)
            elif text in scope.variables and text != original:
                self._renames[original, text].append(mutation._replace(rank=Rank.ADDITIVE))
            yield mutation
        for rank, text in wrap_expression(node, scope):
            yield Mutation(rank, _parenthesize_text(text, parent), node, node, node)

    def _mutate_statement(self, node: ast.stmt, scope: Scope) -> Iterator[Mutation]:
        """Yield the mutations of `node` and of its blocks, and record those that may repeat."""
        for rank, text in rewrite_statement(node, scope):
            mutation = Mutation(rank, text, node, node, node)
            self._repeats[self._unit.get_source(node), text].append(mutation)
            yield mutation
        if isinstance(node, ast.Assign | ast.AugAssign | ast.Return | ast.Expr):
            yield from _swap_leaves(node, self._unit)
        for block in (getattr(node, "body", []), getattr(node, "orelse", [])):
            yield from move_statements(block, self._unit)
        if isinstance(node, ast.FunctionDef):
            yield from insert_statements(node, scope)
            yield from _swap_labels(node, self._unit)
        if isinstance(node, ast.For | ast.While):
            yield from restructure_loop(node, scope)


def _swap_leaves(statement: ast.stmt, unit: CodeUnit) -> Iterator[Mutation]:
    """Yield mutations that exchange two constants or two names in `statement`."""
    pairs = walk_with_parents(statement)
    nodes = [node for node, parent in pairs if not isinstance(parent, ast.Attribute)]
    for leaf_type, rank in ((ast.Constant, Rank.PLAUSIBLE), (ast.Name, Rank.ADDITIVE)):
        leaves = sorted((node for node in nodes if isinstance(node, leaf_type)), key=unit.get_span)
        for left, right in combinations(leaves[-_MAX_SWAPPED_LEAF_COUNT:], 2):
            yield Mutation(rank, _swap_nodes(left, right, unit), left, right, statement)


def _swap_labels(function: ast.FunctionDef, unit: CodeUnit) -> Iterator[Mutation]:
    """Yield mutations that exchange the constants of two `return` statements in `function`."""
    returns = (node for node in list_nodes(function) if isinstance(node, ast.Return))
    constants = [node.value for node in returns if isinstance(node.value, ast.Constant)]
    for left, right in combinations(constants[:_MAX_SWAPPED_LEAF_COUNT], 2):
        yield Mutation(Rank.COMMON, _swap_nodes(left, right, unit), left, right, left, (right,))


def _swap_nodes(left: ast.AST, right: ast.AST, unit: CodeUnit) -> str:
    """Return the text of `unit` from `left` to `right`, with those two nodes exchanged."""
    between = unit.text[unit.get_span(left)[1] : unit.get_span(right)[0]]
    return unit.get_source(right) + between + unit.get_source(left)


def _combine_mutations(mutations: list[Mutation], unit: CodeUnit) -> Mutation | None:
    """Return the single-node `mutations` as one, or None if fewer than two are distinct.

    The result ranks one step lower than the first, unless that is `Rank.CERTAIN`.
    """
    ordered = sorted(dict.fromkeys(mutations), key=lambda item: unit.get_span(item.first_node))
    if len(ordered) < 2:
        return None
    first, text = ordered[0], ""
    offset = unit.get_span(first.first_node)[0]
    for mutation in ordered:
        start, end = unit.get_span(mutation.first_node)
        text += unit.text[offset:start] + mutation.text
        offset = end
    rank = first.rank if first.rank is Rank.CERTAIN else Rank(min(first.rank + 1, Rank.REMOTE))
    repeated_nodes = tuple(mutation.faulty_node for mutation in ordered[1:])
    last_node = ordered[-1].first_node
    return Mutation(rank, text, first.first_node, last_node, first.faulty_node, repeated_nodes)


def _parenthesize_text(text: str, parent: ast.AST) -> str:
    """Return the expression `text`, in parentheses if it may need them as a child of `parent`."""
    return text if text.isidentifier() or isinstance(parent, ast.stmt) else f"({text})"
