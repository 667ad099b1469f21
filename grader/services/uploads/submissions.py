"""Accept the work that a student submits to the service. It is stored with its grading job."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import func, select, update

from grader.engine.submission.files import Files
from grader.engine.submission.upload import compute_submission_digest, unpack_files
from grader.errors import InvalidRequestError, InvalidSubmissionError, PermissionDeniedError
from grader.gradebook.upload_rules import uses_attempt
from grader.model.attempts import Attempt, JobState, SubmissionSource
from grader.model.lms import Lms
from grader.model.policy import SubmissionPolicy
from grader.services.accounts.allocations import get_or_allocate_version
from grader.services.catalog import CourseAssignment
from grader.services.transaction import Transaction
from grader.storage.files import attach_files, compute_files_digest, store_blobs
from grader.storage.policies import load_policies
from grader.storage.results import load_attempts
from grader.storage.schema.grades import GradeRow
from grader.storage.schema.jobs import GradingJobRow
from grader.storage.schema.submissions import SubmissionFileRow, SubmissionRow

CLOSED_MESSAGE = "This assignment has closed, so no more work can be handed in."
NOT_OPEN_MESSAGE = "This assignment is not open yet."
TIME_UP_MESSAGE = "Your time is up, so no more work can be handed in."
# These limits are for one student in one assignment.
MAX_PENDING_COUNT = 3
MAX_SUBMISSION_COUNT = 500
MAX_TOTAL_BYTES = 256 * 2**20


class NotStartedError(PermissionDeniedError):
    """A request for any part of a timed assignment, from a student who has not started it."""


class Upload(NamedTuple):
    files: Files
    digest: str
    arrived_at: float
    source: SubmissionSource


class AttemptQuota(NamedTuple):
    policy: SubmissionPolicy
    used_count: int  # includes submissions that await grading
    pending_count: int

    @property
    def has_attempts_left(self) -> bool:
        return not self.policy.max_attempts or self.used_count < self.policy.max_attempts

    def get_refusal(self, time: float) -> str:
        """Return why work that arrives at `time` is refused, or "" if it is accepted."""
        if not self.policy.has_opened(time):
            return "This assignment is not open."
        if self.policy.has_ended(time):
            return get_ended_message(self.policy, time)
        return "" if self.has_attempts_left else "You have no attempts left."


def get_ended_message(policy: SubmissionPolicy, time: float) -> str:
    """Return why `policy`, which has ended by `time`, accepts no more work."""
    return CLOSED_MESSAGE if policy.has_closed(time) else TIME_UP_MESSAGE


def create_upload(
    files: Files, arrived_at: float, source: SubmissionSource = SubmissionSource.UPLOAD
) -> Upload:
    """Return `files` with their digest. Raise InvalidRequestError if they are empty or corrupt.

    This decompresses zips, so call it before the write transaction for files from a student.
    """
    try:
        contents, read_errors = unpack_files(files)
    except InvalidSubmissionError as error:
        contents, read_errors = {}, [str(error)]
    if not any(content.strip() for content in contents.values()):
        reason = read_errors[0] if read_errors else "What you sent is empty."
        raise InvalidRequestError(f"{reason} This cost no attempt.")
    return Upload(files, compute_submission_digest(contents), arrived_at, source)


def submit_upload(transaction: Transaction, assignment: CourseAssignment, upload: Upload) -> int:
    """Store `upload` as the actor's work for `assignment`, and return the submission's id.

    Raise InvalidRequestError if it arrived outside the dates, or is past one of the limits.
    """
    user_id = get_student_id(transaction)
    policy = load_open_policy(transaction, assignment, upload.arrived_at)
    attempts = load_attempts(transaction.session, assignment.id, [user_id])[user_id]
    quota = load_quota(transaction, assignment.id, user_id, policy, attempts)
    if refusal := quota.get_refusal(upload.arrived_at):
        raise InvalidRequestError(refusal)
    if quota.pending_count >= MAX_PENDING_COUNT:
        raise InvalidRequestError("Your earlier work is still being graded. Wait for it.")
    _check_storage_limits(transaction, assignment.id, user_id, upload.files)
    get_or_allocate_version(transaction, assignment, user_id)
    return store_submission(
        transaction, assignment.id, user_id, upload, policy.is_late(upload.arrived_at)
    )


def get_student_id(transaction: Transaction) -> int:
    """Return the actor's user id. Raise PermissionDeniedError unless they are a student."""
    actor = transaction.actor
    if actor.user_id is None or not actor.is_student:
        raise PermissionDeniedError("Staff hand nothing in. To try it, use a student's link.")
    return actor.user_id


