"""Run tasks in the current process: in a student's own notebook, or on an instructor's code."""

import io
import json
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from types import FrameType
from typing import Any

import numpy as np

from grader.engine.harness.calls import TimeoutInterrupt, can_execute_task, execute_task
from grader.engine.harness.execution_log import ExecutionLog, Termination, TerminationReason
from grader.engine.harness.failures import StudentFileResolver, describe_exception
from grader.engine.harness.protocol import Task

Clock = Callable[[], float]

_POLL_INTERVAL_SECONDS = 0.05


def run_in_process(
    tasks: list[Task],
    namespace: dict[str, Any],
    resolve_file: StudentFileResolver,
    timeout_seconds: float,
    clock: Clock = time.monotonic,
) -> ExecutionLog:
    """Run `tasks` in `namespace`, each for at most `timeout_seconds` of `clock`; return the log."""
    log = ExecutionLog()
    with warnings.catch_warnings(), np.errstate(all="ignore"), redirect_stdout(_NullStream()):
        warnings.simplefilter("ignore")
        for task in tasks:
            if log.is_cancelled(task) or not can_execute_task(task, namespace):
                continue
            call_indices = [0]
            try:
                with enforce_time_limit(timeout_seconds, resolve_file, clock):
                    replies = execute_task(task, namespace, resolve_file, call_indices.append)
                log.replies[task.id] = json.dumps(replies).encode()
            except (TimeoutInterrupt, MemoryError) as error:
                failure = describe_exception(error, resolve_file)
                reason = TerminationReason.CPU_TIMEOUT
                if isinstance(error, MemoryError):
                    reason = TerminationReason.MEMORY
                termination = Termination(
                    reason, failure["file"], failure["line"], call_indices[-1]
                )
                log.record_termination(task, termination)
    return log


class _NullStream(io.StringIO):
    def write(self, text: str) -> int:
        return len(text)


class _Watchdog:
    """Raises SIGINT repeatedly while any deadline has passed.

    Consecutive deadlines share one thread, as starting a thread takes longer than a typical call.
    """

    def __init__(self) -> None:
        self._deadlines: dict[threading.Event, tuple[Clock, float]] = {}
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None

    def add_deadline(self, expired: threading.Event, timeout_seconds: float, clock: Clock) -> None:
        """Set `expired` and raise SIGINT once `clock` has advanced by `timeout_seconds`."""
        with self._lock:
            self._deadlines[expired] = clock, clock() + timeout_seconds
            if not (self._thread and self._thread.is_alive()):
                self._thread = threading.Thread(target=self._poll_deadlines, daemon=True)
                self._thread.start()

    def remove_deadline(self, expired: threading.Event) -> None:
        """Cancel the deadline of `expired`. No signal is raised for it afterwards."""
        with self._lock:
            self._deadlines.pop(expired, None)

    def _poll_deadlines(self) -> None:
        """Signal each passed deadline at every interval, and return once none is registered."""
        while True:
            time.sleep(_POLL_INTERVAL_SECONDS)
            with self._lock:
                if not self._deadlines:
                    self._thread = None
                    return
                for expired, (clock, deadline) in self._deadlines.items():
                    if clock() > deadline:
                        expired.set()
                        signal.raise_signal(signal.SIGINT)


_WATCHDOG = _Watchdog()


class _InterruptingTracer:
    """A frame's trace function that raises TimeoutInterrupt at each line until `finished` is set.

    Python discards a trace function that raises, so the finalizer installs the next one.
    """

    def __init__(self, finished: threading.Event, resolve_file: StudentFileResolver) -> None:
        self._finished = finished
        self._resolve_file = resolve_file
        self._has_raised = False

    def __call__(self, frame: FrameType, event: str, argument: Any) -> None:
        if event == "line" and not self._finished.is_set():
            self._has_raised = True
            del self  # otherwise the traceback keeps the tracer alive
            raise TimeoutInterrupt

    def __del__(self) -> None:
        if self._has_raised:
            _interrupt_at_next_line(self._finished, self._resolve_file)


def _interrupt_at_next_line(finished: threading.Event, resolve_file: StudentFileResolver) -> None:
    """Make each student frame on the stack raise at its next line, unless `finished` is set."""
    frame: FrameType | None = sys._getframe()
    while frame and not finished.is_set():
        if resolve_file(frame.f_code.co_filename) is not None:
            frame.f_trace = _InterruptingTracer(finished, resolve_file)
            sys.settrace(lambda *event: None)
        frame = frame.f_back


@contextmanager
def enforce_time_limit(
    timeout_seconds: float, resolve_file: StudentFileResolver, clock: Clock = time.monotonic
) -> Iterator[None]:
    """Raise TimeoutInterrupt inside the block once `clock` has advanced by `timeout_seconds`.

    It uses SIGINT, which every platform has, so it has no effect outside the main thread. A bare
    `except` in a loop would catch each signal, so every later line in a file that `resolve_file`
    accepts raises too.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    finished = threading.Event()
    expired = threading.Event()

    def handle_signal(signal_number: int, frame: Any) -> None:
        if not expired.is_set():
            raise KeyboardInterrupt
        if not finished.is_set():
            _interrupt_at_next_line(finished, resolve_file)
            raise TimeoutInterrupt

    previous_tracer = sys.gettrace()
    previous_handler = signal.signal(signal.SIGINT, handle_signal)
    try:
        _WATCHDOG.add_deadline(expired, timeout_seconds, clock)
        yield
    finally:
        finished.set()
        sys.settrace(previous_tracer)
        _WATCHDOG.remove_deadline(expired)
        signal.signal(signal.SIGINT, previous_handler)
