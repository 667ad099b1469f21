"""LTI launches: their validation, and the user, role and section that each one gets."""

import time

import jwt
import pytest

from grader.lms.lti.launch import Launch, MessageType, Reference, compute_context_key
from grader.lms.lti.platform import Platform
from tests.support import LAB
from tests.web.fake_platform import (
    ASSISTANT_ROLE,
    CLAIM,
    DEEP_LINKING,
    MEMBERSHIP,
    SETTINGS_PATH,
    FakePlatform,
    get_private_key,
)
from tests.web.support import (
    STAFF_PATH,
    STUDENT_PATH,
    BrowserClient,
    build_source,
    extract_text,
    is_rejected,
    parse_html,
)

FRAME_HEADERS = {"Sec-Fetch-Dest": "iframe"}
INSTITUTION_ROLE = "http://purl.imsglobal.org/vocab/lis/v2/institution/person#Instructor"
INVALID_CLAIMS = [
    {"aud": "another tool"},
    {"aud": ["tool", "another"]},
    {"azp": "another"},
    {"iss": "https://other.example.edu"},
    {"exp": 1},
    {"exp": None},
    {"nonce": "mine"},
    {"sub": None},
    {"sub": ""},
    {f"{CLAIM}deployment_id": "d2"},
    {f"{CLAIM}version": "1.1"},
    {f"{CLAIM}resource_link": None},
    {f"{CLAIM}roles": "Instructor"},
    {f"{CLAIM}context": None},
    {f"{CLAIM}context": {"id": ""}},
]


def list_roles(service, user_id):
    """Return the role and section name of each active enrollment of `user_id`."""
    return service.query(
        "SELECT role, name FROM enrollment LEFT JOIN section ON section.id = section_id "
        "WHERE user_id = ? AND removed_at IS NULL ORDER BY role",
        user_id,
    )


def get_field_value(response, name):
    return parse_html(response).select_one(f"input[name={name}]")["value"]


def build_deep_linking_claims(return_url):
    return {
        f"{CLAIM}message_type": "LtiDeepLinkingRequest",
        f"{DEEP_LINKING}deep_linking_settings": {"deep_link_return_url": return_url, "data": "x"},
    }


def test_only_a_role_in_the_context_counts(platform, service):
    cases = [
        ([MEMBERSHIP + "Instructor"], "instructor"),
        (["Instructor"], "instructor"),
        ([MEMBERSHIP + "Administrator"], "instructor"),
        ([MEMBERSHIP + "Instructor", ASSISTANT_ROLE], "ta"),
        ([MEMBERSHIP + "Learner", INSTITUTION_ROLE], "student"),
        ([MEMBERSHIP + "Learner", ASSISTANT_ROLE], "student"),
        ([MEMBERSHIP + "ContentDeveloper"], None),
        ([MEMBERSHIP + "Mentor"], None),
        ([INSTITUTION_ROLE], None),
        ([], None),
    ]
    for index, (roles, expected_role) in enumerate(cases):
        browser = platform.launch(f"user{index}", claims={f"{CLAIM}roles": roles})
        expected = [(expected_role, "Linear algebra")] if expected_role else []
        assert list_roles(service, browser.user_id) == expected, roles
        assert browser.response.status_code == (200 if expected_role else 403)


def test_a_launch_opens_the_page_for_its_role(platform):
    assert platform.launch("Oak", "Instructor").response.request.path == STAFF_PATH
    assert platform.launch("Yew").response.request.path == STUDENT_PATH
    assert platform.launch("Yew", claims={f"{CLAIM}custom": []}).response.request.path == "/"
    unknown = platform.launch("Yew", claims={f"{CLAIM}custom": {"assignment": "other"}})
    assert unknown.response.status_code == 404


def test_a_new_role_in_the_lms_replaces_the_old_one(platform, service):
    instructor = platform.launch("Fir", "Instructor")
    platform.launch("Fir")
    assert list_roles(service, instructor.user_id) == [("student", "Linear algebra")]
    assert instructor.get("/staff").status_code == 403


def test_only_the_owner_admits_a_context(platform, service):
    instructor = platform.launch("Oak", "Instructor")
    outsider = platform.launch("Oak", "Instructor", context=2)
    assert outsider.response.status_code == 403
    assert outsider.get("/staff").status_code == 401
    action = service.owner.find_form(SETTINGS_PATH, "/admit").action
    assert instructor.post(action).status_code == 403
    assert platform.launch("Yew", context=2).response.status_code == 403


def test_a_context_can_be_admitted_as_an_existing_section(platform, service):
    service.add_user("Ash Sample", section_name="Evening")
    ((section_id,),) = service.query("SELECT id FROM section WHERE name = 'Evening'")
    platform.admit_context(2, section_id=section_id)
    student = platform.launch("Yew", context=2)
    assert list_roles(service, student.user_id) == [("student", "Evening")]
    assert is_rejected(platform.admit_context(3, section_id=section_id))


