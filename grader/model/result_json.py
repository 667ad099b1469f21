"""Grades as the documented JSON, which `--json` prints and results.json holds.

The keys are public, so each is written out here and none is derived from a Python name.
"""

from collections.abc import Sequence
from typing import Any, TypedDict, cast

from grader.model.assignment import Assignment
from grader.model.grades import AssignmentGrades, Grade
from grader.model.overrides import OverrideAction
from grader.model.people import Person
from grader.model.results import ExerciseResult, GradingResult, Subtotal

RESULT_FORMAT = 1

# The key that receives an override's reason.
_REASON_KEYS = {
    OverrideAction.SCORE: "override",
    OverrideAction.ACCEPT: "override",
    OverrideAction.DROP: "dropped",
    OverrideAction.COMMENT: "comment",
}


class SubtotalJson(TypedDict):
    score: float
    max_score: float


class CodeExcerptJson(TypedDict):
    """The lines of the student's code that an exercise's feedback refers to."""

    place: str  # such as "cell 2, line 1"
    lines: Sequence[tuple[int, str]]  # line number and text
    marked: int  # the number of the line at fault, or 0


class _RequiredExerciseJson(TypedDict):
    id: str
    status: str  # correct, partial, wrong, error, limit, missing, not_graded or unmarked
    score: float | None
    max_score: float
    feedback: str


class ExerciseJson(_RequiredExerciseJson, total=False):
    extension: bool
    mistake: str  # the id of a known mistake
    diagnosis: str  # the id of a general diagnosis
    caused_by: str  # the exercise whose fault this one inherits
    behaviour: str  # equal for undiagnosed answers that returned equal values
    code: CodeExcerptJson
    answer: str  # a question's normalized answer, as JSON
    line: int  # the line at which one small edit makes the answer correct
    repair: str  # source that earns the full score if it is appended to the file
    staff_note: str  # where a hidden case failed, which students must not see
    text: str  # the Markdown or code to be graded manually
    override: str  # the instructor's reason for setting this score
    dropped: str  # the instructor's reason for excluding it from the total
    comment: str


class _RequiredResultJson(TypedDict):
    student: str
    status: str  # graded, not_graded, or incomplete while manual grades are missing
    score: float | None
    max_score: float
    outcomes: dict[str, SubtotalJson]
    competencies: dict[str, SubtotalJson]
    exercises: list[ExerciseJson]
    notes: list[str]
    assignment_fingerprint: str
    grader_version: str


class ResultJson(_RequiredResultJson, total=False):
    reason: str  # why it was not graded
    fault: str  # "submission" if it could not be read, "grader" if the grader failed
    file: str
    submission_hash: str
    version: str  # the label of the version in which it was graded
    stated_versions: list[str]  # the labels that the submission names; "?" for an unknown stamp
    fits_version: str  # another version, in which its wrong answers are correct
    curve: list[float]
    name: str
    sis_id: str
    login: str
    email: str
    late: bool
    submitted: str
    attempts: int
    outdated: bool  # graded under another fingerprint of the assignment
    override: str
    set_by_hand: bool  # the total is overridden, so there are no subtotals
    bonus: float
    comment: str
    before_override: dict[str, Any]  # the result without overrides
    page: str  # the feedback page, relative to the output directory


class ResultsDocument(TypedDict):
    format: int
    assignment: str
    title: str
    course: str
    lms: str  # the source of the students' ids, or "folder"
    mastery: float
    outcomes: dict[str, str]
    competencies: dict[str, str]
    results: list[ResultJson]
    absent: list[str]  # students in the gradebook who have no submission
    notices: list[str]
    changes: list[str]  # differences from the previous run
    files: dict[str, int]  # the checksum of each table in the output directory


def serialize_grades(grades: AssignmentGrades) -> ResultsDocument:
    """Return the JSON document for all the students in `grades`."""
    assignment = grades.assignment
    return {
        "format": RESULT_FORMAT,
        "assignment": assignment.id,
        "title": assignment.title,
        "course": assignment.course,
        "lms": grades.lms.value,
        "mastery": assignment.mastery_threshold,
        "outcomes": assignment.outcomes,
        "competencies": assignment.competencies,
        "results": list(map(serialize_grade, grades.grades)),
        "absent": [person.label for person in grades.absent],
        "notices": [notice.text for notice in grades.notices],
        "changes": list(grades.changes),
        "files": dict(grades.file_checksums),
    }


