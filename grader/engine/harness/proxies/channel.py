"""One process's end of a conversation, over the requests and the log that every sandbox has."""

import json
from collections.abc import Callable
from typing import Any

from grader.engine.harness.protocol import Task

# The kinds of log record. The process waits for a request after a MESSAGE or a CHUNK.
MESSAGE = b"P"  # payload: JSON for the other process, or the last part of it
CHUNK = b"K"  # payload: an earlier part of a message
EVENT = b"V"  # name: the event; payload: JSON for the grader

MAX_MESSAGE_BYTES = 64 * 2**20
CHUNK_LENGTH = 3 * 2**20  # fits in the log, which the grader empties between requests

encode_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_decode_json = json.JSONDecoder().decode


class Channel:
    """Reads requests from `receive`; writes with `write_record`, and then calls `notify_done`."""

    def __init__(
        self,
        receive: Callable[[], list[Task]],
        notify_done: Callable[[], object],
        write_record: Callable[[bytes, object, str], None],
    ) -> None:
        self._receive = receive
        self._notify_done = notify_done
        self.write_record = write_record
        self.received_byte_count = 0  # of the latest message

    def receive_message(self) -> Any:
        """Return the next message, which may be any JSON data. Raises ValueError if it is not."""
        (task,) = self._receive()
        self.received_byte_count = len(task.inputs)
        return _decode_json(task.inputs.decode())

    def exchange_message(self, message: Any) -> Any:
        """Send the JSON data `message` to the other process, and return its next message."""
        text = encode_json(message)
        last_start = (len(text) - 1) // CHUNK_LENGTH * CHUNK_LENGTH
        for start in range(0, last_start, CHUNK_LENGTH):
            self.write_record(CHUNK, "-", text[start : start + CHUNK_LENGTH])
            self._notify_done()
            self._receive()
        self.write_record(MESSAGE, "-", text[last_start:])
        self._notify_done()
        return self.receive_message()

    def report_event(self, name: str, payload: Any) -> None:
        """Log the event `name` with the JSON data `payload`, without waiting for the grader."""
        self.write_record(EVENT, name, encode_json(payload))

    def finish(self) -> None:
        """Make the grader read the logged events, and wait to be terminated."""
        self._notify_done()
        self._receive()
