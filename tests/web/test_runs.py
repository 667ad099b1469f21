"""The Run button's requests: one exercise on its practice cases, with what it printed."""

import threading

import pytest
from bs4 import BeautifulSoup

from grader.engine.practice_runs import PracticeRunner
from grader.services.uploads import workers
from tests.support import LAB
from tests.web.student_support import (
    CODE_FIELD,
    CORRECT_CODE,
    count_submissions,
    open_tab,
    update_dates,
)
from tests.web.support import ENDLESS_SOURCE, STUDENT_PATH, build_source, wait_until


@pytest.fixture
def ash(service):
    return service.add_user("Ash Sample")


def post_run(tab, code, exercise="design_matrix", **values):
    values |= {CODE_FIELD: code, "exercise": exercise}
    return tab.submit(formaction=f"{STUDENT_PATH}/run", **values)


def run_code(student, code, **values):
    """Run `code` until it finishes, and return the result's text and its line at fault."""
    response = post_run(open_tab(student), code, **values)
    while response.status_code == 202:
        response = student.get(response.json["url"])
    html = response.json.get("html") or response.json["error"]
    return BeautifulSoup(html, "html.parser").get_text(), response.json.get("fault")


def add_statement(statement):
    return CORRECT_CODE.replace(":\n", f":\n    {statement}\n", 1)


def test_run_shows_output_as_text_and_costs_nothing(service, ash):
    helpers = "import numpy as np\nprint('loaded')"
    text, fault = run_code(ash, add_statement("print('<b>é</b>', t.ndim)"), _helpers=helpers)
    assert "passes the practice cases" in text
    assert "loaded\nIn call 1:\n<b>é</b> 1\nIn call 2:" in text
    assert fault is None
    assert count_submissions(service) == 0
    assert not service.query("SELECT 1 FROM draft")


@pytest.mark.parametrize(
    ("code", "expected_text", "expected_line"),
    [
        (add_statement("1 / 0"), "ZeroDivisionError", 2),
        (add_statement("if t"), "syntax error", 2),
        ("def design_matrix(t):\nx = 1", "block after function definition.", 1),
        (CORRECT_CODE.replace("t - 1", "t - 2"), "one small change", 3),
    ],
)
def test_run_names_the_line_at_fault(ash, code, expected_text, expected_line):
    text, fault = run_code(ash, code)
    location = f"line {expected_line} of the box for design_matrix"
    assert expected_text in text
    assert location in text
    assert "cell" not in text
    assert fault == {"location": location, "line": expected_line}


def test_output_before_a_timeout_is_shown_and_bounded(ash):
    text, _ = run_code(ash, ENDLESS_SOURCE.replace("pass", "print('again')"))
    assert "It was stopped" in text
    assert "more than is shown here" in text
    assert 600 < text.count("again") < 700


def test_run_sees_no_hidden_case_and_no_question(service, ash):
    with service.offering.begin_read() as transaction:
        exercise = transaction.get_assignment(LAB).compiled.code_exercises["design_matrix"]
    practice_inputs = [case.arguments[0].tolist() for case in exercise.practice_cases]
    assert any(case.arguments[0].tolist() not in practice_inputs for case in exercise.hidden_cases)
    code = add_statement(f"assert t.tolist() in {practice_inputs}")
    assert "passes the practice cases" in run_code(ash, code)[0]
    results = [run_code(ash, f"{code}\nq_why_rank_one = {choice!r}") for choice in "ab"]
    assert results[0] == results[1]
    assert post_run(open_tab(ash), code, "q_why_rank_one").status_code == 404


def test_bad_input_gets_its_reason(ash):
    assert "at most 50,000" in run_code(ash, "#" * 50_001)[0]
    assert "design_matrix" in run_code(ash, "")[0]
    assert (
        "Not written yet" in run_code(ash, "def design_matrix(t):\n raise NotImplementedError")[0]
    )


def test_runs_can_be_switched_off(service, ash):
    tab = open_tab(ash)
    assert "data-run" in ash.get(STUDENT_PATH).text
    update_dates(service, allow_runs=False)
    assert "data-run" not in ash.get(STUDENT_PATH).text
    assert post_run(tab, CORRECT_CODE).status_code == 403


def test_runs_are_rate_limited(ash):
    tab = open_tab(ash)
    statuses = [post_run(tab, "", "unknown").status_code for _ in range(31)]
    assert statuses == [404] * 30 + [429]


def test_stalled_runs_are_private_and_delay_no_submission(service, ash, monkeypatch):
    release, started = threading.Event(), []
    monkeypatch.setattr(workers.GradingWorkers, "has_backlog", lambda _: True)
    service.restart()
    monkeypatch.setattr(
        PracticeRunner, "run_exercise", lambda *_: started.append(1) or release.wait()
    )
    ash, bo = service.reconnect(ash), service.add_user("Bo Sample")
    try:
        url = post_run(open_tab(ash), CORRECT_CODE).json["url"]
        wait_until(lambda: started)
        assert post_run(open_tab(bo), CORRECT_CODE).status_code == 202
        assert "has not finished" in post_run(open_tab(ash), CORRECT_CODE).json["error"]
        assert bo.get(url).status_code == 404
        ash.submit_source(build_source())
        assert service.get_scores() == {"ash": 6}
        assert len(started) == 1
    finally:
        release.set()
