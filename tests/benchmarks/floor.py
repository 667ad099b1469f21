"""The lower bound on the cost of one process for each student: a warm fork that makes the calls.

It has no sandbox, and judges and writes nothing. Usage: floor DIRECTORY WORKER_INDEX WORKER_COUNT
"""

import os
import sys
from contextlib import suppress
from pathlib import Path

from grader.engine.harness.arguments import deserialize_inputs, unpack_arguments


def main(directory, worker_index, worker_count):
    """Make the calls in `directory`.calls on the files of `directory` that this worker gets."""
    packed_calls = deserialize_inputs(Path(directory).with_suffix(".calls").read_bytes())
    calls = [(name, list(unpack_arguments(packed).values())) for name, packed in packed_calls]
    for path in sorted(Path(directory).iterdir())[int(worker_index) :: int(worker_count)]:
        if os.fork() == 0:
            namespace = {}
            exec(path.read_bytes(), namespace)
            for name, arguments in calls:
                with suppress(Exception):
                    namespace[name](*arguments)
            os._exit(0)
        os.wait()


if __name__ == "__main__":
    main(*sys.argv[1:])
