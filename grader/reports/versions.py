"""Compare the difficulty of an assignment's versions, by their automatically graded scores."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from grader.model.assignment import Assignment
from grader.model.exercises import Exercise
from grader.model.grades import AssignmentGrades, Grade
from grader.model.results import Subtotal

_MIN_SAMPLE_SIZE = 5  # students in a version, for a standard error to be meaningful
_MIN_OUTLIER_DIFFERENCE = 0.05  # as a fraction of the points

_Scores = dict[str, Subtotal]  # one student's, by exercise id


class VersionRow(NamedTuple):
    """One version's statistics. Means are fractions of the automatically graded points."""

    label: str
    student_count: int
    mean: float
    margin: float | None  # two standard errors
    is_outlier: bool  # it differs from the other versions by more than chance explains
    exercise_means: dict[str, float | None]


class VersionComparison(NamedTuple):
    rows: list[VersionRow]
    exercises: list[Exercise]  # those that differ between versions


def compare_versions(assignment_grades: AssignmentGrades) -> VersionComparison:
    """Return the statistics of each version that has a student in `assignment_grades`."""
    versions = [version for version in assignment_grades.versions if version.version]
    automatic_exercises = [
        exercise
        for exercise in assignment_grades.exercises
        if not (exercise.is_manual or exercise.is_extension)
    ]
    automatic_ids = {exercise.id for exercise in automatic_exercises}
    scores_by_version: dict[str, list[_Scores]] = {version.version: [] for version in versions}
    for grade in assignment_grades.grades:
        scores = _get_scores(grade, automatic_ids)
        if scores and grade.result.version in scores_by_version:
            scores_by_version[grade.result.version].append(scores)
    exercises = [
        exercise for exercise in automatic_exercises if _is_version_specific(exercise.id, versions)
    ]
    return VersionComparison(_summarize_versions(scores_by_version, exercises), exercises)


def _is_version_specific(exercise_id: str, versions: list[Assignment]) -> bool:
    """Return whether any of `versions` varies `exercise_id` or leaves it out."""
    return any(
        exercise_id in version.varying_exercise_ids or exercise_id not in version.exercises_by_id
        for version in versions
    )


def _get_scores(grade: Grade, exercise_ids: set[str]) -> _Scores:
    """Return the scores of `grade` on `exercise_ids`; none if it has no graded submission."""
    if not grade.attempt or grade.result.failure_cause:
        return {}
    return {
        result.id: Subtotal(result.score or 0, result.max_score)
        for result in grade.result.exercises
        if result.id in exercise_ids
    }


def _summarize_versions(
    scores_by_version: dict[str, list[_Scores]], exercises: list[Exercise]
) -> list[VersionRow]:
    """Return a row for each label in `scores_by_version` with students, covering `exercises`."""
    fractions_by_version = {
        label: [_compute_fraction(scores.values()) for scores in class_scores]
        for label, class_scores in scores_by_version.items()
        if class_scores
    }
    rows = []
    for label, fractions in fractions_by_version.items():
        other_fractions = []
        for other_label in fractions_by_version:
            if other_label != label:
                other_fractions += fractions_by_version[other_label]
        row = VersionRow(
            label=label,
            student_count=len(fractions),
            mean=float(np.mean(fractions)),
            margin=_compute_margin(fractions),
            is_outlier=_is_outlier(fractions, other_fractions),
            exercise_means={
                exercise.id: _compute_exercise_mean(scores_by_version[label], exercise.id)
                for exercise in exercises
            },
        )
        rows.append(row)
    return rows


def _compute_exercise_mean(class_scores: list[_Scores], exercise_id: str) -> float | None:
    """Return the fraction that `class_scores` earned on `exercise_id`, or None if none has it."""
    subtotals = [scores[exercise_id] for scores in class_scores if exercise_id in scores]
    return _compute_fraction(subtotals) if subtotals else None


def _compute_fraction(subtotals: Collection[Subtotal]) -> float:
    score = sum(subtotal.score for subtotal in subtotals)
    return score / sum(subtotal.max_score for subtotal in subtotals)


def _compute_margin(sample: list[float]) -> float | None:
    """Return two standard errors of the mean of `sample`, or None if it is too small."""
    if len(sample) < _MIN_SAMPLE_SIZE:
        return None
    return float(2 * np.std(sample, ddof=1) / len(sample) ** 0.5)


def _is_outlier(sample: list[float], others: list[float]) -> bool:
    """Return whether the means of `sample` and `others` differ by over three standard errors.

    The threshold is three rather than two because every version is tested.
    """
    n, m = len(sample), len(others)
    if min(n, m) < _MIN_SAMPLE_SIZE:
        return False
    pooled_variance = (n * np.var(sample) + m * np.var(others)) / (n + m - 2)
    standard_error = float(pooled_variance * (1 / n + 1 / m)) ** 0.5
    difference = abs(float(np.mean(sample) - np.mean(others)))
    return difference > max(3 * standard_error, _MIN_OUTLIER_DIFFERENCE)
