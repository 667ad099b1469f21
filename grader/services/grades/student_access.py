"""Guards for the pages and forms that are about one student."""

from sqlalchemy import select

from grader.errors import InvalidRequestError, NotFoundError, PermissionDeniedError
from grader.model.people import Role
from grader.services.access import load_actor, require_student_access
from grader.services.actors import Actor, Permission
from grader.services.transaction import Transaction
from grader.storage.policies import load_policies
from grader.storage.schema.people import EnrollmentRow


def check_enrollment(transaction: Transaction, user_id: int) -> bool:
    """Return whether the student `user_id` is enrolled now, as opposed to removed.

    Raise PermissionDeniedError unless the actor may grade them, and NotFoundError if they have
    never been a student.
    """
    require_student_access(transaction, Permission.GRADE, user_id)
    removal_times = transaction.session.scalars(
        select(EnrollmentRow.removed_at).where(
            EnrollmentRow.user_id == user_id, EnrollmentRow.role == Role.STUDENT
        )
    ).all()
    if not removal_times:
        raise NotFoundError("There is no such student. They may have been merged with another.")
    return None in removal_times


def require_enrolled_student(transaction: Transaction, user_id: int) -> None:
    """Raise as `check_enrollment` does, or InvalidRequestError if `user_id` was removed."""
    if not check_enrollment(transaction, user_id):
        raise InvalidRequestError(
            "This student is no longer in the course, so the change would reach nobody."
        )


def load_preview_actor(transaction: Transaction, user_id: int, slug: str | None) -> Actor:
    """Return the student `user_id` as an actor with no staff role, whose writes are rolled back.

    `slug` is the assignment to be shown, if any. Staff who are students too are refused it until
    its marks are released to them, since the student's pages may show its statements or keys.
    """
    if not check_enrollment(transaction, user_id):
        raise NotFoundError("This student is no longer in the course, so they see nothing.")
    viewer = transaction.actor
    if slug and viewer.is_student and viewer.user_id:
        assignment_id = transaction.get_assignment(slug).id
        policy = load_policies(transaction.session, assignment_id, [viewer.user_id])[viewer.user_id]
        if not policy.is_released(transaction.now):
            raise PermissionDeniedError(
                "You are a student too, and this assignment has not closed for you."
            )
    student = load_actor(transaction, user_id)
    grants = tuple(grant for grant in student.grants if grant.role is Role.STUDENT)
    return student._replace(grants=grants, is_preview=True)
