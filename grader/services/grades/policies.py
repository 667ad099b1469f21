"""Change an assignment's dates and attempts, for the course, a section or one student."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import Any, NamedTuple

from sqlalchemy import select

from grader.errors import ConflictError, InvalidRequestError, NotFoundError
from grader.model.grades import ChangeCause
from grader.model.policy import Extension, SubmissionPolicy
from grader.services.access import require_any_section, require_class_wide_change
from grader.services.actors import Permission
from grader.services.catalog import CourseAssignment
from grader.services.edits import Edit, merge_edits
from grader.services.grades.grade_refresh import invalidate_grades
from grader.services.grades.schedules import reschedule_work
from grader.services.grades.student_access import check_enrollment, require_enrolled_student
from grader.services.transaction import Transaction
from grader.storage.policies import (
    find_policy_row,
    get_or_create_policy_row,
    has_due_time,
    load_base_policies,
    load_extensions,
    load_section_policies,
)
from grader.storage.schema.content import CourseRow, SubmissionPolicyRow
from grader.storage.schema.people import SectionRow

MAX_ATTEMPT_COUNT = 500
MAX_MINUTES = 14 * 24 * 60  # of a time limit
SECTION_FIELDS = ("opens_at", "due_at", "closes_at", "max_attempts")
COURSE_FIELDS = (
    *SECTION_FIELDS,
    "attempt_selection",
    "show_keys",
    "late_percentages",
    "late_period_hours",
    "time_limit_minutes",
    "allow_runs",
    "release_per_student",
)
_MAX_PERIOD_COUNT = 30
_MAX_PERIOD_HOURS = 30 * 24
_MINUTE_SECONDS = 60


class PolicyAction(Enum):
    """What to do after the edited fields are saved."""

    SAVE = auto()
    OPEN_NOW = auto()
    CLOSE_NOW = auto()


class PolicyScope(NamedTuple):
    """The policy of the course or of one section."""

    section_id: int | None
    section_name: str
    policy: SubmissionPolicy  # with the values that a section inherits
    values: dict[str, Any]  # the editable fields; in a section, None is the course's value
    is_editable: bool  # by the actor


class StudentPolicy(NamedTuple):
    base_policy: SubmissionPolicy  # with the student's section, own dates and accommodation
    extension: Extension | None

    @property
    def policy(self) -> SubmissionPolicy:
        return self.base_policy.apply_extension(self.extension)


def list_policy_scopes(transaction: Transaction, assignment: CourseAssignment) -> list[PolicyScope]:
    """Return the course's policy in `assignment`, then that of each section the actor grades in."""
    require_any_section(transaction, Permission.GRADE)
    actor = transaction.actor
    policies = load_section_policies(transaction.session, assignment.id)
    sections = transaction.session.scalars(select(SectionRow).order_by(SectionRow.name))
    names: dict[int | None, str] = {None: ""}
    names |= {
        row.id: row.name for row in sections if actor.has_permission(Permission.GRADE, row.id)
    }
    return [
        PolicyScope(
            section_id,
            name,
            policies.get(section_id, policies[None]),
            load_policy_values(transaction, assignment, section_id),
            actor.has_permission(Permission.MANAGE, section_id),
        )
        for section_id, name in names.items()
    ]


def load_policy_values(
    transaction: Transaction, assignment: CourseAssignment, section_id: int | None = None
) -> dict[str, Any]:
    """Return the fields that `update_policy` edits for `section_id`, or for the course."""
    require_any_section(transaction, Permission.GRADE)
    if section_id is None:
        policy = load_section_policies(transaction.session, assignment.id)[None]
        return {name: getattr(policy, name) for name in COURSE_FIELDS}
    row = find_policy_row(transaction.session, assignment.id, section_id)
    return {name: getattr(row, name) if row else None for name in SECTION_FIELDS}


