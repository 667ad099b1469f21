"""How the harness calls an answer, and what it observes."""

from collections.abc import Sequence
from typing import NamedTuple


class CallSpec(NamedTuple):
    """It is sent to the student's process, so it must hold no expected value."""

    positional: Sequence[str] = ()
    keywords: Sequence[str] = ()  # each is passed only in the cases that define it
    steps: Sequence[str] = ()  # expressions in `self`, the object that the call returned
    observed_arguments: Sequence[str] = ()  # their values after the call are part of the answer
    mutable_arguments: Sequence[str] = ()
    is_plot: bool = False
    forbidden: Sequence[str] = ()
    allowed: Sequence[str] = ()
    supplied_modules: Sequence[str] = ()  # the course's modules, which may use `forbidden` names
    # If there are any, the call is repeated with the same seed and with another.
    rng_arguments: Sequence[str] = ()
    # The `FailureKind` values of the loops and recursion that make the call fail.
    monitored_failure_kinds: Sequence[str] = ()
