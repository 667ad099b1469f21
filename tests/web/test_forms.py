"""What every form and session has in common, on a page that these tests add."""

from contextlib import closing

import pytest
from flask import Blueprint
from sqlalchemy import update
from wtforms.validators import Length

from grader.services.edits import merge_edits
from grader.services.form_state import FormReceipt
from grader.storage.schema.people import EnrollmentRow, UserRow
from grader.util.templates import get_environment
from grader.web import app as app_module
from grader.web import pages
from grader.web.context import begin_read
from grader.web.forms import Form, TextField, handle_form
from tests.web.support import (
    STAFF_PATH,
    BrowserClient,
    ServiceFixture,
    create_small_course,
    is_rejected,
    parse_html,
)

PAGE = "/staff/sample"
TEMPLATE = """{% import "web/forms.html.j2" as forms with context %}
{% call(form) forms.form("/staff/sample/save") %}
{{ forms.input(form, "Login", "login", user.login, tracked=true) }}
{{ forms.input(form, "Number", "sis_id", user.sis_id, tracked=true) }}
{% endcall %}"""

blueprint = Blueprint("sample", __name__)


class SampleForm(Form):
    login = TextField("Login", [Length(max=10)])
    sis_id = TextField("Number")


@blueprint.get(PAGE)
def show_sample():
    with begin_read() as transaction:
        return pages.render_page("sample", user=transaction.session.get_one(UserRow, 1))


@blueprint.post(f"{PAGE}/save")
@handle_form(SampleForm)
def save_sample(transaction, form):
    user = transaction.session.get_one(UserRow, 1)
    for name, value in merge_edits(vars(user), form.get_edits()).items():
        setattr(user, name, value)
    user.email += "+"  # counts how often the view has run
    return FormReceipt("Saved.", PAGE)


@pytest.fixture
def service(tmp_path, pool, monkeypatch):
    render_template = pages.render_template

    def render_sample(name, **values):
        if name == "web/sample.html.j2":
            return get_environment().from_string(TEMPLATE).render(values)
        return render_template(name, **values)

    monkeypatch.setattr(pages, "render_template", render_sample)
    this_module = type("Views", (), {"blueprint": blueprint})
    monkeypatch.setattr(app_module, "_VIEW_MODULES", (*app_module._VIEW_MODULES, this_module))
    paths = create_small_course(tmp_path / "course"), tmp_path / "data"
    with closing(ServiceFixture(paths, pool)) as service:
        yield service


def get_values(service):
    return service.query("SELECT login, sis_id FROM user WHERE id = 1")[0]


def test_repeated_request_is_applied_once(service):
    form = service.owner.find_form(PAGE, "/save")
    responses = [form.submit(login="ash", follow_redirects=False) for _ in range(2)]
    assert [response.status_code for response in responses] == [303, 303]
    assert service.query("SELECT email FROM user") == [("owner@example.edu+",)]


def test_older_page_changes_only_what_was_edited(service):
    older_form = service.owner.find_form(PAGE, "/save")
    service.owner.submit_form(PAGE, "/save", login="ash")
    older_form.submit(sis_id="101")
    assert get_values(service) == ("ash", "101")


def test_conflict_keeps_what_was_typed_and_can_then_be_saved(service):
    older_form = service.owner.find_form(PAGE, "/save")
    service.owner.submit_form(PAGE, "/save", login="ash")
    response = older_form.submit(login="birch", sis_id="101")
    assert is_rejected(response)
    assert parse_html(response).select_one(".conflict b").text == "ash"
    assert get_values(service) == ("ash", "")
    service.owner.submit_form(response, "/save")
    assert get_values(service) == ("birch", "101")


def test_invalid_form_does_not_hide_a_later_conflict(service):
    older_form = service.owner.find_form(PAGE, "/save")
    service.owner.submit_form(PAGE, "/save", sis_id="101")
    response = older_form.submit(login="much too long", sis_id="102")
    assert is_rejected(service.owner.submit_form(response, "/save", login="ash"))
    assert get_values(service) == ("", "101")


@pytest.mark.parametrize("return_to", ["https://example.org/", "//example.org", "/\\example.org"])
def test_refused_form_redirects_only_to_this_service(service, return_to):
    response = service.owner.submit_form(
        PAGE, "/save", login="much too long", return_to=return_to, follow_redirects=False
    )
    assert response.location.startswith("/?")


@pytest.mark.parametrize(
    "options", [{"csrf_token": "wrong"}, {"headers": {"Sec-Fetch-Site": "cross-site"}}]
)
def test_forged_form_is_refused(service, options):
    assert service.owner.submit_form(PAGE, "/save", login="ash", **options).status_code == 403
    assert get_values(service) == ("", "")


def test_copied_cookie_ends_with_the_session(service):
    cookie_name = service.app.config["SESSION_COOKIE_NAME"]
    copy = BrowserClient(service)
    copy.client.set_cookie(cookie_name, service.owner.client.get_cookie(cookie_name).value)
    assert copy.get(PAGE).status_code == 200
    service.owner.post("/sign-out")
    assert copy.get(PAGE).status_code == 401


def test_session_ends_with_the_last_role(service):
    with service.offering.begin_write() as transaction:
        transaction.session.execute(update(EnrollmentRow).values(removed_at=1))
    assert service.owner.get(PAGE).status_code == 401


def test_id_too_large_for_the_database_is_not_found(unopened_service):
    response = unopened_service.owner.get(f"{STAFF_PATH}/students/{10**30}")
    assert response.status_code == 404
