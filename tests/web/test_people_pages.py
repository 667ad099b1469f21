"""The People pages, as each role uses them."""

import csv
import io

import pytest

from grader.model.lms import Lms
from grader.model.people import Identity, Person, Role
from grader.services.accounts.identities import resolve_submitters
from tests.services.people_support import add_lti_user
from tests.support import LAB
from tests.web.support import (
    STAFF_PATH,
    STUDENT_PATH,
    BrowserClient,
    build_source,
    extract_text,
    is_rejected,
    parse_html,
)

PEOPLE = "/staff/people"
ROSTER = (
    "Name,Student ID,Username,Email,Section\n"
    "Zoë Ash,31,zash,zoe@example.edu,Monday\nBo Elm,32,belm,bo@example.edu,Friday\n"
)


@pytest.fixture
def site(unopened_service):
    return unopened_service


def get_path(client):
    return f"{PEOPLE}/{client.user_id}"


def upload_roster(client, text, **values):
    return client.submit_form(
        PEOPLE, "/roster", roster=(io.BytesIO(text.encode()), "r.csv"), **values
    )


def apply_roster(client, text=ROSTER):
    return client.submit_form(upload_roster(client, text), "/apply")


def download_links(client):
    rows = csv.DictReader(client.get(f"{PEOPLE}/links.csv").data.decode("utf-8-sig").splitlines())
    return {row["student"]: row["link"].rpartition("/")[2] for row in rows}


def list_names(client, selector, query=""):
    page = parse_html(client.get(PEOPLE, query_string={"q": query}))
    return [link.get_text() for link in page.select(f"{selector} a")]


def get_section_id(site, name):
    return site.query("SELECT id FROM section WHERE name = ?", name)[0][0]


def test_roster_is_previewed_and_then_applied_once(site):
    preview = upload_roster(site.owner, ROSTER)
    assert "Zoë Ash (31), in Monday" in extract_text(preview)
    assert download_links(site.owner) == {}
    form = site.owner.find_form(preview, "/apply")
    for _ in range(2):
        assert "Added: 2" in extract_text(form.submit())
    assert "Zoë Ash" in BrowserClient(site, download_links(site.owner)["31"]).read_text("/")


def test_unusable_roster_says_why(site):
    apply_roster(site.owner)
    assert "r.csv" in extract_text(upload_roster(site.owner, ""))
    text = extract_text(upload_roster(site.owner, "Name,Student ID\nCy Oak,31\n"))
    assert "Cy Oak (31) has an id that belongs to Zoë Ash (31)" in text


def test_preview_belongs_to_its_uploader(site):
    path = upload_roster(site.owner, ROSTER).request.path
    assert site.add_user("Ira Sample", Role.INSTRUCTOR).get(path).status_code == 404


@pytest.mark.parametrize("query", ["zoe", "ASH zoë", "31", "zash", "zoe@example.edu"])
def test_search_finds_accents_ids_and_logins(site, query):
    apply_roster(site.owner)
    assert list_names(site.owner, "#students", query) == ["Zoë Ash"]


@pytest.mark.parametrize("query", ["soren", "soeren muller", "MUELLER", "lukasz"])
def test_search_finds_letters_that_have_no_plain_form(service, query):
    for name in ("Søren Łukasz Müller", "Bo Elm"):
        service.add_user(name)
    assert list_names(service.owner, "#students", query) == ["Søren Łukasz Müller"]


def test_students_are_sorted(site):
    apply_roster(site.owner, f"{ROSTER}Cy Fir,100,acy,cy@example.edu,Sunday\n")
    for query, expected_names in (
        ("", ["Bo", "Cy", "Zoë"]),
        ("sort=number", ["Zoë", "Bo", "Cy"]),
        ("sort=login", ["Cy", "Bo", "Zoë"]),
        ("sort=section&order=descending", ["Cy", "Zoë", "Bo"]),
    ):
        links = parse_html(site.owner.get(f"{PEOPLE}?{query}")).select("#students a")
        assert [link.text.split()[0] for link in links] == expected_names


def test_removed_student_is_shut_out_and_restored_with_their_work(service):
    ash = service.add_user("Ash Sample")
    ash.submit_source(build_source())
    service.owner.submit_form(get_path(ash), "/remove")
    assert ash.get("/").status_code == 401
    assert ash.get(f"/link/{ash.link_token}").status_code == 403
    assert "Ash Sample" not in service.owner.read_text(f"{STAFF_PATH}/report")
    service.owner.submit_form(get_path(ash), "/restore")
    assert ash.get("/").status_code == 401, "a session from before the removal stays ended"
    assert service.reconnect(ash).get("/").status_code == 200
    assert "Ash Sample" in service.owner.read_text(f"{STAFF_PATH}/report")


def test_corrected_name_reaches_report_and_feedback(service):
    ash = service.add_user("Ash Smaple")
    ash.submit_source(build_source())
    service.owner.submit_form(get_path(ash), "/details", name="Ash Sample")
    assert "Ash Sample" in service.owner.read_text(f"{STAFF_PATH}/report")
    assert "Smaple" not in ash.read_text(f"{STUDENT_PATH}/feedback")


