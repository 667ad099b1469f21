"""The end of the term that a database holds."""

from sqlalchemy import CheckConstraint
from sqlalchemy.orm import Mapped, mapped_column

from grader.storage.schema.base import Base


class TermEndRow(Base):
    """While this row exists, the database is read-only."""

    __tablename__ = "term_end"
    __table_args__ = (CheckConstraint("id = 1", name="single_row"),)

    id: Mapped[int] = mapped_column(primary_key=True, default=1)
    name: Mapped[str]
    author: Mapped[str]
    ended_at: Mapped[float]
    shift_days: Mapped[int]  # from this term's dates to the next one's
    next_seed: Mapped[str | None]  # NULL in an archive; otherwise the change of term is unfinished
