"""End the current term, and replace it by an empty one of the same course.

`end_term` commits the decision, which makes the database read-only. Each step of
`finish_term_change` can be repeated, so after a kill the next start of the service completes it.
"""

import re
import secrets
import sqlite3
from contextlib import closing
from datetime import date, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from sqlalchemy import func, select

from grader.course.compile.fingerprint import compute_fingerprint
from grader.course.loader import Course
from grader.course.reseeding import check_seed_is_replaceable, replace_seed
from grader.errors import GraderError, InvalidRequestError
from grader.model.attempts import JobState
from grader.model.grades import GradeStatus
from grader.model.lms import HoldReason
from grader.model.policy import Dates
from grader.services.access import require_class_wide_change, require_permission
from grader.services.actors import Actor, Permission
from grader.services.catalog import COMPILE_LOCK
from grader.services.course import list_assignment_ids, list_assignments, load_course_settings
from grader.services.grades.grade_refresh import has_invalidated_grades
from grader.services.offering import Offering
from grader.services.terms.archive import (
    TERMS_DIRECTORY,
    flush_to_disk,
    get_archive_directory,
    list_notebook_paths,
    list_past_terms,
    write_archive,
)
from grader.services.transaction import Transaction
from grader.storage.database import Database
from grader.storage.schema.content import AssignmentRow, SubmissionPolicyRow
from grader.storage.schema.gradebook import RegradeRequestRow
from grader.storage.schema.grades import GradeRow
from grader.storage.schema.jobs import DraftRow, GradingJobRow
from grader.storage.schema.lms import GradeSyncRow, LineItemRow
from grader.storage.schema.submissions import SubmissionRow
from grader.storage.schema.terms import TermEndRow
from grader.storage.terms import (
    build_kept_policy_filter,
    copy_course_rows,
    find_term_end,
    replace_contents,
    shift_time,
)
from grader.util.locks import lock_directory
from grader.util.paths import DATABASE_FILENAME

_TERM_NAME = re.compile(r"\w[\w -]{0,39}")
_LOCK_TIMEOUT_SECONDS = 600
_MAX_SHIFT_DAYS = 3660
_UNRELEASED_REASONS = (HoldReason.WITHHELD, HoldReason.TOTAL_ALREADY_SENT)


class TermChangeRequest(NamedTuple):
    name: str  # of the term that ends
    first_day: date | None  # to which the day of that term's earliest date moves
    ignores_unfinished_work: bool = False


class TermSummary(NamedTuple):
    first_day: date | None  # of the earliest date, if any is set
    unfinished_counts: dict[str, int]  # by description; only those above 0
    ended_name: str | None  # of the term, if it has ended
    is_change_unfinished: bool  # it has ended, and is not yet replaced by the next


def summarize_term(transaction: Transaction) -> TermSummary:
    """Return what an owner has to know before ending the current term."""
    require_permission(transaction, Permission.ADMINISTER)
    count = select(func.count())
    sync_row = GradeSyncRow
    queries = {
        "Grades that still need marking": count.where(GradeRow.status == GradeStatus.INCOMPLETE),
        "Submissions that failed": count.where(GradingJobRow.state == JobState.FAILED),
        "Regrade requests without an answer": count.where(RegradeRequestRow.responded_at.is_(None)),
        "Drafts that are not handed in yet": count.where(DraftRow.due_at.is_not(None)),
        "Scores that your LMS lacks, or that may still change": count.select_from(sync_row)
        .join(LineItemRow)
        .where(LineItemRow.removed_at.is_(None), LineItemRow.context_id.is_not(None))
        .where(
            sync_row.due_at.is_not(None)
            | sync_row.hold_reason.in_(_UNRELEASED_REASONS)
            | (sync_row.hold_reason.is_(None) & ~sync_row.is_final)
        ),
    }
    counts = {text: transaction.session.scalar(query) or 0 for text, query in queries.items()}
    times = [time for dates in _list_dates(transaction) for time in dates if time]
    zone = load_course_settings(transaction).time_zone
    term_end = find_term_end(transaction.session)
    return TermSummary(
        first_day=datetime.fromtimestamp(min(times), zone).date() if times else None,
        unfinished_counts={text: number for text, number in counts.items() if number},
        ended_name=term_end.name if term_end else None,
        is_change_unfinished=bool(term_end and term_end.next_seed),
    )


def check_term_change(offering: Offering, actor: Actor, request: TermChangeRequest) -> None:
    """Raise GraderError, with the reason, unless `actor` can end the term as `request` says."""
    with offering.begin_read(actor) as transaction:
        _validate_request(offering, transaction, request)
        assignments = list_assignments(transaction)
    course_directory = _get_course_directory(offering)
    check_seed_is_replaceable(course_directory)
    with COMPILE_LOCK:
        course = Course(course_directory)
        for assignment in assignments:
            files = course.load_assignment(assignment.slug)
            if compute_fingerprint(files, str(course.spec.seed)) != assignment.compiled.fingerprint:
                raise InvalidRequestError(
                    f"The files of {assignment.compiled.title} have changed since they were "
                    "loaded, and this term is kept with its own. Undo that change until the new "
                    "term has started, or load it on the assignment's Overview."
                )
    for path in list_notebook_paths(course):
        if not path.is_relative_to(course_directory):
            raise InvalidRequestError(
                f"{path} is outside the course, so it could not be kept with this term. Move it "
                "into the course's folder."
            )


