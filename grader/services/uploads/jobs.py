"""The grading queue, which is a table, so that a restart loses no job.

An upload's job is deleted when it succeeds. A regrade's job keeps its result until the regrade is
applied or discarded.
"""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import ColumnElement, Select, select, update

from grader.engine.submission.files import Files
from grader.model.attempts import JobState, SubmissionSource
from grader.model.grades import ChangeCause
from grader.model.people import Person
from grader.model.results import FailureCause, GradingResult, create_not_graded_result
from grader.model.versions import AllocatedVersion
from grader.services.access import build_student_filter, require_any_section
from grader.services.accounts.allocations import get_allocated_version
from grader.services.actors import Permission
from grader.services.catalog import CourseAssignment
from grader.services.grades.records import load_people
from grader.services.grades.results import record_results
from grader.services.transaction import Transaction
from grader.services.uploads.drafts import demote_weaker_draft
from grader.storage.files import load_files
from grader.storage.results import insert_results
from grader.storage.schema.jobs import GradingJobRow
from grader.storage.schema.submissions import GradingResultRow, SubmissionRow

MAX_TRY_COUNT = 3
RETRY_DELAY_SECONDS = 60.0  # of an upload's job; a regrade's is retried at once
PENDING_STATES = (JobState.QUEUED, JobState.RUNNING)
_INTERRUPTED_REASON = (
    "Grading was interrupted each time that it was tried, through no fault of the student's."
)


class Job(NamedTuple):
    id: int
    submission_id: int
    assignment_id: int
    user_id: int
    source: SubmissionSource
    regrade_id: int | None


class JobInput(NamedTuple):
    assignment: CourseAssignment
    files: Files
    allocated_version: AllocatedVersion


class FailedJob(NamedTuple):
    id: int
    user_id: int
    person: Person
    submitted_at: float | None
    try_count: int
    error: str


def count_pending_jobs(transaction: Transaction, assignment_id: int) -> int:
    """Return how many uploads to `assignment_id` await grading, of students the actor may see."""
    return len(list_pending_user_ids(transaction, assignment_id))


def list_pending_user_ids(transaction: Transaction, assignment_id: int) -> list[int]:
    """Return the student of each job that `count_pending_jobs` counts for `assignment_id`."""
    query = (
        select(SubmissionRow.user_id)
        .join_from(GradingJobRow, SubmissionRow)
        .where(_build_upload_filter(transaction, assignment_id))
        .where(GradingJobRow.state.in_(PENDING_STATES))
    )
    return list(transaction.session.scalars(query))


def list_failed_jobs(transaction: Transaction, assignment_id: int) -> list[FailedJob]:
    """Return the uploads to `assignment_id` that failed on every try, and still have no total."""
    rows = transaction.session.execute(
        select(GradingJobRow, SubmissionRow.user_id, SubmissionRow.submitted_at)
        .join_from(GradingJobRow, SubmissionRow)
        .join(GradingResultRow, GradingResultRow.id == SubmissionRow.result_id)
        .where(_build_upload_filter(transaction, assignment_id))
        .where(GradingJobRow.state == JobState.FAILED)
        .where(GradingResultRow.failure_cause == FailureCause.GRADER)
        .order_by(GradingJobRow.id)
    ).all()
    people = load_people(transaction, [row.user_id for row in rows])
    return [
        FailedJob(job.id, user_id, people[user_id], submitted_at, job.try_count, job.error)
        for job, user_id, submitted_at in rows
    ]


def retry_failed_jobs(transaction: Transaction, assignment_id: int) -> int:
    """Enqueue again the jobs that `list_failed_jobs` has for `assignment_id`; return how many."""
    job_ids = [job.id for job in list_failed_jobs(transaction, assignment_id)]
    transaction.session.execute(
        update(GradingJobRow)
        .where(GradingJobRow.id.in_(job_ids))
        .values(state=JobState.QUEUED, try_count=0, available_at=transaction.now)
    )
    return len(job_ids)


def find_ready_jobs(
    transaction: Transaction,
    assignment_ids: Collection[int],
    running_jobs: Collection[Job],
    max_count: int,
    max_regrade_count: int,
) -> list[Job]:
    """Return at most `max_count` jobs of `assignment_ids` that may start beside `running_jobs`.

    Uploads come first, one at a time for each student. At most `max_regrade_count` jobs of regrades
    run at once.
    """
    ready_query = _select_jobs(assignment_ids).where(
        GradingJobRow.available_at <= transaction.now,
        GradingJobRow.id.not_in([job.id for job in running_jobs]),
    )
    ready_query = ready_query.order_by(GradingJobRow.available_at, GradingJobRow.id)
    busy_user_ids = [job.user_id for job in running_jobs if job.regrade_id is None]
    upload_query = ready_query.where(
        GradingJobRow.regrade_id.is_(None),
        # With `== QUEUED`, SQLite would scan every queued job of a regrade.
        GradingJobRow.state.not_in((JobState.RUNNING, JobState.FAILED, JobState.DONE)),
        SubmissionRow.user_id.not_in(busy_user_ids),
    )
    jobs_by_user_id: dict[int, Job] = {}
    for row in transaction.session.execute(upload_query.limit(max_count)):
        jobs_by_user_id.setdefault(row.user_id, Job(*row))
    jobs = list(jobs_by_user_id.values())
    running_regrade_count = len(running_jobs) - len(busy_user_ids)
    regrade_count = min(max_count - len(jobs), max_regrade_count - running_regrade_count)
    if regrade_count > 0:
        regrade_query = ready_query.where(
            GradingJobRow.regrade_id.is_not(None), GradingJobRow.state == JobState.QUEUED
        )
        jobs += [
            Job(*row) for row in transaction.session.execute(regrade_query.limit(regrade_count))
        ]
    return jobs


