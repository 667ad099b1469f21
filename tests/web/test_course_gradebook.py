"""The course gradebook, its weights and export, a student's term, and the staff's home page."""

import csv
from contextlib import closing

import pytest
from sqlalchemy import event

from grader.gradebook.course_total import CellStatus, GradeCell, compute_course_total
from grader.model.overrides import Override, OverrideAction
from grader.model.people import Role
from grader.services.edits import Edit
from grader.services.grades import student_tables
from grader.services.grades.overrides import apply_override
from grader.services.grades.policies import update_policy
from grader.storage.schema.people import UserRow
from tests.services.ready_attempts import add_attempt
from tests.support import LAB
from tests.web.populated_service import ACTORS, CLASSMATES, PopulatedService
from tests.web.support import STAFF_PATH, build_source, extract_text, is_rejected, parse_html

GRADEBOOK_PATH = "/staff/gradebook"
WEIGHTS_PATH = f"{GRADEBOOK_PATH}/weights"
PAST = "2021-01-01T00:00"


@pytest.fixture
def course(service):
    """`service` with an open second assignment, `quiz`. It is out of 1, and the lab out of 6."""
    directory = service.paths.course_directory / "exercises/quiz"
    directory.mkdir()
    (directory / "assignment.yaml").write_text("title: The quiz\n")
    (directory / "q.yaml").write_text((directory.parent / LAB / "q_why_rank_one.yaml").read_text())
    service.owner.submit_form("/staff", "/course")
    service.set_policy("quiz")
    return service


def add_override(service, slug, student, action, **values):
    with service.offering.begin_write() as transaction:
        override = Override(action, student.user_id, "A reason.", **values)
        apply_override(transaction, transaction.get_assignment(slug), override)


def read_rows(staff, query=""):
    """Return the text of each cell of the gradebook after the name, by first name."""
    rows = parse_html(staff.get(f"{GRADEBOOK_PATH}?{query}")).select("#gradebook tbody tr")
    return {
        row.th.a.text.split()[0]: [" ".join(cell.get_text(" ").split()) for cell in row("td")]
        for row in rows
    }


def read_export(staff, query=""):
    text = staff.get(f"{GRADEBOOK_PATH}.csv?{query}").data.decode("utf-8-sig")
    return list(csv.DictReader(text.splitlines()))


HALF, FULL = GradeCell(CellStatus.GRADED, 5, 10), GradeCell(CellStatus.GRADED, 30, 30)


@pytest.mark.parametrize(
    ("cells", "weights", "expected"),
    [
        ([HALF, FULL], None, (35 / 40, True)),
        ([HALF, FULL], [3, 1], (0.625, True)),
        ([HALF, GradeCell(CellStatus.MISSING, 0, 30)], [1, 1], (0.25, True)),
        ([HALF, GradeCell(CellStatus.EXCLUDED, None, 30)], [1, 1], (0.5, True)),
        ([HALF, GradeCell(CellStatus.INCOMPLETE, None, 30)], [1, 1], (0.5, False)),
        ([HALF, GradeCell(CellStatus.NOT_GRADED, None, 30)], [1, 1], (0.5, False)),
        ([HALF, GradeCell(CellStatus.NOT_DUE, None, 30)], [1, 0], (0.5, True)),
        ([HALF._replace(has_queued_work=True)], None, (0.5, False)),
        ([GradeCell(CellStatus.GRADED, 12, 10)], [1], (1.2, True)),
        ([GradeCell(CellStatus.GRADED, 0, 0)], [1], (None, True)),
        ([GradeCell(CellStatus.QUEUED, None, 30)], None, (None, False)),
    ],
)
def test_the_total_counts_only_scores(cells, weights, expected):
    assert compute_course_total(cells, weights) == expected


