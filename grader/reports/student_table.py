"""Rows of the student table. They are built without a template, for speed on thousands."""

from collections.abc import Container, Iterable, Mapping
from html import escape

from grader.model.people import Person
from grader.model.results import Subtotal
from grader.reports.mastery import get_score_fraction, is_mastered
from grader.reports.text import SET_BY_HAND_LABEL
from grader.util.templates import format_percent
from grader.util.text import sanitize_line

_MAX_SEARCH_TEXT_LENGTH = 1000


def render_link(url: str, text: str) -> str:
    """Return `text` as an HTML link to `url`, or only escaped if `url` is empty."""
    return f'<a href="{escape(url)}">{escape(text)}</a>' if url else escape(text)


def render_student_row(
    identities: Iterable[Person], name_html: str, note: str, *cells_html: str
) -> str:
    """Return a <tr> of `name_html` with the plain text `note`, followed by `cells_html`.

    The page's search matches every field of `identities`.
    """
    search_terms = dict.fromkeys(field for person in identities for field in person)
    search_text = escape(sanitize_line(" ".join(search_terms), _MAX_SEARCH_TEXT_LENGTH))
    if note:
        name_html += f" <small>{escape(note)}</small>"
    return f'<tr data-find="{search_text}"><th>{name_html}</th>{"".join(cells_html)}</tr>\n'


def render_mastery_cells(
    subtotals: Mapping[str, Subtotal],
    overridden_tags: Container[str],
    tags: list[str],
    threshold: float,
) -> str:
    """Return a <td> for each of `tags`, with its percentage, shaded if it reaches `threshold`.

    One of `overridden_tags` that has no entry in `subtotals` shows that the total was set by hand.
    """
    cells = []
    for tag in tags:
        if tag in overridden_tags and tag not in subtotals:
            cells.append(f"<td><small>{SET_BY_HAND_LABEL}</small></td>")
        else:
            fraction = get_score_fraction(subtotals.get(tag))
            attribute = ' class="mastered"' if is_mastered(fraction, threshold) else ""
            cells.append(f"<td{attribute}>{format_percent(fraction)}</td>")
    return "".join(cells)
