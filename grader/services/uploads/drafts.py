"""Answers that students type on an assignment's page.

At each deadline of a student (the due time, a fall in late credit, and the end of their time),
their draft is submitted if they edited it after their last readable submission and have an attempt
left. It does not outrank work with more attainable points.
"""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import select, update

from grader.errors import InvalidRequestError
from grader.gradebook.attempts import select_latest_attempt
from grader.gradebook.upload_rules import compute_attainable_points
from grader.kit.answer_form import AnswerForm, FieldValues, is_too_long
from grader.model.attempts import Attempt, SubmissionSource
from grader.model.policy import SubmissionPolicy
from grader.model.results import FailureCause
from grader.services.access import load_actor
from grader.services.accounts.allocations import get_or_allocate_version
from grader.services.catalog import CourseAssignment
from grader.services.transaction import Transaction
from grader.services.uploads.handouts import get_handout
from grader.services.uploads.submissions import (
    create_upload,
    get_ended_message,
    get_student_id,
    load_open_policy,
    load_quota,
    store_submission,
    submit_upload,
)
from grader.storage.bulk import iter_chunks
from grader.storage.policies import load_policies
from grader.storage.results import load_attempts
from grader.storage.schema.jobs import DraftFieldRow, DraftRow
from grader.storage.schema.submissions import SubmissionRow

DEFERRAL_SECONDS = 1.0  # of a due draft whose student has a submission that awaits grading
_DEMOTED_RANK = -1


class DeadlinePassedError(InvalidRequestError):
    """An edit of a draft that arrived after its student's time ended."""


class DraftField(NamedTuple):
    values: list[str]
    revision: int = 0  # 0 until it is first edited
    editor_id: str = ""

    @property
    def tag(self) -> str:
        """What a page sends back with this field, to say which revision and values it showed."""
        return f"{self.revision}-{_hash_values(self.values)}"


class FieldEdit(NamedTuple):
    values: list[str]
    tag: str  # of the field as the page showed it


class DraftSaveResult(NamedTuple):
    fields: dict[str, DraftField]  # all of them, as they are now
    conflict_names: list[str]  # not saved, because another page has changed them
    oversized_names: list[str]  # not saved either


def load_draft(
    transaction: Transaction, assignment_id: int, form: AnswerForm
) -> dict[str, DraftField]:
    """Return each field of `form` in the actor's draft for `assignment_id`; defaults for staff."""
    return _load_fields(transaction, assignment_id, transaction.actor.user_id, form)


def save_draft(
    transaction: Transaction,
    assignment: CourseAssignment,
    edits: Mapping[str, FieldEdit],
    arrived_at: float,
    editor_id: str = "",
) -> DraftSaveResult:
    """Store those of `edits` that change the actor's draft, except conflicting or oversized ones.

    `editor_id` identifies a browser tab, whose edits never conflict with its own earlier ones.
    Raise DeadlinePassedError if there is a change, and `arrived_at` is after their time ended.
    """
    user_id = get_student_id(transaction)
    policy = load_open_policy(transaction, assignment, arrived_at)
    form = _get_form(transaction, assignment, user_id)
    result = DraftSaveResult(load_draft(transaction, assignment.id, form), [], [])
    changes = {}
    for name in edits.keys() & result.fields.keys():
        edit, field = edits[name], result.fields[name]
        shown_revision, _, shown_hash = edit.tag.partition("-")
        is_own = bool(editor_id) and editor_id == field.editor_id
        is_edited = is_own or _hash_values(edit.values) != shown_hash
        if not is_edited or edit.values == field.values:
            continue
        if policy.has_ended(arrived_at):
            raise DeadlinePassedError(get_ended_message(policy, arrived_at))
        if is_too_long(edit.values):
            result.oversized_names.append(name)
        elif is_own or (shown_revision or "0") == str(field.revision):
            changes[name] = DraftField(edit.values, field.revision + 1, editor_id)
        else:
            result.conflict_names.append(name)
    if changes:
        draft = _get_or_create_draft(transaction, assignment.id, user_id)
        if draft.due_at is not None and _has_passed_deadline(draft, policy, arrived_at):
            # The scheduler has not yet submitted what this edit is about to overwrite.
            _submit_draft_at_deadline(transaction, draft, policy, may_defer=False)
        draft.edited_at = max(arrived_at, draft.edited_at or 0)
        draft.due_at = policy.get_next_deadline(draft.edited_at)
        for name, field in changes.items():
            row = DraftFieldRow(draft_id=draft.id, name=name, **field._asdict())
            transaction.session.merge(row)
        result.fields.update(changes)
    return result


