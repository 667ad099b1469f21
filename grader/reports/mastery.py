"""Mastery of outcomes and competencies."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from grader.model.results import Subtotal

RESULT_WINDOW = 5  # how many of a student's latest results on an outcome decide its mastery


class MasterySummary(NamedTuple):
    """How a class did on one outcome or competency."""

    tag: str
    description: str
    mean_fraction: float | None
    mastered_count: int
    student_count: int  # those with a subtotal for it


def get_score_fraction(subtotal: Subtotal | None) -> float | None:
    """Return the fraction of its maximum that `subtotal` earned, or None if it has no maximum."""
    return subtotal.score / subtotal.max_score if subtotal and subtotal.max_score else None


def is_mastered(fraction: float | None, threshold: float) -> bool:
    """Return whether `fraction` reaches `threshold`, allowing for rounding error."""
    return fraction is not None and fraction >= threshold - 1e-9


def summarize_mastery(
    descriptions: Mapping[str, str],
    student_subtotals: Sequence[Mapping[str, Subtotal]],
    threshold: float,
) -> list[MasterySummary]:
    """Return a summary for each tag in `descriptions`, from each student's subtotals by tag."""
    summaries = []
    for tag, description in descriptions.items():
        all_fractions = (get_score_fraction(subtotals.get(tag)) for subtotals in student_subtotals)
        fractions = [fraction for fraction in all_fractions if fraction is not None]
        mean = sum(fractions) / len(fractions) if fractions else None
        mastered_count = sum(is_mastered(fraction, threshold) for fraction in fractions)
        summaries.append(MasterySummary(tag, description, mean, mastered_count, len(fractions)))
    return summaries


class OutcomeMastery(NamedTuple):
    """One student's current mastery of the outcome `tag`, at the course's `threshold`."""

    tag: str
    threshold: float
    recent_results: Sequence[float]  # at most RESULT_WINDOW score fractions, oldest first

    @property
    def level(self) -> float:
        """The mean of the last RESULT_WINDOW results, in which a missing result is 0."""
        return sum(self.recent_results) / RESULT_WINDOW

    @property
    def is_mastered(self) -> bool:
        return is_mastered(self.level, self.threshold)


def compute_outcome_mastery(tag: str, threshold: float, results: Sequence[float]) -> OutcomeMastery:
    """Return the mastery of `tag` at `threshold` from the score fractions `results`, in order."""
    return OutcomeMastery(tag, threshold, results[-RESULT_WINDOW:])


def find_weakest_outcome(masteries: Sequence[OutcomeMastery]) -> OutcomeMastery:
    """Return the first of `masteries` with the lowest level; of those, with the most results."""
    return min(masteries, key=lambda mastery: (mastery.level, -len(mastery.recent_results)))
