"""Infer the types of a code exercise's inputs and outputs from its practice cases."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from grader.model.exercises import CodeExercise
from grader.model.labeled_values import strip_labels
from grader.model.values import CallableInput, RngInput


class ValueType(NamedTuple):
    annotation: str  # for a stub's signature
    description: str  # for a contract


_VALUE_TYPES: dict[type, ValueType] = {
    bool: ValueType("bool", "True or False"),
    int: ValueType("int", "an integer"),
    float: ValueType("float", "a number"),
    complex: ValueType("complex", "a complex number"),
    str: ValueType("str", "text"),
    list: ValueType("list", "a list"),
    tuple: ValueType("tuple", "a tuple"),
    dict: ValueType("dict", "a dict"),
    set: ValueType("set", "a set"),
    np.ndarray: ValueType("np.ndarray", "an array"),
    CallableInput: ValueType("Callable", "a function"),
    RngInput: ValueType("np.random.Generator", "a random generator"),
    type(None): ValueType("None", "None"),
}


def infer_type(values: Sequence[Any]) -> ValueType:
    """Return the union of the types of `values`, in which the widest numeric type is kept.

    A zero-dimensional array counts as its scalar. If any type is unknown, the result is `object`.
    """
    types = set()
    for value in map(strip_labels, values):
        is_scalar_array = isinstance(value, np.ndarray) and value.ndim == 0
        types.add(type(value.item() if is_scalar_array else value))
    if not types <= _VALUE_TYPES.keys():
        return ValueType("object", "")
    if complex in types:
        types -= {int, float}
    elif float in types:
        types.discard(int)
    members = [member for python_type, member in _VALUE_TYPES.items() if python_type in types]
    return ValueType(
        annotation=" | ".join(member.annotation for member in members),
        description=" or ".join(member.description for member in members),
    )


def collect_arguments(exercise: CodeExercise, parameter: str) -> list[Any]:
    """Return the value of `parameter` in each practice case of `exercise` that must not raise."""
    cases = (case for case in exercise.practice_cases if case.reference_values)
    return [exercise.get_named_values(case)[parameter] for case in cases]


def collect_reference_values(exercise: CodeExercise) -> list[Sequence[Any]]:
    """Return, for each answer part of `exercise`, its reference values in the practice cases."""
    rows = (case.reference_values for case in exercise.practice_cases if case.reference_values)
    return list(zip(*rows, strict=True))
