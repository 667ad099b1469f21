"""Tell a student how large an exercise's inputs get, in round figures that identify no case."""

import math
from collections import defaultdict
from typing import Any

import numpy as np

from grader.course.specs import FunctionSpec
from grader.engine.diagnosis.formatting import join_words
from grader.engine.judge.values import compute_max_magnitude, to_array
from grader.model.exercises import CodeExercise

_ROUND_MANTISSAS = (1, 2, 5, 10)
_MIN_ORDINARY_MAGNITUDE = 0.01  # an input whose entries are all smaller is mentioned


def describe_case_ranges(exercise: CodeExercise, spec: FunctionSpec) -> list[str]:
    """Return lines on the sizes and magnitudes in the cases of `exercise`, compiled from `spec`."""
    lengths: dict[str, list[int]] = defaultdict(list)  # by size name
    magnitudes: dict[str, list[float]] = defaultdict(list)  # by input name
    for case in exercise.cases:
        for name, value in zip(exercise.parameters, case.arguments, strict=True):
            if name in case.omitted_parameters:
                continue
            for size, length in _measure_sizes(spec, name, value).items():
                lengths[size].append(length)
            if not spec.inputs[name].choices and (magnitude := compute_max_magnitude(value)):
                magnitudes[name].append(magnitude)
    lines = []
    if lengths:
        ranges = [_describe_lengths(size, values) for size, values in lengths.items()]
        lines.append(f"Sizes in the cases: {join_words(ranges)}.")
    if magnitudes:
        lines.append(f"Magnitudes in the cases: {_describe_magnitudes(magnitudes)}.")
    return lines


def _measure_sizes(spec: FunctionSpec, name: str, value: Any) -> dict[str, int]:
    """Return the length of each axis of `value`, the input `name` of `spec`, that can vary."""
    array = to_array(value)
    shape = np.shape(array) if array is not None else ()
    if not shape and isinstance(value, list | tuple | set | dict | str):
        shape = (len(value),)
    for sizes in spec.inputs[name].shapes:
        if sizes and len(sizes) == len(shape):
            pairs = zip(sizes, shape, strict=True)
            return {str(size): length for size, length in pairs if size in spec.sizes}
    return {f"len({name})": shape[0]} if shape and not spec.inputs[name].choices else {}


def _describe_lengths(size: str, lengths: list[int]) -> str:
    """Return a phrase such as "m from 1 to 50" for the `lengths` that `size` takes."""
    if len(set(lengths)) == 1:
        return f"{size} = {lengths[0]}"
    return f"{size} from {min(lengths)} to {_round_up(max(lengths)):,.0f}"


def _describe_magnitudes(magnitudes: dict[str, list[float]]) -> str:
    """Return a phrase such as "A and y up to 10" for each input's largest entries."""
    names_by_range: dict[str, list[str]] = defaultdict(list)
    for name, values in magnitudes.items():
        text = f"up to {_format_bound(_round_up(max(values)))}"
        if min(values) < _MIN_ORDINARY_MAGNITUDE:
            text = f"from {_format_bound(10 ** math.floor(math.log10(min(values))))} {text}"
        names_by_range[text].append(name)
    return "; ".join(f"{join_words(names)} {text}" for text, names in names_by_range.items())


def _round_up(value: float) -> float:
    """Return the least of ..., 0.5, 1, 2, 5, 10, ... that is at least the positive `value`."""
    power = 10.0 ** math.floor(math.log10(value))
    return next(mantissa * power for mantissa in _ROUND_MANTISSAS if mantissa * power >= value)


def _format_bound(bound: float) -> str:
    return f"{bound:,.0f}" if 1 <= bound < 1e9 else f"{bound:g}"