def test_no_work_counts_as_zero_only_after_the_students_own_closing_time(course):
    ash, elm, fir = (course.add_user(f"{name} Sample") for name in ("Ash", "Elm", "Fir"))
    for student in (ash, elm, fir):
        add_attempt(course.offering, student.user_id, ["q_why_rank_one"])
    add_override(course, "quiz", fir, OverrideAction.COMMENT)
    assert read_rows(course.owner)["Ash"] == ["83.3% so far", "5", "– Nothing handed in"]
    course.set_policy("quiz", closes_at=PAST)
    elm_path = f"/staff/assignments/quiz/students/{elm.user_id}"
    course.owner.submit_form(elm_path, "/extension", closes_at="2099-01-01T00:00")
    assert read_rows(course.owner) == {
        "Ash": ["71.4%", "5", "Missing"],
        "Elm": ["83.3% so far", "5", "– Nothing handed in"],
        "Fir": ["71.4%", "5", "Missing"],
    }
    add_override(course, "quiz", ash, OverrideAction.REMOVE)
    add_override(course, LAB, fir, OverrideAction.DROP, exercise_id="q_why_rank_one")
    rows = read_rows(course.owner)
    assert rows["Ash"] == ["83.3%", "5", "Left out"]
    assert rows["Fir"] == ["83.3%", "5 of 5", "Missing"]


def test_work_that_awaits_the_grader_is_not_missing(service):
    ash = service.add_user("Ash Sample")
    service.runtime.workers.close()
    ash.upload(build_source(), follow_redirects=False)
    service.set_policy(close_now="")
    assert read_rows(service.owner) == {"Ash": ["–", "Being graded"]}


def test_late_work_is_flagged_everywhere(service):
    ash = service.add_user("Ash Sample")
    add_attempt(service.offering, ash.user_id)
    with service.offering.begin_write() as transaction:
        edits = {"due_at": Edit(None, 1.6e9), "late_percentages": Edit((), (50.0,))}
        update_policy(transaction, transaction.get_assignment(LAB), edits)
    assert read_rows(service.owner) == {"Ash": ["50.0%", "3 late, 3 off"]}
    assert read_export(service.owner)[0][f"{LAB} late"] == "late"
    for path in (f"{STAFF_PATH}/students", f"/staff/students/{ash.user_id}"):
        assert "3 of 6 late, 3 off" in service.owner.read_text(path)


def test_weights(course):
    ash = course.add_user("Ash Sample")
    add_attempt(course.offering, ash.user_id, ["design_matrix", "q_why_rank_one"])
    add_override(course, "quiz", ash, OverrideAction.SCORE, points=1)
    assert read_rows(course.owner)["Ash"][0] == "28.5%"
    older_form = course.owner.find_form(WEIGHTS_PATH, "/weights")
    response = course.owner.submit_form(WEIGHTS_PATH, "/weights", **{"weight.1": "30"})
    assert "The quiz has no weight" in extract_text(response)
    assert "1 assignment with no weight" in course.owner.read_text("/staff")
    assert "Someone else changed this to: 30" in extract_text(
        older_form.submit(**{"weight.1": "5"})
    )
    older_form.submit(**{"weight.2": "10,0"})
    assert read_rows(course.owner)["Ash"][0] == "37.5%"
    term_text = course.owner.read_text(f"/staff/students/{ash.user_id}")
    assert "37.5% for the course" in term_text
    assert "1 of 6 1 attempt 75%" in term_text
    for fields in ({"weight.1": "-1"}, {"weight.1": "nan"}, {"weight.1": "1e9"}, {"weight.9": "1"}):
        assert is_rejected(course.owner.submit_form(WEIGHTS_PATH, "/weights", **fields))
    course.owner.submit_form(WEIGHTS_PATH, "/weights", **{"weight.1": "", "weight.2": ""})
    assert read_rows(course.owner)["Ash"][0] == "28.5%"


def test_an_assignment_that_fails_to_load_still_counts(course):
    ash = course.add_user("Ash Sample")
    add_attempt(course.offering, ash.user_id)
    add_override(course, "quiz", ash, OverrideAction.SCORE, points=0)
    (course.paths.course_directory / "exercises/quiz/q.yaml").write_text("points: many")
    course.restart()
    assert read_rows(course.owner) == {"Ash": ["85.7%", "6", "0"]}
    assert "The quiz is not served" in course.owner.read_text(GRADEBOOK_PATH)


