"""Upload a roster, preview it and apply it; and upload a list of who has which version."""

from flask import Blueprint
from flask_wtf.file import FileField, FileRequired
from wtforms import BooleanField

from grader.errors import InvalidRequestError
from grader.services.access import require_class_wide_change, require_permission
from grader.services.accounts.allocations import import_version_list
from grader.services.accounts.roster_uploads import (
    RosterUpload,
    load_roster_upload,
    save_roster_upload,
)
from grader.services.accounts.rosters import apply_roster, preview_roster, read_roster
from grader.services.accounts.sections import check_section_exists
from grader.services.actors import Permission
from grader.services.form_state import FormReceipt
from grader.services.transaction import Transaction
from grader.web.context import begin_read, get_actor, get_runtime
from grader.web.forms import Form, TextField, handle_form, handle_slow_form
from grader.web.pages import render_page, save_temporarily
from grader.web.views.people import PEOPLE_PATH, SectionChoiceForm

blueprint = Blueprint("rosters", __name__, url_prefix=PEOPLE_PATH)


class RosterForm(SectionChoiceForm):
    roster = FileField("Roster", [FileRequired("Choose a roster, or your LMS's gradebook export.")])


class ApplyRosterForm(Form):
    digest = TextField("Preview")
    remove_missing = BooleanField("Remove")


class VersionListForm(Form):
    slug = TextField("Assignment")
    versions = FileField("List of versions", [FileRequired("Choose its versions.csv.")])


@blueprint.post("/roster")
@handle_slow_form(RosterForm)
def upload_roster(form: RosterForm) -> FormReceipt:
    """Keep the file's rows for a preview. The class does not change, so a repeat is harmless."""
    section_id = form.section_id.data
    with begin_read() as transaction:
        require_permission(transaction, Permission.MANAGE, section_id)
    with save_temporarily(form.roster.data) as path:
        upload = RosterUpload(path.name, section_id, read_roster(path))
    with get_runtime().offering.begin_write(get_actor()) as transaction:
        check_section_exists(transaction, section_id)
        upload_id = save_roster_upload(transaction, upload)
    return FormReceipt("", f"{PEOPLE_PATH}/roster/{upload_id}")


@blueprint.get("/roster/<int:upload_id>")
def show_roster_preview(upload_id: int) -> str:
    with begin_read() as transaction:
        upload = load_roster_upload(transaction, upload_id)
        try:
            preview, refusal = preview_roster(transaction, upload.rows, upload.section_id), ""
        except InvalidRequestError as error:
            preview, refusal = None, str(error)
    return render_page("people_roster", upload=upload, preview=preview, refusal=refusal)


@blueprint.post("/roster/<int:upload_id>/apply")
@handle_form(ApplyRosterForm)
def apply_roster_upload(
    transaction: Transaction, form: ApplyRosterForm, upload_id: int
) -> FormReceipt:
    upload = load_roster_upload(transaction, upload_id)
    remove_missing = form.remove_missing.data
    applied = apply_roster(
        transaction, upload.rows, upload.section_id, remove_missing, form.digest.data
    )
    removed_count = len(applied.missing) if remove_missing else 0
    return FormReceipt(
        f"The roster is applied. Added: {len(applied.added)}. Changed: {len(applied.changed)}. "
        f"Removed: {removed_count}.",
        PEOPLE_PATH,
    )


@blueprint.post("/versions")
@handle_form(VersionListForm)
def upload_version_list(transaction: Transaction, form: VersionListForm) -> FormReceipt:
    require_class_wide_change(transaction)
    assignment = transaction.get_assignment(form.slug.data or "")
    with save_temporarily(form.versions.data) as path:
        row_count = import_version_list(transaction, assignment, path)
    return FormReceipt(f"Students in the list of versions: {row_count}.", PEOPLE_PATH)
