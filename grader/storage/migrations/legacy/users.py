"""Create one user for each student and account of legacy records."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count

from sqlalchemy.orm import Session

from grader.gradebook.identity import IdentityIndex, MatchKind, create_query_identity
from grader.model.people import Identity, Person, Role
from grader.storage.migrations.legacy.class_list import LegacyClassList, LegacyStudent
from grader.storage.migrations.legacy.record import LegacyRecord
from grader.storage.migrations.legacy.rows import LegacySubmitter
from grader.storage.migrations.legacy.service_rows import LegacyAccount
from grader.storage.people import (
    build_identity_values,
    get_group_namespace,
    get_namespace,
    get_roster_namespace,
)
from grader.storage.schema.people import EnrollmentRow, ExternalIdentityRow, UserRow

# Release 0.2.0 gave every account this import number, so that no two were joined.
_ACCOUNT_IMPORT_NUMBERS = (0,)
_LTI_ID_PREFIX = "lti-"  # of an account that a launch created
_VOUCHED_KEY_PREFIX = "row 1 folder "  # of a student whom only `no_upload` in overrides.yaml names
_MAX_IMPORT_COUNT = 100_000  # of one record; each record's numbers get a range of their own


@dataclass
class AssignmentUsers:
    """The users of one legacy record."""

    class_list: LegacyClassList
    user_ids: dict[LegacyStudent, int] = field(default_factory=dict)
    user_ids_by_key: dict[str, int] = field(default_factory=dict)
    # These two are by the key of a submitter, who may be a group.
    member_ids: dict[str, list[int]] = field(default_factory=dict)
    identity_ids: dict[str, int] = field(default_factory=dict)


class UserImporter:
    def __init__(self, session: Session, accounts: Mapping[str, LegacyAccount], now: float) -> None:
        """Create a user for each of `accounts`, which are by key."""
        self._session = session
        self._now = now
        self._accounts = {key: account for key, account in accounts.items() if not account.is_staff}
        self._display_ids: set[str] = set()
        self._identities: dict[tuple[str, str], ExternalIdentityRow] = {}
        self._record_count = 0
        self.user_ids_by_account_key = {
            key: self._add_account(account)
            for key, account in accounts.items()
            # Staff who came only by a launch get a role in their section at their next one.
            if account.has_link or not account.is_staff
        }

    def import_students(self, record: LegacyRecord) -> AssignmentUsers:
        """Give each student of `record` a user, who may be one of an earlier record's."""
        submitters = {submitter.identity.key: submitter for submitter in record.submitters}
        for key, account in self._accounts.items():
            submitters.setdefault(key, LegacySubmitter(account.identity, _ACCOUNT_IMPORT_NUMBERS))
        class_list = LegacyClassList(record.roster, list(submitters.values()))
        _add_vouched_students(class_list, record)
        self._separate_unconfirmed_accounts(class_list)

        users = AssignmentUsers(class_list)
        active_keys = {attempt.submitter_key for attempt in record.attempts}
        active_keys |= {override.student_key for override in record.overrides}
        taken_ids: set[int] = set()  # two students with grades here must stay two users
        self._record_count += 1
        for student in sorted(class_list, key=lambda student: not self._find_account_key(student)):
            user_id = self._find_user(student, record.slug)
            is_active = bool(student.groups) or not active_keys.isdisjoint(student.keys)
            if user_id is None or (is_active and user_id in taken_ids):
                user_id = self._add_student(student, is_active)
            if is_active:
                taken_ids.add(user_id)
            self._attach_student(users, student, user_id, record.slug)
        return users

    def get_or_create_user(self, users: AssignmentUsers, student_key: str) -> int:
        """Return the user of `student_key` among `users`.

        Data under a key that matches no student applied to nobody, and gets a removed user.
        """
        if student_key not in users.user_ids_by_key:
            user = self._add_user(Person(student_key), Role.STUDENT, is_removed=True)
            users.user_ids_by_key[student_key] = user.id
        return users.user_ids_by_key[student_key]

    def _add_account(self, account: LegacyAccount) -> int:
        """Add the user of `account`, and return their id."""
        role = Role.INSTRUCTOR if account.is_staff else Role.STUDENT
        user = self._add_user(account.identity.person, role)
        user.is_listed = account.is_listed
        user.link_token = account.link_token if account.has_link else None
        is_from_launch = account.identity.person.id.startswith(_LTI_ID_PREFIX)
        if account.is_listed and not account.is_staff and not is_from_launch:
            self._add_identity(
                get_roster_namespace(account.identity, ""), account.identity, user.id
            )
        return user.id

    def _add_student(self, student: LegacyStudent, is_active: bool) -> int:
        """Add a user for `student`, and return their id. An inactive test student is removed."""
        is_removed = student.is_test_student and not is_active
        user = self._add_user(student.person, Role.STUDENT, is_removed=is_removed)
        user.is_test_student = student.is_test_student
        return user.id

    def _add_user(self, person: Person, role: Role, *, is_removed: bool = False) -> UserRow:
        candidates = (person.id if number == 1 else f"{person.id}~{number}" for number in count(1))
        display_id = next(text for text in candidates if text not in self._display_ids)
        self._display_ids.add(display_id)
        user = UserRow(display_id=display_id)
        _fill_details(user, person)
        self._session.add(user)
        self._session.flush()
        removed_at = self._now if is_removed else None
        self._session.add(EnrollmentRow(user_id=user.id, role=role, removed_at=removed_at))
        return user

    def _add_identity(
        self, namespace: str, identity: Identity, user_id: int | None
    ) -> ExternalIdentityRow:
        """Return the row of `identity` in `namespace`. If it is new, it belongs to `user_id`."""
        key = namespace, identity.person.id
        if key not in self._identities:
            values = build_identity_values(identity)
            row = ExternalIdentityRow(namespace=namespace, user_id=user_id, **values)
            row.is_trusted = identity.lms is not None or not row.value.startswith(_LTI_ID_PREFIX)
            self._session.add(row)
            self._session.flush()
            self._identities[key] = row
        return self._identities[key]

    def _find_account_key(self, student: LegacyStudent) -> str | None:
        return next((key for key in student.keys if key in self._accounts), None)

    def _find_user(self, student: LegacyStudent, slug: str) -> int | None:
        """Return the user who has the account of `student`, or one of their ids for `slug`."""
        if account_key := self._find_account_key(student):
            return self.user_ids_by_account_key[account_key]
        keys = [(get_namespace(item.identity, slug), item.identity) for item in student.submitters]
        if row := student.roster_row:
            keys.append((get_roster_namespace(row, slug, student.row_occurrence), row))
        rows = (self._identities.get((namespace, item.person.id)) for namespace, item in keys)
        return next((row.user_id for row in rows if row), None)

    def _attach_student(
        self, users: AssignmentUsers, student: LegacyStudent, user_id: int, slug: str
    ) -> None:
        """Give `user_id` the identities of `student` for `slug`, and enter them in `users`."""
        user = self._session.get_one(UserRow, user_id)
        _fill_details(user, student.person)
        users.user_ids[student] = user_id
        users.user_ids_by_key |= dict.fromkeys(student.keys, user_id)
        if row := student.roster_row:
            user.is_listed = True
            users.user_ids_by_key.setdefault(row.key, user_id)  # Canvas's ledger uses this key
            self._add_identity(
                get_roster_namespace(row, slug, student.row_occurrence), row, user_id
            )
        for submitter in (*student.submitters, *student.groups):
            identity = submitter.identity
            users.member_ids.setdefault(identity.key, []).append(user_id)
            if identity.key in self._accounts:
                continue
            if submitter in student.groups:
                stored = self._add_identity(get_group_namespace(identity, slug), identity, None)
            else:
                stored = self._add_identity(get_namespace(identity, slug), identity, user_id)
            offset = (self._record_count - 1) * _MAX_IMPORT_COUNT
            numbers = {offset + number for number in submitter.import_numbers}
            stored.import_numbers = sorted(numbers.union(stored.import_numbers))
            stored.match_notice = users.class_list.match_notices.get(submitter, "")
            users.identity_ids[identity.key] = stored.id

    def _separate_unconfirmed_accounts(self, class_list: LegacyClassList) -> None:
        """Make a student of each account that was not allowed to see the work that it matched.

        That took a listed account, and a match by id.
        """
        for student in list(class_list.students):
            for submitter in list(student.submitters):
                account = self._accounts.get(submitter.identity.key)
                if account and not _may_see_other_work(account, student):
                    student.submitters.remove(submitter)
                    class_list.students.append(LegacyStudent(submitters=[submitter]))


