"""The interfaces that every sandbox backend implements."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple, Protocol

MAX_THREAD_COUNT = 64
MAX_OPEN_FILE_COUNT = 32


class ProcessState(Enum):
    RUNNING = auto()
    DONE = auto()  # it has finished a list of tasks, and waits for the next request
    EXITED = auto()


class SandboxProcess(Protocol):
    """A new process that reads one `Program` request, and then lists of tasks."""

    def send(self, request: bytes) -> None:
        """Queue the encoded `request` for the process."""

    def wait(self, timeout_seconds: float, /) -> ProcessState:
        """Return the state once it is not RUNNING, or when `timeout_seconds` have elapsed."""

    def read_log(self) -> bytes:
        """Return the log bytes that the process has written since the previous call."""

    def reset_log(self) -> None:
        """Make room for MAX_LOG_BYTES more. The process must be waiting, and its log read."""

    def get_cpu_seconds(self) -> float:
        """Return the CPU time that the process has used."""

    def is_waiting(self) -> bool:
        """Return whether the process is blocked voluntarily, not waiting for a free core."""

    def terminate(self, dump_stack: bool = False) -> None:
        """Stop the process, after it has logged its stack if `dump_stack` is true.

        Raises SandboxError if it was killed from outside, or if the host ran out of a resource.
        """

    def close(self) -> None:
        """Stop the process if it is still running, and release its resources."""


class ProcessConfig(NamedTuple):
    """The settings that are applied to a process before any student code runs."""

    memory_mib: int
    packages: tuple[str, ...] = ()  # the course's packages; no other third-party import is allowed
    preloaded_packages: tuple[str, ...] = ()


class SandboxWorker(Protocol):
    """A slot of the pool. It runs one process at a time."""

    # A feature that student code used and that only this backend does not support, or "".
    # It completes the sentence "The code needs ...".
    unsupported_feature: str

    def start_process(self, files: Mapping[str, bytes], config: ProcessConfig) -> SandboxProcess:
        """Return a new process with `config`, whose working directory holds only `files`."""

    def close(self) -> None:
        """Stop the worker's processes. A later `start_process` restarts them."""
