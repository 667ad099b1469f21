"""List pairs of users who are likely to be one person. Only staff merge them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import select

from grader.gradebook import names
from grader.gradebook.identity import normalize_id
from grader.model.lms import Lms
from grader.model.people import Person
from grader.services.accounts.user_access import can_manage_user, load_merge_pair
from grader.services.transaction import Transaction
from grader.storage.people import IdentityKind, User
from grader.storage.schema.people import DistinctUsersRow

# A user is compared with this many others who share a value, so a common name costs linear time.
_MAX_COMPARISON_COUNT = 5


class LikelyDuplicate(NamedTuple):
    source: User
    target: User  # the one whose details are better founded
    reasons: list[str]


def list_likely_duplicates(
    transaction: Transaction, users: Sequence[User]
) -> list[LikelyDuplicate]:
    """Return the pairs among `users` that share a name or an id, and that the actor may merge.

    Details that a student can edit count here, since nothing is joined until staff confirm it.
    """
    actor = transaction.actor
    candidates = [
        user
        for user in users
        # One who left a course of the LMS may have moved to another, and their work should follow.
        if not all(item.is_removed for item in user.enrollments)
        or user.list_identities(IdentityKind.ACCOUNT)
        if can_manage_user(actor, user) or (user.id == actor.user_id and not user.is_student)
    ]
    candidates.sort(key=lambda user: (user.id != actor.user_id, not user.is_listed, user.id))
    dismissed = set(map(tuple, transaction.session.execute(select(DistinctUsersRow.__table__))))
    users_by_key: dict[tuple[str, str], list[User]] = defaultdict(list)
    duplicates: dict[tuple[int, int], LikelyDuplicate] = {}
    for user in candidates:
        for key in dict.fromkeys(_iter_keys(user)):
            for other in users_by_key[key][:_MAX_COMPARISON_COUNT]:
                pair = min(user.id, other.id), max(user.id, other.id)
                if pair not in dismissed and _can_be_same_person(user, other):
                    reasons = duplicates.setdefault(pair, LikelyDuplicate(user, other, [])).reasons
                    reasons += [key[0]] if key[0] not in reasons else []
            users_by_key[key].append(user)
    return list(duplicates.values())


def dismiss_duplicate(transaction: Transaction, source_id: int, target_id: int) -> None:
    """Record that `source_id` and `target_id` are two people, so that they are not listed again."""
    load_merge_pair(transaction, source_id, target_id)
    first_id, second_id = sorted((source_id, target_id))
    transaction.session.merge(DistinctUsersRow(first_user_id=first_id, second_user_id=second_id))


def _iter_keys(user: User) -> Iterator[tuple[str, str]]:
    """Yield the kind and the normalized value of each name and id that `user` has or claims."""
    people = [user.person]
    for item in user.identities:
        person = item.identity.person
        if item.kind is IdentityKind.ACCOUNT:
            yield "LMS account", person.id
        elif item.identity.lms is Lms.DIRECTORY:
            person = Person("", person.name or person.id, login=person.id)
        people.append(person)
    for person in people:
        yield from (("name", spelling) for spelling in names.list_spellings(person.name))
        for value in filter(None, person[2:]):
            yield (
                "email address" if "@" in value else "student number or login",
                normalize_id(value),
            )


def _can_be_same_person(first: User, second: User) -> bool:
    """Return False if only one is a student, or if rosters give the two different ids."""
    if first.is_student != second.is_student:
        return False
    if not (first.is_listed and second.is_listed):
        return True
    if any(a and b and a != b for a, b in zip(first.person[2:], second.person[2:], strict=True)):
        return False
    first_namespaces, second_namespaces = (
        {
            item.namespace
            for item in user.list_identities(IdentityKind.ROSTER_ROW)
            if item.identity.lms
        }
        for user in (first, second)
    )
    return first_namespaces.isdisjoint(second_namespaces)
