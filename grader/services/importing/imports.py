"""Import a download into an output directory: grade it, store it, and write the files.

A dry run first refuses whatever can be refused, before any time goes into grading. Grading holds no
transaction. One transaction then stores everything, so a run that fails or is killed before its
commit changes no grade, and one that ends later leaves only files for the next run to write.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import select

from grader.engine.versions import VersionGrader
from grader.errors import GraderError
from grader.lms.files.archives import Download
from grader.lms.files.gradebooks import read_gradebook
from grader.model.grades import AssignmentGrades, Notice
from grader.model.lms import Lms
from grader.model.results import GradingResult
from grader.services.accounts.allocations import (
    load_allocated_versions,
    select_group_version,
)
from grader.services.accounts.roster_plan import RosterRow
from grader.services.actors import get_local_actor
from grader.services.catalog import AssignmentContent, CourseAssignment
from grader.services.grades.override_file import read_override_file
from grader.services.grades.records import load_people
from grader.services.importing.download_grading import ProgressCallback
from grader.services.importing.import_grading import (
    GradingInput,
    cache_contents,
    grade_stored_files,
    list_outdated_submissions,
    report_progress,
    store_graded_uploads,
)
from grader.services.importing.import_notices import list_import_notices
from grader.services.importing.import_request import ImportRequest
from grader.services.importing.import_steps import GradedImport, prepare_import, store_import
from grader.services.locations import find_data_directory
from grader.services.offering import Offering
from grader.services.outputs.output_directory import (
    RunDetails,
    write_output_files,
)
from grader.services.outputs.output_manifest import RESULTS_FILENAME
from grader.services.run_options import RunOptions
from grader.services.transaction import Transaction
from grader.storage.database import DamagedDatabaseError
from grader.storage.schema.content import AssignmentRow
from grader.storage.schema.submissions import SubmissionRow
from grader.util.locks import lock_directory
from grader.util.paths import DATABASE_FILENAME

_MOODLE_DRAFTS_MESSAGE = (
    "Moodle's download may hold drafts and late work, which are graded in full. To have them "
    "listed, give its worksheet as --gradebook."
)


@contextmanager
def open_results(output_directory: Path, course_directory: Path) -> Iterator[Offering]:
    """Lock `output_directory`, and yield the offering that it belongs to.

    Raise GraderError if another run is writing to it. If the body raises, a database that was
    created for it and has no assignment is deleted.
    """
    data_directory = find_data_directory(output_directory)
    database_path = data_directory / DATABASE_FILENAME
    output_directory.mkdir(0o700, parents=True, exist_ok=True)
    with lock_directory(output_directory), _suggest_recovery(data_directory):
        is_new = data_directory == output_directory.resolve() and not database_path.exists()
        offering = Offering(data_directory, course_directory)
        try:
            with closing(offering):
                yield offering
        except BaseException:
            if is_new and not _has_assignment(offering):
                database_path.unlink()
            raise


def import_submissions(
    offering: Offering,
    content: AssignmentContent,
    download: Download,
    source_path: str,
    options: RunOptions,
    grader: VersionGrader,
    job_count: int | None = None,
    on_progress: ProgressCallback | None = None,
    roster_rows: Sequence[RosterRow] = (),
) -> AssignmentGrades:
    """Grade and store `download`, grade outdated work again, and write the files in `options.out`.

    `source_path` is the path or URL that `download` came from. `offering` is from `open_results`.
    `roster_rows` list the class in place of a gradebook. Return the grades of this run's students,
    with the whole class's notices and changes.
    """
    request = _create_request(offering, content, download, source_path, options)
    request = request._replace(roster_rows=roster_rows)
    with offering.begin_dry_run(request.actor) as transaction:
        prepared = prepare_import(transaction, request)
        versions = load_allocated_versions(transaction, prepared.assignment)
        outdated = list_outdated_submissions(transaction, prepared.assignment)
        needs_legacy_hash = _has_submission_without_files(transaction, prepared.assignment)
    allocations = [
        select_group_version(versions, (owner.user_id for owner in owners))
        for owners in prepared.owners
    ]
    files = [cache_contents(upload.files) for upload in download.uploads]
    results = grader.grade_all(files, job_count, allocations)
    uploads = store_graded_uploads(
        offering, files, report_progress(results, len(files), on_progress), needs_legacy_hash
    )
    regrades = {
        GradingInput(upload.files_digest, allocation): upload.result
        for upload, allocation in zip(uploads, allocations, strict=True)
    }
    submission_ids = {
        submission.grading_input: submission.files_submission_id
        for submission in outdated
        if submission.grading_input not in regrades
    }
    regrades |= grade_stored_files(offering, grader, submission_ids, job_count, on_progress)
    return _finish_import(request, GradedImport(uploads, regrades if outdated else {}))


def import_results(
    offering: Offering,
    content: AssignmentContent,
    download: Download,
    source_path: str,
    options: RunOptions,
    results: Sequence[GradingResult],
) -> AssignmentGrades:
    """Do what `import_submissions` does with ready `results`, one for each upload. Run no code."""
    request = _create_request(offering, content, download, source_path, options)
    with offering.begin_dry_run(request.actor) as transaction:
        prepared = prepare_import(transaction, request)
        needs_legacy_hash = _has_submission_without_files(transaction, prepared.assignment)
    files = [cache_contents(upload.files) for upload in download.uploads]
    uploads = store_graded_uploads(offering, files, enumerate(results), needs_legacy_hash)
    return _finish_import(request, GradedImport(uploads, {}))


@contextmanager
def _suggest_recovery(data_directory: Path) -> Iterator[None]:
    """Add to a DamagedDatabaseError that the results.json in `data_directory` can stand in."""
    try:
        yield
    except DamagedDatabaseError as error:
        if not (data_directory / RESULTS_FILENAME).is_file():
            raise
        advice = f"If you have none, move it away, and the marks are read from {RESULTS_FILENAME}."
        raise GraderError(f"{error} {advice}") from error


def _create_request(
    offering: Offering,
    content: AssignmentContent,
    download: Download,
    source_path: str,
    options: RunOptions,
) -> ImportRequest:
    """Return the arguments with the files that `options` names read. Raise GraderError."""
    assert options.out
    compiled, output_directory = content.compiled, Path(options.out)
    gradebook = None
    if options.gradebook:
        titles = [compiled.id, compiled.title]
        gradebook = read_gradebook(Path(options.gradebook), titles, options.column)
    return ImportRequest(
        offering=offering,
        actor=get_local_actor(),
        content=content,
        download=download,
        source_path=source_path,
        options=options,
        output_directory=output_directory,
        gradebook=gradebook,
        override_file=read_override_file(output_directory),
    )


def _finish_import(request: ImportRequest, graded: GradedImport) -> AssignmentGrades:
    """Store `graded` in one transaction, write the files, and return this run's grades."""
    offering, options = request.offering, request.options
    with offering.begin_write(request.actor) as transaction:
        prepared = prepare_import(transaction, request)
        assignment = prepared.assignment
        stored = store_import(transaction, request, prepared, graded)
    with offering.begin_read(request.actor) as transaction:
        notices = [
            *map(Notice, _list_file_notices(request) + prepared.notices),
            *list_import_notices(transaction, assignment, stored, request),
        ]
        display_ids = {
            person.id for person in load_people(transaction, list(stored.digests)).values()
        }
    run = RunDetails(request.download.lms, notices, stored.digests.keys())
    class_grades = write_output_files(
        offering, request.actor, assignment.slug, options, run, is_locked=True
    )
    return _select_run_grades(class_grades, request.download, display_ids)


