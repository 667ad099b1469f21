"""Instances of the guest. Each has its own memory, which can start from a snapshot."""

import ctypes
import struct
from collections.abc import Callable
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, cast

import wasmtime

from grader.engine.sandbox.wasm import artifacts
from grader.engine.sandbox.wasm.engine import create_engine
from grader.engine.sandbox.wasm.filesystem import Directory, Errno, WasiError
from grader.engine.sandbox.wasm.layout import LOG_DESCRIPTOR, SCRATCH_PATH
from grader.engine.sandbox.wasm.wasi import OpenFile, WasiCalls

# wasmtime implements these calls, in a context with no capabilities. Every other import is
# dispatched to WasiCalls, or denied.
_BUILTIN_CALL_PREFIXES = ("args_", "environ_", "clock_", "proc_exit", "sched_yield")
_PAGE_BYTES = 2**16
_MAX_MEMORY_BYTES = 2**32
_STACK_TOP_ADDRESS = 2**24  # the guest's C stack is below this address
# The build's default of 128 KiB allows 200 nested calls through C, where native Python has 1,000.
_C_STACK_BYTES = 2 * 2**20


class Snapshot(NamedTuple):
    """A guest's state between calls, which is entirely in its memory and its open files."""

    memory_bytes: int
    pages: dict[int, bytes]  # by address; only those that differ from a new instance's
    open_files: dict[int, OpenFile]


class Host:
    """Loads the compiled guest at `guest_path`, and serves the imports of one active instance."""

    def __init__(self, guest_path: str) -> None:
        self.engine = create_engine()
        self.active_instance: Instance | None = None
        try:
            self._module = wasmtime.Module.deserialize_file(self.engine, guest_path)
        except wasmtime.WasmtimeError:  # code cannot be mapped from a `noexec` mount, or under Wine
            self._module = wasmtime.Module.deserialize(self.engine, Path(guest_path).read_bytes())
        self._linker = wasmtime.Linker(self.engine)
        self._linker.define_wasi()
        self._linker.allow_shadowing = True
        for guest_import in self._module.imports:
            name = guest_import.name or ""
            if not name.startswith(_BUILTIN_CALL_PREFIXES):
                signature = cast(wasmtime.FuncType, guest_import.type)
                method = getattr(WasiCalls, name, None)
                callback = partial(self._dispatch_call, method, _get_unsigned_masks(signature))
                self._linker.define_func(guest_import.module, name, signature, callback)

    def create_exports(self, store: wasmtime.Store) -> Any:
        """Instantiate the guest in `store`, and return the exports of that instance."""
        store.set_epoch_deadline(1)
        return self._linker.instantiate(store, self._module).exports(store)

    def _dispatch_call(
        self, method: Callable[..., object] | None, masks: list[int], *arguments: int
    ) -> int:
        """Call `method` with `arguments`, made unsigned by `masks`. Return 0 or a WASI errno."""
        assert self.active_instance
        if method is None:
            return int(Errno.PERM)
        wasi_calls = self.active_instance.wasi_calls
        wasi_calls.memory = self.active_instance.get_memory()
        unsigned_arguments = [value & mask for value, mask in zip(arguments, masks, strict=True)]
        try:
            method(wasi_calls, *unsigned_arguments)
        except WasiError as error:
            return int(error.errno)
        except (IndexError, OverflowError, struct.error):
            return int(Errno.INVAL)
        return 0


def _get_unsigned_masks(signature: wasmtime.FuncType) -> list[int]:
    """Return for each parameter of `signature` the mask that makes a signed value unsigned."""
    return [2**64 - 1 if str(parameter) == "i64" else 2**32 - 1 for parameter in signature.params]


