"""Times as people in the course's time zone type and read them.

A deadline that is typed as 23:59 includes 23:59:59, so it is stored as the end of that minute.
"""

from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from grader.errors import InvalidRequestError

_MINUTE_SECONDS = 60
_DATE_LENGTH = len("2000-01-01")


@cache
def list_time_zone_names() -> list[str]:
    return sorted(available_timezones() - {"localtime"})


def parse_time_zone(name: str) -> ZoneInfo:
    """Return the time zone `name`. Raise InvalidRequestError if there is none."""
    if name not in list_time_zone_names():
        raise InvalidRequestError(
            f"There is no time zone `{name[:60]}`. Give one such as Europe/Paris."
        )
    return ZoneInfo(name)


def parse_time(text: str, zone: ZoneInfo) -> float | None:
    """Return the time that `text` names in `zone`, or None if `text` is blank.

    Raise InvalidRequestError unless it is a date and a time that occurs exactly once.
    """
    text = text.strip()
    if not text:
        return None
    try:
        local = datetime.fromisoformat(text)
    except ValueError:
        local = None
    if local is None or not 2000 <= local.year < 3000 or len(text) <= _DATE_LENGTH:
        raise InvalidRequestError(
            f"`{text[:40]}` is not a date and a time. Write it as 2027-03-01 17:00."
        )
    local = local.replace(tzinfo=local.tzinfo or zone)
    if local.replace(fold=0).timestamp() != local.replace(fold=1).timestamp():
        raise InvalidRequestError(
            f"The clocks change around {local:%Y-%m-%d %H:%M} in {zone.key}, so that time comes "
            "twice or never. Choose another."
        )
    return local.timestamp()


def parse_deadline(text: str, zone: ZoneInfo) -> float | None:
    """Return the end of the minute that `text` names in `zone`, or None if `text` is blank."""
    time = parse_time(text, zone)
    return None if time is None else (time // _MINUTE_SECONDS + 1) * _MINUTE_SECONDS


def format_time_input(time: float | None, zone: ZoneInfo) -> str:
    """Return `time` in `zone` as the value of a `datetime-local` input."""
    return "" if time is None else f"{datetime.fromtimestamp(time, zone):%Y-%m-%dT%H:%M}"


def format_deadline_input(deadline: float | None, zone: ZoneInfo) -> str:
    """Return the last minute before `deadline` in `zone` as the value of such an input."""
    return "" if deadline is None else format_time_input(_get_last_moment(deadline), zone)


def format_time(time: float | str, zone: ZoneInfo) -> str:
    """Return `time` in `zone` for reading. Text that is not ISO 8601 with an offset is kept."""
    if isinstance(time, str):
        try:
            parsed = datetime.fromisoformat(time)
        except ValueError:
            return time
        if parsed.tzinfo is None:
            return time
        time = parsed.timestamp()
    local = datetime.fromtimestamp(time, zone)
    return f"{local:%a} {local.day} {local:%b %Y, %H:%M %Z}"


def format_deadline(deadline: float, zone: ZoneInfo) -> str:
    """Return the last minute before `deadline` in `zone`, for reading."""
    return format_time(_get_last_moment(deadline), zone)


def _get_last_moment(deadline: float) -> float:
    return deadline - 0.001
