"""`grader verify`."""

from argparse import Namespace

from grader import api
from grader.util.text import format_count


def run_command(arguments: Namespace) -> int:
    """Verify `arguments.assignment`, or the whole course. Returns 1 on a failure, and else 0."""
    findings = api.verify(arguments.assignment, course=arguments.course, seeds=arguments.seeds)
    for finding in findings:
        print(f"{finding.kind:6} {finding.subject}: {finding.message}")
    failure_count = sum(finding.is_failure for finding in findings)
    if failure_count:
        print(f"\n{format_count(failure_count, 'failure')}.")
        return 1
    print("\nEverything verifies.")
    return 0
