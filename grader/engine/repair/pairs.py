"""Propose pairs of edits for an answer with two faults, from what each edit does by itself.

There are too many pairs to try. These functions only order the search, so a wrong guess costs time
and nothing else.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from grader.engine.judge.comparison import extract_parts
from grader.engine.judge.values import to_float_array
from grader.engine.repair.trials import Trial
from grader.engine.repair.units import Edit
from grader.model.calls import CallResult
from grader.model.exercises import Case, CodeExercise

_MAX_EDITS_PER_RESULT = 3
_RELATIVE_TOLERANCE = 1e-6
# What a second fault commonly does to a whole result.
_FUNCTIONS: tuple[Callable[[Any], Any], ...] = (np.abs, np.square, np.negative, np.exp, np.sort)


class _Progress(NamedTuple):
    """How near a result is to the expected one. A greater value is nearer."""

    is_related: bool = False  # by a factor, a simple function or a known mistake
    correct_entry_count: int = 0
    correct_shape_count: int = 0
    has_value: bool = False


class PairPlanner:
    """Compares results on the failed case at `case_index` of `exercise`.

    The unedited code gives `unedited`, and `trials` are those of the single edits on that case.
    """

    def __init__(
        self, exercise: CodeExercise, case_index: int, unedited: CallResult, trials: list[Trial]
    ) -> None:
        self._exercise = exercise
        self._case: Case = exercise.practice_cases[case_index]
        self._unedited = unedited
        self._expected = [to_float_array(value) for value in self._case.reference_values]
        self._mistakes = [
            self._extract_arrays(mistake.call_results[case_index]) for mistake in exercise.mistakes
        ]
        groups: dict[object, tuple[list[Any], list[Edit]]] = {}
        for trial in trials:
            if (result := trial.results[0]) and not result.failure:
                arrays = self._extract_arrays(result)
                key = [None if a is None else (a.shape, a.round(9).tobytes()) for a in arrays]
                groups.setdefault(tuple(key), (arrays, []))[1].append(trial.edit)
        self._groups = list(groups.values())  # each distinct result, with the edits that give it

    def select_first_edits(self) -> list[Edit]:
        """Return an edit for each distinct result that is nearer than the unedited, best first."""
        baseline = self._measure_progress(self._extract_arrays(self._unedited))
        baseline = baseline._replace(has_value=not self._unedited.failure)
        scored = [(self._measure_progress(arrays), edits[0]) for arrays, edits in self._groups]
        improving = [(progress, edit) for progress, edit in scored if progress > baseline]
        improving.sort(key=lambda pair: (pair[0].is_related, -pair[1].rank, pair[0]), reverse=True)
        return [edit for _, edit in improving]

    def predict_pairs(self, max_count: int) -> list[tuple[Edit, Edit]]:
        """Return pairs whose separate effects add or multiply to the required one, likeliest first.

        That holds for faults in different terms or factors. At most `max_count` are returned.
        """
        unedited = self._concatenate_parts(self._extract_arrays(self._unedited))
        vectors = [(self._concatenate_parts(arrays), edits) for arrays, edits in self._groups]
        groups = [(value, edits) for value, edits in vectors if value is not None]
        expected = self._concatenate_parts(self._expected)
        if unedited is None or expected is None or not groups:
            return []
        values = np.array([value for value, _ in groups])
        weights = np.cos(np.arange(expected.size))
        sums = (values - unedited) @ weights
        is_sum = _is_close(sums[:, None] + sums, (expected - unedited) @ weights)
        is_product = _is_close((values * weights) @ values.T, (expected * unedited) @ weights)
        is_product &= bool((expected * unedited).any())
        pairs = [
            (first, second)
            for row, column in np.argwhere(np.triu(is_sum | is_product))[: 10 * max_count]
            for first in groups[row][1][:_MAX_EDITS_PER_RESULT]
            for second in groups[column][1][:_MAX_EDITS_PER_RESULT]
        ]
        return sorted(pairs, key=lambda pair: pair[0].rank + pair[1].rank)[:max_count]

    def _extract_arrays(self, result: CallResult) -> list[Any]:
        """Return each part of `result` as an array, or None where it is not numeric."""
        return [to_float_array(value) for value in extract_parts(self._exercise, result)]

    def _concatenate_parts(self, arrays: list[Any]) -> Any:
        """Return the numeric parts `arrays` as one vector; None unless finite and well shaped."""
        pairs = [pair for pair in zip(arrays, self._expected, strict=False) if pair[1] is not None]
        if not pairs or any(actual is None or actual.shape != e.shape for actual, e in pairs):
            return None
        vector = np.concatenate([actual.ravel() for actual, _ in pairs])
        return vector if np.isfinite(vector).all() else None

    def _measure_progress(self, arrays: list[Any]) -> _Progress:
        """Return how near the parts `arrays` are to the expected ones."""
        entry_count = shape_count = 0
        is_related = bool(self._expected)
        for index, (actual, expected) in enumerate(zip(arrays, self._expected, strict=False)):
            if expected is None:
                continue
            if actual is not None and actual.shape == expected.shape:
                shape_count += 1
                entry_count += int(_is_close(actual, expected).sum())
            known_values = [mistake[index] for mistake in self._mistakes]
            is_related = is_related and _are_related(actual, expected, known_values)
        is_numeric = any(expected is not None for expected in self._expected)
        return _Progress(is_related and is_numeric, entry_count, shape_count, has_value=True)


def _are_related(actual: Any, expected: Any, known_values: list[Any]) -> bool:
    """Return whether `actual` is a simple function of `expected`, or one of `known_values`."""
    if actual is None or not actual.any():
        return False
    if any(_are_equal(actual, value) for value in (*known_values, expected.T)):
        return True
    if actual.size != expected.size:
        return any(_are_equal(actual, value) for value in _list_truncations(expected))
    actual, expected = actual.ravel(), expected.ravel()
    factor = np.vdot(expected, actual) / np.vdot(expected, expected)
    if expected.size > 1 and _are_equal(actual, factor * expected):
        return True
    return any(
        _are_equal(actual, function(expected)) or _are_equal(function(actual), expected)
        for function in _FUNCTIONS
    )


def _list_truncations(array: Any) -> list[Any]:
    """Return the sum of `array`, and `array` without or with only its first or last item."""
    if array.ndim == 0 or not len(array):
        return []
    return [array.sum(), array[1:], array[:-1], array[:1], array[0], array[-1]]


def _are_equal(actual: Any, expected: Any) -> bool:
    if expected is None or actual.shape != expected.shape:
        return False
    return bool(_is_close(actual, expected).all())


def _is_close(actual: Any, expected: Any) -> Any:
    return np.abs(actual - expected) <= _RELATIVE_TOLERANCE * np.abs(expected) + 1e-12
