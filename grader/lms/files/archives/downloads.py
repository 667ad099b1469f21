"""Decide whether a path holds one student's work or a class's, and refuse one that is ambiguous."""

import os
import re
import shlex
from collections.abc import Iterable
from pathlib import Path

from grader.engine.submission.files import list_directory, list_zip
from grader.errors import GraderError, InvalidSubmissionError
from grader.lms.files.archives import directory
from grader.lms.files.archives.archive_classification import find_conflicting_files
from grader.lms.files.archives.layouts import (
    get_top_level_names,
    iter_unwrapped_levels,
    read_download,
    read_single_submission,
)
from grader.lms.files.archives.pattern import suggest_pattern
from grader.lms.files.archives.roster_layout import read_by_roster
from grader.lms.files.archives.uploads import Download, RosterLookup
from grader.model.assignment import Assignment
from grader.model.lms import Lms
from grader.model.people import Person
from grader.util.text import sanitize_line

# Words in the name of a class's zip. Google Drive names any zip `drive-download`.
_CLASS_ARCHIVE_NAME = re.compile(r"submissions|students|export|(?<!drive-)download|\bclass\b", re.I)
_MAX_LISTED_COUNT = 3  # of the paths or notices in one message


def parse_download(
    path: Path,
    assignment: Assignment,
    *,
    one: bool = False,
    layout: str | None = None,
    excluded_paths: Iterable[Path] = (),
    find_roster_index: RosterLookup = lambda _: None,
    has_owner: bool = False,
) -> Download:
    """Return the uploads to `assignment` in the file or directory `path`.

    `one` and `layout` are the options of those names. `excluded_paths` are the run's own files,
    which may be among the submissions. `has_owner` says that staff named the student whose work
    this is. Raise GraderError if there is no submission, or if whose it is cannot be decided.
    """
    if not path.exists():
        raise GraderError(f"{path} does not exist.")
    if one and layout:
        raise GraderError("--one is for a single student and --layout for a class. Give only one.")
    single = read_single_submission(path)
    is_container = path.is_dir() or path.suffix.lower() == ".zip"
    # Only Canvas's names are so plain that a class's zip or directory could have one by chance.
    may_be_class = is_container and single.lms in (Lms.CANVAS, Lms.DIRECTORY)
    if one or not (layout or may_be_class):
        return single
    try:
        download = read_download(path, layout)
    except InvalidSubmissionError as error:
        if path.is_dir() or layout:
            raise GraderError(str(error)) from None
        return single
    if path.is_file() and not layout and (download is None or len(download.uploads) == 1):
        if single.is_single_submission and not _CLASS_ARCHIVE_NAME.search(path.name):
            return single
        is_listed = find_roster_index(single.uploads[0].people[0]) is not None
        if download is None and not has_owner:
            return _read_unrecognized_zip(path, assignment, find_roster_index, is_listed) or single
        if is_listed:  # whatever names the student gave the files in it
            return single
    if download is None:
        return single
    if download.lms is Lms.DIRECTORY:
        download = _exclude_paths(download, path, excluded_paths)
        download = _resolve_entries(download, path, assignment, bool(layout), find_roster_index)
    if not download.uploads:
        notices = download.notices[:_MAX_LISTED_COUNT]
        raise GraderError(" ".join([f"There is no submission in {path}.", *notices]))
    return download


def _exclude_paths(download: Download, path: Path, excluded_paths: Iterable[Path]) -> Download:
    """Return `download` without the entries of `path` that are, or hold, `excluded_paths`."""
    excluded_ids = set()
    for excluded_path in excluded_paths:
        for name in Path(os.path.relpath(excluded_path, path)).parts[:1]:
            excluded_ids |= {name, directory.strip_extensions(name)}
    uploads = [upload for upload in download.uploads if upload.people[0].id not in excluded_ids]
    return download._replace(uploads=uploads)


