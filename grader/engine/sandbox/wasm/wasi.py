"""Implement WASI's file system calls for the guest. Every argument is untrusted."""

import posixpath
import struct
from collections.abc import Callable
from dataclasses import dataclass

from grader.engine.sandbox.process import MAX_OPEN_FILE_COUNT
from grader.engine.sandbox.wasm.filesystem import (
    Directory,
    Errno,
    Node,
    Stream,
    VirtualFileSystem,
    WasiError,
    resize_file,
)
from grader.engine.sandbox.wasm.layout import ROOT_DESCRIPTOR

# Constants of WASI preview 1.
_FILETYPE_CHARACTER_DEVICE = 2
_FILETYPE_DIRECTORY = 3
_FILETYPE_REGULAR_FILE = 4
_OFLAGS_CREAT = 1
_OFLAGS_DIRECTORY = 2
_OFLAGS_EXCL = 4
_OFLAGS_TRUNC = 8
_FDFLAGS_APPEND = 1
_RIGHTS_FD_WRITE = 1 << 6
_ALL_RIGHTS = 2**30 - 1
_EVENTTYPE_CLOCK = 0
_SUBCLOCKFLAGS_ABSTIME = 1

_MAX_PATH_LENGTH = 4096
_MAX_IOVEC_COUNT = 1024


@dataclass
class OpenFile:
    node: Node
    path: str = ""
    is_writable: bool = False
    is_appending: bool = False
    position: int = 0


