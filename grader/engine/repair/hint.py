"""Select the line and expression that feedback on a repair points at. No score depends on this."""

import ast

from grader.engine.diagnosis.fault_location import FaultLocation, LocationKind
from grader.engine.judge.evaluation import Evaluation
from grader.engine.repair.confirmation import AnswerRunner
from grader.engine.repair.probes import NodeReference, find_failing_branch, has_branches
from grader.engine.repair.search import CANDIDATE_STEP_COUNT, is_small_case
from grader.engine.repair.statement_mutations import INDENT, get_separator
from grader.engine.repair.target import RepairTarget
from grader.engine.repair.trials import Trial, TrialRunner
from grader.engine.repair.units import Edit, Rank, list_nodes, walk_with_parents


def classify_repair(target: RepairTarget, edit: Edit) -> LocationKind:
    """Return what `edit`, which makes `target` correct, does at the statement that it points to."""
    if len(edit.fault_indices) > 1:
        return LocationKind.TWO_EDITS
    unit = target.units[edit.unit_index]
    statement = unit.get_statement(unit.nodes[edit.fault_indices[0]])
    start, end = unit.get_span(statement)
    if edit.start == edit.end and "\n" in edit.text:
        if edit.start <= start:
            return LocationKind.INSERTION_BEFORE
        if edit.start == end and not edit.text.startswith(get_separator(statement) + INDENT):
            return LocationKind.INSERTION_AFTER
    return LocationKind.ONE_EDIT


def locate_edit(
    kind: LocationKind, target: RepairTarget, edit: Edit, practice_edits: list[Edit]
) -> FaultLocation:
    """Return the location of `kind` for `edit` of `target`.

    Hidden cases may determine no more than the lines. So the expression is one that contains all
    the likely `practice_edits` on the first line, which are those that pass the practice cases.
    """
    unit = target.units[edit.unit_index]
    parents = dict(walk_with_parents(unit.original))
    nodes = list(parents)

    def get_line(node_index: int) -> int:
        return getattr(nodes[node_index], "lineno", 0)

    line, *other_lines = sorted(set(map(get_line, edit.fault_indices + edit.repeat_indices)))
    ranked_nodes = [
        (other.rank, nodes[index])
        for other in practice_edits
        if other.unit_index == edit.unit_index
        for index in other.fault_indices + other.repeat_indices
        if get_line(index) == line
    ]
    max_rank = max(min(rank for rank, _ in ranked_nodes), Rank.PLAUSIBLE)
    likely_nodes = [node for rank, node in ranked_nodes if rank <= max_rank]
    expression = "" if other_lines else _format_enclosing_expression(likely_nodes, parents)
    return FaultLocation(kind, unit.file, line, expression, tuple(other_lines))


def locate_failing_branch(evaluation: Evaluation, runner: AnswerRunner) -> FaultLocation | None:
    """Return the branch of `runner`'s answer that just its failed practice cases reach, if any.

    `evaluation` has the verdicts. Cases that are too large to trace are left out.
    """
    exercise, target = evaluation.exercise, runner.target
    if not evaluation.has_practice_failure or evaluation.unreported_indices:
        return None
    verdicts = zip(exercise.practice_cases, evaluation.passed, strict=False)
    small_verdicts = [(case, flag) for case, flag in verdicts if is_small_case(exercise, case)]
    cases, pass_flags = [case for case, _ in small_verdicts], [flag for _, flag in small_verdicts]
    if len(set(pass_flags)) < 2 or not has_branches(target):
        return None
    trial_runner = TrialRunner(target, exercise)
    with runner.create_trial_session() as session:

        def run_trials(edits: list[Edit]) -> list[Trial]:
            return trial_runner.try_edits(
                session, edits, cases, CANDIDATE_STEP_COUNT, should_raise=True
            )

        branch = find_failing_branch(target, run_trials, pass_flags)
    return branch and locate_node(LocationKind.FAILING_BRANCH, target, branch)


def locate_node(kind: LocationKind, target: RepairTarget, node: NodeReference) -> FaultLocation:
    """Return the location of `kind` at the line of `node` in `target`."""
    unit = target.units[node.unit_index]
    line = getattr(list_nodes(unit.original)[node.node_index], "lineno", 0)
    return FaultLocation(kind, unit.file, line)


def _format_enclosing_expression(nodes: list[ast.AST], parents: dict[ast.AST, ast.AST]) -> str:
    """Return the source of the smallest compound expression that contains all `nodes`, or ""."""
    ancestor = nodes[0]
    while not isinstance(ancestor, ast.stmt):
        is_leaf = isinstance(ancestor, ast.Name | ast.Constant | ast.Attribute)
        if not is_leaf and set(ast.walk(ancestor)).issuperset(nodes):
            return ast.unparse(ancestor)
        ancestor = parents[ancestor]
    return ""
