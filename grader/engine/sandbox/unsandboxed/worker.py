"""The grader's side of the unsandboxed backend."""

import json
import os
import queue
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping
from contextlib import suppress

from grader.engine.harness.protocol import MAX_LOG_BYTES
from grader.engine.sandbox import host_resources, process_stats
from grader.engine.sandbox.launch import launch_interpreter
from grader.engine.sandbox.process import ProcessConfig, ProcessState
from grader.engine.sandbox.scratch import ScratchDirectory
from grader.errors import SandboxError

_EXTERNAL_KILL_EXIT_CODES = (-9, -24)  # SIGKILL and SIGXCPU, which Windows does not define
_STARTUP_TIMEOUT_SECONDS = 120
_STACK_DUMP_TIMEOUT_SECONDS = 0.5


class UnsandboxedProcess:
    """A SandboxProcess. It starts on creation, so that it imports numpy while the caller does."""

    def __init__(self, scratch: ScratchDirectory) -> None:
        self._scratch = scratch
        self._log_directory = tempfile.TemporaryDirectory(dir=os.path.dirname(scratch.path))
        log_path = os.path.join(self._log_directory.name, "log")
        with open(log_path, "wb") as log_output:
            self._process = launch_interpreter(
                "grader.engine.sandbox.unsandboxed.child",
                scratch.path,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log_output,
            )
        self._log_file = open(log_path, "rb", buffering=0)  # noqa: SIM115
        self._states: queue.SimpleQueue[ProcessState] = queue.SimpleQueue()
        self._start_time = 0.0
        self._has_exited = False
        host_resources.start_thread(threading.Thread(target=self._read_states, daemon=True))

    def _read_states(self) -> None:
        """Queue DONE for each byte on the process's stdout, and EXITED at end of file."""
        assert self._process.stdout
        with self._process.stdout as pipe:
            while pipe.read(1):
                self._states.put(ProcessState.DONE)
        self._states.put(ProcessState.EXITED)

    def configure(self, config: ProcessConfig) -> None:
        """Send `config` and wait until the process is ready, so that no limit counts its startup.

        Raises SandboxError if it does not start.
        """
        self.send(json.dumps(config).encode() + b"\n")
        if self.wait(_STARTUP_TIMEOUT_SECONDS) is not ProcessState.DONE:
            self._stop(timeout_seconds=1)
            stderr = self.read_log()
            self.close()
            summary = "Python could not be started for the student's code."
            raise host_resources.create_exit_error(summary, self._process.returncode, stderr)
        self._start_time = time.monotonic()

    def send(self, request: bytes) -> None:
        """Write `request` to the process's stdin, unless it has exited."""
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.write(request)
            self._process.stdin.flush()

    def wait(self, timeout_seconds: float) -> ProcessState:
        """Return the process's next state, or RUNNING after `timeout_seconds`."""
        try:
            state = self._states.get(timeout=timeout_seconds)
        except queue.Empty:
            return ProcessState.RUNNING
        self._has_exited = state is ProcessState.EXITED
        return state

    def read_log(self) -> bytes:
        return self._log_file.read(MAX_LOG_BYTES)

    def reset_log(self) -> None:
        """Do nothing, since this backend limits only the size of each read."""

    def get_cpu_seconds(self) -> float:
        """Return the process's CPU time on Linux, and half of the elapsed time elsewhere."""
        if sys.platform == "linux":
            return process_stats.get_cpu_seconds(self._process.pid)
        return (time.monotonic() - self._start_time) / 2  # its CPU clock cannot be read

    def is_waiting(self) -> bool:
        return sys.platform == "linux" and process_stats.is_waiting(self._process.pid)

    def terminate(self, dump_stack: bool = False) -> None:
        """Stop the process, giving it time to log its stack if `dump_stack` is true.

        Raises SandboxError if it was killed from outside, or if the host ran out of a resource.
        """
        should_wait = dump_stack or self._has_exited
        exit_code = self._stop(timeout_seconds=_STACK_DUMP_TIMEOUT_SECONDS if should_wait else 0)
        if exit_code == host_resources.RESOURCE_EXHAUSTED_EXIT_CODE:
            raise host_resources.ResourceExhaustedError(host_resources.PROCESS_LIMIT_MESSAGE)
        if exit_code in _EXTERNAL_KILL_EXIT_CODES:
            raise SandboxError(host_resources.KILLED_MESSAGE)
        self._scratch.check_disk_space()

    def _stop(self, timeout_seconds: float) -> int | None:
        """Return the exit code, or kill the process after `timeout_seconds` and return None."""
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()  # this makes it dump its stack and exit, if it can
        with suppress(subprocess.TimeoutExpired):
            return self._process.wait(timeout_seconds)
        self._process.kill()
        self._process.wait()
        return None

    def close(self) -> None:
        """Kill the process, and delete its log."""
        self._stop(timeout_seconds=0)
        self._log_file.close()
        with suppress(OSError):
            self._log_directory.cleanup()


class UnsandboxedWorker:
    """A SandboxWorker that starts a new interpreter, below `directory`, for each process."""

    unsupported_feature = ""

    def __init__(self, directory: str) -> None:
        self._scratch = ScratchDirectory(directory)
        self._prestarted_process: UnsandboxedProcess | None = UnsandboxedProcess(self._scratch)

    def start_process(
        self, files: Mapping[str, bytes], config: ProcessConfig
    ) -> UnsandboxedProcess:
        """Return a new process with `config`, whose working directory holds only `files`."""
        self._scratch.reset(files)
        self._scratch.is_dirty = True  # nothing reports the process's writes
        process = self._prestarted_process or UnsandboxedProcess(self._scratch)
        self._prestarted_process = None
        process.configure(config)
        return process

    def close(self) -> None:
        if self._prestarted_process:
            self._prestarted_process.close()
            self._prestarted_process = None
