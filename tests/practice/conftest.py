from contextlib import closing

import pytest

from grader.web.rate_limit import limiter
from tests.practice.support import write_course
from tests.web.conftest import open_browser  # noqa: F401 (a fixture)
from tests.web.support import ServiceFixture


@pytest.fixture
def service(tmp_path, pool):
    """The course of `support.FILES`, served."""
    paths = write_course(tmp_path / "course"), tmp_path / "data"
    with closing(ServiceFixture(paths, pool)) as running_service:
        limiter.reset()
        yield running_service


@pytest.fixture
def ash(service):
    return service.add_user("Ash Sample", section_name="Morning")
