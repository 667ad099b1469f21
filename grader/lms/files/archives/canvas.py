"""Canvas: `<name>[_LATE]_<user id>_<attachment id>_<file name>`, all in one directory.

A quiz's files are named `<name><user id>_question_<question id>_<attachment id>_<file name>`.
"""

import re
from collections import defaultdict
from collections.abc import Set
from typing import NamedTuple

from grader.engine.submission.files import File, Files
from grader.lms.files.archives.uploads import (
    Download,
    Upload,
    build_download,
    describe_superseded_files,
)
from grader.model.lms import Lms
from grader.model.people import Person

_SUFFIX = r"_(?:(?P<attachment>[1-9][0-9]{0,17})_|(?=(?:text|link)\.html$))(?P<filename>.+)"
# The earliest pair of ids wins, since the student chooses what comes after it.
_NAMED_PATH = re.compile(
    r"(?P<name>[^\sA-Z./]*?)(?P<late>_LATE|_late)?_(?P<user>[1-9][0-9]*)" + _SUFFIX, re.S
)
_ANONYMOUS_PATH = re.compile(
    r"(?P<name>)(?P<late>LATE_)?(?P<user>anon_[A-Za-z0-9]{5})" + _SUFFIX, re.S
)
_QUIZ_PATH = re.compile(
    r"(?P<name>[^/]*?[^/0-9])(?P<late>)(?P<user>[1-9][0-9]{0,17})_question_[0-9]+" + _SUFFIX, re.S
)
_COPY_NUMBER = re.compile(r"-[0-9]+(?=\.\w+$)")
_YEARS = range(2000, 2100)
_MAX_MONTH_AND_DAY = 1231
_MIN_DISTINCTIVE_ID = 100  # a smaller number is common in ordinary file names
# Canvas shows returned feedback under the name of the student's file, so it must be of that type.
_FEEDBACK_EXTENSIONS = (".py", ".ipynb", ".zip", ".html", ".txt", ".md")


class _Entry(NamedTuple):
    """The parts of one path."""

    user_id: str
    name: str
    attachment_id: int  # 0 for a typed answer or a link
    filename: str
    is_late: bool
    is_quiz: bool = False


def count_matches(names: Set[str]) -> int:
    """Return how many of `names` are in Canvas's layout.

    Dated or numbered names can fit by chance, but then their numbers repeat across people.
    """
    entries = _parse_entries(names).values()
    names_by_user: dict[str, set[str]] = defaultdict(set)
    stems_by_attachment: dict[tuple[str, int], set[str]] = defaultdict(set)
    for entry in entries:
        names_by_user[entry.user_id].add(entry.name)
        stems_by_attachment[entry.user_id, entry.attachment_id].add(entry.filename.split(".")[0])
    if len(names_by_user) == 1 and all(map(_is_ordinary_name, entries)):
        return 0
    return sum(
        len(names_by_user[entry.user_id]) == 1
        and len(stems_by_attachment[entry.user_id, entry.attachment_id]) == 1
        for entry in entries
    )


def read_uploads(files: Files) -> Download:
    """Return an upload for each student in `files`, with the latest copy of each of their files."""
    files_by_person: dict[Person, list[tuple[_Entry, File]]] = defaultdict(list)
    entries_by_path = _parse_entries(files.keys())
    for path, file in files.items():
        if entry := entries_by_path.get(path):
            files_by_person[Person(entry.user_id, entry.name)].append((entry, file))
    uploads, notices = [], []
    for person, student_files in files_by_person.items():
        filenames = {entry.filename for entry, _ in student_files}
        latest_copies = {}
        for entry, file in sorted(student_files, key=lambda pair: pair[0]):
            # `hw-1.py` replaces `hw.py`, but `part-2.py` does not replace `part-1.py`.
            base_name = _COPY_NUMBER.sub("", entry.filename)
            latest_copies[base_name if base_name in filenames else entry.filename] = entry, file
        entries = [entry for entry, _ in latest_copies.values()]
        upload = Upload(
            [person],
            {entry.filename: file for entry, file in latest_copies.values()},
            is_late=None if entries[0].is_quiz else any(entry.is_late for entry in entries),
            feedback_path=_build_feedback_path(entries),
            lms_attempt_number=max(entry.attachment_id for entry in entries),
        )
        uploads.append(upload)
        notices += describe_superseded_files(person, filenames, upload.files)
    return build_download(Lms.CANVAS, uploads, files.keys() - entries_by_path.keys(), notices)


