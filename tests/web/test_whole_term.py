"""One term of two sections in Chromium, from the first launch to the next term's first score."""

import re
import time
from contextlib import closing

import pytest

from grader.web import arrival
from grader.web.rate_limit import limiter
from tests.practice.support import QUIZ, write_course
from tests.reports.accessibility import find_accessibility_violations
from tests.web.fake_platform import FakePlatform
from tests.web.support import ServiceFixture, wait_until

MINUTE, HOUR, DAY = 60, 3600, 86400
TAGS = "tags: {outcomes: [LO2]}\n"
COURSE_FILES = {
    **dict.fromkeys(f"exercises/{QUIZ}/{name}.yaml" for name in ("q_graded_1", "q_graded_2")),
    f"exercises/{QUIZ}/assignment.yaml": None,
    "exercises/homework/assignment.yaml": "title: Homework\n",
    "exercises/homework/triple.yaml": (
        f"title: Triple\n{TAGS}points: 8\nsignature: triple(x)\nstatement: Return `3 x`.\n"
        "inputs: {x: {shape: [3]}}\n"
    ),
    "solutions/homework/triple.py": "def triple(x):\n    return 3 * x\n",
    "exercises/homework/q_square.yaml": (
        f"title: Square\n{TAGS}points: 2\nquestion: number\nstatement: Square 9.\nanswer: 81\n"
        "explanation: Nine nines.\n"
    ),
    "exercises/exam/assignment.yaml": "title: Exam\nhelp: false\n",
    "exercises/exam/q_cube.yaml": (
        f"title: Cube\n{TAGS}points: 6\nquestion: number\nstatement: Cube 3.\nanswer: 27\n"
        "explanation: Three nines.\n"
    ),
    "exercises/exam/essay.yaml": (
        f"title: Why\n{TAGS}points: 4\nstatement: Why is a square not negative?\nrubric:\n"
        "  sign: {points: 3, text: Uses the signs.}\n  zero: {points: 1, text: Covers zero.}\n"
    ),
}
CORRECT_CODE = "def triple(x):\n    return x + x + x"


class Term:
    """A service and its LMS, on a clock that the test moves, and a browser for each person."""

    def __init__(self, service, open_browser):
        self.service, self.platform = service, FakePlatform(service)
        self._open_browser, self._pages = open_browser, {}
        self._offset_seconds = -10 * DAY
        service.offering.clock = lambda: time.time() + self._offset_seconds
        self.starts_at = service.offering.clock() // MINUTE * MINUTE

    def advance_to(self, elapsed_seconds):
        """Let pending work finish, and set the clock to `elapsed_seconds` into the term."""
        self.platform.wait_for_sync()
        self._offset_seconds = self.starts_at + elapsed_seconds - time.time()
        limiter.reset()

    def visit(self, person, url):
        """Return the page of `person`'s browser, at `url`."""
        if person in self._pages:
            self._pages[person].goto(url)
        else:
            self._pages[person] = self._open_browser(url)
            self._pages[person].on("dialog", lambda dialog: dialog.accept())
        return self._pages[person]

    def launch(self, person, line_item):
        """Return the page at which `person` arrives from the LMS's link for `line_item`."""
        page = self.visit(person, f"{self.platform.url}/links/{line_item}/{person}")
        page.wait_for_url(f"{self.service.base_url}/**")
        return page

    def visit_as_owner(self, path):
        if "Owner" not in self._pages:
            self.visit("Owner", f"{self.service.base_url}/link/{self.service.owner.link_token}")
        return self.visit("Owner", self.service.base_url + path)

    def add_course(self, context, roster):
        """Admit the LMS's course `context`, and return its homework's and exam's line items."""
        self.platform.rosters[context] = {"Oak": "Instructor", **roster}
        line_items = [self.platform.add_link(context, slug) for slug in ("homework", "exam")]
        self.launch("Oak", line_items[0]).get_by_text("has not been admitted").wait_for()
        press(self.visit_as_owner("/staff/lms"), f"Admit Course {context}")
        for line_item in line_items:
            self.launch("Oak", line_item)
        return line_items

    def set_dates(self, line_item, **elapsed_seconds):
        dates = {name: self.starts_at + seconds for name, seconds in elapsed_seconds.items()}
        self.platform.dates[line_item] = dates

    def read_lms_points(self, *line_items):
        """Return the points out of 10 that each of `line_items` has, by person."""
        self.platform.wait_for_sync()
        columns = (self.platform.scores_by_line_item[line_item] for line_item in line_items)
        return [
            {person: round(10 * points / total, 4) for person, (points, total) in scores.items()}
            for scores in columns
        ]


