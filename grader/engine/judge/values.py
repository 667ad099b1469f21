"""Numeric conversion and comparison of values. NaN fails every test against an expected value."""

from collections.abc import Iterable
from functools import cache
from types import CodeType
from typing import Any

import numpy as np

from grader.model.labeled_values import (
    LabeledArray,
    LabeledList,
    align_axis,
    get_labels,
    strip_labels,
)
from grader.model.values import CallableInput

NUMBER_TYPES = (bool, int, float, complex)
NUMERIC_TYPES = (np.ndarray, *NUMBER_TYPES)
_LABELED_TYPES = (LabeledArray, LabeledList)
_IMAGINARY_ROUND_OFF = 1e-9  # An imaginary part this small, relative to the real part, is dropped.
_MAX_INTEGER_TOLERANCE = 0.25


@cache
def _compile_expression(source: str) -> CodeType:
    return compile(source.strip(), "<spec>", "eval")


def evaluate_expression(source: str, values: dict[str, Any]) -> Any:
    """Return the value of the expression `source`, with `np` and `values` as its globals.

    `source` must be an instructor's code, never a student's: it runs outside the sandbox.
    """
    return eval(_compile_expression(source), {"np": np, **values})


def to_array(value: Any) -> Any:
    """Return `value` as a numeric array of its natural dtype, or None if it is not numeric."""
    if type(value) is np.ndarray:
        array = value
    elif isinstance(value, (*NUMERIC_TYPES, list, tuple, np.generic)):
        try:
            array = np.asarray(value)
            if array.dtype.kind == "O" and all(type(item) in NUMBER_TYPES for item in array.flat):
                array = array.astype(float)  # integers wider than 64 bits
        except (ValueError, TypeError, OverflowError):
            return None
    else:
        return None
    if array.dtype.kind == "c":
        round_off = _IMAGINARY_ROUND_OFF * max(_compute_max_abs(array.real), 1e-3)
        if _compute_max_abs(array.imag) <= round_off:
            return array.real
    return array if array.dtype.kind in "biufc" else None


def to_float_array(value: Any) -> Any:
    """Return `value` as a float or complex array, which is safe to subtract, or else None."""
    array = to_array(value)
    if array is None or array.dtype.kind in "fc":
        return array
    return array.astype(float)


def is_close(actual: Any, expected: Any, absolute_tolerance: float) -> bool:
    """Return whether arrays `actual` and `expected` agree in shape and to `absolute_tolerance`."""
    if actual.shape != expected.shape:
        return False
    return bool(np.abs(actual - expected).max(initial=0) <= absolute_tolerance)


def compute_max_magnitude(value: Any) -> float:
    """Return the largest absolute value of any number in `value`, or 0 if it has none."""
    if type(value) is np.ndarray:
        return _compute_max_abs(value)
    is_list_of_arrays = type(value) is list and value and type(value[0]) is np.ndarray
    array = None if is_list_of_arrays else to_float_array(value)
    if array is not None:
        return _compute_max_abs(array)
    return max(map(compute_max_magnitude, _get_items(value)), default=0.0)


def is_finite(value: Any) -> bool:
    """Return whether every number in `value`, at any depth, is finite."""
    array = to_array(value)
    if array is None:
        return all(map(is_finite, _get_items(value)))
    return bool(np.isfinite(array).all())


def normalize_label(text: str) -> str:
    """Return `text` case-folded and without whitespace."""
    return "".join(text.split()).casefold()


def matches_expected(
    actual: Any, expected: Any, absolute_tolerance: float, relative_tolerance: float
) -> bool:
    """Return whether `actual` is accepted for `expected`.

    Numbers and arrays may come in any container, and must be within `absolute_tolerance`. Other
    values must have the container types of `expected`; `relative_tolerance` applies to their items.
    """
    if isinstance(actual, _LABELED_TYPES) or isinstance(expected, _LABELED_TYPES):
        return _matches_table(actual, expected, absolute_tolerance, relative_tolerance)
    if isinstance(expected, NUMERIC_TYPES):
        return _matches_numbers(actual, expected, absolute_tolerance)
    if type(expected) is list and isinstance(actual, np.ndarray) and actual.ndim:
        actual = actual.tolist()
    if type(actual) is not type(expected):
        return False
    if isinstance(expected, dict | list | tuple):
        return _matches_items(actual, expected, absolute_tolerance, relative_tolerance)
    return bool(actual == expected)


