"""What the staff's pages share: their URLs, and reports adapted to the service."""

from collections.abc import Iterable
from dataclasses import replace
from urllib.parse import urlencode

from flask import request

from grader.gradebook.version_notices import MISSING_VERSION_LIST_NOTICE
from grader.model.grades import Grade, Notice
from grader.reports.navigation import PageLinks
from grader.services.grades.student_tables import StudentQuery
from grader.web import times
from grader.web.context import get_course_settings

_MAX_QUERY_LENGTH = 200
_QUERY_PARAMETERS = ("find", "section", "status", "sort", "order")


def get_overview_path(slug: str) -> str:
    return f"/staff/assignments/{slug}"


def get_student_path(slug: str, user_id: int | str) -> str:
    return f"{get_overview_path(slug)}/students/{user_id}"


def get_id_parameter(name: str) -> int | None:
    """Return the query parameter `name` if it can be a row's id, and otherwise None."""
    value = request.args.get(name, type=int)
    return value if value is not None and 0 < value < 2**63 else None


def parse_student_query() -> StudentQuery:
    """Return the search, order and page that the request asks of a table of students."""
    return StudentQuery(
        text=request.args.get("find", "")[:_MAX_QUERY_LENGTH],
        section_id=get_id_parameter("section"),
        sort_key=request.args.get("sort", "")[:_MAX_QUERY_LENGTH],
        is_descending=request.args.get("order") == "descending",
        page_number=request.args.get("page", 1, int),
    )


def build_table_query(**changes: object) -> str:
    """Return the query string of the current table of students, with `changes` to it."""
    parameters = {name: request.args.get(name) for name in _QUERY_PARAMETERS} | changes
    return f"?{urlencode({name: value for name, value in parameters.items() if value})}"


def create_page_links(slug: str) -> PageLinks:
    """Return the links of `slug`, for grades whose `feedback_page` is their student's user id."""
    return PageLinks(
        get_feedback_url=lambda grade: f"{get_student_path(slug, grade.feedback_page)}/feedback",
        get_staff_url=lambda grade: get_student_path(slug, grade.feedback_page),
        report_url=f"{get_overview_path(slug)}/report",
    )


def reword_notices(notices: Iterable[Notice]) -> list[Notice]:
    """Return `notices` without their advice on files and commands."""
    return [
        notice._replace(text=notice.page_text or notice.text)
        for notice in notices
        if notice != MISSING_VERSION_LIST_NOTICE
    ]


def adapt_grade(grade: Grade) -> Grade:
    """Return `grade` with its times in the course's time zone, and its notices reworded."""
    zone = get_course_settings().time_zone
    attempts = {
        attempt.id: replace(attempt, submitted_at=times.format_time(attempt.submitted_at, zone))
        for attempt in grade.attempts
    }
    return grade._replace(
        attempts=tuple(attempts.values()),
        attempt=attempts[grade.attempt.id] if grade.attempt else None,
        notices=tuple(reword_notices(grade.notices)),
    )
