"""Find constant answers, such as all zeros, that an exercise's checks are too weak to reject."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from grader.engine.judge.comparison import judge_parts
from grader.engine.judge.values import are_equivalent, to_float_array
from grader.model.exercises import Case, CodeExercise

_ARRAY_FACTORIES: dict[str, Callable[[Any], Any]] = {"zeros": np.zeros_like, "ones": np.ones_like}


def describe_passing_trivial_answers(exercise: CodeExercise) -> Iterator[str]:
    """Yield a message for each part of `exercise` that passes its first group as zeros or ones."""
    cases = [case for case in exercise.cases if case.reference_values and case.group_index == 0]
    for index, part in enumerate(exercise.parts):
        is_numeric = all(to_float_array(case.reference_values[index]) is not None for case in cases)
        if part.is_unique or not is_numeric:
            continue
        for name, create_array in _ARRAY_FACTORIES.items():
            if _is_replacement_accepted(exercise, cases, index, create_array):
                yield f"`{part.name}` passes as all {name}. Its checks have to ask for more."


def _is_replacement_accepted(
    exercise: CodeExercise, cases: list[Case], part_index: int, create_array: Callable[[Any], Any]
) -> bool:
    """Return whether all `cases` pass with `create_array` applied to the part at `part_index`.

    Return False if that changes no answer, since the constant is then correct.
    """
    answers = []
    for case in cases:
        values = list(case.reference_values)
        values[part_index] = create_array(to_float_array(values[part_index]))
        answers.append((case, values))
    if all(are_equivalent(values, case.reference_values, 1e-9) for case, values in answers):
        return False
    return all(judge_parts(exercise, case, values).is_correct for case, values in answers)
