"""Compare a wrong value with the expected one entry by entry, on the input that is shown.

This is the last resort, when no rule fits every failed case. Each statement is about that one
input, and a student can check it against the two values beneath it.
"""

from typing import Any

import numpy as np

from grader.engine.diagnosis.feedback import Finding
from grader.engine.diagnosis.formatting import format_value, join_words
from grader.engine.diagnosis.shape_rules import get_slice_name, pluralize_noun
from grader.engine.judge.comparison import extract_parts
from grader.engine.judge.evaluation import Evaluation
from grader.engine.judge.values import NUMERIC_TYPES, are_equivalent, to_float_array

_MAX_LISTED_INDEX_COUNT = 5
_SIMPLE_RATIOS = (-1, 2, -2, 0.5, -0.5)  # any two numbers have some ratio
_RELATIVE_TOLERANCE = 1e-6


def compare_entries(evaluation: Evaluation) -> Finding | None:
    """Return how the first wrong part differs on `evaluation`'s public example, if notably."""
    exercise, case = evaluation.exercise, evaluation.example_case
    values = extract_parts(exercise, evaluation.example_result)
    correctness = evaluation.verdicts[evaluation.example_index].part_correctness
    for index, part in enumerate(exercise.parts):
        if correctness[index] or not part.is_unique:
            continue
        actual, expected = values[index], case.reference_values[index]
        if isinstance(expected, NUMERIC_TYPES):
            finding = _compare_arrays(actual, expected, case.absolute_tolerances[index])
        else:
            finding = _compare_sequences(actual, expected, exercise.tolerance)
        if finding:
            subject = f"in `{part.name}`, " if len(exercise.parts) > 1 else ""
            return finding._replace(message=f"On the input below, {subject}{finding.message}.")
    return None


def _compare_sequences(actual: Any, expected: Any, tolerance: float) -> Finding | None:
    """Return where the list or tuple `actual` first differs from `expected`, past its start."""
    if not isinstance(actual, list | tuple) or not isinstance(expected, list | tuple):
        return None
    for index, (item, expected_item) in enumerate(zip(actual, expected, strict=False)):
        if not are_equivalent(item, expected_item, tolerance):
            message = (
                f"the items are right before index {index}, where you have "
                f"{format_value(item)} and {format_value(expected_item)} is due"
            )
            return Finding("lines-off", message) if index else None
    if actual and expected and len(actual) != len(expected):
        message = f"the first items are right, but there are {len(actual)}, not {len(expected)}"
        return Finding("lines-off", message)
    return None


def _compare_arrays(actual: Any, expected: Any, tolerance: float) -> Finding | None:
    """Return which entries of `actual` are not within `tolerance` of `expected`, and how."""
    actual, expected = to_float_array(actual), to_float_array(expected)
    if actual is None or actual.shape != expected.shape or not np.isfinite(actual).all():
        return None
    is_wrong = np.abs(actual - expected) > tolerance
    if not is_wrong.any():
        return None
    if expected.size == 1:
        if (expected == expected.round()).all():  # small integers have simple ratios by chance
            return None
        ratio = _find_ratio(actual.ravel(), expected.ravel())
        if ratio is None or not np.isclose(ratio, _SIMPLE_RATIOS).any():
            return None
        return Finding("wrong-factor", f"your value is {ratio:.4g} times the right one")
    # Zeros are right under any factor.
    if (ratio := _find_ratio(actual, expected)) and is_wrong.sum() > 1:
        return Finding("wrong-factor", f"every entry is {ratio:.4g} times the right one")
    if not is_wrong.all() and (clause := _describe_wrong_entries(is_wrong)):
        relation = _describe_relation(actual[is_wrong], expected[is_wrong])
        return Finding("lines-off", clause + relation)
    return _compare_slices(actual, expected)


