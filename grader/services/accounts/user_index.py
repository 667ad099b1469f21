"""Index users for the matcher. Details that a student can edit are never indexed."""

from collections.abc import Callable, Iterable

from grader.gradebook.identity import IdentityIndex
from grader.gradebook.submitter_matching import Submitter
from grader.model.lms import Lms
from grader.model.people import Identity
from grader.storage.people import IdentityKind, StoredIdentity, User


class UserIndex(IdentityIndex):
    """An IdentityIndex whose person at each index is the user at that index of `users`."""

    def __init__(
        self, users: Iterable[User], list_identities: Callable[[User], list[Identity]]
    ) -> None:
        """Index each of `users` for whom `list_identities` returns any."""
        super().__init__()
        self.users: list[User] = []
        for user in users:
            if identities := list_identities(user):
                self.users.append(user)
                self.add(identities)

    def get_user_ids(self, indices: Iterable[int]) -> list[int]:
        return [self.users[index].id for index in indices]


def build_roster_index(users: Iterable[User], slug: str | None) -> UserIndex:
    """Index the students among `users` as rosters and staff list them, for assignment `slug`."""
    students = (user for user in users if user.is_student)
    return UserIndex(students, lambda user: list_roster_identities(user, slug))


def build_student_index(users: Iterable[User], slug: str | None) -> UserIndex:
    """Index the students among `users` by all their trusted identities, for assignment `slug`."""
    return UserIndex(
        (user for user in users if user.is_student),
        lambda user: list_roster_identities(user, slug) + list_submitter_identities(user, slug),
    )


def list_roster_identities(user: User, slug: str | None) -> list[Identity]:
    """Return the identities that rosters and staff have given `user`, for assignment `slug`."""
    if not user.is_listed:
        return []
    rows = [_adapt_identity(row, slug) for row in user.list_identities(IdentityKind.ROSTER_ROW)]
    if any(row.person[1:] == user.person[1:] for row in rows):
        return rows
    person = user.person
    if any(item.identity.person.id == person.id for item in user.identities):
        person = person._replace(id=person.name)  # that id holds only in its own namespace
    return [*rows, Identity(None, person)]


def list_submitter_identities(user: User, slug: str | None) -> list[Identity]:
    """Return the trusted identities under which `user` has submitted, for assignment `slug`.

    A file name from another assignment counts only for a user who is known by nothing else.
    """
    has_only_file_names = not user.is_listed and all(
        item.identity.lms is Lms.DIRECTORY for item in user.identities
    )
    return [
        _adapt_identity(item, slug)
        for item in user.list_identities(IdentityKind.SUBMITTER)
        if item.is_trusted
        if item.identity.lms is not Lms.DIRECTORY or has_only_file_names or item.slug == slug
    ]


def convert_to_submitter(user: User, slug: str | None) -> Submitter:
    """Return `user` as the submitter that their downloads show, for assignment `slug`."""
    stored = user.list_identities(IdentityKind.SUBMITTER)
    identities = list_submitter_identities(user, slug)
    identities.sort(key=lambda identity: identity.lms is Lms.DIRECTORY)
    return Submitter(identities, frozenset().union(*(item.import_numbers for item in stored)))


def collect_settled_submitters(roster: UserIndex, slug: str | None) -> dict[int, list[Submitter]]:
    """Return the submitter that each user of `roster` already is, by index, if there is one."""
    submitters = (convert_to_submitter(user, slug) for user in roster.users)
    return {index: [item] for index, item in enumerate(submitters) if item.identities}


def _adapt_identity(stored: StoredIdentity, slug: str | None) -> Identity:
    """Return `stored` without its Moodle number and group if those are not for `slug`."""
    identity = stored.identity
    if identity.lms is not Lms.MOODLE or stored.slug == slug:
        return identity
    return Identity(None, identity.person._replace(id=identity.person.name))
