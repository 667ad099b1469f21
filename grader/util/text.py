"""Format numbers and untrusted text for display."""

import re
import textwrap

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]+")
_INDENT = "    "


def sanitize_line(text: object, max_length: int = 300) -> str:
    """Return `text` as one line of at most `max_length` characters, with no control characters."""
    return _UNPRINTABLE.sub(" ", str(text)[:max_length]).strip()


def format_number(value: float | None) -> str:
    """Return `value` with at most two decimals, or a dash for None."""
    return "–" if value is None else f"{round(value, 2):g}"


def format_count(count: float, noun: str) -> str:
    """Return `count` and `noun`, pluralized unless `count` is 1: "1 attempt", "2 attempts"."""
    suffix = "" if count == 1 else "s"
    return f"{format_number(count)} {noun}{suffix}"


def indent_text(text: str, width: int = 0) -> str:
    """Return `text` indented by four spaces, and wrapped to `width` unless that is 0.

    Lines that are already indented hold code or values, and are not wrapped.
    """
    lines = [
        textwrap.fill(line, width - len(_INDENT)) if width and not line.startswith(" ") else line
        for line in text.split("\n")
    ]
    return textwrap.indent("\n".join(lines), _INDENT)


def format_score(score: float | None, max_score: float) -> str:
    """Return `score` out of `max_score`, such as "3.5/4", or "not graded" for None."""
    return "not graded" if score is None else f"{format_number(score)}/{format_number(max_score)}"
