"""Write every generated file of an assignment's output directory from the database.

The files are staged from one snapshot, outside any write transaction. The manifest then accepts
both the old and the new files while they are moved, so a kill at any point loses nothing.
"""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

import msgspec
from sqlalchemy import select

from grader.gradebook.record import StudentGrade
from grader.gradebook.version_notices import MISSING_VERSION_LIST_NOTICE
from grader.lms.files.exports.feedback_recipients import (
    FeedbackRecipients,
    Submitter,
    find_feedback_recipients,
)
from grader.lms.files.exports.feedback_zip import build_feedback_zips
from grader.lms.files.exports.filenames import (
    CHANGED_ZIP_FILENAME,
    FEEDBACK_ZIP_FILENAME,
    GRADEBOOK_FILENAME,
)
from grader.lms.files.exports.upload_steps import UploadStep, add_feedback_step
from grader.model.grades import AssignmentGrades, Notice
from grader.model.lms import Lms
from grader.model.result_json import serialize_grade, serialize_grades
from grader.reports.class_report import render_class_report
from grader.reports.csv_export import build_grades_csv
from grader.services.access import require_class_wide_change
from grader.services.actors import Actor
from grader.services.offering import Offering
from grader.services.outputs.gradebook_plan import (
    GradebookPlan,
    apply_gradebook_plan,
    plan_gradebook_files,
    record_gradebook_plan,
)
from grader.services.outputs.output_manifest import (
    GRADES_FILENAME,
    OVERRIDES_FILENAME,
    REPORT_FILENAME,
    RESULTS_FILENAME,
    OutputWriter,
    check_foreign_files,
    load_manifest,
    update_manifest,
)
from grader.services.outputs.output_pages import PageStager
from grader.services.outputs.output_runs import (
    NewChanges,
    load_new_changes,
    record_run,
    was_show_keys_given,
)
from grader.services.outputs.reports import ClassSnapshot, create_file_loader, load_class_snapshot
from grader.services.run_options import RunOptions
from grader.services.transaction import Transaction
from grader.storage.people import IdentityKind, convert_identity_row
from grader.storage.schema.content import AssignmentRow
from grader.storage.schema.people import ExternalIdentityRow, UserRow
from grader.storage.schema.submissions import SubmissionRow
from grader.util.json_bytes import encode_json
from grader.util.locks import lock_directory
from grader.util.safe_files import StagingDirectory
from grader.util.templates import render_template

LOCK_TIMEOUT_SECONDS = 120  # for another write of the same directory to end

# With no stored export to make the file from, its scores would be out of date.
_GRADEBOOK_REMOVED_MESSAGE = (
    f"{GRADEBOOK_FILENAME} was removed: give --gradebook to have it made anew."
)


class RunDetails(NamedTuple):
    """What the import that precedes a write adds to its files."""

    lms: Lms | None = None  # the source of its submissions; None if there was no import
    notices: Sequence[Notice] = ()
    graded_user_ids: Collection[int] = ()  # those whose work it imported


_NO_IMPORT = RunDetails()


class WrittenOutput(NamedTuple):
    assignment_grades: AssignmentGrades
    snapshot: ClassSnapshot
    gradebook_plan: GradebookPlan | None
    last_change_id: int  # the files reflect the audit log up to this entry


class _OutputInput(NamedTuple):
    """All that one write reads from the database, but for the submitted files."""

    snapshot: ClassSnapshot
    gradebook_plan: GradebookPlan | None
    recipients: FeedbackRecipients | None
    changes: NewChanges
    show_keys: bool


def get_output_directory(offering: Offering, transaction: Transaction, assignment_id: int) -> Path:
    row = transaction.session.get_one(AssignmentRow, assignment_id)
    return offering.data_directory / row.output_directory


def check_output_directory(transaction: Transaction, slug: str, output_directory: Path) -> None:
    """Raise GraderError if the files of `slug` would replace others' in `output_directory`."""
    check_foreign_files(output_directory, load_manifest(transaction, slug))


