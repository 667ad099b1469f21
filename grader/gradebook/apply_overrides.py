"""Apply overrides to one student's grade, and decide when an override has expired."""

import json
from collections.abc import Sequence
from dataclasses import replace

from grader.engine.judge.questions import has_answer
from grader.gradebook.alternative_answers import resolve_alternative_answer
from grader.gradebook.scores import (
    compute_fraction,
    compute_max_score,
    find_exercise_result,
    get_dropped_ids,
    get_status_for_score,
)
from grader.model.assignment import Assignment
from grader.model.grades import AppliedOverride, Grade
from grader.model.overrides import Override, OverrideAction
from grader.model.results import ExerciseResult, GradingResult, Status, Totals, compute_totals


def apply_overrides(version: Assignment, grade: Grade, overrides: Sequence[Override]) -> Grade:
    """Return `grade`, which has no override yet, with `overrides` applied under `version`.

    A score that staff set is capped at its current maximum, so only a bonus can pass that.
    """
    result, exercise_overrides = _apply_to_exercises(version, grade, overrides)
    totals, total_overrides = _apply_to_total(version, result, overrides)
    if totals.score is not None:
        result = replace(result, failure_cause=None, failure_reason="")
    overridden = grade._replace(
        result=result, totals=totals, applied_overrides=(*exercise_overrides, *total_overrides)
    )
    if not overridden.active_overrides:
        return overridden
    return overridden._replace(before_overrides=grade)


def _apply_to_exercises(
    version: Assignment, grade: Grade, overrides: Sequence[Override]
) -> tuple[GradingResult, list[AppliedOverride]]:
    """Return the result of `grade` under the `overrides` that name an exercise, and those used."""
    exercises = {exercise.id: exercise for exercise in grade.result.exercises}
    applied_overrides = []
    # Alternative answers come first, so that a score set for one student prevails over them.
    for override in sorted(overrides, key=lambda item: item.action is not OverrideAction.ACCEPT):
        exercise = exercises.get(override.exercise_id)
        if exercise is None:
            continue
        is_expired = _is_expired(override, grade)
        if override.action is OverrideAction.ACCEPT:
            accepted = _accept_answer(version, exercise, override)
            if accepted is None:
                continue
            exercises[exercise.id] = accepted
        elif override.action is OverrideAction.SCORE and not is_expired:
            exercises[exercise.id] = _set_score(exercise, override.points)
        applied_overrides.append(AppliedOverride(override, exercise.score, is_expired))
    return replace(grade.result, exercises=tuple(exercises.values())), applied_overrides


def _apply_to_total(
    version: Assignment, result: GradingResult, overrides: Sequence[Override]
) -> tuple[Totals, list[AppliedOverride]]:
    """Return the totals of `result` under `overrides`, and those used that name no exercise."""
    totals = compute_totals(version, result.exercises, get_dropped_ids(version, overrides))
    on_total = [override for override in overrides if not override.exercise_id]
    total_override = next((item for item in on_total if item.action is OverrideAction.SCORE), None)
    has_failed = totals.score is None and result.failure_cause is not None
    applied_overrides = []
    for override in on_total:
        is_bonus = override.action is OverrideAction.BONUS
        if is_bonus and (total_override or has_failed):
            continue
        applied_overrides.append(AppliedOverride(override, totals.score))
        if override is total_override:
            max_score = compute_max_score(version, overrides)
            totals = Totals(min(override.points, max_score), max_score, {}, {})
        elif is_bonus and totals.score is not None:
            totals = totals._replace(score=round(totals.score + override.points, 4))
    return totals, applied_overrides


def _accept_answer(
    version: Assignment, exercise: ExerciseResult, override: Override
) -> ExerciseResult | None:
    """Return `exercise` with full points if it gave the answer of `override`; otherwise None."""
    question = version.questions.get(exercise.id)
    if question is None or exercise.score == exercise.max_score:
        return None
    answer = resolve_alternative_answer(question, json.loads(override.answer))
    if answer is None or not has_answer(question, exercise, answer):
        return None
    correct = ExerciseResult.create_correct(question, answer=exercise.answer)
    return replace(correct, score=exercise.max_score, max_score=exercise.max_score)


def _set_score(exercise: ExerciseResult, points: float) -> ExerciseResult:
    """Return `exercise` with a score of `points`, without feedback that is then untrue."""
    score = min(points, exercise.max_score)
    status = get_status_for_score(score, exercise.max_score)
    is_contradicted = exercise.is_correct_without_feedback and status is not Status.CORRECT
    feedback = exercise.feedback
    if is_contradicted or exercise.status is Status.AWAITING_MANUAL_GRADE:
        feedback = ""
    return replace(exercise, score=score, status=status, feedback=feedback)


def _is_expired(override: Override, grade: Grade) -> bool:
    """Return whether `override` was made on another answer than the one that `grade` counts.

    Only a student's own score or comment on an exercise expires. Answers that staff grade are
    compared by their text, and the others by the fraction of the points that they earn.
    """
    if override.action not in (OverrideAction.SCORE, OverrideAction.COMMENT):
        return False
    if override.is_class_wide or not grade.attempt:
        return False
    if grade.attempt.digest == override.submission_digest:
        return False
    results = {attempt.digest: attempt.result for attempt in grade.attempts}
    original = find_exercise_result(results.get(override.submission_digest), override.exercise_id)
    current = find_exercise_result(grade.result, override.exercise_id)
    if _get_words(original) or _get_words(current):
        return _get_words(original) != _get_words(current)
    return _get_fraction(original) != _get_fraction(current)


def _get_words(exercise: ExerciseResult | None) -> list[str]:
    return exercise.text.split() if exercise else []


def _get_fraction(exercise: ExerciseResult | None) -> float | None:
    return compute_fraction(exercise.score, exercise.max_score) if exercise else 0.0
