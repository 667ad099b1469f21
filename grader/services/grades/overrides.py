"""Apply and withdraw overrides, whether they come from a form or from overrides.yaml."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import select

from grader.errors import ConflictError, InvalidRequestError, NotFoundError
from grader.gradebook.grades import compute_grade
from grader.gradebook.override_binding import bind_overrides, find_replaced_overrides
from grader.gradebook.override_validation import (
    InvalidOverrideError,
    has_points_left,
    validate_overrides,
)
from grader.gradebook.record import StudentRecord
from grader.model.grades import ChangeCause
from grader.model.overrides import Override, OverrideAction
from grader.services.access import (
    require_any_section,
    require_class_wide_change,
    require_student_access,
)
from grader.services.actors import Permission
from grader.services.catalog import CourseAssignment
from grader.services.grades.grade_refresh import invalidate_grades
from grader.services.grades.records import (
    convert_override_row,
    iter_records,
    load_overrides,
    load_people,
    load_record,
)
from grader.services.grades.student_access import require_enrolled_student
from grader.services.transaction import Transaction
from grader.storage.bulk import get_next_id, insert_rows
from grader.storage.schema.overrides import OverrideRow
from grader.util.text import format_number

_FILE_ENTRY_MESSAGE = "That was set in overrides.yaml. Change it there."


class SeenState(NamedTuple):
    """What a student's page showed when staff decided on an override."""

    submission_digest: str  # of the attempt that counted; "" if there was none
    last_override_id: int  # the highest id of the student's overrides; 0 if there were none


def apply_override(
    transaction: Transaction,
    assignment: CourseAssignment,
    override: Override,
    seen_state: SeenState | None = None,
) -> int:
    """Make `override` active in `assignment`, with the actor as its author, and return its id.

    A score or a choice of attempt replaces the earlier one. Raise ConflictError if that one, or
    the attempt that counts, is newer than `seen_state`, and InvalidRequestError if `override` is
    invalid or active already.
    """
    _require_rights(transaction, override)
    if override.user_id is None:
        active_overrides = load_overrides(transaction, assignment.id)
    else:
        require_enrolled_student(transaction, override.user_id)
        record = load_record(transaction, assignment, override.user_id)
        active_overrides = list(record.overrides)
        if seen_state:
            _refuse_stale_page(assignment, record, override, seen_state)
    _refuse_duplicate(override, active_overrides)
    return apply_overrides(transaction, assignment, [override])[0]


def apply_overrides(
    transaction: Transaction,
    assignment: CourseAssignment,
    overrides: Sequence[Override],
    seen_digests: Mapping[int, str] | None = None,
) -> list[int]:
    """Validate `overrides`, make them active in `assignment`, and return their ids.

    `seen_digests` has, by user id, the submission that the overrides are about, where that may not
    be the one which counts now. Raise InvalidOverrideError.
    """
    overrides_by_user_id = defaultdict(list)
    for override in overrides:
        _require_rights(transaction, override)
        overrides_by_user_id[override.user_id].append(override)
    override_ids = []
    if class_overrides := overrides_by_user_id.get(None):
        _validate_class_overrides(transaction, assignment, class_overrides)
        override_ids += _insert_overrides(transaction, assignment, class_overrides)
    user_ids = [user_id for user_id in overrides_by_user_id if user_id is not None]
    bound_overrides, replaced_overrides = [], []
    for record in iter_records(transaction, assignment, user_ids):
        new_overrides = overrides_by_user_id[record.user_id]
        seen_digest = (seen_digests or {}).get(record.user_id)
        bound_overrides += bind_overrides(assignment.compiled, record, new_overrides, seen_digest)
        replaced_overrides += find_replaced_overrides(record, new_overrides)
    if any(override.student_query for override in replaced_overrides):
        raise InvalidRequestError(_FILE_ENTRY_MESSAGE)
    _mark_withdrawn(transaction, replaced_overrides)
    return override_ids + _insert_overrides(transaction, assignment, bound_overrides)


def withdraw_override(
    transaction: Transaction, assignment: CourseAssignment, override_id: int
) -> None:
    """Withdraw the override `override_id` of `assignment`, unless it is withdrawn already.

    Raise InvalidRequestError if it comes from overrides.yaml, and NotFoundError if there is none.
    """
    require_any_section(transaction, Permission.GRADE)
    row = transaction.session.get(OverrideRow, override_id)
    if row is None or row.assignment_id != assignment.id:
        raise NotFoundError("There is no such change.")
    override = convert_override_row(row)
    _require_rights(transaction, override)
    if row.withdrawn_at is not None:
        return
    if override.student_query:
        raise InvalidRequestError(_FILE_ENTRY_MESSAGE)
    withdraw_overrides(transaction, assignment, [override])


def withdraw_overrides(
    transaction: Transaction, assignment: CourseAssignment, overrides: Sequence[Override]
) -> None:
    """Withdraw `overrides`, which are active in `assignment`, wherever they come from."""
    for override in overrides:
        _require_rights(transaction, override)
    _mark_withdrawn(transaction, overrides)
    _invalidate_affected_grades(transaction, assignment, overrides, ChangeCause.WITHDRAWAL)


def describe_override(override: Override) -> str:
    """Return what `override` does, as a phrase for staff such as "train set to 3"."""
    exercise_id, points = override.exercise_id, format_number(override.points)
    phrases = {
        OverrideAction.SCORE: f"{exercise_id or 'total'} set to {points}",
        OverrideAction.BONUS: f"bonus of {points}",
        OverrideAction.COMMENT: f"comment on {exercise_id or 'the assignment'}",
        OverrideAction.DROP: f"{exercise_id} taken out of the total",
        OverrideAction.ACCEPT: f"second key for {exercise_id}",
        OverrideAction.USE_ATTEMPT: f"attempt {override.attempt_number} counts",
        OverrideAction.REMOVE: "left out",
    }
    return phrases[override.action]


