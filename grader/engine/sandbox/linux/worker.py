"""The grader's side of the fork servers and of their isolated children."""

import errno
import json
import os
import select
import signal
import socket
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress

from grader.engine.harness.protocol import AWAIT, DUMP_STACK, KILL, MAX_LOG_BYTES
from grader.engine.sandbox import host_resources, process_stats
from grader.engine.sandbox.launch import launch_interpreter
from grader.engine.sandbox.linux import seccomp
from grader.engine.sandbox.linux.architectures import get_host_architecture
from grader.engine.sandbox.process import MAX_THREAD_COUNT, ProcessConfig, ProcessState
from grader.engine.sandbox.scratch import ScratchDirectory
from grader.errors import SandboxError

_MAX_WRITE_REQUEST_COUNT = 500
_MAX_REMOVAL_COUNT = 64  # a removed file still uses the disk while it is open or mapped
# Student code cannot send signals, so these come from a user or from the kernel's OOM killer.
_EXTERNAL_KILL_EXIT_CODES = (-signal.SIGKILL, -signal.SIGTERM, -signal.SIGHUP, -signal.SIGQUIT)
_STARTUP_TIMEOUT_SECONDS = 120


class _ForkServer:
    """A fork server's process. It starts on creation, to import numpy while the caller does."""

    def __init__(self, scratch: ScratchDirectory) -> None:
        self._control, server_socket = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with server_socket:
            self._process = launch_interpreter(
                "grader.engine.sandbox.linux.server",
                scratch.path,
                stdin=server_socket,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
            )
        self._cores = os.sched_getaffinity(0)

    def configure(self, config: ProcessConfig, private_paths: list[str], use_jail: bool) -> None:
        """Send `config`, `private_paths` and `use_jail`, and wait until the server is isolated."""
        self.send(json.dumps([config, private_paths, use_jail]).encode())
        self.receive()

    def sync_cpu_affinity(self) -> None:
        """Restrict the server to the cores on which the calling thread may run."""
        cores = os.sched_getaffinity(0)
        if cores != self._cores:
            self._cores = cores
            with suppress(OSError):
                os.sched_setaffinity(self._process.pid, cores)

    def send(self, message: bytes) -> None:
        """Send `message`. If the server has exited, the next `receive` reports that."""
        with suppress(OSError):
            self._control.send(message)

    def receive(self) -> tuple[bytes, list[int]]:
        """Return the next message and its descriptors, or raise SandboxError if it has exited."""
        with suppress(OSError):
            message, descriptors, _, _ = socket.recv_fds(self._control, 128, 2)
            if message:
                return message, descriptors
        stderr = self.close()
        summary = "The sandbox's server stopped."
        raise host_resources.create_exit_error(summary, self._process.returncode, stderr)

    def close(self) -> bytes:
        """Kill the server, and with it its child. Return the server's unread stderr."""
        self._process.kill()
        self._control.close()
        if not self._process.stderr or self._process.stderr.closed:
            return b""
        return self._process.communicate()[1]


