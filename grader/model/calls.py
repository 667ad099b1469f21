"""The result of one call to a student's or an instructor's code."""

import builtins
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np


class FailureKind(Enum):
    RAISED = "raised"
    PARAMETERS = "parameters"  # the arguments did not match the function's parameters
    FORBIDDEN = "forbidden"
    LOOP = "loop"  # a loop iterated, and the rules forbid loops
    REPEATED_CALL = "repeated-call"  # a call per element, and the rules require vectorized code
    RECURSION = "recursion"  # the function recursed, and the rules forbid that
    SYNTAX = "syntax"
    STOPPED = "stopped"  # the statement hung or crashed an earlier process
    MAGIC = "magic"  # IPython syntax in a script


@dataclass(frozen=True)
class Failure:
    """Why a call or a top-level statement did not complete, and where."""

    kind: FailureKind
    exception_type: str = ""  # the name of the exception's nearest built-in or numpy class
    message: str = ""
    file: str = ""
    line: int = 0
    call_stack: Sequence[Sequence[Any]] = ()  # function name, file and line; outermost first


@dataclass(frozen=True)
class CallResult:
    value: Any = None
    mutated_arguments: Sequence[str] = ()
    failure: Failure | None = None
    # The value of each of `CallSpec.steps`, and then of each of its `observed_arguments`.
    observed_values: Sequence[Any] = ()
    # The value and observed values of a second call with the same seed, and of one with another.
    repeated_results: Sequence[Any] = ()


def find_exception_class(name: str) -> type[BaseException] | None:
    """Return the built-in or numpy exception class called `name`, or None."""
    candidate = (
        getattr(builtins, name, None)
        or getattr(np.linalg, name, None)
        or getattr(np.exceptions, name, None)
    )
    if isinstance(candidate, type) and issubclass(candidate, BaseException):
        return candidate
    return None
