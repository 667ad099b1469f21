"""The course gradebook, its weights and its export, and one student's whole term."""

from flask import Blueprint, request
from werkzeug import Response

from grader.reports.csv_export import Cell, encode_csv
from grader.services.access import can_change_class
from grader.services.accounts.sections import list_sections
from grader.services.form_state import FormReceipt
from grader.services.grades import course_gradebook
from grader.services.grades.regrade_requests import list_student_requests
from grader.services.grades.student_tables import create_pagination
from grader.services.grades.student_term import load_student_term
from grader.services.transaction import Transaction
from grader.web.context import begin_read, get_actor, get_runtime
from grader.web.forms import Form, NumberField, handle_form
from grader.web.pages import render_page, send_download
from grader.web.staff_pages import build_table_query, parse_student_query

blueprint = Blueprint("gradebook", __name__, url_prefix="/staff")


def create_weights_form() -> Form:
    """Return a form with a field for each weight that the page showed."""
    fields = {name: NumberField("Weight") for name in request.form if name.startswith("weight.")}
    form: Form = type("WeightsForm", (Form,), fields)()
    return form


@blueprint.get("/gradebook")
def show_gradebook() -> str:
    query = parse_student_query()
    with begin_read() as transaction:
        gradebook = course_gradebook.load_gradebook(transaction, query)
        sections = list_sections(transaction)
    return render_page(
        "gradebook",
        gradebook=gradebook,
        query=query,
        sections=sections,
        pagination=create_pagination(len(gradebook.rows), query.page_number),
        build_query=build_table_query,
    )


@blueprint.get("/gradebook.csv")
def download_gradebook() -> Response:
    """Send every page of the gradebook, with the search and order of the request."""
    get_runtime().offering.refresh_remaining_grades()
    with begin_read() as transaction:
        gradebook = course_gradebook.load_gradebook(transaction, parse_student_query())
    return send_download("course-gradebook.csv", _build_gradebook_csv(gradebook))


@blueprint.get("/gradebook/weights")
def show_weights() -> str:
    with begin_read() as transaction:
        columns = course_gradebook.list_columns(transaction)
    return render_page(
        "gradebook_weights", columns=columns, is_editable=can_change_class(get_actor())
    )


@blueprint.post("/gradebook/weights")
@handle_form(create_weights_form)
def save_weights(transaction: Transaction, form: Form) -> FormReceipt:
    is_changed = course_gradebook.update_weights(transaction, form.get_edits())
    message = "The weights are saved." if is_changed else "Nothing was changed."
    return FormReceipt(message, "/staff/gradebook")


@blueprint.get("/students/<int:user_id>")
def show_term(user_id: int) -> str:
    with begin_read() as transaction:
        term = load_student_term(transaction, user_id)
        requests = list_student_requests(transaction, user_id)
    return render_page("gradebook_term", term=term, requests=requests, now=transaction.now)


def _build_gradebook_csv(gradebook: course_gradebook.Gradebook) -> bytes:
    """Return `gradebook` with a row for each student, and four columns for each assignment."""
    header: list[Cell] = ["student", "name", "student_number", "login", "email", "section"]
    header += ["total_percent", "total_status"]
    for column in gradebook.columns:
        header += [f"{column.slug} {name}" for name in ("score", "max_score", "status", "late")]
    rows = [header]
    for student, cells, total in gradebook.rows:
        percent = None if total.fraction is None else round(100 * total.fraction, 3)
        row: list[Cell] = [*student.person, ", ".join(student.section_names)]
        row += [percent, "complete" if total.is_complete else "so_far"]
        for cell in cells:
            row += [cell.score, cell.max_score, cell.status.value, "late" if cell.is_late else ""]
        rows.append(row)
    return encode_csv(rows)
