"""Find the database that belongs to a directory. This module imports no database library."""

from pathlib import Path

from grader.util.paths import DATABASE_FILENAME, SERVICE_DIRECTORY

_USER_VERSION_BYTES = slice(60, 64)  # in an SQLite file's header
_FIRST_RELATIONAL_FORMAT = 3


def find_data_directory(output_directory: Path) -> Path:
    """Return the directory of the database whose files are written to `output_directory`.

    That is its parent if the parent has been served, and otherwise `output_directory` itself. A
    directory with a database of its own in the current format keeps that, wherever it is moved.
    """
    output_directory = output_directory.resolve()
    is_in_served_directory = (output_directory.parent / SERVICE_DIRECTORY).is_dir()
    if is_in_served_directory and not _has_relational_database(output_directory):
        return output_directory.parent
    return output_directory


def _has_relational_database(directory: Path) -> bool:
    """Return whether `directory` has a database that is not one assignment's in an older format."""
    try:
        with open(directory / DATABASE_FILENAME, "rb") as file:
            header = file.read(_USER_VERSION_BYTES.stop)
    except OSError:
        return False
    return int.from_bytes(header[_USER_VERSION_BYTES], "big") >= _FIRST_RELATIONAL_FORMAT
