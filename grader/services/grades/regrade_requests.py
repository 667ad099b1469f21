"""A student's request that staff look again at one exercise, and the staff's response.

The student's side reads only their released grade, so neither a refusal nor a listed request
depends on anything that is withheld.
"""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, delete, func, select

from grader.errors import ConflictError, InvalidRequestError, NotFoundError
from grader.gradebook.grades import compute_grade
from grader.gradebook.scores import find_exercise_result
from grader.model.overrides import Override, OverrideAction
from grader.model.people import Person
from grader.services.access import require_any_section, require_class_wide_change
from grader.services.actors import Permission
from grader.services.catalog import CourseAssignment
from grader.services.edits import Edit, merge_edits
from grader.services.grades.overrides import SeenState, apply_override
from grader.services.grades.records import load_people, load_record
from grader.services.grades.student_access import check_enrollment, require_enrolled_student
from grader.services.grades.student_tables import select_student_ids
from grader.services.manual.rubrics import validate_text
from grader.services.transaction import Transaction
from grader.services.uploads.student_work import StudentWork, load_own_work
from grader.services.uploads.submissions import get_student_id
from grader.storage.schema.content import AssignmentRow
from grader.storage.schema.gradebook import RegradeDeadlineRow, RegradeRequestRow

MAX_REQUEST_COUNT = 3  # of one student about one exercise
MAX_LISTED_COUNT = 100  # of the open requests, and of the answered ones, in the staff's queue
IS_OPEN = RegradeRequestRow.responded_at.is_(None)

_OVERRIDE_REASON = "in answer to your regrade request."


class RegradeRequest(NamedTuple):
    id: int
    slug: str
    assignment_title: str
    person: Person
    user_id: int
    exercise_id: str
    submission_digest: str
    score: float  # that the student was shown
    max_score: float
    text: str
    created_at: float
    response: str
    new_score: float | None  # None unless the response set a score
    responded_by: str
    responded_at: float | None  # None while the request is open


class OwnRequests(NamedTuple):
    requests: list[RegradeRequest]  # oldest first
    requestable_ids: set[str]  # the exercises about which a new request is accepted
    closes_at: float | None


class RequestQueue(NamedTuple):
    open_count: int
    open_requests: list[RegradeRequest]  # oldest first
    answered_requests: list[RegradeRequest]  # most recently answered first


def list_own_requests(
    transaction: Transaction, works: Sequence[StudentWork]
) -> list[RegradeRequest]:
    """Return the actor's requests about the exercises that are released in their `works`."""
    released_keys = {
        (work.assignment.slug, result.id)
        for work in works
        for result in work.released.grade.result.exercises
    }
    requests = _load_requests(transaction, RegradeRequestRow.user_id == get_student_id(transaction))
    return [item for item in requests if (item.slug, item.exercise_id) in released_keys]


def load_own_requests(transaction: Transaction, work: StudentWork) -> OwnRequests:
    """Return the actor's requests in their `work`, and what else they may ask about."""
    requests = list_own_requests(transaction, [work])
    closes_at = load_request_deadline(transaction, work.assignment)
    requestable_ids = {
        result.id
        for result in work.released.grade.result.exercises
        if not _get_refusal(work, result.id, requests, closes_at, transaction.now)
    }
    return OwnRequests(requests, requestable_ids, closes_at)


def create_request(
    transaction: Transaction,
    assignment: CourseAssignment,
    exercise_id: str,
    text: str,
    seen_digest: str,
) -> int:
    """Store the actor's request `text` about `exercise_id` in `assignment`, and return its id.

    `seen_digest` is of the attempt that the page showed. Raise InvalidRequestError.
    """
    work = load_own_work(transaction, assignment)
    requests, _, closes_at = load_own_requests(transaction, work)
    if refusal := _get_refusal(work, exercise_id, requests, closes_at, transaction.now):
        raise InvalidRequestError(refusal)
    attempt = work.released.grade.attempt
    if seen_digest != (attempt.digest if attempt else ""):
        raise InvalidRequestError(
            "Another attempt counts since you loaded the page. Read its feedback, and ask again "
            "if you still want to."
        )
    result = find_exercise_result(work.released.grade.result, exercise_id)
    assert result
    row = RegradeRequestRow(
        assignment_id=assignment.id,
        user_id=get_student_id(transaction),
        exercise_id=exercise_id,
        submission_digest=seen_digest,
        score=result.score,
        max_score=result.max_score,
        text=_validate_message(text, "Say why you think that the mark is wrong."),
        created_at=transaction.now,
    )
    transaction.session.add(row)
    transaction.session.flush()
    return row.id


