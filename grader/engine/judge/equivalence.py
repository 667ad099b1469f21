"""Decide whether a mathematical answer equals a key, up to its question's equivalence."""

from collections.abc import Callable
from typing import Any

import numpy as np

from grader.engine.judge.formulas import FormulaComparer
from grader.engine.mathematics.arrays import NodeArray
from grader.engine.mathematics.reading import evaluate_constants
from grader.engine.mathematics.syntax import NodeKind, NotationError, create_operation
from grader.model.exercises import DEFAULT_QUESTION_TOLERANCE, Equivalence, Question

_MAX_RELATIVE_TOLERANCE = 1e-3  # caps the default tolerance for a small key
_RELATIVE_MARGIN = 1e-9  # lets an answer pass that is exactly the tolerance away
_EXACT_MARGIN = 5e-13
_MAX_INTEGER_MARGIN = 0.25
_ROUND_OFF = 1e-13  # relative to the largest entry


def is_equivalent(question: Question, answer: NodeArray, expected: NodeArray) -> bool:
    """Return whether `answer` equals `expected` under the rules of `question`, which has a key."""
    is_basis = question.equivalence is Equivalence.BASIS
    if answer.shape != expected.shape or (is_basis and answer.ndim != 2):
        return False
    answer, expected = np.atleast_1d(answer, expected)
    if question.variables:
        return _are_formulas_equivalent(question, answer, expected)
    with np.errstate(all="ignore"):
        return _are_numbers_equivalent(question, *map(evaluate_constants, (answer, expected)))


def _are_numbers_equivalent(question: Question, actual: Any, expected: Any) -> bool:
    """Return `is_equivalent` for the numeric arrays `actual` and `expected`, of one shape."""
    if question.equivalence is Equivalence.BASIS:
        has_same_rank = compute_rank(question, actual) == compute_rank(question, expected)
        return has_same_rank and not find_rows_outside_span(question, actual, expected)
    if question.equivalence is Equivalence.SCALE:
        return _is_multiple(question, actual, expected)
    tolerances = _compute_tolerances(question, expected)

    def is_close(first: Any, index: Any = ...) -> bool:
        return bool((np.abs(first - expected[index]) <= tolerances[index]).all())

    if question.equivalence is Equivalence.ORDER:
        return _can_match_rows(len(actual), lambda row, other: is_close(actual[row], other))
    return is_close(actual) or (question.equivalence is Equivalence.SIGN and is_close(-actual))


def _compute_tolerances(question: Question, expected: Any, factor: float = 1.0) -> Any:
    """Return the largest error of each entry of `expected`; `factor` scales the stated tolerance.

    The default tolerance is capped by the entry's magnitude, or for a zero by the largest entry's.
    """
    assert question.key
    magnitudes = np.abs(expected)
    largest = magnitudes.max()
    if question.is_exact:
        return np.asarray(_EXACT_MARGIN * np.where(magnitudes, magnitudes, largest or 1))
    tolerances = np.full(np.shape(expected), factor * question.key.tolerance)
    if question.key.tolerance == DEFAULT_QUESTION_TOLERANCE and largest:
        scales = np.where(magnitudes, magnitudes, largest)
        tolerances = np.minimum(tolerances, _MAX_RELATIVE_TOLERANCE * scales)
    margins = _RELATIVE_MARGIN * (magnitudes + tolerances) + _ROUND_OFF * (largest or 1)
    is_integer = (expected == np.round(expected)) & (largest < 2**53)
    return np.asarray(
        tolerances + np.where(is_integer, np.minimum(margins, _MAX_INTEGER_MARGIN), margins)
    )


def _compute_rounding_factor(max_magnitudes: Any) -> Any:
    """Return how much dividing by `max_magnitudes` magnifies the rounding of a vector's entries.

    It is bounded, so that a tiny vector is not within the tolerance of every direction.
    """
    return 2 / np.maximum(max_magnitudes, 0.5)


def _is_multiple(question: Question, actual: Any, expected: Any) -> bool:
    """Return whether `actual` is a nonzero multiple of `expected`."""
    pivot = np.abs(expected).argmax()
    actual_pivot, expected_pivot = actual.flat[pivot], expected.flat[pivot]
    if not (actual_pivot and expected_pivot):
        return not (actual.any() or expected.any())
    direction = expected / expected_pivot
    factor = _compute_rounding_factor(abs(actual_pivot))
    errors = np.abs(actual / actual_pivot - direction)
    return bool((errors <= _compute_tolerances(question, direction, factor)).all())


