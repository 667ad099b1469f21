"""Describe a code exercise's contract as plain text: inputs, outputs, rules and an example."""

from collections.abc import Sequence, Sized
from functools import partial
from typing import Any

import numpy as np

from grader.course.compile.parts import PartSpec, list_part_specs
from grader.course.specs import Dtype, FunctionSpec, Input, Shape
from grader.engine.diagnosis.examples import format_example
from grader.engine.diagnosis.formatting import format_source, join_words
from grader.engine.judge.values import to_array
from grader.kit.value_types import collect_arguments, collect_reference_values, infer_type
from grader.model.exercises import AnswerPart, Case, CodeExercise, PartSource, SourceRule
from grader.model.labeled_values import get_labels
from grader.model.values import OPAQUE_SELF, OpaqueValue

_RULE_DESCRIPTIONS = {
    SourceRule.NO_LOOPS: "Use no loop or comprehension, in helpers either.",
    SourceRule.VECTORISED: (
        "Use whole-array operations: no loop, comprehension or call for each item, "
        "in helpers either."
    ),
    SourceRule.NO_RECURSION: "Use no recursion.",
    SourceRule.RECURSION: "Use recursion.",
}
_DTYPE_DESCRIPTIONS = {
    Dtype.INT: "integers",
    Dtype.COMPLEX: "complex numbers",
    Dtype.BOOL: "booleans",
}
_MAX_PREFERRED_EXAMPLE_LENGTH = 900  # characters


def describe_contract(exercise: CodeExercise, spec: FunctionSpec) -> str:
    """Return the inputs, outputs, rules and an example of `exercise`, compiled from `spec`."""
    lines = [*_describe_outputs(exercise, spec), *_describe_rules(exercise)]
    lines += exercise.case_ranges
    if not exercise.is_variable:
        example = format_example(exercise, _select_example_case(exercise))
        lines = [*_describe_inputs(exercise, spec), *lines, "", "Example:"]
        lines += (f"    {line}" for line in example)
    return "\n".join(lines)


def _describe_inputs(exercise: CodeExercise, spec: FunctionSpec) -> list[str]:
    """Return a line for each input in `spec`. Those that only `exercise`'s steps use are last."""
    passed_names = {*exercise.call_spec.positional, *exercise.call_spec.keywords}
    lines = []
    step_lines = []
    for name in exercise.parameters:
        line = f"{name}: {_describe_input(spec.inputs[name], collect_arguments(exercise, name))}"
        if name in passed_names:
            lines.append(line)
        else:
            step_lines.append(f"    {line}")
    if step_lines:
        lines += ["Used in the later calls:", *step_lines]
    return lines


def _describe_input(input_spec: Input, values: list[Any]) -> str:
    """Return the description and the type of `input_spec`, whose practice values are `values`."""
    present_values = [value for value in values if value is not None] or values
    if input_spec.shape:
        type_text = _describe_shaped_input(input_spec, present_values)
    elif input_spec.choices:
        type_text = join_words([format_source(choice) for choice in input_spec.choices], "or")
    else:
        type_text = infer_type(present_values).description
    if len(present_values) < len(values) and not input_spec.choices:
        type_text += ", or None"
    return _join_description(input_spec.description, type_text)


def _describe_shaped_input(input_spec: Input, values: list[Any]) -> str:
    """Return the type of the array or sequence `input_spec`, whose practice values are `values`."""
    entries = _DTYPE_DESCRIPTIONS.get(input_spec.dtype or Dtype.FLOAT)
    if isinstance(values[0], np.ndarray):
        shapes = f"shape {' or '.join(map(_format_shape, input_spec.shapes))}"
        return f"{entries} of {shapes}" if entries else shapes
    container = infer_type(values).description
    if len(input_spec.shapes[0]) == 1:
        return f"{container} of {entries or 'numbers'}"
    return container


def _describe_outputs(exercise: CodeExercise, spec: FunctionSpec) -> list[str]:
    """Return a line for each answer part of `exercise` that has a value, as `spec` describes it."""
    lines = []
    for part, part_spec, values in zip(
        exercise.parts, list_part_specs(spec), collect_reference_values(exercise), strict=True
    ):
        type_text = _describe_part_type(exercise, part, part_spec, values)
        if type_text == "None" and part.source is PartSource.STEP:
            continue
        label = _format_part_label(exercise, part, part_spec)
        line = f"{label}: {_join_description(part_spec.output.description, type_text)}"
        if part.points_fraction:
            line += f" ({part.points_fraction:.0%} of the points)"
        lines.append(line)
    return lines


