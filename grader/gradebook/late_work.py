"""Flag late attempts, and deduct the points that the policy's schedule of credit takes."""

from dataclasses import replace

from grader.gradebook.scores import get_dropped_ids
from grader.model.assignment import Assignment
from grader.model.attempts import Attempt
from grader.model.grades import Grade
from grader.model.policy import SubmissionPolicy
from grader.model.results import ExerciseResult, Status


def apply_lateness(attempt: Attempt, policy: SubmissionPolicy) -> Attempt:
    """Return `attempt` with the `is_late` and `late_credit` that it has under `policy`.

    An attempt that was late on arrival keeps a `late_credit` after an extension has made it on
    time, so that it still cannot lower the grade.
    """
    time = attempt.received_at
    if time is None:
        return attempt
    if not (policy.is_late(time) or attempt.is_late or attempt.late_credit is not None):
        return attempt
    return replace(attempt, is_late=policy.is_late(time), late_credit=policy.get_credit(time))


def apply_late_penalty(version: Assignment, grade: Grade) -> Grade:
    """Return `grade` in `version`, less the part of its exercises' points that lateness costs.

    Bonuses, subtotals and a total that staff set are not reduced.
    """
    credit = grade.attempt.late_credit if grade.attempt else None
    if credit is None or credit == 1 or grade.total_override:
        return grade
    points = sum(exercise.score or 0 for exercise in _list_counted_exercises(version, grade))
    penalty = round(points * (1 - credit), 4)
    score = None if grade.score is None else round(grade.score - penalty, 4)
    return grade._replace(
        totals=grade.totals._replace(score=score),
        late_penalty=penalty,
        before_overrides=grade.before_overrides
        and apply_late_penalty(version, grade.before_overrides),
    )


def compute_attainable_fraction(version: Assignment, grade: Grade) -> float:
    """Return the highest fraction of its points that `grade` can reach, or -1 if it has failed.

    An answer that awaits a manual grade counts in full. Selecting by this upper bound has staff
    grade each attempt that could still be the best, and no other.
    """
    if grade.attempt is None or grade.attempt.result.failure_cause:
        return -1
    points = sum(
        item.max_score if item.status is Status.AWAITING_MANUAL_GRADE else item.score or 0
        for item in _list_counted_exercises(version, grade)
    )
    credit = 1 if grade.attempt.late_credit is None else grade.attempt.late_credit
    return round(points * credit / (grade.totals.max_score or 1), 9)


def _list_counted_exercises(version: Assignment, grade: Grade) -> list[ExerciseResult]:
    dropped_ids = get_dropped_ids(version, grade.active_overrides)
    return [
        exercise
        for exercise in grade.result.exercises
        if not exercise.is_extension and exercise.id not in dropped_ids
    ]
