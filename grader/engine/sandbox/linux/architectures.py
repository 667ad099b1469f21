"""The Linux system call numbers of each supported CPU architecture."""

import os
import sys
from functools import cache
from typing import NamedTuple

# Each entry is `name:x86_64 number:aarch64 number`. aarch64 does not have the older calls.
_ALLOWED_SYSCALLS = """
    read:0:63 write:1:64 readv:19:65 writev:20:66 pread64:17:67 pwrite64:18:68 lseek:8:62 close:3:57
    dup:32:23 dup2:33: dup3:292:24 pipe:22: pipe2:293:59 ftruncate:77:46 fsync:74:82 fdatasync:75:83
    stat:4: fstat:5:80 lstat:6: newfstatat:262:79 statx:332:291 access:21: faccessat:269:48
    faccessat2:439:439 readlink:89: readlinkat:267:78 getdents64:217:61 getcwd:79:17 chdir:80:49
    fchdir:81:50 umask:95:166 mmap:9:222 munmap:11:215 mremap:25:216 mprotect:10:226
    madvise:28:233 brk:12:214 futex:202:98 set_robust_list:273:99 rseq:334:293 sched_yield:24:124
    sched_getaffinity:204:123 getcpu:309:168 rt_sigaction:13:134 rt_sigprocmask:14:135
    rt_sigreturn:15:139 rt_sigtimedwait:128:137 sigaltstack:131:132 pause:34: alarm:37:
    setitimer:38:103 getitimer:36:102 restart_syscall:219:128 clock_gettime:228:113
    clock_getres:229:114 gettimeofday:96:169 time:201: times:100:153 getrusage:98:165
    nanosleep:35:101 clock_nanosleep:230:115 poll:7: ppoll:271:73 select:23: pselect6:270:72
    getpid:39:172 getppid:110:173 gettid:186:178 getuid:102:174 geteuid:107:175 getgid:104:176
    getegid:108:177 getrandom:318:278 uname:63:160 sysinfo:99:179 getrlimit:97:163 exit:60:93
    exit_group:231:94 sendmsg:46:211
"""
# The filter has a conditional rule for these, or the sandbox makes them before it is loaded.
_OTHER_SYSCALLS = """
    rmdir:84:
    unlink:87: unlinkat:263:35 rename:82: renameat:264:38 renameat2:316:276 fcntl:72:25 ioctl:16:29
    prlimit64:302:261 clone:56:220 clone3:435:435 open:2: openat:257:56 mkdir:83: mkdirat:258:34
    seccomp:317:277 memfd_create:319:279 landlock_create_ruleset:444:444 landlock_add_rule:445:445
    landlock_restrict_self:446:446
"""
# For each architecture, its AUDIT_ARCH constant and its column in the tables above.
_AUDIT_ARCH_AND_COLUMN = {"x86_64": (0xC000003E, 1), "aarch64": (0xC00000B7, 2)}


class Architecture(NamedTuple):
    audit_arch: int  # seccomp's identifier of the calling convention
    allowed_syscalls: frozenset[int]  # allowed with any arguments
    syscall_numbers: dict[str, int]


@cache
def get_architecture(machine_name: str) -> Architecture:
    """Return the system call tables of `machine_name`, which is "x86_64" or "aarch64"."""
    audit_arch, column = _AUDIT_ARCH_AND_COLUMN[machine_name]
    allowed_numbers = _parse_syscall_table(_ALLOWED_SYSCALLS, column)
    all_numbers = allowed_numbers | _parse_syscall_table(_OTHER_SYSCALLS, column)
    return Architecture(audit_arch, frozenset(allowed_numbers.values()), all_numbers)


def get_host_architecture() -> Architecture:
    return get_architecture(os.uname().machine)


def is_host_supported() -> bool:
    """Return whether this is a 64-bit interpreter on an architecture that has a table."""
    return os.uname().machine in _AUDIT_ARCH_AND_COLUMN and sys.maxsize > 2**32


def _parse_syscall_table(table: str, column: int) -> dict[str, int]:
    """Return the numbers in `column` of `table` by system call name, omitting empty ones."""
    rows = [entry.split(":") for entry in table.split()]
    return {row[0]: int(row[column]) for row in rows if row[column]}
