"""Follow a renamed assignment or exercise, and refuse a rename that its spec does not declare."""

from collections.abc import Mapping
from dataclasses import replace

from sqlalchemy import select, update

from grader.course.loader import AssignmentFiles
from grader.errors import GraderError
from grader.gradebook.manual_grades import compute_answer_key
from grader.model.assignment import Assignment
from grader.model.results import GradingResult
from grader.services.catalog import AssignmentContent
from grader.services.transaction import Transaction
from grader.storage.bulk import iter_chunks
from grader.storage.results import insert_results, load_results, set_current_results
from grader.storage.schema.content import AssignmentRow
from grader.storage.schema.gradebook import RegradeRequestRow
from grader.storage.schema.grades import ExerciseGradeRow
from grader.storage.schema.jobs import DraftFieldRow, DraftRow
from grader.storage.schema.manual_grading import (
    ManualGradeRow,
    ReusableCommentRow,
    RubricChangeRow,
    RubricItemRow,
)
from grader.storage.schema.overrides import OverrideRow
from grader.storage.schema.submissions import ExerciseResultRow, SubmissionRow


def find_assignment_row(transaction: Transaction, files: AssignmentFiles) -> AssignmentRow | None:
    """Return the row of the assignment in `files`, under its id or else a former id."""
    rows = {row.slug: row for row in transaction.session.scalars(select(AssignmentRow))}
    # A former id that the course still has is a copy's, and the copy takes none of its work.
    former_ids = [slug for slug in files.spec.former_ids if slug not in files.course.exercise_ids]
    # A migrated record in which no run had finished does not name its assignment.
    slugs = (files.id, *former_ids, "")
    return next((rows[slug] for slug in slugs if slug in rows), None)


def check_new_assignment(transaction: Transaction, files: AssignmentFiles) -> None:
    """Raise GraderError if the new assignment in `files` looks like a stored one, renamed.

    It does if the course no longer has that one, and students have grades in exercises of both.
    """
    course = files.course
    known_slugs = [*course.exercise_ids, *course.spec.removed]
    slug = transaction.session.scalar(
        select(AssignmentRow.slug)
        .join(ExerciseGradeRow, ExerciseGradeRow.assignment_id == AssignmentRow.id)
        .where(AssignmentRow.slug.not_in(known_slugs))
        .where(ExerciseGradeRow.exercise_id.in_(files.all_exercises))
        .limit(1)
    )
    if slug:
        raise GraderError(
            f"{slug} has students' work, but is no longer in the course, and {files.id} is new. "
            f"Nothing was changed. If it was renamed, add `formerly: {slug}` to "
            f"{files.raw_file.path}. If not, add `removed: [{slug}]` to course.yaml."
        )


def check_removed_exercises(
    transaction: Transaction,
    assignment_id: int,
    content: AssignmentContent,
    *,
    rereads_override_file: bool,
) -> None:
    """Raise GraderError if `content` silently drops an exercise that grades in it depend on.

    Such an exercise has an override or a manual grade, or it earned points and a new exercise may
    be it under another name. If `rereads_override_file`, that file's entries are not counted, since
    reading it refuses an unknown exercise.
    """
    session, files = transaction.session, content.files
    current_ids = {
        exercise.id for label in files.versions for exercise in files.get_version(label).exercises
    }
    known_ids = {"", *current_ids, *content.compiled.renamed_exercise_ids, *files.spec.removed}
    overridden = select(OverrideRow.exercise_id).where(
        OverrideRow.assignment_id == assignment_id, OverrideRow.withdrawn_at.is_(None)
    )
    if rereads_override_file:
        overridden = overridden.where(OverrideRow.student_query == "")
    manually_graded = select(ManualGradeRow.exercise_id).where(
        ManualGradeRow.assignment_id == assignment_id
    )
    graded = select(ExerciseGradeRow.exercise_id).where(
        ExerciseGradeRow.assignment_id == assignment_id
    )
    queries = {"an override": overridden, "marks given by hand": manually_graded}
    renamed_ids = content.compiled.renamed_exercise_ids.values()
    if current_ids.difference(session.scalars(graded.distinct()), renamed_ids):
        queries["answers that students were marked on"] = graded.where(
            ExerciseGradeRow.score.is_distinct_from(0)
        )
    for description, query in queries.items():
        if missing_ids := sorted(set(session.scalars(query.distinct())) - known_ids):
            raise GraderError(
                f"{missing_ids[0]} has {description}, but is no longer an exercise of {files.id}. "
                f"Nothing was changed. If it was renamed, add `formerly: {missing_ids[0]}` to the "
                f"exercise's new file. If not, add `removed: [{', '.join(missing_ids)}]` to "
                f"{files.raw_file.path}."
            )


