"""Encode arguments and answers as JSON data, to pass them to and from the student's process.

None, booleans, integers, floats, strings and lists represent themselves. Every other value is an
object with one key, its tag.
"""

from binascii import a2b_base64, b2a_base64
from collections import deque
from collections.abc import Iterable, Mapping, MappingView
from dataclasses import dataclass
from typing import Any

import numpy as np

from grader.model.labeled_values import Labels, attach_labels, read_labels, strip_labels

_MAX_ENCODE_DEPTH = 20
_MAX_DECODE_DEPTH = 50
_MAX_INTEGER_BITS = 10_000  # Python refuses to parse much longer integers
_MAX_DESCRIPTION_LENGTH = 80
_CHARACTERS_PER_ENTRY = 8
_BITS_PER_ENTRY = 32
# By `dtype.kind`, the dtype in which an array is sent.
_WIRE_DTYPES = {"b": "|b1", "i": "<i8", "u": "<i8", "f": "<f8", "c": "<c16"}
_WIRE_DTYPE_NAMES = {np.dtype(name): name for name in _WIRE_DTYPES.values()}
_CONTAINER_TYPES: dict[str, Any] = {"tuple": tuple, "dict": dict, "set": set}


@dataclass(frozen=True)
class OpaqueValue:
    """The placeholder for a value that is not plain data, or is too large to send."""

    description: str


OPAQUE_FUNCTION = OpaqueValue("a function")
OPAQUE_SELF = OpaqueValue("the object itself")


@dataclass(frozen=True)
class CallableInput:
    """An input that is a function: the expression `source`, which may refer to `values`."""

    source: str
    values: dict[str, Any]

    def create_value(self) -> Any:
        """Evaluate `source`, and return the function."""
        namespace = {name: resolve_input(value) for name, value in self.values.items()}
        return eval(compile(self.source.strip(), "<spec>", "eval"), {"np": np, **namespace})

    def __call__(self, *arguments: Any) -> Any:
        return self.create_value()(*arguments)


@dataclass(frozen=True)
class RngInput:
    """An input that is a random generator."""

    seed: int

    def with_next_seed(self) -> "RngInput":
        return RngInput(self.seed + 1)

    def create_value(self) -> Any:
        """Return a new generator with `seed`."""
        return np.random.default_rng(self.seed)


def resolve_input(value: Any) -> Any:
    """Return the argument for the input `value`: a new function or generator, or else `value`."""
    return value.create_value() if isinstance(value, CallableInput | RngInput) else value


def get_wire_dtype(value: Any) -> str | None:
    """Return the dtype of `value` if it is an array that can be sent unconverted, or else None."""
    return _WIRE_DTYPE_NAMES.get(value.dtype) if type(value) is np.ndarray and value.ndim else None


def encode_value(value: Any, max_entry_count: float = float("inf")) -> Any:
    """Return `value` as JSON data, or only its description if it exceeds `max_entry_count`."""
    dtype = get_wire_dtype(value)
    if dtype and value.size <= max_entry_count:
        return _encode_array(value, dtype)
    try:
        return _Encoder(max_entry_count).encode(value, 0)
    except _TooLargeError:
        shape = getattr(value, "shape", None)
        if type(shape) is tuple:
            return {"other": f"an array of shape {shape}"}
        return {"other": "a very large value"}


def decode_value(encoded: Any, is_input: bool = False, depth: int = _MAX_DECODE_DEPTH) -> Any:
    """Return the value that `encode_value` encoded as `encoded`.

    Functions and generators are decoded only if `is_input`, since a student's reply must not carry
    code. Malformed data, or nesting deeper than `depth`, raises a built-in exception.
    """
    if type(encoded) is list:
        if depth < 0:
            raise ValueError("it is nested too deeply")
        return [decode_value(item, is_input, depth - 1) for item in encoded]
    if type(encoded) is not dict:
        return encoded
    ((tag, content),) = encoded.items()
    if tag == "array" and content[0] in _WIRE_DTYPES.values():
        return np.frombuffer(bytearray(a2b_base64(content[2])), content[0]).reshape(content[1])
    if tag in _CONTAINER_TYPES:
        return _CONTAINER_TYPES[tag](decode_value(list(content), is_input, depth))
    if tag == "labeled":
        labels = Labels(*(tuple(map(str, axis_labels)) for axis_labels in content[0]))
        return attach_labels(decode_value([content[1]], depth=depth)[0], labels)
    if tag == "complex":
        return complex(*map(float, content))
    if tag == "function" and is_input:
        return CallableInput(content[0], dict(decode_value(content[1], is_input=True)))
    if tag == "generator" and is_input:
        return RngInput(content)
    words = content[:_MAX_DESCRIPTION_LENGTH].split()
    return OpaqueValue(" ".join(filter(str.isprintable, words)))


def count_entries(value: Any) -> int:
    """Return the size of `value` in the unit of `encode_value`'s `max_entry_count`."""
    if isinstance(value, dict):
        return 1 + sum(map(count_entries, value.items()))
    if isinstance(value, list | tuple | set | frozenset):
        return 1 + sum(map(count_entries, value))
    if isinstance(value, str):
        return 1 + len(value) // _CHARACTERS_PER_ENTRY
    return int(getattr(value, "size", 1))


