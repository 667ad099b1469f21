"""Merge two users who are one person, keeping all that either of them has."""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from sqlalchemy import ColumnElement, func, select, union, update

from grader.errors import InvalidRequestError
from grader.gradebook.override_validation import has_points_left
from grader.model.grades import ChangeCause
from grader.model.overrides import OverrideAction
from grader.model.people import Role
from grader.services.accounts.enrollments import schedule_user_work
from grader.services.accounts.users import is_better_display_id, log_user_changes
from grader.services.grades.grade_refresh import invalidate_grades
from grader.services.grades.records import load_overrides
from grader.services.grades.schedules import merge_schedules
from grader.services.lms.sent_scores import merge_sync_rows
from grader.services.transaction import Transaction
from grader.storage.people import IdentityKind, User, load_users
from grader.storage.schema.content import AssignmentRow, SubmissionPolicyRow, VariantAllocationRow
from grader.storage.schema.exports import GradebookExportLineRow
from grader.storage.schema.gradebook import RegradeRequestRow
from grader.storage.schema.grades import GradeRow
from grader.storage.schema.jobs import DraftFieldRow, DraftRow
from grader.storage.schema.manual_grading import ManualGradeRow
from grader.storage.schema.overrides import OverrideRow
from grader.storage.schema.people import EnrollmentRow, ExternalIdentityRow, UserRow
from grader.storage.schema.practice import PracticeProblemRow
from grader.storage.schema.sessions import SessionRow
from grader.storage.schema.submissions import SubmissionRow

# Tables whose rows change owner as they are. Manual grades belong to answers, and so follow too.
_REASSIGNED_TABLES = (
    SubmissionRow,
    OverrideRow,
    ExternalIdentityRow,
    GradebookExportLineRow,
    RegradeRequestRow,
    SessionRow,
    PracticeProblemRow,
)


def find_merge_obstacle(transaction: Transaction, source_id: int, target_id: int) -> str:
    """Return why `source_id` cannot be merged into `target_id` now, or ""."""
    exclusions = transaction.session.execute(
        select(AssignmentRow.title, OverrideRow.assignment_id, OverrideRow.user_id)
        .join(AssignmentRow)
        .where(OverrideRow.user_id.in_([source_id, target_id]), OverrideRow.withdrawn_at.is_(None))
        .where(OverrideRow.action == OverrideAction.REMOVE)
    ).all()
    for title, assignment_id, _ in exclusions:
        if len({row.user_id for row in exclusions if row.assignment_id == assignment_id}) == 1:
            return (
                f"One of them is left out of “{title}” by an override, which would then leave out "
                "the other's work too. Withdraw that override first."
            )
    return _find_drop_obstacle(transaction, [source_id, target_id])


def _find_drop_obstacle(transaction: Transaction, user_ids: Sequence[int]) -> str:
    """Return a message if the drops of `user_ids` together leave some assignment no points."""
    assignment_ids = transaction.session.scalars(
        select(OverrideRow.assignment_id)
        .where(OverrideRow.user_id.in_(user_ids), OverrideRow.withdrawn_at.is_(None))
        .where(OverrideRow.action == OverrideAction.DROP)
        .group_by(OverrideRow.assignment_id)
        .having(func.count(OverrideRow.user_id.distinct()) > 1)
    )
    for assignment_id in assignment_ids.all():
        compiled = transaction.get_assignment_by_id(assignment_id).compiled
        if not has_points_left(compiled, load_overrides(transaction, assignment_id, user_ids)):
            return (
                "With what is dropped for each of them, no exercise would be left in the total of "
                f"“{compiled.title}”. Withdraw one of those overrides first."
            )
    return ""


