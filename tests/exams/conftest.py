import pytest

from grader.engine.versions import VersionGrader
from tests.exams.support import EXAM
from tests.support import load_compiled


@pytest.fixture(scope="session")
def grader(pool):
    return VersionGrader(load_compiled(EXAM), pool)
