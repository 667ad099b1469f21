"""The entry point of the subprocess that compiles the guest to native code."""

import os
import threading
from pathlib import Path

import wasmtime

from grader.engine.sandbox import host_resources
from grader.engine.sandbox.wasm.artifacts import ADDED_EXPORTS, get_artifact_path
from grader.engine.sandbox.wasm.binary import add_exports
from grader.engine.sandbox.wasm.cache import compute_guest_filename, translate_write_errors
from grader.engine.sandbox.wasm.engine import create_engine


def main() -> None:
    """Compile python.wasm, and write the result atomically into the working directory."""
    with host_resources.exit_on_resource_error():
        host_resources.start_thread(threading.Thread(target=_exit_with_parent, daemon=True))
        module = add_exports(get_artifact_path("python.wasm").read_bytes(), ADDED_EXPORTS)
        native_code = wasmtime.Module(create_engine(), module).serialize()
        partial_path = Path(f"{os.getpid()}.partial")
        with translate_write_errors(Path.cwd()):
            try:
                partial_path.write_bytes(native_code)
                partial_path.replace(compute_guest_filename(native_code))
            finally:
                partial_path.unlink(missing_ok=True)
    os._exit(0)


def _exit_with_parent() -> None:
    """Exit when stdin is closed, which happens however the grader exits."""
    os.read(0, 1)
    os._exit(1)
