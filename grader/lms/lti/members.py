"""A person's details and roles in a context, as a launch or a roster states them."""

from msgspec import Struct, field

from grader.model.people import Person, Role
from grader.util.text import sanitize_line

MAX_CLAIM_LENGTH = 200
_MEMBERSHIP_PREFIX = "http://purl.imsglobal.org/vocab/lis/v2/membership"
_TEST_USER_ROLE = "http://purl.imsglobal.org/vocab/lti/system/person#TestUser"
# The first match applies. An LMS lists a teaching assistant as an Instructor too.
_ROLES_BY_CONTEXT_ROLE = {
    "Learner": Role.STUDENT,
    "Instructor#TeachingAssistant": Role.TA,
    "Instructor": Role.INSTRUCTOR,
    "Administrator": Role.INSTRUCTOR,
}


class Member(Struct, kw_only=True):
    """One entry of a roster from the Names and Role Provisioning Services."""

    user_id: str | int
    roles: list[str]
    status: str | None = None
    name: str | None = None
    given_name: str | None = None
    family_name: str | None = None
    email: str | None = None
    sis_id: str | int | None = field(default=None, name="lis_person_sourcedid")

    @property
    def subject(self) -> str:
        """The `sub` of this member's launches."""
        return str(self.user_id)

    @property
    def is_active(self) -> bool:
        return (self.status or "").casefold() not in ("inactive", "deleted")

    @property
    def person(self) -> Person:
        """The details, with no id. On some sites a student can edit every one of them."""
        sis_id = str(self.sis_id or "")
        if sis_id.startswith("$"):  # an unexpanded variable
            sis_id = ""
        full_name = self.name or " ".join(filter(None, [self.given_name, self.family_name]))
        name, sis_id, email = (
            sanitize_line(text or "", MAX_CLAIM_LENGTH) for text in (full_name, sis_id, self.email)
        )
        return Person("", name, sis_id, email=email)

    @property
    def role(self) -> Role | None:
        """The role in the context. A role in the institution or the system gives none."""
        names = self._context_roles
        return next((role for name, role in _ROLES_BY_CONTEXT_ROLE.items() if name in names), None)

    @property
    def can_select_content(self) -> bool:
        """Whether they may add a link: staff, or a content developer, who has no role here."""
        if self.role is None:
            return "ContentDeveloper" in self._context_roles
        return self.role is not Role.STUDENT

    @property
    def is_test_user(self) -> bool:
        return _TEST_USER_ROLE in self.roles

    @property
    def _context_roles(self) -> set[str]:
        return {role.removeprefix(_MEMBERSHIP_PREFIX).lstrip("#/") for role in self.roles}
