"""The only directory to which a sandboxed process may write."""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress

from grader.engine.sandbox import host_resources

# The quota. The submission's own files do not count against it.
MAX_ENTRY_COUNT = 200
MAX_TOTAL_BYTES = 32 * 2**20


class ScratchDirectory:
    """The directory `scratch` in `parent_directory`, owned by `owner_uid` if that is given."""

    def __init__(self, parent_directory: str, owner_uid: int | None = None) -> None:
        self.path = os.path.join(os.path.realpath(parent_directory), "scratch")
        self.is_dirty = False  # whether it may have entries, which `reset` must then delete
        self._owner_uid = owner_uid
        self._initial_usage = (0, 0)
        os.makedirs(self.path, mode=0o700)
        self._set_owner(self.path)

    def reset(self, files: Mapping[str, bytes]) -> None:
        """Replace the directory's contents with `files`, which maps relative paths to data."""
        if self.is_dirty:
            _clear_directory(self.path)
        self.is_dirty = bool(files)
        for name, data in files.items():
            path = os.path.join(self.path, name)
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "wb") as file:
                file.write(data)
        if files and self._owner_uid is not None:
            for entry in _list_descendants(self.path):
                self._set_owner(entry.path)
        self._initial_usage = self._measure_usage() if files else (0, 0)

    def has_free_quota(self) -> bool:
        """Return whether the process may write more, and mark the directory as dirty."""
        self.is_dirty = True
        try:
            entry_count, total_bytes = self._measure_usage()
        except FileNotFoundError:  # another thread of the process removed a file during the scan
            return True
        except OSError:  # an unreadable subdirectory could hold any amount
            return False
        initial_entry_count, initial_bytes = self._initial_usage
        return (
            entry_count - initial_entry_count < MAX_ENTRY_COUNT
            and total_bytes - initial_bytes < MAX_TOTAL_BYTES
        )

    def check_disk_space(self) -> None:
        """Raise ResourceExhaustedError if the disk is full, which may have failed student code."""
        host_resources.check_disk_space(os.path.dirname(self.path))

    def _measure_usage(self) -> tuple[int, int]:
        """Return the number of entries in the directory tree, and their total size in bytes."""
        entries = _list_descendants(self.path)
        return len(entries), sum(entry.stat(follow_symlinks=False).st_size for entry in entries)

    def _set_owner(self, path: str) -> None:
        if self._owner_uid is not None:
            os.chown(path, self._owner_uid, self._owner_uid)


def _list_descendants(directory: str) -> list[os.DirEntry[str]]:
    """Return every entry below `directory`, without following symbolic links."""
    entries = list(os.scandir(directory))
    for entry in entries:  # breadth-first: the list grows during the iteration
        if entry.is_dir(follow_symlinks=False):
            entries += os.scandir(entry.path)
    return entries


def _clear_directory(directory: str) -> None:
    """Delete everything in `directory`, whatever its permissions and depth.

    Nested directories are first moved to the top level, since their paths may exceed PATH_MAX.
    """
    while entries := list(os.scandir(directory)):
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                os.unlink(entry.path)
                continue
            os.chmod(entry.path, 0o700)
            for child in list(os.scandir(entry.path)):
                if child.is_dir(follow_symlinks=False):
                    os.chmod(child.path, 0o700)
                    os.rename(child.path, os.path.join(directory, os.urandom(8).hex()))
            with suppress(FileNotFoundError):
                shutil.rmtree(entry.path)
