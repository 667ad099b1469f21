"""Match a wrong answer to one of the exercise's known mistakes, by its results on every case.

A mistake's results come from the machine that compiled the assignment. On another machine,
rounding errors, eigenvector signs and set order differ, so some failed cases need not agree.
"""

from enum import Enum, auto
from typing import Any

import numpy as np

from grader.engine.judge.checks import BrokenCheckError
from grader.engine.judge.comparison import evaluate_comparison, extract_parts, judge_case
from grader.engine.judge.evaluation import Evaluation
from grader.engine.judge.values import are_equivalent, to_float_array
from grader.model.calls import CallResult
from grader.model.exercises import Case, CodeExercise, KnownMistake, PartSource

_MIN_SIMILARITY = 0.25
_MIN_EVIDENCE_COUNT = 3
_FAILED_CASES_PER_REORDERING = 20


class _Agreement(Enum):
    """How the student's result and a mistake's result compare on one case."""

    EVIDENCE = auto()  # Both give the same wrong value.
    NEUTRAL = auto()  # They agree, which proves nothing.
    DIFFERENT = auto()
    CONTRADICTION = auto()  # The mistake mutates an argument that the student's code does not.


def find_known_mistake(evaluation: Evaluation) -> KnownMistake | None:
    """Return the only known mistake that matches `evaluation` exactly, or else nearly, or None."""
    mistakes = evaluation.exercise.mistakes
    similarities = []
    for mistake in mistakes:
        try:
            similarities.append(_compute_similarity(evaluation, mistake))
        except BrokenCheckError:  # The check ran on the student's values, so these are others.
            similarities.append(0)
    threshold = 1 if 1 in similarities else _MIN_SIMILARITY
    matches = [
        mistake
        for mistake, similarity in zip(mistakes, similarities, strict=True)
        if similarity >= threshold
    ]
    best_matches = [mistake for mistake in matches if has_mutated_arguments(mistake)] or matches
    return best_matches[0] if len(best_matches) == 1 else None


def is_reproduced(
    exercise: CodeExercise, case: Case, actual: CallResult, known: CallResult
) -> bool:
    """Return whether a mistake's result `known` is the value `actual`, which fails `case`."""
    return _compare_results(exercise, case, actual, known, is_passed=False) is _Agreement.EVIDENCE


def list_reproduced_cases(evaluation: Evaluation, mistake: KnownMistake) -> list[int]:
    """Return the indices of the failed practice cases of `evaluation` that `mistake` reproduces."""
    exercise = evaluation.exercise
    return [
        index
        for index, case in enumerate(exercise.practice_cases)
        if not evaluation.passed[index]
        and is_reproduced(exercise, case, evaluation.results[index], mistake.call_results[index])
    ]


def has_mutated_arguments(mistake: KnownMistake) -> bool:
    """Return whether `mistake` mutates an argument on any case."""
    return any(result.mutated_arguments for result in mistake.call_results)


def _compute_similarity(evaluation: Evaluation, mistake: KnownMistake) -> float:
    """Return the fraction of `evaluation`'s failed cases on which `mistake` gives the same result.

    Return 0 unless the platform could explain every difference.
    """
    exercise = evaluation.exercise
    failed_count = evaluation.passed.count(False)
    # Occasionally a set's order is the correct one on only one of the two machines.
    remaining_reorderings = failed_count // _FAILED_CASES_PER_REORDERING
    evidence_groups: list[int] = []
    different_count = 0
    for case, actual, known, is_passed in zip(
        evaluation.cases, evaluation.results, mistake.call_results, evaluation.passed, strict=True
    ):
        agreement = _compare_results(exercise, case, actual, known, is_passed)
        if agreement is _Agreement.CONTRADICTION:
            return 0
        if agreement is _Agreement.EVIDENCE:
            evidence_groups.append(case.group_index)
        elif agreement is _Agreement.DIFFERENT:
            different_count += 1
            if different_count > failed_count * (1 - _MIN_SIMILARITY):
                return 0
            if is_passed or not _may_differ_by_platform(exercise, case, actual, known):
                remaining_reorderings -= 1
                if remaining_reorderings < 0 or not _is_reordering(actual.value, known.value):
                    return 0
    is_input_shown = exercise.is_help_enabled and evaluation.is_example_public
    if is_input_shown and not list_reproduced_cases(evaluation, mistake):
        return 0  # No input that can be shown would bear out the message.
    if not different_count:
        return 1 if evidence_groups else 0
    # Different mistakes often agree on extreme inputs, so later groups prove nothing.
    if evidence_groups.count(min(evaluation.failed_groups)) < _MIN_EVIDENCE_COUNT:
        return 0
    return 1 - different_count / failed_count


