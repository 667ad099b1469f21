"""Prepare the demo's results for serving: an open lab, and an exam with answers to grade."""

from sqlalchemy import select

from grader.course.samples import generate_sample_source
from grader.engine.submission.files import create_memory_file
from grader.model.people import Role
from grader.services.accounts.allocations import get_or_allocate_version
from grader.services.accounts.rosters import import_roster
from grader.services.accounts.users import get_or_create_owner
from grader.services.actors import SYSTEM_ACTOR
from grader.services.course import list_assignments
from grader.services.edits import Edit
from grader.services.grades.policies import update_policy
from grader.services.practice.samples import add_sample_practice
from grader.services.runtime import ServiceRuntime
from grader.services.transaction import Transaction
from grader.services.uploads.submissions import create_upload, store_submission
from grader.storage.policies import load_section_policies
from grader.storage.schema.people import EnrollmentRow, UserRow

_EXAM_SLUG = "unit-5-exam"
_ESSAY_ID = "why_least_squares"
_HOUR_SECONDS = 3600
_OPEN_SECONDS = 7 * 24 * _HOUR_SECONDS
# Model-written.
_ESSAYS = (
    r"The hidden units are frozen, so $A$ is known. The outputs are $Ac$, and we minimise "
    r"$\|Ac - y\|^2$. A trained shift would sit inside $\tanh$.",
    "Because the network is a linear function of $t$.",
    "The loss is a sum of squares, so we solve $A^T A c = A^T y$.",
    "Only $c$ is unknown, and the predictions are linear in it, however they bend in $t$.",
    "Because the network is a linear function of $t$.",
    "",
)


def populate_demo(runtime: ServiceRuntime) -> tuple[str, str]:
    """Return the link tokens of an owner, and of a student who has submitted nothing."""
    offering = runtime.offering
    import_roster(offering, SYSTEM_ACTOR, offering.data_directory / "sample" / "export.csv")
    runtime.load_assignment(SYSTEM_ACTOR, _EXAM_SLUG)
    with offering.begin_write() as transaction:
        students = transaction.session.execute(
            select(UserRow.id, UserRow.link_token)
            .join(EnrollmentRow)
            .where(EnrollmentRow.role == Role.STUDENT, UserRow.link_token.is_not(None))
            .where(~UserRow.is_test_student)
            .order_by(UserRow.id)
        ).all()
        opens_at = transaction.now // _HOUR_SECONDS * _HOUR_SECONDS
        dates = {
            "opens_at": Edit(None, opens_at),
            "closes_at": Edit(None, opens_at + _OPEN_SECONDS),
        }
        for assignment in list_assignments(transaction):
            if load_section_policies(transaction.session, assignment.id)[None].opens_at is None:
                update_policy(transaction, assignment, dates)
                if assignment.slug == _EXAM_SLUG:
                    _submit_essays(transaction, [student.id for student in students])
                    add_sample_practice(transaction, [student.id for student in students[:-1]])
        return get_or_create_owner(transaction, "Sample Teacher"), students[-1].link_token or ""


def _submit_essays(transaction: Transaction, user_ids: list[int]) -> None:
    """Submit a correct exam, with one of _ESSAYS, for each of the first of `user_ids`."""
    exam = transaction.get_assignment(_EXAM_SLUG)
    for user_id, essay in zip(user_ids, _ESSAYS, strict=False):
        label = get_or_allocate_version(transaction, exam, user_id).label
        source = generate_sample_source(exam.files.get_version(label), {_ESSAY_ID: essay})
        files = {"unit_5_exam.py": create_memory_file(source.encode())}
        store_submission(transaction, exam.id, user_id, create_upload(files, transaction.now))
