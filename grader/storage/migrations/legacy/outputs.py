"""Import what a legacy record says was written out: grades, files, and scores sent to an LMS."""

import re
from collections import defaultdict, deque
from typing import Any

from grader.lms.files.gradebooks.gradebook import parse_gradebook
from grader.lms.files.gradebooks.table import Table
from grader.model.grades import ChangeCause, GradeStatus
from grader.model.lms import DestinationKind, Lms
from grader.model.results import ExerciseResult, Status
from grader.storage.bulk import insert_rows, iter_chunks
from grader.storage.migrations.legacy.context import ImportContext
from grader.storage.migrations.legacy.record import GRADEBOOK_DESTINATION, LegacyRecord
from grader.storage.migrations.legacy.results_directory import FEEDBACK_DIRECTORY
from grader.storage.migrations.legacy.rows import LegacyGrade, LegacySentScores
from grader.storage.results import load_attempts
from grader.storage.schema.content import OutcomeRow
from grader.storage.schema.exports import (
    GradebookExportLineRow,
    GradebookExportRow,
    OutputFileRow,
    OutputRunRow,
)
from grader.storage.schema.grades import ExerciseGradeRow, GradeChangeRow, GradeRow, OutcomeGradeRow
from grader.storage.schema.lms import GradeSyncRow, LineItemRow, SentScoreRow
from grader.util.times import format_local_minute

_KEY_MARKUP = re.compile(rb"<p>(<strong>)?(Answer: |A model answer:)")


def import_snapshot(context: ImportContext) -> None:
    """Store the grades that the files of `context.record` last showed as the current ones.

    They are computed again when the assignment is next used, and any difference is then logged.
    """
    snapshot = context.record.snapshot
    if snapshot is None:
        return
    for position, (tag, text) in enumerate((snapshot.outcomes | snapshot.competencies).items()):
        outcome = OutcomeRow(
            assignment_id=context.assignment_id,
            tag=tag,
            position=position,
            is_competency=tag in snapshot.competencies,
            description=text,
        )
        context.session.add(outcome)
    grades = {context.get_user_id(grade.student_keys[0]): grade for grade in snapshot.grades}
    for user_ids in iter_chunks(list(grades)):
        attempts = load_attempts(context.session, context.assignment_id, user_ids)
        rows: dict[Any, list[dict[str, Any]]] = defaultdict(list)
        for user_id in user_ids:
            grade, key = (
                grades[user_id],
                {"assignment_id": context.assignment_id, "user_id": user_id},
            )
            attempts_by_digest = {attempt.digest: attempt for attempt in attempts[user_id]}
            counted = attempts_by_digest.get(grade.digest)
            summary = {"status": _get_status(grade), "score": grade.score}
            summary["max_score"] = grade.max_score
            rows[GradeRow].append(
                {
                    **key,
                    **summary,
                    "is_set_by_hand": grade.is_set_by_hand,
                    "attempt_count": len(attempts_by_digest),
                    "submission_id": counted.id if counted else None,
                }
            )
            exercises = counted.result.exercises if counted else ()
            rows[ExerciseGradeRow] += [key | row for row in _list_exercise_rows(grade, exercises)]
            rows[OutcomeGradeRow] += [
                {**key, "tag": tag, **subtotal._asdict()}
                for tag, subtotal in grade.subtotals.items()
            ]
            rows[GradeChangeRow].append(
                {
                    **key,
                    **{f"new_{name}": value for name, value in summary.items()},
                    "exercise_changes": "",
                    "cause": ChangeCause.MIGRATION,
                    "reason": "",
                    "author": "the grader",
                    "created_at": context.now,
                }
            )
        for table, table_rows in rows.items():
            insert_rows(context.session, table, table_rows)


def import_output_files(context: ImportContext) -> None:
    """Store which files of `context.record`'s directory are generated, and the listed changes."""
    record = context.record
    if record.manifest is None:
        return
    checksums = {page: {""} for page in record.manifest.pages}  # "" has it rendered again
    checksums |= {path: set(map(str, items)) for path, items in record.manifest.checksums.items()}
    rows = [
        {"assignment_id": context.assignment_id, "path": path, "checksum": checksum}
        for path, own_checksums in checksums.items()
        for checksum in own_checksums
    ]
    insert_rows(context.session, OutputFileRow, rows)
    runs = [*reversed(record.snapshot.history)] if record.snapshot else []
    show_keys = _was_show_keys_given(record)
    for timestamp, lines in [*runs, (format_local_minute(context.now), [])]:
        run = OutputRunRow(
            assignment_id=context.assignment_id,
            timestamp=timestamp,
            last_change_id=0,
            changes=lines,
            show_keys=show_keys,
        )
        context.session.add(run)


