"""Run every suite of an assignment on a submission, restarting after each timeout or crash."""

import json
import re
import threading
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

from grader.engine.execution import ProcessFactory
from grader.engine.harness.execution_log import ExecutionLog, Termination, TerminationReason
from grader.engine.harness.protocol import LoadMode, Program
from grader.engine.harness.testing.script import (
    OUTCOME_EVENT,
    ReferenceProfile,
    Script,
    TestMode,
    TestOutcome,
    build_script,
    format_step_id,
)
from grader.engine.submission.notebook import read_cell_indices
from grader.engine.submission.upload import read_code_file
from grader.engine.suites.conversation import MAX_MESSAGE_COUNT, Conversation, Interruption
from grader.engine.suites.positions import locate_tests
from grader.engine.suites.results import SuiteLog, TestResult
from grader.model.assignment import Assignment
from grader.model.submission import Submission
from grader.model.suites import Suite

_MAX_STOPPED_TEST_COUNT = 3  # in one exercise; its other tests are then not run
_MAX_SKIPPED_STATEMENT_COUNT = 11
_FULL_LOAD_LIMIT = 2  # `LoadMode.ALL` ends after this many stopped statements
_MESSAGE_COUNT_FACTOR = 10  # a student may exchange this multiple of the reference's messages
# A test with one of these reads a figure, so the student's plots must be drawn.
_FIGURE_ACCESS = re.compile(
    r"\.(get_(title|[xy]label|[xy]lim|[xy]?data|[xy]scale|lines|legend|axes|children|offsets)"
    r"|lines|patches|collections|images|axes|has_data)\b"
)


class ProcessFactories(NamedTuple):
    """Start a process on each of two workers, which share no file."""

    start_student_process: ProcessFactory
    start_test_process: ProcessFactory


class ReferenceRun(NamedTuple):
    """How the reference of one source fares on this machine."""

    results: dict[str, TestResult]  # by test id
    profile: ReferenceProfile
    message_counts: dict[str, int]
    cpu_seconds: dict[str, float]
    stopped_ids: list[str]  # of the setup statements that cannot finish


class SuiteRunner:
    """Runs the suites of `assignment`. It is thread-safe."""

    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self._suites_by_source: dict[str, list[Suite]] = {}
        # A notebook's tests come first, since the others run after the whole file.
        for suite in sorted(assignment.suites.values(), key=lambda item: not _has_positions(item)):
            self._suites_by_source.setdefault(suite.source_name, []).append(suite)
        self._reference_runs: dict[str, ReferenceRun] = {}
        self._lock = threading.Lock()

    def run_references(self, factories: ProcessFactories) -> dict[str, ReferenceRun]:
        """Return the run of each source's reference, by its name. A kit has no reference."""
        with self._lock:
            for name, suites in self._suites_by_source.items():
                if name not in self._reference_runs and suites[0].reference_cells:
                    self._reference_runs[name] = self._run_reference(suites, factories)
        return self._reference_runs

    def _run_reference(self, suites: list[Suite], factories: ProcessFactories) -> ReferenceRun:
        """Return the run of the reference of `suites`, which have one source."""
        submission = build_reference_submission(suites, self._assignment.supplied_files)
        program = Program(submission.source, submission.path, True, bool(submission.files), (), ())
        session = _SuiteSession(self._assignment, submission, program, factories)
        results = session.run([suites], TestMode.REFERENCE, {})
        conversation = session.conversation
        assert conversation
        profiles = [value for event, value in conversation.events if event != OUTCOME_EVENT]
        return ReferenceRun(
            results,
            ReferenceProfile(*profiles[0]) if profiles else build_script(suites).profile,
            conversation.message_counts,
            conversation.cpu_seconds,
            [step_id for step_id in session.interruptions if step_id not in results],
        )

    def run_submission(
        self, submission: Submission, program: Program, factories: ProcessFactories
    ) -> tuple[SuiteLog, ExecutionLog]:
        """Return the result of each test on `submission`, and the log of loading its `program`.

        Whatever a student may read comes from a second run, in which no hidden input is sent.
        """
        references = self.run_references(factories)
        mode = TestMode.GRADING if references else TestMode.SELF_CHECK
        groups = list(self._suites_by_source.values())
        suites = self._assignment.suites.values()
        results: dict[str, TestResult] = {}
        visible_results = {}
        if any(test.is_hidden for suite in suites for test in suite.tests):
            session = _SuiteSession(self._assignment, submission, program, factories)
            results = session.run(groups, mode, references)
        session = _SuiteSession(self._assignment, submission, program, factories)
        passed_ids = {
            test_id
            for test_id, result in results.items()
            if result.has_passed and not result.outcome.skipped_count
        }
        if len(passed_ids) < max(len(results), 1) or any(suite.rules for suite in suites):
            public_groups = [_select_public_tests(group, passed_ids) for group in groups]
            visible_results = session.run(public_groups, mode, references, is_public=True)
        reference_results = {
            test_id: result
            for run in references.values()
            for test_id, result in run.results.items()
        }
        return SuiteLog(results, visible_results, reference_results), session.log


