"""The client of a platform's Assignment and Grade Services: line items, results and scores."""

from datetime import datetime, timezone
from http import HTTPStatus
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from msgspec import Struct, field

from grader.lms.lti.dates import parse_dates
from grader.lms.lti.platform import (
    LINE_ITEM_SCOPE,
    RESULT_SCOPE,
    SCORE_SCOPE,
    PlatformStatusError,
    decode_response,
)
from grader.lms.lti.service_client import ServiceClient
from grader.model.policy import Dates

_POINTS_TOLERANCE = 0.0051  # an LMS may round to two decimal places


class Score(NamedTuple):
    points: float
    max_points: float
    comment: str = ""  # why it is not the whole total, if it is not
    submitted_at: str = ""  # in ISO 8601

    @property
    def fraction(self) -> float:
        return self.points / self.max_points


class LmsScore(NamedTuple):
    """A score that a line item holds, in the LMS's points."""

    points: float
    max_points: float

    def matches_fraction(self, fraction: float) -> bool:
        return abs(fraction * self.max_points - self.points) < _POINTS_TOLERANCE


class _LineItem(Struct):
    id: str
    tag: str | None = None
    opens_at: Any = field(default=None, name="startDateTime")
    due_at: Any = field(default=None, name="endDateTime")


class _Result(Struct):
    subject: str | int = field(name="userId")
    points: float | None = field(default=None, name="resultScore")
    max_points: float | None = field(default=None, name="resultMaximum")


class GradeServiceClient(ServiceClient):
    def find_or_create_line_item(
        self, container_url: str, tag: str, label: str, max_points: float
    ) -> str:
        """Return the URL of the line item with `tag` in `container_url`, creating it if need be."""
        response = self.request(
            LINE_ITEM_SCOPE, "GET", container_url, "lis.v2.lineitemcontainer", params={"tag": tag}
        )
        for line_item in decode_response(response, list[_LineItem]):
            if line_item.tag == tag:
                return line_item.id
        # Canvas answers 404 to a `resourceLinkId` unless that link is already an assignment.
        body = {"label": label, "scoreMaximum": max_points, "tag": tag}
        response = self.request(
            LINE_ITEM_SCOPE, "POST", container_url, "lis.v2.lineitem", json=body
        )
        return decode_response(response, _LineItem).id

    def fetch_dates(self, line_item_url: str) -> Dates:
        """Return the opening and due times that `line_item_url` has for the whole course."""
        response = self.request(LINE_ITEM_SCOPE, "GET", line_item_url, "lis.v2.lineitem")
        line_item = decode_response(response, _LineItem)
        return parse_dates({"opens_at": line_item.opens_at, "due_at": line_item.due_at})

    def fetch_score(self, line_item_url: str, subject: str) -> LmsScore | None:
        """Return the score that `line_item_url` holds for the user `subject`, if it has one."""
        url = _append_path(line_item_url, "results")
        response = self.request(
            RESULT_SCOPE, "GET", url, "lis.v2.resultcontainer", params={"user_id": subject}
        )
        for result in decode_response(response, list[_Result]):
            if str(result.subject) == subject and result.points is not None:
                return LmsScore(result.points, result.max_points or 1)
        return None

    def post_score(
        self, line_item_url: str, subject: str, score: Score, timestamp: float, is_new_work: bool
    ) -> None:
        """Post `score` for the user `subject` to `line_item_url`, stamped with `timestamp`.

        With `is_new_work`, Canvas counts an attempt, unless the student has none left there.
        """
        body = _build_score_body(subject, score, timestamp, is_new_work)
        try:
            url = _append_path(line_item_url, "scores")
            self.request(SCORE_SCOPE, "POST", url, "lis.v1.score", json=body)
        except PlatformStatusError as error:
            if not (is_new_work and error.status_code == HTTPStatus.UNPROCESSABLE_ENTITY):
                raise
            self.post_score(line_item_url, subject, score, timestamp, is_new_work=False)


def _append_path(url: str, segment: str) -> str:
    """Return `url` with `segment` added to its path, before any query string."""
    parts = urlsplit(url)
    return parts._replace(path=f"{parts.path.rstrip('/')}/{segment}").geturl()


def _build_score_body(
    subject: str, score: Score, timestamp: float, is_new_work: bool
) -> dict[str, Any]:
    """Return the JSON of `score`. It is always FullyGraded, or Canvas would erase the grade."""
    posted_at = datetime.fromtimestamp(timestamp, timezone.utc)
    body: dict[str, Any] = {
        "userId": subject,
        "timestamp": posted_at.isoformat(timespec="milliseconds"),
        "scoreGiven": score.points,
        "scoreMaximum": score.max_points,
        "activityProgress": "Completed",
        "gradingProgress": "FullyGraded",
        # With `prioritize_non_tool_grade`, Canvas would ignore every score after our first.
        "https://canvas.instructure.com/lti/submission": {"new_submission": is_new_work},
    }
    if score.comment:
        body["comment"] = score.comment
    if score.submitted_at:
        body["submission"] = {"submittedAt": score.submitted_at}
    return body
