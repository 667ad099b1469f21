"""Show how a typed answer is read, from the public facts about its question alone."""

from typing import Any

from markupsafe import Markup

from grader.engine.mathematics.formatting import format_array_tex, format_array_text
from grader.engine.mathematics.reading import Notation, read_answer
from grader.engine.mathematics.syntax import NotationError
from grader.model.exercises import Equivalence
from grader.util.markdown import render_formula
from grader.util.templates import render_plain_text
from grader.util.text import format_count

_MAX_TEX_LENGTH = 2000  # typesetting is slow, so a longer answer is shown as text


def arrange_texts(texts: list[str], notation: Notation) -> Any:
    """Return the answer that the boxes `texts` give: the only text, or the rows of a grid."""
    if len(texts) == 1 or not notation.shape:
        return " ".join(texts)
    width = notation.shape[-1] or 1
    rows = [texts[start : start + width] for start in range(0, len(texts), width)]
    return rows[0] if len(rows) == 1 else rows


def describe_reading_error(texts: list[str], notation: Notation) -> str:
    """Return why the boxes `texts` are not an answer in `notation`, or "" if they are one."""
    if len(texts) > 1:
        empty_count = sum(not text.strip() for text in texts)
        if empty_count:
            return f"Fill in every box: {empty_count} of {len(texts)} still empty."
        for index, text in enumerate(texts):
            if message := describe_reading_error([text], Notation((), notation.variables)):
                return f"{_describe_box(index, notation)}: {message}"
    try:
        answer = read_answer(arrange_texts(texts, notation), notation)
    except NotationError as error:
        return str(error)
    if notation.has_shape(answer):
        return ""
    if not notation.shape:
        return f"This reads as {answer.size} values, and one is needed."
    if notation.equivalence is Equivalence.BASIS:
        return (
            f"This reads as {format_count(len(answer), 'vector')} of length {answer[0].size}. "
            f"Each needs {notation.shape[0]} entries. Put one vector on each line, and write "
            "decimals with a point."
        )
    return f"This reads as an array of shape {answer.shape}, and {notation.shape} is needed."


def render_preview(texts: list[str], notation: Notation) -> Markup:
    """Return the typeset answer in the boxes `texts`, or why it is unreadable; "" if blank."""
    if not "".join(texts).strip():
        return Markup()
    if message := describe_reading_error(texts, notation):
        return Markup('<div class="unreadable">{}</div>').format(render_plain_text(message))
    answer = read_answer(arrange_texts(texts, notation), notation)
    tex = format_array_tex(answer, notation.is_unordered)
    if len(tex) > _MAX_TEX_LENGTH:
        reading = Markup("<code>{}</code>").format(format_array_text(answer))
    else:
        reading = render_formula(tex)
    return Markup('<small class="soft">Read as</small> {}').format(reading)


def _describe_box(index: int, notation: Notation) -> str:
    if notation.shape and len(notation.shape) == 2:
        row, column = divmod(index, notation.shape[1] or 1)
        return f"Row {row + 1}, column {column + 1}"
    return f"Entry {index + 1}"
