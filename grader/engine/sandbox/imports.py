"""Limit student code to the same importable modules on every host, whatever is installed there.

This keeps scores reproducible. It is not a security boundary: the backend controls file access.
"""

import builtins
import os
import sys
from collections.abc import Collection, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from types import FrameType, ModuleType
from typing import Any

from grader.engine.harness.protocol import SUBMISSION_FILENAME

_PACKAGE_BY_MODULE = {"mpl_toolkits": "matplotlib", "pylab": "matplotlib"}


def get_package_name(module_name: str) -> str:
    """Return the entry of a course's `packages` that provides `module_name`."""
    top_level_name = module_name.partition(".")[0]
    return _PACKAGE_BY_MODULE.get(top_level_name, top_level_name)


def is_import_allowed(module_name: str, packages: Collection[str]) -> bool:
    """Return whether `module_name` belongs to numpy, `packages` or the standard library."""
    package = get_package_name(module_name)
    return package == "numpy" or package in packages or package in sys.stdlib_module_names


def create_import_error(module_name: str, packages: Collection[str]) -> ModuleNotFoundError:
    """Return the error that tells a student that `module_name` is not among `packages`."""
    top_level_name = module_name.partition(".")[0]
    package_list = ", ".join(dict.fromkeys(["numpy", *packages]))
    return ModuleNotFoundError(
        f"No module named '{top_level_name}' among the course's packages ({package_list}), "
        "the standard library or your own files",
        name=top_level_name,
    )


def restrict_imports(packages: Collection[str]) -> None:
    """Limit code in the working directory to its own files and what `packages` allows.

    Imports that libraries make are not restricted.
    """
    student_directory = os.path.join(os.getcwd(), "")
    original_import = builtins.__import__

    def is_student_path(path: str) -> bool:
        return not os.path.isabs(path) or os.path.join(path, "").startswith(student_directory)

    def is_restricted(module_name: str) -> bool:
        """Return whether student code is importing `module_name`, and `packages` omits it."""
        if is_import_allowed(module_name, packages):
            return False
        return is_student_path(_find_importing_file(sys._getframe(2)))

    def is_student_module(top_level_name: str) -> bool:
        """Return whether a student's file provides the restricted module `top_level_name`."""
        if top_level_name in sys.modules:
            return is_student_path(vars(sys.modules[top_level_name]).get("__file__") or "")
        return find_spec(top_level_name) is not None

    class RestrictedFinder(PathFinder):
        """Searches only the student's directories for a restricted module."""

        @classmethod
        def find_spec(
            cls, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
        ) -> ModuleSpec | None:
            if path is None and is_restricted(name):
                path = [entry for entry in sys.path if is_student_path(entry)]
            return super().find_spec(name, path, target)

    def import_if_allowed(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        """Call `__import__`, or raise ModuleNotFoundError if `name` is restricted.

        A finder is not consulted for a module that is already loaded, and cannot set the message.
        """
        if not level and is_restricted(name) and not is_student_module(name.partition(".")[0]):
            raise create_import_error(name, packages)
        return original_import(name, globals, locals, fromlist, level)

    sys.meta_path[sys.meta_path.index(PathFinder)] = RestrictedFinder
    builtins.__import__ = import_if_allowed


def _find_importing_file(frame: FrameType | None) -> str:
    """Return the file of `frame` or its nearest caller, skipping import machinery and `exec`."""
    while frame and frame.f_code.co_filename != SUBMISSION_FILENAME:
        module_name = str(frame.f_globals.get("__name__"))
        path = frame.f_globals.get("__file__")
        is_import_machinery = module_name == __name__ or module_name.startswith("importlib")
        if isinstance(path, str) and not is_import_machinery:
            return path
        frame = frame.f_back
    return SUBMISSION_FILENAME
