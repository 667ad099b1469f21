"""The messages between the grader and a student process.

A request is one line of JSON, followed by the inputs of its tasks. The process responds by
appending records to a log, one `KIND name payload` per line. Student code can forge any record.
"""

import json
from collections.abc import Iterable
from enum import Enum, IntEnum
from typing import IO, NamedTuple

SUBMISSION_FILENAME = "<submission>"  # the main file is compiled under this name
# The values of `Program.service`.
PROXY_SERVICE = "proxies"  # load the program as far as the tests ask, and serve their requests
TEST_SERVICE = "tests"  # run an instructor's tests, and no program
# It implements both. Only a process that needs it preloads it, since it would slow every start.
SERVICE_MODULE = "grader.engine.harness.message_service"
MAX_LOG_BYTES = 8 * 2**20
MAX_OUTPUT_LENGTH = 4000  # of what is captured from the load, and from each task

# The kinds of log record. A step is the index of a top-level statement.
STEP = b"S"  # name: the step or task id that starts; payload: the CPU time
LOADED = b"L"  # the file has run; payload: JSON with its definitions and failed statements
REWIND_POINT = b"E"  # name: an answer; payload: a step that may have broken it, and its line
CALL = b"C"  # name: the index of the call or edit that starts within the current task
REPLY = b"R"  # name: a task id; payload: JSON with the task's results
OUTPUT = b"O"  # name: an offset in the output of the load or task; payload: a JSON string
OUT_OF_MEMORY = b"M"  # a stack frame follows, and the process exits

# The commands with which a fork server is told to end its child.
KILL = b"K"
DUMP_STACK = b"D"
AWAIT = b"A"


class Stage(str, Enum):
    """The purpose of a task's replies."""

    PRACTICE = "practice"
    HIDDEN = "hidden"
    PROBES = "probes"  # detect an ignored argument
    HELPER = "helper"  # allow follow-through credit
    EDITS = "edits"  # locate the faulty line

    @property
    def is_scored(self) -> bool:
        """Whether the stage runs the exercise's own test cases."""
        return self in (Stage.PRACTICE, Stage.HIDDEN)


class TaskKind(str, Enum):
    """What a task does in the student's namespace."""

    CALLS = "calls"  # call a function
    VARIABLE = "variable"  # read a variable
    CURVE = "curve"  # evaluate the curve of the assignment's plot
    EDITS = "edits"  # call edited copies of a function


class Task(NamedTuple):
    """One unit of work for a student process, about the function or variable `name`."""

    stage: Stage
    kind: TaskKind
    name: str
    inputs: bytes = b""  # deserialized only if `name` is defined
    dependent_name: str = ""  # the function whose follow-through credit needs these results
    group_index: int = 0  # each group of cases has its own time limit, and depends on group 0

    @property
    def id(self) -> str:
        """The task's name in the log."""
        return format_task_id(self.stage, self.dependent_name or self.name, self.group_index)


def format_task_id(stage: Stage, exercise_id: str, group_index: int = 0) -> str:
    """Return the log name of the task that runs group `group_index` of `exercise_id` in `stage`."""
    task_id = stage + ":" + exercise_id
    return f"{task_id}:{group_index}" if group_index else task_id


class LoadMode(IntEnum):
    """Which top-level statements of a file are run."""

    ALL = 0
    REQUIRED = 1  # those that the answers may depend on, within the loader's time budget


class Program(NamedTuple):
    """A submission's main file, and the options for loading it."""

    source: str
    path: str  # relative to the working directory
    is_notebook: bool
    has_helpers: bool  # whether the working directory contains other files
    functions: tuple[str, ...]  # the names of the answers that are called
    variables: tuple[str, ...]  # the names of the answers that are read
    skipped_steps: tuple[int, ...] = ()  # those in which an earlier process was terminated
    load_mode: int = LoadMode.ALL
    load_seconds: float = float("inf")  # the CPU limit that the grader enforces on one statement
    end_step: int = 0  # if not 0, run only the steps before it, and revert none of their effects
    service: str = ""  # if not empty, the process exchanges messages instead of running tasks
    captures_output: bool = False  # what it prints is logged, and not discarded


def encode_program_request(program: Program) -> bytes:
    """Return the request that makes a process load `program`."""
    return json.dumps({"program": program}).encode() + b"\n"


def encode_tasks_request(tasks: Iterable[Task]) -> bytes:
    """Return the request that makes a process run `tasks`: a header line, then their inputs."""
    tasks = list(tasks)
    headers = [
        [task.stage, task.kind, task.name, len(task.inputs), task.dependent_name, task.group_index]
        for task in tasks
    ]
    header_line = json.dumps({"tasks": headers}).encode() + b"\n"
    return b"".join([header_line, *(task.inputs for task in tasks)])


def read_request(stream: IO[bytes]) -> Program | list[Task]:
    """Read and return the next request in `stream`. Raises ValueError at the end of the stream."""
    request = json.loads(stream.readline())
    if fields := request.get("program"):
        return Program._make(tuple(field) if type(field) is list else field for field in fields)
    return [
        Task(Stage(stage), TaskKind(kind), name, stream.read(size), dependent_name, group_index)
        for stage, kind, name, size, dependent_name, group_index in request["tasks"]
    ]
