"""Who performs an operation, and which roles they hold."""

import getpass
from enum import Enum, auto
from typing import NamedTuple

from grader.model.people import Role


class Permission(Enum):
    GRADE = auto()  # see a student's work, grade it manually, override it, or extend a deadline
    MANAGE = auto()  # change people, dates and settings
    ADMINISTER = auto()  # appoint staff for the whole course, and connect an LMS


_PERMISSIONS_BY_ROLE = {
    Role.STUDENT: set[Permission](),
    Role.TA: {Permission.GRADE},
    Role.INSTRUCTOR: {Permission.GRADE, Permission.MANAGE},
    Role.OWNER: set(Permission),
}


class RoleGrant(NamedTuple):
    role: Role
    section_id: int | None = None  # for staff, None is every section


class Actor(NamedTuple):
    name: str  # recorded as the author of changes
    grants: tuple[RoleGrant, ...] = ()
    user_id: int | None = None  # None for a command or a background task
    is_preview: bool = False  # staff are viewing this user's pages, so no write is committed

    @property
    def is_student(self) -> bool:
        return any(grant.role is Role.STUDENT for grant in self.grants)

    @property
    def is_staff(self) -> bool:
        return any(grant.role is not Role.STUDENT for grant in self.grants)

    def get_section_ids(self, permission: Permission) -> set[int | None]:
        """Return the sections in which this actor has `permission`. None stands for all."""
        grants = (grant for grant in self.grants if permission in _PERMISSIONS_BY_ROLE[grant.role])
        return {grant.section_id for grant in grants}

    def has_permission(self, permission: Permission, section_id: int | None = None) -> bool:
        """Return whether this actor has `permission` in `section_id`, or in all if that is None."""
        return not self.get_section_ids(permission).isdisjoint({None, section_id})


SYSTEM_ACTOR = Actor("the grader", (RoleGrant(Role.OWNER),))


def get_local_actor() -> Actor:
    """Return the actor of a command. Whoever can open the database's file is an owner."""
    try:
        name = getpass.getuser()
    except (KeyError, OSError, ImportError):  # an account with no name, as in a container
        name = "Staff"
    return SYSTEM_ACTOR._replace(name=name)