def _normalize_rows(question: Question, rows: Any) -> tuple[Any, Any]:
    """Return `rows`, each scaled to a largest entry of 1, and the error that each may then have."""
    assert question.key
    magnitudes = np.abs(rows).max(axis=1)
    tolerance = 0.0 if question.is_exact else question.key.tolerance
    is_rounded = (rows != rows.round()).any(axis=1)
    errors = tolerance * is_rounded * _compute_rounding_factor(magnitudes) + 10 * _EXACT_MARGIN
    return rows / np.where(magnitudes > 1e-300, magnitudes, 1)[:, None], errors


def _compute_row_space(question: Question, rows: Any) -> Any:
    """Return orthonormal rows that span `rows`, ignoring what their rounding can account for."""
    normalized, errors = _normalize_rows(question, rows)
    _, singular_values, directions = np.linalg.svd(normalized, full_matrices=False)
    return directions[singular_values > errors.max() / 2]


def compute_rank(question: Question, rows: Any) -> int:
    """Return the rank of the numeric matrix `rows`, to the tolerance of `question`."""
    return len(_compute_row_space(question, rows))


def compute_projector(question: Question, rows: Any) -> Any:
    """Return the matrix that projects a row vector onto the span of `rows`."""
    directions = _compute_row_space(question, rows)
    return directions.conj().T @ directions


def find_rows_outside_span(question: Question, rows: Any, spanning_rows: Any) -> list[int]:
    """Return the indices of the `rows` that are not combinations of `spanning_rows`."""
    assert question.key
    normalized, errors = _normalize_rows(question, rows)
    spanning, spanning_errors = _normalize_rows(question, spanning_rows)
    tolerances = 2 * (errors + spanning_errors.max())
    if question.key.tolerance == DEFAULT_QUESTION_TOLERANCE:
        smallest = np.abs(spanning[spanning != 0]).min(initial=1)
        tolerances = np.minimum(tolerances, max(_MAX_RELATIVE_TOLERANCE * smallest, 1e-11))
    residuals = np.abs(normalized - normalized @ compute_projector(question, spanning_rows))
    return [int(index) for index in np.flatnonzero(residuals.max(axis=1) > tolerances)]


def _are_formulas_equivalent(question: Question, answer: NodeArray, expected: NodeArray) -> bool:
    """Return `is_equivalent` for the arrays of formulas `answer` and `expected`, of one shape."""
    comparer = FormulaComparer(question, list(expected.flat))

    def are_equal(first: Any, second: Any) -> bool:
        return all(map(comparer.is_equal, np.ravel(first), np.ravel(second)))

    if question.equivalence is Equivalence.ORDER:
        return _can_match_rows(
            len(answer), lambda row, other: are_equal(answer[row], expected[other])
        )
    if are_equal(answer, expected):
        return True
    if question.equivalence is Equivalence.SIGN:
        return are_equal(answer, [create_operation(NodeKind.NEGATE, key) for key in expected.flat])
    if question.equivalence is not Equivalence.SCALE:
        return False
    pivot = next((i for i, key in enumerate(expected.flat) if not comparer.is_zero(key)), None)
    if pivot is None or comparer.is_zero(answer.flat[pivot]):
        return False
    try:
        ratios = [
            [create_operation(NodeKind.DIVIDE, entry, array.flat[pivot]) for entry in array.flat]
            for array in (answer, expected)
        ]
    except NotationError:  # an entry is at the limit of size
        return False
    return are_equal(*ratios)


def _can_match_rows(row_count: int, is_match: Callable[[int, int], bool]) -> bool:
    """Return whether `is_match` pairs each of `row_count` rows with an expected row of its own."""
    candidates = [
        [other for other in range(row_count) if is_match(row, other)] for row in range(row_count)
    ]
    rows_by_expected: dict[int, int] = {}

    def augment_matching(row: int, visited: set[int]) -> bool:
        for other in candidates[row]:
            if other not in visited:
                visited.add(other)
                if other not in rows_by_expected or augment_matching(
                    rows_by_expected[other], visited
                ):
                    rows_by_expected[other] = row
                    return True
        return False

    return all(augment_matching(row, set()) for row in range(row_count))