def _matches_table(
    actual: Any, expected: Any, absolute_tolerance: float, relative_tolerance: float
) -> bool:
    """Return `matches_expected` for `actual` and `expected`, of which one or both have labels.

    Columns are matched by name. Rows must match by position, and also by name if both have the
    same names. Labels that only one of the two has are ignored.
    """
    actual = align_axis(actual, expected, axis=1)
    columns, expected_columns = get_labels(actual).columns, get_labels(expected).columns
    if columns and expected_columns and columns != expected_columns:
        return False
    tolerances = absolute_tolerance, relative_tolerance
    return all(
        matches_expected(strip_labels(value), strip_labels(expected), *tolerances)
        for value in (actual, align_axis(actual, expected, axis=0))
    )


def _matches_numbers(actual: Any, expected: Any, absolute_tolerance: float) -> bool:
    """Return whether `actual` is within `absolute_tolerance` of the number or array `expected`."""
    if type(expected) is int and type(actual) is int:
        return actual == expected
    if isinstance(expected, int):
        absolute_tolerance = min(absolute_tolerance, _MAX_INTEGER_TOLERANCE)
    actual_array, expected_array = to_float_array(actual), to_float_array(expected)
    if actual_array is None or expected_array is None:
        return False
    return is_close(actual_array, expected_array, absolute_tolerance)


def _matches_items(
    actual: Any, expected: Any, absolute_tolerance: float, relative_tolerance: float
) -> bool:
    """Return whether `actual` and `expected`, containers of one type, match item by item."""
    pairs = _pair_items(actual, expected)
    if pairs is None:
        return False
    is_number_list = type(expected) is list and all(type(item) in NUMBER_TYPES for item in expected)
    for actual_item, expected_item in pairs:
        item_tolerance = absolute_tolerance
        if not is_number_list:  # The items of any other container may differ in scale.
            scale = max(compute_max_magnitude(expected_item), absolute_tolerance)
            item_tolerance = relative_tolerance * scale
        if not matches_expected(actual_item, expected_item, item_tolerance, relative_tolerance):
            return False
    return True


def are_equivalent(
    first: Any, second: Any, relative_tolerance: float, min_absolute_tolerance: float = 0.0
) -> bool:
    """Return whether `first` and `second`, which may both be wrong answers, are the same value.

    Numbers may differ by `relative_tolerance` times the largest magnitude in `second`, or by
    `min_absolute_tolerance` if that is more. NaN equals NaN, and strings are compared as labels.
    """
    tolerances = relative_tolerance, min_absolute_tolerance
    first_array, second_array = to_float_array(first), to_float_array(second)
    if first_array is not None or second_array is not None:
        return _are_equivalent_arrays(first_array, second_array, *tolerances)
    if isinstance(first, dict | list | tuple):
        pairs = _pair_items(first, second)
        return pairs is not None and all(are_equivalent(*pair, *tolerances) for pair in pairs)
    if isinstance(first, CallableInput) and isinstance(second, CallableInput):
        return are_equivalent(vars(first), vars(second), *tolerances)
    if isinstance(first, str) and isinstance(second, str):
        return normalize_label(first) == normalize_label(second)
    return type(first) is type(second) and bool(first == second)


def _are_equivalent_arrays(
    first: Any, second: Any, relative_tolerance: float, min_absolute_tolerance: float
) -> bool:
    """Return `are_equivalent` for `first` and `second`, each a float array or None."""
    if first is None or second is None or first.shape != second.shape:
        return False
    finite_mask = np.isfinite(second)
    if not finite_mask.all():
        if not np.array_equal(first[~finite_mask], second[~finite_mask], equal_nan=True):
            return False
        first, second = first[finite_mask], second[finite_mask]
    tolerance = max(relative_tolerance * _compute_max_abs(second), min_absolute_tolerance)
    return is_close(first, second, tolerance)


def _pair_items(first: Any, second: Any) -> Iterable[tuple[Any, Any]] | None:
    """Return the corresponding items of `first` and `second`.

    Return None unless they are dicts with equal keys, or sequences of equal length.
    """
    if isinstance(first, dict) and isinstance(second, dict) and first.keys() == second.keys():
        return [(first[key], item) for key, item in second.items()]
    are_sequences = isinstance(first, list | tuple) and isinstance(second, list | tuple)
    if are_sequences and len(first) == len(second):
        return zip(first, second, strict=True)
    return None


def _compute_max_abs(array: Any) -> float:
    return float(np.abs(array).max(initial=0))


def _get_items(value: Any) -> Iterable[Any]:
    """Return the items of the container `value` (a dict's values), or () for any other type."""
    if isinstance(value, dict):
        return value.values()
    return value if isinstance(value, list | tuple | set | frozenset) else ()
