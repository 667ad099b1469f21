"""The dates of a link: the custom parameters that request them, and their parsing."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Annotated

import msgspec

from grader.model.policy import Dates

# Canvas and Blackboard expand these to the dates of whoever launches.
DATE_PARAMETERS = {
    "opens_at": "$ResourceLink.available.startDateTime",
    "due_at": "$ResourceLink.submission.endDateTime",
    "closes_at": "$ResourceLink.available.endDateTime",
}
_AwareDatetime = Annotated[datetime, msgspec.Meta(tz=True)]
_VALID_YEARS = range(2000, 3000)


def parse_dates(values: Mapping[str, object]) -> Dates:
    """Return the dates in `values`, whose keys are those of DATE_PARAMETERS.

    One that is unset, unexpanded or without a UTC offset is None. An LMS's deadline includes its
    second, so the end of that second is returned.
    """
    opens_at, due_at, closes_at = (_parse_second(values.get(name)) for name in DATE_PARAMETERS)
    return Dates(opens_at, due_at and due_at + 1, closes_at and closes_at + 1)


def _parse_second(value: object) -> float | None:
    """Return the Unix time of the RFC 3339 text `value`, rounded down, or None if it is not one."""
    with suppress(msgspec.ValidationError):
        time: datetime = msgspec.convert(value, _AwareDatetime)
        if time.year in _VALID_YEARS:
            return time.timestamp() // 1
    return None
