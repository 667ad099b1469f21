"""The one ledger of the scores that were sent to an LMS: in a file, by Canvas's API or by LTI.

A score in the LMS that is not in the ledger was entered by a person, and is not overwritten. These
functions check no permission.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import delete, select, update

from grader.model.lms import DestinationKind
from grader.services.transaction import Transaction
from grader.storage.bulk import insert_rows, iter_chunks
from grader.storage.schema.lms import GradeSyncRow, LineItemRow, LtiMembershipRow, SentScoreRow


class SentScores(NamedTuple):
    """The scores of ours that an LMS may hold for one student, oldest first."""

    points: tuple[float, ...] = ()  # in the LMS's points
    fractions: tuple[float, ...] = ()  # of the maximum, where the LMS's points are not known

    def concatenate(self, later: "SentScores") -> "SentScores":
        return SentScores(self.points + later.points, self.fractions + later.fractions)


def load_sent_scores(
    transaction: Transaction,
    assignment_id: int,
    user_ids: Sequence[int],
    kind: DestinationKind | None = None,
) -> dict[int, SentScores]:
    """Return the scores in `assignment_id` that were sent for each of `user_ids`.

    They are those for destinations of `kind`, or for all if that is None, the gradebook file last.
    """
    scores = dict.fromkeys(user_ids, SentScores())
    query = (
        select(GradeSyncRow.user_id, GradeSyncRow.id)
        .join(LineItemRow)
        .where(LineItemRow.assignment_id == assignment_id)
        .order_by(LineItemRow.kind == DestinationKind.GRADEBOOK_FILE, LineItemRow.id)
    )
    if kind:
        query = query.where(LineItemRow.kind == kind)
    for chunk in iter_chunks(user_ids):
        rows = transaction.session.execute(query.where(GradeSyncRow.user_id.in_(chunk))).all()
        scores_by_sync_id = load_scores_by_sync_id(transaction, [row.id for row in rows])
        for user_id, sync_id in rows:
            scores[user_id] = scores[user_id].concatenate(scores_by_sync_id[sync_id])
    return scores


def record_gradebook_scores(
    transaction: Transaction, assignment_id: int, scores_by_user_id: Mapping[int, SentScores]
) -> None:
    """Replace what gradebook files of `assignment_id` have held for `scores_by_user_id`."""
    if not scores_by_user_id:
        return
    line_item_id = get_or_create_line_item(
        transaction, assignment_id, DestinationKind.GRADEBOOK_FILE
    )
    sync_ids = get_or_create_sync_ids(transaction, line_item_id, list(scores_by_user_id))
    replace_scores(
        transaction, {sync_ids[user_id]: scores for user_id, scores in scores_by_user_id.items()}
    )


def get_or_create_line_item(
    transaction: Transaction, assignment_id: int, kind: DestinationKind, url: str = ""
) -> int:
    """Return the id of the destination of `assignment_id` that has `kind` and `url`."""
    values = {"assignment_id": assignment_id, "kind": kind, "url": url}
    row = transaction.session.scalar(select(LineItemRow).filter_by(**values))
    if row is None:
        row = LineItemRow(**values)
        transaction.session.add(row)
        transaction.session.flush()
    return row.id


def get_or_create_sync_ids(
    transaction: Transaction, line_item_id: int, user_ids: Sequence[int]
) -> dict[int, int]:
    """Return the id of the `grade_sync` row for `line_item_id` of each of `user_ids`."""
    sync_ids: dict[int, int] = {}
    for chunk in iter_chunks(user_ids):
        query = select(GradeSyncRow.user_id, GradeSyncRow.id).where(
            GradeSyncRow.line_item_id == line_item_id, GradeSyncRow.user_id.in_(chunk)
        )
        missing_ids = set(chunk) - set(transaction.session.scalars(query))
        rows = [{"line_item_id": line_item_id, "user_id": user_id} for user_id in missing_ids]
        insert_rows(transaction.session, GradeSyncRow, rows)
        sync_ids.update(transaction.session.execute(query).all())
    return sync_ids


def load_scores_by_sync_id(
    transaction: Transaction, sync_ids: Sequence[int]
) -> dict[int, SentScores]:
    """Return the scores that each `grade_sync` row of `sync_ids` has."""
    points, fractions = defaultdict(list), defaultdict(list)
    for chunk in iter_chunks(sync_ids):
        rows = transaction.session.execute(
            select(SentScoreRow.grade_sync_id, SentScoreRow.points, SentScoreRow.fraction)
            .where(SentScoreRow.grade_sync_id.in_(chunk))
            .order_by(SentScoreRow.position)
        )
        for row in rows:
            if row.points is not None:
                points[row.grade_sync_id].append(row.points)
            elif row.fraction is not None:
                fractions[row.grade_sync_id].append(row.fraction)
    return {
        sync_id: SentScores(tuple(points[sync_id]), tuple(fractions[sync_id]))
        for sync_id in sync_ids
    }


def replace_scores(transaction: Transaction, scores_by_sync_id: Mapping[int, SentScores]) -> None:
    """Replace the scores of each `grade_sync` row in `scores_by_sync_id`."""
    for chunk in iter_chunks(list(scores_by_sync_id)):
        is_replaced = SentScoreRow.grade_sync_id.in_(chunk)
        transaction.session.execute(delete(SentScoreRow).where(is_replaced))
    rows = []
    for sync_id, scores in scores_by_sync_id.items():
        values = [{"points": None, "fraction": fraction} for fraction in scores.fractions]
        values += [{"points": points, "fraction": None} for points in scores.points]
        for position, value in enumerate(values):
            rows.append({"grade_sync_id": sync_id, "position": position, **value})
    insert_rows(transaction.session, SentScoreRow, rows)


def merge_sync_rows(transaction: Transaction, source_user_id: int, target_user_id: int) -> None:
    """Give the LTI memberships and the ledger of `source_user_id` to `target_user_id`.

    The target's grades are then compared with what each of their LTI columns holds.
    """
    session = transaction.session
    session.execute(
        update(LtiMembershipRow)
        .where(LtiMembershipRow.user_id == source_user_id)
        .values(user_id=target_user_id)
    )
    query = select(GradeSyncRow)
    targets = {
        row.line_item_id: row for row in session.scalars(query.filter_by(user_id=target_user_id))
    }
    for source in session.scalars(query.filter_by(user_id=source_user_id)).all():
        if target := targets.get(source.line_item_id):
            _combine_rows(transaction, source, target)
        else:
            source.user_id = target_user_id
    schedule_user_sync(transaction, target_user_id)


def schedule_user_sync(transaction: Transaction, user_id: int) -> None:
    """Have all grades of `user_id` compared with their LTI columns, as after a removal."""
    line_item_ids = select(LineItemRow.id).where(LineItemRow.kind == DestinationKind.LTI)
    transaction.session.execute(
        update(GradeSyncRow)
        .where(GradeSyncRow.user_id == user_id, GradeSyncRow.line_item_id.in_(line_item_ids))
        .values(due_at=transaction.now)
    )


def _combine_rows(transaction: Transaction, source: GradeSyncRow, target: GradeSyncRow) -> None:
    """Add the scores of `source` to `target`, which has the same destination, and delete it."""
    scores = load_scores_by_sync_id(transaction, [source.id, target.id])
    replace_scores(transaction, {target.id: scores[source.id].concatenate(scores[target.id])})
    target.score = None  # the LMS may hold the score of either
    target.posted_at = max(source.posted_at or 0, target.posted_at or 0) or None
    transaction.session.delete(source)
