"""The results of an assignment's tests on one submission."""

from typing import NamedTuple

from grader.engine.harness.execution_log import Termination
from grader.engine.harness.testing.script import TestOutcome


class TestResult(NamedTuple):
    """The `outcome` of one test, or the `termination` that cut it short."""

    outcome: TestOutcome
    termination: Termination | None = None
    is_stopped_in_test: bool = False  # the test's own code ran out of time or memory

    @property
    def has_passed(self) -> bool:
        return self.outcome.has_passed


class SuiteLog(NamedTuple):
    """Results by test id. A student may see details of `visible_results` only."""

    results: dict[str, TestResult]  # of the run with hidden tests, whose inputs may show in any
    visible_results: dict[str, TestResult]  # of a run without them, made if any test failed
    reference_results: dict[str, TestResult]
