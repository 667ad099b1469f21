"""Serialize call arguments. Each call unpacks its own copy, so that mutation can be detected."""

import pickle
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from grader.model.values import decode_value, encode_value, get_wire_dtype, resolve_input

# By parameter name. An array is a tuple of shape, dtype and bytes; others come from `encode_value`.
PackedArguments = dict[str, Any]

_MUTABLE_TYPES = (np.ndarray, list, tuple, dict, set)
_MAX_COMPARED_ENTRY_COUNT = 10**7
_PICKLE_PROTOCOL = 4


def pack_arguments(values: Mapping[str, Any]) -> PackedArguments:
    """Return `values`, keyed by parameter name, converted to built-in types."""
    arguments = {}
    for name, value in values.items():
        if dtype := get_wire_dtype(value):
            arguments[name] = (value.shape, dtype, value.tobytes())
        else:
            arguments[name] = encode_value(value)
    return arguments


def unpack_arguments(arguments: PackedArguments) -> dict[str, Any]:
    """Return a new value for each of the packed `arguments`, by parameter name."""
    values: dict[str, Any] = {}
    for name, packed in arguments.items():
        if type(packed) is tuple:
            values[name] = np.ndarray(*packed).copy()
        else:
            values[name] = resolve_input(decode_value(packed, is_input=True))
    return values


def find_mutated_arguments(
    values: dict[str, Any], arguments: PackedArguments, mutable_names: Collection[str]
) -> list[str]:
    """Return the names, except `mutable_names`, whose `values` no longer equal `arguments`."""
    names = []
    for name, packed in arguments.items():
        value = values[name]
        if type(packed) is tuple:
            is_mutated = (value.shape, value.dtype, value.tobytes()) != packed
        elif isinstance(value, _MUTABLE_TYPES):
            is_mutated = encode_value(value, _MAX_COMPARED_ENTRY_COUNT) != packed
        else:
            is_mutated = False
        if is_mutated and name not in mutable_names:
            names.append(name)
    return names


def serialize_inputs(*fields: Any) -> bytes:
    """Return `fields` as a task's inputs. Use only built-in types, which any Python can load."""
    return pickle.dumps(fields, _PICKLE_PROTOCOL)


def deserialize_inputs(inputs: bytes) -> Any:
    """Return the tuple of fields in a task's `inputs`. Never use it on a student's output."""
    return pickle.loads(inputs)
