"""Draw random numbers and arrays that match an input's spec."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from grader.course.specs import Dtype, Input, Structure

MAX_ENTRY_COUNT = 1_000_000  # of one input
_SQUARE_STRUCTURES = (Structure.SYMMETRIC, Structure.DIAGONAL)


class ArraySampler:
    """Draws from `rng`, with bounds that `evaluate` computes, rounded if `round_values`.

    Its methods raise ValueError if the input's spec cannot be satisfied.
    """

    def __init__(self, rng: Any, evaluate: Callable[[Any], Any], round_values: bool) -> None:
        self._rng = rng
        self._evaluate = evaluate
        self._round_values = round_values

    def draw_array(self, input_spec: Input, shape: tuple[int, ...]) -> Any:
        """Return a random array of `shape` with the dtype, range and structure of `input_spec`."""
        check_entry_count(shape)
        structure = input_spec.structure
        if structure is Structure.ZERO:
            return np.zeros(shape)
        has_spectrum = input_spec.condition or input_spec.rank is not None or input_spec.eigenvalues
        if has_spectrum or structure in _SQUARE_STRUCTURES:
            return self._draw_matrix(input_spec, shape)
        values = self._draw_entries(input_spec, shape)
        if input_spec.dtype is Dtype.COMPLEX:
            values = values + 1j * self._draw_entries(input_spec, shape)
        if structure is Structure.REPEATS and len(values) > 1:
            values = values[self._rng.randint(0, (len(values) + 1) // 2, len(values))]
        if structure is Structure.SPARSE:
            zero_count = max(1, values.size // 2)
            values.flat[self._rng.permutation(values.size)[:zero_count]] = 0
        return values

    def draw_scale(self, bounds: list[float | str]) -> float:
        """Return a log-uniform number within `bounds`, to one digit if values are rounded."""
        low, high = map(self._evaluate, bounds)
        scale = self._draw_log_uniform(low, high)
        return min(max(float(f"{scale:.1g}"), low), high) if self._round_values else scale

    def _draw_log_uniform(self, low: float, high: float) -> float:
        """Return a number from `low` to `high` whose logarithm is uniformly distributed."""
        if not 0 < low <= high:
            raise ValueError("`scale` and `condition` take two positive numbers, the smaller first")
        return float(low * (high / low) ** self._rng.uniform())

    def _draw_entries(self, input_spec: Input, shape: tuple[int, ...]) -> Any:
        """Return a real array of `shape` with uniform entries in the range of `input_spec`."""
        if input_spec.dtype is Dtype.BOOL:
            return np.asarray(self._rng.randint(0, 2, shape), bool)
        default_range = [1, 1] if input_spec.scale and not shape else [-3, 3]
        low, high = map(self._evaluate, input_spec.range or default_range)
        if low > high:
            raise ValueError("write its range with the smaller number first")
        if input_spec.dtype is not Dtype.INT:
            values = np.asarray(self._rng.uniform(low, high, shape))
            return _round_entries(values, low, high) if self._round_values else values
        if input_spec.structure is not Structure.DISTINCT:
            return np.asarray(self._rng.randint(low, high + 1, shape, dtype=np.int64))
        entry_count = math.prod(shape)
        if not entry_count <= high - low + 1 <= 10 * MAX_ENTRY_COUNT:
            raise ValueError(f"{low} to {high} is too narrow or too wide for distinct entries")
        offsets = self._rng.permutation(int(high - low) + 1)[:entry_count]
        return int(low) + offsets.reshape(shape)

    def _draw_matrix(self, input_spec: Input, shape: tuple[int, ...]) -> Any:
        """Return a matrix of `shape` built from its spectrum, so that its conditioning is exact."""
        is_square = input_spec.structure in _SQUARE_STRUCTURES or bool(input_spec.eigenvalues)
        is_float = input_spec.dtype in (None, Dtype.FLOAT)
        if len(shape) != 2 or (is_square and shape[0] != shape[1]) or not is_float:
            required = "square matrix" if is_square else "matrix"
            raise ValueError(f"this description needs a {required} of floats")
        if input_spec.range:
            raise ValueError(
                "this matrix is built from its spectrum, so its `range` would be ignored; "
                "use `eigenvalues` or `scale` in its place"
            )
        size = min(shape)
        spectrum = self._draw_spectrum(input_spec, size)
        if input_spec.structure is Structure.DIAGONAL:
            return np.diag(self._rng.permutation(spectrum))
        left = self._draw_orthonormal_columns(shape[0], size)
        if is_square:
            matrix = (left * spectrum) @ left.T
            matrix = (matrix + matrix.T) / 2
        else:
            matrix = (left * spectrum) @ self._draw_orthonormal_columns(shape[1], size).T
        return _round_matrix(matrix, spectrum) if self._round_values else matrix

    def _draw_orthonormal_columns(self, row_count: int, column_count: int) -> Any:
        """Return a random `row_count` by `column_count` matrix with orthonormal columns."""
        return np.linalg.qr(self._rng.standard_normal((row_count, column_count)))[0]

    def _draw_spectrum(self, input_spec: Input, size: int) -> Any:
        """Return the eigenvalues in `input_spec`, or `size` values with its rank and condition."""
        if input_spec.eigenvalues:
            return np.array(self._evaluate(input_spec.eigenvalues), float)
        rank = size if input_spec.rank is None else self._evaluate(input_spec.rank)
        if not 0 <= rank <= size:
            raise ValueError(f"rank {rank} is impossible for shape {size} by {size}")
        # The condition number is never rounded, or it would often equal one of its bounds.
        low, high = map(self._evaluate, input_spec.condition or [1, 10])
        condition = self._draw_log_uniform(low, high)
        spectrum = np.zeros(size)
        spectrum[:rank] = self._rng.uniform(2, 5) * condition ** -np.linspace(0, 1, rank)
        return spectrum * self._rng.choice([-1, 1], size)


def check_entry_count(shape: tuple[int, ...]) -> None:
    """Raise ValueError if an input of `shape` has more than MAX_ENTRY_COUNT entries."""
    if math.prod(shape) > MAX_ENTRY_COUNT:
        raise ValueError(f"shape {shape} is past the limit of {MAX_ENTRY_COUNT:,} entries")


def _round_entries(values: Any, low: float, high: float) -> Any:
    """Return `values` with the fewest digits that keep them distinct, nonzero and `low` to `high`.

    A tie or a zero that the hidden cases lack could change which answers are correct.
    """
    if not high > low:
        return values
    for digit_count in (2, 3, 4, 5):
        rounded = np.asarray(values.round(digit_count - math.floor(math.log10(high - low))))
        is_distinct = len(set(rounded.ravel().tolist())) == rounded.size
        if is_distinct and rounded.all() and (low <= rounded).all() and (rounded <= high).all():
            return rounded
    return values


def _round_matrix(matrix: Any, spectrum: Any) -> Any:
    """Round `matrix` finely enough to keep the gaps in `spectrum`; not at all if one is tiny."""
    min_gap = np.diff(np.sort(np.abs([0, *spectrum]))).min(initial=1)
    return matrix.round(3 - math.floor(math.log10(min_gap))) if min_gap > 1e-3 else matrix
