"""Sign-in sessions, and the receipts that make forms idempotent."""

from typing import Any

from sqlalchemy import JSON, CheckConstraint, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from grader.storage.schema.base import Base


class ServiceSecretRow(Base):
    __tablename__ = "service_secret"
    __table_args__ = (CheckConstraint("id = 1", name="single_row"),)

    id: Mapped[int] = mapped_column(primary_key=True, default=1)
    secret_key: Mapped[str]


class SessionRow(Base):
    __tablename__ = "session"

    id: Mapped[int] = mapped_column(primary_key=True)
    token_digest: Mapped[str] = mapped_column(unique=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("user.id"), index=True)
    # Whose launch started it.
    lti_context_id: Mapped[int | None] = mapped_column(ForeignKey("lti_context.id"))
    expires_at: Mapped[float]


class FormReceiptRow(Base):
    """The response to a form that was applied, which a repeat of that request gets too."""

    __tablename__ = "form_receipt"

    user_id: Mapped[int] = mapped_column(ForeignKey("user.id"), primary_key=True)
    request_digest: Mapped[str] = mapped_column(primary_key=True)
    location: Mapped[str]
    message: Mapped[str]
    created_at: Mapped[float] = mapped_column(index=True)


class RejectedFormRow(Base):
    """What a user typed into a form that was refused, for the page that they are redirected to."""

    __tablename__ = "rejected_form"

    token: Mapped[str] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("user.id"))
    content: Mapped[dict[str, Any]] = mapped_column(JSON)
    created_at: Mapped[float] = mapped_column(index=True)
