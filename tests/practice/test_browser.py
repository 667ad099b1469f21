"""A new student practises the bundled bank in Chromium, on a phone and by keyboard."""

from contextlib import closing
from urllib.parse import urlparse

import pytest

from tests.practice.support import load_shown_problem, type_key, write_course
from tests.reports.accessibility import find_accessibility_violations
from tests.support import ROOT
from tests.web.support import ServiceFixture

PHONE_WIDTH = 360


@pytest.fixture
def service(tmp_path, pool):
    """The bundled bank, served with none of the graded assignments."""
    paths = [ROOT / "exercises/course.yaml", *ROOT.glob("*/unit?5?practice/*.*")]
    files = {path.relative_to(ROOT): path.read_text("utf-8") for path in paths}
    course = write_course(tmp_path / "course", files, base_files={})
    with closing(ServiceFixture((course, tmp_path / "data"), pool)) as running_service:
        yield running_service


def press_tab_until(page, locator):
    for _ in range(40):
        page.keyboard.press("Tab")
        if locator.evaluate("element => element === document.activeElement"):
            return
    raise AssertionError(f"Tab does not reach {locator}")


def press_button(page, name):
    """Tab to the button `name`, press Enter, and check that the next page fits the screen."""
    press_tab_until(page, page.get_by_role("button", name=name))
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE_WIDTH


def type_answer(page, values):
    """Type `values` into their fields, or choose that option, and check the answer."""
    for name, text in values.items():
        control = page.locator(f'[name="{name}"]:visible')
        press_tab_until(page, control.first)
        if control.count() == 1:
            page.keyboard.type(text)
            continue
        page.keyboard.press("Space")
        for _ in range("abcd".index(text)):
            page.keyboard.press("ArrowDown")
    press_button(page, "Check my answer")


def test_new_student_masters_an_outcome(service, ash, open_browser):
    with service.listen() as base_url:
        page = open_browser(f"{base_url}/link/{ash.link_token}", PHONE_WIDTH)

        def read_key():
            return type_key(load_shown_problem(service, ash, urlparse(page.url).path))

        assert "0 of 7 outcomes" in page.inner_text("main")
        assert not find_accessibility_violations(page)
        press_button(page, "Practise your weakest outcome: U5-LO1")
        assert not find_accessibility_violations(page)

        key = read_key()
        type_answer(page, dict(zip(key, reversed(key.values()), strict=True)))
        assert "their kinds are swapped" in page.inner_text("#verdict")
        assert "Differentiate and factorise" in page.inner_text("main")
        assert page.evaluate("document.activeElement.id") == "verdict"
        assert not find_accessibility_violations(page)

        levels = []
        for _ in range(5):
            press_button(page, "Next problem")
            type_answer(page, read_key())
            assert page.inner_text("#verdict") == "Correct"
            levels.append(page.inner_text(".meter b"))
        assert levels == ["20%", "40%", "40%", "60%", "Mastered"]  # the third is multiple choice

        press_button(page, "Go on to U5-LO2")
        page.goto(base_url)
        assert "1 of 7 outcomes" in page.inner_text("main")

        page = open_browser(f"{base_url}/link/{service.owner.link_token}", PHONE_WIDTH)
        page.get_by_role("link", name="Mastery").click()
        assert "their kinds are swapped" in page.inner_text("main")
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE_WIDTH
        assert not find_accessibility_violations(page)
