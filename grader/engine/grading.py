"""Grade uploads against a compiled assignment: parse each, run it in a sandbox, and assess it."""

import os
import queue
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cached_property, partial
from importlib.util import find_spec
from itertools import cycle, islice
from typing import TYPE_CHECKING

from grader.engine.assessor import Assessor
from grader.engine.execution import run_submission
from grader.engine.harness.execution_log import OutputRecords
from grader.engine.harness.protocol import LoadMode, Program
from grader.engine.plan import build_plan
from grader.engine.sandbox import host_resources
from grader.engine.sandbox.pool import SandboxPool
from grader.engine.sandbox.process import ProcessConfig, SandboxWorker
from grader.engine.submission.files import Files
from grader.engine.submission.outline import find_imported_packages
from grader.engine.submission.upload import (
    build_submission,
    compute_submission_digest,
    unpack_files,
)
from grader.engine.suites.merging import merge_test_results
from grader.errors import GraderError, InvalidSubmissionError, SandboxError
from grader.model.assignment import Assignment
from grader.model.results import FailureCause, GradingResult, Status, create_not_graded_result
from grader.model.submission import Submission
from grader.util.text import sanitize_line

if TYPE_CHECKING:
    from grader.engine.repair.locator import FaultLocator
    from grader.engine.suites.grading import SuiteGrader

MAX_FAILURE_REASON_LENGTH = 600
_MAX_ATTEMPT_COUNT = 4
_QUEUED_RESULTS_PER_WORKER = 4


