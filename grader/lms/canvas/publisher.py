"""Publish a post to Canvas exactly once, without overwriting a manually entered grade."""

import time
from collections.abc import Iterable
from contextlib import suppress
from enum import Enum
from typing import NamedTuple, Protocol

from grader.lms.canvas import session
from grader.lms.canvas.client import CanvasClient, CanvasError, CanvasSubmission
from grader.lms.canvas.post import Post
from grader.lms.canvas.schema import SubmissionVersion
from grader.lms.canvas.state import POINTS_TOLERANCE, PostState
from grader.util.text import format_number

_MAX_TRY_COUNT = 4
_PAGE_REQUIRED_TRY_COUNT = 2  # later tries post without the page if its upload fails


class SyncStatus(Enum):
    """What a pass did for one student. The command prints the values."""

    WOULD_POST = "would post"
    POSTED = "posted"
    SKIPPED = "left alone"
    NEEDS_REVIEW = "to check"
    NEEDS_DECISION = "needs your decision"
    FAILED = "failed"


class SyncEvent(NamedTuple):
    submission: CanvasSubmission
    status: SyncStatus
    detail: str
    comment: str = ""  # the comment that a dry run would post


class PostLedger(Protocol):
    """Durable storage of what each Canvas user was sent."""

    def get_state(self, canvas_id: int) -> PostState: ...

    def save_state(self, canvas_id: int, state: PostState) -> None: ...


