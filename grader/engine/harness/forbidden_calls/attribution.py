"""Decide whether the student or a library is responsible for a call of a forbidden function."""

import dis
import gc
import inspect
import os
import sys
from collections.abc import Callable, Collection, Iterable
from functools import cache
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

import numpy as np

from grader.engine.harness.forbidden_calls.targets import is_compiled_module

TRAMPOLINE_FILENAME = "<ban>"  # of the code that replaces a forbidden function's code
_SPEC_FILENAME = "<spec>"  # of a function that is passed as an input
_MONITOR_MODULE_PREFIX = f"{__package__}."
_HARNESS_MODULE_PREFIXES = ("grader.engine.", "grader.model.")
_MATRIX_MODULE = "numpy.matrixlib.defmatrix"
_MATRIX_OPERATORS = ("I", "getI", "__pow__", "__mul__")  # for example, `.I` is an alias of `inv`
_MAX_SEARCH_DEPTH = 5
_MAX_REFERENT_COUNT = 2000

TargetPredicate = Callable[[Any], bool]  # whether a value is the forbidden function


def is_student_call(
    frame: FrameType | None,
    function_name: str,
    is_target: TargetPredicate,
    supplied_paths: Collection[str],
) -> bool:
    """Return whether the student is responsible for the call of `function_name` from `frame`.

    That is so for a direct call, and for a library's call of a function that the student passed
    to it. The files in `supplied_paths` count as libraries.
    """
    library_frames: list[FrameType] = []
    while frame:
        module = _get_frame_module(frame)
        module_name = module.__name__ if module else ""
        filename = frame.f_code.co_filename
        if _is_forwarding_frame(frame, module_name):
            pass
        elif module_name.startswith(_HARNESS_MODULE_PREFIXES):
            if library_frames:
                break
            # The harness names what it uses itself. Otherwise the answer is the function.
            return function_name not in frame.f_code.co_names
        elif filename == _SPEC_FILENAME or filename in supplied_paths or is_library_module(module):
            library_frames.append(frame)
        elif library_frames:
            break
        else:
            return not _is_called_from_cython(frame, function_name, is_target)
        frame = frame.f_back
    if frame:
        return _contains_target(_get_passed_arguments(library_frames[-1]), is_target)
    return _is_passed_to_thread(library_frames, is_target)


def is_library_module(module: Any) -> bool:
    """Return whether `module` belongs to the standard library or to an installed package."""
    if not isinstance(module, ModuleType) or module.__name__ == "__main__":
        return False
    path = vars(module).get("__file__")
    if isinstance(path, str):
        return path.startswith(_get_library_directories())
    return getattr(module.__spec__, "origin", None) in ("built-in", "frozen")


@cache
def _get_library_directories() -> tuple[str, ...]:
    """Return the directories of installed modules, each with a trailing separator."""
    directories = [path for path in sys.path if path.endswith(("site-packages", "dist-packages"))]
    directories += [os.path.dirname(os.__file__), os.path.dirname(np.__path__[0])]
    return tuple(os.path.join(directory, "") for directory in directories)


def _is_forwarding_frame(frame: FrameType, module_name: str) -> bool:
    """Return whether `frame`, in `module_name`, only passes a call on for its caller."""
    return (
        frame.f_code.co_filename == TRAMPOLINE_FILENAME
        or module_name.startswith(_MONITOR_MODULE_PREFIX)
        or (module_name == _MATRIX_MODULE and frame.f_code.co_name in _MATRIX_OPERATORS)
    )


def _is_passed_to_thread(library_frames: list[FrameType], is_target: TargetPredicate) -> bool:
    """Return whether a thread whose whole stack is `library_frames` was given the target to run."""
    for frame in reversed(library_frames):
        if _contains_target(_get_passed_arguments(frame), is_target):
            return True
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if package not in sys.stdlib_module_names:
            break
    return not library_frames


def _get_frame_module(frame: FrameType) -> ModuleType | None:
    """Return the module whose globals `frame` uses, or None.

    The globals are compared by identity, because a student can choose `__name__` and `__file__`.
    """
    module = sys.modules.get(frame.f_globals.get("__name__", ""))
    has_same_globals = getattr(module, "__dict__", None) is frame.f_globals
    return module if has_same_globals and frame.f_code.co_filename != "<string>" else None


