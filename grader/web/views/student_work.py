"""The students' pages. Whose they are comes from the session, never from a URL."""

from functools import partial
from weakref import WeakKeyDictionary

from flask import Blueprint, jsonify, redirect, request
from werkzeug import Response
from werkzeug.exceptions import NotFound

from grader.course.loader import AssignmentFiles
from grader.engine.submission.files import Files, create_memory_file
from grader.engine.submission.free_text import truncate_answer
from grader.errors import ConflictError, InvalidRequestError
from grader.gradebook.upload_rules import is_ungraded
from grader.kit.answer_form import HELPERS_BOX_NAME, MAX_FIELD_LENGTH
from grader.reports.feedback_page import FeedbackPageRenderer
from grader.reports.free_text import render_free_text_answer
from grader.services.catalog import CourseAssignment
from grader.services.form_state import FormReceipt
from grader.services.grades.regrade_requests import list_own_requests
from grader.services.transaction import Transaction
from grader.services.uploads import drafts, student_work
from grader.services.uploads.deadlines import DeadlineStatus, DraftState, load_deadline_status
from grader.services.uploads.handouts import Handout
from grader.services.uploads.submissions import (
    NotStartedError,
    create_upload,
    get_student_id,
    load_own_policy,
    submit_upload,
)
from grader.services.uploads.timed_exams import start_exam
from grader.util.text import sanitize_line
from grader.web.arrival import get_arrival_time
from grader.web.context import MAX_REQUEST_BYTES, begin_read, get_actor, get_runtime
from grader.web.draft_fields import get_shown_fields, parse_edits
from grader.web.forms import Form, apply_once, handle_form, handle_slow_form
from grader.web.pages import (
    get_rejected_form,
    render_frame,
    render_page,
    send_attempt_files,
    send_download,
)
from grader.web.practice_parts import has_banks
from grader.web.rate_limit import limiter
from grader.web.regrade_panels import add_own_requests

blueprint = Blueprint("student_work", __name__)

_RESULT_TIMEOUT_SECONDS = 3.0
_MAX_FILE_NAME_LENGTH = 200
_MAX_EDITOR_ID_LENGTH = 40
_limit_submissions = limiter.shared_limit("12 per minute", scope="submissions")
_renderers: WeakKeyDictionary[AssignmentFiles, dict[bool, FeedbackPageRenderer]]
_renderers = WeakKeyDictionary()


@blueprint.get("/")
def show_home() -> str | Response:
    if not get_actor().is_student:
        return redirect("/staff", 303)
    with begin_read() as transaction:
        works = student_work.list_own_work(transaction)
        requests = list_own_requests(transaction, works)
    return render_page("student_home", works=works, regrade_requests=requests, now=transaction.now)


@blueprint.get("/assignments/<slug>")
def show_assignment(slug: str) -> str:
    try:
        assignment, handout = _open_handout(slug)
    except NotStartedError:
        return _render_start_page(slug)
    with begin_read() as transaction:
        work = status = None
        if transaction.actor.is_student:
            work = student_work.load_own_work(transaction, assignment)
            status = load_deadline_status(transaction, assignment)
        draft = drafts.load_draft(transaction, assignment.id, handout.form)
        max_score = student_work.load_max_score(transaction, assignment, handout)
    rejected = get_rejected_form()
    unreadable_controls = []
    if rejected and rejected.form_id == "answers":
        unreadable_controls = handout.form.find_unreadable_answers(drafts.get_field_values(draft))
    fields = get_shown_fields(draft, rejected)
    return render_page(
        "student_assignment",
        assignment,
        handout=handout,
        work=work,
        fields=fields,
        field_values={name: field.values for name, field in fields.items()},
        status=status,
        deadline_times=status and _get_deadline_times(status, transaction.now),
        helpers_box_name=HELPERS_BOX_NAME,
        unreadable_controls=unreadable_controls,
        max_score=max_score,
        max_upload_bytes=MAX_REQUEST_BYTES,
        max_field_length=MAX_FIELD_LENGTH,
        now=transaction.now,
    )


@blueprint.post("/assignments/<slug>/start")
@handle_form()
def start_clock(transaction: Transaction, _form: Form, slug: str) -> FormReceipt:
    start_exam(transaction, transaction.get_assignment(slug))
    return FormReceipt("", f"/assignments/{slug}")


