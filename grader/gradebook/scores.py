"""Arithmetic on scores, and which exercises are dropped from a total."""

from collections.abc import Iterable

from grader.model.assignment import Assignment
from grader.model.overrides import Override, OverrideAction
from grader.model.results import ExerciseResult, GradingResult, Status


def compute_max_score(assignment: Assignment, overrides: Iterable[Override]) -> float:
    """Return the points of `assignment`, without extensions and what `overrides` drop."""
    dropped_ids = get_dropped_ids(assignment, overrides)
    points = [
        exercise.points
        for exercise in assignment.exercises
        if not exercise.is_extension and exercise.id not in dropped_ids
    ]
    return round(sum(points), 4)


def get_dropped_ids(assignment: Assignment, overrides: Iterable[Override]) -> set[str]:
    """Return the ids of the exercises that `overrides` drop, and of their code reviews."""
    dropped_ids = {item.exercise_id for item in overrides if item.action is OverrideAction.DROP}
    reviews = assignment.code_reviews.values()
    return dropped_ids | {review.id for review in reviews if review.code_exercise_id in dropped_ids}


def find_exercise_result(result: GradingResult | None, exercise_id: str) -> ExerciseResult | None:
    """Return the part of `result` for `exercise_id`, or None if there is none."""
    if result is None:
        return None
    return next((exercise for exercise in result.exercises if exercise.id == exercise_id), None)


def get_status_for_score(score: float, max_score: float) -> Status:
    """Return the status of an exercise to which staff gave `score` out of `max_score`."""
    if score >= max_score:
        return Status.CORRECT
    return Status.PARTIAL if score > 0 else Status.WRONG


def compute_fraction(score: float | None, max_score: float) -> float | None:
    """Return `score` divided by `max_score`, to four decimals, or None if `score` is None."""
    return None if score is None else round(score / (max_score or 1), 4)
