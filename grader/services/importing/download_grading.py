"""Read and grade a download. This module imports no database library."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

from grader.engine.sandbox.pool import SandboxPool
from grader.engine.versions import VersionGrader
from grader.errors import GraderError
from grader.gradebook.grades import compute_grade
from grader.gradebook.identity import IdentityIndex
from grader.gradebook.record import StudentRecord
from grader.gradebook.version_notices import list_version_notices
from grader.lms.files.archives import Download, Upload, parse_download
from grader.model.assignment import Assignment
from grader.model.attempts import Attempt
from grader.model.grades import AssignmentGrades, Notice
from grader.model.lms import Lms
from grader.model.people import Identity, Person
from grader.model.results import GradingResult
from grader.model.versions import AllocatedVersion
from grader.services.accounts.version_list import parse_version_label
from grader.services.catalog import AssignmentContent
from grader.services.run_options import RunOptions

ProgressCallback = Callable[[int, int], None]  # takes the completed count and the total count


def read_download(
    path: Path, assignment: Assignment, options: RunOptions, *, is_single: bool, layout: str | None
) -> Download:
    """Return the submissions at `path`, which is one submission if `is_single`.

    Raises GraderError if `options` has an option for one student, and `path` holds several.
    """
    get_roster = cache(partial(_build_roster_index, assignment, options))

    def find_roster_index(person: Person) -> int | None:
        return next(iter(get_roster().find(Identity(Lms.DIRECTORY, person)).indices), None)

    download = parse_download(
        path,
        assignment,
        one=is_single,
        layout=layout,
        excluded_paths=options.staff_paths,
        find_roster_index=find_roster_index,
        has_owner=options.student is not None,
    )
    student_count = sum(len(upload.people) for upload in download.uploads)
    for flag, value in (("--student", options.student), ("--as-version", options.as_version)):
        if value is not None and student_count > 1:
            raise GraderError(f"{flag} is for one file, or for a folder with --one.")
    return download


def grade_download(
    content: AssignmentContent,
    download: Download,
    source_path: Path,
    options: RunOptions,
    pool: SandboxPool,
    job_count: int | None,
    on_progress: ProgressCallback | None,
) -> AssignmentGrades:
    """Grade `download`, which was read from `source_path`, and return its students' grades.

    With `options.out`, also store the results there and write the reports.
    """
    assignment = content.compiled
    if options.as_version is not None:
        label = parse_version_label(assignment, options.as_version, "--as-version")
        options = options._replace(as_version=label)
    if options.out:
        # Loads the database library, which a run with no output directory does not need.
        from grader.services.importing.imports import import_submissions, open_results  # noqa: PLC0415

        grader, source = VersionGrader(assignment, pool), str(source_path.resolve())
        with open_results(Path(options.out), content.files.course.root) as offering:
            return import_submissions(
                offering, content, download, source, options, grader, job_count, on_progress
            )
    grader = VersionGrader(assignment, pool)
    allocation = AllocatedVersion(options.as_version or "", is_binding=bool(options.as_version))
    uploads = [upload.files for upload in download.uploads]
    results = {}
    for index, result in grader.grade_all(uploads, job_count, [allocation] * len(uploads)):
        results[index] = result
        if on_progress:
            on_progress(len(results), len(uploads))
    ordered_results = [results[index] for index in range(len(uploads))]
    return compute_download_grades(assignment, download, ordered_results, options)


def compute_download_grades(
    assignment: Assignment,
    download: Download,
    results: Sequence[GradingResult],
    options: RunOptions,
) -> AssignmentGrades:
    """Return the grades that `results`, one for each upload in `download`, earn on their own."""
    grades = []
    for upload, result in zip(download.uploads, results, strict=True):
        attempt = create_attempt(download.lms, upload, result, options)
        for person in [Person(options.student)] if options.student else upload.people:
            grades.append(compute_grade(assignment, StudentRecord(person, [attempt])))
    notices = list(map(Notice, download.notices))
    for grade in grades:
        notices += grade.notices
    if assignment.version_labels:
        for grade in grades:
            notices += list_version_notices(grade, AllocatedVersion())
    return AssignmentGrades(assignment, download.lms, grades, assignment.max_score, notices)


def create_attempt(lms: Lms, upload: Upload, result: GradingResult, options: RunOptions) -> Attempt:
    """Return `upload`, which came from `lms` and earned `result`, as a first attempt."""
    return Attempt(
        lms=lms,
        result=result,
        digest=result.submission_hash,
        rank=1,
        is_late=upload.is_late,
        submitted_at=upload.submitted_at,
        lms_attempt_number=upload.lms_attempt_number,
        feedback_path=upload.feedback_path,
        manual_points=upload.manual_points,
        is_manual_grading_done=options.marking_done,
    )


def _build_roster_index(assignment: Assignment, options: RunOptions) -> IdentityIndex:
    """Return the students whom the gradebook in `options` lists, or else its output directory."""
    if not options.out:
        return IdentityIndex()
    # Loads the database library, which a run with no output directory does not need.
    from grader.services.importing.import_people import build_class_index  # noqa: PLC0415

    return build_class_index(assignment, options)
