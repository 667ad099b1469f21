"""Many students' states in one assignment, from the stored grades. No permission is checked."""

from collections.abc import Sequence
from functools import lru_cache

from sqlalchemy import func, select

from grader.gradebook.course_total import CellStatus, GradeCell
from grader.gradebook.scores import compute_max_score
from grader.model.grades import GradeStatus
from grader.services.grades.records import load_overrides
from grader.services.transaction import Transaction
from grader.services.uploads.queued_work import list_queued_user_ids
from grader.storage.bulk import CHUNK_SIZE, iter_chunks
from grader.storage.policies import load_policies
from grader.storage.schema.content import AssignmentRow
from grader.storage.schema.grades import GradeRow


def load_class_max_score(transaction: Transaction, assignment_id: int) -> float:
    """Return the points of `assignment_id`, without what is dropped for the whole class.

    If its files cannot be loaded, this is the highest maximum of a stored grade.
    """
    session = transaction.session
    if session.get_one(AssignmentRow, assignment_id).slug in transaction.catalog.problems:
        query = select(func.max(GradeRow.max_score)).filter_by(assignment_id=assignment_id)
        return session.scalar(query) or 0.0
    compiled = transaction.get_assignment_by_id(assignment_id).compiled
    return compute_max_score(compiled, load_overrides(transaction, assignment_id))


def load_cells(
    transaction: Transaction, assignment_id: int, user_ids: Sequence[int]
) -> dict[int, GradeCell]:
    """Return the cell in `assignment_id` of each of `user_ids`."""
    queued_ids = list_queued_user_ids(transaction, assignment_id)
    stored_cells = _load_stored_cells(transaction, assignment_id, user_ids)
    cells, ids_without_work = {}, []
    for user_id in user_ids:
        cell = stored_cells.get(user_id)
        # A comment or a drop gives a student with no work a stored grade.
        if cell is None or (not cell.attempt_count and cell.status is CellStatus.NOT_GRADED):
            ids_without_work.append(user_id)
        else:
            cells[user_id] = cell._replace(has_queued_work=True) if user_id in queued_ids else cell
    class_max_score = load_class_max_score(transaction, assignment_id) if ids_without_work else 0.0
    for chunk in iter_chunks(ids_without_work):
        for user_id, policy in load_policies(transaction.session, assignment_id, chunk).items():
            cell = stored_cells.get(user_id)
            max_score = cell.max_score if cell else class_max_score
            if user_id in queued_ids:
                cells[user_id] = GradeCell(CellStatus.QUEUED, None, max_score)
            elif policy.has_opened(transaction.now) and policy.has_closed(transaction.now):
                cells[user_id] = GradeCell(CellStatus.MISSING, 0.0, max_score)
            else:
                cells[user_id] = GradeCell(CellStatus.NOT_DUE, None, max_score)
    return cells


def _load_stored_cells(
    transaction: Transaction, assignment_id: int, user_ids: Sequence[int]
) -> dict[int, GradeCell]:
    """Return the stored grades in `assignment_id` of `user_ids`, and perhaps those of others."""
    query = (
        select(GradeRow.user_id, GradeRow.status, GradeRow.score, GradeRow.max_score)
        .add_columns(GradeRow.attempt_count, GradeRow.is_late, GradeRow.late_penalty)
        .where(GradeRow.assignment_id == assignment_id)
    )
    if len(user_ids) <= CHUNK_SIZE:  # for more, one scan is faster than several lists of ids
        query = query.where(GradeRow.user_id.in_(user_ids))
    rows = transaction.session.connection().execute(query)
    return {row[0]: _create_cell(*row[1:]) for row in rows}


# Most students share a few scores. An object for each would double the time, in garbage collection.
@lru_cache(maxsize=4096)
def _create_cell(
    status: GradeStatus,
    score: float | None,
    max_score: float,
    attempt_count: int,
    is_late: bool | None,
    late_penalty: float,
) -> GradeCell:
    """Return the cell for these columns of a GradeRow."""
    score = score if status is GradeStatus.GRADED else None
    cell_status = CellStatus(status.value)
    return GradeCell(cell_status, score, max_score, attempt_count, bool(is_late), late_penalty)
