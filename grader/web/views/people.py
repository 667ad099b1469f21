"""The People pages: the list, one person's page, merging and sections."""

from typing import Any

from flask import Blueprint, request
from werkzeug import Response
from wtforms import Field, IntegerField, SelectField
from wtforms.validators import DataRequired, InputRequired, Length

from grader.model.people import Person, Role
from grader.reports.csv_export import Cell, encode_csv
from grader.services.accounts import people, people_pages, sections
from grader.services.accounts.duplicates import dismiss_duplicate
from grader.services.accounts.rosters import add_student
from grader.services.accounts.user_access import can_grant_role, load_user
from grader.services.actors import Permission
from grader.services.course import list_assignments
from grader.services.form_state import FormReceipt
from grader.services.transaction import Transaction
from grader.util.text import sanitize_line
from grader.web.auth import sign_in
from grader.web.context import begin_read, get_base_url
from grader.web.forms import Form, TextField, handle_form
from grader.web.pages import render_page, send_download
from grader.web.staff_pages import parse_student_query

blueprint = Blueprint("people", __name__, url_prefix="/staff/people")

PEOPLE_PATH = "/staff/people"
_MAX_CANDIDATE_COUNT = 20  # listed by a search for someone to merge with
_LENGTH_LIMIT = Length(max=200)
_REQUIRED = DataRequired("This is needed.")
_ROLE_CHOICES: list[Any] = [role.value for role in Role]
_STAFF_ROLE_CHOICES: list[Any] = [role.value for role in Role if role is not Role.STUDENT]


class LineField(TextField):
    """One line of printable text."""

    def process_formdata(self, valuelist: list[str]) -> None:
        self.data = sanitize_line(" ".join(valuelist[0].split()), 1000) if valuelist else ""


class SectionField(Field):
    """A section's id. It is None if the field is empty."""

    def process_formdata(self, valuelist: list[str]) -> None:
        text = valuelist[0] if valuelist else ""
        if text and not (text.isascii() and text.isdigit() and len(text) < 10):
            raise ValueError("Choose one from the list.")
        self.data = int(text) if text else None


class NameForm(Form):
    name = LineField("Name", [_REQUIRED, _LENGTH_LIMIT])


class SectionChoiceForm(Form):
    section_id = SectionField("Section")


class RoleForm(SectionChoiceForm):
    role = SelectField("Role", choices=_ROLE_CHOICES)


class DetailsForm(Form):
    name = LineField("Name", [_LENGTH_LIMIT])
    sis_id = LineField("Student number", [_LENGTH_LIMIT])
    login = LineField("Login", [_LENGTH_LIMIT])
    email = LineField("Email", [_LENGTH_LIMIT])


class StudentForm(NameForm, DetailsForm, SectionChoiceForm):
    pass


class StaffForm(NameForm, SectionChoiceForm):
    email = LineField("Email", [_LENGTH_LIMIT])
    role = SelectField("Role", choices=_STAFF_ROLE_CHOICES)


class RowForm(Form):
    """A button in a row of a table."""

    row_id = IntegerField("Row", [InputRequired()])

    def get_row_id(self) -> int:
        assert self.row_id.data is not None
        return self.row_id.data


@blueprint.get("")
def show_people() -> str:
    query = request.args.get("q", "")[:200]
    order = parse_student_query()
    with begin_read() as transaction:
        people_list = people_pages.list_people(
            transaction, query, order.sort_key, order.is_descending
        )
        values = _load_common_values(transaction)
        assignments = [
            item for item in list_assignments(transaction) if item.compiled.version_labels
        ]
    return render_page(
        "people",
        people=people_list,
        query=query,
        order=order,
        versioned_assignments=assignments,
        **values,
    )


@blueprint.get("/links.csv")
def download_links() -> Response:
    with begin_read() as transaction:
        links = people_pages.list_student_links(transaction)
    rows: list[list[Cell]] = [["student", "name", "login", "email", "link"]]
    for person, token in links:
        rows.append([person.id, person.name, person.login, person.email, _format_link(token)])
    return send_download("links.csv", encode_csv(rows))