def _require_rights(transaction: Transaction, override: Override) -> None:
    """Raise PermissionDeniedError unless the actor may apply or withdraw `override`."""
    if override.user_id is None or override.student_query:
        require_class_wide_change(transaction)
    elif override.action is OverrideAction.REMOVE:
        require_student_access(transaction, Permission.MANAGE, override.user_id)
    else:
        require_student_access(transaction, Permission.GRADE, override.user_id)


def _refuse_stale_page(
    assignment: CourseAssignment, record: StudentRecord, override: Override, seen_state: SeenState
) -> None:
    """Raise ConflictError if `override` rests on a `seen_state` that `record` has left."""
    attempt = compute_grade(assignment.compiled, record).attempt
    if seen_state.submission_digest != (attempt.digest if attempt else ""):
        raise ConflictError(
            "Other work counts since you loaded the page. Look at it, and send the change again "
            "if it still applies."
        )
    for replaced in find_replaced_overrides(record, [override]):
        if replaced.id > seen_state.last_override_id and not replaced.student_query:
            raise ConflictError(
                f"{replaced.author} changed this after you loaded the page: "
                f"{describe_override(replaced)}. Send your change again to replace theirs."
            )


def _refuse_duplicate(override: Override, active_overrides: Iterable[Override]) -> None:
    """Raise InvalidRequestError if one of `active_overrides` already does what `override` does."""
    for active in active_overrides:
        if (active.action, active.exercise_id) != (override.action, override.exercise_id):
            continue
        if override.action is OverrideAction.DROP:
            raise InvalidRequestError("This exercise is out of the total already.")
        if override.action is OverrideAction.ACCEPT and active.answer == override.answer:
            raise InvalidRequestError("This answer is accepted already.")
        is_equal = (active.points, active.reason) == (override.points, override.reason)
        if override.action is OverrideAction.BONUS and is_equal:
            raise InvalidRequestError(
                "This bonus has been given already. For a second one, give another reason."
            )


def _validate_class_overrides(
    transaction: Transaction, assignment: CourseAssignment, overrides: Sequence[Override]
) -> None:
    """Raise InvalidOverrideError unless the class-wide `overrides` are valid for each student."""
    active_overrides = load_overrides(transaction, assignment.id)
    validate_overrides(assignment.compiled, overrides, active_overrides)
    new_drops = [item for item in overrides if item.action is OverrideAction.DROP]
    if not new_drops:
        return
    drops_by_user_id = defaultdict(list)
    for row in transaction.session.scalars(
        select(OverrideRow).where(
            OverrideRow.assignment_id == assignment.id,
            OverrideRow.action == OverrideAction.DROP,
            OverrideRow.withdrawn_at.is_(None),
        )
    ):
        if row.user_id is not None:
            drops_by_user_id[row.user_id].append(convert_override_row(row))
    for user_id, drops in drops_by_user_id.items():
        if not has_points_left(assignment.compiled, [*active_overrides, *new_drops, *drops]):
            label = load_people(transaction, [user_id])[user_id].label
            message = f"With this, no exercise would be left in the total of {label}."
            raise InvalidOverrideError(new_drops[-1], "drop", message)


def _insert_overrides(
    transaction: Transaction, assignment: CourseAssignment, overrides: Sequence[Override]
) -> list[int]:
    """Store the valid `overrides` as the actor's, and return their ids."""
    first_id = get_next_id(transaction.session, OverrideRow.id)
    rows = [
        {
            **vars(override),
            "id": override_id,
            "assignment_id": assignment.id,
            "author": transaction.actor.name,
            "created_at": transaction.now,
        }
        for override_id, override in enumerate(overrides, first_id)
    ]
    insert_rows(transaction.session, OverrideRow, rows)
    _invalidate_affected_grades(transaction, assignment, overrides, ChangeCause.OVERRIDE)
    return list(range(first_id, first_id + len(rows)))


def _mark_withdrawn(transaction: Transaction, overrides: Iterable[Override]) -> None:
    for override in overrides:
        row = transaction.session.get_one(OverrideRow, override.id)
        row.withdrawn_at = transaction.now
        row.withdrawn_by = transaction.actor.name


def _invalidate_affected_grades(
    transaction: Transaction,
    assignment: CourseAssignment,
    overrides: Iterable[Override],
    cause: ChangeCause,
) -> None:
    """Invalidate with `cause` the grades that `overrides` apply to, giving their reasons."""
    reasons_by_user_id = defaultdict(list)
    prefix = "withdrawn: " if cause is ChangeCause.WITHDRAWAL else ""
    for override in overrides:
        reason = f"{prefix}{describe_override(override)} ({override.reason})"
        reasons_by_user_id[override.user_id].append(reason)
    if class_reasons := reasons_by_user_id.pop(None, None):
        invalidate_grades(transaction, assignment.id, None, cause, "; ".join(class_reasons))
    user_ids_by_reason = defaultdict(list)
    for user_id, reasons in reasons_by_user_id.items():
        user_ids_by_reason["; ".join(reasons)].append(user_id)
    for reason, user_ids in user_ids_by_reason.items():
        invalidate_grades(transaction, assignment.id, filter(None, user_ids), cause, reason)
