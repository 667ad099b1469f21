"""Every route with every role, from inside and outside its section, against `route_table`."""

import io
import re
from contextlib import closing
from typing import NamedTuple

import pytest

from grader.model.people import Role
from grader.web.rate_limit import limiter
from tests.web.populated_service import (
    ACCOUNTS,
    ACTORS,
    CLASSMATES,
    FORMER_STUDENTS,
    SLUG,
    TARGETS,
    Account,
    PopulatedService,
)
from tests.web.route_table import EVERYONE, OVERVIEW, PEOPLE, ROUTES, SIGNED_IN, STUDENTS, Route
from tests.web.support import extract_text

SESSION_TABLES = {"session", "form_receipt", "rejected_form"}
URL_VARIABLE = re.compile(r"<(?:\w+:)?(\w+)>")
PERSONAL_VARIABLES = {"user_id", "answer_key", "override_id", "request_id"}
ANONYMOUS = Account("anonymous")


class Case(NamedTuple):
    role: str
    target: Account  # the student whose objects, and whose section's, the request names
    is_allowed: bool

    @property
    def account(self):
        return ACTORS.get(self.role, ANONYMOUS)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with closing(PopulatedService(tmp_path_factory.mktemp("routes"))) as populated_service:
        yield populated_service


def list_cases(route):
    """Return a case for each role, in each section if `route` depends on that.

    If `route` is about one student, each role that is a student also tries it on themselves.
    """
    is_by_section = isinstance(route.allowed, dict)
    roles_by_section = route.allowed if is_by_section else {1: route.allowed}
    cases = [
        Case(role, TARGETS[section], role in roles)
        for section, roles in roles_by_section.items()
        for role in sorted(EVERYONE)
    ]
    variables = set(URL_VARIABLE.findall(route.key)) - route.url_values.keys()
    if is_by_section and variables & PERSONAL_VARIABLES:
        for role in sorted(STUDENTS):
            account = ACTORS[role]
            cases.append(Case(role, account, route.allows_own and bool(account.staff_role)))
    return cases


def build_values(site, case):
    """Return the value for `case` of each URL variable, and of each name that the table uses."""
    section = case.target.student_section
    other_section = 3 - section
    is_anonymous = case.account is ANONYMOUS
    uploader = ACTORS["owner"] if is_anonymous else case.account
    upload_id, preview_digest = site.roster_uploads[uploader, section]
    return {
        **site.values[case.target],
        **dict.fromkeys(["section_id", "context_id", "line_item_id"], section),
        "other_section_id": other_section,
        "empty_section_id": site.empty_section_id,
        "target_id": site.values[CLASSMATES[section]]["user_id"],
        "other_section_student_id": site.values[CLASSMATES[other_section]]["user_id"],
        "former_id": site.values[FORMER_STUDENTS[section]]["user_id"],
        "course_ta_id": site.values[ACTORS["course_ta"]]["user_id"],
        "token": "unknown" if is_anonymous else site.browsers[case.account].link_token,
        "upload_id": upload_id,
        "problem_id": site.problem_ids[uploader],
        "preview_digest": preview_digest,
        "class_override_id": site.class_override_id,
        "regrade_id": site.regrade_id,
        "lms_url": site.lms_url,
        "slug": SLUG,
        "exercise_id": "essay",
        "number": 1,
        "platform_id": 1,
        "filename": "service.css",
        "file_name": "gradebook.csv",
    }


def send_request(site, route, case):
    """Send `route` as `case`, and return the response and the names of the tables it changed.

    The database is then restored.
    """
    method, rule = route.key.split()
    values = build_values(site, case)
    url_values = values | {name: text.format(**values) for name, text in route.url_values.items()}
    path = URL_VARIABLE.sub(lambda match: str(url_values[match[1]]), rule)
    fields = {
        name: value.format(**values) if isinstance(value, str) else (io.BytesIO(value[0]), value[1])
        for name, value in route.fields.items()
    }
    cookie, csrf_token = site.credentials.get(case.account, ("", ""))
    options = {"query_string": fields}
    if method == "POST":
        options = {"data": {**fields, "csrf_token": csrf_token}}
    limiter.reset()
    client = site.service.app.test_client(use_cookies=False)
    response = client.open(
        path, method=method, headers={"Cookie": cookie}, buffered=True, **options
    )
    dump = site.dump_database()
    changed_tables = {name for name, rows in dump.items() if rows != site.initial_dump[name]}
    response.rejections = [row[2] for row in dump["rejected_form"]]
    if changed_tables:
        site.restore_database()
    return response, changed_tables - SESSION_TABLES


