"""The HTTP session with Canvas: timeouts, retries, and a token that is sent to one origin."""

import time
from typing import Any
from urllib.parse import urlsplit

import requests

from grader.errors import GraderError
from grader.lms.urls import is_secure_url

RETRY_DELAYS_SECONDS = (0.5, 1, 2, 4, 8, 16, 32)
_MAX_RETRY_DELAY_SECONDS = 120
_TIMEOUT_SECONDS = 60
_CONNECTION_ERRORS = (
    requests.ConnectionError,
    requests.Timeout,
    requests.exceptions.ChunkedEncodingError,
)


def parse_origin(url: str) -> str:
    """Return the `scheme://host` of `url`, which may have a path and may omit `https://`.

    Raise GraderError if `url` has a user name or is not secure.
    """
    url = url.strip()
    try:
        parts = urlsplit(url if "://" in url else f"https://{url}")
    except ValueError:
        parts = urlsplit("")
    if parts.username or not is_secure_url(parts.geturl()):
        # The value is not repeated, because it may contain a password.
        raise GraderError("Give --url as https://HOST, so that the token is sent encrypted.")
    return f"{parts.scheme}://{parts.netloc.lower()}"


class CanvasSession(requests.Session):
    """A session that retries transient failures, and sends `token` only to `origin`."""

    def __init__(self, origin: str, token: str) -> None:
        super().__init__()
        self._origin = origin
        self._token = token

    def is_same_origin(self, url: str) -> bool:
        """Return whether `url` is on Canvas's origin."""
        return url.startswith(f"{self._origin}/")

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        """Send `request` with a timeout, and with the token only if it goes to Canvas's origin.

        `requests` calls this for every request, including each hop of a redirect.
        """
        request.headers.pop("Authorization", None)
        if self.is_same_origin(str(request.url)):
            request.headers["Authorization"] = f"Bearer {self._token}"
        options["timeout"] = _TIMEOUT_SECONDS
        return super().send(request, **options)

    def request(self, method: Any, url: Any, *arguments: Any, **options: Any) -> requests.Response:
        """Return the response to `method` on `url`, retrying after each of the retry delays.

        A GET is retried after a connection or server error. Any other method is retried only when
        it was rate-limited: it may have been applied, and would then post its comment twice.
        """
        is_read = method.upper() == "GET"
        for delay in RETRY_DELAYS_SECONDS:
            try:
                response = super().request(method, url, *arguments, **options)
            except _CONNECTION_ERRORS:
                if not is_read:
                    raise
                time.sleep(delay)
                continue
            if not (_is_rate_limited(response) or (is_read and response.status_code >= 500)):
                return response
            time.sleep(max(delay, _parse_retry_after(response)))
        return super().request(method, url, *arguments, **options)


def _is_rate_limited(response: requests.Response) -> bool:
    """Return whether `response` is a 429, or the 403 with which Canvas reports a rate limit."""
    status = response.status_code
    return status == 429 or (status == 403 and "rate limit exceeded" in response.text.lower())


def _parse_retry_after(response: requests.Response) -> int:
    """Return the capped seconds in the Retry-After header of `response`, or 0 if it has none."""
    header = response.headers.get("Retry-After", "")
    return min(int(header), _MAX_RETRY_DELAY_SECONDS) if header.isdecimal() else 0
