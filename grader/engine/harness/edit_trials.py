"""Run edited copies of a student's definitions. The grader compares the results."""

import json
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from grader.engine.harness.arguments import PackedArguments, deserialize_inputs
from grader.engine.harness.calls import Reply, call_function
from grader.engine.harness.failures import StudentFileResolver
from grader.engine.harness.protocol import SUBMISSION_FILENAME, Task
from grader.engine.harness.statements import compile_statement
from grader.model.call_spec import CallSpec

_COUNTER_NAME = "__turn__"
# The source comes from `ast.unparse`, which puts each header on a line of its own.
_BLOCK_HEADER = re.compile(r"^( *)(?:while|for|def) .*:$", re.M)
# A step is one loop iteration or one function call.
_MAX_TOTAL_STEP_COUNT = 100_000
_MAX_BASELINE_STEP_COUNT = 5000
_BASELINE_FACTOR = 3  # an edit may take this many times the steps of the unedited code
_SIZE_CHECK_INTERVAL = 4
_MAX_SEQUENCE_LENGTH = 20_000
_MAX_ARRAY_SIZE = 200_000
_MAX_INTEGER_BITS = 4000


class _Unit(NamedTuple):
    """A top-level statement that edits apply to."""

    file: str
    source: str
    suffix: str  # runs after `source`
    is_definition: bool


class _Splice(NamedTuple):
    """An edit that replaces `source[start:end]` of one unit."""

    unit_index: int
    start: int
    end: int
    replacement: str
    prefix: str  # runs before the edited source


class _StepLimitExceeded(BaseException):
    """Raised at every step past the limit, so that no `except` clause can keep a loop running."""


class _StepCounter:
    """Limits the number of loop iterations and calls in instrumented code."""

    def __init__(self) -> None:
        self.remaining = 0

    def count_step(self) -> None:
        """Count one step of the calling frame. Raises _StepLimitExceeded if none remains."""
        self.remaining -= 1
        if self.remaining < 0:
            raise _StepLimitExceeded
        # A value that doubles at each step would exhaust memory within a few dozen steps.
        if self.remaining % _SIZE_CHECK_INTERVAL == 0:
            for value in sys._getframe(1).f_locals.values():
                if _is_oversized(value):
                    self.remaining = -1


def _is_oversized(value: Any) -> bool:
    """Return whether `value` is an integer, array or sequence above its size limit."""
    value_type = type(value)
    if value_type is int:
        return bool(value.bit_length() > _MAX_INTEGER_BITS)
    if value_type is np.ndarray:
        return bool(value.size > _MAX_ARRAY_SIZE)
    return value_type in (list, tuple, str) and len(value) > _MAX_SEQUENCE_LENGTH


def run_edit_trials(
    task: Task,
    namespace: dict[str, Any],
    resolve_file: StudentFileResolver,
    on_edit: Callable[[int], object],
) -> list[Reply]:
    """Run each edit in `task` in `namespace`, after passing its index to `on_edit`.

    Returns one reply, whose `tried` is the list of distinct results and one row per edit. A row
    has, for each finished call, the index of its result, or None if the call wrongly raised or
    wrongly did not.
    """
    return [_EditRunner(task, namespace, resolve_file).run(on_edit)]


