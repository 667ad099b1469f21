"""Find the saved file of the running notebook.

Jupyter gives a kernel the filename once, and does not report a rename. So a file matches only if
it contains the answers that the kernel has executed.
"""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from grader.engine.submission.notebook import read_notebook
from grader.engine.submission.outline import build_outline
from grader.errors import GraderError, InvalidSubmissionError


def get_executed_cells(namespace: dict[str, Any]) -> list[str]:
    """Return the raw source of the cells that the kernel of `namespace` has run, oldest first."""
    with suppress(KeyError, AttributeError):
        return list(namespace["get_ipython"]().history_manager.input_hist_raw)
    return list(map(str, namespace.get("In", ())))


def find_saved_notebook(namespace: dict[str, Any], exercise_ids: Collection[str]) -> Path | None:
    """Return the notebook file with the answers to `exercise_ids` that were run in `namespace`.

    Return None if no notebook is saved, as in Colab. Raise GraderError if no file matches, or if
    several do and Jupyter named none of them.
    """
    reported_path = _find_reported_path(namespace)
    candidates = {path.resolve() for path in Path().glob("*.ipynb")}
    if reported_path:
        candidates.add(reported_path.resolve())
    if not candidates:
        return None
    answer_cells = _find_answer_cells(namespace, exercise_ids)
    matches = [path for path in sorted(candidates) if _contains_cells(path, answer_cells)]
    if reported_path and reported_path.resolve() in matches:
        return reported_path
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise GraderError(
            f"This notebook could be any of {', '.join(path.name for path in matches)}. "
            f'Say which, as in selfcheck.saved("{matches[0].name}").'
        )
    raise GraderError(
        "No saved notebook here has the answers that you last ran. Run any cell that you have "
        'changed, save, and run this again; or name the file, as in selfcheck.saved("mine.ipynb").'
    )


def _find_reported_path(namespace: dict[str, Any]) -> Path | None:
    """Return the file that VS Code or Jupyter named to the kernel of `namespace`, if it exists."""
    name = namespace.get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME", "")
    for path in (Path(name), Path(os.path.basename(name))):
        if path.is_file():
            return path
    return None


def _find_answer_cells(namespace: dict[str, Any], exercise_ids: Collection[str]) -> list[str]:
    """Return, for each of `exercise_ids`, the last cell run in `namespace` that defines it."""
    cells_by_id = {}
    for cell in get_executed_cells(namespace):
        for exercise_id in build_outline(cell).defined_names.intersection(exercise_ids):
            cells_by_id[exercise_id] = cell
    return list(cells_by_id.values())


def _contains_cells(path: Path, cells: Collection[str]) -> bool:
    """Return whether `path` is a readable notebook that contains the code of all `cells`."""
    try:
        source = read_notebook(path.name, path.read_bytes()).source
    except (InvalidSubmissionError, OSError):
        return False
    saved_source = _normalize_source(source)
    return all(_normalize_source(cell) in saved_source for cell in cells)


def _normalize_source(source: str) -> str:
    """Return `source` without indentation, blank lines or cell magics, which parsing may remove."""
    lines = (line.strip() for line in source.split("\n"))
    return "".join(f"\n{line}" for line in lines if line and not line.startswith("%%")) + "\n"
