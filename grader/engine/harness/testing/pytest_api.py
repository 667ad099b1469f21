"""What tests import as `pytest` and `nose.tools`. It is the same on every route, kits included."""

import importlib
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from types import SimpleNamespace
from typing import Any, NamedTuple, NoReturn

import numpy as np

MARKS_ATTRIBUTE = "pytestmark"
FIXTURE_ATTRIBUTE = "_fixture_options"


class Skipped(BaseException):
    """Ends a test that does not apply."""


class Failed(BaseException):
    """Fails a test. As in pytest, `except Exception` does not catch it."""


class Approx:
    """`pytest.approx`: equal to numbers near `expected`, which may be nested in containers."""

    __array_ufunc__ = None  # makes numpy defer `array == approx(...)` to this class
    __pandas_priority__ = 5000  # and pandas

    def __init__(
        self,
        expected: Any,
        rel: float | None = None,
        abs: float | None = None,
        nan_ok: bool = False,
    ) -> None:
        self._expected = expected
        self._options = rel, abs, nan_ok

    def __repr__(self) -> str:
        return f"approx({self._expected!r})"

    def __eq__(self, actual: Any) -> bool:
        expected = self._expected
        if isinstance(expected, Mapping):
            return (
                isinstance(actual, Mapping)
                and set(actual) == set(expected)
                and all(
                    Approx(item, *self._options) == actual[key] for key, item in expected.items()
                )
            )
        if isinstance(expected, list | tuple):
            has_items = isinstance(actual, list | tuple) or np.ndim(actual) > 0
            return (
                has_items
                and len(actual) == len(expected)
                and all(
                    Approx(item, *self._options) == other
                    for item, other in zip(expected, actual, strict=False)
                )
            )
        if expected is None or isinstance(expected, str | bytes):
            return type(actual) is type(expected) and actual == expected
        if np.ndim(expected) == 0 and isinstance(actual, list | tuple):
            return False
        try:
            return self._is_close(_convert_to_numbers(actual), _convert_to_numbers(expected))
        except (TypeError, ValueError):
            return False

    def _is_close(self, actual: Any, expected: Any) -> bool:
        """Return whether the arrays `actual` and `expected` agree, with pytest's defaults."""
        if actual.ndim and expected.ndim and actual.shape != expected.shape:
            return False
        relative, absolute, is_nan_equal = self._options
        if relative is None:
            relative = 1e-6 if absolute is None else 0.0
        tolerance = np.maximum(relative * np.abs(expected), 1e-12 if absolute is None else absolute)
        is_close = (np.abs(actual - expected) <= tolerance) & np.isfinite(expected)
        is_close |= actual == expected
        if is_nan_equal:
            is_close |= np.isnan(actual) & np.isnan(expected)
        return bool(np.all(is_close)) and (actual.size > 0 or expected.size == 0)


def _convert_to_numbers(value: Any) -> Any:
    """Return `value` as a complex array. Raises TypeError or ValueError if it is not numeric."""
    array = np.asarray(value)
    if array.dtype.kind in "US" or value is None:
        raise TypeError("text and None are not numbers")
    return array.astype(complex)


class ExceptionInfo:
    """`pytest.raises`: requires that its block raise `expected`, with a text like `match`."""

    def __init__(self, expected: Any, match: Any = None) -> None:
        self._expected = expected
        self._pattern = match

    def __enter__(self) -> "ExceptionInfo":
        return self

    def __exit__(self, error_type: Any, error: Any, traceback: Any) -> bool:
        if error is None:
            raise Failed(f"DID NOT RAISE {getattr(self._expected, '__name__', self._expected)}")
        if not isinstance(error, self._expected):
            return False
        self.type, self.value, self.typename = error_type, error, error_type.__name__
        return self._pattern is None or self.match(self._pattern)

    def match(self, pattern: Any) -> bool:
        if not re.search(pattern, str(self.value)):
            raise AssertionError(f"The message {str(self.value)!r} does not match {pattern!r}.")
        return True


def _expect_exception(expected: Any, *call: Any, **keywords: Any) -> ExceptionInfo:
    """Return a context manager that requires `expected`, or else apply one to `call`."""
    if not call:
        return ExceptionInfo(expected, **keywords)
    with ExceptionInfo(expected) as info:
        call[0](*call[1:], **keywords)
    return info


@contextmanager
def _expect_warning(expected: Any = Warning, match: Any = "") -> Iterator[list[Any]]:
    """Yield the block's warnings, one of which must be an `expected` with a text like `match`."""
    with warnings.catch_warnings(record=True) as records:
        warnings.simplefilter("always")
        yield records
    if not any(
        issubclass(record.category, expected) and re.search(match or "", str(record.message))
        for record in records
    ):
        raise Failed(f"DID NOT WARN {getattr(expected, '__name__', expected)}")


class Mark(NamedTuple):
    """A decorator such as `pytest.mark.parametrize(...)`."""

    name: str
    arguments: tuple[Any, ...] = ()
    keywords: Mapping[str, Any] = {}

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if len(arguments) == 1 and not keywords and hasattr(arguments[0], "__qualname__"):
            marks = [*vars(arguments[0]).get(MARKS_ATTRIBUTE, ()), self]
            setattr(arguments[0], MARKS_ATTRIBUTE, marks)
            return arguments[0]
        return Mark(self.name, self.arguments + arguments, {**self.keywords, **keywords})


class _MarkFactory:
    def __getattr__(self, name: str) -> Mark:
        return Mark(name)


class ParameterSet:
    """`pytest.param`: the `values` of one case, with its own `marks`."""

    def __init__(self, *values: Any, marks: Any = (), id: Any = None) -> None:
        self.values = values
        self.marks = [marks] if isinstance(marks, Mark) else list(marks)


def _declare_fixture(function: Any = None, **options: Any) -> Any:
    """Return `function` as a fixture with `options`, or a decorator if there is no `function`."""
    if function is None:
        return lambda decorated: _declare_fixture(decorated, **options)
    setattr(function, FIXTURE_ATTRIBUTE, options)
    return function


def _fail_test(reason: str = "", pytrace: bool = True) -> NoReturn:
    raise Failed(reason)


def _skip_test(reason: str = "", **options: Any) -> NoReturn:
    raise Skipped(reason)


def _import_or_skip(name: str, *arguments: Any, **options: Any) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise Skipped(name) from None


PYTEST = SimpleNamespace(
    approx=Approx,
    raises=_expect_exception,
    warns=_expect_warning,
    mark=_MarkFactory(),
    param=ParameterSet,
    fixture=_declare_fixture,
    fail=_fail_test,
    skip=_skip_test,
    xfail=_skip_test,
    importorskip=_import_or_skip,
)


@cache
def create_nose_tools() -> SimpleNamespace:
    """Return `nose.tools`: the assertion methods of unittest, under names like `assert_equal`."""
    case = importlib.import_module("unittest").TestCase()
    tools: dict[str, Callable[..., Any]] = {
        re.sub("([A-Z])", r"_\1", name).lower(): getattr(case, name)
        for name in dir(case)
        if name.startswith("assert") and "_" not in name
    }
    for name in ("assert_equal", "assert_not_equal", "assert_almost_equal"):
        tools[f"{name}s"] = tools[name]
    return SimpleNamespace(**tools, ok_=case.assertTrue, eq_=case.assertEqual)
