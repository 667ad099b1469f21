"""Find the one column that takes an assignment's grades."""

import re
from typing import NamedTuple

from grader.errors import GraderError


class CommentColumns(NamedTuple):
    """The columns that import feedback, and the indices of those that the export has."""

    headings: tuple[str, ...]  # Moodle's one, or Blackboard's four
    text_index: int | None = None
    notes_index: int | None = None
    notes_format_index: int | None = None


class GradeColumn(NamedTuple):
    index_in_file: int | None  # None for a column that the grader adds
    heading: str
    title: str
    points: str = ""  # the maximum, as the file writes it
    lms_id: str = ""
    import_error: str = ""  # why grades cannot be imported into it, and the fix
    comments: CommentColumns | None = None


def find_grade_columns(
    columns: list[GradeColumn], titles: list[str], query: str | None
) -> list[GradeColumn]:
    """Return the `columns` that `query` names, or those with one of `titles` if it is None.

    `query` is tried as an exact heading, as the words of a heading or title, and as an LMS id. Only
    whole titles match, since "Homework 1" is also a part of "Homework 1 retake".
    """
    if query is None:
        title_tokens = {_tokenize_title(title) for title in (*titles, " ".join(titles))} - {()}
        return [column for column in columns if _tokenize_title(column.title) in title_tokens]
    query, query_tokens = query.strip(), _tokenize_title(query)
    by_heading = [column for column in columns if column.heading == query]
    by_tokens = [
        column
        for column in columns
        if query_tokens and query_tokens in map(_tokenize_title, (column.heading, column.title))
    ]
    by_id = [column for column in columns if query and column.lms_id == query]
    return by_heading or by_tokens or by_id


def select_grade_column(
    matches: list[GradeColumn], columns: list[GradeColumn], queries: list[str], filename: str
) -> GradeColumn:
    """Return the only one of `matches`, which `queries` found among the `columns` of `filename`.

    Raise GraderError if there is not exactly one, or if it cannot take grades.
    """
    if len(matches) == 1:
        (column,) = matches
        if column.import_error:
            raise GraderError(f'"{column.heading}" in {filename} {column.import_error}')
        return column
    names = " or ".join(f'"{query}"' for query in dict.fromkeys(queries))
    cause = f"{filename} has {len(matches) or 'no'} grade columns for {names}."
    if not columns:
        raise GraderError(f"{cause} Create the assignment in the LMS, then export it again.")
    headings = "".join(f"\n  {column.heading}" for column in matches or columns)
    error = GraderError(f"{cause} Name one of these with --column:{headings}")
    error.page_text = f"{cause} Choose the file again, and give one of these columns:{headings}"
    raise error


def _tokenize_title(title: str) -> tuple[str, ...]:
    """Return the words and numbers in `title`: "HW1" is "hw 1", but "HW 1.1" is not "HW 11"."""
    return tuple(re.findall(r"\d+|[^\W\d_]+", title.casefold()))
