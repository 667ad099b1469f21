"""Word the notices that tell staff what is unusual about a grade. None affects a score."""

from collections.abc import Iterator, Sequence

from grader.gradebook.gradescope_points import (
    describe_gradescope_points,
    find_gradescope_conflict,
    get_gradescope_points,
)
from grader.gradebook.scores import compute_fraction, find_exercise_result
from grader.model.assignment import Assignment
from grader.model.grades import AppliedOverride, Grade, Notice, NoticeTopic
from grader.model.lms import Lms
from grader.model.overrides import Override, OverrideAction
from grader.model.results import Status, Totals
from grader.util.text import format_number, format_score


def iter_outdated_notices(grade: Grade) -> Iterator[Notice]:
    """Yield a notice if `grade` rests on a result from another revision of the assignment."""
    if not grade.is_outdated:
        return
    is_from_gradescope = grade.attempt is not None and grade.attempt.lms is Lms.GRADESCOPE
    remedy = "Regrade it with a new bundle" if is_from_gradescope else "Grade their upload again"
    yield Notice(
        f"{grade.person.label} keeps {format_score(grade.score, grade.totals.max_score)}, from an "
        f"earlier version of the assignment. {remedy} to bring it up to date.",
        NoticeTopic.OUTDATED,
    )


def iter_selection_notices(grade: Grade, attempt_totals: Sequence[Totals]) -> Iterator[Notice]:
    """Yield a notice for each attempt of `grade` that is later or better than the counted one.

    `attempt_totals` has the totals of each of `grade.attempts`.
    """
    assert grade.attempt
    counted_index = grade.attempts.index(grade.attempt)
    counted_totals = attempt_totals[counted_index]
    counted_fraction = compute_fraction(counted_totals.score, counted_totals.max_score) or 0
    prefix = f"{grade.person.label}: attempt {counted_index + 1} of {len(grade.attempts)} counts"
    pairs = zip(grade.attempts, attempt_totals, strict=True)
    for number, (attempt, totals) in enumerate(pairs, 1):
        fraction = compute_fraction(totals.score, totals.max_score) or 0
        if attempt.result.failure_cause and attempt.rank > grade.attempt.rank:
            reason = attempt.result.failure_reason
            yield Notice(f"{prefix}, because attempt {number} has no marks. {reason}")
        elif fraction > counted_fraction and not grade.is_incomplete:
            score = format_score(totals.score, totals.max_score)
            text = f"{prefix}, though attempt {number} earned more, {score}."
            yield Notice(f"{text} To count that one, give `use_attempt: {number}`.", page_text=text)


def iter_override_notices(
    version: Assignment, grade: Grade, overrides: Sequence[Override]
) -> Iterator[Notice]:
    """Yield a notice for each of `overrides` that no longer fits `grade` in `version`."""
    student = grade.person.label
    for override in overrides:
        exercise_id = override.exercise_id
        exercise = find_exercise_result(grade.result, exercise_id)
        if exercise is None:
            if exercise_id and not override.is_class_wide:
                yield Notice(
                    f"{student} has no mark for {exercise_id}, so its override has no effect.",
                    NoticeTopic.OUTDATED,
                )
        elif (
            override.action is OverrideAction.ACCEPT
            and exercise_id in version.questions
            and exercise.status is Status.WRONG
            and not exercise.answer
        ):
            yield Notice(
                f"{student}'s answer to {exercise_id} is not in the record, so the second key "
                "was not tried. Grade their upload again."
            )
    for applied in grade.applied_overrides:
        if notice := _create_applied_notice(grade, applied):
            yield notice


def iter_gradescope_notices(grade: Grade) -> Iterator[Notice]:
    """Yield a notice if `grade` has manual points from Gradescope that cannot be counted."""
    points = get_gradescope_points(grade)
    if points and (conflict := find_gradescope_conflict(grade)):
        yield Notice(
            f"{grade.person.label} has {describe_gradescope_points(points)} in Gradescope, which "
            f"this total leaves out, as {conflict}."
        )


def _create_applied_notice(grade: Grade, applied: AppliedOverride) -> Notice | None:
    """Return a notice if `applied` expired, or the work or maximum in `grade` changed under it."""
    override, student = applied.override, grade.person.label
    exercise = find_exercise_result(grade.result, override.exercise_id)
    max_score = exercise.max_score if exercise else grade.totals.max_score
    earns = "has no mark"
    if applied.original_score is not None:
        earns = f"earns {format_score(applied.original_score, max_score)}"
    change = _describe_change(override)
    if applied.is_expired and grade.attempt:
        number = grade.attempts.index(grade.attempt) + 1
        text = (
            f"{student}: {change} on other work. The work that now counts {earns}, so that stands."
        )
        file_text = f"{text} To apply the entry to it, add `attempt: {number}`."
        page_text = "" if override.student_query else f"{text} Make the change again to keep it."
        return Notice(file_text, NoticeTopic.EXPIRED_OVERRIDE, page_text)
    if override.action is not OverrideAction.SCORE:
        return None
    prefix = f"{student}: {change} by an override"
    if override.points > max_score:
        return Notice(f"{prefix}, and counts as {format_number(max_score)}, which is its maximum.")
    if not exercise and grade.attempt and grade.attempt.digest != override.submission_digest:
        return Notice(f"{prefix}, which stays, though new work {earns}.")
    if override.original_max_score != max_score:
        return Notice(f"{prefix}, and is now out of {format_number(max_score)}.")
    previous_best = max(override.points, override.original_score or 0)
    if exercise and (applied.original_score or 0) > previous_best:
        return Notice(f"{prefix}, which stays, though the work now {earns}.")
    return None


def _describe_change(override: Override) -> str:
    """Return a clause for what the score or comment `override` did."""
    if override.action is not OverrideAction.SCORE:
        return f"a comment on {override.exercise_id} was made"
    score = format_score(override.points, override.original_max_score)
    return f"{override.exercise_id or 'the total'} was set to {score}"
