"""A class's grades: the report, the downloads, the audit log and the regrade preview."""

from flask import Blueprint, request
from flask_wtf.file import FileField
from werkzeug import Response
from wtforms import BooleanField
from wtforms.validators import Length

from grader.errors import InvalidRequestError
from grader.lms.files.exports.filenames import LMS_FILENAMES
from grader.model.grades import ChangeCause
from grader.reports.class_report import render_class_report
from grader.reports.csv_export import build_grades_csv
from grader.services.form_state import FormReceipt
from grader.services.grades.audit_log import list_grade_changes
from grader.services.grades.override_file import reload_override_file
from grader.services.manual.rubrics import list_rubric_log
from grader.services.outputs.gradebook_files import (
    export_gradebook,
    load_export_summary,
    read_export_file,
)
from grader.services.outputs.reports import create_file_loader, load_assignment_grades
from grader.services.transaction import Transaction
from grader.services.uploads.regrades import (
    apply_regrade,
    discard_regrade,
    find_regrade,
    preview_regrade,
)
from grader.web.context import begin_read, get_actor, get_runtime
from grader.web.forms import Form, TextField, handle_form, handle_slow_form
from grader.web.pages import render_frame, render_page, save_temporarily, send_download
from grader.web.staff_pages import (
    create_page_links,
    get_id_parameter,
    get_overview_path,
    reword_notices,
)

blueprint = Blueprint("grades", __name__, url_prefix="/staff/assignments/<slug>")

CHANGES_PAGE_SIZE = 100


class GradebookForm(Form):
    export = FileField("The gradebook's export")
    column = TextField("Column")
    replace = BooleanField("Write over marks")


class RegradeForm(Form):
    reason = TextField("Reason", [Length(max=500)])


@blueprint.get("/report")
def show_report(slug: str) -> str:
    with begin_read() as transaction:
        assignment = transaction.get_assignment(slug)
        grades = load_assignment_grades(transaction, assignment)
    # The Changes page has every change, where `history` has only those between two runs.
    grades = grades._replace(notices=reword_notices(grades.notices), history=())
    load_files = create_file_loader(get_runtime().offering)
    return render_class_report(
        grades, load_files, create_page_links(slug), render_frame(assignment)
    )


@blueprint.get("/grades.csv")
def download_grades(slug: str) -> Response:
    with begin_read() as transaction:
        grades = load_assignment_grades(transaction, transaction.get_assignment(slug))
    return send_download(f"{slug}-grades.csv", build_grades_csv(grades))


@blueprint.post("/gradebook")
@handle_slow_form(GradebookForm)
def make_gradebook_file(form: GradebookForm, slug: str) -> FormReceipt:
    offering, actor = get_runtime().offering, get_actor()
    reload_override_file(offering, actor, slug)
    if not form.export.data:
        raise InvalidRequestError("Choose the file that your LMS's gradebook exported.")
    with save_temporarily(form.export.data) as path:
        export_gradebook(offering, actor, slug, path, form.column.data or None, form.replace.data)
    return FormReceipt("", f"{get_overview_path(slug)}/gradebook")


@blueprint.get("/gradebook")
def show_gradebook_file(slug: str) -> str:
    with begin_read() as transaction:
        assignment = transaction.get_assignment(slug)
        summary = load_export_summary(transaction, assignment)
    return render_page("gradebook_file", assignment, summary=summary, lms_file_names=LMS_FILENAMES)


@blueprint.get("/files/<file_name>")
def download_export_file(slug: str, file_name: str) -> Response:
    content = read_export_file(get_runtime().offering, get_actor(), slug, file_name)
    return send_download(file_name, content)


@blueprint.get("/changes")
def show_changes(slug: str) -> str:
    cause = request.args.get("cause", type=ChangeCause)
    user_id = get_id_parameter("student")
    with begin_read() as transaction:
        assignment = transaction.get_assignment(slug)
        changes = list_grade_changes(
            transaction,
            assignment,
            user_id=user_id,
            cause=cause,
            before_id=get_id_parameter("before"),
            max_count=CHANGES_PAGE_SIZE + 1,
        )
        rubric_log = list_rubric_log(transaction, assignment)
    return render_page(
        "changes",
        assignment,
        changes=changes[:CHANGES_PAGE_SIZE],
        has_more=len(changes) > CHANGES_PAGE_SIZE,
        cause=cause.value if cause else "",
        user_id=user_id,
        rubric_log=rubric_log,
    )


@blueprint.post("/regrade")
@handle_slow_form()
def start_regrade(form: Form, slug: str) -> FormReceipt:
    if not get_runtime().regrade_assignment(get_actor(), slug):
        message = "The assignment was read again. There is no stored work to grade."
        return FormReceipt(message, get_overview_path(slug))
    return FormReceipt("The assignment was read again.", f"{get_overview_path(slug)}/regrade")


@blueprint.get("/regrade")
def show_regrade(slug: str) -> tuple[str, int]:
    """Show the preview. Its status is 202 while work is being graded, which the page polls for."""
    with begin_read() as transaction:
        assignment = transaction.get_assignment(slug)
        regrade = find_regrade(transaction, assignment)
        is_pending = bool(regrade and regrade.pending_count and not regrade.is_stale)
        moves = [] if is_pending else preview_regrade(transaction, assignment)
    page = render_page("regrade", assignment, regrade=regrade, moves=moves)
    return page, 202 if is_pending else 200


@blueprint.post("/regrade/<int:regrade_id>/apply")
@handle_form(RegradeForm)
def confirm_regrade(
    transaction: Transaction, form: RegradeForm, slug: str, regrade_id: int
) -> FormReceipt:
    apply_regrade(transaction, transaction.get_assignment(slug), regrade_id, form.reason.data or "")
    return FormReceipt("The new marks count.", f"{get_overview_path(slug)}/changes")


@blueprint.post("/regrade/<int:regrade_id>/discard")
@handle_form()
def cancel_regrade(transaction: Transaction, form: Form, slug: str, regrade_id: int) -> FormReceipt:
    discard_regrade(transaction, transaction.get_assignment(slug), regrade_id)
    return FormReceipt("The new marks are discarded.", get_overview_path(slug))
