"""Typed mathematics on a student's page: the controls, the preview, and what costs no attempt."""

from contextlib import closing

import pytest

from tests.mathematics.support import ASSIGNMENT, write_course
from tests.reports.accessibility import find_accessibility_violations
from tests.web.conftest import open_browser  # noqa: F401
from tests.web.support import ServiceFixture, extract_text, parse_html

PATH = f"/assignments/{ASSIGNMENT}"
SPECS = {
    "q_gradient": {"question": "expression", "variables": ["x", "y"], "answer": ["2xy", "x^2"]},
    "q_kernel": {"question": "array", "equivalence": "basis", "answer": "[1 0 -2; 0 1 3]"},
    "q_line": {"question": "array", "equivalence": "basis", "answer": "[1 0 -2]"},
    "q_matrix": {"question": "array", "answer": [["1/2", 0], [0, "sqrt(2)"]]},
    "q_third": {"question": "number", "exact": True, "answer": "1/3"},
}


@pytest.fixture
def service(tmp_path, pool):
    paths = write_course(tmp_path / "course", SPECS), tmp_path / "data"
    with closing(ServiceFixture(paths, pool)) as service:
        service.set_policy(ASSIGNMENT)
        yield service


def test_unreadable_answer_costs_no_attempt_and_says_why(service):
    student = service.add_user("Ash Sample")
    page = parse_html(student.get(PATH))
    controls = [str(page.select_one(f"#{name} fieldset")) for name in ("q_kernel", "q_line")]
    assert controls[0].lower().replace("kernel", "line") == controls[1].lower()
    for name, text, reason in [
        ("answer.q_third", "1/2pi", "1/2pi is ambiguous"),
        ("answer.q_kernel", "1 0; 0 1; -2 3", "Each needs 3 entries"),
        ("answer.q_gradient.0.0", "2xy", "1 of 2 still empty"),
    ]:
        page_text = extract_text(student.submit_form(PATH, "/answers", **{name: text}))
        assert "cost no attempt" in page_text
        assert reason in page_text
    assert not service.query("SELECT 1 FROM submission")

    preview = student.post("/preview/mathematics", text="<b>", notation="[[], [], null]")
    assert "<b>" not in preview.text
    assert student.post("/preview/mathematics", text="1", notation="[1]").status_code == 400


def test_preview_follows_typing_and_the_answer_is_graded(service, open_browser):  # noqa: F811
    student = service.add_user("Ash Sample")
    with service.listen() as base_url:
        page = open_browser(f"{base_url}/link/{student.link_token}", 360)
        page.goto(base_url + PATH)
        page.fill('[name="answer.q_gradient.0.0"]', "2y x")
        page.fill('[name="answer.q_gradient.0.1"]', "x^4/x x")
        page.locator("#q_gradient .unreadable", has_text="Entry 2").wait_for()
        page.fill('[name="answer.q_gradient.0.1"]', "x^4/(x x)")
        page.locator("#q_gradient .reading mfrac").wait_for()
        page.fill('[name="answer.q_kernel"]', "1, 1, 1\n1/√10 (0, 1, 3)")
        page.locator("#q_kernel .reading mtable").nth(1).wait_for()
        preview, bar = (page.locator(s).bounding_box() for s in ("#q_kernel .reading", "#hand-in"))
        assert preview["y"] + preview["height"] <= bar["y"]
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert not find_accessibility_violations(page)
        page.get_by_role("button", name="Hand in these answers").click()
        page.wait_for_url("**/feedback*")
        service.wait_for_grading()
    assert list(service.get_scores(ASSIGNMENT).values()) == [2]
