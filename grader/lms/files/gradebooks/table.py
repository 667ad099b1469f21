"""Read a CSV file or a workbook, as people save it, into a header and rows of equal length."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from chardet import EncodingEra, detect

from grader.errors import GraderError
from grader.lms.files.gradebooks.headings import MAX_HEADING_LENGTH, score_header_row
from grader.lms.files.gradebooks.localized_headers import normalize_text
from grader.util.workbook import read_sheets

MAX_BYTES = 50_000_000
MAX_LINE_COUNT = 200_000
MAX_COLUMN_COUNT = 5_000
MAX_CELL_COUNT = 20_000_000
MAX_HEADER_INDEX = 30  # title rows may come before the header
_SEPARATORS = ",;\t|"
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# The two ways in which people keep a spreadsheet from dropping an id's leading zeros.
_QUOTED_AS_TEXT = re.compile(r"""="([^"]*)"|'([0-9]+)""")


class Table(NamedTuple):
    name: str  # of the file, and of the sheet if there are several
    header: list[str]
    rows: list[list[str]]
    separator: str = ","
    needs_bom: bool = True
    assumed_encoding: str = ""  # for a file that is not Unicode

    def find_columns(self, *headings: str) -> dict[str, int]:
        """Return the index of each of `headings` that the table has, in the order of `headings`."""
        normalized_header = [normalize_text(heading) for heading in self.header]
        return {
            heading: normalized_header.index(normalize_text(heading))
            for heading in headings
            if normalize_text(heading) in normalized_header
        }

    def match_headings(self, pattern: str) -> dict[int, re.Match[str]]:
        """Return the match of each heading that fits `pattern` in any letter case, by index."""
        return {
            index: match
            for index, heading in enumerate(self.header)
            if len(heading) <= MAX_HEADING_LENGTH
            and (match := re.fullmatch(pattern, heading, re.I))
        }

    def select_columns(self, indices: Iterable[int]) -> dict[str, int]:
        """Return `indices`, each by the heading of its column."""
        return {self.header[index]: index for index in indices}

    def collect_values(self, index: int) -> set[str]:
        """Return the distinct, non-empty cells in the column `index`."""
        return {row[index] for row in self.rows} - {""}

    def require_column(self, lms_name: str, *headings: str) -> None:
        """Raise GraderError unless this export of `lms_name` has at least one of `headings`."""
        if not self.find_columns(*headings):
            raise GraderError(
                f"{self.name} looks like a {lms_name} export, but has no {' or '.join(headings)} "
                f"column, which {lms_name} needs to import it. Export it again."
            )


class _HeaderCandidate(NamedTuple):
    score: float  # 0 if no row resembles a header
    row_index: int


