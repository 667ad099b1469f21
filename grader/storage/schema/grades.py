"""Current grades as `compute_grade` last returned them, and the audit log of their changes."""

from sqlalchemy import ForeignKey, Index, text
from sqlalchemy.orm import Mapped, mapped_column

from grader.model.grades import ChangeCause, GradeStatus
from grader.model.results import Status
from grader.storage.schema.base import Base


class GradeRow(Base):
    __tablename__ = "grade"

    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignment.id"), primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("user.id"), primary_key=True, index=True)
    status: Mapped[GradeStatus]
    score: Mapped[float | None]
    max_score: Mapped[float]
    is_set_by_hand: Mapped[bool]
    attempt_count: Mapped[int]
    is_late: Mapped[bool | None]  # of the attempt that counts
    late_penalty: Mapped[float] = mapped_column(server_default="0")  # deducted from `score`
    # The attempt that counts.
    submission_id: Mapped[int | None] = mapped_column(ForeignKey("submission.id"))


class ExerciseGradeRow(Base):
    """One exercise of a grade, after manual grades and overrides."""

    __tablename__ = "exercise_grade"
    __table_args__ = (
        Index(
            "ix_exercise_grade_answer",
            "assignment_id",
            "exercise_id",
            "answer_key",
            sqlite_where=text("answer_key IS NOT NULL"),
        ),
        Index(
            "ix_exercise_grade_answer_status",
            "assignment_id",
            "exercise_id",
            "status",
            "answer_key",
            sqlite_where=text("answer_key IS NOT NULL"),
        ),
    )

    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignment.id"), primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("user.id"), primary_key=True)
    exercise_id: Mapped[str] = mapped_column(primary_key=True)
    status: Mapped[Status]
    score: Mapped[float | None]
    max_score: Mapped[float]
    answer_key: Mapped[str | None]  # of an answer that staff grade


class OutcomeGradeRow(Base):
    """A grade's subtotal for one outcome or competency."""

    __tablename__ = "outcome_grade"

    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignment.id"), primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("user.id"), primary_key=True)
    tag: Mapped[str] = mapped_column(primary_key=True)
    score: Mapped[float]
    max_score: Mapped[float]


class GradeInvalidationRow(Base):
    """A grade that is yet to be recomputed, because a change for a whole class is done in steps."""

    __tablename__ = "grade_invalidation"
    __table_args__ = (Index(None, "assignment_id", "user_id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignment.id"))
    user_id: Mapped[int] = mapped_column(ForeignKey("user.id"))
    cause: Mapped[ChangeCause]
    reason: Mapped[str]
    author: Mapped[str]
    created_at: Mapped[float]


class GradeChangeRow(Base):
    """The audit log. A status of NULL means that the user had, or has, no grade."""

    __tablename__ = "grade_change"
    __table_args__ = (Index(None, "assignment_id", "user_id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignment.id"))
    user_id: Mapped[int] = mapped_column(ForeignKey("user.id"))
    old_status: Mapped[GradeStatus | None]
    old_score: Mapped[float | None]
    old_max_score: Mapped[float | None]
    new_status: Mapped[GradeStatus | None]
    new_score: Mapped[float | None]
    new_max_score: Mapped[float | None]
    exercise_changes: Mapped[str]  # such as "train 1.5 → 3"
    cause: Mapped[ChangeCause]
    reason: Mapped[str]
    author: Mapped[str]
    created_at: Mapped[float]
