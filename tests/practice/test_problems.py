"""Drawing, answering and counting practice problems, through a student's pages."""

from contextlib import closing

import pytest

from grader.errors import InvalidRequestError
from grader.services.accounts.people import merge_users
from grader.services.practice.code_runs import PracticeCodeRunner
from tests.practice.support import (
    BANK,
    CORRECT_CODE,
    FILES,
    QUIZ,
    SUM_SPEC,
    answer_sums,
    open_problem,
    read_levels,
    read_terms,
    submit_answer,
    write_course,
)
from tests.web.support import ServiceFixture, extract_text, is_rejected, parse_html


def test_wrong_answer_gets_its_mistake_and_the_solution_for_its_numbers(service, ash):
    page = open_problem(ash)
    first, second = read_terms(page)
    assert "Count on" not in page.text

    text = extract_text(submit_answer(ash, page, first - second))

    assert "Not right You subtracted." in text
    assert f"Count on from {first} to reach {first + second}." in text
    assert read_terms(open_problem(ash)) != (first, second)
    assert service.query("SELECT * FROM grade") == service.query("SELECT * FROM submission") == []


@pytest.mark.parametrize(
    ("verdicts", "expected"),
    [("+++", "60%"), ("---++-++", "Mastered"), ("+++++--", "60%"), ("++++", "Mastered")],
)
def test_mastery_follows_the_last_five_results(ash, verdicts, expected):
    answer_sums(ash, verdicts)
    assert read_levels(ash) == [expected, "Not started", "Not started"]


def test_problem_cannot_be_skipped_or_answered_twice(ash):
    first_tab, second_tab = open_problem(ash), open_problem(ash)
    assert first_tab.request.path == second_tab.request.path

    submit_answer(ash, first_tab, "", action="solution")
    page = submit_answer(ash, second_tab, sum(read_terms(second_tab)))

    assert "You asked for the solution" in page.text
    assert read_levels(ash)[0] == "0%"


@pytest.mark.parametrize("answer", ["", "3 +* 4", "9" * 50_001])
def test_unreadable_answer_costs_nothing(ash, answer):
    page = submit_answer(ash, open_problem(ash), answer)

    assert is_rejected(page)
    assert "Count on" not in page.text
    assert parse_html(page).select_one('[name="answer.q_sum"]')["value"] == answer
    assert read_levels(ash)[0] == "Not started"


def test_repeating_a_shown_answer_or_guessing_a_choice_masters_nothing(ash):
    for _ in range(5):
        assert "Correct" in submit_answer(ash, open_problem(ash, "LO2"), 42).text
        page = open_problem(ash, "LO3")
        option = next(item for item in parse_html(page).select(".option") if "Two" in item.text)
        assert "Correct" in submit_answer(ash, page, option.input["value"]).text

    assert read_levels(ash) == ["Not started", "20%", "Not started"]


def test_button_leads_to_the_weakest_outcome_that_can_be_raised(ash):
    assert open_problem(ash, "").request.args["outcome"] == "LO1"
    answer_sums(ash, "+")
    assert open_problem(ash, "").request.args["outcome"] == "LO2"
    submit_answer(ash, open_problem(ash, "LO2"), 42)
    answer_sums(ash, "+")
    assert "Practise your weakest outcome: LO2" in ash.read_text("/")  # LO3 has only a choice


def test_only_a_banks_own_problems_are_shown(service, ash):
    page = open_problem(ash)
    birch = service.add_user("Birch Sample")

    assert birch.get(page.request.path).status_code == 404
    assert birch.post(f"{page.request.path}/solution").status_code == 404
    assert open_problem(ash, "LO4").status_code == 404
    assert ash.get(f"/assignments/{BANK}").status_code == 404
    assert service.query("SELECT slug FROM assignment") == [(QUIZ,)]


def test_code_is_run_on_examples_for_free_and_then_judged(ash):
    page = open_problem(ash, "LO2", "code")
    assert is_rejected(ash.find_form(page, "/answer").submit())
    squared_code = CORRECT_CODE.replace("2 * x", "x**2")

    run = ash.post(f"{page.request.path}/run", exercise="double", **{"answer.double": squared_code})
    while run.status_code == 202:
        run = ash.get(run.json["url"])
    assert "You square each entry." in run.json["html"]
    assert "of the points" not in run.json["html"]
    assert "x + x" not in ash.get(page.request.path).text
    assert read_levels(ash)[1] == "Not started"

    text = extract_text(submit_answer(ash, page, CORRECT_CODE))
    assert "Correct Worked solution Add the vector to itself. def double(x): return x + x" in text
    assert read_levels(ash)[1] == "20%"


def test_exercise_with_ordinary_tests_can_be_practised(service, ash):
    files = {
        f"exercises/{BANK}/greet.yaml": "title: Greet\ntags: {outcomes: [LO4]}\npoints: 1\n"
        "statement: Write `greet()`.\ntests: test_greet.py\n",
        f"solutions/{BANK}/greet.py": "def greet():\n    return 'hello'\n",
        f"solutions/{BANK}/test_greet.py": "from greet import greet\n\n"
        "def test_word():\n    assert greet() == 'hello'\n",
    }
    write_course(service.paths.course_directory, files)
    service.runtime.load_course()

    page = submit_answer(ash, open_problem(ash, "LO4"), "def greet():\n    return 'bye'\n")
    assert "Not right" in page.text
    assert "Worked solution def greet(): return 'hello'" in extract_text(page)
    page = submit_answer(ash, open_problem(ash, "LO4"), "def greet():\n    return 'hel' + 'lo'\n")
    assert "<title>Correct" in page.text


def test_one_user_runs_one_program_at_a_time():
    def get_pool():
        return runner.grade(7, None, {})  # a second request arrives during the first

    runner = PracticeCodeRunner(get_pool)
    with pytest.raises(InvalidRequestError, match="Other code is running"):
        runner.grade(7, None, {})


def test_answer_is_not_judged_against_an_edited_problem(service, ash):
    page = open_problem(ash)
    edited_spec = SUM_SPEC.replace("(1, 4000)", "(4001, 4999)")
    write_course(service.paths.course_directory, {f"exercises/{BANK}/q_sum.yaml": edited_spec})
    service.runtime.load_course()

    assert "has changed this problem" in submit_answer(ash, page, sum(read_terms(page))).text
    assert "has changed this problem" in submit_answer(ash, page, "", action="solution").text
    assert min(read_terms(open_problem(ash))) > 4000
    assert read_levels(ash)[0] == "Not started"


def test_practice_survives_a_rename_and_a_merge(service, ash):
    answer_sums(ash, "+")
    directory = service.paths.course_directory / "exercises" / BANK
    (directory / "q_sum.yaml").unlink()
    (directory / "q_total.yaml").write_text(f"{SUM_SPEC}formerly: q_sum\n")
    service.runtime.load_course()
    birch = service.add_user("Birch Sample")
    answer_sums(birch, "+")

    with service.offering.begin_write() as transaction:
        merge_users(transaction, ash.user_id, birch.user_id)

    assert read_levels(birch)[0] == "40%"
    assert service.query("SELECT DISTINCT exercise_id FROM practice_problem") == [("q_total",)]


def test_course_may_have_only_a_bank(tmp_path, pool):
    course = write_course(tmp_path / "course", {name: None for name in FILES if QUIZ in name})
    with closing(ServiceFixture((course, tmp_path / "data"), pool)) as service:
        assert "Correct" in answer_sums(service.add_user("Ash Sample"), "+").text
