"""`grader report`."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout
from pathlib import Path

from grader import api
from grader.cli.output import get_exit_status, print_grades
from grader.cli.run_options import build_run_options


def run_command(arguments: Namespace) -> int:
    """Print the grades in the Gradescope export `arguments.path`, and return the exit status."""
    options = build_run_options(arguments)._replace(marking_done=arguments.marking_done)
    path = Path(arguments.path)
    with redirect_stdout(sys.stderr):  # a reference may print, and stdout may be parsed
        assignment_grades = api.report_stored_results(arguments.assignment, path, options)
    print_grades(assignment_grades, arguments.out, as_json=arguments.json)
    return get_exit_status(assignment_grades)
