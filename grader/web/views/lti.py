"""The endpoints that an LMS uses. They need no session, and an LMS may show them in a frame."""

import secrets
from typing import Any

from flask import Blueprint, current_app, jsonify, make_response, redirect, request
from werkzeug import Response
from werkzeug.exceptions import Forbidden

from grader.errors import NotFoundError
from grader.lms.lti.deep_linking import DeepLinkingRequest, sign_deep_linking_response
from grader.lms.lti.keys import build_key_set
from grader.lms.lti.launch import Launch, MessageType, build_login_url, verify_launch
from grader.lms.lti.platform import LtiError, require_secure_url
from grader.lms.lti.tickets import TicketPurpose, read_ticket, sign_ticket
from grader.model.people import Role
from grader.services.access import load_actor
from grader.services.catalog import CourseAssignment
from grader.services.lms.lti_contexts import (
    get_or_create_context,
    list_link_choices,
    require_admitted_context,
)
from grader.services.lms.lti_launches import consume_nonce, enroll_launched_user, record_line_item
from grader.services.lms.lti_platforms import (
    accept_invitation,
    find_platform,
    get_or_create_signing_key,
    load_platforms,
)
from grader.services.terms.archive import list_past_terms
from grader.services.transaction import Transaction
from grader.web.auth import refuse_cross_site_request, sign_in
from grader.web.context import get_base_url, get_runtime
from grader.web.pages import render_page

blueprint = Blueprint("lti", __name__, url_prefix="/lti")

_LAUNCH_PATH = "/lti/launch"


@blueprint.get("/keys")
def get_key_set() -> Response:
    return jsonify(build_key_set(get_or_create_signing_key(get_runtime().offering)))


@blueprint.route("/login", methods=["GET", "POST"])
def start_login() -> Response:
    """Redirect to the platform, with a cookie that ties the launch to this browser."""
    values = request.values
    with get_runtime().offering.begin_read() as transaction:
        platform_id, platform = find_platform(
            transaction, values.get("iss", ""), values.get("client_id", "")
        )
    nonce = secrets.token_hex(16)
    state = _sign_ticket(TicketPurpose.LOGIN, nonce, platform_id)
    response = redirect(build_login_url(platform, values, _get_launch_url(), state, nonce), 302)
    is_secure = get_base_url().startswith("https:")
    response.set_cookie(
        _get_cookie_name(nonce),
        "1",
        max_age=TicketPurpose.LOGIN.lifetime_seconds,
        path=_LAUNCH_PATH,
        secure=is_secure,
        httponly=True,
        samesite="None" if is_secure else None,
    )
    return response


@blueprint.post("/launch")
def receive_launch() -> Response:
    try:
        context_id, launch = _verify_launch_request()
    except LtiError as error:
        message = f"This launch was refused. {error} Open the link in your LMS again."
        raise Forbidden(message) from None
    if launch.message_type is MessageType.DEEP_LINKING:
        response: Response = make_response(_render_choices(context_id, launch))
    else:
        response = _open_resource_link(context_id, launch)
    response.delete_cookie(_get_cookie_name(launch.nonce), path=_LAUNCH_PATH)
    return response


@blueprint.post("/continue")
def redeem_frame_ticket() -> Response:
    """Start the session of a framed launch, in a tab that can have cookies."""
    refuse_cross_site_request()
    try:
        nonce, user_id, context_id, path = _read_ticket(TicketPurpose.FRAME, "ticket")
        with get_runtime().offering.begin_write() as transaction:
            consume_nonce(transaction, nonce)
            require_admitted_context(transaction, context_id)
            sign_in(transaction, user_id, context_id)
    except LtiError as error:
        raise Forbidden(f"{error} Load the page in your LMS again.") from None
    return redirect(path, 303)


@blueprint.post("/select")
def select_assignment() -> str:
    """Return a page that posts the chosen link, signed just now, to the platform."""
    try:
        context_id, *fields = _read_ticket(TicketPurpose.DEEP_LINKING, "ticket")
    except LtiError as error:
        raise Forbidden(f"{error} Start again in your LMS.") from None
    offering, linking_request = get_runtime().offering, DeepLinkingRequest(*fields)
    with offering.begin_read() as transaction:
        platform = require_admitted_context(transaction, context_id)
        assignment = transaction.get_assignment(request.form.get("slug", "")).compiled
    signing_key = get_or_create_signing_key(offering)
    token = sign_deep_linking_response(
        signing_key, platform, linking_request, assignment, _get_launch_url()
    )
    return render_page("lti_return", url=linking_request.return_url, token=token)


