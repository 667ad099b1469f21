"""Import a legacy record's attempts and pending uploads, and verify what was stored."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from sqlalchemy import func, select

from grader.engine.submission.files import Files
from grader.engine.submission.upload import compute_submission_digest, unpack_files
from grader.errors import GraderError, InvalidSubmissionError
from grader.model.attempts import JobState, SubmissionSource
from grader.model.lms import Lms
from grader.model.results import FailureCause
from grader.storage.bulk import get_next_id, insert_rows, iter_chunks
from grader.storage.files import attach_files, compute_files_digest, load_files, store_blobs
from grader.storage.migrations.legacy.context import ImportContext
from grader.storage.migrations.legacy.rows import LegacyAttempt
from grader.storage.results import insert_results, load_results, set_current_results
from grader.storage.schema.jobs import GradingJobRow
from grader.storage.schema.submissions import SubmissionRow

_SOURCES_BY_PATH = {
    "the service": SubmissionSource.UPLOAD,
    "a draft at closing": SubmissionSource.DRAFT,
}


def import_attempts(context: ImportContext) -> None:
    """Store each attempt of `context.record` for each of its students, with its result.

    Raise GraderError if one cannot be read back as it was.
    """
    session = context.session
    for attempts in iter_chunks(_order_attempts(context)):
        pairs = [
            (submission_id, attempt.result.to_model())
            for attempt in attempts
            for submission_id in _store_attempt(context, attempt)
        ]
        result_ids = insert_results(session, pairs, context.now)
        submission_ids = [submission_id for submission_id, _ in pairs]
        set_current_results(session, dict(zip(submission_ids, result_ids, strict=True)))
        stored_results = load_results(session, result_ids)
        if [stored_results[result_id] for result_id in result_ids] != [item for _, item in pairs]:
            raise _create_verification_error(context, "a result")


def import_pending_uploads(context: ImportContext) -> None:
    """Store and enqueue each upload of `context.record` that was acknowledged but not graded."""
    session = context.session
    for upload in context.record.uploads:
        user_id = context.get_user_id(upload.uploader.identity.key)
        digest = upload.files_key
        with suppress(InvalidSubmissionError):  # grading will report the cause
            contents, _ = unpack_files(context.record.read_files(upload.files_key))
            digest = compute_submission_digest(contents)
        max_rank = session.scalar(
            select(func.max(SubmissionRow.rank)).filter_by(
                assignment_id=context.assignment_id, user_id=user_id
            )
        )
        values = {
            "source": _SOURCES_BY_PATH[upload.source_path],
            "lms": Lms.DIRECTORY,
            "digest": digest,
            "rank": max(max_rank or 0, 0) + 1,
            "submitted_at": upload.submitted_at,
        }
        submission_ids = _store_submission(context, [user_id], upload.files_key, values)
        _enqueue_submissions(context, submission_ids)


def _order_attempts(context: ImportContext) -> list[LegacyAttempt]:
    """Return each student's first attempt in the order of the submitters, and then the others.

    Files list students by their first submission, so this keeps the order that they had.
    """
    first_attempts, later_attempts = [], []
    seen_ids: set[int] = set()
    for attempt in context.record.attempts:
        owner_ids = _get_owner_ids(context, attempt)
        if seen_ids.isdisjoint(owner_ids):
            first_attempts.append(attempt)
        else:
            later_attempts.append(attempt)
        seen_ids.update(owner_ids)
    positions = {item.identity.key: index for index, item in enumerate(context.record.submitters)}
    first_attempts.sort(key=lambda attempt: positions.get(attempt.submitter_key, 0))
    return first_attempts + later_attempts


def _store_attempt(context: ImportContext, attempt: LegacyAttempt) -> list[int]:
    """Store `attempt` without its result for each of its students, and return the new ids."""
    source = _SOURCES_BY_PATH.get(attempt.source_path, SubmissionSource.IMPORT)
    values = {
        "identity_id": context.users.identity_ids.get(attempt.submitter_key),
        "source": source,
        "lms": attempt.lms,
        "digest": attempt.digest,
        "rank": attempt.rank,
        "is_late": attempt.is_late,
        "lms_attempt_number": attempt.lms_attempt_number,
        "feedback_path": attempt.feedback_path,
        "manual_points": attempt.manual_points,
        "is_manual_grading_done": attempt.is_manual_grading_done,
    }
    if source is SubmissionSource.IMPORT:
        values |= {"source_path": attempt.source_path, "lms_timestamp": attempt.submitted_at}
    else:
        values["submitted_at"] = context.parse_time(attempt.submitted_at)
    user_ids = _get_owner_ids(context, attempt)
    submission_ids = _store_submission(context, user_ids, attempt.files_key, values)
    # The service tried such an upload again at each start.
    if (
        source is not SubmissionSource.IMPORT
        and attempt.result.failure_cause is FailureCause.GRADER
    ):
        _enqueue_submissions(context, submission_ids)
    return submission_ids


def _enqueue_submissions(context: ImportContext, submission_ids: Sequence[int]) -> None:
    context.session.add_all(
        GradingJobRow(submission_id=submission_id, state=JobState.QUEUED, available_at=context.now)
        for submission_id in submission_ids
    )


def _get_owner_ids(context: ImportContext, attempt: LegacyAttempt) -> list[int]:
    """Return the id of the student of `attempt`, or of each member of its group."""
    key = attempt.submitter_key
    return context.users.member_ids.get(key) or [context.get_user_id(key)]


def _store_submission(
    context: ImportContext, user_ids: Sequence[int], files_key: str, values: dict[str, Any]
) -> list[int]:
    """Store the files under `files_key`, if any, as a submission with `values` of each user.

    Return the id of each of `user_ids`' submissions. Raise GraderError if the files read back
    differently.
    """
    session = context.session
    files = context.record.read_files(files_key) if files_key else {}
    (stored_files,) = store_blobs(session, [files])
    values = values | {
        "assignment_id": context.assignment_id,
        "files_digest": compute_files_digest(stored_files) if files_key else "",
    }
    first_id = get_next_id(session, SubmissionRow.id)
    rows = [
        values | {"id": submission_id, "user_id": user_id}
        for submission_id, user_id in enumerate(user_ids, first_id)
    ]
    insert_rows(session, SubmissionRow, rows)
    submission_ids = [row["id"] for row in rows]
    attach_files(session, dict.fromkeys(submission_ids, stored_files))
    if _read_contents(load_files(session, first_id)) != _read_contents(files):
        raise _create_verification_error(context, "a student's file")
    return submission_ids


def _read_contents(files: Files) -> dict[str, bytes | None]:
    """Return the content of each of `files` by name, or None where it cannot be read."""
    contents: dict[str, bytes | None] = dict.fromkeys(files)
    for name, file in files.items():
        with suppress(InvalidSubmissionError):
            contents[name] = file.read()
    return contents


def _create_verification_error(context: ImportContext, subject: str) -> GraderError:
    return GraderError(
        f"{context.record.directory} could not be upgraded, because {subject} did not survive the "
        "copy. Nothing was changed."
    )
