"""Report on the results that a Gradescope export already holds. No student code is run."""

from pathlib import Path

from grader.errors import GraderError
from grader.lms.files.archives import parse_download
from grader.model.grades import AssignmentGrades
from grader.model.lms import Lms
from grader.services.catalog import AssignmentContent
from grader.services.importing.download_grading import compute_download_grades
from grader.services.importing.gradescope_results import read_stored_result
from grader.services.run_options import RunOptions
from grader.storage.migrations.fingerprints import compute_legacy_fingerprint, upgrade_result


def report_gradescope_export(
    content: AssignmentContent, path: Path, options: RunOptions
) -> AssignmentGrades:
    """Return the grades in the Gradescope export at `path`, and store them in any `options.out`.

    Raises GraderError if `path` is not a Gradescope export of the assignment `content`.
    """
    files, assignment = content
    download = parse_download(path, assignment)
    if download.lms is not Lms.GRADESCOPE:
        raise GraderError(f"{path} is not a Gradescope export: it has no submission_metadata.yml.")
    fingerprints = {compute_legacy_fingerprint(files): assignment.fingerprint}
    results = [
        upgrade_result(read_stored_result(assignment, upload.stored_results), fingerprints)
        for upload in download.uploads
    ]
    if not options.out:
        return compute_download_grades(assignment, download, results, options)
    # Loads the database library, which a run with no output directory does not need.
    from grader.services.importing.imports import import_results, open_results  # noqa: PLC0415

    with open_results(Path(options.out), files.course.root) as offering:
        return import_results(offering, content, download, str(path.resolve()), options, results)
