"""Encode the values of one call as JSON data, keeping the identity of mutable ones.

None, booleans, small integers, floats and strings represent themselves. Any other value is a list:
a tag, an id (0 unless it is mutable) and its encoded parts. A request and its reply share their
ids, so the reply can return an argument, and can say how the call changed it.
"""

import operator
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from grader.engine.harness.proxies.channel import encode_json
from grader.engine.harness.proxies.library_types import LIBRARY_TYPES, find_library_type
from grader.engine.harness.proxies.plain_types import (
    PLAIN_TYPES,
    NotPlainError,
    PlainType,
    find_plain_type,
)

MAX_VALUE_BYTES = 48 * 2**20  # approximately, once encoded
_MAX_DEPTH = 60
_BYTES_PER_PART = 12
_MAX_JSON_INTEGER = 2**63
_REFERENCE_TAG = "reference"
_JSON_SCALARS = (type(None), bool, float, str, int)
_BUILDERS = {plain_type.tag: plain_type.build for plain_type in PLAIN_TYPES + LIBRARY_TYPES}
_MUTABLE_TAGS = frozenset(
    {"list", "set", "dict", "OrderedDict", "Counter", "defaultdict", "deque", "bytearray"}
    | {"array", "matrix", "sparse", "frame", "series"}
)


class ValueTooLargeError(ValueError):
    """A value exceeds the limit on size or on nesting depth."""


def classify_value(value: Any) -> PlainType | None:
    """Return how to copy `value`, or None if it is a JSON scalar or is not a plain value."""
    return find_plain_type(value) or find_library_type(value)


class Codec:
    """Encodes and decodes the messages of one call.

    `export_object` returns the tag and the JSON parts of a value that is not plain, and
    `import_object` takes those. Decoding malformed data raises an Exception of any type.
    """

    def __init__(
        self, export_object: Callable[[Any], list[Any]], import_object: Callable[..., Any]
    ) -> None:
        self._export_object = export_object
        self._import_object = import_object
        self.objects: dict[int, Any] = {}  # the mutable values, by id
        self._ids: dict[int, int] = {}  # by `id()`
        self._remaining_bytes = MAX_VALUE_BYTES

    def encode(self, value: Any) -> Any:
        """Return `value` as JSON data. Raises ValueTooLargeError."""
        self._remaining_bytes = MAX_VALUE_BYTES
        object_count = len(self.objects)
        try:
            return self._encode(value, 0)
        except ValueTooLargeError:
            while len(self.objects) > object_count:
                del self._ids[id(self.objects.popitem()[1])]
            raise

    def _encode(self, value: Any, depth: int, is_contents: bool = False) -> Any:
        """Return `value` at `depth` as JSON data; if `is_contents`, even if it has an id."""
        value_class = type(value)
        if value_class is str:
            self._remaining_bytes -= len(value)
        if self._remaining_bytes < 0 or depth > _MAX_DEPTH:
            raise ValueTooLargeError(f"a value exceeds {MAX_VALUE_BYTES >> 20} MiB or is too deep")
        if value_class in _JSON_SCALARS and (
            value_class is not int or abs(value) < _MAX_JSON_INTEGER
        ):
            return value
        if id(value) in self._ids and not is_contents:
            return [_REFERENCE_TAG, self._ids[id(value)]]
        if value_class is np.ndarray and value.nbytes > self._remaining_bytes:
            raise ValueTooLargeError(f"an array of shape {value.shape} is too large to send")
        plain_type = classify_value(value)
        try:
            parts = plain_type.split(value) if plain_type else None
        except NotPlainError:
            parts = None
        if plain_type is None or parts is None:
            tag, *exported_parts = self._export_object(value)
            object_id = self._register(value) if tag == "pickle" else 0
            return [tag, object_id, *exported_parts]
        self._remaining_bytes -= _BYTES_PER_PART * len(parts)
        encoded = [part if type(part) is float else self._encode(part, depth + 1) for part in parts]
        is_mutable = plain_type.tag in _MUTABLE_TAGS and not is_contents
        return [plain_type.tag, self._register(value) if is_mutable else 0, *encoded]

    def _register(self, value: Any, object_id: int = 0) -> int:
        """Store the mutable `value` under `object_id` or else a new id, and return that id."""
        object_id = object_id or len(self.objects) + 1
        self.objects[object_id] = value
        self._ids[id(value)] = object_id
        return object_id

    def encode_contents(self, value: Any) -> Any:
        """Return the current contents of `value` as JSON data, even if it has an id."""
        self._remaining_bytes = MAX_VALUE_BYTES
        return self._encode(value, 0, is_contents=True)

    def decode(self, encoded: Any) -> Any:
        """Return the value that the other process encoded as `encoded`."""
        if type(encoded) is not list:
            if type(encoded) is dict:
                raise TypeError("a JSON object is not a value")
            return encoded
        tag, object_id, *parts = encoded
        if tag == _REFERENCE_TAG:
            return self.objects[object_id]
        if build := _BUILDERS.get(tag):
            value = build(*[part if type(part) is float else self.decode(part) for part in parts])
        else:
            value = self._import_object(tag, *parts)
        if object_id:
            self._register(value, object_id)
        return value


def compute_digest(value: Any) -> int:
    """Return a hash of the contents of `value`, in which other objects count by identity."""
    codec = Codec(lambda item: ["object", id(item)], lambda *_: None)
    try:
        return hash(encode_json(codec.encode(value)))
    except ValueTooLargeError:
        return id(value)


def take_snapshot(value: Any) -> tuple[Any, ...]:
    """Return the state of the mutable `value` itself, for `has_changed`."""
    if isinstance(value, dict):
        return None, *value, *value.values()
    if isinstance(value, list | deque | set):
        return None, *value
    if type(value) is np.ndarray:
        return ((value.shape, value.dtype, value.tobytes()),)
    return (compute_digest(value),)


def has_changed(value: Any, snapshot: tuple[Any, ...]) -> bool:
    """Return whether `value` differs from its `snapshot`. Items are compared by identity."""
    current = take_snapshot(value)
    if len(current) != len(snapshot) or current[0] != snapshot[0]:
        return True
    return not all(map(operator.is_, current[1:], snapshot[1:]))


def update_in_place(target: Any, contents: Any) -> None:
    """Give the mutable `target` the `contents` of its changed copy, which has the same type."""
    if type(contents) is not type(target):
        raise TypeError("an argument cannot change its type")
    if isinstance(target, dict | set):
        target.clear()
        target.update(contents)
    elif isinstance(target, list | deque | bytearray):
        target.clear()
        target.extend(contents)
    elif isinstance(target, np.ndarray):
        if target.shape != contents.shape:
            target.resize(contents.shape, refcheck=target.size != contents.size)
        target[...] = contents
    elif hasattr(target, "_update_inplace"):  # pandas has no public way to replace every column
        target._update_inplace(contents)
        if target.ndim == 1:
            target.name = contents.name
    else:
        vars(target).update(vars(contents))