@blueprint.get("/assignments/<slug>/deadlines")
def show_deadlines(slug: str) -> Response:
    """Return the times that deadlines.js counts down, and the notice that it shows, as JSON."""
    with begin_read() as transaction:
        assignment = transaction.get_assignment(slug)
        status = load_deadline_status(transaction, assignment)
    html = render_page("student_status", assignment, status=status, now=transaction.now)
    return jsonify(html=html, **_get_deadline_times(status, transaction.now))


@blueprint.get("/assignments/<slug>/kit.zip")
def download_kit(slug: str) -> Response:
    assignment, handout = _open_handout(slug)
    return send_download(f"{slug}.zip", handout.get_kit_zip(assignment))


@blueprint.post("/assignments/<slug>/upload")
@_limit_submissions
@handle_slow_form()
def upload_files(_form: Form, slug: str) -> FormReceipt:
    with begin_read() as transaction:
        get_student_id(transaction)
        transaction.get_assignment(slug)  # compiles it, if a command has made a revision current
    upload = create_upload(_read_uploaded_files(), get_arrival_time())

    def submit_files(transaction: Transaction) -> FormReceipt:
        submit_upload(transaction, transaction.get_assignment(slug), upload)
        return FormReceipt("", f"/assignments/{slug}/feedback")

    return apply_once(submit_files)


@blueprint.post("/assignments/<slug>/draft")
@handle_slow_form()
def save_draft(_form: Form, slug: str) -> FormReceipt:
    _check_saved(_save_edits(slug))
    return FormReceipt("Your draft is saved.", f"/assignments/{slug}")


@blueprint.post("/assignments/<slug>/autosave")
def autosave_draft(slug: str) -> Response | tuple[str, int]:
    """Save the fields that drafts.js sends, and return each one's state as JSON."""
    try:
        result = _save_edits(slug)
    except drafts.DeadlinePassedError as error:
        return str(error), 410
    fields = {
        name: {"tag": field.tag, "values": field.values if name in result.conflict_names else None}
        for name, field in result.fields.items()
        if name in request.form and name not in result.oversized_names
    }
    return jsonify(fields)


@blueprint.post("/assignments/<slug>/answers")
@_limit_submissions
@handle_slow_form()
def submit_answers(_form: Form, slug: str) -> FormReceipt:
    _check_saved(_save_edits(slug))

    def submit_draft(transaction: Transaction) -> FormReceipt:
        drafts.submit_draft(transaction, transaction.get_assignment(slug), get_arrival_time())
        return FormReceipt("", f"/assignments/{slug}/feedback")

    return apply_once(submit_draft)


@blueprint.get("/assignments/<slug>/feedback")
def show_latest_feedback(slug: str) -> str | tuple[str, int]:
    with begin_read() as transaction:
        user_id, assignment = get_student_id(transaction), transaction.get_assignment(slug)
    is_pending = partial(_has_pending_work, assignment)
    get_runtime().workers.wait_for_result(user_id, is_pending, _RESULT_TIMEOUT_SECONDS)
    with begin_read() as transaction:
        work = student_work.load_own_work(transaction, assignment)
    if work.quota.pending_count:
        return render_page("student_waiting", assignment), 202
    return _render_feedback(work, None, transaction.now)


@blueprint.get("/assignments/<slug>/attempts/<int:number>")
def show_feedback(slug: str, number: int) -> str:
    with begin_read() as transaction:
        work = student_work.load_own_work(transaction, transaction.get_assignment(slug))
    return _render_feedback(work, number, transaction.now)


@blueprint.get("/assignments/<slug>/attempts/<int:number>/files")
@limiter.limit("12 per minute")
def download_own_files(slug: str, number: int) -> Response:
    with begin_read() as transaction:
        assignment = transaction.get_assignment(slug)
        contents = student_work.load_own_files(transaction, assignment, number)
    return send_attempt_files(slug, contents)


@blueprint.post("/preview")
@limiter.limit("30 per 30 seconds")
def preview_answer() -> str:
    """Return the HTML of a written answer, for drafts.js. It changes nothing."""
    return render_free_text_answer(truncate_answer(request.form.get("text", "")))


def _open_handout(slug: str) -> tuple[CourseAssignment, Handout]:
    label = request.args.get("version", "")
    return student_work.open_handout(get_runtime().offering, get_actor(), slug, label)


