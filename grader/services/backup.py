"""Copy all of a data directory that cannot be made again, even while it is served."""

import os
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

from sqlalchemy import select

from grader.errors import GraderError
from grader.services.offering import Offering
from grader.services.terms.archive import (
    COURSE_COPY_DIRECTORY,
    get_archive_directory,
    list_past_terms,
)
from grader.storage.schema.content import AssignmentRow
from grader.util.paths import DATABASE_FILENAME, SERVICE_DIRECTORY


def write_backup(data_directory: Path, output_path: Path) -> None:
    """Write a zip of the database, the overrides.yaml files and past terms in `data_directory`.

    Raise GraderError if there is no such database, or if `output_path` exists.
    """
    is_served = (data_directory / SERVICE_DIRECTORY).is_dir()
    if not is_served and not (data_directory / DATABASE_FILENAME).is_file():
        raise GraderError(f"{data_directory} has no results, so there is nothing to back up.")
    if output_path.exists():
        raise GraderError(f"{output_path} exists, and a backup is never written over a file.")
    output_path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=output_path.parent) as temporary_directory:
        zip_path = Path(temporary_directory, "backup.zip")
        zip_path.touch(0o600)
        database_copy = Path(temporary_directory, DATABASE_FILENAME)
        with ZipFile(zip_path, "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
            _add_term(archive, data_directory, Path(), database_copy)
            # These are listed afterwards, so that a term which ends meanwhile is not missed.
            for name in list_past_terms(data_directory):
                _add_term(
                    archive, data_directory, get_archive_directory(Path(), name), database_copy
                )
        os.replace(zip_path, output_path)


def _add_term(archive: ZipFile, root: Path, relative_path: Path, database_copy: Path) -> None:
    """Add the data directory `relative_path` of `root` to `archive`, by way of `database_copy`."""
    directory = root / relative_path
    with closing(Offering(directory)) as offering:
        offering.database.write_copy(database_copy)
        with offering.begin_read() as transaction:
            names = transaction.session.scalars(select(AssignmentRow.output_directory)).all()
    archive.write(database_copy, relative_path / DATABASE_FILENAME)
    database_copy.unlink()
    paths = [
        directory / SERVICE_DIRECTORY,
        *(directory / name / "overrides.yaml" for name in names),
        *(directory / COURSE_COPY_DIRECTORY).rglob("*"),
    ]
    for path in filter(Path.exists, paths):
        archive.write(path, path.relative_to(root))
