"""What changes the dates and the time limit for one student, other than an extension."""

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from grader.storage.schema.base import Base


class AccommodationRow(Base):
    __tablename__ = "accommodation"

    user_id: Mapped[int] = mapped_column(ForeignKey("user.id"), primary_key=True)
    time_factor: Mapped[float]
    extra_days: Mapped[int]
    author: Mapped[str]


class StudentScheduleRow(Base):
    """A student's own dates, as an LMS sent them, and when they started a timed assignment.

    A date that is NULL inherits the value of the student's section.
    """

    __tablename__ = "student_schedule"

    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignment.id"), primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("user.id"), primary_key=True)
    opens_at: Mapped[float | None]
    due_at: Mapped[float | None]
    closes_at: Mapped[float | None]
    started_at: Mapped[float | None]