def load_own_policy(transaction: Transaction, assignment: CourseAssignment) -> SubmissionPolicy:
    user_id = get_student_id(transaction)
    return load_policies(transaction.session, assignment.id, [user_id])[user_id]


def load_open_policy(
    transaction: Transaction, assignment: CourseAssignment, time: float
) -> SubmissionPolicy:
    """Return the actor's policy, if they may see the contents of `assignment` at `time`.

    Raise PermissionDeniedError before it opens. If it has a time limit, raise NotStartedError until
    they start it, or else have a grade in it that is released.
    """
    policy = load_own_policy(transaction, assignment)
    if not policy.has_opened(time):
        raise PermissionDeniedError(NOT_OPEN_MESSAGE)
    if policy.needs_start:
        grade_row = transaction.session.get(GradeRow, (assignment.id, get_student_id(transaction)))
        if grade_row is None or not policy.is_released(time):
            raise NotStartedError("This assignment has a time limit, and you have not started it.")
    return policy


def load_quota(
    transaction: Transaction,
    assignment_id: int,
    user_id: int,
    policy: SubmissionPolicy,
    attempts: Sequence[Attempt],
) -> AttemptQuota:
    """Return the quota of `user_id`, whose graded submissions to `assignment_id` are `attempts`."""
    pending_rows = transaction.session.execute(
        select(SubmissionRow.digest, SubmissionRow.source).where(
            SubmissionRow.assignment_id == assignment_id,
            SubmissionRow.user_id == user_id,
            SubmissionRow.result_id.is_(None),
        )
    ).all()
    digests = {attempt.digest for attempt in attempts if uses_attempt(attempt)}
    digests |= {row.digest for row in pending_rows if row.source is not SubmissionSource.DRAFT}
    return AttemptQuota(policy, len(digests), len(pending_rows))


def store_submission(
    transaction: Transaction,
    assignment_id: int,
    user_id: int,
    upload: Upload,
    is_late: bool = False,
) -> int:
    """Store and enqueue `upload` for `user_id` in `assignment_id` with no check; return its id."""
    session = transaction.session
    (stored_files,) = store_blobs(session, [upload.files])
    submission = SubmissionRow(
        assignment_id=assignment_id,
        user_id=user_id,
        source=upload.source,
        lms=Lms.DIRECTORY,
        files_digest=compute_files_digest(stored_files),
        digest=upload.digest,
        rank=_reserve_rank(transaction, assignment_id, user_id, upload.arrived_at),
        submitted_at=upload.arrived_at,
        is_late=is_late or None,
    )
    session.add(submission)
    session.flush()
    attach_files(session, {submission.id: stored_files})
    job = GradingJobRow(
        submission_id=submission.id, state=JobState.QUEUED, available_at=transaction.now
    )
    session.add(job)
    return submission.id


def _reserve_rank(
    transaction: Transaction, assignment_id: int, user_id: int, arrived_at: float
) -> int:
    """Return the rank of a submission that arrived at `arrived_at`.

    Threads can store submissions out of order, so any that arrived later is moved above it.
    """
    session = transaction.session
    is_own = (SubmissionRow.assignment_id == assignment_id) & (SubmissionRow.user_id == user_id)
    rank = max(session.scalar(select(func.max(SubmissionRow.rank)).where(is_own)) or 0, 0) + 1
    session.execute(
        update(SubmissionRow)
        .where(is_own, SubmissionRow.submitted_at > arrived_at, SubmissionRow.rank > 0)
        .values(rank=SubmissionRow.rank + rank)
    )
    return rank


def _check_storage_limits(
    transaction: Transaction, assignment_id: int, user_id: int, files: Files
) -> None:
    """Raise InvalidRequestError if `files` take `user_id` past a limit for `assignment_id`."""
    submission_count, stored_bytes = transaction.session.execute(
        select(func.count(SubmissionRow.id.distinct()), func.total(SubmissionFileRow.size))
        .join_from(SubmissionRow, SubmissionFileRow)
        .where(SubmissionRow.assignment_id == assignment_id, SubmissionRow.user_id == user_id)
    ).one()
    total_bytes = stored_bytes + sum(file.size for file in files.values())
    if submission_count >= MAX_SUBMISSION_COUNT or total_bytes > MAX_TOTAL_BYTES:
        raise InvalidRequestError(
            f"One student may send {MAX_SUBMISSION_COUNT} uploads and {MAX_TOTAL_BYTES // 2**20} "
            "MiB in all. Tell your instructor."
        )
