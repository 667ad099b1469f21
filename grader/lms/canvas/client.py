"""The API client for one Canvas assignment: read submissions and files, and post grades."""

import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from email.utils import parsedate_to_datetime
from functools import partial
from html import escape
from typing import Any, NamedTuple

import requests
from msgspec import DecodeError
from msgspec.json import decode

from grader.engine.submission.files import File, Files
from grader.errors import GraderError
from grader.lms.canvas.people import is_canvas_test_student
from grader.lms.canvas.schema import (
    AssignmentSettings,
    Attachment,
    Submission,
    SubmissionVersion,
    UploadedFile,
    UploadTarget,
    User,
)
from grader.lms.canvas.session import CanvasSession
from grader.lms.files.archives.uploads import FEEDBACK_FILENAME, Upload, add_file
from grader.lms.urls import is_secure_url
from grader.model.people import Person
from grader.util.text import sanitize_line

_INVALID_RESPONSE_MESSAGE = "The response does not follow Canvas's API. Check --url."


class CanvasError(GraderError):
    """A request to Canvas failed or was rejected. It may succeed later."""


class CanvasSubmission(NamedTuple):
    """A snapshot of one student's submission in Canvas."""

    user_id: int
    attempt_number: int  # 0 if nothing was submitted
    upload: Upload
    is_excused: bool
    points: float | None  # the grade that was entered, before any late deduction
    is_graded_by_policy: bool  # the missing-submission policy set the grade
    is_visible: bool  # the student can see the grade and the comments
    posted_at: str  # when they became visible, in ISO 8601
    staff_comments: list[str]
    fetched_at: float  # a POSIX time on Canvas's clock, no later than the snapshot

    @property
    def person(self) -> Person:
        return self.upload.people[0]

    @property
    def is_test_student(self) -> bool:
        return is_canvas_test_student(self.person)