def _encode_array(array: Any, dtype: str) -> Any:
    """Return `array`, which must already have the wire dtype `dtype`, as JSON data."""
    data = b2a_base64(array.tobytes(), newline=False).decode()
    return {"array": [dtype, list(array.shape), data]}


def _convert_to_array(value: Any) -> Any:
    """Return `value`, an array of any library or a number of any class, as a numpy array.

    Raises TypeError, ValueError or OverflowError if it is neither.
    """
    if type(value).__name__ == "MaskedArray":
        value = value.astype(float).filled(np.nan)
    array = np.asarray(value.toarray() if hasattr(value, "toarray") else value)
    if array.dtype.kind == "O" and array.ndim == 0 and array.item() is value:
        number = complex(value)  # a Fraction, a Decimal or a symbolic number
        return np.asarray(number if number.imag else number.real)
    return array


def _describe_type(value: Any) -> str:
    return f"a value of type {type(value).__name__}"


class _TooLargeError(Exception):
    """A value exceeds the limit on entries, nesting depth or integer size."""


class _Encoder:
    """Encodes one value of at most `max_entry_count` entries."""

    def __init__(self, max_entry_count: float) -> None:
        self._remaining_entry_count = max_entry_count

    def encode(self, value: Any, depth: int) -> Any:
        """Return `value`, which is nested at `depth`, as JSON data. Raises _TooLargeError."""
        if type(value) is list and value:
            return self._encode_list(value, depth + 1)
        self._consume_entries(1, depth)
        if value is None or type(value) in (bool, float):
            return value
        if type(value) is np.float64:
            return float(value)
        if isinstance(value, str):
            self._consume_entries(len(value) // _CHARACTERS_PER_ENTRY)
            return str.__str__(value)
        if isinstance(value, int):
            if value.bit_length() >= _MAX_INTEGER_BITS:
                raise _TooLargeError
            self._consume_entries(value.bit_length() // _BITS_PER_ENTRY)
            return int(value)
        return self._encode_compound(value, depth)

    def _encode_compound(self, value: Any, depth: int) -> Any:
        """Return `value`, which is not a built-in scalar, as JSON data."""
        if any(labels := read_labels(value)):
            self._consume_entries(sum(map(len, labels)))
            plain = strip_labels(value)
            encode_plain = self.encode if type(plain) is list else self._encode_array_like
            content = encode_plain(plain, depth)
            is_opaque = type(content) is dict and "other" in content
            return content if is_opaque else {"labeled": [list(map(list, labels)), content]}
        if isinstance(value, list | range | deque | MappingView):
            return self._encode_items(value, depth)  # type: ignore[arg-type]
        if isinstance(value, tuple):
            return {"tuple": self._encode_items(value, depth)}
        if isinstance(value, Mapping):
            return {"dict": [self._encode_items(pair, depth) for pair in value.items()]}
        if isinstance(value, set | frozenset):
            return {"set": sorted(self._encode_items(value, depth), key=repr)}
        if type(value) is CallableInput:
            return {"function": [value.source, self._encode_items(value.values.items(), depth)]}
        if type(value) is RngInput:
            return {"generator": value.seed}
        if type(value) is OpaqueValue:
            return {"other": value.description}
        return self._encode_array_like(value, depth)

    def _encode_list(self, items: list[Any], depth: int) -> list[Any]:
        """Return `items` as JSON data. Floats and small integers, the usual items, need no call."""
        self._consume_entries(1 + len(items), depth)
        encoded = items.copy()
        for index, item in enumerate(encoded):
            if type(item) is not float and not (type(item) is int and abs(item) < 2**31):
                self._remaining_entry_count += 1  # `encode` counts this item again
                encoded[index] = self.encode(item, depth)
        return encoded

    def _encode_items(self, items: Iterable[Any], depth: int) -> list[Any]:
        return [self.encode(item, depth + 1) for item in items]

    def _encode_array_like(self, value: Any, depth: int) -> Any:
        """Return `value` as an encoded array or number, or as a description if it is neither."""
        try:
            array = _convert_to_array(value)
        except (TypeError, ValueError, OverflowError):
            return {
                "other": OPAQUE_FUNCTION.description if callable(value) else _describe_type(value)
            }
        if array.dtype.kind in "OU":
            if array.size > self._remaining_entry_count:
                raise _TooLargeError
            return self.encode(array.tolist(), depth + 1)
        if array.dtype.kind not in _WIRE_DTYPES:
            return {"other": _describe_type(value)}
        self._consume_entries(array.size - 1)
        dtype = _WIRE_DTYPES[array.dtype.kind]
        array = array.astype(dtype, copy=False)
        if array.ndim:
            return _encode_array(array, dtype)
        number = array.item()
        return {"complex": [number.real, number.imag]} if type(number) is complex else number

    def _consume_entries(self, entry_count: int, depth: int = 0) -> None:
        """Count `entry_count` entries at `depth`. Raises _TooLargeError beyond either limit."""
        if entry_count > self._remaining_entry_count or depth > _MAX_ENCODE_DEPTH:
            raise _TooLargeError
        self._remaining_entry_count -= entry_count
