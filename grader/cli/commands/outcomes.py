"""`grader outcomes`."""

from argparse import Namespace
from pathlib import Path

from grader.services.outputs.outcomes import (
    OUTCOMES_PAGE_FILENAME,
    OUTCOMES_TABLE_FILENAME,
    write_outcomes,
)


def run_command(arguments: Namespace) -> int:
    """Write and print the mastery of each outcome across `arguments.results`. Returns 0."""
    output_directory = Path(arguments.out)
    result_paths = [Path(path) for path in arguments.results]
    summaries, notices = write_outcomes(result_paths, output_directory, arguments.mastery)
    for summary in summaries:
        counts = f"{summary.mastered_count} of {summary.student_count}"
        print(f"{summary.tag}  mastered by {counts}  {summary.description}")
    for notice in notices:
        print(notice)
    page_path = output_directory / OUTCOMES_PAGE_FILENAME
    table_path = output_directory / OUTCOMES_TABLE_FILENAME
    print(f"\nOpen {page_path}; the same table is in {table_path}.")
    return 0
