"""The cache of the compiled guest. No test compiles the real guest, which takes a minute."""

import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest

from grader.engine.grading import Grader
from grader.engine.sandbox.availability import is_wasm_installed
from grader.engine.sandbox.pool import SandboxPool
from grader.engine.sandbox.wasm import cache
from grader.engine.sandbox.wasm.artifacts import ADDED_EXPORTS
from grader.errors import SandboxError
from tests.support import build_sample_source, grade_to_json, load_compiled, require_available

NATIVE_CODE = b"native code"
ensure_compiled_guest = cache.ensure_compiled_guest.__wrapped__  # as in a new process


def write_guest(directory, native_code=NATIVE_CODE):
    """Write `native_code` in `directory` under its checksum, and return the path."""
    path = directory / f"{zlib.crc32(native_code):08x}.cwasm"
    path.write_bytes(native_code)
    return path


def patch_compiler(monkeypatch, side_effect):
    """Return a mock that replaces the compiler, and calls `side_effect` with the directory."""
    compiler = Mock(side_effect=side_effect)
    monkeypatch.setattr(cache, "_run_compiler", compiler)
    return compiler


@pytest.mark.parametrize("corrupt_code", [b"", b"native", b"native cxde"])
def test_corrupt_cache_is_rebuilt_once(tmp_path, monkeypatch, corrupt_code):
    compiler = patch_compiler(monkeypatch, write_guest)
    write_guest(tmp_path).write_bytes(corrupt_code)
    (tmp_path / "1.partial").write_bytes(b"nat")
    for _ in range(2):
        assert ensure_compiled_guest(tmp_path).read_bytes() == NATIVE_CODE
    assert compiler.call_count == 1
    assert not (tmp_path / "1.partial").exists()


def test_concurrent_runs_compile_once(tmp_path, monkeypatch):
    def compile_slowly(directory):
        time.sleep(0.5)
        write_guest(directory)

    compiler = patch_compiler(monkeypatch, compile_slowly)
    with ThreadPoolExecutor(2) as executor:
        guest_paths = list(executor.map(ensure_compiled_guest, [tmp_path, tmp_path]))
    assert [path.read_bytes() for path in guest_paths] == [NATIVE_CODE, NATIVE_CODE]
    assert compiler.call_count == 1


def test_compiler_caches_a_module_with_the_added_exports(tmp_path, monkeypatch):
    require_available(is_wasm_installed(), "the extra `wasm`")
    import wasmtime  # noqa: PLC0415 (optional dependency)

    from grader.engine.sandbox.wasm.engine import create_engine  # noqa: PLC0415 (imports wasmtime)

    package_directory = tmp_path / "wasi_python"
    (package_directory / "artifacts").mkdir(parents=True)
    (package_directory / "__init__.py").touch()
    functions = " ".join(f"(func ${name})" for name in ADDED_EXPORTS)
    small_guest = wasmtime.wat2wasm(f'(module (memory (export "memory") 1) {functions})')
    (package_directory / "artifacts/python.wasm").write_bytes(small_guest)
    monkeypatch.syspath_prepend(tmp_path)

    guest_path = ensure_compiled_guest(tmp_path / "cache")
    assert guest_path.name == cache.compute_guest_filename(guest_path.read_bytes())
    module = wasmtime.Module.deserialize(create_engine(), guest_path.read_bytes())
    assert [export.name for export in module.exports] == ["memory", *ADDED_EXPORTS]


def test_guest_that_wasmtime_rejects_is_rebuilt(tmp_path, get_pool, monkeypatch):
    get_pool("wasm")  # skips if the backend is not installed
    valid_path = cache.ensure_compiled_guest(cache.get_guest_directory())
    compiler = patch_compiler(
        monkeypatch, lambda directory: (directory / valid_path.name).symlink_to(valid_path)
    )
    write_guest(tmp_path, b"for another CPU")
    monkeypatch.setattr(cache, "get_guest_directory", lambda: tmp_path)
    monkeypatch.setenv("GRADER_SANDBOX", "wasm")
    with SandboxPool() as pool:
        assert grade_to_json(Grader(load_compiled(), pool), build_sample_source())["score"] == 25
    assert compiler.call_count == 1


def test_unwritable_cache_directory_is_named(tmp_path):
    (tmp_path / "file").touch()
    directory = tmp_path / "file/wasm"
    with pytest.raises(SandboxError, match="XDG_CACHE_HOME") as exception_info:
        ensure_compiled_guest(directory)
    assert str(directory) in str(exception_info.value)
