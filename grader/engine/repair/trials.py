"""Run edited code in a student's process, which receives only inputs, and judge the results."""

import json
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from grader.engine.harness.arguments import serialize_inputs
from grader.engine.harness.execution_log import Termination, TerminationReason
from grader.engine.harness.protocol import Stage, Task, TaskKind
from grader.engine.judge.checks import BrokenCheckError
from grader.engine.judge.comparison import judge_case
from grader.engine.judge.replies import MALFORMED_REPLY_ERRORS, decode_call_result
from grader.engine.plan import pack_case_arguments
from grader.engine.repair.target import RepairTarget
from grader.engine.repair.units import Edit
from grader.engine.sandbox.session import Session
from grader.model.calls import CallResult
from grader.model.exercises import Case, CodeExercise
from grader.model.values import count_entries

# The cost of terminated processes that one search may incur. A crash costs 1.
_TERMINATION_BUDGET = 6
_TIMEOUT_COST = 3
MAX_TASK_EDIT_COUNT = 200  # the edits of one task share a step limit and a CPU limit

PassFlags = tuple[bool, ...]  # one for each case
_Call = tuple[
    dict[str, Any], int, bool
]  # the arguments, the entry limit, and whether it must raise


class Trial(NamedTuple):
    """The outcome of `edit` on each of some cases."""

    edit: Edit
    pass_flags: PassFlags
    # None where the call wrongly raised or did not finish. Within one task, which has at most
    # `MAX_TASK_EDIT_COUNT` edits, equal results are the same object.
    results: tuple[CallResult | None, ...]


class TrialRunner:
    """Tries edits of `target` on cases of `exercise`, until too many processes are terminated."""

    def __init__(self, target: RepairTarget, exercise: CodeExercise) -> None:
        self._target = target
        self._exercise = exercise
        self._packed_units = target.pack_units()
        self._task_count = 0
        self._termination_cost = 0

    def filter_edits(
        self, session: Session, edits: list[Edit], cases: list[Case], max_step_count: int
    ) -> list[Edit]:
        """Return those of `edits` that pass all `cases`. The parameters are as for `try_edits`."""
        if not cases:
            return edits
        trials = self.try_edits(session, edits, cases, max_step_count)
        return [trial.edit for trial in trials if all(trial.pass_flags)]

    def try_edits(
        self,
        session: Session,
        edits: list[Edit],
        cases: list[Case],
        max_step_count: int,
        should_raise: bool = False,
    ) -> list[Trial]:
        """Return the trial of each of `edits` on `cases`, when run in `session`.

        A call may take `max_step_count` loop iterations and calls. With `should_raise`, every call
        is meant to raise. An edit that gets the process terminated is left out, as are all edits
        once the budget is spent, and those whose reply is malformed.
        """
        calls = [self._pack_call(case, should_raise) for case in cases]
        trials = []
        for start in range(0, len(edits), MAX_TASK_EDIT_COUNT):
            task_edits = edits[start : start + MAX_TASK_EDIT_COUNT]
            trials += self._run_task(session, task_edits, cases, calls, max_step_count)
        return trials

    def _run_task(
        self,
        session: Session,
        edits: list[Edit],
        cases: list[Case],
        calls: list[_Call],
        max_step_count: int,
    ) -> list[Trial]:
        """Return `try_edits` for one task's `edits`, where `calls` are the packed `cases`."""
        exercise = self._exercise
        call_spec = None if exercise.is_variable else tuple(exercise.call_spec)
        while edits and self._termination_cost < _TERMINATION_BUDGET:
            self._task_count += 1
            splices = list(map(self._target.pack_edit, edits))
            inputs = serialize_inputs(self._packed_units, splices, call_spec, calls, max_step_count)
            reply = session.run_task(
                Task(Stage.EDITS, TaskKind.EDITS, exercise.id, inputs, group_index=self._task_count)
            )
            if isinstance(reply, bytes):
                return self._judge_reply(reply, edits, cases)
            # The step count cannot limit everything, for example one huge matrix product.
            self._termination_cost += _get_termination_cost(reply)
            edits = edits[: reply.call_index] + edits[reply.call_index + 1 :]
        return []

    def _pack_call(self, case: Case, should_raise: bool) -> _Call:
        """Return the call for `case`, which must raise if `should_raise` or its group says so."""
        exercise = self._exercise
        arguments = {} if exercise.is_variable else pack_case_arguments(exercise, case)
        max_entry_count = 50 + 2 * count_entries(case.reference_values)
        must_raise = should_raise or bool(exercise.groups[case.group_index].expected_exception)
        return arguments, max_entry_count, must_raise

    def _judge_reply(self, reply: bytes, edits: list[Edit], cases: list[Case]) -> list[Trial]:
        """Return the trial of each of `edits` on `cases`; none if `reply` is malformed.

        `reply` has the distinct call results, and for each edit a row of indices into those.
        """

        @cache  # most edits share their results with others
        def decode_result(result_index: int | None) -> CallResult | None:
            try:
                return None if result_index is None else decode_call_result(results[result_index])
            except MALFORMED_REPLY_ERRORS:
                return None

        @cache
        def is_passed(case_index: int, result_index: int | None) -> bool:
            actual = decode_result(result_index)
            if actual is None or actual.mutated_arguments:
                return False
            try:
                return judge_case(self._exercise, cases[case_index], actual).is_correct
            except (BrokenCheckError, *MALFORMED_REPLY_ERRORS):
                return False

        def build_trial(edit: Edit, row: list[int | None]) -> Trial:
            # A row ends at the first call that ran out of steps.
            indices = (row + [None] * len(cases))[: len(cases)]
            pass_flags = tuple(map(is_passed, range(len(cases)), indices))
            return Trial(edit, pass_flags, tuple(map(decode_result, indices)))

        try:
            (payload,) = json.loads(reply)
            results, rows = payload["tried"]
            with np.errstate(all="ignore"):
                return [build_trial(edit, row) for edit, row in zip(edits, rows, strict=True)]
        except MALFORMED_REPLY_ERRORS:
            return []


def _get_termination_cost(termination: Termination) -> int:
    """Return how much of `_TERMINATION_BUDGET` is spent by `termination`."""
    if termination.reason in (TerminationReason.CRASH, TerminationReason.MEMORY):
        return 1
    if termination.call_index:
        return _TIMEOUT_COST
    # A timeout at the very start is in the student's own code, and would stop every edit.
    return _TERMINATION_BUDGET
