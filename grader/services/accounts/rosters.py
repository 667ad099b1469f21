"""Import a course's roster: preview what it changes, and then apply that."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from grader.errors import ConflictError, GraderError, InvalidRequestError
from grader.lms.files.gradebooks.formats import detect_format
from grader.lms.files.gradebooks.rows import read_rows
from grader.lms.files.gradebooks.table import read_tables
from grader.model.people import Identity, Person, Role
from grader.services.access import require_permission
from grader.services.accounts.enrollments import (
    create_missing_links,
    move_students,
    remove_students,
)
from grader.services.accounts.identities import convert_gradebook_row
from grader.services.accounts.roster_import import apply_roster_plan
from grader.services.accounts.roster_plan import RosterEntry, RosterPlan, RosterRow, plan_roster
from grader.services.accounts.sections import check_section_exists, load_section_names
from grader.services.accounts.users import (
    describe_detail_changes,
    get_or_create_section,
    log_user_changes,
)
from grader.services.actors import Actor, Permission
from grader.services.offering import Offering
from grader.services.transaction import Transaction
from grader.storage.people import User, load_users
from grader.util.text import sanitize_line


class RosterPreview(NamedTuple):
    """What a roster would change. Each list has a line for each student whom it concerns."""

    row_count: int
    added: list[str]
    changed: list[str]
    joined: list[str]  # earlier submitters whom the roster identifies
    ignored: list[str]
    missing: list[str]  # students who are not in the roster, and whom staff may remove
    notices: list[str]

    @property
    def digest(self) -> str:
        return hashlib.sha256(ascii(self).encode()).hexdigest()


def read_roster(path: Path) -> list[RosterRow]:
    """Return the rows of the roster or gradebook export at `path`. Raise GraderError."""
    table, *other_tables = read_tables(path)
    if other_tables:
        raise GraderError(f"{path.name} has several sheets of students. Save one as its own file.")
    file_format = detect_format(table)
    section_indices = list(table.find_columns("Section").values())
    return [
        convert_gradebook_row(file_format.kind, row)._replace(
            section_name="".join(sanitize_line(row.cells[index], 100) for index in section_indices)
        )
        for row in read_rows(file_format, None, table.name)
    ]


def import_roster(offering: Offering, actor: Actor, path: Path) -> int:
    """Add the students of the roster at `path`, each with a link, and return how many it has."""
    rows = read_roster(path)
    with offering.begin_write(actor) as transaction:
        apply_roster(transaction, rows)
    return sum(not row.is_test_student for row in rows)


def preview_roster(
    transaction: Transaction, rows: Sequence[RosterRow], section_id: int | None = None
) -> RosterPreview:
    """Return what `apply_roster` would change. Raise InvalidRequestError if it would refuse."""
    plan = _plan_import(transaction, rows, section_id)
    return _describe_plan(transaction, plan, section_id)


def apply_roster(
    transaction: Transaction,
    rows: Sequence[RosterRow],
    section_id: int | None = None,
    remove_missing: bool = False,
    preview_digest: str | None = None,
) -> RosterPreview:
    """Add the students of `rows`, update their details, give each a link, and say what changed.

    They are put in `section_id`, or if that is None, in the section that their row names. With
    `remove_missing`, the other students of `section_id` or the course are removed. Raise
    ConflictError if the changes are no longer those of the preview with `preview_digest`.
    """
    plan = _plan_import(transaction, rows, section_id)
    preview = _describe_plan(transaction, plan, section_id)
    if preview_digest not in (None, preview.digest):
        raise ConflictError("The class changed after you loaded the page. Check this new preview.")
    _store_plan(transaction, plan, section_id)
    if remove_missing:
        missing_ids = [user.id for user in _list_missing(transaction, plan, section_id)]
        remove_students(transaction, missing_ids, section_id)
    return preview


def add_student(transaction: Transaction, person: Person, section_id: int | None = None) -> int:
    """Add `person`, whose `id` is ignored, as a roster would, and return their user id.

    Raise InvalidRequestError if they are already a listed student.
    """
    person = person._replace(id=person.sis_id or person.login or person.email or person.name)
    plan = _plan_import(transaction, [RosterRow(Identity(None, person))], section_id)
    if user := plan.entries[0].user:
        advice = "A namesake needs an id of their own."
        if not user.is_enrolled_student:
            advice = "They were removed, and their page can restore them."
        raise InvalidRequestError(f"{user.person.label} is already listed. {advice}")
    (user_id,) = _store_plan(transaction, plan, section_id)
    log_user_changes(transaction, [(user_id, "Added as a student")])
    return user_id


def _store_plan(transaction: Transaction, plan: RosterPlan, section_id: int | None) -> list[int]:
    """Store `plan`, give its students their sections and links, and return each row's user id."""
    user_ids = apply_roster_plan(transaction, plan, "").user_ids
    user_ids_by_section_name = defaultdict(list)
    for entry, user_id in zip(plan.entries, user_ids, strict=False):
        if entry.row and not _get_reason_to_ignore(entry):
            user_ids_by_section_name[entry.row.section_name].append(user_id)
    for name, member_ids in user_ids_by_section_name.items():
        if section_id or name:
            move_students(
                transaction, member_ids, section_id or get_or_create_section(transaction, name)
            )
        create_missing_links(transaction, member_ids)
    return user_ids


