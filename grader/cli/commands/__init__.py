"""One module for each command, named after it. Each defines `run_command(arguments) -> int`.

Only the module of the command that runs is imported, so `grader --help` imports none.
"""

from importlib import import_module
from types import ModuleType

from grader.errors import GraderError

_EXTRAS_BY_COMMAND = {"canvas": "canvas", "serve": "web"}


def load_command(name: str) -> ModuleType:
    """Return the module of the command `name`. Raises GraderError if it needs a missing extra."""
    try:
        return import_module(f"{__name__}.{name}")
    except ModuleNotFoundError as error:
        if name not in _EXTRAS_BY_COMMAND:
            raise
        raise GraderError(
            f"`grader {name}` needs {error.name}. Install it with "
            f'`pip install ".[{_EXTRAS_BY_COMMAND[name]}]"` in the grader\'s folder.'
        ) from None
