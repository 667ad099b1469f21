"""Read overrides.yaml, and keep the overrides that came from it equal to its entries."""

import json
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, structs
from sqlalchemy import select

from grader.course.specs import Spec, Text
from grader.errors import SpecError
from grader.gradebook.grades import compute_grade
from grader.gradebook.identity import create_query_identity
from grader.gradebook.override_validation import (
    CLASS_WIDE_ACTIONS,
    EXERCISE_ACTIONS,
    MAX_BONUS,
    InvalidOverrideError,
    validate_overrides,
)
from grader.model.grades import ChangeCause
from grader.model.overrides import Override, OverrideAction
from grader.model.people import Role
from grader.services.access import require_class_wide_change
from grader.services.accounts.identities import resolve_submitters
from grader.services.accounts.student_search import StudentSearch
from grader.services.actors import Actor
from grader.services.catalog import CourseAssignment
from grader.services.grades.grade_refresh import invalidate_grades
from grader.services.grades.overrides import apply_overrides, withdraw_overrides
from grader.services.grades.records import convert_override_row, iter_records
from grader.services.offering import Offering
from grader.services.outputs.output_directory import get_output_directory
from grader.services.transaction import Transaction
from grader.storage.bulk import iter_chunks
from grader.storage.schema.overrides import OverrideRow
from grader.storage.schema.people import EnrollmentRow, UserRow
from grader.storage.schema.submissions import SubmissionRow
from grader.util.yaml_file import YamlFile

OVERRIDE_FILE_NAME = "overrides.yaml"
OVERRIDE_FILE_FORMAT = 1
_CLASS_QUERY = "everyone"
_UNIQUE_ACTIONS = (OverrideAction.SCORE, OverrideAction.DROP, OverrideAction.USE_ATTEMPT)
_AttemptNumber = Annotated[int, Meta(ge=1)]


class OverrideEntrySpec(Spec):
    student: int | str | None = None
    exercise: str | None = None
    score: Annotated[float, Meta(ge=0)] | None = None
    bonus: Annotated[float, Meta(gt=0, le=MAX_BONUS)] | None = None
    comment: Text | None = None
    drop: bool | str | None = None  # true, or the exercise's id
    accept: Any = None
    use_attempt: _AttemptNumber | None = None
    remove: bool | str | None = None
    attempt: _AttemptNumber | None = None
    no_upload: bool = False
    reason: Text | None = None


class OverrideFileSpec(Spec):
    format: int = OVERRIDE_FILE_FORMAT
    overrides: list[OverrideEntrySpec] | None = None


class OverrideFile(NamedTuple):
    """The entries of an overrides.yaml. The default stands for a file that does not exist."""

    source: YamlFile | None = None
    overrides: Sequence[Override] = ()  # each `id` is the entry's index, and no `user_id` is set
    no_upload_queries: Sequence[str] = ()  # the students to create if they are unknown


def read_override_file(output_directory: Path) -> OverrideFile:
    """Return the entries of overrides.yaml in `output_directory`. Raise SpecError with the line."""
    path = output_directory / OVERRIDE_FILE_NAME
    if not path.exists():
        return OverrideFile()
    source = YamlFile(path)
    source.check_format(OVERRIDE_FILE_FORMAT)
    entries = source.convert_to(OverrideFileSpec).overrides or []
    overrides = [_convert_entry(source, index, entry) for index, entry in enumerate(entries)]
    no_upload_queries = [
        override.student_query
        for entry, override in zip(entries, overrides, strict=True)
        if entry.no_upload and not _is_for_class(override)
    ]
    return OverrideFile(source, overrides, no_upload_queries)


def check_override_file(
    transaction: Transaction, assignment: CourseAssignment, override_file: OverrideFile
) -> list[Override]:
    """Return the entries of `override_file` with their user ids, creating `no_upload` students.

    Raise SpecError if an entry is invalid in `assignment`, or conflicts with another entry.
    """
    require_class_wide_change(transaction)
    overrides_by_user_id = defaultdict(list)
    targets = set()
    with _locate_errors(override_file):
        overrides = _resolve_students(transaction, assignment, override_file)
        for override in overrides:
            target = override.action, override.user_id, override.exercise_id
            if target in targets and override.action in _UNIQUE_ACTIONS:
                message = "This mark is already overridden above. Remove one of the two."
                raise InvalidOverrideError(override, "", message)
            targets.add(target)
            overrides_by_user_id[override.user_id].append(override)
        class_overrides = overrides_by_user_id.pop(None, [])
        validate_overrides(assignment.compiled, class_overrides)
        class_drops = [item for item in class_overrides if item.action is OverrideAction.DROP]
        for student_overrides in overrides_by_user_id.values():
            validate_overrides(assignment.compiled, student_overrides, class_drops)
    return overrides


