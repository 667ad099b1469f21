"""Only one run at a time holds the lock of a directory."""

import errno
import subprocess
import sys

import pytest
from filelock import FileLock

from grader.errors import GraderError
from grader.util.locks import LOCK_FILENAME, lock_directory

HOLD_LOCK_PROGRAM = """
import pathlib, sys
from grader.util.locks import lock_directory
with lock_directory(pathlib.Path(sys.argv[1])):
    print("locked", flush=True)
    sys.stdin.read()
"""


def fail_acquire(monkeypatch, error_number):
    def raise_error(*args, **kwargs):
        raise OSError(error_number, "cannot lock")

    monkeypatch.setattr(FileLock, "acquire", raise_error)


def test_a_second_run_is_refused_until_the_first_ends(tmp_path):
    directory, alias = tmp_path / "results", tmp_path / "other/../results"
    with lock_directory(directory), lock_directory(tmp_path / "other"):
        with pytest.raises(GraderError, match="results"), lock_directory(alias):
            pass
        assert [path.name for path in directory.iterdir()] == [LOCK_FILENAME]
    with lock_directory(alias):
        pass


def test_a_killed_process_releases_its_lock(tmp_path):
    command = [sys.executable, "-c", HOLD_LOCK_PROGRAM, str(tmp_path)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline().strip() == b"locked"
        with pytest.raises(GraderError), lock_directory(tmp_path):
            pass
        process.kill()
    with lock_directory(tmp_path):
        pass


def test_a_file_system_without_locks_is_used_unlocked(tmp_path, monkeypatch):
    fail_acquire(monkeypatch, errno.ENOLCK)
    with lock_directory(tmp_path):
        pass


def test_any_other_failure_to_lock_is_raised(tmp_path, monkeypatch):
    fail_acquire(monkeypatch, errno.EACCES)
    with pytest.raises(PermissionError), lock_directory(tmp_path):
        pass
