"""Read a script and its pytest files as cells, and mark the solutions of an unmarked source."""

import ast
import re
from collections.abc import Iterator
from copy import copy
from importlib.util import decode_source
from itertools import pairwise
from pathlib import Path

from grader.course.notebook.cells import Cell, CellTest, read_source_bytes
from grader.course.notebook.markers import MarkerError, SplitText, find_marked_lines
from grader.course.notebook.python_source import (
    find_mentioned_names,
    is_test_definition,
    iter_imported_modules,
    parse_cell,
)
from grader.engine.name_analysis import (
    DEFINITION_NODES,
    FUNCTION_NODES,
    build_dependency_graph,
    find_defined_names,
    find_read_names,
)
from grader.errors import SpecError

_HIDDEN_NAME = re.compile("hidden|private|secret|after_due|after_publ", re.I)
_WEIGHT = re.compile(r"\bweight\((\d{1,4}(?:\.\d{1,4})?)\)")
_TEST_FILE_PATTERNS = ("test_*.py", "*_test.py", "*_tests.py", "tests.py", "tests/*test*.py")


def read_python_file(path: Path) -> str:
    """Return the text of `path`, decoded as Python does. Raise SpecError if that fails."""
    try:
        text = decode_source(read_source_bytes(path))
        if "\0" not in text:
            return text
    except (SyntaxError, ValueError, LookupError):
        pass
    raise SpecError(f"{path} is not UTF-8 text. Save it as UTF-8.")


def read_script_cells(path: Path) -> list[Cell]:
    """Return the script `path` as cells: one for each definition, and one between two of those."""
    source = read_python_file(path)
    lines = source.rstrip("\n").split("\n")
    try:
        body, marked_lines = ast.parse(source).body, find_marked_lines(source)
    except (SyntaxError, ValueError, RecursionError) as error:
        line = error.line if isinstance(error, MarkerError) else getattr(error, "lineno", 1)
        raise SpecError(f"{path}, line {line}: {getattr(error, 'msg', error)}") from None
    boundaries = {0, len(lines)}
    for node in body:
        if isinstance(node, DEFINITION_NODES):
            boundaries |= set(_find_definition_span(node, lines))
        elif isinstance(node, ast.Assert | ast.If):
            boundaries.add(node.lineno - 1)
    starts = sorted(index for index in boundaries if not {index - 1, index} <= marked_lines)
    return [
        Cell(str(path), "code", "\n".join(lines[start:end]), first_line=start + 1)
        for start, end in pairwise(starts)
    ]


def find_test_files(script_path: Path) -> list[Path]:
    """Return the pytest files beside `script_path`, or in tests/, that import it."""
    directory = script_path.parent
    paths = {path for pattern in _TEST_FILE_PATTERNS for path in directory.glob(pattern)}
    test_paths = [
        path
        for path in sorted(paths - {script_path})
        if script_path.stem in iter_imported_modules(read_python_file(path))
    ]
    conftest_paths = {path.with_name("conftest.py") for path in test_paths}
    return [*sorted(filter(Path.is_file, conftest_paths)), *test_paths]


def read_test_file_cells(path: Path) -> list[Cell]:
    """Return the pytest file `path` as cells, with its helpers and fixtures before its tests."""
    cells = read_script_cells(path)
    for cell in cells:
        cell.is_test, cell.is_released = True, False
        is_hidden = bool(_HIDDEN_NAME.search(path.name))
        annotate_test_definition(cell, is_hidden)
        if not cell.tests:
            cell.text = SplitText("", "", hidden_tests=cell.source) if is_hidden else cell.text
    return sorted(cells, key=lambda cell: bool(cell.tests))


def annotate_test_definition(cell: Cell, is_hidden: bool = False) -> None:
    """Make `cell` a test if it is one pytest function or class, hidden also if `is_hidden`."""
    body = parse_cell(cell.source).body
    is_marked = "SOLUTION" in cell.source or "HIDDEN TEST" in cell.source
    if len(body) != 1 or not is_test_definition(body[0]) or (is_marked and not cell.is_test):
        return
    cell.is_test = True
    for name, source, labels in _iter_test_functions(body[0], cell.source):
        weight = _WEIGHT.search(labels)
        parts = (
            ("", source) if is_hidden or is_marked or _HIDDEN_NAME.search(labels) else (source, "")
        )
        cell.tests.append(CellTest(*parts, float(weight[1]) if weight else None, name=name))
    if hidden_tests := "\n".join(test.hidden for test in cell.tests if test.hidden):
        cell.text, cell.is_released = SplitText("", "", hidden_tests=hidden_tests), False


