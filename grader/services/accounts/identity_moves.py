"""Correct a wrong match, by moving one submitter identity and its work to another user."""

from sqlalchemy import select, update

from grader.gradebook.identity import MatchKind
from grader.gradebook.submitter_matching import describe_match
from grader.model.grades import ChangeCause
from grader.services.accounts.merging import interleave_ranks
from grader.services.accounts.user_index import build_roster_index
from grader.services.accounts.users import log_user_changes
from grader.services.grades.grade_refresh import invalidate_grades
from grader.services.transaction import Transaction
from grader.storage.people import IdentityKind, StoredIdentity, User, load_users
from grader.storage.schema.people import ExternalIdentityRow
from grader.storage.schema.submissions import SubmissionRow


def move_identity(
    transaction: Transaction, stored: StoredIdentity, source: User, target: User
) -> str:
    """Move `stored` and its submissions from `source` to `target`, and return what was logged.

    Overrides and extensions stay with `source`. This checks no permission.
    """
    session = transaction.session
    reason = (
        f"The work of {stored.identity.person.label} was moved from {source.person.label} to "
        f"{target.person.label}"
    )
    is_moved = (SubmissionRow.identity_id == stored.id) & (SubmissionRow.user_id == source.id)
    assignment_ids = session.scalars(
        select(SubmissionRow.assignment_id).where(is_moved).distinct()
    ).all()
    interleave_ranks(transaction, is_moved | (SubmissionRow.user_id == target.id))
    session.execute(update(SubmissionRow).where(is_moved).values(user_id=target.id))
    session.execute(
        update(ExternalIdentityRow)
        .filter_by(id=stored.id)
        .values(user_id=target.id, match_notice="")
    )
    log_user_changes(transaction, [(source.id, reason), (target.id, reason)])
    for assignment_id in assignment_ids:
        user_ids = source.id, target.id
        invalidate_grades(transaction, assignment_id, user_ids, ChangeCause.ROSTER, reason)
    return reason


def review_doubtful_matches(transaction: Transaction, slug: str) -> list[str]:
    """Settle each unconfirmed match that the roster now decides by an id, and return notices.

    `slug` names the assignment whose Moodle numbers and file names are compared too.
    """
    table = ExternalIdentityRow
    if not transaction.session.scalar(select(table.id).where(table.match_notice != "").limit(1)):
        return []
    users = load_users(transaction.session).values()
    roster = build_roster_index(users, slug)
    notices = []
    for user in roster.users:
        for stored in user.list_identities(IdentityKind.SUBMITTER):
            if not stored.match_notice or stored.slug not in ("", slug):
                continue
            match = roster.find(stored.identity)
            target = roster.users[match.indices[0]] if match.kind is MatchKind.ID else None
            if target and target.id == user.id:
                notice = describe_match(roster, stored.identity, match)
                transaction.session.get_one(table, stored.id).match_notice = notice
            elif target and transaction.actor.user_id not in (user.id, target.id):
                notices.append(
                    f"{move_identity(transaction, stored, user, target)}, whose id it has."
                )
    return notices
