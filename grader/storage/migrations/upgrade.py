"""Open the database of a data directory, bringing older data up to the current schema."""

from pathlib import Path

from sqlalchemy import text

from grader.errors import GraderError
from grader.storage.database import (
    DATABASE_FORMAT,
    SCHEMA_REVISION,
    Database,
    read_database_format,
)
from grader.util.locks import lock_directory
from grader.util.paths import DATABASE_FILENAME, LEGACY_SERVICE_DATABASE, SERVICE_DIRECTORY

_LEGACY_ENTRIES = (
    "results.json",
    ".grader-complete",
    f"{SERVICE_DIRECTORY}/{LEGACY_SERVICE_DATABASE}",
)
_LOCK_FILENAME = ".upgrade.lock"  # the caller may hold the directory's own lock
_LOCK_TIMEOUT_SECONDS = 600


def open_database(data_directory: Path) -> Database:
    """Return the database in `data_directory`, which is created or migrated if need be.

    Raise GraderError if it is damaged, or is from a newer release.
    """
    data_directory.mkdir(0o700, parents=True, exist_ok=True)
    path = data_directory / DATABASE_FILENAME
    if _has_legacy_data(data_directory):
        # These two imports are deferred because few runs need them, and they are slow.
        from grader.storage.migrations.legacy.importer import migrate_directory  # noqa: PLC0415

        with lock_directory(data_directory, _LOCK_TIMEOUT_SECONDS, _LOCK_FILENAME):
            if _has_legacy_data(data_directory):  # another process may have been first
                migrate_directory(data_directory)
    database_format = read_database_format(path)
    if database_format > DATABASE_FORMAT:
        raise GraderError(f"{path} is newer than this grader's format. Upgrade the grader.")
    database = Database(path)
    try:
        if not database_format:
            database.create_schema()
        with database.begin_read() as session:
            revision = session.scalar(text("SELECT version_num FROM alembic_version"))
        if revision != SCHEMA_REVISION:
            from grader.storage.migrations.revisions import apply_revisions  # noqa: PLC0415

            apply_revisions(database)
    except BaseException:
        database.close()
        raise
    return database


def _has_legacy_data(data_directory: Path) -> bool:
    """Return whether `data_directory` has an earlier release's files, and no current database."""
    if database_format := read_database_format(data_directory / DATABASE_FILENAME):
        return database_format < DATABASE_FORMAT
    return any((data_directory / name).exists() for name in _LEGACY_ENTRIES)
