"""Cache the guest as native code. It is compiled once, and its checksum is verified in each run."""

import mmap
import platform
import subprocess
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock

from grader.engine.sandbox import host_resources
from grader.engine.sandbox.launch import launch_interpreter
from grader.engine.sandbox.wasm.artifacts import ADDED_EXPORTS, get_artifact_path
from grader.util.cache import get_cache_directory

_COMPILING_MESSAGE = (
    "Compiling the WebAssembly sandbox. This happens once, and takes a minute or two."
)


def get_guest_directory() -> Path:
    """Return the cache directory for this guest, wasmtime version, platform and architecture."""
    spec = find_spec("wasmtime")
    assert spec
    assert spec.origin
    site_directory = Path(spec.origin).parents[1]
    versions = sorted(path.name for path in site_directory.glob("wasmtime-*.dist-info"))
    guest_checksums = get_artifact_path("SHA256SUMS").read_bytes()
    key = zlib.crc32(repr([versions, ADDED_EXPORTS]).encode() + guest_checksums)
    name = f"{sys.platform}-{platform.machine().lower()}-{key:08x}"
    return Path(get_cache_directory("wasm"), name)


@cache
def ensure_compiled_guest(directory: Path) -> Path:
    """Return the path of the compiled guest in `directory`, compiling it if none is intact.

    Raises SandboxError if `directory` is not writable or the compilation fails.
    """
    if guest_path := _find_intact_guest(directory):
        return guest_path
    with ExitStack() as stack:
        with translate_write_errors(directory):
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            print(_COMPILING_MESSAGE, file=sys.stderr, flush=True)
            with suppress(OSError):  # a network file system may have no locks
                stack.enter_context(FileLock(directory / "compile.lock", fallback_to_soft=False))
            if guest_path := _find_intact_guest(directory):  # the lock's last holder compiled it
                return guest_path
            for stale_path in [*directory.glob("*.cwasm"), *directory.glob("*.partial")]:
                stale_path.unlink()
        _run_compiler(directory)
        return next(directory.glob("*.cwasm"))


def invalidate_compiled_guest(guest_path: Path) -> None:
    """Delete `guest_path`, so that the next `ensure_compiled_guest` compiles it again."""
    ensure_compiled_guest.cache_clear()
    guest_path.unlink(missing_ok=True)


def compute_guest_filename(native_code: bytes | bytearray | mmap.mmap) -> str:
    """Return the name under which `native_code` is cached, which is its checksum."""
    return f"{zlib.crc32(native_code):08x}.cwasm"


@contextmanager
def translate_write_errors(directory: Path) -> Iterator[None]:
    """Convert an OSError to a ResourceExhaustedError that names the cache's `directory`."""
    try:
        yield
    except OSError as error:
        remedy = "Make it writable, with enough free space"
        if sys.platform != "win32":
            remedy += ", or set XDG_CACHE_HOME to another directory"
        raise host_resources.ResourceExhaustedError(
            f"The compiled sandbox (260 MB) cannot be stored in {directory}: {error.strerror}. "
            f"{remedy}."
        ) from None


def _find_intact_guest(directory: Path) -> Path | None:
    """Return a file in `directory` whose checksum matches its name, or None.

    wasmtime runs the native code without validating it, so a corrupt file must never be used.
    """
    for path in directory.glob("*.cwasm"):
        with (
            suppress(OSError, ValueError),  # an empty file cannot be mapped
            open(path, "rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as native_code,
        ):
            if path.name == compute_guest_filename(native_code):
                return path
    return None


def _run_compiler(directory: Path) -> None:
    """Compile the guest into `directory`, or raise SandboxError.

    A subprocess does it, so that Ctrl-C can interrupt it and its 2 GB of memory are released.
    """
    start_time = time.monotonic()
    is_terminal = sys.stderr.isatty()
    with launch_interpreter(
        "grader.engine.sandbox.wasm.compiler",
        str(directory),
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        try:
            while process.poll() is None:
                time.sleep(0.2)
                if is_terminal:
                    elapsed_seconds = time.monotonic() - start_time
                    print(f"\r{elapsed_seconds:.0f} s so far", end="", file=sys.stderr)
            _, stderr = process.communicate()
        finally:
            process.kill()
            if is_terminal:
                print(file=sys.stderr)
    if process.returncode:
        summary = "The WebAssembly sandbox could not be compiled, which takes 2.5 GB of memory."
        raise host_resources.create_exit_error(summary, process.returncode, stderr)
