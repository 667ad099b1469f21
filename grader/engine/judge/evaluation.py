"""The results of one answer on all the cases of an exercise."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from grader.engine.judge.comparison import ABSENT, extract_parts, judge_case
from grader.engine.judge.values import are_equivalent, to_array
from grader.model.calls import CallResult
from grader.model.exercises import Case, CodeExercise, PartSource
from grader.model.values import count_entries

CaseCredits = Sequence[Sequence[float]]  # for each case, the fraction that each part earns on it


class Evaluation:
    """The verdict on each of `results`, which are for the practice cases and then the hidden ones.

    The cases at `unreported_indices` fail only because the process was terminated in another case.
    Where a hidden case failed could spell out its input, so only `reported_results` has that.
    """

    def __init__(
        self,
        exercise: CodeExercise,
        results: list[CallResult],
        unreported_indices: Collection[int] = (),
    ) -> None:
        self.exercise = exercise
        self.cases = exercise.cases
        self.reported_results = results
        self.results = [
            _strip_location(result) if result.failure and self.is_hidden(index) else result
            for index, result in enumerate(results)
        ]
        self.unreported_indices = unreported_indices
        self.verdicts = [
            judge_case(exercise, case, result)
            for case, result in zip(self.cases, results, strict=True)
        ]
        self.passed = [
            verdict.is_correct and not result.mutated_arguments
            for verdict, result in zip(self.verdicts, results, strict=True)
        ]

    def is_hidden(self, index: int) -> bool:
        """Return whether the case at `index` is a hidden one."""
        return index >= len(self.exercise.practice_cases)

    @cached_property
    def failed_groups(self) -> set[int]:
        """The indices of the groups with a failed case. Group 0 has the ordinary cases."""
        pairs = zip(self.cases, self.passed, strict=True)
        return {case.group_index for case, is_passed in pairs if not is_passed}

    @cached_property
    def example_index(self) -> int:
        """The index of the simplest failed case, which represents all the failures."""
        failed_indices = (index for index, is_passed in enumerate(self.passed) if not is_passed)
        return min(failed_indices, key=self._rank_example)

    def _rank_example(self, index: int) -> tuple[int, ...]:
        """Return the sort key of case `index` as an example: practice and ordinary cases first."""
        case = self.cases[index]
        return (
            self.is_hidden(index),
            index in self.unreported_indices,
            self.verdicts[index].is_correct,  # It fails only by mutating an argument.
            case.group_index > 0,
            case.is_generated,
            count_entries(case.arguments) if case.is_generated else 0,
        )

    @property
    def example_case(self) -> Case:
        return self.cases[self.example_index]

    @property
    def example_result(self) -> CallResult:
        return self.results[self.example_index]

    @property
    def is_example_public(self) -> bool:
        """Whether the example is a practice case, whose values a student may see."""
        if self.exercise.has_secret_answer and not self.example_result.failure:
            return False
        return not self.is_hidden(self.example_index)

    @property
    def has_practice_failure(self) -> bool:
        """Whether a practice case is known to fail by itself."""
        return self.is_example_public and self.example_index not in self.unreported_indices

    @cached_property
    def mutated_parameters(self) -> list[str]:
        """The parameters whose argument was mutated in any case, in signature order."""
        names = {name for result in self.results for name in result.mutated_arguments}
        return [name for name in self.exercise.parameters if name in names]

    def compute_score(self, credits: CaseCredits) -> float:
        """Return the points that `credits` earn.

        For each part, a group earns the credit of its worst case. That is never more than group 0
        earns, lest a trivial answer pass a special case, unless the answer is only unfinished.
        """
        groups = self.exercise.groups
        part_fractions = [part.points_fraction for part in self.exercise.parts]
        if not any(part_fractions):  # The parts earn points only together.
            part_fractions = [1.0]
            credits = [[min(part_credits)] for part_credits in credits]
        total = 0.0
        for part_index, part_fraction in enumerate(part_fractions):
            group_credits = [1.0] * len(groups)
            for case, part_credits in zip(self.cases, credits, strict=True):
                index = case.group_index
                group_credits[index] = min(group_credits[index], part_credits[part_index])
            max_credit = 1.0 if self.is_unfinished else group_credits[0]
            total += part_fraction * sum(
                group.points * min(credit, max_credit)
                for group, credit in zip(groups, group_credits, strict=True)
            )
        return round(total, 4)

    @cached_property
    def is_unfinished(self) -> bool:
        """Whether each failed case still reaches the stub's `raise`, or returns nothing at all."""
        pairs = zip(self.results, self.passed, strict=True)
        return all(_is_unanswered(result) for result, is_passed in pairs if not is_passed)

    @cached_property
    def is_trivial(self) -> bool:
        """Whether every call that succeeds gives a constant, all zeros or ones, or an argument."""
        exercise = self.exercise
        outputs = [
            (case, _list_outputs(exercise, result))
            for case, result in zip(self.cases, self.results, strict=True)
            if not result.failure
        ]
        if len(outputs) < 2 or any(part.source is PartSource.ARGUMENT for part in exercise.parts):
            return False
        if all(result.value is None and not result.observed_values for result in self.results):
            return False  # It may be correct except for a missing `return`.
        return _is_constant([values for _, values in outputs]) or _is_identity(exercise, outputs)


def _strip_location(result: CallResult) -> CallResult:
    """Return the failed `result` without the file, line and call stack of its failure."""
    assert result.failure
    return replace(result, failure=replace(result.failure, file="", line=0, call_stack=()))


def _is_unanswered(result: CallResult) -> bool:
    """Return whether `result` is a NotImplementedError, or has no value of any kind."""
    if result.failure:
        return result.failure.exception_type == "NotImplementedError"
    return result.value is None and not result.observed_values


def _list_outputs(exercise: CodeExercise, result: CallResult) -> list[Any]:
    """Return the part values of `result`, or its whole value if it has no part of `exercise`."""
    values = extract_parts(exercise, result)
    return [result.value] if all(value is ABSENT for value in values) else values


def _is_constant(outputs: list[list[Any]]) -> bool:
    """Return whether the part values in `outputs` never vary, or are only zeros or only ones."""
    if all(are_equivalent(values, outputs[0], 1e-12) for values in outputs):
        return True
    return all(_is_zeros_or_ones(value) for values in outputs for value in values)


def _is_identity(exercise: CodeExercise, outputs: list[tuple[Case, list[Any]]]) -> bool:
    """Return whether the only part in `outputs` always equals the same argument of its case."""
    if any(len(values) != 1 for _, values in outputs):
        return False
    return any(
        all(are_equivalent(values[0], case.arguments[index], 1e-12) for case, values in outputs)
        for index in range(len(exercise.parameters))
    )


def _is_zeros_or_ones(value: object) -> bool:
    array = to_array(value)
    return array is not None and (not array.any() or bool((array == 1).all()))
