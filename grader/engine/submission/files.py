"""List directories and zips alike, as mappings from relative paths to lazily read files."""

import os
import re
import stat
from collections.abc import Callable, Collection
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import IO, NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from grader.errors import InvalidSubmissionError

MAX_ZIP_ENTRIES = 200_000
CHECKER_DIRECTORY = "_checker"
_IGNORED_NAMES = {
    "__MACOSX",
    "__pycache__",
    "node_modules",
    "site-packages",
    "Thumbs.db",
    "desktop.ini",
    CHECKER_DIRECTORY,
}
_MAX_DIRECTORY_DEPTH = 100
_VIRTUAL_ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")
_ZIP_ENCRYPTED_FLAG = 1


class File(NamedTuple):
    """`read` returns at most `size` bytes, or raises `InvalidSubmissionError`."""

    size: int
    read: Callable[[], bytes]


Files = dict[str, File]


def is_ignored_name(name: str) -> bool:
    """Return whether the file or directory `name` was created by a tool and not by a student."""
    # Moodle writes ". Name" for a student who has only one name.
    is_hidden = name.startswith((".", "~$")) and not name.startswith(". ")
    return is_hidden or name in _IGNORED_NAMES


def create_memory_file(data: bytes) -> File:
    """Return a `File` whose content is `data`."""
    return File(len(data), partial(bytes, data))


def create_disk_file(path: str | Path) -> File:
    """Return a `File` for `path`. If `path` is inaccessible, only reading the result raises."""
    try:
        size = os.stat(path).st_size
    except OSError as error:
        return _create_unreadable_file(_describe_os_error(path, error))
    return File(size, partial(_read_disk_file, path, size))


def list_directory(directory: str | Path, prefix: str = "") -> Files:
    """Return the files under `directory`, by `prefix` plus their relative path.

    Ignored names and virtual environments are skipped. A symbolic link is listed as unreadable,
    since it could point at the solutions.
    """
    try:
        entries = sorted(os.scandir(directory), key=lambda entry: entry.name)
    except OSError as error:
        message = f"A folder cannot be read: {error.strerror}."
        return {f"{prefix}unreadable": _create_unreadable_file(message)}
    if prefix and any(entry.name in _VIRTUAL_ENVIRONMENT_MARKERS for entry in entries):
        return {}
    files: Files = {}
    for entry in entries:
        if is_ignored_name(entry.name):
            continue
        path = prefix + entry.name
        if entry.is_file(follow_symlinks=False):
            files[path] = create_disk_file(entry.path)
        elif entry.is_dir(follow_symlinks=False) and path.count("/") < _MAX_DIRECTORY_DEPTH:
            files |= list_directory(entry.path, f"{path}/")
        else:
            message = f"{entry.name} is a link or a special file, so it was not read."
            files[path] = _create_unreadable_file(message)
    return files


def list_zip(source: Path | IO[bytes], zip_name: str) -> Files:
    """Return the files in the zip `source` by path, without decompressing them.

    Ignored names and virtual environments are skipped. Raises `InvalidSubmissionError`, naming
    `zip_name`, if the zip is corrupt, has too many entries or has a path that escapes it.
    """
    try:
        archive = ZipFile(source)
    except Exception as error:  # zipfile raises many exception types for damaged input
        message = f"{zip_name} is corrupt or is not a zip file ({error})."
        raise InvalidSubmissionError(message) from None
    if len(archive.filelist) > MAX_ZIP_ENTRIES:
        message = f"{zip_name} holds more than {MAX_ZIP_ENTRIES:,} files, which is the limit."
        raise InvalidSubmissionError(message)
    entries = {entry.filename.replace("\\", "/"): entry for entry in archive.filelist}
    environments = _find_virtual_environments(entries)
    files: Files = {}
    for path, entry in sorted(entries.items()):
        parts = [part for part in path.split("/") if part not in ("", ".")]
        if ".." in parts or re.match("/|[A-Za-z]:/", path):
            message = f"{zip_name} holds a path that escapes its folder: {path[:200]!r}."
            raise InvalidSubmissionError(message)
        is_directory = not parts or path.endswith("/")
        if is_directory or _is_under_any(path, environments) or any(map(is_ignored_name, parts)):
            continue
        read = partial(_read_zip_entry, archive, entry, zip_name)
        files["/".join(parts)] = File(entry.file_size, read)
    return files


def _find_virtual_environments(paths: Collection[str]) -> set[str]:
    """Return the directories that `paths` show to be virtual environments."""
    return {
        path.partition(f"/{marker}")[0]
        for path in paths
        for marker in _VIRTUAL_ENVIRONMENT_MARKERS
        if f"/{marker}" in path
    }


def _is_under_any(path: str, directories: set[str]) -> bool:
    """Return whether `path` or one of its ancestors is in `directories`."""
    if not directories:
        return False
    ancestors = accumulate(path.split("/")[:_MAX_DIRECTORY_DEPTH], "{}/{}".format)
    return not directories.isdisjoint(ancestors)


def _create_unreadable_file(message: str) -> File:
    """Return a `File` whose `read` raises `InvalidSubmissionError` with `message`."""

    def raise_error() -> bytes:
        raise InvalidSubmissionError(message)

    return File(0, raise_error)


def _read_disk_file(path: str | Path, size: int) -> bytes:
    """Return at most `size` bytes of the file at `path`. Raises `InvalidSubmissionError`."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read(size)
    except OSError as error:
        raise InvalidSubmissionError(_describe_os_error(path, error)) from None


def _describe_os_error(path: str | Path, error: OSError) -> str:
    return f"{os.path.basename(path)} cannot be read: {error.strerror}."


def _read_zip_entry(archive: ZipFile, entry: ZipInfo, zip_name: str) -> bytes:
    """Return the content of `entry` in `archive`.

    Raises `InvalidSubmissionError`, naming `zip_name`, for a link or an unreadable entry.
    """
    if stat.S_ISLNK(entry.external_attr >> 16):
        message = f"{entry.filename} in {zip_name} is a link, so it was not read."
        raise InvalidSubmissionError(message)
    if entry.flag_bits & _ZIP_ENCRYPTED_FLAG:
        raise InvalidSubmissionError(f"{zip_name} is locked with a password.")
    # zipfile decompresses only these two in bounded chunks; the others could exhaust memory.
    if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        message = f"{zip_name} uses an unusual compression method. Save it as a standard zip."
        raise InvalidSubmissionError(message)
    try:
        with archive.open(entry) as file:
            return file.read(entry.file_size + 1)
    except Exception as error:
        raise InvalidSubmissionError(f"{zip_name} is corrupt ({error}).") from None