def _select_public_tests(suites: list[Suite], passed_ids: set[str]) -> list[Suite]:
    """Return `suites` of one source with visible tests, up to the last that is not `passed_ids`."""
    suites = [suite.strip_secrets() for suite in suites]
    open_indices = [
        test.cell_index
        for suite in suites
        for test in suite.tests
        if format_step_id(suite.source_name, test.cell_index) not in passed_ids
    ]
    last_index = max(open_indices, default=-1)
    return [
        replace(suite, tests=[test for test in suite.tests if test.cell_index <= last_index])
        for suite in suites
    ]


def _has_positions(suite: Suite) -> bool:
    return any(test.cell_id for test in suite.tests)


def build_reference_submission(
    suites: list[Suite], supplied_files: Mapping[str, bytes]
) -> Submission:
    """Return the instructor's own code for `suites` as a notebook, with `supplied_files`."""
    sources = max((suite.reference_cells for suite in suites), key=len)
    cell_ids = {test.cell_index: test.cell_id for suite in suites for test in suite.tests}
    cells: list[dict[str, str]] = []
    for index, source in enumerate(sources):
        cell_id = cell_ids.get(index, "")
        if cell_id and cells and cells[-1]["id"] == cell_id:
            cells[-1]["source"] += f"\n{source}"
        else:
            cells.append({"cell_type": "code", "source": source, "id": cell_id})
    notebook = json.dumps({"cells": cells}).encode()
    submission = read_code_file("reference.ipynb", notebook)
    submission.cell_indices = read_cell_indices(notebook)
    submission.files = {**submission.files, **supplied_files}
    return submission


