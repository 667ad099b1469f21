"""`grader init`."""

from argparse import Namespace
from pathlib import Path

from grader.course.scaffold import init_course


def run_command(arguments: Namespace) -> int:
    """Create a course in `arguments.directory`. Returns 0."""
    directory = arguments.directory
    init_course(Path(directory), arguments.empty)
    print(f"Started a course in {directory}. Keep it from students: it holds the answers.")
    print("In that folder, try `grader list`, `grader new` and `grader verify`.")
    return 0
