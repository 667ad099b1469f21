"""A stored submission and its grading result."""

from dataclasses import dataclass
from enum import Enum

from grader.model.lms import Lms
from grader.model.results import GradingResult


class SubmissionSource(Enum):
    IMPORT = "import"  # a file, a download or an LMS's API
    UPLOAD = "upload"  # a file that the student sent to the service
    PAGE = "page"  # answers that the student typed and submitted
    DRAFT = "draft"  # typed answers that were submitted for the student at a deadline


class JobState(Enum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"  # on every try


@dataclass(frozen=True, slots=True)
class Attempt:
    """One submission by one person or group."""

    lms: Lms
    result: GradingResult
    digest: str  # equal for equal contents, whatever the submitter and the file names
    rank: int  # among a student's attempts, the one with the highest rank counts
    id: int = 0
    files_digest: str = ""  # of its file names and contents; empty if they are not stored
    identity_id: int | None = None  # the external identity under which it was imported
    source: SubmissionSource = SubmissionSource.IMPORT
    source_path: str = ""  # the file, directory or URL from which it was last imported
    is_late: bool | None = None
    submitted_at: str = ""
    lms_attempt_number: int = 0  # the LMS's own counter, which increases with each upload
    feedback_path: str = ""  # the path in a feedback zip at which the LMS expects its page
    manual_points: float | None = None  # points that staff added in Gradescope
    is_manual_grading_done: bool = False  # `manual_points` is final
    received_at: float | None = None  # when it reached the service; None if it was imported
    late_credit: float | None = None  # the fraction of its score that it keeps, if it came late
