"""Runs inside the guest, where numpy's default integer is int32: give student code int64.

Compiled libraries expect int32, so they keep the real numpy, and student code imports a copy.
"""

import builtins
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import update_wrapper, wraps
from operator import itemgetter
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from grader.engine.sandbox.wasm.layout import SCRATCH_PATH

# By module, the functions that create integer arrays or that accept `int` as a dtype.
_CONSTRUCTOR_FUNCTIONS = {
    "numpy": """
        arange array asanyarray asarray ascontiguousarray atleast_1d atleast_2d block column_stack
        concatenate diag empty empty_like eye fromfunction fromiter full full_like hstack identity
        indices linspace ones ones_like repeat stack tile tri vstack where zeros zeros_like
        can_cast dtype iinfo issubdtype promote_types result_type
    """,
    "numpy.linalg": "",
    "numpy.random": "binomial choice permutation poisson randint",
}
# By module, the functions that can overflow when all their arguments are Python integers.
_ARITHMETIC_FUNCTIONS = {
    "numpy": """
        add convolve cumprod cumsum dot inner kron left_shift matmul multiply outer polyval pow
        power prod square sum vander
    """,
    "numpy.linalg": "matrix_power multi_dot",
    "numpy.random": "",
}
_TP_FLAGS_OFFSET = 84  # in a PyTypeObject, with 32-bit pointers
_TPFLAGS_IMMUTABLETYPE = 1 << 8
_INT32 = np.dtype(np.int32)


def patch_numpy() -> None:
    """Patch what a copy of the module cannot change: numpy's types, and its eigenvalue solvers."""
    with _make_type_mutable(np.ndarray) as array_type:
        array_type.astype = _wrap_astype(array_type.astype)
        array_type.repeat = _wrap_repeat(array_type.repeat)
    with _make_type_mutable(np.dtype) as dtype_type:
        original_eq = dtype_type.__eq__
        original_ne = dtype_type.__ne__

        def matches_default_int(dtype: Any, other: Any) -> Any:
            return _is_default_int(other) and original_eq(dtype, np.int64)

        def is_equal(dtype: Any, other: Any) -> Any:
            return matches_default_int(dtype, other) or original_eq(dtype, other)

        def is_unequal(dtype: Any, other: Any) -> Any:
            return not matches_default_int(dtype, other) and original_ne(dtype, other)

        dtype_type.__eq__ = is_equal
        dtype_type.__ne__ = is_unequal
    for name in ("eig", "eigvals"):
        setattr(np.linalg, name, _wrap_eigensolver(getattr(np.linalg, name)))


@contextmanager
def _make_type_mutable(extension_type: type) -> Iterator[Any]:
    """Yield `extension_type` with its immutable flag cleared, through an array view of tp_flags."""
    array_interface = {
        "data": (id(extension_type) + _TP_FLAGS_OFFSET, False),
        "shape": (1,),
        "typestr": "<u4",
        "version": 3,
    }
    flags = np.asarray(SimpleNamespace(__array_interface__=array_interface))
    assert flags[0] == extension_type.__flags__
    flags ^= _TPFLAGS_IMMUTABLETYPE
    yield extension_type
    flags ^= _TPFLAGS_IMMUTABLETYPE


def _is_default_int(dtype: Any) -> bool:
    """Return whether `dtype` is `int` or "int", which name the platform's default integer."""
    return dtype is int or (type(dtype) is str and dtype == "int")


def install_student_numpy() -> None:
    """Make imports in student code return copies of numpy's modules that default to int64."""
    copies = {name: _copy_module(name) for name in _CONSTRUCTOR_FUNCTIONS}
    student_numpy: Any = copies["numpy"]
    student_numpy.linalg = copies["numpy.linalg"]
    student_numpy.random = copies["numpy.random"]
    student_numpy.int_ = student_numpy.long = np.int64
    original_import = builtins.__import__
    copy_by_module_id = {id(sys.modules[name]): copy for name, copy in copies.items()}

    def import_module(name: str, globals: Any = None, *args: Any) -> ModuleType:
        """Call `__import__`, and substitute the copy if `globals` belongs to student code."""
        module = original_import(name, globals, *args)
        if id(module) in copy_by_module_id and _is_student_namespace(globals):
            return copy_by_module_id[id(module)]
        return module

    builtins.__import__ = import_module  # type: ignore[assignment]


def _is_student_namespace(namespace: dict[str, Any] | None) -> bool:
    """Return whether `namespace` holds the globals of a file in the scratch directory."""
    return str((namespace or {}).get("__file__")).startswith(SCRATCH_PATH)


