"""Draw inputs that obey their specs, and whose numbers are short enough to work with by hand."""

import math
from itertools import chain
from typing import Any

import numpy as np
from msgspec import structs

from grader.course.compile.inputs import CaseInputs, InvalidInputError
from grader.course.compile.random_arrays import ArraySampler
from grader.course.specs import Dtype, FunctionSpec, Input, Structure

_MAX_MATRIX_ATTEMPT_COUNT = 30
_MAX_REQUIREMENT_ATTEMPT_COUNT = 30
_MAX_SHORT_DIGIT_COUNT = 9
_MAX_SHORT_INTEGER = 9
_MIN_INTEGER_CHOICE_COUNT = 8
_MAX_CONDITION = 100  # of an unconstrained matrix, since a spec may rely on its full rank


class ShortRandomState(np.random.RandomState):
    """A generator whose uniform numbers lie on the coarsest decimal grid that has room for them.

    They are distinct and nonzero, like ordinary random numbers, since a spec may rely on that.
    """

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        if np.ndim(low) or np.ndim(high) or not low < high:
            return super().uniform(low, high, size)
        entry_count = 1 if size is None else int(np.prod(size))
        step = 10.0 ** math.floor(math.log10(high - low))
        while len(grid := _list_multiples(step, low, high)) <= entry_count:
            step /= 2 if f"{step:e}".startswith("1") else 5
        values = self.permutation(grid)[:entry_count]
        return float(values[0]) if size is None else values.reshape(size)

    def rand(self, *shape: Any) -> Any:
        return self.uniform(0, 1, shape or None)


class ShortCaseInputs(CaseInputs):
    """The inputs of one case of `spec`, drawn from `rng`. `namespace` is as for CaseInputs."""

    def __init__(
        self, spec: FunctionSpec, namespace: dict[str, Any], rng: ShortRandomState
    ) -> None:
        super().__init__(spec, namespace, rng, round_values=True)
        self._array_sampler = _ShortArraySampler(rng, self.evaluate, round_values=True)
        self._attempt_count = 0

    def _is_requirement_met(self) -> bool:
        self._attempt_count += 1
        if self._attempt_count > _MAX_REQUIREMENT_ATTEMPT_COUNT:  # A student is waiting.
            raise InvalidInputError("require", "Short values do not meet `require`.")
        return super()._is_requirement_met()

    def _convert_value(self, name: str, input_spec: Input, value: Any) -> Any:
        if isinstance(value, np.ndarray | float) and np.asarray(value).dtype.kind == "f":
            value = _remove_round_off(value)
        return super()._convert_value(name, input_spec, value)