def rename_exercises(transaction: Transaction, assignment_id: int, compiled: Assignment) -> None:
    """Move what `assignment_id` stores under a former exercise id of `compiled` to its new id."""
    session, new_ids = transaction.session, compiled.renamed_exercise_ids
    if not new_ids:
        return
    _rename_results(transaction, assignment_id, compiled)
    for old_id, new_id in new_ids.items():
        for table in (
            OverrideRow,
            ManualGradeRow,
            RubricItemRow,
            RubricChangeRow,
            ReusableCommentRow,
            RegradeRequestRow,
        ):
            is_renamed = (table.assignment_id == assignment_id) & (table.exercise_id == old_id)
            statement = update(table).where(is_renamed).values(exercise_id=new_id)
            session.execute(statement.prefix_with("OR IGNORE"))
    _rename_draft_fields(transaction, assignment_id, new_ids)


def _rename_draft_fields(
    transaction: Transaction, assignment_id: int, new_ids: Mapping[str, str]
) -> None:
    """Apply `new_ids` to the drafts' fields, which are named `answer.<id>[.<row>.<column>]`."""
    draft_ids = select(DraftRow.id).where(DraftRow.assignment_id == assignment_id)
    is_in_assignment = DraftFieldRow.draft_id.in_(draft_ids)
    names = select(DraftFieldRow.name).where(is_in_assignment).distinct()
    for name in transaction.session.scalars(names).all():
        match name.split("."):
            case [prefix, old_id, *indices] if old_id in new_ids:
                statement = update(DraftFieldRow).where(is_in_assignment).filter_by(name=name)
                new_name = ".".join([prefix, new_ids[old_id], *indices])
                transaction.session.execute(
                    statement.values(name=new_name).prefix_with("OR IGNORE"),
                    execution_options={"synchronize_session": False},
                )


def _rename_results(transaction: Transaction, assignment_id: int, compiled: Assignment) -> None:
    """Replace each current result that has a former exercise id by a copy with the current id.

    Overrides and manual grades then still apply to a result that is not yet graded again.
    """
    session, new_ids = transaction.session, compiled.renamed_exercise_ids
    rows = session.execute(
        select(SubmissionRow.id, ExerciseResultRow.result_id)
        .join(ExerciseResultRow, ExerciseResultRow.result_id == SubmissionRow.result_id)
        .where(SubmissionRow.assignment_id == assignment_id)
        .where(ExerciseResultRow.exercise_id.in_(new_ids))
        .distinct()
    ).all()
    new_answer_keys: dict[str, str] = {}
    for chunk in iter_chunks(rows):
        results = load_results(session, [row.result_id for row in chunk])
        copies = [(row.id, rename_result(results[row.result_id], new_ids)) for row in chunk]
        result_ids = insert_results(session, copies, transaction.now)
        set_current_results(session, dict(zip((row.id for row in chunk), result_ids, strict=True)))
        for result in results.values():
            new_answer_keys |= _map_answer_keys(compiled, result)
    for old_key, new_key in new_answer_keys.items():
        session.execute(
            update(ManualGradeRow)
            .where(ManualGradeRow.assignment_id == assignment_id)
            .where(ManualGradeRow.answer_key == old_key)
            .values(answer_key=new_key)
            .prefix_with("OR IGNORE")
        )


def rename_result(result: GradingResult, new_ids: Mapping[str, str]) -> GradingResult:
    """Return `result` with each exercise id that is a key of `new_ids` replaced by its value."""
    if not new_ids:
        return result
    exercises = tuple(
        replace(
            exercise,
            id=new_ids.get(exercise.id, exercise.id),
            caused_by=new_ids.get(exercise.caused_by, exercise.caused_by),
        )
        for exercise in result.exercises
    )
    return replace(result, exercises=exercises)


def _map_answer_keys(compiled: Assignment, result: GradingResult) -> dict[str, str]:
    """Return the new key of each renamed answer in `result` that staff grade, by its old key."""
    version = compiled.get_version(result.version)
    new_keys = {}
    for answer in result.exercises:
        new_id = compiled.renamed_exercise_ids.get(answer.id, "")
        if exercise := version.manual_exercises.get(new_id):
            former_version = replace(
                version,
                exercises=[replace(exercise, id=answer.id)],
                varying_exercise_ids=[answer.id] if new_id in version.varying_exercise_ids else [],
            )
            old_key = compute_answer_key(former_version, answer.id, answer.text)
            new_keys[old_key] = compute_answer_key(version, new_id, answer.text)
    return new_keys
