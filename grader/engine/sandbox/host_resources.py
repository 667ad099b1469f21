"""Detect resource exhaustion on the host, so that it is never blamed on student code."""

import errno
import os
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from grader.errors import SandboxError

if sys.platform != "win32" and sys.platform != "wasi":
    import resource

RESOURCE_EXHAUSTED_EXIT_CODE = 75
PROCESS_LIMIT_MESSAGE = "This machine allows no more processes or threads (see `ulimit -u`)."
KILLED_MESSAGE = (
    "The student's process was killed from outside the grader: by a user, or by the system "
    "when it ran out of memory or the process exceeded `ulimit -t`."
)
_DISK_FULL_MESSAGE = (
    "The disk that holds the temporary directory is full. Free some space, or set TMPDIR to a "
    "directory on another disk."
)
_MESSAGE_BY_ERRNO = {
    errno.ENOSPC: _DISK_FULL_MESSAGE,
    errno.EDQUOT: _DISK_FULL_MESSAGE,
    errno.EMFILE: "This machine allows no more open files (see `ulimit -n`).",
    errno.ENFILE: "This machine has run out of open files.",
    errno.EAGAIN: PROCESS_LIMIT_MESSAGE,
    errno.ENOMEM: "This machine has run out of memory (see `ulimit -v`).",
}
_MIB = 2**20
_RESERVED_DESCRIPTOR_COUNT = 40
_DESCRIPTORS_PER_WORKER = 16


class _LimitRequirement(NamedTuple):
    description: str
    ulimit_option: str
    minimum: int
    ulimit_unit: int = 1


_REQUIREMENTS = {
    "RLIMIT_NOFILE": _LimitRequirement("open files", "-n", 64),
    "RLIMIT_NPROC": _LimitRequirement("processes", "-u", 16),
    "RLIMIT_CPU": _LimitRequirement("seconds of CPU time", "-t", 60),
    "RLIMIT_FSIZE": _LimitRequirement("KiB in a file", "-f", 8 * _MIB, 1024),
    "RLIMIT_STACK": _LimitRequirement("KiB of stack", "-s", 2 * _MIB, 1024),
    "RLIMIT_AS": _LimitRequirement("KiB of memory", "-v", 768 * _MIB, 1024),
    "RLIMIT_DATA": _LimitRequirement("KiB of data in memory", "-d", 256 * _MIB, 1024),
}


class ResourceExhaustedError(SandboxError):
    """The host has too little of a resource, so no other backend would work either."""


def require_limit(limit_name: str, minimum: int | None = None) -> None:
    """Raise ResourceExhaustedError if the rlimit `limit_name` is below `minimum`.

    The default `minimum` is what any grading run needs.
    """
    requirement = _REQUIREMENTS[limit_name]
    minimum = minimum or requirement.minimum
    soft_limit = _get_soft_limit(limit_name)
    if soft_limit < minimum:
        unit = requirement.ulimit_unit
        raise ResourceExhaustedError(
            f"This machine allows only {soft_limit // unit} {requirement.description}, and at "
            f"least {minimum // unit} are needed. Raise the limit with "
            f"`ulimit {requirement.ulimit_option}`."
        )


def check_limits() -> None:
    """Raise ResourceExhaustedError if any rlimit is too low for grading."""
    for limit_name in _REQUIREMENTS:
        require_limit(limit_name)


def lower_limit(limit_name: str, value: int) -> None:
    """Irreversibly cap the rlimit `limit_name` at `value`, for this process and its children."""
    if sys.platform != "win32":
        value = min(value, _get_soft_limit(limit_name))
        resource.setrlimit(getattr(resource, limit_name), (value, value))


def _get_soft_limit(limit_name: str) -> int:
    """Return the soft value of the rlimit `limit_name`, or `sys.maxsize` if it is unlimited."""
    if sys.platform != "win32":
        soft_limit, _ = resource.getrlimit(getattr(resource, limit_name))
        if soft_limit != resource.RLIM_INFINITY:
            return soft_limit
    return sys.maxsize


def get_available_cores() -> list[int]:
    """Return the ids of the CPU cores on which the calling thread may run."""
    if sys.platform == "linux":
        return list(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


def get_max_worker_count() -> int:
    """Return how many sandbox workers fit in the limit on open files, and at least 1."""
    free_descriptor_count = _get_soft_limit("RLIMIT_NOFILE") - _RESERVED_DESCRIPTOR_COUNT
    return max(1, free_descriptor_count // _DESCRIPTORS_PER_WORKER)


def check_disk_space(directory: str) -> None:
    """Raise ResourceExhaustedError if a small file cannot be written in `directory`.

    The free space alone would not show an exceeded quota or exhausted inodes.
    """
    with translate_resource_errors(), tempfile.TemporaryFile(dir=directory) as probe:
        probe.write(bytes(2**16))


def check_thread_capacity() -> None:
    """Raise ResourceExhaustedError if the host allows no further thread."""
    thread = threading.Thread()
    start_thread(thread)
    thread.join()
    # A joined thread counts against RLIMIT_NPROC until the kernel has reaped it.
    while os.path.exists(f"/proc/self/task/{thread.native_id}"):
        time.sleep(0.0005)


def start_thread(thread: threading.Thread) -> None:
    """Start `thread`, or raise ResourceExhaustedError if the host allows no further thread."""
    try:
        thread.start()
    except RuntimeError:
        raise ResourceExhaustedError(PROCESS_LIMIT_MESSAGE) from None


@contextmanager
def translate_resource_errors() -> Iterator[None]:
    """Convert a MemoryError, or an OSError that means exhaustion, to ResourceExhaustedError."""
    try:
        yield
    except MemoryError:
        raise ResourceExhaustedError(_MESSAGE_BY_ERRNO[errno.ENOMEM]) from None
    except OSError as error:
        if error.errno in _MESSAGE_BY_ERRNO:
            raise ResourceExhaustedError(_MESSAGE_BY_ERRNO[error.errno]) from None
        raise


@contextmanager
def exit_on_resource_error() -> Iterator[None]:
    """Exit this subprocess if a resource is exhausted. `create_exit_error` reads the cause."""
    try:
        with translate_resource_errors():
            yield
    except ResourceExhaustedError as error:
        os.write(2, f"\n{error}".encode())
        os._exit(RESOURCE_EXHAUSTED_EXIT_CODE)


def create_exit_error(summary: str, exit_code: int | None, stderr: bytes) -> SandboxError:
    """Return the error for a subprocess that ended with `exit_code`.

    Its message is the last line of `stderr`, after `summary` unless a resource was exhausted.
    """
    last_line = stderr.decode(errors="replace").strip().rpartition("\n")[2]
    if exit_code == RESOURCE_EXHAUSTED_EXIT_CODE:
        return ResourceExhaustedError(last_line)
    return SandboxError(f"{summary} {last_line}".strip())
