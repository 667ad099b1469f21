"""Find the students whom staff name by an id of any kind, or by name."""

from functools import cached_property

from sqlalchemy import select

from grader.gradebook.identity import MatchKind, create_query_identity
from grader.model.people import Identity, Person, Role
from grader.services.accounts.user_index import UserIndex, build_student_index
from grader.services.accounts.users import find_user_id
from grader.services.transaction import Transaction
from grader.storage.people import User, load_users
from grader.storage.schema.people import EnrollmentRow


class StudentSearch:
    """Loads the class once, on first use, for any number of queries. It checks no permission."""

    def __init__(
        self, transaction: Transaction, slug: str | None = None, include_claims: bool = True
    ) -> None:
        """Moodle numbers and file names of the assignment `slug` are searched too.

        With `include_claims`, so are details that students can edit, if nothing else matches.
        """
        self._transaction = transaction
        self._slug = slug
        self._include_claims = include_claims

    def find(self, query: str) -> list[int]:
        """Return the user ids for `query`: by display id, or else by any other id or by name.

        Removed students are included.
        """
        if user_id := self.find_by_display_id(query.strip()):
            return [user_id]
        user_ids = _search_index(self._trusted_index, query)
        if not user_ids and self._include_claims:
            return _search_index(self._claim_index, query)
        return user_ids

    def find_by_display_id(self, display_id: str) -> int | None:
        """Return the id of the student who has `display_id`, or had it before a merge."""
        user_id = find_user_id(self._transaction, display_id)
        query = select(EnrollmentRow.user_id).filter_by(user_id=user_id, role=Role.STUDENT)
        return self._transaction.session.scalar(query.limit(1))

    def find_person(self, person: Person) -> int | None:
        """Return the user id for the first field of `person` that identifies just one student."""
        index = self._trusted_index
        for query in filter(None, (person.email, person.login, person.sis_id, person.id)):
            user_ids = index.get_user_ids(index.find_by_id(create_query_identity(query)))
            if len(user_ids) == 1:
                return user_ids[0]
        match = index.find(Identity(None, person))
        return index.users[match.indices[0]].id if match.is_one_person else None

    @cached_property
    def _students(self) -> list[User]:
        return [user for user in load_users(self._transaction.session).values() if user.is_student]

    @cached_property
    def _trusted_index(self) -> UserIndex:
        return build_student_index(self._students, self._slug)

    @cached_property
    def _claim_index(self) -> UserIndex:
        return UserIndex(self._students, lambda user: [Identity(None, user.person)])


def _search_index(index: UserIndex, query: str) -> list[int]:
    match = index.find(create_query_identity(query))
    return [] if match.kind is MatchKind.GROUP else index.get_user_ids(match.indices)
