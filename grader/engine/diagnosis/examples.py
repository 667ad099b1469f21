"""Format a case as Python that a student can paste and run, with its results as comments."""

import re
from copy import copy
from typing import Any

from grader.engine.diagnosis.formatting import (
    format_assignment,
    format_comment,
    format_source,
    format_value,
    format_value_pair,
)
from grader.engine.judge.comparison import ABSENT, assemble_parts, extract_parts
from grader.engine.judge.evaluation import Evaluation
from grader.model.calls import CallResult
from grader.model.exercises import Case, CodeExercise, PartSource
from grader.model.values import CallableInput

_SELF_PATTERN = re.compile(r"(?<![\w.])self\b")
_INSTANCE_NAME = "it"
_MAX_FILE_LINE_COUNT = 40
_MAX_FILE_LINE_LENGTH = 200


def format_example(
    exercise: CodeExercise, case: Case, result: CallResult | None = None
) -> list[str]:
    """Return the lines that run `case` of `exercise`, with its expected values.

    The student's values from `result`, if given, are shown beside them.
    """
    lines = _format_data_files(case) if exercise.is_variable else _format_inputs(exercise, case)
    lines.append(_format_call(exercise, case))
    steps = [_SELF_PATTERN.sub(_INSTANCE_NAME, step) for step in exercise.call_spec.steps]
    if exercise.has_secret_answer:
        return [*lines, *steps]
    expected_exception = exercise.groups[case.group_index].expected_exception
    if expected_exception:
        return [*lines, *steps, f"# expected: it raises {expected_exception}"]
    # The parts are those of the return value, followed by one for each of these expressions.
    expressions = [*steps, *exercise.call_spec.observed_arguments]
    returned_count = len(exercise.parts) - len(expressions)
    if returned_count and not exercise.call_spec.is_plot:
        lines += _format_return_value(exercise, case, result, returned_count)
    actual_values = extract_parts(exercise, result) if result else [ABSENT] * len(exercise.parts)
    for index, expression in enumerate(expressions, returned_count):
        part, expected = exercise.parts[index], case.reference_values[index]
        lines.append(expression)
        if expected is not None or part.source is not PartSource.STEP:
            lines += _format_comparison(actual_values[index], expected, part.is_unique)
    return lines


def measure_example(case: Case) -> int:
    """Return the number of characters in which the inputs of `case` are written."""
    inputs = [
        list(value.values.values()) if isinstance(value, CallableInput) else value
        for value in case.arguments
    ]
    return len(format_source(inputs))


def select_example(evaluation: Evaluation, case_index: int) -> Evaluation:
    """Return a copy of `evaluation` whose example is the failed case at `case_index`."""
    selected = copy(evaluation)
    selected.example_index = case_index
    return selected


def _format_call(exercise: CodeExercise, case: Case) -> str:
    """Return the statement that evaluates the answer to `exercise` on the inputs of `case`."""
    call_spec = exercise.call_spec
    call = exercise.id
    if not exercise.is_variable:
        keywords = [name for name in call_spec.keywords if name not in case.omitted_parameters]
        arguments = [*call_spec.positional, *(f"{name}={name}" for name in keywords)]
        call += f"({', '.join(arguments)})"
    return f"{_INSTANCE_NAME} = {call}" if call_spec.steps else call


def _format_inputs(exercise: CodeExercise, case: Case) -> list[str]:
    """Return assignments of the arguments of `case`, each after the values that it refers to."""
    values: dict[str, Any] = {}
    for name, value in zip(exercise.parameters, case.arguments, strict=True):
        if name in case.omitted_parameters:
            continue
        if isinstance(value, CallableInput):
            values.update(value.values)
        values[name] = value
    return [line for name, value in values.items() for line in format_assignment(name, value)]


def _format_data_files(case: Case) -> list[str]:
    """Return comment lines with the start of each data file of `case`."""
    lines = []
    for name, data in case.files.items():
        rows = data.decode(errors="replace").splitlines()
        lines.append(f"# With this in {name}:")
        lines += [f"#   {row[:_MAX_FILE_LINE_LENGTH]}" for row in rows[:_MAX_FILE_LINE_COUNT]]
        if len(rows) > _MAX_FILE_LINE_COUNT:
            lines.append(f"#   and {len(rows) - _MAX_FILE_LINE_COUNT} more lines")
    return lines


def _format_return_value(
    exercise: CodeExercise, case: Case, result: CallResult | None, returned_count: int
) -> list[str]:
    """Return comment lines for the return value, which holds the first `returned_count` parts."""
    if returned_count == len(exercise.parts):
        expected = assemble_parts(exercise, case.reference_values)
    elif returned_count == 1:
        expected = case.reference_values[0]
    else:
        expected = tuple(case.reference_values[:returned_count])
    actual = result.value if result and not result.failure else ABSENT
    is_unique = all(part.is_unique for part in exercise.parts[:returned_count])
    return _format_comparison(actual, expected, is_unique)


def _format_comparison(actual: Any, expected: Any, is_unique: bool) -> list[str]:
    """Return comment lines for `actual`, unless it is ABSENT, and for `expected`.

    `is_unique` is whether `expected` is the only correct value.
    """
    label = "# expected:" if is_unique else "# one right answer:"
    if actual is ABSENT:
        return format_comment(label, format_value(expected, 6))
    actual_text, expected_text = format_value_pair(actual, expected)
    actual_label = "# yours:".ljust(len(label))
    return format_comment(actual_label, actual_text) + format_comment(label, expected_text)
