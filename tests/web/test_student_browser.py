"""A student's pages in Chromium: by keyboard, at a phone's width, and in two tabs."""

import pytest

from grader.kit.answer_form import MAX_FIELD_LENGTH
from tests.reports.accessibility import find_accessibility_violations
from tests.web.student_support import (
    CODE_FIELD,
    CORRECT_CODE,
    close_assignment,
    read_draft,
    update_dates,
)
from tests.web.support import STUDENT_PATH

CODE_SELECTOR = f'[name="{CODE_FIELD}"]'


@pytest.fixture
def ash(service):
    return service.add_user("Ash Sample")


@pytest.fixture
def open_device(service, ash, open_browser):
    """Open the assignment's page as `ash`, in a new browser."""
    with service.listen() as base_url:

        def open_assignment(width=360):
            page = open_browser(f"{base_url}/link/{ash.link_token}", width)
            page.get_by_role("link", name="The lab").press("Enter")
            page.wait_for_url(base_url + STUDENT_PATH)
            return page

        yield open_assignment


def assert_usable(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    assert not find_accessibility_violations(page), page.url


def press_tab_until(page, selector):
    for _ in range(40):
        page.keyboard.press("Tab")
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return
    raise AssertionError(f"Tab does not reach {selector}")


def wait_for_status(page, text):
    page.locator("#draft-status", has_text=text).wait_for()


def test_student_answers_by_keyboard_on_a_phone(service, open_device):
    page = open_device()
    page.route("**/autosave", lambda route: route.abort())
    press_tab_until(page, CODE_SELECTOR)
    page.keyboard.press("Control+a")
    page.keyboard.type("def design_matrix(t):\nif True:\nf = np.tanh\n")
    page.keyboard.press("Control+[")
    page.keyboard.type("return np.c_[t**0, f(t), f(t - 1), f(t + 1)]")
    page.keyboard.press("Escape")
    for entry in ("-2", "1", "seven", "1\n"):
        press_tab_until(page, ".matrix input")
        page.keyboard.type(entry)
    press_tab_until(page, "[type=radio]")
    page.keyboard.press("Space")
    typed_code = page.input_value(CODE_SELECTOR)
    page.reload()
    assert page.input_value(CODE_SELECTOR) == typed_code
    assert page.is_checked("[type=radio][value=a]")
    page.unroute("**/autosave")
    page.reload()
    wait_for_status(page, "Draft saved")
    page = open_device()
    page.get_by_role("button", name="Hand in these answers").press("Enter")
    page.get_by_text("Nothing was handed in").wait_for()
    assert_usable(page)
    page.get_by_label("row 2, column 1").fill("7")
    page.get_by_role("button", name="Hand in these answers").press("Enter")
    page.get_by_text("out of 4 so far").wait_for()
    assert_usable(page)
    assert service.get_scores() == {"ash": 6}


def test_two_devices_lose_nothing(ash, open_device):
    laptop, phone = open_device(1100), open_device()
    laptop.fill(CODE_SELECTOR, "laptop = 1")
    wait_for_status(laptop, "Draft saved")
    phone.fill(CODE_SELECTOR, "phone = 1")
    phone.locator("[data-conflict] pre", has_text="laptop = 1").wait_for()
    assert_usable(phone)
    assert read_draft(ash, CODE_FIELD) == "laptop = 1"
    phone.get_by_role("button", name="Save draft").click()
    phone.get_by_text("Your draft is saved.").wait_for()
    wait_for_status(phone, "Draft saved")
    assert read_draft(ash, CODE_FIELD) == "phone = 1"
    laptop.fill(CODE_SELECTOR, "laptop = 2")
    laptop.get_by_role("button", name="Use the saved version").click()
    assert laptop.input_value(CODE_SELECTOR) == "phone = 1"


def test_page_says_why_an_edit_is_not_saved(service, open_device):
    page = open_device()
    page.fill(CODE_SELECTOR, "#" * (MAX_FIELD_LENGTH + 1))
    wait_for_status(page, "at most 50,000 characters")
    page.fill(CODE_SELECTOR, CORRECT_CODE)
    wait_for_status(page, "Draft saved")
    close_assignment(service)
    page.fill(CODE_SELECTOR, "late = 1")
    wait_for_status(page, "your last change was not saved")
    page.get_by_text("Your draft was handed in for you.").wait_for()
    assert page.is_disabled(CODE_SELECTOR)
    page.reload()
    assert page.input_value(CODE_SELECTOR) == CORRECT_CODE


def test_editor_indents_runs_and_marks_the_line_at_fault(open_device):
    page = open_device()
    page.fill(CODE_SELECTOR, "")
    page.keyboard.type("def design_matrix(t):  # the header\nif True:\nprint('first')\n")
    page.keyboard.press("Backspace")
    page.keyboard.type("return 1 / 0")
    for key in ("Tab", "Shift+Tab"):
        page.keyboard.press(key)
    for name in ("Indent", "Unindent"):
        page.get_by_role("button", name=name, exact=True).last.click()
    assert page.input_value(CODE_SELECTOR).endswith("\n        print('first')\n    return 1 / 0")
    page.keyboard.press("Control+Enter")
    page.locator(".run-output", has_text="first").wait_for()
    editor = page.locator(".editor.has-fault")
    assert editor.locator(".editor-gutter").get_attribute("data-numbers").split() == list("1234")
    assert editor.evaluate("element => element.style.getPropertyValue('--fault-line')") == "4"
    assert_usable(page)
    page.get_by_role("button", name="Go to line 4").click()
    page.keyboard.type("pass; ")
    assert page.input_value(CODE_SELECTOR).endswith("    pass; return 1 / 0")
    assert (editor.count(), page.locator(".run-result.is-stale").count()) == (0, 1)
    page.fill(CODE_SELECTOR, CORRECT_CODE)
    page.get_by_role("button", name="Run design_matrix").click()
    page.get_by_text("It passes the practice cases.").wait_for()


def test_exam_clock_counts_down_and_ends_the_page(service, open_device):
    update_dates(service, time_limit_minutes=90)
    page = open_device()
    assert_usable(page)
    page.get_by_role("button", name="Start the exam").click()
    page.locator("#exam-clock", has_text="1:29:").wait_for()
    assert_usable(page)
    page.fill(CODE_SELECTOR, CORRECT_CODE)
    wait_for_status(page, "Draft saved")
    update_dates(service, closes_at=service.offering.clock() + 2)
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    page.get_by_text("Your draft was handed in for you.").wait_for()
    assert page.is_disabled(CODE_SELECTOR)
    assert page.locator("#exam-clock", has_text="Time is up").is_visible()
    assert not page.get_by_role("button", name="Hand in").count()
