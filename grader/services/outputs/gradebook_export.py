"""Keep the last export of an LMS's gradebook, so that a late file can be graded without it."""

from collections import defaultdict, deque
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import delete, select, update

from grader.errors import GraderError
from grader.lms.files.gradebooks.gradebook import Gradebook, parse_gradebook
from grader.lms.files.gradebooks.table import Table
from grader.services.access import require_class_wide_change
from grader.services.accounts.student_search import StudentSearch
from grader.services.catalog import CourseAssignment
from grader.services.transaction import Transaction
from grader.storage.bulk import insert_rows
from grader.storage.schema.exports import GradebookExportLineRow, GradebookExportRow


class StoredGradebook(NamedTuple):
    gradebook: Gradebook
    user_ids: list[int | None]  # of each of `gradebook.rows`
    # By row index: the fraction that every file since this export has had.
    unchanged_fractions: dict[int, float]
    imported_at: float


def store_gradebook_export(
    transaction: Transaction,
    assignment: CourseAssignment,
    gradebook: Gradebook,
    user_ids: Sequence[int | None],
) -> None:
    """Make `gradebook` the export of `assignment`. `user_ids` has the user of each of its rows."""
    discard_gradebook_export(transaction, assignment)
    table = gradebook.table
    titles, column = gradebook.column_query
    export_row = GradebookExportRow(
        assignment_id=assignment.id,
        file_name=table.name,
        header=table.header,
        separator=table.separator,
        needs_bom=table.needs_bom,
        titles=titles,
        column=column,
        imported_at=transaction.now,
    )
    transaction.session.add(export_row)
    user_ids_by_position = dict(zip(_list_line_positions(gradebook), user_ids, strict=True))
    lines = [
        {
            "assignment_id": assignment.id,
            "position": position,
            "user_id": user_ids_by_position.get(position),
            "cells": cells,
        }
        for position, cells in enumerate(table.rows)
    ]
    insert_rows(transaction.session, GradebookExportLineRow, lines)


def discard_gradebook_export(transaction: Transaction, assignment: CourseAssignment) -> None:
    """Forget the export of `assignment`, so that no gradebook file is made from it."""
    require_class_wide_change(transaction)
    for table in (GradebookExportLineRow, GradebookExportRow):
        transaction.session.execute(delete(table).where(table.assignment_id == assignment.id))


def load_gradebook_export(transaction: Transaction, assignment_id: int) -> StoredGradebook | None:
    """Return the stored export of `assignment_id`, if there is one."""
    export = transaction.session.get(GradebookExportRow, assignment_id)
    if export is None:
        return None
    all_lines = transaction.session.execute(
        select(GradebookExportLineRow.__table__)
        .where(GradebookExportLineRow.assignment_id == assignment_id)
        .order_by(GradebookExportLineRow.position)
    ).all()
    cells = [line.cells for line in all_lines]
    table = Table(export.file_name, export.header, cells, export.separator, export.needs_bom)
    gradebook = parse_gradebook(table, export.titles, export.column)
    lines = [all_lines[position] for position in _list_line_positions(gradebook)]
    unchanged_fractions = {
        index: line.unchanged_fraction
        for index, line in enumerate(lines)
        if line.unchanged_fraction is not None
    }
    user_ids = [line.user_id for line in lines]
    return StoredGradebook(gradebook, user_ids, unchanged_fractions, export.imported_at)


def save_unchanged_fractions(
    transaction: Transaction,
    assignment_id: int,
    stored: StoredGradebook,
    fractions: Mapping[int, float],
) -> None:
    """Replace the `unchanged_fractions` of `stored` with `fractions`, unless it was replaced."""
    export = transaction.session.get(GradebookExportRow, assignment_id)
    if export is None or export.imported_at != stored.imported_at:
        return
    rows = [
        {
            "assignment_id": assignment_id,
            "position": position,
            "unchanged_fraction": fractions.get(index),
        }
        for index, position in enumerate(_list_line_positions(stored.gradebook))
        if fractions.get(index) != stored.unchanged_fractions.get(index)
    ]
    if rows:
        transaction.session.execute(update(GradebookExportLineRow), rows)


def find_replaceable_user_ids(
    transaction: Transaction, replace_marks: bool | Collection[str], slug: str | None = None
) -> set[int]:
    """Return the students whom `replace_marks` names; none if it is a bool.

    File names and Moodle's numbers are those of the assignment `slug`. Raise GraderError for a
    name that does not match exactly one student.
    """
    if isinstance(replace_marks, bool):
        return set()
    search = StudentSearch(transaction, slug)
    user_ids: set[int] = set()
    for query in [replace_marks] if isinstance(replace_marks, str) else replace_marks:
        matches = search.find(query)
        if len(matches) != 1:
            raise GraderError(f"--replace-marks: `{query}` is not one student. Use their id.")
        user_ids.update(matches)
    return user_ids


def _list_line_positions(gradebook: Gradebook) -> list[int]:
    """Return the index in its table of each student row of `gradebook`."""
    positions_by_cells: dict[tuple[str, ...], deque[int]] = defaultdict(deque)
    for position, cells in enumerate(gradebook.table.rows):
        positions_by_cells[tuple(cells)].append(position)
    return [positions_by_cells[tuple(row.cells)].popleft() for row in gradebook.rows]
