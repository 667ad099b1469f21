"""Submissions, their files and their grading results. No row of these is ever deleted."""

from sqlalchemy import JSON, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from grader.model.attempts import SubmissionSource
from grader.model.lms import Lms
from grader.model.results import FailureCause, Status
from grader.storage.schema.base import Base


class BlobRow(Base):
    """File contents, stored once. With no `content`, they are the blob's segments in order."""

    __tablename__ = "blob"

    sha256: Mapped[str] = mapped_column(primary_key=True)
    content: Mapped[bytes | None]


class BlobSegmentRow(Base):
    __tablename__ = "blob_segment"

    blob_sha256: Mapped[str] = mapped_column(ForeignKey("blob.sha256"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    segment_sha256: Mapped[str] = mapped_column(ForeignKey("blob.sha256"))


class SubmissionRow(Base):
    """One user's files for one assignment. Each member of a group has a row."""

    __tablename__ = "submission"
    __table_args__ = (Index(None, "assignment_id", "user_id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignment.id"))
    user_id: Mapped[int] = mapped_column(ForeignKey("user.id"), index=True)
    # Under which it was imported.
    identity_id: Mapped[int | None] = mapped_column(ForeignKey("external_identity.id"))
    source: Mapped[SubmissionSource]
    source_path: Mapped[str] = mapped_column(default="")
    lms: Mapped[Lms]
    # Of names and contents; "" if the files are not stored.
    files_digest: Mapped[str] = mapped_column(default="")
    digest: Mapped[str]  # equal for the same work, whatever its files are named
    rank: Mapped[int]  # of a user's submissions, the highest is the latest
    submitted_at: Mapped[float | None]  # when it reached the service
    # When it reached the LMS, as the LMS wrote that.
    lms_timestamp: Mapped[str] = mapped_column(default="")
    is_late: Mapped[bool | None]
    lms_attempt_number: Mapped[int] = mapped_column(default=0)
    feedback_path: Mapped[str] = mapped_column(default="")
    manual_points: Mapped[float | None]
    is_manual_grading_done: Mapped[bool] = mapped_column(default=False)
    result_id: Mapped[int | None] = mapped_column(ForeignKey("grading_result.id", use_alter=True))


class SubmissionFileRow(Base):
    __tablename__ = "submission_file"

    submission_id: Mapped[int] = mapped_column(ForeignKey("submission.id"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    size: Mapped[int]
    blob_sha256: Mapped[str | None] = mapped_column(ForeignKey("blob.sha256"))
    read_error: Mapped[str] = mapped_column(default="")  # why there is no blob


class GradingResultRow(Base):
    """One run of the engine on a submission. `submission.result_id` names the current one."""

    __tablename__ = "grading_result"

    id: Mapped[int] = mapped_column(primary_key=True)
    submission_id: Mapped[int] = mapped_column(ForeignKey("submission.id"), index=True)
    created_at: Mapped[float]
    fingerprint: Mapped[str]
    grader_version: Mapped[str]
    submission_hash: Mapped[str]
    file: Mapped[str | None]
    failure_cause: Mapped[FailureCause | None]
    failure_reason: Mapped[str]
    version: Mapped[str]
    stated_versions: Mapped[str]  # labels, separated by spaces
    matching_version: Mapped[str]
    curve: Mapped[list[float] | None] = mapped_column(JSON(none_as_null=True))


class ResultNoteRow(Base):
    __tablename__ = "result_note"

    result_id: Mapped[int] = mapped_column(ForeignKey("grading_result.id"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    text: Mapped[str]
    needs_review: Mapped[bool]


class ExerciseResultRow(Base):
    """What the engine gave one exercise, before manual grades and overrides."""

    __tablename__ = "exercise_result"

    result_id: Mapped[int] = mapped_column(ForeignKey("grading_result.id"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    exercise_id: Mapped[str]
    status: Mapped[Status]
    score: Mapped[float | None]
    max_score: Mapped[float]
    feedback: Mapped[str]
    is_extension: Mapped[bool]
    mistake: Mapped[str]
    diagnosis: Mapped[str]
    caused_by: Mapped[str]
    behavior_digest: Mapped[str]
    is_diagnosis_final: Mapped[bool]
    answer: Mapped[str]
    line: Mapped[int]
    repair: Mapped[str]
    text: Mapped[str]
    staff_note: Mapped[str] = mapped_column(server_default="")
    code_excerpt: Mapped[str]  # JSON: the location, the numbered lines, and the line at fault
