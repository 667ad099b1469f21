"""Decide which cells of a source are solutions and tests, and what students get of each."""

import ast
import re
from pathlib import Path

from grader.course.notebook import otter, scripts
from grader.course.notebook.cells import (
    Block,
    Cell,
    CellTest,
    assign_cell_ids,
    parse_points,
    read_notebook_cells,
)
from grader.course.notebook.markers import (
    CODE_PLACEHOLDER,
    OTTER_PLACEHOLDER,
    MarkerError,
    SplitText,
    split_code,
    split_markdown,
)
from grader.course.notebook.python_source import parse_cell
from grader.engine.name_analysis import DEFINITION_NODES
from grader.errors import SpecError

_SOLUTION_TAG = re.compile(r"(?<!no.)(solution|answer|soln)s?(.cell)?$", re.I)
_SECRET_TAG = re.compile(r"^hidden|private|secret|instructor|teacher|^remove.cell", re.I)


def read_cells(path: Path) -> list[Cell]:
    """Return the classified cells of the notebook or script `path`, then those of its test files.

    Raise SpecError if a file is invalid, or has a marker that is unknown or unpaired.
    """
    if path.suffix.lower() == ".ipynb":
        cells, metadata = read_notebook_cells(path)
        otter.annotate_questions(cells, metadata, path.parent)
    elif path.suffix.lower() == ".py":
        cells = scripts.read_script_cells(path)
        for test_path in scripts.find_test_files(path):
            cells += scripts.read_test_file_cells(test_path)
    else:
        raise SpecError(f"{path} is not a .py or .ipynb file.")
    has_formal_tests = any(cell.question or cell.nbgrader.get("grade") for cell in cells)
    for cell in cells:
        if cell.is_code and not (has_formal_tests or cell.is_test or cell.nbgrader):
            scripts.annotate_test_definition(cell)
    _split_cells(cells)
    if not any(cell.is_solution for cell in cells):
        scripts.mark_tested_definitions(cells)
        _split_cells(cells)
    for cell in cells:
        if cell.is_code and not cell.tests:
            _find_tests(cell, has_formal_tests)
    assign_cell_ids(cells)
    return cells


def _split_cells(cells: list[Cell]) -> None:
    """Set the `text`, `is_solution` and `is_released` of `cells` by their markers and metadata."""
    is_nbgrader = any(cell.nbgrader for cell in cells)
    is_otter = any(cell.question for cell in cells)
    for cell in cells:
        if cell.text.hidden_tests and not cell.is_released:
            continue
        try:
            if cell.is_code:
                placeholder = OTTER_PLACEHOLDER if is_otter else CODE_PLACEHOLDER
                # nbgrader releases a comment such as `# solution` in a cell that it ignores.
                is_provided = is_nbgrader and not cell.nbgrader.get("solution")
                cell.text = split_code(cell.source, placeholder, is_provided)
            else:
                cell.text = split_markdown(cell.source, not (is_nbgrader or is_otter))
        except MarkerError as error:
            raise cell.create_error(str(error), error.line) from None
        cell.is_solution = bool(cell.text.solution.strip())
    marked_questions = {cell.question for cell in cells if cell.is_code and cell.is_solution}
    for cell in cells:
        is_declared = cell.nbgrader.get("solution") or any(map(_SOLUTION_TAG.search, cell.tags))
        if cell.block is Block.SOLUTION:
            # Beside a marked cell, a code cell without markers only displays the result.
            is_declared = not cell.is_code or cell.question not in marked_questions
        is_whole_cell = not cell.is_solution or (cell.block is Block.SOLUTION and not cell.is_code)
        if is_declared and is_whole_cell:
            placeholder = OTTER_PLACEHOLDER if is_otter else CODE_PLACEHOLDER
            public = placeholder if cell.is_code else ""
            cell.text = cell.text._replace(public=public, solution=cell.text.reference)
            cell.is_solution = True
        elif any(map(_SECRET_TAG.search, cell.tags)) and not cell.is_solution:
            cell.text = SplitText("", "", hidden_tests=cell.source if cell.is_code else "")
            cell.is_released = False


def _find_tests(cell: Cell, has_formal_tests: bool) -> None:
    """Set the tests of the code `cell`.

    Assertions and doctests count only if the source has no graded cells (`has_formal_tests`).
    """
    text, settings = cell.text, cell.nbgrader
    body = parse_cell(text.public).body
    test = CellTest(text.public, text.hidden_tests, parts=text.test_parts)
    if settings.get("grade") and not settings.get("solution"):
        points = parse_points(settings.get("points"), cell)
        cell.tests, cell.is_test = [test._replace(points=points)], True
    elif cell.is_solution and not settings.get("grade"):
        if not has_formal_tests:
            cell.tests = [CellTest(doctest, is_doctest=True) for doctest in _list_doctests(body)]
            assertions = "\n".join(map(ast.unparse, filter(_is_assertion, body)))
            cell.tests += [CellTest(assertions)] if assertions else []
        if text.hidden_tests:
            cell.tests.append(CellTest("", text.hidden_tests))
    elif not cell.is_solution and not cell.is_test:
        has_assertion = not has_formal_tests and any(map(_is_assertion, body))
        if has_assertion or text.hidden_tests:
            cell.is_test = True
            if has_assertion or any(map(_is_assertion, parse_cell(text.hidden_tests).body)):
                cell.tests = [test]


def _list_doctests(body: list[ast.stmt]) -> list[str]:
    """Return the docstrings in `body` that have examples."""
    nodes = (node for statement in body for node in ast.walk(statement))
    docstrings = (ast.get_docstring(node) for node in nodes if isinstance(node, DEFINITION_NODES))
    return [text for text in docstrings if text and ">>>" in text]


def _is_assertion(statement: ast.stmt) -> bool:
    """Return whether running the top-level `statement` runs an `assert` or a function like it."""
    if isinstance(statement, DEFINITION_NODES):
        return False
    return any(
        isinstance(node, ast.Assert)
        or (
            isinstance(node, ast.Call) and re.search(r"\bassert_|\.raises$", ast.unparse(node.func))
        )
        for node in ast.walk(statement)
    )
