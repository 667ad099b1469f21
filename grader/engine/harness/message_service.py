"""The entry point of a process that exchanges messages: a test process or its student's."""

import os
from collections.abc import Callable
from typing import Any

from grader.engine.harness.failures import create_file_resolver
from grader.engine.harness.output_capture import RecordWriter, capture_output
from grader.engine.harness.protocol import TEST_SERVICE, Program
from grader.engine.harness.proxies.channel import Channel
from grader.engine.harness.proxies.student_server import serve_proxies
from grader.engine.harness.testing.server import serve_tests


def serve_messages(
    program: Program,
    receive: Callable[[], Any],
    notify_done: Callable[[], object],
    write_record: RecordWriter,
    report_step: Callable[[int], None],
) -> None:
    """Run the service that `program` names until the process is killed.

    `receive`, `notify_done` and `write_record` make its `Channel`. `report_step` gets the index of
    each top-level statement of `program` before that starts.
    """
    channel = Channel(receive, notify_done, write_record)
    if program.service == TEST_SERVICE:
        serve_tests(channel)
    else:
        with capture_output(write_record, program.captures_output):
            serve_proxies(program, channel, create_file_resolver(os.getcwd()), report_step)
