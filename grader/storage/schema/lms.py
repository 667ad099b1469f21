"""LTI registrations, the destinations of grades, and the one ledger of what was sent to them."""

from sqlalchemy import CheckConstraint, ForeignKey, UniqueConstraint, false
from sqlalchemy.orm import Mapped, mapped_column

from grader.model.lms import DestinationKind, HoldReason
from grader.model.people import Role
from grader.storage.schema.base import Base


class LtiToolRow(Base):
    """This service's own LTI settings."""

    __tablename__ = "lti_tool"
    __table_args__ = (CheckConstraint("id = 1", name="single_row"),)

    id: Mapped[int] = mapped_column(primary_key=True, default=1)
    signing_key: Mapped[str | None]  # a private JWK
    invitation_token: Mapped[str | None]
    invitation_expires_at: Mapped[float | None]


class LtiPlatformRow(Base):
    __tablename__ = "lti_platform"
    __table_args__ = (UniqueConstraint("issuer", "client_id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    issuer: Mapped[str]
    client_id: Mapped[str]
    login_url: Mapped[str]
    token_url: Mapped[str]
    keys_url: Mapped[str]
    deployment_ids: Mapped[str] = mapped_column(default="")  # separated by spaces; "" allows any
    audience: Mapped[str] = mapped_column(default="")
    removed_at: Mapped[float | None]


class LtiContextRow(Base):
    """A course in an LMS. Once it is admitted, it is a section."""

    __tablename__ = "lti_context"

    id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(unique=True)  # a digest of platform, deployment and context id
    platform_id: Mapped[int] = mapped_column(ForeignKey("lti_platform.id"))
    section_id: Mapped[int | None] = mapped_column(ForeignKey("section.id"))
    title: Mapped[str]
    requested_by: Mapped[str]
    is_admitted: Mapped[bool] = mapped_column(default=False)
    admitted_at: Mapped[float | None]  # for the first time
    roster_url: Mapped[str] = mapped_column(default="", server_default="")
    refresh_at: Mapped[float | None]  # when to read its roster and its columns' dates next
    refreshed_at: Mapped[float | None]
    refresh_error: Mapped[str] = mapped_column(default="", server_default="")


class PastContextRow(Base):
    """A context that an earlier term admitted."""

    __tablename__ = "past_lti_context"

    key: Mapped[str] = mapped_column(primary_key=True)
    term_name: Mapped[str]


class LtiMembershipRow(Base):
    """The user whom a launch from one context signs in."""

    __tablename__ = "lti_membership"

    context_id: Mapped[int] = mapped_column(ForeignKey("lti_context.id"), primary_key=True)
    subject: Mapped[str] = mapped_column(primary_key=True, index=True)  # the LMS's `sub`
    user_id: Mapped[int] = mapped_column(ForeignKey("user.id"), index=True)
    role: Mapped[Role | None]  # granted by a launch or the roster; NULL once it is revoked
    launched_at: Mapped[float] = mapped_column(default=0)
    # A roster has listed them.
    was_listed: Mapped[bool] = mapped_column(default=False, server_default=false())
    # The roster no longer lists them, and staff have yet to confirm their removal.
    is_absent: Mapped[bool] = mapped_column(default=False, server_default=false())
    # They were removed as a student for that reason, so a roster may bring them back.
    has_departed: Mapped[bool] = mapped_column(default=False, server_default=false())


class UsedNonceRow(Base):
    __tablename__ = "used_nonce"

    nonce: Mapped[str] = mapped_column(primary_key=True)
    used_at: Mapped[float] = mapped_column(index=True)


class LineItemRow(Base):
    """A destination of one assignment's grades: a gradebook file, Canvas's API or an LTI column."""

    __tablename__ = "line_item"

    id: Mapped[int] = mapped_column(primary_key=True)
    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignment.id"), index=True)
    kind: Mapped[DestinationKind]
    # For Canvas's API, the course and assignment. For LTI, "" until the column is found or created.
    url: Mapped[str] = mapped_column(default="")
    context_id: Mapped[int | None] = mapped_column(ForeignKey("lti_context.id"))
    resource_link_id: Mapped[str] = mapped_column(default="")
    container_url: Mapped[str] = mapped_column(default="")
    can_read_results: Mapped[bool] = mapped_column(default=False)
    uses_dates: Mapped[bool] = mapped_column(default=False, server_default=false())
    # The dates that the LMS last gave for the whole context.
    opens_at: Mapped[float | None]
    due_at: Mapped[float | None]
    closes_at: Mapped[float | None]
    removed_at: Mapped[float | None]


class GradeSyncRow(Base):
    """What one destination was last sent for one user, and when to compare that again."""

    __tablename__ = "grade_sync"
    __table_args__ = (UniqueConstraint("user_id", "line_item_id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    line_item_id: Mapped[int] = mapped_column(ForeignKey("line_item.id"), index=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("user.id"))
    due_at: Mapped[float | None] = mapped_column(index=True)
    score: Mapped[float | None]  # that the LMS accepted; NULL while that is unknown
    max_score: Mapped[float | None]
    # An LTI score's comment, or the id of a Canvas comment.
    comment: Mapped[str] = mapped_column(default="")
    submission_digest: Mapped[str] = mapped_column(default="")
    lms_attempt_number: Mapped[int] = mapped_column(default=0)
    fetched_attempt_number: Mapped[int] = mapped_column(default=0)
    is_final: Mapped[bool] = mapped_column(default=False)  # nothing was withheld from it
    # The student could see the final feedback at once.
    was_visible: Mapped[bool] = mapped_column(default=False)
    # Release 0.1.0 posted it to Canvas, with a comment that has no id.
    is_legacy_post: Mapped[bool] = mapped_column(default=False)
    posted_at: Mapped[float | None]  # of the last LTI post, whether or not it arrived
    failure_count: Mapped[int] = mapped_column(default=0)
    error: Mapped[str] = mapped_column(default="")
    hold_reason: Mapped[HoldReason | None]
    # The score that a person entered in the LMS, as a fraction of its maximum.
    edited_fraction: Mapped[float | None]


class SentScoreRow(Base):
    """A score of ours that the LMS may hold. Any other score there was entered by a person."""

    __tablename__ = "sent_score"

    grade_sync_id: Mapped[int] = mapped_column(
        ForeignKey("grade_sync.id", ondelete="CASCADE"), primary_key=True
    )
    position: Mapped[int] = mapped_column(primary_key=True)
    points: Mapped[float | None]  # in the LMS's points
    fraction: Mapped[float | None]  # where those are not known
