"""The pages on which staff connect an LMS, and see which scores it has."""

from flask import Blueprint
from wtforms import BooleanField, IntegerField
from wtforms.validators import Optional

from grader.lms.lti.dates import DATE_PARAMETERS
from grader.lms.lti.platform import Platform
from grader.services.actors import Permission
from grader.services.course import list_assignments
from grader.services.form_state import FormReceipt
from grader.services.lms import grade_sync_status, lti_contexts, lti_platforms, lti_rosters
from grader.services.transaction import Transaction
from grader.web.context import begin_read, get_actor, get_base_url
from grader.web.forms import Form, NumberField, TextField, handle_form
from grader.web.pages import render_page

blueprint = Blueprint("lti_settings", __name__, url_prefix="/staff")

_SETTINGS_PATH = "/staff/lms"
_COLUMN_RULE = "/assignments/<slug>/lms/columns/<int:line_item_id>"


class PlatformForm(Form):
    issuer = TextField()
    client_id = TextField()
    login_url = TextField()
    token_url = TextField()
    keys_url = TextField()
    deployments = TextField()
    audience = TextField()


class AdmissionForm(Form):
    section_id = IntegerField("Section", [Optional()])


class DepartureForm(Form):
    absent_count = IntegerField("The number of people", [Optional()])


class DateSourceForm(Form):
    uses_dates = BooleanField()


class ReplacementForm(Form):
    edited_fraction = NumberField("The score in the LMS")


@blueprint.get("/lms")
def show_settings() -> str:
    is_owner = get_actor().has_permission(Permission.ADMINISTER)
    with begin_read() as transaction:
        settings = lti_contexts.load_lms_settings(transaction)
        invitation_token = lti_platforms.find_invitation_token(transaction) if is_owner else None
        assignments = list_assignments(transaction)
    return render_page(
        "lms_settings",
        settings=settings,
        is_owner=is_owner,
        invitation_token=invitation_token,
        assignments=assignments,
        base_url=get_base_url(),
        date_parameters=DATE_PARAMETERS,
    )


@blueprint.post("/lms/invite")
@handle_form()
def create_invitation(transaction: Transaction, _form: Form) -> FormReceipt:
    lti_platforms.create_invitation(transaction)
    return FormReceipt("Paste the registration address below into your LMS.", _SETTINGS_PATH)


@blueprint.post("/lms/platforms")
@handle_form(PlatformForm)
def add_platform(transaction: Transaction, form: PlatformForm) -> FormReceipt:
    values = {name: value or "" for name, value in form.data.items()}
    deployment_ids = tuple(values.pop("deployments").replace(",", " ").split())
    lti_platforms.save_platform(transaction, Platform(**values, deployment_ids=deployment_ids))
    message = "Registered. Open a link to us in your LMS once, then admit its course here."
    return FormReceipt(message, _SETTINGS_PATH)


@blueprint.post("/lms/platforms/<int:platform_id>/remove")
@handle_form()
def remove_platform(transaction: Transaction, _form: Form, platform_id: int) -> FormReceipt:
    lti_contexts.remove_platform(transaction, platform_id)
    return FormReceipt("That LMS is no longer registered.", _SETTINGS_PATH)


@blueprint.post("/lms/courses/<int:context_id>/admit")
@handle_form(AdmissionForm)
def admit_context(transaction: Transaction, form: AdmissionForm, context_id: int) -> FormReceipt:
    title = lti_contexts.admit_context(transaction, context_id, form.section_id.data)
    return FormReceipt(f"{title} is admitted.", _SETTINGS_PATH)


@blueprint.post("/lms/courses/<int:context_id>/shut-out")
@handle_form()
def shut_out_context(transaction: Transaction, _form: Form, context_id: int) -> FormReceipt:
    title = lti_contexts.shut_out_context(transaction, context_id)
    return FormReceipt(f"{title} is shut out, and its sessions have ended.", _SETTINGS_PATH)


@blueprint.post("/lms/courses/<int:context_id>/refresh")
@handle_form()
def refresh_context(transaction: Transaction, _form: Form, context_id: int) -> FormReceipt:
    lti_contexts.schedule_refresh(transaction, context_id)
    message = "The roster and the dates are being read. Load this page again in a moment."
    return FormReceipt(message, _SETTINGS_PATH)


@blueprint.post("/lms/courses/<int:context_id>/departures")
@handle_form(DepartureForm)
def confirm_departures(
    transaction: Transaction, form: DepartureForm, context_id: int
) -> FormReceipt:
    lti_rosters.confirm_departures(transaction, context_id, form.absent_count.data or 0)
    return FormReceipt("They are removed. Their work is kept.", _SETTINGS_PATH)


@blueprint.get("/assignments/<slug>/lms")
def show_scores(slug: str) -> str:
    with begin_read() as transaction:
        assignment = transaction.get_assignment(slug)
        status = grade_sync_status.get_sync_status(transaction, assignment)
    return render_page("lms_scores", assignment, sync_status=status)


@blueprint.post(f"{_COLUMN_RULE}/retry")
@handle_form()
def retry_scores(
    transaction: Transaction, _form: Form, slug: str, line_item_id: int
) -> FormReceipt:
    grade_sync_status.retry_scores(transaction, transaction.get_assignment(slug), line_item_id)
    return FormReceipt("These scores are being tried again.", _get_scores_path(slug))


@blueprint.post(f"{_COLUMN_RULE}/dates")
@handle_form(DateSourceForm)
def set_date_source(
    transaction: Transaction, form: DateSourceForm, slug: str, line_item_id: int
) -> FormReceipt:
    assignment, uses_dates = transaction.get_assignment(slug), form.uses_dates.data
    grade_sync_status.set_date_source(transaction, assignment, line_item_id, uses_dates)
    source = "your LMS, where it sends them" if uses_dates else "the Overview alone"
    return FormReceipt(f"This section's dates now come from {source}.", _get_scores_path(slug))


@blueprint.post(f"{_COLUMN_RULE}/remove")
@handle_form()
def remove_column(
    transaction: Transaction, _form: Form, slug: str, line_item_id: int
) -> FormReceipt:
    grade_sync_status.remove_column(transaction, transaction.get_assignment(slug), line_item_id)
    message = "No more scores go to that column, unless its link is opened again."
    return FormReceipt(message, _get_scores_path(slug))


@blueprint.post(f"{_COLUMN_RULE}/students/<int:user_id>/dismiss")
@handle_form()
def dismiss_score(
    transaction: Transaction, _form: Form, slug: str, line_item_id: int, user_id: int
) -> FormReceipt:
    assignment = transaction.get_assignment(slug)
    grade_sync_status.dismiss_score(transaction, assignment, line_item_id, user_id)
    return FormReceipt("That score is not tried again until it changes.", _get_scores_path(slug))


@blueprint.post(f"{_COLUMN_RULE}/students/<int:user_id>/replace")
@handle_form(ReplacementForm)
def replace_lms_edit(
    transaction: Transaction, form: ReplacementForm, slug: str, line_item_id: int, user_id: int
) -> FormReceipt:
    assignment = transaction.get_assignment(slug)
    grade_sync_status.replace_lms_edit(
        transaction, assignment, line_item_id, user_id, form.edited_fraction.data
    )
    return FormReceipt("The score from here is being sent.", _get_scores_path(slug))


def _get_scores_path(slug: str) -> str:
    return f"/staff/assignments/{slug}/lms"
