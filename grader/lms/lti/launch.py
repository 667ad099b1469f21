"""The OpenID Connect login, and the validation of the launch that answers it."""

from collections.abc import Mapping
from enum import Enum
from typing import Any
from urllib.parse import parse_qs, urlencode, urlsplit

import msgspec
from msgspec import Struct, field

from grader.lms.lti.dates import DATE_PARAMETERS, parse_dates
from grader.lms.lti.keys import verify_token
from grader.lms.lti.members import MAX_CLAIM_LENGTH, Member
from grader.lms.lti.platform import (
    CLAIM_PREFIX,
    DEEP_LINKING_PREFIX,
    LTI_VERSION,
    LtiError,
    Platform,
    compute_short_digest,
)
from grader.model.policy import Dates
from grader.util.text import sanitize_line


class MessageType(Enum):
    RESOURCE_LINK = "LtiResourceLinkRequest"
    DEEP_LINKING = "LtiDeepLinkingRequest"


class Reference(Struct):
    """A context or a resource link."""

    id: str | int
    title: str | None = None


class AgsEndpoint(Struct):
    scope: list[str] = []
    lineitem: str | None = None
    lineitems: str | None = None


class RosterEndpoint(Struct):
    context_memberships_url: str = ""


class DeepLinkingSettings(Struct):
    deep_link_return_url: str
    data: Any = None


class Launch(Struct, kw_only=True):
    """The claims of an `id_token`."""

    subject: str = field(name="sub")
    nonce: str
    audience: str | list[str] = field(name="aud")
    authorized_party: str | None = field(default=None, name="azp")
    name: str | None = None
    given_name: str | None = None
    family_name: str | None = None
    email: str | None = None
    message_type: MessageType = field(name=f"{CLAIM_PREFIX}message_type")
    version: str = field(name=f"{CLAIM_PREFIX}version")
    deployment_id: str = field(name=f"{CLAIM_PREFIX}deployment_id")
    roles: list[str] = field(name=f"{CLAIM_PREFIX}roles")
    target_url: str = field(default="", name=f"{CLAIM_PREFIX}target_link_uri")
    context: Reference | None = field(default=None, name=f"{CLAIM_PREFIX}context")
    resource_link: Reference | None = field(default=None, name=f"{CLAIM_PREFIX}resource_link")
    # PHP writes an empty object as an empty list.
    custom: dict[str, Any] | list[Any] | None = field(default=None, name=f"{CLAIM_PREFIX}custom")
    lis: dict[str, Any] | list[Any] | None = field(default=None, name=f"{CLAIM_PREFIX}lis")
    ags_endpoint: AgsEndpoint | None = field(
        default=None, name="https://purl.imsglobal.org/spec/lti-ags/claim/endpoint"
    )
    roster_endpoint: RosterEndpoint | None = field(
        default=None, name="https://purl.imsglobal.org/spec/lti-nrps/claim/namesroleservice"
    )
    deep_linking_settings: DeepLinkingSettings | None = field(
        default=None, name=f"{DEEP_LINKING_PREFIX}deep_linking_settings"
    )

    @property
    def member(self) -> Member:
        """The user, as a roster would list them."""
        sis_id = self.lis.get("person_sourcedid") if isinstance(self.lis, dict) else None
        return Member(
            user_id=self.subject,
            roles=self.roles,
            name=self.name,
            given_name=self.given_name,
            family_name=self.family_name,
            email=self.email,
            sis_id=sis_id if isinstance(sis_id, str) else None,
        )

    @property
    def dates(self) -> Dates | None:
        """The user's own dates, or None if the link does not request them."""
        if isinstance(self.custom, dict) and self.custom.keys() & DATE_PARAMETERS.keys():
            return parse_dates(self.custom)
        return None

    @property
    def slug(self) -> str:
        """The assignment that the link names, or ""."""
        slug = self.custom.get("assignment") if isinstance(self.custom, dict) else None
        return str(slug or parse_qs(self.target_url.partition("?")[2]).get("assignment", [""])[0])

    @property
    def context_title(self) -> str:
        title = self.context and (self.context.title or self.context.id)
        return sanitize_line(title or "", MAX_CLAIM_LENGTH)


def build_login_url(
    platform: Platform, parameters: Mapping[str, str], launch_url: str, state: str, nonce: str
) -> str:
    """Return the URL on `platform` that answers the login request `parameters` at `launch_url`.

    The launch has to repeat `state` and `nonce`. Raise LtiError if there is no `login_hint`.
    """
    if not parameters.get("login_hint"):
        raise LtiError("The LMS sent no login_hint.")
    query = {
        "scope": "openid",
        "response_type": "id_token",
        "response_mode": "form_post",
        "prompt": "none",
        "client_id": platform.client_id,
        "redirect_uri": launch_url,
        "state": state,
        "nonce": nonce,
    }
    for name in ("login_hint", "lti_message_hint"):
        if name in parameters:
            query[name] = parameters[name]
    separator = "&" if urlsplit(platform.login_url).query else "?"
    return f"{platform.login_url}{separator}{urlencode(query)}"


def verify_launch(platform: Platform, id_token: str, expected_nonce: str) -> Launch:
    """Return the launch in `id_token`.

    Raise LtiError unless `platform` signed it for this tool, for the login with `expected_nonce`.
    The caller has to check that the nonce is unused.
    """
    try:
        launch = msgspec.convert(verify_token(platform, id_token), Launch)
    except msgspec.ValidationError as error:
        raise LtiError(f"It is not an LTI 1.3 launch that we know: {error}.") from None
    if launch.nonce != expected_nonce:
        raise LtiError("It answers another login.")
    has_several_audiences = isinstance(launch.audience, list) and len(launch.audience) > 1
    default_party = None if has_several_audiences else platform.client_id
    if (launch.authorized_party or default_party) != platform.client_id:
        raise LtiError("It is for another tool.")
    if platform.deployment_ids and launch.deployment_id not in platform.deployment_ids:
        deployment_id = sanitize_line(launch.deployment_id, 100)
        raise LtiError(f"The deployment `{deployment_id}` is not registered here.")
    _require_claims(launch)
    return launch


def compute_context_key(platform: Platform, launch: Launch) -> str:
    """Return the key of the context of `launch`. One issuer can serve many institutions."""
    assert launch.context
    deployment = f"{len(launch.deployment_id)} {launch.deployment_id}"
    return compute_short_digest(f"{platform.key} {deployment} {launch.context.id}")


def _require_claims(launch: Launch) -> None:
    """Raise LtiError if `launch` lacks a claim that its message type needs."""
    if launch.version != LTI_VERSION:
        raise LtiError("It is not LTI 1.3.")
    if not launch.subject:
        raise LtiError("It names no user.")
    if launch.context is None or launch.context.id == "":
        raise LtiError("It names no course. The LMS has to send course details to this tool.")
    is_deep_linking = launch.message_type is MessageType.DEEP_LINKING
    if not (launch.deep_linking_settings if is_deep_linking else launch.resource_link):
        raise LtiError("It lacks its resource link or its deep linking settings.")
