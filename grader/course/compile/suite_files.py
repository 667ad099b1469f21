"""Read the reference and the pytest or doctest files that a spec names, as source cells."""

import ast
import doctest
from collections.abc import Iterator
from copy import copy
from importlib.util import decode_source
from pathlib import Path
from typing import Any, NamedTuple

from grader.course.compile.suites import SourceCell
from grader.course.loader import AssignmentFiles, ExerciseFile
from grader.course.notebook.python_source import is_test_definition
from grader.course.parameters import substitute_in_python
from grader.course.solution_parser import parse_stripped_statements
from grader.engine.judge.definition_graph import get_first_line
from grader.engine.name_analysis import DEFINITION_NODES
from grader.errors import SpecError
from grader.model.suites import CellRole


class SuiteSource(NamedTuple):
    """The `cells` of the file `name`, whose tests import the answers from `module_names`."""

    name: str
    cells: list[SourceCell]
    module_names: list[str]


def read_test_files(exercise_file: ExerciseFile[Any], files: AssignmentFiles) -> SuiteSource:
    """Return the reference of `exercise_file` and the tests in its `tests` and `hidden_tests`.

    Raise SpecError if a file is missing from the solutions directory of `files`, or is invalid.
    """
    exercise_id, spec = exercise_file.id, exercise_file.spec
    if files.notebook and spec.cell:
        from grader.course.compile.notebook_suites import list_source_cells  # noqa: PLC0415

        path = files.notebook.path
        return SuiteSource(path.name, list_source_cells(files), [path.stem])
    reference = _read_reference(exercise_id, files, set())
    all_cells = [SourceCell(CellRole.ANSWER, reference, exercise_id=exercise_id)]
    for key, filename in (("tests", spec.tests), ("hidden_tests", spec.hidden_tests)):
        if not filename:
            continue
        path = files.solutions_directory / filename
        if not path.is_file():
            message = f"There is no file {filename} in {files.solutions_directory}."
            raise exercise_file.file.create_error((key,), message)
        source = _read_text(path)
        if path.suffix != ".py":
            cells = _split_doctests(path, {path.name: (source, 1)})
        elif path.stem == exercise_id:
            cells = _split_doctests(path, _find_docstrings(_parse_file(path, source)))
        else:
            source = substitute_in_python(source, files.get_parameters(exercise_id))
            cells = _split_pytest_file(path, source)
        for cell in cells:
            is_hidden = cell.is_hidden or key == "hidden_tests"
            owner = exercise_id if cell.name else ""
            all_cells.append(cell._replace(is_hidden=is_hidden, exercise_id=owner))
    name = f"{exercise_id}/{spec.tests or spec.hidden_tests}"
    return SuiteSource(name, all_cells, [*files.raw_exercise_files, *spec.modules])


def _read_text(path: Path) -> str:
    """Return the text of `path`, decoded as Python does. Raise SpecError if that fails."""
    try:
        return decode_source(path.read_bytes())
    except (SyntaxError, ValueError):
        raise SpecError(f"{path}:1: This file is not UTF-8 text. Save it as UTF-8.") from None


def _parse_file(path: Path, source: str) -> ast.Module:
    """Return the syntax tree of `source`. Raise SpecError at the line of `path` that is invalid."""
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError) as error:
        line = getattr(error, "lineno", None) or 1
        raise SpecError(f"{path}:{line}: This is not Python: {error}.") from None


def _read_reference(module_name: str, files: AssignmentFiles, visited_names: set[str]) -> str:
    """Return the solution `module_name` of `files` as a student would write it.

    Each solution that it imports, unless in `visited_names`, replaces that import statement.
    """
    path = files.solutions_directory / f"{module_name}.py"
    if not path.is_file():
        raise SpecError(f"{path}: This file is missing. Write the reference in it.")
    visited_names.add(module_name)
    tree = _parse_file(path, _read_text(path))
    role_names = {
        node.name
        for node in tree.body
        if isinstance(node, DEFINITION_NODES)
        and any(
            ast.unparse(decorator).partition("(")[0].endswith(("mistake", "check", "also_right"))
            for decorator in node.decorator_list
        )
    }
    sources = []
    for node in ast.parse(files.read_solution_source(module_name)).body:
        if isinstance(node, ast.ImportFrom) and node.level and node.module:
            if node.module not in visited_names:
                sources.append(_read_reference(node.module, files, visited_names))
        elif getattr(node, "module", "") == "grader.authoring":
            continue
        elif getattr(node, "name", "") not in role_names:
            sources.append(ast.unparse(node))
    return "\n".join(sources)