def _is_ordinary_name(entry: _Entry) -> bool:
    """Return whether `entry` could be a name such as `lab_5_7_a.py` or `noa_2027_1015_a.py`."""
    has_year_first = (
        entry.user_id in map(str, _YEARS) and 0 < entry.attachment_id <= _MAX_MONTH_AND_DAY
    )
    is_date = has_year_first or entry.attachment_id in _YEARS
    has_small_id = 0 < entry.attachment_id < _MIN_DISTINCTIVE_ID
    return not (entry.is_late or entry.is_quiz) and (has_small_id or is_date)


def _build_feedback_path(entries: list[_Entry]) -> str:
    """Return the name under which Canvas attaches feedback to one of `entries`, or "".

    Canvas takes the first two numbers between underscores for the user and the attachment.
    """
    candidates = [
        (entry, extension)
        for extension in _FEEDBACK_EXTENSIONS
        for entry in reversed(entries)
        if entry.attachment_id and not entry.is_quiz
        if "/" not in entry.filename and entry.filename.lower().endswith(extension)
    ]
    if not candidates:
        return ""
    entry, extension = candidates[0]
    suffix = f"{entry.user_id}_{entry.attachment_id}_feedback{extension}"
    if not entry.user_id.isdigit():
        return suffix
    name = entry.name
    if name in ("", "anon") or any(map(str.isdigit, name.split("_"))):
        name = f"for{name.replace('_', '')}"
    return f"{name}{'_LATE' if entry.is_late else ''}_{suffix}"


def _parse_entries(paths: Set[str]) -> dict[str, _Entry]:
    """Return the entry of each of `paths` that Canvas named.

    An attachment id far below the median, as in an unrelated `hw_1_2_final.py`, is not Canvas's.
    """
    entries = {path: entry for path in sorted(paths) if (entry := _parse_entry(path))}
    ids = sorted(entry.attachment_id for entry in entries.values())
    min_id = min(_MIN_DISTINCTIVE_ID, ids[len(ids) // 2] // 100) if ids else 0
    return {path: entry for path, entry in entries.items() if not 0 < entry.attachment_id < min_id}


def _parse_entry(path: str) -> _Entry | None:
    """Return the parts of `path`, or None if it fits none of Canvas's forms."""
    match = _ANONYMOUS_PATH.match(path) or _NAMED_PATH.match(path)
    quiz_match = _QUIZ_PATH.match(path) if "_question_" in path else None
    if quiz_match and not (match and match.end("user") <= quiz_match.end("user")):
        return _create_entry(quiz_match)._replace(is_quiz=True)
    if not match:
        return None
    entry = _create_entry(match)
    # In `team_1_412_90817_hw.py` the 1 is part of the name. A site has more files than users.
    if len(entry.user_id) <= 2 and not entry.is_late:
        next_match = _NAMED_PATH.match(path, match.end("user"))
        if next_match and not next_match["name"]:
            next_entry = _create_entry(next_match)
            if not 0 < next_entry.attachment_id <= entry.attachment_id:
                return next_entry._replace(name=f"{entry.name}_{entry.user_id}", is_late=False)
    return entry


def _create_entry(match: re.Match[str]) -> _Entry:
    attachment_id, is_late = int(match["attachment"] or 0), bool(match["late"])
    return _Entry(match["user"], match["name"], attachment_id, match["filename"], is_late)
