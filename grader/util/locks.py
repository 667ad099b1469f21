"""An exclusive lock on a directory, between processes."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from grader.errors import GraderError

LOCK_FILENAME = ".grader.lock"
_LOCKING_UNSUPPORTED_ERRNOS = (errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP)


@contextmanager
def lock_directory(
    directory: Path, timeout_seconds: float = 0, lock_filename: str = LOCK_FILENAME
) -> Iterator[None]:
    """Create `directory` and hold its lock `lock_filename` until the block or the process ends.

    Raises GraderError if the lock is still held after `timeout_seconds`. On a network file system
    that has no locks, the block runs unlocked.
    """
    directory.mkdir(parents=True, exist_ok=True)
    lock = FileLock(
        directory / lock_filename,
        mode=0o666,  # staff with different accounts may share the directory
        thread_local=False,  # the service may release it from another thread
        fallback_to_soft=False,  # a soft lock would outlive a killed process
    )
    try:
        lock.acquire(timeout=timeout_seconds)
    except Timeout:
        message = f"Another run is writing to {directory}. Wait for it to finish."
        raise GraderError(message) from None
    except OSError as error:
        if error.errno not in _LOCKING_UNSUPPORTED_ERRNOS:
            raise
    try:
        yield
    finally:
        lock.release()
