"""Format times, which are seconds since 1970 everywhere else."""

from datetime import datetime, timezone


def format_timestamp(time: float) -> str:
    """Return `time` in ISO 8601, in UTC, to the microsecond."""
    return datetime.fromtimestamp(time, timezone.utc).isoformat(timespec="microseconds")


def format_local_minute(time: float) -> str:
    """Return `time` in this machine's time zone, to the minute, with the offset from UTC."""
    return datetime.fromtimestamp(time).astimezone().isoformat(" ", "minutes")
