"""Sign JSON Web Tokens with the tool's key, and verify those that a platform signed."""

import json
import secrets
import time
from functools import lru_cache
from typing import Any

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from grader.lms.lti.platform import DEFAULT_HEADERS, TIMEOUT_SECONDS, LtiError, Platform

_ALGORITHM = "RS256"
_TOKEN_LIFETIME_SECONDS = 300
_BACKDATE_SECONDS = 30  # Moodle rejects a future `iat`, and Canvas one that is 300 seconds old
_CLOCK_SKEW_SECONDS = 60


def generate_signing_key() -> str:
    """Return a new private RSA key as the JSON of a JWK."""
    private_key = rsa.generate_private_key(65537, 2048)
    jwk = jwt.algorithms.RSAAlgorithm.to_jwk(private_key, as_dict=True)
    return json.dumps(jwk | {"kid": secrets.token_hex(8)})


def build_key_set(signing_key: str) -> dict[str, Any]:
    """Return the JWK set that has the public part of `signing_key`."""
    key = _parse_signing_key(signing_key)
    numbers = jwt.algorithms.RSAAlgorithm.to_jwk(key.key.public_key(), as_dict=True)
    metadata = {"kty": "RSA", "alg": _ALGORITHM, "use": "sig", "kid": key.key_id}
    return {"keys": [metadata | {"n": numbers["n"], "e": numbers["e"]}]}


def sign_token(signing_key: str, claims: dict[str, Any]) -> str:
    """Return a short-lived token with `claims`, signed by `signing_key`."""
    key, now = _parse_signing_key(signing_key), int(time.time())
    standard_claims = {
        "iat": now - _BACKDATE_SECONDS,
        "exp": now + _TOKEN_LIFETIME_SECONDS,
        "jti": secrets.token_hex(16),
    }
    return jwt.encode(claims | standard_claims, key, _ALGORITHM, {"kid": key.key_id})


def verify_token(platform: Platform, token: str) -> dict[str, Any]:
    """Return the claims of `token`. Raise LtiError unless `platform` signed it for this tool."""
    try:
        key = _get_key_client(platform.keys_url).get_signing_key_from_jwt(token)
        claims: dict[str, Any] = jwt.decode(
            token,
            key,
            [_ALGORITHM],
            {"require": ["exp", "iat", "nonce", "sub"]},
            audience=platform.client_id,
            issuer=platform.issuer,
            leeway=_CLOCK_SKEW_SECONDS,
        )
    except (jwt.PyJWTError, ValueError, TypeError) as error:
        raise LtiError(f"Its signature or its claims are not valid: {error}.") from None
    return claims


@lru_cache(maxsize=4)
def _parse_signing_key(signing_key: str) -> jwt.PyJWK:
    return jwt.PyJWK.from_json(signing_key, _ALGORITHM)


@lru_cache(maxsize=64)
def _get_key_client(keys_url: str) -> jwt.PyJWKClient:
    """Return the client that fetches and caches the key set at `keys_url`."""
    return jwt.PyJWKClient(keys_url, headers=DEFAULT_HEADERS, timeout=TIMEOUT_SECONDS)
