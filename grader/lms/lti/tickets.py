"""Signed values that a browser carries between the steps of a launch.

A frame may have no cookies, and a login that stored a row would let anyone fill the disk.
"""

from enum import Enum
from typing import Any

from itsdangerous import BadData, URLSafeTimedSerializer

from grader.lms.lti.platform import LtiError


class TicketPurpose(Enum):
    LOGIN = "lti-login"
    FRAME = "lti-frame"
    DEEP_LINKING = "lti-deep-linking"

    @property
    def lifetime_seconds(self) -> int:
        return 3600 if self is TicketPurpose.DEEP_LINKING else 600


def sign_ticket(secret_key: str, purpose: TicketPurpose, *values: Any) -> str:
    """Return a ticket that holds the JSON `values` for `purpose`, signed by `secret_key`."""
    return URLSafeTimedSerializer(secret_key, purpose.value).dumps(values)


def read_ticket(secret_key: str, purpose: TicketPurpose, ticket: str) -> list[Any]:
    """Return the values in `ticket`. Raise LtiError unless it is valid for `purpose`."""
    serializer = URLSafeTimedSerializer(secret_key, purpose.value)
    try:
        values: list[Any] = serializer.loads(ticket, purpose.lifetime_seconds)
    except BadData:
        minutes = purpose.lifetime_seconds // 60
        raise LtiError(f"It did not begin here, or is more than {minutes} minutes old.") from None
    return values