@blueprint.post("/links")
@handle_form()
def create_links(transaction: Transaction, _form: Form) -> FormReceipt:
    return FormReceipt(f"New links: {people.create_student_links(transaction)}.", PEOPLE_PATH)


@blueprint.post("/students")
@handle_form(StudentForm)
def create_student(transaction: Transaction, form: StudentForm) -> FormReceipt:
    person = Person("", form.name.data, form.sis_id.data, form.login.data, form.email.data)
    user_id = add_student(transaction, person, form.section_id.data)
    return _create_receipt(transaction, user_id, "is added. Give them the link below.")


@blueprint.post("/staff")
@handle_form(StaffForm)
def create_staff(transaction: Transaction, form: StaffForm) -> FormReceipt:
    role, section_id = Role(form.role.data), form.section_id.data
    user_id = people.add_staff(transaction, form.name.data, form.email.data, role, section_id)
    return _create_receipt(transaction, user_id, "is added. Give them the link below.")


@blueprint.get("/<int:user_id>")
def show_person(user_id: int) -> str:
    query = request.args.get("q", "")[:200].strip()
    with begin_read() as transaction:
        details = people_pages.load_user_details(transaction, user_id)
        candidates = []
        if query and details.can_manage:
            candidates = people_pages.list_merge_candidates(transaction, user_id, query)
        values = _load_common_values(transaction)
    return render_page(
        "person",
        details=details,
        link=_format_link(details.link_token) if details.link_token else "",
        query=query,
        candidates=candidates[:_MAX_CANDIDATE_COUNT],
        **values,
    )


@blueprint.post("/<int:user_id>/details")
@handle_form(DetailsForm)
def update_details(transaction: Transaction, form: DetailsForm, user_id: int) -> FormReceipt:
    is_changed = people.update_details(transaction, user_id, form.get_edits())
    return _create_receipt(transaction, user_id, "is saved." if is_changed else "is unchanged.")


@blueprint.post("/<int:user_id>/section")
@handle_form(SectionChoiceForm)
def change_section(transaction: Transaction, form: SectionChoiceForm, user_id: int) -> FormReceipt:
    is_moved = people.change_section(transaction, user_id, form.get_edits()["section_id"])
    return _create_receipt(transaction, user_id, "is moved." if is_moved else "is unchanged.")


@blueprint.post("/<int:user_id>/roles")
@handle_form(RoleForm)
def grant_role(transaction: Transaction, form: RoleForm, user_id: int) -> FormReceipt:
    has_new_link = people.grant_role(
        transaction, user_id, Role(form.role.data), form.section_id.data
    )
    outcome = "has that role, and a new link to give them." if has_new_link else "has that role."
    return _create_receipt(transaction, user_id, outcome)


@blueprint.post("/<int:user_id>/revoke")
@handle_form(RowForm)
def revoke_role(transaction: Transaction, form: RowForm, user_id: int) -> FormReceipt:
    people.revoke_role(transaction, user_id, form.get_row_id())
    return _create_receipt(transaction, user_id, "no longer has that role.")


@blueprint.post("/<int:user_id>/renew")
@handle_form()
def renew_link(transaction: Transaction, _form: Form, user_id: int) -> FormReceipt:
    people.renew_link(transaction, user_id)
    if user_id == transaction.actor.user_id:
        sign_in(transaction, user_id)
    return _create_receipt(transaction, user_id, "has a new link, and is signed out elsewhere.")


@blueprint.post("/<int:user_id>/remove")
@handle_form()
def remove_user(transaction: Transaction, _form: Form, user_id: int) -> FormReceipt:
    people.remove_user(transaction, user_id)
    return _create_receipt(transaction, user_id, "is removed. Any work is kept.")


@blueprint.post("/<int:user_id>/restore")
@handle_form()
def restore_user(transaction: Transaction, _form: Form, user_id: int) -> FormReceipt:
    people.restore_user(transaction, user_id)
    return _create_receipt(transaction, user_id, "is restored.")


