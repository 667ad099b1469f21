"""A temporary directory that is removed even if the grader is killed."""

import os
import shutil
import subprocess
import tempfile

# It blocks until its standard input is closed, which happens however the grader exits.
_CLEANUP_SCRIPT = (
    'read _; [ -d "$0" ] || exit; find "$0" -type d -exec chmod u+rwx {} \\; ; rm -rf "$0"'
)


class Workspace:
    """A new temporary directory at `path`, which holds the directories of a pool's workers."""

    def __init__(self) -> None:
        self.path = os.path.realpath(tempfile.mkdtemp(prefix="linalg-grader-"))
        self._cleanup_process = None
        if os.name == "posix":
            self._cleanup_process = subprocess.Popen(
                ["/bin/sh", "-c", _CLEANUP_SCRIPT, self.path],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={"PATH": os.defpath},
                start_new_session=True,
            )

    def close(self) -> None:
        """Remove the directory, and wait for the cleanup process to exit."""
        shutil.rmtree(self.path, ignore_errors=True)
        if self._cleanup_process:
            self._cleanup_process.communicate()
