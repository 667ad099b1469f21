"""The marking pages."""

from contextlib import closing

import pytest

from grader.model.people import Role
from tests.reports.accessibility import find_accessibility_violations
from tests.services.essay_course import (
    ESSAY,
    SLUG,
    compute_essay_result,
    create_essay_course,
    submit_essay,
)
from tests.web.support import ServiceFixture, extract_text, is_rejected, parse_html

MARKING_PATH = f"/staff/assignments/{SLUG}/marking"
ESSAY_PATH = f"{MARKING_PATH}/{ESSAY}"
RUBRIC_PATH = f"{ESSAY_PATH}/rubric"


@pytest.fixture
def service(tmp_path, pool):
    paths = create_essay_course(tmp_path / "course"), tmp_path / "data"
    with closing(ServiceFixture(paths, pool)) as service:
        yield service


def add_answer(service, name, text, section_name="One"):
    """Add the student `name`, who answers with `text`. Return their id and the answer's path."""
    user_id = service.add_user(name, section_name=section_name).user_id
    with service.offering.begin_write() as transaction:
        key = submit_essay(transaction, user_id, text)
    return user_id, f"{ESSAY_PATH}/answers/{key}"


def list_checked_values(response):
    return [box["value"] for box in parse_html(response).select("input[checked]")]


def load_rubric_values(service):
    return service.owner.find_form(RUBRIC_PATH, "/rubric").values


