"""Build sample submissions from an assignment's solutions."""

from collections.abc import Mapping
from typing import Any

from grader.course.compile.kinds import REFERENCE_ANSWER, get_exercise_handler
from grader.course.loader import AssignmentFiles

_BLOCK_SEPARATOR = "\n\n\n"


def generate_sample_source(files: AssignmentFiles, choices: Mapping[str, Any] | None = None) -> str:
    """Return Python source that answers `files` correctly, except for the exercises in `choices`.

    `choices` maps an exercise id to the name of a function in its solution file, to the answer
    to a question, or to None to omit the exercise.
    """
    statements: dict[str, None] = {}  # an ordered set: exercises share imports and helpers
    for exercise in files.exercises:
        choice = (choices or {}).get(exercise.id, REFERENCE_ANSWER)
        if choice is not None:
            statements |= dict.fromkeys(get_exercise_handler(exercise).build_sample(files, choice))
    imports = [statement for statement in statements if statement.startswith(("import ", "from "))]
    body = [statement for statement in statements if statement not in imports]
    header = [f"# Version {files.version.version_id}"] if files.version.version_id else []
    return _BLOCK_SEPARATOR.join(["\n".join(header + imports), *body]) + "\n"


def convert_to_notebook(source: str) -> dict[str, Any]:
    """Return notebook JSON with one code cell for each block of the sample `source`."""
    empty_cell: dict[str, Any] = {
        "cell_type": "code",
        "metadata": {},
        "execution_count": None,
        "outputs": [],
    }
    cells = [empty_cell | {"source": block} for block in source.split(_BLOCK_SEPARATOR)]
    return {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
