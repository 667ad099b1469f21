"""An instructor's ordinary tests, compiled from a pytest file or from the cells of a notebook."""

from dataclasses import dataclass, field, replace
from enum import Enum
from typing import NamedTuple

from grader.model.call_spec import CallSpec


class CellRole(str, Enum):
    """Who writes a piece of the source, which decides in which process it runs."""

    PROVIDED = "provided"  # given to students: it runs in both processes
    ANSWER = "answer"  # written by students: tests reach its names through proxies
    TEST = "test"  # runs in the test process


class SetupStatement(NamedTuple):
    """A top-level statement that later tests depend on. For an ANSWER it has only `names`."""

    cell_index: int
    line: int  # within the cell
    role: CellRole
    source: str
    names: list[str]  # the globals that it binds
    mutated_names: list[str]  # those that it may change in place
    is_secret: bool  # it is in a hidden test, or only hidden tests depend on it


class SuiteTest(NamedTuple):
    """A test function or a test cell. Tests with one `name` earn their points together."""

    name: str
    source: str
    cell_index: int  # tests and setup statements run in this order
    line: int  # in the instructor's file, for staff
    is_hidden: bool
    weight: float
    is_doctest: bool
    collected_names: list[str]  # the test functions and classes that it defines but never calls
    cell_id: str  # of the cell in the student's notebook at which it runs
    cell_text: str  # that cell's text, which finds it if it has lost its id


@dataclass(frozen=True)
class Suite:
    """The tests of one exercise. Suites with one `source_name` share a namespace."""

    source_name: str
    tests: list[SuiteTest]
    setup: list[SetupStatement]
    functions: list[str]  # the functions and classes that the student defines for it
    variables: list[str]
    shared_names: list[str]  # globals that the reference's functions read, which a test may set
    stateful_names: list[str]  # globals that those functions change
    module_names: list[str]  # importing one of these gives the student's namespace
    imported_modules: list[str]  # loaded before any time is counted
    seconds: float  # the CPU limit of the student's code in each test
    call_spec: CallSpec  # only its fields about forbidden calls and repetition apply
    rules: list[str]  # the values of `SourceRule` members
    is_help_enabled: bool = True
    reference_cells: list[str] = field(default_factory=list)  # by cell index
    seed: int = 0  # of the test process's global random generators
    points_fraction: float = 1.0  # the rest of the points are for the exercise's random cases

    def strip_secrets(self) -> "Suite":
        """Return a copy for kits, without hidden tests, the reference and the seed."""
        return replace(
            self,
            tests=[test for test in self.tests if not test.is_hidden],
            setup=[statement for statement in self.setup if not statement.is_secret],
            imported_modules=[],
            reference_cells=[],
            seed=0,
        )