def test_a_student_who_is_a_ta_elsewhere_is_one_user_with_rights_in_that_section(platform, service):
    platform.admit_context(2)
    student, classmate = platform.launch("Yew"), platform.launch("Fir")
    other_student = platform.launch("Elm", context=2)
    assistant = platform.launch("Yew", "TA", context=2)
    assert assistant.user_id == student.user_id
    expected_roles = [("student", "Linear algebra"), ("ta", "Linear algebra (2)")]
    assert list_roles(service, student.user_id) == expected_roles
    statuses = [
        assistant.get(f"{STAFF_PATH}/students/{browser.user_id}").status_code
        for browser in (student, classmate, other_student)
    ]
    assert statuses == [403, 403, 200]


def test_nothing_crosses_between_a_learners_two_contexts(platform):
    first = platform.launch("Yew")
    first.submit_source(build_source())
    platform.admit_context(2)
    second = platform.launch("Yew", context=2)
    platform.wait_for_sync()
    assert second.user_id != first.user_id
    assert platform.scores_by_line_item == {1: {"Yew": (4, 6)}, 2: {}}
    second.submit_source(build_source(has_code=False))
    platform.wait_for_sync()
    assert platform.scores_by_line_item == {1: {"Yew": (4, 6)}, 2: {"Yew": (0, 6)}}
    assert platform.launch("Yew").user_id == first.user_id


def test_no_claim_joins_a_launch_to_another_user(platform, service):
    listed = service.add_user("Ash Sample")
    claims = {
        "name": "Ash Sample",
        "email": "ash@example.edu",
        f"{CLAIM}lis": {"person_sourcedid": "ash"},
    }
    user_ids = [platform.launch(subject, claims=claims).user_id for subject in ("u1", "u2", "u1")]
    assert len({listed.user_id, *user_ids}) == 3
    assert user_ids[0] == user_ids[2]


def test_the_name_follows_the_lms_until_staff_set_it(platform, service):
    def launch_with(**claims):
        user_id = platform.launch("Yew", claims=claims).user_id
        return service.query("SELECT name FROM user WHERE id = ?", user_id)[0][0]

    assert launch_with(name=None, given_name="Yew", family_name="Tree") == "Yew Tree"
    assert launch_with(name="Yew Corrected") == "Yew Corrected"
    with service.offering.begin_write() as transaction:
        statement = "UPDATE user SET name = 'By Staff' WHERE name = 'Yew Corrected'"
        transaction.session.connection().exec_driver_sql(statement)
    assert launch_with(name="Yew Again") == "By Staff"


@pytest.mark.parametrize("action_suffix", ["/1/shut-out", "/remove"])
def test_shutting_a_context_out_ends_its_sessions(platform, service, action_suffix):
    browsers = [platform.launch("Oak", "Instructor"), platform.launch("Yew")]
    framed = platform.launch("Fir", headers=FRAME_HEADERS)
    service.owner.submit_form(SETTINGS_PATH, action_suffix)
    assert [browser.get("/").status_code for browser in browsers] == [401, 401]
    ticket = {"ticket": get_field_value(framed.response, "ticket")}
    assert framed.client.post("/lti/continue", data=ticket).status_code == 403


def test_a_shut_out_contexts_staff_lose_its_section_until_it_is_admitted(platform, service):
    platform.admit_context(2)
    platform.launch("Oak", "Instructor")
    user_id = platform.launch("Oak", "Instructor", context=2).user_id
    service.owner.submit_form(SETTINGS_PATH, "/1/shut-out")
    assert list_roles(service, user_id) == [("instructor", "Linear algebra (2)")]
    assert platform.launch("Oak", "Instructor").response.status_code == 403
    service.owner.submit_form(SETTINGS_PATH, "/1/admit")
    platform.launch("Oak", "Instructor")
    assert len(list_roles(service, user_id)) == 2


def test_an_invalid_launch_is_refused(platform, service):
    cases = [{"key": get_private_key("forger")}, *({"claims": item} for item in INVALID_CLAIMS)]
    for options in cases:
        for headers in (None, FRAME_HEADERS):
            browser = platform.launch("Yew", headers=headers, **options)
            assert "This launch was refused" in extract_text(browser.response), options
            assert browser.user_id is None
    assert service.query("SELECT count(*) FROM lti_context") == [(1,)]


def test_a_launch_needs_a_signature_its_state_and_its_browser(platform, service):
    browser = BrowserClient(service)
    form = platform.sign_launch(browser, "Yew")
    claims = jwt.decode(form["id_token"], options={"verify_signature": False})
    unsigned = jwt.encode(claims, None, "none", {"kid": "one"})
    for changes in ({"id_token": unsigned}, {"id_token": "é"}, {"state": form["state"] + "x"}):
        assert browser.client.post("/lti/launch", data=form | changes).status_code == 403
    response = BrowserClient(service).client.post("/lti/launch", data=form)
    assert "another browser" in extract_text(response)
    assert "not registered" in browser.read_text("/lti/login?iss=x&login_hint=1")


