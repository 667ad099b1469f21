"""Time commands."""

import os
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from tests.support import ROOT

CORE_COUNT = len(os.sched_getaffinity(0))
IMPORT_NUMPY_COMMAND = [sys.executable, "-c", "import numpy"]
ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
ENVIRONMENT.pop("PYTHONDONTWRITEBYTECODE", None)  # a user's machine caches bytecode


class Measurement(NamedTuple):
    wall_seconds: float
    cpu_seconds: float  # of the command and its child processes
    peak_megabytes: float  # of the largest process


def time_command(command, directory=ROOT, **variables):
    """Run `command` in `directory` with the environment `variables`; return its Measurement."""
    start_time = time.perf_counter()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    process = subprocess.Popen(command, cwd=directory, env=ENVIRONMENT | variables, **streams)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, command
    wall_seconds = time.perf_counter() - start_time
    return Measurement(wall_seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000)


def measure_median_seconds(command, run_count=7, **options):
    """Return the median wall time of `run_count` runs of `command`, after one to warm caches."""
    time_command(command, **options)
    return statistics.median(
        time_command(command, **options).wall_seconds for _ in range(run_count)
    )


def time_parallel_jobs(jobs, **variables):
    """Return the wall time to run `jobs`, pairs of a command and a directory, on every core."""
    start_time = time.perf_counter()
    with ThreadPoolExecutor(CORE_COUNT) as pool:
        list(pool.map(lambda job: time_command(*job, OPENBLAS_NUM_THREADS="1", **variables), jobs))
    return time.perf_counter() - start_time
