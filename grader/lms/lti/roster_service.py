"""The client of a platform's Names and Role Provisioning Services."""

from urllib.parse import urljoin, urlsplit

import requests
from msgspec import Struct

from grader.lms.lti.members import Member
from grader.lms.lti.platform import ROSTER_SCOPE, LtiError, decode_response
from grader.lms.lti.service_client import ServiceClient

_MAX_PAGE_COUNT = 1000


class _MembershipPage(Struct):
    members: list[Member]


def fetch_members(client: ServiceClient, url: str) -> dict[str, Member]:
    """Return the active members on every page of the roster at `url`, by subject.

    Raise LtiError unless every page was read, so that no caller sees part of a roster.
    """
    members: dict[str, Member] = {}
    visited_urls: set[str] = set()
    while url:
        if url in visited_urls or len(visited_urls) == _MAX_PAGE_COUNT:
            raise LtiError("The pages of the LMS's roster do not end.")
        visited_urls.add(url)
        response = client.request(ROSTER_SCOPE, "GET", url, "lti-nrps.v2.membershipcontainer")
        page = decode_response(response, _MembershipPage)
        members |= {item.subject: item for item in page.members if item.subject and item.is_active}
        url = _find_next_url(response, url)
    return members


def _find_next_url(response: requests.Response, url: str) -> str:
    """Return the URL of the page after `response`, which is from `url`, or "" if it is the last.

    Raise LtiError if that is on another origin, which must not get the access token.
    """
    for link in requests.utils.parse_header_links(response.headers.get("Link", "")):
        if "next" in link.get("rel", "").lower().split():
            try:
                next_url = urljoin(url, link["url"])
            except ValueError:
                next_url = ""
            if urlsplit(next_url)[:2] != urlsplit(url)[:2]:
                raise LtiError("The next page of the LMS's roster is on another host.")
            return next_url
    return ""
