"""The inputs for judging one submission."""

from collections.abc import Callable
from functools import cached_property

from grader.engine.harness.execution_log import ExecutionLog
from grader.engine.judge.definition_graph import DefinitionGraph, SourceStatement
from grader.engine.judge.load_report import Definition, parse_load_report
from grader.model.assignment import Assignment
from grader.model.submission import Submission


class JudgeContext:
    """A `submission` to `assignment`, with the `log` of its execution.

    `is_correct` tells whether the answer with a given name passes all its cases in a given log.
    """

    def __init__(
        self,
        assignment: Assignment,
        submission: Submission,
        log: ExecutionLog,
        is_correct: Callable[[str, ExecutionLog], bool],
    ) -> None:
        self.assignment = assignment
        self.submission = submission
        self.log = log
        self.load_report = parse_load_report(log.load_payload)
        self._is_correct = is_correct

    @cached_property
    def sources(self) -> DefinitionGraph:
        return DefinitionGraph(self.submission, set(self.assignment.supplied_files))

    def is_correct_answer(self, name: str) -> bool:
        """Return whether `name` is an answer that is defined and passes all its cases."""
        return name in self.load_report.answers and self._is_correct(name, self.log)

    def get_definition(self, name: str) -> Definition:
        """Return the reported definition of the answer `name`, or an empty one."""
        return self.load_report.answers.get(name, Definition())

    def find_dependencies(self, name: str) -> list[SourceStatement]:
        """Return the statement that defines the answer `name`, then all that it may depend on."""
        definition = self.get_definition(name)
        return self.sources.find_possible_dependencies(name, definition.file, definition.line)
