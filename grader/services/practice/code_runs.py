"""Run practice code while its student waits, without starving the service's other requests."""

import threading
from collections.abc import Callable

from grader.engine.grading import Grader
from grader.engine.sandbox.pool import SandboxPool
from grader.engine.submission.files import Files
from grader.errors import InvalidRequestError
from grader.model.assignment import Assignment
from grader.model.results import GradingResult

MAX_PRACTICE_WAITER_COUNT = 2  # requests that wait for their code's verdict


class PracticeCodeRunner:
    """Grades code in the sandboxes of `get_pool()`, for one request of each user at a time."""

    def __init__(self, get_pool: Callable[[], SandboxPool]) -> None:
        self._get_pool = get_pool
        self._lock = threading.Lock()
        self._running_user_ids: set[int | None] = set()

    def grade(self, user_id: int | None, assignment: Assignment, files: Files) -> GradingResult:
        """Return the result of `files` on `assignment`. Raise InvalidRequestError if busy."""
        with self._lock:
            if (
                user_id in self._running_user_ids
                or len(self._running_user_ids) >= MAX_PRACTICE_WAITER_COUNT
            ):
                raise InvalidRequestError("Other code is running now. Try again in a moment.")
            self._running_user_ids.add(user_id)
        try:
            return Grader(assignment, self._get_pool()).grade(files)
        finally:
            self._running_user_ids.remove(user_id)
