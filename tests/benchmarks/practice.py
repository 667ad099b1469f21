"""Time practice as a student's browser uses it."""

import time
from contextlib import closing
from statistics import median

from grader.engine.sandbox.pool import SandboxPool
from grader.web.rate_limit import limiter
from tests.practice.support import load_shown_problem, open_problem, type_key
from tests.support import ROOT
from tests.web.support import ServiceFixture

ROUND_COUNT = 12


def measure_problem_seconds(directory):
    """Return the median seconds to draw, show, judge and explain one problem, by label.

    That is four requests to a service of the bundled course, whose data are in `directory`.
    """
    with (
        SandboxPool() as pool,
        closing(ServiceFixture((ROOT, directory / "data"), pool)) as service,
    ):
        student = service.add_user("Ash Sample")
        outcomes = [f"U5-LO{number}" for number in range(1, 8)] * ROUND_COUNT
        question_times = [time_problem(service, student, outcome, "") for outcome in outcomes]
        code_times = [time_problem(service, student, "U5-LO6", "code") for _ in range(ROUND_COUNT)]
    return {
        "Drawing and judging a practice question": median(question_times),
        "Drawing and judging practice code": median(code_times),
    }


def time_problem(service, student, outcome, kind):
    """Return the seconds of the requests in which `student` solves a problem for `outcome`."""
    limiter.reset()
    start_time = time.perf_counter()
    page = open_problem(student, outcome, kind)
    draw_seconds = time.perf_counter() - start_time
    form = student.find_form(page, "/answer")
    values = type_key(load_shown_problem(service, student, page.request.path))
    start_time = time.perf_counter()
    page = form.submit(**values)
    judge_seconds = time.perf_counter() - start_time
    assert "<title>Correct" in page.text
    return draw_seconds + judge_seconds