def update_policy(
    transaction: Transaction,
    assignment: CourseAssignment,
    edits: Mapping[str, Edit],
    section_id: int | None = None,
    action: PolicyAction = PolicyAction.SAVE,
) -> bool:
    """Save `edits` and then do `action`, for `section_id` or the course. Say if anything changed.

    `edits` are by the names in COURSE_FIELDS, or SECTION_FIELDS for a section. Raise ConflictError
    if someone else changed an edited field, and InvalidRequestError if the result is invalid.
    """
    require_class_wide_change(transaction, section_id)
    if section_id is not None and transaction.session.get(SectionRow, section_id) is None:
        raise NotFoundError("There is no such section.")
    old_values = load_policy_values(transaction, assignment, section_id)
    changes = merge_edits(old_values, edits)
    if action is PolicyAction.OPEN_NOW:
        _refuse_unseen_closing(transaction, old_values["closes_at"], edits.get("closes_at"))
    _validate_settings(changes)
    row = get_or_create_policy_row(transaction.session, assignment.id, section_id)
    for name, value in changes.items():
        setattr(row, name, value)
    if action is not PolicyAction.SAVE:
        _apply_action(transaction, assignment, row, action)
    new_values = load_policy_values(transaction, assignment, section_id)
    if new_values == old_values:
        return False
    _validate_dates(transaction, assignment, row)
    if changes.get("late_percentages") and not has_due_time(transaction.session, assignment.id):
        raise InvalidRequestError("No work is late without a due time, so give one too.")
    row.author = transaction.actor.name
    if selection := changes.get("attempt_selection"):
        reason = f"the {selection.value} attempt counts"
        invalidate_grades(transaction, assignment.id, None, ChangeCause.POLICY, reason)
    had_due_time = old_values["due_at"] is not None
    reschedule_work(
        transaction, assignment.id, None, "the dates or late credit changed", had_due_time
    )
    return True


def update_time_zone(transaction: Transaction, edit: Edit) -> bool:
    """Save `edit` of the name of the course's time zone, and return whether that changed."""
    require_class_wide_change(transaction)
    row = transaction.session.get_one(CourseRow, 1)
    old_name = row.time_zone or "UTC"
    changes = merge_edits({"time_zone": old_name}, {"time_zone": edit})
    row.time_zone = changes.get("time_zone", old_name)
    return bool(changes)


def load_student_policy(
    transaction: Transaction, assignment: CourseAssignment, user_id: int
) -> StudentPolicy:
    """Return the policy of the student `user_id` in `assignment`, and their extension."""
    check_enrollment(transaction, user_id)
    base_policy = load_base_policies(transaction.session, assignment.id, [user_id])[user_id]
    extension = load_extensions(transaction.session, assignment.id, [user_id]).get(user_id)
    return StudentPolicy(base_policy, extension)


def set_extension(
    transaction: Transaction, assignment: CourseAssignment, user_id: int, edits: Mapping[str, Edit]
) -> bool:
    """Save `edits` of the fields of `Extension` for `user_id`. Say if anything changed.

    With None and 0 the extension is removed. Raise ConflictError if someone else changed an edited
    field, and InvalidRequestError for a value that would give the student nothing.
    """
    require_enrolled_student(transaction, user_id)
    base_policy, extension = load_student_policy(transaction, assignment, user_id)
    changes = merge_edits(vars(extension or Extension()), edits)
    if not changes:
        return False
    _validate_extension(base_policy, changes)
    row = get_or_create_policy_row(transaction.session, assignment.id, user_id=user_id)
    for name, value in changes.items():
        setattr(row, name, value)
    row.author = transaction.actor.name
    if row.closes_at is None and not (row.extra_attempts or row.extra_minutes):
        transaction.session.delete(row)
    reschedule_work(transaction, assignment.id, [user_id], "the extension changed")
    return True


def _refuse_unseen_closing(
    transaction: Transaction, closes_at: float | None, edit: Edit | None
) -> None:
    """Raise ConflictError if `closes_at` has passed, and the page of `edit` showed another."""
    if (
        edit
        and closes_at is not None
        and closes_at <= transaction.now
        and edit.original != closes_at
    ):
        raise ConflictError(
            "Someone else closed this after you loaded the page. Press Open now again to reopen it."
        )


