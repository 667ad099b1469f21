"""The page on which an owner starts a new term, and reads past ones."""

from flask import Blueprint, g, redirect, request, session
from werkzeug import Response
from werkzeug.exceptions import Forbidden
from wtforms import BooleanField, DateField
from wtforms.validators import Optional

from grader.model.people import Role
from grader.services.actors import Actor, Permission, RoleGrant
from grader.services.form_state import FormReceipt
from grader.services.terms.archive import list_past_terms
from grader.services.terms.term_change import TermChangeRequest, summarize_term
from grader.web.auth import sign_in
from grader.web.context import begin_read, get_actor, get_runtime
from grader.web.forms import Form, TextField, handle_slow_form
from grader.web.pages import render_page

blueprint = Blueprint("terms", __name__, url_prefix="/staff/terms")

_SESSION_KEY = "past_term"
_READER_USER_ID = -1  # an owner's id may be a student's in an earlier term
_READING_METHODS = ("GET", "HEAD")


class NewTermForm(Form):
    name = TextField()
    first_day = DateField("The first day", [Optional()])
    ignores_unfinished_work = BooleanField()


@blueprint.before_app_request
def select_term() -> None:
    """Answer this request from the past term that its owner has opened, if any."""
    user, term_name = g.get("signed_in_user"), session.get(_SESSION_KEY)
    if not (user and term_name):
        return
    is_archived = term_name in list_past_terms(get_runtime().offering.data_directory)
    if not (is_archived and user.actor.has_permission(Permission.ADMINISTER)):
        _switch_term("")
        if request.method in _READING_METHODS:
            return
        raise Forbidden(f"This form is from {term_name}, which is no longer open to you.")
    g.past_term_name = term_name
    if request.blueprint in (blueprint.name, "auth"):
        return
    if request.method not in _READING_METHODS:
        raise Forbidden(f"{term_name} has ended, so it can only be read.")
    g.runtime = get_runtime().open_past_term(term_name)
    reader = Actor(user.actor.name, (RoleGrant(Role.OWNER),), _READER_USER_ID)
    g.signed_in_user = user._replace(actor=reader)
    del g.course_settings


@blueprint.get("")
def show_terms() -> str:
    with begin_read() as transaction:
        summary = summarize_term(transaction)
    return render_page(
        "terms",
        summary=summary,
        past_terms=list_past_terms(get_runtime().offering.data_directory),
    )


@blueprint.post("/new")
@handle_slow_form(NewTermForm)
def start_new_term(form: NewTermForm) -> FormReceipt:
    actor, runtime = get_actor(), get_runtime()
    values = form.name.data, form.first_day.data, form.ignores_unfinished_work.data
    runtime.start_new_term(actor, TermChangeRequest(*values))
    # Every session has ended. A new cookie also refuses this browser's forms of the old term.
    session.clear()
    assert actor.user_id
    with runtime.offering.begin_write() as transaction:
        sign_in(transaction, actor.user_id)
    message = f"The new term has started. {form.name.data} stays readable on the page Terms."
    return FormReceipt(message, "/staff")


@blueprint.post("/open")
def open_term() -> Response:
    """Show this browser the past term that the form names, or the current one if it names none."""
    if not get_actor().has_permission(Permission.ADMINISTER):
        raise Forbidden("Only an owner reads past terms.")
    term_name = request.form.get("name", "")
    if term_name:
        get_runtime().open_past_term(term_name)
    _switch_term(term_name)
    return redirect("/staff", 303)


def _switch_term(term_name: str) -> None:
    """Have this browser read the past term `term_name`, or the current one if that is ""."""
    if term_name != session.get(_SESSION_KEY, ""):
        session[_SESSION_KEY] = term_name
        # Forms from before are refused, since their ids name other people in this term.
        session.pop("csrf_token", None)