class _SuiteSession:
    """Runs tests on `program`, which loads `submission`, and remembers which steps were stopped."""

    def __init__(
        self,
        assignment: Assignment,
        submission: Submission,
        program: Program,
        factories: ProcessFactories,
    ) -> None:
        self._assignment = assignment
        self._submission = submission
        self._factories = factories
        suites = assignment.suites.values()
        functions = {*program.functions, *(name for item in suites for name in item.functions)}
        variables = {name for suite in suites for name in _list_required_names(suite)}
        self._program = program._replace(
            functions=tuple(sorted(functions)),
            variables=tuple(sorted(variables - functions)),
            load_seconds=assignment.load_seconds,
        )
        self.interruptions: dict[str, Interruption] = {}  # by step id
        self.conversation: Conversation | None = None  # the latest
        self.log = ExecutionLog()

    def run(
        self,
        groups: list[list[Suite]],
        mode: TestMode,
        references: Mapping[str, ReferenceRun],
        is_public: bool = False,
    ) -> dict[str, TestResult]:
        """Return the result of each test in `groups`, one for each source, by test id.

        If `is_public`, the whole file is loaded, and `log` gets the report on that.
        """
        scripts, test_cells = self._build_scripts(groups, references)
        time_limits = {
            format_step_id(suite.source_name, test.cell_index): suite.seconds
            for suites in groups
            for suite in suites
            for test in suite.tests
        }
        message_limits = {
            step_id: max(MAX_MESSAGE_COUNT, _MESSAGE_COUNT_FACTOR * count)
            for run in references.values()
            for step_id, count in run.message_counts.items()
        }
        broken_ids = [step_id for run in references.values() for step_id in run.stopped_ids]
        draws_plots = any(
            _FIGURE_ACCESS.search(test.source) for item in scripts for test in item.tests
        )
        settings = {"test_cells": test_cells, "draws_plots": draws_plots}
        outcomes: dict[str, TestOutcome] = {}
        while len(self._program.skipped_steps) <= _MAX_SKIPPED_STATEMENT_COUNT:
            request = {
                "scripts": scripts,
                "mode": mode,
                "stopped_ids": [*broken_ids, *self.interruptions],
                "loads_whole_file": is_public,
            }
            with (
                closing(
                    self._factories.start_test_process(self._assignment.supplied_files)
                ) as tests,
                closing(self._factories.start_student_process(self._submission.files)) as student,
            ):
                self.conversation = conversation = Conversation(
                    tests,
                    student,
                    self._program,
                    time_limits,
                    message_limits,
                    self._submission.files,
                )
                interruption = conversation.run(request, settings)
            for event, value in conversation.events:
                if event == OUTCOME_EVENT:
                    outcomes[value[0]] = TestOutcome(*value[1])
            if interruption is None or not self._record_interruption(interruption, groups):
                break
        if is_public and self.conversation:
            self.log.load_payload = self.conversation.load_payload
            self.log.output_records = self.conversation.output_records
        return {test_id: self._build_result(test_id, outcomes) for test_id in time_limits}

    def _build_scripts(
        self, groups: list[list[Suite]], references: Mapping[str, ReferenceRun]
    ) -> tuple[list[Script], list[tuple[int, int]]]:
        """Return the script of each of `groups`, and the lines of the student's test cells."""
        scripts, test_cells = [], []
        for suites in groups:
            name = suites[0].source_name
            # Cells that hold only hidden tests must be removed from every run alike.
            all_suites = [
                item for item in self._assignment.suites.values() if item.source_name == name
            ]
            full_script, cells = locate_tests(build_script(all_suites), self._submission)
            lines = dict(
                zip(
                    (test.cell_index for test in full_script.tests),
                    full_script.resume_lines,
                    strict=True,
                )
            )
            script = build_script(suites)
            script = script._replace(resume_lines=[lines[test.cell_index] for test in script.tests])
            scripts.append(
                script._replace(profile=references[name].profile) if name in references else script
            )
            test_cells += cells
        return scripts, test_cells

    def _record_interruption(self, interruption: Interruption, groups: list[list[Suite]]) -> bool:
        """Make later runs leave out what caused `interruption`. Return False if none can help."""
        termination, program = interruption.termination, self._program
        if interruption.step_id:
            self.interruptions[interruption.step_id] = interruption
            for suite in (suite for suites in groups for suite in suites):
                test_ids = [
                    format_step_id(suite.source_name, item.cell_index) for item in suite.tests
                ]
                stopped_count = sum(test_id in self.interruptions for test_id in test_ids)
                if interruption.step_id in test_ids and stopped_count >= _MAX_STOPPED_TEST_COUNT:
                    for test_id in test_ids[test_ids.index(interruption.step_id) :]:
                        self.interruptions.setdefault(test_id, interruption)
            return True
        is_over_budget = termination.reason is TerminationReason.BUDGET
        if is_over_budget and program.load_mode == LoadMode.REQUIRED:
            return False
        program = program._replace(
            skipped_steps=(*program.skipped_steps, interruption.statement_index)
        )
        if is_over_budget or len(program.skipped_steps) >= _FULL_LOAD_LIMIT:
            program = program._replace(load_mode=LoadMode.REQUIRED)
            self.log.required_only = True
        self.log.statement_terminations[interruption.statement_index] = termination
        self._program = program
        return True

    def _build_result(self, test_id: str, outcomes: Mapping[str, TestOutcome]) -> TestResult:
        if interruption := self.interruptions.get(test_id):
            return TestResult(
                TestOutcome(False), interruption.termination, interruption.is_in_test_process
            )
        if test_id in outcomes:
            return TestResult(outcomes[test_id])
        return TestResult(TestOutcome(False), Termination(TerminationReason.BUDGET))


def _list_required_names(suite: Suite) -> list[str]:
    """Return the globals that the tests of `suite` may fetch, which must be loaded in any mode."""
    return [*suite.variables, *(name for statement in suite.setup for name in statement.names)]
