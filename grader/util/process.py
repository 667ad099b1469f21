"""Interpreter settings for a process that runs nothing but the grader."""

import atexit
import gc
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_DEFAULT_GC_THRESHOLDS = gc.get_threshold()


@contextmanager
def tune_interpreter() -> Iterator[None]:
    """Limit BLAS threads and garbage collection. Enter before importing numpy; leave to exit."""
    # The grader's arithmetic is small, and idle BLAS threads would take a core from students' code.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(250_000)  # results live until exit, so frequent collection frees nothing
    try:
        yield
    finally:
        gc.freeze()  # skips a last collection at exit


def restore_garbage_collection() -> None:
    """Collect garbage at Python's default rate again, for a command that runs until stopped."""
    gc.set_threshold(*_DEFAULT_GC_THRESHOLDS)


def run_and_exit(main: Callable[[], int]) -> None:
    """Exit with the status that `main` returns, without the time spent finalizing modules."""
    status: int | None = None

    @atexit.register  # the first handler to be registered is the last to run
    def exit_immediately() -> None:
        if status is not None:
            with suppress(OSError):  # the interpreter then reports the failed flush itself
                sys.stdout.flush()
                sys.stderr.flush()
                os._exit(status)

    status = main()
    sys.exit(status)
