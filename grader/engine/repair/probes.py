"""Find out which parts of an answer take effect, by running copies in which they are altered."""

import ast
import operator
from collections.abc import Callable, Iterator
from typing import NamedTuple

from grader.engine.repair.node_roles import get_callee_name, is_print
from grader.engine.repair.target import RepairTarget
from grader.engine.repair.trials import Trial
from grader.engine.repair.units import EMPTY_EDIT, CodeUnit, Edit, Rank

_MAX_PROBED_NODE_COUNT = 60  # with two probes each, they fit in one task
_MAX_DELETION_COUNT = 15
_MAX_BRANCH_COUNT = 12
# A call of one of these only measures or allocates.
_BOOKKEEPING_FUNCTIONS = ("len", "shape", "zeros", "zeros_like", "ones", "empty", "copy", "time")
_CONTAINERS = (ast.List, ast.Tuple, ast.Dict, ast.IfExp, ast.Lambda)
_FAR_NUMBERS = ("7919", "(-7919)")
_BRANCH_MARKER = "branch reached"

TrialFunction = Callable[[list[Edit]], list[Trial]]  # runs edits on a fixed list of cases


class NodeReference(NamedTuple):
    unit_index: int
    node_index: int


class EffectProber:
    """Measures the effect of the parts of `target` on the results that `run_trials` gives."""

    def __init__(self, target: RepairTarget, run_trials: TrialFunction) -> None:
        self._target = target
        self._run_trials = run_trials

    def count_redundant_statements(self, repair: Edit) -> int:
        """Return how many statements can each be deleted without effect once `repair` is made."""
        unit = self._target.units[repair.unit_index]
        deletions = [
            _create_probe(repair.unit_index, unit, node, "pass")
            for node in unit.nodes
            if isinstance(node, ast.Assign | ast.AugAssign | ast.Expr | ast.Return)
            and not is_print(node)
        ]
        probes = [self._add_probe(repair, probe) for probe in deletions[:_MAX_DELETION_COUNT]]
        return sum(all(trial.pass_flags) for trial in self._run_trials(list(filter(None, probes))))

    def is_constant_arbitrary(self, repair: Edit) -> bool:
        """Return whether `repair` changes a compared number for which any far value would do."""
        unit = self._target.units[repair.unit_index]
        node = unit.nodes[repair.fault_indices[0]]
        if not isinstance(node, ast.Constant) or not isinstance(unit.parents[node], ast.Compare):
            return False
        probes = [_create_probe(repair.unit_index, unit, node, text) for text in _FAR_NUMBERS]
        return sum(all(trial.pass_flags) for trial in self._run_trials(probes)) == len(probes)

    def is_condition_disabled(self, repair: Edit) -> bool:
        """Return whether a condition that `repair` changes could as well be True or False."""
        unit = self._target.units[repair.unit_index]
        original_tests = {ast.dump(node.test) for node in _list_conditionals(unit.tree)}
        tree = ast.parse(unit.text[: repair.start] + repair.text + unit.text[repair.end :])
        probes = []
        for node in _list_conditionals(tree):
            test = node.test
            for value in () if ast.dump(test) in original_tests else (True, False):
                node.test = ast.Constant(value)
                probes.append(repair._replace(start=0, end=len(unit.text), text=ast.unparse(tree)))
            node.test = test
        return any(all(trial.pass_flags) for trial in self._run_trials(probes))

    def find_disabled_branch(self, repair: Edit) -> NodeReference | None:
        """Return the start of a branch that no case enters once `repair` changes its condition."""
        unit = self._target.units[repair.unit_index]
        statement = unit.get_statement(unit.nodes[repair.fault_indices[0]])
        if not isinstance(statement, ast.If) or len(repair.fault_indices) > 1:
            return None
        test_start, test_end = unit.get_span(statement.test)
        if repair.start < test_start or repair.end > test_end:
            return None
        for probe in _create_branch_probes(repair.unit_index, unit, statement):
            repaired_probe = self._add_probe(repair, probe)
            trials = self._run_trials([EMPTY_EDIT, probe, repaired_probe] if repaired_probe else [])
            if len(trials) == 3:
                unedited, probed, repaired = trials
                if all(repaired.pass_flags) and not _have_equal_results(unedited, probed):
                    return NodeReference(probe.unit_index, probe.fault_indices[0])
        return None

    def measure_formula_use(self, repair: Edit = EMPTY_EDIT) -> dict[NodeReference, bool]:
        """Return whether each formula affects any result once `repair` is made.

        A formula that cannot be probed, because `repair` rewrites it, is left out.
        """
        formulas_by_probe: dict[Edit, NodeReference] = {}
        for reference, formula in self._list_formulas():
            unit = self._target.units[reference.unit_index]
            # None works for any type. The number does not make another unused formula raise.
            for text in ("None", f"({unit.get_operand(formula)} * 1.5 + 0.25)"):
                probe = _create_probe(reference.unit_index, unit, formula, text)
                if edit := self._add_probe(repair, probe):
                    formulas_by_probe[edit] = reference
        trials = self._run_trials([repair, *formulas_by_probe])
        if not trials or trials[0].edit != repair:
            return {}
        use_flags: dict[NodeReference, bool] = {}
        for trial in trials[1:]:
            reference = formulas_by_probe[trial.edit]
            has_effect = not _have_equal_results(trial, trials[0])
            use_flags[reference] = use_flags.get(reference, True) and has_effect
        return use_flags

    def count_formulas(self) -> int:
        """Return the number of formulas that `measure_formula_use` would probe."""
        return len(self._list_formulas())

    def _list_formulas(self) -> list[tuple[NodeReference, ast.expr]]:
        """Return the outermost expressions of the target that compute a value from others."""
        formulas = [
            (NodeReference(unit_index, node_index), node)
            for unit_index, unit in self._target.editable_units.items()
            for node_index, node in enumerate(unit.nodes)
            if isinstance(node, ast.expr) and _is_formula(node, unit)
        ]
        return formulas[:_MAX_PROBED_NODE_COUNT]

    def _add_probe(self, repair: Edit, probe: Edit) -> Edit | None:
        """Return one edit that makes both `repair` and `probe`, or None if there is none."""
        if repair is EMPTY_EDIT:
            return probe
        unit, probed_unit = (self._target.units[edit.unit_index] for edit in (repair, probe))
        if probed_unit is not unit:
            preamble = f"{self._target.apply_edit(repair)}\n"
            return probe._replace(preamble=preamble) if probed_unit.file == unit.file else None
        is_enclosed = probe.start <= repair.start and repair.end <= probe.end
        return unit.merge_edits(repair, probe) or (probe if is_enclosed else None)