@blueprint.get("/register/<token>")
def register_platform(token: str) -> str:
    accept_invitation(
        get_runtime().offering,
        invitation_token=token,
        configuration_url=request.args.get("openid_configuration", ""),
        registration_token=request.args.get("registration_token", ""),
        base_url=get_base_url(),
    )
    return render_page("lti_registered")


def _verify_launch_request() -> tuple[int, Launch]:
    """Return the context's id and the launch that this request posts. Raise LtiError."""
    if "error" in request.form:
        raise LtiError(f"The LMS says `{request.form['error'][:100]}`.")
    offering = get_runtime().offering
    nonce, platform_id = _read_ticket(TicketPurpose.LOGIN, "state")
    with offering.begin_read() as transaction:
        platform = load_platforms(transaction).get(platform_id)
    if platform is None:
        raise LtiError("Its LMS is no longer registered here.")
    launch = verify_launch(platform, request.form.get("id_token", ""), nonce)
    with offering.begin_write() as transaction:
        consume_nonce(transaction, nonce)
        context_id = get_or_create_context(transaction, platform_id, platform, launch)
    if not _is_framed() and _get_cookie_name(nonce) not in request.cookies:
        raise LtiError("It began in another browser, or this one keeps no cookies.")
    return context_id, launch


def _open_resource_link(context_id: int, launch: Launch) -> Response:
    """Sign in the user of `launch` from `context_id`; in a frame, offer a ticket for a new tab."""
    runtime = get_runtime()
    with runtime.offering.begin_write() as transaction:
        user_id = enroll_launched_user(transaction, context_id, launch)
        assignment = _find_assignment(transaction, launch.slug or runtime.paths.only_slug)
        if assignment:
            record_line_item(transaction, context_id, assignment.id, user_id, launch)
        user_name = load_actor(transaction, user_id).name
        if not _is_framed():
            sign_in(transaction, user_id, context_id)
    runtime.wake_workers()
    home = "" if launch.member.role is Role.STUDENT else "/staff"
    path = f"{home}/assignments/{assignment.slug}" if assignment else home or "/"
    if not _is_framed():
        return redirect(path, 303)
    ticket = _sign_ticket(TicketPurpose.FRAME, secrets.token_hex(16), user_id, context_id, path)
    return make_response(render_page("lti_frame", assignment, ticket=ticket, user_name=user_name))


def _find_assignment(transaction: Transaction, slug: str | None) -> CourseAssignment | None:
    """Return the assignment `slug`, or None for a link to the whole course."""
    try:
        return transaction.get_assignment(slug) if slug else None
    except NotFoundError as error:
        raise NotFoundError(f"{error} Tell your instructor that this link is wrong.") from None


def _render_choices(context_id: int, launch: Launch) -> str:
    """Return the page on which the user of `launch` chooses an assignment, without a cookie."""
    settings = launch.deep_linking_settings
    assert settings
    with get_runtime().offering.begin_read() as transaction:
        choices = list_link_choices(transaction, context_id)
    if not launch.member.can_select_content:
        raise Forbidden("Only staff choose an assignment.")
    require_secure_url(settings.deep_link_return_url)
    linking_request = DeepLinkingRequest(
        launch.deployment_id, settings.deep_link_return_url, settings.data
    )
    ticket = _sign_ticket(TicketPurpose.DEEP_LINKING, context_id, *linking_request)
    return render_page("lti_choose", choices=choices, ticket=ticket)


def _is_framed() -> bool:
    return request.headers.get("Sec-Fetch-Dest") in ("iframe", "frame")


def _get_launch_url() -> str:
    return get_base_url() + _LAUNCH_PATH


def _get_cookie_name(nonce: str) -> str:
    return f"login-{nonce}"


def _get_ticket_key() -> str:
    """Return the key of this term's tickets. They hold row ids, which the next term uses again."""
    term_names = list_past_terms(get_runtime().offering.data_directory)
    return "/".join([current_app.config["SECRET_KEY"], *sorted(term_names)])


def _sign_ticket(purpose: TicketPurpose, *values: Any) -> str:
    return sign_ticket(_get_ticket_key(), purpose, *values)


def _read_ticket(purpose: TicketPurpose, field_name: str) -> list[Any]:
    """Return the values of the ticket for `purpose` in the form field `field_name`."""
    return read_ticket(_get_ticket_key(), purpose, request.form.get(field_name, ""))
