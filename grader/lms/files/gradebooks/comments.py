"""Write feedback into a gradebook's comment cell, which is HTML and may hold a TA's comment."""

from html import escape

from grader.lms.files.gradebooks.columns import CommentColumns
from grader.util.cells import escape_formula

_START_MARKER, _END_MARKER = "[Automatic feedback]", "[End of automatic feedback]"
_SMART_TEXT = "SMART_TEXT"  # Blackboard's default format of a comment


def build_comment_cells(columns: CommentColumns, cells: list[str], feedback: str) -> list[str]:
    """Return the cells under `columns.headings` that add `feedback` to the exported row `cells`.

    An import replaces the whole cell, so the existing comments are written back.
    """
    text, notes, notes_format = (
        "" if index is None else cells[index]
        for index in (columns.text_index, columns.notes_index, columns.notes_format_index)
    )
    text = _wrap_formula(_insert_feedback(text, feedback) if feedback else text)
    if len(columns.headings) == 1:
        return [text]
    notes_cells = _wrap_formula(notes), escape_formula(notes_format) or _SMART_TEXT
    # Blackboard takes one record to a line.
    return ["<br>".join(cell.splitlines()) for cell in (*notes_cells, text, _SMART_TEXT)]


def _insert_feedback(comment: str, feedback: str) -> str:
    """Return `comment` with `feedback` in place of the earlier feedback, or else at its end.

    Earlier feedback is found by its markers, since an LMS's editor rewrites tags.
    """
    prefix, _, remainder = comment.partition(_START_MARKER)
    _, end_marker, suffix = remainder.rpartition(_END_MARKER)
    if end_marker:
        prefix, suffix = prefix.removesuffix("<pre>"), suffix.removeprefix("</pre>")
    else:
        prefix, suffix = comment, ""
    lines = (_START_MARKER, *escape(feedback, quote=False).splitlines(), _END_MARKER)
    return f"{prefix}<pre>{'<br>'.join(lines)}</pre>{suffix}"


def _wrap_formula(html: str) -> str:
    """Return `html` in a span if a spreadsheet would run it, as it would `- good start`.

    The LMS would show the quote mark that `escape_formula` adds.
    """
    return html if escape_formula(html) == html else f"<span>{html}</span>"
