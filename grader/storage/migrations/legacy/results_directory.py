"""Read an output directory that has a results.json but no record, as release 0.1.0 left it."""

import shutil
from pathlib import Path
from typing import Any
from zlib import crc32

from grader.model.lms import Lms
from grader.model.people import Identity, Person
from grader.model.results import Subtotal
from grader.storage.migrations.legacy import rows
from grader.storage.migrations.legacy.record import GRADEBOOK_DESTINATION, LegacyRecord
from grader.storage.migrations.results_json import parse_legacy_result, read_results_document

RESULTS_FILENAME = "results.json"
STAGING_DIRECTORY = ".grader-complete"
FEEDBACK_DIRECTORY = "feedback"
_REMOVAL_SUFFIX = ".remove"


def add_results_json(record: LegacyRecord) -> None:
    """Add to `record` the results.json in its directory, if there is one.

    Each result becomes an attempt with no stored files. Overrides are read from overrides.yaml, as
    in any run. Raise GraderError if results.json is damaged.
    """
    _commit_staged_files(record.directory)
    path = record.directory / RESULTS_FILENAME
    if not path.exists():
        return
    document = read_results_document(path)
    record.snapshot = rows.LegacySnapshot(
        slug=document["assignment"],
        title=document["title"],
        course_title=document["course"],
        mastery_threshold=document["mastery"],
        outcomes=document["outcomes"],
        competencies=document["competencies"],
        grades=[_add_student(record, Lms(document["lms"]), item) for item in document["results"]],
    )
    checksums = document["files"] | {RESULTS_FILENAME: crc32(path.read_bytes())}
    existing_pages = {
        f"{FEEDBACK_DIRECTORY}/{page.name}"
        for page in record.directory.glob(f"{FEEDBACK_DIRECTORY}/*")
        if page.is_file()
    }
    listed_pages = (result.get("page", "") for result in document["results"])
    record.manifest = rows.LegacyManifest(
        checksums={name: [checksum] for name, checksum in checksums.items()},
        pages={page: "" for page in listed_pages if page in existing_pages},
    )


def _add_student(record: LegacyRecord, lms: Lms, result_json: Any) -> rows.LegacyGrade:
    """Add the student of `result_json`, whose id is from `lms`, to `record`; return their grade."""
    details = (result_json.get(key, "") for key in ("name", "sis_id", "login", "email"))
    identity = Identity(lms, Person(result_json["student"], *details))
    digest = result_json.get("submission_hash") or "unknown"
    before_overrides = result_json.get("before_override", result_json)
    record.submitters.append(rows.LegacySubmitter(identity, (0,)))
    attempt = rows.LegacyAttempt(
        submitter_key=identity.key,
        lms=lms,
        result=parse_legacy_result(before_overrides),
        digest=digest,
        rank=1,
        is_late=result_json.get("late"),
        submitted_at=result_json.get("submitted", ""),
    )
    record.attempts.append(attempt)
    # Either total may be in the LMS's gradebook, and must be recognized there as the grader's.
    fractions = tuple(
        totals["score"] / (totals["max_score"] or 1)
        for totals in (before_overrides, result_json)
        if totals["score"] is not None
    )
    sent_scores = record.sent_scores.setdefault(GRADEBOOK_DESTINATION, {})
    sent_scores[identity.key] = rows.LegacySentScores(fractions=fractions)
    is_set_by_hand = "override" in result_json
    subtotals = {} if is_set_by_hand else result_json["outcomes"] | result_json["competencies"]
    return rows.LegacyGrade(
        student_keys=[identity.key],
        score=result_json["score"],
        max_score=result_json["max_score"],
        exercise_scores={item["id"]: item["score"] for item in result_json["exercises"]},
        subtotals={
            tag: Subtotal(item["score"], item["max_score"]) for tag, item in subtotals.items()
        },
        is_set_by_hand=is_set_by_hand,
        digest=digest,
    )


def _commit_staged_files(output_directory: Path) -> None:
    """Move into `output_directory` the files that an interrupted run of 0.1.0 had staged there."""
    staging_directory = output_directory / STAGING_DIRECTORY
    if not staging_directory.is_dir():
        return
    for staged_path in sorted(staging_directory.glob("[!.]*")):
        target = output_directory / staged_path.name.removesuffix(_REMOVAL_SUFFIX)
        if staged_path.suffix == _REMOVAL_SUFFIX:
            target.unlink(missing_ok=True)
            continue
        if target.is_dir():
            shutil.rmtree(target)
        staged_path.replace(target)
    shutil.rmtree(staging_directory)
