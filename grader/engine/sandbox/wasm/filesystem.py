"""The guest's virtual file system. It is held in memory, and resolves no path on the host."""

import io
import mmap
import posixpath
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from zipfile import ZipFile

from grader.engine.harness.protocol import MAX_LOG_BYTES
from grader.engine.sandbox.scratch import MAX_ENTRY_COUNT, MAX_TOTAL_BYTES
from grader.engine.sandbox.wasm.artifacts import get_artifact_path
from grader.engine.sandbox.wasm.layout import SCRATCH_PATH

_LIBRARY_ARTIFACT = "python-stdlib.zip"
_LIBRARY_PATH = "/usr/local/lib/python315.zip"  # compiled into the guest


class Errno(IntEnum):
    """WASI's error numbers."""

    ACCES = 2
    BADF = 8
    EXIST = 20
    FAULT = 21
    FBIG = 22
    INVAL = 28
    ISDIR = 31
    MFILE = 33
    NAMETOOLONG = 37
    NOENT = 44
    NOSPC = 51
    NOTDIR = 54
    NOTEMPTY = 55
    PERM = 63


class WasiError(Exception):
    """Fails the guest's current system call with `errno`."""

    def __init__(self, errno: Errno) -> None:
        self.errno = errno


class Directory:
    """A directory node. Its entries are the paths that have its path as their prefix."""


@dataclass(frozen=True)
class Stream:
    """A character device. By default it is at end of file, and discards what is written."""

    read: Callable[[int], bytes] = lambda size: b""
    write: Callable[[memoryview], object] = lambda data: None


Node = bytes | bytearray | mmap.mmap | Directory | Stream  # only a bytearray is a writable file
NULL_STREAM = Stream()


def load_library_nodes() -> dict[str, Node]:
    """Return the archive of the standard library and the packages, and /dev/null, by path."""
    with open(get_artifact_path(_LIBRARY_ARTIFACT), "rb") as file:
        archive = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return add_parent_directories({_LIBRARY_PATH: archive, "/dev/null": NULL_STREAM})


@cache
def load_matplotlib_nodes() -> dict[str, Node]:
    """Return matplotlib's data files by path. It cannot read them from inside an archive."""
    with ZipFile(get_artifact_path(_LIBRARY_ARTIFACT)) as library:
        archive = ZipFile(io.BytesIO(library.read("matplotlib/mpl-data.zip")))
    data_directory = f"{_LIBRARY_PATH}/matplotlib/mpl-data"
    names = [name for name in archive.namelist() if not name.endswith("/")]
    nodes = add_parent_directories(
        {f"{data_directory}/{name}": archive.read(name) for name in names}
    )
    # zipimport handles a path inside the library's archive only if that path does not exist.
    return {path: node for path, node in nodes.items() if path.startswith(data_directory)}


def add_parent_directories(files: Mapping[str, Node]) -> dict[str, Node]:
    """Return a copy of `files`, keyed by absolute path, with a Directory for each ancestor."""
    nodes = dict(files)
    for path in files:
        parent = posixpath.dirname(path)
        while parent not in nodes:
            nodes[parent] = Directory()
            parent = posixpath.dirname(parent)
    return nodes


class VirtualFileSystem:
    """`read_only_nodes`, and a scratch directory with `submission_files` and the native quota.

    Paths are absolute and normalized. An operation that fails raises WasiError.
    """

    def __init__(
        self, read_only_nodes: Mapping[str, Node], submission_files: Mapping[str, bytes]
    ) -> None:
        self._read_only_nodes = read_only_nodes
        self._scratch_nodes = add_parent_directories(
            {f"{SCRATCH_PATH}/{name}": bytearray(data) for name, data in submission_files.items()}
        )
        self._scratch_nodes[SCRATCH_PATH] = Directory()
        self._max_entry_count = len(self._scratch_nodes) + MAX_ENTRY_COUNT
        self._max_total_bytes = self._count_scratch_bytes() + MAX_TOTAL_BYTES

    def find_node(self, path: str) -> Node | None:
        """Return the node at `path`, or None if there is none."""
        if path in self._scratch_nodes:
            return self._scratch_nodes[path]
        return self._read_only_nodes.get(path)

    def get_node(self, path: str) -> Node:
        """Return the node at `path`, or raise WasiError if there is none."""
        node = self.find_node(path)
        if node is None:
            raise WasiError(Errno.NOENT)
        return node

    def list_directory(self, directory: str) -> list[str]:
        """Return the sorted names of the entries of `directory`."""
        prefix = posixpath.join(directory, "")
        paths = {*self._scratch_nodes, *self._read_only_nodes}
        relative_paths = [path.removeprefix(prefix) for path in paths if path.startswith(prefix)]
        return sorted(name for name in relative_paths if name and "/" not in name)

    def check_writable(self, path: str) -> None:
        """Raise WasiError unless `path` is in the scratch directory, and that has free quota."""
        self._check_scratch_path(path)
        if (
            len(self._scratch_nodes) >= self._max_entry_count
            or self._count_scratch_bytes() >= self._max_total_bytes
        ):
            raise WasiError(Errno.NOSPC)

    def create_node(self, path: str, node: Node) -> Node:
        """Store `node` at `path`, which must not exist, and return it."""
        if self.find_node(path) is not None:
            raise WasiError(Errno.EXIST)
        self.check_writable(path)
        self._scratch_nodes[path] = node
        return node

    def remove_node(self, path: str, is_directory: bool) -> None:
        """Remove `path`, which must be an empty directory if `is_directory`, or else a file."""
        if isinstance(self.get_node(path), Directory) != is_directory:
            raise WasiError(Errno.NOTDIR if is_directory else Errno.ISDIR)
        self._check_scratch_path(path)
        if self.list_directory(path):
            raise WasiError(Errno.NOTEMPTY)
        del self._scratch_nodes[path]

    def rename_node(self, source: str, destination: str) -> None:
        """Move `source` and its descendants to `destination`, replacing a node of the same type."""
        node = self.get_node(source)
        self._check_scratch_path(source)
        self._check_scratch_path(destination)
        if destination.startswith(f"{source}/"):
            raise WasiError(Errno.INVAL)
        if destination != source and self.find_node(destination) is not None:
            self.remove_node(destination, is_directory=isinstance(node, Directory))
        for path in list(self._scratch_nodes):
            if path == source or path.startswith(f"{source}/"):
                new_path = destination + path.removeprefix(source)
                self._scratch_nodes[new_path] = self._scratch_nodes.pop(path)

    def _check_scratch_path(self, path: str) -> None:
        """Raise WasiError unless the parent of `path` is a directory in the scratch directory."""
        if not isinstance(self.get_node(posixpath.dirname(path)), Directory):
            raise WasiError(Errno.NOTDIR)
        if not path.startswith(f"{SCRATCH_PATH}/"):
            raise WasiError(Errno.ACCES)

    def _count_scratch_bytes(self) -> int:
        nodes = self._scratch_nodes.values()
        return sum(len(node) for node in nodes if isinstance(node, bytearray))


def resize_file(contents: bytearray, size: int) -> None:
    """Truncate or zero-extend `contents` to `size`, within the native limit on a file's size."""
    if size > max(MAX_LOG_BYTES, len(contents)):
        raise WasiError(Errno.FBIG)
    contents[size:] = bytes(max(0, size - len(contents)))
