"""Compare two formulas by their values at seeded points, in time that their sizes bound."""

from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import Any

import numpy as np

from grader.engine.mathematics.evaluation import Estimate, evaluate_formula
from grader.engine.mathematics.syntax import Node
from grader.model.exercises import DEFAULT_QUESTION_TOLERANCE, Question, Variable

POINT_COUNT = 256
MIN_USABLE_POINT_COUNT = 8
# For a variable with no range: how many points are uniform in each interval. The other points have
# magnitudes from 0.001 to 1000, with either sign.
_DEFAULT_INTERVALS = ((32, 0, 1), (16, 0, 10), (96, -3, 3), (32, -1, 1), (48, -10, 10))
_MAX_RELATIVE_ERROR = 1e-4  # a value that is less accurate than this confirms nothing
_MIN_CONFIRMED_FRACTION = 2 / 3
_RELATIVE_MARGIN = 1e-11


class FormulaMatch(Enum):
    EQUAL = auto()
    DIFFERENT = auto()
    UNDEFINED = auto()  # equal where it is defined, but that is not everywhere that the key is
    INACCURATE = auto()  # too many of its values overflow or cancel


@lru_cache(maxsize=256)
def draw_points(variables: tuple[Variable, ...]) -> dict[str, Any]:
    """Return `POINT_COUNT` values of each of `variables`, by name. They never change."""
    rng = np.random.RandomState(0)
    return {variable.name: _draw_values(variable, rng) for variable in variables}


def _draw_values(variable: Variable, rng: Any) -> Any:
    if not variable.bounds:
        blocks = [rng.uniform(low, high, count) for count, low, high in _DEFAULT_INTERVALS]
        count = POINT_COUNT - sum(map(len, blocks))
        return np.concatenate(
            [*blocks, rng.choice([-1, 1], count) * 1e3 ** rng.uniform(-1, 1, count)]
        )
    low, high = variable.bounds
    if variable.is_integer:
        return np.floor(rng.uniform(low, high + 1, POINT_COUNT))
    fractions = rng.uniform(0, 1, POINT_COUNT)
    fractions[::2] **= 4  # so that a wide range is also tried near its smallest magnitude
    origin = min(max(0, low), high)
    ends = rng.choice([end for end in (low, high) if end != origin], POINT_COUNT)
    return origin + (ends - origin) * fractions


class FormulaComparer:
    """Compares formulas in the variables of `question`, wherever all `key_entries` are defined."""

    def __init__(self, question: Question, key_entries: Sequence[Node]) -> None:
        assert question.key
        self.points = draw_points(tuple(question.variables))
        self._allows_rounding = not question.is_exact
        tolerance = question.key.tolerance
        self._tolerance = 0.0 if tolerance == DEFAULT_QUESTION_TOLERANCE else tolerance
        self._estimates: dict[Node, Estimate] = {}
        self._is_in_domain = ~np.isnan([self.evaluate(key).value for key in key_entries]).any(0)

    def evaluate(self, formula: Node) -> Estimate:
        """Return the estimate of `formula` at every point."""
        if formula not in self._estimates:
            estimate = evaluate_formula(formula, self.points, self._allows_rounding)
            parts = (np.broadcast_to(part, POINT_COUNT) for part in estimate)
            self._estimates[formula] = Estimate(*parts)
        return self._estimates[formula]

    def find_usable_points(self, expected: Node) -> tuple[Any, Any]:
        """Return where `expected` is defined and accurate, and the largest error that confirms it.

        Near a zero or in a tail, that error is relative to the larger values of `expected`.
        """
        value, error = self.evaluate(expected)
        magnitude = np.abs(value)
        is_accurate = self._is_in_domain & (error < _MAX_RELATIVE_ERROR * magnitude)
        min_scale = min(magnitude[is_accurate].max(), 1) if is_accurate.any() else 1
        max_error = _MAX_RELATIVE_ERROR * np.maximum(magnitude, min_scale)
        return self._is_in_domain & (error <= max_error), max_error

    def compare(self, actual: Node, expected: Node) -> FormulaMatch:
        """Return whether `actual` equals `expected`, or else how it fails to."""
        is_usable, max_error = self.find_usable_points(expected)
        if is_usable.sum() < MIN_USABLE_POINT_COUNT:
            return FormulaMatch.INACCURATE
        actual_value, actual_error = (part[is_usable] for part in self.evaluate(actual))
        expected_value, expected_error = (part[is_usable] for part in self.evaluate(expected))
        magnitude = np.abs(expected_value)
        with np.errstate(all="ignore"):
            tolerance = actual_error + expected_error + _RELATIVE_MARGIN * magnitude
            if self._tolerance:
                tolerance += self._tolerance * np.maximum(magnitude, np.median(magnitude))
            if (np.abs(actual_value - expected_value) > tolerance).any():
                return FormulaMatch.DIFFERENT
        if np.isnan(actual_value).any():
            return FormulaMatch.UNDEFINED
        if (actual_error <= max_error[is_usable]).mean() < _MIN_CONFIRMED_FRACTION:
            return FormulaMatch.INACCURATE
        return FormulaMatch.EQUAL

    def is_equal(self, actual: Node, expected: Node) -> bool:
        return self.compare(actual, expected) is FormulaMatch.EQUAL

    def is_zero(self, formula: Node) -> bool:
        """Return whether no value of `formula` can be told from zero."""
        value, error = self.evaluate(formula)
        return not (np.abs(value) > error)[self._is_in_domain].any()

    def find_undefined_point(self, actual: Node, expected: Node) -> dict[str, float]:
        """Return a point at which `actual` is undefined and `expected` is not. One must exist."""
        is_undefined = self.find_usable_points(expected)[0] & np.isnan(self.evaluate(actual).value)
        index = is_undefined.argmax()
        return {name: float(values[index]) for name, values in self.points.items()}
