"""The types whose values are copied between processes, and how each is split and rebuilt.

A value is split into a tuple of simpler values. Its builder gets those from an untrusted message,
so it must call only constructors that validate their arguments and run no code from them.
"""

import collections
import datetime
import decimal
import fractions
import pathlib
import sys
from binascii import a2b_base64, b2a_base64
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

_ARRAY_KINDS = "biufcUSmMV"
_POLYNOMIAL_NAMES = ("Polynomial", "Chebyshev", "Legendre", "Laguerre", "Hermite", "HermiteE")
_SPARSE_FORMATS = ("csr", "csc", "coo", "lil", "dok", "dia", "bsr")
# Calling one of these with a test's arguments is harmless, unlike an arbitrary class.
_VALUE_CLASSES: dict[str, type] = {
    value_class.__name__: value_class
    for value_class in (
        *(bool, int, float, complex, str, bytes, list, tuple, dict, set, frozenset, type(None)),
        *(set(np.sctypeDict.values()) - {np.object_}),
    )
}


class PlainType(NamedTuple):
    """`split` returns the parts of a value, and `build` takes them as its arguments."""

    tag: str
    split: Callable[[Any], tuple[Any, ...]]
    build: Callable[..., Any]


class NotPlainError(Exception):
    """A value of a plain type has contents that cannot be copied."""


def _encode_bytes(data: Any) -> str:
    return b2a_base64(data, newline=False).decode()


def _split_dtype(dtype: np.dtype[Any]) -> tuple[Any]:
    return (dtype.descr if dtype.names else dtype.str,)


def _split_array(array: np.ndarray[Any, Any]) -> tuple[Any, ...]:
    """Return the dtype, shape, contents, memory order and writability of `array`."""
    if array.dtype.kind == "O":
        contents: Any = tuple(array.ravel().tolist())
    elif array.dtype.kind in _ARRAY_KINDS and not array.dtype.hasobject:
        contents = _encode_bytes(array.tobytes())
    else:
        raise NotPlainError
    flags = array.flags
    return *_split_dtype(array.dtype), array.shape, contents, flags.fnc, flags.writeable


def _build_array(
    descriptor: Any, shape: Any, contents: Any, is_fortran: Any, is_writable: Any
) -> Any:
    """Return the array that `_split_array` split into these parts."""
    dtype = np.dtype(descriptor)
    if dtype.kind == "O":
        array = np.fromiter(contents, object, len(contents))
    else:  # `frombuffer` rejects a dtype that contains objects
        array = np.frombuffer(a2b_base64(contents), dtype)
    array = array.reshape(shape).copy("F" if is_fortran else "C")
    array.flags.writeable = bool(is_writable)
    return array


def _split_scalar(scalar: np.generic) -> tuple[Any, ...]:
    return _split_array(np.asarray(scalar))


def _split_mapping(mapping: Any) -> tuple[Any, ...]:
    return tuple(mapping), tuple(mapping.values())


def _build_dict(keys: Any, values: Any) -> dict[Any, Any]:
    return dict(zip(keys, values, strict=True))


def _split_defaultdict(mapping: Any) -> tuple[Any, ...]:
    factory = mapping.default_factory
    return factory if is_value_class(factory) else None, *_split_mapping(mapping)


def _build_defaultdict(factory: Any, keys: Any, values: Any) -> Any:
    factory = factory if is_value_class(factory) else None
    return collections.defaultdict(factory, _build_dict(keys, values))


@cache
def _create_named_tuple_class(name: str, fields: tuple[str, ...]) -> Any:
    return collections.namedtuple(name, fields, rename=True)


def _split_sparse(matrix: Any) -> tuple[Any, ...]:
    """Return the class name, shape, values and coordinates of the sparse `matrix`."""
    entries = matrix.tocoo()
    coordinates = getattr(entries, "coords", None) or (entries.row, entries.col)
    return type(matrix).__name__, matrix.shape, entries.data, tuple(coordinates)


def _build_sparse(class_name: str, shape: Any, data: Any, coordinates: Any) -> Any:
    """Return a sparse matrix. Only the coordinate format checks every index against `shape`."""
    sparse = import_module("scipy.sparse")  # an optional package
    sparse_format, _, suffix = class_name.partition("_")
    coordinate_class = sparse.coo_matrix if suffix == "matrix" else sparse.coo_array
    entries = coordinate_class((np.array(data), tuple(map(np.array, coordinates))), shape=shape)
    return entries.asformat(_SPARSE_FORMATS[_SPARSE_FORMATS.index(sparse_format)])


def _build_polynomial(class_name: str, coefficients: Any, domain: Any, window: Any) -> Any:
    polynomial_class = getattr(
        np.polynomial, _POLYNOMIAL_NAMES[_POLYNOMIAL_NAMES.index(class_name)]
    )
    return polynomial_class(coefficients, domain, window)


def is_value_class(value: Any) -> bool:
    """Return whether `value` is a built-in or numpy class of plain values, such as `float`."""
    return type(value) is type and _VALUE_CLASSES.get(value.__name__) is value


