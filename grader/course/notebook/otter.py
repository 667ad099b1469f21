"""Read otter's questions and tests: from a source notebook, or from the output of otter assign."""

import ast
import re
from pathlib import Path
from typing import Any

import yaml

from grader.course.notebook.cells import Block, Cell, CellTest, Question, parse_points
from grader.course.notebook.markers import SplitText
from grader.course.notebook.python_source import parse_cell

_BOUNDARY = re.compile(r"# ?(begin|end) (question|solution|tests|prompt)[ \t]*(\n|$)", re.I)
_EMBEDDED_CONFIG = re.compile(r"```\s{0,9}BEGIN (QUESTION|ASSIGNMENT)\n([^`]*)```\n?")
_MANUAL_BOUNDARY = re.compile(r"<!-- ?(BEGIN|END) QUESTION ?-->")
_TEST_CONFIG_BOUNDARY = re.compile(r"""(?:"{3}|'{3});? ?# ?(?:BEGIN|END) TEST CONFIG\n?""", re.I)
_TEST_HEADER = re.compile(r"#{1,4} ?(hidden[ _])?test[ #]{0,9}(\n|$)", re.I)
_HIDDEN_HEADER = re.compile(r"#{1,4} ?hidden\b", re.I)
_REMOVED_HEADER = re.compile(r"#{1,4} ?(ignore[ #]{0,9}(\n|$)|assignment config)", re.I)
_CHECK_CALL = re.compile(r"""^\w+\.(?:check|grade)\(["']([\w./-]+)["']\)""", re.M)
_SOLUTION_TAG = "otter_assign_solution_cell"
_ANSWER_PLACEHOLDER = "your answer here, replacing this text"


def annotate_questions(cells: list[Cell], metadata: dict[str, Any], directory: Path) -> None:
    """Set the question, block and tests of each of `cells` that otter's markers cover.

    `metadata` is that of the notebook, which is in `directory`. Raise SpecError if a marker is
    unpaired, or if a test that the notebook checks is missing.
    """
    _annotate_blocks(cells)
    _annotate_embedded_questions(cells)
    if not any(cell.question for cell in cells):
        _annotate_assigned_notebook(cells, metadata, directory)
    for cell in cells:
        if cell.block is Block.TESTS:
            _read_test_cell(cell)


def compute_test_points(question: Question, tests: list[CellTest]) -> list[float]:
    """Return the points of each of the `tests` of `question`, by otter's rules."""
    if isinstance(question.points, list):
        return [*question.points, *[0.0] * len(tests)][: len(tests)]
    stated_total = sum(test.points or 0 for test in tests)
    total = question.points
    if total is None:
        total = stated_total or 1
    unstated_count = sum(test.points is None for test in tests)
    remainder = max(total - stated_total, 0)
    return [remainder / unstated_count if test.points is None else test.points for test in tests]


def _unwrap_raw_text(cell: Cell) -> str:
    """Return the text of `cell`, without the fence that replaces a raw cell in Colab."""
    text = cell.source.strip()
    if text.startswith("```otter"):
        return text.removeprefix("```otter").removesuffix("```").strip()
    return text


def _annotate_blocks(cells: list[Cell]) -> None:
    """Apply the cells among `cells` that consist of a marker such as `# BEGIN QUESTION`."""
    question, block, start_cell = None, None, None
    for cell in cells:
        text = _unwrap_raw_text(cell)
        boundary = _BOUNDARY.match(text)
        is_question = bool(boundary and boundary[2].lower() == "question")
        if _REMOVED_HEADER.match(text):
            cell.is_released, cell.source = False, ""
        elif not boundary or not (is_question or boundary.end() == len(text)):
            cell.question, cell.block = question, block
        else:
            is_start = boundary[1].lower() == "begin"
            named_block = None if is_question else Block[boundary[2].upper()]
            if block is not (None if is_start else named_block):
                raise cell.create_error(f"`{boundary[0].strip()}` does not match the open block.")
            if is_question:
                question = _parse_question(text, cell) if is_start else None
            else:
                block, start_cell = (named_block if is_start else None), cell
            cell.is_released, cell.source = False, ""
    if block and start_cell:
        raise start_cell.create_error(f"This marker has no `END {block.name}`.")


def _annotate_embedded_questions(cells: list[Cell]) -> None:
    """Apply otter's first format, in which a question's configuration is inside its Markdown."""
    question, block = None, None
    for cell in cells:
        if not cell.is_code and (config := _EMBEDDED_CONFIG.search(cell.source)):
            cell.source = cell.source.replace(config[0], "")
            cell.is_released = bool(cell.source.strip())
            if config[1] == "QUESTION":
                question, block = _parse_question(config[2], cell), Block.SOLUTION
        elif cell.is_code and _TEST_HEADER.match(cell.source.lstrip()):
            cell.question, cell.block = cell.question or question, Block.TESTS
        elif question and block:
            cell.question = question
            is_placeholder = _ANSWER_PLACEHOLDER in cell.source
            cell.block, block = (Block.PROMPT, block) if is_placeholder else (block, None)


