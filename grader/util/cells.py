"""Parse and format the text and numbers of spreadsheet cells."""

import re
from collections.abc import Iterable

from grader.errors import GraderError

_FORMULA_START = re.compile(r"[\t\r\n]|[\s\x00-\x1f\ufeff]*[-+=@－＋＝＠]")
_DASH_OR_SIGNED_NUMBER = re.compile(r"-|[-+]?[0-9]+(?:[.,][0-9]+)?")
_AMBIGUOUS_NUMBER = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")  # thousands or decimals
_NUMBER = re.compile(
    r"(?P<integer>[0-9]{1,9}|[0-9]{1,3}(?:[.,\s'][0-9]{3}){1,2})"
    r"(?:(?P<separator>[.,])(?P<fraction>[0-9]+))?"
)


def escape_formula(cell: str) -> str:
    """Return `cell`, with a leading apostrophe if a spreadsheet would run it as a formula."""
    if _FORMULA_START.match(cell) and not _DASH_OR_SIGNED_NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell


def is_number(cell: str) -> bool:
    """Return whether `cell` is an unsigned number, with either decimal separator."""
    return bool(_NUMBER.fullmatch(cell))


def parse_number(cell: str) -> float | None:
    """Return the number in `cell`, or None. A single "." or "," is a decimal separator."""
    match = _NUMBER.fullmatch(cell.removeprefix("-"))
    if not match:
        return None
    number = float(re.sub(r"\D", "", match["integer"]) + "." + (match["fraction"] or "0"))
    return -number if cell.startswith("-") else number


def parse_max_points(cell: str, column_label: str) -> float:
    """Return a column's maximum points, as given in `cell`.

    Raises GraderError, naming `column_label`, if the number is ambiguous or not positive.
    """
    if _AMBIGUOUS_NUMBER.fullmatch(cell):
        raise GraderError(
            f"{column_label} is out of {cell}, which could mean thousands or decimals. "
            f"Write it as {cell[:-4]}{cell[-3:]} or as {cell}0."
        )
    points = parse_number(cell)
    if not points or points < 0:
        raise GraderError(
            f'{column_label} is out of "{cell}", so marks cannot be scaled to it. '
            "Give it a number of points above 0 and export again."
        )
    return points


def detect_decimal_separator(cells: Iterable[str]) -> str:
    """Return the decimal separator that most numbers in `cells` use, or "" if none has one."""
    matches = (_NUMBER.fullmatch(cell) for cell in cells if not _AMBIGUOUS_NUMBER.fullmatch(cell))
    separators = [match["separator"] for match in matches if match and match["separator"]]
    return max(".,", key=separators.count) if separators else ""


def scale_to_points(fraction: float, max_points: float) -> float:
    """Return `fraction` of `max_points`, to two decimals; for 1, exactly `max_points`."""
    return max_points if fraction == 1 else round(fraction * max_points, 2)


def format_cell_number(number: float, decimal_separator: str) -> str:
    """Return `number` with `decimal_separator`, at most five decimals and no trailing zeros."""
    return f"{number:.5f}".rstrip("0").rstrip(".").replace(".", decimal_separator)
