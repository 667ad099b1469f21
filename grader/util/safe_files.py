"""Atomic file writes: a kill or a full disk leaves each file whole, and no user's edit is lost."""

import hashlib
import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from grader.errors import GraderError

_MANIFEST_FILENAME = ".grader-files"


class StagingDirectory:
    """Collects new files in a hidden subdirectory of `destination` until `commit` is called."""

    def __init__(
        self, destination: Path, staging_name: str = ".grader-writing", *, is_private: bool = False
    ) -> None:
        """If `is_private`, only their owner can read the files and directories that are created."""
        self._mode_mask = 0o700 if is_private else 0o777
        self._destination = destination
        self._path = destination / staging_name
        self._created_directories: set[str] = set()

    def __enter__(self) -> "StagingDirectory":
        shutil.rmtree(self._path, ignore_errors=True)  # left by a run that was killed
        return self

    def __exit__(self, *exception_info: object) -> None:
        shutil.rmtree(self._path, ignore_errors=True)

    def write(self, name: str, data: bytes) -> None:
        """Stage `data` as the file `name`, a /-separated path relative to the destination."""
        parent = name.rpartition("/")[0]
        if parent not in self._created_directories:
            os.makedirs(self._path / parent, self._mode_mask, exist_ok=True)
            self._created_directories.add(parent)
        opener = partial(os.open, mode=get_file_mode(data) & self._mode_mask)
        try:
            with open(os.path.join(self._path, name), "wb", opener=opener) as file:
                file.write(data)
        except OSError as error:  # the error for a full disk has no file name
            error.filename = error.filename or str(self._destination / name)
            raise

    def commit(self) -> None:
        """Move every staged file into the destination, replacing any of the same name."""
        _move_contents(str(self._path), str(self._destination))


def replace_file(path: Path, data: bytes) -> None:
    """Write `data` to `path` atomically."""
    with StagingDirectory(path.parent, f".{path.name}.writing") as staging:
        staging.write(path.name, data)
        staging.commit()


def write_generated_files(output_directory: Path, files: Mapping[str, bytes]) -> list[Path]:
    """Write `files`, keyed by relative path, and return their top-level files and directories.

    Unedited files of an earlier call are replaced or removed. Raises GraderError, before writing
    anything, if a file that would be replaced was edited or is not in the directory's manifest.
    """
    manifest_path = output_directory / _MANIFEST_FILENAME
    manifest = {_format_manifest_entry(name, data) for name, data in files.items()}
    if manifest_path.is_file():
        manifest.update(manifest_path.read_text("utf-8").splitlines())
    edited_names = [name for name in files if _is_edited(output_directory, name, manifest)]
    if edited_names:
        raise GraderError(
            f"Nothing was written: in {output_directory}, {', '.join(edited_names[:5])} has been "
            "edited, or is not from this grader. Move it away, or choose another --out."
        )
    # The manifest is written first, so that an interrupted run can be repeated.
    replace_file(manifest_path, "\n".join(sorted(manifest)).encode())
    with StagingDirectory(output_directory) as staging:
        for name, data in files.items():
            staging.write(name, data)
        staging.commit()

    # Stale files are removed only from these: the top level may hold another assignment's zip.
    top_level_names = {name.partition("/")[0] for name in files}
    stale_names = {entry.partition(" ")[2] for entry in manifest} - files.keys()
    for name in stale_names:
        is_inside = name.partition("/")[0] in top_level_names and ".." not in name
        if is_inside and not _is_edited(output_directory, name, manifest):
            with suppress(OSError):
                (output_directory / name).unlink()
                os.removedirs((output_directory / name).parent)
    return sorted(output_directory / name for name in top_level_names)


def get_file_mode(data: bytes) -> int:
    """Return the permission bits for a file that holds `data`: executable if it has a shebang."""
    return 0o755 if data.startswith(b"#!") else 0o644


def _is_edited(directory: Path, name: str, manifest: set[str]) -> bool:
    """Return whether `name` exists in `directory` with contents that `manifest` does not list."""
    path = directory / name
    return os.path.lexists(path) and _format_manifest_entry(name, path.read_bytes()) not in manifest


def _move_contents(source: str, destination: str) -> None:
    """Move the entries of `source` into `destination`, merging subdirectories of the same name."""
    for entry in list(os.scandir(source)):
        target = os.path.join(destination, entry.name)
        if entry.is_dir() and os.path.isdir(target):
            _move_contents(entry.path, target)
        else:
            os.replace(entry.path, target)


def _format_manifest_entry(name: str, data: bytes) -> str:
    return f"{hashlib.sha256(data).hexdigest()} {name}"
