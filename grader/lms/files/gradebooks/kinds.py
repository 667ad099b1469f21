"""The kinds of gradebook, and what a column can say about a student."""

from enum import Enum, auto

from grader.model.lms import Lms


class GradebookKind(str, Enum):
    CANVAS = "canvas"
    MOODLE_WORKSHEET = "moodle worksheet"
    MOODLE_EXPORT = "moodle export"
    BLACKBOARD = "blackboard"
    BRIGHTSPACE = "brightspace"
    ROSTER = "roster"

    @property
    def lms(self) -> Lms:
        return {
            GradebookKind.CANVAS: Lms.CANVAS,
            GradebookKind.MOODLE_WORKSHEET: Lms.MOODLE,
            GradebookKind.MOODLE_EXPORT: Lms.MOODLE,
            GradebookKind.BLACKBOARD: Lms.BLACKBOARD,
            GradebookKind.BRIGHTSPACE: Lms.BRIGHTSPACE,
            GradebookKind.ROSTER: Lms.DIRECTORY,
        }[self]


class ColumnRole(Enum):
    LMS_ID = auto()
    NAME = auto()  # the whole name, or the part that a FIRST_NAME or LAST_NAME column lacks
    FIRST_NAME = auto()
    LAST_NAME = auto()
    SIS_ID = auto()
    LOGIN = auto()
    EMAIL = auto()
    GROUP = auto()
    # Only a Moodle worksheet has these.
    PARTICIPANT = auto()
    STATUS = auto()
    IS_CHANGEABLE = auto()


NAME_ROLES = frozenset({ColumnRole.NAME, ColumnRole.FIRST_NAME, ColumnRole.LAST_NAME})
RoleIndices = dict[ColumnRole, int]  # the index of the column that has each role