def end_term(offering: Offering, actor: Actor, request: TermChangeRequest) -> None:
    """Make the term of `offering` read-only, for a `request` that passed `check_term_change`."""
    with offering.begin_write(actor) as transaction:
        shift_days = _validate_request(offering, transaction, request)
        row = TermEndRow(
            name=request.name,
            author=actor.name,
            ended_at=transaction.now,
            shift_days=shift_days,
            next_seed=secrets.token_hex(16),
        )
        transaction.session.add(row)


def finish_term_change(offering: Offering) -> None:
    """If the term of `offering` has ended and this is not its archive, archive and replace it."""
    if _find_unfinished_change(offering) is None:
        return
    terms_directory = offering.data_directory / TERMS_DIRECTORY
    try:
        terms_directory.mkdir(0o700, exist_ok=True)
        with lock_directory(terms_directory, _LOCK_TIMEOUT_SECONDS):
            if change := _find_unfinished_change(offering):  # another request may have been first
                _replace_term(offering, *change)
    except (OSError, sqlite3.Error) as error:
        raise GraderError(
            f"The term has ended and nothing is lost, but the new one could not be started: "
            f"{error}. Mend that, and try again."
        ) from None


def _replace_term(offering: Offering, term_name: str, seed: str) -> None:
    """Archive the term of `offering` as `term_name`, and start the next one with `seed`."""
    course_directory = _get_course_directory(offering)
    archive_directory = get_archive_directory(offering.data_directory, term_name)
    if not archive_directory.exists():
        write_archive(offering.database, course_directory, archive_directory)
    with offering.begin_read() as transaction:
        rows = transaction.session.scalars(select(AssignmentRow)).all()
        names = [row.output_directory for row in rows]
        # An assignment that has left the course stays in the archive alone.
        current_slugs = Course(course_directory).exercise_ids
        slugs = [row.slug for row in rows if row.slug in current_slugs]
    # Each holds an overrides.yaml, which must not apply to the next term.
    for name in names:
        if (offering.data_directory / name).exists() and not (archive_directory / name).exists():
            (offering.data_directory / name).rename(archive_directory / name)
    replace_seed(course_directory, seed)
    for directory in (archive_directory, offering.data_directory, course_directory / "exercises"):
        flush_to_disk(directory)
    with TemporaryDirectory(dir=archive_directory.parent, prefix=".") as directory_name:
        with closing(Database(Path(directory_name, DATABASE_FILENAME))) as database:
            database.create_schema()
            with offering.database.begin_read() as source, database.begin_write() as target:
                copy_course_rows(source, target, slugs)
        replace_contents(offering.database, database.path)


def _validate_request(
    offering: Offering, transaction: Transaction, request: TermChangeRequest
) -> int:
    """Return by how many days `request` moves the dates. Raise GraderError if it is refused."""
    summary = summarize_term(transaction)
    require_class_wide_change(transaction)
    if summary.ended_name:
        raise InvalidRequestError(f"{summary.ended_name} has ended already.")
    if not _TERM_NAME.fullmatch(request.name):
        raise InvalidRequestError(
            "Name the term that ends with up to 40 letters, digits, spaces and hyphens."
        )
    if request.name.casefold() in map(str.casefold, list_past_terms(offering.data_directory)):
        raise InvalidRequestError(f"There is already a past term called {request.name}.")
    session = transaction.session
    if session.scalar(select(AssignmentRow.id).filter_by(output_directory=".")):
        raise InvalidRequestError("This serves one results folder, which has no next term.")
    is_pending = GradingJobRow.state.in_([JobState.QUEUED, JobState.RUNNING])
    is_served = SubmissionRow.assignment_id.in_(list_assignment_ids(transaction))
    pending_jobs = select(GradingJobRow.id).join(SubmissionRow).where(is_pending, is_served)
    if session.scalar(pending_jobs.limit(1)) or has_invalidated_grades(transaction):
        raise InvalidRequestError("Work is being graded. Try again when that has finished.")
    if summary.unfinished_counts and not request.ignores_unfinished_work:
        raise InvalidRequestError("This term has unfinished work. Finish it, or tick the box.")
    if summary.first_day is None:
        return 0
    if request.first_day is None:
        raise InvalidRequestError("Give the day on which the new term's first assignment opens.")
    shift_days = (request.first_day - summary.first_day).days
    if not 0 < shift_days <= _MAX_SHIFT_DAYS:
        raise InvalidRequestError(
            f"The new term has to start after {summary.first_day}, and within ten years of that."
        )
    # An assignment that began closed could show its keys to the new class.
    zone = load_course_settings(transaction).time_zone
    for dates in _list_dates(transaction):
        if dates.closes_at and shift_time(dates.closes_at, shift_days, zone) <= transaction.now:
            raise InvalidRequestError(
                "With that day, an assignment of the new term would already have closed."
            )
    return shift_days


def _list_dates(transaction: Transaction) -> list[Dates]:
    """Return the dates, of the course or a section, that the next term starts with."""
    rows = transaction.session.scalars(
        select(SubmissionPolicyRow).where(build_kept_policy_filter())
    )
    return [Dates(row.opens_at, row.due_at, row.closes_at) for row in rows]


def _find_unfinished_change(offering: Offering) -> tuple[str, str] | None:
    """Return the name of the ended term and the next seed, if that term is yet to be replaced."""
    with offering.begin_read() as transaction:
        row = find_term_end(transaction.session)
        return (row.name, row.next_seed) if row and row.next_seed else None


def _get_course_directory(offering: Offering) -> Path:
    assert offering.catalog.course_directory, "Only a service changes the term."
    return offering.catalog.course_directory
