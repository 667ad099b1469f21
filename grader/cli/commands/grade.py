"""`grader grade`."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout
from pathlib import Path

from grader import api
from grader.cli.progress import show_progress
from grader.cli.run_options import build_run_options


def run_command(arguments: Namespace) -> int:
    """Grade the submissions at `arguments.path`, print the grades, and return the exit status."""
    path = Path(arguments.path)
    options = build_run_options(arguments)._replace(
        student=arguments.student, as_version=arguments.as_version
    )
    # A reference or a check may print, and stdout may be parsed.
    with show_progress() as on_progress, redirect_stdout(sys.stderr):
        assignment_grades = api.grade_submissions(
            arguments.assignment,
            path,
            options,
            one=arguments.one,
            layout=arguments.layout,
            jobs=arguments.jobs,
            sandbox=not arguments.no_sandbox,
            progress=on_progress,
        )
    # It imports numpy, which must wait until the sandbox is starting on another core.
    from grader.cli.output import get_exit_status, print_grades  # noqa: PLC0415

    has_one_grade = len(assignment_grades.grades) == 1
    print_grades(
        assignment_grades,
        arguments.out,
        as_json=arguments.json,
        is_single_submission=has_one_grade and (arguments.one or path.is_file()),
    )
    return get_exit_status(assignment_grades)
