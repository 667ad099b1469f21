"""The host's WASI calls reject invalid arguments."""

import struct

import pytest

from grader.engine.sandbox.wasm.filesystem import (
    Directory,
    Errno,
    VirtualFileSystem,
    WasiError,
    add_parent_directories,
)
from grader.engine.sandbox.wasm.layout import ROOT_DESCRIPTOR
from grader.engine.sandbox.wasm.wasi import OpenFile, WasiCalls

RIGHTS_FD_WRITE = 1 << 6
OFLAGS_CREAT = 1
OFLAGS_TRUNC = 8
PATH_ADDRESS = 100


@pytest.fixture
def wasi():
    """WASI calls for a guest with 1 MiB of memory, a library file and a submitted file."""
    library_nodes = add_parent_directories({"/lib/code": b"library"})
    filesystem = VirtualFileSystem(library_nodes, {"submitted": b"data"})
    calls = WasiCalls(filesystem, {ROOT_DESCRIPTOR: OpenFile(Directory(), "/")}, sleep=pytest.fail)
    calls.memory = memoryview(bytearray(2**20))
    return calls


def open_path(wasi, path, open_flags=0, rights=0):
    """Return the descriptor that `path_open` stores for `path`."""
    wasi.memory[PATH_ADDRESS : PATH_ADDRESS + len(path)] = path.encode()
    wasi.path_open(ROOT_DESCRIPTOR, 0, PATH_ADDRESS, len(path), open_flags, rights, 0, 0, 0)
    return struct.unpack_from("<I", wasi.memory)[0]


def capture_errno(function, *arguments):
    """Return the errno of the WasiError that `function` must raise with `arguments`."""
    with pytest.raises(WasiError) as exception_info:
        function(*arguments)
    return exception_info.value.errno


def test_only_the_scratch_directory_is_writable(wasi):
    for path in ("lib/code", "scratch/../lib/code", "//lib/new", "scratch2", "../../new"):
        assert capture_errno(open_path, wasi, path, OFLAGS_CREAT, RIGHTS_FD_WRITE) == Errno.ACCES
    assert capture_errno(open_path, wasi, "lib/code", OFLAGS_TRUNC) == Errno.ACCES
    for path in ("lib/code", "scratch/submitted"):
        assert capture_errno(wasi.fd_filestat_set_size, open_path(wasi, path), 0) == Errno.BADF
    assert capture_errno(open_path, wasi, __file__) == Errno.NOENT


def test_no_argument_makes_the_host_allocate_unbounded_memory(wasi):
    descriptor = open_path(wasi, "scratch/new", OFLAGS_CREAT, RIGHTS_FD_WRITE)
    valid_iovec, out_of_bounds_iovec = 8, 16
    struct.pack_into("<II", wasi.memory, valid_iovec, 0, 2**20)
    struct.pack_into("<II", wasi.memory, out_of_bounds_iovec, 2**20 - 1, 2)
    assert capture_errno(wasi.fd_pwrite, descriptor, valid_iovec, 1, 2**60, 0) == Errno.FBIG
    assert capture_errno(wasi.fd_write, descriptor, out_of_bounds_iovec, 1, 0) == Errno.FAULT
    assert capture_errno(wasi.fd_write, descriptor, valid_iovec, 2**16, 0) == Errno.INVAL
    assert capture_errno(wasi.random_get, 0, 2**32 - 1) == Errno.FAULT
    assert capture_errno(open_path, wasi, "a" * 5000) == Errno.NAMETOOLONG
    assert capture_errno(lambda: [open_path(wasi, "lib/code") for _ in range(40)]) == Errno.MFILE
