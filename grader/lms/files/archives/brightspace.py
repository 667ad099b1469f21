"""Brightspace: `<user>-<assignment> - <name> - <time>`, as a directory or a file name's prefix."""

import re
from collections import defaultdict
from collections.abc import Set
from datetime import datetime

from grader.engine.submission.files import Files
from grader.lms.files.archives.uploads import (
    FEEDBACK_FILENAME,
    Download,
    Upload,
    add_file,
    build_download,
    describe_superseded_files,
)
from grader.model.lms import Lms
from grader.model.people import Person

_INDEX_FILENAME = "index.html"
_PREFIX = re.compile(
    r"(?P<user>[0-9]+)-(?P<assignment>[0-9]+) - (?P<person>[^/]{1,300}?) - "
    r"(?P<time>(?P<date>[^/-]{1,30}?\d{4}),?\s(?P<hour>\d\d?)[_:.h]?(?P<minute>\d\d)"
    r"(?:\s?(?P<meridiem>[AaPp])\.?[Mm]\.?)?)(?:/| - |$)"
)
_IDENTIFIER = re.compile(r"[a-z0-9._@-]+|[A-Z]{1,3}[0-9]{4,}")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def count_matches(names: Set[str]) -> int:
    """Return how many of `names` are in Brightspace's layout. Its index counts only with others."""
    match_count = sum(bool(_PREFIX.match(name)) for name in names)
    return match_count + (_INDEX_FILENAME in names) if match_count else 0


def read_uploads(files: Files) -> Download:
    """Return the latest attempt in `files` of each student whose attempts can be ordered."""
    # The keys are the user's and assignment's ids, and then the time as it is written.
    attempts_by_key: dict[tuple[str, str], dict[str, Files]] = defaultdict(dict)
    prefixes = {}
    unmatched_paths, uploads, notices = [], [], []
    for path, file in files.items():
        if (match := _PREFIX.match(path)) and (filename := path[match.end() :]):
            key = match["user"], match["assignment"]
            add_file(attempts_by_key[key].setdefault(match["time"], {}), filename, file)
            prefixes[key, match["time"]] = match
        elif path != _INDEX_FILENAME:
            unmatched_paths.append(path)
    for key, attempts in attempts_by_key.items():
        iso_times = {time: _parse_time(prefixes[key, time]) for time in attempts}
        latest_time = max(iso_times, key=iso_times.__getitem__)
        latest_prefix, latest_files = prefixes[key, latest_time], attempts[latest_time]
        person = _parse_person(latest_prefix)
        if len(iso_times) > 1 and not all(iso_times.values()):
            notices.append(
                f"{person.label} was not graded, because the dates of their attempts cannot be "
                f"put in order ({'; '.join(iso_times)}). Remove all but the latest."
            )
            continue
        upload = Upload(
            [person],
            latest_files,
            submitted_at=iso_times[latest_time],
            feedback_path=latest_prefix[0] + FEEDBACK_FILENAME,
        )
        uploads.append(upload)
        all_names = (name for attempt_files in attempts.values() for name in attempt_files)
        notices += describe_superseded_files(person, all_names, latest_files)
    return build_download(Lms.BRIGHTSPACE, uploads, unmatched_paths, notices)


def _parse_person(prefix: re.Match[str]) -> Person:
    """Return the student in `prefix`. Some sites put an SIS id or a username beside the name."""
    parts = prefix["person"].split(" - ")
    identifiers = list(filter(_IDENTIFIER.fullmatch, parts))
    if len(identifiers) == len(parts):
        identifiers = []
    return Person(
        prefix["user"],
        " - ".join(part for part in parts if part not in identifiers),
        sis_id=next((part for part in identifiers if not part.islower()), ""),
        login=next((part for part in identifiers if part.islower()), ""),
    )


def _parse_time(prefix: re.Match[str]) -> str:
    """Return the time in `prefix` in ISO 8601, or "" unless its month is named in English.

    A date such as 01.02.2025 could be either of two days.
    """
    hour = int(prefix["hour"])
    if prefix["meridiem"]:
        hour = hour % 12 + 12 * (prefix["meridiem"] in "Pp")
    try:
        (month,) = re.findall(r"[^\W\d]+", prefix["date"].lower())
        day, year = map(int, re.findall(r"\d+", prefix["date"]))
        time = datetime(year, _MONTHS.index(month[:3]) + 1, day, hour, int(prefix["minute"]))
    except (ValueError, OverflowError):
        return ""
    return time.isoformat()
