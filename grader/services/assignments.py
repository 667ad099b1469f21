"""Add an assignment to an offering, and make a revision of its files the current one."""

import hashlib
from pathlib import Path

from sqlalchemy import delete, select

from grader import __version__
from grader.course.loader import Course
from grader.errors import GraderError
from grader.model.assignment import Assignment, check_issued_versions
from grader.model.grades import ChangeCause
from grader.services.access import require_class_wide_change
from grader.services.accounts.identities import rename_identity_namespaces
from grader.services.catalog import AssignmentContent, CourseAssignment
from grader.services.grades.grade_refresh import invalidate_grades
from grader.services.renames import (
    check_new_assignment,
    check_removed_exercises,
    find_assignment_row,
    rename_exercises,
)
from grader.services.transaction import Transaction
from grader.storage.bulk import insert_rows
from grader.storage.migrations.adoption import adopt_results, is_awaiting_adoption
from grader.storage.schema.content import (
    AssignmentRevisionRow,
    AssignmentRow,
    CourseRow,
    OutcomeRow,
    VariantRow,
)


def activate_assignment(
    transaction: Transaction,
    content: AssignmentContent,
    output_directory: str,
    *,
    is_course_explicit: bool = True,
    rereads_override_file: bool = False,
) -> CourseAssignment:
    """Make `content` the current revision of its assignment, and return that assignment.

    One that is new gets `output_directory`, relative to the data directory. Results are not graded
    again here. `is_course_explicit` is false if nobody named the course. `rereads_override_file`
    says that the caller imports overrides.yaml in this transaction.

    Raise GraderError if the data directory is another course's or assignment's, if a version that
    students have had would change, or if grades depend on something that was renamed or removed
    without `formerly` or `removed`.
    """
    require_class_wide_change(transaction)
    session, compiled = transaction.session, content.compiled
    row = find_assignment_row(transaction, content.files)
    if row is None:
        _check_directory_is_free(transaction, output_directory)
    is_migrated = row is not None and is_awaiting_adoption(row)
    if row and is_migrated:
        adopt_results(
            session,
            row.id,
            content.files,
            compiled.fingerprint,
            is_course_explicit=is_course_explicit,
        )
    update_course(transaction, content.files.course)
    if row is None:
        check_new_assignment(transaction, content.files)
        row = AssignmentRow(fingerprint="", output_directory=output_directory)
        session.add(row)
    else:
        _check_versions(transaction, row, compiled)
        if row.slug != compiled.id:
            rename_identity_namespaces(transaction, row.slug, compiled.id)
        # An earlier release let exercises be removed, and what it stored must open.
        if row.fingerprint != compiled.fingerprint and not is_migrated:
            check_removed_exercises(
                transaction, row.id, content, rereads_override_file=rereads_override_file
            )
    is_changed = row.fingerprint != compiled.fingerprint
    row.slug = compiled.id
    row.title = compiled.title
    row.fingerprint = compiled.fingerprint
    row.mastery_threshold = compiled.mastery_threshold
    session.flush()
    transaction.catalog.add_content(content)
    _replace_outcomes(transaction, row.id, compiled)
    if is_changed:
        revision = AssignmentRevisionRow(
            assignment_id=row.id,
            fingerprint=compiled.fingerprint,
            grader_version=__version__,
            author=transaction.actor.name,
            created_at=transaction.now,
        )
        session.add(revision)
        rename_exercises(transaction, row.id, compiled)
        cause = ChangeCause.UPGRADE if is_migrated else ChangeCause.REVISION
        invalidate_grades(transaction, row.id, None, cause)
    return CourseAssignment(row.id, content.files, compiled)


def _get_data_directory(transaction: Transaction) -> Path:
    database_path = transaction.session.connection().engine.url.database
    return Path(database_path or "").parent.resolve()


def _check_directory_is_free(transaction: Transaction, output_directory: str) -> None:
    """Raise GraderError unless a new assignment can have `output_directory`."""
    data_directory = _get_data_directory(transaction)
    for row in transaction.session.scalars(select(AssignmentRow)):
        if row.output_directory == output_directory:
            raise GraderError(
                f"{data_directory / row.output_directory} holds the results of {row.slug}. Nothing "
                "was changed; choose another --out folder. If that assignment was renamed, add "
                f"`formerly: {row.slug}` to its assignment.yaml."
            )
        if output_directory == ".":
            raise GraderError(
                f"{data_directory} holds a served course. Nothing was changed; give the "
                "assignment's folder in it as --out."
            )


def update_course(transaction: Transaction, course: Course) -> None:
    """Record `course` as the offering's. Raise GraderError if the offering is another course's.

    A course may be moved, or retitled, or given a new seed, and stay the same course.
    """
    values = {
        "title": course.spec.title,
        "directory": str(course.root),
        "seed_digest": hashlib.sha256(str(course.spec.seed).encode()).hexdigest()[:16],
    }
    row = transaction.session.get(CourseRow, 1)
    if row and sum(getattr(row, name) not in ("", value) for name, value in values.items()) > 1:
        raise GraderError(
            f'{_get_data_directory(transaction)} holds results of another course, "{row.title}" in '
            f"{row.directory}. Nothing was changed; give that folder as --course, or choose "
            "another --out. If it is this course, change only one of its folder, title and seed "
            "from one run to the next."
        )
    transaction.session.merge(CourseRow(id=1, **values))


def _check_versions(transaction: Transaction, row: AssignmentRow, compiled: Assignment) -> None:
    """Raise GraderError if `compiled` changes a version that was issued for `row`."""
    query = select(VariantRow.version_id).where(VariantRow.assignment_id == row.id)
    directory = _get_data_directory(transaction) / row.output_directory
    advice = "If not, use a new results folder."
    check_issued_versions(compiled, transaction.session.scalars(query), directory, advice)


def _replace_outcomes(transaction: Transaction, assignment_id: int, compiled: Assignment) -> None:
    """Store the outcomes and competencies of `compiled` as those of `assignment_id`."""
    transaction.session.execute(delete(OutcomeRow).where(OutcomeRow.assignment_id == assignment_id))
    rows = [
        {
            "assignment_id": assignment_id,
            "tag": tag,
            "position": position,
            "is_competency": tag in compiled.competencies,
            "description": description,
        }
        for position, (tag, description) in enumerate(
            (compiled.outcomes | compiled.competencies).items()
        )
    ]
    insert_rows(transaction.session, OutcomeRow, rows)