def _apply_action(
    transaction: Transaction,
    assignment: CourseAssignment,
    row: SubmissionPolicyRow,
    action: PolicyAction,
) -> None:
    """Change the dates in `row` so that its policy is open now, or closed, as `action` says."""
    now = transaction.now
    current_minute = now // _MINUTE_SECONDS * _MINUTE_SECONDS
    policies = load_section_policies(transaction.session, assignment.id)
    policy = policies[row.section_id]
    is_scheduled = policy.opens_at is not None and not policy.has_opened(now)
    if is_scheduled or (action is PolicyAction.OPEN_NOW and policy.opens_at is None):
        row.opens_at = current_minute
    if action is PolicyAction.CLOSE_NOW and not policy.has_closed(now):
        row.due_at, row.closes_at = policy.due_at if policy.is_late(now) else None, now
    elif action is PolicyAction.OPEN_NOW and policy.has_closed(now):
        if row.section_id is not None and policies[None].has_closed(now):
            raise InvalidRequestError(
                "The course's closing time has passed. Give this section a later one to reopen it."
            )
        row.closes_at = None


def _validate_range(value: float | None, minimum: int, maximum: int, subject: str) -> None:
    if value is not None and not minimum <= value <= maximum:
        raise InvalidRequestError(f"{subject} must be from {minimum} to {maximum}.")


def _validate_settings(changes: Mapping[str, Any]) -> None:
    """Raise InvalidRequestError if one of `changes`, by field name, is out of range."""
    _validate_range(changes.get("max_attempts"), 1, MAX_ATTEMPT_COUNT, "The number of attempts")
    _validate_range(changes.get("time_limit_minutes"), 1, MAX_MINUTES, "The minutes allowed")
    hours = changes.get("late_period_hours")
    _validate_range(hours, 1, _MAX_PERIOD_HOURS, "The hours that each percentage lasts")
    percentages = list(changes.get("late_percentages", ()))
    if len(percentages) > _MAX_PERIOD_COUNT:
        raise InvalidRequestError(f"Give at most {_MAX_PERIOD_COUNT} percentages for late work.")
    for percentage in percentages:
        _validate_range(percentage, 0, 100, "Each percentage for late work")
    if percentages != sorted(percentages, reverse=True):
        raise InvalidRequestError(
            "Later work would earn more. Give the percentage that late work keeps, such as 90, 80."
        )


def _validate_dates(
    transaction: Transaction, assignment: CourseAssignment, row: SubmissionPolicyRow
) -> None:
    """Raise InvalidRequestError if the dates of `row`, or those it passes on, are out of order."""
    if row.due_at and row.closes_at and row.closes_at < row.due_at:
        raise InvalidRequestError("The assignment would close before it is due.")
    for scope_id, policy in load_section_policies(transaction.session, assignment.id).items():
        if row.section_id not in (None, scope_id):
            continue
        for verb, deadline in (("close", policy.closes_at), ("be due", policy.due_at)):
            if deadline is not None and deadline < (policy.opens_at or 0):
                suffix = ""
                if scope_id is not None:
                    suffix = f" for {transaction.session.get_one(SectionRow, scope_id).name}"
                raise InvalidRequestError(f"The assignment would {verb} before it opens{suffix}.")


def _validate_extension(base_policy: SubmissionPolicy, changes: Mapping[str, Any]) -> None:
    """Raise InvalidRequestError if one of `changes` is invalid, or adds nothing to the policy."""
    if (closes_at := changes.get("closes_at")) is not None:
        deadline = base_policy.due_at or base_policy.closes_at
        if deadline is None:
            raise InvalidRequestError("The assignment has no closing time to extend.")
        if closes_at <= deadline:
            name = "due time" if base_policy.due_at else "closing time"
            raise InvalidRequestError(f"An extension has to end after the {name} that they have.")
    if extra_attempts := changes.get("extra_attempts"):
        _validate_range(extra_attempts, 0, MAX_ATTEMPT_COUNT, "The number of further attempts")
        if base_policy.max_attempts is None:
            raise InvalidRequestError("Attempts are not limited, so further ones change nothing.")
    if extra_minutes := changes.get("extra_minutes"):
        _validate_range(extra_minutes, 0, MAX_MINUTES, "The number of further minutes")
        if base_policy.time_limit_minutes is None:
            raise InvalidRequestError("There is no time limit, so further minutes change nothing.")