class _EditRunner:
    """Runs the edits of one task."""

    def __init__(
        self, task: Task, namespace: dict[str, Any], resolve_file: StudentFileResolver
    ) -> None:
        units, splices, spec_fields, calls, step_limit = deserialize_inputs(task.inputs)
        self._answer_name = task.name
        self._namespace = namespace
        self._resolve_file = resolve_file
        self._units = [_Unit(*unit) for unit in units]
        self._splices = [_Splice(*splice) for splice in splices]
        self._is_function = bool(spec_fields)
        self._spec = CallSpec(*spec_fields or ())
        self._calls: list[tuple[PackedArguments, int, bool]] = calls
        self._step_limit: int = step_limit  # for one call
        self._remaining_total_steps = _MAX_TOTAL_STEP_COUNT
        self._counter = _StepCounter()
        self._unit_globals = [
            _find_module_globals(unit.file, namespace, resolve_file) for unit in self._units
        ]
        self._result_indices: dict[str, int] = {}  # by the result's JSON

    def run(self, on_edit: Callable[[int], object]) -> Reply:
        """Return the reply that `run_edit_trials` describes, passing each index to `on_edit`."""
        self._measure_baseline()
        scopes = {id(scope): scope for scope in (self._namespace, *self._unit_globals)}
        snapshots = [(scope, dict(scope)) for scope in scopes.values()]
        rows: list[list[int | None]] = [[] for _ in self._splices]
        for edit_index, splice in enumerate(self._splices):
            if self._remaining_total_steps <= 0:
                break
            on_edit(edit_index)
            with suppress(BaseException):  # an edit may not compile, or may exhaust memory
                self._try_edit(splice, rows[edit_index])
            for scope, snapshot in snapshots:
                scope.clear()
                scope.update(snapshot)
        return {"tried": [list(map(json.loads, self._result_indices)), rows]}

    def _measure_baseline(self) -> None:
        """Instrument the unedited definitions, and raise the step limit to fit their first call."""
        for unit_index, unit in enumerate(self._units):
            if unit.is_definition:
                with suppress(BaseException):
                    self._execute_unit(unit_index, unit.source)
        arguments, max_entry_count, _ = self._calls[0]
        with suppress(BaseException):
            self._call_answer(arguments, max_entry_count, _MAX_BASELINE_STEP_COUNT)
            if self._counter.remaining >= 0:
                step_count = _MAX_BASELINE_STEP_COUNT - self._counter.remaining
                self._step_limit = max(self._step_limit, _BASELINE_FACTOR * step_count)

    def _try_edit(self, splice: _Splice, row: list[int | None]) -> None:
        """Apply `splice`, and append to `row` until the calls end or one exceeds the step limit."""
        source = self._units[splice.unit_index].source
        edited_source = source[: splice.start] + splice.replacement + source[splice.end :]
        self._execute_unit(splice.unit_index, splice.prefix + edited_source)
        for arguments, max_entry_count, should_raise in self._calls:
            reply = self._call_answer(arguments, max_entry_count, self._step_limit)
            self._remaining_total_steps -= self._step_limit - self._counter.remaining
            if self._counter.remaining < 0:
                return
            if ("error" in reply) == should_raise:
                indices = self._result_indices
                row.append(indices.setdefault(json.dumps(reply), len(indices)))
            else:
                row.append(None)

    def _execute_unit(self, unit_index: int, source: str) -> None:
        """Instrument `source` and execute it in place of unit `unit_index`."""
        scope = self._unit_globals[unit_index]
        old_values = {} if scope is self._namespace else dict(scope)
        self._counter.remaining = _MAX_BASELINE_STEP_COUNT
        scope[_COUNTER_NAME] = self._counter.count_step
        source = _BLOCK_HEADER.sub(_append_counter_call, source + self._units[unit_index].suffix)
        exec(compile_statement(source, SUBMISSION_FILENAME, 1), scope)
        # The main file may have imported the replaced objects from a helper module.
        new_values = {
            id(old): scope[name] for name, old in old_values.items() if scope[name] is not old
        }
        if new_values:
            for name, value in list(self._namespace.items()):
                self._namespace[name] = new_values.get(id(value), value)

    def _call_answer(
        self, arguments: PackedArguments, max_entry_count: int, step_limit: int
    ) -> Reply:
        """Return the answer's reply for `arguments`, allowing it `step_limit` steps."""
        self._counter.remaining = step_limit
        answer = self._namespace.get(self._answer_name)
        function = answer if self._is_function else lambda: answer
        return call_function(function, self._spec, arguments, max_entry_count, self._resolve_file)


def _append_counter_call(header: re.Match[str]) -> str:
    """Return the matched `header` line, followed by an indented call of the step counter."""
    return f"{header[0]}\n{header[1]}    {_COUNTER_NAME}()"


def _find_module_globals(
    file: str, namespace: dict[str, Any], resolve_file: StudentFileResolver
) -> dict[str, Any]:
    """Return the globals of the module loaded from the student's `file`, or else `namespace`."""
    if file:
        for module in list(sys.modules.values()):
            module_globals: dict[str, Any] = getattr(module, "__dict__", {})
            if resolve_file(module_globals.get("__file__") or "") == file:
                return module_globals
    return namespace
