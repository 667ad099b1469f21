"""The Flask application: its extensions, its security headers and its error pages."""

import hashlib
import logging
from base64 import b64encode
from datetime import timedelta
from functools import cache

from flask import Flask, request
from flask_limiter import RateLimitExceeded
from flask_wtf.csrf import CSRFError, CSRFProtect
from werkzeug import Response
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge
from werkzeug.routing import IntegerConverter

from grader.errors import GraderError, InvalidRequestError, NotFoundError, PermissionDeniedError
from grader.services.runtime import ServiceRuntime
from grader.services.sessions import SESSION_LIFETIME_SECONDS, get_or_create_secret_key
from grader.util.paths import TEMPLATE_DIRECTORY
from grader.util.templates import render_template
from grader.web import auth
from grader.web.context import MAX_REQUEST_BYTES, get_actor
from grader.web.pages import render_page
from grader.web.rate_limit import limiter
from grader.web.views import (
    answer_preview,
    assignments,
    gradebook,
    grades,
    lti,
    lti_settings,
    manual_grading,
    people,
    practice,
    regrade_requests,
    rosters,
    student_preview,
    student_runs,
    student_time,
    student_work,
    students,
    terms,
)

_VIEW_MODULES = (
    auth,
    answer_preview,
    assignments,
    gradebook,
    grades,
    lti,
    lti_settings,
    manual_grading,
    people,
    practice,
    regrade_requests,
    rosters,
    student_preview,
    student_runs,
    student_time,
    student_work,
    students,
    terms,
)
_MAX_TEXT_BYTES = 2**20
_TITLES_BY_STATUS = {
    400: "That did not work",
    401: "Please sign in",
    403: "Not allowed",
    404: "Not found",
    410: "Time is up",
    413: "Too large",
    429: "Too fast",
    500: "A fault of ours",
}
_logger = logging.getLogger(__name__)


class _RowIdConverter(IntegerConverter):
    """An integer in a URL. One that SQLite could not hold matches no route."""

    regex = r"[0-9]{1,18}"


def create_app(runtime: ServiceRuntime, base_url: str) -> Flask:
    """Return the application that serves `runtime` to people who reach it at `base_url`."""
    with runtime.offering.begin_write() as transaction:
        secret_key = get_or_create_secret_key(transaction)
    app = Flask(
        __name__, static_folder=TEMPLATE_DIRECTORY / "web/static", static_url_path="/static"
    )
    app.extensions["runtime"] = runtime
    app.url_map.converters["int"] = _RowIdConverter
    app.config.update(
        BASE_URL=base_url,
        SECRET_KEY=secret_key,
        # Cookies do not distinguish ports, so two services on one host need two names.
        SESSION_COOKIE_NAME=f"grader-{hashlib.sha256(secret_key.encode()).hexdigest()[:8]}",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=base_url.startswith("https:"),
        PERMANENT_SESSION_LIFETIME=timedelta(seconds=SESSION_LIFETIME_SECONDS),
        MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES,
        MAX_FORM_MEMORY_SIZE=_MAX_TEXT_BYTES,
        WTF_CSRF_TIME_LIMIT=None,  # a page may stay open for as long as its session
        WTF_CSRF_SSL_STRICT=False,  # a proxy can change Host; `auth` checks the origin
    )
    # These run in order: the rate limit needs the user, and no form is parsed for a stranger.
    app.before_request(auth.authenticate_request)
    limiter.init_app(app)
    CSRFProtect(app).exempt(lti.blueprint)
    for module in _VIEW_MODULES:
        app.register_blueprint(module.blueprint)
    app.add_url_rule("/favicon.ico", "favicon", lambda: ("", 204))
    app.register_error_handler(Exception, _render_error)
    app.after_request(_add_security_headers)
    return app


def _add_security_headers(response: Response) -> Response:
    policy = _build_content_security_policy()
    # An LMS frames the public pages, and receives their forms.
    if request.blueprint != auth.PUBLIC_BLUEPRINT:
        policy += "; frame-ancestors 'none'; form-action 'self'"
    response.headers["Content-Security-Policy"] = policy
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Referrer-Policy"] = "same-origin"
    if request.endpoint != "static":
        response.headers["Cache-Control"] = "no-store"
    return response


@cache
def _build_content_security_policy() -> str:
    """Return a policy that allows this service's files, and the reports' one inline script."""
    script = (TEMPLATE_DIRECTORY / "reports/staff.js").read_text("utf-8")
    script_hash = b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return (
        f"default-src 'none'; script-src 'self' 'sha256-{script_hash}'; "
        "style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
        "connect-src 'self'; base-uri 'none'"
    )


def _render_error(error: Exception) -> tuple[str, int, list[tuple[str, str]]]:
    """Return the page, status and headers that answer a request which raised `error`."""
    status, message = _describe_error(error)
    title = _TITLES_BY_STATUS.get(status, _TITLES_BY_STATUS[400])
    headers = error.get_headers() if isinstance(error, HTTPException) else []
    try:
        page = render_page("error", title=title, message=message)
    except GraderError:  # the navigation needs the database, which may be what failed
        page = render_template("web/bare_error.html.j2", title=title, message=message)
    return page, status, headers


def _describe_error(error: Exception) -> tuple[int, str]:
    """Return the HTTP status for `error`, and what the current user may be told about it."""
    match error:
        case RequestEntityTooLarge():
            file_mib, text_mib = MAX_REQUEST_BYTES // 2**20, _MAX_TEXT_BYTES // 2**20
            return 413, f"The limit is {file_mib} MiB for files, and {text_mib} MiB for text."
        case RateLimitExceeded():
            return 429, f"You are past the limit of {error.limit.limit}. Try again shortly."
        case CSRFError():
            return 403, "This form is not from your own page. Load the page again."
        case HTTPException():
            return error.code or 400, error.description or ""
        case PermissionDeniedError():
            return 403, str(error)
        case NotFoundError():
            return 404, str(error)
        case InvalidRequestError():
            return 400, str(error)
    _logger.error("%s %s failed.", request.method, request.url_rule, exc_info=error)
    # Another GraderError could quote the course's files, so only staff read it.
    if isinstance(error, GraderError) and get_actor().is_staff:
        return 500, str(error)
    return 500, (
        "This failed on our side, perhaps after your change was saved. Load the page to see. "
        "Sending the same form again is safe: it is never applied twice."
    )