class CanvasGradePublisher:
    """Posts grades through `client`, and stores in `ledger` what each student was sent."""

    def __init__(self, client: CanvasClient, ledger: PostLedger) -> None:
        self._client = client
        self._ledger = ledger

    def get_skip_reason(self, submission: CanvasSubmission) -> str:
        """Return why nothing may be posted to `submission`: an excuse or a manual grade; or ""."""
        if submission.is_excused:
            return "excused"
        if submission.points is None or submission.is_graded_by_policy:
            return ""
        if _contains_points(self._ledger.get_state(submission.user_id).points, submission.points):
            return ""
        return f"its grade of {format_number(submission.points)} was not posted by this grader"

    def publish(self, graded: CanvasSubmission, post: Post, page: bytes) -> SyncEvent:
        """Post `post`, with the HTML `page` attached, to the submission `graded`; return the event.

        Each try fetches the submission just before it writes, and sends no comment twice.
        """
        user_id = graded.user_id
        initial_state = self._ledger.get_state(user_id)
        first_snapshot = None
        file_id = None
        delays = (0, *session.RETRY_DELAYS_SECONDS)[:_MAX_TRY_COUNT]
        for try_index, delay in enumerate(delays):
            time.sleep(delay)
            try:
                if file_id is None:
                    is_required = try_index < _PAGE_REQUIRED_TRY_COUNT
                    file_id, page_warning = self._upload_page(user_id, page, is_required)
                current = self._client.fetch_submission(user_id)
                first_snapshot = first_snapshot or current
                if current.attempt_number != graded.attempt_number:
                    return SyncEvent(graded, SyncStatus.FAILED, "a newer attempt came in meanwhile")
                if reason := self.get_skip_reason(current):
                    return SyncEvent(graded, SyncStatus.SKIPPED, reason)
                current = self._write_post(current, initial_state, post, file_id)
            except CanvasError as error:
                failure = str(error)
            else:
                detail = post.describe(self._client.max_points) + page_warning
                event = SyncEvent(current._replace(upload=graded.upload), SyncStatus.POSTED, detail)
                return self._resolve_conflict(event, first_snapshot, post)
        self._rollback_state(user_id, initial_state, post)
        return SyncEvent(graded, SyncStatus.FAILED, failure)

    def _upload_page(self, user_id: int, page: bytes, is_required: bool) -> tuple[int | None, str]:
        """Upload `page` for `user_id`, and return its file id and "".

        On a CanvasError, raise it if `is_required`, or else return None and a warning.
        """
        try:
            return self._client.upload_feedback_page(user_id, page), ""
        except CanvasError as error:
            if is_required:
                raise
            return None, f", but without the page. {error}"

    def _write_post(
        self,
        submission: CanvasSubmission,
        initial_state: PostState,
        post: Post,
        file_id: int | None,
    ) -> CanvasSubmission:
        """Post the points of `post`, and its comment with `file_id` unless `submission` has it.

        Store the state that follows `initial_state`, and return the updated submission.
        """
        user_id = submission.user_id
        old_points: tuple[float, ...] = ()
        if submission.points is not None and not submission.is_graded_by_policy:
            old_points = (submission.points,)
        new_points = () if post.points is None else (post.points,)
        is_closing = post.is_final and bool(new_points) and post.attempt_number > 0
        new_state = PostState(
            points=new_points or old_points,
            attempt_number=post.attempt_number,
            is_final=initial_state.is_final or is_closing,
            comment_id=post.comment_id,
            was_visible=initial_state.was_visible,
        )
        # Write-ahead: after a crash, a grade that reached Canvas must not be taken for a manual
        # grade, and final feedback that reached Canvas must not be taken for unseen.
        pending_state = (new_state if is_closing else initial_state)._replace(
            points=old_points + new_points, comment_id="", is_legacy=False
        )
        self._ledger.save_state(user_id, pending_state)
        comment = "" if post.is_latest_in(submission.staff_comments) else post.comment
        if new_points or comment:
            submission = self._client.post_feedback(
                user_id, post.attempt_number, post.points, comment, file_id
            )
        if is_closing and submission.is_visible:
            new_state = new_state._replace(was_visible=True)
        self._ledger.save_state(user_id, new_state)
        return submission

    def _rollback_state(self, user_id: int, initial_state: PostState, post: Post) -> None:
        """Restore `initial_state` for `user_id` if the comment of `post` did not reach Canvas.

        The pending points are kept, because the grade may have arrived without the comment.
        """
        with suppress(CanvasError):
            if not post.is_latest_in(self._client.fetch_submission(user_id).staff_comments):
                pending_points = self._ledger.get_state(user_id).points
                self._ledger.save_state(user_id, initial_state._replace(points=pending_points))

    def _resolve_conflict(
        self, event: SyncEvent, snapshot: CanvasSubmission, post: Post
    ) -> SyncEvent:
        """Restore a manual grade that was entered after `snapshot` and overwritten by `post`.

        Canvas has no conditional write, but its gradebook history shows the overwritten grade.
        Return `event`, or an event that reports the conflict.
        """
        if post.points is None:
            return event
        try:
            changes = self._client.list_grade_changes(since=snapshot)
        except CanvasError as error:
            detail = f"{event.detail}; Canvas's grade history could not be checked. {error}"
            return event._replace(detail=detail)
        known_points = [points for points in (post.points, snapshot.points) if points is not None]
        manual = next((change for change in changes if _is_manual(change, known_points)), None)
        if manual is None:
            return event
        entry = "an excuse" if manual.excused else f"a grade of {format_number(manual.points or 0)}"
        detail = f"{entry} was entered just as we posted"
        try:
            if manual is not changes[0]:
                self._client.restore_grade(snapshot.user_id, manual)
        except CanvasError as error:
            detail += f", and ours replaced it. Enter it again. {error}"
            return SyncEvent(event.submission, SyncStatus.NEEDS_DECISION, detail)
        detail += ". It stands, beside our comment"
        return SyncEvent(event.submission, SyncStatus.NEEDS_REVIEW, detail)


def _is_manual(change: SubmissionVersion, known_points: list[float]) -> bool:
    """Return whether `change` is an excuse, or a person's grade that is not in `known_points`."""
    if change.points is None or change.is_graded_by_policy:
        return bool(change.excused)
    return not _contains_points(known_points, change.points)


def _contains_points(candidates: Iterable[float], points: float) -> bool:
    """Return whether `points` equals one of `candidates`, up to Canvas's rounding."""
    return any(abs(points - candidate) < POINTS_TOLERANCE for candidate in candidates)
