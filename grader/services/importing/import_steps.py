"""The two steps of an import that write to the database: preparing it, and storing its results."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import select

from grader.errors import GraderError
from grader.gradebook.upload_rules import screen_result
from grader.model.grades import ChangeCause, GradeStatus
from grader.model.results import GradingResult, Status
from grader.services.accounts.allocations import (
    bind_version,
    import_version_list,
    record_issued_versions,
)
from grader.services.assignments import activate_assignment
from grader.services.catalog import CourseAssignment
from grader.services.grades.override_file import (
    check_override_file,
    find_seen_digests,
    import_override_file,
)
from grader.services.grades.results import record_results
from grader.services.importing.download_grading import create_attempt
from grader.services.importing.import_attempts import (
    IncomingAttempt,
    StoredAttempts,
    store_attempts,
)
from grader.services.importing.import_grading import (
    GradedUpload,
    GradingInput,
    list_outdated_submissions,
)
from grader.services.importing.import_people import (
    UploadOwner,
    move_stray_submission,
    resolve_owners,
)
from grader.services.importing.import_request import ImportRequest
from grader.services.outputs.gradebook_export import (
    find_replaceable_user_ids,
    load_gradebook_export,
)
from grader.services.outputs.output_directory import (
    check_output_directory,
    get_output_directory,
)
from grader.services.renames import rename_result
from grader.services.transaction import Transaction
from grader.storage.schema.grades import GradeRow


class PreparedImport(NamedTuple):
    assignment: CourseAssignment
    owners: list[list[UploadOwner]]  # of each upload
    notices: list[str]


class GradedImport(NamedTuple):
    uploads: list[GradedUpload]
    regrades: Mapping[GradingInput, GradingResult]  # for stored submissions that are outdated


def prepare_import(transaction: Transaction, request: ImportRequest) -> PreparedImport:
    """Store what grading `request` depends on: the revision, the people and their versions."""
    options = request.options
    assignment = _activate_in_output_directory(transaction, request)
    check_output_directory(transaction, assignment.slug, request.output_directory)
    owners, notices = resolve_owners(transaction, assignment, request)
    find_replaceable_user_ids(transaction, options.replace_marks, assignment.slug)
    if options.versions:
        import_version_list(transaction, assignment, Path(options.versions))
    check_override_file(transaction, assignment, request.override_file)
    if options.as_version:
        for owner in chain.from_iterable(owners):
            bind_version(transaction, assignment, owner.user_id, options.as_version)
    return PreparedImport(assignment, owners, notices)


def _activate_in_output_directory(
    transaction: Transaction, request: ImportRequest
) -> CourseAssignment:
    """Activate the assignment of `request`. Raise GraderError if its files belong elsewhere."""
    offering, slug = request.offering, request.content.compiled.id
    requested_directory = request.output_directory.resolve()
    is_served = requested_directory != offering.data_directory.resolve()
    assignment = activate_assignment(
        transaction,
        request.content,
        slug if is_served else ".",
        is_course_explicit=bool(request.options.course),
        rereads_override_file=True,
    )
    directory = get_output_directory(offering, transaction, assignment.id)
    if directory.resolve() != requested_directory:
        raise GraderError(
            f"{offering.data_directory} is served, and keeps the results of {slug} in {directory}. "
            "Nothing was changed; give that as --out, or a folder outside it."
        )
    return assignment


def store_import(
    transaction: Transaction,
    request: ImportRequest,
    prepared: PreparedImport,
    graded: GradedImport,
) -> StoredAttempts:
    """Store the attempts and results in `graded`, and the overrides of `request`."""
    assignment, download = prepared.assignment, request.download
    incoming = list(_iter_incoming_attempts(transaction, request, prepared, graded.uploads))
    _check_answers_exist(transaction, assignment, incoming, request.source_path)
    seen_digests = find_seen_digests(transaction, assignment, request.override_file)
    failure_reasons = _record_regrades(transaction, assignment, graded.regrades)
    if request.options.student:
        move_stray_submission(transaction, assignment, request, incoming[0])
    stored = store_attempts(transaction, assignment, incoming, download.is_single_submission)
    stored.failure_reasons.update(failure_reasons)
    import_override_file(transaction, assignment, request.override_file, seen_digests)
    labels = {result.version for result in graded.regrades.values()}
    labels.update(upload.result.version for upload in graded.uploads)
    record_issued_versions(transaction, assignment, labels)
    return stored


def _record_regrades(
    transaction: Transaction,
    assignment: CourseAssignment,
    regrades: Mapping[GradingInput, GradingResult],
) -> dict[str, str]:
    """Give each outdated submission its result in `regrades`, if that has one for it.

    Return, by digest, the reason of each failure for which a submission keeps its earlier result.
    """
    outdated = list_outdated_submissions(transaction, assignment) if regrades else []
    results_by_cause = defaultdict(list)
    for submission in outdated:
        if result := regrades.get(submission.grading_input):
            is_revised = submission.fingerprint != result.fingerprint
            cause = ChangeCause.REVISION if is_revised else ChangeCause.REGRADE
            label = submission.grading_input.allocation.label
            result = screen_result(assignment.compiled, result, submission.source, label)
            results_by_cause[cause].append((submission.id, result))
    kept_ids = set()
    for cause, results in results_by_cause.items():
        kept_ids |= record_results(transaction, assignment, results, cause)
    return {
        submission.digest: regrades[submission.grading_input].failure_reason
        for submission in outdated
        if submission.id in kept_ids
    }


def _iter_incoming_attempts(
    transaction: Transaction,
    request: ImportRequest,
    prepared: PreparedImport,
    graded_uploads: Sequence[GradedUpload],
) -> Iterator[IncomingAttempt]:
    """Yield an attempt for each owner of each of `graded_uploads`, in the download's order."""
    download = request.download
    lateness = {}  # which Moodle's worksheet has, and its download does not
    if export := load_gradebook_export(transaction, prepared.assignment.id):
        rows = zip(export.user_ids, export.gradebook.rows, strict=True)
        lateness = {user_id: row.is_late for user_id, row in rows}
    for upload, owners, graded in zip(
        download.uploads, prepared.owners, graded_uploads, strict=True
    ):
        result = rename_result(graded.result, prepared.assignment.compiled.renamed_exercise_ids)
        attempt = create_attempt(download.lms, upload, result, request.options)
        for owner in owners:
            owner_attempt = replace(
                attempt,
                digest=attempt.digest or graded.files_digest,
                files_digest=graded.files_digest,
                identity_id=owner.identity_id,
                source_path=request.source_path,
                is_late=lateness.get(owner.user_id) if upload.is_late is None else upload.is_late,
            )
            yield IncomingAttempt(owner.user_id, owner_attempt, graded)


def _check_answers_exist(
    transaction: Transaction,
    assignment: CourseAssignment,
    incoming: Sequence[IncomingAttempt],
    source_path: str,
) -> None:
    """Raise GraderError if `incoming` would take most students' points by answering nothing."""
    blank_ids = {
        item.user_id
        for item in incoming
        if all(exercise.status is Status.MISSING for exercise in item.attempt.result.exercises)
    }
    if len(blank_ids) < 2:
        return
    query = select(GradeRow.user_id).where(
        GradeRow.assignment_id == assignment.id,
        GradeRow.status == GradeStatus.GRADED,
        GradeRow.score != 0,
    )
    scored_ids = set(transaction.session.scalars(query))
    affected_count = len(blank_ids & scored_ids)
    if affected_count > 1 and 2 * affected_count > len(scored_ids):
        raise GraderError(
            f"In {source_path}, {affected_count} of the {len(scored_ids)} students who have marks "
            f"answer no exercise of {assignment.slug}. Is it another assignment's download? "
            "Nothing was changed. If it is the right one, grade it into a new --out folder."
        )
