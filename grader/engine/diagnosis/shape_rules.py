"""Diagnosis rules for the type and shape of a numeric answer.

Each returns a message, or None if it does not apply. A slice is a row or a column of a matrix, or
an entry of a vector.
"""

# Each lambda in a loop is consumed before the next iteration.
# ruff: noqa: B023

from typing import Any

import numpy as np

from grader.engine.diagnosis.evidence import DiagnosisRule, Evidence, Sample
from grader.engine.diagnosis.formatting import describe_type, format_ordinal
from grader.model.values import OPAQUE_FUNCTION, OpaqueValue

_MAX_EXTRA_ITEM_COUNT = 4


def get_slice_name(array: Any, axis: int) -> str:
    """Return the noun for a slice of `array` along `axis`: "row", "column" or "entry"."""
    return ("row", "column")[axis] if array.ndim == 2 else "entry"


def pluralize_noun(noun: str) -> str:
    return "entries" if noun == "entry" else f"{noun}s"


def _diagnose_extra_items(evidence: Evidence) -> str | None:
    """Return a message if the values in `evidence` are sequences with one expected item."""
    for index in range(_MAX_EXTRA_ITEM_COUNT):
        if not evidence.matches_all(
            lambda sample: len(sample.actual) > 1 and sample.is_expected(sample.actual[index])
        ):
            continue
        is_array = isinstance(evidence.example.actual, np.ndarray)
        if is_array and not evidence.matches_all(lambda sample: len(sample.actual) == 2):
            return None
        return (
            "You return a tuple or list of several things. "
            f"Its {format_ordinal(index)} item, [{index}], is the right answer: return that alone."
        )
    return None


def _diagnose_not_numbers(evidence: Evidence) -> str | None:
    """Return a message if the example in `evidence` is not numeric, or is wrongly complex."""
    actual, expected = evidence.example.actual, evidence.example.expected
    if isinstance(actual, np.ndarray) and (np.iscomplexobj(expected) or np.isrealobj(actual)):
        return None
    if not evidence.is_public:
        return "For some inputs, what you return is not numbers of the kind that is due."
    message = f"You return {describe_type(actual)}, where {describe_type(expected)} is due."
    if isinstance(actual, OpaqueValue) and actual == OPAQUE_FUNCTION:
        return f"{message} Call the function, with its arguments in brackets, to get its value."
    if isinstance(actual, list):
        return f"{message} Its items differ in shape or type, so they do not make one array."
    return message


def _diagnose_transposed(evidence: Evidence) -> str | None:
    """Return a message if the matrices in `evidence` are the expected ones transposed."""
    if evidence.matches_all(
        lambda sample: sample.actual.ndim == 2 and sample.is_expected(sample.actual.T)
    ):
        return "Your result is transposed: the values are right, but its rows should be columns."
    return None


def _diagnose_reshaped(evidence: Evidence) -> str | None:
    """Return a message if the arrays in `evidence` are the expected ones in another shape."""

    def is_reshaped(sample: Sample) -> bool:
        shape = sample.expected.shape
        return sample.actual.shape != shape and sample.is_expected(sample.actual.reshape(shape))

    if not evidence.matches_all(is_reshaped):
        return None
    if not evidence.is_public:
        return "For some inputs the values are right but the shape is not."
    actual, expected = evidence.example.actual, evidence.example.expected
    if expected.ndim == 0:
        layout = "wrapped in an array, where a single number is due"
    elif actual.ndim < expected.ndim:
        layout = "flattened: a dimension has been lost"
    elif expected.ndim == 1 and actual.ndim == 2:
        orientation = "column" if actual.shape[1] == 1 else "row"
        layout = f"a 2-D {orientation}, where a 1-D vector is due"
    elif actual.ndim > expected.ndim:
        layout = "in an array with an extra dimension"
    else:
        layout = "laid out wrongly"
    return f"The values are right but {layout} (shape {actual.shape} instead of {expected.shape})."


def _diagnose_column_major(evidence: Evidence) -> str | None:
    """Return a message if the arrays in `evidence` have the expected entries column by column."""

    def is_column_major(sample: Sample) -> bool:
        shape = sample.expected.shape
        return len(shape) == 2 and sample.is_expected(sample.actual.reshape(shape[::-1]).T)

    if evidence.matches_all(is_column_major):
        return (
            "The right values are there, but the columns were laid end to end instead of side "
            "by side. Flattening or reshaping does not transpose."
        )
    return None


