"""The effect of each override on a score, as the staff's pages show it."""

import json
from typing import NamedTuple

from grader.model.grades import AppliedOverride, AssignmentGrades, Grade
from grader.model.overrides import Override, OverrideAction
from grader.util.text import format_score


class OverrideEffect(NamedTuple):
    """An override, with the score before and after it as text; empty if it changes no score."""

    override: Override
    before: str = ""
    after: str = ""
    is_expired: bool = False

    @property
    def answer_text(self) -> str:
        """The answer of an `accept` override as staff type it, such as "a, c" or "[1, 2]"."""
        answer = json.loads(self.override.answer)
        if isinstance(answer, list) and all(isinstance(item, str) for item in answer):
            return ", ".join(answer)
        return str(answer)


def list_override_effects(grade: Grade) -> list[OverrideEffect]:
    """Return the effect of each override that applies to `grade`."""
    return [_describe_student_effect(grade, applied) for applied in grade.applied_overrides]


def list_class_override_effects(
    assignment_grades: AssignmentGrades,
) -> list[tuple[Grade | None, OverrideEffect]]:
    """Return each override's effect, with the grade that it changed, or None for the whole class.

    A class-wide `accept` is also listed for each student whose answer it accepted.
    """
    effects: list[tuple[Grade | None, OverrideEffect]] = [
        (None, _describe_class_effect(assignment_grades, override))
        for override in assignment_grades.class_overrides
    ]
    for grade in assignment_grades.grades:
        for applied in grade.applied_overrides:
            if (
                not applied.override.is_class_wide
                or applied.override.action is OverrideAction.ACCEPT
            ):
                effects.append((grade, _describe_student_effect(grade, applied)))
    return effects


def _describe_class_effect(
    assignment_grades: AssignmentGrades, override: Override
) -> OverrideEffect:
    """Return the effect of the class-wide `override` on the maximum score."""
    if override.action is not OverrideAction.DROP:
        return OverrideEffect(override)
    before = f"out of {assignment_grades.assignment.max_score:g}"
    return OverrideEffect(override, before, f"out of {assignment_grades.max_score:g}")


def _describe_student_effect(grade: Grade, applied: AppliedOverride) -> OverrideEffect:
    """Return the effect of `applied` on its exercise's score in `grade`, or on the total."""
    override, original_score = applied.override, applied.original_score
    max_score = next(
        (
            result.max_score
            for result in grade.result.exercises
            if result.id == override.exercise_id
        ),
        grade.totals.max_score,
    )
    match override.action:
        case OverrideAction.SCORE:
            score = original_score if applied.is_expired else override.points
            after = format_score(score, max_score)
        case OverrideAction.BONUS:
            after = format_score((original_score or 0) + override.points, max_score)
        case OverrideAction.ACCEPT:
            after = format_score(max_score, max_score)
        case OverrideAction.DROP:
            after = "not counted"
        case _:
            return OverrideEffect(override, is_expired=applied.is_expired)
    before = "no mark" if original_score is None else format_score(original_score, max_score)
    return OverrideEffect(override, before, after, applied.is_expired)