def find_seen_digests(
    transaction: Transaction, assignment: CourseAssignment, override_file: OverrideFile
) -> dict[int, str]:
    """Return, by user id, the submission that counts for each student in `override_file`.

    Call it before new submissions are stored: an entry is about the work that staff have seen. A
    listed student whom an earlier run showed with no work gets "". One who is new is left out.
    """
    require_class_wide_change(transaction)
    session = transaction.session
    user_ids_by_query = _find_entry_students(transaction, assignment, override_file)
    user_ids = sorted({user_id for ids in user_ids_by_query.values() for user_id in ids})
    submission_ids = select(SubmissionRow.id).where(SubmissionRow.assignment_id == assignment.id)
    has_earlier_run = session.scalar(submission_ids.limit(1)) is not None
    seen_digests = {}
    for record in iter_records(transaction, assignment, user_ids):
        # The file's own choice of attempt is applied with its other entries, if it is still there.
        overrides = [
            item
            for item in record.overrides
            if not (item.student_query and item.action is OverrideAction.USE_ATTEMPT)
        ]
        attempt = compute_grade(assignment.compiled, record._replace(overrides=overrides)).attempt
        if attempt:
            seen_digests[record.user_id] = attempt.digest
        elif has_earlier_run and session.get_one(UserRow, record.user_id).is_listed:
            seen_digests[record.user_id] = ""
    return seen_digests


def import_override_file(
    transaction: Transaction,
    assignment: CourseAssignment,
    override_file: OverrideFile,
    seen_digests: Mapping[int, str] | None = None,
) -> bool:
    """Apply the new entries of `override_file`, withdraw those that it lost, and say if any did.

    An entry whose reason alone was edited stays the same override, on the same submission.
    `seen_digests` comes from `find_seen_digests`. Raise SpecError, naming the line.
    """
    entries = check_override_file(transaction, assignment, override_file)
    unmatched_rows: dict[object, deque[OverrideRow]] = defaultdict(deque)
    for row in transaction.session.scalars(
        select(OverrideRow)
        .where(OverrideRow.assignment_id == assignment.id)
        .where(OverrideRow.withdrawn_at.is_(None), OverrideRow.student_query != "")
        .order_by(OverrideRow.id)
    ):
        unmatched_rows[_get_match_key(convert_override_row(row))].append(row)
    new_entries, is_reason_edited = [], False
    for entry in entries:
        if not (rows := unmatched_rows.get(_get_match_key(entry))):
            new_entries.append(entry)
            continue
        row = rows.popleft()
        row.student_query = entry.student_query
        if row.reason != entry.reason:
            row.reason, is_reason_edited = entry.reason, True
            # No score moves, but an LMS may hold feedback that quotes the reason.
            user_ids = None if entry.user_id is None else [entry.user_id]
            invalidate_grades(transaction, assignment.id, user_ids, ChangeCause.OVERRIDE)
    removed = [convert_override_row(row) for rows in unmatched_rows.values() for row in rows]
    withdraw_overrides(transaction, assignment, removed)
    with _locate_errors(override_file):
        apply_overrides(transaction, assignment, new_entries, seen_digests)
    return bool(new_entries or removed or is_reason_edited)


def reload_override_file(offering: Offering, actor: Actor, slug: str) -> bool:
    """Import the overrides.yaml of `slug`, and return whether that changed any override."""
    with offering.begin_read(actor) as transaction:
        require_class_wide_change(transaction)
        directory = get_output_directory(offering, transaction, transaction.get_assignment(slug).id)
    override_file = read_override_file(directory)
    with offering.begin_write(actor) as transaction:
        return import_override_file(transaction, transaction.get_assignment(slug), override_file)


