"""The types that a diagnosis produces."""

from typing import NamedTuple

from grader.model.results import CodeExcerpt


class Feedback(NamedTuple):
    """The fields of an ExerciseResult that explain a verdict."""

    text: str
    diagnosis: str = ""
    mistake: str = ""
    behavior_digest: str = ""
    code: CodeExcerpt | None = None
    line: int = 0
    staff_note: str = ""

    def append_line(self, text: str) -> "Feedback":
        """Return a copy with `text` as a new last line."""
        return self._replace(text=f"{self.text}\n{text}")


class Finding(NamedTuple):
    """One explanation of a wrong value."""

    id: str  # the public `diagnosis` value
    message: str
    is_conclusive: bool = False  # It explains the whole failure, an ignored argument included.