def find_failing_branch(
    target: RepairTarget, run_trials: TrialFunction, pass_flags: list[bool]
) -> NodeReference | None:
    """Return the first statement of a branch of `target` that just the failing cases reach.

    `run_trials` records the exceptions of its cases, whose verdicts are `pass_flags`. Of nested
    branches that qualify, the innermost is returned.
    """
    probes = list(_generate_branch_probes(target))[:_MAX_BRANCH_COUNT]
    for trial in reversed(run_trials(probes)):
        failures = (result and result.failure for result in trial.results)
        reach_flags = [bool(failure and failure.message == _BRANCH_MARKER) for failure in failures]
        if reach_flags == [not is_passed for is_passed in pass_flags]:
            return NodeReference(trial.edit.unit_index, trial.edit.fault_indices[0])
    return None


def has_branches(target: RepairTarget) -> bool:
    """Return whether `find_failing_branch` has anything to probe in `target`."""
    return any(_generate_branch_probes(target))


def _generate_branch_probes(target: RepairTarget) -> Iterator[Edit]:
    """Yield, for each branch in `target`, an edit that raises the marker on entering it."""
    for unit_index, unit in target.editable_units.items():
        for node in unit.nodes:
            yield from _create_branch_probes(unit_index, unit, node)


def _create_branch_probes(unit_index: int, unit: CodeUnit, node: ast.AST) -> Iterator[Edit]:
    """Yield `_generate_branch_probes` for `node` of `unit`, which is at `unit_index`."""
    for block in _list_branches(node):
        statement = next((child for child in block if not is_print(child)), None)
        if statement and not unit.get_source(statement).startswith("elif"):
            # `except Exception` does not catch GeneratorExit.
            text = f"raise GeneratorExit({_BRANCH_MARKER!r})"
            yield _create_probe(unit_index, unit, statement, text)


def _list_conditionals(tree: ast.AST) -> list[ast.If | ast.IfExp]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.If | ast.IfExp)]


def _list_branches(node: ast.AST) -> list[list[ast.stmt]]:
    """Return the blocks that `node` runs for some inputs only."""
    if isinstance(node, ast.ExceptHandler):
        return [node.body]
    if not isinstance(node, ast.If):
        return []
    return [node.body, node.orelse]


def _have_equal_results(first: Trial, second: Trial) -> bool:
    """Return whether the trials `first` and `second`, which ran in one task, agree on all cases."""
    return all(map(operator.is_, first.results, second.results))


def _create_probe(unit_index: int, unit: CodeUnit, node: ast.AST, text: str) -> Edit:
    """Return the edit that replaces `node` of `unit`, which is at `unit_index`, with `text`."""
    return Edit(Rank.REMOTE, unit_index, *unit.get_span(node), text, (unit.nodes.index(node),))


def _is_formula(node: ast.expr, unit: CodeUnit) -> bool:
    """Return whether `node` of `unit` computes a whole value that a statement stores or returns.

    The items of a container count separately.
    """
    if isinstance(node, _CONTAINERS) or _is_selection(node):
        return False
    child, parent = node, unit.parents[node]
    while isinstance(parent, (*_CONTAINERS, ast.Subscript, ast.Call)):
        is_selected = _is_selection(parent) and child is not getattr(parent, "slice", None)
        if not isinstance(parent, _CONTAINERS) and not is_selected:
            return False
        child, parent = parent, unit.parents[parent]
    if not isinstance(parent, ast.Assign | ast.AnnAssign | ast.Return | ast.Expr):
        return False
    if child is not parent.value or is_print(parent):
        return False
    return any(map(_is_computation, ast.walk(node))) and any(
        isinstance(name, ast.Name) for name in ast.walk(node)
    )


def _is_selection(node: ast.AST) -> bool:
    """Return whether `node` only indexes a container literal, or passes one on to a function."""
    match node:
        case ast.Subscript(value) | ast.Call(args=[value]):
            return isinstance(value, ast.List | ast.Tuple | ast.Dict)
    return False


def _is_computation(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return get_callee_name(node) not in _BOOKKEEPING_FUNCTIONS
    return isinstance(node, ast.BinOp | ast.UnaryOp | ast.ListComp)