def merge_user_rows(transaction: Transaction, source_id: int, target_id: int) -> None:
    """Give all that `source_id` has to `target_id`, and log that. This checks no permission.

    The source's row stays, so that its link and its display id lead to the target. Raise
    InvalidRequestError if `find_merge_obstacle` finds one.
    """
    if obstacle := find_merge_obstacle(transaction, source_id, target_id):
        raise InvalidRequestError(obstacle)
    session = transaction.session
    users = load_users(session, [source_id, target_id])
    source, target = users[source_id], users[target_id]
    reason = f"{source.person.label} was merged into {target.person.label}"
    assignment_ids = _find_graded_assignments(transaction, source_id, target_id)
    latest_user_ids = interleave_ranks(transaction, SubmissionRow.user_id.in_(users))
    _merge_allocations(transaction, source_id, target_id, latest_user_ids)
    _withdraw_superseded_overrides(transaction, source_id, target_id)
    _merge_extensions(transaction, source_id, target_id)
    merge_schedules(transaction, source_id, target_id)
    _merge_drafts(transaction, source_id, target_id)
    _merge_enrollments(transaction, source, target)
    _merge_details(transaction, source, target)
    for table in _REASSIGNED_TABLES:
        session.execute(update(table).where(table.user_id == source_id).values(user_id=target_id))
    session.execute(
        update(ManualGradeRow).filter_by(author_id=source_id).values(author_id=target_id)
    )
    merge_sync_rows(transaction, source_id, target_id)
    schedule_user_work(transaction, [target_id])
    log_user_changes(transaction, [(source_id, reason), (target_id, reason)])
    for assignment_id in assignment_ids:
        invalidate_grades(transaction, assignment_id, users, ChangeCause.MERGE, reason)


def _find_graded_assignments(transaction: Transaction, *user_ids: int) -> Sequence[int]:
    tables = GradeRow, SubmissionRow, OverrideRow
    queries = [select(table.assignment_id).where(table.user_id.in_(user_ids)) for table in tables]
    return transaction.session.scalars(union(*queries)).all()


def _load_pairs(transaction: Transaction, table: Any, source_id: int, target_id: int) -> list[Any]:
    """Return each row of `source_id` in `table`, with that of `target_id` for its assignment."""
    rows = transaction.session.scalars(
        select(table).where(table.user_id.in_([source_id, target_id]))
    ).all()
    target_rows = {row.assignment_id: row for row in rows if row.user_id == target_id}
    return [(row, target_rows.get(row.assignment_id)) for row in rows if row.user_id == source_id]


