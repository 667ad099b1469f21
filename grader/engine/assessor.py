"""Build a submission's result from the judge's verdicts and the diagnosis of each.

Every status and score comes from `judge`, and all feedback from `diagnosis`. An exception in a
diagnosis costs only that feedback.
"""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from weakref import WeakKeyDictionary

import numpy as np

from grader.engine.diagnosis.fault_location import (
    FaultLocation,
    add_fault_location,
    describe_slip_credit,
)
from grader.engine.diagnosis.feedback import Feedback
from grader.engine.diagnosis.notes import build_notes
from grader.engine.diagnosis.verdict_feedback import explain_verdict
from grader.engine.harness.execution_log import ExecutionLog
from grader.engine.harness.protocol import Stage
from grader.engine.judge.context import JudgeContext
from grader.engine.judge.judge import Judge
from grader.engine.judge.partial_credit import CreditBasis, SlipCredit
from grader.engine.judge.replies import parse_call_results
from grader.engine.judge.values import to_float_array
from grader.engine.judge.verdicts import FailedCases, Verdict
from grader.engine.plan import CURVE_TASK_NAME
from grader.model.assignment import Assignment
from grader.model.exercises import Exercise
from grader.model.results import ExerciseResult, FailureCause, GradingResult, Status
from grader.model.submission import Submission
from grader.util.text import sanitize_line

FALLBACK_FEEDBACK = Feedback("The grader could not write feedback on this answer.")
_MAX_CURVE_REPLY_BYTES = 2**15
_MAX_CURVE_MAGNITUDE = 1e100


class Assessor:
    """Turns execution logs into results for `assignment`. Thread-safe.

    `missing_packages` are those that the course allows, but that are not installed.
    """

    def __init__(self, assignment: Assignment, missing_packages: Collection[str] = ()) -> None:
        self.assignment = assignment
        self._judge = Judge(assignment, missing_packages)
        self.exercise_judges = self._judge.exercise_judges
        self._verdicts: WeakKeyDictionary[JudgeContext, dict[str, Verdict]] = WeakKeyDictionary()
        self._parse_curve_cached = lru_cache(maxsize=256)(self._parse_curve)

    def assess(self, submission: Submission, log: ExecutionLog) -> GradingResult:
        """Return the result of `submission`, whose execution produced `log`."""
        return self.build_result(self.create_context(submission, log))

    def create_context(self, submission: Submission, log: ExecutionLog) -> JudgeContext:
        """Return the context for judging `submission`, whose execution produced `log`."""
        return JudgeContext(self.assignment, submission, log, self._judge.is_correct)

    def is_correct(self, name: str, log: ExecutionLog) -> bool:
        """Return whether `name` is an exercise whose answer passes all its cases in `log`."""
        return self._judge.is_correct(name, log)

    def judge_submission(self, context: JudgeContext) -> dict[str, Verdict]:
        """Return the verdicts on the submission in `context` by exercise id, computed once."""
        if context not in self._verdicts:
            self._verdicts[context] = self._judge.judge_submission(context)
        return self._verdicts[context]

    def build_result(self, context: JudgeContext) -> GradingResult:
        """Return the result of the submission in `context`, before any repair search."""
        verdicts = self.judge_submission(context)
        with np.errstate(all="ignore"):
            results = tuple(
                build_exercise_result(exercise, verdicts[exercise.id], context)
                for exercise in self.assignment.exercises
            )
        notes = list(context.submission.notes)
        with suppress(Exception):
            notes += build_notes(context, verdicts, results)
        ungraded = [
            result
            for result in results
            if result.status is Status.NOT_GRADED and not result.is_extension
        ]
        reply = context.log.get_reply(Stage.PRACTICE, CURVE_TASK_NAME) or b""
        return GradingResult(
            results,
            self.assignment.fingerprint,
            notes=tuple(notes),
            file=sanitize_line(context.submission.path),
            curve=self._parse_curve_cached(reply) if len(reply) < _MAX_CURVE_REPLY_BYTES else (),
            failure_cause=FailureCause.GRADER if ungraded else None,
            failure_reason=ungraded[0].feedback if ungraded else "",
        )

    def revise_result(
        self,
        result: ExerciseResult,
        verdict: Verdict,
        context: JudgeContext,
        location: FaultLocation | None,
        credit: SlipCredit | None,
    ) -> ExerciseResult:
        """Return `result` with the slip `credit`, and new feedback that has the fault's `location`.

        `verdict` is that of the unrepaired answer in `context`, and may have another example.
        """
        exercise, reason = self.assignment.code_exercises[result.id], verdict.reason
        if credit:
            result = replace(result, status=credit.status, score=credit.score)
        if credit and isinstance(reason, FailedCases):
            # The feedback must not state the lower credit of another rule.
            replaced_credit = reason.credit._replace(basis=CreditBasis.PASSED_CASES)
            verdict = replace(verdict, reason=replace(reason, credit=replaced_credit))
        try:
            feedback = explain_verdict(exercise, verdict, context)
            if credit and exercise.hidden_cases:
                feedback = feedback.append_line(describe_slip_credit(exercise, credit))
            if location:
                feedback = add_fault_location(feedback, exercise, context.submission, location)
        except Exception:
            return result
        return replace(
            result,
            feedback=feedback.text,
            diagnosis=feedback.diagnosis,
            code=feedback.code,
            line=feedback.line,
            staff_note=feedback.staff_note,
        )

    def _parse_curve(self, reply: bytes) -> tuple[float, ...]:
        """Return the y values of the student's curve in `reply`, or () if it cannot be plotted."""
        plot = self.assignment.plot
        results = parse_call_results(reply, 1)
        if not plot or not results:
            return ()
        curve = to_float_array(results[0].value)
        if curve is None or curve.size != plot.reference_curve.size or curve.dtype != float:
            return ()
        if not np.abs(curve).max() < _MAX_CURVE_MAGNITUDE:  # true for NaN too
            return ()
        return tuple(float(f"{y:.5g}") for y in curve.ravel().tolist())


def build_exercise_result(
    exercise: Exercise, verdict: Verdict, context: JudgeContext
) -> ExerciseResult:
    """Return the result for `verdict` on `exercise`, with feedback on the answer in `context`."""
    try:
        feedback = explain_verdict(exercise, verdict, context)
    except Exception:
        feedback = FALLBACK_FEEDBACK
    return ExerciseResult.from_exercise(
        exercise,
        verdict.status,
        verdict.score,
        feedback.text,
        caused_by=verdict.caused_by,
        is_diagnosis_final=verdict.is_final,
        answer=verdict.answer,
        text=verdict.text,
        mistake=feedback.mistake,
        diagnosis=feedback.diagnosis,
        behavior_digest=feedback.behavior_digest,
        code=feedback.code,
        staff_note=feedback.staff_note,
    )