def _plan_import(
    transaction: Transaction, rows: Sequence[RosterRow], section_id: int | None
) -> RosterPlan:
    """Return the plan for `rows`, if the actor may import them into `section_id`."""
    require_permission(transaction, Permission.MANAGE, section_id)
    check_section_exists(transaction, section_id)
    actor = transaction.actor
    is_course_wide = actor.has_permission(Permission.MANAGE)
    users = list(load_users(transaction.session).values())
    plan = plan_roster(users, rows, "", retry_submitters=is_course_wide)
    for entry in plan.entries:
        if not (entry.row and entry.user):
            continue
        if entry.user.id == actor.user_id:
            raise InvalidRequestError("You are in this roster, so a colleague has to import it.")
        section_ids = [
            item.section_id for item in entry.user.enrollments if item.role is Role.STUDENT
        ]
        if not any(actor.has_permission(Permission.MANAGE, item) for item in section_ids):
            raise InvalidRequestError(
                f"{entry.row.identity.person.label} is already in the course, outside your "
                "sections. Nothing was changed. An instructor of the whole course can move them."
            )
    return plan


def _describe_plan(
    transaction: Transaction, plan: RosterPlan, section_id: int | None
) -> RosterPreview:
    section_names = load_section_names(transaction)
    added, changed, joined, ignored = [], [], [], []
    for entry in plan.entries:
        joined += [f"{user.person.label} is {entry.person.label}" for user in entry.submitters]
        if entry.row is None:
            continue
        section_name = entry.row.section_name if section_id is None else section_names[section_id]
        if reason := _get_reason_to_ignore(entry):
            ignored.append(f"{entry.person.label}: {reason}")
        elif entry.user is None:
            added.append(entry.person.label + (f", in {section_name}" if section_name else ""))
        elif text := _describe_update(entry.user, entry.person, section_name, section_names):
            changed.append(f"{entry.user.person.label}: {text}")
    return RosterPreview(
        row_count=sum(entry.row is not None for entry in plan.entries),
        added=added,
        changed=changed,
        joined=joined,
        ignored=ignored,
        missing=[user.person.label for user in _list_missing(transaction, plan, section_id)],
        notices=list(
            dict.fromkeys(match.notice for _, match in plan.submitter_matches if match.notice)
        ),
    )


def _describe_update(
    user: User, person: Person, section_name: str, section_names: dict[int, str]
) -> str:
    """Return how `user` changes by getting the details of `person` in `section_name`."""
    changes = [describe_detail_changes(user.person, person)]
    old_names = [section_names[item] for item in user.student_section_ids if item is not None]
    if section_name and section_name not in old_names:
        changes.append(f"Section: {', '.join(old_names) or '(none)'} → {section_name}")
    return "; ".join(filter(None, changes))


def _get_reason_to_ignore(entry: RosterEntry) -> str:
    """Return why the student of `entry` is not in the class after the import, or ""."""
    user = entry.user or next(iter(entry.submitters), None)
    if (
        entry.row
        and entry.row.is_test_student
        and not (entry.user and entry.user.is_enrolled_student)
    ):
        return "Canvas’s Test Student is not a member of the class"
    return "removed earlier, and stays removed" if user and not user.is_enrolled_student else ""


def _list_missing(transaction: Transaction, plan: RosterPlan, section_id: int | None) -> list[User]:
    """Return the listed students of `section_id`, or of the course, who have no row in `plan`."""
    users = [entry.user for entry in plan.entries if entry.user and not entry.row]
    return [
        user
        for user in users
        if user.id != transaction.actor.user_id
        if user.is_enrolled_student
        and (section_id is None or section_id in user.student_section_ids)
    ]
