"""Dynamic registration, in which an LMS and this tool exchange their URLs."""

from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct

from grader.lms.lti.dates import DATE_PARAMETERS
from grader.lms.lti.launch import MessageType
from grader.lms.lti.platform import (
    LINE_ITEM_SCOPE,
    RESULT_SCOPE,
    ROSTER_SCOPE,
    SCORE_SCOPE,
    Platform,
    decode_response,
    send_request,
)


class _OpenIdConfiguration(Struct):
    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    registration_endpoint: str
    authorization_server: str = ""


class _RegisteredClient(Struct):
    client_id: str


def register_tool(configuration_url: str, token: str, title: str, base_url: str) -> Platform:
    """Register the tool `title` at `base_url` with the LMS of `configuration_url`, and return it.

    `token` authorizes that, if the LMS gave one. Raise LtiError.
    """
    configuration = decode_response(send_request("GET", configuration_url), _OpenIdConfiguration)
    response = send_request(
        "POST",
        configuration.registration_endpoint,
        {"Authorization": f"Bearer {token}"} if token else {},
        json=_describe_tool(title, base_url),
    )
    client = decode_response(response, _RegisteredClient)
    # No deployment id is kept, because an LMS adds deployments later without notice.
    return Platform(
        issuer=configuration.issuer,
        client_id=client.client_id,
        login_url=configuration.authorization_endpoint,
        token_url=configuration.token_endpoint,
        keys_url=configuration.jwks_uri,
        audience=configuration.authorization_server,
    )


def _describe_tool(title: str, base_url: str) -> dict[str, Any]:
    """Return the client registration request for the tool `title` at `base_url`."""
    launch_url = f"{base_url}/lti/launch"
    deep_linking = {
        "type": MessageType.DEEP_LINKING.value,
        "target_link_uri": launch_url,
        "label": title,
        "placements": ["ContentArea", "assignment_selection", "link_selection"],
    }
    return {
        "application_type": "web",
        "response_types": ["id_token"],
        "grant_types": ["implicit", "client_credentials"],
        "token_endpoint_auth_method": "private_key_jwt",
        "client_name": title,
        "initiate_login_uri": f"{base_url}/lti/login",
        "redirect_uris": [launch_url],
        "jwks_uri": f"{base_url}/lti/keys",
        "scope": f"{SCORE_SCOPE} {LINE_ITEM_SCOPE} {RESULT_SCOPE} {ROSTER_SCOPE}",
        "https://purl.imsglobal.org/spec/lti-tool-configuration": {
            "domain": urlsplit(base_url).netloc,
            "target_link_uri": launch_url,
            "claims": ["iss", "sub", "name", "given_name", "family_name", "email"],
            "custom_parameters": DATE_PARAMETERS,
            "messages": [deep_linking],
            "https://canvas.instructure.com/lti/privacy_level": "public",
        },
    }
