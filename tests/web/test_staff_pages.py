"""The staff's lists, a student's page, the regrade preview and the gradebook file."""

import io

from grader.model.attempts import JobState
from grader.model.people import Role
from grader.services.grades import student_tables
from grader.storage.schema.jobs import GradingJobRow
from tests.services.ready_attempts import add_attempt
from tests.support import LAB, replace_in_file
from tests.web.support import (
    STAFF_PATH,
    STUDENT_PATH,
    build_source,
    extract_text,
    is_rejected,
    parse_html,
)

STUDENTS_PATH = f"{STAFF_PATH}/students"
REGRADE_PATH = f"{STAFF_PATH}/regrade"
EXPORT = (
    "Student,ID,SIS User ID,SIS Login ID,Section,The lab (501)\n"
    "    Points Possible,,,,,100\n"
    '"Sample, Ash",9,101,ash@example.edu,A,\n'
    '"Sample, Elm",8,104,elm@example.edu,A,\n'
)


def list_first_names(staff, path):
    return [link.text.split()[0] for link in parse_html(staff.get(path)).select("#students td a")]


def get_spec_path(service):
    return service.paths.course_directory / "exercises" / LAB / "q_updated_weights.yaml"


def start_regrade(service):
    service.owner.submit_form(STAFF_PATH, "/regrade")
    service.wait_for_grading()
    return service.owner.get(REGRADE_PATH)


def make_gradebook_file(service):
    export = io.BytesIO(EXPORT.encode()), "export.csv"
    return service.owner.submit_form(STAFF_PATH, "/gradebook", export=export)


def test_students_are_searched_sorted_and_paged(service, monkeypatch):
    zoe = service.add_user("Zoë Núñez", section_name="A")
    ash = service.add_user("Ash Sample", section_name="B")
    service.add_user("Émile Sample", section_name="B")
    add_attempt(service.offering, zoe.user_id)
    for _ in range(2):
        add_attempt(service.offering, ash.user_id, ["design_matrix"])
    for query, expected_names in (
        ("", ["Ash", "Émile", "Zoë"]),
        ("order=descending", ["Zoë", "Émile", "Ash"]),
        ("find=nunez,+ZOE", ["Zoë"]),
        ("find=ash@example.edu", ["Ash"]),
        ("find=nobody", []),
        ("section=2", ["Ash", "Émile"]),
        ("sort=score&order=descending", ["Zoë", "Ash", "Émile"]),
        ("sort=score", ["Ash", "Zoë", "Émile"]),
        ("status=not_due", ["Émile"]),
        ("sort=attempts", ["Émile", "Zoë", "Ash"]),
        (f"sort=x&page=x&section={10**30}", ["Ash", "Émile", "Zoë"]),
    ):
        assert list_first_names(service.owner, f"{STUDENTS_PATH}?{query}") == expected_names
    tara = service.add_user("Tara Sample", Role.TA, "A")
    assert list_first_names(tara, STUDENTS_PATH) == ["Zoë"]
    assert list_first_names(tara, f"{STUDENTS_PATH}?section=2") == []
    assert "Report on 1 student" in tara.read_text("/staff")
    monkeypatch.setattr(student_tables, "PAGE_SIZE", 1)
    next_link = parse_html(service.owner.get(f"{STUDENTS_PATH}?find=sample")).select_one(
        "[rel=next]"
    )
    assert list_first_names(service.owner, next_link["href"]) == ["Émile"]


def test_a_student_page_has_the_work_in_the_course_time_zone(service):
    service.set_policy(time_zone="Asia/Tokyo")
    ash = service.add_user("Ash Sample")
    source = build_source(has_code=False) + "# My own words"
    ash.submit_source(source)
    path = f"{STUDENTS_PATH}/{ash.user_id}"
    page = parse_html(service.owner.get(path))
    assert "My own words" in page.text
    assert page.select_one(".work summary").text.endswith("JST")
    assert path in service.owner.get(f"{STAFF_PATH}/report").text
    assert service.owner.get(f"{path}/attempts/1").text == source
    assert service.owner.get(f"{path}/attempts/2").status_code == 404


def test_a_regrade_lists_who_moves_before_it_counts(service):
    ash, elm = service.add_user("Ash Sample"), service.add_user("Elm Sample")
    ash.submit_source(build_source(choice="d"))
    elm.submit_source(build_source(weights=((0, 0), (0, 0))))
    replace_in_file(get_spec_path(service), "points: 1", "points: many")
    assert "q_updated_weights.yaml:3" in extract_text(
        service.owner.submit_form(STAFF_PATH, "/regrade")
    )
    assert ash.get(STUDENT_PATH).status_code == 200
    replace_in_file(get_spec_path(service), "points: many", "points: 3")
    preview = start_regrade(service)
    assert "Ash Sample (ash) 5 of 6 → 7 of 8 q_updated_weights 1 → 3" in extract_text(preview)
    assert service.get_scores() == {"ash": 5, "elm": 5}
    assert "See who moves" in service.owner.read_text(STAFF_PATH)
    form = service.owner.find_form(preview, "/apply")
    for _ in range(2):
        response = form.submit(reason="Worth more")
        assert "Graded again Worth more Owner Sample" in extract_text(response)
    assert service.get_scores() == {"ash": 7, "elm": 5}


