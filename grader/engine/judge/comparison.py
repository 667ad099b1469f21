"""Decide which parts of one call's result are correct."""

from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from grader.engine.judge.checks import EXPECTED_PARAMETER, FailedCheck, run_check
from grader.engine.judge.values import (
    NUMERIC_TYPES,
    are_equivalent,
    evaluate_expression,
    is_close,
    is_finite,
    matches_expected,
    normalize_label,
    to_array,
    to_float_array,
)
from grader.model.calls import CallResult, Failure, FailureKind, find_exception_class
from grader.model.exercises import AnswerPart, Case, CodeExercise, Expression, PartSource
from grader.model.labeled_values import align_axis
from grader.model.values import OpaqueValue

ABSENT = OpaqueValue("nothing")  # the value of a part that the result does not contain
# These mean that there is no working answer, so they do not count as an expected RuntimeError.
_NO_ANSWER_EXCEPTIONS = (NotImplementedError, RecursionError)


class FailedComparison(NamedTuple):
    """A `compare` expression whose value differs from the reference's."""

    comparison_index: int
    expression: Expression


class RandomnessFault(Enum):
    """How a result fails to be determined by the random generator that is passed in."""

    NOT_REPRODUCIBLE = auto()
    SEED_IGNORED = auto()


CheckFailure = FailedCheck | FailedComparison | RandomnessFault


class CaseVerdict(NamedTuple):
    """The verdict on one case."""

    part_correctness: tuple[bool, ...]
    check_failures: tuple[CheckFailure, ...] = ()

    @property
    def is_correct(self) -> bool:
        return all(self.part_correctness)

    @property
    def has_randomness_fault(self) -> bool:
        return any(isinstance(failure, RandomnessFault) for failure in self.check_failures)


def extract_parts(exercise: CodeExercise, result: CallResult) -> list[Any]:
    """Return the value in `result` of each part of `exercise`, or ABSENT where it has none."""
    value, parts = result.value, exercise.parts
    returned_value = ABSENT if result.failure else value
    if len(parts) == 1 and parts[0].source is PartSource.RETURNED:
        return [returned_value]
    item_count = sum(part.source is PartSource.ITEM for part in parts)
    is_sequence = isinstance(value, list | tuple) or (
        isinstance(value, np.ndarray) and value.ndim > 0
    )
    items = iter(value if is_sequence and len(value) == item_count else ())
    observed_values = iter(result.observed_values)
    values_by_key = value if isinstance(value, dict) else {}
    values = []
    for part in parts:
        if part.source is PartSource.RETURNED:
            values.append(returned_value)
        elif part.source is PartSource.KEY:
            values.append(values_by_key.get(part.name, ABSENT))
        elif part.source is PartSource.ITEM:
            values.append(next(items, ABSENT))
        else:
            values.append(next(observed_values, ABSENT))
    return values


def assemble_parts(exercise: CodeExercise, values: list[Any]) -> Any:
    """Return the part `values` as the single value, tuple or dict that `exercise` asks for."""
    if len(values) == 1 and exercise.parts[0].source is not PartSource.KEY:
        return values[0]
    if all(part.source is PartSource.ITEM for part in exercise.parts):
        return tuple(values)
    return {part.name: value for part, value in zip(exercise.parts, values, strict=True)}


def is_expected_exception(failure: Failure, expected_name: str) -> bool:
    """Return whether `failure` is the exception class `expected_name` or a subclass of it."""
    actual = find_exception_class(failure.exception_type)
    expected = find_exception_class(expected_name)
    if failure.kind is not FailureKind.RAISED or not actual or not expected:
        return False
    if actual is expected:
        return True
    return issubclass(actual, expected) and actual not in _NO_ANSWER_EXCEPTIONS


def judge_case(exercise: CodeExercise, case: Case, result: CallResult) -> CaseVerdict:
    """Return the verdict on `result` for `case` of `exercise`. May raise BrokenCheckError."""
    part_count, failure = len(exercise.parts), result.failure
    expected_exception = exercise.groups[case.group_index].expected_exception
    if expected_exception:
        is_correct = failure is not None and is_expected_exception(failure, expected_exception)
        return CaseVerdict((is_correct,) * part_count)
    # The values that were observed before an exception are still judged.
    if failure and not (result.observed_values and failure.kind is FailureKind.RAISED):
        return CaseVerdict((False,) * part_count)
    if exercise.call_spec.rng_arguments and (fault := _find_randomness_fault(case, result)):
        return CaseVerdict((False,) * part_count, (fault,))
    return judge_parts(exercise, case, extract_parts(exercise, result))


def judge_parts(
    exercise: CodeExercise, case: Case, values: list[Any], tolerance_factor: float = 1
) -> CaseVerdict:
    """Return the verdict on the part `values` for `case` of `exercise`.

    The case's absolute tolerances are multiplied by `tolerance_factor`.
    """
    correctness = []
    for part, actual, expected, tolerance in zip(
        exercise.parts, values, case.reference_values, case.absolute_tolerances, strict=True
    ):
        if part.is_unique:
            tolerances = tolerance_factor * tolerance, exercise.tolerance
            correctness.append(_matches_reference(part, actual, expected, *tolerances))
        else:
            correctness.append(_is_well_formed(part, actual, expected))
    if not exercise.comparisons and not exercise.checks:
        return CaseVerdict(tuple(correctness))
    values = [align_axis(*pair, axis=1) for pair in zip(values, case.reference_values, strict=True)]
    return _judge_properties(exercise, case, values, correctness, tolerance_factor)


