"""Create users and sections, and log changes to them. These functions check no permission."""

import secrets
from collections.abc import Iterable
from itertools import count
from typing import Any

from sqlalchemy import select, update

from grader.model.grades import ChangeCause
from grader.model.lms import Lms
from grader.model.people import Identity, Person, Role
from grader.services.grades.grade_refresh import invalidate_grades
from grader.services.transaction import Transaction
from grader.storage.bulk import get_next_id, insert_rows, iter_chunks
from grader.storage.people import IdentityKind, User
from grader.storage.schema.grades import GradeRow
from grader.storage.schema.people import EnrollmentRow, SectionRow, UserChangeRow, UserRow


def generate_link_token() -> str:
    return secrets.token_urlsafe(24)


def create_user(
    transaction: Transaction,
    person: Person,
    role: Role,
    section_id: int | None = None,
    *,
    is_listed: bool = False,
    has_link: bool = False,
    is_test_student: bool = False,
) -> int:
    """Insert `person` as a new user with `role` in `section_id`, and return the user's id.

    `person.id` becomes the display id, with a suffix if it is taken. Pass `is_listed` only for
    details from staff or a roster: those of an unlisted user match nobody.
    """
    session = transaction.session
    candidates = (person.id if number == 1 else f"{person.id}~{number}" for number in count(1))
    display_id = next(text for text in candidates if not find_user_id(transaction, text))
    row = UserRow(
        **build_user_values(person._replace(id=display_id)),
        is_listed=is_listed,
        is_test_student=is_test_student,
        link_token=generate_link_token() if has_link else None,
    )
    session.add(row)
    session.flush()
    enroll_user(transaction, row.id, role, section_id)
    return row.id


def enroll_user(
    transaction: Transaction, user_id: int, role: Role, section_id: int | None = None
) -> None:
    """Give `user_id` the `role` in `section_id`, restoring it if it was removed."""
    key = {"user_id": user_id, "role": role, "section_id": section_id}
    row = transaction.session.scalar(select(EnrollmentRow).filter_by(**key)) or EnrollmentRow(**key)
    row.removed_at = None
    transaction.session.add(row)
    transaction.session.flush()


def find_user_id(transaction: Transaction, display_id: str) -> int | None:
    """Return the id of the user with `display_id`, or of the one whom they were merged into."""
    row = transaction.session.scalar(select(UserRow).where(UserRow.display_id == display_id))
    return (row.merged_into_id or row.id) if row else None


def get_or_create_owner(transaction: Transaction, name: str) -> str:
    """Return the link token of the owner whom the command line calls `name`.

    Whoever runs the command can open the database, so a removed owner is restored.
    """
    person = Person(f"staff {name.casefold()}", name)
    user_id = find_user_id(transaction, person.id)
    user_id = user_id or create_user(transaction, person, Role.OWNER, is_listed=True)
    enroll_user(transaction, user_id, Role.OWNER)
    row = transaction.session.get_one(UserRow, user_id)
    row.link_token = row.link_token or generate_link_token()
    return row.link_token


def get_or_create_section(transaction: Transaction, name: str) -> int:
    """Return the id of the section called `name`."""
    row = transaction.session.scalar(select(SectionRow).where(SectionRow.name == name))
    if row is None:
        row = SectionRow(name=name)
        transaction.session.add(row)
        transaction.session.flush()
    return row.id


def log_user_changes(transaction: Transaction, changes: Iterable[tuple[int, str]]) -> None:
    """Append `changes`, each a user's id and a description, to the audit log of users."""
    event = {"author": transaction.actor.name, "created_at": transaction.now}
    rows = [{**event, "user_id": user_id, "description": text} for user_id, text in changes]
    insert_rows(transaction.session, UserChangeRow, rows)


