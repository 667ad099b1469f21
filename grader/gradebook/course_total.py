"""A student's total for the course, from their grade in each assignment."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple


class CellStatus(Enum):
    """Each value is written in the exported gradebook."""

    GRADED = "graded"
    INCOMPLETE = "incomplete"  # a manual grade is missing
    NOT_GRADED = "not_graded"  # the counted attempt has no total
    EXCLUDED = "excluded"  # by a `remove` override
    QUEUED = "queued"  # the only work awaits the grader
    MISSING = "missing"  # no work, and the assignment has closed for the student
    NOT_DUE = "not_due"  # no work, and it has not closed


class GradeCell(NamedTuple):
    """One student's state in one assignment."""

    status: CellStatus
    score: float | None  # None unless the status is GRADED or MISSING
    max_score: float
    attempt_count: int = 0
    is_late: bool = False
    late_penalty: float = 0.0  # points that are already deducted from `score`
    has_queued_work: bool = False  # which may change `score`

    @property
    def fraction(self) -> float | None:
        """`score` as a fraction of `max_score`, or None if there is no score or no maximum."""
        return None if self.score is None or not self.max_score else self.score / self.max_score


class CourseTotal(NamedTuple):
    fraction: float | None  # None if no assignment counts yet
    is_complete: bool  # no assignment with a weight still lacks a score, or has queued work


def compute_course_total(
    cells: Sequence[GradeCell], weights: Sequence[float] | None
) -> CourseTotal:
    """Return the mean of the fractions of `cells`, by `weights`, or by points if that is None.

    A cell with no score is left out of the mean, and is never counted as 0.
    """
    if weights is None:
        weights = [cell.max_score for cell in cells]
    weighted_sum = counted_weight = 0.0
    is_complete = True
    for cell, weight in zip(cells, weights, strict=True):
        if not weight or cell.status is CellStatus.EXCLUDED:
            continue
        if cell.score is None or cell.has_queued_work:
            is_complete = False
        if (fraction := cell.fraction) is not None:
            weighted_sum += weight * fraction
            counted_weight += weight
    return CourseTotal(weighted_sum / counted_weight if counted_weight else None, is_complete)
