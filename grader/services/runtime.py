"""What a running service holds: its offering, and the threads that work on that."""

import logging
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from sqlalchemy import select

from grader.course.loader import Course
from grader.course.location import get_private_directories
from grader.engine.sandbox.pool import SandboxPool
from grader.errors import GraderError, NotFoundError
from grader.services.access import require_class_wide_change
from grader.services.actors import SYSTEM_ACTOR, Actor
from grader.services.assignments import activate_assignment
from grader.services.catalog import CourseAssignment, compile_content
from grader.services.course import list_assignments
from grader.services.grades.override_file import import_override_file, read_override_file
from grader.services.grades.schedules import initialize_release_time
from grader.services.lms.grade_sync import GradeSyncWorker
from grader.services.offering import Offering
from grader.services.outputs.output_directory import get_output_directory, write_output_files
from grader.services.practice.banks import load_banks
from grader.services.practice.code_runs import PracticeCodeRunner
from grader.services.run_options import RunOptions
from grader.services.service_paths import ServicePaths
from grader.services.terms import term_change
from grader.services.terms.archive import (
    COURSE_COPY_DIRECTORY,
    get_archive_directory,
    list_past_terms,
)
from grader.services.transaction import Transaction
from grader.services.uploads.handouts import get_handout
from grader.services.uploads.regrades import find_regrade, start_regrade
from grader.services.uploads.runs import RunQueue
from grader.services.uploads.workers import DraftScheduler, GradingWorkers
from grader.storage.schema.content import AssignmentRow
from grader.storage.schema.grades import GradeRow
from grader.util.locks import lock_directory
from grader.util.paths import SERVICE_DIRECTORY

_logger = logging.getLogger(__name__)


