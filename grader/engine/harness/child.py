"""The main loop of a student process."""

import builtins
import faulthandler
import io
import mmap
import os
import random
import site
import sys
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from json import JSONEncoder
from typing import Any, NoReturn

import numpy as np

from grader.engine.harness.calls import can_execute_task, execute_task
from grader.engine.harness.edit_trials import run_edit_trials
from grader.engine.harness.failures import (
    StudentFileResolver,
    create_file_resolver,
    describe_exception,
)
from grader.engine.harness.loader import Loader
from grader.engine.harness.output_capture import capture_output
from grader.engine.harness.plot_stubs import install_plot_stubs
from grader.engine.harness.protocol import (
    CALL,
    LOADED,
    OUT_OF_MEMORY,
    REPLY,
    REWIND_POINT,
    SERVICE_MODULE,
    STEP,
    SUBMISSION_FILENAME,
    Program,
    Stage,
    Task,
)

_encode_json = JSONEncoder(separators=(",", ":"), check_circular=False).encode
# Released after a MemoryError, so that there is enough memory to report it.
_memory_reserve = mmap.mmap(-1, 4 * 2**20)
# Bound at import, because student code can replace the attributes of these modules.
_write = os.write
_get_cpu_seconds = time.process_time
_exit = os._exit


class _UnclosableStream(io.TextIOWrapper):
    def close(self) -> None:
        """Do nothing, so that a later `print` cannot fail."""


class _LogWriter:
    """Appends protocol records to the log's file descriptor."""

    def __init__(self, log_fd: int) -> None:
        self._log_fd = log_fd

    def write_record(self, kind: bytes, name: object, payload: str) -> None:
        """Write the line `kind name payload`."""
        _write(self._log_fd, kind + f" {name} {payload}\n".encode())

    def report_step(self, step: int | str) -> None:
        """Record that `step`, a statement index or a task id, starts at the current CPU time."""
        self.write_record(STEP, step, f"{_get_cpu_seconds():.3f}")

    def report_call(self, call_index: int) -> None:
        """Record that call `call_index` starts. The task's own record implies call 0."""
        if call_index:
            _write(self._log_fd, b"%s %d\n" % (CALL, call_index))


def prepare_process(log_fd: int) -> None:
    """Disable output, input, breakpoints and warnings; dump the stack to `log_fd` on a crash."""
    null_stream = _UnclosableStream(open(os.devnull, "wb"), "utf-8", "replace")  # noqa: SIM115
    original_print = print

    def print_unless_discarded(*values: Any, file: Any = None, **options: Any) -> None:
        # Formatting arrays is slow, and must not count against the student's time limit.
        if (file or sys.stdout) is not null_stream:
            original_print(*values, file=file, **options)

    sys.stdout = sys.stderr = null_stream
    sys.stdin = io.StringIO()
    builtins.print = print_unless_discarded
    sys.breakpointhook = lambda *arguments, **options: None
    sys.dont_write_bytecode = True
    site.setquit()
    warnings.simplefilter("ignore")
    np.seterr(all="ignore")
    faulthandler.enable(log_fd)


def prepare_plots() -> None:
    """Stub matplotlib, if it is loaded, for all processes that are later copied from this one.

    The working directory must already be the one that will contain the student's files.
    """
    if install_plot_stubs(create_file_resolver(os.getcwd())):
        pyplot = sys.modules["matplotlib.pyplot"]
        with suppress(Exception):  # an error here then affects only code that plots
            pyplot.close(pyplot.subplots()[0])  # the first figure takes twice as long as others


def serve(receive: Callable[[], Any], notify_done: Callable[[], object], log_fd: int) -> NoReturn:
    """Call `handle_requests` with `receive`, `notify_done` and `log_fd`, then exit the process."""
    try:
        handle_requests(receive, notify_done, log_fd)
    finally:
        _exit(0)


def handle_requests(
    receive: Callable[[], Any], notify_done: Callable[[], object], log_fd: int
) -> None:
    """Load the Program that `receive` returns first, then run each task list that it returns.

    Writes the results to `log_fd`, and calls `notify_done` after each list. Returns when `receive`
    returns None or memory runs out.
    """
    resolve_file = create_file_resolver(os.getcwd())
    writer = _LogWriter(log_fd)
    program: Program = receive()
    random.seed(0)
    try:
        if program.service:
            serve_messages = sys.modules[SERVICE_MODULE].serve_messages
            serve_messages(program, receive, notify_done, writer.write_record, writer.report_step)
        with capture_output(writer.write_record, program.captures_output):
            namespace = _load_program(program, resolve_file, writer)
        while (tasks := receive()) is not None:
            for task in tasks:
                if can_execute_task(task, namespace):
                    with capture_output(writer.write_record, program.captures_output):
                        _run_task(task, namespace, resolve_file, writer)
            notify_done()
    except MemoryError as error:
        _memory_reserve.close()
        failure = describe_exception(error, resolve_file)
        file = failure["file"] or SUBMISSION_FILENAME
        writer.write_record(OUT_OF_MEMORY, "-", f'\n  File "{file}", line {failure["line"]} in ')


def _load_program(
    program: Program, resolve_file: StudentFileResolver, writer: _LogWriter
) -> dict[str, Any]:
    """Run `program`, log its load report through `writer`, and return its global namespace."""
    loader = Loader(program, resolve_file, writer.report_step)
    load_payload = _encode_json(loader.load())
    for name, step in loader.rewind_points.items():
        writer.write_record(REWIND_POINT, name, f"{step} {loader.get_main_file_line(step)}")
    writer.write_record(LOADED, "-", load_payload)
    return loader.namespace


def _run_task(
    task: Task, namespace: dict[str, Any], resolve_file: StudentFileResolver, writer: _LogWriter
) -> None:
    """Run `task` in `namespace`, and log its progress and reply through `writer`."""
    writer.report_step(task.id)
    execute = run_edit_trials if task.stage is Stage.EDITS else execute_task
    on_call = writer.report_call if task.stage in (Stage.PRACTICE, Stage.EDITS) else _ignore_call
    replies = execute(task, namespace, resolve_file, on_call)
    writer.write_record(REPLY, task.id, _encode_json(replies))


def _ignore_call(call_index: int) -> None:
    """Do not report `call_index`, because the inputs of this task are never shown."""