class LinuxProcess:
    """A SandboxProcess: the next child of `server`, whose working directory is `scratch`."""

    def __init__(self, server: _ForkServer, scratch: ScratchDirectory) -> None:
        self._server = server
        self._scratch = scratch
        pid, (channel_descriptor, self._log_descriptor) = server.receive()
        self._pid = int(pid)
        self._channel = socket.socket(fileno=channel_descriptor)
        self._send_buffer = bytearray()
        self._log_offset = 0
        self._write_request_count = 0
        self._removal_count = 0
        self._has_exited = False
        self._is_terminated = False
        self._listener: int | None = None  # for seccomp notifications, if the host has them
        self._receive_handshake()
        self._poller = select.poll()
        self._poller.register(channel_descriptor, select.POLLIN)
        if self._listener is None:
            scratch.is_dirty = True  # nothing reports the process's writes
        else:
            self._poller.register(self._listener, select.POLLIN)

    def _receive_handshake(self) -> None:
        """Wait until the child has loaded its filter, and store its listener if it has one."""
        self._channel.settimeout(_STARTUP_TIMEOUT_SECONDS)
        handshake = b""
        with suppress(OSError):
            handshake, descriptors, _, _ = socket.recv_fds(self._channel, 1, 1)
            if descriptors:
                self._listener = descriptors[0]
        if not handshake:
            self.close()
            raise SandboxError("A process could not be confined with seccomp.")
        self._channel.setblocking(False)

    def send(self, request: bytes) -> None:
        """Queue `request` without blocking, since the child may have stopped reading."""
        self._send_buffer += request
        with suppress(OSError):
            sent_byte_count = self._channel.send(self._send_buffer)
            del self._send_buffer[:sent_byte_count]
        event_mask = select.POLLIN | select.POLLOUT if self._send_buffer else select.POLLIN
        self._poller.modify(self._channel, event_mask)

    def wait(self, timeout_seconds: float) -> ProcessState:
        """Handle notifications until the state changes or `timeout_seconds` pass. Return it."""
        deadline = time.monotonic() + timeout_seconds
        while (remaining_seconds := deadline - time.monotonic()) > 0:
            for descriptor, event in self._poller.poll(1000 * remaining_seconds):
                if descriptor == self._listener:
                    self._handle_notification(descriptor, event)
                elif event == select.POLLOUT:
                    self.send(b"")
                else:
                    return self._read_state()
        # Without notifications the quota is polled, and a process that exceeds it is stopped.
        if self._listener is None and not self._scratch.has_free_quota():
            return ProcessState.EXITED
        return ProcessState.RUNNING

    def _read_state(self) -> ProcessState:
        """Return DONE if the child wrote to the channel, or EXITED if it closed the channel."""
        with suppress(OSError):
            if self._channel.recv(4096):
                return ProcessState.DONE
        self._has_exited = True
        return ProcessState.EXITED

    def _handle_notification(self, listener: int, event: int) -> None:
        """Respond to the system call that is blocked on `listener`, if the poll `event` has one."""
        if not event & select.POLLIN:
            self._poller.unregister(listener)
            return
        with suppress(FileNotFoundError):  # a signal has interrupted the call
            notification_id, syscall_number = seccomp.receive_notification(listener)
            seccomp.send_response(listener, notification_id, self._authorize_call(syscall_number))

    def _authorize_call(self, syscall_number: int) -> int:
        """Count the call `syscall_number`. Return 0 if it is within quota, or else an errno."""
        numbers = get_host_architecture().syscall_numbers
        if syscall_number == numbers["clone"]:
            host_resources.check_thread_capacity()
            thread_count = process_stats.get_thread_count(self._pid)
            return 0 if thread_count < MAX_THREAD_COUNT else errno.EAGAIN
        if any(syscall_number == numbers.get(name) for name in seccomp.REMOVAL_SYSCALLS):
            self._scratch.check_disk_space()  # the removal would hide that the disk was full
            self._removal_count += 1
            return 0
        self._write_request_count += 1
        is_within_quota = (
            self._write_request_count <= _MAX_WRITE_REQUEST_COUNT
            and self._removal_count <= _MAX_REMOVAL_COUNT
            and self._scratch.has_free_quota()
        )
        return 0 if is_within_quota else errno.ENOSPC

    def read_log(self) -> bytes:
        """Return the unread part of the first MAX_LOG_BYTES of the log."""
        log_size = min(os.fstat(self._log_descriptor).st_size, MAX_LOG_BYTES)
        data = os.pread(self._log_descriptor, max(0, log_size - self._log_offset), self._log_offset)
        self._log_offset += len(data)
        return data

    def reset_log(self) -> None:
        os.ftruncate(self._log_descriptor, 0)
        self._log_offset = os.lseek(self._log_descriptor, 0, os.SEEK_SET)  # the child shares it

    def get_cpu_seconds(self) -> float:
        return process_stats.get_cpu_seconds(self._pid)

    def is_waiting(self) -> bool:
        return process_stats.is_waiting(self._pid)

    def terminate(self, dump_stack: bool = False) -> None:
        """Have the server kill the child, after it has logged its stack if `dump_stack` is true.

        Raises SandboxError if it was killed from outside, or if the disk is full.
        """
        if self._is_terminated:
            return
        self._is_terminated = True
        if self._has_exited:
            self._server.send(AWAIT)
        else:
            self._server.send(DUMP_STACK if dump_stack else KILL)
        exit_code, _ = self._server.receive()
        if int(exit_code) in _EXTERNAL_KILL_EXIT_CODES:
            raise SandboxError(host_resources.KILLED_MESSAGE)
        if self._write_request_count or self._listener is None:
            self._scratch.check_disk_space()

    def close(self) -> None:
        """Terminate the child, and close its descriptors even if that raises."""
        try:
            self.terminate()
        finally:
            self._channel.close()
            os.close(self._log_descriptor)
            if self._listener is not None:
                os.close(self._listener)


class LinuxWorker:
    """A SandboxWorker in `directory`, with one fork server for each ProcessConfig.

    It hides `private_paths` in a jail that runs as `jail_uid`, or by Landlock if that is None.
    """

    unsupported_feature = ""

    def __init__(self, directory: str, private_paths: list[str], jail_uid: int | None) -> None:
        self._scratch = ScratchDirectory(directory, jail_uid)
        self._private_paths = private_paths
        self._use_jail = jail_uid is not None
        self._prestarted_server: _ForkServer | None = _ForkServer(self._scratch)
        self._servers: dict[ProcessConfig, _ForkServer] = {}

    def start_process(self, files: Mapping[str, bytes], config: ProcessConfig) -> LinuxProcess:
        """Return a new process with `config`, whose working directory holds only `files`."""
        server = self._servers.get(config)
        if server is None:
            server = self._prestarted_server or _ForkServer(self._scratch)
            self._prestarted_server = None
            self._servers[config] = server
            server.configure(config, self._private_paths, self._use_jail)
        server.sync_cpu_affinity()
        self._scratch.reset(files)
        return LinuxProcess(server, self._scratch)

    def close(self) -> None:
        """Kill every fork server. A later `start_process` starts a new one."""
        servers = list(self._servers.values())
        if self._prestarted_server:
            servers.append(self._prestarted_server)
        self._servers = {}
        self._prestarted_server = None
        for server in servers:
            server.close()
