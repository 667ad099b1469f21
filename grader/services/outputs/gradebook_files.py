"""Make the gradebook file for an export that staff upload to the service, and hand it out."""

from pathlib import Path
from time import monotonic, sleep
from typing import NamedTuple

from grader.errors import NotFoundError
from grader.gradebook.version_notices import MISSING_VERSION_LIST_NOTICE
from grader.lms.files.exports.filenames import LMS_FILENAMES
from grader.lms.files.gradebooks import read_gradebook
from grader.model.grades import Notice
from grader.services.access import require_class_wide_change
from grader.services.accounts.identities import import_roster_rows, list_roster_rows
from grader.services.actors import Actor
from grader.services.catalog import CourseAssignment
from grader.services.offering import Offering
from grader.services.outputs.gradebook_export import store_gradebook_export
from grader.services.outputs.output_directory import (
    LOCK_TIMEOUT_SECONDS,
    RunDetails,
    WrittenOutput,
    get_output_directory,
    write_locked_directory,
)
from grader.services.outputs.output_runs import get_last_change_id
from grader.services.run_options import RunOptions
from grader.services.transaction import Transaction
from grader.services.uploads.queued_work import list_queued_user_ids
from grader.storage.schema.exports import GradebookSummaryRow
from grader.util.locks import lock_directory

QUEUE_TIMEOUT_SECONDS = 20.0
_POLL_INTERVAL_SECONDS = 0.1


class OmittedStudent(NamedTuple):
    student: str  # their label
    reason: str


class GradebookExportSummary(NamedTuple):
    """What the last gradebook file of an assignment holds, and what to do with it."""

    created_at: float
    row_count: int  # the scores in it
    uploads: list[tuple[str, str]]  # each file's name and where to import it, in order
    omissions: list[OmittedStudent]  # those who have work, but no score in it
    notices: list[str]
    is_still_open: bool  # some students could still submit, so its scores would reveal the keys
    is_stale: bool  # a grade has changed since


def export_gradebook(
    offering: Offering,
    actor: Actor,
    slug: str,
    export_path: Path,
    column: str | None = None,
    replace_marks: bool = False,
    *,
    queue_timeout_seconds: float = QUEUE_TIMEOUT_SECONDS,
) -> GradebookExportSummary:
    """Write the output directory of `slug` with a gradebook file for the export at `export_path`.

    `column` names the assignment's column. `replace_marks` replaces scores that were entered in
    the LMS. A student whose work is still queued after `queue_timeout_seconds` is left out.
    Raise GraderError if the export cannot be used.
    """
    with offering.begin_read(actor) as transaction:
        require_class_wide_change(transaction)
        assignment = transaction.get_assignment(slug)
        directory = get_output_directory(offering, transaction, assignment.id)
    gradebook = read_gradebook(export_path, [slug, assignment.compiled.title], column)
    _wait_for_queued_work(offering, assignment.id, queue_timeout_seconds)
    with lock_directory(directory, LOCK_TIMEOUT_SECONDS):
        with offering.begin_write(actor) as transaction:
            roster = import_roster_rows(transaction, assignment, list_roster_rows(gradebook))
            store_gradebook_export(transaction, assignment, gradebook, roster.user_ids)
        options = RunOptions(gradebook=export_path, replace_marks=replace_marks)
        run = RunDetails(notices=[*map(Notice, [*gradebook.notices, *roster.notices])])
        written = write_locked_directory(offering, actor, slug, options, run)
        with offering.begin_write(actor) as transaction:
            row = transaction.session.merge(_create_summary_row(transaction, written))
            return _convert_summary_row(transaction, row)


def load_export_summary(
    transaction: Transaction, assignment: CourseAssignment
) -> GradebookExportSummary | None:
    """Return the summary of the last file that `export_gradebook` made for `assignment`, if any."""
    require_class_wide_change(transaction)
    row = transaction.session.get(GradebookSummaryRow, assignment.id)
    return _convert_summary_row(transaction, row) if row else None


def read_export_file(offering: Offering, actor: Actor, slug: str, file_name: str) -> bytes:
    """Return the file for the LMS `file_name` of the assignment `slug`. Raise NotFoundError."""
    with offering.begin_read(actor) as transaction:
        require_class_wide_change(transaction)
        directory = get_output_directory(offering, transaction, transaction.get_assignment(slug).id)
    if file_name not in LMS_FILENAMES or not (directory / file_name).is_file():
        raise NotFoundError("Make the gradebook file first.")
    return (directory / file_name).read_bytes()


def _wait_for_queued_work(offering: Offering, assignment_id: int, timeout_seconds: float) -> None:
    """Return once the users who now have queued work have none, or after `timeout_seconds`."""
    deadline = monotonic() + timeout_seconds
    with offering.begin_read() as transaction:
        pending_ids = list_queued_user_ids(transaction, assignment_id)
    while pending_ids and monotonic() < deadline:
        sleep(_POLL_INTERVAL_SECONDS)
        with offering.begin_read() as transaction:
            pending_ids &= list_queued_user_ids(transaction, assignment_id)


def _create_summary_row(transaction: Transaction, written: WrittenOutput) -> GradebookSummaryRow:
    assert written.gradebook_plan
    entries, grades = written.gradebook_plan.entries, written.assignment_grades
    # The page words each omission itself, and the service needs no list of versions.
    command_notices = {MISSING_VERSION_LIST_NOTICE, *(item.notice for item in entries.omissions)}
    return GradebookSummaryRow(
        assignment_id=written.snapshot.assignment.id,
        created_at=transaction.now,
        last_change_id=written.last_change_id,
        was_open=any(
            policy.has_opened(transaction.now) and not policy.has_closed(transaction.now)
            for policy in written.snapshot.policies
        ),
        row_count=len(entries.fractions),
        uploads=[list(step) for step in grades.lms_uploads],
        omissions=[[omission.student, omission.reason] for omission in entries.omissions],
        notices=[
            notice.page_text or notice.text
            for notice in grades.notices
            if notice not in command_notices
        ],
    )


def _convert_summary_row(
    transaction: Transaction, row: GradebookSummaryRow
) -> GradebookExportSummary:
    return GradebookExportSummary(
        created_at=row.created_at,
        row_count=row.row_count,
        uploads=[(filename, instructions) for filename, instructions in row.uploads],
        omissions=[OmittedStudent(student, reason) for student, reason in row.omissions],
        notices=row.notices,
        is_still_open=row.was_open,
        is_stale=get_last_change_id(transaction, row.assignment_id) != row.last_change_id,
    )
