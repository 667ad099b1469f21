"""The one function from a student's record to their grade."""

from collections.abc import Sequence
from dataclasses import replace

from grader.gradebook.apply_overrides import apply_overrides
from grader.gradebook.attempts import (
    deduplicate_attempts,
    get_chosen_digests,
    select_latest_attempt,
)
from grader.gradebook.gradescope_points import create_gradescope_override
from grader.gradebook.late_work import (
    apply_late_penalty,
    apply_lateness,
    compute_attainable_fraction,
)
from grader.gradebook.manual_grades import apply_manual_grades
from grader.gradebook.notices import (
    iter_gradescope_notices,
    iter_outdated_notices,
    iter_override_notices,
    iter_selection_notices,
)
from grader.gradebook.record import StudentRecord
from grader.gradebook.scores import compute_fraction, get_dropped_ids
from grader.model.assignment import Assignment
from grader.model.attempts import Attempt
from grader.model.grades import Grade
from grader.model.overrides import Override, OverrideAction
from grader.model.policy import AttemptSelection
from grader.model.results import (
    ExerciseResult,
    FailureCause,
    GradingResult,
    Status,
    compute_totals,
    create_not_graded_result,
)

_NO_SUBMISSION_MESSAGE = "Nothing was handed in."
_ACTIONS_FOR_ANY_ATTEMPT = (OverrideAction.DROP, OverrideAction.ACCEPT)


def compute_grade(assignment: Assignment, record: StudentRecord) -> Grade:
    """Return the grade that `record` earns in `assignment`, with the notices for staff.

    Manual grades are applied first, then an attempt is selected, then overrides are applied, and
    last any penalty for lateness.
    """
    attempts = deduplicate_attempts(
        [
            apply_manual_grades(assignment, item, record.manual_grades, record.user_id)
            for item in (apply_lateness(attempt, record.policy) for attempt in record.attempts)
        ]
    )
    attempt = _select_attempt(assignment, record, attempts)
    label = attempt.result.version if attempt else record.allocated_version.label
    version = assignment.get_version(label)
    computed = _compute_before_overrides(version, record, attempt, attempts)
    grade = apply_overrides(version, computed, record.overrides) if record.overrides else computed
    grade = apply_late_penalty(version, grade)

    notices = list(iter_outdated_notices(grade))
    if len(attempts) > 1 and record.policy.attempt_selection is AttemptSelection.LAST:
        totals = [_compute_single_attempt(assignment, record, item).totals for item in attempts]
        notices += iter_selection_notices(computed, totals)
    notices += iter_override_notices(version, grade, record.overrides)
    notices += iter_gradescope_notices(grade)

    if total_override := create_gradescope_override(grade, record.user_id):
        grade = _add_gradescope_total(version, computed, record.overrides, total_override)
    return grade._replace(notices=tuple(notices))


def _select_attempt(
    assignment: Assignment, record: StudentRecord, attempts: Sequence[Attempt]
) -> Attempt | None:
    """Return the one of `attempts` that counts under the policy and overrides of `record`.

    The policy selects among those that were on time. A late one replaces that only if it earns
    more after its penalty, so it never lowers the grade.
    """
    late = [attempt for attempt in attempts if attempt.late_credit is not None]
    if not late:
        return _select_on_time_attempt(assignment, record, attempts)
    if get_chosen_digests(record.overrides) & {attempt.digest for attempt in attempts}:
        return select_latest_attempt(attempts, record.overrides)

    def compute_candidate_fraction(attempt: Attempt) -> float:
        version = assignment.get_version(attempt.result.version)
        grade = _compute_before_overrides(version, record, attempt, tuple(attempts))
        overridden = apply_overrides(version, grade, record.overrides)
        return compute_attainable_fraction(version, overridden)

    on_time = [attempt for attempt in attempts if attempt.late_credit is None]
    selected = _select_on_time_attempt(assignment, record, on_time)
    return max([selected, *late] if selected else late, key=compute_candidate_fraction)


def _select_on_time_attempt(
    assignment: Assignment, record: StudentRecord, attempts: Sequence[Attempt]
) -> Attempt | None:
    """Return the last or the best of `attempts`, as the policy and overrides of `record` say."""
    if record.policy.attempt_selection is AttemptSelection.LAST or len(attempts) < 2:
        return select_latest_attempt(attempts, record.overrides)
    chosen_digests = get_chosen_digests(record.overrides)
    fractions = [_compute_automatic_fraction(assignment, record, item) for item in attempts]
    best_fraction = max(fractions)
    candidates = [
        attempt
        for attempt, fraction in zip(attempts, fractions, strict=True)
        if fraction == best_fraction or attempt.digest in chosen_digests
    ]
    return select_latest_attempt(candidates, record.overrides)


