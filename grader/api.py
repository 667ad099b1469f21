"""The public Python API. The commands are thin layers over it.

Importing this module loads neither numpy nor the course compiler, so that `grade_submissions` can
start the sandbox first and let it initialize during those imports. Each function then imports only
the packages that it uses, since the rest would slow down the grading of a single submission.
"""

from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from grader.course.location import find_course, get_private_directories
from grader.engine.sandbox.pool import SandboxPool
from grader.errors import GraderError
from grader.services.run_options import RunOptions
from grader.util.safe_files import replace_file

if TYPE_CHECKING:
    from grader.course.loader import Course
    from grader.course.verify.checks import Finding
    from grader.model.assignment import Assignment
    from grader.model.grades import AssignmentGrades
    from grader.model.result_json import ResultsDocument
    from grader.services.catalog import AssignmentContent

__all__ = ["GraderError", "export", "grade", "load", "release", "report", "verify"]

PathLike = str | Path

_MAX_JOB_COUNT = 256


def load(assignment: str, course: PathLike | None = None) -> "Assignment":
    """Validate, compile and return the assignment with the id `assignment` in `course`."""
    return _load_assignment(assignment, course).compiled


def grade(
    assignment: str,
    path: PathLike,
    *,
    course: PathLike | None = None,
    out: PathLike | None = None,
    gradebook: PathLike | None = None,
    column: str | None = None,
    replace_marks: bool | Collection[str] = False,
    one: bool = False,
    layout: str | None = None,
    student: str | None = None,
    versions: PathLike | None = None,
    as_version: str | None = None,
    jobs: int | None = None,
    sandbox: bool = True,
    show_keys: bool = False,
    mastery: float | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> "ResultsDocument":
    """Grade `path`: a file, a directory of submissions or an LMS download.

    The keyword arguments are the options of `grader grade`, and `progress` is called with the
    number of graded submissions and their total. Returns the document that `--json` prints.
    """
    options = RunOptions(
        course=course,
        out=out,
        gradebook=gradebook,
        column=column,
        show_keys=show_keys,
        mastery=mastery,
        replace_marks=replace_marks,
        student=student,
        versions=versions,
        as_version=as_version,
    )
    return _serialize_grades(
        grade_submissions(assignment, Path(path), options, one, layout, jobs, sandbox, progress)
    )


def report(
    assignment: str,
    path: PathLike,
    *,
    course: PathLike | None = None,
    out: PathLike | None = None,
    gradebook: PathLike | None = None,
    column: str | None = None,
    replace_marks: bool | Collection[str] = False,
    versions: PathLike | None = None,
    marking_done: bool = False,
    show_keys: bool = False,
    mastery: float | None = None,
) -> "ResultsDocument":
    """Return what `grade` does, from the results stored in the Gradescope export at `path`.

    The keyword arguments are the options of `grader report`. No student code is run.
    """
    options = RunOptions(
        course=course,
        out=out,
        gradebook=gradebook,
        column=column,
        show_keys=show_keys,
        mastery=mastery,
        replace_marks=replace_marks,
        versions=versions,
        marking_done=marking_done,
    )
    return _serialize_grades(report_stored_results(assignment, Path(path), options))


def grade_submissions(
    assignment: str,
    path: Path,
    options: RunOptions,
    one: bool = False,
    layout: str | None = None,
    jobs: int | None = None,
    sandbox: bool = True,
    progress: Callable[[int, int], None] | None = None,
) -> "AssignmentGrades":
    """Grade the submissions at `path`, and return their grades. The arguments are as in `grade`."""
    options.check()
    if jobs is not None and not 1 <= jobs <= _MAX_JOB_COUNT:
        raise GraderError(f"--jobs must be from 1 to {_MAX_JOB_COUNT}, not {jobs}.")
    if not path.exists():
        raise GraderError(f"{path} does not exist.")
    course_root = find_course(options.course)
    private_paths = [*get_private_directories(course_root), path, *options.staff_paths]
    with SandboxPool(sandbox, private_paths) as pool:
        # Imported while the sandbox initializes.
        from grader.services.importing import download_grading  # noqa: PLC0415

        pool.ensure_workers(2 if path.is_dir() and not one and jobs != 1 else 1)
        content = _load_assignment(assignment, course_root, options.mastery)
        download = download_grading.read_download(
            path, content.compiled, options, is_single=one, layout=layout
        )
        return download_grading.grade_download(
            content, download, path, options, pool, jobs, progress
        )


def report_stored_results(assignment: str, path: Path, options: RunOptions) -> "AssignmentGrades":
    """Return the grades that the Gradescope export at `path` holds for the id `assignment`."""
    # Not needed for grading.
    from grader.services.importing.gradescope_report import report_gradescope_export  # noqa: PLC0415

    options.check()
    content = _load_assignment(assignment, options.course, options.mastery)
    return report_gradescope_export(content, path, options)


def export(
    platform: str,
    assignment: str,
    out: PathLike,
    *,
    course: PathLike | None = None,
    mark_questions: bool = False,
) -> Path:
    """Write an autograder bundle to `out`, and return its path.

    `platform` is "gradescope" or "prairielearn". Only the latter takes `mark_questions`.
    """
    # Not needed for grading.
    from grader.lms.export import export_gradescope, export_prairielearn  # noqa: PLC0415

    files = _load_course(course).load_assignment(assignment)
    if platform == "prairielearn":
        return export_prairielearn(files, Path(out), mark_questions)
    if platform != "gradescope":
        raise GraderError(f"There is no platform `{platform}`. Use gradescope or prairielearn.")
    if mark_questions:
        raise GraderError(
            "--mark-questions is for prairielearn. Gradescope always marks the questions, and "
            "hides that until you publish."
        )
    return export_gradescope(files, Path(out))


def release(
    assignment: str,
    out: PathLike,
    *,
    course: PathLike | None = None,
    roster: PathLike | None = None,
) -> list[Path]:
    """Write each version's kit and zip into the directory `out`, and return its top-level files.

    With `roster`, also allocate a version to each student in it, and write versions.csv.
    For a practice bank, write its worksheets and their keys instead.
    """
    # Not needed for grading.
    from grader.course.bank import Bank  # noqa: PLC0415
    from grader.kit.build import write_kits  # noqa: PLC0415
    from grader.kit.worksheets import write_worksheets  # noqa: PLC0415
    from grader.services.accounts import version_list  # noqa: PLC0415

    loaded_course = _load_course(course)
    if bank_id := loaded_course.find_bank_id(assignment):
        if roster is not None:
            raise GraderError(
                f"--roster is for a graded assignment, and {bank_id} is for practice."
            )
        return write_worksheets(Bank(loaded_course, bank_id), Path(out))
    files, compiled = _load_assignment(assignment, course)
    if roster is None:
        return write_kits(files, compiled, Path(out))
    if not compiled.version_labels:
        raise GraderError(f"--roster is for an assignment with `versions`, unlike {files.id}.")
    allocation_path = Path(out, version_list.VERSION_LIST_FILE)
    allocation_csv = version_list.build_version_list(compiled, Path(roster), allocation_path)
    kit_paths = write_kits(files, compiled, Path(out))
    replace_file(allocation_path, allocation_csv)
    return [*kit_paths, allocation_path]


def verify(
    assignment: str | None = None, *, course: PathLike | None = None, seeds: int = 20
) -> "list[Finding]":
    """Check the exercises of `assignment`, or of all assignments, under `seeds` seeds.

    Returns the findings. One with `is_failure` means that an exercise is unsound.
    """
    # Not needed for grading.
    from grader.course.verify.checks import verify_course  # noqa: PLC0415

    return verify_course(_load_course(course), assignment, seeds)


def _load_course(course: PathLike | None) -> "Course":
    """Return the course in the directory `course`, or the default course for None."""
    # Must load after the sandbox has started.
    from grader.course.loader import Course  # noqa: PLC0415

    return Course(find_course(course))


def _load_assignment(
    assignment_id: str, course: PathLike | None, mastery_threshold: float | None = None
) -> "AssignmentContent":
    """Return the spec files and the compiled form of `assignment_id` in `course`.

    `mastery_threshold`, if it is given, replaces the course's.
    """
    # Must load after the sandbox has started.
    from grader.course.compile.assignment import compile_assignment  # noqa: PLC0415
    from grader.services.catalog import AssignmentContent  # noqa: PLC0415

    files = _load_course(course).load_assignment(assignment_id)
    compiled = compile_assignment(files)
    threshold = mastery_threshold or compiled.mastery_threshold
    return AssignmentContent(files, replace(compiled, mastery_threshold=threshold))


def _serialize_grades(grades: "AssignmentGrades") -> "ResultsDocument":
    # Must load after the sandbox has started.
    from grader.model.result_json import serialize_grades  # noqa: PLC0415

    return serialize_grades(grades)
