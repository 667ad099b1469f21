"""List the files that student code may read: Python and its libraries, but never the grader."""

import os
import re
import site
import sys
from importlib.util import find_spec

from grader.util.paths import BUNDLED_ROOT, PACKAGE_DIRECTORY

_SYSTEM_PATHS = [
    "/lib",
    "/lib64",
    "/usr/lib",
    "/usr/lib64",
    "/usr/local/lib",
    "/etc/ld.so.cache",
    "/usr/share/fonts",
    "/usr/share/matplotlib",
    "/usr/share/zoneinfo",
    "/etc/localtime",
    "/etc/matplotlibrc",
    "/dev/urandom",
    "/proc/cpuinfo",
    "/sys/devices/system/cpu",
]
_SITE_DIRECTORY_NAMES = ("site-packages", "dist-packages")
_JAIL_EXCLUDED_NAMES = {
    *_SITE_DIRECTORY_NAMES,
    "test",
    "idlelib",
    "ensurepip",
    "lib2to3",
    "turtledemo",
}


def get_import_paths() -> list[str]:
    """Return the entries of `sys.path` for the standard library, site directories and numpy."""
    stdlib_directory = _get_stdlib_directory()
    allowed_paths = {site.getusersitepackages()}
    for path in sys.path:
        is_site_directory = os.path.basename(path) in _SITE_DIRECTORY_NAMES
        if is_site_directory or _is_within(os.path.realpath(path), stdlib_directory):
            allowed_paths.add(path)
    numpy_spec = find_spec("numpy")
    if numpy_spec and numpy_spec.origin:
        allowed_paths.add(os.path.dirname(os.path.dirname(numpy_spec.origin)))
    unique_paths = dict.fromkeys(sys.path)
    return [path for path in unique_paths if path in allowed_paths and os.path.isdir(path)]


def list_landlock_paths(packages: list[str], private_paths: list[str]) -> list[str]:
    """Return paths that cover Python, system libraries and `packages`, but not `private_paths`."""
    roots = [
        *get_import_paths(),
        *_SYSTEM_PATHS,
        os.path.join(sys.base_prefix, "lib"),
        *_find_package_paths(packages),
    ]
    real_roots = [os.path.realpath(root) for root in roots]
    return _subtract_paths(real_roots, _list_denied_paths(private_paths))


def list_jail_paths(packages: list[str], private_paths: list[str]) -> list[str]:
    """Return paths that cover the standard library, `packages` and their dependencies.

    None of them contains one of `private_paths`.
    """
    stdlib_directory = _get_stdlib_directory()
    roots = [
        os.path.join(stdlib_directory, name)
        for name in os.listdir(stdlib_directory)
        if name not in _JAIL_EXCLUDED_NAMES and not name.startswith("config-")
    ]
    roots += _find_distribution_paths(packages)
    return _subtract_paths(roots, _list_denied_paths(private_paths))


def _find_package_paths(packages: list[str]) -> list[str]:
    """Return the directories or module files of those `packages` that are installed."""
    paths: list[str] = []
    for package in packages:
        if spec := find_spec(package):
            paths += spec.submodule_search_locations or [spec.origin or ""]
    return [path for path in paths if path]


def _find_distribution_paths(packages: list[str]) -> set[str]:
    """Return the top-level paths that `packages` and their transitive dependencies installed."""
    # Only the jail needs importlib.metadata, whose import would delay every fork server's start.
    from grader.util.distributions import find_required_distributions  # noqa: PLC0415

    paths = set(_find_package_paths(packages))
    for distribution in find_required_distributions(packages):
        module_name = distribution.name.replace("-", "_").partition(".")[0]
        paths.update(_find_package_paths([module_name]))
        record = distribution.read_text("RECORD") or ""
        top_level_names = set(re.findall(r"^[^/,\n]+", record, re.M)) - {"..", "__pycache__"}
        paths.update(str(distribution.locate_file(name)) for name in top_level_names)
    return paths


def _list_denied_paths(private_paths: list[str]) -> list[str]:
    """Return the real paths of `private_paths`, the bundled course and every copy of the grader."""
    paths = {
        *private_paths,
        str(PACKAGE_DIRECTORY),
        str(BUNDLED_ROOT / "exercises"),
        str(BUNDLED_ROOT / "solutions"),
    }
    for directory in [*get_import_paths(), *_list_system_site_directories()]:
        paths.add(os.path.join(directory, PACKAGE_DIRECTORY.name))
    return [os.path.realpath(path) for path in paths if os.path.exists(path)]


def _list_system_site_directories() -> list[str]:
    """Return the possible site directories of every Python in a readable library directory."""
    directories = []
    for parent in ("/usr/lib", "/usr/local/lib", os.path.join(sys.base_prefix, "lib")):
        if not os.path.isdir(parent):
            continue
        for name in os.listdir(parent):
            if name.startswith("python"):
                directories += [os.path.join(parent, name, leaf) for leaf in _SITE_DIRECTORY_NAMES]
    return directories


def _subtract_paths(paths: list[str], denied_paths: list[str]) -> list[str]:
    """Return existing paths that cover all of `paths` except `denied_paths`.

    Landlock cannot deny a path inside an allowed directory, so that is replaced by its children.
    """
    allowed_paths = []
    for path in paths:
        if path in denied_paths or not os.path.exists(path):
            continue
        if any(_is_within(denied_path, path) for denied_path in denied_paths):
            children = [entry.path for entry in os.scandir(path) if not entry.is_symlink()]
            allowed_paths += _subtract_paths(children, denied_paths)
        else:
            allowed_paths.append(path)
    return allowed_paths


def _get_stdlib_directory() -> str:
    return os.path.realpath(os.path.dirname(os.__file__))


def _is_within(path: str, directory: str) -> bool:
    """Return whether `path` is `directory` or is below it."""
    return (path + os.sep).startswith(directory.rstrip(os.sep) + os.sep)
