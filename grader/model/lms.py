"""The learning management systems from which submissions come."""

from enum import Enum


class Lms(str, Enum):
    CANVAS = "canvas"
    MOODLE = "moodle"
    BLACKBOARD = "blackboard"
    BRIGHTSPACE = "brightspace"
    GRADESCOPE = "gradescope"
    DIRECTORY = "folder"  # no LMS: the instructor named the files

    def __str__(self) -> str:
        return self.value

    @property
    def label(self) -> str:
        return self.value.title()


class DestinationKind(Enum):
    """How grades reach an LMS."""

    GRADEBOOK_FILE = "gradebook_file"
    CANVAS_API = "canvas_api"
    LTI = "lti"


class HoldReason(Enum):
    """Why a student's current grade is not sent to an LTI column."""

    NO_SUBMISSION = "no_submission"
    NOT_GRADED = "not_graded"
    INCOMPLETE = "incomplete"  # a manual grade is missing
    WITHHELD = "withheld"  # until the assignment closes
    TOTAL_ALREADY_SENT = "total_already_sent"  # which a partial score must not replace
    EXCLUDED = "excluded"  # by a `remove` override
    STUDENT_REMOVED = "student_removed"
    CONTEXT_SHUT_OUT = "context_shut_out"
    EDITED_IN_LMS = "edited_in_lms"
    DISMISSED = "dismissed"  # staff stopped the retries