def test_older_tab_changes_only_its_edits_and_refuses_a_conflict(site):
    ash = site.add_user("Ash Sample")
    first, second, third = (site.owner.find_form(get_path(ash), "/details") for _ in range(3))
    first.submit(name="Ash Oak")
    second.submit(sis_id="31")
    response = third.submit(name="Ash Elm")
    assert is_rejected(response)
    assert site.owner.find_form(response, "/details").values["name"] == "Ash Elm"
    assert site.query("SELECT name, sis_id FROM user WHERE id = ?", ash.user_id) == [
        ("Ash Oak", "31")
    ]


def test_edit_cannot_take_another_users_id(site):
    ash, _ = site.add_user("Ash Sample"), site.add_user("Elm Sample")
    response = site.owner.submit_form(get_path(ash), "/details", login="elm@example.edu")
    assert "belongs to Elm Sample" in extract_text(response)


def test_new_link_ends_the_old_link_and_its_sessions(site):
    ash = site.add_user("Ash Sample")
    site.owner.submit_form(get_path(ash), "/renew")
    assert ash.get("/").status_code == 401
    assert ash.get(f"/link/{ash.link_token}").status_code == 404
    assert BrowserClient(site, download_links(site.owner)["ash"]).get("/").status_code == 200


def test_renewing_ones_own_link_keeps_only_this_browser_signed_in(site):
    other_browser = site.reconnect(site.owner)
    assert site.owner.submit_form(get_path(site.owner), "/renew").status_code == 200
    assert other_browser.get(PEOPLE).status_code == 401


def test_colleagues_with_one_name_get_two_links(site):
    forms = [site.owner.find_form(PEOPLE, "/people/staff") for _ in range(2)]
    for form in (*forms, forms[0]):
        form.submit(name="Tam Sample", role="ta")
    assert len(set(site.query("SELECT link_token FROM user WHERE name = 'Tam Sample'"))) == 2


def test_links_are_created_for_students_who_have_none(site):
    ash = site.add_user("Ash Sample")
    with site.offering.begin_write() as transaction:
        add_lti_user(transaction, Person("sub", "=1+1 <img src=x>"))
    site.owner.submit_form(PEOPLE, "/links")
    links = download_links(site.owner)
    assert set(links) == {"ash", "lti-sub"}
    assert links["ash"] == ash.link_token
    assert ",=1+" not in site.owner.get(f"{PEOPLE}/links.csv").text
    assert "<img" not in site.owner.get(PEOPLE).text


def test_ta_sees_own_section_and_no_link(site):
    ash = site.add_user("Ash Sample", section_name="Monday")
    elm = site.add_user("Elm Sample", section_name="Friday")
    ta = site.add_user("Tam Sample", Role.TA, "Monday")
    assert list_names(ta, "#students") == ["Ash Sample"]
    assert ash.link_token not in ta.get(get_path(ash)).text
    for path in (get_path(elm), get_path(site.owner), f"{PEOPLE}/links.csv"):
        assert ta.get(path).status_code == 403
    for action in ("renew", "remove", "details"):
        assert ta.post(f"{get_path(ash)}/{action}").status_code == 403


def test_instructor_has_only_links_that_carry_no_other_rights(site):
    site.add_user("Ash Sample", section_name="Monday")
    site.add_user("Elm Sample", section_name="Friday")
    fir = site.add_user("Fir Sample", section_name="Monday")
    site.add_role(fir.user_id, Role.TA, "Friday")
    instructor = site.add_user("Ira Sample", Role.INSTRUCTOR, "Monday")
    assert set(download_links(instructor)) == {"ash"}
    assert fir.link_token not in instructor.get(get_path(fir)).text
    course_instructor = site.add_user("Ida Sample", Role.INSTRUCTOR)
    assert course_instructor.get(get_path(site.owner)).status_code == 403


@pytest.mark.parametrize(
    ("role", "section_name", "status"),
    [
        ("ta", "Monday", 200),
        ("ta", "Friday", 403),
        ("ta", "", 403),
        ("instructor", "Monday", 403),
        ("owner", "", 403),
    ],
)
def test_instructor_appoints_only_tas_of_own_section(site, role, section_name, status):
    site.add_user("Elm Sample", section_name="Friday")
    instructor = site.add_user("Ira Sample", Role.INSTRUCTOR, "Monday")
    section_id = section_name and get_section_id(site, section_name)
    response = instructor.post(f"{PEOPLE}/staff", name="New", role=role, section_id=section_id)
    assert response.status_code == status


def test_instructor_appoints_no_ta_over_their_own_work(site):
    instructor = site.add_user("Ira Sample", Role.INSTRUCTOR)
    site.add_role(instructor.user_id, Role.STUDENT, "Monday")
    section_id = get_section_id(site, "Monday")
    assert (
        instructor.post(f"{PEOPLE}/staff", name="New", role="ta", section_id=section_id).status_code
        == 403
    )


