"""The service's background threads, which run grading jobs and submit drafts that are due."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from grader.engine.sandbox import host_resources
from grader.engine.sandbox.pool import SandboxPool
from grader.engine.versions import VersionGrader
from grader.errors import GraderError
from grader.gradebook.upload_rules import screen_result
from grader.model.results import FailureCause, GradingResult, create_not_graded_result
from grader.services.catalog import CourseAssignment
from grader.services.course import list_assignment_ids
from grader.services.offering import Offering
from grader.services.uploads import jobs
from grader.services.uploads.drafts import list_due_draft_ids, submit_due_drafts

POLL_SECONDS = 0.25
_ERROR_DELAY_SECONDS = 5.0
_SLOW_JOB_SECONDS = 0.25  # after which a running job no longer keeps another from starting
_JOBS_PER_CORE = 6
_DRAFT_BATCH_SIZE = 20
MAX_RESULT_WAITER_COUNT = 4  # requests that wait for a result
_FAILURE_REASON = "The grader failed on this submission, through no fault of the student's."

_logger = logging.getLogger(__name__)


class PollingThread:
    """Calls `poll` every POLL_SECONDS, and at once when it is woken."""

    def __init__(self, name: str, poll: Callable[[], None]) -> None:
        self._poll = poll
        self._wake_event = threading.Event()
        self._stop_event = threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._wake_event.set()

    def close(self) -> None:
        self._stop_event.set()
        self.wake()
        if self._thread.is_alive():
            self._thread.join()

    def _run(self) -> None:
        while True:
            self._wake_event.clear()
            if self._stop_event.is_set():
                return
            try:
                self._poll()
            except Exception:  # such as a full disk
                _logger.exception("The %s failed, and will try again.", self._thread.name)
                self._stop_event.wait(_ERROR_DELAY_SECONDS)
            self._wake_event.wait(POLL_SECONDS)


class DraftScheduler(PollingThread):
    """Submits the drafts of `offering` that are due, and then calls `on_submit`."""

    def __init__(self, offering: Offering, on_submit: Callable[[], None]) -> None:
        super().__init__("draft scheduler", self._submit_batch)
        self._offering = offering
        self._on_submit = on_submit

    def _submit_batch(self) -> None:
        with self._offering.begin_read() as transaction:
            assignment_ids = list_assignment_ids(transaction)
            draft_ids = list_due_draft_ids(transaction, assignment_ids, _DRAFT_BATCH_SIZE)
        if draft_ids:
            with self._offering.begin_write() as transaction:
                submit_due_drafts(transaction, draft_ids)
            self._on_submit()
            self.wake()


class GradingWorkers(PollingThread):
    """Runs the jobs of `offering` in the sandboxes of `get_pool()`, and calls `on_result`.

    One more quick job runs than there are cores. Slow ones, such as endless loops, run beside
    those, up to _JOBS_PER_CORE in all.
    """

    def __init__(
        self, offering: Offering, get_pool: Callable[[], SandboxPool], on_result: Callable[[], None]
    ) -> None:
        super().__init__("job dispatcher", self._dispatch_jobs)
        self._offering = offering
        self._get_pool = get_pool
        self._on_result = on_result
        self.core_count = len(host_resources.get_available_cores())
        # Jobs and practice runs have half of the workers each, and ordinary tests need two.
        self._max_job_count = min(
            _JOBS_PER_CORE * self.core_count, max(1, host_resources.get_max_worker_count() // 4)
        )
        self._executor = ThreadPoolExecutor(self._max_job_count, "grading")
        self._start_times: dict[jobs.Job, float] = {}  # of the running jobs
        self._needs_recovery = True
        self._graders: dict[int, VersionGrader] = {}  # by assignment id
        self._grader_lock = threading.Lock()
        self._waiters: dict[int, threading.Event] = {}  # by user id

    def close(self) -> None:
        """Start no more jobs, and wait for those that are running."""
        super().close()
        self._executor.shutdown()

    def has_backlog(self) -> bool:
        """Return whether more jobs are running than there are cores."""
        return len(self._start_times) > self.core_count

    def schedule_recovery(self) -> None:
        """Have the dispatcher look for jobs that were started, and whose result was not stored."""
        self._needs_recovery = True

    def get_grader(self, assignment: CourseAssignment) -> VersionGrader:
        """Return the grader for the revision of `assignment`. Raise SandboxError."""
        with self._grader_lock:
            grader = self._graders.get(assignment.id)
            if grader is None or grader.assignment is not assignment.compiled:
                grader = VersionGrader(assignment.compiled, self._get_pool())
                self._graders[assignment.id] = grader
            return grader

    def wait_for_result(
        self, user_id: int, is_pending: Callable[[], bool], timeout_seconds: float
    ) -> None:
        """If `is_pending()`, wait for a job of `user_id` to end, or for `timeout_seconds`.

        It returns at once if that user, or MAX_RESULT_WAITER_COUNT others, are already waiting.
        """
        event = threading.Event()
        if len(self._waiters) >= MAX_RESULT_WAITER_COUNT:
            return
        if self._waiters.setdefault(user_id, event) is event:
            try:
                if is_pending():
                    event.wait(timeout_seconds)
            finally:
                del self._waiters[user_id]

    def _dispatch_jobs(self) -> None:
        if self._needs_recovery:
            self._recover_jobs()
        start_times, now = self._start_times.copy(), time.monotonic()
        quick_count = sum(now - start < _SLOW_JOB_SECONDS for start in start_times.values())
        free_count = min(self.core_count + 1 - quick_count, self._max_job_count - len(start_times))
        if free_count <= 0:
            return
        with self._offering.begin_read() as transaction:
            ready_jobs = jobs.find_ready_jobs(
                transaction,
                list_assignment_ids(transaction),
                start_times,
                free_count,
                self.core_count,
            )
        if ready_jobs:
            with self._offering.begin_write() as transaction:
                jobs.start_jobs(transaction, ready_jobs)
            for job in ready_jobs:
                self._start_times[job] = time.monotonic()
                self._executor.submit(self._run_job, job)

    def _recover_jobs(self) -> None:
        """Recover the jobs whose result was not stored, in this process or an earlier one."""
        self._needs_recovery = False
        running_jobs = self._start_times.copy()
        try:
            with self._offering.begin_write() as transaction:
                assignment_ids = list_assignment_ids(transaction)
                jobs.recover_interrupted_jobs(transaction, assignment_ids, running_jobs)
        except BaseException:
            self.schedule_recovery()
            raise

    def _run_job(self, job: jobs.Job) -> None:
        is_stored = False
        try:
            with self._offering.begin_read() as transaction:
                job_input = jobs.load_job_input(transaction, job)
            result, error = self._grade_job(job, job_input)
            with self._offering.begin_write() as transaction:
                jobs.finish_job(transaction, job, result, error)
            is_stored = True
        except Exception:
            _logger.exception("The result of submission %d was not stored.", job.submission_id)
        del self._start_times[job]
        if not is_stored:
            self.schedule_recovery()
        if job.regrade_id is None and (waiter := self._waiters.get(job.user_id)):
            waiter.set()
        self.wake()
        self._on_result()

    def _grade_job(self, job: jobs.Job, job_input: jobs.JobInput) -> tuple[GradingResult, str]:
        """Return the result of `job`, and any error of the grader's that only staff may read."""
        assignment, files, allocated_version = job_input
        compiled = assignment.compiled
        try:
            result = self.get_grader(assignment).grade(files, allocated_version)
        except Exception as error:  # as when there is no sandbox
            _logger.exception("Submission %d could not be graded.", job.submission_id)
            cause = str(error) if isinstance(error, GraderError) else repr(error)
            return create_not_graded_result(compiled, FailureCause.GRADER, _FAILURE_REASON), cause
        return screen_result(compiled, result, job.source, allocated_version.label), ""
