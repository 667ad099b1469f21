"""Turn the ids of downloads, gradebooks and staff into users. A match is stored and made once."""

from collections.abc import Collection, Sequence

from sqlalchemy import select, update

from grader.gradebook.identity import IdentityIndex, MatchKind
from grader.lms.files.gradebooks.gradebook import Gradebook
from grader.lms.files.gradebooks.kinds import GradebookKind
from grader.lms.files.gradebooks.rows import GradebookRow
from grader.model.people import Identity
from grader.services.access import build_student_filter, require_permission
from grader.services.accounts.allocations import apply_version_lists
from grader.services.accounts.roster_import import ImportedRoster, apply_roster_plan
from grader.services.accounts.roster_plan import RosterRow, plan_roster
from grader.services.accounts.student_search import StudentSearch
from grader.services.accounts.submitter_resolution import ResolvedSubmitters, SubmitterResolver
from grader.services.accounts.user_index import build_roster_index, convert_to_submitter
from grader.services.actors import Permission
from grader.services.catalog import CourseAssignment
from grader.services.transaction import Transaction
from grader.storage.bulk import iter_chunks
from grader.storage.people import StoredIdentity, convert_identity_row, load_users
from grader.storage.people import get_namespace as get_namespace
from grader.storage.schema.people import ExternalIdentityRow, UserRow
from grader.storage.schema.submissions import SubmissionRow


def resolve_submitters(
    transaction: Transaction,
    assignment: CourseAssignment,
    identities: Sequence[Identity],
    is_staff_query: bool = False,
) -> ResolvedSubmitters:
    """Return the users of `identities`, the submitters of one download for `assignment`.

    One who matches nobody, or several, becomes a new user. `is_staff_query` says that staff typed
    the id, as with --student. Raise GraderError if Moodle's numbers are another assignment's.
    """
    require_permission(transaction, Permission.MANAGE)
    resolved = SubmitterResolver(transaction, assignment).resolve(identities, is_staff_query)
    apply_version_lists(transaction)
    return resolved


def import_roster_rows(
    transaction: Transaction, assignment: CourseAssignment, rows: Sequence[RosterRow]
) -> ImportedRoster:
    """Store `rows`, from a gradebook for `assignment`, as listed students and return their ids.

    Submitters and groups that matched nobody are tried again. Nobody is removed or restored.
    Raise InvalidRequestError if a row has an id of staff, or of another student.
    """
    require_permission(transaction, Permission.MANAGE)
    plan = plan_roster(load_users(transaction.session).values(), rows, assignment.slug)
    return apply_roster_plan(transaction, plan, assignment.slug)


def list_roster_rows(gradebook: Gradebook) -> list[RosterRow]:
    """Return the rows of `gradebook`, in order, for `import_roster_rows`."""
    return [convert_gradebook_row(gradebook.file_format.kind, row) for row in gradebook.rows]


def convert_gradebook_row(kind: GradebookKind, row: GradebookRow) -> RosterRow:
    """Return `row`, of a gradebook of `kind`. Only Canvas and a worksheet have a download's ids."""
    lms = kind.lms if kind in (GradebookKind.CANVAS, GradebookKind.MOODLE_WORKSHEET) else None
    return RosterRow(Identity(lms, row.person, row.group, row.anonymous_name), row.is_test_student)


def find_students(transaction: Transaction, query: str, slug: str | None = None) -> list[int]:
    """Return the ids of the students for `query` whom the actor may see, including removed ones.

    A display id prevails over another id or a name. File names and Moodle's numbers are those of
    the assignment `slug`. For many queries use one StudentSearch, which loads the class once.
    """
    user_ids = StudentSearch(transaction, slug).find(query)
    is_visible = build_student_filter(transaction, Permission.GRADE, UserRow.id)
    return list(
        transaction.session.scalars(select(UserRow.id).where(UserRow.id.in_(user_ids), is_visible))
    )


def load_identities(
    transaction: Transaction, user_ids: Collection[int]
) -> dict[int, list[StoredIdentity]]:
    """Return the identities of each of `user_ids`, oldest first, and then those of their groups."""
    table = ExternalIdentityRow
    identities: dict[int, list[StoredIdentity]] = {user_id: [] for user_id in user_ids}
    for chunk in iter_chunks(list(identities)):
        own = select(table.__table__, table.user_id.label("holder_id")).where(
            table.user_id.in_(chunk)
        )
        groups = (
            select(table.__table__, SubmissionRow.user_id.label("holder_id"))
            .join(SubmissionRow, SubmissionRow.identity_id == table.id)
            .where(SubmissionRow.user_id.in_(chunk), table.user_id.is_(None))
            .distinct()
        )
        for query in (own, groups):
            for row in transaction.session.execute(query.order_by(table.id)):
                identities[row.holder_id].append(convert_identity_row(row))
    return identities


def load_roster_index(transaction: Transaction, slug: str) -> IdentityIndex:
    """Return an index of the listed students, with Moodle's numbers for the assignment `slug`."""
    return build_roster_index(load_users(transaction.session).values(), slug)


def list_match_notices(transaction: Transaction, assignment: CourseAssignment) -> list[str]:
    """Return what staff should check about how the submitters of `assignment` were matched."""
    notices = transaction.session.scalars(
        select(ExternalIdentityRow.match_notice)
        .join(SubmissionRow, SubmissionRow.identity_id == ExternalIdentityRow.id)
        .where(SubmissionRow.assignment_id == assignment.id, ExternalIdentityRow.match_notice != "")
        .where(build_student_filter(transaction, Permission.GRADE, SubmissionRow.user_id))
        .order_by(ExternalIdentityRow.id)
    )
    return list(dict.fromkeys(notices))


def find_disputed_students(transaction: Transaction, assignment: CourseAssignment) -> set[int]:
    """Return the listed students whom an unmatched submitter of `assignment` may be.

    They may have submitted, so they are not reported as absent.
    """
    user_ids = transaction.session.scalars(
        select(ExternalIdentityRow.user_id)
        .join(SubmissionRow, SubmissionRow.identity_id == ExternalIdentityRow.id)
        .join(UserRow, UserRow.id == ExternalIdentityRow.user_id)
        .where(SubmissionRow.assignment_id == assignment.id, ExternalIdentityRow.match_notice != "")
        .where(~UserRow.is_listed)
    ).all()
    if not user_ids:
        return set()
    users = load_users(transaction.session)
    roster = build_roster_index(users.values(), assignment.slug)
    disputed_ids = set()
    for user_id in filter(None, set(user_ids)):
        if identities := convert_to_submitter(users[user_id], assignment.slug).identities:
            match = roster.find(*identities)
            if match.kind is not MatchKind.CONFLICT:
                disputed_ids.update(roster.get_user_ids(match.indices))
    return disputed_ids


def rename_identity_namespaces(transaction: Transaction, old_slug: str, new_slug: str) -> None:
    """Move the ids that hold only for the assignment `old_slug` to `new_slug`."""
    table = ExternalIdentityRow
    for namespace in transaction.session.scalars(select(table.namespace).distinct()).all():
        source, _, slug = namespace.partition(":")
        if slug == old_slug:
            transaction.session.execute(
                update(table)
                .filter_by(namespace=namespace)
                .values(namespace=f"{source}:{new_slug}")
            )
