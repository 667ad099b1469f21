"""Store a roster's plan: its new students, their details, and the submitters whom it identifies."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import delete, or_, update

from grader.gradebook.identity import MatchKind
from grader.model.lms import Lms
from grader.model.people import Role
from grader.services.accounts.allocations import apply_version_lists
from grader.services.accounts.groups import distribute_group_work
from grader.services.accounts.identity_moves import review_doubtful_matches
from grader.services.accounts.merging import find_merge_obstacle, merge_user_rows
from grader.services.accounts.roster_plan import RosterEntry, RosterPlan
from grader.services.accounts.users import StudentBatch, describe_detail_changes, log_user_changes
from grader.services.actors import Permission
from grader.services.transaction import Transaction
from grader.storage.bulk import insert_rows, iter_chunks
from grader.storage.people import IdentityKind, User, build_identity_values
from grader.storage.schema.people import EnrollmentRow, ExternalIdentityRow, UserRow


class ImportedRoster(NamedTuple):
    user_ids: list[int]  # for each row
    notices: list[str]


def apply_roster_plan(transaction: Transaction, plan: RosterPlan, slug: str) -> ImportedRoster:
    """Store `plan`, which was made for `slug`. This checks no permission."""
    row_entries = [entry for entry in plan.entries if entry.row]
    batch = StudentBatch(transaction)
    for user, match in plan.submitter_matches:
        if match.kind is MatchKind.GROUP:
            batch.release_display_id(user)
    user_ids = [_store_student(batch, entry) for entry in row_entries]
    batch.flush()
    log_user_changes(
        transaction,
        [
            (entry.user.id, text)
            for entry in row_entries
            if entry.user and (text := describe_detail_changes(entry.user.person, entry.person))
        ],
    )
    _store_row_identities(transaction, row_entries, user_ids)
    _list_adopted_submitters(transaction, row_entries)
    notices = [
        f"The row for {entry.row.identity.person.label} was matched to {entry.user.person.label} "
        "by name alone. Please confirm it."
        for entry in row_entries
        if entry.row and entry.user and entry.is_matched_by_name
    ]
    notices += _join_submitters(transaction, plan)
    if transaction.actor.has_permission(Permission.MANAGE):  # these can affect any section
        if any(entry.row and entry.row.identity.group for entry in row_entries):
            notices += distribute_group_work(transaction, slug)
        notices += review_doubtful_matches(transaction, slug)
    apply_version_lists(transaction)
    return ImportedRoster(user_ids, list(dict.fromkeys(notices)))


def store_match_notices(transaction: Transaction, notices: Sequence[tuple[User, str]]) -> None:
    """Store each of `notices` as the one of all submitter identities of its user."""
    rows = [
        {"id": item.id, "match_notice": notice}
        for user, notice in notices
        for item in user.list_identities(IdentityKind.SUBMITTER)
        if item.match_notice != notice
    ]
    if rows:
        transaction.session.execute(update(ExternalIdentityRow), rows)


def _get_existing_user(entry: RosterEntry) -> User | None:
    """Return the listed student of `entry`, or else the submitter who becomes that student."""
    return entry.user or next(iter(entry.submitters), None)


def _store_student(batch: StudentBatch, entry: RosterEntry) -> int:
    """Add the student of `entry` to `batch`, or update them, and return their id."""
    assert entry.row
    if user := _get_existing_user(entry):
        batch.update_details(user, entry.person)
        return user.id
    return batch.add_student(
        entry.person, is_listed=True, is_test_student=entry.row.is_test_student
    )


def _store_row_identities(
    transaction: Transaction, entries: Sequence[RosterEntry], user_ids: Sequence[int]
) -> None:
    """Store the row of each of `entries` as an identity of the corresponding one of `user_ids`."""
    session = transaction.session
    new_rows: list[dict[str, Any]] = []
    for entry, user_id in zip(entries, user_ids, strict=True):
        assert entry.row
        identity = entry.row.identity
        old_rows = entry.user.list_identities(IdentityKind.ROSTER_ROW) if entry.user else []
        old_rows = [item for item in old_rows if item.namespace == entry.namespace]
        if all(item.identity != identity for item in old_rows):
            values = build_identity_values(identity)
            new_rows.append({**values, "namespace": entry.namespace, "user_id": user_id})
    table = ExternalIdentityRow
    for namespace in {row["namespace"] for row in new_rows}:
        for chunk in iter_chunks([row for row in new_rows if row["namespace"] == namespace]):
            is_replaced = or_(table.value.in_([row["value"] for row in chunk]))
            if f"/{Lms.MOODLE.value}:" in namespace:  # a student has one number in an assignment
                is_replaced |= table.user_id.in_([row["user_id"] for row in chunk])
            session.execute(delete(table).where(table.namespace == namespace, is_replaced))
    insert_rows(session, table, new_rows)


def _list_adopted_submitters(transaction: Transaction, entries: Sequence[RosterEntry]) -> None:
    """Mark as listed each submitter who became the student of a new row of `entries`."""
    session = transaction.session
    rows = [
        {
            "id": entry.submitters[0].id,
            "is_listed": True,
            "is_test_student": entry.row.is_test_student,
        }
        for entry in entries
        if entry.row and entry.submitters and not entry.user
    ]
    if rows:
        session.execute(update(UserRow), rows)
    if test_student_ids := [row["id"] for row in rows if row["is_test_student"]]:
        session.execute(
            update(EnrollmentRow)
            .where(EnrollmentRow.user_id.in_(test_student_ids), EnrollmentRow.role == Role.STUDENT)
            .values(removed_at=transaction.now)
        )


def _join_submitters(transaction: Transaction, plan: RosterPlan) -> list[str]:
    """Merge the submitters of each entry of `plan` into its student, and return their notices."""
    notices = []
    for user, match in plan.submitter_matches:
        notice = "" if match.kind is MatchKind.GROUP else match.notice
        if match.kind in (MatchKind.ID, MatchKind.NAME):
            target = _get_existing_user(plan.entries[match.indices[0]])
            if target and target.id != user.id:
                notice = merge_submitter(transaction, user, target) or notice
        notices.append((user, notice))
    store_match_notices(transaction, notices)
    return [notice for _, notice in notices if notice]


def merge_submitter(transaction: Transaction, submitter: User, target: User) -> str:
    """Merge `submitter` into `target`. If that cannot be done, return a notice that says why."""
    obstacle = find_merge_obstacle(transaction, submitter.id, target.id)
    if target.id == transaction.actor.user_id:
        obstacle = "Nobody can add work to their own record."
    if obstacle:
        return (
            f"{submitter.person.label} matches {target.person.label}, but is kept apart. {obstacle}"
        )
    merge_user_rows(transaction, submitter.id, target.id)
    return ""
