"""The protocol between the grader and a WebAssembly server. No guest can write to its pipes."""

import json
from enum import Enum
from typing import IO, Any, NamedTuple

INCOMPATIBLE_GUEST_EXIT_CODE = 76  # of a server, when wasmtime cannot load the compiled guest


class Command(str, Enum):
    """The first field of a request's header."""

    START = "start"  # then a ProcessConfig and each file's size; the body is the files' contents
    WAIT = "wait"  # then a timeout in seconds; the body is input for the guest
    RESET_LOG = "reset-log"
    TERMINATE = "terminate"  # then whether to dump the guest's stack


class JobStatus(NamedTuple):
    """The header of a response, whose body is the guest's new log output."""

    state_name: str  # of a ProcessState
    cpu_seconds: float
    is_waiting: bool
    has_crashed: bool
    feature_reports: str


def send_message(pipe: IO[bytes], header: list[Any], body: bytes = b"") -> None:
    """Write `header` as a line of JSON to `pipe`, followed by `body`."""
    pipe.write(json.dumps([len(body), *header]).encode() + b"\n" + body)
    pipe.flush()


def receive_message(pipe: IO[bytes]) -> tuple[list[Any], bytes]:
    """Return the next header and body from `pipe`, or raise ValueError at end of file."""
    body_size, *header = json.loads(pipe.readline())
    return header, pipe.read(body_size)
