"""One assignment's column of a gradebook: read from an export, and written for an import."""

import csv
import io
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from grader.errors import GraderError
from grader.lms.files.gradebooks.columns import GradeColumn, find_grade_columns, select_grade_column
from grader.lms.files.gradebooks.comments import build_comment_cells
from grader.lms.files.gradebooks.formats import FileFormat, detect_format
from grader.lms.files.gradebooks.kinds import ColumnRole, GradebookKind
from grader.lms.files.gradebooks.localized_headers import normalize_text
from grader.lms.files.gradebooks.locks import check_lock_values
from grader.lms.files.gradebooks.rows import GradebookRow, read_rows
from grader.lms.files.gradebooks.table import Table, read_tables
from grader.model.people import Person
from grader.util.cells import (
    detect_decimal_separator,
    escape_formula,
    format_cell_number,
    parse_max_points,
    scale_to_points,
)
from grader.util.text import sanitize_line

_SAMPLE_ROW_COUNT = 200  # in which a decimal separator is looked for


@dataclass(frozen=True)
class Gradebook:
    table: Table
    file_format: FileFormat
    column: GradeColumn
    points: float | None  # what `column` is out of, if the file says
    rows: list[GradebookRow]
    column_query: tuple[list[str], str | None]  # the titles and the --column that found the column

    @property
    def notices(self) -> list[str]:
        """What had to be assumed about the file."""
        notices, table, heading = list(self.file_format.notices), self.table, self.column.heading
        if table.assumed_encoding:
            cells = (cell for row in (*table.rows, table.header) for cell in row)
            example = sanitize_line(next((cell for cell in cells if not cell.isascii()), ""), 80)
            notices.append(
                f"{table.name} is not Unicode, so its encoding was assumed to be "
                f'{table.assumed_encoding}. If "{example}" is misspelt, save it as "CSV UTF-8".'
            )
        if self.points is None and self.file_format.kind is not GradebookKind.ROSTER:
            notices.append(
                f'{table.name} does not say what "{heading}" is out of, so marks '
                "are out of the assignment's own total. Check that the two are equal."
            )
        elif self.column.index_in_file is None and self.file_format.grade_columns:
            notices.append(
                f"{table.name} was read as a plain roster with no column for this assignment, "
                f'so the marks are in a new one, "{heading}".'
            )
        elif self.points is None and self.column.index_in_file is not None:
            notices.append(
                f'{table.name} was read as a plain roster, so the marks in "{heading}" are out of '
                "the assignment's own total."
            )
        return notices

    @property
    def shows_drafts(self) -> bool:
        """Whether the file says which submissions are only drafts."""
        return ColumnRole.STATUS in self.file_format.roles

    def convert_to_points(self, fraction: float, max_score: float) -> float:
        """Return `fraction` of the column's points, or of `max_score` if those are not stated."""
        return scale_to_points(fraction, self.points or max_score)

    def build_import_file(
        self, fractions: Mapping[int, float], max_score: float, feedback: Mapping[int, str] = {}
    ) -> bytes:
        """Return the CSV file that imports `fractions` and `feedback`, each by index in `rows`."""
        file_format, decimal_separator = self.file_format, self._detect_decimal_separator()
        leading, trailing = file_format.leading_columns, file_format.trailing_columns
        comments = self.column.comments if feedback else None
        end_heading = file_format.end_of_line_heading
        end_cells = {end_heading: "#"} if end_heading else {}
        is_blackboard = file_format.kind is GradebookKind.BLACKBOARD
        output = io.StringIO()
        writer = csv.writer(
            output,
            delimiter="," if is_blackboard else self.table.separator,
            quoting=csv.QUOTE_ALL if is_blackboard else csv.QUOTE_MINIMAL,
        )
        comment_headings = comments.headings if comments else ()
        writer.writerow([*leading, self.column.heading, *trailing, *comment_headings, *end_cells])
        row_indices = set(fractions)
        # Only Moodle takes a comment beside a blank grade, and leaves its own grade unchanged.
        if comments and file_format.kind is GradebookKind.MOODLE_WORKSHEET:
            row_indices.update(feedback)
        for row_index in sorted(row_indices):
            cells, grade_cell = self._get_import_cells(row_index), ""
            if row_index in fractions:
                points = self.convert_to_points(fractions[row_index], max_score)
                grade_cell = format_cell_number(points, decimal_separator)
            leading_cells = [escape_formula(cells[index]) for index in leading.values()]
            trailing_cells = [escape_formula(cells[index]) for index in trailing.values()]
            if comments:
                trailing_cells += build_comment_cells(comments, cells, feedback.get(row_index, ""))
            writer.writerow([*leading_cells, grade_cell, *trailing_cells, *end_cells.values()])
        encoding = "utf-8-sig" if self.table.needs_bom else "utf-8"
        return output.getvalue().encode(encoding, errors="replace")

    def _get_import_cells(self, row_index: int) -> list[str]:
        """Return the cells of `row_index`, without a ".0" that a spreadsheet gave a Canvas id."""
        cells = list(self.rows[row_index].cells)
        if self.file_format.kind is GradebookKind.CANVAS:
            id_index = self.file_format.roles[ColumnRole.LMS_ID]
            cells[id_index] = cells[id_index].removesuffix(".0")
        return cells

    def _detect_decimal_separator(self) -> str:
        """Return the separator in the file's grades or maximum, or else the one that it implies."""
        grade_cells = (
            row[column.index_in_file]
            for row in self.table.rows[:_SAMPLE_ROW_COUNT]
            for column in self.file_format.grade_columns
            if column.index_in_file is not None
        )
        # Spreadsheets separate cells with semicolons where the comma is the decimal separator.
        return (
            detect_decimal_separator(grade_cells)
            or detect_decimal_separator([self.column.points])
            or ("," if self.table.separator == ";" else ".")
        )


