"""The rows of service.sqlite in format 1. Stored keys must not change: users' files hold them."""

from typing import Any

from msgspec import Struct, field

from grader.model.people import Identity


class LegacySettings(Struct):
    secret_key: str = field(name="secret")
    time_zone: str = field(name="zone", default="")


class LegacyAccount(Struct):
    identity: Identity
    link_token: str = field(name="token")
    is_staff: bool = False
    is_listed: bool = False
    was_given_link: bool = False

    @property
    def has_link(self) -> bool:
        return self.is_listed or self.was_given_link


class LegacySigningKey(Struct):
    jwk: dict[str, Any]


class LegacyInvitation(Struct):
    token: str = ""
    expires_at: float = field(name="expires", default=0)


class LegacyNonce(Struct):
    used_at: float = field(name="when")


class LegacyPlatform(Struct):
    issuer: str
    client_id: str
    login_url: str
    token_url: str
    keys_url: str
    deployment_ids: list[str] = field(name="deployments", default=[])
    audience: str = ""


class LegacyContext(Struct):
    platform_key: str = field(name="platform")
    title: str
    requested_by: str = field(name="asked_by")
    is_admitted: bool = False


class LegacyMembership(Struct):
    context_key: str = field(name="context")
    account_key: str = field(name="account")
    subject: str = field(name="user")


class LegacyLineItem(Struct):
    context_key: str = field(name="context")
    slug: str = field(name="assignment")
    resource_link_id: str = field(name="link")
    url: str = ""
    container_url: str = field(name="container", default="")


class LegacyScore(Struct):
    points: float = field(name="given")
    max_points: float = field(name="most")
    comment: str = field(name="so_far")


class LegacyDelivery(Struct):
    line_item_key: str = field(name="column")
    account_key: str = field(name="account")
    accepted: LegacyScore | None = None  # None while it is unknown what the LMS holds
    submission_digest: str = field(name="digest", default="")
    posted_at: int = field(name="second", default=0)
    is_final: bool = field(name="had_total", default=False)
    failure_count: int = field(name="failures", default=0)
    error: str = field(name="problem", default="")
