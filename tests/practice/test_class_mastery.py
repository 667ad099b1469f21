"""How graded work enters mastery, and what staff see of a class."""

import csv
import io

from grader.model.people import Role
from tests.practice.support import QUIZ, answer_sums, read_levels, write_course
from tests.web.support import parse_html

QUIZ_PATH = f"/assignments/{QUIZ}"


def submit_quiz(service, client):
    """Open the quiz, and hand it in as `client` with LO1 right and LO2 wrong."""
    service.set_policy(QUIZ)
    return client.submit_source("q_graded_1 = 1\nq_graded_2 = 0\n", "quiz.py", QUIZ_PATH)


def close_quiz(service):
    service.set_policy(QUIZ, closes_at="2020-01-02T00:00")


def list_practice_links(page):
    return [link["href"] for link in parse_html(page).select('main a[href^="/practice/next"]')]


def read_csv(client):
    text = client.get("/staff/mastery.csv").data.decode("utf-8-sig")
    return list(csv.reader(io.StringIO(text)))


def test_graded_work_counts_only_once_it_is_released(service, ash):
    feedback = submit_quiz(service, ash)
    assert list_practice_links(feedback) == []
    assert read_levels(ash) == ["Not started"] * 3
    assert "weakest outcome: LO1" in ash.read_text("/")

    close_quiz(service)

    feedback = ash.get(f"{QUIZ_PATH}/feedback")
    assert list_practice_links(feedback) == ["/practice/next?outcome=LO2"]
    assert "✓ mastered" not in feedback.text
    assert read_levels(ash) == ["20%", "0%", "Not started"]
    assert "weakest outcome: LO2" in ash.read_text("/")
    answer_sums(ash, "+++")
    assert read_levels(ash)[0] == "Mastered"


def test_submitted_assignment_cannot_become_a_bank(service, ash):
    submit_quiz(service, ash)
    changed_files = {f"exercises/{QUIZ}/assignment.yaml": "title: The quiz\npractice: true\n"}
    write_course(service.paths.course_directory, changed_files)

    service.runtime.load_course()

    assert "cannot become a practice bank" in service.runtime.problems[QUIZ]
    assert QUIZ not in service.offering.catalog.banks


def test_staff_see_the_mastery_and_mistakes_of_their_own_sections(service, ash):
    birch = service.add_user("=Birch Sample", section_name="Evening")
    assistant = service.add_user("Maple Sample", Role.TA, "Morning")
    answer_sums(ash, "-++++")
    answer_sums(birch, "--+")
    answer_sums(service.owner, "-")  # staff who try the problems are not part of the class

    page = parse_html(service.owner.get("/staff/mastery"))
    assert page.select_one(".stages[role=img]")["aria-label"].startswith(
        "1 mastered, 1 in progress"
    )
    assert "2 students, 3 answers You subtracted." in service.owner.read_text("/staff/mastery")
    assert "Evening 0 of 1 0 of 1 0 of 1 Morning 1 of 1" in service.owner.read_text(
        "/staff/mastery"
    )
    assert [row[1:6] for row in read_csv(service.owner)] == [
        ["name", "section", "LO1 %", "LO1 mastered", "LO2 %"],
        ["'=Birch Sample", "Evening", "20", "no", ""],
        ["Ash Sample", "Morning", "80", "yes", ""],
    ]

    assert "1 student, 1 answer You subtracted." in assistant.read_text("/staff/mastery")
    assert "Birch" not in assistant.read_text("/staff/mastery")
    assert [row[1] for row in read_csv(assistant)] == ["name", "Ash Sample"]
