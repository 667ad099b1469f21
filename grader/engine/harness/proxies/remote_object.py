"""The proxy for an object that stays in the other process."""

import sys
from collections.abc import Callable
from functools import cache
from inspect import Parameter, Signature
from types import FunctionType, GeneratorType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from grader.engine.harness.proxies.operations import CONVERSIONS, OPERATIONS

if TYPE_CHECKING:
    from grader.engine.harness.proxies.peer import Peer

# Libraries probe for these attributes and trust them: `__array_interface__` is a memory address.
_PROTOCOL_PREFIXES = (
    *("__array", "__pandas", "__arrow", "__cuda", "__dlpack", "__sympy", "_sympy", "_typ"),
    *("__getstate", "__setstate", "__wrapped", "__code", "__globals"),
)
_UNNAMED_BUILTIN_CLASSES = {"function": FunctionType, "generator": GeneratorType}


class ClassDescription(NamedTuple):
    """A class in the other process, where it has the handle `index`."""

    module: str
    name: str
    index: int  # type: ignore[assignment]

    def find_local_class(self) -> type | None:
        """Return the class of this name in a module that is already loaded here, or None."""
        candidate = getattr(sys.modules.get(self.module), "__dict__", {}).get(self.name)
        if self.module == "builtins":
            candidate = candidate or _UNNAMED_BUILTIN_CLASSES.get(self.name)
        return candidate if issubclass(type(candidate), type) else None


class Handle:
    """What a proxy knows of its object: the `index` under which `peer`'s counterpart has it."""

    def __init__(
        self,
        peer: "Peer",
        index: int,
        classes: list[ClassDescription],
        bases: list[ClassDescription],
    ) -> None:
        self.peer = peer
        self.index = index
        self.classes = classes  # the method resolution order of its class
        self.bases = bases  # its own, if it is a class
        self.label = ""  # how the test first reached it: "" for a global, or else an attribute
        self.owner: RemoteObject | None = None  # the object of which it is the attribute `label`


class RemoteObject:
    """Forwards attribute access. `create_proxy` adds the special methods that its object has."""

    __slots__ = ("__weakref__", "_handle")

    def __getattr__(self, name: str) -> Any:
        if name == "__signature__":
            return _fetch_signature(self)
        if name.startswith(_PROTOCOL_PREFIXES):
            raise AttributeError(f"`{name}` cannot be read across the sandbox")
        return _request_operation(self, "getattr", name)

    def __getattribute__(self, name: str) -> Any:
        if name in ("__doc__", "__module__"):  # this class has its own
            raise AttributeError(name)
        return _get_mirror_class(self) if name == "__class__" else super().__getattribute__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        _request_operation(self, "setattr", name, value)

    def __delattr__(self, name: str) -> None:
        _request_operation(self, "delattr", name)

    def __eq__(self, other: object) -> Any:
        handle = get_handle(self)
        if isinstance(other, type) and not is_proxy(other):
            return bool(handle.bases) and _is_same_class(handle.bases[0], other)
        return _request_operation(self, "eq", other)

    def __ne__(self, other: object) -> Any:
        is_equal = self == other
        return not is_equal if type(is_equal) is bool else ~is_equal

    def __hash__(self) -> int:
        return int(_request_operation(self, "hash"))

    def __repr__(self) -> str:
        return str(_request_operation(self, "repr"))

    def __copy__(self) -> Any:
        return _request_operation(self, "copy")

    def __deepcopy__(self, memo: Any) -> Any:
        return _request_operation(self, "deepcopy")

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        array = _request_operation(self, "array")
        if type(array) is not np.ndarray:
            raise TypeError("this value is too large to copy out of the sandbox")
        return array if dtype is None else array.astype(dtype)

    def __instancecheck__(self, instance: Any) -> bool:
        is_remote = is_proxy(instance)
        return _is_among(self, get_handle(instance).classes if is_remote else type(instance))

    def __subclasscheck__(self, subclass: Any) -> bool:
        return _is_among(self, get_handle(subclass).bases if is_proxy(subclass) else subclass)

    def __mro_entries__(self, bases: Any) -> Any:
        raise TypeError("a test cannot define a subclass of a class that is in the sandbox")


def is_proxy(value: Any) -> bool:
    return issubclass(type(value), RemoteObject)


def get_handle(proxy: Any) -> Handle:
    handle: Handle = object.__getattribute__(proxy, "_handle")
    return handle


