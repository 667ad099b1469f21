from contextlib import closing

import pytest

from grader.services.lms import lti_deliveries
from tests.web.fake_platform import FakePlatform
from tests.web.student_support import FakeClock
from tests.web.support import ServiceFixture, create_small_course


@pytest.fixture
def unopened_service(tmp_path, pool):
    """The small course, served with an owner and no dates."""
    paths = create_small_course(tmp_path / "course"), tmp_path / "data"
    with closing(ServiceFixture(paths, pool)) as service:
        yield service


@pytest.fixture
def service(unopened_service):
    """The small course, with its assignment open."""
    unopened_service.set_policy()
    return unopened_service


@pytest.fixture
def clock(service):
    return FakeClock(service)


@pytest.fixture
def platform(service, monkeypatch):
    """An LTI platform that is registered with `service`, and whose context 1 is admitted."""
    monkeypatch.setattr(lti_deliveries, "MAX_RETRY_SECONDS", 0.2)
    fake_platform = FakePlatform(service)
    with fake_platform.listen():
        fake_platform.register_manually()
        fake_platform.admit_context()
        yield fake_platform


@pytest.fixture
def open_browser(browser):
    """Open a URL in a new browser. A script error, or a request to another host, fails the test."""
    contexts, errors = [], []

    def record_policy_violation(message):
        if "Content Security Policy" in message.text:
            errors.append(message.text)

    def record_foreign_request(request):
        if not request.url.startswith(("http://127.0.0.1:", "http://localhost:")):
            errors.append(request.url)

    def watch_page(page):
        page.on("pageerror", errors.append)
        page.on("console", record_policy_violation)

    def visit_url(url, width=1100):
        context = browser.new_context(viewport={"width": width, "height": 800})
        contexts.append(context)
        context.on("request", record_foreign_request)
        context.on("page", watch_page)
        page = context.new_page()
        page.goto(url)
        return page

    yield visit_url
    for context in contexts:
        context.close()
    assert not errors