class CanvasClient:
    """A client for `assignment_id` in `course_id` on the Canvas at `origin`, using `token`.

    The constructor raises GraderError if the assignment's settings do not allow posting grades.
    Every method raises CanvasError if its request fails.
    """

    def __init__(self, origin: str, course_id: int, assignment_id: int, token: str) -> None:
        self._token = token
        self._session = CanvasSession(origin, token)
        self._assignment_id = assignment_id
        self._course_url = f"{origin}/api/v1/courses/{course_id}"
        assignment_url = f"{self._course_url}/assignments/{assignment_id}"
        self._submissions_url = f"{assignment_url}/submissions"
        # The database stores what was posted under this text, so it must not change.
        self.destination = f"Canvas course {course_id}, assignment {assignment_id}"
        with _translate_errors():
            settings = decode(self._request("GET", assignment_url).content, type=AssignmentSettings)
        self.max_points = settings.points_possible or 0.0
        self._has_manual_posting = settings.post_manually
        if settings.unsupported_reason:
            name = sanitize_line(settings.name or assignment_id)
            raise GraderError(f'Marks cannot be posted to "{name}": {settings.unsupported_reason}.')

    def list_submissions(self) -> list[CanvasSubmission]:
        """Return the submission of every enrolled student, without comments."""
        # Keyed by user id, because an enrollment during pagination repeats a student.
        submissions: dict[int, CanvasSubmission] = {}
        url = f"{self._submissions_url}?include[]=user&per_page=100"
        with _translate_errors():
            while url:
                if not self._session.is_same_origin(url):
                    raise CanvasError(_INVALID_RESPONSE_MESSAGE)
                response = self._request("GET", url)
                for submission in decode(response.content, type=list[Submission]):
                    _require_includes(submission)
                    submissions[submission.user_id] = self._build_snapshot(submission, response)
                url = response.links.get("next", {}).get("url", "")
        return list(submissions.values())

    def fetch_submission(self, user_id: int) -> CanvasSubmission:
        """Return the current submission of `user_id`, with its comments."""
        with _translate_errors():
            response = self._request_submission(user_id, include="submission_comments")
            return self._build_snapshot(decode(response.content, type=Submission), response)

    def fetch_attempt(self, user_id: int, attempt_number: int) -> Upload:
        """Return the upload of `attempt_number` from the submission history of `user_id`."""
        with _translate_errors():
            response = self._request_submission(user_id, include="submission_history")
            submission = decode(response.content, type=Submission)
        for version in submission.submission_history or []:
            if version.attempt == attempt_number:
                return self._build_upload(submission, version)
        raise CanvasError(f"Canvas no longer has attempt {attempt_number}.")

    def list_grade_changes(self, since: CanvasSubmission) -> list[SubmissionVersion]:
        """Return the grades that its student got after the snapshot `since`, newest first."""
        url = f"{self._course_url}/gradebook_history/feed"
        query = {"assignment_id": self._assignment_id, "user_id": since.user_id}
        with _translate_errors():
            response = self._request("GET", url, params=query)
            versions = decode(response.content, type=list[SubmissionVersion])
        return [
            version
            for version in versions
            if version.graded_at and version.graded_at.timestamp() >= since.fetched_at
        ]

    def upload_feedback_page(self, user_id: int, page: bytes) -> int:
        """Upload the HTML `page` for a comment to `user_id`, and return its file id."""
        url = f"{self._submissions_url}/{user_id}/comments/files"
        metadata = {"name": FEEDBACK_FILENAME, "size": len(page), "content_type": "text/html"}
        with _translate_errors():
            target = decode(self._request("POST", url, data=metadata).content, type=UploadTarget)
            if not is_secure_url(target.upload_url):
                raise CanvasError("Canvas asked for the file over a connection without HTTPS.")
            files = {"file": (FEEDBACK_FILENAME, page, "text/html")}
            response = self._session.post(target.upload_url, target.upload_params, files=files)
            response.raise_for_status()
            if response.status_code == 201 and b'"id"' not in response.content:
                response = self._request("GET", response.headers.get("Location", ""))
            return decode(response.content.removeprefix(b"while(1);"), type=UploadedFile).id

    def post_feedback(
        self,
        user_id: int,
        attempt_number: int,
        points: float | None,
        comment: str,
        file_id: int | None,
    ) -> CanvasSubmission:
        """Post `points` and the plain text `comment` to `user_id`, and return the new submission.

        The comment belongs to `attempt_number` and has `file_id` attached. Either is optional.
        """
        fields = {} if points is None else _build_grade_fields(points)
        if comment:
            # Canvas parses a comment as HTML, and would drop everything after `i<n`.
            fields["comment[text_comment]"] = f"<pre>{escape(comment, quote=False)}</pre>"
            # `requests` omits a field that is None.
            fields["comment[attempt]"] = attempt_number or None
            fields["comment[file_ids][]"] = file_id
        return self._update_submission(user_id, fields)

    def restore_grade(self, user_id: int, version: SubmissionVersion) -> None:
        """Give `user_id` the grade or the excuse in `version` again."""
        if version.excused:
            self._update_submission(user_id, {"submission[excuse]": "true"})
        else:
            self._update_submission(user_id, _build_grade_fields(version.points or 0))

    def _update_submission(self, user_id: int, fields: dict[str, Any]) -> CanvasSubmission:
        """PUT `fields` to the submission of `user_id`, and return the new submission."""
        with _translate_errors():
            response = self._request("PUT", f"{self._submissions_url}/{user_id}", data=fields)
            return self._build_snapshot(decode(response.content, type=Submission), response)

    def _request_submission(self, user_id: int, include: str) -> requests.Response:
        """Return the response with the submission of `user_id` and its association `include`."""
        query = {"include[]": ["user", include]}
        return self._request("GET", f"{self._submissions_url}/{user_id}", params=query)

    def _request(self, method: str, url: str, **options: Any) -> requests.Response:
        """Return the successful response to `method` on `url`. `options` go to `requests`.

        Raise GraderError if the token is invalid, and CanvasError for any other error status.
        """
        response = self._session.request(method, url, **options)
        if response.status_code == 401 and "WWW-Authenticate" in response.headers:
            raise GraderError("Canvas refused the token in CANVAS_TOKEN.")
        if response.status_code == 404:
            raise CanvasError(
                f"{self.destination}: there is no such course, assignment or student. "
                "Check --course-id and --assignment-id."
            )
        if not response.ok:
            body = sanitize_line(response.text.replace(self._token, "[token]"))
            raise CanvasError(f"Canvas refused, with status {response.status_code}: {body}")
        return response

    def _build_snapshot(
        self, submission: Submission, response: requests.Response
    ) -> CanvasSubmission:
        """Return the snapshot of `submission`, timed by the Date header of its `response`."""
        responded_at = parsedate_to_datetime(response.headers.get("Date", ""))
        return CanvasSubmission(
            user_id=submission.user_id,
            attempt_number=submission.attempt or 0,
            upload=self._build_upload(submission, submission),
            is_excused=bool(submission.excused),
            points=submission.points,
            is_graded_by_policy=submission.is_graded_by_policy,
            is_visible=bool(submission.posted_at) or not self._has_manual_posting,
            posted_at=_normalize_timestamp(submission.posted_at),
            staff_comments=[
                comment.comment or ""
                for comment in submission.submission_comments or []
                if comment.author_id != submission.user_id
            ],
            fetched_at=(responded_at - response.elapsed - timedelta(seconds=1)).timestamp(),
        )

    def _build_upload(self, submission: Submission, version: SubmissionVersion) -> Upload:
        """Return `version` of `submission` as an upload whose files download when they are read."""
        attachments = version.attachments or []
        files = Files()
        for attachment in attachments:
            file = File(attachment.size or 0, partial(self._download_attachment, attachment))
            add_file(files, _get_safe_filename(attachment), file)
        user = submission.user or User()
        name, sis_id, login = (
            sanitize_line(field or "") for field in (user.name, user.sis_user_id, user.login_id)
        )
        return Upload(
            [Person(str(submission.user_id), name, sis_id, login)],
            files,
            is_late=version.late,
            submitted_at=_normalize_timestamp(version.submitted_at),
            lms_attempt_number=max((attachment.id or 0 for attachment in attachments), default=0),
        )

    def _download_attachment(self, attachment: Attachment) -> bytes:
        """Return the content of `attachment`. Raise CanvasError if it has the wrong size."""
        with _translate_errors():
            response = self._session.get(attachment.url or "")
            response.raise_for_status()
        # A login page that is served instead of the file must not be graded as the student's work.
        if attachment.size not in (None, len(response.content)):
            raise CanvasError(
                f"A file came from Canvas with the wrong size: {len(response.content)} bytes "
                f"instead of {attachment.size}."
            )
        return response.content


