"""Run the tasks of one submission, restarting its process after each timeout or crash."""

import re
import time
from collections.abc import Callable, Collection
from contextlib import suppress

from grader.engine.harness.execution_log import ExecutionLog, Termination, TerminationReason
from grader.engine.harness.protocol import (
    CALL,
    LOADED,
    OUT_OF_MEMORY,
    OUTPUT,
    REPLY,
    REWIND_POINT,
    STEP,
    SUBMISSION_FILENAME,
    LoadMode,
    Program,
    Task,
    encode_program_request,
    encode_tasks_request,
)
from grader.engine.plan import Plan
from grader.engine.sandbox.process import ProcessState, SandboxProcess

POLL_INTERVAL_SECONDS = 0.05
IDLE_TIME_FACTOR = 5  # code may sleep for this multiple of its CPU limit
# `LoadMode.ALL` ends after this many stopped statements, or this multiple of `load_seconds`.
_FULL_LOAD_LIMIT = 2
_LOAD_BUDGET_FACTOR = 16  # loading's part of a submission's budget, as a multiple of `load_seconds`
_MAX_SKIPPED_STEP_COUNT = 11
_UNKNOWN_STEP = -1  # stands for a termination during loading that no one statement caused
# Limits on the untrusted parts of a log.
_MAX_NUMBER_LENGTH = 9
_MAX_NAME_LENGTH = 200
_MAX_STACK_DUMP_BYTES = 2**16
_STACK_FRAME = re.compile(rb'^  File "([^"\n]+)", line (\d{1,9}) in ', re.M)

# Takes an answer's name and a log, and returns whether the log shows the answer to be correct.
CorrectnessCheck = Callable[[str, ExecutionLog], bool]


class Session:
    """Runs `plan` on `program`, in processes from `start_process` that contain `filenames`."""

    def __init__(
        self,
        start_process: Callable[[], SandboxProcess],
        plan: Plan,
        program: Program,
        filenames: Collection[str],
    ) -> None:
        self._start_process = start_process
        self._process: SandboxProcess | None = None
        self.plan = plan
        self.program = program
        self.filenames = filenames
        self.log = ExecutionLog()
        self.used_cpu_seconds: dict[tuple[str, int], float] = {}  # by `_get_time_limit_key`
        # By answer name: a step and its line. With more than one, several guesses could be tried.
        self.rewind_points: dict[str, tuple[int, int]] = {}
        # A process can forge its progress records, so the whole submission also has a budget.
        groups = {(task.name, task.group_index) for task in plan.practice_tasks + plan.hidden_tasks}
        task_seconds = sum(plan.time_limits[name] for name, _ in groups)
        self.remaining_seconds = task_seconds + _LOAD_BUDGET_FACTOR * plan.load_seconds

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *exception_info: object) -> None:
        if self._process:
            self._process.close()

    def run_task(self, task: Task) -> bytes | Termination:
        """Run the unscored `task`, and return its reply (empty if none) or its termination.

        The process is kept for the next task, so call this inside a `with` block.
        """
        self.log = ExecutionLog()
        self._run_tasks([task], is_public=False)
        termination = self.log.diagnostic_terminations.get(task.name)
        return termination or self.log.replies.get(task.id, b"")

    def run(self, is_correct: CorrectnessCheck) -> ExecutionLog:
        """Run the plan, retry answers that `is_correct` rejects, and return the log."""
        self._run_plan(is_correct)
        # The replies of these answers are incomplete until their isolated jobs have run.
        isolated_names = {job.task.name for job in self.plan.isolated_jobs}
        failed_names: dict[tuple[int, int], set[str]] = {}  # by rewind point
        for name, point in self.rewind_points.items():
            if name not in isolated_names and not is_correct(name, self.log):
                failed_names.setdefault(point, set()).add(name)
        for (step, line), names in failed_names.items():
            self._retry_before_step(step, line, names, is_correct)
        return self.log

    def _retry_before_step(
        self, step: int, line: int, names: set[str], is_correct: CorrectnessCheck
    ) -> None:
        """Run answers `names` with the file cut off before `step`, at `line`; keep correct ones."""
        plan = self.plan._replace(
            practice_tasks=[task for task in self.plan.practice_tasks if task.name in names],
            hidden_tasks=[task for task in self.plan.hidden_tasks if task.name in names],
            diagnostic_tasks=[],
        )
        program = self.program._replace(end_step=step)
        retry = Session(self._start_process, plan, program, self.filenames)
        retry.remaining_seconds = self.remaining_seconds
        retry._run_plan(is_correct)
        self.remaining_seconds = retry.remaining_seconds
        for name in names:
            if is_correct(name, retry.log):
                self.log.replace_replies(name, plan.tasks, retry.log)
                self.log.rewind_lines[name] = line

    def _run_plan(self, is_correct: CorrectnessCheck) -> None:
        """Run the practice tasks, then hidden tasks, then diagnostics where `is_correct` fails."""
        plan = self.plan
        with self:
            self._run_tasks(plan.practice_tasks, is_public=True)
            answered = {task.name for task in plan.practice_tasks if task.id in self.log.replies}
            hidden_tasks = [task for task in plan.hidden_tasks if task.name in answered]
            self._run_tasks(hidden_tasks, is_public=False)
            diagnostic_tasks = [
                task
                for task in plan.diagnostic_tasks
                if {task.name, task.dependent_name or task.name} <= answered
                and not is_correct(task.name, self.log)
            ]
            self._run_tasks(diagnostic_tasks, is_public=False)
            if self._process:
                self._process.terminate()

    def _run_tasks(self, tasks: list[Task], is_public: bool) -> None:
        """Run `tasks`, starting a new process after each termination.

        `is_public` says that no hidden input has been sent yet, so that whatever a process reports
        about loading may be shown to the student.
        """
        log = self.log
        while True:
            pending = [
                task for task in tasks if task.id not in log.replies and not log.is_cancelled(task)
            ]
            if not pending:
                return
            skipped_count = len(self.program.skipped_steps)
            if self.remaining_seconds <= 0 or skipped_count > _MAX_SKIPPED_STEP_COUNT:
                for task in pending:
                    log.record_termination(task, Termination(TerminationReason.BUDGET))
                return
            request = encode_tasks_request(pending)
            is_loading = self._process is None
            if self._process is None:
                self._process = self._start_process()
                program = self.program._replace(load_seconds=self.plan.load_seconds)
                request = encode_program_request(program) + request
            self._process.send(request)
            monitor = _ProcessMonitor(self, self._process, pending, is_loading, is_public)
            termination = monitor.wait()
            if termination is None:
                return
            self._process.close()
            self._process = None
            if task_in_progress := monitor.current_task:
                log.record_termination(task_in_progress, termination)
            else:
                self._skip_statement(monitor, termination, is_public)

    def _skip_statement(
        self, monitor: "_ProcessMonitor", termination: Termination, is_public: bool
    ) -> None:
        """Make later processes skip the statement that `monitor` saw end in `termination`."""
        step = int(monitor.step) if monitor.step.isdecimal() else _UNKNOWN_STEP
        self.program = self.program._replace(skipped_steps=(*self.program.skipped_steps, step))
        if monitor.has_load_timed_out or len(self.program.skipped_steps) >= _FULL_LOAD_LIMIT:
            self.program = self.program._replace(load_mode=LoadMode.REQUIRED)
        if is_public:
            self.log.statement_terminations[step] = termination
            self.log.required_only = self.program.load_mode == LoadMode.REQUIRED


