"""Limits on how often one student may send requests. Floods from others are left to the proxy."""

from flask_limiter import Limiter

from grader.web.context import get_actor


def _get_user_key() -> str:
    return str(get_actor().user_id)


def is_exempt_from_limits() -> bool:
    """Return whether the current request is from staff, or from nobody who is signed in."""
    actor = get_actor()
    return actor.is_staff or actor.user_id is None


limiter = Limiter(
    _get_user_key,
    application_limits=["100 per 10 seconds"],
    application_limits_exempt_when=is_exempt_from_limits,
    storage_uri="memory://",
    strategy="moving-window",
)