@pytest.fixture
def term(tmp_path, pool, open_browser, monkeypatch):
    paths = write_course(tmp_path / "course", COURSE_FILES), tmp_path / "data"
    with closing(ServiceFixture(paths, pool)) as service:
        term = Term(service, open_browser)
        monkeypatch.setattr(arrival, "_get_last_receive_time", lambda _: service.offering.clock())
        with service.listen(), term.platform.listen():
            term.platform.register_manually()
            yield term


def press(page, button_name):
    """Press `button_name` on `page`, and wait for the page that it leads to."""
    with page.expect_navigation():
        page.get_by_role("button", name=button_name, exact=True).first.click()


def fill_answers(page, **answers):
    for exercise_id, answer in answers.items():
        page.fill(f'[name="answer.{exercise_id}"]', answer)


def hand_in(page, **answers):
    fill_answers(page, **answers)
    press(page, "Hand in these answers")
    page.wait_for_url("**/feedback")


def read_gradebook(term):
    """Return the total, the exam's mark and the homework's in the gradebook, by first name."""
    rows = term.visit_as_owner("/staff/gradebook").locator("#gradebook tbody tr").all()
    return {
        row.locator("th").inner_text().split()[0]: row.locator("td").all_inner_texts()[:3]
        for row in rows
    }


def run_homework(term, first_homework, second_homework):
    """Ash and Elm are on time, Bay is late, Fir is wrong, and Gum leaves the course."""
    page = term.visit_as_owner("/staff/assignments/homework")
    page.locator("[name=late_percentages]").fill("80")
    press(page, "Save")
    term.advance_to(HOUR)
    hand_in(term.launch("Ash", first_homework), triple=CORRECT_CODE, q_square="81")
    hand_in(term.launch("Fir", second_homework), triple="def triple(x):\n    return 0 * x")
    assert term.read_lms_points(first_homework, second_homework) == [{"Ash": 8}, {"Fir": 0}]
    del term.platform.rosters[2]["Gum"]

    term.advance_to(DAY + HOUR)  # after the first section's due time, and before the second's
    page = term.launch("Bay", first_homework)
    page.get_by_text("is late, and earns 80%").wait_for()
    hand_in(page, triple=CORRECT_CODE, q_square="81")
    hand_in(term.launch("Elm", second_homework), triple=CORRECT_CODE, q_square="18")
    term.platform.refresh_contexts()


def run_practice(term, line_item):
    page = term.launch("Ash", line_item)
    page.get_by_role("link", name="Practice", exact=True).click()
    page.locator('a[href*="outcome=LO1"]').first.click()
    addends = re.search(r"Add (\d+) and (\d+)", page.inner_text("main")).groups()
    page.fill('[name^="answer."]', str(sum(map(int, addends))))
    press(page, "Check my answer")
    page.get_by_role("heading", name="Correct").wait_for()


def run_exam(term, first_exam, second_exam):
    """It allows an hour. Elm has half as long again, and leaves a draft in minute 80."""
    page = term.visit_as_owner("/staff/assignments/exam")
    page.locator("[name=time_limit_minutes]").fill("60")
    press(page, "Save")
    page = term.visit_as_owner("/staff/gradebook")
    page.get_by_role("link", name="Elm Sample").click()
    page.locator('a[href$="/accommodation"]').click()
    page.fill("[name=time_factor]", "1.5")
    press(page, "Save the accommodation")

    term.advance_to(5 * DAY)
    line_items = {"Ash": first_exam, "Bay": first_exam, "Elm": second_exam, "Fir": second_exam}
    pages = {person: term.launch(person, line_item) for person, line_item in line_items.items()}
    for page in pages.values():
        press(page, "Start the exam")
    hand_in(pages["Ash"], q_cube="27", essay="The signs cancel, and zero gives zero.")
    hand_in(pages["Bay"], q_cube="27", essay="The signs cancel, or it vanishes.")
    term.advance_to(5 * DAY + 80 * MINUTE)
    term.launch("Fir", second_exam).get_by_text("You handed nothing in").wait_for()
    fill_answers(term.launch("Elm", second_exam), q_cube="27", essay="Equal signs cancel.")
    statement = "SELECT 1 FROM draft_field WHERE `values` LIKE '%Equal%'"
    wait_until(lambda: term.service.query(statement))
    term.advance_to(5 * DAY + 91 * MINUTE)
    term.launch("Elm", second_exam).get_by_text("Your draft was handed in for you").wait_for()