def test_an_older_preview_applies_no_other_regrade(service):
    service.add_user("Ash Sample").submit_source(build_source())
    replace_in_file(get_spec_path(service), "points: 1", "points: 3")
    older_form = service.owner.find_form(start_regrade(service), "/apply")
    service.owner.submit_form(REGRADE_PATH, "/discard")
    assert "earlier version of the assignment: 1" in service.owner.read_text(STAFF_PATH)
    replace_in_file(get_spec_path(service), "points: 3", "points: 5")
    start_regrade(service)
    assert is_rejected(older_form.submit())
    assert service.get_scores() == {"ash": 6}


def test_a_faulty_assignment_stops_no_other(service):
    directory = service.paths.course_directory / "exercises/week-2"
    directory.mkdir()
    (directory / "assignment.yaml").write_text("title: Next week\n")
    assert "week-2 is not served" in extract_text(service.owner.submit_form("/staff", "/course"))
    (directory / "q.yaml").write_text(
        (directory.with_name(LAB) / "q_why_rank_one.yaml").read_text()
    )
    assert "Next week Not open" in extract_text(service.owner.submit_form("/staff", "/course"))


def test_a_failed_job_is_listed_and_can_be_retried(service):
    ash = service.add_user("Ash Sample")
    ash.submit_source(build_source())
    with service.offering.begin_write() as transaction:
        connection = transaction.session.connection()
        connection.exec_driver_sql("UPDATE grading_result SET failure_cause = 'grader'")
        connection.exec_driver_sql("DELETE FROM grading_job")
        job = GradingJobRow(submission_id=1, state=JobState.FAILED, available_at=0, error="No disk")
        transaction.session.add(job)
    assert "No disk" in parse_html(service.owner.get(STAFF_PATH)).select_one("#failed-jobs").text
    service.owner.submit_form(STAFF_PATH, "/retry")
    service.wait_for_grading()
    assert not parse_html(service.owner.get(STAFF_PATH)).select("#failed-jobs")


def test_the_gradebook_file(service):
    ash = service.add_user("Ash Sample")
    assert "No gradebook file" in service.owner.read_text(f"{STAFF_PATH}/gradebook")
    assert "Choose the file" in extract_text(service.owner.submit_form(STAFF_PATH, "/gradebook"))
    assert "has no marks" in extract_text(make_gradebook_file(service))
    add_attempt(service.offering, ash.user_id)
    assert "Make it again" in service.owner.read_text(f"{STAFF_PATH}/gradebook")
    override_path = service.paths.data_directory / LAB / "overrides.yaml"
    override_path.write_text("overrides: [")
    assert is_rejected(make_gradebook_file(service))
    override_path.write_text("overrides:\n- {student: ash, score: 3, reason: Half}\n")
    text = extract_text(make_gradebook_file(service))
    assert "is ready" in text
    assert "still open" in text
    rows = service.owner.get(f"{STAFF_PATH}/files/gradebook.csv").text.splitlines()
    assert rows[1:] == ['"Sample, Ash",9,101,ash@example.edu,A,50']
    assert service.owner.get(f"{STAFF_PATH}/files/overrides.yaml").status_code == 404


def test_pages_give_no_command_options_and_no_json(service):
    add_attempt(service.offering, service.add_user("Ash Sample").user_id)
    export = io.BytesIO(EXPORT.replace("The lab", "Week 5").encode()), "export.csv"
    text = extract_text(service.owner.submit_form(STAFF_PATH, "/gradebook", export=export))
    assert "give one of these columns: Week 5" in text
    assert "--" not in text
    values = {"exercise": "q_why_rank_one", "answer": "b", "reason": "Unclear."}
    service.owner.submit_form(STAFF_PATH, "/accept", **values)
    assert "also accepts b " in service.owner.read_text(f"{STAFF_PATH}/report")


def test_two_members_of_staff_in_a_browser(service, open_browser):
    ash = service.add_user("Ash Sample", section_name="A")
    tara = service.add_user("Tara Sample", Role.TA, "A")
    service.add_user("Elm Sample", section_name="A")
    add_attempt(service.offering, ash.user_id, ["design_matrix"])
    with service.listen() as base_url:
        pages = [
            open_browser(f"{base_url}/link/{user.link_token}", 360)
            for user in (service.owner, tara)
        ]
        for page, points in zip(pages, ("3", "1"), strict=True):
            page.goto(base_url + STUDENTS_PATH)
            page.get_by_role("searchbox").fill("ash")
            page.get_by_role("button", name="Find").click()
            page.get_by_role("link", name="Ash Sample").click()
            page.go_back()
            assert page.locator("#students tbody tr").count() == 1
            page.go_forward()
            page.get_by_label("Points").fill(points)
            page.get_by_label("Reason or comment").fill("Shown in class")
        for page in pages:
            page.get_by_role("button", name="Record the change").click()
        assert "Owner Sample changed this" in pages[1].get_by_role("alert").inner_text()
        assert pages[1].get_by_label("Points").input_value() == "1"
        assert service.get_scores() == {"ash": 5}
        for suffix in ("", "/students", f"/students/{ash.user_id}", "/changes"):
            pages[0].goto(base_url + STAFF_PATH + suffix)
            assert pages[0].evaluate("document.documentElement.scrollWidth") <= 360