def _annotate_assigned_notebook(
    cells: list[Cell], metadata: dict[str, Any], directory: Path
) -> None:
    """Apply the format that otter assign writes for its autograder, where a cell calls `check`."""
    manual_question = None
    pending_cells: list[Cell] = []
    checked_names = set()
    for cell in cells:
        for boundary in () if cell.is_code else _MANUAL_BOUNDARY.findall(cell.source):
            manual_question = Question("", is_manual=True) if boundary == "BEGIN" else None
        cell.question = manual_question
        if manual_question and _ANSWER_PLACEHOLDER in cell.source:
            cell.block = Block.PROMPT
        elif _SOLUTION_TAG in cell.tags:
            cell.block = Block.SOLUTION
        if cell.is_code and not manual_question and "SOLUTION" in cell.source:
            pending_cells.append(cell)
        check = _CHECK_CALL.search(cell.source) if cell.is_code else None
        if check and check[1] not in checked_names and _uses_otter(cells):
            checked_names.add(check[1])
            question, cell.tests = _read_ok_tests(cell, Path(check[1]).stem, metadata, directory)
            for member in (*pending_cells, cell):
                member.question = question
            pending_cells = []


def _uses_otter(cells: list[Cell]) -> bool:
    return any(cell.is_code and "Notebook(" in cell.source for cell in cells)


def _read_ok_tests(
    cell: Cell, name: str, metadata: dict[str, Any], directory: Path
) -> tuple[Question, list[CellTest]]:
    """Return the question `name`, which `cell` checks, and its tests.

    They are in the notebook's `metadata`, or in the tests directory in `directory`.
    """
    try:
        definition = metadata.get("otter", {}).get("tests", {}).get(name)
        if definition is None:
            body = ast.parse((directory / "tests" / f"{name}.py").read_bytes()).body
            values = [node.value for node in body if isinstance(node, ast.Assign)]
            definition = ast.literal_eval(values[-1])
        tests = []
        for suite in definition["suites"]:
            for case in suite["cases"]:
                code = "\n".join([suite.get("setup", ""), case["code"]]).strip("\n")
                parts = ("", code) if case.get("hidden") else (code, "")
                tests.append(CellTest(*parts, parse_points(case.get("points"), cell), True))
        return Question(name, _parse_question_points(definition.get("points"), cell)), tests
    except (OSError, SyntaxError, ValueError, LookupError, TypeError, AttributeError):
        raise cell.create_error(
            f"The tests of `{name}` are not in the notebook's metadata or in tests/{name}.py, in "
            "OK format. Give the source notebook from which otter assign made this one."
        ) from None


def _parse_config(text: str, cell: Cell) -> dict[str, Any]:
    """Return the YAML mapping `text` of `cell`. Raise SpecError if it is invalid."""
    try:
        config = yaml.safe_load(text[:4000]) or {}
    except (yaml.YAMLError, ValueError, RecursionError):
        config = None
    if not isinstance(config, dict):
        raise cell.create_error("The configuration in this cell is not a YAML mapping.")
    return config


def _parse_question(text: str, cell: Cell) -> Question:
    config = _parse_config(text, cell)
    points = _parse_question_points(config.get("points"), cell)
    return Question(str(config.get("name", "")), points, bool(config.get("manual")))


def _parse_question_points(value: Any, cell: Cell) -> float | list[float] | None:
    if isinstance(value, list):
        return [parse_points(item, cell) or 0 for item in value]
    return parse_points(value, cell)


def _read_test_cell(cell: Cell) -> None:
    """Set the test of `cell`, which is in a block of tests, and the text that students get."""
    code, config = cell.source, {}
    match _TEST_CONFIG_BOUNDARY.split(code):
        case [before, text, after]:
            code, config = before + after, _parse_config(text, cell)
        case [_, _, *_]:
            raise cell.create_error("The `TEST CONFIG` markers of this test are not one pair.")
    is_hidden = bool(config.get("hidden") or _HIDDEN_HEADER.match(code.lstrip()))
    cell.source, cell.is_test = code, cell.is_code
    cell.is_released = cell.is_code and not is_hidden
    if cell.is_code and parse_cell(code).body:
        doctest = _convert_to_doctest(code, cell.output)
        parts = ("", doctest or code) if is_hidden else (doctest or code, "")
        cell.tests = [CellTest(*parts, parse_points(config.get("points"), cell), bool(doctest))]
    if is_hidden:
        cell.text = SplitText("", "", hidden_tests=code)


def _convert_to_doctest(code: str, output: str) -> str:
    """Return a doctest in which `code` gives `output`, or "" if `code` tests by raising.

    If the output was cleared, a final comparison must be true.
    """
    body = parse_cell(code).body
    last = body[-1]
    if not isinstance(last, ast.Expr) or any(isinstance(node, ast.FunctionDef) for node in body):
        return ""
    if not output.strip():
        is_silent = isinstance(last.value, ast.Call) and re.search(
            "assert|print|testing", ast.unparse(last.value.func)
        )
        if is_silent or any(isinstance(node, ast.Assert) for node in body):
            return ""
        output = "True"
    examples = (">>> " + ast.unparse(node).replace("\n", "\n... ") for node in body)
    output_lines = (line or "<BLANKLINE>" for line in output.rstrip("\n").split("\n"))
    return "\n".join([*examples, *output_lines])
