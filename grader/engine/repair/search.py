"""Search the edits of a wrong answer for those that pass the exercise's small cases."""

import ast
import operator
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, combinations, groupby, islice, zip_longest
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from grader.engine.judge.evaluation import Evaluation
from grader.engine.repair.pairs import PairPlanner
from grader.engine.repair.plausibility import RepairRanker
from grader.engine.repair.probes import EffectProber, NodeReference
from grader.engine.repair.scope import ExerciseTraits
from grader.engine.repair.target import RepairTarget
from grader.engine.repair.trials import PassFlags, Trial, TrialRunner
from grader.engine.repair.units import EMPTY_EDIT, Edit, Rank
from grader.engine.sandbox.session import Session
from grader.model.exercises import Case, CodeExercise
from grader.model.values import count_entries

_MAX_PLOT_EDIT_COUNT = 60
_MAX_CANDIDATE_COUNT = 40
_MAX_PROBED_CASE_COUNT = 12
# Limits on pairs of edits. Numbers show which first edits are promising, so more are worth trying.
_MAX_LIKELY_PAIR_COUNT = 100  # within one statement, and as many that the numbers predict
_MAX_FIRST_EDIT_COUNT = 3
_MAX_NUMERIC_FIRST_EDIT_COUNT = 8
_MAX_SECOND_EDIT_COUNT = 300
_MAX_PAIR_RANK_SUM = 2 * Rank.ADDITIVE  # beyond this, the edits write the answer
_MIN_FIXED_CASE_COUNT = 2  # for an edit that fixes only some cases to locate a fault
_MAX_SESSION_COUNT = 3
_MAX_CASE_ENTRY_COUNT = 2500

# Limits on the loop iterations and calls in one call of an edited answer.
_EXACT_STEP_COUNT = 300
_CONVERGENT_STEP_COUNT = 1500  # an iterative method may take many steps to converge
CANDIDATE_STEP_COUNT = 20_000
_CONVERGENCE_PATTERN = re.compile(r"abs|norm|close|tol|eps|iter|step|\de-|\d\.\d")


class SearchResult(NamedTuple):
    passing_edits: list[Edit]  # those that pass every small case, likeliest first
    practice_edits: list[Edit]  # those of the same batch that pass the small practice cases
    partial_edit: Edit | None = None  # if there are none: one that fixes a group and breaks nothing
    # The edits that must not be pointed at, each with the branch that it disables, if any.
    misleading_edits: Mapping[Edit, NodeReference | None] = MappingProxyType({})