def submit_draft(transaction: Transaction, assignment: CourseAssignment, arrived_at: float) -> int:
    """Submit the actor's draft at their request, which arrived at `arrived_at`; return its id.

    Raise InvalidRequestError if it is blank, has an unreadable answer, or is refused as an upload.
    """
    load_open_policy(transaction, assignment, arrived_at)
    form = _get_form(transaction, assignment, get_student_id(transaction))
    values = get_field_values(load_draft(transaction, assignment.id, form))
    if controls := form.find_unreadable_answers(values):
        titles = "; ".join(control.prompt.exercise.title for control in controls)
        raise InvalidRequestError(
            f"Nothing was handed in, and this cost no attempt. These cannot be read: {titles}."
        )
    files = form.build_files(values)
    if not files:
        raise InvalidRequestError(
            "You have not answered anything on the page yet. This cost no attempt."
        )
    upload = create_upload(files, arrived_at, SubmissionSource.PAGE)
    return submit_upload(transaction, assignment, upload)


def get_field_values(fields: Mapping[str, DraftField]) -> FieldValues:
    return {name: field.values for name, field in fields.items()}


def reschedule_drafts(
    transaction: Transaction, assignment_id: int, user_ids: Collection[int] | None
) -> None:
    """Make the drafts of `user_ids` in `assignment_id`, or everyone's, due at their next deadline.

    Call it after a change to a policy, an extension or an enrollment.
    """
    session = transaction.session
    query = select(DraftRow.id, DraftRow.user_id, DraftRow.edited_at).where(
        DraftRow.assignment_id == assignment_id, DraftRow.edited_at.is_not(None)
    )
    if user_ids is not None:
        query = query.where(DraftRow.user_id.in_(user_ids))
    for rows in iter_chunks(session.execute(query).all()):
        policies = load_policies(session, assignment_id, [row.user_id for row in rows])
        due_times = [
            {"id": row.id, "due_at": policies[row.user_id].get_next_deadline(row.edited_at)}
            for row in rows
        ]
        session.execute(update(DraftRow), due_times)


def list_due_draft_ids(
    transaction: Transaction, assignment_ids: Collection[int], max_count: int
) -> list[int]:
    """Return at most `max_count` of the drafts in `assignment_ids` that are due, oldest first."""
    query = (
        select(DraftRow.id)
        # The addition keeps SQLite on the index of `due_at`.
        .where(DraftRow.due_at <= transaction.now, (DraftRow.assignment_id + 0).in_(assignment_ids))
        .order_by(DraftRow.due_at)
        .limit(max_count)
    )
    return list(transaction.session.scalars(query))


def submit_due_drafts(transaction: Transaction, draft_ids: Collection[int]) -> None:
    """Submit each of `draft_ids` that this module's rule applies to, and reschedule the others."""
    session = transaction.session
    for draft in session.scalars(select(DraftRow).where(DraftRow.id.in_(draft_ids))).all():
        policy = load_policies(session, draft.assignment_id, [draft.user_id])[draft.user_id]
        if _has_passed_deadline(draft, policy, transaction.now):
            draft.due_at = None
            _submit_draft_at_deadline(transaction, draft, policy)
        else:
            draft.due_at = policy.get_next_deadline(draft.edited_at or 0)


def demote_weaker_draft(
    transaction: Transaction, assignment: CourseAssignment, user_id: int
) -> None:
    """Rank the latest attempt of `user_id` last, if it is a draft with fewer attainable points.

    It is compared with the attempt that would count without it. Staff can still choose it.
    """
    session = transaction.session
    draft_query = select(SubmissionRow.id).where(
        SubmissionRow.assignment_id == assignment.id,
        SubmissionRow.user_id == user_id,
        SubmissionRow.source == SubmissionSource.DRAFT,
    )
    if session.scalar(draft_query.limit(1)) is None:
        return
    attempts = load_attempts(session, assignment.id, [user_id])[user_id]
    attempts = [attempt for attempt in attempts if not attempt.is_late]  # their rank is not used
    latest = select_latest_attempt(attempts)
    previous = select_latest_attempt([attempt for attempt in attempts if attempt is not latest])
    if latest and previous and latest.source is SubmissionSource.DRAFT:
        draft_points = compute_attainable_points(assignment.compiled, latest.result)
        if draft_points < compute_attainable_points(assignment.compiled, previous.result):
            session.get_one(SubmissionRow, latest.id).rank = _DEMOTED_RANK


