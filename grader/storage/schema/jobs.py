"""The service's grading queue, regrades that await approval, and drafts."""

from sqlalchemy import JSON, ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from grader.model.attempts import JobState
from grader.storage.schema.base import Base


class RegradeRow(Base):
    """A regrade whose results do not count until staff have seen the preview and applied it."""

    __tablename__ = "regrade"
    __table_args__ = ({"sqlite_autoincrement": True},)  # a page may hold a deleted row's id

    id: Mapped[int] = mapped_column(primary_key=True)
    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignment.id"), unique=True)
    fingerprint: Mapped[str]
    author: Mapped[str]
    created_at: Mapped[float]


class GradingJobRow(Base):
    __tablename__ = "grading_job"
    __table_args__ = (
        Index(None, "state", "available_at"),
        {"sqlite_autoincrement": True},  # a running thread may hold a deleted row's id
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    submission_id: Mapped[int] = mapped_column(ForeignKey("submission.id"), index=True)
    regrade_id: Mapped[int | None] = mapped_column(
        ForeignKey("regrade.id", ondelete="CASCADE"), index=True
    )
    state: Mapped[JobState]
    try_count: Mapped[int] = mapped_column(default=0)
    available_at: Mapped[float]  # when it may start
    error: Mapped[str] = mapped_column(default="")
    # What a regrade would make current.
    result_id: Mapped[int | None] = mapped_column(ForeignKey("grading_result.id"))


class DraftRow(Base):
    """The answers that a student has typed on an assignment's page."""

    __tablename__ = "draft"
    __table_args__ = (UniqueConstraint("assignment_id", "user_id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignment.id"))
    user_id: Mapped[int] = mapped_column(ForeignKey("user.id"))
    edited_at: Mapped[float | None]  # when a field's value last changed
    due_at: Mapped[float | None] = mapped_column(index=True)  # when to consider submitting it


class DraftFieldRow(Base):
    __tablename__ = "draft_field"

    draft_id: Mapped[int] = mapped_column(
        ForeignKey("draft.id", ondelete="CASCADE"), primary_key=True
    )
    name: Mapped[str] = mapped_column(primary_key=True)
    values: Mapped[list[str]] = mapped_column(JSON)  # check boxes have several
    revision: Mapped[int]
    editor_id: Mapped[str] = mapped_column(default="")  # the browser tab that last saved it