def import_gradebook_export(context: ImportContext) -> None:
    """Store the export of `context.record`, unless the class was listed in another way since."""
    export = context.record.export
    if export is None:
        return
    table = Table(export.file_name, export.header, export.rows, export.separator, export.needs_bom)
    student_rows = parse_gradebook(table, export.titles, export.column).rows
    if [row.person for row in student_rows] != [
        row.person for row in context.record.roster.current
    ]:
        return
    context.session.add(
        GradebookExportRow(
            assignment_id=context.assignment_id,
            file_name=export.file_name,
            header=export.header,
            separator=export.separator,
            needs_bom=export.needs_bom,
            titles=export.titles,
            column=export.column,
            imported_at=context.parse_time(export.imported_at),
        )
    )
    indices_by_cells: dict[tuple[str, ...], deque[int]] = defaultdict(deque)
    for index, row in enumerate(student_rows):
        indices_by_cells[tuple(row.cells)].append(index)
    for position, cells in enumerate(export.rows):
        line = GradebookExportLineRow(
            assignment_id=context.assignment_id, position=position, cells=cells
        )
        if indices := indices_by_cells[tuple(cells)]:
            index = indices.popleft()
            line.user_id = context.users.user_ids[context.users.class_list.students[index]]
            line.unchanged_fraction = export.unchanged_fractions.get(index)
        context.session.add(line)


def import_sent_scores(context: ImportContext) -> None:
    """Store what `context.record` sent in gradebook files and through Canvas's API."""
    record, session = context.record, context.session
    fetched_numbers = record.fetched_attempts.numbers if record.fetched_attempts else {}
    for destination in {**record.sent_scores, **fetched_numbers}:
        is_file = destination == GRADEBOOK_DESTINATION
        line_item = LineItemRow(
            assignment_id=context.assignment_id,
            kind=DestinationKind.GRADEBOOK_FILE if is_file else DestinationKind.CANVAS_API,
            url="" if is_file else destination,
        )
        session.add(line_item)
        session.flush()
        fetched = {
            context.get_user_id(f"{Lms.CANVAS} {canvas_id}"): number
            for canvas_id, number in fetched_numbers.get(destination, {}).items()
        }
        sent_by_user_id: dict[int, list[LegacySentScores]] = {user_id: [] for user_id in fetched}
        for student_key, sent in record.sent_scores.get(destination, {}).items():
            sent_by_user_id.setdefault(context.get_user_id(student_key), []).append(sent)
        for user_id, entries in sent_by_user_id.items():
            row = GradeSyncRow(
                line_item_id=line_item.id,
                user_id=user_id,
                fetched_attempt_number=fetched.get(user_id, 0),
            )
            _store_sent_scores(context, row, entries)


def _was_show_keys_given(record: LegacyRecord) -> bool:
    """Return whether the pages of `record` were written with --show-keys, which was not stored.

    Someone's own text can look like a key, so the page of every graded student must show one.
    """
    if record.snapshot is None or (record.policy and record.policy.show_keys):
        return False
    graded_count = sum(
        grade.score is not None or grade.is_incomplete for grade in record.snapshot.grades
    )
    pages = record.directory.glob(f"{FEEDBACK_DIRECTORY}/*.html")
    return 0 < graded_count <= sum(bool(_KEY_MARKUP.search(page.read_bytes())) for page in pages)


def _store_sent_scores(
    context: ImportContext, row: GradeSyncRow, entries: list[LegacySentScores]
) -> None:
    """Store `row` with `entries`, which were sent under the several keys of its student."""
    latest = entries[-1] if entries else LegacySentScores()
    row.lms_attempt_number = latest.attempt_number
    row.is_final = latest.is_final
    row.comment = latest.comment_id
    row.was_visible = latest.was_visible
    row.is_legacy_post = bool(latest.fingerprint)
    context.session.add(row)
    context.session.flush()
    scores = [SentScoreRow(fraction=value) for entry in entries for value in entry.fractions]
    scores += [SentScoreRow(points=value) for entry in entries for value in entry.points]
    for position, score in enumerate(scores):
        score.grade_sync_id, score.position = row.id, position
    context.session.add_all(scores)


def _get_status(grade: LegacyGrade) -> GradeStatus:
    if grade.is_incomplete:
        return GradeStatus.INCOMPLETE
    return GradeStatus.NOT_GRADED if grade.score is None else GradeStatus.GRADED


def _list_exercise_rows(
    grade: LegacyGrade, results: tuple[ExerciseResult, ...]
) -> list[dict[str, Any]]:
    """Return a row for each exercise of `grade`, with its status and maximum from `results`."""
    results_by_id = {result.id: result for result in results}
    rows = []
    for exercise_id, score in grade.exercise_scores.items():
        result = results_by_id.get(exercise_id)
        rows.append(
            {
                "exercise_id": exercise_id,
                "score": score,
                "status": result.status if result else Status.MISSING,
                "max_score": result.max_score if result else score or 0,
            }
        )
    return rows