class _ProcessMonitor:
    """Reads the log of `process` and enforces its time limits while it runs `tasks`."""

    def __init__(
        self,
        session: Session,
        process: SandboxProcess,
        tasks: list[Task],
        is_loading: bool,
        is_public: bool,
    ) -> None:
        self.step = ""  # the id of the running task, or the index of the running statement
        self.has_load_timed_out = False  # whether the file as a whole was too slow
        self._session = session
        self._process = process
        self._tasks = {task.id: task for task in tasks}
        self._is_loading = is_loading
        self._is_load_public = is_loading and is_public
        self._call_index = b"0"
        self._cpu_seconds = 0.0 if is_loading else process.get_cpu_seconds()
        self._step_start_seconds = self._cpu_seconds
        self._step_idle_seconds = 0.0
        self._initial_remaining_seconds = session.remaining_seconds
        self._partial_line = b""
        self._stack_dump = b""
        self._is_out_of_memory = False

    @property
    def current_task(self) -> Task | None:
        """The task that is running; None during loading."""
        return self._tasks.get(self.step)

    def wait(self) -> Termination | None:
        """Return None once the tasks are done; otherwise end the process and return the reason."""
        while True:
            start_time = time.monotonic()
            state = self._process.wait(POLL_INTERVAL_SECONDS)
            # Capped, so that time in which the machine is suspended does not count as sleep.
            elapsed_seconds = min(time.monotonic() - start_time, 2 * POLL_INTERVAL_SECONDS)
            self._read_records()
            if state is ProcessState.DONE:
                return None
            if state is ProcessState.EXITED:
                return self._terminate_process(TerminationReason.CRASH, dump_stack=False)
            self._update_time_usage(elapsed_seconds)
            if reason := self._check_time_limits():
                return self._terminate_process(reason, dump_stack=True)

    def _terminate_process(self, reason: TerminationReason, dump_stack: bool) -> Termination:
        """End the process, and return a Termination with `reason` unless memory ran out."""
        self._process.terminate(dump_stack=dump_stack)
        self._stack_dump += self._partial_line + self._process.read_log()
        if self._is_out_of_memory:
            reason = TerminationReason.MEMORY
        file, line = find_student_location(self._stack_dump, self._session.filenames)
        call_index = int(self._call_index) if self._call_index.isdigit() else 0
        return Termination(reason, file, line, call_index)

    def _update_time_usage(self, elapsed_seconds: float) -> None:
        """Charge the budget for the CPU or idle time used in the last `elapsed_seconds`."""
        cpu_seconds = self._process.get_cpu_seconds()
        idle_seconds = elapsed_seconds if self._process.is_waiting() else 0.0
        used_seconds = max(cpu_seconds - self._cpu_seconds, idle_seconds / IDLE_TIME_FACTOR)
        self._session.remaining_seconds -= used_seconds
        self._cpu_seconds = cpu_seconds
        self._step_idle_seconds += idle_seconds

    def _check_time_limits(self) -> TerminationReason | None:
        """Return the reason to terminate the process, or None if it is within every limit."""
        session = self._session
        limit_seconds = session.plan.load_seconds
        used_seconds = self._cpu_seconds - self._step_start_seconds
        if task := self.current_task:
            limit_seconds = session.plan.time_limits[task.name]
            used_seconds += session.used_cpu_seconds.get(_get_time_limit_key(task), 0.0)
        if used_seconds > limit_seconds:
            return TerminationReason.CPU_TIMEOUT
        if self._step_idle_seconds > IDLE_TIME_FACTOR * limit_seconds:
            return TerminationReason.IDLE_TIMEOUT
        if self._is_loading and session.program.load_mode == LoadMode.ALL:
            load_seconds_used = self._initial_remaining_seconds - session.remaining_seconds
            if load_seconds_used > _FULL_LOAD_LIMIT * session.plan.load_seconds:
                self.step = ""  # the running statement is not the cause, so it is not skipped
                self.has_load_timed_out = True
                return TerminationReason.CPU_TIMEOUT
        return TerminationReason.BUDGET if session.remaining_seconds <= 0 else None

    def _read_records(self) -> None:
        """Handle the complete lines that the process has logged since the last call."""
        *lines, self._partial_line = (self._partial_line + self._process.read_log()).split(b"\n")
        for line in lines:
            kind, _, fields = line.partition(b" ")
            if kind == CALL:
                self._call_index = fields[:_MAX_NUMBER_LENGTH]
                continue
            encoded_name, _, payload = fields.partition(b" ")
            name = encoded_name[:_MAX_NAME_LENGTH].decode("utf-8", "replace")
            is_record = self._handle_record(kind, name, payload)
            if not is_record and len(self._stack_dump) < _MAX_STACK_DUMP_BYTES:
                self._stack_dump += line + b"\n"

    def _handle_record(self, kind: bytes, name: str, payload: bytes) -> bool:
        """Apply the log record `kind name payload`; return False if it is not valid now."""
        is_statement = self._is_loading and len(name) <= _MAX_NUMBER_LENGTH
        if kind == REPLY and name in self._tasks:
            self._session.log.replies.setdefault(name, payload)
        elif kind == STEP and (name in self._tasks or is_statement):
            self._begin_step(name, payload)
        elif kind == REWIND_POINT and self._is_loading and self._is_load_public:
            with suppress(ValueError):
                self._add_rewind_point(name, payload)
        elif kind == LOADED:
            self._is_loading = False
            if self._is_load_public:
                self._session.log.load_payload = payload
        elif kind == OUTPUT and self._session.program.captures_output:
            key = (self.step if self.current_task else "", name)
            self._session.log.output_records.setdefault(key, (self._call_index, payload))
        elif kind == OUT_OF_MEMORY:
            self._is_out_of_memory = True
        else:
            return False
        return True

    def _begin_step(self, step: str, payload: bytes) -> None:
        """Start timing `step` at the CPU time in `payload`, and charge the task that has ended."""
        try:
            cpu_seconds = float(payload)
        except ValueError:
            return
        if task := self.current_task:
            totals = self._session.used_cpu_seconds
            key = _get_time_limit_key(task)
            totals[key] = totals.get(key, 0.0) + max(0.0, cpu_seconds - self._step_start_seconds)
        self.step = step
        self._step_start_seconds = cpu_seconds
        self._step_idle_seconds = 0.0
        self._call_index = b"0"

    def _add_rewind_point(self, name: str, payload: bytes) -> None:
        """Store `payload`'s step and line for answer `name`. Raises ValueError if malformed."""
        step, line = map(int, payload[: 2 * (_MAX_NUMBER_LENGTH + 1)].split())
        plan = self._session.plan
        is_rewindable = name in plan.functions or name in plan.data_dependent_variables
        if is_rewindable and step > 0:
            self._session.rewind_points.setdefault(name, (step, line))


def find_student_location(stack_dump: bytes, filenames: Collection[str]) -> tuple[str, int]:
    """Return the innermost line of the main file or of `filenames` in `stack_dump`, or ("", 0)."""
    for encoded_path, line in _STACK_FRAME.findall(stack_dump[: 2 * _MAX_STACK_DUMP_BYTES]):
        path = encoded_path.decode("utf-8", "replace").replace("\\", "/")
        if path == SUBMISSION_FILENAME:
            return "", int(line)
        for filename in filenames:
            if path == filename or path.endswith(f"/scratch/{filename}"):
                return filename, int(line)
    return "", 0


def _get_time_limit_key(task: Task) -> tuple[str, int]:
    """Return the key that `task` shares with the tasks that count against the same time limit.

    A group's practice and hidden cases share one limit. Each diagnostic task has its own.
    """
    return (task.name if task.stage.is_scored else task.id), task.group_index
