"""Grade a download and the outdated stored submissions, outside any write transaction."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from sqlalchemy import select

from grader import __version__
from grader.engine.submission.files import File, Files
from grader.engine.versions import VersionGrader
from grader.model.attempts import SubmissionSource
from grader.model.results import FailureCause, GradingResult
from grader.model.versions import AllocatedVersion, select_version
from grader.services.accounts.allocations import load_allocated_versions
from grader.services.catalog import CourseAssignment
from grader.services.importing.download_grading import ProgressCallback
from grader.services.offering import Offering
from grader.services.transaction import Transaction
from grader.storage.files import StoredFile, compute_files_digest, load_files, store_blobs
from grader.storage.migrations.fingerprints import compute_legacy_submission_hash
from grader.storage.schema.submissions import GradingResultRow, SubmissionRow

_MAX_BUFFERED_UPLOAD_BYTES = 16 * 2**20
_MAX_LOADED_SUBMISSION_BYTES = 64 * 2**20


class GradingInput(NamedTuple):
    """All that decides a result, besides the assignment."""

    files_digest: str
    allocation: AllocatedVersion


class GradedUpload(NamedTuple):
    result: GradingResult
    files: list[StoredFile]  # whose blobs are stored
    files_digest: str
    legacy_hash: str  # "" unless a stored result may have only this hash


class OutdatedSubmission(NamedTuple):
    id: int
    source: SubmissionSource
    digest: str
    fingerprint: str  # of its result
    grading_input: GradingInput
    files_submission_id: int  # the oldest submission that has those files


def store_graded_uploads(
    offering: Offering,
    uploads: Sequence[Files],
    results: Iterator[tuple[int, GradingResult]],
    needs_legacy_hash: bool,
) -> list[GradedUpload]:
    """Store the blobs of `uploads` as `results` yields their indices, and return them in order.

    The blobs are written in batches, so that memory does not grow with the class, and each item of
    `uploads` is emptied afterwards. A blob has no effect until a submission refers to it.
    """
    graded: dict[int, GradedUpload] = {}
    buffered: dict[int, GradingResult] = {}
    buffered_bytes = 0
    for index, result in results:
        buffered[index] = result
        buffered_bytes += sum(file.size for file in uploads[index].values())
        is_last = len(graded) + len(buffered) == len(uploads)
        if is_last or buffered_bytes > _MAX_BUFFERED_UPLOAD_BYTES:
            graded |= _store_batch(offering, uploads, buffered, needs_legacy_hash)
            buffered, buffered_bytes = {}, 0
    return [graded[index] for index in range(len(uploads))]


def cache_contents(files: Files) -> Files:
    """Return `files`, each read at most once, so that what is stored is what was graded."""
    return {name: File(file.size, cache(file.read)) for name, file in files.items()}


def report_progress(
    results: Iterator[tuple[int, GradingResult]],
    total_count: int,
    on_progress: ProgressCallback | None,
) -> Iterator[tuple[int, GradingResult]]:
    """Yield `results`, and tell `on_progress` how many of `total_count` are done."""
    for completed_count, item in enumerate(results, 1):
        yield item
        if on_progress:
            on_progress(completed_count, total_count)


def list_outdated_submissions(
    transaction: Transaction, assignment: CourseAssignment
) -> list[OutdatedSubmission]:
    """Return the submissions to `assignment` whose stored files need grading again.

    Their result is from another revision, release or version, or is a failure of the grader. Of a
    student's submissions of equal work, all are graded from the files that came last.
    """
    rows = transaction.session.execute(
        select(
            SubmissionRow.id,
            SubmissionRow.user_id,
            SubmissionRow.source,
            SubmissionRow.digest,
            SubmissionRow.files_digest,
            GradingResultRow.fingerprint,
            GradingResultRow.grader_version,
            GradingResultRow.failure_cause,
            GradingResultRow.version,
            GradingResultRow.stated_versions,
        )
        .join(GradingResultRow, GradingResultRow.id == SubmissionRow.result_id)
        .where(SubmissionRow.assignment_id == assignment.id)
        .order_by(SubmissionRow.id)
    ).all()
    stored_rows = [row for row in rows if row.files_digest]
    latest_files_digests = {(row.user_id, row.digest): row.files_digest for row in stored_rows}
    oldest_ids = {row.files_digest: row.id for row in reversed(stored_rows)}
    allocations = load_allocated_versions(transaction, assignment)
    current_revision = assignment.compiled.fingerprint, __version__
    outdated = []
    for row in rows:
        files_digest = latest_files_digests.get((row.user_id, row.digest))
        allocation = allocations.get(row.user_id, AllocatedVersion())
        is_current = (
            (row.fingerprint, row.grader_version) == current_revision
            and row.failure_cause is not FailureCause.GRADER
            and row.version == select_version(row.stated_versions.split(), allocation)
        )
        if files_digest and not is_current:
            grading_input = GradingInput(files_digest, allocation)
            outdated.append(
                OutdatedSubmission(
                    row.id,
                    row.source,
                    row.digest,
                    row.fingerprint,
                    grading_input,
                    oldest_ids[files_digest],
                )
            )
    return outdated


def grade_stored_files(
    offering: Offering,
    grader: VersionGrader,
    submission_ids: dict[GradingInput, int],
    job_count: int | None,
    on_progress: ProgressCallback | None,
) -> dict[GradingInput, GradingResult]:
    """Return the result for each key of `submission_ids`, whose value has the files to grade."""
    pending = list(submission_ids)
    results: dict[GradingInput, GradingResult] = {}
    while pending:
        inputs, uploads, loaded_bytes = [], [], 0
        while pending and loaded_bytes < _MAX_LOADED_SUBMISSION_BYTES:
            with offering.begin_read() as transaction:
                inputs.append(pending.pop())
                uploads.append(load_files(transaction.session, submission_ids[inputs[-1]]))
            loaded_bytes += sum(file.size for file in uploads[-1].values())
        allocations = [grading_input.allocation for grading_input in inputs]
        for index, result in grader.grade_all(uploads, job_count, allocations):
            results[inputs[index]] = result
            if on_progress:
                on_progress(len(results), len(submission_ids))
    return results


def _store_batch(
    offering: Offering,
    uploads: Sequence[Files],
    results: dict[int, GradingResult],
    needs_legacy_hash: bool,
) -> dict[int, GradedUpload]:
    """Store and empty those of `uploads` whose indices are in `results`, and return them."""
    batch = [uploads[index] for index in results]
    hashes = [compute_legacy_submission_hash(files) if needs_legacy_hash else "" for files in batch]
    with offering.begin_write() as transaction:
        stored_uploads = store_blobs(transaction.session, batch)
    for files in batch:
        files.clear()
    return {
        index: GradedUpload(results[index], files, compute_files_digest(files), legacy_hash)
        for index, files, legacy_hash in zip(results, stored_uploads, hashes, strict=True)
    }
