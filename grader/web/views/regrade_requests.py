"""Regrade requests: the student's form, and the staff's queue, answer and deadline."""

from functools import partial

from flask import Blueprint
from wtforms import IntegerField

from grader.services.access import can_change_class
from grader.services.course import load_course_settings
from grader.services.form_state import FormReceipt
from grader.services.grades import regrade_requests
from grader.services.grades.overrides import SeenState
from grader.services.transaction import Transaction
from grader.util.text import format_score
from grader.web import times
from grader.web.context import begin_read, get_actor, get_course_settings
from grader.web.forms import Form, NumberField, TextField, get_return_path, handle_form
from grader.web.pages import render_page
from grader.web.policy_forms import DatedForm
from grader.web.staff_pages import get_overview_path

blueprint = Blueprint("regrade_requests", __name__)


class RequestForm(Form):
    exercise = TextField()
    text = TextField()
    seen_digest = TextField()


class ResponseForm(Form):
    response = TextField()
    points = NumberField("New mark")
    seen_digest = TextField()
    last_override_id = IntegerField()


@blueprint.post("/assignments/<slug>/regrade-requests")
@handle_form(RequestForm)
def create_request(transaction: Transaction, form: RequestForm, slug: str) -> FormReceipt:
    request_id = regrade_requests.create_request(
        transaction,
        transaction.get_assignment(slug),
        form.exercise.data,
        form.text.data,
        form.seen_digest.data,
    )
    message = "Your request is sent. The answer will appear under the exercise."
    return FormReceipt(message, f"{get_return_path()}#request-{request_id}")


@blueprint.get("/staff/regrade-requests")
def show_course_queue() -> str:
    with begin_read() as transaction:
        queue = regrade_requests.load_request_queue(transaction)
    return render_page("regrade_queue", queue=queue)


@blueprint.get("/staff/assignments/<slug>/regrade-requests")
def show_assignment_queue(slug: str) -> str:
    zone = get_course_settings().time_zone
    with begin_read() as transaction:
        assignment = transaction.get_assignment(slug)
        queue = regrade_requests.load_request_queue(transaction, assignment)
        closes_at = regrade_requests.load_request_deadline(transaction, assignment)
    return render_page(
        "regrade_queue",
        assignment,
        queue=queue,
        closes_at=closes_at,
        now=transaction.now,
        zone_name=zone.key,
        can_change_class=can_change_class(get_actor()),
        format_deadline_input=partial(times.format_deadline_input, zone=zone),
    )


@blueprint.post("/staff/assignments/<slug>/regrade-requests/<int:request_id>")
@handle_form(ResponseForm)
def answer_request(
    transaction: Transaction, form: ResponseForm, slug: str, request_id: int
) -> FormReceipt:
    seen_state = SeenState(form.seen_digest.data, form.last_override_id.data or 0)
    assignment = transaction.get_assignment(slug)
    answered = regrade_requests.answer_request(
        transaction, assignment, request_id, form.response.data, form.points.data, seen_state
    )
    outcome = "The mark is unchanged."
    if answered.new_score is not None:
        outcome = f"The mark is now {format_score(answered.new_score, answered.max_score)}."
    message = f"Your answer to {answered.person.label} is saved. {outcome}"
    return FormReceipt(message, f"{get_overview_path(slug)}/regrade-requests")


@blueprint.post("/staff/assignments/<slug>/regrade-requests/deadline")
@handle_form(DatedForm)
def save_deadline(transaction: Transaction, form: DatedForm, slug: str) -> FormReceipt:
    assignment = transaction.get_assignment(slug)
    current = regrade_requests.load_request_deadline(transaction, assignment)
    edit = form.get_time_edit("closes_at", current, load_course_settings(transaction).time_zone)
    is_changed = regrade_requests.update_request_deadline(transaction, assignment, edit)
    message = "Saved." if is_changed else "Nothing was changed."
    return FormReceipt(message, f"{get_overview_path(slug)}/regrade-requests")
