"""Regrade requests from both sides, and the staff's view of a student's own pages."""

import pytest

from grader.model.people import Role
from grader.services.grades.regrade_requests import MAX_REQUEST_COUNT
from tests.reports.accessibility import find_accessibility_violations
from tests.services.ready_attempts import add_attempt
from tests.support import LAB
from tests.web.support import (
    STAFF_PATH,
    STUDENT_PATH,
    PageForm,
    extract_text,
    is_rejected,
    parse_html,
)

FEEDBACK_PATH = f"{STUDENT_PATH}/feedback"
QUEUE_PATH = f"{STAFF_PATH}/regrade-requests"


@pytest.fixture
def ash(service):
    """A student with 0 of 4 for the code, and 0 of 1 for the first question."""
    student = service.add_user("Ash Sample", section_name="A")
    add_attempt(service.offering, student.user_id, ["design_matrix", "q_why_rank_one"])
    return student


def find_request_form(student, exercise_id="design_matrix"):
    element = parse_html(student.get(FEEDBACK_PATH)).select_one(f"#regrade-{exercise_id} form")
    return element and PageForm(student.client, element)


def find_answer_form(staff, student):
    page = parse_html(staff.get(f"{STAFF_PATH}/students/{student.user_id}"))
    return PageForm(staff.client, page.select_one(".card-footer form"))


def test_an_answer_changes_the_mark_and_appears_under_the_exercise(service, ash):
    form = find_request_form(ash)
    for _ in range(2):
        response = form.submit(text="It holds for $t^2$. <script>x</script>")
    assert "Waiting for an answer" in extract_text(response)
    assert not find_request_form(ash)
    tara = service.add_user("Tara Sample", Role.TA, "A")
    assert "1 regrade request The lab" in tara.read_text("/staff")
    assert "Ash Sample (ash): design_matrix 0 of 4" in tara.read_text("/staff/regrade-requests")
    form = find_answer_form(tara, ash)
    refused = form.submit(response="You are right.", points="5")
    assert is_rejected(refused)
    assert parse_html(refused).select_one("[name=response]").text.strip() == "You are right."
    assert "No request is waiting" in extract_text(form.submit(response="Yes: $x$", points="3"))
    assert service.get_scores() == {"ash": 4}
    panel = parse_html(ash.get(FEEDBACK_PATH)).select_one("#regrade-design_matrix")
    assert "design_matrix" in panel.find_previous_sibling("section").text
    assert "Tara Sample answered" in panel.text
    assert "set the mark to 3" in panel.text
    assert len(panel.select("math")) == 2
    assert not panel.select("script")
    assert "Answered by Tara Sample" in tara.read_text(f"/staff/students/{ash.user_id}")
    assert "The lab: design_matrix , answered" in ash.read_text("/")
    assert "Nothing is waiting" in tara.read_text("/staff")


def test_a_request_reveals_nothing_that_is_withheld(service, ash):
    elm = service.add_user("Elm Sample")
    add_attempt(service.offering, elm.user_id, ["design_matrix"])
    assert not find_request_form(ash, "q_why_rank_one")
    messages = {
        parse_html(find_request_form(student).submit(exercise=exercise_id, text="Why?"))
        .select_one("[role=alert]")
        .text
        for student in (ash, elm)
        for exercise_id in ("q_why_rank_one", "unknown")
    }
    assert len(messages) == 1
    service.set_policy(close_now="")
    assert not find_request_form(elm, "q_why_rank_one")  # it has full marks
    find_request_form(ash, "q_why_rank_one").submit(text="Why?")
    find_answer_form(service.owner, ash).submit(response="The key is a.")
    assert "The key is a." in ash.read_text(FEEDBACK_PATH)
    service.set_policy(closes_at="2099-01-01T00:00")
    assert "regrade-q_why_rank_one" not in ash.get(FEEDBACK_PATH).text
    assert "The key is a." not in ash.read_text(FEEDBACK_PATH)
    assert "q_why_rank_one" not in ash.get("/").text


def test_limits_on_requests(service, ash):
    assert "Say why" in extract_text(find_request_form(ash).submit(text=" \n"))
    assert "5,000" in extract_text(find_request_form(ash).submit(text="x" * 5001))
    older_form = find_request_form(ash)
    for index in range(MAX_REQUEST_COUNT):
        find_request_form(ash).submit(text="Please.")
        assert "Wait for the answer" in extract_text(older_form.submit(text=f"Also {index}"))
        find_answer_form(service.owner, ash).submit(response="No.", points="0")
    assert "Talk to your instructor" in extract_text(older_form.submit(text="Once more"))
    assert service.query("SELECT count(*) FROM regrade_request") == [(MAX_REQUEST_COUNT,)]
    assert not service.query("SELECT * FROM override")


def test_the_deadline_refuses_an_open_form_and_keeps_its_text(service, ash):
    service.owner.submit_form(QUEUE_PATH, "/deadline", closes_at="2099-01-01T23:59")
    assert "You can ask until Thu 1 Jan 2099, 23:59" in ash.read_text(FEEDBACK_PATH)
    form = find_request_form(ash)
    service.owner.submit_form(QUEUE_PATH, "/deadline", closes_at="2021-01-01T00:00")
    assert not find_request_form(ash)
    text = extract_text(form.submit(text="My long argument"))
    assert "has ended" in text
    assert "My long argument" in text
    service.owner.submit_form(QUEUE_PATH, "/deadline", closes_at="")
    assert find_request_form(ash)


