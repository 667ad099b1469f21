"""Grades as CSV files that open correctly in a spreadsheet."""

import csv
import io
from collections.abc import Iterable

from grader.model.grades import AssignmentGrades
from grader.reports.text import SET_BY_HAND_LABEL
from grader.util.cells import escape_formula

Cell = str | float | None


def encode_csv(rows: Iterable[Iterable[Cell]]) -> bytes:
    """Return `rows` as CSV with formulas escaped, in UTF-8 with the BOM that Excel needs."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows(map(_format_cell, row) for row in rows)
    return buffer.getvalue().encode("utf-8-sig", "replace")


def build_grades_csv(assignment_grades: AssignmentGrades) -> bytes:
    """Return grades.csv: each student's total in `assignment_grades`, by exercise and outcome."""
    exercises = assignment_grades.exercises
    outcomes = assignment_grades.assignment.outcomes
    has_versions = bool(assignment_grades.assignment.version)
    header: list[Cell] = ["student", "name", "status", "late", "total", "max_score"]
    for exercise in exercises:
        header.append(f"{exercise.id} (Extension)" if exercise.is_extension else exercise.id)
    header += outcomes
    if has_versions:
        header.append("version")

    rows = [header]
    for grade in assignment_grades.grades:
        row: list[Cell] = [grade.person.id, grade.person.name, grade.status.value]
        row += ["late" if grade.is_late else "", grade.score, grade.totals.max_score]
        scores = {result.id: result.score for result in grade.result.exercises}
        row += [scores.get(exercise.id) for exercise in exercises]
        placeholder = SET_BY_HAND_LABEL if grade.total_override else None
        subtotals = grade.totals.outcomes
        row += [subtotals[tag].score if tag in subtotals else placeholder for tag in outcomes]
        if has_versions:
            row.append(grade.result.version)
        rows.append(row)
    return encode_csv(rows)


def _format_cell(cell: Cell) -> str:
    if cell is None:
        return ""
    return escape_formula(cell) if isinstance(cell, str) else f"{cell:g}"
