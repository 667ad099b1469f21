"""Authenticate each request, and sign users in and out. Services check rights by section."""

from flask import Blueprint, g, redirect, request, session
from werkzeug import Response
from werkzeug.exceptions import Forbidden, Unauthorized

from grader.services.course import load_course_settings
from grader.services.sessions import (
    end_session,
    find_link_owner,
    find_signed_in_user,
    start_session,
)
from grader.services.transaction import Transaction
from grader.web.context import get_base_url, get_runtime

blueprint = Blueprint("auth", __name__)

# Every other endpoint needs a session.
PUBLIC_BLUEPRINT = "lti"
_PUBLIC_ENDPOINTS = {"static", "favicon", "auth.follow_link"}


def authenticate_request() -> None:
    """Identify the user, and refuse a request that needs a session or a staff role and lacks it."""
    if request.endpoint in _PUBLIC_ENDPOINTS or request.blueprint == PUBLIC_BLUEPRINT:
        return
    with get_runtime().offering.begin_read() as transaction:
        user = find_signed_in_user(transaction, session.get("token", ""))
        g.course_settings = load_course_settings(transaction)
    if user is None:
        raise Unauthorized("Open the assignment from your LMS, or use your personal link.")
    g.signed_in_user = user
    if request.path.startswith("/staff") and not user.actor.is_staff:
        raise Forbidden("This page is for staff.")
    if request.method not in ("GET", "HEAD"):
        refuse_cross_site_request()


def refuse_cross_site_request() -> None:
    """Raise Forbidden if the browser says that another site sent this request."""
    fetch_site = request.headers.get("Sec-Fetch-Site")
    if fetch_site is None:
        own_origins = None, get_base_url(), f"{request.scheme}://{request.host}"
        is_same_origin = request.headers.get("Origin") in own_origins
    else:
        is_same_origin = fetch_site == "same-origin"
    if not is_same_origin:
        raise Forbidden("This was sent from another site, so it was refused.")


def sign_in(transaction: Transaction, user_id: int, lti_context_id: int | None = None) -> None:
    """Replace this browser's session by one for `user_id`, launched from `lti_context_id`."""
    token = start_session(transaction, user_id, lti_context_id)
    end_session(transaction, session.get("token", ""))
    # The same user keeps their CSRF secret, so that forms in their other tabs stay valid.
    if session.get("user_id") != user_id:
        session.clear()
    session.update(token=token, user_id=user_id)


@blueprint.get("/link/<token>")
def follow_link(token: str) -> Response:
    with get_runtime().offering.begin_write() as transaction:
        sign_in(transaction, find_link_owner(transaction, token))
    return redirect("/", 303)


@blueprint.post("/sign-out")
def sign_out() -> Response:
    with get_runtime().offering.begin_write() as transaction:
        end_session(transaction, session["token"])
    session.clear()
    return redirect("/", 303)