@contextmanager
def _translate_errors() -> Iterator[None]:
    """Raise CanvasError in place of a connection error or a decoding error."""
    try:
        yield
    except requests.RequestException as error:  # its message may contain a signed file URL
        raise CanvasError(f"The request to Canvas failed ({type(error).__name__}).") from None
    except (DecodeError, ValueError):
        raise CanvasError(_INVALID_RESPONSE_MESSAGE) from None


def _require_includes(submission: Submission) -> None:
    """Raise GraderError if `submission` lacks its user, which the request asked to include.

    Canvas then drops comments too, without which every comment would be posted again.
    """
    if submission.user is None:
        raise GraderError(
            "Canvas left out the students' names and comments, so nothing was posted. Ask its "
            'administrator to turn on "Allow Include Parameters" for the developer key of the '
            "token in CANVAS_TOKEN, or use a token without scopes."
        )


def _build_grade_fields(points: float) -> dict[str, Any]:
    """Return the form fields that set the grade to `points`, and not to a grading scheme label."""
    return {"submission[posted_grade]": f"{points:.10g}", "prefer_points_over_scheme": "true"}


def _get_safe_filename(attachment: Attachment) -> str:
    """Return the name of `attachment` without directories or leading dots, or else "file"."""
    name = attachment.display_name or attachment.filename or ""
    return posixpath.basename(name.replace("\\", "/")).lstrip(".") or "file"


def _normalize_timestamp(timestamp: str | None) -> str:
    """Return the ISO 8601 `timestamp` with a numeric UTC offset, or "" for None."""
    return (timestamp or "").replace("Z", "+00:00")
