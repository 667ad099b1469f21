"""One line of the output of `grader verify`."""

from typing import NamedTuple

# The values of `Finding.kind`, which are part of the public API.
OK = "ok"
NOTE = "note"
FAIL = "FAIL"


class Finding(NamedTuple):
    """A `message` about `subject`: the course, an assignment, or `assignment/exercise`."""

    kind: str
    subject: str
    message: str

    @property
    def is_failure(self) -> bool:
        return self.kind == FAIL


class Remark(NamedTuple):
    """A finding about one exercise, before its subject is attached."""

    kind: str
    message: str
