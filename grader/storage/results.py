"""Store and load grading results, and the attempts that they belong to."""

import json
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any

from sqlalchemy import Row, Text, select, type_coerce, update
from sqlalchemy.orm import Session

from grader.model.attempts import Attempt
from grader.model.results import CodeExcerpt, ExerciseResult, GradingResult, Note
from grader.storage.bulk import get_next_id, insert_rows, iter_chunks
from grader.storage.schema.base import LosslessText, decode_text
from grader.storage.schema.submissions import (
    ExerciseResultRow,
    GradingResultRow,
    ResultNoteRow,
    SubmissionRow,
)
from grader.util.times import format_timestamp

# A class's exercise results are mostly the same few, which are then converted and held once.
_CACHE_SIZE = 4096
_EXERCISE_COLUMNS = [
    column for column in ExerciseResultRow.__table__.columns if not column.primary_key
]
# Text is decoded behind that cache, and not for each row.
_UNDECODED_EXERCISE_COLUMNS = [
    type_coerce(column, Text) if isinstance(column.type, LosslessText) else column
    for column in _EXERCISE_COLUMNS
]


def insert_results(
    session: Session, results: Sequence[tuple[int, GradingResult]], created_at: float
) -> list[int]:
    """Store `results`, each with its submission's id, and return their ids. None is current yet."""
    first_id = get_next_id(session, GradingResultRow.id)
    result_rows, note_rows, exercise_rows = [], [], []
    for result_id, (submission_id, result) in enumerate(results, first_id):
        result_rows.append(
            {
                "id": result_id,
                "submission_id": submission_id,
                "created_at": created_at,
                "fingerprint": result.fingerprint,
                "grader_version": result.grader_version,
                "submission_hash": result.submission_hash,
                "file": result.file,
                "failure_cause": result.failure_cause,
                "failure_reason": result.failure_reason,
                "version": result.version,
                "stated_versions": " ".join(result.stated_versions),
                "matching_version": result.matching_version,
                "curve": list(result.curve) or None,
            }
        )
        for position, note in enumerate(result.notes):
            key = {"result_id": result_id, "position": position}
            note_rows.append({**key, "text": note.text, "needs_review": note.needs_review})
        for position, exercise in enumerate(result.exercises):
            key = {"result_id": result_id, "position": position}
            exercise_rows.append({**key, **_serialize_exercise(exercise)})
    insert_rows(session, GradingResultRow, result_rows)
    insert_rows(session, ResultNoteRow, note_rows)
    insert_rows(session, ExerciseResultRow, exercise_rows)
    return list(range(first_id, first_id + len(results)))


def set_current_results(session: Session, result_ids_by_submission_id: dict[int, int]) -> None:
    """Point each submission in `result_ids_by_submission_id` at that result."""
    rows = [
        {"id": submission_id, "result_id": result_id}
        for submission_id, result_id in result_ids_by_submission_id.items()
    ]
    if rows:
        session.execute(update(SubmissionRow), rows)


def load_results(session: Session, result_ids: Sequence[int]) -> dict[int, GradingResult]:
    """Return the result of each of `result_ids`, by that id."""
    results = {}
    for chunk in iter_chunks(result_ids):
        exercises = _load_exercises(session, chunk)
        notes = _load_notes(session, chunk)
        query = select(GradingResultRow.__table__).where(GradingResultRow.id.in_(chunk))
        for row in session.execute(query):
            results[row.id] = GradingResult(
                exercises=tuple(exercises[row.id]),
                fingerprint=_intern_value(row.fingerprint),
                notes=tuple(notes[row.id]),
                file=_intern_value(row.file),
                curve=_intern_value(tuple(row.curve or ())),
                failure_cause=row.failure_cause,
                failure_reason=row.failure_reason,
                submission_hash=row.submission_hash,
                grader_version=_intern_value(row.grader_version),
                version=row.version,
                stated_versions=tuple(row.stated_versions.split()),
                matching_version=row.matching_version,
            )
    return results


