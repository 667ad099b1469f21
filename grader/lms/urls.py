"""Decide which URLs an access token or a score may be sent to."""

import ipaddress
from urllib.parse import urlsplit


def is_loopback(host: str) -> bool:
    """Return whether `host` is `localhost` or a loopback IP address."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_secure_url(url: str) -> bool:
    """Return whether `url` uses HTTPS, or uses HTTP on a loopback host."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    # URL parsers disagree about the host when the authority contains a backslash.
    if not parts.hostname or not url.isprintable() or "\\" in parts.netloc:
        return False
    return parts.scheme == "https" or (parts.scheme == "http" and is_loopback(parts.hostname))
