"""The staff's forms that give one student more time: an accommodation, and an exam's clock."""

from flask import Blueprint

from grader.services.edits import Edit
from grader.services.form_state import FormReceipt
from grader.services.grades.accommodations import load_accommodation_page, set_accommodation
from grader.services.transaction import Transaction
from grader.services.uploads.timed_exams import reset_exam_clock
from grader.web.context import begin_read
from grader.web.forms import Form, NumberField, handle_form
from grader.web.pages import render_page
from grader.web.policy_forms import IntegerField
from grader.web.staff_pages import get_student_path

blueprint = Blueprint("student_time", __name__, url_prefix="/staff")


class AccommodationForm(Form):
    time_factor = NumberField("Factor for time limits")
    extra_days = IntegerField("Further days")

    def get_accommodation_edits(self) -> dict[str, Edit]:
        """Return the edits for `set_accommodation`. An empty field adds no time."""
        defaults = {"time_factor": 1.0, "extra_days": 0}
        return {
            name: Edit(*(defaults[name] if value is None else value for value in edit))
            for name, edit in self.get_edits(*defaults).items()
        }


class ClockForm(Form):
    started_at = NumberField("Started")


@blueprint.get("/people/<int:user_id>/accommodation")
def show_accommodation(user_id: int) -> str:
    with begin_read() as transaction:
        page = load_accommodation_page(transaction, user_id)
    return render_page("accommodation", page=page, user_id=user_id, now=transaction.now)


@blueprint.post("/people/<int:user_id>/accommodation")
@handle_form(AccommodationForm)
def save_accommodation(
    transaction: Transaction, form: AccommodationForm, user_id: int
) -> FormReceipt:
    is_changed = set_accommodation(transaction, user_id, form.get_accommodation_edits())
    message = "Saved." if is_changed else "Nothing was changed."
    return FormReceipt(message, f"/staff/people/{user_id}/accommodation")


@blueprint.post("/assignments/<slug>/students/<int:user_id>/clock")
@handle_form(ClockForm)
def reset_clock(transaction: Transaction, form: ClockForm, slug: str, user_id: int) -> FormReceipt:
    reset_exam_clock(transaction, transaction.get_assignment(slug), user_id, form.started_at.data)
    message = "The clock is reset. They can start again until it closes for them."
    return FormReceipt(message, get_student_path(slug, user_id))
