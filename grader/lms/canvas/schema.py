"""The fields of Canvas's JSON responses that the client reads. Canvas sends null if unset."""

from datetime import datetime
from typing import Any

from msgspec import Struct


class AssignmentSettings(Struct):
    name: str | None = None
    published: bool | None = None
    points_possible: float | None = None
    grading_type: str | None = None
    post_manually: bool | None = None
    moderated_grading: bool | None = None
    anonymize_students: bool | None = None
    group_category_id: int | None = None
    grade_group_students_individually: bool | None = None

    @property
    def unsupported_reason(self) -> str:
        """Why grades cannot be posted to this assignment, or "" if they can."""
        if self.published is False:
            return "it is not published"
        if not self.points_possible or self.grading_type in ("pass_fail", "not_graded"):
            return "give it a number of points"
        if self.moderated_grading or self.anonymize_students:
            return "it is graded anonymously or with moderation"
        if self.group_category_id and not self.grade_group_students_individually:
            option = "Assign grades to each student individually"
            return f'choose "{option}", so that no one\'s is overwritten'
        return ""


class User(Struct):
    name: str | None = None
    sis_user_id: str | None = None
    login_id: str | None = None


class Attachment(Struct):
    id: int | None = None
    url: str | None = None
    size: int | None = None
    display_name: str | None = None
    filename: str | None = None


class Comment(Struct):
    author_id: int | None = None
    comment: str | None = None


class SubmissionVersion(Struct, kw_only=True):
    """One entry in the submission history or the gradebook history."""

    attempt: int | None = None
    attachments: list[Attachment] | None = None
    submitted_at: str | None = None
    late: bool | None = None
    excused: bool | None = None
    score: float | None = None
    entered_score: float | None = None
    points_deducted: float | None = None
    grader_id: int | None = 0  # None if the missing-submission policy set the grade
    graded_at: datetime | None = None
    grade_matches_current_submission: bool | None = None

    @property
    def points(self) -> float | None:
        """The grade that was entered, before any late deduction."""
        if self.entered_score is None and self.score is not None:
            return self.score + (self.points_deducted or 0)
        return self.entered_score

    @property
    def is_graded_by_policy(self) -> bool:
        """Whether the missing-submission policy set the grade."""
        if self.grader_id is not None:
            return False
        # The policy may give some points, but only before the current attempt was submitted.
        return not self.points or self.grade_matches_current_submission is False


class Submission(SubmissionVersion):
    user_id: int
    user: User | None = None
    posted_at: str | None = None
    submission_comments: list[Comment] | None = None
    submission_history: list[SubmissionVersion] | None = None


class UploadTarget(Struct):
    """Where to send a file, and the signed form fields to send with it."""

    upload_url: str
    upload_params: dict[str, Any] = {}


class UploadedFile(Struct):
    id: int
