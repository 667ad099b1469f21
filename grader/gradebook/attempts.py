"""Number a student's attempts, and select the one that counts."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from grader.model.attempts import Attempt
from grader.model.overrides import Override, OverrideAction


def deduplicate_attempts(attempts: Sequence[Attempt]) -> tuple[Attempt, ...]:
    """Return one attempt for each digest in `attempts`, in order of first arrival.

    Of equal submissions, the one that has the LMS's lateness and time is kept, or else the later
    one, with the highest of their ranks. Work that is submitted again late stays as it was.
    """
    by_digest: dict[str, Attempt] = {}
    for attempt in attempts:
        earlier = by_digest.get(attempt.digest)
        if earlier is None:
            by_digest[attempt.digest] = attempt
        elif attempt.late_credit is not None or earlier.late_credit is not None:
            by_digest[attempt.digest] = min(earlier, attempt, key=_get_arrival_order)
        else:
            preferred = max(attempt, earlier, key=_get_detail_rank)
            by_digest[attempt.digest] = replace(preferred, rank=max(earlier.rank, attempt.rank))
    return tuple(by_digest.values())


def select_latest_attempt(
    attempts: Sequence[Attempt], overrides: Iterable[Override] = ()
) -> Attempt | None:
    """Return the attempt that `overrides` choose, or else the latest of `attempts` with a total."""
    chosen_digests = get_chosen_digests(overrides)

    def get_priority(attempt: Attempt) -> tuple[bool, bool, int, int]:
        has_total = attempt.result.failure_cause is None
        return attempt.digest in chosen_digests, has_total, attempt.rank, attempt.id

    return max(attempts, key=get_priority, default=None)


def get_chosen_digests(overrides: Iterable[Override]) -> set[str]:
    """Return the digests of the submissions that `use_attempt` entries in `overrides` choose."""
    return {
        override.submission_digest
        for override in overrides
        if override.action is OverrideAction.USE_ATTEMPT
    }


def _get_arrival_order(attempt: Attempt) -> tuple[bool, float]:
    return attempt.result.failure_cause is not None, attempt.received_at or 0


def _get_detail_rank(attempt: Attempt) -> tuple[bool, bool, bool]:
    has_total = attempt.result.failure_cause is None
    return has_total, attempt.is_late is not None, bool(attempt.submitted_at)
