"""Transforms that turn correct values in the wrong form into a correct answer."""

from collections.abc import Callable, Iterator
from enum import Enum, auto
from functools import partial
from itertools import combinations, permutations
from typing import Any, NamedTuple

import numpy as np

from grader.engine.judge.comparison import ABSENT, extract_parts, judge_case, judge_parts
from grader.engine.judge.values import NUMERIC_TYPES, normalize_label, to_array
from grader.model.calls import CallResult
from grader.model.exercises import Case, CodeExercise, PartSource
from grader.model.labeled_values import align_axis, get_labels, strip_labels
from grader.model.values import OPAQUE_SELF, OpaqueValue

_MAX_PERMUTED_COUNT = 5
_MIN_LABEL_LENGTH = 3

_Converter = Callable[[Any, Any], Any]  # from one part's actual and expected values to a new value


class TransformKind(Enum):
    RECAST = auto()
    MATCH_LABEL = auto()
    RELABEL = auto()
    PERMUTE_ROWS = auto()
    CONVERT_DIAGONAL = auto()
    TRANSPOSE = auto()
    REVERSE = auto()
    PERMUTE_COLUMNS = auto()
    PERMUTE_PARTS = auto()
    OMIT_PARTS = auto()


class _Conversion(NamedTuple):
    kind: TransformKind
    part_index: int
    convert: _Converter


class OutputTransform(NamedTuple):
    """An arrangement of an answer to `exercise` into parts, and then `conversions` of those."""

    exercise: CodeExercise
    # For each part, the index of the returned item that holds it, or None if it is omitted.
    item_indices: tuple[int | None, ...] = ()  # empty if the parts are where they belong
    conversions: tuple[_Conversion, ...] = ()

    @property
    def moves_parts(self) -> bool:
        return bool(self.item_indices)

    @property
    def kinds(self) -> list[TransformKind]:
        """The distinct errors of form that this corrects."""
        kinds = [conversion.kind for conversion in self.conversions]
        if self.moves_parts:
            is_incomplete = None in self.item_indices
            kinds.append(TransformKind.OMIT_PARTS if is_incomplete else TransformKind.PERMUTE_PARTS)
        return list(dict.fromkeys(kinds)) or [TransformKind.RECAST]  # as of a dict to a tuple

    def apply(self, case: Case, result: CallResult) -> list[Any]:
        """Return the part values of `result`, which answers `case`, in their corrected form."""
        values = _extract_parts_leniently(self.exercise, result)
        if None in self.item_indices:
            values = _list_returned_items(result.value)
        if self.moves_parts:
            items_by_index: dict[int | None, Any] = dict(enumerate(values))
            values = [items_by_index.get(index, ABSENT) for index in self.item_indices]
        for _, index, convert in self.conversions:
            values[index] = convert(values[index], case.reference_values[index])
        return values


def generate_transforms(
    exercise: CodeExercise, case: Case, result: CallResult
) -> Iterator[OutputTransform]:
    """Yield transforms under which more parts of `result` are correct on `case` of `exercise`.

    The mildest come first. May raise BrokenCheckError.
    """

    def count_correct_parts(transform: OutputTransform) -> int:
        return sum(judge_parts(exercise, case, transform.apply(case, result)).part_correctness)

    original_count = sum(judge_case(exercise, case, result).part_correctness)
    for item_indices in _generate_arrangements(exercise, case, result):
        arranged = OutputTransform(exercise, item_indices)
        for transform in _generate_converted(arranged, case, result, count_correct_parts):
            if count_correct_parts(transform) > original_count:
                yield transform


def _generate_arrangements(
    exercise: CodeExercise, case: Case, result: CallResult
) -> Iterator[tuple[int | None, ...]]:
    """Yield each `item_indices` that may suit `result`, on `case` of `exercise`."""
    yield ()
    part_count = len(exercise.parts)
    values = _extract_parts_leniently(exercise, result)
    for order in _list_reorderings(part_count):
        moved = [(values[item], part) for part, item in enumerate(order) if item != part]
        if all(_has_same_size(value, case.reference_values[part]) for value, part in moved):
            yield order
    item_count = len(_list_returned_items(result.value))
    is_tuple = all(part.source is PartSource.ITEM for part in exercise.parts)
    if is_tuple and item_count < part_count <= _MAX_PERMUTED_COUNT:
        for given in combinations(range(part_count), item_count):
            yield tuple(given.index(part) if part in given else None for part in range(part_count))


def _generate_converted(
    arranged: OutputTransform,
    case: Case,
    result: CallResult,
    count_correct_parts: Callable[[OutputTransform], int],
) -> Iterator[OutputTransform]:
    """Yield `arranged` with conversions of `result` on `case` that `count_correct_parts` favors.

    The first has those that help, added one at a time. The others have one conversion each, for
    a `case` that two conversions happen to correct alike.
    """
    values = arranged.apply(case, result)
    recasts = tuple(
        _Conversion(TransformKind.RECAST, index, _recast_value)
        for index, value in enumerate(values)
        if value is not ABSENT
    )
    best = arranged
    best_count = count_correct_parts(best)
    # A check may need all its parts recast at once.
    if (recast_count := count_correct_parts(arranged._replace(conversions=recasts))) > best_count:
        best, best_count = arranged._replace(conversions=recasts), recast_count
    alternatives = []
    for index, expected in enumerate(case.reference_values):
        others = tuple(
            conversion for conversion in best.conversions if conversion.part_index != index
        )
        for kind, converter in _generate_converters(
            arranged.exercise.parts[index].labels, expected
        ):
            candidate = arranged._replace(
                conversions=(*others, _Conversion(kind, index, converter))
            )
            count = count_correct_parts(candidate)
            if count > best_count:
                best, best_count = candidate, count
            elif count == best_count and best.conversions:
                alternatives.append(candidate)
    yield best
    yield from alternatives