def interleave_ranks(transaction: Transaction, condition: ColumnElement[bool]) -> dict[int, int]:
    """Rank the submissions that meet `condition` by arrival, keeping each user's own order.

    Return the user who has the latest submission to each assignment, by assignment id.
    """
    rows = transaction.session.scalars(
        select(SubmissionRow).where(condition).order_by(SubmissionRow.rank, SubmissionRow.id)
    )
    histories: dict[int, dict[int, list[SubmissionRow]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        histories[row.assignment_id][row.user_id].append(row)
    latest_user_ids = {}
    for assignment_id, rows_by_user_id in histories.items():
        merged_rows = list(heapq.merge(*rows_by_user_id.values(), key=attrgetter("id")))
        latest_user_ids[assignment_id] = merged_rows[-1].user_id
        for rank, row in enumerate(merged_rows, 1):
            if row.rank and len(rows_by_user_id) > 1:  # 0 means that the LMS has a later one
                row.rank = rank
    return latest_user_ids


def _merge_allocations(
    transaction: Transaction, source_id: int, target_id: int, latest_user_ids: dict[int, int]
) -> None:
    """Keep the version under which the latest work was done, or else the target's."""
    for source, target in _load_pairs(transaction, VariantAllocationRow, source_id, target_id):
        if target is None:
            source.user_id = target_id
        elif latest_user_ids.get(source.assignment_id) == source_id:
            target.label, target.is_binding = source.label, source.is_binding


def _withdraw_superseded_overrides(
    transaction: Transaction, source_id: int, target_id: int
) -> None:
    """Withdraw the earlier of two overrides, one on each user, that repeat or contradict."""
    rows = transaction.session.scalars(
        select(OverrideRow)
        .where(OverrideRow.user_id.in_([source_id, target_id]), OverrideRow.withdrawn_at.is_(None))
        .order_by(OverrideRow.id)
    )
    earlier_rows: dict[object, list[OverrideRow]] = defaultdict(list)
    for row in rows.all():
        key: tuple[object, ...] = (row.assignment_id, row.action, row.exercise_id)
        if row.action is OverrideAction.BONUS:
            key += (row.points, row.reason)
        elif row.action is OverrideAction.COMMENT:
            key += (row.reason,)
        other_id = source_id if row.user_id == target_id else target_id
        for earlier in earlier_rows.pop((other_id, key), ()):
            earlier.withdrawn_at, earlier.withdrawn_by = transaction.now, transaction.actor.name
        earlier_rows[row.user_id, key].append(row)


def _merge_extensions(transaction: Transaction, source_id: int, target_id: int) -> None:
    """Keep the later closing time, and the larger number of extra attempts."""
    for source, target in _load_pairs(transaction, SubmissionPolicyRow, source_id, target_id):
        if target is None:
            source.user_id = target_id
        else:
            target.closes_at = max(filter(None, (source.closes_at, target.closes_at)), default=None)
            target.extra_attempts = max(source.extra_attempts, target.extra_attempts)
            target.extra_minutes = max(source.extra_minutes, target.extra_minutes)


def _merge_drafts(transaction: Transaction, source_id: int, target_id: int) -> None:
    """Keep every field of both drafts. One that both have takes the value of the newer draft."""
    session = transaction.session
    for source, target in _load_pairs(transaction, DraftRow, source_id, target_id):
        if target is None:
            source.user_id = target_id
            continue
        is_source_newer = (source.edited_at or 0) > (target.edited_at or 0)
        for field in session.scalars(select(DraftFieldRow).filter_by(draft_id=source.id)).all():
            kept = session.get(DraftFieldRow, (target.id, field.name))
            if kept is None:
                field.draft_id = target.id
                continue
            if is_source_newer:
                kept.values, field.values = field.values, kept.values
            # A page that was loaded by either user then conflicts, and overwrites nothing.
            kept.revision = max(kept.revision, field.revision) + 1
        if is_source_newer:
            target.edited_at, target.due_at = source.edited_at, source.due_at
        source.due_at = None


def _merge_enrollments(transaction: Transaction, source: User, target: User) -> None:
    """Give `target` the active roles of `source`. A student in a section is not also in none."""
    session = transaction.session
    roles = {(item.role, item.section_id): item.id for item in target.enrollments}
    for item in source.enrollments:
        row = session.get_one(EnrollmentRow, item.id)
        is_student_role = item.role is Role.STUDENT
        # Work that a download brought in must not restore a student whom staff removed.
        adds_nothing = item.is_removed or (is_student_role and source.is_unmatched_submitter)
        if is_student_role and item.section_id is None and target.is_enrolled_student:
            adds_nothing = True
        if adds_nothing and (target.is_student or not is_student_role):
            session.delete(row)
            continue
        replaced_keys = {(item.role, item.section_id)}
        if is_student_role:
            replaced_keys.add((Role.STUDENT, None))
        for key in replaced_keys & roles.keys():
            session.delete(session.get_one(EnrollmentRow, roles.pop(key)))
        session.flush()
        row.user_id = target.id


def _merge_details(transaction: Transaction, source: User, target: User) -> None:
    """Complete the details of `target` from `source`, and mark `source` as merged."""
    session = transaction.session
    source_row, target_row = (session.get_one(UserRow, user.id) for user in (source, target))
    # Details that a student can edit must not become listed ones, which rosters are matched with.
    if source.is_listed or source.is_unmatched_submitter or not target.is_listed:
        is_source_preferred = source.is_listed and not target.is_listed
        for name in ("name", "sis_id", "login", "email"):
            if is_source_preferred or not getattr(target_row, name):
                setattr(target_row, name, getattr(source_row, name))
    target_row.is_listed = source.is_listed or target.is_listed
    session.execute(
        update(UserRow)
        .where((UserRow.id == source.id) | (UserRow.merged_into_id == source.id))
        .values(merged_into_id=target.id)
    )
    submitters = source.list_identities(IdentityKind.SUBMITTER)
    if any(is_better_display_id(item.identity, target) for item in submitters):
        source_row.display_id = f"\0{source.id}"  # no value may be in the column twice
        session.flush()
        target_row.display_id = source.person.id
        session.flush()
        source_row.display_id = target.person.id
    if source.has_link and not target.has_link:
        link_token, source_row.link_token = source_row.link_token, None
        session.flush()
        target_row.link_token = link_token
