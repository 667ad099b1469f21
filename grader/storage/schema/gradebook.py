"""The weights of the course gradebook, and students' regrade requests."""

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from grader.storage.schema.base import Base


class GradebookWeightRow(Base):
    """An assignment's weight in the course total. With no rows, assignments count by points."""

    __tablename__ = "gradebook_weight"

    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignment.id"), primary_key=True)
    weight: Mapped[float]


class RegradeDeadlineRow(Base):
    """When an assignment stops accepting regrade requests. With no row, it never does."""

    __tablename__ = "regrade_deadline"

    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignment.id"), primary_key=True)
    closes_at: Mapped[float]


class RegradeRequestRow(Base):
    """A student's request that staff look again at one exercise, and the staff's response."""

    __tablename__ = "regrade_request"
    __table_args__ = (Index(None, "user_id", "assignment_id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignment.id"))
    user_id: Mapped[int] = mapped_column(ForeignKey("user.id"))
    exercise_id: Mapped[str]
    # The attempt and the score that the student was shown.
    submission_digest: Mapped[str]
    score: Mapped[float]
    max_score: Mapped[float]
    text: Mapped[str]
    created_at: Mapped[float]
    response: Mapped[str] = mapped_column(default="")
    new_score: Mapped[float | None]  # NULL unless the response set a score
    responded_by: Mapped[str] = mapped_column(default="")
    responded_at: Mapped[float | None]
