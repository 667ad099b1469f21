"""Mastery of outcomes, from practice and from the graded assignments whose marks are released."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from sqlalchemy import select

from grader.reports.mastery import OutcomeMastery, compute_outcome_mastery, find_weakest_outcome
from grader.services.course import list_assignment_ids
from grader.services.practice.banks import (
    get_mastery_threshold,
    get_practice_outcomes,
    iter_bank_exercises,
)
from grader.services.transaction import Transaction
from grader.storage.bulk import iter_chunks
from grader.storage.policies import load_policies
from grader.storage.schema.grades import GradeRow, OutcomeGradeRow
from grader.storage.schema.practice import PracticeProblemRow
from grader.storage.schema.submissions import SubmissionRow


class OwnMastery(NamedTuple):
    """What a user is shown of their own mastery. The dicts are by outcome tag."""

    descriptions: dict[str, str]
    masteries: dict[str, OutcomeMastery]
    weakest: OutcomeMastery
    code_tags: set[str]  # the outcomes that have coding exercises


class _Result(NamedTuple):
    time: float
    user_id: int
    tag: str
    fraction: float


def load_own_mastery(transaction: Transaction) -> OwnMastery | None:
    """Return the actor's mastery of each outcome that can be practised, or None if none can."""
    descriptions = get_practice_outcomes(transaction.catalog)
    user_id = transaction.actor.user_id
    if not descriptions or user_id is None:
        return None
    masteries = load_masteries(transaction, [user_id])[user_id]
    exercises = list(iter_bank_exercises(transaction.catalog))
    # Multiple choice cannot raise an outcome, which would then stay the weakest for ever.
    counted_tags = {tag for item in exercises if not item.is_choice for tag in item.outcomes}
    candidates = [masteries[tag] for tag in masteries if tag in counted_tags or not counted_tags]
    code_tags = {tag for item in exercises if item.is_code for tag in item.outcomes}
    return OwnMastery(descriptions, masteries, find_weakest_outcome(candidates), code_tags)


def load_masteries(
    transaction: Transaction, user_ids: Sequence[int]
) -> dict[int, dict[str, OutcomeMastery]]:
    """Return the mastery of each of `user_ids`, by user and tag. This checks no permission."""
    tags = list(get_practice_outcomes(transaction.catalog))
    threshold = get_mastery_threshold(transaction.catalog)
    masteries = {}
    for chunk in iter_chunks(user_ids):
        results = [*_iter_graded_results(transaction, chunk)]
        results += _iter_practice_results(transaction, chunk)
        fractions = defaultdict(list)
        for result in sorted(results, key=attrgetter("time")):
            fractions[result.user_id, result.tag].append(result.fraction)
        for user_id in chunk:
            masteries[user_id] = {
                tag: compute_outcome_mastery(tag, threshold, fractions[user_id, tag])
                for tag in tags
            }
    return masteries


def _iter_practice_results(transaction: Transaction, user_ids: Sequence[int]) -> Iterator[_Result]:
    """Yield a result for each outcome of each counted problem that `user_ids` have answered."""
    row = PracticeProblemRow
    for time, user_id, tags, is_correct in transaction.session.execute(
        select(row.answered_at, row.user_id, row.outcomes, row.is_correct)
        .where(row.user_id.in_(user_ids), row.is_counted, row.answered_at.is_not(None))
        .order_by(row.id)
    ):
        for tag in tags:
            yield _Result(time or 0, user_id, tag, float(is_correct))


def _iter_graded_results(transaction: Transaction, user_ids: Sequence[int]) -> Iterator[_Result]:
    """Yield a result for each outcome of each assignment whose marks `user_ids` may see.

    Nothing in such an assignment is withheld, so its stored subtotals are the released ones.
    """
    session, subtotal = transaction.session, OutcomeGradeRow
    for assignment_id in list_assignment_ids(transaction):
        policies = load_policies(session, assignment_id, user_ids)
        released_ids = [
            key for key, policy in policies.items() if policy.is_released(transaction.now)
        ]
        if not released_ids:
            continue
        fraction = subtotal.score / subtotal.max_score
        for time, user_id, tag, score_fraction in session.execute(
            select(SubmissionRow.submitted_at, subtotal.user_id, subtotal.tag, fraction)
            .join_from(GradeRow, SubmissionRow, GradeRow.submission_id == SubmissionRow.id)
            .join(
                subtotal,
                (subtotal.assignment_id == GradeRow.assignment_id)
                & (subtotal.user_id == GradeRow.user_id),
            )
            .where(GradeRow.assignment_id == assignment_id, GradeRow.user_id.in_(released_ids))
            .where(subtotal.max_score > 0)
        ):
            # Work that was imported from an LMS may have no time.
            time = time or policies[user_id].closes_at or 0
            yield _Result(time, user_id, tag, min(max(score_fraction, 0), 1))
