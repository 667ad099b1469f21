"""Find a course's root directory."""

import os
import shlex
from pathlib import Path

from grader.errors import GraderError
from grader.util import paths

COURSE_FILE = Path("exercises", "course.yaml")
NOTEBOOKS_DIRECTORY = "notebooks"  # for the sources that `grader new --from` copies


def find_course(directory: str | Path | None = None) -> Path:
    """Return the course root `directory`, resolved, or the default course if it is None.

    Raise GraderError if `directory` is not a course.
    """
    if directory is None:
        return _find_default_course()
    if not _is_course(Path(directory)):
        raise GraderError(
            f"{directory} is not a course: it has no {COURSE_FILE}. `grader init` starts one."
        )
    return Path(directory).resolve()


def describe_default_course() -> str:
    """Return a sentence that says which course is used when `--course` is not given."""
    root = find_course()
    if root == paths.BUNDLED_ROOT:
        return "Using the bundled course, whose answers are public. For your own, give --course."
    return f"Using the course in {root}."


def get_private_directories(root: Path) -> list[Path]:
    """Return the directories of the course at `root` that student code must not read."""
    return [root / "exercises", root / "solutions", root / NOTEBOOKS_DIRECTORY]


def _find_default_course() -> Path:
    """Return the course that contains the working directory, or else the bundled course.

    Raise GraderError if a subdirectory is a course, since the user may have meant that one.
    """
    working_directory = Path.cwd()
    for directory in (working_directory, *working_directory.parents):
        if _is_course(directory):
            return directory
    course_names = [
        directory.name
        for directory in sorted(working_directory.glob("[!.]*"))
        if _is_course(directory) and directory != paths.BUNDLED_ROOT
    ]
    if course_names:
        raise GraderError(
            f"This folder is not a course, but holds one: {', '.join(course_names)}. Run the "
            f"command inside it, or add --course {shlex.quote(course_names[0])}. For the public "
            "course that comes with the grader, add --course "
            f"{shlex.quote(str(paths.BUNDLED_ROOT))}."
        )
    return paths.BUNDLED_ROOT


def _is_course(directory: Path) -> bool:
    return os.path.isfile(directory / COURSE_FILE)
