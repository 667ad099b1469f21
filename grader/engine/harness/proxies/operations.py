"""What one process can ask the other to do with an object, by the name of the special method."""

import copy
import inspect
import operator
from collections.abc import Callable, ItemsView, KeysView, Mapping, ValuesView
from typing import Any

import numpy as np

from grader.engine.harness.proxies.codec import classify_value

ORDERINGS = ("lt", "le", "gt", "ge")
ARITHMETIC = (
    *("add", "sub", "mul", "matmul", "truediv", "floordiv", "mod", "pow"),
    *("and", "or", "xor", "lshift", "rshift"),
)
# The type that each conversion must return, since the caller relies on it.
CONVERSIONS: dict[str, type] = {
    "bool": bool,
    "len": int,
    "int": int,
    "index": int,
    "hash": int,
    "float": float,
    "complex": complex,
    "repr": str,
    "str": str,
    "format": str,
    "dir": list,
}
_BUILTIN_CONVERTERS: dict[type, Callable[[Any], Any]] = {
    int: int.__int__,
    float: float.__float__,
    complex: complex,
    str: str.__str__,
    list: list.copy,
    tuple: tuple,
    set: set,
    frozenset: frozenset,
    KeysView: set,
    ItemsView: set,
    ValuesView: list,
    Mapping: dict,
    np.ndarray: np.array,
}


def convert_to_plain(value: Any) -> tuple[Any, ...]:
    """Return a tuple of the plain value that `value` extends or converts to; () if it has none."""
    if classify_value(value):
        return (value,)
    for base, convert in _BUILTIN_CONVERTERS.items():
        if isinstance(value, base):
            return (convert(value),)
    for base in type(value).__mro__:
        if base.__module__.startswith("pandas") and base.__name__ in ("DataFrame", "Series"):
            return (base(value),)
    if hasattr(type(value), "__array__"):
        return (np.array(value),)
    return (float(value),) if hasattr(type(value), "__float__") else ()


def _compare_objects(first: Any, second: Any) -> Any:
    """Return `first == second`, but False if either claims to equal an unrelated object."""
    for operand in (first, second):
        try:
            if (operand == object()) is True:
                return False
        except Exception:  # an `__eq__` need not accept other types
            continue
    return first == second


def _list_parameters(function: Any) -> list[tuple[Any, ...]]:
    """Return the name, the kind and any default of each parameter of `function`."""
    return [
        (item.name, int(item.kind), *([] if item.default is item.empty else [item.default]))
        for item in inspect.signature(function).parameters.values()
    ]


def _swap_operands(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda right, left: function(left, right)


OPERATIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, f"__{name}__") for name in ARITHMETIC + ORDERINGS},
    **{f"r{name}": _swap_operands(getattr(operator, f"__{name}__")) for name in ARITHMETIC},
    **{f"i{name}": getattr(operator, f"__i{name}__") for name in ARITHMETIC},
    **{name: getattr(operator, name) for name in ("neg", "pos", "abs", "invert", "index")},
    **{name: getattr(operator, name) for name in ("contains", "getitem", "setitem", "delitem")},
    **{
        function.__name__: function
        for function in (bool, len, int, float, complex, hash, repr, str, format, dir, iter, next)
    },
    **{function.__name__: function for function in (reversed, round, getattr, setattr, delattr)},
    "eq": _compare_objects,
    "call": lambda function, arguments, keywords: function(*arguments, **keywords),
    "enter": lambda manager: manager.__enter__(),
    "exit": lambda manager: manager.__exit__(None, None, None),
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "array": np.asarray,
    "plain": convert_to_plain,
    "signature": _list_parameters,
}
_OPTIONAL_METHODS = sorted(
    OPERATIONS.keys()
    - {"eq", "getattr", "setattr", "delattr", "copy", "deepcopy", "array", "plain", "signature"}
)


def list_special_methods(value_class: type) -> list[str]:
    """Return the operations for which `value_class` defines a special method of its own."""
    methods: dict[str, Any] = {}
    for base in reversed(value_class.__mro__[:-1]):
        methods |= vars(base)
    return [name for name in _OPTIONAL_METHODS if methods.get(f"__{name}__") is not None]