def test_a_launch_and_its_ticket_work_once_even_across_a_restart(platform, service):
    form = platform.sign_launch(BrowserClient(service), "Yew")
    page = BrowserClient(service).client.post("/lti/launch", data=form, headers=FRAME_HEADERS)
    assert "as Yew Sample" in extract_text(page)
    ticket = {"ticket": get_field_value(page, "ticket")}
    client, cross_site = BrowserClient(service).client, {"Sec-Fetch-Site": "cross-site"}
    assert client.post("/lti/continue", data=ticket, headers=cross_site).status_code == 403
    assert client.post("/lti/continue", data={"ticket": form["state"]}).status_code == 403
    assert client.post("/lti/continue", data=ticket).location == STUDENT_PATH
    service.restart()
    client = BrowserClient(service).client
    replayed_launch = client.post("/lti/launch", data=form, headers=FRAME_HEADERS)
    assert "used already" in extract_text(replayed_launch)
    assert "used already" in extract_text(client.post("/lti/continue", data=ticket))


@pytest.mark.parametrize("role", ["Instructor", "ContentDeveloper"])
def test_a_deep_link_is_signed_when_it_is_chosen(platform, monkeypatch, role):
    claims = build_deep_linking_claims(f"{platform.url}/chosen")
    browser = platform.launch("Oak", role, claims=claims)
    form = browser.find_form(browser.response, "/lti/select")
    chosen_at = time.time() + 900
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: chosen_at)
        late_token = get_field_value(form.submit(), "JWT")
    issued_at = jwt.decode(late_token, options={"verify_signature": False})["iat"]
    assert 1 < chosen_at - issued_at < 300  # between Moodle's limit and Canvas's

    response = platform.decode_tool_token(get_field_value(form.submit(), "JWT"), platform.url)
    (item,) = response[f"{DEEP_LINKING}content_items"]
    assert item["custom"]["assignment"] == LAB
    assert item["custom"]["due_at"] == "$ResourceLink.submission.endDateTime"
    assert item["lineItem"]["scoreMaximum"] == 6
    assert response["sub"] == "tool"
    assert response[f"{DEEP_LINKING}data"] == "x"
    assert response[f"{CLAIM}deployment_id"] == "d1"


def test_deep_linking_needs_staff_an_admitted_context_and_a_secure_url(platform, service):
    claims = build_deep_linking_claims(f"{platform.url}/chosen")
    assert platform.launch("Yew", claims=claims).response.status_code == 403
    outsider = platform.launch("Oak", "Instructor", context=2, claims=claims)
    assert outsider.response.status_code == 403
    script_claims = build_deep_linking_claims("javascript:alert(1)")
    assert platform.launch("Oak", "Instructor", claims=script_claims).response.status_code == 400
    browser = platform.launch("Oak", "Instructor", claims=claims)
    service.owner.submit_form(SETTINGS_PATH, "/shut-out")
    assert browser.submit_form(browser.response, "/lti/select").status_code == 403


def test_an_invitation_registers_one_platform(service):
    platform, browser = FakePlatform(service), BrowserClient(service)
    query = {"openid_configuration": f"{platform.url}/configuration", "registration_token": "once"}
    with platform.listen():
        assert browser.get("/lti/register/guess", query_string=query).status_code == 403
        page = parse_html(service.owner.submit_form(SETTINGS_PATH, "/invite"))
        url = page.select_one('[aria-label="Registration address"]')["value"]
        assert browser.get("/lti/register/guess", query_string=query).status_code == 403
        assert browser.get(url).status_code == 400
        assert "Registered" in extract_text(browser.get(url, query_string=query))
        assert browser.get(url, query_string=query).status_code == 403
        assert platform.registered_tool["redirect_uris"] == [f"{service.base_url}/lti/launch"]
        assert "result.readonly" in platform.registered_tool["scope"]
        platform.admit_context()
        assert platform.launch("Yew").response.status_code == 200
    assert {agent.partition("/")[0] for agent in platform.user_agents} == {"linalg-grader"}


def test_a_platform_with_an_insecure_url_is_refused_and_its_form_is_kept(platform):
    response = platform.register_manually(client_id="second", keys_url="ftp://localhost/keys")
    assert is_rejected(response)
    assert get_field_value(response, "client_id") == "second"


def test_the_context_key_matches_those_that_are_already_stored():
    launch = Launch(
        subject="u",
        nonce="n",
        audience="tool",
        message_type=MessageType.RESOURCE_LINK,
        version="1.3.0",
        deployment_id="d1",
        roles=[],
        context=Reference("c1"),
    )
    platform = Platform("https://lms.example.edu", "tool", "", "", "")
    assert compute_context_key(platform, launch) == "b905accb2b510425"
