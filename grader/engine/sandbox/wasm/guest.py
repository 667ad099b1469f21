"""Runs inside the guest: load the harness, and patch Python to behave as it does natively."""

import errno
import faulthandler
import gc
import mmap
import os
import select
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from io import BytesIO
from types import ModuleType
from typing import Any, NoReturn

from grader.engine.harness import failures
from grader.engine.harness.protocol import Program, read_request
from grader.engine.sandbox.imports import restrict_imports
from grader.engine.sandbox.preload import preload_packages, seed_generators
from grader.engine.sandbox.wasm import guest_numpy, guest_threads, layout
from grader.engine.sandbox.wasm.layout import UnsupportedFeature

# Parts of the error messages for what needs 64 bits, or what this release of numpy has removed.
_UNSUPPORTED_OPERATION_MESSAGES = (
    "from dtype('int64') to dtype('int32')",
    "out of bounds for int32",
    "too large to convert to C",
    "could not parse sorter",
    "(arrays of) 3-dimensional vectors, but they are 2",
    "wasm32-wasi",
)
# With 32 bits, numpy raises a ValueError with one of these where it natively raises MemoryError.
_ARRAY_TOO_LARGE_PREFIXES = (
    "Maximum allowed dimension",
    "Maximum allowed size",
    "array is too big",
)
_FLOAT_ERROR_TOKENS = (
    "FloatingPointError",
    '"raise"',
    "'raise'",
    "RuntimeWarning",
    '"error"',
    "'error'",
)

# Bound now, since student code or `_patch_runtime` may replace the modules' attributes.
_write = os.write
_read = os.read
_monotonic_ns = time.monotonic_ns
_describe_exception = failures.describe_exception


def _report_feature(feature: UnsupportedFeature, *names: object) -> None:
    """Tell the host that student code needed `feature`, which `names` may identify further."""
    with suppress(OSError, ValueError):
        report = " ".join([feature.value, *map(str, names)])[:100]
        _write(layout.FEATURE_REPORT_DESCRIPTOR, report.encode() + b"\n")


def _report_and_describe_exception(error: BaseException, *arguments: Any) -> Any:
    """Report an unsupported feature that may have caused `error`, and return its description.

    This wraps `describe_exception`, which gets only exceptions that student code did not catch.
    """
    message = error.args[0] if error.args and type(error.args[0]) is str else ""
    if isinstance(error, ValueError) and message.startswith(_ARRAY_TOO_LARGE_PREFIXES):
        raise MemoryError().with_traceback(error.__traceback__)
    if isinstance(error, ModuleNotFoundError):
        _report_feature(UnsupportedFeature.MODULE, error.name)
    elif isinstance(error, ImportError):
        _report_feature(UnsupportedFeature.ATTRIBUTE, error.name, getattr(error, "name_from", ""))
    elif isinstance(error, AttributeError) and isinstance(error.obj, ModuleType):
        _report_feature(UnsupportedFeature.ATTRIBUTE, error.obj.__name__, error.name)
    elif isinstance(error, MemoryError):
        _report_feature(UnsupportedFeature.MEMORY)
    elif _is_unsupported_operation(error, message):
        _report_feature(UnsupportedFeature.OPERATION)
    return _describe_exception(error, *arguments)


def _is_unsupported_operation(error: BaseException, message: str) -> bool:
    """Return whether the errno of `error` or its `message` shows a limitation of the guest."""
    if isinstance(error, OSError) and error.errno in (errno.ENOTSUP, errno.ENOSYS):
        return True
    return any(fragment in message for fragment in _UNSUPPORTED_OPERATION_MESSAGES)


def _get_cpu_seconds() -> float:
    """Return the guest's CPU time, asking the host at most once per millisecond.

    A host call takes about 50 µs, and the loader reads the clock on every line that it traces.
    """
    return _read_cpu_clock(_monotonic_ns() // 10**6)


@lru_cache(maxsize=1)
def _read_cpu_clock(millisecond: int) -> float:
    """Return the host's reading of the guest's CPU time. `millisecond` is only the cache key."""
    return float(_read(layout.CPU_CLOCK_DESCRIPTOR, 64))


def _sleep_seconds(seconds: float, /) -> None:
    """Sleep for `seconds`. `time.sleep` uses an absolute deadline, which the host denies."""
    select.select([], [], [], seconds + 0.0)  # the addition rejects None, as `time.sleep` does


def _abort_process() -> NoReturn:
    """Dump the stack and exit. `os.abort` traps, which would count as a crash of the guest."""
    faulthandler.dump_traceback(layout.LOG_DESCRIPTOR)
    os._exit(1)


def _reject_signal(signal_number: int) -> NoReturn:
    """Raise PermissionError for any `signal_number`, as the seccomp filter does natively."""
    raise PermissionError(errno.EPERM, os.strerror(errno.EPERM))


@contextmanager
def _patch_runtime() -> Iterator[None]:
    """Replace the functions that the harness binds on import. Only `mmap` is restored on exit."""
    original_mmap = mmap.mmap
    patches = (
        (failures, "describe_exception", _report_and_describe_exception),
        (time, "process_time", _get_cpu_seconds),
        (time, "sleep", _sleep_seconds),
        (os, "abort", _abort_process),
        (signal, "raise_signal", _reject_signal),
        (mmap, "mmap", lambda descriptor, size: BytesIO(bytes(size))),  # for its memory reserve
    )
    for module, name, replacement in patches:
        setattr(module, name, replacement)
    yield
    mmap.mmap = original_mmap  # type: ignore[misc]


os.environ["MPLBACKEND"] = "agg"
preload_packages(["numpy"])
guest_numpy.patch_numpy()
with _patch_runtime():
    # The harness's source is gone by the time that `configure_guest` preloads modules.
    from grader.engine.harness import child, message_service  # noqa: F401
sys.path.remove(layout.HARNESS_PATH)


def configure_guest(packages: tuple[str, ...], preloaded_packages: tuple[str, ...]) -> None:
    """Import `preloaded_packages`, and prepare for student code that may import `packages`."""
    preload_packages(preloaded_packages)
    guest_threads.patch_threading(lambda: _report_feature(UnsupportedFeature.THREADS))
    guest_numpy.install_student_numpy()
    child.prepare_process(layout.LOG_DESCRIPTOR)
    child.prepare_plots()
    seed_generators()
    restrict_imports(packages)
    _read_cpu_clock.cache_clear()
    gc.freeze()


def serve_requests() -> NoReturn:
    """Run the harness on the requests from the host's channel."""
    request_stream = open(layout.CHANNEL_DESCRIPTOR, "rb", 2**16)  # noqa: SIM115

    def receive_request() -> Any:
        request = read_request(request_stream)
        if isinstance(request, Program) and _can_catch_float_errors(request.source):
            _report_feature(UnsupportedFeature.FLOAT_ERRORS)
        return request

    def notify_done() -> None:
        _write(layout.CHANNEL_DESCRIPTOR, b".")

    child.serve(receive_request, notify_done, layout.LOG_DESCRIPTOR)


def _can_catch_float_errors(source: str) -> bool:
    """Return whether `source` may depend on catching numpy's floating-point errors.

    WebAssembly has no floating-point status flags, so numpy never warns or raises on overflow.
    """
    return "except" in source and any(token in source for token in _FLOAT_ERROR_TOKENS)