def _request_operation(proxy: RemoteObject, operation: str, *operands: Any) -> Any:
    """Return the result of `operation` on the object of `proxy`, with `operands`."""
    result = get_handle(proxy).peer.apply_operation(operation, proxy, *operands)
    if type(result) is not CONVERSIONS.get(operation, type(result)):
        raise TypeError(f"`__{operation}__` returned a value of the wrong type")
    return result


def _fetch_signature(proxy: RemoteObject) -> Signature:
    """Return the parameters of the callable behind `proxy`. Raises AttributeError without any."""
    try:
        return Signature(
            [
                Parameter(name, kind, default=default[0] if default else Parameter.empty)
                for name, kind, *default in _request_operation(proxy, "signature")
            ]
        )
    except (TypeError, ValueError):
        raise AttributeError("__signature__") from None


def _is_same_class(description: ClassDescription, local_class: type) -> bool:
    """Return whether `local_class` is the class in `description`, or stands for it."""
    mirrored = vars(local_class).get("_mirrored_class")
    return mirrored == description or description.find_local_class() is local_class


def _is_among(class_proxy: RemoteObject, classes: list[ClassDescription] | type) -> bool:
    """Return whether the class of `class_proxy` is among `classes`, or is a base of that class."""
    bases = get_handle(class_proxy).bases
    if not bases:
        raise TypeError("the second argument of isinstance() or issubclass() must be a class")
    if isinstance(classes, list):
        return bases[0] in classes
    return any(_is_same_class(bases[0], base) for base in classes.__mro__)


def _get_mirror_class(proxy: RemoteObject) -> type:
    """Return a local class with the name and library bases of the class of `proxy`'s object.

    `isinstance` consults it, which makes `isinstance(model, LinearRegression)` work.
    """
    handle = get_handle(proxy)
    return RemoteObject if handle.bases else create_mirror_class(tuple(handle.classes))


def create_mirror_class(classes: tuple[ClassDescription, ...]) -> type:
    """Return the local class for the first of `classes`, a method resolution order."""
    local_classes = [description.find_local_class() for description in classes]
    return local_classes[0] or _derive_class(
        classes[0], *dict.fromkeys(filter(None, local_classes))
    )


@cache
def _derive_class(description: ClassDescription, *bases: type) -> type:
    """Return a new class that stands for `description`, with `bases` if Python allows those."""
    try:
        return type(description.name, bases, {"_mirrored_class": description})
    except Exception:  # a base is final, or its subclass hook rejects this class
        return type(description.name, (), {"_mirrored_class": description})


def get_type(value: Any) -> Any:
    """Return `type(value)`. For a proxy, that is the library's class or the proxy of its class."""
    if not is_proxy(value):
        return type(value)
    handle = get_handle(value)
    return handle.classes[0].find_local_class() or handle.peer.apply_operation(
        "getattr", value, "__class__"
    )


def is_subclass(subclass: Any, bases: Any) -> bool:
    """Return `issubclass(subclass, bases)`, where `subclass` may be the proxy of a class."""
    if isinstance(bases, tuple):
        return any(is_subclass(subclass, base) for base in bases)
    if is_proxy(subclass) and not is_proxy(bases) and get_handle(subclass).bases:
        subclass = create_mirror_class(tuple(get_handle(subclass).bases))
    return issubclass(subclass, bases)


def _create_method(operation: str) -> Callable[..., Any]:
    """Return the special method that forwards `operation`."""
    if operation == "call":
        return lambda proxy, /, *arguments, **keywords: _request_operation(
            proxy, "call", arguments, keywords
        )
    if operation == "exit":
        return lambda proxy, *exception_info: _request_operation(proxy, "exit") and False
    return lambda proxy, *operands: _request_operation(proxy, operation, *operands)


@cache
def _create_proxy_class(operations: frozenset[str]) -> type:
    methods = {f"__{name}__": _create_method(name) for name in operations & OPERATIONS.keys()}
    return type("RemoteObject", (RemoteObject,), {"__slots__": (), **methods})


def create_proxy(handle: Handle, operations: list[str]) -> RemoteObject:
    """Return a proxy for `handle`, with a special method for each of `operations`."""
    unsafe_names = {"eq", "getattr", "setattr", "delattr", "copy", "deepcopy", "array"}
    proxy: RemoteObject = object.__new__(_create_proxy_class(frozenset(operations) - unsafe_names))
    object.__setattr__(proxy, "_handle", handle)
    return proxy
