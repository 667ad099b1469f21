"""Grade an instructor's function on one exercise, in this process and without a sandbox."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from grader.engine.assessor import Assessor
from grader.engine.harness.execution_log import ExecutionLog
from grader.engine.harness.in_process import run_in_process
from grader.engine.plan import create_call_jobs
from grader.model.assignment import Assignment, strip_secrets
from grader.model.exercises import CodeExercise
from grader.model.results import ExerciseResult
from grader.model.submission import Submission

_WALL_CLOCK_DIVISOR = 50  # this many seconds of wall-clock time count as one of CPU time


class InProcessGrader:
    """Grades functions on the cases of `exercise`, which belongs to `assignment`."""

    def __init__(self, assignment: Assignment, exercise: CodeExercise) -> None:
        self.exercise = replace(exercise, follow_through=None)
        self._assignment = replace(assignment, exercises=[self.exercise], plot=None)
        # A function object has no source, so rules and checks on source do not apply.
        value_checks = [check for check in exercise.checks if check.part_indices]
        without_source_rules = replace(self.exercise, rules=[], checks=value_checks)
        self._assessor = Assessor(replace(self._assignment, exercises=[without_source_rules]))
        self._tasks = [job.task for job in create_call_jobs(replace(self.exercise, probes=[]))]

    def restrict_to_practice(self) -> "InProcessGrader":
        """Return a grader that has only what a kit has: the practice cases and public checks."""
        assignment = strip_secrets(self._assignment)
        return InProcessGrader(assignment, assignment.code_exercises[self.exercise.id])

    def grade(self, function: Callable[..., Any]) -> ExerciseResult:
        """Return the score, diagnosis and feedback for `function`."""
        return self._assessor.assess(Submission("", ""), self._run(function)).exercises[0]

    def is_correct(self, function: Callable[..., Any]) -> bool:
        """Return whether `function` passes every case, without the cost of a diagnosis."""
        return self._assessor.is_correct(self.exercise.id, self._run(function))

    def _run(self, function: Callable[..., Any]) -> ExecutionLog:
        """Call `function` on every case, with twice the exercise's time limit; return the log."""
        namespace = {self.exercise.id: function}
        timeout = 2 * self.exercise.seconds
        return run_in_process(self._tasks, namespace, lambda file: None, timeout, _read_clock)


def _read_clock() -> float:
    """Return CPU seconds plus a small fraction of wall-clock seconds.

    With CPU time, load fails no correct function. The fraction stops a function that only blocks.
    """
    return time.process_time() + time.monotonic() / _WALL_CLOCK_DIVISOR
