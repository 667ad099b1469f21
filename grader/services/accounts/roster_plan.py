"""Work out what a roster changes, without writing anything. The preview and the import share it."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from grader.errors import InvalidRequestError
from grader.gradebook import names
from grader.gradebook.identity import IdentityIndex, MatchKind, create_query_identity, normalize_id
from grader.gradebook.submitter_matching import SubmitterMatch, match_submitters
from grader.model.lms import Lms
from grader.model.people import Identity, Person
from grader.services.accounts.user_index import (
    UserIndex,
    convert_to_submitter,
    list_roster_identities,
)
from grader.storage.people import IdentityKind, StoredIdentity, User, get_roster_namespace


class RosterRow(NamedTuple):
    identity: Identity
    is_test_student: bool = False
    section_name: str = ""


@dataclass
class RosterEntry:
    """A row of the new roster, or a listed student who is not in it."""

    row: RosterRow | None
    namespace: str = ""
    user: User | None = None  # the listed student whom it is
    is_matched_by_name: bool = False
    submitters: list[User] = field(default_factory=list)  # unmatched until now, and the same person

    @property
    def person(self) -> Person:
        """The details after the import. A value that a roster gave before undoes no later edit."""
        if self.row is None:
            assert self.user
            return self.user.person
        new = self.row.identity.person
        user = self.user or next(iter(self.submitters), None)
        if user is None:
            return new
        old_rows = [item.identity.person for item in user.list_identities(IdentityKind.ROSTER_ROW)]
        details = [
            value if value and all(old[index] != value for old in old_rows) else user.person[index]
            for index, value in enumerate(new)
        ]
        return Person(user.person.id, *details[1:])


class RosterPlan(NamedTuple):
    entries: list[RosterEntry]  # the roster's rows first, in order
    submitter_matches: list[tuple[User, SubmitterMatch]]  # of each submitter who was unmatched


def plan_roster(
    users: Collection[User], rows: Sequence[RosterRow], slug: str, retry_submitters: bool = True
) -> RosterPlan:
    """Return which of `users` each of `rows` is. Raise InvalidRequestError if ids conflict.

    `slug` names the assignment whose gradebook has these rows, and is "" for a course's roster.
    A row that has only a name in common with a listed student joins them only in a gradebook.
    """
    occurrences = Counter[str]()
    entries = []
    for row in rows:
        occurrences[row.identity.key] += 1
        occurrence = occurrences[row.identity.key]
        if occurrence > 1 and not slug:
            raise InvalidRequestError(
                f"The roster has two rows for {row.identity.person.label}. Give each student an id."
            )
        entries.append(RosterEntry(row, get_roster_namespace(row.identity, slug, occurrence)))
    _RowMatcher(users, allow_name_matches=bool(slug)).assign_users(entries)
    matched_ids = {entry.user.id for entry in entries if entry.user}
    entries += [
        RosterEntry(None, user=user)
        for user in users
        if user.is_listed and user.is_student and user.id not in matched_ids
    ]
    unmatched = [user for user in users if retry_submitters and user.is_unmatched_submitter]
    return RosterPlan(entries, _assign_submitters(entries, unmatched, slug))


class _RowMatcher:
    """Matches roster rows to listed students."""

    def __init__(self, users: Collection[User], allow_name_matches: bool) -> None:
        self._allow_name_matches = allow_name_matches
        students = [user for user in users if user.is_student and user.is_listed]
        # With no slug, Moodle's numbers are left out: only a stored row can match one.
        self._students = UserIndex(students, lambda user: list_roster_identities(user, None))
        staff = [user for user in users if user.is_staff and not user.is_student]
        self._staff = UserIndex(staff, _list_staff_identities)
        self._stored_rows: dict[tuple[str, str], tuple[StoredIdentity, User]] = {
            (item.namespace, item.identity.person.id): (item, user)
            for user in users
            for item in user.list_identities(IdentityKind.ROSTER_ROW)
        }
        self._rows_by_user_id: dict[int, Identity] = {}

    def assign_users(self, entries: Sequence[RosterEntry]) -> None:
        """Set the `user` of each of `entries` that is a listed student."""
        pairs = [(entry, entry.row.identity) for entry in entries if entry.row]
        for entry, identity in pairs:
            self._refuse_staff_ids(identity)
            entry.user = self._match_stored_row(entry.namespace, identity)
        stored_ids = set(self._rows_by_user_id)
        for entry, identity in pairs:
            if entry.user is None:
                entry.user = self._match_ids(identity, stored_ids)
        if self._allow_name_matches:
            self._match_names([(entry, identity) for entry, identity in pairs if not entry.user])
        for entry, identity in pairs:
            if entry.user:
                self._refuse_moved_ids(identity, entry.user)

    def _refuse_staff_ids(self, identity: Identity) -> None:
        for index in self._staff.find_by_id(identity, _convert_to_query(identity)):
            raise InvalidRequestError(
                f"{identity.person.label} has the id of {self._staff.users[index].person.name}, "
                "a member of staff. Nothing was changed. Take that row out, or if they are a "
                "student too, give them that role under People first."
            )

    def _match_stored_row(self, namespace: str, identity: Identity) -> User | None:
        """Return the user who had the row with this id in `namespace` before."""
        if (found := self._stored_rows.get((namespace, identity.person.id))) is None:
            return None
        stored, user = found
        if stored.identity.person != identity.person and self._is_other_person(identity, user):
            if identity.lms is Lms.MOODLE:
                return None  # the earlier worksheet was another assignment's
            raise _create_conflict_error(identity, user)
        if user.id in self._rows_by_user_id:  # a merge made two rows one student
            return user
        return self._claim_user(identity, user)

    def _match_ids(self, identity: Identity, stored_ids: set[int]) -> User | None:
        """Return the user, other than `stored_ids`, who has any of the ids of `identity`."""
        users = [self._students.users[index] for index in self._students.find_by_id(identity)]
        users = [user for user in users if user.id not in stored_ids]
        if len(users) > 1:
            raise InvalidRequestError(
                f"{identity.person.label} has ids of both {users[0].person.label} and "
                f"{users[1].person.label}. Nothing was changed. Correct that row, or if they are "
                "one student, merge them under People."
            )
        if users and self._is_other_person(identity, users[0]):
            raise _create_conflict_error(identity, users[0])
        return self._claim_user(identity, users[0]) if users else None

    def _match_names(self, pairs: Sequence[tuple[RosterEntry, Identity]]) -> None:
        matches = self._students.find_apart([[identity] for _, identity in pairs])
        for (entry, identity), match in zip(pairs, matches, strict=True):
            if match.kind is MatchKind.NAME:
                user = self._students.users[match.indices[0]]
                if user.id not in self._rows_by_user_id:
                    entry.user, entry.is_matched_by_name = self._claim_user(identity, user), True

    def _claim_user(self, identity: Identity, user: User) -> User:
        if other_row := self._rows_by_user_id.get(user.id):
            raise InvalidRequestError(
                f"The rows for {other_row.person.label} and {identity.person.label} both have "
                f"ids of {user.person.label}. Nothing was changed. Correct one of them."
            )
        self._rows_by_user_id[user.id] = identity
        return user

    def _refuse_moved_ids(self, identity: Identity, user: User) -> None:
        """Raise InvalidRequestError if `identity` gives `user` an id that another student has."""
        known_ids = {normalize_id(value) for known in _list_people(user) for value in known[2:]}
        new_ids = (
            "" if normalize_id(value) in known_ids else value for value in identity.person[2:]
        )
        for index in self._students.find_by_id(Identity(None, Person("", "", *new_ids))):
            if self._students.users[index].id != user.id:
                raise _create_conflict_error(identity, self._students.users[index])

    def _is_other_person(self, identity: Identity, user: User) -> bool:
        """Return whether `identity`, which shares an id with `user`, describes someone else."""
        person, known_people = identity.person, _list_people(user)
        known_names = [known.name for known in known_people if known.name]
        if any(names.are_compatible(person.name, name) for name in known_names):
            return False
        known_ids = {normalize_id(value) for known in known_people for value in _list_ids(known)}
        if len(known_ids & {normalize_id(value) for value in _list_ids(person)}) > 1:
            return False
        changed_fields = {
            name
            for name in ("sis_id", "login", "email")
            if getattr(person, name) and getattr(user.person, name)
            if normalize_id(getattr(person, name)) not in known_ids
        }
        if not (person.name and known_names):
            return bool(changed_fields) and (
                identity.lms is Lms.MOODLE or "sis_id" in changed_fields
            )
        known_words = {word for name in known_names for word in names.split_words(name)}
        is_unrelated = known_words.isdisjoint(names.split_words(person.name))
        return bool(changed_fields or is_unrelated or self._students.find_by_name(identity))


def _assign_submitters(
    entries: Sequence[RosterEntry], unmatched: Sequence[User], slug: str
) -> list[tuple[User, SubmitterMatch]]:
    """Add each of `unmatched` to the one of `entries` that they are, and return their matches."""
    unmatched = [user for user in unmatched if convert_to_submitter(user, slug).identities]
    if not unmatched:
        return []
    roster, settled = IdentityIndex(), {}
    for entry in entries:
        identities = [entry.row.identity] if entry.row else []
        if entry.user:
            known = list_roster_identities(entry.user, None if entry.row else slug)
            identities += [item._replace(group="") for item in known] if entry.row else known
        index = roster.add(identities)
        if entry.user and (submitter := convert_to_submitter(entry.user, slug)).identities:
            settled[index] = [submitter]
    submitters = [convert_to_submitter(user, slug) for user in unmatched]
    results = []
    for user, match in zip(unmatched, match_submitters(roster, submitters, settled), strict=True):
        # A link would give its holder the row's work, so a name is not enough.
        if match.kind is MatchKind.NAME and user.has_link:
            continue
        if match.kind in (MatchKind.ID, MatchKind.NAME):
            entries[match.indices[0]].submitters.append(user)
        results.append((user, match))
    return results


def _list_staff_identities(user: User) -> list[Identity]:
    """Return the ids that are reserved for the staff member `user`. Claims reserve nothing."""
    identities = [create_query_identity(user.person.id)]
    return [*identities, Identity(None, user.person)] if user.is_listed else identities


def _convert_to_query(identity: Identity) -> Identity:
    """Return the id of `identity` as a query, which matches an id of any kind."""
    return create_query_identity("" if identity.lms else identity.person.id)


def _list_people(user: User) -> list[Person]:
    rows = user.list_identities(IdentityKind.ROSTER_ROW)
    return [user.person._replace(id=""), *(item.identity.person for item in rows)]


def _list_ids(person: Person) -> list[str]:
    return [value for value in (person.id, *person[2:]) if value and value != person.name]


def _create_conflict_error(identity: Identity, user: User) -> InvalidRequestError:
    return InvalidRequestError(
        f"The row for {identity.person.label} has an id that belongs to {user.person.label}. "
        "Nothing was changed. Check that this is the right file. If it is, correct that student's "
        "details under People first."
    )
