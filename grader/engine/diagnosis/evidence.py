"""The values that a general diagnosis must explain, and the type of a diagnosis rule."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from grader.engine.diagnosis.feedback import Finding
from grader.engine.judge.values import is_close, to_float_array
from grader.model.exercises import AnswerPart, Case, CodeExercise


class Sample(NamedTuple):
    """The value of one answer part on one case."""

    actual: Any
    expected: Any
    tolerance: float  # absolute
    case: Case
    return_value: Any = None  # of the whole call

    def is_expected(self, value: Any) -> bool:
        """Return whether `value` is within tolerance of the expected value."""
        return is_close(np.asarray(value), self.expected, self.tolerance)

    def is_close(self, value: Any, target: Any) -> bool:
        """Return whether `value` is within tolerance of `target`, whose scale may be larger."""
        tolerance = max(self.tolerance, 1e-7 * float(np.abs(target).max(initial=0)))
        return is_close(np.asarray(value), np.asarray(target), tolerance)

    def is_actual(self, value: Any) -> bool:
        """Return whether the actual value is within tolerance of `value`."""
        return self.is_close(self.actual, value)

    def to_numeric(self) -> "Sample":
        """Return a copy whose values are float arrays wherever they are numeric."""
        return self._replace(actual=_to_numeric(self.actual), expected=_to_numeric(self.expected))


class Evidence(NamedTuple):
    """The values of one answer part on all cases."""

    exercise: CodeExercise
    part: AnswerPart
    failed: list[Sample]  # the example first
    passed: list[Sample]
    is_public: bool  # The example is a practice case, so its values may be quoted.

    @property
    def example(self) -> Sample:
        return self.failed[0]

    @property
    def samples(self) -> list[Sample]:
        return self.failed + self.passed

    def describe_extent(self) -> str:
        """Return a phrase for the inputs of `samples`. Nothing is known about other inputs."""
        if len(self.samples) == len(self.exercise.cases):
            return "on every test case"
        return "on every test case where you return one"

    def to_numeric(self) -> "Evidence":
        """Return a copy whose values are float arrays wherever they are numeric."""
        return self._replace(
            failed=[sample.to_numeric() for sample in self.failed],
            passed=[sample.to_numeric() for sample in self.passed],
        )

    def matches_all(self, predicate: Callable[[Sample], Any]) -> bool:
        """Return whether `predicate` holds for every failed sample, the hidden ones included.

        It counts as false for a sample whose type or shape makes it raise.
        """
        try:
            return all(predicate(sample) for sample in self.failed)
        except (ValueError, IndexError, TypeError, AttributeError):
            return False


class DiagnosisRule(NamedTuple):
    id: str  # the public `diagnosis` value
    diagnose: Callable[[Evidence], str | None]  # returns the message if the rule applies
    is_conclusive: bool = False  # as in Finding


def apply_rules(rules: Iterable[DiagnosisRule], evidence: Evidence) -> Finding | None:
    """Return the finding of the first of `rules` that applies to `evidence`, or None."""
    for rule in rules:
        try:
            message = rule.diagnose(evidence)
        except Exception:  # An exception in a rule costs only that rule.
            continue
        if message:
            return Finding(rule.id, message, rule.is_conclusive)
    return None


def _to_numeric(value: Any) -> Any:
    """Return `value` as a float array, or failing that with its numeric items as float arrays."""
    array = to_float_array(value)
    if array is not None:
        return array
    return list(map(_to_numeric, value)) if isinstance(value, list | tuple) else value