def _diagnose_reduction(evidence: Evidence) -> str | None:
    """Return a message if `evidence` shows an extra sum, mean or norm, or a missing sum."""
    if not evidence.matches_all(lambda sample: sample.actual.ndim != sample.expected.ndim):
        return None
    for name, reduce in (("sum", np.sum), ("mean", np.mean), ("norm", np.linalg.norm)):
        if evidence.matches_all(lambda sample: sample.is_actual(reduce(sample.expected))):
            return f"You return one number, the {name} of the entries, where the entries are due."
    if evidence.matches_all(lambda sample: sample.is_expected(sample.actual.sum())):
        return "You return the separate terms. They are right, but still have to be summed."
    for axis in (0, 1):
        if evidence.matches_all(lambda sample: sample.is_expected(sample.actual.sum(axis))):
            return (
                "Your result has a dimension too many: its terms are right but were never summed. "
                "`*` multiplies entry by entry, while a matrix product also adds up."
            )
    return None


def _diagnose_missing_or_extra_slice(evidence: Evidence) -> str | None:
    """Return a message if the arrays in `evidence` lack a slice, have an extra one, or only one."""
    actual, expected = evidence.example.actual, evidence.example.expected
    if actual.ndim != expected.ndim or actual.shape == expected.shape:
        return None
    indices = (0, -1, 1, 2, 3, 4) if evidence.is_public else (0, -1)
    for axis in range(expected.ndim):
        noun = get_slice_name(expected, axis)
        for index in indices:
            ordinal = format_ordinal(index)
            if evidence.matches_all(
                lambda sample: _is_actual_or_empty(sample, np.delete(sample.expected, index, axis))
            ):
                return f"The {ordinal} {noun} is missing; the rest is right."
            if evidence.matches_all(
                lambda sample: sample.is_expected(np.delete(sample.actual, index, axis))
            ):
                return f"There is one {noun} too many: without its {ordinal}, it is right."
        for index in (0, -1):
            if evidence.matches_all(
                lambda sample: _is_actual_or_empty(sample, sample.expected.take([index], axis))
            ):
                return _describe_single_slice(noun, index)
    return None


def _diagnose_single_slice(evidence: Evidence) -> str | None:
    """Return a message if each value in `evidence` is the expected array's first or last item."""
    for index in (0, -1):
        if evidence.matches_all(lambda sample: sample.is_actual(sample.expected[index])):
            return _describe_single_slice(get_slice_name(evidence.example.expected, 0), index)
    return None


def _diagnose_diagonal_matrix(evidence: Evidence) -> str | None:
    """Return a message if `evidence` has diagonal matrices where vectors are expected."""

    def is_diagonal(sample: Sample) -> bool:
        is_square = sample.actual.shape == 2 * sample.expected.shape
        return is_square and sample.is_actual(np.diag(sample.actual.diagonal()))

    example = evidence.example
    if example.expected.size > 1 and example.actual.any() and evidence.matches_all(is_diagonal):
        return "You return a diagonal matrix, where a vector of its diagonal entries is due."
    return None


def _diagnose_wrong_shape(evidence: Evidence) -> str | None:
    """Return a message if the example in `evidence` has the wrong shape."""
    actual, expected = evidence.example.actual, evidence.example.expected
    if actual.shape == expected.shape:
        return None
    if not evidence.is_public:
        return "For some inputs your result has the wrong shape."
    message = (
        f"The shape is wrong: you return {describe_type(actual)}, "
        f"where {describe_type(expected)} is due."
    )
    actual_shapes = {np.shape(sample.actual) for sample in evidence.samples}
    expected_shapes = {sample.expected.shape for sample in evidence.samples}
    if len(expected_shapes) > 2 and len(actual_shapes) == 1:
        return f"{message} Yours has that shape {evidence.describe_extent()}."
    return message


def _describe_single_slice(noun: str, index: int) -> str:
    return f"You return only the {format_ordinal(index)} {noun} of the answer."


def _is_actual_or_empty(sample: Sample, array: Any) -> bool:
    """Return whether `array` matches the actual value of `sample`, or both are empty."""
    return sample.actual.size == array.size == 0 or sample.is_actual(array)


TYPE_RULES = [
    DiagnosisRule("extra-items", _diagnose_extra_items),
    DiagnosisRule("not-numbers", _diagnose_not_numbers),
]
# These also apply to a part that has more than one correct value.
NON_UNIQUE_SHAPE_RULES = [
    DiagnosisRule("diagonal-matrix", _diagnose_diagonal_matrix),
    DiagnosisRule("wrong-shape", _diagnose_wrong_shape),
]
SHAPE_RULES = [
    DiagnosisRule("transposed", _diagnose_transposed),
    DiagnosisRule("right-values-wrong-shape", _diagnose_reshaped),
    DiagnosisRule("scrambled-layout", _diagnose_column_major),
    DiagnosisRule("reduced", _diagnose_reduction),
    DiagnosisRule("line-missing-or-extra", _diagnose_missing_or_extra_slice),
    DiagnosisRule("only-one-line", _diagnose_single_slice),
    *NON_UNIQUE_SHAPE_RULES,
]
