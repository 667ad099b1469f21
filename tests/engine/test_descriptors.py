"""Linux counts all of a user's descriptors in transit against the sender's RLIMIT_NOFILE."""

import socket

from tests.support import build_sample_source, get_failed_exercises

OPEN_MANY_FILES = """
import os, resource
try:
    resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200))
except (ValueError, OSError):
    pass
open_files = [open(os.devnull) for _ in range(40)]
"""


def test_descriptors_of_idle_workers_do_not_block_another_worker(grade):
    sender, receiver = socket.socketpair()
    with sender, receiver:
        socket.send_fds(sender, [b"."], [0] * 48)  # as many as 16 idle workers have in transit
        for _ in range(2):
            assert not get_failed_exercises(grade(build_sample_source()))


def test_student_code_cannot_open_many_files(grade):
    assert "OSError" in grade(build_sample_source() + OPEN_MANY_FILES)["notes"][0]
