"""Give one student more time in every assignment of the course."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import select

from grader.errors import InvalidRequestError
from grader.model.people import Person
from grader.model.policy import Accommodation, SubmissionPolicy
from grader.services.access import build_student_filter, require_student_access
from grader.services.actors import Permission
from grader.services.catalog import CourseAssignment
from grader.services.course import list_assignments
from grader.services.edits import Edit, merge_edits
from grader.services.grades.records import load_people
from grader.services.grades.schedules import reschedule_work
from grader.services.grades.student_access import check_enrollment, require_enrolled_student
from grader.services.transaction import Transaction
from grader.storage.policies import load_accommodations, load_policies
from grader.storage.schema.content import SubmissionPolicyRow
from grader.storage.schema.people import UserRow
from grader.storage.schema.schedules import AccommodationRow

MAX_TIME_FACTOR = 10
MAX_EXTRA_DAYS = 365


class AccommodationPage(NamedTuple):
    person: Person
    accommodation: Accommodation
    is_editable: bool  # by the actor
    policies: list[tuple[CourseAssignment, SubmissionPolicy]]


def load_accommodation_page(transaction: Transaction, user_id: int) -> AccommodationPage:
    """Return the accommodation of the student `user_id`, with their policy in each assignment."""
    accommodation = load_accommodation(transaction, user_id)
    is_managed = build_student_filter(transaction, Permission.MANAGE, UserRow.id)
    managed_id = transaction.session.scalar(
        select(UserRow.id).where(UserRow.id == user_id, is_managed)
    )
    policies = [
        (assignment, load_policies(transaction.session, assignment.id, [user_id])[user_id])
        for assignment in list_assignments(transaction)
    ]
    person = load_people(transaction, [user_id])[user_id]
    return AccommodationPage(person, accommodation, managed_id is not None, policies)


def load_accommodation(transaction: Transaction, user_id: int) -> Accommodation:
    """Return the accommodation of the student `user_id`, or the default, which adds nothing."""
    check_enrollment(transaction, user_id)
    return load_accommodations(transaction.session, [user_id]).get(user_id, Accommodation())


def set_accommodation(transaction: Transaction, user_id: int, edits: Mapping[str, Edit]) -> bool:
    """Save `edits` of `time_factor` and `extra_days` for `user_id`. Say if anything changed.

    With 1 and 0 the accommodation is removed. Raise ConflictError if someone else changed an
    edited field, and InvalidRequestError for a value that is out of range.
    """
    require_student_access(transaction, Permission.MANAGE, user_id)
    require_enrolled_student(transaction, user_id)
    current = load_accommodation(transaction, user_id)
    changes = merge_edits(vars(current), edits)
    if not changes:
        return False
    accommodation = replace(current, **changes, author=transaction.actor.name)
    if not 1 <= accommodation.time_factor <= MAX_TIME_FACTOR:
        raise InvalidRequestError(
            f"The factor for time limits must be from 1 to {MAX_TIME_FACTOR}, such as 1.5."
        )
    if not 0 <= accommodation.extra_days <= MAX_EXTRA_DAYS:
        raise InvalidRequestError(f"The number of further days must be from 0 to {MAX_EXTRA_DAYS}.")
    session = transaction.session
    if replace(accommodation, author="") == Accommodation():
        session.delete(session.get_one(AccommodationRow, user_id))
    else:
        session.merge(AccommodationRow(user_id=user_id, **vars(accommodation)))
    for assignment_id in _list_scheduled_assignment_ids(transaction):
        reschedule_work(transaction, assignment_id, [user_id], "the accommodation changed")
    return True


def _list_scheduled_assignment_ids(transaction: Transaction) -> Sequence[int]:
    return transaction.session.scalars(select(SubmissionPolicyRow.assignment_id).distinct()).all()
