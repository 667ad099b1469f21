"""`grader release`."""

from argparse import Namespace

from grader import api


def run_command(arguments: Namespace) -> int:
    """Write the kit of `arguments.assignment` to `arguments.out`. Returns 0."""
    paths = api.release(
        arguments.assignment, arguments.out, course=arguments.course, roster=arguments.roster
    )
    print("Wrote:", *paths, sep="\n  ")
    return 0
