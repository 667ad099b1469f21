"""An LMS's registration, and HTTP requests to it."""

import hashlib
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

import msgspec
import requests

from grader import __version__
from grader.errors import InvalidRequestError
from grader.lms.urls import is_secure_url
from grader.util.text import sanitize_line

Value = TypeVar("Value")

CLAIM_PREFIX = "https://purl.imsglobal.org/spec/lti/claim/"
DEEP_LINKING_PREFIX = "https://purl.imsglobal.org/spec/lti-dl/claim/"
SCORE_SCOPE = "https://purl.imsglobal.org/spec/lti-ags/scope/score"
LINE_ITEM_SCOPE = "https://purl.imsglobal.org/spec/lti-ags/scope/lineitem"
RESULT_SCOPE = "https://purl.imsglobal.org/spec/lti-ags/scope/result.readonly"
ROSTER_SCOPE = "https://purl.imsglobal.org/spec/lti-nrps/scope/contextmembership.readonly"
LTI_VERSION = "1.3.0"
TIMEOUT_SECONDS = 10
# Canvas requires a User-Agent, and Cloudflare can block a library's default one.
DEFAULT_HEADERS = {"User-Agent": f"linalg-grader/{__version__}"}
_EXPLANATION_KEYS = ("message", "error_description", "errors", "error", "reason")


class LtiError(InvalidRequestError):
    """A message from an LMS is invalid, or a request to it failed."""


class PlatformUnreachableError(LtiError):
    """A request got no response."""


class PlatformStatusError(LtiError):
    """A request got a response whose `status_code` is not a success."""

    def __init__(self, response: requests.Response) -> None:
        # Moodle explains a refused score only in the reason phrase.
        explanation = sanitize_line(_extract_explanation(response) or response.reason or "")
        super().__init__(f"The LMS answered {response.status_code}: {explanation}")
        self.status_code = response.status_code


class Platform(NamedTuple):
    issuer: str
    client_id: str
    login_url: str
    token_url: str
    keys_url: str
    deployment_ids: tuple[str, ...] = ()  # empty allows any, since each context needs admission
    audience: str = ""  # for token requests, where it is not the token URL

    @property
    def key(self) -> str:
        return compute_short_digest(f"{self.issuer} {self.client_id}")


def compute_short_digest(text: str) -> str:
    """Return a digest of `text`. Stored context keys depend on it, so it must not change."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def validate_platform(platform: Platform) -> None:
    """Raise LtiError unless `platform` has an issuer, a client id and secure URLs."""
    if not (platform.issuer and platform.client_id):
        raise LtiError("An LMS needs both its issuer and the client id that it gave us.")
    for url in (platform.login_url, platform.token_url, platform.keys_url):
        require_secure_url(url)


def require_secure_url(url: str) -> None:
    """Raise LtiError unless `url` uses HTTPS or a loopback host."""
    if not is_secure_url(url):
        raise LtiError(f"`{sanitize_line(url, 100)}` is not an address that begins with https://.")


def send_request(
    method: str, url: str, headers: dict[str, str] | None = None, **options: Any
) -> requests.Response:
    """Return the successful response to `method` on `url`, or raise LtiError.

    No redirect is followed, so a token in `headers` goes only to `url`. `options` go to `requests`.
    """
    require_secure_url(url)
    try:
        response = requests.request(
            method,
            url,
            headers=DEFAULT_HEADERS | (headers or {}),
            timeout=TIMEOUT_SECONDS,
            allow_redirects=False,
            **options,
        )
    except requests.RequestException as error:
        message = f"{urlsplit(url).netloc} did not answer ({type(error).__name__})."
        raise PlatformUnreachableError(message) from None
    if response.status_code >= 300:
        raise PlatformStatusError(response)
    return response


def decode_response(response: requests.Response, value_type: type[Value]) -> Value:
    """Return the JSON in `response` as a `value_type`. Raise LtiError if it is not one."""
    try:
        return msgspec.json.decode(response.content, type=value_type, strict=False)
    except (ValueError, msgspec.MsgspecError) as error:
        raise LtiError(f"The LMS's answer is not as LTI describes it: {error}.") from None


def _extract_explanation(response: requests.Response) -> str:
    """Return the message in the JSON or plain text of `response`, or "" if it has none."""
    try:
        value = response.json()
    except (ValueError, RecursionError):
        text = response.text.strip()
        return "" if text.startswith("<") else text
    while value and isinstance(value, dict | list):
        if isinstance(value, list):
            value = value[0]
        else:
            value = next(filter(None, map(value.get, _EXPLANATION_KEYS)), None)
    return value if isinstance(value, str) else ""
