"""Give stored work that was submitted under a group's name to the members whom a roster names."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import delete, func, insert, select, update

from grader.gradebook.identity import MatchKind
from grader.gradebook.submitter_matching import describe_match
from grader.model.grades import ChangeCause
from grader.services.accounts.user_index import build_roster_index
from grader.services.accounts.users import log_user_changes
from grader.services.grades.grade_refresh import invalidate_grades
from grader.services.transaction import Transaction
from grader.storage.bulk import insert_rows
from grader.storage.people import (
    IdentityKind,
    StoredIdentity,
    User,
    build_identity_values,
    convert_identity_row,
    get_group_namespace,
    load_users,
)
from grader.storage.results import insert_results, load_results, set_current_results
from grader.storage.schema.content import AssignmentRow
from grader.storage.schema.overrides import OverrideRow
from grader.storage.schema.people import EnrollmentRow, ExternalIdentityRow
from grader.storage.schema.submissions import SubmissionFileRow, SubmissionRow


def distribute_group_work(transaction: Transaction, slug: str) -> list[str]:
    """Give each member of a group its submissions to the assignment `slug`, and return notices.

    If `slug` is "", this is done for every assignment, but only for submitters who matched nobody:
    groups change during a term, so a later roster must not change an earlier group.
    """
    session = transaction.session
    users = load_users(session)
    notices = []
    for assignment_id, own_slug in session.execute(
        select(AssignmentRow.id, AssignmentRow.slug)
    ).all():
        if slug not in ("", own_slug):
            continue
        roster = build_roster_index(users.values(), own_slug)
        for stored, holder_ids in _load_submitters(transaction, assignment_id):
            owner = users.get(stored.user_id or 0)
            if not (slug or (owner and owner.is_unmatched_submitter)):
                continue
            match = roster.find(stored.identity)
            member_ids = roster.get_user_ids(match.indices)
            if match.kind is not MatchKind.GROUP or (not owner and set(member_ids) == holder_ids):
                continue
            notice = describe_match(roster, stored.identity, match)
            if not owner and (former_ids := sorted(holder_ids - set(member_ids))):
                labels = ", ".join(users[user_id].person.label for user_id in former_ids)
                notice += f" Its work still counts for {labels}, whom an earlier export had in it."
            group_id = _store_group(transaction, stored, own_slug, notice)
            _copy_submissions_to_members(transaction, assignment_id, stored, group_id, member_ids)
            if owner and owner.is_unmatched_submitter:
                _remove_group_user(transaction, assignment_id, owner, member_ids)
            reason = f"{stored.identity.person.label} is a group"
            user_ids = [*holder_ids, *member_ids]
            invalidate_grades(transaction, assignment_id, user_ids, ChangeCause.ROSTER, reason)
            notices.append(notice)
    return notices


def _load_submitters(
    transaction: Transaction, assignment_id: int
) -> list[tuple[StoredIdentity, set[int]]]:
    """Return each identity that submitted to `assignment_id`, and the users who have that work."""
    rows = transaction.session.execute(
        select(ExternalIdentityRow.__table__, SubmissionRow.user_id.label("holder_id"))
        .join(SubmissionRow, SubmissionRow.identity_id == ExternalIdentityRow.id)
        .where(SubmissionRow.assignment_id == assignment_id, ExternalIdentityRow.is_trusted)
    )
    identities, holder_ids = {}, defaultdict(set)
    for row in rows:
        identities[row.id] = convert_identity_row(row)
        holder_ids[row.id].add(row.holder_id)
    return [(identities[identity_id], holder_ids[identity_id]) for identity_id in identities]


def _store_group(transaction: Transaction, stored: StoredIdentity, slug: str, notice: str) -> int:
    """Return the id of the identity that `stored` has as a group, which gets `notice`."""
    key = {
        "namespace": get_group_namespace(stored.identity, slug),
        "value": stored.identity.person.id,
    }
    row = transaction.session.scalar(select(ExternalIdentityRow).filter_by(**key))
    row = row or ExternalIdentityRow(**(build_identity_values(stored.identity) | key))
    row.match_notice = notice
    transaction.session.add(row)
    transaction.session.flush()
    return row.id


def _copy_submissions_to_members(
    transaction: Transaction,
    assignment_id: int,
    stored: StoredIdentity,
    group_id: int,
    member_ids: Sequence[int],
) -> None:
    """File the submissions of `stored` under `group_id`, with a row for each of `member_ids`."""
    session = transaction.session
    in_assignment = SubmissionRow.assignment_id == assignment_id
    rows = session.execute(
        select(SubmissionRow.__table__)
        .where(in_assignment, SubmissionRow.identity_id == stored.id)
        .order_by(SubmissionRow.rank, SubmissionRow.id)
    ).all()
    held = {(row.user_id, row.digest) for row in rows}
    for row in rows:
        # The rows of a submitter who is no member pass to the first member.
        must_move = stored.kind is not IdentityKind.GROUP and row.user_id not in member_ids
        is_own_row = update(SubmissionRow).where(SubmissionRow.id == row.id)
        session.execute(is_own_row.values(identity_id=group_id))
        for member_id in member_ids:
            if (member_id, row.digest) in held:
                continue
            held.add((member_id, row.digest))
            rank = _allocate_rank(transaction, row, member_id)
            values = {"user_id": member_id, "identity_id": group_id, "rank": rank}
            if must_move:
                session.execute(is_own_row.values(values))
                must_move = False
            else:
                _copy_submission(transaction, row, values)
    is_used = select(SubmissionRow.id).where(SubmissionRow.identity_id == stored.id).exists()
    session.execute(
        delete(ExternalIdentityRow).where(ExternalIdentityRow.id == stored.id, ~is_used)
    )


def _allocate_rank(transaction: Transaction, row: Any, user_id: int) -> int:
    """Return the rank of the submission `row` for `user_id`, whose later work stays later."""
    is_own = (SubmissionRow.assignment_id == row.assignment_id) & (SubmissionRow.user_id == user_id)
    is_later = (SubmissionRow.id > row.id) & (SubmissionRow.rank > 0)
    # A copy has a new id, so it is told from later work by the digests of the group's own rows.
    group_digests = select(SubmissionRow.digest).where(
        SubmissionRow.assignment_id == row.assignment_id,
        SubmissionRow.identity_id.in_(select(SubmissionRow.identity_id).filter_by(id=row.id)),
    )
    is_later &= SubmissionRow.digest.not_in(group_digests)
    session = transaction.session
    if not row.rank:
        return 0
    rank = (session.scalar(select(func.max(SubmissionRow.rank)).where(is_own, ~is_later)) or 0) + 1
    session.execute(
        update(SubmissionRow).where(is_own, is_later).values(rank=SubmissionRow.rank + rank)
    )
    return rank


def _copy_submission(transaction: Transaction, row: Any, values: dict[str, int]) -> None:
    """Insert a copy of the submission `row`, with its files and result, changed by `values`."""
    session = transaction.session
    columns = {**row._asdict(), **values, "id": None, "result_id": None}
    copy_id = session.execute(
        insert(SubmissionRow).values(columns).returning(SubmissionRow.id)
    ).scalar_one()
    files = session.execute(select(SubmissionFileRow.__table__).filter_by(submission_id=row.id))
    insert_rows(
        session, SubmissionFileRow, [{**file._asdict(), "submission_id": copy_id} for file in files]
    )
    if row.result_id:
        result = load_results(session, [row.result_id])[row.result_id]
        (result_id,) = insert_results(session, [(copy_id, result)], transaction.now)
        set_current_results(session, {copy_id: result_id})


def _remove_group_user(
    transaction: Transaction, assignment_id: int, user: User, member_ids: Sequence[int]
) -> None:
    """Pass the overrides of `user`, who stood for a group, to its members, and remove `user`."""
    session = transaction.session
    is_active = (
        (OverrideRow.assignment_id == assignment_id)
        & (OverrideRow.user_id == user.id)
        & OverrideRow.withdrawn_at.is_(None)
    )
    copies = [
        {**row._asdict(), "id": None, "user_id": member_id}
        for row in session.execute(select(OverrideRow.__table__).where(is_active))
        for member_id in member_ids
    ]
    insert_rows(session, OverrideRow, copies)
    withdrawal = {"withdrawn_at": transaction.now, "withdrawn_by": transaction.actor.name}
    session.execute(update(OverrideRow).where(is_active).values(withdrawal))
    if session.scalar(select(SubmissionRow.id).filter_by(user_id=user.id).limit(1)) is None:
        session.execute(delete(EnrollmentRow).filter_by(user_id=user.id))
        log_user_changes(transaction, [(user.id, "Was a group, whose members now have its work")])
