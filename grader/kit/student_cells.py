"""The cells of the student's copy of a source notebook."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from grader.course.loader import AssignmentFiles
from grader.course.notebook.cells import Block, Cell
from grader.course.notebook.exercises import NotebookExercise, format_check_call
from grader.course.specs import FreeTextSpec
from grader.engine.submission import free_text
from grader.util.text import format_count

# Other metadata may hold a solution, a test or an output.
_PUBLIC_METADATA_KEYS = ("deletable", "editable", "slideshow", "format", "raw_mimetype")
_PUBLIC_NBGRADER_KEYS = ("grade", "grade_id", "locked", "points", "schema_version", "solution")


class StudentCell(NamedTuple):
    """A cell without outputs. `exercise_id` is set if students write that exercise in it."""

    id: str
    cell_type: str
    source: str
    metadata: dict[str, Any] = {}  # noqa: RUF012
    attachments: dict[str, Any] = {}  # noqa: RUF012
    exercise_id: str = ""
    is_added: bool = False  # a self-check, or a marker of an answer

    def to_json(self) -> dict[str, Any]:
        """Return this cell in the format of an .ipynb file."""
        document = {"id": self.id, "cell_type": self.cell_type, "metadata": self.metadata}
        fields: dict[str, Any] = {"source": self.source.splitlines(keepends=True)}
        if self.cell_type == "code":
            fields |= {"execution_count": None, "outputs": []}
        elif self.attachments:
            fields["attachments"] = self.attachments
        return document | fields


def list_student_cells(files: AssignmentFiles) -> list[StudentCell]:
    """Return the released cells of the notebook of `files`, with self-checks and answer markers."""
    notebook = files.notebook
    if not notebook:
        return []
    converted = {cell: [_convert_cell(cell)] if cell.is_released else [] for cell in notebook.cells}
    for key, exercise_id in notebook.exercise_ids.items():
        exercise, spec = notebook.exercises[key], files.all_exercises[exercise_id].spec
        for cell in exercise.answer_cells:
            if not exercise.is_task and (cell.is_code or isinstance(spec, FreeTextSpec)):
                converted[cell] = [
                    item._replace(exercise_id=exercise_id) for item in converted[cell]
                ]
        if isinstance(spec, FreeTextSpec):
            _add_answer_markers(converted, exercise, exercise_id, spec.points)
        elif not exercise.has_check_call:
            check = StudentCell(exercise.check_cell_id, "code", format_check_call(exercise_id))
            last_cell = max([exercise.main_cell, exercise.tests[-1].cell], key=notebook.cells.index)
            converted[last_cell].append(check._replace(is_added=True))
    return list(_iter_nonempty_cells(converted))


def _convert_cell(cell: Cell) -> StudentCell:
    """Return the public part of `cell`, with only the attachments that this part shows."""
    source = cell.text.public
    metadata = {key: cell.metadata[key] for key in _PUBLIC_METADATA_KEYS if key in cell.metadata}
    if cell.nbgrader and not cell.nbgrader.get("task"):
        settings = cell.nbgrader
        metadata["nbgrader"] = {
            key: settings[key] for key in _PUBLIC_NBGRADER_KEYS if key in settings
        }
    if cell.is_solution:
        metadata.pop("editable", None)
    attachments = {
        name: bundle
        for name, bundle in cell.attachments.items()
        if name in source or name.replace(" ", "%20") in source or source == cell.source
    }
    return StudentCell(cell.id, cell.cell_type, source, metadata, attachments)


def _add_answer_markers(
    converted: dict[Cell, list[StudentCell]],
    exercise: NotebookExercise,
    exercise_id: str,
    points: float,
) -> None:
    """Add to `converted` the cells that enclose the answer to `exercise`, which has `points`."""
    start_text = (
        f"**{free_text.format_start_marker(exercise_id)} goes below.** A person marks it, for "
        f"{format_count(points, 'point')}. {free_text.KEEP_LINE_NOTICE}"
    )
    start = StudentCell(f"start-{exercise_id}"[:64], "markdown", start_text, is_added=True)
    end_text = f"<!-- {free_text.format_end_marker(exercise_id)} -->"
    end = StudentCell(f"end-{exercise_id}"[:64], "markdown", end_text, is_added=True)
    cells = exercise.answer_cells
    has_answer_cell = not exercise.is_task and any(
        cell.is_solution or cell.block is Block.PROMPT for cell in cells
    )
    has_prompt = any(cell.block is Block.PROMPT for cell in cells)
    needs_text = not has_answer_cell or (
        not has_prompt and any(not cell.is_code and not cell.text.public.strip() for cell in cells)
    )
    placeholder = StudentCell(
        f"text-{exercise_id}"[:64], "markdown", free_text.PLACEHOLDER, exercise_id=exercise_id
    )
    if has_answer_cell:
        converted[cells[0]].insert(0, start)
    else:
        converted[cells[-1]] = [*(item._replace(exercise_id="") for item in converted[cells[-1]])]
        converted[cells[-1]].append(start)
    converted[cells[-1]] += [placeholder, end] if needs_text else [end]


def _iter_nonempty_cells(converted: dict[Cell, list[StudentCell]]) -> Iterator[StudentCell]:
    """Yield the cells in `converted`, except for text cells that were wholly a solution."""
    for cell, student_cells in converted.items():
        for item in student_cells:
            if item.source.strip() or item.cell_type == "code" or not cell.is_solution:
                yield item