def _list_returned_items(value: Any) -> list[Any]:
    """Return the items of the tuple `value`, or else `value` as the only item."""
    return list(value) if isinstance(value, tuple) else [value]


def _has_same_size(actual: Any, expected: Any) -> bool:
    """Return False if `actual` and `expected` are numeric, with sizes that cannot correspond."""
    actual_size, expected_size = np.size(to_array(actual)), np.size(to_array(expected))
    return actual_size in (expected_size, expected_size**2) or actual_size**2 == expected_size


def _generate_converters(
    labels: list[str], expected: Any
) -> Iterator[tuple[TransformKind, _Converter]]:
    """Yield the converters to try on one part, given its `labels` and its `expected` value."""
    if labels:
        yield TransformKind.MATCH_LABEL, partial(_match_label, labels)
    if any(get_labels(expected)):
        yield TransformKind.RELABEL, lambda actual, _: strip_labels(actual)
        yield TransformKind.PERMUTE_ROWS, partial(align_axis, axis=0)
    yield TransformKind.CONVERT_DIAGONAL, _convert_diagonal
    yield TransformKind.TRANSPOSE, _transpose_value
    yield TransformKind.REVERSE, _reverse_value
    array = to_array(expected)
    if np.ndim(array) == 2:
        for order in _list_reorderings(array.shape[1]):
            yield TransformKind.PERMUTE_COLUMNS, partial(_permute_columns, order)


def _list_reorderings(count: int) -> list[tuple[int, ...]]:
    """Return the permutations of `count` indices except the identity, or [] if too many."""
    if count > _MAX_PERMUTED_COUNT:
        return []
    return list(permutations(range(count)))[1:]


def _extract_parts_leniently(exercise: CodeExercise, result: CallResult) -> list[Any]:
    """Return the part values of `result`, accepting a tuple for a dict, and a dict for a tuple."""
    if isinstance(result.value, dict):
        items, swapped_source = list(result.value.values()), PartSource.ITEM
    else:
        items, swapped_source = result.value, PartSource.KEY
    is_swapped = {part.source for part in exercise.parts} == {swapped_source}
    if is_swapped and isinstance(items, list | tuple) and len(items) == len(exercise.parts):
        return list(items)
    return extract_parts(exercise, result)


def _recast_value(actual: Any, expected: Any) -> Any:
    """Return `actual` in the shape and container types of `expected`, as far as it fits them."""
    if isinstance(expected, OpaqueValue) and expected == OPAQUE_SELF:
        return OPAQUE_SELF if actual is None else actual
    if any(get_labels(actual)) and any(get_labels(expected)):
        return actual
    if isinstance(expected, NUMERIC_TYPES):
        array = to_array(actual)
        if array is None or array.size != np.size(expected):
            return actual
        return array.reshape(np.shape(expected))
    if isinstance(actual, np.ndarray):
        actual = actual.tolist()
    if isinstance(actual, list | tuple):
        return _recast_sequence(actual, expected)
    return actual


def _recast_sequence(actual: list[Any] | tuple[Any, ...], expected: Any) -> Any:
    """Return `actual` as the list, tuple or set that `expected` is, if their lengths are equal."""
    if not isinstance(expected, list | tuple | set) or len(actual) != len(expected):
        return actual
    if isinstance(expected, set):
        return expected if all(item in actual for item in expected) else actual
    return type(expected)(map(_recast_value, actual, expected))


def _match_label(labels: list[str], actual: Any, expected: Any) -> Any:
    """Return the only one of `labels` that `actual` contains or abbreviates, or else `actual`.

    For example, "saddle point" matches "saddle", and "min" matches "minimum".
    """
    if not isinstance(actual, str):
        return actual
    text = normalize_label(actual)
    is_negated = "no" in actual.casefold().replace("not", "no").split() or text.startswith("non")
    if len(text) < _MIN_LABEL_LENGTH or is_negated:
        return actual
    matches = [
        label
        for label in labels
        if normalize_label(label) in text or normalize_label(label).startswith(text)
    ]
    return matches[0] if len(matches) == 1 else actual


def _convert_diagonal(actual: Any, expected: Any) -> Any:
    """Return `actual` converted between a vector and a diagonal matrix, to suit `expected`."""
    array = to_array(actual)
    if array is None or {array.ndim, np.ndim(to_array(expected))} != {1, 2}:
        return actual
    converted = np.diag(array)
    is_lossless = array.ndim == 1 or np.array_equal(np.diag(converted), array)
    return converted if is_lossless else actual


def _transpose_value(actual: Any, expected: Any) -> Any:
    array = to_array(actual)
    return actual if array is None else array.T


def _reverse_value(actual: Any, expected: Any) -> Any:
    is_sequence = isinstance(actual, list | tuple) or np.ndim(to_array(actual)) > 0
    return actual[::-1] if is_sequence else actual


def _permute_columns(order: tuple[int, ...], actual: Any, expected: Any) -> Any:
    """Return the matrix `actual` with its columns in `order`, or ABSENT if it has other columns."""
    array = to_array(actual)
    if np.ndim(array) != 2 or array.shape[1] != len(order):
        return ABSENT
    return array[:, order]
