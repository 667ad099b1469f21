"""Decide whether imported work is a new attempt, and how it ranks among a student's attempts."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime

from grader.model.attempts import Attempt


def find_equal_attempts(
    attempts: Sequence[Attempt], files_digest: str, submission_hashes: Collection[str]
) -> list[Attempt]:
    """Return those of `attempts` that are the work with `files_digest` or `submission_hashes`."""
    for match in reversed(attempts):
        submission_hash = match.result.submission_hash
        has_equal_hash = bool(submission_hash) and submission_hash in submission_hashes
        if has_equal_hash or match.files_digest == files_digest:
            return [attempt for attempt in attempts if attempt.digest == match.digest]
    return []


def rank_attempt(
    new: Attempt,
    stored: Sequence[Attempt],
    equal: Sequence[Attempt],
    next_rank: int,
    *,
    is_single_submission: bool,
) -> int:
    """Return the rank of `new` among a student's `stored` attempts. `next_rank` makes it count.

    `equal` are the stored attempts with the same work. Work that came before keeps its rank, so an
    old download undoes no newer one. New work that staff grade alone (`is_single_submission`) is
    meant to count, whatever number its file's name has.
    """
    compared = replace(new, lms_attempt_number=0) if is_single_submission and not equal else new
    is_older = any(is_submitted_before(compared, attempt) for attempt in stored)
    if not equal:
        return 0 if is_older else next_rank
    latest = max(stored, key=lambda attempt: attempt.rank)
    # The path that held the latest attempt holds this work again, or the LMS received it anew.
    is_resubmitted = latest.source_path == new.source_path or any(
        is_submitted_before(attempt, new) for attempt in equal
    )
    if is_resubmitted and not is_older and latest not in equal:
        return next_rank
    return max(attempt.rank for attempt in equal)


def merge_attempt_details(new: Attempt, stored: Attempt) -> Attempt:
    """Return `new` with the details that only `stored`, the same work by the same route, has."""
    if is_submitted_before(new, stored):
        return replace(
            stored,
            result=new.result,
            rank=new.rank,
            files_digest=new.files_digest,
        )
    return replace(
        new,
        is_late=stored.is_late if new.is_late is None else new.is_late,
        is_manual_grading_done=new.is_manual_grading_done or stored.is_manual_grading_done,
    )


def is_submitted_before(first: Attempt, second: Attempt) -> bool:
    """Return whether their LMS's own times or numbers put `first` before `second`."""
    if first.lms is not second.lms:
        return False
    if first.submitted_at and second.submitted_at:
        try:
            return _parse_timestamp(first.submitted_at) < _parse_timestamp(second.submitted_at)
        except (ValueError, OverflowError, OSError):
            return first.submitted_at < second.submitted_at
    # Canvas numbers files, and a student can submit one that they stored there long ago.
    is_later = first.is_late and second.is_late is False
    return not is_later and 0 < first.lms_attempt_number < second.lms_attempt_number


def _parse_timestamp(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()