class ServiceRuntime:
    """Only one at a time serves a data directory. Commands may use the database meanwhile."""

    def __init__(self, paths: ServicePaths, pool: SandboxPool | None = None) -> None:
        """If `pool` is given, it is used and left open.

        Raise GraderError if `paths` are already served, or if none of their assignments can be.
        """
        self.paths = paths
        self._pool = pool
        self._pool_lock = threading.Lock()
        self._pool_stack = ExitStack()
        self._past_terms: dict[str, ServiceRuntime] = {}  # that an owner has opened, by name
        self._term_lock = threading.Lock()
        with ExitStack() as stack:
            directory_lock = stack.enter_context(ExitStack())
            directory_lock.enter_context(_lock_data_directory(paths))
            self.offering = Offering(paths.data_directory.resolve(), paths.course_directory)
            stack.callback(self.offering.close)
            stack.callback(self._pool_stack.close)
            term_change.finish_term_change(self.offering)
            self.grade_sync = GradeSyncWorker(self.offering)
            self.workers = GradingWorkers(self.offering, self._get_pool, self.grade_sync.wake)
            self._draft_scheduler = DraftScheduler(self.offering, self.workers.wake)
            self.practice_runner = PracticeCodeRunner(self._get_pool)
            self.runs = RunQueue(self._get_pool, self.workers.has_backlog)
            stack.callback(self.runs.close)
            if self.offering.has_ended():  # an archive, which any number of services may read
                directory_lock.close()
                self._load_assignments(SYSTEM_ACTOR, set())
                self._resources = stack.pop_all()
                return
            self.offering.database.enable_write_ahead_log()
            self._prepare_assignments()
            stack.callback(self._write_output_files)
            for worker in (self.grade_sync, self.workers, self._draft_scheduler):
                worker.start()
                stack.enter_context(closing(worker))
            self._resources = stack.pop_all()

    @property
    def problems(self) -> dict[str, str]:
        """Why each assignment that is not served could not be loaded, by slug."""
        return self.offering.catalog.problems

    def close(self) -> None:
        """Finish the running jobs, write the output directories, and release the data directory."""
        self._resources.close()

    def wake_workers(self) -> None:
        """Tell the background threads that a transaction may have given them work."""
        for worker in (self.workers, self._draft_scheduler, self.grade_sync):
            worker.wake()

    def load_course(self, actor: Actor = SYSTEM_ACTOR) -> None:
        """Load each assignment that is not served yet. One that fails is added to `problems`."""
        with self.offering.begin_read(actor) as transaction:
            require_class_wide_change(transaction)
            served_slugs = {assignment.slug for assignment in list_assignments(transaction)}
        self._load_assignments(actor, served_slugs)
        self.workers.schedule_recovery()

    def start_new_term(self, actor: Actor, request: term_change.TermChangeRequest) -> None:
        """End this term as `request` says, unless that is done, and serve the next one.

        Raise GraderError if `request` is refused, or if a file cannot be written.
        """
        with self._term_lock:
            with self.offering.begin_read(actor) as transaction:
                summary = term_change.summarize_term(transaction)
            if not summary.is_change_unfinished:
                term_change.check_term_change(self.offering, actor, request)
                self._write_output_files()
                term_change.end_term(self.offering, actor, request)
            term_change.finish_term_change(self.offering)
            self._load_assignments(actor, set())

    def open_past_term(self, name: str) -> "ServiceRuntime":
        """Return the read-only runtime of the past term `name`. Raise NotFoundError."""
        with self._term_lock:
            if name not in list_past_terms(self.offering.data_directory):
                raise NotFoundError("There is no such term.")
            if name not in self._past_terms:
                directory = get_archive_directory(self.offering.data_directory, name)
                runtime = ServiceRuntime(ServicePaths(directory / COURSE_COPY_DIRECTORY, directory))
                self._past_terms[name] = self._resources.enter_context(closing(runtime))
            return self._past_terms[name]

    def regrade_assignment(self, actor: Actor, slug: str) -> int:
        """Reload the assignment `slug`, start a regrade of it, and return how many jobs that has.

        Raise GraderError, and change nothing, if its files or its overrides.yaml are invalid.
        """
        with self._activate_assignment(actor, slug) as (transaction, assignment):
            return start_regrade(transaction, assignment)

    def load_assignment(self, actor: Actor, slug: str) -> None:
        """Serve the assignment `slug`, and start a regrade of any outdated results in it."""
        if self.offering.has_ended():
            self.offering.catalog.add_content(compile_content(self.paths.course_directory, slug))
            return
        with self._activate_assignment(actor, slug) as (transaction, assignment):
            initialize_release_time(transaction, assignment.id)
            regrade = find_regrade(transaction, assignment)
            if regrade is None or regrade.is_stale:
                start_regrade(transaction, assignment, only_outdated=True)

    def _write_output_files(self) -> None:
        """Bring up to date the output directory of each served assignment that has grades."""
        if self.offering.has_ended():
            return
        with self.offering.begin_read() as transaction:
            graded_ids = set(transaction.session.scalars(select(GradeRow.assignment_id).distinct()))
            slugs = [item.slug for item in list_assignments(transaction) if item.id in graded_ids]
        for slug in slugs:
            try:
                write_output_files(self.offering, SYSTEM_ACTOR, slug, RunOptions())
            except (GraderError, OSError) as error:
                _logger.error("The files of %s were not brought up to date: %s", slug, error)

    @contextmanager
    def _activate_assignment(
        self, actor: Actor, slug: str
    ) -> Iterator[tuple[Transaction, CourseAssignment]]:
        """Yield the transaction that makes the files and overrides.yaml of `slug` current."""
        with self.offering.begin_read(actor) as transaction:
            require_class_wide_change(transaction)
        content = compile_content(self.paths.course_directory, slug)
        directory_name = "." if slug == self.paths.only_slug else slug
        with self.offering.begin_write(actor) as transaction:
            assignment = activate_assignment(
                transaction, content, directory_name, rereads_override_file=True
            )
            directory = get_output_directory(self.offering, transaction, assignment.id)
            override_file = read_override_file(directory)
            import_override_file(transaction, assignment, override_file)
            yield transaction, assignment
        get_handout(assignment)
        self.problems.pop(slug, None)

    def _prepare_assignments(self) -> None:
        """Load every assignment, and check the sandbox if students are expected to submit."""
        self._load_assignments(SYSTEM_ACTOR, set())
        with self.offering.begin_read() as transaction:
            assignments = list_assignments(transaction)
        if not assignments and not self.offering.catalog.banks:
            raise GraderError("\n".join(self.problems.values()) or "The course has no assignment.")
        self.offering.refresh_remaining_grades()
        # A results directory is often served only for manual grading, which needs no sandbox.
        if self._pool is None and not self.paths.only_slug:
            self._get_pool().ensure_workers(self.workers.core_count + 1)
            for assignment in assignments:
                self.workers.get_grader(assignment)

    def _load_assignments(self, actor: Actor, skipped_slugs: set[str]) -> None:
        """Load the assignments other than `skipped_slugs`, and record the problem of any other."""
        course = Course(self.paths.course_directory)
        slugs = list(course.exercise_ids)
        if self.paths.only_slug:
            slugs = list(dict.fromkeys([self.paths.only_slug, *self._list_stored_slugs()]))
        problems = {}
        for slug in slugs:
            if slug not in skipped_slugs:
                try:
                    self.load_assignment(actor, slug)
                except GraderError as error:
                    problems[slug] = str(error)
        for slug in self._list_stored_slugs():
            if slug not in slugs:
                problems[slug] = (
                    f"{slug} is no longer in the course, so its work and grades are kept but not "
                    f"shown. If it was renamed, add `formerly: {slug}` to its assignment.yaml."
                )
        self.offering.catalog.problems = problems | load_banks(self.offering, course)

    def _list_stored_slugs(self) -> list[str]:
        with self.offering.begin_read() as transaction:
            return list(transaction.session.scalars(select(AssignmentRow.slug)))

    def _get_pool(self) -> SandboxPool:
        """Return the sandbox pool, which is started on first use. Raise SandboxError."""
        with self._pool_lock:
            if self._pool is None:
                private_paths = get_private_directories(self.paths.course_directory)
                pool = SandboxPool(private_paths=[*private_paths, self.offering.data_directory])
                self._pool = self._pool_stack.enter_context(pool)
            return self._pool


@contextmanager
def _lock_data_directory(paths: ServicePaths) -> Iterator[None]:
    """Create the data directory of `paths`, and keep a second service out of it."""
    data_directory = paths.data_directory
    service_directory = data_directory / SERVICE_DIRECTORY
    data_directory.mkdir(0o700, parents=True, exist_ok=True)
    service_directory.mkdir(0o700, exist_ok=True)
    service_directory.chmod(0o700)  # it may have been extracted from a backup
    with ExitStack() as stack:
        try:
            stack.enter_context(lock_directory(service_directory))
        except GraderError:
            message = f"{data_directory} is being served already. Stop that first."
            raise GraderError(message) from None
        # A course is often under version control, which keys and grades must stay out of.
        ignored_directory = service_directory if paths.only_slug else data_directory
        (ignored_directory / ".gitignore").write_text("*\n")
        yield
