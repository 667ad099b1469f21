"""Grades as plain text. Bundles carry this module, so it may depend on no library but numpy."""

import textwrap
from collections.abc import Sequence
from functools import lru_cache

from grader.model.grades import AssignmentGrades, Grade
from grader.model.lms import Lms
from grader.model.overrides import Override, OverrideAction
from grader.model.people import Person
from grader.model.results import ExerciseResult, Status
from grader.util.text import format_count, format_number, format_score, indent_text, sanitize_line

SET_BY_HAND_LABEL = "set by hand"
FEEDBACK_FILE_WIDTH = 96  # of feedback that goes into a file or a gradebook
_MAX_NOTICE_LENGTH = 2000
_STATUS_SYMBOLS = {
    Status.CORRECT: "✓",
    Status.PARTIAL: "~",
    Status.WRONG: "✗",
    Status.ERROR: "!",
    Status.LIMIT: "!",
    Status.MISSING: "·",
    Status.NOT_GRADED: "?",
    Status.AWAITING_MANUAL_GRADE: "…",
}
_LEGEND = "✓ correct   ~ partly right   ✗ wrong   ! error or limit   · not attempted   ? not graded"


def format_person(person: Person) -> str:
    """Return the label of `person` as one printable line of at most 100 characters."""
    return sanitize_line(person.label, 100)


def format_override(override: Override) -> str:
    """Return the sentence that tells the student of `override` and its reason."""
    target = "mark" if override.exercise_id else "total"
    prefixes = {
        OverrideAction.SCORE: f"Your instructor set this {target}",
        OverrideAction.BONUS: f"This total includes a bonus of {format_number(override.points)}",
        OverrideAction.COMMENT: "Your instructor says",
        OverrideAction.DROP: "This exercise was taken out of the total",
        OverrideAction.ACCEPT: "Your instructor accepts this answer too",
        OverrideAction.USE_ATTEMPT: "Your instructor chose this attempt to count",
        OverrideAction.REMOVE: "Your instructor left this work out",
    }
    return f"{prefixes[override.action]}: {override.reason}"


def format_overrides(overrides: list[Override], exercise_id: str = "") -> tuple[str, ...]:
    """Return a sentence for each of `overrides` on `exercise_id`; by default, on the total."""
    return tuple(
        format_override(override) for override in overrides if override.exercise_id == exercise_id
    )


def describe_late_penalty(grade: Grade) -> str:
    """Return a sentence on the points that lateness cost `grade`, or "" if it cost none."""
    if not (grade.late_penalty and grade.attempt):
        return ""
    percentage = format_number(100 * (grade.attempt.late_credit or 0))
    points = format_count(grade.late_penalty, "point")
    return (
        f"This was handed in late, so it earns {percentage}% of its mark, which is {points} less."
    )


def list_grade_labels(grade: Grade) -> list[str]:
    """Return the labels that a table of students shows beside `grade`, such as "late"."""
    labels = []
    if grade.result.version:
        labels.append(f"version {grade.result.version}")
    if grade.is_late:
        labels.append("late")
    if grade.applied_overrides and not grade.attempts:
        labels.append("no upload")
    if len(grade.attempts) > 1:
        labels.append(f"{len(grade.attempts)} attempts")
    if any(
        not override.is_class_wide and override.action is not OverrideAction.COMMENT
        for override in grade.active_overrides
    ):
        labels.append("override")
    if grade.is_outdated:
        labels.append("outdated")
    return labels


def get_scaled_scores(assignment_grades: AssignmentGrades) -> list[float]:
    """Return the totals in `assignment_grades` that exist, scaled to the class's maximum score."""
    return [
        grade.score * (assignment_grades.max_score / (grade.totals.max_score or 1))
        for grade in assignment_grades.grades
        if grade.score is not None
    ]


def format_feedback(grade: Grade, width: int = 0) -> str:
    """Return all the feedback for the student of `grade`, wrapped to `width` unless that is 0."""
    grading_result, overrides = grade.result, grade.active_overrides
    lines = [f"{format_person(grade.person)}: {_format_total(grade)}"]
    messages = [
        grading_result.failure_reason,
        describe_late_penalty(grade),
        *format_overrides(overrides),
    ]
    lines += [indent_text(message, width) for message in messages if message]
    if any(result.status is not Status.NOT_GRADED for result in grading_result.exercises):
        lines.append("")
        for result in grading_result.exercises:
            lines += _format_exercise_lines(result, format_overrides(overrides, result.id), width)
    if outcomes := grade.totals.outcomes:
        scores = (f"{tag} {format_score(*subtotal)}" for tag, subtotal in outcomes.items())
        lines += ["", f"By outcome: {', '.join(scores)}"]
    if problems := grading_result.list_answer_problems():
        lines += ["", "Missing or unreadable answers:"]
        lines += [indent_text(problem, width) for problem in problems]
    if grading_result.notes:
        lines += ["", "Notes, which cost no marks:"]
        lines += [indent_text(note.text, width) for note in grading_result.notes]
    return "\n".join(lines)