def _compare_results(
    exercise: CodeExercise, case: Case, actual: CallResult, known: CallResult, is_passed: bool
) -> _Agreement:
    """Return how the student's result `actual` compares with a mistake's `known` on `case`.

    `is_passed` is whether `actual` passes the case.
    """
    failure, known_failure = actual.failure, known.failure
    if failure and known_failure and failure.exception_type == known_failure.exception_type:
        return _Agreement.NEUTRAL  # Unrelated code raises the same exception, message included.
    if not set(known.mutated_arguments) <= set(actual.mutated_arguments):
        return _Agreement.CONTRADICTION
    if failure or known_failure or not _are_equivalent_results(exercise, case, actual, known):
        return _Agreement.DIFFERENT
    is_evidence = not is_passed and (
        bool(known.mutated_arguments) or not judge_case(exercise, case, known).is_correct
    )
    return _Agreement.EVIDENCE if is_evidence else _Agreement.NEUTRAL


def _is_reordering(first: Any, second: Any) -> bool:
    """Return whether `first` and `second` are sequences with the same items in any order."""
    are_sequences = isinstance(first, list | tuple) and isinstance(second, list | tuple)
    return are_sequences and sorted(map(repr, first)) == sorted(map(repr, second))


def _may_differ_by_platform(
    exercise: CodeExercise, case: Case, actual: CallResult, known: CallResult
) -> bool:
    """Return whether `known` fails `case` as `actual` does, in a way that may vary by machine."""
    failure = actual.failure or known.failure
    # A matrix that is singular on one machine may be only nearly singular on another.
    if failure and failure.exception_type != "LinAlgError":
        return False
    return bool(known.failure) or not judge_case(exercise, case, known).is_correct


def _are_equivalent_results(
    exercise: CodeExercise, case: Case, actual: CallResult, known: CallResult
) -> bool:
    """Return whether `actual` and `known`, neither of which failed, are one answer to `case`."""
    if not case.reference_values:  # Both fail to raise, which may have many causes.
        return are_equivalent(actual.value, known.value, exercise.tolerance)
    is_unique = all(part.is_unique for part in exercise.parts)
    tolerances = exercise.tolerance, (min(case.absolute_tolerances) if is_unique else 0)
    observed_sources = (PartSource.ARGUMENT, PartSource.STEP)
    ignores_return_value = all(part.source in observed_sources for part in exercise.parts)
    if are_equivalent(actual.observed_values, known.observed_values, *tolerances) and (
        ignores_return_value or are_equivalent(actual.value, known.value, *tolerances)
    ):
        return True
    return not is_unique and _has_same_properties(exercise, case, actual, known)


def _has_same_properties(
    exercise: CodeExercise, case: Case, actual: CallResult, known: CallResult
) -> bool:
    """Return whether `actual` and `known` are both correct on `case`, or wrong in the same way.

    That is, they have equal shapes, part verdicts and values of the `compare` expressions.
    """
    actual_verdict = judge_case(exercise, case, actual)
    known_verdict = judge_case(exercise, case, known)
    if actual_verdict.is_correct and known_verdict.is_correct:
        return True
    if not exercise.comparisons:
        return False
    actual_parts, known_parts = extract_parts(exercise, actual), extract_parts(exercise, known)
    try:
        actual_values = _evaluate_comparisons(exercise, case, actual_parts)
        known_values = _evaluate_comparisons(exercise, case, known_parts)
    except Exception:  # An expression may raise anything on a malformed value.
        return False
    min_tolerance = min(case.expression_tolerances)
    return (
        are_equivalent(actual_values, known_values, exercise.tolerance, min_tolerance)
        and _get_shapes(actual_parts) == _get_shapes(known_parts)
        and actual_verdict.part_correctness == known_verdict.part_correctness
    )


def _evaluate_comparisons(exercise: CodeExercise, case: Case, values: list[Any]) -> list[Any]:
    return [
        evaluate_comparison(exercise, case, values, expression)
        for expression in exercise.comparisons
    ]


def _get_shapes(values: list[Any]) -> list[tuple[int, ...]]:
    return [np.shape(to_float_array(value)) for value in values]
