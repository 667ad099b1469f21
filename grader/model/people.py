"""People, and the identities under which each source lists them."""

from enum import Enum
from typing import NamedTuple

from grader.model.lms import Lms


class Role(Enum):
    STUDENT = "student"
    TA = "ta"
    INSTRUCTOR = "instructor"
    OWNER = "owner"


class Person(NamedTuple):
    """`id` is the LMS's own; `sis_id` is the institution's. Unknown fields are empty."""

    id: str
    name: str = ""
    sis_id: str = ""
    login: str = ""
    email: str = ""

    @property
    def label(self) -> str:
        """The name and id, for messages."""
        return f"{self.name} ({self.id})" if self.name not in ("", self.id) else self.id


class Identity(NamedTuple):
    """A person as one source lists them: a download, a file name or a gradebook row."""

    lms: Lms | None  # the namespace of `person.id`; None for a roster or an account
    person: Person
    group: str = ""
    anonymous_name: str = ""  # the name that Moodle shows under blind marking

    @property
    def key(self) -> str:
        """The namespace and id, under which the record stores this identity."""
        return (self.lms or "list") + " " + self.person.id
