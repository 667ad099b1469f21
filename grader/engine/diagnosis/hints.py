"""Evaluate a spec's `hints`, which measure how far an answer is from a defining property."""

from typing import Any

import numpy as np

from grader.engine.judge.values import evaluate_expression, is_finite, to_float_array
from grader.model.exercises import Case, CodeExercise

_MAX_ROUND_OFF = 1e-9


def evaluate_hints(exercise: CodeExercise, case: Case, values: list[Any]) -> list[str]:
    """Return the message of each hint of `exercise` that is nonzero for part `values` on `case`.

    Return [] unless the values are finite and have the reference's shapes.
    """
    arrays = [to_float_array(value) for value in values]
    actual_shapes = [getattr(array, "shape", None) for array in arrays]
    expected_shapes = [np.shape(to_float_array(value)) for value in case.reference_values]
    if not exercise.hints or actual_shapes != expected_shapes or not is_finite(arrays):
        return []
    named_parts = {part.name: array for part, array in zip(exercise.parts, arrays, strict=True)}
    variables = exercise.get_named_values(case) | named_parts
    messages = []
    for hint in exercise.hints:
        magnitude = float(np.abs(evaluate_expression(hint.source, variables)).max())
        if magnitude > _MAX_ROUND_OFF:
            messages.append(hint.message.replace("{size}", f"{magnitude:.3g}"))
    return messages