def _compute_automatic_fraction(
    assignment: Assignment, record: StudentRecord, attempt: Attempt
) -> float:
    """Return the fraction of the automatic points that `attempt` earns, or -1 if it has no total.

    Manual grades are left out, because staff grade only the attempt that counts.
    """
    version = assignment.get_version(attempt.result.version)
    result = _compute_single_attempt(assignment, record, attempt).result
    if result.failure_cause:
        return -1
    ignored_ids = get_dropped_ids(version, record.overrides) | version.manual_exercises.keys()
    exercises = [
        exercise
        for exercise in result.exercises
        if not exercise.is_extension and exercise.id not in ignored_ids
    ]
    score = sum(exercise.score or 0 for exercise in exercises)
    max_score = sum(exercise.max_score for exercise in exercises)
    return compute_fraction(score, max_score) or 0


def _compute_single_attempt(
    assignment: Assignment, record: StudentRecord, attempt: Attempt
) -> Grade:
    """Return the grade of `attempt` alone, under the overrides that hold for any attempt."""
    version = assignment.get_version(attempt.result.version)
    grade = _compute_before_overrides(version, record, attempt, (attempt,))
    overrides = [item for item in record.overrides if item.action in _ACTIONS_FOR_ANY_ATTEMPT]
    grade = apply_overrides(version, grade, overrides) if overrides else grade
    return apply_late_penalty(version, grade)


def _compute_before_overrides(
    version: Assignment,
    record: StudentRecord,
    attempt: Attempt | None,
    attempts: tuple[Attempt, ...],
) -> Grade:
    """Return the grade in `version` that counts `attempt`, one of `attempts`, with no override."""
    if attempt:
        result = _order_exercises(version, attempt.result)
    else:
        result = _create_empty_result(version, record.overrides)
    # A result that was read from a file can lack or repeat an exercise, yet have the fingerprint.
    is_complete = [exercise.id for exercise in result.exercises] == list(version.exercises_by_id)
    if not is_complete:
        exercises_by_id = {exercise.id: exercise for exercise in result.exercises}
        result = replace(result, exercises=tuple(exercises_by_id.values()))
    is_outdated = result.fingerprint != version.fingerprint or not is_complete
    totals = compute_totals(version, result.exercises)
    return Grade(record.person, result, totals, attempt, attempts, is_outdated=is_outdated)


def _add_gradescope_total(
    version: Assignment, computed: Grade, overrides: Sequence[Override], total_override: Override
) -> Grade:
    """Return `computed` under `overrides`, with the total that `total_override` gives.

    That total is not capped, because points added in Gradescope are a bonus there.
    """
    grade = apply_overrides(version, computed, [*overrides, total_override])
    totals = grade.totals._replace(
        score=total_override.points, max_score=total_override.original_max_score
    )
    return grade._replace(totals=totals)


def _create_empty_result(version: Assignment, overrides: Sequence[Override]) -> GradingResult:
    """Return the result of no submission: zeros if `overrides` give points, else no total."""
    has_points = any(
        override.action in (OverrideAction.SCORE, OverrideAction.BONUS)
        for override in overrides
        if not override.is_class_wide
    )
    if not has_points:
        return create_not_graded_result(version, FailureCause.SUBMISSION, _NO_SUBMISSION_MESSAGE)
    exercises = tuple(
        ExerciseResult.from_exercise(exercise, Status.MISSING, 0.0, _NO_SUBMISSION_MESSAGE)
        for exercise in version.exercises
    )
    return GradingResult(exercises, version.fingerprint)


def _order_exercises(version: Assignment, result: GradingResult) -> GradingResult:
    """Return `result` with its exercises in the order of `version`, and removed ones last."""
    if result.failure_cause and result.file is None and result.fingerprint != version.fingerprint:
        # An unreadable submission is equally unreadable under every revision.
        empty = create_not_graded_result(version, result.failure_cause, result.failure_reason)
        return replace(result, exercises=empty.exercises, fingerprint=empty.fingerprint)
    exercise_ids = list(version.exercises_by_id)
    if exercise_ids == [exercise.id for exercise in result.exercises]:
        return result
    indices = {exercise_id: index for index, exercise_id in enumerate(exercise_ids)}
    ordered = sorted(result.exercises, key=lambda item: indices.get(item.id, len(indices)))
    return replace(result, exercises=tuple(ordered))
