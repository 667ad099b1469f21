"""Build the kit's notebook, whose first code cell embeds the self-check."""

import json
import re
import zlib
from base64 import b64encode
from collections.abc import Mapping
from zipfile import ZIP_STORED

from grader.engine.submission.upload import SETUP_END_MARKER, SETUP_START_MARKER
from grader.kit.prompts import AssignmentRenderer
from grader.kit.student_cells import StudentCell
from grader.util.archives import build_zip

_CELL_SEPARATOR = re.compile(r"^%%cell (markdown|code|setup|lesson)\n", re.M)
_NOTEBOOK_METADATA = {
    "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
    "language_info": {"name": "python"},
}
# The first key collapses a cell in Jupyter, and the second in Colab.
_COLLAPSED_CELL_METADATA = {"jupyter": {"source_hidden": True}, "cellView": "form"}


def build_notebook(renderer: AssignmentRenderer, checker_files: Mapping[str, bytes]) -> str:
    """Return the JSON of the notebook for the assignment of `renderer`.

    Its setup cell embeds `checker_files`, so that the notebook works without the rest of the kit.
    """
    archive = zlib.compress(build_zip(checker_files, ZIP_STORED))  # smaller than file by file
    uses_otter = any("import otter" in cell.source for cell in renderer.cells)
    text = renderer.render(
        "kit/notebook.j2",
        setup_start_marker=SETUP_START_MARKER,
        setup_end_marker=SETUP_END_MARKER,
        checker_archive=b64encode(archive).decode(),
        otter_ids=json.dumps(renderer.notebook_exercise_ids) if uses_otter else None,
    )
    fields = _CELL_SEPARATOR.split(text)[1:]  # alternately a cell's type and its source
    cells: list[StudentCell] = []
    for cell_type, source in zip(fields[::2], fields[1::2], strict=True):
        if cell_type == "lesson":
            cells += renderer.cells
        else:
            cell_id = f"kit-{len(cells)}" if renderer.cells else f"cell-{len(cells)}"
            cells.append(_build_cell(cell_id, cell_type, source.strip()))
    document = {
        "cells": [cell.to_json() for cell in cells],
        "metadata": _NOTEBOOK_METADATA,
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return json.dumps(document, indent=1, ensure_ascii=False) + "\n"


def _build_cell(cell_id: str, cell_type: str, source: str) -> StudentCell:
    """Return the cell `cell_id` with `source`. `cell_type` "setup" is a collapsed code cell."""
    if cell_type == "setup":
        return StudentCell(cell_id, "code", source, _COLLAPSED_CELL_METADATA)
    return StudentCell(cell_id, cell_type, source)
