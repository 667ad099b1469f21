"""Warn about differences between the student's Python environment and the grader's."""

import sys
from collections.abc import Collection, Iterable

import numpy as np

from grader.engine.harness.ipython_stubs import NOTEBOOK_PACKAGES
from grader.engine.sandbox.imports import is_import_allowed
from grader.model.assignment import Assignment


def find_unlisted_packages(
    assignment: Assignment, packages: Iterable[str], local_modules: Collection[str]
) -> list[str]:
    """Return, sorted, the `packages` that cannot be imported when `assignment` is graded.

    `local_modules` are submitted or supplied with the work, and so can be imported.
    """
    allowed = {*assignment.packages, *NOTEBOOK_PACKAGES, *local_modules}
    return sorted(name for name in packages if not is_import_allowed(name, allowed))


def format_package_warnings(assignment: Assignment, unlisted_packages: Iterable[str]) -> list[str]:
    """Return a warning for each of `unlisted_packages`, naming the packages of `assignment`."""
    listed = ", ".join(assignment.packages) or "numpy"
    return [
        f"Warning: `{name}` is not among the course's packages ({listed}), so it cannot be "
        "imported when your work is graded."
        for name in unlisted_packages
    ]


def format_version_warnings(assignment: Assignment) -> list[str]:
    """Return warnings about this Python and numpy, compared with the versions of `assignment`.

    Only a newer Python matters. Any other major version of numpy does, as each has its own names.
    """
    warnings = []
    python_version = assignment.runtime_versions.get("python", "").split(".")[:2]
    if len(python_version) == 2 and sys.version_info[:2] > tuple(map(int, python_version)):
        warnings.append(
            f"Warning: you have Python {sys.version_info[0]}.{sys.version_info[1]}, and the course "
            f"uses {'.'.join(python_version)}. Anything that is newer than that will fail in "
            "grading."
        )
    numpy_version = assignment.runtime_versions.get("numpy", "")
    numpy_major = numpy_version.partition(".")[0]
    if "." in numpy_version and np.__version__.partition(".")[0] != numpy_major:
        warnings.append(
            f"Warning: you have numpy {np.__version__}, and the course uses {numpy_version}. "
            "Each has names that the other lacks, such as np.Inf and np.concat. To be sure, run: "
            f'python -m pip install "numpy=={numpy_major}.*"'
        )
    return warnings
