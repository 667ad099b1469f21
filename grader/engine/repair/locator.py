"""Run wrong answers again, to add a repair, its credit, a location and a smaller input."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from grader.engine.assessor import Assessor
from grader.engine.diagnosis.fault_location import FaultLocation, LocationKind
from grader.engine.harness.protocol import Program
from grader.engine.judge.code_exercises import CodeJudge
from grader.engine.judge.context import JudgeContext
from grader.engine.judge.evaluation import Evaluation
from grader.engine.judge.partial_credit import compute_slip_credit
from grader.engine.judge.verdicts import FailedCases, Verdict
from grader.engine.plan import Plan
from grader.engine.repair.confirmation import (
    AnswerRunner,
    ConfirmedRepair,
    ProcessFactory,
    RepairFinder,
)
from grader.engine.repair.hint import (
    classify_repair,
    locate_edit,
    locate_failing_branch,
    locate_node,
)
from grader.engine.repair.search import SearchResult
from grader.engine.repair.shrinking import shrink_example
from grader.engine.repair.units import Rank
from grader.model.results import ExerciseResult, GradingResult


class FaultLocator:
    """Locates faults in the answers to the exercises of `plan`. It is thread-safe."""

    def __init__(self, assessor: Assessor, plan: Plan) -> None:
        self._assessor = assessor
        self._plan = plan
        self._finder = RepairFinder(assessor, plan)

    def locate_faults(
        self,
        result: GradingResult,
        context: JudgeContext,
        program: Program,
        start_process: ProcessFactory,
    ) -> GradingResult:
        """Return `result`, updated for each wrong answer about which more can be found out.

        `program` is what was executed to produce `context`, and `start_process` starts a sandboxed
        process with the given files.
        """
        verdicts = self._assessor.judge_submission(context)
        exercise_results = []
        for exercise_result in result.exercises:
            judge = self._assessor.exercise_judges[exercise_result.id]
            verdict = verdicts[exercise_result.id]
            if isinstance(judge, CodeJudge) and verdict.is_incorrect and not verdict.violation:
                runner = AnswerRunner(judge, context, self._plan, program, start_process)
                with np.errstate(all="ignore"):
                    exercise_results.append(
                        self._investigate_answer(exercise_result, verdict, context, runner)
                    )
            else:
                exercise_results.append(exercise_result)
        return replace(result, exercises=tuple(exercise_results))

    def _investigate_answer(
        self, result: ExerciseResult, verdict: Verdict, context: JudgeContext, runner: AnswerRunner
    ) -> ExerciseResult:
        """Return `result`, for `verdict` in `context`, with what `runner` reveals about it."""
        reason = verdict.reason
        # A leftover `raise` has another reason than failed cases, but can be repaired too.
        evaluation = reason.evaluation if isinstance(reason, FailedCases) else runner.evaluate()
        if evaluation is None:
            return result
        exercise = evaluation.exercise
        if not exercise.is_help_enabled and not exercise.hidden_cases:  # an exam's self-check
            return result
        search, repair, credit = SearchResult([], []), None, None
        if result.needs_fault_location:
            search = self._finder.search_edits(evaluation, runner)
            repair = self._finder.confirm_repair(exercise.id, search.passing_edits, runner)
        if repair:
            is_single_edit = len(repair.edit.fault_indices) == 1
            # A pair that also supplies a missing operation can write a short answer from nothing.
            if is_single_edit or repair.edit.rank < Rank.ADDITIVE:
                credit = compute_slip_credit(exercise, result, is_single_edit)
            # Without hidden cases this is a self-check, in which a student can read every field.
            result = replace(result, repair=repair.source if exercise.hidden_cases else "")
        location = None
        if exercise.is_help_enabled:  # A failure from here on costs only that part of the feedback.
            if isinstance(reason, FailedCases):
                with suppress(Exception):
                    reason = shrink_example(reason, runner.create_call_session)
                    evaluation = reason.evaluation
            if result.needs_fault_location:
                with suppress(Exception):
                    location = _select_location(evaluation, search, repair, runner)
        verdict = replace(verdict, reason=reason)
        return self._assessor.revise_result(result, verdict, context, location, credit)


def _select_location(
    evaluation: Evaluation,
    search: SearchResult,
    repair: ConfirmedRepair | None,
    runner: AnswerRunner,
) -> FaultLocation | None:
    """Return where to point in `runner`'s answer: at `repair`, else at weaker evidence, or None.

    That is a partial repair from `search`, or a branch that only the failed cases of `evaluation`
    reach.
    """
    if repair and repair.edit in search.misleading_edits:
        branch = search.misleading_edits[repair.edit]
        return branch and locate_node(LocationKind.NEEDLESS_BRANCH, runner.target, branch)
    if repair:
        kind = classify_repair(runner.target, repair.edit)
        return locate_edit(kind, runner.target, repair.edit, search.practice_edits)
    if edit := search.partial_edit:
        return locate_edit(LocationKind.PARTIAL_REPAIR, runner.target, edit, [edit])
    return locate_failing_branch(evaluation, runner)