def test_nobody_changes_their_own_record(site):
    ash = site.add_user("Ash Sample")
    site.add_role(site.owner.user_id, Role.STUDENT)
    own_path = get_path(site.owner)
    for path in (
        f"{get_path(ash)}/merge/{site.owner.user_id}",
        f"{own_path}/merge/{ash.user_id}",
        f"{own_path}/remove",
        f"{own_path}/section",
    ):
        assert site.owner.post(path).status_code == 403


def test_staff_role_replaces_the_link_and_ends_at_once(site):
    ash = site.add_user("Ash Sample")
    page = site.owner.submit_form(get_path(ash), "/roles", role="instructor")
    assert ash.get(f"/link/{ash.link_token}").status_code == 404
    ash = BrowserClient(site, download_links(site.owner)["ash"], ash.user_id)
    assert ash.get(PEOPLE).status_code == 200
    ((row_id,),) = site.query("SELECT id FROM enrollment WHERE role = 'instructor'")
    site.owner.submit_form(page, "/revoke", row_id=row_id)
    assert ash.get(PEOPLE).status_code == 403
    assert ash.get("/").status_code == 200


def test_moved_student_leaves_the_old_sections_staff(site):
    ash = site.add_user("Ash Sample", section_name="Monday")
    ta = site.add_user("Tam Sample", Role.TA, "Monday")
    site.owner.submit_form(PEOPLE, "/sections", name="Friday")
    site.owner.submit_form(get_path(ash), "/section", section_id=get_section_id(site, "Friday"))
    assert ta.get(get_path(ash)).status_code == 403


def test_section_is_renamed_and_deleted_only_when_empty(site):
    ta = site.add_user("Tam Sample", Role.TA, "Monday")
    path = f"{PEOPLE}/sections/{get_section_id(site, 'Monday')}"
    site.owner.submit_form(PEOPLE, f"{path}/rename", name="Tuesday")
    assert "Tuesday still has" in extract_text(site.owner.post(f"{path}/delete", return_to=PEOPLE))
    site.owner.submit_form(get_path(ta), "/remove")
    site.owner.post(f"{path}/delete")
    assert site.query("SELECT * FROM section") == []
    assert site.query("SELECT * FROM enrollment WHERE user_id = ?", ta.user_id) == []


def test_dismissed_duplicate_is_not_listed_again(site):
    ash = site.add_user("Ash Sample")
    with site.offering.begin_write() as transaction:
        user_id = add_lti_user(transaction, Person("sub", "Ash Sample"))
    assert list_names(site.owner, "#duplicates") == ["Compare"]
    site.owner.post(f"{PEOPLE}/{user_id}/merge/{ash.user_id}/dismiss")
    assert list_names(site.owner, "#duplicates") == []


def test_match_by_name_is_confirmed_detached_and_merged_again(site):
    form_values = {"name": "Ash Sample", "sis_id": "31"}
    path = site.owner.submit_form(PEOPLE, "/people/students", **form_values).request.path
    assert "already listed" in extract_text(
        site.owner.submit_form(PEOPLE, "/people/students", **form_values)
    )
    with site.offering.begin_write() as transaction:
        assignment = transaction.get_assignment(LAB)
        identity = Identity(Lms.BRIGHTSPACE, Person("70", "Ash Sample"))
        (submitter,) = resolve_submitters(transaction, assignment, [identity]).submitters
        (user_id,) = submitter.user_ids
    assert "by name alone" in site.owner.read_text(path)
    page = site.owner.find_form(path, "/detach").submit(formaction=f"{path}/confirm")
    assert "by name alone" not in extract_text(page)
    new_path = site.owner.submit_form(page, "/detach").request.path
    link = parse_html(site.owner.get(f"{path}?q=70")).select_one("#candidates a")["href"]
    assert link == f"{new_path}/merge/{user_id}"
    site.owner.submit_form(link, link)
    assert list_names(site.owner, "#students") == ["Ash Sample"]


def test_version_list_for_an_assignment_without_versions_is_refused(site):
    versions = io.BytesIO(b"Student ID,Name,version\n31,Ash Sample,A\n"), "versions.csv"
    response = site.owner.post(f"{PEOPLE}/versions", slug=LAB, versions=versions, return_to=PEOPLE)
    assert f"versions.csv, Ash Sample (31): {LAB} has no versions" in extract_text(response)


def test_roster_and_merge_in_a_browser(site, open_browser, tmp_path):
    with site.offering.begin_write() as transaction:
        add_lti_user(transaction, Person("sub", "Zoe A.", email="zoe@example.edu"))
    (tmp_path / "roster.csv").write_text(ROSTER, "utf-8")
    with site.listen() as base_url:
        page = open_browser(f"{base_url}/link/{site.owner.link_token}", width=360)
        page.goto(base_url + PEOPLE)
        page.set_input_files("[name=roster]", tmp_path / "roster.csv")
        for label in ("Preview", "Apply the roster", "Compare", "Merge them"):
            page.get_by_text(label, exact=True).click()
            page.wait_for_load_state()
            assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert page.locator("#identities li").count() == 2
    assert list_names(site.owner, "#students") == ["Bo Elm", "Zoë Ash"]
