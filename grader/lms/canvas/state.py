"""What was posted to one student, and the state directory of one Canvas assignment.

That directory remembers the last output directory, and is the output directory by default.
"""

import os
import re
from pathlib import Path
from typing import NamedTuple

from grader.util.safe_files import replace_file

POINTS_TOLERANCE = 0.005  # Canvas rounds to two decimal places
_POINTER_FILENAME = "results-folder.txt"


class PostState(NamedTuple):
    """What was posted to one student. Any other grade in Canvas was entered by a person."""

    points: tuple[float, ...] = ()  # the grades of ours that Canvas may hold, oldest first
    attempt_number: int = 0  # of the attempt in Canvas that the post answered
    comment_id: str = ""
    is_final: bool = False
    was_visible: bool = False  # the student could see the final feedback at once
    is_legacy: bool = False  # release 0.1.0 posted it, with a comment that has no id

    def matches_legacy_post(
        self, attempt_number: int, points: float | None, is_final: bool
    ) -> bool:
        """Return whether this is a legacy post that gave `points` for `attempt_number`.

        Its comment cannot be compared. A post with `points` must also agree in `is_final`.
        """
        if not self.is_legacy or self.attempt_number != attempt_number:
            return False
        if points is None:
            return True
        is_same_grade = bool(self.points) and abs(points - self.points[-1]) < POINTS_TOLERANCE
        return is_same_grade and self.is_final == is_final


def get_default_state_directory(canvas_url: str, course_id: int, assignment_id: int) -> Path:
    """Return the state directory of a Canvas assignment, whatever the working directory is."""
    state_home = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
    host = re.sub(r"[^\w.-]", "_", canvas_url.partition("://")[2])
    return Path(state_home, "linalg-grader", f"{host}-{course_id}-{assignment_id}")


def get_last_output_directory(state_directory: Path) -> Path:
    """Return the last --out that was used with `state_directory`, or else that directory.

    It is remembered so that omitting --out cannot post grades without their overrides.
    """
    pointer_path = state_directory / _POINTER_FILENAME
    if pointer_path.is_file():
        return Path(os.fsdecode(pointer_path.read_bytes()))
    return state_directory


def save_last_output_directory(state_directory: Path, output_directory: Path) -> None:
    """Remember `output_directory` as the last --out that was used with `state_directory`."""
    if output_directory != get_last_output_directory(state_directory).resolve():
        replace_file(state_directory / _POINTER_FILENAME, os.fsencode(output_directory))
