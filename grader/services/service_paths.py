"""Find which course a service or a backup is of, and where its data are."""

from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import select

from grader.course.location import COURSE_FILE, find_course
from grader.errors import GraderError
from grader.services.locations import find_data_directory
from grader.services.offering import Offering
from grader.services.terms.archive import COURSE_COPY_DIRECTORY
from grader.storage.schema.content import AssignmentRow, CourseRow
from grader.util.paths import BUNDLED_ROOT, DATABASE_FILENAME, SERVICE_DIRECTORY

DEFAULT_DATA_DIRECTORY = "served"


class ServicePaths(NamedTuple):
    course_directory: Path
    data_directory: Path
    only_slug: str | None = None  # set if `data_directory` is that assignment's results directory


def find_service_paths(directory: str | Path | None, course: str | Path | None) -> ServicePaths:
    """Return the paths that a command's `directory` and `course` arguments mean.

    Raise GraderError if `directory` holds files, but neither results nor a course.
    """
    if directory is None:
        root = find_course(course)
        return ServicePaths(
            root, (Path() if root == BUNDLED_ROOT else root) / DEFAULT_DATA_DIRECTORY
        )
    path = Path(directory)
    if (path / COURSE_FILE).is_file() and not course:
        return ServicePaths(find_course(path), path / DEFAULT_DATA_DIRECTORY)
    if find_data_directory(path) != path.resolve():  # one assignment's directory of a service
        path = find_data_directory(path)
    if (path / DATABASE_FILENAME).is_file() or (path / "results.json").is_file():
        return _load_stored_paths(path, course)
    is_empty = not path.exists() or (path.is_dir() and not any(path.iterdir()))
    if not is_empty and not (path / SERVICE_DIRECTORY).is_dir():
        raise GraderError(f"{path} is neither a results folder nor an empty folder.")
    return ServicePaths(find_course(course), path)


def _load_stored_paths(data_directory: Path, course: str | Path | None) -> ServicePaths:
    """Return the paths that the database in `data_directory` names. `course` takes precedence."""
    with closing(Offering(data_directory)) as offering, offering.begin_read() as transaction:
        session = transaction.session
        stored_directory = session.scalar(select(CourseRow.directory))
        only_slug = session.scalar(select(AssignmentRow.slug).filter_by(output_directory="."))
    if (data_directory / COURSE_COPY_DIRECTORY).is_dir():  # a past term, which may have been moved
        stored_directory = str(data_directory / COURSE_COPY_DIRECTORY)
    if not course and stored_directory and Path(stored_directory, COURSE_FILE).is_file():
        course = stored_directory
    return ServicePaths(find_course(course), data_directory, only_slug)
