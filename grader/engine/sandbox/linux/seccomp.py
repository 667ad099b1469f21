"""The seccomp policy: the system calls that student code may make. All others fail."""

import ctypes
import errno
import fcntl
import os
import resource
import struct
import termios

from grader.engine.sandbox.linux.architectures import Architecture, get_host_architecture
from grader.engine.sandbox.linux.bpf import (
    ALLOW,
    ERRNO,
    INSTRUCTION_BYTES,
    NOTIFY,
    ArgumentEquals,
    Rule,
    assemble_filter,
)
from grader.engine.sandbox.linux.syscalls import invoke_syscall

_UNLINK_SYSCALLS = ("unlink", "unlinkat")
_RENAME_SYSCALLS = ("rename", "renameat", "renameat2")
REMOVAL_SYSCALLS = (*_UNLINK_SYSCALLS, *_RENAME_SYSCALLS)  # a rename can replace a file
_ALLOWED_COMMANDS = {
    "fcntl": (fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_DUPFD, fcntl.F_DUPFD_CLOEXEC),
    "ioctl": (termios.TCGETS, termios.FIOCLEX, termios.FIONCLEX),
}
_NO_OP = ERRNO | 0  # the call is skipped, and reports success

# Constants of the kernel's headers.
_CLONE_THREAD = 0x10000
_O_TMPFILE = 0o20000000  # without O_DIRECTORY, whose value depends on the architecture
_SECCOMP_SET_MODE_FILTER = 1
_SECCOMP_FILTER_FLAG_NEW_LISTENER = 8
_SECCOMP_IOCTL_NOTIF_RECV = 0xC0502100
_SECCOMP_IOCTL_NOTIF_SEND = 0xC0182101
_SECCOMP_USER_NOTIF_FLAG_CONTINUE = 1
_SECCOMP_NOTIF_BYTES = 80


def build_filter_program(architecture: Architecture, use_notification: bool) -> bytes:
    """Return the BPF program of the policy for `architecture`.

    With `use_notification`, a call that could fill the disk or start a thread blocks until the
    grader responds. Without it, the grader can only poll the size of the scratch directory, so
    files are never removed: an open file would use the disk without being counted.
    """
    rules = {number: [Rule(ALLOW)] for number in architecture.allowed_syscalls}
    quota_action = NOTIFY if use_notification else ALLOW

    def add_rule(action: int, syscall_name: str, *conditions: ArgumentEquals) -> None:
        number = architecture.syscall_numbers.get(syscall_name)
        if number is not None:
            rules.setdefault(number, []).append(Rule(action, conditions))

    for name, commands in _ALLOWED_COMMANDS.items():
        for command in commands:
            add_rule(ALLOW, name, ArgumentEquals(1, command))

    # A process may read its own limits, and set RLIMIT_NOFILE, which it can only lower.
    is_own_process = ArgumentEquals(0, 0)
    is_new_limit_null = (ArgumentEquals(2, 0), ArgumentEquals(2, 0, is_upper_half=True))
    add_rule(ALLOW, "prlimit64", is_own_process, *is_new_limit_null)
    add_rule(ALLOW, "prlimit64", is_own_process, ArgumentEquals(1, resource.RLIMIT_NOFILE))

    # A filter cannot read the flags of clone3. On ENOSYS, the C library falls back to clone.
    add_rule(ERRNO | errno.ENOSYS, "clone3")
    add_rule(quota_action, "clone", ArgumentEquals(0, _CLONE_THREAD, mask=_CLONE_THREAD))

    for name, flags_index in (("open", 1), ("openat", 2)):
        write_mask = os.O_ACCMODE | os.O_CREAT | os.O_TRUNC
        add_rule(ALLOW, name, ArgumentEquals(flags_index, os.O_RDONLY, mask=write_mask))
        for access_mode in (os.O_WRONLY, os.O_RDWR):
            is_named_file = ArgumentEquals(flags_index, access_mode, mask=os.O_ACCMODE | _O_TMPFILE)
            add_rule(quota_action, name, is_named_file)
    add_rule(quota_action, "mkdir")
    add_rule(quota_action, "mkdirat")

    if use_notification:
        for name in REMOVAL_SYSCALLS:
            add_rule(NOTIFY, name)
        add_rule(ALLOW, "rmdir")
    else:
        for name in (*_UNLINK_SYSCALLS, "rmdir"):
            add_rule(_NO_OP, name)
    return assemble_filter(architecture.audit_arch, rules, ERRNO | errno.EPERM)


class SeccompFilter:
    """The policy for this host. The fork server builds it once, and each child loads it."""

    def __init__(self, use_notification: bool) -> None:
        program = build_filter_program(get_host_architecture(), use_notification)
        self._buffer = ctypes.create_string_buffer(program)  # `_sock_fprog` points into it
        instruction_count = len(program) // INSTRUCTION_BYTES
        self._sock_fprog = struct.pack("HP", instruction_count, ctypes.addressof(self._buffer))
        self._flags = _SECCOMP_FILTER_FLAG_NEW_LISTENER if use_notification else 0

    def load(self) -> int:
        """Apply the filter to this process. Return its listener's descriptor, or 0 if none."""
        return invoke_syscall("seccomp", _SECCOMP_SET_MODE_FILTER, self._flags, self._sock_fprog)


def receive_notification(listener: int) -> tuple[int, int]:
    """Return the id and the system call number of the next notification on `listener`."""
    notification = bytearray(_SECCOMP_NOTIF_BYTES)
    fcntl.ioctl(listener, _SECCOMP_IOCTL_NOTIF_RECV, notification)
    notification_id, _pid, _flags, syscall_number = struct.unpack_from("QIIi", notification)
    return notification_id, syscall_number


def send_response(listener: int, notification_id: int, error_number: int) -> None:
    """Fail the call `notification_id` on `listener` with `error_number`, or continue it if 0.

    A call that continues is still subject to Landlock or the jail.
    """
    flags = 0 if error_number else _SECCOMP_USER_NOTIF_FLAG_CONTINUE
    response = struct.pack("QqiI", notification_id, 0, -error_number, flags)
    try:
        fcntl.ioctl(listener, _SECCOMP_IOCTL_NOTIF_SEND, response)
    except OSError as error:
        if error.errno == errno.EINVAL and not error_number:  # Linux before 5.5 cannot continue
            send_response(listener, notification_id, errno.EROFS)
