"""Overrides. A withdrawn one keeps its row."""

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from grader.model.overrides import OverrideAction
from grader.storage.schema.base import Base


class OverrideRow(Base):
    __tablename__ = "override"
    __table_args__ = (Index(None, "assignment_id", "user_id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignment.id"))
    user_id: Mapped[int | None] = mapped_column(ForeignKey("user.id"))  # NULL for the whole class
    action: Mapped[OverrideAction]
    reason: Mapped[str]
    exercise_id: Mapped[str] = mapped_column(default="")
    points: Mapped[float] = mapped_column(default=0.0)
    answer: Mapped[str] = mapped_column(default="")  # an alternative answer, as JSON
    attempt_number: Mapped[int] = mapped_column(default=0)
    submission_digest: Mapped[str] = mapped_column(default="")
    original_score: Mapped[float | None]
    original_max_score: Mapped[float] = mapped_column(default=0.0)
    # As overrides.yaml names the student; "" if not from there.
    student_query: Mapped[str] = mapped_column(default="")
    author: Mapped[str]
    created_at: Mapped[float]
    withdrawn_at: Mapped[float | None]
    withdrawn_by: Mapped[str] = mapped_column(default="")
