"""The entry point of `python check.py [FILE] [EXERCISE]`. Importing it must not import numpy."""

import codecs
import sys
import unicodedata
from pathlib import Path

from grader.engine.sandbox.pool import SandboxPool
from grader.errors import GraderError
from grader.util.process import tune_interpreter

_USAGE = """usage: python check.py [FILE] [EXERCISE]

Runs the practice cases on your .py file or notebook, or on just one exercise in it."""
_TRANSLITERATIONS = str.maketrans(
    {"−": "-", "–": "-", "‖": "||", "×": "x", "α": "alpha", "θ": "theta", "±": "+/-"}
)


@tune_interpreter()
def main(checker_directory: str, arguments: list[str]) -> int:
    """Check the work that `arguments` select against the assignment in `checker_directory`.

    Return 0 if every required exercise passes, 1 if not, and 2 if nothing could be checked.
    """
    codecs.register_error("transliterate", _convert_to_ascii)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="transliterate")
    if "-h" in arguments or "--help" in arguments:
        print(_USAGE)
        return 0
    try:
        with SandboxPool(sandboxed=False) as pool:
            # Imported after the student's process starts, so that both import numpy at once, and
            # inside `try`, so that a missing numpy is explained.
            from grader.kit.selfcheck.runner import run_check  # noqa: PLC0415

            return 0 if run_check(pool, Path(checker_directory), arguments) else 1
    except ModuleNotFoundError as error:
        print(f"This needs {error.name}. Install it with: python -m pip install {error.name}")
    except (GraderError, OSError) as error:
        print(error)
    except KeyboardInterrupt:
        print("Interrupted.")
    return 2


def _convert_to_ascii(error: UnicodeError) -> tuple[str, int]:
    """Return ASCII for the characters in `error`, and the index at which encoding resumes.

    This is a codec error handler: Aᵀ becomes AT, and c₀ becomes c0.
    """
    assert isinstance(error, UnicodeEncodeError)
    text = unicodedata.normalize("NFKD", error.object[error.start : error.end])
    return text.translate(_TRANSLITERATIONS).encode("ascii", "replace").decode(), error.end
