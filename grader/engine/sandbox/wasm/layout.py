"""The paths, descriptors and report codes that the guest and its host share."""

from enum import Enum

SCRATCH_PATH = "/scratch"
HARNESS_PATH = "/grader"  # holds the harness's source code, only until that has been imported

ROOT_DESCRIPTOR = 3
CHANNEL_DESCRIPTOR = 27  # the guest reads requests from it, and writes a byte when it is done
CPU_CLOCK_DESCRIPTOR = 28
FEATURE_REPORT_DESCRIPTOR = 29  # each line is an UnsupportedFeature value, and optional names
LOG_DESCRIPTOR = 30


class UnsupportedFeature(Enum):
    """A reason for which code may fail in the guest although it works in a native Python."""

    MODULE = "module"
    ATTRIBUTE = "attribute"
    OPERATION = "operation"
    FLOAT_ERRORS = "float-errors"
    THREADS = "threads"
    MEMORY = "memory"
    CRASH = "crash"