def test_stale_pages_change_nothing(service, ash):
    older_form = find_request_form(ash)
    add_attempt(service.offering, ash.user_id, ["design_matrix"])
    assert "Another attempt counts since" in extract_text(older_form.submit(text="Please."))
    find_request_form(ash).submit(text="Please.")
    older_form = find_answer_form(service.owner, ash)
    add_attempt(service.offering, ash.user_id)
    text = extract_text(older_form.submit(response="Half.", points="2"))
    assert "Other work counts" in text
    assert "They asked about attempt 2, and attempt 3 counts now" in text
    tara = service.add_user("Tara Sample", Role.TA)
    first_form, second_form = (find_answer_form(staff, ash) for staff in (tara, service.owner))
    first_form.submit(response="It is right now.")
    text = extract_text(second_form.submit(response="My own words", points="1"))
    assert "Tara Sample answered this request after" in text
    assert "My own words" in text
    assert service.get_scores() == {"ash": 6}


def test_a_request_follows_a_merge_and_a_rename(service, ash):
    find_request_form(ash).submit(text="Please.")
    twin = service.add_user("Twin Sample")
    service.owner.post(f"/staff/people/{ash.user_id}/merge/{twin.user_id}")
    assert "Please." in twin.read_text(FEEDBACK_PATH)
    service.set_policy(close_now="")
    find_request_form(twin, "q_why_rank_one").submit(text="And this.")
    path = service.paths.course_directory / "exercises" / LAB / "q_why_rank_one.yaml"
    path.with_name("q_new.yaml").write_text(f"{path.read_text()}\nformerly: q_why_rank_one\n")
    path.unlink()
    service.restart()
    page = parse_html(service.reconnect(twin).get(FEEDBACK_PATH))
    assert "And this." in page.select_one("#regrade-q_new").text


def test_staff_see_each_page_as_its_student_does(service, ash):
    prefix = f"/staff/students/{ash.user_id}/view"
    for is_closed in (False, True):
        if is_closed:
            service.set_policy(close_now="")
        for path in ("/", STUDENT_PATH, FEEDBACK_PATH, f"{STUDENT_PATH}/attempts/9"):
            expected = parse_html(ash.get(path))
            page = parse_html(service.owner.get(prefix + path))
            assert page.main.text.split() == expected.main.text.split()
            assert "What Ash Sample sees now" in page.select_one(".preview-banner").extract().text
            assert all(item.has_attr("disabled") for item in page.select("button, input, textarea"))
            assert all(link["href"].startswith((prefix, "#")) for link in page("a"))
            assert not page("script")
    service.set_policy(closes_at="2099-01-01T00:00")
    ash.post(f"{STUDENT_PATH}/draft", **{"answer.design_matrix": "my_draft"})
    assert "my_draft" in service.owner.read_text(prefix + STUDENT_PATH)
    assert "0 out of 4 so far" in service.owner.read_text(prefix + FEEDBACK_PATH)


def test_a_preview_reaches_only_student_pages_and_writes_nothing(service, ash):
    assignment_path = service.paths.course_directory / "exercises" / LAB / "assignment.yaml"
    assignment_path.write_text("title: The lab\nversions: 2\n")
    service.restart()
    elm = service.add_user("Elm Sample")
    service.add_role(elm.user_id, Role.INSTRUCTOR)
    prefix = f"/staff/students/{elm.user_id}/view"
    assert "Your numbers are your own" in service.owner.read_text(prefix + STUDENT_PATH)
    assert not service.query("SELECT * FROM variant_allocation WHERE user_id = ?", elm.user_id)
    assert "People" not in service.owner.read_text(f"{prefix}/")
    for path in ("/staff/people", f"/link/{elm.link_token}", "/unknown"):
        assert service.owner.get(prefix + path).status_code == 404


def test_a_preview_starts_no_clock(service):
    elm = service.add_user("Elm Sample")
    service.set_policy(time_limit_minutes="30")
    for _ in range(2):
        text = service.owner.read_text(f"/staff/students/{elm.user_id}/view{STUDENT_PATH}")
        assert "Start the exam" in text
    assert "Start the exam" in elm.read_text(STUDENT_PATH)


def test_a_request_and_its_answer_on_a_phone(service, ash, open_browser):
    def assert_usable(page):
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert not find_accessibility_violations(page)

    with service.listen() as base_url:
        student, staff = (
            open_browser(f"{base_url}/link/{user.link_token}", 360) for user in (ash, service.owner)
        )
        student.goto(base_url + FEEDBACK_PATH)
        student.get_by_text("Ask for a regrade").click()
        student.get_by_label("Why is this mark wrong?").fill("x" * 300)
        student.get_by_role("button", name="Send the request").click()
        staff.reload()
        staff.get_by_role("link", name="1 regrade request").click()
        staff.locator("#open-requests a").click()
        assert_usable(staff)
        staff.get_by_label("Your answer").fill("You are right.")
        staff.get_by_label("New mark").fill("4")
        staff.get_by_role("button", name="Send the answer").click()
        staff.get_by_role("link", name="Gradebook").click()
        assert staff.locator("#gradebook .total").inner_text() == "83.3%"
        assert_usable(staff)
        student.reload()
        assert "You are right." in student.locator("#regrade-design_matrix").inner_text()
