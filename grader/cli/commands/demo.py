"""`grader demo`."""

from argparse import Namespace

from grader.cli.commands import load_command
from grader.cli.demo import grade_demo_class
from grader.cli.output import print_grades
from grader.cli.progress import show_progress


def run_command(arguments: Namespace) -> int:
    """Grade the fictional class into `arguments.out`, then print or serve it. Returns 0."""
    with show_progress() as on_progress:
        assignment_grades = grade_demo_class(arguments.out, on_progress)
    if arguments.serve:
        load_command("serve").serve_demo(arguments.out, arguments.port)
    else:
        print_grades(assignment_grades, arguments.out)
    return 0
