"""Relay the messages between a test process and a student's process, and enforce their limits."""

import json
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from grader.engine.harness import protocol
from grader.engine.harness.execution_log import OutputRecords, Termination, TerminationReason
from grader.engine.harness.protocol import LoadMode, Program, Stage, Task, TaskKind
from grader.engine.harness.proxies import channel
from grader.engine.harness.testing import script as events
from grader.engine.sandbox.process import ProcessState, SandboxProcess
from grader.engine.sandbox.session import (
    IDLE_TIME_FACTOR,
    POLL_INTERVAL_SECONDS,
    find_student_location,
)
from grader.errors import SandboxError

# The limits of one test. A test that needed more of the reference gets a multiple of that.
MAX_MESSAGE_COUNT = 100_000
MAX_TRANSFERRED_BYTES = 2**29
# Copying values is not the student's work, so it extends both processes' CPU limits.
_SECONDS_PER_MESSAGE = 2e-4
_SECONDS_PER_BYTE = 2e-8
_TEST_TIME_FACTOR = 5  # the test process's CPU limit, as a multiple of the student's
_FULL_LOAD_FACTOR = 2  # `LoadMode.ALL` ends after this multiple of `load_seconds`
_LOAD_BUDGET_FACTOR = 16
_LOG_RESET_BYTES = 2**21
_MAX_STACK_DUMP_BYTES = 2**16


class Interruption(NamedTuple):
    """Why a conversation ended early, and in which step."""

    termination: Termination
    step_id: str  # of a test or a setup statement; "" while the student's file was loading
    statement_index: int = -1  # the student's top-level statement, if that one was at fault
    is_in_test_process: bool = False


class _ProcessStoppedError(Exception):
    """The process of `endpoint` must end for `reason`."""

    def __init__(self, endpoint: "_Endpoint", reason: TerminationReason) -> None:
        self.endpoint = endpoint
        self.reason = reason


class _Endpoint:
    """The messages and the clock of `process`. `handle_record` gets its other log records."""

    def __init__(
        self, process: SandboxProcess, handle_record: Callable[[bytes, bytes, bytes], bool]
    ) -> None:
        self.process = process
        self._handle_record = handle_record
        self._partial_line = b""
        self._log_byte_count = 0
        self._chunks: list[bytes] = []
        self._last_kind = b""
        self.stack_dump = b""
        self.start_seconds = process.get_cpu_seconds()
        self.idle_seconds = 0.0

    def restart_clock(self) -> None:
        self.start_seconds, self.idle_seconds = self.process.get_cpu_seconds(), 0.0

    def send_message(self, message: bytes) -> None:
        task = Task(Stage.PRACTICE, TaskKind.CALLS, "", message)
        self.process.send(protocol.encode_tasks_request([task]))

    def receive_message(self, check_limits: Callable[["_Endpoint"], None]) -> bytes | None:
        """Return the next message, or None if the process is done without one.

        Calls `check_limits` at every poll. Raises _ProcessStoppedError if the process has ended.
        """
        while True:
            start_time = time.monotonic()
            state = self.process.wait(POLL_INTERVAL_SECONDS)
            self._read_records()
            if state is ProcessState.EXITED:
                raise _ProcessStoppedError(self, TerminationReason.CRASH)
            if state is ProcessState.RUNNING:
                if self.process.is_waiting():
                    elapsed_seconds = time.monotonic() - start_time
                    self.idle_seconds += min(elapsed_seconds, 2 * POLL_INTERVAL_SECONDS)
                check_limits(self)
                continue
            if self._log_byte_count > _LOG_RESET_BYTES:
                self.process.reset_log()
                self._log_byte_count = 0
            kind, self._last_kind = self._last_kind, b""
            if kind != channel.CHUNK:
                chunks, self._chunks = self._chunks, []
                return b"".join(chunks) if kind else None
            check_limits(self)
            self.send_message(b"")

    def _add_stack_line(self, line: bytes) -> None:
        if len(self.stack_dump) < _MAX_STACK_DUMP_BYTES:
            self.stack_dump += line[:_MAX_STACK_DUMP_BYTES] + b"\n"

    def _read_records(self) -> None:
        """Handle the complete lines that the process has logged since the last call."""
        data = self.process.read_log()
        self._log_byte_count += len(data)
        *lines, self._partial_line = (self._partial_line + data).split(b"\n")
        for line in lines:
            kind, _, fields = line.partition(b" ")
            name, _, payload = fields.partition(b" ")
            if kind in (channel.MESSAGE, channel.CHUNK) and not self._last_kind:
                self._last_kind = kind
                self._chunks.append(payload)
            elif not self._handle_record(kind, name, payload):
                self._add_stack_line(line)
        chunk_limit = channel.MAX_MESSAGE_BYTES // channel.CHUNK_LENGTH
        if len(self._chunks) > chunk_limit or len(self._partial_line) > protocol.MAX_LOG_BYTES:
            raise _ProcessStoppedError(self, TerminationReason.MEMORY)


