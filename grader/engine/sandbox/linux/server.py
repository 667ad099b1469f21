"""The fork server: a new, isolated interpreter with numpy loaded, that forks one child at a time.

It never receives a submission or a reply, so no child can find an earlier one in its memory.
"""

import ctypes
import gc
import json
import os
import signal
import socket
import struct
import sys
import time
from contextlib import suppress
from math import inf
from typing import NoReturn

from grader.engine.harness import child
from grader.engine.harness.protocol import AWAIT, DUMP_STACK, MAX_LOG_BYTES, read_request
from grader.engine.sandbox import host_resources, process_stats
from grader.engine.sandbox.imports import restrict_imports
from grader.engine.sandbox.linux import filesystem, warm_up
from grader.engine.sandbox.linux.seccomp import SeccompFilter
from grader.engine.sandbox.linux.syscalls import create_memory_file
from grader.engine.sandbox.preload import limit_memory_on_exit, preload_packages, seed_generators
from grader.engine.sandbox.process import MAX_OPEN_FILE_COUNT, ProcessConfig

_LOG_DESCRIPTOR = 30  # the same in every child, so that faulthandler is enabled only once
_MAX_CHILD_CPU_SECONDS = 600  # applies only if the grader fails to enforce its own limits
_STACK_DUMP_TIMEOUT_SECONDS = 0.5
_CPU_SECONDS_AFTER_STACK_DUMP = 0.01

_PR_SET_PDEATHSIG = 1
_PR_SET_DUMPABLE = 4
_PR_SET_NO_NEW_PRIVS = 38
_prctl = ctypes.CDLL(None).prctl


def main() -> None:
    """Read the settings from the control socket on stdin, then serve until it is closed."""
    control = socket.socket(fileno=os.dup(0))
    null_descriptor = os.open(os.devnull, os.O_RDWR)
    os.dup2(null_descriptor, 0)
    os.dup2(null_descriptor, _LOG_DESCRIPTOR)
    _prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    try:
        with host_resources.exit_on_resource_error():
            seccomp_filter = _select_filter()
            preload_packages(["numpy"])
            child.prepare_process(_LOG_DESCRIPTOR)
            warm_up.run_sample_program(_LOG_DESCRIPTOR)
            config_fields, private_paths, use_jail = json.loads(control.recv(2**16))
            _isolate_server(ProcessConfig(*config_fields), private_paths, use_jail)
    finally:
        sys.stderr = sys.__stderr__  # the harness discards it, but a traceback must be reported
    os.dup2(null_descriptor, 2)
    os.close(null_descriptor)
    sys.stderr = sys.stdout
    gc.freeze()  # a child's garbage collection would otherwise copy the preloaded packages' pages
    control.send(b"ready")
    with suppress(OSError):  # the grader has exited, or the host allows no further process
        while _supervise_child(control, seccomp_filter):
            pass
    os._exit(0)


def _select_filter() -> SeccompFilter:
    """Return the filter with user notification if a child can load it, or else the one without.

    Old kernels and gVisor do not support notification, and a process can have only one listener.
    """
    notifying_filter = SeccompFilter(use_notification=True)
    pid = os.fork()
    if pid == 0:
        with suppress(OSError):
            notifying_filter.load()
            os._exit(0)
        os._exit(1)
    _, wait_status = os.waitpid(pid, 0)
    return notifying_filter if wait_status == 0 else SeccompFilter(use_notification=False)


def _isolate_server(config: ProcessConfig, private_paths: list[str], use_jail: bool) -> None:
    """Apply `config`, and hide `private_paths` by chroot if `use_jail`, or else by Landlock."""
    preload_packages(config.preloaded_packages)
    scratch_path = os.getcwd()
    os.environ["MPLCONFIGDIR"] = scratch_path
    with suppress(OSError), open("/proc/self/oom_score_adj", "w") as file:
        file.write("1000")  # the OOM killer then selects student code before the grader
    with limit_memory_on_exit(config.memory_mib):
        if use_jail:
            packages = ["numpy", *(name for name in config.preloaded_packages if "." not in name)]
            filesystem.enter_jail(scratch_path, packages, private_paths)
        else:
            filesystem.enter_landlock(scratch_path, list(config.packages), private_paths)
    child.prepare_plots()
    seed_generators()
    restrict_imports(config.packages)
    _prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)
    host_resources.lower_limit("RLIMIT_FSIZE", MAX_LOG_BYTES)
    host_resources.lower_limit("RLIMIT_CORE", 0)