def list_secrets(site, actor, other):
    """Return the strings that the account `actor` must not be shown of the account `other`."""
    is_in_scope = actor.staff_role and actor.staff_section in (None, other.student_section)
    may_manage = actor.staff_role is Role.OWNER or (
        actor.staff_role is Role.INSTRUCTOR
        and (other.staff_role is None or (other.staff_role is Role.TA and other.staff_section))
        and actor.staff_section in (None, other.student_section or other.staff_section)
        and actor.staff_section in (None, other.staff_section or other.student_section)
    )
    secrets = [] if may_manage else [site.browsers[other].link_token]
    if other.student_section and not is_in_scope:
        user_id = site.values[other]["user_id"]
        secrets += [other.answer, site.values[other]["answer_key"], f"/students/{user_id}/"]
        if not other.staff_role:  # the list of staff names the others
            secrets += [other.login, f"/people/{user_id}/", f"/merge/{user_id}/"]
    return secrets


def find_leaks(site, actor, response):
    """Return the secrets of other accounts that `response` shows to the account `actor`."""
    text = response.get_data().decode(errors="replace") + response.headers.get("Location", "")
    if response.status_code >= 400:  # an error page's sign-out form repeats the request's path
        text = text.replace(response.request.path, "")
    text = re.sub(r'["?#]', "/", text.lower())  # so that each id in a URL ends in a slash
    others = (account for account in ACCOUNTS if account != actor)
    secrets = [secret for other in others for secret in list_secrets(site, actor, other)]
    return [secret for secret in secrets if secret.lower() in text]


def iter_faults(site, route, case):
    """Yield each way in which the response to `case` of `route` departs from the table."""
    response, changed_tables = send_request(site, route, case)
    status, is_post = response.status_code, route.key.startswith("POST")
    if not case.is_allowed:
        # A service may say that an object outside the actor's sections does not exist.
        is_guarded = case.role in SIGNED_IN or route.key.startswith("GET /link")
        is_expected = status in ((403, 404) if is_guarded else (401,))
    elif route.status:
        is_expected = status == route.status
    else:
        is_expected = status < 400 and bool(response.rejections) == route.is_rejected
    if not is_expected:
        explanation = response.rejections or extract_text(response)[-200:]
        yield f"expected {'access' if case.is_allowed else 'a refusal'}: {status} {explanation}"
    must_write = case.is_allowed and is_post and route.is_write
    if must_write and not changed_tables:
        yield "changed nothing, so its fields may be invalid"
    if changed_tables and not must_write and (is_post or not case.is_allowed):
        yield f"changed {sorted(changed_tables)}"
    if leaks := find_leaks(site, case.account, response):
        yield f"was shown {leaks}"


def test_table_has_every_route(site):
    keys = {
        f"{method} {rule.rule}"
        for rule in site.service.app.url_map.iter_rules()
        for method in rule.methods - {"HEAD", "OPTIONS"}
    }
    assert {route.key for route in ROUTES} == keys


@pytest.mark.parametrize("route", ROUTES, ids=lambda route: route.key)
def test_route_admits_only_its_roles(site, route):
    faults = [
        f"{case.role}, about {case.target.login} of section {case.target.student_section}: {fault}"
        for case in list_cases(route)
        for fault in iter_faults(site, route, case)
    ]
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(
    "rule",
    [PEOPLE, f"{PEOPLE}/links.csv", f"{OVERVIEW}/report", f"{OVERVIEW}/marking/essay/answers"],
)
def test_owners_page_would_be_a_leak_to_a_sections_instructor(site, rule):
    case = Case("owner", TARGETS[1], is_allowed=True)
    response, _ = send_request(site, Route(f"GET {rule}", EVERYONE), case)
    assert find_leaks(site, ACTORS["section_instructor"], response)
