"""The grader's side of a WebAssembly server and of its guests."""

import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from grader.engine.sandbox import host_resources
from grader.engine.sandbox.launch import launch_interpreter
from grader.engine.sandbox.process import ProcessConfig, ProcessState
from grader.engine.sandbox.wasm import cache
from grader.engine.sandbox.wasm.messages import (
    INCOMPATIBLE_GUEST_EXIT_CODE,
    Command,
    JobStatus,
    receive_message,
    send_message,
)
from grader.engine.sandbox.wasm.unsupported_features import describe_unsupported_feature
from grader.errors import SandboxError


class _IncompatibleGuestError(SandboxError):
    """The cached guest was compiled for another CPU, and has been deleted."""


class _WasmServer:
    """A server's process. It starts on creation, to import numpy while the caller does."""

    def __init__(self, directory: Path) -> None:
        self._guest_path = cache.ensure_compiled_guest(cache.get_guest_directory())
        self._stderr_path = directory / "stderr"
        with open(self._stderr_path, "wb") as stderr:
            self._process = launch_interpreter(
                "grader.engine.sandbox.wasm.server",
                str(directory),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
            )
        assert self._process.stdin
        assert self._process.stdout
        self._request_pipe = self._process.stdin
        self._response_pipe = self._process.stdout
        with suppress(OSError):  # `send_command` reports that the server has exited
            send_message(self._request_pipe, [str(self._guest_path)])

    def send_command(self, header: list[Any], body: bytes) -> tuple[JobStatus, bytes]:
        """Send `header` and `body`, and return the job's status and its new log output.

        Raises SandboxError if the server has exited.
        """
        with suppress(OSError, ValueError):
            send_message(self._request_pipe, header, body)
            status_fields, log_output = receive_message(self._response_pipe)
            return JobStatus(*status_fields), log_output
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        self.close()
        summary = "The WebAssembly sandbox stopped."
        stderr = self._stderr_path.read_bytes()
        if self._process.returncode == INCOMPATIBLE_GUEST_EXIT_CODE:
            cache.invalidate_compiled_guest(self._guest_path)
            raise _IncompatibleGuestError(f"{summary} {stderr.decode(errors='replace')}")
        raise host_resources.create_exit_error(summary, self._process.returncode, stderr)

    def close(self) -> None:
        """Kill the server, and close its pipes."""
        self._process.kill()
        self._process.wait()
        self._response_pipe.close()
        with suppress(OSError):
            self._request_pipe.close()


class WasmProcess:
    """A SandboxProcess: a new guest on the server of `worker`, with `files` and `config`."""

    def __init__(
        self, worker: "WasmWorker", files: Mapping[str, bytes], config: ProcessConfig
    ) -> None:
        self._worker = worker
        self._server = worker.ensure_server()
        self._config = config
        self._send_buffer = b""
        self._log_buffer = b""
        self._is_terminated = False
        file_sizes = {name: len(data) for name, data in files.items()}
        self._send_command([Command.START, config, file_sizes], b"".join(files.values()))

    def _send_command(self, header: list[Any], body: bytes = b"") -> None:
        """Send `header` and `body` to the server, and store the status and log that it returns."""
        self._status, log_output = self._server.send_command(header, body)
        self._log_buffer += log_output

    def send(self, request: bytes) -> None:
        """Queue `request`, which the next `wait` delivers."""
        self._send_buffer += request

    def wait(self, timeout_seconds: float) -> ProcessState:
        """Deliver queued requests, and return the next state or RUNNING after `timeout_seconds`."""
        requests, self._send_buffer = self._send_buffer, b""
        self._send_command([Command.WAIT, timeout_seconds], requests)
        return ProcessState[self._status.state_name]

    def read_log(self) -> bytes:
        data, self._log_buffer = self._log_buffer, b""
        return data

    def reset_log(self) -> None:
        self._send_command([Command.RESET_LOG])

    def get_cpu_seconds(self) -> float:
        return self._status.cpu_seconds

    def is_waiting(self) -> bool:
        return self._status.is_waiting

    def terminate(self, dump_stack: bool = False) -> None:
        """Stop the guest, logging its stack if `dump_stack`, and record an unsupported feature."""
        if self._is_terminated:
            return
        self._is_terminated = True
        self._send_command([Command.TERMINATE, dump_stack])
        if not self._worker.unsupported_feature:
            self._worker.unsupported_feature = describe_unsupported_feature(
                self._status.feature_reports,
                self._config,
                was_stopped=dump_stack,
                has_crashed=self._status.has_crashed,
            )

    def close(self) -> None:
        self.terminate()


class WasmWorker:
    """A SandboxWorker in `directory`, whose one server starts a new guest for each process."""

    unsupported_feature = ""

    def __init__(self, directory: str) -> None:
        self._directory = Path(directory)
        self._directory.mkdir()
        self._server: _WasmServer | None = _WasmServer(self._directory)

    def start_process(self, files: Mapping[str, bytes], config: ProcessConfig) -> WasmProcess:
        """Return a new guest with `files` and `config`, recompiling an incompatible cache once."""
        try:
            return WasmProcess(self, files, config)
        except _IncompatibleGuestError:
            self.close()
            return WasmProcess(self, files, config)

    def ensure_server(self) -> _WasmServer:
        """Return the worker's server, starting a new one if the worker has been closed."""
        if self._server is None:
            self._server = _WasmServer(self._directory)
        return self._server

    def close(self) -> None:
        server, self._server = self._server, None
        if server:
            server.close()