def serialize_result(
    assignment: Assignment, result: GradingResult, student: str = ""
) -> ResultJson:
    """Return the JSON for `result`, with no overrides, under the student id `student`."""
    return serialize_grade(Grade.from_result(assignment, result, Person(student)))


def serialize_grade(grade: Grade) -> ResultJson:
    """Return the JSON for one student's `grade`, without the optional keys that do not apply."""
    person, result, totals = grade.person, grade.result, grade.totals
    fields: dict[str, Any] = {
        "student": person.id,
        "status": grade.status.value,
        "score": totals.score,
        "max_score": totals.max_score,
        "outcomes": _serialize_subtotals(totals.outcomes),
        "competencies": _serialize_subtotals(totals.competencies),
        "exercises": list(map(serialize_exercise_result, result.exercises)),
        "notes": [note.text for note in result.notes],
        "assignment_fingerprint": result.fingerprint,
        "grader_version": result.grader_version,
        "submission_hash": result.submission_hash,
    }
    optional_fields = {
        "name": person.name,
        "sis_id": person.sis_id,
        "login": person.login,
        "email": person.email,
        "curve": list(result.curve),
        "submitted": grade.attempt.submitted_at if grade.attempt else "",
        "attempts": len(grade.attempts),
        "outdated": grade.is_outdated,
        "page": grade.feedback_page,
        "version": result.version,
        "stated_versions": list(result.stated_versions),
        "fits_version": result.matching_version,
    }
    fields |= {key: value for key, value in optional_fields.items() if value}
    if result.file is not None:
        fields["file"] = result.file
    if grade.is_late is not None:
        fields["late"] = grade.is_late
    if result.failure_cause:
        fields["reason"] = result.failure_reason
        fields["fault"] = result.failure_cause.value
    if grade.before_overrides:
        _add_overrides(fields, grade)
        fields["before_override"] = serialize_grade(grade.before_overrides)
    return cast(ResultJson, fields)


def serialize_exercise_result(result: ExerciseResult) -> ExerciseJson:
    """Return the JSON for `result`, without the optional keys that do not apply."""
    fields: ExerciseJson = {
        "id": result.id,
        "status": result.status.value,
        "score": result.score,
        "max_score": result.max_score,
        "feedback": result.feedback,
    }
    if result.is_extension:
        fields["extension"] = True
    if result.mistake:
        fields["mistake"] = result.mistake
    if result.diagnosis:
        fields["diagnosis"] = result.diagnosis
    if result.caused_by:
        fields["caused_by"] = result.caused_by
    if result.behavior_digest:
        fields["behaviour"] = result.behavior_digest
    if result.code:
        fields["code"] = {
            "place": result.code.location,
            "lines": result.code.lines,
            "marked": result.code.fault_line,
        }
    if result.answer:
        fields["answer"] = result.answer
    if result.line:
        fields["line"] = result.line
    if result.repair:
        fields["repair"] = result.repair
    if result.staff_note:
        fields["staff_note"] = result.staff_note
    if result.text:
        fields["text"] = result.text
    return fields


def _add_overrides(fields: dict[str, Any], grade: Grade) -> None:
    """Add the active overrides of `grade` to `fields`, its JSON, and to the exercises in that."""
    targets = {"": fields} | {exercise["id"]: exercise for exercise in fields["exercises"]}
    total_override = grade.total_override
    for override in grade.active_overrides:
        target = targets[override.exercise_id]
        if override is total_override:
            target["override"] = f"Your instructor set this total: {override.reason}"
            target["set_by_hand"] = True
        elif override.action is OverrideAction.BONUS:
            target["bonus"] = target.get("bonus", 0) + override.points
        elif key := _REASON_KEYS.get(override.action):
            target[key] = f"{target.get(key, '')}\n{override.reason}".strip()


def _serialize_subtotals(subtotals: dict[str, Subtotal]) -> dict[str, SubtotalJson]:
    return {
        tag: {"score": score, "max_score": max_score}
        for tag, (score, max_score) in subtotals.items()
    }