def mark_essays(term, marker, line_item, answer_count):
    """Have `marker` mark the `answer_count` essays of their section."""
    page = term.launch(marker, line_item)
    page.get_by_role("link", name="Marking", exact=True).click()
    page.get_by_role("link", name="Mark Why").click()
    for _ in range(answer_count):
        page.get_by_label("Uses the signs").check()
        page.get_by_label("Covers zero").set_checked("gives zero" in page.inner_text("#marking"))
        press(page, "Save and go on")


def run_regrade_request(term, line_item):
    page = term.launch("Bay", line_item)
    page.get_by_role("link", name="See your feedback").click()
    page.click("#regrade-essay summary")
    page.fill("#regrade-essay [name=text]", "By vanishes I mean zero.")
    press(page, "Send the request")
    staff_page = term.launch("Oak", line_item)
    staff_page.get_by_role("link", name="Home").click()
    staff_page.get_by_role("link", name="1 regrade request").click()
    staff_page.click("#open-requests a")
    staff_page.fill(".card-footer [name=response]", "That deserves half.")
    staff_page.fill(".card-footer [name=points]", "3.5")
    press(staff_page, "Send the answer")
    page.reload()
    page.get_by_text("That deserves half.").wait_for()


def start_next_term(term):
    page = term.visit_as_owner("/staff/terms")
    assert not find_accessibility_violations(page)
    page.fill("[name=name]", "Autumn")
    press(page, "End this term and start the next")  # with no unfinished work to confirm
    page.get_by_text("The new term has started").wait_for()


def test_every_grade_in_the_lms_is_right_after_a_whole_term(term):
    first_homework, first_exam = term.add_course(1, {"Ash": "Learner", "Bay": "Learner"})
    second_roster = {"Ivy": "TA", **dict.fromkeys(["Elm", "Fir", "Gum"], "Learner")}
    second_homework, second_exam = term.add_course(2, second_roster)
    line_items = first_homework, second_homework, first_exam, second_exam
    term.set_dates(first_homework, opens_at=0, due_at=DAY, closes_at=3 * DAY)
    term.set_dates(second_homework, opens_at=0, due_at=2 * DAY, closes_at=3 * DAY)
    for line_item in (first_exam, second_exam):
        closes_at = 5 * DAY + 3 * HOUR
        term.set_dates(line_item, opens_at=5 * DAY, due_at=closes_at, closes_at=closes_at)
    term.platform.refresh_contexts()
    assert list(read_gradebook(term)) == ["Ash", "Bay", "Elm", "Fir", "Gum"]

    run_homework(term, first_homework, second_homework)
    run_practice(term, first_homework)
    run_exam(term, first_exam, second_exam)
    mark_essays(term, "Ivy", second_exam, answer_count=1)
    mark_essays(term, "Oak", first_exam, answer_count=2)
    assert term.read_lms_points(first_exam, second_exam) == [{}, {}]  # it has not closed
    term.advance_to(6 * DAY)
    assert term.read_lms_points(first_exam) == [{"Ash": 10, "Bay": 9}]
    run_regrade_request(term, first_exam)

    expected_points = [{"Ash": 10, "Bay": 8}, {"Elm": 8, "Fir": 0}]
    expected_points += [{"Ash": 10, "Bay": 9.5}, {"Elm": 9}]
    expected_gradebook = {
        "Ash": ["100.0%", "10", "10"],
        "Bay": ["87.5%", "9.5", "8 late, 2 off"],
        "Elm": ["85.0%", "9", "8"],
        "Fir": ["0.0%", "Missing", "0"],
    }
    assert term.read_lms_points(*line_items) == expected_points
    assert read_gradebook(term) == expected_gradebook
    times = term.platform.submission_times
    assert times[first_homework, "Ash"] < term.starts_at + DAY < times[first_homework, "Bay"]

    start_next_term(term)
    assert read_gradebook(term) == {}
    term.launch("Fir", second_homework).get_by_text("belongs to Autumn").wait_for()
    next_homework, next_exam = term.add_course(3, {"Fir": "Learner"})
    term.set_dates(next_homework, opens_at=7 * DAY, due_at=8 * DAY, closes_at=9 * DAY)
    term.platform.refresh_contexts()
    term.advance_to(7 * DAY + HOUR)
    page = term.launch("Fir", next_homework)
    assert "Your mark" not in page.inner_text("main")
    hand_in(page, triple=CORRECT_CODE, q_square="81")
    term.advance_to(9 * DAY + HOUR)
    assert term.read_lms_points(next_homework, next_exam) == [{"Fir": 10}, {}]

    press(term.visit_as_owner("/staff/terms"), "Read Autumn")
    assert read_gradebook(term) == expected_gradebook
    assert term.read_lms_points(*line_items) == expected_points
    assert not term.platform.refused_posts
