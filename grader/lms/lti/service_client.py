"""Authorized requests to a platform's services, with cached access tokens."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any

import requests
from msgspec import Struct

from grader.lms.lti.keys import sign_token
from grader.lms.lti.platform import (
    Platform,
    PlatformStatusError,
    PlatformUnreachableError,
    decode_response,
    send_request,
)

_MEDIA_TYPE = "application/vnd.ims.{}+json"
_TOKEN_LIFETIME_FRACTION = 0.9
_OUTAGE_FACTOR = 3  # after a timeout, requests fail at once for this many times its duration


class _AccessToken(Struct):
    access_token: str
    expires_in: float = 300


class ServiceClient:
    """A client of `platform` for one thread. Every method raises LtiError if it fails."""

    def __init__(self, platform: Platform, signing_key: str) -> None:
        self._platform = platform
        self._signing_key = signing_key
        self._tokens: dict[str, tuple[str, float]] = {}  # by scope, with the expiry
        self._outage_ends_at = 0.0
        self._outage_message = ""

    def request(
        self, scope: str, method: str, url: str, media_name: str, **options: Any
    ) -> requests.Response:
        """Return the response to `method` on `url`, with a token for `scope`.

        `media_name` is the middle of the media type. `options` go to `requests`.
        """
        with self._track_outage():
            headers = {
                "Authorization": f"Bearer {self._get_access_token(scope)}",
                "Accept" if method == "GET" else "Content-Type": _MEDIA_TYPE.format(media_name),
            }
            try:
                return send_request(method, url, headers, **options)
            except PlatformStatusError as error:
                if error.status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
                    del self._tokens[scope]
                raise

    @contextmanager
    def _track_outage(self) -> Iterator[None]:
        """Fail at once during an outage, so that each student does not wait for a timeout."""
        started_at = time.monotonic()
        if started_at < self._outage_ends_at:
            raise PlatformUnreachableError(self._outage_message)
        try:
            yield
        except PlatformUnreachableError as error:
            now = time.monotonic()
            self._outage_ends_at = now + _OUTAGE_FACTOR * (now - started_at)
            self._outage_message = str(error)
            raise

    def _get_access_token(self, scope: str) -> str:
        """Return the cached access token for `scope`, or request one."""
        if scope in self._tokens and time.time() < self._tokens[scope][1]:
            return self._tokens[scope][0]
        platform = self._platform
        claims = {
            "iss": platform.client_id,
            "sub": platform.client_id,
            "aud": platform.audience or platform.token_url,
        }
        form = {
            "grant_type": "client_credentials",
            "scope": scope,
            "client_assertion": sign_token(self._signing_key, claims),
            "client_assertion_type": "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
        }
        token = decode_response(send_request("POST", platform.token_url, data=form), _AccessToken)
        expires_at = time.time() + _TOKEN_LIFETIME_FRACTION * token.expires_in
        self._tokens[scope] = token.access_token, expires_at
        return token.access_token
