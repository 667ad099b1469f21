"""Auto-graded numpy exercises. `docs/reference.md` describes this API."""

from importlib import import_module

__version__ = "0.2.0"
__all__ = ["GraderError", "export", "grade", "load", "release", "report", "verify"]

# Imported on first use: the fork server and `grader --help` must not load the API's modules.
# `typing` is not imported for the same reason; type checkers recognize the constant by its name.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from grader.api import GraderError, export, grade, load, release, report, verify


def __getattr__(name: str) -> object:
    """Return the public `name` from `grader.api`."""
    if name not in __all__:
        raise AttributeError(f"module 'grader' has no attribute {name!r}")
    return getattr(import_module("grader.api"), name)
