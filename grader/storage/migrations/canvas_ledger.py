"""Read posted.json, in which release 0.1.0 recorded what it had posted to Canvas."""

from pathlib import Path

import msgspec

from grader.errors import GraderError

_LEDGER_FILENAME = "posted.json"
_LEDGER_FORMAT = 1


class LegacyPost(msgspec.Struct):
    grades: list[float] = []
    attempt: int = 0
    fingerprint: str = ""
    final: bool = False


class _LedgerHeader(msgspec.Struct):
    format: int


class _Ledger(_LedgerHeader):
    students: dict[int, LegacyPost]


def read_legacy_ledger(state_directory: Path) -> dict[int, LegacyPost]:
    """Return the posts in the ledger of `state_directory`, if it has one, by Canvas user id.

    Raise GraderError for a damaged or newer ledger.
    """
    path = state_directory / _LEDGER_FILENAME
    if not path.exists():
        return {}
    data = path.read_bytes()
    try:
        if msgspec.json.decode(data, type=_LedgerHeader).format > _LEDGER_FORMAT:
            raise GraderError(f"{path} has a newer format. Upgrade the grader.")
        ledger = msgspec.json.decode(data, type=_Ledger)
    except msgspec.DecodeError as error:
        raise GraderError(f"{path} is damaged ({error}).") from None
    return ledger.students