def mark_tested_definitions(cells: list[Cell]) -> None:
    """Insert solution markers into `cells`, which have none, around what the tests use.

    A tested function keeps its signature and docstring. A helper that only those use is removed.
    """
    definitions: dict[str, ast.stmt] = {}
    tested_names, imported_names = set[str](), set[str]()
    for cell in cells:
        body = parse_cell(cell.source).body if cell.is_code else []
        if cell.is_test:
            tested_names |= find_mentioned_names(cell.source)
            imported_names |= set() if cell.is_released else find_mentioned_names(cell.source)
            continue
        for node in body:
            if isinstance(node, DEFINITION_NODES):
                definitions[node.name] = node
                tested_names |= {node.name} if ">>>" in ast.unparse(node) else set()
            elif any(isinstance(child, ast.Assert) for child in ast.walk(node)):
                tested_names |= find_mentioned_names(cell.source)
    tested_names &= definitions.keys()
    graph = build_dependency_graph(
        tested_names, lambda name: find_read_names(definitions[name]) & definitions.keys()
    )
    for cell in cells:
        if cell.is_code and not cell.is_test:
            helper_names = graph.keys() - tested_names
            source = _insert_markers(cell.source, tested_names | imported_names, helper_names)
            cell.source, cell.is_marked_automatically = source, source != cell.source


def _iter_test_functions(node: ast.stmt, source: str) -> Iterator[tuple[str, str, str]]:
    """Yield the name, source and labels of the test `node`, which has `source`, or of its methods.

    The source of a method is its class without the other tests.
    """
    if isinstance(node, ast.FunctionDef):
        yield node.name, source, _format_labels(node)
    elif isinstance(node, ast.ClassDef):
        for method in node.body:
            if isinstance(method, ast.FunctionDef) and is_test_definition(method):
                single = copy(node)
                single.body = [i for i in node.body if i is method or not is_test_definition(i)]
                labels = f"{_format_labels(method)} {_format_labels(node)}"
                yield f"{node.name}.{method.name}", ast.unparse(single), labels


def _format_labels(node: ast.FunctionDef | ast.ClassDef) -> str:
    """Return the name and decorators of `node`, which may say that it is hidden or has a weight."""
    decorators = map(ast.unparse, node.decorator_list)
    return " ".join([node.name, *(text for text in decorators if "parametrize" not in text)])


def _find_definition_span(node: ast.stmt, lines: list[str]) -> tuple[int, int]:
    """Return the range of `lines` that has `node`, its decorators and its indented comments."""
    start = min(item.lineno for item in (node, *getattr(node, "decorator_list", ()))) - 1
    end = node.end_lineno or node.lineno
    for index in range(end, len(lines)):
        if lines[index][:1].strip():
            break
        if lines[index].strip():
            end = index + 1
    return start, end


def _insert_markers(source: str, tested_names: set[str], helper_names: set[str]) -> str:
    """Return `source` with markers around the bodies of `tested_names`, and all `helper_names`."""
    lines = source.split("\n")
    for node in reversed(parse_cell(source).body):
        if isinstance(node, ast.Assign) and find_defined_names(node) & tested_names:
            lines[(node.end_lineno or node.lineno) - 1] += "  # SOLUTION"
        if not isinstance(node, DEFINITION_NODES):
            continue
        start, end = _find_definition_span(node, lines)
        if node.name in helper_names:
            lines[start:end] = ["# BEGIN SOLUTION NO PROMPT", *lines[start:end], "# END SOLUTION"]
        elif node.name in tested_names:
            for function, function_end in _iter_functions_in_reverse(node, end):
                _mark_body(function, function_end, lines)
    return "\n".join(lines)


def _iter_functions_in_reverse(
    node: ast.stmt, end: int
) -> Iterator[tuple[ast.FunctionDef | ast.AsyncFunctionDef, int]]:
    """Yield the function `node` or its methods, each with the index of the line after it.

    For `node`, that index is `end`.
    """
    if isinstance(node, FUNCTION_NODES):
        yield node, end
    elif isinstance(node, ast.ClassDef):
        for child in reversed(node.body):
            yield from _iter_functions_in_reverse(child, end)
            end = min(item.lineno for item in (child, *getattr(child, "decorator_list", ()))) - 1


def _mark_body(
    function: ast.FunctionDef | ast.AsyncFunctionDef, end: int, lines: list[str]
) -> None:
    """Insert markers into `lines`, from after the docstring of `function` to the index `end`."""
    first = function.body[0]
    start = first.lineno - 1
    line = lines[start].encode()
    if header := line[: first.col_offset].decode().rstrip():  # the body is on the `def` line
        indent = " " * (function.col_offset + 4)
        lines[start : start + 1] = [header, indent + line[first.col_offset :].decode()]
        start, end = start + 1, end + 1
    elif ast.get_docstring(function) is not None:
        start = first.end_lineno or first.lineno
    else:
        while not lines[start - 1].strip() or lines[start - 1].lstrip().startswith("#"):
            start -= 1
    while end > start and not lines[end - 1].strip():
        end -= 1
    if end > start:
        lines[start:end] = ["# BEGIN SOLUTION", *lines[start:end], "# END SOLUTION"]
