"""Runs inside the guest, which has no threads: emulate them by running each one synchronously."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from grader.engine.sandbox.process import MAX_THREAD_COUNT


def patch_threading(report_thread_use: Callable[[], None]) -> None:
    """Make threads and thread pools run their targets in the calling thread.

    A target that waits for a later thread never finishes, so each run calls `report_thread_use`.
    """
    deferred_threads: list[threading.Thread] = []

    def run_thread(thread: threading.Thread) -> None:
        report_thread_use()
        with suppress(Exception, SystemExit):  # natively, these end only that thread
            thread.run()

    def start_thread(thread: threading.Thread) -> None:
        """Run `thread` now, or defer it until it is joined if it may never finish."""
        if len(deferred_threads) >= MAX_THREAD_COUNT:
            raise RuntimeError("can't start new thread")
        if thread.daemon or isinstance(thread, threading.Timer):
            deferred_threads.append(thread)
        else:
            run_thread(thread)

    def join_thread(thread: threading.Thread, timeout: float | None = None) -> None:
        """Run `thread` if it was deferred. `timeout` is ignored."""
        if thread in deferred_threads:
            deferred_threads.remove(thread)
            run_thread(thread)

    def submit_call(
        executor: ThreadPoolExecutor, function: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Future[Any]:
        """Call `function` now, and return a completed Future of its result or exception."""
        report_thread_use()
        future: Future[Any] = Future()
        try:
            future.set_result(function(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future

    patches = (
        (threading.Thread, "start", start_thread),
        (threading.Thread, "join", join_thread),
        (threading.Thread, "is_alive", lambda thread: thread in deferred_threads),
        (ThreadPoolExecutor, "submit", submit_call),
    )
    for patched_class, name, replacement in patches:
        setattr(patched_class, name, replacement)
