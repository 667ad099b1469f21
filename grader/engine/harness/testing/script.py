"""What the grader sends to a test process, and what it gets back. All of it is JSON data."""

from collections.abc import Iterable
from enum import Enum
from typing import Any, NamedTuple

from grader.model.suites import CellRole, SetupStatement, Suite, SuiteTest

# The events that a test process logs.
STEP_EVENT = "step"  # the id of the test or setup statement that starts, and its cell's index
RESUME_EVENT = "resume"  # the next message makes the student's process run top-level statements
OUTCOME_EVENT = "outcome"  # a test's id, and the fields of its TestOutcome
PROFILE_EVENT = "profile"  # the fields of a ReferenceProfile
FINISHED_EVENT = "finished"

END_OF_FILE = 10**9  # as a line number


class TestMode(str, Enum):
    """Whose code the tests run against."""

    REFERENCE = "reference"  # records a ReferenceProfile
    GRADING = "grading"  # a student's, under the restrictions of that profile
    SELF_CHECK = "self-check"  # a student's, with visible tests and no reference


class TestOutcome(NamedTuple):
    """The result of one test. The fields after `skipped_count` describe its first failure."""

    has_passed: bool
    skipped_count: int = 0  # of its cases
    is_skipped: bool = False  # every case was
    statement: str = ""  # the source of the statement that failed
    line: int = 0  # of that statement, within the test
    exception_type: str = ""
    message: str = ""
    values: list[list[str]] = []  # noqa: RUF012 (pairs of an expression and its value's text)
    undefined_name: str = ""
    student_failure: Any = None  # untrusted: an exception in the student's code
    fault: Any = None  # `StudentClient.fault`, whose `violation` is untrusted


class ReferenceProfile(NamedTuple):
    """What the tests of one source needed from the reference. A student gets no more."""

    operations: list[str]  # those that carried a test's values to an object, after the test's id
    student_names: list[list[Any]]  # test ids, with a provided name whose value an answer decides
    random_tests: list[str]  # those in which it used the global random generators
    calls: list[list[Any]]  # test id, function name, arguments, keywords and result
    serialized_code: dict[str, str]  # for a `TestCompiler`


class Script(NamedTuple):
    """The tests of one source in order, with their setup."""

    source_name: str
    tests: list[SuiteTest]
    setup: list[SetupStatement]
    module_names: list[str]
    shared_names: list[str]
    stateful_names: list[str]
    seed: int
    call_specs: list[Any]  # one for each test: None, or the fields of a CallSpec to enforce
    resume_lines: list[int]  # one for each test: where the student's file pauses for it
    profile: ReferenceProfile

    def get_step_id(self, cell_index: int, line: int = 0) -> str:
        """Return the id of the test at `cell_index`, or of the setup statement at `line` of it."""
        return format_step_id(self.source_name, cell_index, line)


def format_step_id(source_name: str, cell_index: int, line: int = 0) -> str:
    return f"{source_name}:{cell_index}:{line}"


def create_empty_profile() -> ReferenceProfile:
    return ReferenceProfile([], [], [], [], {})


def build_script(suites: Iterable[Suite]) -> Script:
    """Return the script of `suites`, which have one source. Each test is at the end of the file."""
    suites = list(suites)
    tests = sorted(
        ((test, suite.call_spec) for suite in suites for test in suite.tests),
        key=lambda pair: pair[0].cell_index,
    )
    setup = {
        (statement.cell_index, statement.line, statement.source): statement
        for suite in suites
        for statement in suite.setup
    }
    return Script(
        source_name=suites[0].source_name,
        tests=[test for test, _ in tests],
        setup=sorted(setup.values(), key=lambda statement: statement[:2]),
        module_names=sorted({name for suite in suites for name in suite.module_names}),
        shared_names=sorted({name for suite in suites for name in suite.shared_names}),
        stateful_names=sorted({name for suite in suites for name in suite.stateful_names}),
        seed=suites[0].seed,
        call_specs=[
            spec if spec.forbidden or spec.monitored_failure_kinds else None for _, spec in tests
        ],
        resume_lines=[END_OF_FILE] * len(tests),
        profile=create_empty_profile(),
    )


def parse_script(fields: list[Any]) -> Script:
    """Return the script whose JSON form is `fields`."""
    script = Script(*fields)
    statements = [SetupStatement(*item) for item in script.setup]
    return script._replace(
        tests=[SuiteTest(*item) for item in script.tests],
        setup=[item._replace(role=CellRole(item.role)) for item in statements],
        profile=ReferenceProfile(*script.profile),
    )
