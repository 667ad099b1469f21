"""The response that tells an LMS which assignment a new link is to."""

import secrets
from typing import Any, NamedTuple

from grader.lms.lti.dates import DATE_PARAMETERS
from grader.lms.lti.keys import sign_token
from grader.lms.lti.platform import CLAIM_PREFIX, DEEP_LINKING_PREFIX, LTI_VERSION, Platform
from grader.model.assignment import Assignment


class DeepLinkingRequest(NamedTuple):
    """The parts of a deep linking launch that its response needs."""

    deployment_id: str
    return_url: str
    data: Any  # the platform's own value, which the response repeats


def sign_deep_linking_response(
    signing_key: str,
    platform: Platform,
    request: DeepLinkingRequest,
    assignment: Assignment,
    launch_url: str,
) -> str:
    """Return the token that answers `request` with a link to `assignment` at `launch_url`.

    Canvas accepts it for five minutes, so it has to be signed after the user has chosen.
    """
    item = {
        "type": "ltiResourceLink",
        "title": assignment.title,
        "url": launch_url,
        "custom": {"assignment": assignment.id, **DATE_PARAMETERS},
        "lineItem": {"scoreMaximum": assignment.max_score or 1, "tag": assignment.id},
    }
    claims = {
        "iss": platform.client_id,
        "sub": platform.client_id,  # Blackboard requires it
        "aud": platform.issuer,
        "nonce": secrets.token_hex(16),
        f"{CLAIM_PREFIX}message_type": "LtiDeepLinkingResponse",
        f"{CLAIM_PREFIX}version": LTI_VERSION,
        f"{CLAIM_PREFIX}deployment_id": request.deployment_id,
        f"{DEEP_LINKING_PREFIX}content_items": [item],
    }
    if request.data is not None:
        claims[f"{DEEP_LINKING_PREFIX}data"] = request.data
    return sign_token(signing_key, claims)