class Conversation:
    """One run of the tests in `test_process` against `program` in `student_process`.

    `time_limits` and `message_limits` are by test id. `filenames` are the student's helper files.
    """

    def __init__(
        self,
        test_process: SandboxProcess,
        student_process: SandboxProcess,
        program: Program,
        time_limits: Mapping[str, float],
        message_limits: Mapping[str, int],
        filenames: Collection[str],
    ) -> None:
        self._tests = _Endpoint(test_process, self._handle_test_record)
        self._student = _Endpoint(student_process, self._handle_student_record)
        self._program = program
        self._time_limits = time_limits
        self._message_limits = message_limits
        self._filenames = filenames
        self._step_id = ""
        self._statement_index = -1
        self._message_count = self._byte_count = 0
        self._load_seconds_used = self._resume_seconds = 0.0
        self._is_loading = True
        self._is_finished = self._is_out_of_memory = False
        self.events: list[tuple[str, Any]] = []  # the outcomes and profiles, from the test process
        self.message_counts: dict[str, int] = {}  # by step id
        self.cpu_seconds: dict[str, float] = {}  # the student's, by step id
        self.load_payload = b"{}"
        self.output_records: OutputRecords = {}

    def run(self, test_request: Any, student_settings: Any) -> Interruption | None:
        """Run `test_request` to its end and return None, or else return what interrupted it."""
        tests, student = self._tests, self._student
        test_program = Program("", "", False, False, (), (), service=protocol.TEST_SERVICE)
        tests.process.send(protocol.encode_program_request(test_program))
        tests.send_message(json.dumps(test_request).encode())
        student_program = self._program._replace(service=protocol.PROXY_SERVICE)
        student.process.send(protocol.encode_program_request(student_program))
        student.send_message(json.dumps(student_settings).encode())
        try:
            self._receive_reply()
            next_check_time = time.monotonic() + POLL_INTERVAL_SECONDS
            while (message := tests.receive_message(self._check_limits)) is not None:
                student.send_message(message)
                reply = self._receive_reply()
                self._count_messages(len(message) + len(reply))
                if time.monotonic() > next_check_time:  # quick replies never reach a poll
                    next_check_time = time.monotonic() + POLL_INTERVAL_SECONDS
                    self._check_limits(student)
                    self._check_limits(tests)
                tests.send_message(reply)
        except _ProcessStoppedError as error:
            return self._stop_process(error.endpoint, error.reason)
        if not self._is_finished:
            raise SandboxError("The process that runs the tests stopped unexpectedly.")
        return None

    def _receive_reply(self) -> bytes:
        reply = self._student.receive_message(self._check_limits)
        if reply is None:
            raise _ProcessStoppedError(self._student, TerminationReason.CRASH)
        return reply

    def _count_messages(self, byte_count: int) -> None:
        """Count a request and its reply, of `byte_count` bytes together, against the limits."""
        self._message_count += 1
        self._byte_count += byte_count
        is_too_many = self._message_count > self._message_limits.get(
            self._step_id, MAX_MESSAGE_COUNT
        )
        if is_too_many or self._byte_count > MAX_TRANSFERRED_BYTES:
            raise _ProcessStoppedError(self._student, TerminationReason.CPU_TIMEOUT)

    def _begin_step(self, step_id: str) -> None:
        """Charge the step that has ended, and start `step_id`; "" loads the student's file."""
        cpu_seconds = self._student.process.get_cpu_seconds()
        if self._is_loading:
            self._load_seconds_used += cpu_seconds - self._resume_seconds
        else:
            self.message_counts[self._step_id] = self._message_count
            used_seconds = cpu_seconds - self._student.start_seconds
            self.cpu_seconds[self._step_id] = used_seconds - self._get_copying_seconds()
        self._step_id, self._is_loading = step_id, not step_id
        self._message_count = self._byte_count = 0
        self._statement_index = -1
        self._resume_seconds = self._student.start_seconds = cpu_seconds
        self._student.idle_seconds = 0.0
        self._tests.restart_clock()

    def _get_copying_seconds(self) -> float:
        return self._message_count * _SECONDS_PER_MESSAGE + self._byte_count * _SECONDS_PER_BYTE

    def _check_limits(self, endpoint: _Endpoint) -> None:
        """Raise _ProcessStoppedError if the process of `endpoint` has exceeded a time limit."""
        load_seconds = self._program.load_seconds
        limit_seconds = self._time_limits.get(self._step_id, load_seconds)
        if endpoint is self._tests:
            limit_seconds = _TEST_TIME_FACTOR * max(limit_seconds, load_seconds)
        cpu_seconds = endpoint.process.get_cpu_seconds()
        if cpu_seconds - endpoint.start_seconds > limit_seconds + self._get_copying_seconds():
            raise _ProcessStoppedError(endpoint, TerminationReason.CPU_TIMEOUT)
        if endpoint.idle_seconds > IDLE_TIME_FACTOR * limit_seconds:
            raise _ProcessStoppedError(endpoint, TerminationReason.IDLE_TIMEOUT)
        if self._is_loading and endpoint is self._student:
            is_full_load = self._program.load_mode == LoadMode.ALL
            factor = _FULL_LOAD_FACTOR if is_full_load else _LOAD_BUDGET_FACTOR
            if self._load_seconds_used + cpu_seconds - self._resume_seconds > factor * load_seconds:
                self._statement_index = -1  # the running statement is not the cause
                raise _ProcessStoppedError(endpoint, TerminationReason.BUDGET)

    def _handle_test_record(self, kind: bytes, name: bytes, payload: bytes) -> bool:
        """Apply an event of the test process; return False if `kind` is not that of an event."""
        if kind != channel.EVENT:
            return False
        event, value = name.decode(), json.loads(payload)
        if event in (events.STEP_EVENT, events.RESUME_EVENT, events.FINISHED_EVENT):
            self._begin_step(value or "")
            self._is_finished = event == events.FINISHED_EVENT
        else:
            self.events.append((event, value))
        return True

    def _handle_student_record(self, kind: bytes, name: bytes, payload: bytes) -> bool:
        """Apply an untrusted record of the student's process; return False if it is not one."""
        if kind == protocol.STEP and self._is_loading and name.isdigit() and len(name) < 10:
            self._statement_index = int(name)
            # A forged time only moves this statement's limit, within the measured load budget.
            with suppress(ValueError):
                cpu_seconds = self._student.process.get_cpu_seconds()
                self._student.start_seconds = min(cpu_seconds, float(payload))
        elif kind == protocol.LOADED:
            self.load_payload = payload
        elif kind == protocol.OUTPUT and self._program.captures_output:
            if len(self.output_records) <= protocol.MAX_OUTPUT_LENGTH:
                self.output_records.setdefault(
                    ("", name[:9].decode("ascii", "replace")), (b"0", payload)
                )
        elif kind == protocol.OUT_OF_MEMORY:
            self._is_out_of_memory = True
        else:
            return False
        return True

    def _stop_process(self, endpoint: _Endpoint, reason: TerminationReason) -> Interruption:
        """End the process of `endpoint`, and return the interruption for `reason`."""
        endpoint.process.terminate(dump_stack=reason is not TerminationReason.CRASH)
        if endpoint is self._tests:
            if not self._step_id:
                details = (endpoint.stack_dump + endpoint.process.read_log())[-300:]
                raise SandboxError(f"The process that runs the tests stopped: {details!r}")
            return Interruption(Termination(reason), self._step_id, is_in_test_process=True)
        stack_dump = endpoint.stack_dump + endpoint.process.read_log()[-_MAX_STACK_DUMP_BYTES:]
        reason = TerminationReason.MEMORY if self._is_out_of_memory else reason
        termination = Termination(reason, *find_student_location(stack_dump, self._filenames))
        return Interruption(termination, self._step_id, self._statement_index)
