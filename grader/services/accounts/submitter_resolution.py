"""Resolve the submitters of one download to users, and store that, so that it is done once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import select, update

from grader.errors import GraderError
from grader.gradebook import names
from grader.gradebook.identity import MatchKind, has_similar_name
from grader.gradebook.submitter_matching import (
    Submitter,
    describe_match,
    match_submitters,
    merge_details,
)
from grader.model.lms import Lms
from grader.model.people import Identity, Person
from grader.services.accounts.roster_import import merge_submitter
from grader.services.accounts.student_search import StudentSearch
from grader.services.accounts.user_index import (
    build_roster_index,
    build_student_index,
    collect_settled_submitters,
    convert_to_submitter,
)
from grader.services.accounts.users import StudentBatch, is_better_display_id
from grader.services.catalog import CourseAssignment
from grader.services.transaction import Transaction
from grader.storage.bulk import get_next_id, insert_rows
from grader.storage.people import (
    IdentityKind,
    StoredIdentity,
    User,
    build_identity_values,
    convert_identity_row,
    get_group_namespace,
    get_namespace,
    load_users,
)
from grader.storage.schema.people import ExternalIdentityRow
from grader.storage.schema.submissions import SubmissionRow

_CANVAS_TEST_STUDENT_NAME = "studenttest"  # as in the names of its files


class ResolvedSubmitter(NamedTuple):
    identity_id: int
    user_ids: list[int]  # several for a group
    identity: Identity  # completed from earlier downloads


class ResolvedSubmitters(NamedTuple):
    submitters: list[ResolvedSubmitter]  # for each identity that was given
    notices: list[str]


@dataclass
class _Resolution:
    """The state of one submitter. It is resolved once `user_ids` is not empty."""

    identity: Identity
    stored: StoredIdentity | None = None
    user_ids: list[int] = field(default_factory=list)
    is_group: bool = False
    notice: str = ""


class SubmitterResolver:
    """Resolves one download. It checks no permission."""

    def __init__(self, transaction: Transaction, assignment: CourseAssignment) -> None:
        self._transaction = transaction
        self._slug = assignment.slug
        self._users = load_users(transaction.session)
        self._roster = build_roster_index(self._users.values(), self._slug)
        self._group_members: dict[int, list[int]] = defaultdict(list)
        identities = [item for user in self._users.values() for item in user.identities]
        identities += self._load_groups(assignment.id)
        self._stored = {(item.namespace, item.identity.person.id): item for item in identities}
        numbers = (max(item.import_numbers, default=0) for item in identities)
        self._import_number = max(numbers, default=0) + 1

    def resolve(self, identities: Sequence[Identity], is_staff_query: bool) -> ResolvedSubmitters:
        """Resolve and store `identities`. With `is_staff_query`, display ids match too."""
        resolutions = {identity.key: self._look_up(identity) for identity in identities}
        distinct = list(resolutions.values())
        if is_staff_query:
            self._match_queries(distinct)
        self._match_roster(distinct)
        self._match_earlier_submitters(distinct)
        self._store_users([item for item in distinct if not item.is_group])
        identity_ids = dict(zip(resolutions, self._store_identities(distinct), strict=True))
        submitters = [
            ResolvedSubmitter(
                identity_ids[key], resolutions[key].user_ids, resolutions[key].identity
            )
            for key in (identity.key for identity in identities)
        ]
        notices = [item.notice for item in distinct if item.notice]
        return ResolvedSubmitters(submitters, list(dict.fromkeys(notices)))

    def _load_groups(self, assignment_id: int) -> list[StoredIdentity]:
        """Return all groups, and record the members of those that submitted to `assignment_id`."""
        session = self._transaction.session
        is_group = ExternalIdentityRow.user_id.is_(None)
        for identity_id, user_id in session.execute(
            select(ExternalIdentityRow.id, SubmissionRow.user_id)
            .join(SubmissionRow, SubmissionRow.identity_id == ExternalIdentityRow.id)
            .where(SubmissionRow.assignment_id == assignment_id, is_group)
            .distinct()
            .order_by(SubmissionRow.user_id)
        ):
            self._group_members[identity_id].append(user_id)
        rows = session.execute(select(ExternalIdentityRow.__table__).where(is_group))
        return [convert_identity_row(row) for row in rows]

    def _look_up(self, identity: Identity) -> _Resolution:
        """Return the resolution of `identity` as a group, or as a submitter who is stored."""
        group = self._stored.get((get_group_namespace(identity, self._slug), identity.person.id))
        member_ids = self._group_members[group.id] if group else []
        if group and member_ids and group.identity.person.name == identity.person.name:
            return _Resolution(identity, group, member_ids, True, group.match_notice)
        if (
            self._roster.has_groups
            and (match := self._roster.find(identity)).kind is MatchKind.GROUP
        ):
            notice = describe_match(self._roster, identity, match)
            return _Resolution(
                identity, group, self._roster.get_user_ids(match.indices), True, notice
            )
        stored = self._stored.get((get_namespace(identity, self._slug), identity.person.id))
        if stored is None or stored.user_id is None:
            return _Resolution(identity)
        self._refuse_other_numbering(identity, stored)
        identity = identity._replace(person=merge_details(identity.person, stored.identity.person))
        return _Resolution(identity, stored, [stored.user_id], notice=stored.match_notice)

    def _refuse_other_numbering(self, identity: Identity, stored: StoredIdentity) -> None:
        """Raise GraderError if the Moodle number of `stored` now has another student's name."""
        new, old = identity.person, stored.identity.person
        if identity.lms is not Lms.MOODLE or new == old or has_similar_name(new, stored.identity):
            return
        peers = (
            item.identity for item in self._stored.values() if item.namespace == stored.namespace
        )
        if names.are_unrelated(new.name, old.name) or any(
            has_similar_name(new, peer) for peer in peers if " " in peer.person.name
        ):
            raise GraderError(
                f"Moodle's number {new.id} is {new.name} here, but {old.name} in these results. "
                "Is this another assignment's download? Nothing was changed. Choose another --out, "
                "or grade each file alone with --student."
            )

    def _match_queries(self, resolutions: Sequence[_Resolution]) -> None:
        search = StudentSearch(self._transaction, self._slug, include_claims=False)
        for item in resolutions:
            if not item.user_ids and (
                user_id := search.find_by_display_id(item.identity.person.id)
            ):
                item.user_ids = [user_id]

    def _match_roster(self, resolutions: Sequence[_Resolution]) -> None:
        """Match the new submitters among `resolutions` to the roster, and retry unmatched ones."""
        pending = [
            item
            for item in resolutions
            if not item.user_ids or (not item.is_group and self._can_retry(item.user_ids[0]))
        ]
        if not (pending and self._roster.users):
            return
        settled = collect_settled_submitters(self._roster, self._slug)
        present_ids = self._get_resolved_ids(resolutions)
        for index, (submitter,) in settled.items():
            if self._roster.users[index].id in present_ids:
                numbers = submitter.import_numbers | {self._import_number}
                settled[index] = [submitter._replace(import_numbers=numbers)]
        # A retried submitter competes only with those who are in this download too.
        submitters = [
            Submitter([item.identity], frozenset({self._import_number})) for item in pending
        ]
        for item, match in zip(
            pending, match_submitters(self._roster, submitters, settled), strict=True
        ):
            if match.kind is not MatchKind.NOBODY:
                item.notice = match.notice
            if match.kind not in (MatchKind.ID, MatchKind.NAME):
                continue
            target = self._roster.users[match.indices[0]]
            if item.user_ids:
                self._merge_retried_submitter(item, target, resolutions)
            else:
                item.user_ids = [target.id]

    def _can_retry(self, user_id: int) -> bool:
        user = self._users[user_id]
        return user.is_unmatched_submitter and not user.has_link

    def _get_resolved_ids(self, resolutions: Sequence[_Resolution]) -> set[int]:
        return {item.user_ids[0] for item in resolutions if item.user_ids and not item.is_group}

    def _merge_retried_submitter(
        self, resolution: _Resolution, target: User, resolutions: Sequence[_Resolution]
    ) -> None:
        """Merge the user of `resolution` into `target`, in the database and in `resolutions`."""
        source = self._users[resolution.user_ids[0]]
        if not source.is_unmatched_submitter:
            return
        if obstacle := merge_submitter(self._transaction, source, target):
            resolution.notice = obstacle
            return
        del self._users[source.id]
        self._users |= load_users(self._transaction.session, [target.id])
        for item in resolutions:
            if item.user_ids == [source.id]:
                item.user_ids = [target.id]

    def _match_earlier_submitters(self, resolutions: Sequence[_Resolution]) -> None:
        """Match those of `resolutions` who are in no roster row to earlier submitters."""
        present_ids = self._get_resolved_ids(resolutions)
        resolutions = [item for item in resolutions if not item.user_ids]
        if not resolutions:
            return
        index = build_student_index(self._users.values(), self._slug)
        matches = index.find_apart([[item.identity] for item in resolutions])
        for item, match in zip(resolutions, matches, strict=True):
            if not match.is_one_person or item.notice:
                continue
            user = index.users[match.indices[0]]
            if user.id in present_ids or not convert_to_submitter(user, self._slug).identities:
                continue
            item.user_ids = [user.id]
            if match.kind is MatchKind.NAME:
                item.notice = describe_match(index, item.identity, match)

    def _store_users(self, resolutions: Sequence[_Resolution]) -> None:
        """Create a user for each of `resolutions` that has none, and complete the others'."""
        batch = StudentBatch(self._transaction)
        for item in resolutions:
            if item.user_ids:
                user = self._users[item.user_ids[0]]
                batch.update_details(user, _complete_details(user, item))
        for item in resolutions:
            if not item.user_ids:
                person = item.identity.person
                is_test = (
                    item.identity.lms is Lms.CANVAS and person.name == _CANVAS_TEST_STUDENT_NAME
                )
                item.user_ids = [
                    batch.add_student(person, is_listed=False, is_test_student=is_test)
                ]
        batch.flush()

    def _store_identities(self, resolutions: Sequence[_Resolution]) -> list[int]:
        """Insert or update the identity of each of `resolutions`, and return their ids."""
        session = self._transaction.session
        next_id = get_next_id(session, ExternalIdentityRow.id)
        new_rows: list[dict[str, Any]] = []
        changed_rows, identity_ids = [], []
        for item in resolutions:
            numbers = item.stored.import_numbers if item.stored else ()
            values: dict[str, Any] = build_identity_values(item.identity) | {
                "id": item.stored.id if item.stored else next_id + len(new_rows),
                "import_numbers": [*sorted(numbers), self._import_number],
                "match_notice": item.notice,
            }
            identity_ids.append(values["id"])
            if item.stored:
                changed_rows.append(values)
            else:
                get_own_namespace = get_group_namespace if item.is_group else get_namespace
                values["namespace"] = get_own_namespace(item.identity, self._slug)
                new_rows.append({**values, "user_id": None if item.is_group else item.user_ids[0]})
        if changed_rows:
            session.execute(update(ExternalIdentityRow), changed_rows)
        insert_rows(session, ExternalIdentityRow, new_rows)
        return identity_ids


def _complete_details(user: User, resolution: _Resolution) -> Person:
    """Return the details of `user` with what the submitter `resolution` adds to them."""
    new, old = resolution.identity.person, user.person
    previous = resolution.stored.identity.person if resolution.stored else None
    if user.list_identities(IdentityKind.ACCOUNT) and not user.is_listed:
        return old
    if previous and previous.name == old.name and not user.is_listed:
        return merge_details(new, old)._replace(id=old.id)  # the LMS has corrected its own details
    person = Person(*(old_value or value for old_value, value in zip(old, new, strict=True)))
    if previous is None and is_better_display_id(resolution.identity, user):
        return person._replace(id=new.id)
    return person