class WasiCalls:
    """Each public method implements the WASI call of the same name, or raises WasiError.

    During a call, `memory` is the guest's linear memory, and each `*_address` is an offset in it.
    """

    def __init__(
        self,
        filesystem: VirtualFileSystem,
        open_files: dict[int, OpenFile],
        sleep: Callable[[float], object],
    ) -> None:
        self._filesystem = filesystem
        self._sleep = sleep
        self.open_files = open_files
        self.memory = memoryview(b"")

    def path_open(
        self,
        directory_descriptor: int,
        lookup_flags: int,
        path_address: int,
        path_length: int,
        open_flags: int,
        rights: int,
        inherited_rights: int,
        descriptor_flags: int,
        result_address: int,
    ) -> None:
        """Open a path as `open_flags` and `rights` ask. Store its descriptor as the result."""
        path = self._read_path(directory_descriptor, path_address, path_length)
        is_writable = bool(rights & _RIGHTS_FD_WRITE)
        descriptor = self._find_free_descriptor()
        node = self._open_node(path, open_flags, is_writable)
        if open_flags & _OFLAGS_TRUNC and isinstance(node, bytearray):
            node.clear()
        self._write_struct("I", result_address, descriptor)
        is_appending = bool(descriptor_flags & _FDFLAGS_APPEND)
        self.open_files[descriptor] = OpenFile(node, path, is_writable, is_appending)

    def fd_close(self, descriptor: int) -> None:
        self._get_open_file(descriptor)
        del self.open_files[descriptor]

    def fd_read(
        self, descriptor: int, iovec_address: int, iovec_count: int, result_address: int
    ) -> None:
        """Call `fd_pread` at the position of `descriptor`, and advance that position."""
        file = self._get_open_file(descriptor)
        file.position += self.fd_pread(
            descriptor, iovec_address, iovec_count, file.position, result_address
        )

    def fd_pread(
        self,
        descriptor: int,
        iovec_address: int,
        iovec_count: int,
        offset: int,
        result_address: int,
    ) -> int:
        """Fill the iovecs from `offset` of `descriptor`. Store and return the byte count."""
        node = self._get_open_file(descriptor).node
        if isinstance(node, Directory):
            raise WasiError(Errno.ISDIR)
        byte_count = 0
        for buffer in self._get_buffers(iovec_address, iovec_count):
            if isinstance(node, Stream):
                data: bytes | bytearray = node.read(len(buffer))
            else:
                start = offset + byte_count
                data = node[start : start + len(buffer)]
            buffer[: len(data)] = data
            byte_count += len(data)
            if isinstance(node, Stream):  # a second read could block
                break
        self._write_struct("I", result_address, byte_count)
        return byte_count

    def fd_write(
        self, descriptor: int, iovec_address: int, iovec_count: int, result_address: int
    ) -> None:
        """Call `fd_pwrite` at the position of `descriptor`, and advance that position."""
        file = self._get_open_file(descriptor)
        if file.is_appending:
            file.position = _get_size(file.node)
        file.position += self.fd_pwrite(
            descriptor, iovec_address, iovec_count, file.position, result_address
        )

    def fd_pwrite(
        self,
        descriptor: int,
        iovec_address: int,
        iovec_count: int,
        offset: int,
        result_address: int,
    ) -> int:
        """Write the iovecs at `offset` of `descriptor`. Store and return the byte count."""
        node = self._get_open_file(descriptor).node
        byte_count = 0
        for buffer in self._get_buffers(iovec_address, iovec_count):
            if isinstance(node, Stream):
                node.write(buffer)
            else:
                contents = self._get_writable_contents(descriptor)
                start = offset + byte_count
                end = start + len(buffer)
                resize_file(contents, max(len(contents), end))
                contents[start:end] = buffer
            byte_count += len(buffer)
        self._write_struct("I", result_address, byte_count)
        return byte_count

    def fd_seek(self, descriptor: int, offset: int, whence: int, result_address: int) -> None:
        """Move `descriptor` to `offset` from the origin `whence`, and store the new position."""
        file = self._get_open_file(descriptor)
        origins = (0, file.position, _get_size(file.node))
        position = (origins[whence] + offset) % 2**64  # a negative `offset` arrives as unsigned
        if position >= 2**63:
            raise WasiError(Errno.INVAL)
        self._write_struct("Q", result_address, position)
        file.position = position

    def fd_tell(self, descriptor: int, result_address: int) -> None:
        self._write_struct("Q", result_address, self._get_open_file(descriptor).position)

    def fd_filestat_set_size(self, descriptor: int, size: int) -> None:
        resize_file(self._get_writable_contents(descriptor), size)

    def fd_sync(self, descriptor: int, *_: int) -> None:
        """Only check that `descriptor` is open."""
        self._get_open_file(descriptor)

    fd_datasync = fd_advise = fd_fdstat_set_flags = fd_sync

    def fd_fdstat_get(self, descriptor: int, result_address: int) -> None:
        """Store the file type, flags and rights of `descriptor` at `result_address`."""
        file = self._get_open_file(descriptor)
        rights = _ALL_RIGHTS if file.is_writable else _ALL_RIGHTS & ~_RIGHTS_FD_WRITE
        flags = _FDFLAGS_APPEND if file.is_appending else 0
        file_type = _get_file_type(file.node)
        self._write_struct("BxH4xQQ", result_address, file_type, flags, rights, _ALL_RIGHTS)

    def fd_filestat_get(self, descriptor: int, result_address: int) -> None:
        file = self._get_open_file(descriptor)
        self._write_filestat(file.node, file.path, result_address)

    def path_filestat_get(
        self,
        directory_descriptor: int,
        lookup_flags: int,
        path_address: int,
        path_length: int,
        result_address: int,
    ) -> None:
        """Store the `filestat` of the path at `path_address` at `result_address`."""
        path = self._read_path(directory_descriptor, path_address, path_length)
        self._write_filestat(self._filesystem.get_node(path), path, result_address)

    def fd_prestat_get(self, descriptor: int, result_address: int) -> None:
        """Store the name length of the preopened `descriptor`. Only the root is preopened."""
        if descriptor != ROOT_DESCRIPTOR:
            raise WasiError(Errno.BADF)
        self._write_struct("II", result_address, 0, len("/"))

    def fd_prestat_dir_name(self, descriptor: int, path_address: int, path_length: int) -> None:
        self._write_struct("c", path_address, b"/")

    def fd_readdir(
        self,
        descriptor: int,
        buffer_address: int,
        buffer_length: int,
        cookie: int,
        result_address: int,
    ) -> None:
        """Fill the buffer with entries of `descriptor` from index `cookie`. Store the length."""
        directory = self._get_open_file(descriptor).path
        names = self._filesystem.list_directory(directory)
        entries = b""
        for next_cookie, name in enumerate(names[cookie:], cookie + 1):
            file_type = _get_file_type(self._filesystem.get_node(posixpath.join(directory, name)))
            encoded_name = name.encode("utf-8", "surrogateescape")
            inode = next_cookie
            entries += struct.pack("<QQIB3x", next_cookie, inode, len(encoded_name), file_type)
            entries += encoded_name
            if len(entries) >= buffer_length:
                break
        entries = entries[:buffer_length]
        self._slice_memory(buffer_address, len(entries))[:] = entries
        self._write_struct("I", result_address, len(entries))

    def path_create_directory(
        self, directory_descriptor: int, path_address: int, path_length: int
    ) -> None:
        path = self._read_path(directory_descriptor, path_address, path_length)
        self._filesystem.create_node(path, Directory())

    def path_remove_directory(
        self, directory_descriptor: int, path_address: int, path_length: int
    ) -> None:
        path = self._read_path(directory_descriptor, path_address, path_length)
        self._filesystem.remove_node(path, is_directory=True)

    def path_unlink_file(
        self, directory_descriptor: int, path_address: int, path_length: int
    ) -> None:
        path = self._read_path(directory_descriptor, path_address, path_length)
        self._filesystem.remove_node(path, is_directory=False)

    def path_rename(
        self,
        source_descriptor: int,
        source_address: int,
        source_length: int,
        destination_descriptor: int,
        destination_address: int,
        destination_length: int,
    ) -> None:
        """Move the path at `source_address` to the path at `destination_address`."""
        self._filesystem.rename_node(
            self._read_path(source_descriptor, source_address, source_length),
            self._read_path(destination_descriptor, destination_address, destination_length),
        )

    def path_readlink(self, *_: int) -> None:
        """Always fail, since the file system has no symbolic links."""
        raise WasiError(Errno.INVAL)

    def random_get(self, buffer_address: int, buffer_length: int) -> None:
        """Fill the buffer with zeros, which gives the same hashes as PYTHONHASHSEED=0."""
        buffer = self._slice_memory(buffer_address, buffer_length)  # check before allocating
        buffer[:] = bytes(buffer_length)

    def poll_oneoff(
        self,
        subscription_address: int,
        event_address: int,
        subscription_count: int,
        result_address: int,
    ) -> None:
        """Sleep, and store one event. Only a single, relative clock subscription is permitted."""
        subscription = self._slice_memory(subscription_address, 48)
        user_data, event_type, nanoseconds, flags = struct.unpack("<QB15xQ8xH6x", subscription)
        is_relative_clock = event_type == _EVENTTYPE_CLOCK and not flags & _SUBCLOCKFLAGS_ABSTIME
        if subscription_count != 1 or not is_relative_clock:
            raise WasiError(Errno.PERM)
        self._sleep(nanoseconds / 1e9)
        self._write_struct("QHB21x", event_address, user_data, 0, event_type)
        self._write_struct("I", result_address, 1)

    def _find_free_descriptor(self) -> int:
        """Return the lowest unused descriptor below MAX_OPEN_FILE_COUNT."""
        for descriptor in range(MAX_OPEN_FILE_COUNT):
            if descriptor not in self.open_files:
                return descriptor
        raise WasiError(Errno.MFILE)

    def _open_node(self, path: str, open_flags: int, is_writable: bool) -> Node:
        """Return the node at `path`, or a new file, if `open_flags` and `is_writable` are valid."""
        must_be_new = open_flags & _OFLAGS_EXCL or self._filesystem.find_node(path) is None
        if open_flags & _OFLAGS_CREAT and must_be_new:
            return self._filesystem.create_node(path, bytearray())
        node = self._filesystem.get_node(path)
        if isinstance(node, Directory):
            if is_writable:
                raise WasiError(Errno.ISDIR)
            return node
        if open_flags & _OFLAGS_DIRECTORY:
            raise WasiError(Errno.NOTDIR)
        if (is_writable or open_flags & _OFLAGS_TRUNC) and not isinstance(node, Stream):
            self._filesystem.check_writable(path)
        return node

    def _get_open_file(self, descriptor: int) -> OpenFile:
        """Return the file of `descriptor`, which must be open."""
        if descriptor not in self.open_files:
            raise WasiError(Errno.BADF)
        return self.open_files[descriptor]

    def _get_writable_contents(self, descriptor: int) -> bytearray:
        """Return the contents of `descriptor`, which must be a regular file open for writing."""
        file = self._get_open_file(descriptor)
        if not file.is_writable or not isinstance(file.node, bytearray):
            raise WasiError(Errno.BADF)
        return file.node

    def _read_path(self, directory_descriptor: int, address: int, length: int) -> str:
        """Return the absolute form of the path at `address`, relative to `directory_descriptor`."""
        directory = self._get_open_file(directory_descriptor).path
        if len(directory) + length > _MAX_PATH_LENGTH:
            raise WasiError(Errno.NAMETOOLONG)
        relative_path = str(self._slice_memory(address, length), "utf-8", "surrogateescape")
        return "/" + posixpath.normpath(f"{directory}/{relative_path}").lstrip("/")

    def _get_buffers(self, iovec_address: int, iovec_count: int) -> list[memoryview]:
        """Return the non-empty buffers of the `iovec_count` iovecs at `iovec_address`."""
        if iovec_count > _MAX_IOVEC_COUNT:
            raise WasiError(Errno.INVAL)
        iovecs = struct.iter_unpack("<II", self._slice_memory(iovec_address, 8 * iovec_count))
        return [self._slice_memory(address, length) for address, length in iovecs if length]

    def _slice_memory(self, address: int, length: int) -> memoryview:
        """Return a view of `length` bytes at `address`, which must be inside the guest's memory."""
        if address + length > len(self.memory):
            raise WasiError(Errno.FAULT)
        return self.memory[address : address + length]

    def _write_struct(self, struct_format: str, address: int, *values: object) -> None:
        """Store `values` at `address`, packed little-endian by `struct_format`."""
        packed = struct.pack(f"<{struct_format}", *values)
        self._slice_memory(address, len(packed))[:] = packed

    def _write_filestat(self, node: Node, path: str, address: int) -> None:
        """Store the `filestat` of `node` at `address`, with an inode number derived from `path`."""
        device, inode, link_count = 1, hash(path) % 2**63, 1
        self._write_struct(
            "QQB7xQQ24x", address, device, inode, _get_file_type(node), link_count, _get_size(node)
        )


def _get_file_type(node: Node) -> int:
    """Return the WASI `filetype` of `node`."""
    if isinstance(node, Directory):
        return _FILETYPE_DIRECTORY
    if isinstance(node, Stream):
        return _FILETYPE_CHARACTER_DEVICE
    return _FILETYPE_REGULAR_FILE


def _get_size(node: Node) -> int:
    """Return the size of `node` in bytes, which is 0 unless it is a regular file."""
    return 0 if isinstance(node, Directory | Stream) else len(node)
