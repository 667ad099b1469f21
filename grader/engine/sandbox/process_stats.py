"""Read the CPU time, scheduler state and thread count of another Linux process."""

import time

_CPUCLOCK_SCHED = 2
# Indices into the fields of /proc/PID/stat that follow the command name.
_STATE_FIELD = 0
_THREAD_COUNT_FIELD = 17


def get_cpu_seconds(pid: int) -> float:
    """Return the CPU time that process `pid` has used, or 0 if it no longer exists."""
    clock_id = ~pid << 3 | _CPUCLOCK_SCHED  # what clock_getcpuclockid(3) returns
    try:
        return time.clock_gettime(clock_id)
    except OSError:
        return 0.0


def is_waiting(pid: int) -> bool:
    """Return False while `pid` is runnable or in disk I/O, since those waits depend on load."""
    return _read_stat_fields(pid)[_STATE_FIELD] not in (b"R", b"D")


def get_thread_count(pid: int) -> int:
    """Return the number of threads of process `pid`, or 0 if it no longer exists."""
    return int(_read_stat_fields(pid)[_THREAD_COUNT_FIELD])


def _read_stat_fields(pid: int) -> list[bytes]:
    """Return the fields of /proc/`pid`/stat after the command name, or zeros if it is missing."""
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            return file.read().rpartition(b")")[2].split()
    except OSError:
        return [b"0"] * (_THREAD_COUNT_FIELD + 1)
