"""Bind a student's new overrides to the submission that they are about."""

from collections.abc import Sequence
from dataclasses import replace

from grader.gradebook.attempts import get_chosen_digests
from grader.gradebook.grades import compute_grade
from grader.gradebook.override_validation import (
    InvalidOverrideError,
    get_target_max_score,
    validate_overrides,
)
from grader.gradebook.record import StudentRecord
from grader.gradebook.scores import find_exercise_result
from grader.model.assignment import Assignment
from grader.model.grades import Grade
from grader.model.overrides import Override, OverrideAction
from grader.util.text import format_count

# A later override with one of these actions replaces an earlier one on the same target.
_REPLACING_ACTIONS = (OverrideAction.SCORE, OverrideAction.USE_ATTEMPT)


def find_replaced_overrides(record: StudentRecord, overrides: Sequence[Override]) -> list[Override]:
    """Return the overrides in `record` whose place the new `overrides` take."""
    targets = {
        (item.action, item.exercise_id) for item in overrides if item.action in _REPLACING_ACTIONS
    }
    return [item for item in record.overrides if (item.action, item.exercise_id) in targets]


def get_student_version(assignment: Assignment, record: StudentRecord, grade: Grade) -> Assignment:
    """Return the version of `assignment` in which `grade` was computed from `record`."""
    label = grade.attempt.result.version if grade.attempt else record.allocated_version.label
    return assignment.get_version(label)


def bind_overrides(
    assignment: Assignment,
    record: StudentRecord,
    overrides: Sequence[Override],
    seen_digest: str | None = None,
) -> list[Override]:
    """Validate the new `overrides` of `record`, and return each with its submission and score.

    One that names no attempt is about the attempt that staff chose, else the one with
    `seen_digest` unless that is None, else the one that counts. Raise InvalidOverrideError.
    """
    replaced_ids = {item.id for item in find_replaced_overrides(record, overrides)}
    kept_overrides = [item for item in record.overrides if item.id not in replaced_ids]
    grade = compute_grade(assignment, record)
    choices = [
        replace(item, submission_digest=_get_attempt_digest(grade, item))
        for item in overrides
        if item.action is OverrideAction.USE_ATTEMPT
    ]
    if choices:
        grade = compute_grade(assignment, record._replace(overrides=[*kept_overrides, *choices]))
    version = get_student_version(assignment, record, grade)
    validate_overrides(version, overrides, kept_overrides)

    if seen_digest is None or choices or get_chosen_digests(kept_overrides):
        seen_digest = grade.attempt.digest if grade.attempt else ""
    results = {attempt.digest: attempt.result for attempt in grade.attempts}
    drops = [item for item in (*kept_overrides, *overrides) if item.action is OverrideAction.DROP]
    bound_overrides = []
    for override in overrides:
        digest = _get_attempt_digest(grade, override) if override.attempt_number else seen_digest
        exercise = find_exercise_result(results.get(digest), override.exercise_id)
        bound_overrides.append(
            replace(
                override,
                submission_digest=digest,
                original_score=exercise.score if exercise else 0.0,
                original_max_score=get_target_max_score(version, override, drops),
            )
        )
    return bound_overrides


def _get_attempt_digest(grade: Grade, override: Override) -> str:
    """Return the digest of the attempt in `grade` that `override` names by its number."""
    number, attempt_count = override.attempt_number, len(grade.attempts)
    if not 1 <= number <= attempt_count:
        attempts = format_count(attempt_count, "attempt")
        message = f"There is no attempt {number}: {grade.person.label} has {attempts}."
        raise InvalidOverrideError(override, "", message)
    return grade.attempts[number - 1].digest