class _ShortArraySampler(ArraySampler):
    """Draws short entries where it can, and otherwise as its base class does."""

    def _draw_entries(self, input_spec: Input, shape: tuple[int, ...]) -> Any:
        if input_spec.dtype is Dtype.INT and input_spec.range:
            low, high = map(self._evaluate, input_spec.range)
            low, high = max(low, -_MAX_SHORT_INTEGER), min(high, _MAX_SHORT_INTEGER)
            if high - low >= max(_MIN_INTEGER_CHOICE_COUNT, math.prod(shape)):
                input_spec = structs.replace(input_spec, range=[low, high])
        for _ in range(_MAX_MATRIX_ATTEMPT_COUNT):
            values = super()._draw_entries(input_spec, shape)
            if not _is_nearly_singular(values):
                break
        else:  # The range is narrow, so any matrix from it is ill-conditioned.
            sampler = ArraySampler(self._create_plain_rng(), self._evaluate, round_values=True)
            return sampler._draw_entries(input_spec, shape)
        return values

    def _draw_matrix(self, input_spec: Input, shape: tuple[int, ...]) -> Any:
        sampler = ArraySampler(self._create_plain_rng(), self._evaluate, round_values=True)
        fallback = sampler._draw_matrix(input_spec, shape)  # This also validates the spec.
        if input_spec.eigenvalues:
            matrix = np.diag(self._rng.permutation(self._draw_spectrum(input_spec, min(shape))))
            return matrix if input_spec.structure is Structure.DIAGONAL else self._rotate(matrix)
        rank = min(shape) if input_spec.rank is None else self._evaluate(input_spec.rank)
        low, high = map(self._evaluate, input_spec.condition or [1, 10])
        integer_matrices = (
            self._draw_integer_matrix(input_spec.structure, shape, rank)
            for _ in range(_MAX_MATRIX_ATTEMPT_COUNT)
        )
        rounded_matrices = map(fallback.round, range(1, _MAX_SHORT_DIGIT_COUNT))
        for matrix in chain(integer_matrices, rounded_matrices) if rank else ():
            singular_values = np.linalg.svd(matrix, compute_uv=False)[:rank]
            has_rank = np.linalg.matrix_rank(matrix) == rank
            if has_rank and low <= singular_values[0] / singular_values[-1] <= high:
                return matrix
        return fallback

    def _draw_integer_matrix(
        self, structure: Structure | None, shape: tuple[int, ...], rank: int
    ) -> Any:
        """Return a float matrix of small integers with `structure`, `shape` and at most `rank`."""
        row_count, column_count = shape
        if structure is Structure.DIAGONAL:
            entries = self._rng.choice([-3.0, -2, -1, 1, 2, 3], row_count)
            return np.diag(entries * self._rng.permutation(np.arange(row_count) < rank)) + 0.0
        if rank == min(shape):
            matrix = self._rng.choice([-3.0, -2, -1, 1, 2, 3], shape)
            is_symmetric = structure is Structure.SYMMETRIC
            return np.triu(matrix) + np.triu(matrix, 1).T if is_symmetric else matrix
        left = self._rng.choice([-2.0, -1, 1, 2], (row_count, rank))
        if structure is Structure.SYMMETRIC:
            return left * self._rng.choice([-1, 1], rank) @ left.T
        return left @ self._rng.choice([-1.0, 1, 2], (rank, column_count))

    def _rotate(self, matrix: Any) -> Any:
        """Return the diagonal `matrix` in another basis, in which its entries are still short."""
        size = len(matrix)
        cosine = sine = math.sqrt(0.5)
        for index in range(self._rng.choice([min(1, size - 1), size - 1])):
            rotation = np.eye(size)
            rotation[index : index + 2, index : index + 2] = [[cosine, -sine], [sine, cosine]]
            matrix = rotation @ matrix @ rotation.T
            cosine, sine = 0.6, 0.8
        return (matrix + matrix.T) / 2

    def _create_plain_rng(self) -> Any:
        return np.random.RandomState(self._rng.randint(2**31 - 1))


def _list_multiples(step: float, low: float, high: float) -> Any:
    """Return the nonzero multiples of `step` that are strictly between `low` and `high`."""
    values = _remove_round_off(np.arange(math.floor(low / step), math.ceil(high / step)) * step)
    return values[(values != 0) & (low < values) & (values < high)]


def _is_nearly_singular(values: Any) -> bool:
    """Return whether `values` is a float matrix whose rows or columns are nearly dependent."""
    is_matrix = values.ndim == 2 and values.size and values.dtype.kind == "f"
    return bool(is_matrix and np.linalg.cond(values) > _MAX_CONDITION)


def _remove_round_off(values: Any) -> Any:
    """Return `values` as short decimals if only round-off separates them from those."""
    magnitude = float(np.abs(values).max(initial=0))
    if not 0 < magnitude < math.inf:
        return values
    digit_count = _MAX_SHORT_DIGIT_COUNT - math.ceil(math.log10(magnitude))
    entries = np.ravel(values).tolist()
    rounded = np.reshape([round(entry, digit_count) + 0.0 for entry in entries], np.shape(values))
    return rounded if np.abs(rounded - values).max() <= 2e-15 * magnitude else values