def _copy_module(module_name: str) -> ModuleType:
    """Return a copy of the module `module_name`, with its listed functions wrapped for int64."""
    module = sys.modules[module_name]
    copy = ModuleType(module_name)
    vars(copy).update(vars(module))
    # The harness looks in `sys.modules` for forbidden functions and for those of libraries.
    alias = f"{module_name} for students"
    sys.modules[alias] = copy
    for table in (_CONSTRUCTOR_FUNCTIONS, _ARITHMETIC_FUNCTIONS):
        for name in table[module_name].split():
            wrapper = _Int64Wrapper(module, name, is_arithmetic=table is _ARITHMETIC_FUNCTIONS)
            wrapper.__module__ = alias
            setattr(copy, name, wrapper)
    return copy


class _Int64Wrapper:
    """A proxy for the function `name` of `module`, with int64 as its default integer."""

    def __init__(self, module: ModuleType, name: str, is_arithmetic: bool) -> None:
        update_wrapper(self, getattr(module, name), updated=())
        self._module = module
        self._name = name
        self._is_arithmetic = is_arithmetic

    def _get_function(self) -> Any:
        """Look the function up on each use, since the harness replaces a forbidden one."""
        return getattr(self._module, self._name)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Return the function's result, as int64 unless `args` or `kwargs` ask for int32."""
        if self._is_arithmetic and args and all(type(arg) in (int, list, range) for arg in args):
            args = (_convert_to_int64(args[0]), *args[1:])
        args = tuple(np.int64 if arg is int else arg for arg in args)
        is_default_randint = self._name == "randint" and len(args) < 4 and "dtype" not in kwargs
        if is_default_randint or _is_default_int(kwargs.get("dtype")):
            kwargs["dtype"] = np.int64
        result = self._get_function()(*args, **kwargs)
        if is_default_randint and isinstance(result, np.int64):
            return int(result)
        return _promote_result(result, [*args, *kwargs.values()])

    def __getattr__(self, name: str) -> Any:
        return getattr(self._get_function(), name)

    def __instancecheck__(self, value: Any) -> bool:
        return isinstance(value, self._get_function())

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle and copy as the wrapped function."""
        return itemgetter(0), ([self._get_function()],)


def _convert_to_int64(value: Any) -> Any:
    """Return `value` as an int64 array if numpy would convert it to int32, or else unchanged."""
    with suppress(ValueError):  # a ragged sequence
        array = np.array(value)
        if array.dtype == _INT32:
            return array.astype(np.int64)
    return value


def _promote_result(result: Any, arguments: list[Any]) -> Any:
    """Return `result` as int64 if it is an int32 array that none of `arguments` asked for."""
    if type(result) is not np.ndarray or result.dtype != _INT32:
        return result
    if any(_is_int32_request(argument) for argument in arguments):
        return result
    return result.astype(np.int64)


def _is_int32_request(argument: Any) -> bool:
    """Return whether `argument` names int32, or is an int32 array that may be modified in place."""
    if isinstance(argument, np.ndarray):
        return bool(argument.dtype == _INT32)
    if isinstance(argument, str | np.dtype):
        return argument in ("int32", "i4")
    return argument is np.int32


def _wrap_astype(original_astype: Callable[..., Any]) -> Callable[..., Any]:
    """Return `original_astype`, with `int` meaning int64 when student code is the caller."""

    def astype(array: Any, /, dtype: Any, *args: Any, **kwargs: Any) -> Any:
        if _is_default_int(dtype) and _is_student_namespace(sys._getframe(1).f_globals):
            dtype = np.int64
        return original_astype(array, dtype, *args, **kwargs)

    return astype


def _wrap_repeat(original_repeat: Callable[..., Any]) -> Callable[..., Any]:
    """Return `original_repeat`, extended to accept int64 counts whose values fit in 32 bits."""

    def repeat(array: Any, /, repeats: Any, axis: int | None = None) -> Any:
        if isinstance(repeats, np.ndarray) and repeats.dtype == np.int64:
            narrowed_repeats = repeats.astype(np.intp)
            if (narrowed_repeats == repeats).all():
                repeats = narrowed_repeats
        return original_repeat(array, repeats, axis)

    return repeat


def _wrap_eigensolver(solver: Callable[..., Any]) -> Callable[..., Any]:
    """Return `solver`, with real results for real eigenvalues, as in numpy before 2.5.

    Code that expects complex results works with real ones too.
    """

    @wraps(solver)
    def compute_eigenvalues(a: Any) -> Any:
        result = solver(a)
        has_eigenvectors = isinstance(result, tuple)
        eigenvalues = result[0] if has_eigenvectors else result
        if np.iscomplexobj(a) or eigenvalues.imag.any():
            return result
        if has_eigenvectors:
            return type(result)(*(array.real.copy() for array in result))
        return result.real

    return compute_eigenvalues