def _may_see_other_work(account: LegacyAccount, student: LegacyStudent) -> bool:
    """Return whether `account` may have all the work of `student`, of whom it is a submitter."""
    others = [item.identity for item in student.submitters]
    others = [identity for identity in others if identity.key != account.identity.key]
    others += filter(None, [student.roster_row])
    if not others or len(student.submitters) + len(student.groups) == 1:
        return True
    return account.is_listed and IdentityIndex([others]).find(account.identity).kind is MatchKind.ID


def _add_vouched_students(class_list: LegacyClassList, record: LegacyRecord) -> None:
    """Add to `class_list` the students whom only an override of `record` names."""
    known_keys = {key for student in class_list.students for key in student.keys}
    keys: Sequence[str] = [item.student_key for item in record.overrides if not item.withdrawn_at]
    for key in dict.fromkeys(keys):
        if key.startswith(_VOUCHED_KEY_PREFIX) and key not in known_keys:
            class_list.add_roster_row(create_query_identity(key.removeprefix(_VOUCHED_KEY_PREFIX)))


def _fill_details(user: UserRow, person: Person) -> None:
    """Give `user` each detail of `person` that they lack."""
    user.name = user.name or person.name
    user.sis_id = user.sis_id or person.sis_id
    user.login = user.login or person.login
    user.email = user.email or person.email