class Grader:
    """Grades submissions to `assignment` in the sandboxes of `pool`. It is thread-safe.

    The constructor raises SandboxError if `pool` cannot isolate student code.
    """

    def __init__(self, assignment: Assignment, pool: SandboxPool) -> None:
        self.assignment = assignment
        self._pool = pool
        self._plan = build_plan(assignment)
        optional_packages = [name for name in assignment.packages if name != "numpy"]
        missing_packages = [name for name in optional_packages if not find_spec(name)]
        self._assessor = Assessor(assignment, missing_packages)
        self._config = ProcessConfig(assignment.memory_mib, tuple(optional_packages))
        pool.verify_isolation(self._config)
        self.suite_grader = self._create_suite_grader()

    def grade(self, files: Files) -> GradingResult:
        """Return the result for the upload `files`.

        An invalid upload or an error in the grader gives a result without a total.
        """
        with self._pool.lease_worker() as worker:
            return self._grade_upload(worker, files, threading.Event())

    def grade_all(
        self, uploads: Sequence[Files], jobs: int | None = None
    ) -> Iterator[tuple[int, GradingResult]]:
        """Yield the index and result of each of `uploads`, in order of completion.

        `jobs` is the number of parallel workers, by default one per core.
        """
        cores = host_resources.get_available_cores()
        # Ordinary tests take a second worker. The pool starts one on demand, and never blocks.
        max_count = host_resources.get_max_worker_count() // (2 if self.suite_grader else 1)
        worker_count = min(jobs or len(cores), len(uploads), max(max_count, 1))
        self._pool.ensure_workers(worker_count)
        pending = iter(enumerate(uploads))
        cancelled = threading.Event()
        # Bounded, so that memory does not grow with the class when the caller falls behind.
        results: queue.Queue[tuple[int, GradingResult]]
        results = queue.Queue(_QUEUED_RESULTS_PER_WORKER * worker_count)

        def grade_pending(core: int, worker: SandboxWorker, lease: ExitStack) -> None:
            if worker_count == len(cores):
                _pin_thread(core)
            with lease:
                for index, files in pending:
                    if not cancelled.is_set():
                        results.put((index, self._grade_upload(worker, files, cancelled)))

        threads = []
        try:
            for core in islice(cycle(cores), worker_count):
                lease = ExitStack()
                worker = lease.enter_context(self._pool.lease_worker())
                thread = threading.Thread(
                    target=grade_pending, args=[core, worker, lease], daemon=True
                )
                threads.append(thread)
                host_resources.start_thread(thread)
            for _ in uploads:
                yield results.get()
            for thread in threads:
                thread.join()
        finally:
            cancelled.set()
            while not results.empty():  # a thread blocked in `put` would never release its worker
                results.get()

    def grade_submission(
        self, submission: Submission, load_mode: LoadMode, output: OutputRecords | None = None
    ) -> GradingResult:
        """Return the result for the parsed `submission`, run in `load_mode`. Errors propagate.

        What it prints is added to `output`, if given. That would reveal any hidden case.
        """
        with self._pool.lease_worker() as worker:
            return self._run_and_assess(worker, submission, load_mode, output)

    def _grade_upload(
        self, worker: SandboxWorker, files: Files, cancelled: threading.Event
    ) -> GradingResult:
        """Return the result for `files` on `worker`, turning any error into a not-graded result."""
        digest = ""
        try:
            contents, problems = unpack_files(files)
            digest = compute_submission_digest(contents)
            submission = build_submission(contents, problems, self.assignment)
            result = self._grade_with_retries(worker, submission, cancelled)
        except InvalidSubmissionError as error:
            reason = sanitize_line(error, MAX_FAILURE_REASON_LENGTH)
            result = create_not_graded_result(self.assignment, FailureCause.SUBMISSION, reason)
        except Exception as error:  # one submission must not stop the batch
            cause = sanitize_line(error if isinstance(error, GraderError) else repr(error))
            reason = (
                f"The grader failed on this submission, through no fault of the student's: {cause}"
            )
            result = create_not_graded_result(self.assignment, FailureCause.GRADER, reason)
        return replace(result, submission_hash=digest)

    def _grade_with_retries(
        self, worker: SandboxWorker, submission: Submission, cancelled: threading.Event
    ) -> GradingResult:
        """Return the result for `submission`, restarting `worker` after each SandboxError.

        Raises that error after the last attempt, or once `cancelled` is set.
        """
        attempt_count = 0
        while True:
            attempt_count += 1
            try:
                with host_resources.translate_resource_errors():
                    return self._run_and_assess(worker, submission, LoadMode.ALL)
            except SandboxError:
                worker.close()
                if cancelled.is_set() or attempt_count == _MAX_ATTEMPT_COUNT:
                    self._pool.check_host_resources()
                    raise

    def _run_and_assess(
        self,
        worker: SandboxWorker,
        submission: Submission,
        load_mode: LoadMode,
        output: OutputRecords | None = None,
    ) -> GradingResult:
        """Run `submission` on `worker`, and return its result with any fault locations."""
        worker.unsupported_feature = ""
        program = Program(
            source=submission.source,
            path=submission.path,
            is_notebook=submission.cells is not None,
            has_helpers=bool(submission.files),
            functions=self._plan.functions,
            variables=self._plan.variables,
            load_mode=load_mode,
        )
        packages = find_imported_packages(submission, self._config.packages)
        config = self._config._replace(preloaded_packages=tuple(packages))
        if self.suite_grader:
            config = self.suite_grader.extend_config(config)
        start_process = partial(worker.start_process, config=config)
        assessor = self._assessor
        log = run_submission(
            start_process,
            self._plan,
            program._replace(captures_output=output is not None),
            submission.files,
            assessor.is_correct,
        )
        if self.suite_grader:
            tested_program = program._replace(captures_output=output is not None)
            self.suite_grader.run_tests(submission, tested_program, start_process, log)
        if output is not None:
            output |= log.output_records
        context = assessor.create_context(submission, log)
        result = assessor.build_result(context)
        if worker.unsupported_feature:
            result = merge_test_results(result, context)
            return _withhold_failed_scores(result, worker.unsupported_feature)
        if any(exercise.needs_fault_location for exercise in result.exercises):
            result = self._locator.locate_faults(result, context, program, start_process)
        if self.suite_grader:
            result = self.suite_grader.locate_faults(result, submission, program, start_process)
            return merge_test_results(result, context)
        return result

    def _create_suite_grader(self) -> "SuiteGrader | None":
        """Return what runs the assignment's ordinary tests. Without any, it is not imported."""
        if not self.assignment.suites:
            return None
        from grader.engine.suites.grading import SuiteGrader  # noqa: PLC0415

        return SuiteGrader(self.assignment, self._pool, self._config)

    @cached_property
    def _locator(self) -> "FaultLocator":
        # Only a wrong answer needs the repair package, whose import would slow every cold start.
        from grader.engine.repair.locator import FaultLocator  # noqa: PLC0415

        return FaultLocator(self._assessor, self._plan)


def _pin_thread(core: int) -> None:
    """On Linux, restrict the calling thread to `core`.

    Otherwise the scheduler often runs two workers on one core while another core is idle.
    """
    if sys.platform == "linux":
        with suppress(OSError):
            os.sched_setaffinity(0, [core])


def _withhold_failed_scores(result: GradingResult, unsupported_feature: str) -> GradingResult:
    """Return `result` with each exercise that lost points set to not graded.

    The sandbox does not provide `unsupported_feature`, which may be what cost those points. A
    question with a readable answer keeps its score, or the result would reveal whether it is right.
    """
    reason = (
        f"Not graded, through no fault of the student's: the code needs {unsupported_feature}, "
        "which the WebAssembly sandbox cannot give it. Grade it on Linux, or mark it by hand."
    )
    exercises = []
    for exercise in result.exercises:
        has_lost_points = exercise.score is not None and exercise.score != exercise.max_score
        if has_lost_points and not exercise.answer:
            feedback = f"{reason}\n{exercise.feedback}"
            exercise = replace(exercise, status=Status.NOT_GRADED, score=None, feedback=feedback)
        exercises.append(exercise)
    result = replace(result, exercises=tuple(exercises))
    has_total = all(
        exercise.is_extension or exercise.status is not Status.NOT_GRADED for exercise in exercises
    )
    if has_total:
        return result
    return replace(result, failure_cause=FailureCause.GRADER, failure_reason=reason)
