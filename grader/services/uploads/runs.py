"""Run one exercise of a page's answers on its practice cases. Nothing is stored or graded."""

import logging
import re
import secrets
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import nullcontext
from functools import lru_cache
from typing import NamedTuple

from grader.engine.practice_runs import PracticeRunner, RunResult
from grader.engine.sandbox import host_resources
from grader.engine.sandbox.pool import SandboxPool
from grader.errors import (
    InvalidRequestError,
    InvalidSubmissionError,
    NotFoundError,
)
from grader.kit.answer_form import HELPERS_FIELD_NAME, MAX_FIELD_LENGTH, FieldValues, is_too_long
from grader.services.actors import Actor
from grader.services.uploads.handouts import Handout

MAX_PENDING_RUN_COUNT = 200
_RUNS_PER_CORE = 2
MAX_RUN_WAITER_COUNT = 2  # requests that wait for a run
_MAX_RUNNER_COUNT = 256
_FAILURE_MESSAGE = "The run failed, through no fault of yours. Try again."

_logger = logging.getLogger(__name__)


class _Run(NamedTuple):
    id: str
    future: Future[RunResult]


class RunQueue:
    """Executes runs in `get_pool()` in order of arrival, at most one for each user.

    While `has_backlog()` says that submissions wait for a core, it starts one run at a time.
    """

    def __init__(self, get_pool: Callable[[], SandboxPool], has_backlog: Callable[[], bool]):
        self._get_pool = get_pool
        self._has_backlog = has_backlog
        thread_count = min(
            _RUNS_PER_CORE * len(host_resources.get_available_cores()),
            max(1, host_resources.get_max_worker_count() // 4),
        )
        self._executor = ThreadPoolExecutor(thread_count, "practice run")
        self._runs: dict[int | None, _Run] = {}  # the latest that was not collected, by user id
        self._pending_slots = threading.Semaphore(MAX_PENDING_RUN_COUNT)
        self._waiter_slots = threading.Semaphore(MAX_RUN_WAITER_COUNT)
        self._runs_lock = threading.Lock()
        self._backlog_lock = threading.Lock()
        self._get_runner = lru_cache(_MAX_RUNNER_COUNT)(self._create_runner)

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)

    def start_run(
        self, actor: Actor, handout: Handout, values: FieldValues, exercise_id: str
    ) -> str:
        """Enqueue a run of `exercise_id` in `handout` on the code in `values`; return its id.

        The caller checks access. Raise NotFoundError unless the exercise has a code box, and
        InvalidRequestError if a box is too long, or if `actor` or the queue is busy.
        """
        controls = [control for control in handout.form.controls if control.cell_number]
        names_by_id = {control.prompt.exercise.id: control.name for control in controls}
        if exercise_id not in names_by_id:
            raise NotFoundError("There is no such coding exercise.")
        code_values = {
            name: values.get(name, handout.form.default_values[name])
            for name in handout.form.list_code_field_names()
        }
        if any(map(is_too_long, code_values.values())):
            raise InvalidRequestError(f"One box holds at most {MAX_FIELD_LENGTH:,} characters.")
        with self._runs_lock:
            previous = self._runs.get(actor.user_id)
            if previous and not previous.future.done():
                raise InvalidRequestError("Your last run has not finished. Try again in a moment.")
            if not self._pending_slots.acquire(blocking=False):
                raise InvalidRequestError("Too many runs are waiting. Try again in a moment.")
            future = self._executor.submit(
                self._execute_run, handout, code_values, names_by_id, exercise_id
            )
            future.add_done_callback(lambda _: self._pending_slots.release())
            run = self._runs[actor.user_id] = _Run(secrets.token_hex(8), future)
        return run.id

    def wait_for_run(self, actor: Actor, run_id: str, timeout_seconds: float) -> RunResult | None:
        """Return the result of the run `run_id` of `actor`, or None if it has not finished.

        It waits `timeout_seconds` unless others are waiting. Raise InvalidRequestError if the run
        failed, and NotFoundError if it was collected, replaced or lost in a restart.
        """
        run = self._runs.get(actor.user_id)
        if run is None or run.id != run_id:
            raise NotFoundError("That run is no longer kept. Run it again.")
        if self._waiter_slots.acquire(blocking=False):
            try:
                wait([run.future], timeout_seconds)
            finally:
                self._waiter_slots.release()
        if not run.future.done():
            return None
        with self._runs_lock:
            if self._runs.get(actor.user_id) is run:
                del self._runs[actor.user_id]
        return run.future.result()

    def _execute_run(
        self, handout: Handout, values: FieldValues, names_by_id: dict[str, str], exercise_id: str
    ) -> RunResult:
        files = handout.form.build_files(values)
        if not files:
            raise InvalidRequestError("Write your code in the box first.")
        exercise_ids = _find_used_exercises(values, names_by_id, exercise_id)
        try:
            with self._backlog_lock if self._has_backlog() else nullcontext():
                return self._get_runner(handout, exercise_ids).run_exercise(files, exercise_id)
        except InvalidSubmissionError:
            raise InvalidRequestError(
                f"No answer was found. Check that your code defines `{exercise_id}`."
            ) from None
        except Exception:  # its message could quote the course's files
            _logger.exception("A run of %s failed.", exercise_id)
            raise InvalidRequestError(_FAILURE_MESSAGE) from None

    def _create_runner(self, handout: Handout, exercise_ids: frozenset[str]) -> PracticeRunner:
        return PracticeRunner(handout.version, exercise_ids, self._get_pool())


def _find_used_exercises(
    values: FieldValues, names_by_id: dict[str, str], exercise_id: str
) -> frozenset[str]:
    """Return `exercise_id` and each exercise that its code in `values` names, directly or not.

    Those are run too, because a fault in one may be the cause. `names_by_id` has their fields.
    """
    used_ids = {exercise_id}
    pending_names = [HELPERS_FIELD_NAME, names_by_id[exercise_id]]
    while pending_names:
        words = set(re.findall(r"\w+", "".join(values[pending_names.pop()])))
        new_ids = (words & names_by_id.keys()) - used_ids
        used_ids |= new_ids
        pending_names += [names_by_id[new_id] for new_id in new_ids]
    return frozenset(used_ids)
