"""What an instructor uses in `solutions/`: three decorators, two types, and `varied`."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, overload

import numpy as np

Array = np.ndarray[Any, np.dtype[np.floating[Any]]]
Indices = np.ndarray[Any, np.dtype[np.integer[Any]]]
Function = TypeVar("Function", bound=Callable[..., Any])


class AlternativeSolutionRole(NamedTuple):
    """Set by `also_right`."""


class MistakeRole(NamedTuple):
    """Set by `mistake`."""

    credit: float | None


class CheckRole(NamedTuple):
    """Set by `check`."""

    is_secret: bool


class _VariedPlaceholder:
    """The compiler replaces each `varied.name` by the version's value before the file runs."""

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"`varied.{name}` is not under `vary` in this exercise or assignment")


varied = _VariedPlaceholder()


def also_right(function: Function) -> Function:
    """Declare `function` an alternative solution. `grader verify` checks that it passes."""
    return _create_role_decorator(AlternativeSolutionRole())(function)


def mistake(credit: float | None = None) -> Callable[[Function], Function]:
    """Return a decorator that declares a function a known mistake.

    The function's name is the mistake's id, and its docstring is the student's feedback. `credit`
    is the minimum fraction of the points that the mistake earns; for None, the exercise's partial
    credit applies. Raises ValueError unless 0 <= `credit` < 1.
    """
    if credit is not None and (not isinstance(credit, int | float) or not 0 <= credit < 1):
        raise ValueError(
            "write @mistake() or @mistake(credit=0.5), with a credit from 0 to below 1"
        )
    return _create_role_decorator(MistakeRole(credit))


@overload
def check(function: Function) -> Function: ...
@overload
def check(*, secret: bool) -> Callable[[Function], Function]: ...
def check(function: Any = None, *, secret: bool = False) -> Any:
    """Declare `function` a check, which tests the answer parts in its parameters by `assert`.

    Its source is included in the kit, unless `secret` is true.
    """
    attach_role = _create_role_decorator(CheckRole(secret))
    return attach_role(function) if function else attach_role


def get_role(function: object) -> object:
    """Return the role that a decorator gave `function`, or None. Subclasses do not inherit it."""
    return getattr(function, "__dict__", {}).get("grader_role")


def _create_role_decorator(role: object) -> Callable[[Function], Function]:
    """Return a decorator that attaches `role` to a function or class."""

    def attach_role(function: Function) -> Function:
        function.grader_role = role  # type: ignore[attr-defined]
        return function

    return attach_role