def _render_start_page(slug: str) -> str:
    """Return the page of the timed assignment `slug` that shows nothing of its contents."""
    with begin_read() as transaction:
        assignment = transaction.get_assignment(slug)
        policy = load_own_policy(transaction, assignment)
    return render_page("student_start", assignment, policy=policy, now=transaction.now)


def _get_deadline_times(status: DeadlineStatus, now: float) -> dict[str, float | None]:
    """Return the seconds from `now` to the next and to the last deadline of `status`, for JSON."""
    policy = status.policy
    deadline = None if policy.has_ended(now) else policy.get_next_deadline(now)
    return {
        "deadline_seconds": deadline and deadline - now,
        "end_seconds": policy.ends_at and policy.ends_at - now,
        "has_ended": policy.has_ended(now),
        "is_draft_due": status.draft_state is DraftState.DUE,
    }


def _has_pending_work(assignment: CourseAssignment) -> bool:
    with begin_read() as transaction:
        return student_work.has_pending_work(transaction, assignment)


def _read_uploaded_files() -> Files:
    """Return the request's files. Raise InvalidRequestError if there are none, or names clash."""
    files: Files = {}
    for part in request.files.getlist("files"):
        path = (part.filename or "").replace("\\", "/")  # old browsers send a whole path
        name = sanitize_line(path.rpartition("/")[2][-_MAX_FILE_NAME_LENGTH:])
        if name in files or name in (".", ".."):
            raise InvalidRequestError(
                f"Rename `{name}`: two files have that name, or it is no file's name."
            )
        if name:
            files[name] = create_memory_file(part.read())
            part.seek(0)  # `apply_once` reads it again
    if not files:
        raise InvalidRequestError("Choose the file that you want to hand in.")
    return files


def _save_edits(slug: str) -> drafts.DraftSaveResult:
    """Commit the request's edits to the actor's draft for the assignment `slug`."""
    assignment, _ = _open_handout(slug)
    edits = parse_edits(request.form.to_dict(flat=False))
    editor_id = request.form.get("editor_id", "")[:_MAX_EDITOR_ID_LENGTH]
    with get_runtime().offering.begin_write(get_actor()) as transaction:
        return drafts.save_draft(transaction, assignment, edits, get_arrival_time(), editor_id)


def _check_saved(result: drafts.DraftSaveResult) -> None:
    """Raise InvalidRequestError if `result` has a field that was not saved."""
    if result.conflict_names:
        raise ConflictError(
            "You also changed an answer in another tab or on another device. Both versions are "
            "shown below. Your other changes are saved, and nothing was handed in.",
            dict.fromkeys(result.conflict_names),
        )
    if result.oversized_names:
        raise InvalidRequestError(
            f"One box holds at most {MAX_FIELD_LENGTH:,} characters. Your other changes are saved, "
            "and nothing was handed in."
        )


def _render_feedback(work: student_work.StudentWork, number: int | None, now: float) -> str:
    """Return the feedback page for attempt `number` of `work`, or for the latest if it is None."""
    released, policy = work.released, work.quota.policy
    attempt = max(released.grade.attempts, key=lambda item: (item.rank, item.id), default=None)
    if number is not None:
        attempt = work.get_attempt(number)
    elif not released.record.has_grade:
        raise NotFound("You have handed nothing in yet.")
    grade = released.get_attempt_grade(attempt) if attempt else released.grade
    frame = render_frame(
        work.assignment,
        "student_attempt",
        "student_attempts",
        work=work,
        attempt=attempt,
        attempt_grade=grade,
        is_ungraded=is_ungraded,
        now=now,
    )
    frame = add_own_requests(frame, work, attempt)
    renderer = _get_renderer(work.assignment, policy.show_keys and policy.is_released(now))
    return renderer.render(grade, frame, released.withheld_message, labels_mastery=not has_banks())


def _get_renderer(assignment: CourseAssignment, show_keys: bool) -> FeedbackPageRenderer:
    """Return the renderer for this revision of `assignment`, which caches its plots and cards."""
    renderers = _renderers.setdefault(assignment.files, {})
    if show_keys not in renderers:
        renderers[show_keys] = FeedbackPageRenderer(assignment.compiled, show_keys)
    return renderers[show_keys]
