"""Log what student code prints. Only a run that has no hidden input may ask for this."""

import io
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from grader.engine.harness.protocol import MAX_OUTPUT_LENGTH, OUTPUT

RecordWriter = Callable[[bytes, object, str], None]


class _CapturingStream(io.TextIOBase):
    """Logs each write with its offset, until it has had more than MAX_OUTPUT_LENGTH characters."""

    def __init__(self, write_record: RecordWriter) -> None:
        self._write_record = write_record
        self._offset = 0
        self._original_streams = sys.stdout, sys.stderr

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        if text and self._offset <= MAX_OUTPUT_LENGTH:
            kept_text = text[: MAX_OUTPUT_LENGTH + 1 - self._offset]
            self._write_record(OUTPUT, self._offset, json.dumps(kept_text))
            self._offset += len(kept_text)
        if self._offset > MAX_OUTPUT_LENGTH:
            self.restore_streams()  # so that `print` costs as little time as it does in grading
        return len(text)

    def close(self) -> None:
        """Do nothing, so that a later `print` cannot fail."""

    def restore_streams(self) -> None:
        if sys.stdout is self:
            sys.stdout = self._original_streams[0]
        if sys.stderr is self:
            sys.stderr = self._original_streams[1]


@contextmanager
def capture_output(write_record: RecordWriter, is_enabled: bool) -> Iterator[None]:
    """If `is_enabled`, pass the body's standard output and error to `write_record`."""
    if not is_enabled:
        yield
        return
    sys.stdout = sys.stderr = stream = _CapturingStream(write_record)
    try:
        yield
    finally:
        stream.restore_streams()