def read_gradebook(path: Path, titles: list[str], column: str | None) -> Gradebook:
    """Return the export at `path`, with the column that `column`, or else one of `titles`, names.

    Raise GraderError if the file, its sheet, its column or its locked grades cannot be determined.
    """
    gradebooks, errors = [], []
    for table in read_tables(path):
        try:
            gradebooks.append(parse_gradebook(table, titles, column))
        except GraderError as error:
            errors.append(error)
    with_column = [item for item in gradebooks if item.column.index_in_file is not None]
    # A sheet of notes must not be used in place of an export that has an error.
    if errors and not with_column:
        raise errors[0]
    candidates = with_column or gradebooks
    if len(candidates) > 1:
        sheets = " and ".join(candidate.table.name for candidate in candidates)
        raise GraderError(f"{sheets} could each be the gradebook. Save one as a file of its own.")
    gradebook = candidates[0]
    check_lock_values(gradebook.table, gradebook.file_format)
    return gradebook


def read_people(path: Path) -> list[Person]:
    """Return the students in the roster or export `path`, which needs no grade column."""
    table, *other_tables = read_tables(path)
    if other_tables:
        raise GraderError(f"{path.name} has several sheets of students. Save one as its own file.")
    rows = read_rows(detect_format(table), None, table.name)
    return [row.person for row in rows if not row.is_test_student]


def parse_gradebook(table: Table, titles: list[str], column: str | None) -> Gradebook:
    """Return `table` as a gradebook, with the column that `column` or one of `titles` names.

    A plain roster with no such column gets a new one. Raise GraderError.
    """
    file_format = detect_format(table)
    all_columns = file_format.grade_columns
    headings = [normalize_text(heading) for heading in table.header]
    for index in file_format.roles.values():
        if headings[index] and headings.count(headings[index]) > 1:
            raise GraderError(f'{table.name} has two columns "{table.header[index]}". Remove one.')
    matches = find_grade_columns(all_columns, titles, column)
    if file_format.kind is GradebookKind.MOODLE_WORKSHEET and column is None:
        matches = all_columns
    elif file_format.kind is GradebookKind.ROSTER and not matches and not (column and all_columns):
        heading = column or titles[0]
        if normalize_text(heading) in headings:
            raise GraderError(f'"{heading}" in {table.name} says who the students are, not marks.')
        matches = [GradeColumn(None, heading, heading)]
    selected = select_grade_column(matches, all_columns, [column] if column else titles, table.name)
    source = f'"{selected.heading}" in {table.name}'
    points = parse_max_points(selected.points, source) if selected.points else None
    rows = read_rows(file_format, selected.index_in_file, table.name)
    hides_comments = selected.comments is not None and selected.comments.text_index is None
    if hides_comments and any(row.grade_text for row in rows):
        # Grading has begun, so an import could erase comments that this export does not show.
        selected = selected._replace(comments=None)
    return Gradebook(table, file_format, selected, points, rows, (titles, column))
