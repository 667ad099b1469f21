"""Resolve the submission policy that applies to a course, a section or a user."""

from collections.abc import Sequence
from dataclasses import fields, replace
from math import inf

from sqlalchemy import bindparam, select, union_all
from sqlalchemy.orm import Session

from grader.model.people import Role
from grader.model.policy import Accommodation, Dates, Extension, SubmissionPolicy
from grader.storage.schema.content import SubmissionPolicyRow
from grader.storage.schema.people import EnrollmentRow, UserRow
from grader.storage.schema.schedules import AccommodationRow, StudentScheduleRow

_SETTING_NAMES = [
    field.name
    for field in fields(SubmissionPolicy)
    if field.name not in (*Dates._fields, "started_at")
]
# Every request of a student runs this, so it is built once.
_STUDENT_QUERY = (
    select(
        UserRow.id,
        StudentScheduleRow.__table__,
        AccommodationRow.time_factor,
        AccommodationRow.extra_days,
    )
    .select_from(UserRow)
    .outerjoin(
        StudentScheduleRow,
        (StudentScheduleRow.user_id == UserRow.id)
        & (StudentScheduleRow.assignment_id == bindparam("assignment_id")),
    )
    .outerjoin(AccommodationRow, AccommodationRow.user_id == UserRow.id)
    .where(UserRow.id.in_(bindparam("user_ids", expanding=True)))
    .where(StudentScheduleRow.user_id.is_not(None) | AccommodationRow.user_id.is_not(None))
)


def load_section_policies(
    session: Session, assignment_id: int
) -> dict[int | None, SubmissionPolicy]:
    """Return the policy in `assignment_id` of each section with one, and the course's at None."""
    query = select(SubmissionPolicyRow).where(
        SubmissionPolicyRow.assignment_id == assignment_id, SubmissionPolicyRow.user_id.is_(None)
    )
    rows = {row.section_id: row for row in session.scalars(query)}
    course_policy = _apply_row(SubmissionPolicy(), rows.get(None))
    policies = {section_id: _apply_row(course_policy, row) for section_id, row in rows.items()}
    return {None: course_policy, **policies}


def load_extensions(
    session: Session, assignment_id: int, user_ids: Sequence[int]
) -> dict[int, Extension]:
    """Return the extension in `assignment_id` of each of `user_ids` who has one."""
    rows = session.scalars(
        select(SubmissionPolicyRow).where(
            SubmissionPolicyRow.assignment_id == assignment_id,
            SubmissionPolicyRow.user_id.in_(user_ids),
        )
    )
    return {
        row.user_id: Extension(row.closes_at, row.extra_attempts, row.author, row.extra_minutes)
        for row in rows
        if row.user_id is not None
    }


def load_accommodations(session: Session, user_ids: Sequence[int]) -> dict[int, Accommodation]:
    """Return the accommodation of each of `user_ids` who has one."""
    rows = session.scalars(select(AccommodationRow).where(AccommodationRow.user_id.in_(user_ids)))
    return {row.user_id: Accommodation(row.time_factor, row.extra_days, row.author) for row in rows}


def load_policies(
    session: Session, assignment_id: int, user_ids: Sequence[int]
) -> dict[int, SubmissionPolicy]:
    """Return the policy in `assignment_id` of each of `user_ids`, with their extension applied."""
    extensions = load_extensions(session, assignment_id, user_ids)
    return {
        user_id: policy.apply_extension(extensions.get(user_id))
        for user_id, policy in load_base_policies(session, assignment_id, user_ids).items()
    }


def load_base_policies(
    session: Session, assignment_id: int, user_ids: Sequence[int]
) -> dict[int, SubmissionPolicy]:
    """Return the policy in `assignment_id` of each of `user_ids`, without their extension.

    A student who is in several sections gets the policy of the open one that closes last. Their
    own dates apply to that, and then their accommodation.
    """
    section_policies = load_section_policies(session, assignment_id)
    course_policy = section_policies[None]
    candidates: dict[int, list[SubmissionPolicy]] = {user_id: [] for user_id in user_ids}
    if len(section_policies) > 1:
        enrollments = session.execute(
            select(EnrollmentRow.user_id, EnrollmentRow.section_id).where(
                EnrollmentRow.user_id.in_(user_ids),
                EnrollmentRow.role == Role.STUDENT,
                EnrollmentRow.removed_at.is_(None),
            )
        )
        for user_id, section_id in enrollments:
            candidates[user_id].append(section_policies.get(section_id, course_policy))
    policies = {
        user_id: max(choices, key=_get_closing_order, default=course_policy)
        for user_id, choices in candidates.items()
    }
    for row in session.execute(
        _STUDENT_QUERY, {"assignment_id": assignment_id, "user_ids": list(user_ids)}
    ):
        policy = policies[row.id].apply_dates(Dates(row.opens_at, row.due_at, row.closes_at))
        if row.time_factor is not None:
            policy = policy.apply_accommodation(Accommodation(row.time_factor, row.extra_days))
        policies[row.id] = replace(policy, started_at=row.started_at)
    return policies


def has_due_time(session: Session, assignment_id: int) -> bool:
    """Return whether the course, a section or a student has a due time in `assignment_id`."""
    queries = [
        select(table.due_at).where(table.assignment_id == assignment_id, table.due_at.is_not(None))
        for table in (SubmissionPolicyRow, StudentScheduleRow)
    ]
    session.flush()
    return session.scalar(union_all(*queries).limit(1)) is not None


def find_policy_row(
    session: Session, assignment_id: int, section_id: int | None = None, user_id: int | None = None
) -> SubmissionPolicyRow | None:
    """Return the row in `assignment_id` of `section_id`, of `user_id`, or else of the course."""
    query = select(SubmissionPolicyRow).filter_by(
        assignment_id=assignment_id, section_id=section_id, user_id=user_id
    )
    return session.scalar(query)


def get_or_create_policy_row(
    session: Session, assignment_id: int, section_id: int | None = None, user_id: int | None = None
) -> SubmissionPolicyRow:
    row = find_policy_row(session, assignment_id, section_id, user_id)
    if row is None:
        row = SubmissionPolicyRow(
            assignment_id=assignment_id, section_id=section_id, user_id=user_id
        )
        session.add(row)
        session.flush()
    return row


def get_or_create_schedule_row(
    session: Session, assignment_id: int, user_id: int
) -> StudentScheduleRow:
    return session.merge(StudentScheduleRow(assignment_id=assignment_id, user_id=user_id))


def _get_closing_order(policy: SubmissionPolicy) -> tuple[bool, float, float]:
    return policy.opens_at is not None, policy.closes_at or inf, policy.due_at or inf


def _apply_row(policy: SubmissionPolicy, row: SubmissionPolicyRow | None) -> SubmissionPolicy:
    """Return `policy` with each value that `row` sets."""
    if row is None:
        return policy
    values = {name: value for name in _SETTING_NAMES if (value := getattr(row, name)) is not None}
    if row.late_percentages is not None:
        values["late_percentages"] = tuple(row.late_percentages)
    return replace(policy, **values).apply_dates(Dates(row.opens_at, row.due_at, row.closes_at))
