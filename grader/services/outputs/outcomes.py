"""Join the results of several assignments into one mastery table and page for the course."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from grader.errors import GraderError
from grader.gradebook.identity import IdentityIndex, MatchKind
from grader.model.lms import Lms
from grader.model.people import Identity
from grader.reports.mastery import MasterySummary
from grader.reports.outcomes_report import (
    LEADING_COLUMNS,
    AssessedAssignment,
    AssessedStudent,
    OutcomesReport,
)
from grader.reports.text import format_person
from grader.services.outputs.outcome_sources import OutcomeSource, read_sources
from grader.services.run_options import check_mastery
from grader.util.safe_files import StagingDirectory

OUTCOMES_PAGE_FILENAME = "outcomes.html"
OUTCOMES_TABLE_FILENAME = "outcomes.csv"

# Each file that the grader wrote has its marker near its start.
_MARKERS_BY_FILENAME = {
    OUTCOMES_PAGE_FILENAME: 'content="linalg-grader"',
    OUTCOMES_TABLE_FILENAME: ",".join(LEADING_COLUMNS),
}
_MARKER_SEARCH_BYTES = 1000


def write_outcomes(
    paths: Sequence[Path], output_directory: Path, mastery: float | None
) -> tuple[list[MasterySummary], list[str]]:
    """Write to `output_directory` the mastery across the results at `paths`.

    `mastery` replaces the course's threshold. Return each outcome's summary, and the notices.
    """
    check_mastery(mastery)
    sources = read_sources(paths, output_directory)
    assignments = [assignment for source in sources for assignment in source.assignments]
    _check_assignments(assignments)
    _check_foreign_files(output_directory)
    students, notices = _join_students(sources)
    report = OutcomesReport(assignments, students, mastery or assignments[0].mastery_threshold)
    with StagingDirectory(output_directory, ".grader-outcomes", is_private=True) as staging:
        staging.write(OUTCOMES_PAGE_FILENAME, report.render_page(notices).encode(errors="replace"))
        staging.write(OUTCOMES_TABLE_FILENAME, report.build_csv())
        staging.commit()
    return report.summarize_outcomes(), notices


def _join_students(sources: Sequence[OutcomeSource]) -> tuple[list[AssessedStudent], list[str]]:
    """Return the students of `sources`, joined by any id, or by name with a notice."""
    index = IdentityIndex()
    students: list[AssessedStudent] = []
    notices = []
    for source in sources:
        slugs = ", ".join(assignment.slug for assignment in source.assignments)
        identities = [list(map(_strip_transient_ids, item.identities)) for item in source.students]
        matches = index.find_apart(identities)
        unmatched_count = sum(match.kind is MatchKind.NOBODY for match in matches)
        if min(unmatched_count, len(students)) > max(1, len(matches) / 2):
            notices.append(
                f"{unmatched_count} of the {len(matches)} students in {slugs} match nobody "
                "in the assignments before it, so may be listed twice. Grade any one of the "
                "assignments again with --gradebook, which tells whose each id is."
            )
        for student, own_identities, match in zip(
            source.students, identities, matches, strict=True
        ):
            position = index.add(own_identities, match.indices[0] if match.is_one_person else None)
            if position == len(students):
                students.append(student)
            else:
                students[position] = _combine_students(students[position], student)
            subject = f"{format_person(student.person)} in {slugs}"
            if match.kind is MatchKind.NAME:
                notices.append(f"{subject} was joined by name alone. Please confirm.")
            elif match.kind is MatchKind.AMBIGUOUS:
                notices.append(f"{subject} could be one of several students, so is listed apart.")
    return students, notices


def _combine_students(earlier: AssessedStudent, later: AssessedStudent) -> AssessedStudent:
    person = later.person if later.person.name and not earlier.person.name else earlier.person
    return AssessedStudent(
        person, earlier.identities + later.identities, earlier.grades + later.grades
    )


def _strip_transient_ids(identity: Identity) -> Identity:
    """Return `identity` without its group or Moodle's number, which hold for one assignment."""
    if identity.lms is Lms.MOODLE:
        return Identity(None, identity.person._replace(id=""))
    return Identity(identity.lms, identity.person)


def _check_assignments(assignments: Sequence[AssessedAssignment]) -> None:
    """Raise GraderError unless `assignments` are different assignments of one course."""
    courses = sorted({assignment.course for assignment in assignments})
    if len(courses) > 1:
        raise GraderError(
            f"These results are of several courses: {', '.join(courses)}. Join each apart."
        )
    slug, count = Counter(assignment.slug for assignment in assignments).most_common(1)[0]
    if count > 1:
        raise GraderError(f"{slug} is given {count} times, and would count as often. Give it once.")


def _check_foreign_files(output_directory: Path) -> None:
    for filename, marker in _MARKERS_BY_FILENAME.items():
        path = output_directory / filename
        if path.exists() and marker.encode() not in path.read_bytes()[:_MARKER_SEARCH_BYTES]:
            raise GraderError(
                f"{path} was not written by this grader. Choose another --out folder."
            )
