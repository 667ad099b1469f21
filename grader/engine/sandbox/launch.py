"""Start a new interpreter that inherits neither the grader's memory nor its environment."""

import os
import subprocess
import sys
from typing import Any

from grader.util.cache import get_cache_directory
from grader.util.paths import PACKAGE_DIRECTORY

# Python or its BLAS needs these in order to start and to compute correctly on this host.
_INHERITED_VARIABLES = ("LD_LIBRARY_PATH", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
_INHERITED_WINDOWS_VARIABLES = (
    "PATH",
    "SYSTEMROOT",
    "WINDIR",
    "PROCESSOR_ARCHITECTURE",
    "PROCESSOR_ARCHITEW6432",
)
_FIXED_VARIABLES = {
    "LANG": "C.UTF-8",
    "MALLOC_ARENA_MAX": "1",
    "MKL_NUM_THREADS": "1",
    "MPLBACKEND": "agg",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
}
# Its arguments are the directory that holds the package `grader`, and then the import path.
_BOOTSTRAP_TEMPLATE = (
    "import gc, sys; gc.disable(); sys.path[0] = sys.argv[1]; import grader; "
    "sys.path[:] = sys.argv[2:]; from {} import main; gc.freeze(); gc.enable(); main()"
)


def launch_interpreter(
    module_name: str, home_directory: str, **popen_options: Any
) -> "subprocess.Popen[bytes]":
    """Return a new process that runs `main()` of `module_name` in `home_directory`."""
    command = [
        sys.executable,
        "-sS",
        "-c",
        _BOOTSTRAP_TEMPLATE.format(module_name),
        str(PACKAGE_DIRECTORY.parent),
        *_get_library_paths(),
    ]
    return subprocess.Popen(
        command,
        cwd=home_directory,
        env=_build_environment(home_directory),
        start_new_session=True,
        **popen_options,
    )


def _build_environment(home_directory: str) -> dict[str, str]:
    """Return the variables of a process whose home and temporary directory is `home_directory`."""
    inherited_names = list(_INHERITED_VARIABLES)
    if os.name == "nt":
        inherited_names += _INHERITED_WINDOWS_VARIABLES
    environment = {name: os.environ[name] for name in inherited_names if name in os.environ}
    environment |= _FIXED_VARIABLES
    environment |= dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP"), home_directory)
    # Without a persistent font cache, matplotlib spends seconds building one in every run.
    environment["MPLCONFIGDIR"] = get_cache_directory("matplotlib")
    return environment


def _get_library_paths() -> list[str]:
    """Return `sys.path` without the script's and the working directory.

    Those come first in `sys.path`, and a `numpy.py` in one would shadow the library.
    """
    script_directory = os.path.dirname(os.path.realpath(sys.argv[0])) if sys.argv else ""
    excluded = {path for path in (script_directory, os.getcwd()) if not path.endswith("-packages")}
    return [path for path in sys.path if path and os.path.realpath(path) not in excluded]
