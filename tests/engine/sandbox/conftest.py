from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial

import pytest

from grader.engine.grading import Grader
from grader.engine.sandbox.availability import is_wasm_installed
from grader.engine.sandbox.pool import SandboxPool
from tests.support import IS_ROOT, LAB, grade_to_json, load_compiled, require_available

ISOLATING_BACKENDS = ["landlock", "jail", "wasm"]


@pytest.fixture(scope="session")
def get_pool():
    """A function that returns the session's pool for a backend name, which may be "none"."""

    @cache
    def create_pool(backend):
        require_available(backend != "jail" or IS_ROOT, "root")
        require_available(backend != "wasm" or is_wasm_installed(), "the extra `wasm`")
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("GRADER_SANDBOX", backend)
            return pools.enter_context(SandboxPool(sandboxed=backend != "none"))

    with ExitStack() as pools, pytest.MonkeyPatch.context() as patch:
        patch.setenv("INSTRUCTORS_SECRET", "hunter2")
        yield create_pool


@pytest.fixture(scope="session")
def grade_with_backend(get_pool):
    """A function of a backend name and a submission. The first exercise has a short time limit."""

    @cache
    def create_grader(backend):
        first_exercise, *other_exercises = load_compiled().exercises
        exercises = [replace(first_exercise, seconds=0.3), *other_exercises]
        return Grader(replace(load_compiled(), exercises=exercises), get_pool(backend))

    return lambda backend, submission: grade_to_json(create_grader(backend), submission)


@pytest.fixture(params=ISOLATING_BACKENDS)
def grade_sandboxed(request, grade_with_backend):
    return partial(grade_with_backend, request.param)


@pytest.fixture
def grade_unsandboxed(grade_with_backend):
    return partial(grade_with_backend, "none")


@pytest.fixture(params=[*ISOLATING_BACKENDS, "none"])
def grade_each_backend(request, grade_with_backend):
    return partial(grade_with_backend, request.param)


@pytest.fixture(scope="session", params=["landlock", "wasm"])
def grade(request, get_pool):
    """Overrides the global fixture, so that a test here runs under Landlock and WebAssembly."""

    @cache
    def create_grader(assignment_id):
        return Grader(load_compiled(assignment_id), get_pool(request.param))

    def grade_submission(submission, assignment_id=LAB):
        return grade_to_json(create_grader(assignment_id), submission)

    return grade_submission
