"""Proxies that report each call of a function, and their installation in place of its aliases."""

import gc
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from operator import setitem
from types import (
    BuiltinMethodType,
    CellType,
    FunctionType,
    MethodType,
    MethodWrapperType,
    ModuleType,
)
from typing import Any

from grader.engine.harness.forbidden_calls.attribution import is_library_module

_BOUND_METHOD_TYPES = (BuiltinMethodType, MethodType, MethodWrapperType)
_MAX_CONTAINER_LENGTH = 10_000  # a longer container is assumed to be data, and is not searched

# Global, so that a proxy that student code has stored reports to whichever monitor is active.
listeners: list[Callable[[Any], None]] = []


class CallProxy:
    """Reports `target` to the listeners at each call, then calls `delegate`.

    Its methods are proxies too, so that `np.add.reduce` counts as a call of `np.add`.
    """

    __slots__ = ("_delegate", "_target")

    def __init__(self, target: Any, delegate: Any) -> None:
        # Ordinary assignment would be forwarded to `delegate`.
        object.__setattr__(self, "_target", target)
        object.__setattr__(self, "_delegate", delegate)

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        for listener in listeners:
            listener(self._target)
        return self._delegate(*arguments, **keywords)

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._delegate, name)
        return CallProxy(self._target, value) if callable(value) else value

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._delegate, name, value)

    def __eq__(self, other: object) -> bool:
        return other is self or other is self._delegate

    def __hash__(self) -> int:
        return object.__hash__(self._delegate)

    def __reduce__(self) -> tuple[Any, ...]:
        return CallProxy, (self._target, self._delegate)


class AliasPatcher:
    """Replaces references to compiled functions by `proxies`, which are keyed by the function's id.

    It appends a callback to `undo_actions` for each replacement, and also searches `extra_roots`.
    """

    def __init__(
        self,
        proxies: dict[int, CallProxy],
        undo_actions: list[Callable[[], object]],
        extra_roots: list[Any],
    ) -> None:
        self._proxies = proxies
        self._undo_actions = undo_actions
        self._worklist = extra_roots
        self._visited: dict[int, Any] = {}  # keeps the objects alive, so that no id is reused

    def patch_aliases(self, namespace: dict[str, Any]) -> None:
        """Patch the globals of all modules, and what `namespace` and student modules reference."""
        self._worklist.append(namespace)
        for module in list(sys.modules.values()):
            if not isinstance(module, ModuleType) or vars(module) is namespace:
                continue
            scope = vars(module)
            self._visited[id(scope)] = scope
            if not is_library_module(module) and scope.get("__package__") in ("", None):
                self._worklist.append(scope)
            elif not self._proxies.keys().isdisjoint(map(id, scope.values())):
                for name, value in list(scope.items()):
                    if id(value) in self._proxies:
                        self._patch_reference(partial(setitem, scope, name), value)
        while self._worklist:
            self._patch_object(self._worklist.pop())

    def _patch_reference(
        self,
        setter: Callable[[Any], object],
        old_value: Any,
        getter: Callable[[], Any] | None = None,
    ) -> None:
        """Call `setter` with the replacement of `old_value`, if it has one, and register the undo.

        With `getter`, the undo leaves alone a value that has been assigned since.
        """
        new_value = self._get_replacement(old_value)
        if new_value is old_value:
            return

        def restore_value() -> None:
            if getter is None or getter() is new_value:
                setter(old_value)

        setter(new_value)
        self._undo_actions.append(restore_value)

    def _get_replacement(self, value: Any) -> Any:
        """Return the proxy for `value`, a copy that contains proxies, or else `value` itself.

        A value that must be patched in place is added to the worklist.
        """
        value_type = type(value)
        if id(value) in self._proxies:
            return self._proxies[id(value)]
        if value_type in _BOUND_METHOD_TYPES and id(value.__self__) in self._proxies:
            return CallProxy(value.__self__, value)
        if value_type in (tuple, frozenset, set) and len(value) <= _MAX_CONTAINER_LENGTH:
            items = list(map(self._get_replacement, value))
            is_changed = list(map(id, items)) != list(map(id, value))
            return value_type(items) if is_changed else value
        if value_type is staticmethod:
            function = self._get_replacement(value.__func__)
            if function is not value.__func__:
                return staticmethod(function)
        self._enqueue_object(value)
        return value

    def _enqueue_object(self, value: Any) -> None:
        """Add `value` to the worklist if it can reference other objects and is unvisited."""
        if (gc.is_tracked(value) or type(value) is dict) and id(value) not in self._visited:
            self._visited[id(value)] = value
            self._worklist.append(value)

    def _patch_object(self, owner: Any) -> None:
        """Patch the references that `owner` holds."""
        owner_type = type(owner)
        if issubclass(owner_type, dict | list):
            self._patch_container(owner)
        elif owner_type is FunctionType:
            for name in ("__defaults__", "__kwdefaults__", "__closure__", "__dict__"):
                self._patch_reference(partial(setattr, owner, name), getattr(owner, name))
            self._enqueue_object(owner.__globals__)
        elif owner_type is CellType:
            with suppress(ValueError):  # the cell is empty
                self._patch_reference(partial(setattr, owner, "cell_contents"), owner.cell_contents)
        elif owner_type is partial:
            state = (owner.func, owner.args, owner.keywords, vars(owner))
            self._patch_reference(owner.__setstate__, state)
        elif owner_type is MethodType:
            self._get_replacement((owner.__self__, owner.__func__))  # enqueues their referents
        elif issubclass(owner_type, type):
            if not is_library_module(sys.modules.get(owner.__module__)):
                for name, value in list(vars(owner).items()):
                    self._patch_reference(partial(setattr, owner, name), value)
        elif owner_type is not ModuleType and _should_search_instances(owner_type):
            with suppress(TypeError):  # the instance has no `__dict__`
                self._enqueue_object(vars(owner))
            self._enqueue_object(owner_type)

    def _patch_container(self, container: Any) -> None:
        """Patch the values of the dict or list `container`, unless it is too long."""
        if len(container) > _MAX_CONTAINER_LENGTH:
            return
        if isinstance(container, dict):
            entries, get_value = list(container.items()), container.get
        else:
            entries, get_value = list(enumerate(container)), container.__getitem__
        for key, value in entries:
            self._patch_reference(partial(setitem, container, key), value, partial(get_value, key))


def _should_search_instances(cls: type) -> bool:
    """Return whether to search instances of `cls` for aliases.

    Library objects, such as figures and a notebook's shell, reference nearly every other object.
    """
    module_name = cls.__module__
    return module_name in ("numpy", "types") or not is_library_module(sys.modules.get(module_name))
