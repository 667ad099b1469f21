"""Store which version of an assignment each student has, and which versions were issued."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from sqlalchemy import delete, func, select

from grader.model.grades import ChangeCause
from grader.model.people import Person
from grader.model.versions import AllocatedVersion
from grader.services.access import require_class_wide_change, require_student_access
from grader.services.accounts.student_search import StudentSearch
from grader.services.accounts.version_list import (
    get_version_ids,
    read_version_list,
    select_least_used_label,
)
from grader.services.actors import Permission
from grader.services.catalog import CourseAssignment
from grader.services.grades.grade_refresh import invalidate_grades
from grader.services.transaction import Transaction
from grader.storage.bulk import insert_rows, iter_chunks
from grader.storage.schema.content import VariantAllocationRow, VariantRow
from grader.storage.schema.people import VersionListEntryRow


def get_allocated_version(
    transaction: Transaction, assignment: CourseAssignment, user_id: int
) -> AllocatedVersion:
    """Return the version of `assignment` that `user_id` has. Its label is "" if there is none."""
    row = transaction.session.get(VariantAllocationRow, (assignment.id, user_id))
    if row is None or row.label not in assignment.compiled.version_labels:
        return AllocatedVersion()
    return AllocatedVersion(row.label, row.is_binding)


def load_allocated_versions(
    transaction: Transaction, assignment: CourseAssignment
) -> dict[int, AllocatedVersion]:
    """Return the version of `assignment` of each user who has one, by user id."""
    table = VariantAllocationRow
    rows = transaction.session.execute(
        select(table.user_id, table.label, table.is_binding).where(
            table.assignment_id == assignment.id,
            table.label.in_(assignment.compiled.version_labels),
        )
    )
    return {user_id: AllocatedVersion(label, is_binding) for user_id, label, is_binding in rows}


def select_group_version(
    versions: Mapping[int, AllocatedVersion], user_ids: Iterable[int]
) -> AllocatedVersion:
    """Return the version that all of `user_ids` have in `versions`, or none if they differ."""
    distinct_versions = {versions.get(user_id, AllocatedVersion()) for user_id in user_ids}
    return distinct_versions.pop() if len(distinct_versions) == 1 else AllocatedVersion()


def has_allocations(transaction: Transaction, assignment: CourseAssignment) -> bool:
    """Return whether a version list or the service says who was given which version."""
    allocations = select(VariantAllocationRow).filter_by(
        assignment_id=assignment.id, is_binding=False
    )
    entries = select(VersionListEntryRow).filter_by(assignment_id=assignment.id)
    return bool(transaction.session.scalar(select(allocations.exists() | entries.exists())))


def get_or_allocate_version(
    transaction: Transaction, assignment: CourseAssignment, user_id: int
) -> AllocatedVersion:
    """Return the version of `user_id`. If none is stored, store the one with fewest allocations.

    This needs a write transaction only if `get_allocated_version` has no label.
    """
    allocated = get_allocated_version(transaction, assignment, user_id)
    if allocated.label or not assignment.compiled.version_labels:
        return allocated
    rows = transaction.session.execute(
        select(VariantAllocationRow.label, func.count())
        .where(VariantAllocationRow.assignment_id == assignment.id)
        .group_by(VariantAllocationRow.label)
    )
    label_counts = Counter(dict(rows.all()))
    label = select_least_used_label(assignment.compiled, label_counts, str(user_id))
    transaction.session.merge(
        VariantAllocationRow(
            assignment_id=assignment.id, user_id=user_id, label=label, is_binding=False
        )
    )
    record_issued_versions(transaction, assignment, [label])
    return AllocatedVersion(label)


def bind_version(
    transaction: Transaction, assignment: CourseAssignment, user_id: int, label: str
) -> None:
    """Have the work of `user_id` graded in version `label`, whichever version it states."""
    require_student_access(transaction, Permission.GRADE, user_id)
    transaction.session.merge(
        VariantAllocationRow(
            assignment_id=assignment.id, user_id=user_id, label=label, is_binding=True
        )
    )
    record_issued_versions(transaction, assignment, [label])
    reason = f"set to version {label}"
    invalidate_grades(transaction, assignment.id, [user_id], ChangeCause.ROSTER, reason)


def record_issued_versions(
    transaction: Transaction, assignment: CourseAssignment, labels: Iterable[str]
) -> None:
    """Record that students have had the versions `labels`, whose numbers then must not change."""
    version_ids = get_version_ids(assignment.compiled)
    recorded_labels = transaction.session.scalars(
        select(VariantRow.label).where(VariantRow.assignment_id == assignment.id)
    )
    rows = [
        {"assignment_id": assignment.id, "label": label, "version_id": version_ids[label]}
        for label in sorted(version_ids.keys() & set(labels) - set(recorded_labels))
    ]
    insert_rows(transaction.session, VariantRow, rows)


def import_version_list(transaction: Transaction, assignment: CourseAssignment, path: Path) -> int:
    """Store the versions.csv at `path` for `assignment`, and return how many rows it has.

    It replaces any earlier list. A row for a student who is not known yet applies once they are.
    Results are not graded again here. Raise GraderError if the file is not such a list.
    """
    require_class_wide_change(transaction)
    session = transaction.session
    entries = read_version_list(path, assignment.compiled)
    previous_labels = _resolve_entries(transaction, assignment)
    session.execute(delete(VersionListEntryRow).filter_by(assignment_id=assignment.id))
    rows = [
        {
            "assignment_id": assignment.id,
            "position": position,
            "student_id": person.id,
            "name": person.name,
            "sis_id": person.sis_id,
            "login": person.login,
            "email": person.email,
            "label": label,
        }
        for position, (person, label) in enumerate(entries)
    ]
    insert_rows(session, VersionListEntryRow, rows)
    record_issued_versions(transaction, assignment, (label for _, label in entries))
    labels = dict.fromkeys(previous_labels, "") | _resolve_entries(transaction, assignment)
    _store_labels(transaction, assignment, labels)
    return len(entries)


def apply_version_lists(transaction: Transaction) -> None:
    """Give students who have no version the one that a stored list has for them."""
    assignment_ids = transaction.session.scalars(
        select(VersionListEntryRow.assignment_id).distinct()
    )
    for assignment_id in assignment_ids.all():
        assignment = transaction.get_assignment_by_id(assignment_id)
        allocated = load_allocated_versions(transaction, assignment)
        labels = _resolve_entries(transaction, assignment)
        new_labels = {user_id: labels[user_id] for user_id in labels.keys() - allocated.keys()}
        _store_labels(transaction, assignment, new_labels)


def _resolve_entries(transaction: Transaction, assignment: CourseAssignment) -> dict[int, str]:
    """Return the label of each user in the stored list; "" for one whose rows disagree."""
    rows = transaction.session.execute(
        select(VersionListEntryRow.__table__).filter_by(assignment_id=assignment.id)
    ).all()
    search = StudentSearch(transaction, assignment.slug, include_claims=False)
    labels = defaultdict(set)
    for row in rows:
        person = Person(row.student_id, row.name, row.sis_id, row.login, row.email)
        if user_id := search.find_person(person):
            labels[user_id].add(row.label)
    return {user_id: item.pop() if len(item) == 1 else "" for user_id, item in labels.items()}


def _store_labels(
    transaction: Transaction, assignment: CourseAssignment, labels: Mapping[int, str]
) -> None:
    """Allocate `labels`, by user id, except over a binding version. "" removes an allocation."""
    current = defaultdict(AllocatedVersion, load_allocated_versions(transaction, assignment))
    changed_ids = [
        user_id
        for user_id, label in labels.items()
        if current[user_id].label != label and not current[user_id].is_binding
    ]
    table = VariantAllocationRow
    for chunk in iter_chunks(changed_ids):
        transaction.session.execute(
            delete(table).where(table.assignment_id == assignment.id, table.user_id.in_(chunk))
        )
    rows = [
        {"assignment_id": assignment.id, "user_id": user_id, "label": labels[user_id]}
        for user_id in changed_ids
        if labels[user_id]
    ]
    insert_rows(transaction.session, table, rows)
    invalidate_grades(transaction, assignment.id, changed_ids, ChangeCause.ROSTER, "a version list")
