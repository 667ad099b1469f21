"""Detect a download's layout from its file names, and read it in that layout."""

import os
from collections.abc import Callable, Iterator, Set
from pathlib import Path
from typing import NamedTuple

from grader.engine.submission.files import Files, create_disk_file, list_directory, list_zip
from grader.errors import GraderError
from grader.lms.files.archives import blackboard, brightspace, canvas, directory, gradescope, moodle
from grader.lms.files.archives.pattern import LayoutPattern
from grader.lms.files.archives.uploads import Download, Upload
from grader.model.lms import Lms
from grader.model.people import Person
from grader.util.text import sanitize_line

MAX_WRAPPER_DEPTH = 10


class _Layout(NamedTuple):
    count_matches: Callable[[Set[str]], int]  # of the top-level names that are in this layout
    read_uploads: Callable[[Files], Download]


# A tie goes to the first, so the most distinctive come first.
_LAYOUTS = {
    Lms.BRIGHTSPACE: _Layout(brightspace.count_matches, brightspace.read_uploads),
    Lms.MOODLE: _Layout(moodle.count_matches, moodle.read_uploads),
    Lms.BLACKBOARD: _Layout(blackboard.count_matches, blackboard.read_uploads),
    Lms.GRADESCOPE: _Layout(gradescope.count_matches, gradescope.read_uploads),
    Lms.CANVAS: _Layout(canvas.count_matches, canvas.read_uploads),
}


def read_download(path: Path, layout: str | None = None) -> Download | None:
    """Return the uploads in the directory or zip `path`, or None for a zip in no known layout.

    `layout` is an LMS's name or a pattern. Raise GraderError if no file fits it.
    """
    try:
        subdirectories = directory.list_subdirectories(path) if path.is_dir() else set()
    except OSError as error:
        raise GraderError(f"{path} cannot be read: {error.strerror}.") from None
    if path.is_dir():
        files = list_directory(path)
    elif layout and path.suffix.lower() != ".zip":
        files = {path.name: create_disk_file(path)}
    else:
        files = list_zip(path, path.name)
    levels = iter_unwrapped_levels(files, subdirectories)
    if layout:
        return _read_named_layout(layout, list(levels), path)
    # Only the top-level names decide, because students choose the ones further in.
    for level in levels:
        if lms := _detect_lms(level):
            return _LAYOUTS[lms].read_uploads(level)
    return directory.read_uploads(files, path) if path.is_dir() else None


def read_single_submission(path: Path) -> Download:
    """Return `path` as one upload, of the student whom an LMS named it or its directory after.

    If no LMS did, the student's id is the name of `path`.
    """
    parent, name = os.path.split(os.path.abspath(path))
    if path.is_dir():
        files = list_directory(path)
        download = _read_single_upload({f"{name}/{inner}": file for inner, file in files.items()})
    else:
        files = {name: create_disk_file(path)}
        download = _read_single_upload(files)
        files_in_parent = {f"{os.path.basename(parent)}/{name}": files[name]}
        # Only these two give each student a directory.
        if not download and _detect_lms(files_in_parent) in (Lms.MOODLE, Lms.BRIGHTSPACE):
            download = _read_single_upload(files_in_parent)
    person = Person(name if path.is_dir() else directory.strip_extensions(name))
    return download or Download(Lms.DIRECTORY, [Upload([person], files)], [])


def iter_unwrapped_levels(files: Files, subdirectories: Set[str] = frozenset()) -> Iterator[Files]:
    """Yield `files`, and then yield them again without each directory that holds them all.

    `subdirectories` are those at the top level, including the ones with no file.
    """
    for _ in range(MAX_WRAPPER_DEPTH + 1):
        yield files
        names = get_top_level_names(files)
        if len(names | subdirectories) != 1 or names & files.keys():
            return
        files = {path.partition("/")[2]: file for path, file in files.items()}
        subdirectories = frozenset()


def get_top_level_names(files: Files) -> set[str]:
    return {path.partition("/")[0] for path in files}


def _read_single_upload(files: Files) -> Download | None:
    """Return the download of `files` if an LMS named them all after one student; else None."""
    lms = _detect_lms(files)
    if lms is None or lms is Lms.GRADESCOPE:
        return None
    download = _LAYOUTS[lms].read_uploads(files)
    return download._replace(is_single_submission=True) if len(download.uploads) == 1 else None


def _read_named_layout(layout: str, levels: list[Files], path: Path) -> Download:
    """Return the uploads of the first of `levels` of `path` that fits `layout`."""
    lms = next((lms for lms in Lms if lms.value == layout.lower()), None)
    if lms is Lms.DIRECTORY:
        if path.is_dir():
            return directory.read_uploads(levels[0], path)
        return directory.read_uploads(levels[-1])
    read_uploads = _LAYOUTS[lms].read_uploads if lms else LayoutPattern(layout).read_uploads
    # A pattern starts at the innermost level, since it would take a wrapper for one student.
    for level in levels if lms else reversed(levels):
        download = read_uploads(level)
        if download.uploads:
            return download
    example = f", such as {sanitize_line(next(iter(levels[-1])))}," if levels[-1] else ""
    raise GraderError(f'No file in {path}{example} fits the layout "{layout}".')


def _detect_lms(files: Files) -> Lms | None:
    """Return the LMS whose layout most top-level names of `files` fit, if at least half do."""
    names = get_top_level_names(files)
    match_counts = {lms: layout.count_matches(names) for lms, layout in _LAYOUTS.items()}
    best_lms = max(match_counts, key=match_counts.__getitem__)
    return best_lms if names and 2 * match_counts[best_lms] >= len(names) else None
