"""The entry point of an unsandboxed process."""

import faulthandler
import json
import os
import queue
import threading
from typing import Any

from grader.engine.harness import child
from grader.engine.harness.protocol import read_request
from grader.engine.sandbox import host_resources
from grader.engine.sandbox.imports import restrict_imports
from grader.engine.sandbox.preload import limit_memory_on_exit, preload_packages, seed_generators
from grader.engine.sandbox.process import MAX_THREAD_COUNT, ProcessConfig


def main() -> None:
    """Read a ProcessConfig and then requests from stdin, and write the log to stderr.

    One byte on stdout signals that the process is ready, or has finished a list of tasks.
    """
    request_stream = open(os.dup(0), "rb")  # noqa: SIM115
    done_descriptor = os.dup(1)
    log_descriptor = os.dup(2)
    request_queue: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def read_requests() -> None:
        """Queue requests until the grader closes stdin or exits, then dump the stack and exit."""
        try:
            while True:
                request_queue.put(read_request(request_stream))
        finally:
            faulthandler.dump_traceback(log_descriptor)
            os._exit(0)

    def notify_done() -> None:
        os.write(done_descriptor, b".")

    with host_resources.exit_on_resource_error():
        preload_packages(["numpy"])
        config = ProcessConfig(*json.loads(request_stream.readline()))
        preload_packages(config.preloaded_packages)
        with limit_memory_on_exit(config.memory_mib):
            host_resources.start_thread(threading.Thread(target=read_requests, daemon=True))
    null_descriptor = os.open(os.devnull, os.O_RDWR)
    for standard_descriptor in (0, 1, 2):
        os.dup2(null_descriptor, standard_descriptor)
    child.prepare_process(log_descriptor)
    seed_generators()
    _patch_thread_start()
    restrict_imports(config.packages)
    notify_done()
    child.serve(request_queue.get, notify_done, log_descriptor)


def _patch_thread_start() -> None:
    """Exit if the host refuses a thread below MAX_THREAD_COUNT, which is not a student's fault."""
    original_start = threading.Thread.start

    def start_thread(self: threading.Thread) -> None:
        try:
            original_start(self)
        except RuntimeError:
            if self.ident is None and threading.active_count() < MAX_THREAD_COUNT:
                os._exit(host_resources.RESOURCE_EXHAUSTED_EXIT_CODE)
            raise

    threading.Thread.start = start_thread  # type: ignore[method-assign]