def _describe_part_type(
    exercise: CodeExercise, part: AnswerPart, part_spec: PartSpec, values: Sequence[Any]
) -> str:
    """Return the type of `part` of `exercise`, from `part_spec` or its reference `values`."""
    if part.labels:
        return join_words([f'"{label}"' for label in part.labels], "or")
    if exercise.call_spec.is_plot:
        return "the Axes that you drew on"
    if columns := get_labels(values[0]).columns:
        return f"a data frame with the columns {join_words([repr(name) for name in columns])}"
    if part_spec.output.shape:
        return f"shape {_format_shape(part_spec.output.shape)}"
    if isinstance(values[0], OpaqueValue) and values[0] == OPAQUE_SELF:
        return "self"
    return infer_type(values).description


def _format_part_label(exercise: CodeExercise, part: AnswerPart, part_spec: PartSpec) -> str:
    """Return the words that say where the answer to `exercise` puts `part`, such as "Returns"."""
    labels = {
        PartSource.RETURNED: exercise.id if exercise.is_variable else "Returns",
        PartSource.ITEM: f"Returns {part.name}",
        PartSource.KEY: f'Returns, under "{part.name}"',
        PartSource.ARGUMENT: f"Leaves in {part.name}",
        PartSource.STEP: f"{getattr(part_spec.output, 'expression', '')} gives",
    }
    return labels[part.source]


def _describe_rules(exercise: CodeExercise) -> list[str]:
    """Return a line for each restriction and permission of `exercise`, and for its tolerance."""
    call_spec = exercise.call_spec
    lines = [_RULE_DESCRIPTIONS[rule] for rule in exercise.rules]
    if filenames := join_words(list(exercise.practice_cases[0].files)):
        lines.append(f"Read {filenames} in your code: it holds other data when you are graded.")
    mutable_names = [
        name
        for name in call_spec.mutable_arguments
        if name not in call_spec.observed_arguments and _has_mutable_value(exercise, name)
    ]
    if mutable_names:
        lines.append(f"You may change {join_words(mutable_names)}.")
    if call_spec.forbidden:
        exceptions = f", except for {join_words(call_spec.allowed)}" if call_spec.allowed else ""
        lines.append(f"Do not use {join_words(call_spec.forbidden, 'or')}{exceptions}.")
    if _uses_tolerance(exercise):
        lines.append(f"Tolerance: {exercise.tolerance:g} times the right answer's largest entry.")
    return lines


def _has_mutable_value(exercise: CodeExercise, parameter: str) -> bool:
    """Return whether a practice case of `exercise` passes a mutable value as `parameter`."""
    return any(
        isinstance(value, list | dict | set) or getattr(value, "ndim", 0)
        for value in collect_arguments(exercise, parameter)
    )


def _uses_tolerance(exercise: CodeExercise) -> bool:
    """Return whether `exercise` compares a floating-point or complex value with the reference's."""
    for part, values in zip(exercise.parts, collect_reference_values(exercise), strict=True):
        if part.is_unique or exercise.comparisons:
            for array in map(to_array, values):
                if array is not None and array.size and array.dtype.kind in "fc":
                    return True
    return False


def _select_example_case(exercise: CodeExercise) -> Case:
    """Return the first practice case of `exercise`, if the instructor wrote it.

    Otherwise return the generated case of the first group that makes the best example.
    """
    if not exercise.practice_cases[0].is_generated:
        return exercise.practice_cases[0]
    candidates = (case for case in exercise.practice_cases if case.group_index == 0)
    return min(candidates, key=partial(_rank_example, exercise))


def _rank_example(exercise: CodeExercise, case: Case) -> tuple[bool, int, int]:
    """Return a sort key that is lowest for a short `case` of `exercise` that is not degenerate."""
    length = len("".join(format_example(exercise, case)))
    named_values = exercise.get_named_values(case)
    values = [value for name, value in named_values.items() if name not in case.omitted_parameters]
    degenerate_count = sum(map(_count_degenerate_axes, [*values, *case.reference_values]))
    return length > _MAX_PREFERRED_EXAMPLE_LENGTH, degenerate_count, length


def _count_degenerate_axes(value: Any) -> int:
    """Return how many axes of `value` have fewer than 2 entries. None counts as one such axis."""
    if isinstance(value, np.ndarray):
        return sum(length < 2 for length in value.shape)
    return int(value is None or (isinstance(value, Sized) and len(value) < 2))


def _format_shape(shape: Shape) -> str:
    """Return `shape` as a Python tuple with unquoted size names, such as `(n,)` or `(m, 3)`."""
    return f"({shape[0]},)" if len(shape) == 1 else f"({', '.join(map(str, shape))})"


def _join_description(description: str | None, type_text: str) -> str:
    """Return `description` and `type_text`, joined; or "a value" if both are empty."""
    return "; ".join(filter(None, (description, type_text))) or "a value"
