"""Convert a source notebook into the cells from which the suites of its exercises are compiled."""

import ast
from collections.abc import Iterator
from pathlib import Path

from grader.course.compile.suites import SourceCell
from grader.course.loader import AssignmentFiles
from grader.course.notebook.cells import Cell, CellTest
from grader.course.notebook.exercises import NotebookExercise, format_check_call
from grader.course.notebook.python_source import parse_cell
from grader.course.notebook.source import SourceNotebook
from grader.course.spec_validation import check_known_names
from grader.course.specs import FreeTextSpec
from grader.model.suites import CellRole


def list_source_cells(files: AssignmentFiles) -> list[SourceCell]:
    """Return all the code of the notebook of `files`, in order.

    Raise SpecError if a spec's `skip_tests` names an unknown test.
    """
    notebook = files.notebook
    assert notebook
    owners: dict[Cell, str] = {}
    test_cells: dict[Cell, list[SourceCell]] = {}
    for key, exercise_id in notebook.exercise_ids.items():
        exercise, exercise_file = notebook.exercises[key], files.all_exercises[exercise_id]
        owners |= dict.fromkeys(exercise.answer_cells, exercise_id)
        if isinstance(exercise_file.spec, FreeTextSpec):
            continue
        skipped_names = exercise_file.spec.skip_tests
        test_names = [test.name for test in exercise.tests]
        check_known_names(exercise_file.file, ("skip_tests",), skipped_names, test_names, "test")
        positions = _list_positions(exercise, exercise_id)
        for (name, cell, test), (cell_id, text) in zip(exercise.tests, positions, strict=True):
            if name not in skipped_names:
                template = SourceCell(CellRole.TEST, "", cell.first_line, exercise_id, name)
                template = template._replace(
                    cell_id=cell_id, cell_text=text, is_doctest=test.is_doctest
                )
                test_cells.setdefault(cell, []).extend(_split_test(test, template))
    cells: list[SourceCell] = []
    for cell in (cell for cell in notebook.cells if cell.is_code):
        if cell.is_test and cell not in test_cells:
            cells += _split_setup(cell)
        elif not cell.is_test and cell.is_released and not (cell.tests and not cell.is_solution):
            cells += _convert_code_cell(notebook, cell, owners.get(cell, ""))
        cells += test_cells.get(cell, [])
    return cells


def _list_positions(exercise: NotebookExercise, exercise_id: str) -> list[tuple[str, str]]:
    """Return, for each test of `exercise`, the id and text of the student's cell at which it runs.

    A test without a cell of its own runs with the next one, or at the self-check of `exercise_id`.
    """
    positions = []
    position = exercise.check_cell_id, format_check_call(exercise_id)
    for _, cell, _ in reversed(exercise.tests):
        if cell.is_released and not cell.is_solution:
            position = str(cell.nbgrader.get("grade_id") or cell.id), cell.text.public
        positions.append(position)
    return positions[::-1]


def _split_test(test: CellTest, template: SourceCell) -> Iterator[SourceCell]:
    """Yield the visible and the hidden part of `test`, with the other fields of `template`."""
    weight = 1.0 if test.points is None else test.points
    parts = test.parts or [(test.visible, False), (test.hidden, True)]
    nonempty_parts = [part for part in parts if test.is_doctest or parse_cell(part[0]).body]
    for source, is_hidden in [part for part in nonempty_parts if part[0].strip()] or parts[:1]:
        yield template._replace(source=source, is_hidden=is_hidden, weight=weight)
        weight = 0


def _split_setup(cell: Cell) -> Iterator[SourceCell]:
    """Yield the parts of the test `cell` that earns no points, which later tests may depend on."""
    for source, is_hidden in ((cell.text.public, False), (cell.text.hidden_tests, True)):
        if code := ast.unparse(parse_cell(source)):
            yield SourceCell(CellRole.TEST, code, cell.first_line, is_hidden=is_hidden)


def _convert_code_cell(notebook: SourceNotebook, cell: Cell, owner: str) -> Iterator[SourceCell]:
    """Yield the provided or solution `cell` of the exercise `owner`.

    A module of `notebook` that students complete is an answer too, so its code replaces its import.
    """
    lines = cell.text.reference.split("\n")
    for node in parse_cell(cell.text.reference).body:
        path = Path(*(node.module or "").split(".")) if isinstance(node, ast.ImportFrom) else Path()
        if module := notebook.resources.student_modules.get(f"{path.as_posix()}.py"):
            yield SourceCell(CellRole.ANSWER, module.reference)
            for index in range(node.lineno - 1, node.end_lineno or node.lineno):
                lines[index] = ""
    role = CellRole.ANSWER if cell.is_solution else CellRole.PROVIDED
    yield SourceCell(role, "\n".join(lines), cell.first_line, owner)
