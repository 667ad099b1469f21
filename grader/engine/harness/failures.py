"""Describe an exception in terms of the student's files and lines."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from grader.engine.harness.protocol import SUBMISSION_FILENAME

_MAX_CALL_COUNT = 6
_MAX_MESSAGE_LENGTH = 300

# Maps a `co_filename` to the student's relative path ("" for the main file), or None for any other.
StudentFileResolver = Callable[[str], str | None]


def create_file_resolver(directory: str) -> StudentFileResolver:
    """Return a resolver that accepts the main file and every file under `directory`."""
    prefix = os.path.join(directory, "")

    def resolve_file(filename: str) -> str | None:
        if filename == SUBMISSION_FILENAME:
            return ""
        if filename.startswith(prefix):
            return filename[len(prefix) :].replace(os.sep, "/")
        return None

    return resolve_file


def describe_exception(error: BaseException, resolve_file: StudentFileResolver) -> dict[str, Any]:
    """Return the type, message and innermost student file and line of `error`, ready for JSON.

    The type is the nearest built-in or numpy base class. If the traceback has several frames that
    `resolve_file` accepts, `calls` lists the function, file and line of each call between them.
    """
    file, line = "", 0
    calls = []
    traceback = error.__traceback__
    while traceback:
        code = traceback.tb_frame.f_code
        student_file = resolve_file(code.co_filename)
        if student_file is not None:
            if line:
                calls.append((code.co_name, file, line))
            file, line = student_file, traceback.tb_lineno
        traceback = traceback.tb_next
    try:
        message = str(error)
    except Exception:
        message = ""
    if isinstance(error, SyntaxError):
        student_file = resolve_file(error.filename or "")
        if student_file is not None:
            file, line, message = student_file, error.lineno or 0, error.msg
    exception_class = next(
        base for base in type(error).__mro__ if base.__module__.startswith(("builtins", "numpy"))
    )
    description: dict[str, Any] = {
        "type": exception_class.__name__,
        "message": _remove_directories(message[: 10 * _MAX_MESSAGE_LENGTH])[:_MAX_MESSAGE_LENGTH],
        "file": file,
        "line": line,
    }
    if calls:
        description["calls"] = calls[:_MAX_CALL_COUNT]
    return description


def _remove_directories(message: str) -> str:
    """Return `message` with paths made relative to the working directory or to an import path."""
    directories = [path for path in sys.path if isinstance(path, str) and os.path.isabs(path)]
    with suppress(OSError):  # the working directory may have been deleted
        directories.append(os.getcwd())
    for directory in sorted(directories, key=len, reverse=True):
        if directory.strip(os.sep):
            for spelling in (directory + os.sep, repr(directory + os.sep)[1:-1]):
                message = message.replace(spelling, "")
            message = message.replace(directory, ".")
    return message