def answer_request(
    transaction: Transaction,
    assignment: CourseAssignment,
    request_id: int,
    response: str,
    points: float | None,
    seen_state: SeenState,
) -> RegradeRequest:
    """Close the request `request_id` in `assignment` with `response`, and return it.

    `points`, unless it is None or the current score, becomes a score override that rests on
    `seen_state`. Raise ConflictError if a colleague has answered meanwhile.
    """
    require_any_section(transaction, Permission.GRADE)
    row = transaction.session.get(RegradeRequestRow, request_id)
    if row is None or row.assignment_id != assignment.id:
        raise NotFoundError("There is no such regrade request.")
    require_enrolled_student(transaction, row.user_id)
    response = _validate_message(response, "Write an answer, which the student reads.")
    if row.responded_at is not None:
        raise ConflictError(
            f"{row.responded_by} answered this request after you loaded the page, so your answer "
            f"was not saved. You had typed:\n{response}"
        )
    grade = compute_grade(assignment.compiled, load_record(transaction, assignment, row.user_id))
    result = find_exercise_result(grade.result, row.exercise_id)
    if points is not None and (result is None or points != result.score):
        override = Override(
            OverrideAction.SCORE, row.user_id, _OVERRIDE_REASON, row.exercise_id, points
        )
        apply_override(transaction, assignment, override, seen_state)
        row.new_score = points
    row.response = response
    row.responded_by, row.responded_at = transaction.actor.name, transaction.now
    return _load_requests(transaction, RegradeRequestRow.id == request_id)[0]


def list_student_requests(
    transaction: Transaction, user_id: int, assignment: CourseAssignment | None = None
) -> list[RegradeRequest]:
    """Return the requests of `user_id` in `assignment`, or in all, if the actor may grade them."""
    check_enrollment(transaction, user_id)
    conditions = [RegradeRequestRow.assignment_id == assignment.id] if assignment else []
    return _load_requests(transaction, RegradeRequestRow.user_id == user_id, *conditions)


def load_request_queue(
    transaction: Transaction, assignment: CourseAssignment | None = None
) -> RequestQueue:
    """Return the requests in `assignment`, or in all, of the students whom the actor may grade."""
    require_any_section(transaction, Permission.GRADE)
    query = select(RegradeRequestRow.id).where(
        RegradeRequestRow.user_id.in_(select_student_ids(transaction))
    )
    if assignment:
        query = query.where(RegradeRequestRow.assignment_id == assignment.id)
    open_ids = query.where(IS_OPEN).order_by(RegradeRequestRow.id)
    answered_ids = query.where(~IS_OPEN).order_by(RegradeRequestRow.responded_at.desc())
    open_requests, answered_requests = (
        _load_requests(transaction, RegradeRequestRow.id.in_(ids.limit(MAX_LISTED_COUNT)))
        for ids in (open_ids, answered_ids)
    )
    answered_requests.sort(key=lambda item: item.responded_at or 0, reverse=True)
    open_count = transaction.session.scalar(select(func.count()).select_from(open_ids.subquery()))
    return RequestQueue(open_count or 0, open_requests, answered_requests)


def load_request_deadline(transaction: Transaction, assignment: CourseAssignment) -> float | None:
    """Return when `assignment` stops accepting requests, or None if it never does."""
    query = select(RegradeDeadlineRow.closes_at).filter_by(assignment_id=assignment.id)
    return transaction.session.scalar(query)


def update_request_deadline(
    transaction: Transaction, assignment: CourseAssignment, edit: Edit
) -> bool:
    """Apply `edit` to the deadline for requests in `assignment`; return whether it changed."""
    require_class_wide_change(transaction)
    current = {"closes_at": load_request_deadline(transaction, assignment)}
    if not merge_edits(current, {"closes_at": edit}):
        return False
    session = transaction.session
    session.execute(delete(RegradeDeadlineRow).filter_by(assignment_id=assignment.id))
    if edit.submitted is not None:
        session.add(RegradeDeadlineRow(assignment_id=assignment.id, closes_at=edit.submitted))
    return True


def _get_refusal(
    work: StudentWork,
    exercise_id: str,
    requests: Sequence[RegradeRequest],
    closes_at: float | None,
    now: float,
) -> str:
    """Return why a request about `exercise_id` of `work` is refused at `now`, or ""."""
    result = find_exercise_result(work.released.grade.result, exercise_id)
    if result is None or result.score is None:
        return "You have no mark for this exercise yet, so there is nothing to regrade."
    if result.score >= result.max_score:
        return "You have full marks for this exercise."
    if closes_at is not None and closes_at <= now:
        return "The time for regrade requests on this assignment has ended."
    earlier_requests = [item for item in requests if item.exercise_id == exercise_id]
    if any(item.responded_at is None for item in earlier_requests):
        return "You have asked about this exercise already. Wait for the answer."
    if len(earlier_requests) >= MAX_REQUEST_COUNT:
        return f"You can ask about one exercise {MAX_REQUEST_COUNT} times. Talk to your instructor."
    return ""


def _validate_message(text: str, empty_message: str) -> str:
    """Return `text` sanitized. Raise InvalidRequestError, with `empty_message` if it is blank."""
    text = validate_text(text, allow_empty=True)
    if not text:
        raise InvalidRequestError(empty_message)
    return text


def _load_requests(
    transaction: Transaction, *conditions: ColumnElement[bool]
) -> list[RegradeRequest]:
    """Return the requests that meet `conditions`, oldest first."""
    columns = RegradeRequestRow.__table__.columns
    rows = transaction.session.execute(
        select(AssignmentRow.slug, AssignmentRow.title.label("assignment_title"))
        .add_columns(*(column for column in columns if column.name in RegradeRequest._fields))
        .join_from(RegradeRequestRow, AssignmentRow)
        .where(*conditions)
        .order_by(RegradeRequestRow.id)
    ).all()
    people = load_people(transaction, sorted({row.user_id for row in rows}))
    return [RegradeRequest(person=people[row.user_id], **row._asdict()) for row in rows]