def test_search_order_and_export_agree(service, monkeypatch):
    zoe = service.add_user("Zoë Núñez", section_name="A")
    ash = service.add_user("Ash Sample", section_name="B")
    service.add_user("=Elm() <b>Sample", section_name="B")
    add_attempt(service.offering, zoe.user_id)
    add_attempt(service.offering, ash.user_id, ["design_matrix"])
    for query, expected_names in (
        ("", ["Ash", "=Elm()", "Zoë"]),
        ("find=NUNEZ", ["Zoë"]),
        ("section=2&order=descending", ["=Elm()", "Ash"]),
        ("sort=total", ["Ash", "Zoë", "=Elm()"]),
        (f"sort=score.{LAB}&order=descending", ["Zoë", "Ash", "=Elm()"]),
        ("sort=section", ["Zoë", "Ash", "=Elm()"]),
    ):
        assert list(read_rows(service.owner, query)) == expected_names
        exported_names = [row["name"].split()[0] for row in read_export(service.owner, query)]
        assert exported_names == [name.replace("=", "'=") for name in expected_names]
    monkeypatch.setattr(student_tables, "PAGE_SIZE", 1)
    assert list(read_rows(service.owner, "page=3")) == ["Zoë"]
    assert "Mean 66.6% 66.6%" in service.owner.read_text(GRADEBOOK_PATH)
    first_row, second_row, _ = read_export(service.owner)
    assert list(first_row.values())[5:] == ["B", "33.333", "complete", "2", "6", "graded", ""]
    assert list(second_row.values())[6:] == ["", "so_far", "", "6", "not_due", ""]
    tara = service.add_user("Tara Sample", Role.TA, "A")
    assert "Mean 100.0%" in tara.read_text(GRADEBOOK_PATH)


def test_the_query_count_does_not_grow_with_each_student(course):
    def count_queries():
        statements = []

        def record_statement(*arguments):
            statements.append(arguments[2])

        with course.offering.begin_read() as transaction:
            engine = transaction.session.connection().engine
        event.listen(engine, "before_cursor_execute", record_statement)
        course.owner.get(GRADEBOOK_PATH)
        event.remove(engine, "before_cursor_execute", record_statement)
        return len(statements)

    course.runtime.close()  # so that no background thread makes a query
    counts = []
    for names in (["Ash"], ["Elm", "Fir", "Oak"]):
        for name in names:
            add_attempt(course.offering, course.add_user(f"{name} Sample").user_id)
        counts.append(count_queries())
    assert 0 < counts[0] == counts[1]


def read_tasks(staff):
    """Return the text of each task on the home page of `staff`, whose link must open."""
    links = parse_html(staff.get("/staff")).select("#tasks a")
    assert all(staff.get(link["href"]).status_code == 200 for link in links)
    return [link.text for link in links]


def test_the_home_page_lists_the_tasks_in_the_actors_sections(tmp_path):
    with closing(PopulatedService(tmp_path)) as site:
        with site.offering.begin_write() as transaction:
            hazel_id = site.values[CLASSMATES[2]]["user_id"]
            transaction.session.get(UserRow, hazel_id).is_listed = False
            transaction.session.get(UserRow, hazel_id).name = "Sample, Alder"
        assert read_tasks(site.browsers[ACTORS["owner"]]) == [
            "2 submissions failed to grade",
            "10 scores that need attention in the LMS",  # three are of removed students
            "1 regrade to apply or discard",
            "7 regrade requests",
            "7 answers to mark",
            "1 likely duplicate user",
        ]
        assert read_tasks(site.browsers[ACTORS["student_ta"]]) == [
            "1 submission failed to grade",
            "3 scores that need attention in the LMS",
            "2 regrade requests",
            "2 answers to mark",
        ]
        assert "1 likely duplicate user" not in read_tasks(
            site.browsers[ACTORS["section_instructor"]]
        )


def test_the_home_page_leads_to_work_that_has_no_mark(service):
    service.add_user("Elm Sample")
    service.add_user("Ash Sample").submit_source(b"%PDF-1.4", "lab.pdf")
    assert read_tasks(service.owner) == ["1 student whose work has no mark"]
    page = parse_html(service.owner.get(f"{STAFF_PATH}/students?status=not_graded"))
    assert [link.text for link in page.select("#students td a")] == ["Ash Sample (ash)"]
