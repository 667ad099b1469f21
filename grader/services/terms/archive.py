"""The archives of past terms. Each is a data directory, with the course as it was in that term."""

import os
import shutil
import sys
from contextlib import closing, suppress
from pathlib import Path

from sqlalchemy import update

from grader.course.loader import Course
from grader.course.location import get_private_directories
from grader.errors import SpecError
from grader.services.catalog import COMPILE_LOCK
from grader.storage.database import Database
from grader.storage.schema.content import CourseRow
from grader.storage.schema.terms import TermEndRow
from grader.util.paths import DATABASE_FILENAME, SERVICE_DIRECTORY

TERMS_DIRECTORY = ".terms"  # in a data directory; `served/*/` has to match only assignments
COURSE_COPY_DIRECTORY = ".course"  # in an archive
_STAGING_DIRECTORY = ".writing"


def get_archive_directory(data_directory: Path, term_name: str) -> Path:
    return data_directory / TERMS_DIRECTORY / term_name


def list_past_terms(data_directory: Path) -> list[str]:
    """Return the names of the terms that are archived in `data_directory`, in order of name."""
    paths = (data_directory / TERMS_DIRECTORY).glob(f"[!.]*/{DATABASE_FILENAME}")
    return sorted(path.parent.name for path in paths)


def list_notebook_paths(course: Course) -> list[Path]:
    """Return the source notebooks of the valid assignments of `course`, and the files they use."""
    paths = []
    for slug in course.exercise_ids:
        with suppress(SpecError), COMPILE_LOCK:
            if notebook := course.load_assignment(slug).notebook:
                resources = notebook.resources
                names = [
                    *resources.supplied_paths,
                    *resources.student_modules,
                    *resources.secret_paths,
                ]
                paths += [notebook.path, *(notebook.path.parent / name for name in names)]
    return paths


def write_archive(database: Database, course_directory: Path, archive_directory: Path) -> None:
    """Create `archive_directory` atomically, with copies of `database` and `course_directory`."""
    staging_directory = archive_directory.with_name(_STAGING_DIRECTORY)
    shutil.rmtree(staging_directory, ignore_errors=True)  # left by a process that was killed
    staging_directory.mkdir(0o700)
    (staging_directory / SERVICE_DIRECTORY).mkdir(0o700)
    course_copy = staging_directory / COURSE_COPY_DIRECTORY
    for directory in filter(Path.is_dir, get_private_directories(course_directory)):
        shutil.copytree(
            directory,
            course_copy / directory.name,
            ignore=shutil.ignore_patterns("__pycache__"),
            ignore_dangling_symlinks=True,
        )
    for path in list_notebook_paths(Course(course_directory)):
        if path.is_relative_to(course_directory):
            destination = course_copy / path.relative_to(course_directory)
            if not destination.exists():
                destination.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(path, destination)
    database_path = staging_directory / DATABASE_FILENAME
    database.write_copy(database_path)
    with closing(Database(database_path)) as copy, copy.begin_write() as session:
        copied_course = str(archive_directory / COURSE_COPY_DIRECTORY)
        session.execute(update(CourseRow).values(directory=copied_course))
        session.execute(update(TermEndRow).values(next_seed=None))
    for path in [*staging_directory.rglob("*"), staging_directory]:
        flush_to_disk(path)
    staging_directory.rename(archive_directory)
    flush_to_disk(archive_directory.parent)


def flush_to_disk(path: Path) -> None:
    """Wait until the file or directory `path` would survive a power cut."""
    if sys.platform != "win32":  # which cannot open a directory
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
