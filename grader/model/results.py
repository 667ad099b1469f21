"""The engine's result for one submission. It identifies no person and includes no override."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from enum import Enum
from functools import lru_cache
from typing import Any, NamedTuple

from grader import __version__
from grader.model.assignment import Assignment
from grader.model.exercises import Exercise

_SumsByTag = dict[str, tuple[float, float]]  # the sums of scores and of maximum scores


class Status(Enum):
    CORRECT = "correct"
    PARTIAL = "partial"
    WRONG = "wrong"
    ERROR = "error"
    LIMIT = "limit"
    MISSING = "missing"
    NOT_GRADED = "not_graded"
    AWAITING_MANUAL_GRADE = "unmarked"


class FailureCause(Enum):
    """Why a submission has no total score."""

    SUBMISSION = "submission"
    GRADER = "grader"
    OUTDATED = "outdated"  # occurs only in results that release 0.1.0 stored


@dataclass(frozen=True)
class Note:
    """A message about the whole submission, which does not affect its score."""

    text: str
    needs_review: bool = False  # staff should see it too, as when one of two files was chosen


@dataclass(frozen=True)
class AnswerReceipt:
    """What was received for an exercise whose score is withheld."""

    exercise_id: str
    title: str
    answer: str = ""  # as in `ExerciseResult`
    text: str = ""
    problem: str = ""  # why there is no answer that can be graded
    is_missing: bool = False  # as opposed to malformed


@dataclass(frozen=True)
class CodeExcerpt:
    """The lines of the student's code that an exercise's feedback refers to."""

    location: str
    lines: tuple[tuple[int, str], ...]  # line number and text
    fault_line: int  # 0 if no line was located


@dataclass(frozen=True, slots=True)
class ExerciseResult:
    """The score and feedback for one exercise of one submission."""

    id: str
    status: Status
    score: float | None
    max_score: float
    feedback: str
    is_extension: bool = False
    mistake: str = ""  # the id of a known mistake
    diagnosis: str = ""  # the id of a general diagnosis, by which reports group answers
    caused_by: str = ""  # the id of another exercise, whose fault this one inherits
    behavior_digest: str = ""  # equal for undiagnosed answers that returned equal values
    code: CodeExcerpt | None = None
    is_diagnosis_final: bool = False  # the cause and credit are known, so no repair is searched for
    answer: str = ""  # a question's normalized answer, as JSON
    line: int = 0  # the editor's number of the line at which one small edit makes it correct
    repair: str = ""  # for staff only: source that earns the full score if appended to that file
    text: str = ""  # the Markdown or code to be graded manually
    staff_note: str = ""  # for staff only: where a hidden case failed

    @classmethod
    def from_exercise(
        cls, exercise: Exercise, status: Status, score: float | None, feedback: str, **fields: Any
    ) -> "ExerciseResult":
        """Return a result with the id and points of `exercise`, and any optional `fields`."""
        return cls(
            exercise.id, status, score, exercise.points, feedback, exercise.is_extension, **fields
        )

    @classmethod
    def create_correct(cls, exercise: Exercise, **fields: Any) -> "ExerciseResult":
        """Return a result with the full score of `exercise`, and any optional `fields`."""
        return cls.from_exercise(exercise, Status.CORRECT, exercise.points, "Correct.", **fields)

    @property
    def is_correct_without_feedback(self) -> bool:
        """Whether it is correct without follow-through credit or a manual grade to explain."""
        return self.status is Status.CORRECT and not (self.caused_by or self.text)

    @property
    def needs_fault_location(self) -> bool:
        """Whether it is incorrect code whose cause is still unknown."""
        return self.is_incorrect and not (self.is_diagnosis_final or self.caused_by or self.answer)

    @property
    def is_incorrect(self) -> bool:
        """Whether it was attempted and graded, and is not correct."""
        return self.status in (Status.PARTIAL, Status.WRONG, Status.ERROR, Status.LIMIT)


@dataclass(frozen=True, slots=True)
class GradingResult:
    """The exercise results of one submission, graded under the assignment's `fingerprint`."""

    exercises: tuple[ExerciseResult, ...]
    fingerprint: str
    notes: tuple[Note, ...] = ()
    file: str | None = None  # the path of the file that was graded
    curve: tuple[float, ...] = ()  # the student's values for the assignment's plot
    failure_cause: FailureCause | None = None
    failure_reason: str = ""
    submission_hash: str = ""
    grader_version: str = __version__
    version: str = ""  # the label of the version in which it was graded
    stated_versions: tuple[str, ...] = ()  # the version labels that the submission names
    matching_version: str = ""  # for staff only: a version in which its wrong answers are correct
    receipts: tuple[AnswerReceipt, ...] = ()  # only in a result from which scores are withheld

    def list_answer_problems(self) -> list[str]:
        """Return a line for each withheld answer that is missing or malformed."""
        return [f"{item.title}: {item.problem}" for item in self.receipts if item.problem]

    def strip_staff_fields(self) -> "GradingResult":
        """Return a copy for students, without any exercise's `repair` and `staff_note`."""
        exercises = tuple(
            replace(exercise, repair="", staff_note="") for exercise in self.exercises
        )
        return replace(self, exercises=exercises)


