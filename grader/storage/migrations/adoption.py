"""The step of a migration that needs the course's files, and so waits for their first use."""

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from grader.course.loader import AssignmentFiles
from grader.errors import GraderError
from grader.storage.migrations.fingerprints import compute_legacy_fingerprint
from grader.storage.schema.content import AssignmentRow, CourseRow
from grader.storage.schema.submissions import GradingResultRow, SubmissionRow
from grader.util import paths

# Of the bundled course's assignments in release 0.1.0.
_BUNDLED_FINGERPRINTS = {"e4500394c91d30e9", "027e3c119ee14660", "96bce4d8856c2633"}


def is_awaiting_adoption(row: AssignmentRow) -> bool:
    """Return whether the assignment `row` was migrated, and has had no revision since."""
    return not row.fingerprint


def adopt_results(
    session: Session,
    assignment_id: int,
    files: AssignmentFiles,
    fingerprint: str,
    *,
    is_course_explicit: bool,
) -> None:
    """Give `fingerprint` to the results in `assignment_id` that release 0.1.0 made from `files`.

    Raise GraderError if the results, having come from a results.json, seem to be another course's.
    """
    submission_ids = select(SubmissionRow.id).filter_by(assignment_id=assignment_id)
    is_own = GradingResultRow.submission_id.in_(submission_ids)
    stored = set(session.scalars(select(GradingResultRow.fingerprint).where(is_own).distinct()))
    legacy_fingerprint = compute_legacy_fingerprint(files)
    course = session.get_one(CourseRow, 1)
    is_proven = course.directory or not stored or stored & {legacy_fingerprint, fingerprint}
    if not is_proven and not _is_plausible_course(course.title, stored, files, is_course_explicit):
        raise GraderError(
            f'The --out folder holds results of another course, "{course.title}". No mark was '
            "changed; give its folder as --course, or choose another --out. If you have retitled "
            "this course, put its title back for one run."
        )
    session.execute(
        update(GradingResultRow)
        .where(is_own, GradingResultRow.fingerprint == legacy_fingerprint)
        .values(fingerprint=fingerprint)
    )


def _is_plausible_course(
    title: str, fingerprints: set[str], files: AssignmentFiles, is_course_explicit: bool
) -> bool:
    """Return whether results with the course `title` and `fingerprints` may be from `files`.

    Copies of the bundled course share its title, so that course matches by its title alone only if
    it was named as --course (`is_course_explicit`).
    """
    is_bundled = files.course.root == paths.BUNDLED_ROOT
    if fingerprints & _BUNDLED_FINGERPRINTS:
        return is_bundled
    return title == files.course.spec.title and (is_course_explicit or not is_bundled)
