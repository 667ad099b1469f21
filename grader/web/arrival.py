"""The time at which a request's last byte reached this machine, which deadlines are checked by."""

import socket
import struct
import sys
import time
from contextlib import suppress
from typing import Any, cast

from flask import request
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.task import WSGITask

from grader.web.context import get_runtime

# No header can set it, because a header's key starts with HTTP_.
ARRIVAL_TIME_KEY = "grader.arrived_at"
_LAST_DATA_RECEIVED = struct.Struct("=52xI")  # `tcpi_last_data_recv` of Linux's `tcp_info`, in ms


def get_arrival_time() -> float:
    """Return when the current request arrived; the current time under another WSGI server."""
    arrived_at: float | None = request.environ.get(ARRIVAL_TIME_KEY)
    return get_runtime().offering.clock() if arrived_at is None else arrived_at


class _TimedTask(WSGITask):
    def get_environment(self) -> dict[str, Any]:
        environment: dict[str, Any] = super().get_environment()
        environment[ARRIVAL_TIME_KEY] = cast(_TimedParser, self.request).arrived_at
        return environment


class _TimedParser(HTTPRequestParser):
    def __init__(self, adjustments: Any, connection: socket.socket) -> None:
        super().__init__(adjustments)
        self._connection = connection
        self.arrived_at: float | None = None

    def received(self, data: bytes) -> int:
        consumed_count: int = super().received(data)
        if self.completed and self.arrived_at is None:
            self.arrived_at = _get_last_receive_time(self._connection)
        return consumed_count


class TimedChannel(HTTPChannel):
    """A waitress connection that times each request when it is complete, before it is queued."""

    task_class = _TimedTask

    def parser_class(self, adjustments: Any) -> _TimedParser:  # type: ignore[override]
        assert self.socket
        return _TimedParser(adjustments, self.socket)


def _get_last_receive_time(connection: socket.socket) -> float:
    """Return when the kernel last received data on `connection`, or now if it does not say.

    Under load, that can be seconds before this process reads the data.
    """
    idle_milliseconds = 0
    if sys.platform == "linux":
        with suppress(OSError, struct.error):
            info = connection.getsockopt(
                socket.IPPROTO_TCP, socket.TCP_INFO, _LAST_DATA_RECEIVED.size
            )
            (idle_milliseconds,) = _LAST_DATA_RECEIVED.unpack(info)
    return time.time() - idle_milliseconds / 1000
