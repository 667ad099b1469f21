"""Plan the gradebook files of one write, and record in the ledger the scores that they hold."""

from collections.abc import Container
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import select

from grader.gradebook.record import StudentGrade
from grader.lms.files.exports.filenames import CHANGED_GRADEBOOK_FILENAME, GRADEBOOK_FILENAME
from grader.lms.files.exports.gradebook_entries import (
    GradebookEntries,
    RowStudent,
    select_gradebook_entries,
)
from grader.lms.files.exports.upload_steps import UploadStep, create_gradebook_step
from grader.model.lms import Lms
from grader.model.results import Note
from grader.services.lms.sent_scores import SentScores, load_sent_scores, record_gradebook_scores
from grader.services.outputs.gradebook_export import (
    StoredGradebook,
    find_replaceable_user_ids,
    load_gradebook_export,
    save_unchanged_fractions,
)
from grader.services.outputs.reports import ClassSnapshot
from grader.services.run_options import RunOptions
from grader.services.transaction import Transaction
from grader.storage.schema.people import ExternalIdentityRow, UserRow
from grader.util.times import format_local_minute

_CONFLICT_NOTE = Note(
    "The gradebook holds another mark for this work. This one has not replaced it."
)
_GROUP_HINT = "If this is a group, add a Group column that gives its members this name."
_FILE_NAME_HINT = "Name the file by the student's id, or grade it alone with --student."


class GradebookPlan(NamedTuple):
    stored: StoredGradebook
    entries: GradebookEntries
    unchanged_fractions: dict[int, float]  # the new value of that field of `stored`
    files: dict[str, bytes]
    upload_step: UploadStep


def plan_gradebook_files(
    transaction: Transaction,
    snapshot: ClassSnapshot,
    options: RunOptions,
    graded_user_ids: Container[int],
) -> GradebookPlan | None:
    """Return the gradebook files for `snapshot`, or None if no export is stored.

    The export is new if `options` names one. `graded_user_ids` had work imported in this run.
    """
    stored = load_gradebook_export(transaction, snapshot.assignment.id)
    if stored is None:
        return None
    gradebook, is_new, max_score = (
        stored.gradebook,
        bool(options.gradebook),
        snapshot.summary.max_score,
    )
    if not is_new:
        # What the export said of drafts and lateness was about the work of that day.
        gradebook = replace(gradebook, rows=[row._replace(remark="") for row in gradebook.rows])
    row_students = _list_row_students(transaction, snapshot, stored, options)
    entries = select_gradebook_entries(gradebook, row_students, max_score)
    _omit_students_without_row(transaction, entries, snapshot, stored, graded_user_ids)

    fractions = entries.fractions
    files = {
        GRADEBOOK_FILENAME: gradebook.build_import_file(fractions, max_score, entries.feedback)
    }
    unchanged_fractions = {
        index: fraction
        for index, fraction in fractions.items()
        if is_new or stored.unchanged_fractions.get(index) == fraction
    }
    if changed_indices := fractions.keys() - unchanged_fractions.keys():
        files[CHANGED_GRADEBOOK_FILENAME] = gradebook.build_import_file(
            {index: fractions[index] for index in changed_indices},
            max_score,
            {index: text for index, text in entries.feedback.items() if index in changed_indices},
        )
    imported_at = "" if is_new else format_local_minute(stored.imported_at)
    upload_step = create_gradebook_step(gradebook, files, imported_at)
    return GradebookPlan(stored, entries, unchanged_fractions, files, upload_step)


def apply_gradebook_plan(snapshot: ClassSnapshot, plan: GradebookPlan) -> ClassSnapshot:
    """Return `snapshot` with a note on each grade that the LMS will not get from `plan`.

    Only the students in the export can be absent: the others may have left the class.
    """
    students = []
    for record, grade in snapshot.students:
        if record.user_id in plan.entries.conflict_user_ids:
            result = replace(grade.result, notes=(_CONFLICT_NOTE, *grade.result.notes))
            students.append(StudentGrade(record, grade._replace(result=result)))
        else:
            students.append(StudentGrade(record, grade))
    absent_ids = set(snapshot.absent_user_ids)
    exported_ids = dict.fromkeys(filter(None, plan.stored.user_ids))
    return snapshot._replace(
        students=students,
        absent_user_ids=[user_id for user_id in exported_ids if user_id in absent_ids],
    )


