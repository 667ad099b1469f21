"""The answer form of an assignment with a source notebook. Its fields fill in that notebook."""

import json
from typing import Any

from grader.engine.submission.notebook import BOX_NAMES_KEY
from grader.kit.answer_form import AnswerForm, FieldValues, normalize_values
from grader.kit.lesson import CELL_SEPARATOR
from grader.kit.prompts import AssignmentRenderer
from grader.kit.student_cells import StudentCell


def create_answer_form(renderer: AssignmentRenderer) -> AnswerForm:
    """Return the form for the assignment of `renderer`."""
    return NotebookAnswerForm(renderer) if renderer.cells else AnswerForm(renderer.prompts)


class NotebookAnswerForm(AnswerForm):
    """Graded as the student's notebook, so that the provided cells run between the answers."""

    def __init__(self, renderer: AssignmentRenderer) -> None:
        super().__init__(renderer.prompts, renderer.module_sources)
        self._cells = [cell._replace(attachments={}) for cell in renderer.cells]
        self._other_form = AnswerForm([item for item in renderer.prompts if item.lesson is None])
        code_ids = [cell.exercise_id for cell in self._cells if cell.cell_type == "code"]
        controls = {control.prompt.exercise.id: control for control in self.controls}
        self._box_names = []  # one for each code cell
        for index, exercise_id in enumerate(code_ids):
            name = controls[exercise_id].box_name if exercise_id else "a provided cell"
            if exercise_id and code_ids.count(exercise_id) > 1:
                name = f"cell {code_ids[: index + 1].count(exercise_id)} of {name}"
            self._box_names.append(name)
        for index, (exercise_id, control) in enumerate(controls.items()):
            if control.prompt.exercise.is_manual and exercise_id in code_ids:
                self.controls[index] = control._replace(starter_source=control.prompt.body)
                self.default_values[control.name] = normalize_values([control.prompt.body])

    def _build_notebook(self, values: FieldValues) -> bytes:
        """Return the helpers in `values`, the student's notebook, and the exercises outside it."""
        cells = list(self._cells)
        for control in self.controls:
            _fill_cells(cells, control.prompt.exercise.id, "".join(values[control.name]))
        document: dict[str, Any] = json.loads(self._other_form._build_notebook(values))
        document["cells"][1:1] = [cell.to_json() for cell in cells]
        document["metadata"][BOX_NAMES_KEY][1:1] = self._box_names
        return json.dumps(document).encode()


def _fill_cells(cells: list[StudentCell], exercise_id: str, text: str) -> None:
    """Put `text` into those of `cells` that answer `exercise_id`, split at its separators.

    If a separator is missing, all of `text` goes into the last cell.
    """
    indices = [index for index, cell in enumerate(cells) if cell.exercise_id == exercise_id]
    sources = text.split(CELL_SEPARATOR)
    if len(sources) != len(indices):
        sources = [""] * (len(indices) - 1) + [text]
    for index, source in zip(indices, sources, strict=False):
        cells[index] = cells[index]._replace(source=source.strip("\n"))