def _read_unrecognized_zip(
    path: Path, assignment: Assignment, find_roster_index: RosterLookup, is_listed: bool
) -> Download | None:
    """Return the uploads in the zip `path`, which is in no known layout.

    Return None if the zip's own name says whose it is. `is_listed` says that a student in the
    roster has that name. Raise GraderError if it may hold the work of several students.
    """
    files = list_zip(path, path.name)
    conflicting_paths = find_conflicting_files(files, assignment)
    download = read_by_roster(files, bool(conflicting_paths), find_roster_index)
    if download and not is_listed:
        conflicts = _find_unlisted_conflicts(download, assignment, find_roster_index)
        download.notices.extend(_describe_conflicts(conflicts))
        return download
    # `101.zip` may be student 101's, or the class of course 101.
    if conflicting_paths and (download or not is_listed):
        raise _create_ambiguity_error(path, conflicting_paths)
    if is_listed:
        return None
    for level in iter_unwrapped_levels(files):
        # This is a class of one, or a directory that its owner zipped.
        if len(get_top_level_names(level)) == 1:
            download = directory.read_uploads(level)
            if find_roster_index(download.uploads[0].people[0]) is not None:
                return download
    return None


def _resolve_entries(
    download: Download,
    path: Path,
    assignment: Assignment,
    has_layout: bool,
    find_roster_index: RosterLookup,
) -> Download:
    """Return `download`, which has an upload for each entry of `path`, or a better reading of it.

    An entry may hold a class or a section instead. If most seem to, the roster must settle whose
    each file is, or GraderError is raised. `has_layout` says that staff gave --layout.
    """
    conflicts = _find_unlisted_conflicts(download, assignment, find_roster_index)
    has_several = len(conflicts) > 1
    if 2 * len(conflicts) <= len(download.uploads) or (has_layout and has_several):
        download.notices.extend(_describe_conflicts(conflicts))
        return download
    if path.is_dir() and not has_layout:
        entry_ids = {upload.people[0].id for upload in download.uploads}
        files = list_directory(path)
        entry_names = {
            name
            for name in get_top_level_names(files)
            if {name, directory.strip_extensions(name)} & entry_ids
        }
        files = {name: file for name, file in files.items() if name.split("/")[0] in entry_names}
        if roster_download := read_by_roster(files, True, find_roster_index):
            return roster_download
    conflicting_paths = [
        f"{entry_id}/{name}" if (path / entry_id).is_dir() else name
        for entry_id, names in conflicts.items()
        for name in names
    ]
    raise _create_ambiguity_error(path, conflicting_paths, may_be_one_per_entry=has_several)


def _find_unlisted_conflicts(
    download: Download, assignment: Assignment, find_roster_index: RosterLookup
) -> dict[str, list[str]]:
    """Return the conflicting files of each upload whose owner the roster does not list, by id."""
    conflicts = {
        upload.people[0].id: find_conflicting_files(upload.files, assignment)
        for upload in download.uploads
    }
    return {
        student_id: paths
        for student_id, paths in conflicts.items()
        if paths and find_roster_index(Person(student_id)) is None
    }


def _describe_conflicts(conflicts: dict[str, list[str]]) -> list[str]:
    """Return a notice for each student id in `conflicts`, naming its conflicting files."""
    return [
        f"{student_id} was read as one student, but may hold the work of several: "
        f"{_format_paths(paths)} define the same exercise. If it does, grade it separately."
        for student_id, paths in conflicts.items()
    ]


def _create_ambiguity_error(
    path: Path, conflicting_paths: list[str], *, may_be_one_per_entry: bool = False
) -> GraderError:
    """Return the error for `conflicting_paths` in `path`, naming the options that settle it."""
    # A file in a nested zip is represented by that zip.
    outer_paths = sorted(
        {"".join(name.partition(".zip/")[:2]).rstrip("/") for name in conflicting_paths}
    )
    if len(outer_paths) == 1:
        advice = f"grade {sanitize_line(outer_paths[0])} itself."
    else:
        advice = (
            "name the layout by how each path begins, with {id} or {name} for the student: "
            f"--layout {shlex.quote(sanitize_line(suggest_pattern(outer_paths)))}"
        )
    if may_be_one_per_entry:
        advice = f"add --layout folder if each entry in it is one student's, or else {advice}"
    return GraderError(
        f"{path} may hold the work of several students, in an unknown layout: "
        f"{_format_paths(conflicting_paths)} define the same exercise. Nothing was graded.\n"
        f"If it is one student's, add --one. If it is a class's, {advice}"
    )


def _format_paths(paths: list[str]) -> str:
    listed = ", ".join(map(sanitize_line, paths[:_MAX_LISTED_COUNT]))
    return f"{listed} and others" if len(paths) > _MAX_LISTED_COUNT else listed
