"""Combine the two scores of an exercise that has both random cases and ordinary tests."""

from dataclasses import replace

from grader.engine.assessor import build_exercise_result
from grader.engine.judge.context import JudgeContext
from grader.engine.judge.suites import SuiteJudge
from grader.model.exercises import CodeExercise, SuiteExercise
from grader.model.results import ExerciseResult, FailureCause, GradingResult, Status


def merge_test_results(result: GradingResult, context: JudgeContext) -> GradingResult:
    """Return `result`, in which each code exercise with tests also counts those in `context`."""
    entries = []
    for entry in result.exercises:
        exercise = context.assignment.code_exercises.get(entry.id)
        if exercise and exercise.suite and entry.status not in (Status.MISSING, Status.NOT_GRADED):
            entry = _merge_entry(entry, exercise, context)
            if entry.score is None and not entry.is_extension and not result.failure_cause:
                result = replace(
                    result, failure_cause=FailureCause.GRADER, failure_reason=entry.feedback
                )
        entries.append(entry)
    return replace(result, exercises=tuple(entries))


def create_suite_exercise(exercise: CodeExercise) -> SuiteExercise:
    """Return the tests of `exercise` as an exercise with the same id and points."""
    assert exercise.suite
    return SuiteExercise(
        exercise.id, exercise.title, [], [], exercise.is_extension, exercise.points, exercise.suite
    )


def _merge_entry(
    entry: ExerciseResult, exercise: CodeExercise, context: JudgeContext
) -> ExerciseResult:
    """Return `entry`, the result of the cases of `exercise`, combined with that of its tests."""
    suite_exercise = create_suite_exercise(exercise)
    verdict = SuiteJudge(suite_exercise, ()).judge(context)
    tested = build_exercise_result(suite_exercise, verdict, context)
    if tested.score is None or entry.score is None:
        return tested
    fraction = suite_exercise.suite.points_fraction
    score = round((1 - fraction) * entry.score + fraction * tested.score, 4)
    if tested.status is Status.CORRECT and entry.status is Status.CORRECT:
        return entry
    if entry.status is Status.CORRECT:
        entry = tested
    elif tested.status is not Status.CORRECT:
        entry = replace(
            entry,
            feedback=f"{entry.feedback}\n{tested.feedback}",
            staff_note=f"{entry.staff_note}\n{tested.staff_note}".strip(),
        )
    is_partial = score > 0 and entry.status is not Status.LIMIT
    return replace(entry, score=score, status=Status.PARTIAL if is_partial else entry.status)
