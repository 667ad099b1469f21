"""The judge's decision on one exercise, and the typed reasons for it."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple

from grader.engine.harness.execution_log import Termination
from grader.engine.judge.checks import FailedCheck
from grader.engine.judge.evaluation import Evaluation
from grader.engine.judge.follow_through import FollowThroughOutcome
from grader.engine.judge.missing_answers import MissingAnswer
from grader.engine.judge.partial_credit import Credit
from grader.engine.judge.source_rules import RuleViolation
from grader.engine.suites.results import TestResult
from grader.model.calls import CallResult, Failure, FailureKind
from grader.model.exercises import KnownMistake
from grader.model.results import Status
from grader.model.suites import SuiteTest


class Outcome(Enum):
    """The reasons that carry no data."""

    CORRECT = auto()
    UNCHECKED = auto()  # a well-formed answer to a question whose key is withheld
    MALFORMED_REPLY = auto()
    BLANK = auto()  # a manually graded exercise with nothing to grade
    AWAITING_MANUAL_GRADE = auto()


class MissingPackage(NamedTuple):
    """The answer needs a package that the course allows, but that is not installed."""

    package: str


class BrokenCheck(NamedTuple):
    """One of the exercise's checks has a bug."""

    error_message: str


@dataclass(frozen=True, eq=False)
class FailedCases:
    """A code answer fails some cases. Submissions with equal replies may share one instance."""

    evaluation: Evaluation
    probe_results: list[CallResult] | None
    known_mistake: KnownMistake | None
    credit: Credit


class FailedTest(NamedTuple):
    """An ordinary `test` that an answer fails with `result`."""

    test: SuiteTest
    result: TestResult
    failure: Failure | None  # an exception in the student's code
    violation: Failure | None  # a forbidden call, loop or recursion
    reference_result: TestResult | None  # if the reference fails the test too

    @property
    def forbidden_call(self) -> bool:
        return self.violation is not None and self.violation.kind is FailureKind.FORBIDDEN


class FailedTests(NamedTuple):
    """An answer passes only `passed_count` of the `test_count` ordinary tests of its exercise."""

    failed_tests: list[FailedTest]
    test_count: int
    passed_count: int
    is_unattempted: bool = False


class MalformedAnswer(NamedTuple):
    """The `value` given for a question cannot be parsed as an answer."""

    value: Any
    message: str = ""  # what is unreadable or ambiguous in typed text


class WrongShapeAnswer(NamedTuple):
    """The array given for a question does not have the required shape."""

    answer: Any


class WrongAnswer(NamedTuple):
    """The parsed `answer` to a question does not match the key, or fails one of its checks."""

    answer: Any
    failed_check: FailedCheck | None = None
    is_rounded: bool = False  # an exact answer is required, and only its long decimals fail


Reason = (
    Outcome
    | MissingAnswer
    | MissingPackage
    | BrokenCheck
    | FailedCases
    | FailedTests
    | Termination
    | MalformedAnswer
    | WrongShapeAnswer
    | WrongAnswer
)


@dataclass(frozen=True)
class Verdict:
    """The status and score of one exercise, with the facts that decided them.

    `reason` is about the answer's values. A `violation` or a credited `follow_through` overrides
    it. The repair search, which may award slip credit, skips a verdict with `is_final`,
    `caused_by` or `answer`.
    """

    status: Status
    score: float | None
    reason: Reason
    is_final: bool = False
    violation: RuleViolation | None = None
    follow_through: FollowThroughOutcome | None = None
    incorrect_helper: str = ""  # the id of an incorrect answer that this one uses
    caused_by: str = ""  # the id of the exercise whose fault this one inherits
    answer: str = ""  # a question's normalized answer, as JSON
    text: str = ""  # what is graded manually

    @property
    def is_incorrect(self) -> bool:
        """Whether the exercise was attempted, and the answer is not correct."""
        return self.status in (Status.PARTIAL, Status.WRONG, Status.ERROR, Status.LIMIT)

    @property
    def is_independently_correct(self) -> bool:
        """Whether the answer is correct without follow-through credit."""
        return self.status is Status.CORRECT and not self.caused_by

    @property
    def has_known_mistake(self) -> bool:
        """Whether the answer matches a known mistake, and violates no source rule."""
        if self.violation or not isinstance(self.reason, FailedCases):
            return False
        return self.reason.known_mistake is not None
