"""Changes that staff make to computed grades."""

from dataclasses import dataclass
from enum import Enum


class OverrideAction(Enum):
    """Each value is a key in overrides.yaml."""

    SCORE = "score"  # set an exercise's score, or the total
    BONUS = "bonus"
    COMMENT = "comment"
    DROP = "drop"  # exclude an exercise from the total
    ACCEPT = "accept"  # accept an alternative answer to a question
    USE_ATTEMPT = "use_attempt"
    REMOVE = "remove"  # exclude a student from all output, as for a stray file


@dataclass(frozen=True)
class Override:
    action: OverrideAction
    user_id: int | None  # None for the whole class
    reason: str
    exercise_id: str = ""  # empty for the whole assignment
    points: float = 0.0
    answer: str = ""  # the alternative answer, as JSON
    attempt_number: int = 0  # 0 unless staff named an attempt
    # The submission to which it was applied, and that submission's score at the time.
    submission_digest: str = ""
    original_score: float | None = None
    original_max_score: float = 0.0
    student_query: str = ""  # its `student` in overrides.yaml; empty if it was made elsewhere
    author: str = ""
    created_at: str = ""
    id: int = 0

    @property
    def is_class_wide(self) -> bool:
        return self.user_id is None
