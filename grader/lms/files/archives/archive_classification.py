"""Detect that files which no LMS has named may be the work of several students.

The rule: two files that define the same exercise, and whose paths differ in more than the
extension, may be two students'.
"""

import io
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from grader.engine.submission.files import Files, list_zip
from grader.engine.submission.upload import is_kit_file
from grader.errors import InvalidSubmissionError
from grader.model.assignment import Assignment

_CODE_EXTENSIONS = (".py", ".ipynb", ".py.txt", ".ipynb.txt")
# Bounds on the search, since students choose what it reads.
_SAMPLE_SIZE = 60  # code files
_MAX_READ_BYTES = 256 * 2**20
_MAX_LISTED_FILE_COUNT = 20_000
_MAX_OPENED_ZIP_COUNT = 600


def is_code(path: str) -> bool:
    """Return whether `path` has the extension of a script or a notebook."""
    return path.lower().endswith(_CODE_EXTENSIONS)


def find_conflicting_files(files: Files, assignment: Assignment) -> list[str]:
    """Return the paths in `files` that may be different students' work on `assignment`.

    They are those that define the most often defined exercise; none if the rule does not apply.
    """
    code_files = _list_code_files(files)
    if len(set(map(_strip_extension, code_files))) < 2:
        return []
    alternatives = "|".join(map(re.escape, assignment.exercises_by_id))
    definition = re.compile(rf"def[ \t]+({alternatives})\b|\b({alternatives})[ \t]*=(?!=)".encode())
    paths_by_exercise: dict[bytes, list[str]] = defaultdict(list)
    for path, data in _read_sample(code_files):
        exercise_ids = {function or variable for function, variable in definition.findall(data)}
        for exercise_id in sorted(exercise_ids):
            paths_by_exercise[exercise_id].append(path)
    conflicts = [
        paths for paths in paths_by_exercise.values() if len(set(map(_strip_extension, paths))) > 1
    ]
    return max(conflicts, key=len, default=[])


def _strip_extension(path: str) -> str:
    """Return the `path` of a code file without its extension, and without a `.txt` after that."""
    root, extension = posixpath.splitext(path)
    return posixpath.splitext(root)[0] if extension.lower() == ".txt" else root


def _read_sample(code_files: Files) -> Iterator[tuple[str, bytes]]:
    """Yield the path and contents of evenly spaced `code_files`, other than the kit's checker."""
    remaining_bytes = _MAX_READ_BYTES
    step = max(1, len(code_files) // _SAMPLE_SIZE)
    for path, file in list(code_files.items())[::step]:
        if file.size > remaining_bytes:
            continue
        remaining_bytes -= file.size
        with suppress(InvalidSubmissionError):
            data = file.read()
            if not is_kit_file(data):
                yield path, data


def _list_code_files(files: Files) -> Files:
    """Return the scripts and notebooks in `files` and in the zips among them, within the bounds."""
    code_files = {}
    worklist = list(files.items())
    remaining_bytes = _MAX_READ_BYTES
    for path, file in worklist:  # grows as zips are opened
        is_within_bounds = file.size <= remaining_bytes and len(worklist) < _MAX_LISTED_FILE_COUNT
        if is_code(path):
            code_files[path] = file
        elif path.lower().endswith(".zip") and is_within_bounds:
            remaining_bytes -= max(file.size, _MAX_READ_BYTES // _MAX_OPENED_ZIP_COUNT)
            with suppress(InvalidSubmissionError):
                entries = list_zip(io.BytesIO(file.read()), path)
                worklist += [(f"{path}/{name}", entry) for name, entry in entries.items()]
    return code_files
