"""The interface that the judge of each kind of exercise implements."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import Generic, TypeVar

from grader.engine.harness.execution_log import ExecutionLog
from grader.engine.judge.context import JudgeContext
from grader.engine.judge.load_report import trace_failure_causes
from grader.engine.judge.missing_answers import MissingAnswerKind, classify_missing_answer
from grader.engine.judge.verdicts import MissingPackage, Verdict
from grader.model.calls import Failure
from grader.model.exercises import Exercise
from grader.model.results import Status

ExerciseType = TypeVar("ExerciseType", bound=Exercise, covariant=True)


class ExerciseJudge(ABC, Generic[ExerciseType]):
    """Judges the answers to `exercise`. Thread-safe.

    `missing_packages` are those that the course allows, but that are not installed.
    """

    def __init__(self, exercise: ExerciseType, missing_packages: Collection[str]) -> None:
        self.exercise = exercise
        self._missing_packages = missing_packages

    @abstractmethod
    def judge(self, context: JudgeContext) -> Verdict:
        """Return the verdict on the answer in `context`, regardless of the other exercises."""

    def revise_verdict(
        self,
        context: JudgeContext,
        verdicts: Mapping[str, Verdict],
        judges: "Mapping[str, ExerciseJudge[Exercise]]",
    ) -> Verdict:
        """Return the verdict on this incorrect answer, given the other answers in `context`.

        `verdicts` and `judges` cover every exercise, by id.
        """
        return verdicts[self.exercise.id]

    def is_correct(self, log: ExecutionLog) -> bool:
        """Return False if `log` shows a wrong answer, so that diagnostic calls should follow."""
        return True

    def _judge_missing_answer(self, context: JudgeContext) -> Verdict:
        """Return the verdict for a submission, in `context`, whose process gave no answer."""
        missing_answer = classify_missing_answer(self.exercise, context)
        if missing_answer.kind is MissingAnswerKind.NOT_ATTEMPTED:
            return Verdict(Status.MISSING, 0.0, missing_answer)
        statement = context.load_report.find_failed_definition(self.exercise.id)
        if statement and (verdict := self._judge_missing_package([statement.failure], context)):
            return verdict
        return Verdict(Status.ERROR, 0.0, missing_answer)

    def _judge_missing_package(
        self, failures: list[Failure], context: JudgeContext
    ) -> Verdict | None:
        """Return a `not_graded` verdict if a missing package caused any of `failures`."""
        if not self._missing_packages:
            return None
        causes = trace_failure_causes(failures, context.submission, context.load_report)
        for failure in failures + causes:
            if failure.exception_type != "ModuleNotFoundError":
                continue
            package = _parse_package_name(failure.message)
            if package in self._missing_packages:
                return Verdict(Status.NOT_GRADED, None, MissingPackage(package))
        return None


def _parse_package_name(message: str) -> str:
    """Return the top-level package in a `message` such as "No module named 'scipy.linalg'"."""
    _, _, after_quote = message.partition("'")
    module, _, _ = after_quote.partition("'")
    return module.partition(".")[0]
