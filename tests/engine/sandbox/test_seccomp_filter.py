"""Interpret each architecture's seccomp program, and compare its tables with libseccomp's."""

import ctypes.util
import errno
import os
import struct
from functools import partial

import pytest

from grader.engine.sandbox.linux.architectures import get_architecture
from grader.engine.sandbox.linux.bpf import ALLOW, ERRNO, NOTIFY
from grader.engine.sandbox.linux.seccomp import build_filter_program
from tests.support import require_available

BPF_LOAD, BPF_AND, BPF_JEQ, BPF_JGE, BPF_RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
AUDIT_ARCH_I386, AUDIT_ARCH_ARM = 0x40000003, 0x40000028
DENY = ERRNO | errno.EPERM
THREAD_FLAGS, FORK_FLAGS = 0x3D0F00, 0x1200011  # what glibc passes to clone
# A system call, its arguments, and its action with and without user notification.
EXPECTED_ACTIONS = [
    ("read", [], ALLOW, ALLOW),
    ("clone", [THREAD_FLAGS], NOTIFY, ALLOW),
    ("clone", [FORK_FLAGS], DENY, DENY),
    ("clone3", [], ERRNO | errno.ENOSYS, ERRNO | errno.ENOSYS),
    ("openat", [0, 0, os.O_RDONLY | os.O_CLOEXEC], ALLOW, ALLOW),
    ("openat", [0, 0, os.O_RDONLY | os.O_TRUNC], DENY, DENY),
    ("openat", [0, 0, os.O_WRONLY | os.O_CREAT], NOTIFY, ALLOW),
    ("openat", [0, 0, os.O_RDWR | 0o20040000], DENY, DENY),  # O_TMPFILE on Arm
    ("unlinkat", [], NOTIFY, ERRNO),
    ("renameat", [], NOTIFY, DENY),
    ("prlimit64", [0, 9, 0, 4096], ALLOW, ALLOW),
    ("prlimit64", [0, 9, 2**32], DENY, DENY),
    ("prlimit64", [1, 9, 0], DENY, DENY),
    ("ioctl", [0, 0x5401], ALLOW, ALLOW),
    ("ioctl", [0, 0x5412], DENY, DENY),  # TIOCSTI
    ("fcntl", [0, 1], ALLOW, ALLOW),
    ("fcntl", [0, 8], DENY, DENY),  # F_SETOWN
    *((name, [], DENY, DENY) for name in ("socket", "execve", "kill", "ptrace", "seccomp")),
]


def evaluate_filter(program, audit_arch, syscall_number, arguments=()):
    """Return the action that the BPF `program` selects for one system call."""
    padded_arguments = [*arguments, *[0] * (6 - len(arguments))]
    seccomp_data = struct.pack("<IIQ6Q", syscall_number, audit_arch, 0, *padded_arguments)
    instructions = list(struct.iter_unpack("<HBBI", program))
    index = accumulator = 0
    while True:
        opcode, skip_if_true, skip_if_false, operand = instructions[index]
        index += 1
        if opcode == BPF_RETURN:
            return operand
        if opcode == BPF_LOAD:
            [accumulator] = struct.unpack_from("<I", seccomp_data, operand)
        elif opcode == BPF_AND:
            accumulator &= operand
        else:
            is_true = {BPF_JEQ: accumulator == operand, BPF_JGE: accumulator >= operand}[opcode]
            index += skip_if_true if is_true else skip_if_false


@pytest.fixture(params=["x86_64", "aarch64"])
def syscall_tables(request):
    """The grader's Architecture, with libseccomp's audit id and name resolver for it."""
    require_available(ctypes.util.find_library("seccomp"), "libseccomp")
    import pyseccomp  # noqa: PLC0415 (the import fails without libseccomp)

    audit_arch = getattr(pyseccomp.Arch, request.param.upper())
    resolve_syscall = partial(pyseccomp.resolve_syscall, audit_arch)
    return get_architecture(request.param), audit_arch, resolve_syscall


def test_syscall_numbers_match_libseccomp(syscall_tables):
    architecture, audit_arch, resolve_syscall = syscall_tables
    names = {*get_architecture("x86_64").syscall_numbers, *architecture.syscall_numbers}
    expected = {name: resolve_syscall(name) for name in names if resolve_syscall(name) >= 0}
    assert architecture.audit_arch == audit_arch
    assert architecture.syscall_numbers == expected


@pytest.mark.parametrize("use_notification", [True, False])
def test_each_syscall_gets_the_expected_action(syscall_tables, use_notification):
    architecture, audit_arch, resolve_syscall = syscall_tables
    program = build_filter_program(architecture, use_notification)
    for name, arguments, with_notification, without_notification in EXPECTED_ACTIONS:
        expected = with_notification if use_notification else without_notification
        actual = evaluate_filter(program, audit_arch, resolve_syscall(name), arguments)
        assert actual == expected, name
    sampled_numbers = {*range(600), 2**30, 2**30 + 1, 2**32 - 1}
    for number in sampled_numbers - set(architecture.syscall_numbers.values()):
        assert evaluate_filter(program, audit_arch, number) == DENY
    for number in architecture.allowed_syscalls:
        assert evaluate_filter(program, audit_arch, number) == ALLOW
        assert evaluate_filter(program, AUDIT_ARCH_I386, number) == DENY
        assert evaluate_filter(program, AUDIT_ARCH_ARM, number) == DENY
