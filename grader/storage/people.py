"""Load users with their roles and external identities, and define the identities' namespaces.

| Namespace | Value |
|---|---|
| `canvas`, `blackboard`, `brightspace`, `gradescope`, `list` | A submitter's id there |
| `moodle:<slug>`, `folder:<slug>` | A participant number or file name, for one assignment |
| `roster/canvas`, `roster/list`, `roster/moodle:<slug>` | The id in a row of a roster or export |
| `roster2/list` and so on | The same, in the second row of one file that has this id |
| `group/<lms>:<slug>` | The id under which a group submitted one assignment |
| Any other, such as an LTI platform's | An account that signs in |
"""

from collections import defaultdict
from collections.abc import Collection
from enum import Enum, auto
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import Row, select, true
from sqlalchemy.orm import Session

from grader.model.lms import Lms
from grader.model.people import Identity, Person, Role
from grader.storage.schema.people import EnrollmentRow, ExternalIdentityRow, UserRow

_LMS_BY_SOURCE: dict[str, Lms | None] = {"list": None, **{lms.value: lms for lms in Lms}}


class IdentityKind(Enum):
    SUBMITTER = auto()
    ROSTER_ROW = auto()
    GROUP = auto()
    ACCOUNT = auto()


class StoredIdentity(NamedTuple):
    id: int
    user_id: int | None  # None for a group
    namespace: str
    kind: IdentityKind
    slug: str  # of the one assignment that the id holds for, or ""
    identity: Identity
    is_trusted: bool = True
    import_numbers: frozenset[int] = frozenset()
    match_notice: str = ""


class Enrollment(NamedTuple):
    id: int
    role: Role
    section_id: int | None
    is_removed: bool


class User(NamedTuple):
    id: int
    person: Person
    is_listed: bool
    is_test_student: bool
    has_link: bool
    enrollments: list[Enrollment]
    identities: list[StoredIdentity]

    @property
    def is_student(self) -> bool:
        """Whether the user is a student, or was one."""
        return any(item.role is Role.STUDENT for item in self.enrollments)

    @property
    def is_enrolled_student(self) -> bool:
        return any(item.role is Role.STUDENT and not item.is_removed for item in self.enrollments)

    @property
    def student_section_ids(self) -> list[int | None]:
        """The sections in which the user is a student now. None stands for no section."""
        active = (item for item in self.enrollments if not item.is_removed)
        return [item.section_id for item in active if item.role is Role.STUDENT]

    @property
    def is_active_staff(self) -> bool:
        return any(
            item.role is not Role.STUDENT and not item.is_removed for item in self.enrollments
        )

    @property
    def is_staff(self) -> bool:
        """Whether the user is a member of staff, or was one."""
        return any(item.role is not Role.STUDENT for item in self.enrollments)

    @property
    def is_unmatched_submitter(self) -> bool:
        """Whether the user is known only from downloads, so that a roster may identify them."""
        return bool(self.identities) and not (
            self.is_listed
            or self.is_staff
            or any(
                item.kind is IdentityKind.ACCOUNT or not item.is_trusted for item in self.identities
            )
        )

    def list_identities(self, kind: IdentityKind) -> list[StoredIdentity]:
        return [item for item in self.identities if item.kind is kind]


def get_namespace(identity: Identity, slug: str) -> str:
    """Return the namespace of `identity` as a submitter to the assignment `slug`."""
    source = identity.lms.value if identity.lms else "list"
    return f"{source}:{slug}" if identity.lms in (Lms.MOODLE, Lms.DIRECTORY) else source


def get_roster_namespace(identity: Identity, slug: str, occurrence: int = 1) -> str:
    """Return the namespace of `identity` as a roster row, the `occurrence`th with its id."""
    return f"roster{occurrence if occurrence > 1 else ''}/{get_namespace(identity, slug)}"


def get_group_namespace(identity: Identity, slug: str) -> str:
    """Return the namespace of `identity` as a group that submitted the assignment `slug`."""
    return f"group/{identity.lms.value if identity.lms else 'list'}:{slug}"


def build_identity_values(identity: Identity) -> dict[str, Any]:
    """Return the columns of `external_identity` that hold `identity`."""
    person = identity.person
    return {
        "value": person.id,
        "name": person.name,
        "sis_id": person.sis_id,
        "login": person.login,
        "email": person.email,
        "group_name": identity.group,
        "anonymous_name": identity.anonymous_name,
    }


def convert_identity_row(row: Row[Any]) -> StoredIdentity:
    """Return the identity that `row`, of `external_identity`, stores."""
    kind, lms, slug = _parse_namespace(row.namespace)
    person = Person(row.value, row.name, row.sis_id, row.login, row.email)
    return StoredIdentity(
        id=row.id,
        user_id=row.user_id,
        namespace=row.namespace,
        kind=kind,
        slug=slug,
        identity=Identity(lms, person, row.group_name, row.anonymous_name),
        is_trusted=row.is_trusted,
        import_numbers=frozenset(row.import_numbers),
        match_notice=row.match_notice,
    )


def load_users(session: Session, user_ids: Collection[int] | None = None) -> dict[int, User]:
    """Return `user_ids`, or all users if that is None, by id. Merged users are left out."""
    session.flush()

    def select_rows(table: Any, column: Any) -> Any:
        condition = true() if user_ids is None else column.in_(user_ids)
        return session.execute(select(table.__table__).where(condition).order_by(table.id))

    enrollments, identities = defaultdict(list), defaultdict(list)
    for row in select_rows(EnrollmentRow, EnrollmentRow.user_id):
        enrollment = Enrollment(row.id, row.role, row.section_id, row.removed_at is not None)
        enrollments[row.user_id].append(enrollment)
    for row in select_rows(ExternalIdentityRow, ExternalIdentityRow.user_id):
        identities[row.user_id].append(convert_identity_row(row))
    return {
        row.id: User(
            id=row.id,
            person=Person(row.display_id, row.name, row.sis_id, row.login, row.email),
            is_listed=row.is_listed,
            is_test_student=row.is_test_student,
            has_link=row.link_token is not None,
            enrollments=enrollments[row.id],
            identities=identities[row.id],
        )
        for row in select_rows(UserRow, UserRow.id)
        if row.merged_into_id is None
    }


@lru_cache(maxsize=256)
def _parse_namespace(namespace: str) -> tuple[IdentityKind, Lms | None, str]:
    """Return the kind, the LMS and the assignment's slug that `namespace` states."""
    head, _, slug = namespace.partition(":")
    prefix, _, source = head.rpartition("/")
    kinds = {
        "": IdentityKind.SUBMITTER,
        "roster": IdentityKind.ROSTER_ROW,
        "group": IdentityKind.GROUP,
    }
    kind = kinds.get(prefix.rstrip("0123456789"))
    if kind is None or source not in _LMS_BY_SOURCE:
        return IdentityKind.ACCOUNT, None, ""
    return kind, _LMS_BY_SOURCE[source], slug