def _describe_wrong_entries(is_wrong: Any) -> str:
    """Return a clause on where the mask `is_wrong` is true, or "" if it shows no pattern."""
    if is_wrong.ndim <= 2:
        for axis in range(is_wrong.ndim):
            slices = np.moveaxis(is_wrong, axis, 0).reshape(is_wrong.shape[axis], -1)
            indices = np.flatnonzero(slices.any(axis=1)).tolist()
            if len(indices) < len(slices) and (is_wrong.ndim == 1 or is_wrong.sum() > 1):
                return _describe_slices(get_slice_name(is_wrong, axis), indices, len(slices))
    if is_wrong.ndim == 2 and is_wrong.sum() > 1:
        rows, columns = np.nonzero(is_wrong)
        for region, is_inside in (
            ("on", rows == columns),
            ("below", rows > columns),
            ("above", rows < columns),
            ("off", rows != columns),
        ):
            if is_inside.all():
                return f"only entries {region} the diagonal are wrong"
    positions = list(map(str, np.argwhere(is_wrong).tolist()))
    if 2 * len(positions) > is_wrong.size:
        return ""
    if len(positions) == 1:
        return f"only the entry at {positions[0]} is wrong"
    if len(positions) <= _MAX_LISTED_INDEX_COUNT:
        return f"only the entries at {join_words(positions)} are wrong"
    return f"{len(positions)} of the {is_wrong.size} entries are wrong, the first at {positions[0]}"


def _describe_slices(noun: str, indices: list[int], count: int) -> str:
    """Return a clause on the wrong slices at `indices`, of `count` that are each called `noun`."""
    plural = pluralize_noun(noun)
    if len(indices) == 1:
        return f"only the {noun} at index {indices[0]} is wrong"
    if indices == list(range(indices[0], count)):
        return f"the {plural} are right before index {indices[0]}, and wrong from there on"
    if len(indices) > _MAX_LISTED_INDEX_COUNT:
        return f"{len(indices)} of the {count} {plural} are wrong, the first at index {indices[0]}"
    return f"only the {plural} at indices {join_words(list(map(str, indices)))} are wrong"


def _describe_relation(actual: Any, expected: Any) -> str:
    """Return a suffix on what all the wrong entries `actual` are to `expected`, or ""."""
    if not actual.any():
        return ": yours has zeros there" if actual.size > 1 else ": yours is 0"
    ratio = _find_ratio(actual, expected)
    if ratio and (actual.size > 1 or np.isclose(ratio, _SIMPLE_RATIOS).any()):
        return f": yours is {ratio:.4g} times the right value there"
    offsets = actual - expected
    if actual.size > 1 and np.allclose(offsets, offsets[0], _RELATIVE_TOLERANCE, 0):
        return f": yours is off by {format_value(offsets[0].item())} there"
    return ""


def _compare_slices(actual: Any, expected: Any) -> Finding | None:
    """Return a finding if each row or column of `actual` has its own factor or offset."""
    if expected.ndim != 2 or min(expected.shape) < 2:
        return None
    for axis in (0, 1):
        noun = get_slice_name(expected, axis)
        slices = np.moveaxis(actual, axis, 0), np.moveaxis(expected, axis, 0)
        ratios = list(map(_find_ratio, *slices))
        if all(ratios):
            factors = ", ".join(f"{ratio:.4g}" for ratio in ratios[:_MAX_LISTED_INDEX_COUNT])
            message = f"each {noun} is the right one times a factor of its own ({factors})"
            return Finding("wrong-factor", message)
        offsets = slices[0] - slices[1]
        if np.allclose(offsets, offsets[:, :1], _RELATIVE_TOLERANCE, 0):
            return Finding("wrong-offset", f"each {noun} is off by an amount of its own")
    return None


def _find_ratio(actual: Any, expected: Any) -> float | None:
    """Return the real k for which `actual` is k times `expected`, unless it would print as 1."""
    if not expected.any():
        return None
    ratio = float((np.vdot(expected, actual) / np.vdot(expected, expected)).real)
    error = np.abs(actual - ratio * expected).max()
    is_multiple = error <= _RELATIVE_TOLERANCE * np.abs(actual).max()
    return ratio if is_multiple and abs(ratio - 1) > 1e-3 else None
