"""`grader new`."""

from argparse import Namespace
from pathlib import Path

from grader.course.draft.exercise_specs import is_graded_manually
from grader.course.draft.importer import import_source
from grader.course.loader import Course
from grader.course.scaffold import create_exercise
from grader.course.verify.checks import verify_course
from grader.errors import GraderError
from grader.util.text import format_count


def run_command(arguments: Namespace) -> int:
    """Add `arguments.exercise` to an assignment, or import `arguments.source`. Returns 0."""
    if arguments.source:
        _import_source(arguments)
        return 0
    if not arguments.exercise:
        raise GraderError("Name the exercise, or give --from FILE to import your own notebook.")
    paths = create_exercise(
        arguments.course, arguments.assignment, arguments.exercise, arguments.question
    )
    print("Wrote:", *paths, sep="\n  ")
    print(f"Edit them, then run `grader verify {arguments.assignment}`.")
    return 0


def _import_source(arguments: Namespace) -> None:
    """Import `arguments.source`, and print what was written and what fails `verify`."""
    report = import_source(
        arguments.course, arguments.assignment, Path(arguments.source), arguments.exercise
    )
    print(f"Wrote, in {report.course_root / 'exercises' / report.assignment_id}:")
    for exercise_id, exercise in report.exercises.items():
        is_manual = is_graded_manually(exercise)
        grading = "marked by hand" if is_manual else format_count(len(exercise.tests), "test")
        print(f"  {exercise_id}.yaml: {format_count(exercise.points, 'point')}, {grading}")
    print(f"\nEvery release reads {report.source_path}, so make your edits there.")
    print(*report.remarks, "\nRunning the tests on your solutions.", sep="\n", flush=True)
    findings = verify_course(Course(report.course_root), report.assignment_id, 1)
    failures = [finding for finding in findings if finding.is_failure]
    for failure in failures:
        print(f"  {failure.subject}: {failure.message}")
    print(
        f"{'Correct those' if failures else 'They pass'}. Choose the outcomes in each spec, then "
        f"run `grader verify {report.assignment_id}`."
    )
