"""Detect a loop, a recursion or a repeated call in student code while it runs."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import CodeType, FrameType
from typing import Any

from grader.engine.harness.failures import StudentFileResolver
from grader.model.calls import FailureKind

_EVAL_FILENAME = "<string>"  # of code that `exec` or `eval` compiles
_MAX_CALLS_PER_SITE = 100  # in one call of a vectorized answer
_MAX_IMPORT_SEARCH_DEPTH = 10

Tracer = Callable[[FrameType, str, Any], Any]


@contextmanager
def monitor_repetition(
    resolve_file: StudentFileResolver, failure_kinds: Iterable[str]
) -> Iterator[dict[str, Any]]:
    """Trace the block, and yield a dict that receives the first of `failure_kinds` to occur.

    The dict stays empty, or gets the `kind`, `file` and `line` of the repetition. Only code in
    files that `resolve_file` accepts is checked.
    """
    detector = _RepetitionDetector(resolve_file, failure_kinds)
    tracer = detector.trace_call
    sys.settrace(tracer)
    try:
        yield detector.failure
    finally:
        if sys.gettrace() is tracer:
            sys.settrace(detector.previous_tracer)


class _RepetitionDetector:
    """The trace functions and the state of one `monitor_repetition` block."""

    def __init__(self, resolve_file: StudentFileResolver, failure_kinds: Iterable[str]) -> None:
        self.failure: dict[str, Any] = {}
        self.previous_tracer = sys.gettrace()
        self._resolve_file = resolve_file
        self._kinds = set(map(FailureKind, failure_kinds))
        self._call_counts = Counter[tuple[CodeType, int]]()  # by call site

    def trace_call(self, frame: FrameType, event: str, argument: Any) -> Tracer | None:
        """Check the call that enters `frame`, and return the trace function for its lines."""
        is_student_frame = self._is_student_frame(frame)
        if is_student_frame and _is_importing(frame):
            return None
        if frame.f_trace:  # a generator resumes
            return frame.f_trace
        if FailureKind.REPEATED_CALL in self._kinds:
            self._count_call(frame, is_student_frame)
        if not is_student_frame:
            return None
        if FailureKind.RECURSION in self._kinds and _is_recursive_call(frame):
            self._report_failure(FailureKind.RECURSION, frame)
        return self._create_loop_tracer() if FailureKind.LOOP in self._kinds else None

    def _count_call(self, frame: FrameType, is_student_frame: bool) -> None:
        """Count the call that enters `frame` if it is to or from student code; report an excess."""
        caller = frame.f_back
        if caller and (is_student_frame or self._is_student_frame(caller)):
            call_site = (caller.f_code, caller.f_lasti)
            self._call_counts[call_site] += 1
            if self._call_counts[call_site] > _MAX_CALLS_PER_SITE:
                self._report_failure(FailureKind.REPEATED_CALL, frame)

    def _create_loop_tracer(self) -> Tracer:
        """Return a trace function for one frame that reports an instruction reached twice."""
        visited_offsets = set[int]()

        def trace_line(frame: FrameType, event: str, argument: Any) -> None:
            if event == "line":  # also sent for each backward jump within a line
                if frame.f_lasti in visited_offsets:
                    self._report_failure(FailureKind.LOOP, frame)
                visited_offsets.add(frame.f_lasti)

        return trace_line

    def _is_student_frame(self, frame: FrameType | None) -> bool:
        """Return whether `frame` runs student code, directly or through `eval` or `exec`."""
        while frame and frame.f_code.co_filename == _EVAL_FILENAME:
            frame = frame.f_back
        return frame is not None and self._resolve_file(frame.f_code.co_filename) is not None

    def _report_failure(self, kind: FailureKind, frame: FrameType) -> None:
        """Record `kind` at the nearest student line at or above `frame`, and stop tracing."""
        while frame.f_back and self._resolve_file(frame.f_code.co_filename) is None:
            frame = frame.f_back
        if not self.failure:
            file = self._resolve_file(frame.f_code.co_filename)
            self.failure.update(kind=kind.value, file=file, line=frame.f_lineno)
        sys.settrace(self.previous_tracer)


def _is_recursive_call(frame: FrameType) -> bool:
    """Return whether an outer frame runs the same code as `frame`.

    Closures are excluded, because the wrappers that one decorator creates share their code.
    """
    if frame.f_code.co_freevars:
        return False
    outer_frame = frame.f_back
    while outer_frame and outer_frame.f_code is not frame.f_code:
        outer_frame = outer_frame.f_back
    return outer_frame is not None


def _is_importing(frame: FrameType | None) -> bool:
    """Return whether `frame` belongs to an import, which is not part of the monitored call."""
    for _ in range(_MAX_IMPORT_SEARCH_DEPTH):
        if frame is None:
            return False
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            return True
        frame = frame.f_back
    return False
