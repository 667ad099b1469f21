"""Add the ordinary tests of an assignment to the grading of a submission."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from grader.engine.execution import ProcessFactory
from grader.engine.harness.execution_log import ExecutionLog
from grader.engine.harness.protocol import SERVICE_MODULE, Program
from grader.engine.sandbox.pool import SandboxPool
from grader.engine.sandbox.process import ProcessConfig
from grader.engine.suites.execution import ProcessFactories, ReferenceRun, SuiteRunner
from grader.errors import SandboxError
from grader.model.assignment import Assignment
from grader.model.results import GradingResult
from grader.model.submission import Submission

if TYPE_CHECKING:
    from grader.engine.suites.fault_location import SuiteFaultLocator


class SuiteGrader:
    """Runs the suites of `assignment` in `pool`, in processes with `config`. It is thread-safe."""

    def __init__(self, assignment: Assignment, pool: SandboxPool, config: ProcessConfig) -> None:
        self._assignment = assignment
        self._pool = pool
        self._runner = SuiteRunner(assignment)
        self._references: dict[str, ReferenceRun] = {}
        self._locator: SuiteFaultLocator | None = None
        suites = assignment.suites.values()
        modules = {
            SERVICE_MODULE,
            "numpy.testing",
            *(name for item in suites for name in item.imported_modules),
        }
        if any(test.is_doctest for suite in suites for test in suite.tests):
            modules.add("doctest")
        modules.update(set(config.packages) & {name.partition(".")[0] for name in modules})
        self._config = config._replace(preloaded_packages=tuple(sorted(modules)))

    def extend_config(self, config: ProcessConfig) -> ProcessConfig:
        """Return `config` with the tests' modules, so that most processes share a fork server."""
        modules = {*config.preloaded_packages, *self._config.preloaded_packages}
        return config._replace(preloaded_packages=tuple(sorted(modules)))

    def run_references(self) -> dict[str, ReferenceRun]:
        """Return the run of each source's reference, by its name."""
        with self._lease_factory() as start_process, self._lease_factory() as start_test_process:
            return self._runner.run_references(ProcessFactories(start_process, start_test_process))

    def run_tests(
        self,
        submission: Submission,
        program: Program,
        start_process: ProcessFactory,
        log: ExecutionLog,
    ) -> None:
        """Add to `log` the results of the tests on `submission`, which `start_process` loads."""
        with self._lease_factory() as start_test_process:
            factories = ProcessFactories(start_process, start_test_process)
            self._references = self._runner.run_references(factories)
            log.suite_log, load_log = self._runner.run_submission(submission, program, factories)
        if load_log.load_payload != b"{}":  # this load leaves out the student's test cells
            log.load_payload = load_log.load_payload
            log.statement_terminations = (
                load_log.statement_terminations | log.statement_terminations
            )
            log.required_only |= load_log.required_only
            log.output_records |= load_log.output_records

    @contextmanager
    def _lease_factory(self) -> Iterator[ProcessFactory]:
        """Yield a factory of processes on a further worker, which restarts after a SandboxError."""
        with self._pool.lease_worker() as worker:
            try:
                yield partial(worker.start_process, config=self._config)
            except SandboxError:
                worker.close()
                raise

    def locate_faults(
        self,
        result: GradingResult,
        submission: Submission,
        program: Program,
        start_process: ProcessFactory,
    ) -> GradingResult:
        """Return `result` with the line at fault in each tested answer for which one is found."""
        exercises = list(result.exercises)
        for index, entry in enumerate(exercises):
            if (
                self._references
                and entry.id in self._assignment.suites
                and entry.needs_fault_location
            ):
                with suppress(Exception):  # a failure in a diagnosis costs only the diagnosis
                    locator = self._get_locator()
                    exercises[index] = locator.add_fault_location(
                        entry, submission, program, start_process
                    )
        return replace(result, exercises=tuple(exercises))

    def _get_locator(self) -> "SuiteFaultLocator":
        # Only a wrong answer needs the repair package, whose import would slow every cold start.
        from grader.engine.suites.fault_location import SuiteFaultLocator  # noqa: PLC0415

        self._locator = self._locator or SuiteFaultLocator(self._assignment, self._references)
        return self._locator
