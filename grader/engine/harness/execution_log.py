"""The replies and terminations of a submission's processes. Payloads are not validated yet."""

from collections.abc import Iterable
from enum import Enum
from typing import TYPE_CHECKING, NamedTuple

from grader.engine.harness.protocol import Stage, Task, format_task_id

# The call index and payload of each OUTPUT record, by task id ("" for the load) and offset.
OutputRecords = dict[tuple[str, str], tuple[bytes, bytes]]

if TYPE_CHECKING:
    from grader.engine.suites.results import SuiteLog


class TerminationReason(Enum):
    """Why a process ended before it had finished its tasks."""

    CPU_TIMEOUT = "time"
    IDLE_TIMEOUT = "waiting"
    MEMORY = "memory"
    CRASH = "crash"
    BUDGET = "budget"  # the whole submission used up its time


class Termination(NamedTuple):
    """Why a process ended early, and the student's file and line at that moment."""

    reason: TerminationReason
    file: str = ""
    line: int = 0
    call_index: int = 0  # reported only for tasks whose inputs are not hidden


class ExecutionLog:
    """Everything that the processes of one submission reported."""

    def __init__(self) -> None:
        self.load_payload = b"{}"
        self.output_records: OutputRecords = {}
        self.suite_log: SuiteLog | None = None  # the results of ordinary tests
        # By task id.
        self.replies: dict[str, bytes] = {}
        # Of scored tasks, by answer name and group index.
        self.terminations: dict[tuple[str, int], Termination] = {}
        # Of unscored tasks, by answer name.
        self.diagnostic_terminations: dict[str, Termination] = {}
        # Of top-level statements, by step.
        self.statement_terminations: dict[int, Termination] = {}
        # Whether terminations during loading left the program in `LoadMode.REQUIRED`.
        self.required_only = False
        # By answer name: the line before which the file was cut off to grade that answer.
        self.rewind_lines: dict[str, int] = {}

    def get_reply(self, stage: Stage, exercise_id: str, group_index: int = 0) -> bytes | None:
        """Return the reply for group `group_index` of `exercise_id` in `stage`, or None."""
        return self.replies.get(format_task_id(stage, exercise_id, group_index))

    def record_termination(self, task: Task, termination: Termination) -> None:
        """Store `termination` as the outcome of `task`."""
        if task.stage.is_scored:
            self.terminations[task.name, task.group_index] = termination
        else:
            self.diagnostic_terminations[task.name] = termination

    def replace_replies(self, name: str, tasks: Iterable[Task], other_log: "ExecutionLog") -> None:
        """Copy the replies to answer `name`'s `tasks` from `other_log`; clear its terminations."""
        for task in tasks:
            if task.name == name and task.id in other_log.replies:
                self.replies[task.id] = other_log.replies[task.id]
        self.terminations = {
            key: termination for key, termination in self.terminations.items() if key[0] != name
        }

    def is_cancelled(self, task: Task) -> bool:
        """Return whether an earlier termination rules out running `task`."""
        if task.name in self.diagnostic_terminations and not task.stage.is_scored:
            return True
        terminations = self.terminations
        return (task.name, 0) in terminations or (task.name, task.group_index) in terminations
