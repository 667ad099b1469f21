"""Moodle: `<name>_<number>_assignsubmission_<plugin>`, as a directory or a file name's prefix."""

import re
from collections import defaultdict
from collections.abc import Set

from grader.engine.submission.files import Files
from grader.lms.files.archives.uploads import (
    FEEDBACK_FILENAME,
    Download,
    Upload,
    add_file,
    build_download,
)
from grader.model.lms import Lms
from grader.model.people import Person

# The default team has no number.
_PREFIX = re.compile(
    r"(?P<name>[^/]+?)(?:_(?P<number>[0-9]+))?_assignsubmission_[a-z0-9]+(?P<separator>_?/|_|$)"
)


def count_matches(names: Set[str]) -> int:
    """Return how many of `names` are in Moodle's layout."""
    return sum("_assignsubmission_" in name and bool(_PREFIX.match(name)) for name in names)


def read_uploads(files: Files) -> Download:
    """Return an upload for each participant in `files`."""
    files_by_person: dict[Person, Files] = defaultdict(dict)
    unmatched_paths, feedback_paths = [], {}
    for path, file in files.items():
        if (match := _PREFIX.match(path)) and (filename := path[match.end() :]):
            person = Person(match["number"] or match["name"], match["name"])
            add_file(files_by_person[person], filename, file)
            feedback_paths[person] = _build_feedback_path(match)
        else:
            unmatched_paths.append(path)
    uploads = [
        Upload([person], student_files, feedback_path=feedback_paths[person])
        for person, student_files in files_by_person.items()
    ]
    return build_download(Lms.MOODLE, uploads, unmatched_paths)


def _build_feedback_path(prefix: re.Match[str]) -> str:
    """Return the path at which Moodle takes feedback for the participant in `prefix`, or "".

    Moodle splits the name at underscores, and skips one that begins with a dot or a tilde.
    """
    if not prefix["number"]:
        return ""
    name = prefix["name"].replace("_", " ").lstrip(".~ ") or "Student"
    return (
        f"{name}_{prefix['number']}_assignsubmission_file{prefix['separator']}{FEEDBACK_FILENAME}"
    )
