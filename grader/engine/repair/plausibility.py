"""Order the edits that make an answer pass by how likely each is to undo its real fault."""

import ast
from functools import cache, cached_property

from grader.engine.judge.evaluation import Evaluation
from grader.engine.repair.node_roles import is_print
from grader.engine.repair.probes import EffectProber, NodeReference
from grader.engine.repair.target import RepairTarget
from grader.engine.repair.units import EMPTY_EDIT, Edit, Rank

_MAX_PROBED_REPAIR_COUNT = 8
_MIN_GUESS_COUNT = 2
_MISLEADING_COST = Rank.REMOTE + 1


class RepairRanker:
    """Ranks repairs of `target`, whose unedited results are in `evaluation`, using `prober`."""

    def __init__(self, target: RepairTarget, evaluation: Evaluation, prober: EffectProber) -> None:
        self._target = target
        self._evaluation = evaluation
        self._prober = prober
        self._count_redundant = cache(prober.count_redundant_statements)
        self._find_disabled_branch = cache(prober.find_disabled_branch)
        self._is_constant_arbitrary = cache(prober.is_constant_arbitrary)
        # Where only one answer is right, an edit that adds a step beside a needless one merely
        # cancels it. Where several are, it more likely completes what that step began.
        is_unique = all(part.is_unique for part in evaluation.exercise.parts)
        self._disabling_cost = (Rank.PLAUSIBLE if is_unique else Rank.ADDITIVE) + 0.5

    def rank_repairs(self, repairs: list[Edit]) -> list[Edit]:
        """Return `repairs`, which pass the practice cases, likeliest first.

        Those that only select one of several unused results are left out, as are pairs of edits
        that only switch off a condition.
        """
        if not repairs or EMPTY_EDIT in repairs:
            return repairs
        if len(repairs[0].fault_indices) > 1:  # two edits can switch off any special case
            candidates = repairs[:_MAX_PROBED_REPAIR_COUNT]
            repairs = [edit for edit in candidates if not self._prober.is_condition_disabled(edit)]
        if len(set(map(self._target.get_faulty_statements, repairs))) > 1:
            costs = self._compute_costs(repairs)
            repairs = sorted(repairs, key=costs.__getitem__)
        return self._remove_choices(repairs)

    def rank_partial_repairs(self, edits: list[Edit]) -> list[Edit]:
        """Return `edits`, which fix only some cases, if all the likeliest are in one statement."""
        edits = [edit for edit in edits if not self._is_at_print(edit)]
        best_rank = min((edit.rank for edit in edits), default=Rank.PLAUSIBLE)
        likeliest = [edit for edit in edits if edit.rank <= max(best_rank, Rank.COMMON)]
        statements = set(map(self._target.get_faulty_statements, likeliest))
        return self._remove_choices(likeliest) if len(statements) == 1 else []

    def can_be_outranked(self, repairs: list[Edit], rank: int) -> bool:
        """Return whether an edit of `rank` could be likelier than all of `repairs`."""
        if EMPTY_EDIT in repairs or rank > self._disabling_cost:
            return False
        return all(
            self._is_misleading(repair) or self._count_redundant(repair)
            for repair in repairs[:_MAX_PROBED_REPAIR_COUNT]
        )

    def _compute_costs(self, repairs: list[Edit]) -> dict[Edit, tuple[float, ...]]:
        """Return a sort key for each of `repairs`, which are in order of rank.

        An edit that leaves more statements without effect than another does has disabled them.
        Of the edits of the same statements, only the first is measured.
        """
        counts: dict[frozenset[ast.stmt], int] = {}
        for repair in repairs:
            statements = self._target.get_faulty_statements(repair)
            if statements not in counts and len(counts) < _MAX_PROBED_REPAIR_COUNT:
                counts[statements] = self._count_redundant(repair)
        costs: dict[Edit, tuple[float, ...]] = {}
        for repair in repairs:
            statements = self._target.get_faulty_statements(repair)
            disabled_count = counts.get(statements, max(counts.values())) - min(counts.values())
            cost = max(repair.rank, self._disabling_cost) if disabled_count else repair.rank
            if self._is_misleading(repair):
                cost = _MISLEADING_COST
            costs[repair] = cost, disabled_count, len(statements)
        return costs

    def find_misleading_edits(self, repairs: list[Edit]) -> dict[Edit, NodeReference | None]:
        """Return the misleading ones of the first `repairs`, with the branch that each disables."""
        return {
            repair: self._find_disabled_branch(repair)
            for repair in repairs[:_MAX_PROBED_REPAIR_COUNT]
            if self._is_misleading(repair) or self._find_disabled_branch(repair)
        }

    def _is_misleading(self, repair: Edit) -> bool:
        """Return whether `repair` is at a `print`, or only switches off a sound condition."""
        return self._is_at_print(repair) or self._is_constant_arbitrary(repair)

    def _is_at_print(self, edit: Edit) -> bool:
        return any(map(is_print, self._target.get_faulty_statements(edit)))

    @cached_property
    def _unused_formulas(self) -> set[NodeReference]:
        """The formulas that affect no result of the unedited code."""
        if self._prober.count_formulas() < _MIN_GUESS_COUNT:
            return set()
        use_flags = self._prober.measure_formula_use()
        return {formula for formula, is_used in use_flags.items() if not is_used}

    def _remove_choices(self, repairs: list[Edit]) -> list[Edit]:
        """Return `repairs` without those that select one of several unused results."""
        if len(self._unused_formulas) < _MIN_GUESS_COUNT:
            return repairs
        candidates = repairs[:_MAX_PROBED_REPAIR_COUNT]
        return [repair for repair in candidates if not self._is_choice_among_guesses(repair)]

    def _is_choice_among_guesses(self, repair: Edit) -> bool:
        """Return whether `repair` puts one unused formula to use, and leaves another unused."""
        use_flags = self._prober.measure_formula_use(repair)
        # None stands for a formula that could not be probed, and may be either.
        flags = [use_flags.get(formula) for formula in self._unused_formulas]
        if all(
            result.failure or (result.value is None and not result.observed_values)
            for result in self._evaluation.results
        ):  # With no result, every formula is unused, so one that stays so proves little.
            return flags.count(False) >= _MIN_GUESS_COUNT
        return set(flags) not in ({True}, {False})
