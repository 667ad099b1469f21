"""Points that staff gave manually in Gradescope, whose export has only each student's sum."""

from grader.model.grades import Grade
from grader.model.overrides import Override, OverrideAction
from grader.model.results import Status
from grader.util.text import format_count


def create_gradescope_override(grade: Grade, user_id: int) -> Override | None:
    """Return an override that adds the Gradescope points of `user_id` to the total of `grade`.

    Return None if there are none to add, or if adding them could count some twice.
    """
    points = get_gradescope_points(grade)
    if grade.attempt is None or points is None or find_gradescope_conflict(grade):
        return None
    return Override(
        OverrideAction.SCORE,
        user_id,
        f"It counts {describe_gradescope_points(points)} in Gradescope.",
        points=round(max(grade.provisional_score + points, 0), 4),
        submission_digest=grade.attempt.digest,
        original_max_score=grade.totals.max_score,
    )


def get_gradescope_points(grade: Grade) -> float | None:
    """Return the manual points of the attempt that `grade` counts, or None if none apply yet."""
    attempt = grade.attempt
    if attempt is None:
        return None
    if grade.is_incomplete:
        return attempt.manual_points if attempt.is_manual_grading_done else None
    return attempt.manual_points or None


def find_gradescope_conflict(grade: Grade) -> str:
    """Return why Gradescope's points cannot be added to `grade`, or "" if they can."""
    if grade.result.failure_cause:
        return "their work was not graded"
    exercises = (grade.before_overrides or grade).result.exercises
    manual_statuses = {exercise.id: exercise.status for exercise in exercises if exercise.text}
    if any(status is not Status.AWAITING_MANUAL_GRADE for status in manual_statuses.values()):
        return "some of their work was marked by hand here too"
    for override in grade.active_overrides:
        action = override.action
        sets_score = action in (OverrideAction.SCORE, OverrideAction.ACCEPT)
        is_own_bonus = action is OverrideAction.BONUS and not override.is_class_wide
        drops_manual = action is OverrideAction.DROP and override.exercise_id in manual_statuses
        if sets_score or is_own_bonus or drops_manual:
            return "an override here changes their marks too"
    return ""


def describe_gradescope_points(points: float) -> str:
    """Return a phrase for `points`, such as "2 points given by hand"."""
    direction = "taken off" if points < 0 else "given"
    return f"{format_count(abs(points), 'point')} {direction} by hand"
