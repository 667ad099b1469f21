"""The files that were written to an output directory, and the last gradebook export given."""

from sqlalchemy import JSON, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from grader.storage.schema.base import Base


class OutputFileRow(Base):
    """A generated file, with a checksum that it may have. During a write it may have two."""

    __tablename__ = "output_file"

    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignment.id"), primary_key=True)
    path: Mapped[str] = mapped_column(primary_key=True)
    checksum: Mapped[str] = mapped_column(primary_key=True)


class GradebookExportRow(Base):
    """An LMS's export, kept so that a late file can be graded without it."""

    __tablename__ = "gradebook_export"

    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignment.id"), primary_key=True)
    file_name: Mapped[str]
    header: Mapped[list[str]] = mapped_column(JSON)
    separator: Mapped[str]
    needs_bom: Mapped[bool]
    titles: Mapped[list[str]] = mapped_column(JSON)
    column: Mapped[str | None]
    imported_at: Mapped[float]


class GradebookExportLineRow(Base):
    __tablename__ = "gradebook_export_line"

    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignment.id"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    user_id: Mapped[int | None] = mapped_column(ForeignKey("user.id"))
    cells: Mapped[list[str]] = mapped_column(JSON)
    unchanged_fraction: Mapped[float | None]  # what every file since this export has had


class OutputRunRow(Base):
    """One write of an output directory. One that listed no change is kept only while it is last."""

    __tablename__ = "output_run"

    id: Mapped[int] = mapped_column(primary_key=True)
    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignment.id"), index=True)
    timestamp: Mapped[str]  # as the report shows it
    last_change_id: Mapped[int]  # the files reflect `grade_change` up to this id
    changes: Mapped[list[str]] = mapped_column(JSON)  # the lines that it listed
    show_keys: Mapped[bool] = mapped_column(default=False)  # the option --show-keys


class GradebookSummaryRow(Base):
    """What the service said of the gradebook file that it last made."""

    __tablename__ = "gradebook_summary"

    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignment.id"), primary_key=True)
    created_at: Mapped[float]
    last_change_id: Mapped[int]  # the file reflects `grade_change` up to this id
    was_open: Mapped[bool]  # some students could still submit
    row_count: Mapped[int]
    uploads: Mapped[list[list[str]]] = mapped_column(JSON)  # file name and instructions
    omissions: Mapped[list[list[str]]] = mapped_column(JSON)  # student and reason
    notices: Mapped[list[str]] = mapped_column(JSON)