class Instance:
    """A guest that becomes the active instance of `host`, with `wasi_calls` as its system calls.

    It starts from `snapshot`, and its memory may then grow by `max_growth_bytes`. If `snapshot`
    is None, it initializes Python.
    """

    def __init__(
        self, host: Host, wasi_calls: WasiCalls, snapshot: Snapshot | None, max_growth_bytes: int
    ) -> None:
        self._host = host
        self.wasi_calls = wasi_calls
        host.active_instance = self
        self._store = wasmtime.Store(host.engine)
        wasi_config = wasmtime.WasiConfig()
        wasi_config.argv = ["/usr/local/bin/python.wasm"]
        wasi_config.env = [(name, SCRATCH_PATH) for name in ("HOME", "TMPDIR", "MPLCONFIGDIR")]
        self._store.set_wasi(wasi_config)
        self._exports = host.create_exports(self._store)
        self._memory: wasmtime.Memory = self._exports["memory"]
        self._memory_view = memoryview(b"")
        if snapshot is None:
            self._initialize_python()
        else:
            self._restore_snapshot(snapshot, max_growth_bytes)

    def _initialize_python(self) -> None:
        """Start the interpreter, and raise the limit of its C stack to _C_STACK_BYTES."""
        self._call_export("_initialize")
        self.run_source("")
        thread_state = self._call_export(artifacts.GET_THREAD_STATE)
        stack_address = _STACK_TOP_ADDRESS - _C_STACK_BYTES
        self._call_export(
            artifacts.SET_STACK_PROTECTION, thread_state, stack_address, _C_STACK_BYTES
        )

    def _restore_snapshot(self, snapshot: Snapshot, max_growth_bytes: int) -> None:
        """Copy `snapshot` into this instance, and limit further growth to `max_growth_bytes`."""
        memory_limit = min(snapshot.memory_bytes + max_growth_bytes, _MAX_MEMORY_BYTES)
        self._store.set_limits(memory_size=memory_limit)
        missing_bytes = snapshot.memory_bytes - len(self.get_memory())
        self._memory.grow(self._store, missing_bytes // _PAGE_BYTES)
        memory = self.get_memory()
        for address, page in snapshot.pages.items():
            memory[address : address + _PAGE_BYTES] = page
        for descriptor, file in snapshot.open_files.items():
            self.wasi_calls.open_files[descriptor] = copy(file)

    def get_memory(self) -> memoryview:
        """Return a view of the guest's memory, which can grow during a call but never moves."""
        size = self._memory.data_len(self._store)
        if len(self._memory_view) != size:
            address = ctypes.addressof(self._memory.data_ptr(self._store).contents)
            self._memory_view = memoryview((ctypes.c_char * size).from_address(address)).cast("B")
        return self._memory_view

    def run_source(self, source: str) -> bool:
        """Execute the Python `source` in the guest, and return False if it raised an exception.

        A trap or an exit of the guest is raised here.
        """
        encoded_source = source.encode()
        address = self._call_export("host_alloc", len(encoded_source) + 1)
        self.get_memory()[address : address + len(encoded_source)] = encoded_source
        return self._call_export("turn", address, len(encoded_source)) == 0

    def dump_stack(self) -> None:
        """Write the guest's Python stack to its log. The frames remain in memory after a trap."""
        self._store.set_epoch_deadline(1)
        thread_state = self._call_export(artifacts.GET_THREAD_STATE)
        self._call_export(artifacts.DUMP_TRACEBACK, LOG_DESCRIPTOR, thread_state)

    def take_snapshot(self) -> Snapshot:
        """Return the guest's modified memory, and the read-only files that it has opened."""
        open_files = {
            descriptor: file
            for descriptor, file in self.wasi_calls.open_files.items()
            if file.path and not isinstance(file.node, Directory | bytearray)
        }
        return Snapshot(len(self.get_memory()), self._find_modified_pages(), open_files)

    def _find_modified_pages(self) -> dict[int, bytes]:
        """Return the pages above the stack that differ from a new instance's, by address."""
        memory = self.get_memory()
        store = wasmtime.Store(self._host.engine)
        initial_memory = self._host.create_exports(store)["memory"]
        initial_memory.grow(store, (len(memory) - initial_memory.data_len(store)) // _PAGE_BYTES)
        initial_view = memoryview(initial_memory.get_buffer_ptr(store)).cast("B")
        pages = {}
        for address in range(_STACK_TOP_ADDRESS, len(memory), _PAGE_BYTES):
            page = bytes(memory[address : address + _PAGE_BYTES])
            if page != bytes(initial_view[address : address + _PAGE_BYTES]):
                pages[address] = page
        store.close()
        return pages

    def close(self) -> None:
        """Drop the views of the guest's memory, and free it."""
        self._memory_view = self.wasi_calls.memory = memoryview(b"")
        self._store.close()

    def _call_export(self, name: str, *arguments: int) -> int:
        """Return the result of the guest's function `name` with `arguments`, or 0 if it is void."""
        return int(self._exports[name](self._store, *arguments) or 0)