def write_output_files(
    offering: Offering,
    actor: Actor,
    slug: str,
    options: RunOptions,
    run: RunDetails = _NO_IMPORT,
    *,
    is_locked: bool = False,
) -> AssignmentGrades:
    """Write the output directory of the assignment `slug`, and return the whole class's grades.

    Of `options`, this uses `show_keys`, `replace_marks` and whether `gradebook` is set. With no
    import in `run`, the last write's `show_keys` is kept. It takes the directory's lock unless
    `is_locked` says that the caller holds it.
    """
    if is_locked:
        return write_locked_directory(offering, actor, slug, options, run).assignment_grades
    with offering.begin_read(actor) as transaction:
        require_class_wide_change(transaction)
        directory = get_output_directory(offering, transaction, transaction.get_assignment(slug).id)
    with lock_directory(directory, LOCK_TIMEOUT_SECONDS):
        return write_locked_directory(offering, actor, slug, options, run).assignment_grades


def write_locked_directory(
    offering: Offering, actor: Actor, slug: str, options: RunOptions, run: RunDetails = _NO_IMPORT
) -> WrittenOutput:
    """Do what `write_output_files` does, for a caller who holds the output directory's lock."""
    offering.refresh_remaining_grades()
    with offering.begin_read(actor) as transaction:
        require_class_wide_change(transaction)
        assignment_id = transaction.get_assignment(slug).id
        directory = get_output_directory(offering, transaction, assignment_id)
        if run.lms is None and was_show_keys_given(transaction, assignment_id):
            options = options._replace(show_keys=True)
        staging = StagingDirectory(directory, is_private=True)
        writer = OutputWriter(directory, load_manifest(transaction, slug), staging)
        output_input = _load_input(transaction, assignment_id, writer, options, run)
    with staging:
        assignment_grades = _stage_files(offering, writer, output_input, run)
        old_manifest, new_manifest = writer.old_manifest, writer.new_manifest
        with offering.begin_write(actor) as transaction:
            update_manifest(transaction, assignment_id, old_manifest, old_manifest | new_manifest)
            if output_input.gradebook_plan:
                record_gradebook_plan(transaction, assignment_id, output_input.gradebook_plan)
        writer.commit()
    # Only now have the changes been shown, so after an earlier kill they are listed again.
    with offering.begin_write(actor) as transaction:
        update_manifest(transaction, assignment_id, old_manifest | new_manifest, new_manifest)
        record_run(transaction, assignment_id, output_input.changes, show_keys=options.show_keys)
    return WrittenOutput(
        assignment_grades=assignment_grades,
        snapshot=output_input.snapshot,
        gradebook_plan=output_input.gradebook_plan,
        last_change_id=output_input.changes.last_change_id,
    )


def _load_input(
    transaction: Transaction,
    assignment_id: int,
    writer: OutputWriter,
    options: RunOptions,
    run: RunDetails,
) -> _OutputInput:
    """Return the input of a write of `assignment_id`, with a page path in each grade."""
    snapshot = load_class_snapshot(transaction, transaction.get_assignment_by_id(assignment_id))
    allocator = writer.create_path_allocator()
    students = [
        StudentGrade(record, grade._replace(feedback_page=allocator.allocate_path(grade.person.id)))
        for record, grade in snapshot.students
    ]
    snapshot = snapshot._replace(students=students)
    if plan := plan_gradebook_files(transaction, snapshot, options, set(run.graded_user_ids)):
        snapshot = apply_gradebook_plan(snapshot, plan)
    # The service shows the keys once nobody can submit, so the files may too.
    are_keys_released = all(
        policy.show_keys and policy.is_released(transaction.now) for policy in snapshot.policies
    )
    return _OutputInput(
        snapshot=snapshot,
        gradebook_plan=plan,
        recipients=_find_recipients(transaction, snapshot),
        changes=load_new_changes(transaction, assignment_id, students),
        show_keys=options.show_keys or are_keys_released,
    )


def _find_recipients(
    transaction: Transaction, snapshot: ClassSnapshot
) -> FeedbackRecipients | None:
    students = snapshot.students
    if not any(attempt.feedback_path for record, _ in students for attempt in record.attempts):
        return None
    identity_ids = select(SubmissionRow.identity_id).filter_by(assignment_id=snapshot.assignment.id)
    rows = transaction.session.execute(
        select(ExternalIdentityRow.__table__).where(ExternalIdentityRow.id.in_(identity_ids))
    )
    submitters = {
        stored.id: Submitter(stored.identity, is_group=stored.kind is IdentityKind.GROUP)
        for stored in map(convert_identity_row, rows)
    }
    listed_ids = set(transaction.session.scalars(select(UserRow.id).where(UserRow.is_listed)))
    return find_feedback_recipients(snapshot.assignment.compiled, students, submitters, listed_ids)


