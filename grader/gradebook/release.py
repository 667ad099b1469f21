"""The part of a grade that a student or an LMS may see."""

from dataclasses import replace
from typing import NamedTuple

from grader.gradebook.grades import compute_grade
from grader.gradebook.record import StudentRecord
from grader.gradebook.scores import compute_max_score
from grader.gradebook.withholding import is_withheld, withhold_exercises, withhold_result
from grader.model.assignment import Assignment
from grader.model.attempts import Attempt
from grader.model.grades import Grade
from grader.model.overrides import Override, OverrideAction
from grader.util.text import format_count


class ReleasedGrade(NamedTuple):
    """Its fields hold nothing that is withheld."""

    assignment: Assignment
    record: StudentRecord
    grade: Grade
    withheld_points: float | None  # None if no exercise is withheld

    @property
    def withheld_message(self) -> str:
        """What the student is told about the withheld exercises, or "" if there are none."""
        if self.withheld_points is None:
            return ""
        worth = ""
        if self.withheld_points:
            worth = f", worth {format_count(self.withheld_points, 'more point')},"
        policy = self.record.policy
        scope = "" if policy.releases_at == policy.closes_at else " for everyone"
        return f"Marks for the other exercises{worth} appear after the assignment closes{scope}."

    def get_attempt_grade(self, attempt: Attempt) -> Grade:
        """Return the grade of `attempt`. Only the counted one has the student's own overrides."""
        if self.grade.attempt and attempt.digest == self.grade.attempt.digest:
            return self.grade
        overrides = [override for override in self.record.overrides if override.is_class_wide]
        record = self.record._replace(attempts=[attempt], overrides=overrides)
        return compute_grade(self.assignment, record)


def compute_released_grade(
    assignment: Assignment, record: StudentRecord, *, is_closed: bool
) -> ReleasedGrade:
    """Return what the student of `record` may see of their grade in `assignment`.

    Unless `is_closed`, the withheld exercises are removed from every attempt before an attempt is
    selected or a total is computed, so that nothing released can depend on them.
    """
    if is_closed or not _has_withheld_exercises(assignment):
        return ReleasedGrade(assignment, record, compute_grade(assignment, record), None)
    released_assignment = withhold_exercises(assignment)
    attempts = [
        replace(attempt, result=withhold_result(assignment, attempt.result), manual_points=None)
        for attempt in record.attempts
    ]
    overrides = [override for override in record.overrides if _is_released(assignment, override)]
    released_record = record._replace(attempts=attempts, overrides=overrides)
    grade = compute_grade(released_assignment, released_record)
    label = grade.result.version or record.allocated_version.label
    max_score = compute_max_score(assignment.get_version(label), record.overrides)
    released_max_score = compute_max_score(released_assignment.get_version(label), overrides)
    withheld_points = round(max_score - released_max_score, 4)
    return ReleasedGrade(released_assignment, released_record, grade, withheld_points)


def _has_withheld_exercises(assignment: Assignment) -> bool:
    return any(
        is_withheld(item) for version in assignment.all_versions for item in version.exercises
    )


def _is_released(assignment: Assignment, override: Override) -> bool:
    """Return whether `override` reveals nothing about the withheld exercises of `assignment`."""
    if not override.exercise_id:
        return override.action is not OverrideAction.SCORE
    exercise = assignment.find_exercise(override.exercise_id)
    return exercise is not None and not is_withheld(exercise)
