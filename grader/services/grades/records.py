"""Load students' records: all that `compute_grade` needs. These functions check no permission."""

from collections.abc import Iterable, Iterator, Sequence

from sqlalchemy import select

from grader.gradebook.manual_grades import iter_answer_keys
from grader.gradebook.record import StudentRecord
from grader.model.overrides import Override
from grader.model.people import Person
from grader.model.versions import AllocatedVersion
from grader.services.catalog import CourseAssignment
from grader.services.transaction import Transaction
from grader.storage.bulk import iter_chunks
from grader.storage.manual_grades import load_manual_grade_sheet
from grader.storage.policies import load_policies
from grader.storage.results import load_attempts
from grader.storage.schema.content import VariantAllocationRow
from grader.storage.schema.overrides import OverrideRow
from grader.storage.schema.people import UserRow
from grader.util.times import format_local_minute


def load_record(
    transaction: Transaction, assignment: CourseAssignment, user_id: int
) -> StudentRecord:
    """Return the record of `user_id` for `assignment`."""
    return next(iter_records(transaction, assignment, [user_id]))


def iter_records(
    transaction: Transaction, assignment: CourseAssignment, user_ids: Sequence[int]
) -> Iterator[StudentRecord]:
    """Yield the record for `assignment` of each of `user_ids` in order, loading them in chunks."""
    session = transaction.session
    for chunk in iter_chunks(user_ids):
        people = load_people(transaction, chunk)
        attempts = load_attempts(session, assignment.id, chunk)
        policies = load_policies(session, assignment.id, chunk)
        allocations = _load_allocations(transaction, assignment, chunk)
        overrides: dict[int | None, list[Override]] = {}
        for override in load_overrides(transaction, assignment.id, chunk):
            overrides.setdefault(override.user_id, []).append(override)
        answer_keys = [
            answer_key
            for user_attempts in attempts.values()
            for attempt in user_attempts
            for _, answer_key in iter_answer_keys(assignment.compiled, attempt.result)
        ]
        manual_grades = load_manual_grade_sheet(session, assignment.id, answer_keys)
        for user_id in chunk:
            yield StudentRecord(
                person=people[user_id],
                attempts=attempts[user_id],
                overrides=[*overrides.get(None, ()), *overrides.get(user_id, ())],
                policy=policies[user_id],
                allocated_version=allocations.get(user_id, AllocatedVersion()),
                manual_grades=manual_grades,
                user_id=user_id,
            )


def load_people(transaction: Transaction, user_ids: Sequence[int]) -> dict[int, Person]:
    """Return each of `user_ids` as pages and files show them."""
    columns = UserRow.display_id, UserRow.name, UserRow.sis_id, UserRow.login, UserRow.email
    people = {}
    for chunk in iter_chunks(user_ids):
        rows = transaction.session.execute(
            select(UserRow.id, *columns).where(UserRow.id.in_(chunk))
        )
        for user_id, *details in rows:
            people[user_id] = Person(*details)
    return people


def load_overrides(
    transaction: Transaction, assignment_id: int, user_ids: Iterable[int] = ()
) -> list[Override]:
    """Return the active overrides in `assignment_id` for the class and for `user_ids`."""
    is_active = (OverrideRow.assignment_id == assignment_id) & OverrideRow.withdrawn_at.is_(None)
    rows = transaction.session.scalars(
        select(OverrideRow)
        .where(is_active, OverrideRow.user_id.is_(None) | OverrideRow.user_id.in_(user_ids))
        .order_by(OverrideRow.id)
    )
    return [convert_override_row(row) for row in rows]


def convert_override_row(row: OverrideRow) -> Override:
    """Return the override that `row` stores."""
    return Override(
        action=row.action,
        user_id=row.user_id,
        reason=row.reason,
        exercise_id=row.exercise_id,
        points=row.points,
        answer=row.answer,
        attempt_number=row.attempt_number,
        submission_digest=row.submission_digest,
        original_score=row.original_score,
        original_max_score=row.original_max_score,
        student_query=row.student_query,
        author=row.author,
        created_at=format_local_minute(row.created_at),
        id=row.id,
    )


def _load_allocations(
    transaction: Transaction, assignment: CourseAssignment, user_ids: Sequence[int]
) -> dict[int, AllocatedVersion]:
    """Return the version of `assignment` that each of `user_ids` was allocated, if it exists."""
    labels = assignment.compiled.version_labels
    if not labels:
        return {}
    rows = transaction.session.scalars(
        select(VariantAllocationRow).where(
            VariantAllocationRow.assignment_id == assignment.id,
            VariantAllocationRow.user_id.in_(user_ids),
            VariantAllocationRow.label.in_(labels),
        )
    )
    return {row.user_id: AllocatedVersion(row.label, row.is_binding) for row in rows}
