"""The course, its assignments, their revisions, versions and submission policies."""

from sqlalchemy import JSON, CheckConstraint, ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from grader.model.policy import AttemptSelection
from grader.storage.schema.base import Base


class CourseRow(Base):
    """The one course that this database is an offering of."""

    __tablename__ = "course"
    __table_args__ = (CheckConstraint("id = 1", name="single_row"),)

    id: Mapped[int] = mapped_column(primary_key=True, default=1)
    title: Mapped[str]
    directory: Mapped[str]
    seed_digest: Mapped[str]
    time_zone: Mapped[str] = mapped_column(default="")


class AssignmentRow(Base):
    __tablename__ = "assignment"

    id: Mapped[int] = mapped_column(primary_key=True)
    slug: Mapped[str] = mapped_column(unique=True)  # the id that commands and URLs use
    title: Mapped[str]
    fingerprint: Mapped[str]  # of the current revision
    mastery_threshold: Mapped[float]
    output_directory: Mapped[str]  # relative to the database's directory: "." or a name


class AssignmentRevisionRow(Base):
    """One state of an assignment's files. The latest is the current one."""

    __tablename__ = "assignment_revision"

    id: Mapped[int] = mapped_column(primary_key=True)
    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignment.id"), index=True)
    fingerprint: Mapped[str]
    grader_version: Mapped[str]
    author: Mapped[str]
    created_at: Mapped[float]


class OutcomeRow(Base):
    """A learning outcome or competency that an assignment assesses."""

    __tablename__ = "outcome"

    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignment.id"), primary_key=True)
    tag: Mapped[str] = mapped_column(primary_key=True)
    position: Mapped[int]
    is_competency: Mapped[bool]
    description: Mapped[str]


class VariantRow(Base):
    """A version of an assignment that students have had, so that its numbers must not change."""

    __tablename__ = "variant"

    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignment.id"), primary_key=True)
    label: Mapped[str] = mapped_column(primary_key=True)
    version_id: Mapped[str]


class VariantAllocationRow(Base):
    __tablename__ = "variant_allocation"

    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignment.id"), primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("user.id"), primary_key=True)
    label: Mapped[str]
    # Staff chose it, whatever the submission states.
    is_binding: Mapped[bool] = mapped_column(default=False)


class SubmissionPolicyRow(Base):
    """Dates and attempts for the course, one section, or one user (an extension).

    In a section's row, NULL inherits the course's value. A user's row has only `closes_at`,
    `extra_attempts` and `extra_minutes`. `SubmissionPolicy` describes the other columns.
    """

    __tablename__ = "submission_policy"
    __table_args__ = (
        UniqueConstraint("assignment_id", "user_id"),
        UniqueConstraint("assignment_id", "section_id"),
        CheckConstraint("section_id IS NULL OR user_id IS NULL", name="single_scope"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignment.id"))
    section_id: Mapped[int | None] = mapped_column(ForeignKey("section.id"))
    user_id: Mapped[int | None] = mapped_column(ForeignKey("user.id"))
    opens_at: Mapped[float | None]
    closes_at: Mapped[float | None]
    max_attempts: Mapped[int | None]
    extra_attempts: Mapped[int] = mapped_column(default=0)
    attempt_selection: Mapped[AttemptSelection | None]
    show_keys: Mapped[bool | None]
    due_at: Mapped[float | None]
    late_percentages: Mapped[list[float] | None] = mapped_column(JSON(none_as_null=True))
    late_period_hours: Mapped[int | None]
    time_limit_minutes: Mapped[float | None]
    extra_minutes: Mapped[int] = mapped_column(default=0, server_default="0")
    allow_runs: Mapped[bool | None]
    release_per_student: Mapped[bool | None]
    last_closes_at: Mapped[float | None]
    author: Mapped[str] = mapped_column(default="")
