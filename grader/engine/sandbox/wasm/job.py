"""Run one guest instance on a separate thread, so that the server can interrupt it."""

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

import wasmtime

from grader.engine.harness.protocol import MAX_LOG_BYTES
from grader.engine.sandbox import host_resources
from grader.engine.sandbox.process import ProcessState
from grader.engine.sandbox.wasm import layout
from grader.engine.sandbox.wasm.filesystem import (
    NULL_STREAM,
    Directory,
    Errno,
    Node,
    Stream,
    VirtualFileSystem,
    WasiError,
)
from grader.engine.sandbox.wasm.instance import Host, Instance, Snapshot
from grader.engine.sandbox.wasm.messages import JobStatus
from grader.engine.sandbox.wasm.wasi import OpenFile, WasiCalls

# Python is 2 or 3 times slower in the guest, and dense linear algebra up to 6 times. CPU time is
# divided by this factor, so that code which meets a time limit natively also meets it here.
_SLOWDOWN_FACTOR = 8
_MAX_FEATURE_REPORT_BYTES = 2**13


class _GuestInterruptedError(Exception):
    """Unwinds a guest that is blocked in a call to the host."""


class Job:
    """One guest of `host`, with its streams and its file system.

    The guest sees `read_only_nodes` and `submission_files`, and its errors go to `stderr`.
    """

    def __init__(
        self,
        host: Host,
        read_only_nodes: Mapping[str, Node],
        submission_files: Mapping[str, bytes],
        stderr: Stream = NULL_STREAM,
    ) -> None:
        self._host = host
        self._condition = threading.Condition()
        self._request_buffer = bytearray()
        self._log_buffer = bytearray()
        self._total_log_bytes = 0
        self._feature_reports = bytearray()
        self._start_cpu_seconds = time.process_time()
        self._is_done = False
        self._is_waiting = False
        self._has_exited = False
        self._has_crashed = False
        self._should_stop = False
        self._should_dump_stack = False
        streams = {
            0: NULL_STREAM,
            1: NULL_STREAM,
            2: stderr,
            layout.CHANNEL_DESCRIPTOR: Stream(read=self._read_request, write=self._notify_done),
            layout.CPU_CLOCK_DESCRIPTOR: Stream(read=lambda size: b"%f" % self._get_cpu_seconds()),
            layout.FEATURE_REPORT_DESCRIPTOR: Stream(write=self._write_feature_report),
            layout.LOG_DESCRIPTOR: Stream(write=self._write_log),
        }
        open_files = {
            descriptor: OpenFile(stream, is_writable=True) for descriptor, stream in streams.items()
        }
        open_files[layout.ROOT_DESCRIPTOR] = OpenFile(Directory(), "/")
        filesystem = VirtualFileSystem(read_only_nodes, submission_files)
        self.wasi_calls = WasiCalls(filesystem, open_files, self._sleep)

    def start(self, snapshot: Snapshot, memory_mib: int) -> None:
        """Serve requests in a new instance from `snapshot`, which may grow by `memory_mib`."""
        instance = Instance(self._host, self.wasi_calls, snapshot, memory_mib * 2**20)
        self._start_cpu_seconds = time.process_time()
        self._thread = threading.Thread(target=self._run_guest, args=[instance], daemon=True)
        host_resources.start_thread(self._thread)

    def wait(self, request: bytes, timeout_seconds: float) -> ProcessState:
        """Queue `request`, and return the guest's next state or RUNNING after `timeout_seconds`."""
        with self._condition:
            self._request_buffer += request
            self._condition.notify_all()
            self._condition.wait_for(lambda: self._is_done or self._has_exited, timeout_seconds)
            if self._is_done:
                self._is_done = False
                return ProcessState.DONE
            return ProcessState.EXITED if self._has_exited else ProcessState.RUNNING

    def get_status(self, state: ProcessState) -> JobStatus:
        """Return `state` together with the guest's CPU time, flags and feature reports."""
        return JobStatus(
            state_name=state.name,
            cpu_seconds=self._get_cpu_seconds(),
            is_waiting=self._is_waiting,
            has_crashed=self._has_crashed,
            feature_reports=self._feature_reports.decode(errors="replace"),
        )

    def read_log(self) -> bytes:
        """Return the log bytes that the guest has written since the previous call."""
        with self._condition:
            data = bytes(self._log_buffer)
            self._log_buffer.clear()
        return data

    def reset_log(self) -> None:
        """Let the guest write MAX_LOG_BYTES more."""
        self._total_log_bytes = 0

    def terminate(self, dump_stack: bool) -> None:
        """Interrupt the guest and wait for its thread, which logs the stack if `dump_stack`."""
        with self._condition:
            self._should_stop = True
            self._should_dump_stack = dump_stack
            self._condition.notify_all()
        while self._thread.is_alive():  # a second epoch interrupts a stack dump that never ends
            self._host.engine.increment_epoch()
            self._thread.join(0.5)

    def _get_cpu_seconds(self) -> float:
        return (time.process_time() - self._start_cpu_seconds) / _SLOWDOWN_FACTOR

    def _run_guest(self, instance: Instance) -> None:
        """Run the harness in `instance` until it exits, traps or is interrupted, then close it."""
        try:
            instance.run_source("serve_requests()")
        except Exception as error:  # a trap, an exit, or an exception in a host function
            self._has_crashed = not self._should_stop and not isinstance(error, wasmtime.ExitTrap)
            if self._should_dump_stack or self._has_crashed:
                with suppress(wasmtime.Trap, wasmtime.WasmtimeError, _GuestInterruptedError):
                    self._notify_exited()  # the grader then calls `terminate`, to bound the dump
                    instance.dump_stack()
        finally:
            instance.close()
            self._notify_exited()

    def _notify_exited(self) -> None:
        with self._condition:
            self._has_exited = True
            self._condition.notify_all()

    def _notify_done(self, _data: memoryview) -> None:
        with self._condition:
            self._is_done = True
            self._condition.notify_all()

    def _wait_until(
        self, predicate: Callable[[], bool], timeout_seconds: float | None = None
    ) -> None:
        """Block the guest until `predicate` holds or `timeout_seconds` pass. Requires the lock.

        Raises _GuestInterruptedError if the job is terminated.
        """
        self._is_waiting = True
        self._condition.wait_for(lambda: self._should_stop or predicate(), timeout_seconds)
        self._is_waiting = False
        if self._should_stop:
            raise _GuestInterruptedError

    def _sleep(self, seconds: float) -> None:
        with self._condition:
            self._wait_until(lambda: False, min(seconds, threading.TIMEOUT_MAX))

    def _read_request(self, max_bytes: int) -> bytes:
        """Block until a request is queued, and return up to `max_bytes` of it."""
        with self._condition:
            self._wait_until(lambda: bool(self._request_buffer))
            data = bytes(self._request_buffer[:max_bytes])
            del self._request_buffer[:max_bytes]
        return data

    def _write_log(self, data: memoryview) -> None:
        """Append `data` to the log, or raise WasiError if that would exceed MAX_LOG_BYTES."""
        if self._total_log_bytes + len(data) > MAX_LOG_BYTES:
            raise WasiError(Errno.FBIG)
        with self._condition:
            self._total_log_bytes += len(data)
            self._log_buffer += data

    def _write_feature_report(self, data: memoryview) -> None:
        """Append as much of `data` as fits in _MAX_FEATURE_REPORT_BYTES."""
        remaining_bytes = _MAX_FEATURE_REPORT_BYTES - len(self._feature_reports)
        self._feature_reports += data[:remaining_bytes]