def _create_text_type(value_class: type, parse: Callable[[str], Any] | None = None) -> PlainType:
    """Return the entry for `value_class`, whose `str` form `parse` or its constructor reads."""
    return PlainType(value_class.__name__, lambda value: (str(value),), parse or value_class)


def _create_sequence_type(value_class: type) -> PlainType:
    return PlainType(value_class.__name__, tuple, lambda *items: value_class(items))


def _create_mapping_type(value_class: type) -> PlainType:
    return PlainType(
        value_class.__name__, _split_mapping, lambda *parts: value_class(_build_dict(*parts))
    )


def _create_field_type(value_class: type, *fields: str) -> PlainType:
    """Return the entry for `value_class`, whose constructor takes the attributes `fields`."""
    return PlainType(
        value_class.__name__,
        lambda value: tuple(getattr(value, field) for field in fields),
        value_class,
    )


_TYPES_BY_CLASS: dict[type, PlainType] = {
    **{item: _create_sequence_type(item) for item in (list, tuple, set, frozenset)},
    **{
        item: _create_mapping_type(item)
        for item in (dict, collections.OrderedDict, collections.Counter)
    },
    collections.defaultdict: PlainType("defaultdict", _split_defaultdict, _build_defaultdict),
    collections.deque: PlainType(
        "deque", lambda queue: (tuple(queue), queue.maxlen), collections.deque
    ),
    int: PlainType("int", lambda number: (hex(number),), lambda text: int(text, 16)),
    bytes: PlainType("bytes", lambda data: (_encode_bytes(data),), a2b_base64),
    bytearray: PlainType("bytearray", lambda data: (bytes(data),), bytearray),
    type(...): PlainType("ellipsis", lambda _: (), lambda: ...),
    complex: _create_field_type(complex, "real", "imag"),
    range: _create_field_type(range, "start", "stop", "step"),
    slice: _create_field_type(slice, "start", "stop", "step"),
    fractions.Fraction: _create_field_type(fractions.Fraction, "numerator", "denominator"),
    decimal.Decimal: _create_text_type(decimal.Decimal),
    datetime.timedelta: _create_field_type(datetime.timedelta, "days", "seconds", "microseconds"),
    **{
        item: _create_text_type(item, item.fromisoformat)
        for item in (datetime.datetime, datetime.date, datetime.time)
    },
    type(pathlib.Path()): _create_text_type(pathlib.Path),
    np.ndarray: PlainType("array", _split_array, _build_array),
    np.matrix: PlainType("matrix", lambda matrix: (np.array(matrix),), np.asmatrix),
    np.poly1d: _create_field_type(np.poly1d, "coeffs"),
}
_SCALAR = PlainType("scalar", _split_scalar, lambda *parts: _build_array(*parts)[()])
_DTYPE = PlainType("dtype", _split_dtype, np.dtype)
_CLASS = PlainType("class", lambda value: (value.__name__,), _VALUE_CLASSES.__getitem__)
_NAMED_TUPLE = PlainType(
    "namedtuple",
    lambda value: (type(value).__name__, value._fields, tuple(value)),
    lambda name, fields, items: _create_named_tuple_class(name, fields)(*items),
)
_MASKED_ARRAY = PlainType(
    "masked",
    lambda array: (np.array(array.data), np.ma.getmaskarray(array)),
    lambda data, mask: np.ma.MaskedArray(data, mask),
)
_SPARSE = PlainType("sparse", _split_sparse, _build_sparse)
_POLYNOMIAL = PlainType(
    "polynomial",
    lambda value: (type(value).__name__, value.coef, value.domain, value.window),
    _build_polynomial,
)
PLAIN_TYPES = [
    *_TYPES_BY_CLASS.values(),
    *(_SCALAR, _DTYPE, _CLASS, _NAMED_TUPLE, _MASKED_ARRAY, _SPARSE, _POLYNOMIAL),
]


def find_plain_type(value: Any) -> PlainType | None:
    """Return the entry for `value` if it is a built-in, numpy or scipy value, or else None."""
    value_class = type(value)
    if plain_type := _TYPES_BY_CLASS.get(value_class):
        return plain_type
    if is_value_class(value):
        return _CLASS
    if issubclass(value_class, tuple) and _is_plain_named_tuple(value_class):
        return _NAMED_TUPLE
    module_name = str(value_class.__module__)
    if module_name.startswith("scipy.sparse") and sys.modules["scipy.sparse"].issparse(value):
        return _SPARSE
    if not module_name.startswith("numpy"):
        return None
    if value_class.__name__ in _POLYNOMIAL_NAMES:
        return _POLYNOMIAL
    if value_class.__name__ == "MaskedArray":
        return _MASKED_ARRAY
    if isinstance(value, np.dtype):
        return _DTYPE
    return _SCALAR if isinstance(value, np.generic) else None


def _is_plain_named_tuple(value_class: type) -> bool:
    """Return whether `value_class` is a named tuple with no public member but its fields."""
    fields = getattr(value_class, "_fields", None)
    members = {name for name in dir(value_class) if not name.startswith("_")}
    return type(fields) is tuple and members <= {*fields, "count", "index"}
