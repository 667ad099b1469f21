"""Read the students that a gradebook lists, and what it says of their work."""

import re
from collections import Counter
from typing import NamedTuple

from grader.errors import GraderError
from grader.lms.canvas.people import is_canvas_test_student
from grader.lms.files.gradebooks.formats import FileFormat
from grader.lms.files.gradebooks.kinds import ColumnRole, GradebookKind
from grader.lms.files.gradebooks.localized_headers import (
    DRAFT_WORDS,
    EXCUSED_WORDS,
    SUMMARY_WORDS,
    UNGRADED_WORDS,
    normalize_text,
)
from grader.lms.files.gradebooks.locks import find_locked_values
from grader.model.people import Person
from grader.util.cells import parse_number
from grader.util.text import sanitize_line

_SCIENTIFIC_NOTATION = re.compile(r"[0-9](?:[.,][0-9]+)?E\+[0-9]+", re.I)
# Blackboard writes `Needs Grading(12.00)` when an earlier attempt has a grade.
_STATE_WITH_GRADE = re.compile(r"[^\d()]+\(([\d.,]+)\)")
_MAX_GRADE_LENGTH = 12  # longer ASCII text with no digit is a phrase, not a grade such as "Pass"


class GradebookRow(NamedTuple):
    person: Person
    group: str
    skip_reason: str  # why this student's cell must be left as it is, if it must
    anonymous_name: str  # what Moodle calls everyone under blind marking
    cells: list[str]
    grade_text: str = ""  # as the export has it; "" for a placeholder such as "-"
    score: float | None = None  # `grade_text`, if that is a number
    is_late: bool | None = None
    remark: str = ""  # completes "Their work ..."
    is_test_student: bool = False  # Canvas's Test Student


def read_rows(
    file_format: FileFormat, grade_index: int | None, filename: str
) -> list[GradebookRow]:
    """Return a row for each student in `file_format`, with the grade in the column `grade_index`.

    Raise GraderError, naming `filename`, if there is none or if a spreadsheet has rounded an id.
    """
    rows: dict[tuple[Person, str], GradebookRow] = {}
    placeholder = _find_ungraded_placeholder(file_format, grade_index)
    locked_values = find_locked_values(file_format)
    for cells in file_format.student_rows:
        values = dict.fromkeys(ColumnRole, "")
        values |= {role: cells[index] for role, index in file_format.roles.items()}
        grade_cell = "" if grade_index is None else cells[grade_index]
        row = _parse_row(
            file_format.kind, values, "" if grade_cell == placeholder else grade_cell, cells
        )
        if values[ColumnRole.IS_CHANGEABLE] in locked_values:
            row = row._replace(skip_reason=row.skip_reason or "has a locked grade")
        person = row.person
        _check_identifiers(person, filename)
        if _is_summary_row(person):
            continue
        # A student in two sections may be listed twice, but namesakes with no id are two people.
        key = person, str(len(rows)) if person.id == person.name else row.group
        if key not in rows or row.skip_reason or (row.grade_text and not rows[key].skip_reason):
            rows[key] = row
    if not rows:
        raise GraderError(f"{filename} lists no students.")
    return list(rows.values())


def _check_identifiers(person: Person, filename: str) -> None:
    """Raise GraderError, naming `filename`, if an id of `person` is in scientific notation."""
    for identifier in (person.id, person.sis_id, person.login):
        if _SCIENTIFIC_NOTATION.fullmatch(identifier):
            raise GraderError(
                f"{filename} has the id {identifier}, which a spreadsheet has rounded. "
                "Export it again, and use it without saving it from the spreadsheet."
            )


def _is_summary_row(person: Person) -> bool:
    """Return whether `person` has no details other than a word such as "Total"."""
    return normalize_text(person.id) in ("", *SUMMARY_WORDS) and len(set(person) - {""}) <= 1