def format_class_table(assignment_grades: AssignmentGrades) -> str:
    """Return a table with a row for each student in `assignment_grades`, a legend and a summary."""
    grades = assignment_grades.grades
    exercise_ids = [exercise.id for exercise in assignment_grades.exercises]
    outcome_tags = list(assignment_grades.assignment.outcomes)
    rows = [["Student", "Total", "Exercises", *outcome_tags, ""]]
    rows += [_format_table_cells(grade, exercise_ids, outcome_tags) for grade in grades]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]

    scores = get_scaled_scores(assignment_grades)
    mean_clause = f", with a mean of {sum(scores) / len(scores):.1f}" if scores else ""
    summary = f"{len(scores)} of {len(grades)} graded{mean_clause}."
    legend = _LEGEND
    if incomplete_count := sum(grade.is_incomplete for grade in grades):
        legend += "   … to be marked"
        summary += f" {incomplete_count} incomplete."
    exercise_order = textwrap.fill(f"In order: {', '.join(exercise_ids)}", 100)
    return "\n".join([*lines, "", legend, exercise_order, "", summary])


def format_staff_notices(assignment_grades: AssignmentGrades) -> str:
    """Return what staff must know of `assignment_grades` besides the scores, or "" if nothing."""
    sections: dict[str, Sequence[str]] = {
        "Not graded": [
            f"{format_person(grade.person)}: {grade.result.failure_reason}"
            for grade in assignment_grades.grades
            if grade.score is None and not grade.is_incomplete
        ],
        "Incomplete, and so not in any gradebook": _list_incomplete_notices(assignment_grades),
        "No submission": [person.label for person in assignment_grades.absent],
        **assignment_grades.notices_by_topic,
        "Changed since the last run": assignment_grades.changes,
    }
    paragraphs = []
    for heading, notices in sections.items():
        if notices:
            lines = [f"  {sanitize_line(notice, _MAX_NOTICE_LENGTH)}" for notice in notices]
            paragraphs.append("\n".join([f"{heading}:", *lines]))
    return "\n\n".join(paragraphs)


def _list_incomplete_notices(assignment_grades: AssignmentGrades) -> list[str]:
    """Return one notice with the count of totals that await manual grading, or none."""
    incomplete_count = sum(grade.is_incomplete for grade in assignment_grades.grades)
    if not incomplete_count:
        return []
    if assignment_grades.lms is Lms.GRADESCOPE:
        fix = "Once all is marked in Gradescope, run `grader report` with --marking-done."
    else:
        fix = "Open the results folder with `grader serve`, or give each `score` in overrides.yaml."
    return [f"{incomplete_count} of the totals, until a person has marked the rest. {fix}"]


def _format_total(grade: Grade) -> str:
    max_score = grade.totals.max_score
    if grade.is_incomplete:
        return f"incomplete ({format_score(grade.provisional_score, max_score)} so far)"
    return format_score(grade.score, max_score)


@lru_cache(maxsize=1024)  # most results are the same for many students
def _format_exercise_lines(
    result: ExerciseResult, override_messages: tuple[str, ...], width: int
) -> Sequence[str]:
    """Return the score and feedback of `result`, and `override_messages`, wrapped to `width`."""
    prefix = f"{_STATUS_SYMBOLS[result.status]} {result.id}"
    if result.status is Status.AWAITING_MANUAL_GRADE:
        return [f"{prefix}  to be marked, out of {format_number(result.max_score)}"]
    suffix = " (Extension, outside the total)" if result.is_extension else ""
    lines = [f"{prefix}  {format_score(result.score, result.max_score)}{suffix}"]
    if result.feedback and not result.is_correct_without_feedback:
        lines.append(indent_text(result.feedback, width))
    lines += [indent_text(message, width) for message in override_messages]
    return lines


def _format_table_cells(
    grade: Grade, exercise_ids: list[str], outcome_tags: list[str]
) -> list[str]:
    """Return the class table's cells for `grade`, in the order of the ids and the tags."""
    symbols = {result.id: _STATUS_SYMBOLS[result.status] for result in grade.result.exercises}
    subtotals = grade.totals.outcomes
    placeholder = "by hand" if grade.total_override else ""
    return [
        format_person(grade.person)[:40],
        _format_total(grade),
        "".join(symbols.get(exercise_id, " ") for exercise_id in exercise_ids),
        *(
            format_score(*subtotals[tag]) if tag in subtotals else placeholder
            for tag in outcome_tags
        ),
        ", ".join(list_grade_labels(grade)),
    ]