@blueprint.post("/<int:user_id>/confirm")
@handle_form(RowForm)
def confirm_match(transaction: Transaction, form: RowForm, user_id: int) -> FormReceipt:
    people.confirm_match(transaction, user_id, form.get_row_id())
    return _create_receipt(transaction, user_id, "is confirmed.")


@blueprint.post("/<int:user_id>/detach")
@handle_form(RowForm)
def detach_submitter(transaction: Transaction, form: RowForm, user_id: int) -> FormReceipt:
    new_user_id = people.detach_submitter(transaction, user_id, form.get_row_id())
    outcome = "is now a separate person, with that work. Merge them with whoever did it."
    return _create_receipt(transaction, new_user_id, outcome)


@blueprint.get("/<int:user_id>/merge/<int:target_id>")
def show_merge(user_id: int, target_id: int) -> str:
    with begin_read() as transaction:
        preview = people_pages.preview_merge(transaction, user_id, target_id)
        values = _load_common_values(transaction)
    return render_page("people_merge", preview=preview, **values)


@blueprint.post("/<int:user_id>/merge/<int:target_id>")
@handle_form()
def merge_users(transaction: Transaction, _form: Form, user_id: int, target_id: int) -> FormReceipt:
    people.merge_users(transaction, user_id, target_id)
    return _create_receipt(transaction, target_id, "now has the work and the ids of both.")


@blueprint.post("/<int:user_id>/merge/<int:target_id>/dismiss")
@handle_form()
def dismiss_merge(
    transaction: Transaction, _form: Form, user_id: int, target_id: int
) -> FormReceipt:
    dismiss_duplicate(transaction, user_id, target_id)
    return FormReceipt("They stay two people, and are no longer listed as one.", PEOPLE_PATH)


@blueprint.post("/sections")
@handle_form(NameForm)
def add_section(transaction: Transaction, form: NameForm) -> FormReceipt:
    sections.add_section(transaction, form.name.data)
    return FormReceipt(f"The section {form.name.data} is added.", PEOPLE_PATH)


@blueprint.post("/sections/<int:section_id>/rename")
@handle_form(NameForm)
def rename_section(transaction: Transaction, form: NameForm, section_id: int) -> FormReceipt:
    sections.rename_section(transaction, section_id, form.get_edits()["name"])
    name = sections.load_section_names(transaction)[section_id]
    return FormReceipt(f"The section is called {name}.", PEOPLE_PATH)


@blueprint.post("/sections/<int:section_id>/delete")
@handle_form()
def delete_section(transaction: Transaction, _form: Form, section_id: int) -> FormReceipt:
    sections.delete_section(transaction, section_id)
    return FormReceipt("The section is deleted.", PEOPLE_PATH)


def _load_common_values(transaction: Transaction) -> dict[str, Any]:
    """Return what each People page needs to name roles, and to offer those the actor may grant."""
    actor = transaction.actor
    section_names = sections.load_section_names(transaction)
    own_sections = sections.list_sections(transaction)
    managed = [item for item in own_sections if actor.has_permission(Permission.MANAGE, item.id)]
    section_ids = [None, *(item.id for item in managed)]
    return {
        "sections": own_sections,
        "section_names": section_names,
        "section_options": [(item.id, item.name) for item in managed],
        "role_options": [
            (role.value, label)
            for role, label in people.ROLE_LABELS.items()
            if any(can_grant_role(actor, role, section_id) for section_id in section_ids)
        ],
        "describe_role": lambda item: people.describe_role(
            item.role, item.section_id, section_names
        ),
    }


def _create_receipt(transaction: Transaction, user_id: int, outcome: str) -> FormReceipt:
    """Return the receipt that leads to the page of `user_id`, with their name and `outcome`."""
    person = load_user(transaction, user_id).person
    return FormReceipt(f"{person.name or person.id} {outcome}", f"{PEOPLE_PATH}/{user_id}")


def _format_link(token: str) -> str:
    return f"{get_base_url()}/link/{token}"
