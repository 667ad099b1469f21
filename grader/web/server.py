"""Serve the application over HTTP until the process is asked to stop."""

import logging
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from flask import Flask
from waitress import wasyncore
from waitress.server import create_server

from grader.errors import GraderError
from grader.lms.urls import is_loopback
from grader.services.practice.code_runs import MAX_PRACTICE_WAITER_COUNT
from grader.services.runtime import ServiceRuntime
from grader.services.service_paths import ServicePaths
from grader.services.uploads.runs import MAX_RUN_WAITER_COUNT
from grader.services.uploads.workers import MAX_RESULT_WAITER_COUNT
from grader.util.process import restore_garbage_collection
from grader.web.app import create_app
from grader.web.arrival import TimedChannel
from grader.web.context import MAX_REQUEST_BYTES

if sys.platform != "win32":
    import resource

# Each thread holds a request and a database connection in memory. Four never wait for a sandbox.
_THREAD_COUNT = 4 + MAX_RESULT_WAITER_COUNT + MAX_RUN_WAITER_COUNT + MAX_PRACTICE_WAITER_COUNT
_BACKLOG = 2048
_RECEIVE_BYTES = 2**20
_MAX_BUFFERED_BODY_BYTES = 2**15  # a larger request waits for its thread in a temporary file
_PAUSE_SECONDS_PER_CONNECTION = 1e-4
_MAX_PAUSE_SECONDS = 3e-3
_MAX_OPEN_FILE_COUNT = 8192
_MAX_CONNECTION_COUNT = 2000
_MAX_WINDOWS_CONNECTION_COUNT = 400  # `select` takes 512 sockets there


class BindConfig(NamedTuple):
    host: str
    port: int
    url: str | None = None  # at which people reach the service, if that is through a proxy


class Server:
    """Waitress, serving `app` on `listener` from an event loop that `stop` can end."""

    def __init__(self, app: Flask, listener: socket.socket, max_connections: int = 100) -> None:
        self._connections: dict[int, Any] = {}
        self._is_stopping = False
        # An upload that fits in the kernel's buffer arrives however busy this process is.
        with suppress(OSError):
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BYTES)
        server: Any = create_server(
            app,
            map=self._connections,
            sockets=[listener],
            threads=_THREAD_COUNT,
            backlog=_BACKLOG,
            connection_limit=max_connections,
            recv_bytes=_RECEIVE_BYTES,
            inbuf_overflow=_MAX_BUFFERED_BODY_BYTES,
            channel_timeout=30,
            cleanup_interval=5,
            # Above the application's limit, so that most oversized requests get its error page.
            max_request_body_size=2 * MAX_REQUEST_BYTES,
            ident="",
        )
        server.channel_class = TimedChannel
        self._waitress = server

    def run(self) -> None:
        """Handle requests until `stop` is called."""
        try:
            while not self._is_stopping:
                wasyncore.loop(timeout=0.1, use_poll=True, map=self._connections, count=1)
                # Each poll visits every connection, so a pause lets the next find several events.
                pause_seconds = _PAUSE_SECONDS_PER_CONNECTION * len(self._connections)
                time.sleep(min(pause_seconds, _MAX_PAUSE_SECONDS))
        finally:
            self._waitress.task_dispatcher.shutdown()
            wasyncore.close_all(self._connections)

    def stop(self) -> None:
        self._is_stopping = True


def serve(
    paths: ServicePaths, config: BindConfig, on_ready: Callable[[ServiceRuntime, str], None]
) -> None:
    """Serve `paths` as `config` says until SIGINT or SIGTERM.

    `on_ready` is called with the runtime and its base URL, before any request is handled.
    """
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with _create_listener(config) as listener:
        base_url = _build_base_url(config, listener.getsockname()[1])
        with closing(ServiceRuntime(paths)) as runtime:
            server = Server(create_app(runtime, base_url), listener, _reserve_connections())
            with suppress(KeyboardInterrupt):
                on_ready(runtime, base_url)
                restore_garbage_collection()
                server.run()


def _create_listener(config: BindConfig) -> socket.socket:
    family = socket.AF_INET6 if ":" in config.host else socket.AF_INET
    try:
        return socket.create_server((config.host, config.port), family=family, backlog=_BACKLOG)
    except (OSError, OverflowError) as error:
        raise GraderError(
            f"Cannot listen on {config.host}, port {config.port}: {error}. "
            "Choose another --port or --host."
        ) from None


def _build_base_url(config: BindConfig, port: int) -> str:
    """Return the scheme and host at which people reach a service that `config` binds to `port`."""
    if config.url is None:
        if not is_loopback(config.host):
            raise GraderError("With --host, give --url too: the address that people will type.")
        host = f"[{config.host}]" if ":" in config.host else config.host
        return f"http://{host}:{port}"
    try:
        parts = urlsplit(config.url.rstrip("/").lower())
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.hostname or any(parts[2:]):
        raise GraderError(
            "--url is a scheme and a host with no path, as in https://labs.example.edu."
        )
    return f"{parts.scheme}://{parts.netloc}"


def _reserve_connections() -> int:
    """Raise the limit on open files, and return how many connections it allows.

    Each connection may need a second file for a large upload, and the sandbox needs some too.
    """
    if sys.platform == "win32":
        return _MAX_WINDOWS_CONNECTION_COUNT
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    file_count = _MAX_OPEN_FILE_COUNT
    if hard_limit != resource.RLIM_INFINITY:
        file_count = min(file_count, hard_limit)
    file_count = max(file_count, soft_limit)
    resource.setrlimit(resource.RLIMIT_NOFILE, (file_count, hard_limit))
    return min(file_count // 4, _MAX_CONNECTION_COUNT)