def load_attempts(
    session: Session, assignment_id: int, user_ids: Collection[int]
) -> dict[int, list[Attempt]]:
    """Return the graded submissions to `assignment_id` of each of `user_ids`, oldest first."""
    rows = session.execute(
        select(SubmissionRow.__table__)
        .where(
            SubmissionRow.assignment_id == assignment_id,
            SubmissionRow.user_id.in_(user_ids),
            SubmissionRow.result_id.is_not(None),
        )
        .order_by(SubmissionRow.id)
    ).all()
    results = load_results(session, [row.result_id for row in rows])
    attempts: dict[int, list[Attempt]] = {user_id: [] for user_id in user_ids}
    for row in rows:
        attempts[row.user_id].append(_create_attempt(row, results[row.result_id]))
    return attempts


@lru_cache(maxsize=_CACHE_SIZE)
def _intern_value(value: Any) -> Any:
    """Return the first object that equalled `value`, so that a class's results share one copy."""
    return value


def _create_attempt(row: Row[Any], result: GradingResult) -> Attempt:
    submitted_at = row.lms_timestamp
    if row.submitted_at is not None:
        submitted_at = format_timestamp(row.submitted_at)
    return Attempt(
        lms=row.lms,
        result=result,
        digest=row.digest,
        rank=row.rank,
        id=row.id,
        identity_id=row.identity_id,
        files_digest=row.files_digest,
        source=row.source,
        source_path=row.source_path,
        is_late=row.is_late,
        submitted_at=submitted_at,
        received_at=row.submitted_at,
        lms_attempt_number=row.lms_attempt_number,
        feedback_path=row.feedback_path,
        manual_points=row.manual_points,
        is_manual_grading_done=row.is_manual_grading_done,
    )


def _load_exercises(session: Session, result_ids: Sequence[int]) -> dict[int, list[ExerciseResult]]:
    rows = session.execute(
        select(ExerciseResultRow.result_id, *_UNDECODED_EXERCISE_COLUMNS)
        .where(ExerciseResultRow.result_id.in_(result_ids))
        .order_by(ExerciseResultRow.result_id, ExerciseResultRow.position)
    )
    exercises: dict[int, list[ExerciseResult]] = {result_id: [] for result_id in result_ids}
    for row in rows:
        exercises[row[0]].append(_deserialize_exercise(row[1:]))
    return exercises


def _load_notes(session: Session, result_ids: Sequence[int]) -> dict[int, list[Note]]:
    rows = session.execute(
        select(ResultNoteRow.result_id, ResultNoteRow.text, ResultNoteRow.needs_review)
        .where(ResultNoteRow.result_id.in_(result_ids))
        .order_by(ResultNoteRow.result_id, ResultNoteRow.position)
    )
    notes: dict[int, list[Note]] = {result_id: [] for result_id in result_ids}
    for result_id, text, needs_review in rows:
        notes[result_id].append(Note(text, needs_review))
    return notes


@lru_cache(maxsize=_CACHE_SIZE)
def _serialize_exercise(exercise: ExerciseResult) -> dict[str, Any]:
    """Return the values of _EXERCISE_COLUMNS for `exercise`."""
    code_excerpt = ""
    if code := exercise.code:
        code_excerpt = json.dumps([code.location, code.lines, code.fault_line])
    return {
        "exercise_id": exercise.id,
        "status": exercise.status,
        "score": exercise.score,
        "max_score": exercise.max_score,
        "feedback": exercise.feedback,
        "is_extension": exercise.is_extension,
        "mistake": exercise.mistake,
        "diagnosis": exercise.diagnosis,
        "caused_by": exercise.caused_by,
        "behavior_digest": exercise.behavior_digest,
        "is_diagnosis_final": exercise.is_diagnosis_final,
        "answer": exercise.answer,
        "line": exercise.line,
        "repair": exercise.repair,
        "text": exercise.text,
        "staff_note": exercise.staff_note,
        "code_excerpt": code_excerpt,
    }


@lru_cache(maxsize=_CACHE_SIZE)
def _deserialize_exercise(values: tuple[Any, ...]) -> ExerciseResult:
    """Return the exercise result whose _EXERCISE_COLUMNS have `values`."""
    fields = {
        column.name: decode_text(value)
        for column, value in zip(_EXERCISE_COLUMNS, values, strict=True)
    }
    code = None
    if code_excerpt := fields.pop("code_excerpt"):
        location, lines, fault_line = json.loads(code_excerpt)
        code = CodeExcerpt(location, tuple(map(tuple, lines)), fault_line)
    return ExerciseResult(id=fields.pop("exercise_id"), code=code, **fields)
