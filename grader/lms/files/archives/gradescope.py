"""Gradescope: a directory per submission, and one YAML file that says whose each is."""

import re
from collections import Counter, defaultdict
from collections.abc import Set
from typing import Any

from grader.engine.submission.files import Files
from grader.errors import GraderError
from grader.lms.files.archives.ruby_yaml import load_ruby_yaml
from grader.lms.files.archives.uploads import Download, Upload, build_download
from grader.model.lms import Lms
from grader.model.people import Person

METADATA_FILENAME = "submission_metadata.yml"
_ROUNDING_TOLERANCE = 0.0051  # between a total and the autograder's score
_MAX_MANUAL_POINTS = 1e6
_SUBMISSION_NAME = re.compile(r"submission_[0-9]+|[0-9]+\.pdf")
_TIME = re.compile(r"(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d)(?:\.\d+)? ?(Z|[-+]\d\d:\d\d)?")


def count_matches(names: Set[str]) -> int:
    """Return how many of `names` are in Gradescope's layout. That needs its metadata file."""
    if METADATA_FILENAME not in names:
        return 0
    submission_count = sum(bool(_SUBMISSION_NAME.fullmatch(name)) for name in names)
    return submission_count + 1 if submission_count or len(names) == 1 else 0


def read_uploads(files: Files) -> Download:
    """Return each student's latest upload in `files`. Raise GraderError for invalid metadata."""
    metadata_file = files.get(METADATA_FILENAME)
    metadata = load_ruby_yaml(metadata_file, METADATA_FILENAME) if metadata_file else None
    if not isinstance(metadata, dict):
        raise GraderError(f"{METADATA_FILENAME} does not list submissions. Export them again.")
    files_by_key: dict[str, Files] = defaultdict(dict)
    for path, file in files.items():
        key, _, inner_path = path.partition("/")
        files_by_key[key][inner_path or key] = file
    del files_by_key[METADATA_FILENAME]

    uploads, notices = [], []
    for key, entry in metadata.items():
        submitters = _get_field(entry, "submitters")
        people = list(map(_parse_person, submitters)) if isinstance(submitters, list) else []
        submission_files = files_by_key.pop(key, {})
        if not people or not all(person.id for person in people):
            notices.append(
                f"{METADATA_FILENAME} does not say who sent {key}, so it was not graded."
            )
            continue
        if not submission_files:
            notices.append(f"{key}, from {people[0].label}, has no files in the download.")
        results = _get_field(entry, "results")
        upload = Upload(
            people,
            submission_files,
            submitted_at=_parse_time(_get_field(entry, "created_at")),
            stored_results=results if isinstance(results, dict) else None,
            manual_points=_compute_manual_points(entry, results),
        )
        uploads.append(upload)
    uploads, duplicate_notices = _select_latest_uploads(uploads)
    return build_download(Lms.GRADESCOPE, uploads, files_by_key, notices + duplicate_notices)


def _select_latest_uploads(uploads: list[Upload]) -> tuple[list[Upload], list[str]]:
    """Return `uploads` with each person only in their latest, and a notice for each other one.

    People who typed the same SIS id are identified by their emails.
    """
    all_people = {person for upload in uploads for person in upload.people}
    id_counts = Counter(person.id for person in all_people)
    seen_people = set()
    latest_uploads, notices = [], []
    for upload in sorted(uploads, key=lambda upload: upload.submitted_at, reverse=True):
        people = []
        for person in dict.fromkeys(upload.people):
            if person in seen_people:
                notices.append(f"{person.label} is in several submissions; the latest counts.")
            elif id_counts[person.id] > 1 and person.email:
                people.append(person._replace(id=person.email))
            else:
                people.append(person)
            seen_people.add(person)
        if people:
            latest_uploads.append(upload._replace(people=people))
    return latest_uploads, notices


def _compute_manual_points(entry: Any, results: Any) -> float | None:
    """Return the total in `entry` less the autograder's score in `results`; None if unknown."""
    try:
        difference = _parse_score(entry) - _parse_score(results)
    except ValueError:
        return None
    if not abs(difference) <= _MAX_MANUAL_POINTS:  # also if it is NaN
        return None
    return round(difference, 4) if abs(difference) > _ROUNDING_TOLERANCE else 0.0


def _parse_score(mapping: Any) -> float:
    """Return the score in `mapping`, or raise ValueError. A BigDecimal is written `18:0.75e1`."""
    return float(str(_get_field(mapping, "score")).rpartition(":")[2])


def _get_field(mapping: Any, key: str) -> Any:
    """Return the value of `key` in `mapping`, or None. Most keys are Ruby symbols, as in `:key`."""
    return mapping.get(f":{key}", mapping.get(key)) if isinstance(mapping, dict) else None


def _parse_person(submitter: Any) -> Person:
    """Return the person in `submitter`. Their id is "" if it has no SIS id, email or name."""
    values = (_get_field(submitter, key) for key in ("name", "sid", "email"))
    name, sis_id, email = (
        str(value).strip() if isinstance(value, str | int) else "" for value in values
    )
    return Person(sis_id or email or name, name, sis_id=sis_id, email=email)


def _parse_time(value: Any) -> str:
    """Return Ruby's time `value` in ISO 8601, or "" if it is not one."""
    match = _TIME.fullmatch(value) if isinstance(value, str) else None
    return f"{match[1]}T{match[2]}{(match[3] or '').replace('Z', '+00:00')}" if match else ""
