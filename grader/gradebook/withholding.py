"""Remove from a result what a student may not see while they can still submit.

Bundles carry this module, so it imports nothing but `grader.model`.
"""

from dataclasses import replace

from grader.model.assignment import Assignment, VersionSet
from grader.model.exercises import CodeReviewExercise, Exercise
from grader.model.results import AnswerReceipt, ExerciseResult, GradingResult, Status


def is_withheld(exercise: Exercise) -> bool:
    """Return whether the score of `exercise` is withheld until the assignment closes."""
    return exercise.has_key or exercise.is_manual


def withhold_exercises(assignment: Assignment) -> Assignment:
    """Return `assignment`, in all its versions, without the exercises that are withheld."""

    def create_version(label: str) -> Assignment:
        version = assignment.get_version(label)
        exercises = [exercise for exercise in version.exercises if not is_withheld(exercise)]
        tags = {tag for item in exercises if not item.is_extension for tag in item.outcomes}
        outcomes = {tag: text for tag, text in version.outcomes.items() if tag in tags}
        return replace(version, exercises=exercises, outcomes=outcomes, version_set=None)

    first_version = create_version(assignment.version)
    if assignment.version_set is None:
        return first_version
    return VersionSet(assignment.version_set.version_ids, create_version).add_version(first_version)


def withhold_result(assignment: Assignment, result: GradingResult) -> GradingResult:
    """Return `result` without the exercises of `assignment` that are withheld or were removed.

    Each withheld answer becomes a receipt. Nothing in the returned result depends on whether a
    well-formed answer to a question is correct.
    """
    exercises_by_id = assignment.get_version(result.version).exercises_by_id
    released, receipts = [], []
    for exercise_result in result.exercises:
        exercise = exercises_by_id.get(exercise_result.id)
        if exercise is None:
            continue
        if not is_withheld(exercise):
            released.append(exercise_result)
        elif not result.failure_cause and not isinstance(exercise, CodeReviewExercise):
            receipts.append(_create_receipt(exercise, exercise_result))
    return replace(result, exercises=tuple(released), receipts=tuple(receipts), matching_version="")


def _create_receipt(exercise: Exercise, result: ExerciseResult) -> AnswerReceipt:
    is_received = (
        result.status in (Status.CORRECT, Status.WRONG) if exercise.has_key else result.text
    )
    if is_received:
        return AnswerReceipt(exercise.id, exercise.title, result.answer, result.text)
    return AnswerReceipt(
        exercise.id,
        exercise.title,
        problem=result.feedback,
        is_missing=result.status is Status.MISSING,
    )
