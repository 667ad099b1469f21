"""Compiled assignments, cached by the fingerprint that the database says is current."""

import threading
from pathlib import Path
from typing import NamedTuple

from grader.course.bank import Bank
from grader.course.compile.assignment import compile_assignment
from grader.course.loader import AssignmentFiles, Course
from grader.model.assignment import Assignment

# Loading a course's Python changes the import path, so one thread at a time may do it.
COMPILE_LOCK = threading.RLock()


class AssignmentContent(NamedTuple):
    files: AssignmentFiles
    compiled: Assignment


class CourseAssignment(NamedTuple):
    """An assignment of an offering: its row's id, and its current content."""

    id: int
    files: AssignmentFiles
    compiled: Assignment

    @property
    def slug(self) -> str:
        return self.compiled.id


class Catalog:
    def __init__(self, course_directory: Path | None) -> None:
        """If `course_directory` is None, the one that the database names is used."""
        self.course_directory = course_directory
        self.problems: dict[str, str] = {}  # by slug: why the service could not load it
        self.banks: dict[str, Bank] = {}  # the practice banks that are served, by id
        self._contents: dict[tuple[str, str], AssignmentContent] = {}

    def add_content(self, content: AssignmentContent) -> None:
        """Cache `content`, in place of any with the same slug and fingerprint."""
        self._contents[content.compiled.id, content.compiled.fingerprint] = content

    def get_content(self, slug: str, fingerprint: str, stored_directory: str) -> AssignmentContent:
        """Return the assignment `slug` at `fingerprint`.

        If it is not cached, as when another process made it current, it is compiled from the
        course's files. `stored_directory` is where the database says that those are.
        """
        key = slug, fingerprint
        if key not in self._contents:
            with COMPILE_LOCK:
                if key not in self._contents:
                    course_directory = self.course_directory or Path(stored_directory)
                    self._contents[key] = compile_content(course_directory, slug)
        return self._contents[key]


def compile_content(course_directory: Path, slug: str) -> AssignmentContent:
    """Read the assignment `slug` from `course_directory` and compile it. Raise SpecError."""
    with COMPILE_LOCK:
        files = Course(course_directory).load_assignment(slug)
        return AssignmentContent(files, compile_assignment(files))
