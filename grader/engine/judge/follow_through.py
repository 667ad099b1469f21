"""Credit for an answer that is correct given the student's incorrect helper function."""

from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from grader.engine.judge.evaluation import Evaluation
from grader.engine.judge.values import (
    compute_max_magnitude,
    evaluate_expression,
    is_close,
    to_float_array,
)
from grader.model.calls import CallResult
from grader.model.exercises import CodeExercise

_MAX_CONDITION_NUMBER = 1e5
_MAX_CONDITION_RATIO = 100  # to the reference helper's value, where the limit above is exceeded
# Correct methods agree less closely on a matrix that is worse conditioned than the cases' own.
_ILL_CONDITIONED_THRESHOLD = 1e3
_ILL_CONDITIONED_TOLERANCE_FACTOR = 100


class Rejection(Enum):
    """Why a failed case earns no follow-through credit."""

    TRIVIAL_HELPER = auto()
    MALFORMED_HELPER_VALUE = auto()
    SINGULAR_HELPER_VALUE = auto()
    WRONG_VALUE = auto()


class FollowThroughOutcome(NamedTuple):
    helper_id: str
    score: float  # with credit for every case that is not rejected
    is_credited: bool  # `score` exceeds the score without follow-through
    rejection: Rejection | None  # that of the first rejected case


def judge_follow_through(
    evaluation: Evaluation,
    current_score: float,
    helper_evaluation: Evaluation,
    helper_probe_results: list[CallResult],
    helper_results: list[CallResult],
) -> FollowThroughOutcome:
    """Return what `evaluation`, now worth `current_score`, earns given the student's helper.

    `helper_evaluation` and `helper_probe_results` are from the helper's exercise, and show whether
    it is trivial. `helper_results` has the helper's result on each case of `evaluation`.
    """
    helper = helper_evaluation.exercise
    rejections: list[Rejection | None]
    if _is_trivial_helper(helper, helper_evaluation.results[0], helper_probe_results):
        rejection = _classify_trivial_helper(evaluation, helper_results)
        rejections = [None if is_passed else rejection for is_passed in evaluation.passed]
    else:
        rejections = [
            None if is_passed else _find_rejection(evaluation, index, helper_results[index])
            for index, is_passed in enumerate(evaluation.passed)
        ]
    score = evaluation.compute_score([[float(item is None)] for item in rejections])
    first_rejection = next(filter(None, rejections), None)
    return FollowThroughOutcome(helper.id, score, score > current_score, first_rejection)


def _is_trivial_helper(
    helper: CodeExercise, base_result: CallResult, probe_results: list[CallResult]
) -> bool:
    """Return whether the answer to `helper` hardly depends on one of its arguments.

    That is, one of `probe_results` differs from `base_result` in under half as many entries as
    the reference's does.
    """
    base_value = to_float_array(base_result.value)
    for probe, result in zip(helper.probes, probe_results, strict=True):
        value = to_float_array(result.value)
        if base_value is None or value is None or base_value.shape != value.shape:
            return True
        changed_count = np.count_nonzero(np.abs(base_value - value) > 1e-9)
        if 2 * changed_count < probe.changed_entry_count:
            return True
    return False


def _classify_trivial_helper(evaluation: Evaluation, helper_results: list[CallResult]) -> Rejection:
    """Return the rejection for a trivial helper, whose `helper_results` may also be malformed."""
    for index in (0, evaluation.example_index):
        rejection = _find_rejection(evaluation, index, helper_results[index])
        if rejection is Rejection.MALFORMED_HELPER_VALUE:
            return rejection
    return Rejection.TRIVIAL_HELPER


def _find_rejection(
    evaluation: Evaluation, index: int, helper_result: CallResult
) -> Rejection | None:
    """Return why case `index` of `evaluation` earns no credit.

    Return None if its value is what the reference computes from `helper_result`.
    """
    exercise, case, result = evaluation.exercise, evaluation.cases[index], evaluation.results[index]
    spec = exercise.follow_through
    assert spec
    helper_value, reference_value = to_float_array(helper_result.value), spec.helper_values[index]
    if not _is_well_formed(helper_value, reference_value):
        return Rejection.MALFORMED_HELPER_VALUE
    if not helper_value.any():
        return Rejection.TRIVIAL_HELPER
    condition = _compute_condition_number(helper_value) if spec.is_sensitive else 1.0
    if _is_nearly_singular(condition, reference_value):
        return Rejection.SINGULAR_HELPER_VALUE
    actual = to_float_array(result.value)
    has_extra_mutation = not set(result.mutated_arguments) <= set(helper_result.mutated_arguments)
    if actual is None or not case.reference_values or has_extra_mutation:
        return Rejection.WRONG_VALUE
    variables = exercise.get_named_values(case) | {spec.helper: helper_value}
    try:
        expected = to_float_array(evaluate_expression(spec.answer, variables))
    except np.linalg.LinAlgError:
        return Rejection.SINGULAR_HELPER_VALUE
    factor = 1 if condition <= _ILL_CONDITIONED_THRESHOLD else _ILL_CONDITIONED_TOLERANCE_FACTOR
    scaled_tolerance = exercise.tolerance * compute_max_magnitude(expected)
    tolerance = factor * max(scaled_tolerance, case.absolute_tolerances[0])
    return None if is_close(actual, expected, tolerance) else Rejection.WRONG_VALUE


def _is_well_formed(value: Any, reference_value: Any) -> bool:
    """Return whether `value` is a finite array with the shape of `reference_value`."""
    if value is None or value.shape != reference_value.shape:
        return False
    return bool(np.isfinite(value).all())


def _is_nearly_singular(condition: float, reference_value: Any) -> bool:
    """Return whether `condition` is too high, both absolutely and beside `reference_value`'s."""
    return condition > _MAX_CONDITION_NUMBER and not (
        condition <= _MAX_CONDITION_RATIO * _compute_condition_number(reference_value)
    )


def _compute_condition_number(array: Any) -> float:
    """Return the condition number of `array` if it is a matrix, and otherwise 1."""
    return float(np.linalg.cond(array)) if array.ndim == 2 else 1.0
