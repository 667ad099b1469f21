"""The options of a run that grades or reports. This module imports no database library."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from grader.errors import GraderError


class RunOptions(NamedTuple):
    course: str | Path | None = None
    out: str | Path | None = None
    gradebook: str | Path | None = None
    column: str | None = None
    show_keys: bool = False
    mastery: float | None = None
    replace_marks: bool | Collection[str] = False  # everyone's in the gradebook, or these students'
    student: str | None = None  # the id or name of the one submission's owner
    versions: str | Path | None = None  # the path of versions.csv
    as_version: str | None = None  # the one submission's version, whichever it states
    marking_done: bool = False  # in Gradescope, whose export cannot show that

    @property
    def staff_paths(self) -> list[Path]:
        """The given paths that are not submissions, and are hidden from student code."""
        return [Path(path) for path in (self.out, self.gradebook, self.versions) if path]

    def check(self) -> None:
        """Raise GraderError for an invalid value, or an option that lacks one it depends on."""
        check_mastery(self.mastery)
        if (self.gradebook and not self.out) or (self.column and not self.gradebook):
            raise GraderError(
                "--column needs --gradebook, and --gradebook needs --out to write to."
            )
        if self.replace_marks and not self.gradebook:
            raise GraderError("--replace-marks needs --gradebook.")
        if self.versions and not self.out:
            raise GraderError("--versions needs --out, where the list is kept.")
        if self.student is not None and not self.student.strip():
            raise GraderError("--student needs an id or a name.")


def check_mastery(mastery: float | None) -> None:
    """Raise GraderError unless `mastery` is None, or above 0 and at most 1."""
    if mastery is not None and not 0 < mastery <= 1:
        raise GraderError("Mastery is a share above 0 and up to 1, such as 0.8.")