class Subtotal(NamedTuple):
    score: float
    max_score: float


class Totals(NamedTuple):
    """The total, and the subtotals by tag. If `score` is None, there are no subtotals."""

    score: float | None
    max_score: float
    outcomes: dict[str, Subtotal]
    competencies: dict[str, Subtotal]


def create_not_graded_result(
    assignment: Assignment, cause: FailureCause, reason: str
) -> GradingResult:
    """Return a result whose exercises have the score None, not 0, and `reason` as feedback."""
    exercises = tuple(
        ExerciseResult.from_exercise(exercise, Status.NOT_GRADED, None, reason)
        for exercise in assignment.exercises
    )
    return GradingResult(
        exercises, assignment.fingerprint, failure_cause=cause, failure_reason=reason
    )


def compute_totals(
    assignment: Assignment, results: Iterable[ExerciseResult], dropped_ids: Container[str] = ()
) -> Totals:
    """Return the totals of `results`, without extensions and the exercises in `dropped_ids`.

    The score is None if any counted score is. Tags come from `assignment`, but maximum scores from
    `results`, which may be older. An exercise counts in full toward each of its tags.
    """
    counted = [
        result for result in results if not (result.is_extension or result.id in dropped_ids)
    ]
    max_score = round(sum([result.max_score for result in counted]), 4)
    score = 0.0
    outcome_sums: _SumsByTag = {}
    competency_sums: _SumsByTag = {}
    for result in counted:
        if result.score is None:
            return Totals(None, max_score, {}, {})
        score += result.score
        if exercise := assignment.exercises_by_id.get(result.id):
            _add_score(outcome_sums, exercise.outcomes, result.score, result.max_score)
            _add_score(competency_sums, exercise.competencies, result.score, result.max_score)
    return Totals(
        round(score, 4),
        max_score,
        _round_subtotals(outcome_sums, assignment.outcomes),
        _round_subtotals(competency_sums, assignment.competencies),
    )


def _add_score(sums: _SumsByTag, tags: Iterable[str], score: float, max_score: float) -> None:
    """Add `score` and `max_score` to the entry of each of `tags` in `sums`."""
    for tag in tags:
        score_sum, max_score_sum = sums.get(tag, (0.0, 0.0))
        sums[tag] = score_sum + score, max_score_sum + max_score


def _round_subtotals(sums: _SumsByTag, tags: Iterable[str]) -> dict[str, Subtotal]:
    """Return `sums` rounded to four decimal places, in the order of `tags`."""
    return {tag: _round_subtotal(*sums[tag]) for tag in tags if tag in sums}


# A class has few distinct subtotals. Caching saves 3% of adding one file to a large record.
@lru_cache(maxsize=4096)
def _round_subtotal(score: float, max_score: float) -> Subtotal:
    return Subtotal(round(score, 4), round(max_score, 4))
