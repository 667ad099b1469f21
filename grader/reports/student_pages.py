"""The two pages of each student in an output directory: their paths, and digests of their input."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from zlib import crc32

from grader import __version__
from grader.model.assignment import Assignment, serialize_assignment
from grader.model.grades import Grade
from grader.model.results import ExerciseResult, GradingResult
from grader.util.json_bytes import encode_json

FEEDBACK_DIRECTORY = "feedback"

_RESERVED_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.I)
_MAX_STEM_LENGTH = 50
_DIGEST_LENGTH = 16


class PagePathAllocator:
    """Gives each student a feedback page whose name is safe and unique on every file system."""

    def __init__(self, reserved_filenames: Iterable[str]) -> None:
        """No page gets one of `reserved_filenames`, in any letter case."""
        self._used_filenames = {filename.casefold() for filename in reserved_filenames}

    def allocate_path(self, display_id: str) -> str:
        """Return a new page's path, which is named `display_id` if that is possible."""
        stem = re.sub(r"^[.-]|[^\w.@ -]", "_", display_id)[:_MAX_STEM_LENGTH]
        if stem != display_id or self._is_used(stem) or _RESERVED_ON_WINDOWS.match(stem):
            checksum = crc32(display_id.encode(errors="surrogatepass"))
            stem = f"{stem.replace('.', '_')}-{checksum:08x}"
        while self._is_used(stem):
            stem += "_"
        self._used_filenames.add(f"{stem}.html".casefold())
        return f"{FEEDBACK_DIRECTORY}/{stem}.html"

    def _is_used(self, stem: str) -> bool:
        return f"{stem}.html".casefold() in self._used_filenames


class PageHasher:
    """Digests all that a page shows, so that an unchanged page is not rendered again."""

    def __init__(self, versions: Iterable[Assignment], show_keys: bool) -> None:
        # A page shows a case or a known mistake only as a part of a result's feedback.
        serialized_versions = [
            serialize_assignment(
                replace(version, exercises=[item.strip_cases() for item in version.exercises])
            )
            for version in versions
        ]
        common_text = f"{__version__} {show_keys} {serialized_versions}"
        self._common_hash = hashlib.sha256(common_text.encode())

    def compute_digests(self, grade: Grade) -> tuple[str, str]:
        """Return the digests of the feedback page and of the staff page for `grade`."""
        page_hash = self._common_hash.copy()
        feedback_input = (
            grade.person,
            _summarize_result(grade.result),
            grade.totals,
            grade.is_late,
            grade.attempt and grade.attempt.source,
            grade.applied_overrides,
        )
        page_hash.update(encode_json(feedback_input))
        feedback_digest = page_hash.hexdigest()[:_DIGEST_LENGTH]
        attempts = [
            (
                attempt.files_digest,
                attempt.submitted_at,
                attempt.is_late,
                attempt is grade.attempt or _summarize_result(attempt.result),
            )
            for attempt in grade.attempts
        ]
        page_hash.update(encode_json((attempts, grade.notices)))
        return feedback_digest, page_hash.hexdigest()[:_DIGEST_LENGTH]


def _summarize_result(result: GradingResult) -> tuple[GradingResult, list[str]]:
    """Return `result` without its exercises, and a digest of each of those."""
    return replace(result, exercises=()), list(map(_hash_exercise_result, result.exercises))


@lru_cache(maxsize=4096)
def _hash_exercise_result(result: ExerciseResult) -> str:
    return hashlib.sha256(encode_json(result)).hexdigest()[:24]
