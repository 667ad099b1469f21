"""What a view can ask about the service and the current request."""

from contextlib import AbstractContextManager

from flask import current_app, g

from grader.services.actors import Actor
from grader.services.course import CourseSettings, load_course_settings
from grader.services.runtime import ServiceRuntime
from grader.services.sessions import SignedInUser
from grader.services.transaction import Transaction

MAX_REQUEST_BYTES = 20 * 2**20
_ANONYMOUS_ACTOR = Actor("")


def get_runtime() -> ServiceRuntime:
    """Return the service's runtime, or that of the past term which this request reads."""
    runtime: ServiceRuntime = g.get("runtime") or current_app.extensions["runtime"]
    return runtime


def get_base_url() -> str:
    """Return the URL at which people reach the service. It is never taken from a request."""
    return str(current_app.config["BASE_URL"])


def get_signed_in_user() -> SignedInUser | None:
    user: SignedInUser | None = g.get("signed_in_user")
    return user


def get_actor() -> Actor:
    """Return the signed-in user, or an actor with no role."""
    user = get_signed_in_user()
    return user.actor if user else _ANONYMOUS_ACTOR


def get_course_settings() -> CourseSettings:
    if "course_settings" not in g:
        with begin_read() as transaction:
            g.course_settings = load_course_settings(transaction)
    settings: CourseSettings = g.course_settings
    return settings


def begin_read() -> AbstractContextManager[Transaction]:
    """Return a read transaction for the current actor."""
    return get_runtime().offering.begin_read(get_actor())
