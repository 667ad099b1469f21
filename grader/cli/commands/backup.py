"""`grader backup`."""

from argparse import Namespace
from pathlib import Path

from grader.services.backup import write_backup
from grader.services.service_paths import find_service_paths


def run_command(arguments: Namespace) -> int:
    """Back up the service's data in `arguments.directory` to the zip `arguments.out`. Returns 0."""
    paths = find_service_paths(arguments.directory, arguments.course)
    write_backup(paths.data_directory, Path(arguments.out))
    print(f"Wrote {arguments.out}. It holds the keys and everyone's work, so keep it private.")
    return 0