def _has_passed_deadline(draft: DraftRow, policy: SubmissionPolicy, time: float) -> bool:
    """Return whether `policy` has a deadline between the last edit of `draft` and `time`."""
    deadline = policy.get_next_deadline(draft.edited_at or 0)
    return deadline is not None and deadline <= time


def _submit_draft_at_deadline(
    transaction: Transaction, draft: DraftRow, policy: SubmissionPolicy, may_defer: bool = True
) -> None:
    """Submit `draft` under `policy`, if this module's rule applies to it.

    If `may_defer`, it waits for any pending submission, whose result decides whether that was
    readable and used an attempt.
    """
    assignment_id, user_id = draft.assignment_id, draft.user_id
    if draft.edited_at is None or not load_actor(transaction, user_id).is_student:
        return
    attempts = load_attempts(transaction.session, assignment_id, [user_id])[user_id]
    quota = load_quota(transaction, assignment_id, user_id, policy, attempts)
    if quota.pending_count and may_defer:
        draft.due_at = transaction.now + DEFERRAL_SECONDS
        return
    if not quota.has_attempts_left or _has_submitted_since(transaction, attempts, draft.edited_at):
        return
    form = _get_form(transaction, transaction.get_assignment_by_id(assignment_id), user_id)
    fields = _load_fields(transaction, assignment_id, user_id, form)
    if files := form.build_files(get_field_values(fields)):
        upload = create_upload(files, draft.edited_at, SubmissionSource.DRAFT)
        latest = select_latest_attempt(attempts)
        if latest is None or latest.digest != upload.digest:
            store_submission(
                transaction, assignment_id, user_id, upload, policy.is_late(draft.edited_at)
            )


def _has_submitted_since(
    transaction: Transaction, attempts: Sequence[Attempt], time: float
) -> bool:
    """Return whether any of `attempts`, other than a refused upload, arrived at `time` or later."""
    submission_ids = [
        attempt.id
        for attempt in attempts
        if attempt.source is not SubmissionSource.UPLOAD
        or attempt.result.failure_cause is not FailureCause.SUBMISSION
    ]
    query = select(SubmissionRow.id).where(
        SubmissionRow.id.in_(submission_ids), SubmissionRow.submitted_at >= time
    )
    return transaction.session.scalar(query.limit(1)) is not None


def _get_form(transaction: Transaction, assignment: CourseAssignment, user_id: int) -> AnswerForm:
    """Return the answer form of the version of `assignment` that `user_id` has."""
    label = get_or_allocate_version(transaction, assignment, user_id).label
    return get_handout(assignment, label).form


def _load_fields(
    transaction: Transaction, assignment_id: int, user_id: int | None, form: AnswerForm
) -> dict[str, DraftField]:
    fields = {name: DraftField(values) for name, values in form.default_values.items()}
    rows = transaction.session.scalars(
        select(DraftFieldRow)
        .join(DraftRow)
        .where(DraftRow.assignment_id == assignment_id, DraftRow.user_id == user_id)
    )
    for row in rows:
        if row.name in fields:
            fields[row.name] = DraftField(row.values, row.revision, row.editor_id)
    return fields


def _get_or_create_draft(transaction: Transaction, assignment_id: int, user_id: int) -> DraftRow:
    key = {"assignment_id": assignment_id, "user_id": user_id}
    draft = transaction.session.scalar(select(DraftRow).filter_by(**key))
    if draft is None:
        draft = DraftRow(**key)
        transaction.session.add(draft)
        transaction.session.flush()
    return draft


def _hash_values(values: Sequence[str]) -> str:
    return hashlib.sha256(ascii(list(values)).encode()).hexdigest()[:16]
