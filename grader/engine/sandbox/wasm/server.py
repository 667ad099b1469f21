"""The subprocess that hosts one guest after another. It never receives an answer or a seed."""

import io
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any

import wasmtime

from grader.engine.sandbox import host_resources
from grader.engine.sandbox.process import ProcessConfig, ProcessState
from grader.engine.sandbox.wasm import filesystem
from grader.engine.sandbox.wasm.engine import MAX_WASM_STACK_BYTES
from grader.engine.sandbox.wasm.instance import Host, Instance, Snapshot
from grader.engine.sandbox.wasm.job import Job
from grader.engine.sandbox.wasm.layout import HARNESS_PATH, SCRATCH_PATH
from grader.engine.sandbox.wasm.messages import (
    INCOMPATIBLE_GUEST_EXIT_CODE,
    Command,
    receive_message,
    send_message,
)
from grader.errors import SandboxError
from grader.util.paths import PACKAGE_DIRECTORY

_BOOTSTRAP_SOURCE = f"""
import os, sys
os.chdir({SCRATCH_PATH!r})
sys.path.append({HARNESS_PATH!r})
from grader.engine.sandbox.wasm.guest import configure_guest, serve_requests
"""
_HARNESS_SOURCE_PATTERNS = ("*.py", "engine/**/*.py", "model/*.py", "util/*.py")
_MAX_SETUP_GROWTH_BYTES = 2**31
_MIN_ADDRESS_SPACE_BYTES = 12 * 2**30  # most of it is the guard regions around guest memory
_THREAD_STACK_BYTES = MAX_WASM_STACK_BYTES + 8 * 2**20


class _JobFactory:
    """Starts jobs on `host`, each from the snapshot for its set of packages."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._read_only_nodes = filesystem.load_library_nodes()
        self._base_snapshot = self._create_snapshot(None, _BOOTSTRAP_SOURCE)
        self._snapshots: dict[tuple[tuple[str, ...], tuple[str, ...]], Snapshot] = {}

    def start_job(self, config: ProcessConfig, submission_files: dict[str, bytes]) -> Job:
        """Return a running job with `config`, whose scratch directory holds `submission_files`."""
        snapshot = self._get_configured_snapshot(config)
        job = Job(self._host, self._read_only_nodes, submission_files)
        job.start(snapshot, config.memory_mib)
        return job

    def _get_configured_snapshot(self, config: ProcessConfig) -> Snapshot:
        """Return the snapshot for the packages of `config`, creating it on first use."""
        key = (config.packages, config.preloaded_packages)
        if key not in self._snapshots:
            if {"matplotlib", "seaborn"} & set(config.packages):
                self._read_only_nodes |= filesystem.load_matplotlib_nodes()
            source = f"configure_guest({config.packages!r}, {config.preloaded_packages!r})"
            self._snapshots[key] = self._create_snapshot(self._base_snapshot, source)
        return self._snapshots[key]

    def _create_snapshot(self, parent_snapshot: Snapshot | None, source: str) -> Snapshot:
        """Return the state after the trusted `source` has run from `parent_snapshot`.

        Without a parent, it runs in a new interpreter that can import the harness.
        Raises SandboxError if `source` raises.
        """
        stderr = io.BytesIO()
        nodes = self._read_only_nodes
        if parent_snapshot is None:
            nodes = nodes | _load_harness_nodes()
        wasi_calls = Job(self._host, nodes, {}, filesystem.Stream(write=stderr.write)).wasi_calls

        def run_source() -> Snapshot:
            instance = Instance(self._host, wasi_calls, parent_snapshot, _MAX_SETUP_GROWTH_BYTES)
            try:
                if not instance.run_source(source):
                    raise SandboxError(stderr.getvalue().decode(errors="replace"))
                return instance.take_snapshot()
            finally:
                instance.close()

        with ThreadPoolExecutor(1) as executor:  # the main thread's stack is too small for a guest
            return executor.submit(run_source).result()


def _load_harness_nodes() -> dict[str, filesystem.Node]:
    """Return the grader's source files that the guest may import, by their path in the guest."""
    files = {}
    for pattern in _HARNESS_SOURCE_PATTERNS:
        for path in PACKAGE_DIRECTORY.glob(pattern):
            relative_path = path.relative_to(PACKAGE_DIRECTORY.parent).as_posix()
            files[f"{HARNESS_PATH}/{relative_path}"] = path.read_bytes()
    return filesystem.add_parent_directories(files)


def main() -> None:
    """Read the compiled guest's path from stdin, then serve commands until stdin is closed."""
    with host_resources.exit_on_resource_error():
        if sys.platform == "linux":
            host_resources.require_limit("RLIMIT_AS", _MIN_ADDRESS_SPACE_BYTES)
        threading.stack_size(_THREAD_STACK_BYTES)
        request_pipe = open(0, "rb")  # noqa: SIM115
        response_pipe = open(1, "wb")  # noqa: SIM115
        [guest_path], _ = receive_message(request_pipe)
        try:
            host = Host(guest_path)
        except wasmtime.WasmtimeError as error:
            os.write(2, str(error).encode())
            os._exit(INCOMPATIBLE_GUEST_EXIT_CODE)
        _serve_commands(_JobFactory(host), request_pipe, response_pipe)
    os._exit(0)


def _serve_commands(
    job_factory: _JobFactory, request_pipe: io.BufferedReader, response_pipe: IO[bytes]
) -> None:
    """Execute each Command from `request_pipe`, and write the job's status to `response_pipe`."""
    while request_pipe.peek(1):
        (command, *arguments), body = receive_message(request_pipe)
        state = ProcessState.RUNNING
        if command == Command.START:
            job = job_factory.start_job(*_decode_start_command(arguments, body))
        elif command == Command.WAIT:
            state = job.wait(body, timeout_seconds=arguments[0])
        elif command == Command.RESET_LOG:
            job.reset_log()
        else:
            job.terminate(dump_stack=arguments[0])
        send_message(response_pipe, list(job.get_status(state)), job.read_log())


def _decode_start_command(
    arguments: list[Any], body: bytes
) -> tuple[ProcessConfig, dict[str, bytes]]:
    """Return the config and the files that the `arguments` and `body` of Command.START encode."""
    (memory_mib, packages, preloaded_packages), file_sizes = arguments
    contents = io.BytesIO(body)
    files = {name: contents.read(size) for name, size in file_sizes.items()}
    return ProcessConfig(memory_mib, tuple(packages), tuple(preloaded_packages)), files