def invalidate_user_grades(transaction: Transaction, user_ids: Iterable[int], reason: str) -> None:
    """Have every grade of `user_ids` recomputed and synced, after a change of enrollment."""
    for chunk in iter_chunks(list(user_ids)):
        user_ids_by_assignment_id: dict[int, list[int]] = {}
        for assignment_id, user_id in transaction.session.execute(
            select(GradeRow.assignment_id, GradeRow.user_id).where(GradeRow.user_id.in_(chunk))
        ):
            user_ids_by_assignment_id.setdefault(assignment_id, []).append(user_id)
        for assignment_id, graded_ids in user_ids_by_assignment_id.items():
            invalidate_grades(transaction, assignment_id, graded_ids, ChangeCause.ROSTER, reason)


def build_user_values(person: Person) -> dict[str, Any]:
    """Return the columns of `user` that hold `person`."""
    values = person._asdict()
    values["display_id"] = values.pop("id")
    return values


def describe_detail_changes(old: Person, new: Person) -> str:
    """Return how the details of `new` differ from those of `old`, or "" if they do not."""
    labels = "Name", "Student number", "Login", "Email"
    return "; ".join(
        f"{label}: {old_value or '(none)'} → {new_value or '(none)'}"
        for label, old_value, new_value in zip(labels, old[1:], new[1:], strict=True)
        if old_value != new_value
    )


def is_better_display_id(identity: Identity, user: User) -> bool:
    """Return whether the submitter `identity` should give `user` their display id.

    Files show a student by the id that their work came under, and by an LMS's in preference to a
    file name. The id of a user who can sign in never changes.
    """
    if user.has_link or user.list_identities(IdentityKind.ACCOUNT):
        return False
    known_lms = {item.identity.lms for item in user.list_identities(IdentityKind.SUBMITTER)}
    return not known_lms or (known_lms == {Lms.DIRECTORY} and identity.lms is not Lms.DIRECTORY)


class StudentBatch:
    """New students and changed details, which `flush` writes with a few statements."""

    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction
        self._display_ids = set(transaction.session.scalars(select(UserRow.display_id)))
        self._next_suffixes: dict[str, int] = {}
        self._next_id = get_next_id(transaction.session, UserRow.id)
        self._new_users: list[dict[str, Any]] = []
        self._enrollments: list[dict[str, Any]] = []
        self._updates: list[dict[str, Any]] = []

    def add_student(
        self, person: Person, is_listed: bool, is_test_student: bool, section_id: int | None = None
    ) -> int:
        """Add `person` to `section_id` and return their id. A test student starts as removed."""
        user_id = self._next_id
        self._next_id += 1
        values = build_user_values(person._replace(id=self._reserve_display_id(person.id)))
        self._new_users.append(
            {**values, "id": user_id, "is_listed": is_listed, "is_test_student": is_test_student}
        )
        self._enrollments.append(
            {
                "user_id": user_id,
                "role": Role.STUDENT,
                "section_id": section_id,
                "removed_at": self._transaction.now if is_test_student else None,
            }
        )
        return user_id

    def update_details(self, user: User, person: Person) -> None:
        """Give `user` the details of `person`, and its id unless another user has that."""
        if person.id in self._display_ids:
            person = person._replace(id=user.person.id)
        if person != user.person:
            self._display_ids.discard(user.person.id)
            self._display_ids.add(person.id)
            self._updates.append({**build_user_values(person), "id": user.id})

    def release_display_id(self, user: User) -> None:
        """Give `user` a display id with a suffix, so that another user can have theirs."""
        self._updates.append(
            {"id": user.id, "display_id": self._reserve_display_id(user.person.id)}
        )
        self._display_ids.discard(user.person.id)

    def flush(self) -> None:
        session = self._transaction.session
        if self._updates:
            session.execute(update(UserRow), self._updates)
        insert_rows(session, UserRow, self._new_users)
        insert_rows(session, EnrollmentRow, self._enrollments)

    def _reserve_display_id(self, preferred_id: str) -> str:
        display_id = preferred_id
        while display_id in self._display_ids:
            suffix = self._next_suffixes.get(preferred_id, 2)
            self._next_suffixes[preferred_id] = suffix + 1
            display_id = f"{preferred_id}~{suffix}"
        self._display_ids.add(display_id)
        return display_id
