"""Compose the grade and the comment that one student gets in Canvas."""

import hashlib
import re
from dataclasses import replace
from typing import NamedTuple

from grader.gradebook.release import ReleasedGrade
from grader.model.assignment import Assignment
from grader.model.grades import Grade
from grader.model.people import Person
from grader.model.results import Note
from grader.reports.text import format_feedback

_MAX_COMMENT_LENGTH = 12_000  # within Canvas's limit even if every character is escaped
_MAX_TRUNCATION_FOOTER_LENGTH = 1000
_COMMENT_ID = re.compile(r"Ref-[0-9a-f]{16}")


class Post(NamedTuple):
    """A grade and a comment to post to one student."""

    attempt_number: int  # Canvas's
    points: float | None  # scaled to the Canvas assignment; None if there is only a comment
    text: str
    visible_grade: Grade  # what the attached page shows
    is_final: bool

    @property
    def comment_id(self) -> str:
        """A digest of the points and text. It identifies the comment if Canvas reformats it."""
        content = f"{self.points} {self.text}".encode(errors="replace")
        return f"Ref-{hashlib.sha256(content).hexdigest()[:16]}"

    @property
    def comment(self) -> str:
        return f"{self.text}\n\n{self.comment_id}"

    def is_latest_in(self, comments: list[str]) -> bool:
        """Return whether the last comment id in `comments` is this post's."""
        return _COMMENT_ID.findall(" ".join(comments))[-1:] == [self.comment_id]

    def describe(self, max_points: float) -> str:
        """Return the points out of `max_points`, or why there are none, for the command's log."""
        if self.points is not None:
            return f"{self.points:g} of {max_points:g}"
        if self.visible_grade.score is not None:
            return "feedback, and no grade until a person has marked the rest"
        return "no grade, and a comment on why the upload cannot be read"


def compose_post(
    assignment: Assignment,
    grade: Grade,
    released: ReleasedGrade,
    attempt_number: int,
    max_points: float,
    is_final: bool,
) -> Post:
    """Return the post of `released`, the visible part of `grade` in `assignment`.

    It answers `attempt_number`, and its points are scaled to `max_points`.
    """
    visible_grade = released.grade
    notes = []
    if released.withheld_points and not visible_grade.result.failure_cause:
        notes.append(_describe_withheld_points(assignment, round(released.withheld_points, 2)))
    if reason := get_latest_failure_reason(visible_grade):
        notes.append(f"Your last upload cannot be read, so this is for an earlier one. {reason}")
    points = None
    if visible_grade.score is not None and not grade.is_incomplete:
        points = round(visible_grade.score / (grade.totals.max_score or 1) * max_points, 2)
    text = _format_comment(visible_grade, attempt_number, notes)
    result = replace(visible_grade.result, notes=(*map(Note, notes), *visible_grade.result.notes))
    return Post(attempt_number, points, text, visible_grade._replace(result=result), is_final)


def get_latest_failure_reason(grade: Grade) -> str:
    """Return why the latest attempt of `grade` was not graded if an earlier one counts, or ""."""
    latest = max(grade.attempts, key=lambda attempt: attempt.rank, default=None)
    return latest.result.failure_reason if latest and latest is not grade.attempt else ""


def _describe_withheld_points(assignment: Assignment, points: float) -> str:
    """Return the note that tells a student that `points` of `assignment` are graded later."""
    has_manual_exercises = any(exercise.is_manual for exercise in assignment.exercises)
    qualifier = "other" if has_manual_exercises else "questions'"
    return f"The {qualifier} {points:g} points are marked later, and not yet counted."


def _format_comment(grade: Grade, attempt_number: int, notes: list[str]) -> str:
    """Return the feedback in `grade` for `attempt_number`, cut to fit a comment, and `notes`."""
    heading = f"Attempt {attempt_number}" if attempt_number else "Total"
    text = "\n\n".join([format_feedback(grade._replace(person=Person(heading))), *notes])
    if len(text) <= _MAX_COMMENT_LENGTH:
        return text
    body = text[: _MAX_COMMENT_LENGTH - _MAX_TRUNCATION_FOOTER_LENGTH]
    footer = "\n\n".join(["[The rest is on the attached page.]", *notes])
    return f"{body}\n{footer[:_MAX_TRUNCATION_FOOTER_LENGTH]}"
