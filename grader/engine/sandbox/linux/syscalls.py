"""Make Linux system calls for which Python or the C library may have no wrapper."""

import ctypes
import os

from grader.engine.sandbox.linux.architectures import get_host_architecture

_LANDLOCK_CREATE_RULESET_VERSION = 1
_libc = ctypes.CDLL(None, use_errno=True)


def invoke_syscall(name: str, *arguments: int | bytes | None) -> int:
    """Return the result of the system call `name` with `arguments`, or raise OSError."""
    c_arguments = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    result: int = _libc.syscall(get_host_architecture().syscall_numbers[name], *c_arguments)
    if result < 0:
        error_number = ctypes.get_errno()
        raise OSError(error_number, f"{os.strerror(error_number)} ({name})")
    return result


def get_landlock_version() -> int:
    """Return the kernel's Landlock ABI version, or 0 if Landlock is unavailable."""
    try:
        return invoke_syscall("landlock_create_ruleset", None, 0, _LANDLOCK_CREATE_RULESET_VERSION)
    except OSError:
        return 0


def create_memory_file() -> int:
    """Return the descriptor of a new anonymous file. Conda's Python has no `os.memfd_create`."""
    return invoke_syscall("memfd_create", b"grader", 0)
