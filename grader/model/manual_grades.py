"""What staff record when they grade answers with a rubric."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class ManualGrade:
    """The grade of one answer, shared by all students who gave it.

    It holds no score: that is computed from the current points of its rubric items.
    """

    exercise_id: str
    rubric_item_ids: tuple[str, ...] = ()
    comment_ids: tuple[int, ...] = ()  # of `ReusableComment`s
    remark: str = ""
    adjustment: float = 0.0  # points added to those of the rubric items
    author: str = ""
    created_at: float = 0.0
    revision: int = 0  # counts from 1 once it is stored
    author_id: int | None = None  # the user, to whose own work this grade never applies


@dataclass(frozen=True)
class ReusableComment:
    id: int
    exercise_id: str
    text: str
    is_archived: bool = False  # no longer offered, but kept in the grades that use it


@dataclass(frozen=True)
class RubricChange:
    """A rubric item that staff edited or added while grading."""

    exercise_id: str
    item_id: str
    points: float
    text: str
    author: str
    # The spec's values at the time; None for an added item. A later edit of the spec prevails.
    spec_points: float | None = None
    spec_text: str | None = None


@dataclass(frozen=True)
class ManualGradeSheet:
    """The manual grades of some answers, with the rubric changes and comments that they use."""

    grades_by_answer_key: Mapping[str, ManualGrade] = field(default_factory=dict)
    rubric_changes: Sequence[RubricChange] = ()
    comment_texts: Mapping[int, str] = field(default_factory=dict)  # by comment id