def _get_passed_arguments(frame: FrameType) -> list[Any]:
    """Return the argument values of `frame`, except those that are its function's defaults."""
    parameters, varargs, varkw, frame_locals = inspect.getargvalues(frame)
    function: Any = frame.f_globals.get(frame.f_code.co_name)
    function = inspect.unwrap(function)
    defaults = [
        *(getattr(function, "__defaults__", None) or ()),
        *(getattr(function, "__kwdefaults__", None) or {}).values(),
    ]
    values = (frame_locals.get(name) for name in (*parameters, varargs, varkw) if name)
    return [value for value in values if not any(value is default for default in defaults)]


def _contains_target(values: Iterable[Any], is_target: TargetPredicate) -> bool:
    """Return whether `is_target` accepts one of `values`, or an object that they reference."""
    level = list(values)
    for _ in range(_MAX_SEARCH_DEPTH):
        if any(map(is_target, level)):
            return True
        referents: list[Any] = []
        for value in level:
            if isinstance(value, FunctionType):
                referents += value.__closure__ or ()
            elif isinstance(value, type):
                if not is_library_module(sys.modules.get(value.__module__)):
                    referents += vars(value).values()
            elif not isinstance(value, ModuleType | FrameType):
                referents += gc.get_referents(value)[:_MAX_REFERENT_COUNT]
        level = referents[:_MAX_REFERENT_COUNT]
    return False


def _is_called_from_cython(
    frame: FrameType, function_name: str, is_target: TargetPredicate
) -> bool:
    """Return whether the expression in `frame` names a Cython function but not the target.

    Cython code has no frames, so the `svd` in `rng.multivariate_normal` appears to be called
    directly by `frame`.
    """
    names = _find_expression_names(frame.f_code, frame.f_lasti)
    scopes = (frame.f_locals, frame.f_globals)
    values = [scope[name] for name in names for scope in scopes if name in scope]
    if function_name in names or _contains_target(values, is_target):
        return False
    callable_names = [getattr(value, "__name__", "") for value in values if callable(value)]
    return not _find_cython_names(len(sys.modules)).isdisjoint([*names, *callable_names])


@cache
def _find_expression_names(code: CodeType, offset: int) -> frozenset[str]:
    """Return the names loaded by the expression at bytecode `offset` of `code`.

    Python 3.10 records no columns, so there they are the names on the expression's lines.
    """
    spans: list[tuple[Any, Any, dis.Instruction]] = []
    line = 0
    for instruction in dis.get_instructions(code):
        if positions := getattr(instruction, "positions", None):
            start = (positions.lineno, positions.col_offset)
            end = (positions.end_lineno, positions.end_col_offset)
        else:
            line = instruction.starts_line or line
            start = end = (line, 0)
        if instruction.offset <= offset and None not in (*start, *end):
            spans.append((start, end, instruction))
    if not spans:
        return frozenset()
    expression_start = spans[-1][0]
    names: set[str] = set()
    for _, end, instruction in spans:
        if end >= expression_start:
            names.update(_get_loaded_names(instruction))
    return frozenset(names)


def _get_loaded_names(instruction: dis.Instruction) -> tuple[str, ...]:
    """Return the variable or attribute names that `instruction` loads."""
    operand = instruction.argval
    if "LOAD" not in instruction.opname or "CONST" in instruction.opname or operand is None:
        return ()
    return operand if isinstance(operand, tuple) else (operand,)


@cache
def _find_cython_names(module_count: int) -> frozenset[str]:
    """Return the public names of all loaded Cython functions. `module_count` is the cache key."""
    names: set[str] = set()
    for module in list(sys.modules.values()):
        if not (is_library_module(module) and is_compiled_module(module)):
            continue
        if "__builtins__" not in vars(module):  # only Cython gives an extension module this name
            continue
        package = module.__name__.partition(".")[0]
        for name, value in vars(module).items():
            if callable(value) and str(getattr(value, "__module__", "")).startswith(package):
                members = vars(value) if isinstance(value, type) else {name: value}
                names.update(key for key, member in members.items() if _is_compiled_routine(member))
    return frozenset(name for name in names if not name.startswith("_"))


def _is_compiled_routine(value: Any) -> bool:
    """Return whether `value` is a function or method that neither is nor wraps Python code."""
    function = getattr(value, "__func__", value)
    return (
        inspect.isroutine(function)
        and not hasattr(function, "__wrapped__")
        and not isinstance(function, FunctionType)
    )
