"""Manual grades, which belong to an answer whoever gave it, and the rubrics that they use."""

from sqlalchemy import ForeignKey, Index, UniqueConstraint, false
from sqlalchemy.orm import Mapped, mapped_column

from grader.storage.schema.base import Base


class ManualGradeRow(Base):
    """One revision of an answer's grade. The highest revision is the current one."""

    __tablename__ = "manual_grade"
    __table_args__ = (
        UniqueConstraint("assignment_id", "answer_key", "revision"),
        Index(None, "author_id", "assignment_id", "exercise_id"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignment.id"))
    exercise_id: Mapped[str]
    answer_key: Mapped[str]
    revision: Mapped[int]
    remark: Mapped[str] = mapped_column(default="")
    adjustment: Mapped[float] = mapped_column(default=0.0)
    author: Mapped[str]
    # NULL if the author is not known as a user. The grade never applies to this user's own work.
    author_id: Mapped[int | None] = mapped_column(ForeignKey("user.id"))
    created_at: Mapped[float]


class ManualGradeItemRow(Base):
    """A rubric item that a manual grade selects. The item may be one of the spec's."""

    __tablename__ = "manual_grade_item"

    manual_grade_id: Mapped[int] = mapped_column(ForeignKey("manual_grade.id"), primary_key=True)
    item_id: Mapped[str] = mapped_column(primary_key=True)


class ManualGradeCommentRow(Base):
    __tablename__ = "manual_grade_comment"

    manual_grade_id: Mapped[int] = mapped_column(ForeignKey("manual_grade.id"), primary_key=True)
    comment_id: Mapped[int] = mapped_column(ForeignKey("reusable_comment.id"), primary_key=True)


class RubricItemRow(Base):
    """An item that staff added or changed. The spec's values at that time are kept beside it."""

    __tablename__ = "rubric_item"
    __table_args__ = (UniqueConstraint("assignment_id", "exercise_id", "item_id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignment.id"))
    exercise_id: Mapped[str]
    item_id: Mapped[str]
    points: Mapped[float]
    text: Mapped[str]
    author: Mapped[str]
    spec_points: Mapped[float | None]
    spec_text: Mapped[str | None]
    added_at: Mapped[float | None]  # NULL for an item of the spec, or if it is not known


class ReusableCommentRow(Base):
    __tablename__ = "reusable_comment"

    id: Mapped[int] = mapped_column(primary_key=True)
    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignment.id"), index=True)
    exercise_id: Mapped[str]
    text: Mapped[str]
    # An archived comment is no longer offered, but stays in the grades that use it.
    is_archived: Mapped[bool] = mapped_column(default=False, server_default=false())


class RubricChangeRow(Base):
    """The audit log of changes to rubrics and reusable comments, whether or not a score moved."""

    __tablename__ = "rubric_change"

    id: Mapped[int] = mapped_column(primary_key=True)
    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignment.id"), index=True)
    exercise_id: Mapped[str]
    description: Mapped[str]
    author: Mapped[str]
    created_at: Mapped[float]


class GradingLeaseRow(Base):
    """The answer that one browser session was last given to grade."""

    __tablename__ = "grading_lease"

    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignment.id"), primary_key=True)
    holder: Mapped[str] = mapped_column(primary_key=True)
    holder_name: Mapped[str] = mapped_column(default="", server_default="")
    answer_key: Mapped[str]
    created_at: Mapped[float]
