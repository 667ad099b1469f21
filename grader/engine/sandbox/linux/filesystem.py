"""Restrict the file system access of the fork server, and so of each of its children."""

import ctypes
import os
import shutil
import stat
import struct
import sys
from contextlib import suppress
from glob import glob

from grader.engine.sandbox.linux import libraries
from grader.engine.sandbox.linux.syscalls import get_landlock_version, invoke_syscall

# The LANDLOCK_ACCESS_FS_* rights.
_EXECUTE = 1 << 0
_WRITE_FILE = 1 << 1
_READ_FILE = 1 << 2
_READ_DIR = 1 << 3
_TRUNCATE = 1 << 14
_FILE_RIGHTS = _READ_FILE | _WRITE_FILE | _TRUNCATE
_RIGHT_COUNT_BY_VERSION = {1: 13, 2: 14, 3: 15, 4: 15}
_LATEST_RIGHT_COUNT = 16

_FIRST_VERSION_WITH_SCOPES = 6
_SCOPE_SOCKETS_AND_SIGNALS = 0b11
_LANDLOCK_RULE_PATH_BENEATH = 1
_LINUX_CAPABILITY_VERSION_3 = 0x20080522
_CAP_DAC_READ_SEARCH_MASK = 1 << 2


def enter_landlock(scratch_path: str, packages: list[str], private_paths: list[str]) -> None:
    """Allow writing only in `scratch_path`, and reading only there, in Python and in libraries.

    `packages` are readable wherever they are installed, and `private_paths` never are.
    """
    readable_paths = libraries.list_landlock_paths(packages, private_paths)
    sys.path[:] = libraries.get_import_paths()
    version = get_landlock_version()
    handled_rights = 2 ** _RIGHT_COUNT_BY_VERSION.get(version, _LATEST_RIGHT_COUNT) - 1
    scopes = _SCOPE_SOCKETS_AND_SIGNALS if version >= _FIRST_VERSION_WITH_SCOPES else 0
    attributes = struct.pack("3Q", handled_rights, 0, scopes)
    ruleset = invoke_syscall("landlock_create_ruleset", attributes, len(attributes), 0)
    for path in readable_paths:
        _allow_path(ruleset, path, _READ_FILE | _READ_DIR)
    for path in sys.path:
        _allow_path(ruleset, path, _READ_DIR)  # the import system lists these directories
    _allow_path(ruleset, os.devnull, handled_rights & _FILE_RIGHTS)
    _allow_path(ruleset, scratch_path, handled_rights & ~_EXECUTE)
    invoke_syscall("landlock_restrict_self", ruleset, 0)
    os.close(ruleset)
    if os.geteuid() == 0:
        _drop_capabilities()


def _allow_path(ruleset: int, path: str, rights: int) -> None:
    """Grant `rights` on `path` and below it in `ruleset`, unless this user cannot access it."""
    with suppress(PermissionError):
        descriptor = os.open(path, os.O_PATH)
        if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
            rights &= _FILE_RIGHTS
        rule = struct.pack("=Qi", rights, descriptor)
        invoke_syscall("landlock_add_rule", ruleset, _LANDLOCK_RULE_PATH_BENEATH, rule, 0)
        os.close(descriptor)


def _drop_capabilities() -> None:
    """Drop every capability but CAP_DAC_READ_SEARCH, or raise OSError.

    Root needs that one to read a Python that is installed in another user's home directory.
    """
    header = ctypes.create_string_buffer(struct.pack("Ii", _LINUX_CAPABILITY_VERSION_3, 0))
    for retained_mask in (_CAP_DAC_READ_SEARCH_MASK, 0):
        capability_sets = struct.pack("6I", retained_mask, retained_mask, 0, 0, 0, 0)
        if ctypes.CDLL(None).capset(header, capability_sets) == 0:
            return
    raise OSError("root's capabilities could not be dropped")


def enter_jail(scratch_path: str, packages: list[str], private_paths: list[str]) -> None:
    """As root, chroot to the parent of `scratch_path` and become the owner of `scratch_path`.

    The jail holds links to the standard library and `packages`, without `private_paths`.
    """
    root = os.path.dirname(scratch_path)
    uid = os.stat(scratch_path).st_uid
    os.umask(0o022)
    os.chmod(root, 0o755)
    for path in libraries.list_jail_paths(packages, private_paths):
        _link_tree(path, root + os.path.realpath(path))
    sys.path[:] = [os.path.realpath(path) for path in libraries.get_import_paths()]
    _load_extension_modules()
    os.makedirs(root + "/dev", exist_ok=True)
    with suppress(OSError):
        os.mknod(root + os.devnull, stat.S_IFCHR, os.makedev(1, 3))
        os.chmod(root + os.devnull, 0o666)
    os.chroot(root)
    os.chdir("/scratch")
    os.environ.update(dict.fromkeys(("HOME", "TMPDIR", "TEMP"), "/scratch"))
    os.setgroups([])
    os.setgid(uid)
    os.setuid(uid)


def _load_extension_modules() -> None:
    """Load the standard library's C extensions, whose shared libraries are outside the jail."""
    for directory in sys.path:
        if directory.endswith("lib-dynload"):
            for extension_path in glob(os.path.join(directory, "*.so")):
                with suppress(OSError):
                    ctypes.CDLL(extension_path)


def _link_tree(source: str, destination: str) -> None:
    """Replicate `source` at `destination`, without test directories and optimized bytecode."""
    if os.path.lexists(destination):
        return
    os.makedirs(os.path.dirname(destination), exist_ok=True)
    if os.path.isdir(source):
        for name in os.listdir(source):
            if name != "tests" and ".opt-" not in name:
                _link_tree(os.path.join(source, name), os.path.join(destination, name))
    elif os.path.isfile(source):
        _link_file(os.path.realpath(source) if os.path.islink(source) else source, destination)


def _link_file(source: str, destination: str) -> None:
    """Hard-link `source` to `destination` if it is read-only for other users, or else copy it."""
    if os.stat(source).st_mode & (stat.S_IROTH | stat.S_IWOTH) == stat.S_IROTH:
        with suppress(OSError):  # it is on another file system
            os.link(source, destination)
            return
    shutil.copy2(source, destination)
    os.chmod(destination, 0o644)