def _convert_entry(source: YamlFile, index: int, entry: OverrideEntrySpec) -> Override:
    """Return the override that `entry`, at `index` in `source`, spells. Raise SpecError."""
    if isinstance(entry.drop, str) and entry.exercise is None:
        entry = structs.replace(entry, exercise=entry.drop, drop=True)
    flags = {str(flag).lower() for flag in (entry.drop, entry.remove) if flag is not None}
    actions = [action for action in OverrideAction if getattr(entry, action.value) is not None]
    if len(actions) != 1 or flags - {"true", "yes"}:
        message = (
            "Give each entry one of `score`, `bonus`, `comment`, `drop: true`, `accept`, "
            "`use_attempt` and `remove: true`."
        )
        raise _create_error(source, index, "", message)
    action = actions[0]
    if entry.exercise == "":
        raise _create_error(source, index, "exercise", "`exercise` is empty. Name one.")
    if entry.attempt and action is OverrideAction.USE_ATTEMPT:
        raise _create_error(source, index, "attempt", "`attempt` goes with `score` or `comment`.")
    if entry.comment and entry.reason:
        message = "A `comment` needs no `reason`. Join the two."
        raise _create_error(source, index, "reason", message)
    if entry.student == "" or (entry.student is None and action not in EXERCISE_ACTIONS):
        raise _create_error(source, index, "", "This entry lacks `student`. Add it.")
    return Override(
        action=action,
        user_id=None,
        reason=(entry.comment or entry.reason or "").strip(),
        exercise_id=entry.exercise or "",
        points=entry.score or entry.bonus or 0.0,
        answer=json.dumps(entry.accept) if action is OverrideAction.ACCEPT else "",
        attempt_number=entry.use_attempt or entry.attempt or 0,
        student_query=_CLASS_QUERY if entry.student is None else str(entry.student),
        id=index,
    )


def _resolve_students(
    transaction: Transaction, assignment: CourseAssignment, override_file: OverrideFile
) -> list[Override]:
    """Return the entries of `override_file` with user ids, and current exercise ids.

    Raise InvalidOverrideError unless each names the class or exactly one student.
    """
    user_ids_by_query = _find_entry_students(transaction, assignment, override_file)
    new_identities = {
        query.strip().casefold(): create_query_identity(query)
        for query in override_file.no_upload_queries
        if not user_ids_by_query[query]
    }
    if new_identities:
        identities = list(new_identities.values())
        resolve_submitters(transaction, assignment, identities, is_staff_query=True)
        user_ids_by_query = _find_entry_students(transaction, assignment, override_file)
    new_exercise_ids = assignment.compiled.renamed_exercise_ids
    overrides = []
    for entry in override_file.overrides:
        exercise_id = new_exercise_ids.get(entry.exercise_id, entry.exercise_id)
        override = replace(entry, exercise_id=exercise_id)
        if _is_for_class(override):
            overrides.append(override)
            continue
        query = override.student_query
        user_ids = user_ids_by_query[query]
        if len(user_ids) > 1:
            message = f"`{query}` is the name of several students. Use their id."
            raise InvalidOverrideError(override, "student", message)
        if not user_ids:
            message = (
                f"`{query}` is not among these students. Use the id from grades.csv. For someone "
                "who handed nothing in, first import a roster or gradebook that has them, or "
                "add `no_upload: true`."
            )
            raise InvalidOverrideError(override, "student", message)
        overrides.append(replace(override, user_id=user_ids[0]))
    return overrides


def _find_entry_students(
    transaction: Transaction, assignment: CourseAssignment, override_file: OverrideFile
) -> dict[str, list[int]]:
    """Return the ids of the students who match each `student` in `override_file`."""
    queries = {item.student_query for item in override_file.overrides if not _is_for_class(item)}
    # Most entries give a display id, and one query for all of those is much faster than a search.
    user_ids_by_query: dict[str, list[int]] = {}
    for chunk in iter_chunks(sorted(queries)):
        rows = transaction.session.execute(
            select(UserRow.display_id, UserRow.id)
            .join(EnrollmentRow)
            .where(UserRow.display_id.in_(chunk), UserRow.merged_into_id.is_(None))
            .where(EnrollmentRow.role == Role.STUDENT)
        )
        user_ids_by_query |= {display_id: [user_id] for display_id, user_id in rows}
    search = StudentSearch(transaction, assignment.slug)
    return {query: user_ids_by_query.get(query) or search.find(query) for query in queries}


def _is_for_class(entry: Override) -> bool:
    return entry.student_query.lower() == _CLASS_QUERY and entry.action in CLASS_WIDE_ACTIONS


def _get_match_key(override: Override) -> object:
    """Return the fields of `override` that make it the same entry in a later import."""
    return (
        override.user_id,
        override.action,
        override.exercise_id,
        override.points,
        override.answer,
        override.attempt_number,
    )


@contextmanager
def _locate_errors(override_file: OverrideFile) -> Iterator[None]:
    """Raise a SpecError with the line in `override_file` in place of an InvalidOverrideError."""
    try:
        yield
    except InvalidOverrideError as error:
        assert override_file.source
        raise _create_error(
            override_file.source, error.override.id, error.key, str(error)
        ) from None


def _create_error(source: YamlFile, index: int, key: str, message: str) -> SpecError:
    return source.create_error(("overrides", index, key), message)
