"""Judge every exercise of one submission."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from grader.engine.harness.execution_log import ExecutionLog
from grader.engine.judge.checks import BrokenCheckError
from grader.engine.judge.code_exercises import CodeJudge
from grader.engine.judge.context import JudgeContext
from grader.engine.judge.exercise_judge import ExerciseJudge
from grader.engine.judge.manual import CodeReviewJudge, FreeTextJudge
from grader.engine.judge.questions import QuestionJudge
from grader.engine.judge.suites import SuiteJudge
from grader.engine.judge.verdicts import BrokenCheck, Verdict
from grader.model.assignment import Assignment
from grader.model.exercises import (
    CodeExercise,
    CodeReviewExercise,
    Exercise,
    FreeTextExercise,
    Question,
    SuiteExercise,
    VariableExercise,
)
from grader.model.results import Status

_JUDGE_CLASSES: dict[type[Exercise], Callable[..., ExerciseJudge[Any]]] = {
    CodeExercise: CodeJudge,
    VariableExercise: CodeJudge,
    SuiteExercise: SuiteJudge,
    Question: QuestionJudge,
    FreeTextExercise: FreeTextJudge,
    CodeReviewExercise: CodeReviewJudge,
}


class Judge:
    """Judges submissions to `assignment`. Thread-safe.

    `missing_packages` are those that the course allows, but that are not installed.
    """

    def __init__(self, assignment: Assignment, missing_packages: Collection[str] = ()) -> None:
        self.exercise_judges = {
            exercise.id: _JUDGE_CLASSES[type(exercise)](exercise, missing_packages)
            for exercise in assignment.exercises
        }

    def judge_submission(self, context: JudgeContext) -> dict[str, Verdict]:
        """Return the verdict on each exercise, by id, for the submission in `context`."""
        judges = self.exercise_judges
        with np.errstate(all="ignore"):
            verdicts = {name: judge.judge(context) for name, judge in judges.items()}
            for name, judge in judges.items():
                if verdicts[name].is_incorrect:
                    try:
                        verdicts[name] = judge.revise_verdict(context, verdicts, judges)
                    except BrokenCheckError as error:
                        verdicts[name] = Verdict(Status.NOT_GRADED, None, BrokenCheck(str(error)))
        return verdicts

    def is_correct(self, name: str, log: ExecutionLog) -> bool:
        """Return whether `name` is an exercise whose answer passes all its cases in `log`."""
        with np.errstate(all="ignore"):
            return name in self.exercise_judges and self.exercise_judges[name].is_correct(log)