def assert_usable(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    assert not find_accessibility_violations(page)


def test_answer_is_anonymous_and_escaped(service):
    add_answer(service, "Alder Sample", "It is <b>linear</b> in $t$.")
    page = service.owner.get(f"{ESSAY_PATH}/next")
    assert "alder" not in page.text.lower()
    assert "<b>linear" not in page.text
    assert parse_html(page).select_one(".written math")


def test_mathematics_in_a_comment_is_typeset_wherever_it_is_read(service):
    add_answer(service, "Birch Sample", "In words.")
    user_id, path = add_answer(service, "Alder Sample", "In words.")
    service.owner.submit_form(path, path, items="zero", remark="Use $A^T$, <b>not</b> 2*4*5.")
    student_path = f"/staff/assignments/{SLUG}/students/{user_id}"
    service.owner.submit_form(
        student_path, "/overrides", action="comment", exercise=ESSAY, reason="And $B^T$."
    )
    for page_path, expected_formulas in (
        (f"{student_path}/feedback", ["BT", "AT"]),
        (student_path, ["BT", "AT"]),
        (f"/staff/assignments/{SLUG}/report", ["AT"]),
    ):
        page = parse_html(service.owner.get(page_path))
        formulas = page.select(".card > p math, .by-hand math")
        assert [formula.text for formula in formulas] == expected_formulas
        assert "<b>not</b> 2*4*5." in page.text


def test_save_leads_to_the_next_answer_and_names_who_has_the_last(service):
    ta = service.add_user("Oak Sample", Role.TA)
    paths = {add_answer(service, name, name)[1] for name in ("Alder", "Birch", "Cedar")}
    first, second = (client.get(f"{ESSAY_PATH}/next") for client in (service.owner, ta))
    third = service.owner.submit_form(first, first.request.path, items="zero")
    assert {page.request.path for page in (first, second, third)} == paths
    assert parse_html(third).select_one("[data-key=k]")["href"] == first.request.path
    home = extract_text(service.owner.submit_form(third, third.request.path, has_no_item="y"))
    assert "is being marked by Oak Sample" in home
    assert "2 of 3 answers marked, from 3 students" in home
    assert "Oak Sample has this answer open" in service.owner.read_text(second.request.path)


@pytest.mark.parametrize(
    "values",
    [{}, {"adjustment": "two"}, {"adjustment": "5"}, {"items": "?"}, {"comments": "9" * 30}],
    ids=["nothing", "not a number", "too large", "item", "comment"],
)
def test_refused_grade_keeps_what_was_typed(service, values):
    user_id, path = add_answer(service, "Alder", "Text.")
    page = service.owner.submit_form(path, path, remark="Typed.", is_reusable="y", **values)
    assert is_rejected(page)
    assert service.owner.find_form(page, path).values["remark"] == "Typed."
    assert compute_essay_result(service.offering, user_id).score is None
    assert not service.query("SELECT * FROM reusable_comment")


def test_conflict_shows_both_grades_and_the_second_save_decides(service):
    user_id, path = add_answer(service, "Alder", "Text.")
    stale_form = service.owner.find_form(path, path)
    service.add_user("Oak", Role.TA).submit_form(path, path, items="gradient", remark="Theirs.")
    page = stale_form.submit(items="zero", remark="Mine.")
    assert "Theirs." in parse_html(page).select_one("#current-grade").text
    assert list_checked_values(page) == ["zero"]
    assert compute_essay_result(service.offering, user_id).score == 1
    service.owner.submit_form(page, path)
    result = compute_essay_result(service.offering, user_id)
    assert result.score == 2
    assert result.feedback.endswith("Mine.")


def test_other_refusal_does_not_hide_a_conflict(service):
    _, path = add_answer(service, "Alder", "Text.")
    stale_form = service.owner.find_form(path, path)
    service.add_user("Oak", Role.TA).submit_form(path, path, items="gradient")
    page = service.owner.submit_form(stale_form.submit(adjustment="two"), path, adjustment="2")
    assert "Oak marked this answer meanwhile" in extract_text(page)


def test_double_click_adds_nothing_twice(service):
    _, path = add_answer(service, "Alder", "Text.")
    grade_form = service.owner.find_form(path, path)
    rubric_form = service.owner.find_form(RUBRIC_PATH, "/rubric")
    for _ in range(2):
        assert not is_rejected(grade_form.submit(items="zero", remark="Good.", is_reusable="y"))
        assert not is_rejected(rubric_form.submit(new_text="Neat.", new_points="0,5"))
    for table in ("manual_grade", "reusable_comment", "rubric_item"):
        assert service.query(f"SELECT count(*) FROM {table}") == [(1,)]


def test_shared_answer_is_read_only_for_a_sections_ta(service):
    ta = service.add_user("Oak", Role.TA, "One")
    _, path = add_answer(service, "Alder", "Same.")
    add_answer(service, "Birch", "Same.", "Two")
    _, outside_path = add_answer(service, "Cedar", "Outside.", "Two")
    assert "Left to other staff: 1." in ta.read_text(MARKING_PATH)
    assert "Outside." not in ta.read_text(f"{ESSAY_PATH}/answers")
    assert not parse_html(ta.get(path)).select("#marking button")
    assert ta.submit_form(path, path, items="zero").status_code == 403
    assert ta.get(outside_path).status_code == 404
    assert "Finds the gradient." in ta.read_text(RUBRIC_PATH)
    assert ta.post(RUBRIC_PATH, new_text="Neat.", new_points="1").status_code == 403


@pytest.mark.parametrize("suffix", ["next", "rubric", "answers", "answers/key"])
def test_unknown_exercise_is_not_found(service, suffix):
    assert service.owner.get(f"{MARKING_PATH}/unknown/{suffix}").status_code == 404


def test_stale_rubric_page_saves_each_edited_row_and_no_other(service):
    stale_form = service.owner.find_form(RUBRIC_PATH, "/rubric")
    service.owner.submit_form(RUBRIC_PATH, "/rubric", **{"points.zero": "3"})
    stale_form.submit(**{"text.zero": "Vanishes.", "points.gradient": "0.5"})
    values = load_rubric_values(service)
    assert values["points.zero"] == "3"
    assert values["text.zero"] == "Vanishes."
    assert values["points.gradient"] == "0.5"
    assert "Nothing was changed" in extract_text(stale_form.submit())


def test_rubric_conflict_keeps_what_was_typed(service):
    stale_form = service.owner.find_form(RUBRIC_PATH, "/rubric")
    service.owner.submit_form(RUBRIC_PATH, "/rubric", **{"points.zero": "3"})
    page = stale_form.submit(new_comment="Typed.", **{"points.zero": "1"})
    assert "Someone else changed this to: 3" in extract_text(page)
    assert load_rubric_values(service)["points.zero"] == "3"
    page = service.owner.submit_form(page, "/rubric")
    assert load_rubric_values(service)["points.zero"] == "1"
    assert 'Added the comment "Typed."' in extract_text(page)


def test_archived_comment_stays_only_in_the_grades_that_use_it(service):
    user_id, path = add_answer(service, "Alder", "First.")
    _, other_path = add_answer(service, "Birch", "Second.")
    service.owner.submit_form(path, path, items="zero", remark="Kept.", is_reusable="y")
    assert "Kept." in service.owner.read_text(other_path)
    service.owner.submit_form(RUBRIC_PATH, "/rubric", archived_comments="1")
    assert "Kept." not in service.owner.read_text(other_path)
    service.owner.submit_form(path, path, items="gradient")
    assert compute_essay_result(service.offering, user_id).feedback.endswith("Kept.")


def test_answers_are_listed_by_item(service):
    _, older_path = add_answer(service, "Alder", "First.")
    _, newer_path = add_answer(service, "Birch", "Second.")
    service.owner.submit_form(older_path, older_path, items="zero")
    service.owner.submit_form(RUBRIC_PATH, "/rubric", new_text="Neat.", new_points="1")
    ((item_id,),) = service.query("SELECT item_id FROM rubric_item")
    service.owner.submit_form(newer_path, newer_path, items=item_id)
    for parameter, expected_path in (("before", older_path), ("with", newer_path)):
        page = parse_html(service.owner.get(f"{ESSAY_PATH}/answers?{parameter}={item_id}"))
        assert [link["href"] for link in page.select("#answer-list a")] == [expected_path]


def test_marking_by_keyboard_on_a_phone_with_a_visit_to_the_rubric(service, open_browser):
    user_id, _ = add_answer(service, "Alder", r"We minimise $\|Ac - y\|^2$.")
    with service.listen() as base_url:
        page = open_browser(f"{base_url}/link/{service.owner.link_token}", width=360)
        page.goto(f"{base_url}{ESSAY_PATH}/next")
        assert_usable(page)
        page.keyboard.type("12cClear, 10 out of 10.")
        assert page.inner_text("output") == "3"
        page.click("#rubric-link")
        page.fill("[name=new_text]", "Neat.")
        page.fill("[name=new_points]", "0.5")
        page.click("text='Save'")
        page.wait_for_selector("#rubric-log")
        assert_usable(page)
        with page.expect_navigation():
            page.click("text=Go on marking")
        page.keyboard.type("5")
        with page.expect_navigation():
            page.keyboard.press("Control+Enter")
        assert_usable(page)
    result = compute_essay_result(service.offering, user_id)
    assert result.score == 3.5
    assert result.feedback.endswith("Clear, 10 out of 10.")
