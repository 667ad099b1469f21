"""Resolve the dotted names in `forbid` and `allow` to function objects, and validate them."""

import ast
import importlib
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import find_spec
from types import FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

_CONSTRUCTOR_NAMES = ("__init__", "__new__")
_MAX_WRAPPER_DEPTH = 10


class Target(NamedTuple):
    """A function that must not be called."""

    forbidden_name: str  # the entry of `forbid` that covers it
    function: Any
    wraps_python: bool  # whether its innermost wrapped function, also a target, is Python code


def resolve_targets(forbidden: Sequence[str], allowed: Sequence[str]) -> dict[int, Target]:
    """Return the functions that `forbidden` covers and `allowed` does not, by id.

    Nothing is imported, so only modules that are already loaded are covered.
    """
    targets: dict[int, Target] = {}
    for name in forbidden:
        for function in _iter_named_functions(name):
            layers = _list_wrapper_layers(function)
            wraps_python = isinstance(layers[-1], FunctionType)
            for layer in layers:
                targets.setdefault(id(layer), Target(name, layer, wraps_python))
    for name in allowed:
        for function in _iter_named_functions(name):
            for layer in _list_wrapper_layers(function):
                targets.pop(id(layer), None)
    return targets


def find_invalid_names(
    forbidden: Sequence[str], allowed: Sequence[str], packages: Sequence[str]
) -> Iterator[tuple[str, int, str]]:
    """Yield the YAML key, index and message for each ineffective entry of the two name lists.

    `forbidden` is the value of `forbid`, and `allowed` that of `allow`. Names in the course's
    `packages` are accepted unchecked if the package is not installed.
    """
    forbidden_prefixes = tuple(f"{name}." for name in forbidden)
    for key, names in (("forbid", forbidden), ("allow", allowed)):
        for index, name in enumerate(names):
            if key == "allow" and not name.startswith(forbidden_prefixes):
                yield key, index, f"`{name}` is not inside a forbidden module. Remove it."
            elif message := _validate_name(name, packages):
                yield key, index, message


def is_compiled_module(module: ModuleType) -> bool:
    """Return whether `module` is a built-in or extension module."""
    path = vars(module).get("__file__")
    if isinstance(path, str):
        return path.endswith(tuple(EXTENSION_SUFFIXES))
    return getattr(vars(module).get("__spec__"), "origin", None) == "built-in"


def _validate_name(name: str, packages: Sequence[str]) -> str | None:
    """Import the modules in the dotted `name`, and return why it cannot be forbidden, or None."""
    if _is_exported_in_source(name):
        return None
    parts = name.split(".")
    for length in range(1, len(parts) + 1):
        try:
            importlib.import_module(".".join(parts[:length]))
        except ImportError:
            break
    if parts[0] not in sys.modules:
        # The grading machine may have a package that is not installed here.
        if parts[0] in (*packages, "scipy"):
            return None
        example = f"builtins.{name}" if hasattr(sys.modules["builtins"], name) else "numpy.dot"
        return f"There is no module `{parts[0]}`. Write the full name, as in `{example}`."
    return _validate_target(name, _resolve_name(name, getattr))


def _validate_target(name: str, value: Any) -> str | None:
    """Return why `value`, which `name` resolves to, cannot be forbidden, or None if it can."""
    if value is None:
        return f"There is no `{name}`. Check its spelling."
    if name in ("builtins", "numpy"):
        return f"All of `{name}` cannot be forbidden, as every answer uses it. Name parts of it."
    if isinstance(value, ModuleType):
        has_functions = any(_iter_module_functions(value))
        return None if has_functions else f"`{name}` holds no function to forbid."
    if not callable(value):
        return f"`{name}` cannot be forbidden: it is not a function, a class or a module."
    if isinstance(value, type):
        is_detectable = any(_is_python_function(vars(value).get(key)) for key in _CONSTRUCTOR_NAMES)
    else:
        owner = _resolve_name(name.rpartition(".")[0], getattr)
        is_detectable = isinstance(owner, ModuleType) or _is_python_function(value)
    if not is_detectable:
        return (
            f"`{name}` cannot be forbidden: its use cannot be seen, as it is a compiled type, a "
            "method of one, or a class with no constructor of its own. Name a function or a module."
        )
    return None


def _is_exported_in_source(name: str) -> bool:
    """Return whether the `__init__.py` of an unloaded package re-exports the function `name`.

    This validates a name without importing scipy, which would double the time of a cold start.
    """
    package, _, function_name = name.rpartition(".")
    if not package or package in sys.modules or not function_name.islower():
        return False
    root_package, *subpackages = package.split(".")
    for directory in getattr(find_spec(root_package), "submodule_search_locations", None) or ():
        path = os.path.join(directory, *subpackages, "__init__.py")
        if os.path.isfile(path) and function_name in _read_relative_imports(path):
            return True
    return False


def _read_relative_imports(path: str) -> set[str]:
    """Return the names that the top-level relative imports in the file at `path` bind."""
    with open(path, "rb") as stream:
        tree = ast.parse(stream.read())
    return {
        alias.asname or alias.name
        for node in tree.body
        if isinstance(node, ast.ImportFrom) and node.level
        for alias in node.names
    }


