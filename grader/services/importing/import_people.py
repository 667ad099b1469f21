"""Decide whose work each upload of an import is."""

from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import delete, func, select, update

from grader.gradebook.identity import IdentityIndex, create_query_identity, has_similar_name
from grader.gradebook.names import normalize_name
from grader.lms.files.archives import Upload
from grader.lms.files.gradebooks import read_gradebook
from grader.model.assignment import Assignment
from grader.model.grades import ChangeCause
from grader.model.lms import Lms
from grader.model.people import Identity
from grader.services.accounts.identities import (
    import_roster_rows,
    list_roster_rows,
    load_roster_index,
    resolve_submitters,
)
from grader.services.accounts.users import log_user_changes
from grader.services.catalog import CourseAssignment
from grader.services.grades.grade_refresh import invalidate_grades
from grader.services.importing.import_attempts import IncomingAttempt
from grader.services.importing.import_request import ImportRequest
from grader.services.locations import find_data_directory
from grader.services.offering import Offering
from grader.services.outputs.gradebook_export import (
    discard_gradebook_export,
    store_gradebook_export,
)
from grader.services.run_options import RunOptions
from grader.services.transaction import Transaction
from grader.storage.people import convert_identity_row, get_namespace, load_users
from grader.storage.schema.people import EnrollmentRow, ExternalIdentityRow
from grader.storage.schema.submissions import SubmissionRow
from grader.util.paths import DATABASE_FILENAME


class UploadOwner(NamedTuple):
    user_id: int
    identity_id: int  # under which the upload came; a group's, for each of its members


def build_class_index(assignment: Assignment, options: RunOptions) -> IdentityIndex:
    """Return the students listed in the gradebook of `options`, or else in its database."""
    if options.gradebook:
        titles = [assignment.id, assignment.title]
        gradebook = read_gradebook(Path(options.gradebook), titles, options.column)
        return IdentityIndex([row.identity] for row in list_roster_rows(gradebook))
    assert options.out
    data_directory = find_data_directory(Path(options.out))
    if not (data_directory / DATABASE_FILENAME).is_file():
        return IdentityIndex()
    with closing(Offering(data_directory)) as offering, offering.begin_read() as transaction:
        return load_roster_index(transaction, assignment.id)


def resolve_owners(
    transaction: Transaction, assignment: CourseAssignment, request: ImportRequest
) -> tuple[list[list[UploadOwner]], list[str]]:
    """Store the people of `request`. Return the owners of each of its uploads, and notices."""
    notices, student_query = [], request.options.student
    if request.gradebook:
        roster = import_roster_rows(transaction, assignment, list_roster_rows(request.gradebook))
        store_gradebook_export(transaction, assignment, request.gradebook, roster.user_ids)
        notices += roster.notices
    elif request.roster_rows:
        notices += import_roster_rows(transaction, assignment, request.roster_rows).notices
        discard_gradebook_export(transaction, assignment)
    identities_by_upload = [
        [create_query_identity(student_query)]
        if student_query
        else _list_identities(transaction, request, upload)
        for upload in request.download.uploads
    ]
    identities = list(chain.from_iterable(identities_by_upload))
    resolved = resolve_submitters(transaction, assignment, identities, bool(student_query))
    submitters = iter(resolved.submitters)
    owners_by_upload = [
        [
            UploadOwner(user_id, submitter.identity_id)
            for submitter in islice(submitters, len(upload_identities))
            for user_id in submitter.user_ids
        ]
        for upload_identities in identities_by_upload
    ]
    return owners_by_upload, list(dict.fromkeys(notices + resolved.notices))


def move_stray_submission(
    transaction: Transaction,
    assignment: CourseAssignment,
    request: ImportRequest,
    incoming: IncomingAttempt,
) -> None:
    """Give the student of `incoming` the same file, if it was stored under its own name before.

    Graded without --student, that file made a student of its name, who is removed if that was all.
    """
    session = transaction.session
    (identity,) = _list_identities(transaction, request, request.download.uploads[0])
    if identity.lms is not Lms.DIRECTORY:
        return
    stray = session.execute(
        select(SubmissionRow.id, SubmissionRow.user_id, SubmissionRow.identity_id)
        .join(ExternalIdentityRow, ExternalIdentityRow.id == SubmissionRow.identity_id)
        .where(
            ExternalIdentityRow.namespace == get_namespace(identity, assignment.slug),
            ExternalIdentityRow.value == identity.person.id,
            SubmissionRow.assignment_id == assignment.id,
            SubmissionRow.files_digest == incoming.upload.files_digest,
            SubmissionRow.user_id != incoming.user_id,
        )
    ).first()
    if stray is None:
        return
    max_rank = session.scalar(
        select(func.max(SubmissionRow.rank)).filter_by(
            assignment_id=assignment.id, user_id=incoming.user_id
        )
    )
    session.execute(
        update(SubmissionRow)
        .filter_by(id=stray.id)
        .values(
            user_id=incoming.user_id,
            identity_id=incoming.attempt.identity_id,
            rank=(max_rank or 0) + 1,
        )
    )
    user_ids = [stray.user_id, incoming.user_id]
    invalidate_grades(transaction, assignment.id, user_ids, ChangeCause.SUBMISSION)
    _discard_unused_identity(transaction, stray.identity_id, stray.user_id)


def _discard_unused_identity(transaction: Transaction, identity_id: int, user_id: int) -> None:
    """Delete `identity_id` if no submission has it, and remove `user_id` if it was all they had."""
    session = transaction.session
    if session.scalar(select(SubmissionRow.id).filter_by(identity_id=identity_id).limit(1)):
        return
    session.execute(delete(ExternalIdentityRow).filter_by(id=identity_id))
    user = load_users(session, [user_id])[user_id]
    if not (user.identities or user.is_listed or user.has_link):
        enrollments = update(EnrollmentRow).filter_by(user_id=user_id)
        session.execute(enrollments.values(removed_at=transaction.now))
        log_user_changes(transaction, [(user_id, "Removed: their file was another student's.")])


def _list_identities(
    transaction: Transaction, request: ImportRequest, upload: Upload
) -> list[Identity]:
    """Return the submitters whom the name of `upload` states, without regard to --student."""
    download = request.download
    identities = [Identity(download.lms, person) for person in upload.people]
    may_be_chance = download.is_single_submission and not upload.is_late
    if may_be_chance and _is_false_canvas_name(transaction, identities[0]):
        return [create_query_identity(Path(request.source_path).stem)]
    return identities


def _is_false_canvas_name(transaction: Transaction, identity: Identity) -> bool:
    """Return whether the Canvas id of `identity` is that of someone with another name.

    `hw_412_999_x.py` looks like Canvas's, but is not the work of its student 412.
    """
    person = identity.person
    if identity.lms is not Lms.CANVAS or not person.name:
        return False
    rows = transaction.session.execute(
        select(ExternalIdentityRow.__table__).filter_by(value=person.id)
    )
    stored = (convert_identity_row(row).identity for row in rows)
    known = [other for other in stored if other.lms is Lms.CANVAS and other.person.name]
    return bool(known) and not any(
        has_similar_name(person, other) or normalize_name(other.group) == person.name
        for other in known
    )