def record_gradebook_plan(
    transaction: Transaction, assignment_id: int, plan: GradebookPlan
) -> None:
    """Record the scores in the files of `plan` as ours, before anyone can import those files."""
    sent_points = plan.entries.sent_points
    scores = {user_id: SentScores(tuple(points)) for user_id, points in sent_points.items()}
    record_gradebook_scores(transaction, assignment_id, scores)
    save_unchanged_fractions(transaction, assignment_id, plan.stored, plan.unchanged_fractions)


def _list_row_students(
    transaction: Transaction, snapshot: ClassSnapshot, stored: StoredGradebook, options: RunOptions
) -> list[RowStudent | None]:
    """Return the student of each row of `stored`. One who was removed or excluded has no grade."""
    gradebook, max_score = stored.gradebook, snapshot.summary.max_score
    grades = {record.user_id: grade for record, grade in snapshot.students}
    replaceable_ids = find_replaceable_user_ids(
        transaction, options.replace_marks, snapshot.assignment.slug
    )
    user_ids = list(filter(None, stored.user_ids))
    sent_scores = load_sent_scores(transaction, snapshot.assignment.id, user_ids)
    row_students: list[RowStudent | None] = []
    for row, user_id in zip(gradebook.rows, stored.user_ids, strict=True):
        if user_id is None:
            row_students.append(None)
            continue
        points, fractions = sent_scores[user_id]
        scaled_points = [gradebook.convert_to_points(fraction, max_score) for fraction in fractions]
        student = RowStudent(
            user_id=user_id,
            person=snapshot.people.get(user_id, row.person),
            grade=grades.get(user_id),
            sent_points=[*scaled_points, *points],
            is_replaceable=options.replace_marks is True or user_id in replaceable_ids,
            has_queued_work=user_id in snapshot.queued_user_ids and user_id in snapshot.people,
            is_removed=user_id not in snapshot.people,
        )
        row_students.append(student)
    return row_students


def _omit_students_without_row(
    transaction: Transaction,
    entries: GradebookEntries,
    snapshot: ClassSnapshot,
    stored: StoredGradebook,
    graded_user_ids: Container[int],
) -> None:
    """Add to `entries` an omission for each student in `snapshot` with work, but no row."""
    exported_ids = set(stored.user_ids)
    listed_ids = set(transaction.session.scalars(select(UserRow.id).where(UserRow.is_listed)))
    # A notice on their match already says why these have no row.
    explained_ids = set(
        transaction.session.scalars(
            select(ExternalIdentityRow.user_id).where(ExternalIdentityRow.match_notice != "")
        )
    )
    grades = {record.user_id: grade for record, grade in snapshot.students}
    for user_id, person in snapshot.people.items():
        grade = grades.get(user_id)
        if user_id in exported_ids or not (grade or user_id in snapshot.queued_user_ids):
            continue
        notice_text = ""
        if user_id not in listed_ids and user_id not in explained_ids:
            notice_text = (
                f"{person.label} matches no row of the gradebook, so the mark is not in it."
            )
            if grade and grade.attempt and grade.attempt.source_path:
                is_named_by_staff = grade.attempt.lms is Lms.DIRECTORY
                notice_text += f" {_FILE_NAME_HINT if is_named_by_staff else _GROUP_HINT}"
        elif user_id in listed_ids and user_id in graded_user_ids:
            notice_text = (
                f"{person.label} was in an earlier export but is not in the last, so is not in "
                f"{GRADEBOOK_FILENAME}."
            )
        student = RowStudent(user_id, person, grade, sent_points=())
        entries.add_omission(student, "No row of the export matches this student.", notice_text)
