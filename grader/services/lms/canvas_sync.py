"""One pass over a Canvas assignment: import and grade new attempts, and post what changed."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from grader.engine.submission.files import create_memory_file
from grader.engine.submission.upload import MAX_ZIP_BYTES
from grader.engine.versions import VersionGrader
from grader.gradebook.grades import compute_grade
from grader.gradebook.record import StudentRecord
from grader.gradebook.release import compute_released_grade
from grader.lms.canvas.client import CanvasClient, CanvasError, CanvasSubmission
from grader.lms.canvas.post import Post, compose_post, get_latest_failure_reason
from grader.lms.canvas.publisher import CanvasGradePublisher, SyncEvent, SyncStatus
from grader.lms.files.archives import Download, Upload
from grader.model.grades import AssignmentGrades, Grade, Notice
from grader.model.lms import Lms
from grader.model.people import Identity
from grader.model.results import FailureCause
from grader.reports.feedback_page import FeedbackPageRenderer
from grader.services.accounts.roster_plan import RosterRow
from grader.services.catalog import AssignmentContent
from grader.services.importing.imports import import_submissions
from grader.services.lms.canvas_ledger import CanvasLedger
from grader.services.run_options import RunOptions
from grader.util.locks import lock_directory
from grader.util.text import format_number

_MAX_BATCH_BYTES = 256 * 2**20  # of downloaded files in memory


class SyncOptions(NamedTuple):
    should_post: bool  # False for a dry run
    is_final: bool  # the questions count
    accepted_user_ids: Collection[int] = ()  # whose attempts count even after final feedback


class CanvasSync:
    """Grades the submissions of `client` with `grader`, and posts what `ledger` lacks.

    `content` is the assignment. `run_options` control the reports, and `options` the posts.
    """

    def __init__(
        self,
        client: CanvasClient,
        ledger: CanvasLedger,
        content: AssignmentContent,
        grader: VersionGrader,
        run_options: RunOptions,
        options: SyncOptions,
    ) -> None:
        self._client = client
        self._ledger = ledger
        self._content = content
        self._grader = grader
        self._run_options = run_options
        self._options = options
        self._publisher = CanvasGradePublisher(client, ledger)
        self._page_renderer = FeedbackPageRenderer(grader.assignment, run_options.show_keys)
        # These describe the last pass.
        self.assignment_grades: AssignmentGrades | None = None  # None until someone submits
        self.notices: list[Notice] = []  # the report's notices that no event repeats
        self.hidden_grade_count = 0  # posted grades that students cannot see yet

    def run_pass(self) -> Iterator[SyncEvent]:
        """Import new attempts, post the grades that changed, and yield an event for each outcome.

        The next pass retries whatever fails.
        """
        submissions = self._client.list_submissions()
        self._ledger.reload()
        download_errors = self._import_attempts(submissions)
        canvas_ids = [submission.user_id for submission in submissions]
        records = self._ledger.load_records(canvas_ids) if self.assignment_grades else {}
        self.hidden_grade_count = 0
        for submission in submissions:
            if submission.user_id in download_errors:
                yield SyncEvent(submission, SyncStatus.FAILED, download_errors[submission.user_id])
            elif record := records.get(submission.user_id):
                for event in self._sync_student(submission, record):
                    submission = event.submission
                    yield event
            if self._ledger.get_state(submission.user_id).points and not submission.is_visible:
                self.hidden_grade_count += 1

    def _import_attempts(self, submissions: list[CanvasSubmission]) -> dict[int, str]:
        """Download and grade the new attempts in `submissions`, in batches that fit in memory.

        Return the message of each failed download, by Canvas user id.
        """
        imported_numbers = dict(self._ledger.fetched_attempt_numbers)
        pending = [
            submission
            for submission in reversed(submissions)
            if self._select_attempt_number(submission) > imported_numbers.get(submission.user_id, 0)
        ]
        notices = [
            f"{submission.person.label}: {notice}."
            for submission in submissions
            if (notice := self._format_notice(submission))
        ]
        download_errors: dict[int, str] = {}
        while True:
            uploads = self._download_batch(pending, imported_numbers, download_errors)
            if not imported_numbers:
                return download_errors
            self._import_uploads(Download(Lms.CANVAS, uploads, notices), submissions)
            self._ledger.record_import(imported_numbers)
            if not pending:
                return download_errors

    def _download_batch(
        self,
        pending: list[CanvasSubmission],
        imported_numbers: dict[int, int],
        download_errors: dict[int, str],
    ) -> list[Upload]:
        """Pop and download submissions from `pending` until a batch is full; return the uploads.

        Add each user id to `imported_numbers` with its attempt number, or to `download_errors`.
        """
        uploads = []
        batch_bytes = 0
        while pending and batch_bytes < _MAX_BATCH_BYTES:
            submission = pending.pop()
            attempt_number = self._select_attempt_number(submission)
            try:
                upload = self._download_attempt(submission, attempt_number)
            except CanvasError as error:
                download_errors[submission.user_id] = str(error)
            else:
                uploads.append(upload)
                batch_bytes += sum(file.size for file in upload.files.values())
                imported_numbers[submission.user_id] = attempt_number
        return uploads

    def _download_attempt(self, submission: CanvasSubmission, attempt_number: int) -> Upload:
        """Return attempt `attempt_number` of `submission`, with its files in memory.

        They are read now, so that a CanvasError is never recorded as a fault in the submission.
        """
        upload = submission.upload
        if attempt_number != submission.attempt_number:
            upload = self._client.fetch_attempt(submission.user_id, attempt_number)
        files = dict(upload.files)
        remaining_bytes = 2 * MAX_ZIP_BYTES
        for name, file in upload.files.items():
            if file.size <= min(remaining_bytes, MAX_ZIP_BYTES):  # the engine rejects a larger one
                files[name] = create_memory_file(file.read())
                remaining_bytes -= file.size
        return upload._replace(files=files)

    def _import_uploads(self, download: Download, submissions: list[CanvasSubmission]) -> None:
        """Grade and store `download` for the class that `submissions` list; write the reports."""
        roster_rows = [
            RosterRow(Identity(Lms.CANVAS, submission.person), submission.is_test_student)
            for submission in submissions
        ]
        with lock_directory(self._ledger.output_directory):
            self.assignment_grades = import_submissions(
                self._ledger.offering,
                self._content,
                download,
                self._client.destination,
                self._run_options,
                self._grader,
                roster_rows=roster_rows,
            )
        notices = self.assignment_grades.notices
        self.notices = [notice for notice in notices if notice.text not in download.notices]

    def _select_attempt_number(self, submission: CanvasSubmission) -> int:
        """Return the number of the attempt of `submission` that counts.

        That is the latest, unless the student could see their final feedback before they made it.
        """
        state = self._ledger.get_state(submission.user_id)
        if not state.is_final or submission.user_id in self._options.accepted_user_ids:
            return submission.attempt_number
        submitted_at = submission.upload.submitted_at
        is_before_posting = bool(submitted_at) and submitted_at < submission.posted_at
        if state.was_visible or (submission.is_visible and not is_before_posting):
            return min(state.attempt_number, submission.attempt_number)
        return submission.attempt_number

    def _format_notice(self, submission: CanvasSubmission) -> str:
        """Return why the latest attempt of `submission` does not count or is not posted, or ""."""
        attempt_number = self._select_attempt_number(submission)
        if attempt_number != submission.attempt_number:
            return (
                f"attempt {submission.attempt_number} came after the final feedback, so attempt "
                f"{attempt_number} counts. To count the later one, give --final --accept "
                f"{submission.user_id}"
            )
        reason = self._publisher.get_skip_reason(submission)
        return f"nothing is posted to Canvas: {reason}" if reason and attempt_number else ""

    def _sync_student(
        self, submission: CanvasSubmission, record: StudentRecord
    ) -> Iterator[SyncEvent]:
        """Post the grade of `record` to `submission` unless that is prevented; yield the events."""
        if not (self._ledger.is_enrolled(submission.user_id) or submission.is_test_student):
            yield SyncEvent(submission, SyncStatus.SKIPPED, "removed from the course here")
            return
        grade = compute_grade(self._grader.assignment, record)
        state = self._ledger.get_state(submission.user_id)
        if reason := self._publisher.get_skip_reason(submission):
            is_new_attempt = submission.attempt_number != state.attempt_number
            has_unposted_override = grade.active_overrides and not state.points
            if is_new_attempt or has_unposted_override or self._options.is_final:
                yield SyncEvent(submission, SyncStatus.SKIPPED, reason)
            return
        if reason := _get_invalid_grade_reason(grade):
            yield SyncEvent(submission, SyncStatus.FAILED, reason)
            return
        attempt_number = self._select_attempt_number(submission)
        if attempt_number != submission.attempt_number:
            yield SyncEvent(submission, SyncStatus.SKIPPED, self._format_notice(submission))
            # An imported archive or a dry run of --accept may have stored the rejected attempt.
            if _is_grade_for_upload(grade, submission.upload):
                return
        if grade.attempt or grade.score is not None:
            yield from self._post_grade(submission, record, grade, attempt_number)

    def _post_grade(
        self, submission: CanvasSubmission, record: StudentRecord, grade: Grade, attempt_number: int
    ) -> Iterator[SyncEvent]:
        """Post `grade`, that of `record`, to `attempt_number` of `submission` if it has changed.

        Yield the events.
        """
        options = self._options
        max_points = self._client.max_points
        state = self._ledger.get_state(submission.user_id)
        is_final = options.is_final or state.is_final
        if is_final and grade.is_incomplete:
            status = SyncStatus.NEEDS_DECISION if options.is_final else SyncStatus.SKIPPED
            detail = "the total is incomplete until a person has marked the rest"
            yield SyncEvent(submission, status, detail)
            return
        assignment = self._grader.assignment
        released = compute_released_grade(assignment, record, is_closed=is_final)
        if grade.total_override and not released.grade.total_override:
            detail = "a total that was set by hand is posted by the --final run"
            yield SyncEvent(submission, SyncStatus.SKIPPED, detail)
            return
        post = compose_post(assignment, grade, released, attempt_number, max_points, is_final)
        self._migrate_legacy_state(submission.user_id, post)
        state = self._ledger.get_state(submission.user_id)
        if not state.is_legacy and state.comment_id == post.comment_id:
            self._finalize_state(submission, post)
        elif state.is_final and not options.is_final:
            detail = "only another --final run changes this grade"
            yield SyncEvent(submission, SyncStatus.SKIPPED, detail)
        elif options.should_post:
            page = self._page_renderer.render(post.visible_grade).encode(errors="replace")
            yield self._publisher.publish(submission, post, page)
        else:
            detail = post.describe(max_points)
            yield SyncEvent(submission, SyncStatus.WOULD_POST, detail, post.comment)
        if warning := self._check_stale_grade(submission, grade, post):
            yield warning

    def _migrate_legacy_state(self, user_id: int, post: Post) -> None:
        """Store `post` as sent to `user_id` if release 0.1.0, which had no comment ids, sent it."""
        state = self._ledger.get_state(user_id)
        is_sent = state.matches_legacy_post(post.attempt_number, post.points, post.is_final)
        if is_sent and not post.visible_grade.applied_overrides:
            migrated = state._replace(is_legacy=False, comment_id=post.comment_id)
            self._ledger.save_state(user_id, migrated)

    def _finalize_state(self, submission: CanvasSubmission, post: Post) -> None:
        """In a final run, store that `post`, which `submission` already has, is final feedback.

        An assignment without questions has the same interim and final feedback.
        """
        state = self._ledger.get_state(submission.user_id)
        is_final_run = self._options.should_post and self._options.is_final
        if is_final_run and not state.is_final and post.points is not None:
            final_state = state._replace(is_final=True, was_visible=submission.is_visible)
            self._ledger.save_state(submission.user_id, final_state)

    def _check_stale_grade(
        self, submission: CanvasSubmission, grade: Grade, post: Post
    ) -> SyncEvent | None:
        """Return a warning if, after `post` of `grade`, `submission` has an earlier grade."""
        if get_latest_failure_reason(grade):
            detail = "this upload cannot be read, so the grade is for an earlier attempt"
            return SyncEvent(submission, SyncStatus.NEEDS_REVIEW, detail)
        if submission.points is None or post.points is not None:
            return None
        points = format_number(submission.points)
        if grade.is_incomplete:
            detail = f"the total is incomplete, so an earlier grade of {points} stands"
            return SyncEvent(submission, SyncStatus.NEEDS_REVIEW, detail)
        detail = (
            f"this upload cannot be read, so an earlier grade of {points} still stands. "
            "Set the total in overrides.yaml, or in Canvas"
        )
        status = SyncStatus.NEEDS_DECISION if self._options.is_final else SyncStatus.NEEDS_REVIEW
        return SyncEvent(submission, status, detail)


def _get_invalid_grade_reason(grade: Grade) -> str:
    """Return why `grade` must not be posted, which is a grader failure or a stale result; or ""."""
    attempts = sorted(grade.attempts, key=lambda attempt: attempt.rank)
    if attempts and attempts[-1].result.failure_cause is FailureCause.GRADER:
        return attempts[-1].result.failure_reason or "the grader failed"
    if grade.is_outdated:
        return "the marks are from an earlier version of the assignment"
    return ""


def _is_grade_for_upload(grade: Grade, upload: Upload) -> bool:
    """Return whether the attempt that counts in `grade` has the file id or the time of `upload`."""
    if grade.attempt is None:
        return False
    if upload.lms_attempt_number and grade.attempt.lms_attempt_number == upload.lms_attempt_number:
        return True
    return bool(upload.submitted_at) and grade.attempt.submitted_at == upload.submitted_at
