"""A directory that no LMS made: each file or subdirectory is one student's."""

import os
import re
from collections import defaultdict
from pathlib import Path

from grader.engine.submission.files import Files, is_ignored_name, list_directory
from grader.lms.files.archives.uploads import Download, Upload, add_file, build_download
from grader.model.lms import Lms
from grader.model.people import Person

# Only these are stripped before the last one, so `ada.byron.py` and `ada.king.py` stay distinct.
_EXTENSIONS = re.compile(r"(?:\.(?:py|ipynb|txt|zip|tar)){0,5}\.[^.]*$", re.I)


def strip_extensions(filename: str) -> str:
    """Return `filename` without its extensions, or unchanged if nothing else is left."""
    return _EXTENSIONS.sub("", filename) or filename


def list_subdirectories(path: Path) -> set[str]:
    """Return the names of the directories in `path`, except links and ignored names."""
    with os.scandir(path) as entries:
        return {
            entry.name
            for entry in entries
            if entry.is_dir(follow_symlinks=False) and not is_ignored_name(entry.name)
        }


def read_uploads(files: Files, path: Path | None = None) -> Download:
    """Return an upload for each top-level entry of `files`, which are from `path` or from a zip."""
    files_by_id: dict[str, Files] = defaultdict(dict)
    for name, file in files.items():
        directory_name, _, inner_path = name.partition("/")
        student_id = directory_name if inner_path else strip_extensions(name)
        add_file(files_by_id[student_id], inner_path or name, file)
    if path:
        for directory_name in list_subdirectories(path) - files_by_id.keys():
            # It is empty, or was skipped as a virtual environment that the work was saved in.
            files_by_id[directory_name] = list_directory(path / directory_name)
    uploads = [
        Upload([Person(student_id)], student_files)
        for student_id, student_files in files_by_id.items()
    ]
    return build_download(Lms.DIRECTORY, uploads)
