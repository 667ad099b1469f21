"""Run a sample program in the fork server, so that no child pays the cost of a first use.

Most of a child's time is spent on copy-on-write faults, for pages that it is the first to modify.
"""

import io
import sys

import numpy as np

from grader.engine.harness import child
from grader.engine.harness.arguments import pack_arguments, serialize_inputs
from grader.engine.harness.protocol import (
    Program,
    Stage,
    Task,
    TaskKind,
    encode_program_request,
    encode_tasks_request,
    read_request,
)
from grader.model.call_spec import CallSpec

# The last two statements exercise the handling of an exception and of a syntax error.
_SAMPLE_SOURCE = """
import numpy as np
def sample(M, v):
    for method in (np.linalg.inv, np.linalg.pinv, np.linalg.qr, np.linalg.eigh, np.linalg.norm):
        method(M)
    for method in (np.linalg.solve, np.linalg.lstsq, np.outer, np.dot, np.subtract):
        method(M, v)
    return np.column_stack([np.ones(3), np.exp(v) * v.sum(), M.T @ v]).tolist()
sample(missing)
def incomplete(
"""
_RUN_COUNT = 8  # Python specializes bytecode after it has run a few times


def run_sample_program(log_descriptor: int) -> None:
    """Load and call the sample program through the harness, which logs to `log_descriptor`."""
    calls = [(pack_arguments({"M": np.eye(3), "v": np.arange(size)}), 100) for size in (3, 3.0, 4)]
    inputs = serialize_inputs(tuple(CallSpec(["M", "v"])), calls)
    task = Task(Stage.PRACTICE, TaskKind.CALLS, "sample", inputs)
    program = Program(
        _SAMPLE_SOURCE,
        "sample.py",
        is_notebook=False,
        has_helpers=False,
        functions=("sample",),
        variables=(),
    )
    for _ in range(_RUN_COUNT):
        stream = io.BytesIO(encode_program_request(program) + encode_tasks_request([task]))
        requests = iter([read_request(stream), read_request(stream), None])
        child.handle_requests(requests.__next__, lambda: None, log_descriptor)
    del sys.modules["submission"]