def _list_file_notices(request: ImportRequest) -> list[str]:
    """Return what had to be assumed about the download and the gradebook of `request`."""
    download, gradebook = request.download, request.gradebook
    notices = [*download.notices, *(gradebook.notices if gradebook else ())]
    is_moodle_class = download.lms is Lms.MOODLE and not download.is_single_submission
    if is_moodle_class and download.uploads and not (gradebook and gradebook.shows_drafts):
        notices.append(_MOODLE_DRAFTS_MESSAGE)
    return notices


def _select_run_grades(
    class_grades: AssignmentGrades, download: Download, display_ids: set[str]
) -> AssignmentGrades:
    """Return `class_grades` with only the students in `display_ids`, whose work `download` had.

    A whole class's download also reports those who have a score but no submission.
    """
    is_one_student = download.is_single_submission or download.lms is Lms.DIRECTORY
    is_whole_class = len(download.uploads) > 1 or not is_one_student
    grades = [
        grade
        for grade in class_grades.grades
        if grade.person.id in display_ids
        or (is_whole_class and not grade.attempt and grade.score is not None)
    ]
    return class_grades._replace(grades=grades)


def _has_submission_without_files(transaction: Transaction, assignment: CourseAssignment) -> bool:
    query = select(SubmissionRow.id).filter_by(assignment_id=assignment.id, files_digest="")
    return transaction.session.scalar(query.limit(1)) is not None


def _has_assignment(offering: Offering) -> bool:
    with closing(offering), offering.begin_read() as transaction:
        return transaction.session.scalar(select(AssignmentRow.id).limit(1)) is not None