def _parse_row(
    kind: GradebookKind, values: dict[ColumnRole, str], grade_cell: str, cells: list[str]
) -> GradebookRow:
    """Return the row `cells` of a gradebook of `kind`. `values` has its cell for every role."""
    # Brightspace puts # before both.
    sis_id = values[ColumnRole.SIS_ID].removeprefix("#")
    login = values[ColumnRole.LOGIN].removeprefix("#")
    name = _join_name(
        values[ColumnRole.FIRST_NAME], values[ColumnRole.NAME], values[ColumnRole.LAST_NAME]
    )
    email = values[ColumnRole.EMAIL]
    anonymous_name = values[ColumnRole.PARTICIPANT].rstrip("0123456789")
    lms_id = values[ColumnRole.LMS_ID].removeprefix(anonymous_name)
    grade_text, skip_reason = _parse_grade_cell(kind, grade_cell)
    is_late, remark = _parse_status(values[ColumnRole.STATUS])
    person = Person(lms_id or sis_id or login or email or name, name, sis_id, login, email)
    return GradebookRow(
        person=person,
        group=values[ColumnRole.GROUP],
        skip_reason=skip_reason,
        anonymous_name=anonymous_name,
        cells=cells,
        grade_text=grade_text,
        score=parse_number(grade_text),
        is_late=is_late,
        remark=remark,
        is_test_student=kind is GradebookKind.CANVAS and is_canvas_test_student(person),
    )


def _parse_grade_cell(kind: GradebookKind, cell: str) -> tuple[str, str]:
    """Return the grade in `cell`, and the reason to leave it unchanged. Either may be empty."""
    if normalize_text(cell) in EXCUSED_WORDS:
        return "", "is excused"
    if kind is GradebookKind.CANVAS and cell.lower() == "n/a":
        return "", "is not assigned this work"
    if kind is GradebookKind.BLACKBOARD and (match := _STATE_WITH_GRADE.fullmatch(cell)):
        cell = match[1]
    is_placeholder = not cell.strip("-–—") or normalize_text(cell) in UNGRADED_WORDS
    return "" if is_placeholder else cell, ""


def _join_name(first_name: str, name: str, last_name: str) -> str:
    """Return the full name from the three name columns, of which any may be empty.

    `name` is the whole name or its other part: the last beside `Vorname`, the first beside
    `Apellidos`.
    """
    if first_name and last_name:
        return f"{first_name} {last_name}"
    part = first_name or last_name
    is_whole = f" {part} " in f" {name.replace(',', ' ')} " and part != name
    return name if is_whole else f"{first_name} {name} {last_name}".strip()


def _parse_status(status: str) -> tuple[bool | None, str]:
    """Return whether Moodle's `status` says late, or None if it cannot, and a remark for staff.

    Moodle writes `Draft (not submitted)`, or `Submitted for grading - 2 hours late - Graded`.
    """
    if not status:
        return None, ""
    parts = status.split(" - ")
    state = parts[0]
    if normalize_text(state).startswith(DRAFT_WORDS) or state.endswith((")", "）")):
        remark = f'is only a draft in Moodle ("{sanitize_line(state)}"), and was graded as it is'
        return None, remark
    # A duration has small numbers, and an extension's date has a year.
    for part in parts:
        if re.search(r"\d", part) and not re.search(r"\d{4}", part):
            return True, f'is late in Moodle ("{sanitize_line(part)}"); nothing was deducted'
    return False, ""


def _find_ungraded_placeholder(file_format: FileFormat, grade_index: int | None) -> str:
    """Return Blackboard's "Needs Grading" in an unlisted language, or "".

    That is a phrase which most of the class has in the column `grade_index`.
    """
    if file_format.kind is not GradebookKind.BLACKBOARD or grade_index is None:
        return ""
    cell_counts = Counter(row[grade_index] for row in file_format.student_rows)
    for cell, count in cell_counts.most_common(1):
        is_text = not any(map(str.isdigit, cell)) and normalize_text(cell) not in EXCUSED_WORDS
        is_phrase = is_text and (len(cell) > _MAX_GRADE_LENGTH or not cell.isascii())
        if is_phrase and 2 * count > max(cell_counts.total(), 2):
            return cell
    return ""