def _judge_properties(
    exercise: CodeExercise,
    case: Case,
    values: list[Any],
    well_formed: list[bool],
    tolerance_factor: float,
) -> CaseVerdict:
    """Return the verdict on `values` under the `compare` expressions and checks of `exercise`.

    Each runs only if all the parts that it names are `well_formed`. Unless it runs and passes,
    all those parts are incorrect.
    """
    failures: list[CheckFailure] = []
    rejected_indices: set[int] = set()
    for index, expression in enumerate(exercise.comparisons):
        if all(well_formed[i] for i in expression.part_indices):
            if _passes_comparison(exercise, case, values, index, tolerance_factor):
                continue
            failures.append(FailedComparison(index, expression))
        rejected_indices.update(expression.part_indices)
    for check in exercise.checks:
        if check.part_indices and all(well_formed[i] for i in check.part_indices):
            failure = run_check(check, _build_check_arguments(exercise, case, values))
            if failure is None:
                continue
            failures.append(failure)
        rejected_indices.update(check.part_indices)
    correctness = (is_valid and i not in rejected_indices for i, is_valid in enumerate(well_formed))
    return CaseVerdict(tuple(correctness), tuple(failures))


def evaluate_comparison(
    exercise: CodeExercise, case: Case, values: list[Any], expression: Expression
) -> Any:
    """Return the float array that `expression` gives on the part `values` and `case`'s inputs.

    It is compared in place of an answer that is not unique. Raise ValueError if it is not numeric.
    """
    named_parts = {}
    for part, value in zip(exercise.parts, values, strict=True):
        array = to_float_array(value)
        named_parts[part.name] = value if array is None else array
    variables = exercise.get_named_values(case) | named_parts
    result = to_float_array(evaluate_expression(expression.source, variables))
    if result is None:
        raise ValueError("it must give numbers")
    return result


def _matches_reference(
    part: AnswerPart,
    actual: Any,
    expected: Any,
    absolute_tolerance: float,
    relative_tolerance: float,
) -> bool:
    """Return whether `actual` is accepted for `part`, whose only correct value is `expected`."""
    if part.labels:
        return isinstance(actual, str) and normalize_label(actual) == normalize_label(expected)
    if expected is None and part.source is PartSource.STEP:  # a step run for its side effect
        return actual is not ABSENT
    return matches_expected(actual, expected, absolute_tolerance, relative_tolerance)


def _is_well_formed(part: AnswerPart, actual: Any, expected: Any) -> bool:
    """Return whether `actual` is finite and has the type and form of `expected` for `part`.

    Expressions and checks rely on this.
    """
    if not isinstance(expected, NUMERIC_TYPES):
        types = (list, tuple, np.ndarray) if isinstance(expected, list | tuple) else type(expected)
        return isinstance(actual, types) and is_finite(actual)
    array, expected_array = to_array(actual), np.asarray(expected)
    if array is None or (array.dtype.kind == "c" and expected_array.dtype.kind != "c"):
        return False
    if part.has_shape and array.shape != expected_array.shape:
        return False
    return array.ndim == expected_array.ndim and bool(np.isfinite(array).all())


def _passes_comparison(
    exercise: CodeExercise, case: Case, values: list[Any], index: int, tolerance_factor: float
) -> bool:
    """Return whether `compare` expression `index` gives the reference's value on `values`."""
    try:
        actual = evaluate_comparison(exercise, case, values, exercise.comparisons[index])
        tolerance = tolerance_factor * case.expression_tolerances[index]
        return is_close(actual, case.expression_values[index], tolerance)
    except (ArithmeticError, LookupError, ValueError):  # such as a singular matrix
        return False


def _build_check_arguments(exercise: CodeExercise, case: Case, values: list[Any]) -> dict[str, Any]:
    """Return, by name, what a check may take: `expected`, `case`'s inputs and the part `values`."""
    arguments = {EXPECTED_PARAMETER: assemble_parts(exercise, case.reference_values)}
    arguments |= exercise.get_named_values(case)
    for part, actual, expected in zip(exercise.parts, values, case.reference_values, strict=True):
        arguments[part.name] = _coerce_for_check(actual, expected)
    return arguments


def _coerce_for_check(actual: Any, expected: Any) -> Any:
    """Return `actual` as an array or a scalar if `expected` is numeric, and otherwise unchanged."""
    array = to_array(actual) if isinstance(expected, NUMERIC_TYPES) else None
    if array is None:
        return actual
    if array.dtype.kind == "f" and np.asarray(expected).dtype.kind == "i":
        integers = np.clip(array, -(2**62), 2**62).astype(np.int64)  # A check may index with them.
        if np.array_equal(integers, array):
            array = integers
    return array if array.ndim else array.item()


def _find_randomness_fault(case: Case, result: CallResult) -> RandomnessFault | None:
    """Return the fault, if any, that repeating `result`'s call with two seeds shows on `case`."""
    original = [result.value, result.observed_values]
    with_same_seed, with_other_seed, *_ = (*result.repeated_results, None, None)
    if not are_equivalent(with_same_seed, original, 1e-12):
        return RandomnessFault.NOT_REPRODUCIBLE
    if case.depends_on_seed and are_equivalent(with_other_seed, original, 1e-12):
        return RandomnessFault.SEED_IGNORED
    return None