def _get_loaded_attribute(owner: Any, name: str, default: None) -> Any:
    """Return `getattr(owner, name, default)`, but bypass a module's importing `__getattr__`."""
    if isinstance(owner, ModuleType):
        return vars(owner).get(name, default)
    return getattr(owner, name, default)


def _resolve_name(
    name: str, get_attribute: Callable[[Any, str, None], Any] = _get_loaded_attribute
) -> Any:
    """Return the object with the dotted `name`, or None, using `get_attribute` below modules."""
    module_name = name
    attributes: list[str] = []
    while "." in module_name and module_name not in sys.modules:
        module_name, _, attribute = module_name.rpartition(".")
        attributes.insert(0, attribute)
    value = sys.modules.get(module_name)
    for attribute in attributes:
        if value is None:
            break
        value = get_attribute(value, attribute, None)
    return value


def _iter_named_functions(name: str) -> Iterator[Any]:
    """Yield the functions covered by the dotted `name` of a module, class, function or method."""
    value = _resolve_name(name)
    if isinstance(value, ModuleType):
        yield from _iter_module_functions(value)
        return
    if isinstance(value, type):
        yield from _iter_class_functions(value)
        return
    owner_name, _, function_name = name.rpartition(".")
    owner = _resolve_name(owner_name)
    if isinstance(owner, ModuleType):
        if callable(value):
            yield value
        yield from _iter_private_implementations(owner, function_name)
    elif callable(value):
        yield _unwrap_method(value)


def _iter_module_functions(module: ModuleType) -> Iterator[Any]:
    """Yield the functions that `module` and its submodules define, but not those they import."""
    for submodule in _list_loaded_modules(module.__name__):
        for name, value in list(vars(submodule).items()):
            # numpy calls a function's dispatcher from C, even if the function is allowed.
            if not callable(value) or name.startswith("__") or name.endswith("_dispatcher"):
                continue
            if not _is_defined_in(module, submodule, name, value):
                continue
            if isinstance(value, type):
                yield from _iter_class_functions(value)
            else:
                yield value


def _is_defined_in(module: ModuleType, submodule: ModuleType, name: str, value: Any) -> bool:
    """Return whether `value`, the attribute `name` of `submodule`, belongs to `module`."""
    origin = getattr(value, "__module__", None)
    if not isinstance(origin, str):
        return is_compiled_module(submodule)
    if f"{origin}.".startswith(f"{module.__name__}."):
        return True
    return (
        submodule is module
        and name in vars(module).get("__all__", ())
        and origin.partition(".")[0].lstrip("_") == module.__name__.partition(".")[0]
    )


def _iter_class_functions(cls: type) -> Iterator[Any]:
    """Yield the constructors and public methods that `cls`, if no exception, defines in Python."""
    if issubclass(cls, BaseException):
        return
    for name, member in vars(cls).items():
        if (name in _CONSTRUCTOR_NAMES or name[0] != "_") and _is_python_function(member):
            yield _unwrap_method(member)


def _iter_private_implementations(module: ModuleType, function_name: str) -> Iterator[Any]:
    """Yield `function_name` from private submodules of `module`, with its compiled variants.

    For example, `numpy.linalg._umath_linalg.solve1` is a variant of `numpy.linalg.solve`.
    """
    variant_pattern = re.compile(rf"{re.escape(function_name)}(\d|_\w+)?")
    prefix = f"{module.__name__}._"
    is_exported = function_name in vars(module).get("__all__", ())
    for submodule_name, submodule in list(sys.modules.items()):
        if not submodule_name.startswith(prefix) or "." in submodule_name[len(prefix) :]:
            continue
        scope = getattr(submodule, "__dict__", {})
        if isinstance(submodule, ModuleType) and is_compiled_module(submodule):
            for name in filter(variant_pattern.fullmatch, list(scope)):
                value = scope[name]
                if callable(value) and value is not vars(module).get(name):
                    yield value
        elif is_exported:
            origin = getattr(scope.get(function_name), "__module__", "")
            if origin in (submodule_name, module.__name__):
                yield scope[function_name]


def _list_loaded_modules(package: str) -> list[ModuleType]:
    """Return the loaded module `package` and its loaded submodules."""
    prefix = f"{package}."
    return [
        module
        for name, module in list(sys.modules.items())
        if (name == package or name.startswith(prefix)) and isinstance(module, ModuleType)
    ]


def _is_python_function(member: Any) -> bool:
    return isinstance(_unwrap_method(member), FunctionType)


def _unwrap_method(member: Any) -> Any:
    """Return the function inside a bound, class or static method, or else `member` itself."""
    is_method = isinstance(member, MethodType | classmethod | staticmethod)
    return member.__func__ if is_method else member


def _list_wrapper_layers(function: Any) -> list[Any]:
    """Return `function`, followed by the functions that decorators or numpy's dispatcher wrap."""
    layers = [function]
    while len(layers) < _MAX_WRAPPER_DEPTH:
        wrapped = getattr(layers[-1], "__wrapped__", None)
        if not callable(wrapped):
            break
        layers.append(wrapped)
    return layers