def _stage_files(
    offering: Offering, writer: OutputWriter, output_input: _OutputInput, run: RunDetails
) -> AssignmentGrades:
    """Stage every file that `output_input` and `run` give, and return the grades that they show."""
    grades = output_input.snapshot.to_assignment_grades()
    graded_ids = set(run.graded_user_ids)
    forced_paths = {
        grade.feedback_page
        for record, grade in output_input.snapshot.students
        if record.user_id in graded_ids
    }
    page_stager = PageStager(writer, grades, show_keys=output_input.show_keys)
    lms_files, upload_steps = _build_lms_files(writer, output_input, page_stager)
    page_stager.stage_pages(offering, forced_paths)

    checked_files = {GRADES_FILENAME: build_grades_csv(grades), **lms_files}
    file_messages = writer.preserve_edited_files([*checked_files, RESULTS_FILENAME])
    if GRADEBOOK_FILENAME not in lms_files and (writer.directory / GRADEBOOK_FILENAME).exists():
        file_messages.append(_GRADEBOOK_REMOVED_MESSAGE)
    notices = [*run.notices, *_list_notices(output_input), *map(Notice, file_messages)]
    grades = grades._replace(
        lms=run.lms or grades.lms,
        notices=list(dict.fromkeys(notices)),  # an import's notice on a match is stored too
        changes=tuple(output_input.changes.lines),
        file_checksums=tuple((name, crc32(data)) for name, data in checked_files.items()),
        lms_uploads=tuple(upload_steps),
    )
    writer.stage_checked_files({**checked_files, RESULTS_FILENAME: _encode_results(grades)})
    report = render_class_report(grades, create_file_loader(offering))
    writer.stage_unchecked_file(REPORT_FILENAME, report.encode(errors="replace"))
    if not (writer.directory / OVERRIDES_FILENAME).exists():
        example = grades.assignment.exercises[0]
        template = render_template("reports/overrides.yaml.j2", example=example)
        writer.stage_unchecked_file(OVERRIDES_FILENAME, template.encode())
    return grades


def _build_lms_files(
    writer: OutputWriter, output_input: _OutputInput, page_stager: PageStager
) -> tuple[dict[str, bytes], list[UploadStep]]:
    """Return the files to upload to the LMS by name, and the steps for that in order."""
    plan, recipients = output_input.gradebook_plan, output_input.recipients
    files, steps = (dict(plan.files), [plan.upload_step]) if plan else ({}, [])
    if recipients:
        previous_zips = writer.read_unedited_files([FEEDBACK_ZIP_FILENAME, CHANGED_ZIP_FILENAME])
        files |= build_feedback_zips(recipients, page_stager.render_zip_page, previous_zips)
        is_unchanged = files[FEEDBACK_ZIP_FILENAME] == previous_zips.get(FEEDBACK_ZIP_FILENAME)
        steps = add_feedback_step(steps, recipients.lms, files, is_unchanged=is_unchanged)
    return files, steps


def _list_notices(output_input: _OutputInput) -> list[Notice]:
    snapshot = output_input.snapshot
    notices = list(snapshot.summary.notices)
    if snapshot.assignment.compiled.version_labels and not snapshot.has_version_list:
        notices.append(MISSING_VERSION_LIST_NOTICE)
    if output_input.gradebook_plan:
        notices += output_input.gradebook_plan.entries.notices
    if output_input.recipients:
        notices += output_input.recipients.notices
    return notices


def _encode_results(assignment_grades: AssignmentGrades) -> bytes:
    """Return results.json. Each student is encoded apart, which takes far less memory."""
    document: dict[str, Any] = {**serialize_grades(assignment_grades._replace(grades=[]))}
    fields = {key: msgspec.Raw(encode_json(value)) for key, value in document.items()}
    results = bytearray(b"[")
    for index, grade in enumerate(assignment_grades.grades):
        if index:
            results += b","
        results += encode_json(serialize_grade(grade))
    results += b"]"
    return encode_json({**fields, "results": msgspec.Raw(results)})
