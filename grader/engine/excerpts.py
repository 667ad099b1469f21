"""Extract a student's source lines for display, even from code that does not parse."""

from collections.abc import Iterator

from grader.engine.harness.tokens import get_indent, scan_logical_line
from grader.model.results import CodeExcerpt
from grader.model.submission import Submission
from grader.util.text import sanitize_line

_MAX_EXCERPT_LINE_COUNT = 25
_MAX_SCAN_LINE_COUNT = 200  # in each direction
_MAX_LINE_LENGTH = 160
_MAX_INDENT_WIDTH = 40
_TRIPLE_QUOTES = ('"' * 3, "'" * 3)


def get_display_line(submission: Submission, file: str, line: int) -> str | None:
    """Return `line` of `file` in `submission`, stripped and sanitized, or None if out of range."""
    lines = submission.get_lines(file)
    if not 0 < line <= len(lines):
        return None
    return sanitize_line(lines[line - 1].strip(), _MAX_LINE_LENGTH)


def extract_excerpt(
    submission: Submission, file: str, line: int, *, is_fault: bool
) -> CodeExcerpt | None:
    """Return the top-level statement around `line` of `file` in `submission`, without docstrings.

    The line is highlighted if `is_fault`. Return None if it is out of range.
    """
    location = submission.format_location(file, line)
    if not location:
        return None
    lines = submission.get_lines(file)
    first_line = line
    min_line = max(1, line - _MAX_SCAN_LINE_COUNT)
    while first_line > min_line and not lines[first_line - 1][:1].strip():
        first_line -= 1
    window = lines[first_line - 1 : line + _MAX_SCAN_LINE_COUNT]
    numbers = [first_line + index for index in _iter_code_indices(window, line - first_line)]
    preceding_count = sum(number < line for number in numbers)
    start = max(0, preceding_count - _MAX_EXCERPT_LINE_COUNT // 2)
    excerpt_lines = tuple(
        (submission.get_editor_position(file, number)[1], _format_code_line(lines[number - 1]))
        for number in numbers[start : start + _MAX_EXCERPT_LINE_COUNT]
    )
    fault_line = submission.get_editor_position(file, line)[1] if is_fault else 0
    return CodeExcerpt(location, excerpt_lines, fault_line)


def _format_code_line(text: str) -> str:
    """Return the source line `text` sanitized, with its indentation as spaces."""
    text = text.expandtabs(4)
    indent_width = min(_MAX_INDENT_WIDTH, len(get_indent(text)))
    return " " * indent_width + sanitize_line(text.strip(), _MAX_LINE_LENGTH)


def _iter_code_indices(lines: list[str], target_index: int) -> Iterator[int]:
    """Yield the indices of `lines` up to the end of the statement that contains `target_index`.

    Blank lines and docstrings are skipped, except at `target_index` itself.
    """
    docstring_end = 0
    for index, line in enumerate(lines):
        if index >= docstring_end:
            if index > target_index and line[:1].strip(" \t)"):
                return
            if line.lstrip(" \tr").startswith(_TRIPLE_QUOTES):
                docstring_end = scan_logical_line(lines, index)[0]
        if index == target_index or (index >= docstring_end and line.strip()):
            yield index