def _find_docstrings(tree: ast.Module) -> dict[str, tuple[str, int]]:
    """Return the text and line of each docstring in `tree`, by the name of its definition."""
    docstrings = {}
    for node in ast.walk(tree):
        if isinstance(node, (ast.Module, *DEFINITION_NODES)) and (text := ast.get_docstring(node)):
            docstrings[getattr(node, "name", "module")] = text, node.body[0].lineno
    return docstrings


def _split_doctests(path: Path, texts: dict[str, tuple[str, int]]) -> list[SourceCell]:
    """Return a test for each of the `texts` of `path` that has examples."""
    cells = []
    for name, (text, line) in texts.items():
        try:
            has_examples = bool(doctest.DocTestParser().get_examples(text))
        except ValueError as error:
            raise SpecError(f"{path}:{line}: This doctest is invalid: {error}.") from None
        if has_examples:
            cells.append(SourceCell(CellRole.TEST, text, line, name=name, is_doctest=True))
    return cells


def _split_pytest_file(path: Path, source: str) -> list[SourceCell]:
    """Return the other statements of `source` as unnamed cells, then a cell for each test."""
    lines = source.split("\n")
    setup_cells: list[SourceCell] = []
    test_cells: list[SourceCell] = []
    for node in _parse_file(path, source).body:
        start = get_first_line(node)
        text = "\n".join(lines[start - 1 : node.end_lineno])
        if isinstance(node, ast.ClassDef) and is_test_definition(node):
            test_cells += _split_test_class(path, node)
            # A subclass needs the helpers of this class.
            setup_cells.append(SourceCell(CellRole.TEST, _format_class(node, None), start))
        elif isinstance(node, ast.FunctionDef) and is_test_definition(node):
            test_cells.append(_create_test_cell(path, node.name, text, node, node.decorator_list))
        elif not text.startswith("if __name__"):
            text = text if node.col_offset == 0 and ";" not in text else ast.unparse(node)
            setup_cells.append(SourceCell(CellRole.TEST, text, start))
    return setup_cells + test_cells


def _split_test_class(path: Path, node: ast.ClassDef) -> Iterator[SourceCell]:
    """Yield a copy of the class `node` of `path` for each test method, without the others."""
    for method in node.body:
        if isinstance(method, ast.FunctionDef) and is_test_definition(method):
            decorators = node.decorator_list + method.decorator_list
            source = _format_class(node, method)
            yield _create_test_cell(path, f"{node.name}.{method.name}", source, method, decorators)


def _format_class(node: ast.ClassDef, method: ast.stmt | None) -> str:
    """Return the source of the class `node` with no test method but `method`."""
    node = copy(node)
    node.body = [item for item in node.body if item is method or not is_test_definition(item)]
    node.body = node.body or [ast.Pass()]
    return ast.unparse(node)


def _create_test_cell(
    path: Path, name: str, source: str, node: ast.stmt, decorators: list[ast.expr]
) -> SourceCell:
    """Return the test `name` with `source`, as the marks among the `decorators` of `node` say."""
    cell = SourceCell(CellRole.TEST, source, get_first_line(node), name=name)
    for decorator in decorators:
        mark = ast.unparse(decorator).partition("(")[0]
        if mark.endswith("mark.hidden"):
            cell = cell._replace(is_hidden=True)
        elif mark.endswith("mark.weight"):
            match decorator:
                case ast.Call(args=[ast.Constant(int(weight) | float(weight))]):
                    cell = cell._replace(weight=weight)
                case _:
                    message = "Write a weight as a number: @pytest.mark.weight(2)."
                    raise SpecError(f"{path}:{decorator.lineno}: {message}")
    return cell


def generate_starter(source: str, names: list[str]) -> str:
    """Return a stub for each of `names`, with its signature in the reference `source`."""
    stubs = dict.fromkeys(names, "")
    for node in parse_stripped_statements(source):
        if isinstance(node, DEFINITION_NODES) and node.name in stubs:
            stubs[node.name] = ast.unparse(_remove_bodies(node))
    return "\n\n\n".join(stub or f"{name} = None" for name, stub in stubs.items())


def _remove_bodies(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> ast.stmt:
    """Return the definition `node`, in which each public function raises NotImplementedError."""
    if not isinstance(node, ast.ClassDef):
        node.decorator_list = [
            decorator
            for decorator in node.decorator_list
            if ast.unparse(decorator) in ("property", "staticmethod", "classmethod")
        ]
        node.body = ast.parse("raise NotImplementedError").body
        return node
    node.decorator_list = []
    node.body = [
        _remove_bodies(method)
        for method in node.body
        if isinstance(method, DEFINITION_NODES)
        and (method.name.endswith("__") or not method.name.startswith("_"))
    ] or [ast.Pass()]
    return node
