import shutil
from contextlib import nullcontext
from copy import copy
from functools import cache, partial

import pytest
from hypothesis import settings
from msgspec import structs
from playwright.sync_api import sync_playwright

from grader.course.compile.assignment import compile_assignment
from grader.engine.grading import Grader
from grader.engine.sandbox.pool import SandboxPool
from tests.support import LAB, ROOT, grade_to_json, load_compiled, load_specs, require_available
from tests.term import Term

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def pool():
    with SandboxPool(private_paths=[ROOT / "exercises", ROOT / "solutions"]) as sandbox_pool:
        yield sandbox_pool


@pytest.fixture
def shared_pool(pool, monkeypatch):
    """Make the API use `pool`, since starting a sandbox would take most of each run's time."""
    monkeypatch.setattr("grader.api.SandboxPool", lambda *_, **__: nullcontext(pool))


@pytest.fixture
def term(tmp_path, shared_pool):
    return Term(tmp_path)


@pytest.fixture(scope="session")
def grade(pool):
    """Grade one file's text, or a dict of names and contents, in the sandbox."""
    get_grader = cache(lambda assignment: Grader(load_compiled(assignment), pool))

    def grade_submission(submission, assignment=LAB):
        return grade_to_json(get_grader(assignment), submission)

    return grade_submission


@pytest.fixture(scope="session")
def grade_without_help(pool):
    """Like `grade`, with `help: false` as in an exam, so only the hidden cases are large."""
    files = copy(load_specs())
    files.spec = structs.replace(files.spec, help=False)
    return partial(grade_to_json, Grader(compile_assignment(files), pool))


@pytest.fixture
def open_page(browser):
    """Open a file. A script error, a dialog or a request for anything else fails the test."""
    page, errors = browser.new_page(), []
    page.on("pageerror", errors.append)
    page.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda r: r.is_navigation_request() or errors.append(r.url))

    def visit_page(path, width=1100):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        return page

    yield visit_page
    page.close()
    assert not errors


@pytest.fixture(scope="module")
def browser():
    executables = filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"]))
    path = require_available(next(executables, None), "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)