class RepairSearch:
    """One search for edits of `target`, whose unedited results are in `evaluation`.

    `create_session` returns a new session in which the target's setup program is loaded.
    """

    def __init__(
        self, target: RepairTarget, evaluation: Evaluation, create_session: Callable[[], Session]
    ) -> None:
        exercise = evaluation.exercise
        self._target = target
        self._evaluation = evaluation
        self._create_session = create_session
        self._runner = TrialRunner(target, exercise)
        self._traits = _extract_traits(exercise)
        verdicts = zip(exercise.practice_cases, evaluation.passed, strict=False)
        verdicts_to_try = [pair for pair in verdicts if is_small_case(exercise, pair[0])]
        self._practice_cases = [case for case, _ in verdicts_to_try]
        self._unedited_flags = tuple(is_passed for _, is_passed in verdicts_to_try)
        self._hidden_cases = [c for c in exercise.hidden_cases if is_small_case(exercise, c)]
        self._max_step_count = self._select_step_count()
        self._first_case_trials: list[Trial] = []  # of each single edit, on the first failed case
        self._session: Session
        prober = EffectProber(target, self._run_probes)
        self._ranker = RepairRanker(target, evaluation, prober)

    def find_edits(self) -> SearchResult:
        """Return the edits of the first batch that has one which passes all small cases.

        The result is empty if there is none, or if the unedited code passes as well: its fault
        then does not show in these trials.
        """
        batches = filter(None, map(self._ranker.rank_repairs, self._iter_practice_batches()))
        # Where the unedited code passes the practice cases, the control runs on the hidden ones.
        controls = [EMPTY_EDIT] if all(self._unedited_flags) else []
        for _ in range(_MAX_SESSION_COUNT):
            # A process that has received hidden inputs must not learn which edits passed them, so
            # each batch of candidates gets a new session.
            with self._create_session() as self._session:
                practice_edits = next(batches, [])
                if not practice_edits:
                    return SearchResult([], [], self._find_partial_edit())
                candidates = practice_edits[:_MAX_CANDIDATE_COUNT]
                if EMPTY_EDIT in candidates:
                    break
                misleading_edits = self._ranker.find_misleading_edits(candidates)
                candidates += controls
                passing = self._filter_edits(candidates, self._hidden_cases, CANDIDATE_STEP_COUNT)
            if EMPTY_EDIT in passing:
                break
            if passing:
                return SearchResult(passing, practice_edits, None, misleading_edits)
        return SearchResult([], [])

    def _select_step_count(self) -> int:
        """Return the step limit for the first trial of an edit."""
        if not self._traits.is_numeric:
            return _EXACT_STEP_COUNT
        # Many edits of an infinite loop are infinite too, so the higher limit needs a sign in the
        # code that the loop may converge.
        has_hung = bool(self._evaluation.unreported_indices)
        if has_hung and not _CONVERGENCE_PATTERN.search(str(self._target.pack_units())):
            return _EXACT_STEP_COUNT
        return _CONVERGENT_STEP_COUNT

    def _list_single_edits(self) -> list[Edit]:
        """Return the edits that may be tried for this answer, likeliest first."""
        if not self._practice_cases:
            return []
        edits = self._target.list_edits(self._traits)
        if self._evaluation.is_trivial:  # it earns credit only if all the work is already there
            if self._target.count_body_statements() <= 1:
                return []
            edits = [edit for edit in edits if edit.rank < Rank.ADDITIVE]
        if self._evaluation.exercise.call_spec.is_plot:
            return edits[:_MAX_PLOT_EDIT_COUNT]
        return edits

    def _iter_practice_batches(self) -> Iterator[list[Edit]]:
        """Yield each batch's edits that pass the practice cases: single edits, and then pairs.

        A batch has the edits of one rank. It is held back and joined with the next while a later
        rank could be more plausible.
        """
        edits = self._list_single_edits()
        has_failed_case = not all(self._unedited_flags)
        controls = [EMPTY_EDIT] if has_failed_case else []
        repairs: list[Edit] = []
        for rank, batch in groupby(edits, lambda edit: max(edit.rank, Rank.COMMON)):
            repairs += self._filter_on_practice([*controls, *batch], self._unedited_flags)
            controls = []
            if repairs and not self._ranker.can_be_outranked(repairs, rank + 1):
                yield repairs
                repairs = []
        yield repairs
        is_plot = self._evaluation.exercise.call_spec.is_plot
        if edits and has_failed_case and not is_plot and not self._evaluation.is_trivial:
            yield from self._iter_pair_batches(edits)

    def _iter_pair_batches(self, edits: list[Edit]) -> Iterator[list[Edit]]:
        """Yield batches of the pairs of `edits` that pass the practice cases."""
        planner = self._create_pair_planner()
        first_edits = self._select_first_edits(edits)
        max_count = _MAX_FIRST_EDIT_COUNT
        if self._traits.is_numeric:
            max_count = _MAX_NUMERIC_FIRST_EDIT_COUNT
            likely_pairs = chain(
                islice(self._pair_within_statements(edits), _MAX_LIKELY_PAIR_COUNT),
                planner.predict_pairs(_MAX_LIKELY_PAIR_COUNT),
            )
            merged_edits = list(self._merge_pairs(likely_pairs))
            yield self._filter_on_practice(merged_edits, self._unedited_flags)
        for edit in planner.select_first_edits():
            first_edits.setdefault(edit, self._unedited_flags)
        for first, pass_flags in islice(first_edits.items(), max_count):
            pairs = self._merge_pairs((first, second) for second in edits)
            yield self._filter_on_practice(list(islice(pairs, _MAX_SECOND_EDIT_COUNT)), pass_flags)

    def _pair_within_statements(self, edits: list[Edit]) -> Iterator[tuple[Edit, Edit]]:
        """Yield the pairs of the common `edits` that are in one statement, the last first."""
        edits_by_statement = defaultdict[frozenset[ast.stmt], list[Edit]](list)
        for edit in edits:
            if edit.rank <= Rank.COMMON:
                edits_by_statement[self._target.get_faulty_statements(edit)].append(edit)
        for group in reversed(edits_by_statement.values()):
            pairs = combinations(group, 2)
            yield from (pair for pair in pairs if pair[0].fault_indices != pair[1].fault_indices)

    def _create_pair_planner(self) -> PairPlanner:
        """Return the planner for the trials of the single edits on the first failed case."""
        evaluation = self._evaluation
        case = self._practice_cases[self._unedited_flags.index(False)]
        index = next(index for index, other in enumerate(evaluation.cases) if other is case)
        trials = [trial for trial in self._first_case_trials if not trial.pass_flags[0]]
        return PairPlanner(evaluation.exercise, index, evaluation.results[index], trials)

    def _merge_pairs(self, pairs: Iterable[tuple[Edit, Edit]]) -> Iterator[Edit]:
        """Yield each of `pairs` as one edit, if its edits are compatible and plausible together."""
        for first, second in pairs:
            is_plausible = first.rank + second.rank <= _MAX_PAIR_RANK_SUM
            if is_plausible and first.unit_index == second.unit_index and first != second:
                unit = self._target.units[first.unit_index]
                if merged := unit.merge_edits(first, second):
                    yield merged

    def _select_first_edits(self, edits: list[Edit]) -> dict[Edit, PassFlags]:
        """Return the edits that fix some practice cases, each with its distinct verdicts.

        Certain `edits` come first, and then the promising ones that pass the most cases.
        """
        certain_edits = [edit for edit in edits if edit.rank is Rank.CERTAIN][:2]
        edits_by_flags: dict[PassFlags, Edit] = {}
        for edit, pass_flags, _ in self._try_on_practice(certain_edits) + self._promising_trials:
            is_improvement = sum(pass_flags) > sum(self._unedited_flags)
            if not all(pass_flags) and (edit in certain_edits or is_improvement):
                edits_by_flags.setdefault(pass_flags, edit)
        trials = [(edit, pass_flags) for pass_flags, edit in edits_by_flags.items()]
        trials.sort(key=lambda trial: (trial[0] not in certain_edits, -sum(trial[1])))
        return dict(trials[:_MAX_FIRST_EDIT_COUNT])

    @cached_property
    def _promising_trials(self) -> list[Trial]:
        """The trials on all practice cases of the single edits that pass the first failed one."""
        edits = [trial.edit for trial in self._first_case_trials if trial.pass_flags[0]]
        return self._try_on_practice(edits[:_MAX_CANDIDATE_COUNT])

    def _find_partial_edit(self) -> Edit | None:
        """Return the likeliest edit that fixes the first failed group and breaks no other case."""
        if all(self._unedited_flags) or self._evaluation.is_trivial:
            return None
        group_index = self._practice_cases[self._unedited_flags.index(False)].group_index
        required_flags = [
            is_passed or case.group_index == group_index
            for case, is_passed in zip(self._practice_cases, self._unedited_flags, strict=True)
        ]
        edits = [
            edit
            for edit, pass_flags, _ in self._promising_trials
            if edit.rank <= Rank.ADDITIVE
            and all(map(operator.ge, pass_flags, required_flags))
            and sum(pass_flags) - sum(self._unedited_flags) >= self._min_fixed_case_count
        ]
        return next(iter(self._ranker.rank_partial_repairs(edits)), None)

    @property
    def _min_fixed_case_count(self) -> int:
        """How many cases an edit must fix to locate a fault. Real numbers rarely match by luck."""
        expected = self._practice_cases[0].reference_values
        return 1 if _has_numeric_value(expected) else _MIN_FIXED_CASE_COUNT

    def _filter_on_practice(self, edits: list[Edit], baseline_flags: PassFlags) -> list[Edit]:
        """Return those of `edits` that pass the practice cases.

        Cases that failed and that passed in `baseline_flags` alternate, which rejects most edits
        within two calls.
        """
        verdicts = list(zip(self._practice_cases, baseline_flags, strict=True))
        failed_cases = [case for case, is_passed in verdicts if not is_passed]
        passed_cases = [case for case, is_passed in verdicts if is_passed]
        cases = list(filter(None, chain.from_iterable(zip_longest(failed_cases, passed_cases))))
        trials = self._runner.try_edits(self._session, edits, cases[:1], self._max_step_count)
        self._first_case_trials += [trial for trial in trials if len(trial.edit.fault_indices) == 1]
        edits = [trial.edit for trial in trials if trial.pass_flags[0]]
        for next_cases in (cases[1:2], cases[2:4], cases[4:8]):
            edits = self._filter_edits(edits, next_cases, 3 * self._max_step_count)
        candidates = edits[: 2 * _MAX_CANDIDATE_COUNT]
        return self._filter_edits(candidates, cases[8:], CANDIDATE_STEP_COUNT)

    def _filter_edits(self, edits: list[Edit], cases: list[Case], step_count: int) -> list[Edit]:
        return self._runner.filter_edits(self._session, edits, cases, step_count)

    def _try_on_practice(self, edits: list[Edit]) -> list[Trial]:
        step_count = 3 * self._max_step_count
        return self._runner.try_edits(self._session, edits, self._practice_cases, step_count)

    def _run_probes(self, edits: list[Edit]) -> list[Trial]:
        """Return the trials of `edits` on a sample of the practice cases from all groups."""
        cases = self._practice_cases[:: 1 + len(self._practice_cases) // _MAX_PROBED_CASE_COUNT]
        return self._runner.try_edits(self._session, edits, cases, 3 * self._max_step_count)


def _extract_traits(exercise: CodeExercise) -> ExerciseTraits:
    """Return the traits of `exercise`, from its public parts and its first practice case."""
    case = exercise.practice_cases[0]
    return ExerciseTraits(
        is_numeric=_has_numeric_value([case.arguments, case.reference_values]),
        labels=[label for part in exercise.parts for label in part.labels],
        attributes=re.findall(r"\bself\.(\w+)", " ".join(exercise.call_spec.steps)),
    )


def is_small_case(exercise: CodeExercise, case: Case) -> bool:
    """Return whether `case` of `exercise` is cheap enough to run for many edits."""
    if exercise.is_variable:  # any other data would need its own process
        return case is exercise.practice_cases[0]
    return count_entries([case.arguments, case.reference_values]) <= _MAX_CASE_ENTRY_COUNT


def _has_numeric_value(value: object) -> bool:
    """Return whether `value` is or contains an array, a float or a complex number."""
    if isinstance(value, dict):
        return any(map(_has_numeric_value, value.values()))
    if isinstance(value, Sequence) and not isinstance(value, str):
        return any(map(_has_numeric_value, value))
    return isinstance(value, np.ndarray | float | complex)