def _supervise_child(control: socket.socket, seccomp_filter: SeccompFilter) -> bool:
    """Fork a child under `seccomp_filter`, pass it to the grader, and kill it on command.

    It sends the pid, the channel and the log over `control`, and finally the exit code, which is
    0 if this server killed the child. Returns False if the grader has closed `control`.
    """
    grader_channel, child_channel = socket.socketpair()
    log_descriptor = create_memory_file()
    pid = os.fork()
    if pid == 0:
        try:
            os.close(control.fileno())
            os.close(grader_channel.fileno())
            _run_child(child_channel, log_descriptor, seccomp_filter)
        finally:
            os._exit(1)
    child_channel.close()
    _send_descriptors(control, b"%d" % pid, grader_channel.fileno(), log_descriptor)
    grader_channel.close()
    command = control.recv(1)
    has_exited = False
    if command in (DUMP_STACK, AWAIT):
        _abort_child(pid, log_descriptor, is_running=command == DUMP_STACK)
        has_exited = not _is_alive(pid)
    os.close(log_descriptor)
    os.kill(pid, signal.SIGKILL)
    _, wait_status = os.waitpid(pid, 0)
    control.send(b"%d" % (os.waitstatus_to_exitcode(wait_status) if has_exited else 0))
    return bool(command)


def _abort_child(pid: int, log_descriptor: int, is_running: bool) -> None:
    """Send SIGABRT to `pid`, and wait for it to exit or to dump its stack to `log_descriptor`.

    The filter stops faulthandler from re-raising the signal, so a child that `is_running` resumes
    after the dump. The dump is complete once the child uses CPU time without extending the log.
    """
    log_size = os.fstat(log_descriptor).st_size
    cpu_deadline = inf
    os.kill(pid, signal.SIGABRT)
    deadline = time.monotonic() + _STACK_DUMP_TIMEOUT_SECONDS
    while _is_alive(pid) and time.monotonic() < deadline:
        if process_stats.get_cpu_seconds(pid) >= cpu_deadline:
            return
        new_log_size = os.fstat(log_descriptor).st_size
        if is_running and new_log_size != log_size:
            log_size = new_log_size
            cpu_deadline = process_stats.get_cpu_seconds(pid) + _CPU_SECONDS_AFTER_STACK_DUMP
        time.sleep(0.002)


def _send_descriptors(peer: socket.socket, message: bytes, *descriptors: int) -> None:
    """Send `message` to `peer`, with `descriptors` as SCM_RIGHTS ancillary data."""
    packed_descriptors = struct.pack("i" * len(descriptors), *descriptors)
    peer.sendmsg([message], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, packed_descriptors)])


def _is_alive(pid: int) -> bool:
    """Return whether the child `pid` is still running, without reaping it."""
    return os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None


def _run_child(
    channel: socket.socket, log_descriptor: int, seccomp_filter: SeccompFilter
) -> NoReturn:
    """Load `seccomp_filter`, then serve requests from `channel` and log to `log_descriptor`."""
    os.dup2(log_descriptor, _LOG_DESCRIPTOR)
    os.close(log_descriptor)
    _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
    host_resources.lower_limit("RLIMIT_CPU", _MAX_CHILD_CPU_SECONDS)
    channel_descriptor = channel.fileno()
    listener = seccomp_filter.load()
    if listener:
        _send_descriptors(channel, b".", listener)
        os.close(listener)
    else:
        os.write(channel_descriptor, b".")  # the filter denies `sendto`
    # Not before the listener is sent: this also limits all of the user's descriptors in transit.
    host_resources.lower_limit("RLIMIT_NOFILE", MAX_OPEN_FILE_COUNT)
    request_stream = open(channel_descriptor, "rb", 2**16, closefd=False)  # noqa: SIM115
    child.serve(
        lambda: read_request(request_stream),
        lambda: os.write(channel_descriptor, b"."),
        _LOG_DESCRIPTOR,
    )
