"""What the People pages show: the users whom the actor may see, their links, and a merge."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from sqlalchemy import select

from grader.errors import PermissionDeniedError
from grader.gradebook import names
from grader.model.people import Person
from grader.services.access import build_student_filter, require_any_section
from grader.services.accounts.duplicates import LikelyDuplicate, list_likely_duplicates
from grader.services.accounts.merging import find_merge_obstacle
from grader.services.accounts.sections import load_section_names
from grader.services.accounts.user_access import (
    can_manage_user,
    can_see_user,
    load_merge_pair,
    load_user,
)
from grader.services.actors import Permission
from grader.services.grades.student_tables import sort_rows
from grader.services.transaction import Transaction
from grader.storage.people import User, load_users
from grader.storage.schema.content import AssignmentRow
from grader.storage.schema.grades import GradeRow
from grader.storage.schema.people import UserChangeRow, UserRow


class PeopleList(NamedTuple):
    staff: list[User]
    students: list[User]
    removed: list[User]
    visible_ids: set[int]  # whose pages the actor may open
    unlinked_count: int  # of the students whom the actor manages
    duplicates: list[LikelyDuplicate]


class GradeLine(NamedTuple):
    slug: str
    title: str
    score: float | None
    max_score: float
    attempt_count: int


class UserChange(NamedTuple):
    description: str
    author: str
    created_at: float


class UserDetails(NamedTuple):
    user: User
    can_manage: bool
    link_token: str | None  # None also if the actor may not have it
    grades: list[GradeLine]
    changes: list[UserChange]  # newest first


class MergePreview(NamedTuple):
    source: UserDetails
    target: UserDetails
    obstacle: str  # why they cannot be merged now, or ""


def list_people(
    transaction: Transaction, query: str = "", sort_key: str = "", is_descending: bool = False
) -> PeopleList:
    """Return the staff, and the students whom the actor may see, who match `query`.

    The students are in the order of `sort_key` and `is_descending`, and the others by name.
    """
    require_any_section(transaction, Permission.GRADE)
    actor = transaction.actor
    users = sorted(load_users(transaction.session).values(), key=_get_sort_key)
    visible = [user for user in users if can_see_user(actor, user)]
    matching = filter_users(visible, query)
    students = [user for user in matching if user.is_enrolled_student]
    get_value = _get_sort_function(sort_key, load_section_names(transaction))
    return PeopleList(
        staff=[user for user in filter_users(users, query, by_name=True) if user.is_active_staff],
        students=sort_rows(students, get_value, is_descending),
        removed=[user for user in matching if all(item.is_removed for item in user.enrollments)],
        visible_ids={user.id for user in visible},
        unlinked_count=sum(
            user.is_enrolled_student and not user.has_link and can_manage_user(actor, user)
            for user in visible
        ),
        duplicates=list_likely_duplicates(transaction, visible),
    )


def filter_users(users: Iterable[User], query: str, by_name: bool = False) -> list[User]:
    """Return the `users` with each word of `query` in their name or, unless `by_name`, an id."""
    is_match = names.create_search_filter(query)

    def list_values(user: User) -> list[str]:
        people = [user.person, *(item.identity.person for item in user.identities)]
        return [user.person.name] if by_name else [value for person in people for value in person]

    return [user for user in users if is_match(list_values(user))]


def load_user_details(transaction: Transaction, user_id: int) -> UserDetails:
    """Return `user_id` with their grades and history. Raise PermissionDeniedError."""
    require_any_section(transaction, Permission.GRADE)
    session, actor = transaction.session, transaction.actor
    user = load_user(transaction, user_id)
    if not can_see_user(actor, user):
        raise PermissionDeniedError("This person is not in one of your sections.")
    can_manage = can_manage_user(actor, user)
    may_have_link = can_manage or user_id == actor.user_id
    grades = session.execute(
        select(AssignmentRow.slug, AssignmentRow.title)
        .add_columns(GradeRow.score, GradeRow.max_score, GradeRow.attempt_count)
        .join(GradeRow)
        .where(GradeRow.user_id == user_id)
        .where(build_student_filter(transaction, Permission.GRADE, GradeRow.user_id))
        .order_by(AssignmentRow.id)
    )
    changes = session.execute(
        select(UserChangeRow.description, UserChangeRow.author, UserChangeRow.created_at)
        .where(UserChangeRow.user_id == user_id)
        .order_by(UserChangeRow.id.desc())
    )
    return UserDetails(
        user=user,
        can_manage=can_manage,
        link_token=session.get_one(UserRow, user_id).link_token if may_have_link else None,
        grades=[GradeLine(*row) for row in grades],
        changes=[UserChange(*row) for row in changes],
    )


def list_student_links(transaction: Transaction) -> list[tuple[Person, str]]:
    """Return each student whom the actor manages and who has a link, with the link's token."""
    require_any_section(transaction, Permission.MANAGE)
    rows = transaction.session.execute(select(UserRow.id, UserRow.link_token))
    tokens = {row.id: row.link_token for row in rows}
    return [
        (user.person, token)
        for user in load_users(transaction.session).values()
        if user.is_enrolled_student and can_manage_user(transaction.actor, user)
        if (token := tokens[user.id])
    ]


def list_merge_candidates(transaction: Transaction, user_id: int, query: str) -> list[User]:
    """Return the users who match `query`, other than `user_id`, and whom the actor manages."""
    require_any_section(transaction, Permission.MANAGE)
    users = (user for user in load_users(transaction.session).values() if user.id != user_id)
    managed = (user for user in users if can_manage_user(transaction.actor, user))
    return sorted(filter_users(managed, query), key=_get_sort_key)


def preview_merge(transaction: Transaction, source_id: int, target_id: int) -> MergePreview:
    """Return both users of a merge of `source_id` into `target_id`, if the actor may make it."""
    load_merge_pair(transaction, source_id, target_id)
    return MergePreview(
        source=load_user_details(transaction, source_id),
        target=load_user_details(transaction, target_id),
        obstacle=find_merge_obstacle(transaction, source_id, target_id),
    )


def _get_sort_key(user: User) -> list[str]:
    return names.split_words(user.person.name or user.person.id)


def _get_sort_function(
    sort_key: str, section_names: dict[int, str]
) -> Callable[[User], Any] | None:
    """Return the function that gives a student's value for `sort_key`, or None to sort by name."""
    if sort_key == "section":
        return lambda user: (
            sorted(section_names[item] for item in user.student_section_ids if item) or None
        )
    if sort_key == "number":  # a shorter number is smaller
        return lambda user: (
            (len(user.person.sis_id), user.person.sis_id) if user.person.sis_id else None
        )
    if sort_key == "login":
        return lambda user: (user.person.login or user.person.email).casefold() or None
    return None
