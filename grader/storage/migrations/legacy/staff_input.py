"""Import what staff entered in a legacy record: overrides, manual grades, dates and versions."""

from msgspec import structs

from grader.model.versions import AllocatedVersion
from grader.storage.migrations.legacy.context import ImportContext
from grader.storage.migrations.legacy.rows import LegacyManualGrade
from grader.storage.schema.content import SubmissionPolicyRow, VariantAllocationRow, VariantRow
from grader.storage.schema.jobs import DraftFieldRow, DraftRow
from grader.storage.schema.manual_grading import (
    ManualGradeCommentRow,
    ManualGradeItemRow,
    ManualGradeRow,
    ReusableCommentRow,
    RubricItemRow,
)
from grader.storage.schema.overrides import OverrideRow
from grader.storage.schema.people import VersionListEntryRow

# A legacy closing time is the start of the minute that staff typed, and ours is the end of it.
_CLOSING_MINUTE_SECONDS = 60


def import_overrides(context: ImportContext) -> None:
    """Store the overrides of `context.record`, the withdrawn ones included."""
    for override in context.record.overrides:
        values = structs.asdict(override)
        student_key = values.pop("student_key")
        values |= {
            "user_id": context.get_user_id(student_key) if student_key else None,
            "created_at": context.parse_time(override.created_at),
            "withdrawn_at": None,
        }
        if override.withdrawn_at:
            time_text, _, values["withdrawn_by"] = override.withdrawn_at.partition(" by ")
            values["withdrawn_at"] = context.parse_time(time_text)
        context.session.add(OverrideRow(assignment_id=context.assignment_id, **values))


def import_manual_grades(context: ImportContext) -> None:
    """Store every revision of the manual grades of `context.record`, and their rubrics."""
    session, record = context.session, context.record
    for change in record.rubric_changes:
        session.add(RubricItemRow(assignment_id=context.assignment_id, **structs.asdict(change)))
    comments = {
        key: ReusableCommentRow(assignment_id=context.assignment_id, **structs.asdict(comment))
        for key, comment in record.comments.items()
    }
    session.add_all(comments.values())
    session.flush()
    comment_ids = {key: row.id for key, row in comments.items()}
    for answer_key, latest in record.manual_grades.items():
        for revision, grade in enumerate([*latest.previous_revisions, latest], 1):
            _store_manual_grade(context, answer_key, revision, grade, comment_ids)


def import_policies(context: ImportContext) -> None:
    """Store the dates and attempt limits of `context.record`, and its extensions."""
    record = context.record
    policies = {None: record.policy} if record.policy else {}
    extensions = {context.get_user_id(key): item for key, item in record.extensions.items()}
    for user_id, policy in (*policies.items(), *extensions.items()):
        values = structs.asdict(policy)
        if values["closes_at"] is not None:
            values["closes_at"] += _CLOSING_MINUTE_SECONDS
        context.session.add(
            SubmissionPolicyRow(assignment_id=context.assignment_id, user_id=user_id, **values)
        )


def import_drafts(context: ImportContext) -> None:
    """Store the drafts of `context.record`. The service reschedules one that is not yet due."""
    for student_key, draft in context.record.drafts.items():
        row = DraftRow(
            assignment_id=context.assignment_id,
            user_id=context.get_user_id(student_key),
            edited_at=draft.edited_at,
            due_at=draft.edited_at,
        )
        context.session.add(row)
        context.session.flush()
        for name, values in draft.fields.items():
            context.session.add(
                DraftFieldRow(draft_id=row.id, name=name, values=values, revision=1)
            )


def import_versions(context: ImportContext) -> None:
    """Store the issued versions of `context.record`, its version list, and who has which."""
    session, record, assignment_id = context.session, context.record, context.assignment_id
    for version_id in record.issued_versions.version_ids if record.issued_versions else ():
        label = version_id.partition("-")[0]
        session.add(VariantRow(assignment_id=assignment_id, label=label, version_id=version_id))

    listed_labels: dict[int, set[str]] = {}
    entries = record.version_list.rows if record.version_list else []
    for position, (person, label) in enumerate(entries):
        details = person._asdict()
        details["student_id"] = details.pop("id")
        session.add(
            VersionListEntryRow(
                assignment_id=assignment_id, position=position, label=label, **details
            )
        )
        if student := context.users.class_list.find_student(person):
            listed_labels.setdefault(context.users.user_ids[student], set()).add(label)

    # A version that staff chose prevails over the list, and that over the service's choice.
    stored = [(context.get_user_id(key), item.version) for key, item in record.allocations.items()]
    versions = dict(stored)
    for user_id, labels in listed_labels.items():
        if len(labels) == 1:
            versions[user_id] = AllocatedVersion(labels.pop())
    versions |= {user_id: version for user_id, version in stored if version.is_binding}
    for user_id, version in versions.items():
        session.add(
            VariantAllocationRow(assignment_id=assignment_id, user_id=user_id, **version._asdict())
        )


def _store_manual_grade(
    context: ImportContext,
    answer_key: str,
    revision: int,
    grade: LegacyManualGrade,
    comment_ids: dict[str, int],
) -> None:
    """Store `grade` as `revision` of `answer_key`. `comment_ids` maps legacy ids to new ones."""
    row = ManualGradeRow(
        assignment_id=context.assignment_id,
        exercise_id=grade.exercise_id,
        answer_key=answer_key,
        revision=revision,
        remark=grade.remark,
        adjustment=grade.adjustment,
        author=grade.author,
        created_at=context.parse_time(grade.created_at),
    )
    context.session.add(row)
    context.session.flush()
    for item_id in set(grade.rubric_item_ids):
        context.session.add(ManualGradeItemRow(manual_grade_id=row.id, item_id=item_id))
    for key in comment_ids.keys() & grade.comment_ids:
        context.session.add(
            ManualGradeCommentRow(manual_grade_id=row.id, comment_id=comment_ids[key])
        )
