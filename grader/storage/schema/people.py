"""Users, their external identities, sections and enrollments."""

from typing import Any

from sqlalchemy import JSON, ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from grader.model.people import Role
from grader.storage.schema.base import Base


class UserRow(Base):
    """One person: a student, a member of staff, or both."""

    __tablename__ = "user"

    id: Mapped[int] = mapped_column(primary_key=True)
    display_id: Mapped[str] = mapped_column(unique=True)  # the `student` column of grades.csv
    name: Mapped[str] = mapped_column(default="")
    sis_id: Mapped[str] = mapped_column(default="")
    login: Mapped[str] = mapped_column(default="")
    email: Mapped[str] = mapped_column(default="")
    is_listed: Mapped[bool] = mapped_column(default=False)  # a roster or staff gave these details
    is_test_student: Mapped[bool] = mapped_column(default=False)  # an LMS's account for previews
    link_token: Mapped[str | None] = mapped_column(unique=True)
    merged_into_id: Mapped[int | None] = mapped_column(ForeignKey("user.id"))


class ExternalIdentityRow(Base):
    """A user as one source knows them: an LMS, a roster, a file name or an LTI platform.

    `storage/people.py` defines the namespaces. A group that submitted work has no `user_id`: its
    members are the users who have a submission under it.
    """

    __tablename__ = "external_identity"
    __table_args__ = (UniqueConstraint("namespace", "value"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    user_id: Mapped[int | None] = mapped_column(ForeignKey("user.id"), index=True)
    namespace: Mapped[str]
    value: Mapped[str]
    name: Mapped[str] = mapped_column(default="")
    sis_id: Mapped[str] = mapped_column(default="")
    login: Mapped[str] = mapped_column(default="")
    email: Mapped[str] = mapped_column(default="")
    group_name: Mapped[str] = mapped_column(default="")
    anonymous_name: Mapped[str] = mapped_column(default="")
    # False if the student can edit the details, which then match nobody.
    is_trusted: Mapped[bool] = mapped_column(default=True)
    # The downloads that held this submitter. Two submitters in one download are two people.
    import_numbers: Mapped[list[int]] = mapped_column(JSON, default=list, server_default="[]")
    # What staff should check about how this submitter was matched.
    match_notice: Mapped[str] = mapped_column(default="", server_default="")


class SectionRow(Base):
    __tablename__ = "section"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)


class EnrollmentRow(Base):
    """A user's role. With no section, staff have it in all sections, and a student is in none."""

    __tablename__ = "enrollment"
    __table_args__ = (UniqueConstraint("user_id", "role", "section_id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("user.id"))
    section_id: Mapped[int | None] = mapped_column(ForeignKey("section.id"), index=True)
    role: Mapped[Role]
    removed_at: Mapped[float | None]


class UserChangeRow(Base):
    """The audit log of changes to a user: their details, roles and link, and merges."""

    __tablename__ = "user_change"

    id: Mapped[int] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("user.id"), index=True)
    description: Mapped[str]
    author: Mapped[str]
    created_at: Mapped[float]


class VersionListEntryRow(Base):
    """A row of an imported versions.csv. It is kept because its student may not be a user yet."""

    __tablename__ = "version_list_entry"

    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignment.id"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    student_id: Mapped[str]
    name: Mapped[str]
    sis_id: Mapped[str]
    login: Mapped[str]
    email: Mapped[str]
    label: Mapped[str]


class DistinctUsersRow(Base):
    """Two users who look like one person, and whom staff have said are two."""

    __tablename__ = "distinct_users"

    first_user_id: Mapped[int] = mapped_column(ForeignKey("user.id"), primary_key=True)
    second_user_id: Mapped[int] = mapped_column(ForeignKey("user.id"), primary_key=True)


class RosterUploadRow(Base):
    """A roster that a member of staff has uploaded, and can preview and then apply."""

    __tablename__ = "roster_upload"

    id: Mapped[int] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("user.id"))
    section_id: Mapped[int | None] = mapped_column(ForeignKey("section.id", ondelete="CASCADE"))
    file_name: Mapped[str]
    rows: Mapped[list[Any]] = mapped_column(JSON)
    created_at: Mapped[float]