def start_jobs(transaction: Transaction, jobs: Collection[Job]) -> None:
    """Count a try of each of `jobs` before it runs, so that a crash cannot repeat without end."""
    transaction.session.execute(
        update(GradingJobRow)
        .where(GradingJobRow.id.in_([job.id for job in jobs]))
        .values(state=JobState.RUNNING, try_count=GradingJobRow.try_count + 1)
    )


def recover_interrupted_jobs(
    transaction: Transaction, assignment_ids: Collection[int], running_jobs: Collection[Job]
) -> None:
    """Enqueue or fail each job of `assignment_ids` that started and is not in `running_jobs`."""
    query = _select_jobs(assignment_ids).where(
        GradingJobRow.state == JobState.RUNNING,
        GradingJobRow.id.not_in([job.id for job in running_jobs]),
    )
    for job in [Job(*row) for row in transaction.session.execute(query)]:
        row = transaction.session.get_one(GradingJobRow, job.id)
        if row.try_count < MAX_TRY_COUNT:
            row.state = JobState.QUEUED
        else:
            compiled = transaction.get_assignment_by_id(job.assignment_id).compiled
            result = create_not_graded_result(compiled, FailureCause.GRADER, _INTERRUPTED_REASON)
            finish_job(transaction, job, result)


def load_job_input(transaction: Transaction, job: Job) -> JobInput:
    assignment = transaction.get_assignment_by_id(job.assignment_id)
    files = load_files(transaction.session, job.submission_id)
    return JobInput(assignment, files, get_allocated_version(transaction, assignment, job.user_id))


def finish_job(transaction: Transaction, job: Job, result: GradingResult, error: str = "") -> None:
    """Store `result` for `job`, and retry or fail the job if the grader failed.

    `error` is a cause of that failure which only staff may read.
    """
    session = transaction.session
    row = session.get(GradingJobRow, job.id)
    if row is None:  # its regrade was discarded
        return
    assignment = transaction.get_assignment_by_id(job.assignment_id)
    has_failed = result.failure_cause is FailureCause.GRADER
    if job.regrade_id is None:
        record_results(
            transaction, assignment, [(job.submission_id, result)], ChangeCause.SUBMISSION
        )
        demote_weaker_draft(transaction, assignment, job.user_id)
    if has_failed:
        row.error = error or result.failure_reason
        row.state = JobState.QUEUED if row.try_count < MAX_TRY_COUNT else JobState.FAILED
        row.available_at = transaction.now + (0 if job.regrade_id else RETRY_DELAY_SECONDS)
    elif job.regrade_id is not None:
        (result_id,) = insert_results(session, [(job.submission_id, result)], transaction.now)
        row.state, row.result_id = JobState.DONE, result_id
    elif result.fingerprint != assignment.compiled.fingerprint:  # it was revised meanwhile
        row.state, row.try_count = JobState.QUEUED, 0
    else:
        session.delete(row)


def _select_jobs(
    assignment_ids: Collection[int],
) -> Select[int, int, int, int, SubmissionSource, int | None]:
    """Return the query for the fields of `Job`, in `assignment_ids`."""
    columns = (
        GradingJobRow.id,
        GradingJobRow.submission_id,
        SubmissionRow.assignment_id,
        SubmissionRow.user_id,
        SubmissionRow.source,
        GradingJobRow.regrade_id,
    )
    query = select(*columns).join_from(GradingJobRow, SubmissionRow)
    return query.where(_build_assignment_filter(assignment_ids))


def _build_upload_filter(transaction: Transaction, assignment_id: int) -> ColumnElement[bool]:
    """Return the condition for the jobs of uploads to `assignment_id` that the actor may see."""
    require_any_section(transaction, Permission.GRADE)
    return (
        _build_assignment_filter([assignment_id])
        & GradingJobRow.regrade_id.is_(None)
        & build_student_filter(transaction, Permission.GRADE, SubmissionRow.user_id)
    )


def _build_assignment_filter(assignment_ids: Collection[int]) -> ColumnElement[bool]:
    # The addition makes SQLite start from the few jobs, not from an index of all submissions.
    return (SubmissionRow.assignment_id + 0).in_(assignment_ids)
