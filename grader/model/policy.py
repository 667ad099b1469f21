"""When an assignment accepts submissions, how many, which attempt counts, and for what credit.

The policy affects no attempt's result, so it is stored in the record and not in the fingerprint.
Times are Unix timestamps.
"""

from dataclasses import dataclass, replace
from enum import Enum
from math import inf
from typing import NamedTuple

_MINUTE_SECONDS = 60
_HOUR_SECONDS = 3600
_DAY_SECONDS = 86400


class AttemptSelection(Enum):
    LAST = "last"
    BEST = "best"


class Dates(NamedTuple):
    """The dates of a section or a student. None inherits the value of the wider scope."""

    opens_at: float | None = None
    due_at: float | None = None
    closes_at: float | None = None


class LatePeriod(NamedTuple):
    ends_at: float | None  # None if the assignment has no closing time
    percentage: float  # of the score that a submission in this period keeps


@dataclass(frozen=True)
class Extension:
    """One student's later deadline, additional attempts or additional time in one assignment."""

    closes_at: float | None = None  # a submission before this is accepted, and is not late
    extra_attempts: int = 0
    author: str = ""
    extra_minutes: int = 0  # added to a time limit


@dataclass(frozen=True)
class Accommodation:
    """One student's additional time in every assignment."""

    time_factor: float = 1.0  # multiplies a time limit
    extra_days: int = 0  # added to the dates of an assignment that has no time limit
    author: str = ""


@dataclass(frozen=True)
class SubmissionPolicy:
    """Students cannot see the assignment until `opens_at` is set and has passed.

    Submissions are accepted until `ends_at`, and are late from `due_at` on. Withheld scores and
    keys are shown from `releases_at` on.
    """

    opens_at: float | None = None
    closes_at: float | None = None
    max_attempts: int | None = None
    attempt_selection: AttemptSelection = AttemptSelection.LAST
    show_keys: bool = False
    due_at: float | None = None  # None if no submission is late
    # The credit in each `late_period_hours` after `due_at`. The last value lasts until closing.
    late_percentages: tuple[float, ...] = ()
    late_period_hours: int = 24
    time_limit_minutes: float | None = None
    allow_runs: bool = True  # of one exercise on its practice cases
    release_per_student: bool = False  # do not wait for `last_closes_at`
    last_closes_at: float | None = None  # the latest `closes_at` of any student; it may be inf
    started_at: float | None = None  # when the student started the clock of the time limit

    @property
    def needs_start(self) -> bool:
        """Whether there is a time limit, and the student has not started its clock."""
        return self.time_limit_minutes is not None and self.started_at is None

    @property
    def ends_at(self) -> float | None:
        """The closing time, or the end of the student's time limit if that is earlier."""
        if self.time_limit_minutes is None or self.started_at is None:
            return self.closes_at
        limit_ends_at = self.started_at + self.time_limit_minutes * _MINUTE_SECONDS
        return min(limit_ends_at, self.closes_at or inf)

    @property
    def releases_at(self) -> float | None:
        """When withheld scores and keys are shown, or None if that is not scheduled."""
        if self.closes_at is None or self.release_per_student:
            return self.closes_at
        releases_at = max(self.closes_at, self.last_closes_at or 0)
        return None if releases_at == inf else releases_at

    @property
    def late_periods(self) -> list[LatePeriod]:
        """The periods from `due_at` to `closes_at`, in order, each with its credit."""
        if self.due_at is None or self.has_closed(self.due_at):
            return []
        *percentages, last_percentage = self.late_percentages or (100.0,)
        periods: list[LatePeriod] = []
        for number, percentage in enumerate(percentages, 1):
            ends_at = self.due_at + number * self.late_period_hours * _HOUR_SECONDS
            if self.has_closed(ends_at):
                return [*periods, LatePeriod(self.closes_at, percentage)]
            periods.append(LatePeriod(ends_at, percentage))
        return [*periods, LatePeriod(self.closes_at, last_percentage)]

    def has_opened(self, now: float) -> bool:
        return _has_passed(self.opens_at, now)

    def has_closed(self, now: float) -> bool:
        return _has_passed(self.closes_at, now)

    def has_ended(self, now: float) -> bool:
        """Return whether a submission at `now` is past the closing time or the time limit."""
        return _has_passed(self.ends_at, now)

    def is_released(self, now: float) -> bool:
        """Return whether the student may see withheld scores at `now`."""
        return _has_passed(self.releases_at, now)

    def is_late(self, time: float) -> bool:
        return _has_passed(self.due_at, time)

    def get_credit(self, time: float) -> float:
        """Return the fraction of its score that a submission at `time` keeps."""
        if self.due_at is None or time < self.due_at or not self.late_percentages:
            return 1.0
        index = int((time - self.due_at) // (self.late_period_hours * _HOUR_SECONDS))
        return self.late_percentages[min(index, len(self.late_percentages) - 1)] / 100

    def get_next_deadline(self, time: float) -> float | None:
        """Return the first time after `time` at which credit falls, or else `ends_at`."""
        if not self.late_periods:
            return self.ends_at
        deadlines = [self.due_at, *(period.ends_at for period in self.late_periods)]
        later = (item for item in deadlines if item and time < item and not self.has_ended(item))
        return next(later, self.ends_at)

    def apply_dates(self, dates: Dates) -> "SubmissionPolicy":
        """Return this policy with each value that `dates` sets.

        `due_at` is inherited only with `closes_at`, so that a later closing time alone makes no
        submission late. The result never closes before it is due.
        """
        due_at, closes_at = dates.due_at, dates.closes_at
        if closes_at is None:
            due_at, closes_at = due_at or self.due_at, self.closes_at
        return replace(
            self,
            opens_at=dates.opens_at or self.opens_at,
            due_at=due_at,
            closes_at=closes_at and max(closes_at, due_at or 0),
        )

    def apply_accommodation(self, accommodation: Accommodation) -> "SubmissionPolicy":
        """Return this policy with the longer time limit, or else the days, of `accommodation`."""
        if self.time_limit_minutes is None:
            return self._shift_deadlines(accommodation.extra_days * _DAY_SECONDS)
        return self._add_minutes(self.time_limit_minutes * (accommodation.time_factor - 1))

    def apply_extension(self, extension: Extension | None) -> "SubmissionPolicy":
        """Return this policy with `extension` applied, which makes no deadline earlier."""
        if not extension:
            return self
        policy = self._add_minutes(extension.extra_minutes)
        return replace(
            policy,
            due_at=policy.due_at and max(policy.due_at, extension.closes_at or 0),
            closes_at=policy.closes_at and max(policy.closes_at, extension.closes_at or 0),
            max_attempts=self.max_attempts and self.max_attempts + extension.extra_attempts,
        )

    def _add_minutes(self, minutes: float) -> "SubmissionPolicy":
        """Return this policy with `minutes` added to its time limit, if any, and to its dates."""
        if self.time_limit_minutes is None:
            return self
        policy = self._shift_deadlines(round(minutes * _MINUTE_SECONDS, 3))
        return replace(policy, time_limit_minutes=round(self.time_limit_minutes + minutes, 4))

    def _shift_deadlines(self, seconds: float) -> "SubmissionPolicy":
        return replace(
            self,
            due_at=self.due_at and self.due_at + seconds,
            closes_at=self.closes_at and self.closes_at + seconds,
        )


def _has_passed(time: float | None, now: float) -> bool:
    return time is not None and time <= now