def read_tables(path: Path) -> list[Table]:
    """Return the table in the text file `path`, or each sheet of the workbook that lists students.

    The contents decide which it is, not the extension. Raise GraderError if there is no table.
    """
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise GraderError(f"{path} cannot be read: {error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise GraderError(f"{path.name} is over the limit of {MAX_BYTES // 10**6} MB.")
    parse = _parse_workbook if data.startswith(_WORKBOOK_SIGNATURES) else _parse_text
    if tables := list(parse(data, path.name)):
        return tables
    raise GraderError(
        f"{path.name} has no row of headings that says who the students are. "
        "It needs a column headed Name, Student ID, Username or Email."
    )


def _parse_workbook(data: bytes, filename: str) -> Iterator[Table]:
    """Yield each sheet that has a header in the workbook `data`."""
    sheets = read_sheets(data, filename, MAX_CELL_COUNT)
    for title, rows in sheets.items():
        if len(rows) > MAX_LINE_COUNT or (rows and len(rows[0]) > MAX_COLUMN_COUNT):
            raise GraderError(
                f"{filename} is over the limit of {MAX_LINE_COUNT:,} rows or "
                f"{MAX_COLUMN_COUNT:,} columns."
            )
        score, header_index = _find_header(rows[: MAX_HEADER_INDEX + 1])
        if score:
            header, *body = map(_clean_row, rows[header_index:])
            name = f'{filename} (sheet "{title}")' if len(sheets) > 1 else filename
            yield Table(name, header, [row for row in body if any(row) and row != header])


def _parse_text(data: bytes, filename: str) -> Iterator[Table]:
    """Yield the table in `data` if it has a header, detecting its encoding and its separator."""
    if max(data.count(b"\n"), data.count(b"\r")) > MAX_LINE_COUNT:
        raise GraderError(f"{filename} is over the limit of {MAX_LINE_COUNT:,} lines.")
    encoding = detect(data, encoding_era=EncodingEra.MODERN_WEB, max_bytes=MAX_BYTES)["encoding"]
    if encoding is None or "\0" in (text := data.decode(encoding, "replace")):
        raise GraderError(f'{filename} is not a CSV file or a workbook. Save it as "CSV UTF-8".')
    csv.field_size_limit(MAX_BYTES)  # a Moodle worksheet holds whole online-text answers
    lines = io.StringIO(text, newline=None).readlines()
    candidates = {
        separator: _find_header(_split_lines(lines[: MAX_HEADER_INDEX + 1], separator, filename))
        for separator in _SEPARATORS
    }
    separator, (score, header_index) = max(
        candidates.items(), key=lambda item: (item[1].score, -item[1].row_index)
    )
    if score:
        header, *rows = _iter_rows(lines, header_index, separator, filename)
        needs_bom = encoding.lower() not in ("ascii", "utf-8")
        is_assumed = needs_bom and not encoding.lower().startswith("utf")
        yield Table(filename, header, rows, separator, needs_bom, encoding if is_assumed else "")


def _split_lines(lines: list[str], separator: str, filename: str) -> list[list[str]]:
    """Return the cells of each of `lines`, parsed alone so that an open quote spoils no other."""
    if any(line.count(separator) >= MAX_COLUMN_COUNT for line in lines):
        raise GraderError(f"{filename} has over {MAX_COLUMN_COUNT:,} columns, which is the limit.")
    return [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines]


def _find_header(rows: list[list[str]]) -> _HeaderCandidate:
    """Return the one of `rows` that most resembles a header. A tie goes to the first."""
    filled_rows = {index: _clean_row(row) for index, row in enumerate(rows) if any(row)}
    next_rows = [*filled_rows.values(), []][1:]
    candidates = [
        _HeaderCandidate(score_header_row(row, next_row), index)
        for (index, row), next_row in zip(filled_rows.items(), next_rows, strict=True)
    ]
    return max(candidates, key=lambda candidate: candidate.score, default=_HeaderCandidate(0, 0))


def _iter_rows(
    lines: list[str], header_index: int, separator: str, filename: str
) -> Iterator[list[str]]:
    """Yield the header at `header_index` of `lines`, then each row that is not blank or a repeat.

    Raise GraderError, naming the line of `filename`, if a row cannot be split at `separator`.
    """
    reader = csv.reader(
        islice(lines, header_index, None), delimiter=separator, skipinitialspace=True, strict=True
    )
    line_number = header_index + 1
    try:
        header = [cell.strip() for cell in next(reader)]
        yield header
        line_number = header_index + reader.line_num + 1
        for row_index, row in enumerate(map(_clean_row, reader)):
            if any(row[len(header) :]):
                raise csv.Error("it has more cells than there are headings")
            if row_index * len(header) > MAX_CELL_COUNT:
                raise GraderError(
                    f"{filename} has over {MAX_CELL_COUNT:,} cells, which is the limit."
                )
            padded_row = (row + [""] * len(header))[: len(header)]
            if any(padded_row) and padded_row != header:
                yield padded_row
            line_number = header_index + reader.line_num + 1
    except csv.Error as error:
        raise GraderError(
            f"Line {line_number} of {filename} cannot be split into columns: {error}. "
            f"A cell that holds {separator!r} needs quotes, and every quote needs closing."
        ) from None


def _clean_row(cells: list[str]) -> list[str]:
    return [_unquote_cell(cell.strip()) for cell in cells]


def _unquote_cell(cell: str) -> str:
    """Return `cell` without the quoting that makes a spreadsheet keep it as text."""
    match = _QUOTED_AS_TEXT.fullmatch(cell)
    return (match[1] or match[2] or "") if match else cell
