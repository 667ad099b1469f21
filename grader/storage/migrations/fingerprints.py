"""Recognize assignments and submissions by the digests that release 0.1.0 computed."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace

from grader.course.loader import AssignmentFiles
from grader.engine.submission.files import Files
from grader.engine.submission.upload import unpack_files
from grader.errors import InvalidSubmissionError
from grader.model.results import GradingResult


def compute_legacy_fingerprint(files: AssignmentFiles) -> str:
    """Return the legacy fingerprint of `files`: a digest of every byte of specs and solutions."""
    specs = [files.course.file, files.file, *(exercise.file for exercise in files.exercises)]
    paths = [spec.path for spec in specs] + sorted(files.solutions_directory.glob("*.py"))
    parts = [str(files.course.spec.seed).encode(), *(path.read_bytes() for path in paths)]
    return hashlib.sha256(b"\0".join(parts).replace(b"\r\n", b"\n")).hexdigest()[:16]


def compute_legacy_submission_hash(files: Files) -> str:
    """Return the legacy hash of the submission `files`, or "" if they cannot be unpacked.

    Unlike the current hash, it covers the file names.
    """
    digest = hashlib.sha256()
    try:
        for name, data in sorted(unpack_files(files)[0].items()):
            digest.update(f"{name}\0{len(data)}\0".encode(errors="replace") + data)
    except InvalidSubmissionError:
        return ""
    return digest.hexdigest()


def upgrade_result(result: GradingResult, fingerprints: Mapping[str, str]) -> GradingResult:
    """Return `result` with its current fingerprint. `fingerprints` maps legacy to current ones."""
    if result.fingerprint not in fingerprints:
        return result
    return replace(result, fingerprint=fingerprints[result.fingerprint])
