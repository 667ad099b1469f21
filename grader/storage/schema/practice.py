"""The practice problems that users have been given. No grade depends on them."""

from sqlalchemy import JSON, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from grader.storage.schema.base import Base


class PracticeProblemRow(Base):
    """One draw of a bank's exercise. `seed` reproduces it while the exercise is unchanged."""

    __tablename__ = "practice_problem"

    id: Mapped[int] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("user.id"), index=True)
    bank_id: Mapped[str]
    exercise_id: Mapped[str]
    seed: Mapped[str]
    prompt_digest: Mapped[str]
    key_digest: Mapped[str]
    outcomes: Mapped[list[str]] = mapped_column(JSON)  # the exercise's tags when it was drawn
    is_counted: Mapped[bool]  # toward mastery
    created_at: Mapped[float]
    answered_at: Mapped[float | None]  # when the verdict and the solution were shown
    is_correct: Mapped[bool] = mapped_column(default=False)
    values: Mapped[dict[str, list[str]]] = mapped_column(JSON, default=dict)  # by field name
    feedback: Mapped[str] = mapped_column(default="")
    mistake: Mapped[str] = mapped_column(default="")  # the id of a listed mistake
