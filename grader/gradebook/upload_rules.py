"""The rules for work that students submit to the service: what counts, and what costs an attempt.

None of them depends on whether a withheld answer is correct, so none reveals a key.
"""

from dataclasses import replace

from grader.gradebook.withholding import is_withheld
from grader.model.assignment import Assignment
from grader.model.attempts import Attempt, SubmissionSource
from grader.model.results import FailureCause, GradingResult, Status, create_not_graded_result

_UNANSWERED_STATUSES = (Status.MISSING, Status.ERROR, Status.LIMIT, Status.NOT_GRADED)
_NO_ANSWER_REASON = (
    "No answer was found in this work: it is empty or an untouched kit, or its answers do not have "
    "the names that the statements ask for. Check that you saved it, and chose the right file."
)
_OTHER_VERSION_REASON = (
    "This is from the kit of another version. Download your own kit, and work in it."
)


def screen_result(
    assignment: Assignment, result: GradingResult, source: SubmissionSource, allocated_label: str
) -> GradingResult:
    """Return `result`, or one with no total if the service refuses work like this from `source`.

    It refuses work with no answer, and work in a version of `assignment` other than
    `allocated_label`. Such a result costs no attempt, and replaces no result that has a total.
    """
    if source is SubmissionSource.IMPORT:
        return result
    if allocated_label and result.version not in ("", allocated_label):
        reason, notes = _OTHER_VERSION_REASON, result.notes[:0]
    elif all(exercise.status is Status.MISSING for exercise in result.exercises):
        reason, notes = _NO_ANSWER_REASON, result.notes
    else:
        return result
    version = assignment.get_version(result.version)
    return replace(
        create_not_graded_result(version, FailureCause.SUBMISSION, reason),
        notes=notes,
        submission_hash=result.submission_hash,
        version=result.version,
        stated_versions=result.stated_versions,
    )


def is_ungraded(result: GradingResult) -> bool:
    """Return whether `result` lacks an automatic score, as for an unreadable upload."""
    statuses = (exercise.status for exercise in result.exercises if not exercise.is_extension)
    return bool(result.failure_cause) or Status.NOT_GRADED in statuses


def uses_attempt(attempt: Attempt) -> bool:
    """Return whether `attempt` counts toward the limit on attempts."""
    return attempt.source is not SubmissionSource.DRAFT and not is_ungraded(attempt.result)


def compute_attainable_points(assignment: Assignment, result: GradingResult) -> float:
    """Return what the code in `result` earns, plus all the points of each other answer in it."""
    exercises = assignment.get_version(result.version).exercises
    withheld_ids = {exercise.id for exercise in exercises if is_withheld(exercise)}
    points = 0.0
    for exercise in result.exercises:
        if not exercise.is_extension:
            is_assumed = exercise.id in withheld_ids and exercise.status not in _UNANSWERED_STATUSES
            points += exercise.max_score if is_assumed else exercise.score or 0
    return round(points, 4)
