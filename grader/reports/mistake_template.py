"""Format a wrong answer so that staff can paste it into the course as a known mistake."""

import ast
import re
import warnings
from collections.abc import Iterable

from grader.engine.name_analysis import (
    build_dependency_graph,
    find_defined_names,
    find_read_names,
    find_shadowing_names,
)
from grader.engine.submission.upload import read_code_file
from grader.errors import InvalidSubmissionError
from grader.model.exercises import Exercise
from grader.reports.exercise_analysis import StudentAnswer
from grader.reports.listing import FileLoader, load_attempt_files

_PLACEHOLDER_NAME = "name_this_mistake"
_PLACEHOLDER_MESSAGE = "What its students should read."
_MAX_SOURCE_LENGTH = 50_000  # characters; a longer file is not worth parsing for a template
_MAGIC_LINE = re.compile(r"(?m)^[%!].*")
_PARSE_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError)


def format_mistake_template(
    exercise: Exercise, answer: StudentAnswer, load_files: FileLoader | None
) -> str:
    """Return `answer` as YAML for a question or as Python for a function or class.

    Returns "" if neither applies, or if `load_files` is None or gives no code that parses.
    """
    result, grade = answer
    if exercise.has_key:
        if not result.answer:
            return ""
        return f"wrong:\n  - answer: {result.answer}\n    why: {_PLACEHOLDER_MESSAGE}"
    if not load_files or not grade.attempt or exercise.is_variable:
        return ""
    path = grade.result.file or ""
    try:
        contents, _ = load_attempt_files(grade.attempt, load_files)
        source = read_code_file(path, contents[path]).source
        if len(source) > _MAX_SOURCE_LENGTH:
            return ""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return _format_definition(ast.parse(_MAGIC_LINE.sub("", source)).body, exercise.id)
    except (KeyError, InvalidSubmissionError, *_PARSE_ERRORS):
        return ""


def _format_definition(body: list[ast.stmt], name: str) -> str:
    """Return the function or class `name` of `body` as a `@mistake`, with its helpers; or ""."""
    last_definitions = {key: node for node in body for key in find_defined_names(node)}
    definition = last_definitions.get(name)
    if not isinstance(definition, ast.FunctionDef | ast.ClassDef):
        return ""
    helpers = _find_helpers(definition, last_definitions)
    for statement in (definition, *helpers):
        _rename_references(statement, name)
    if ast.get_docstring(definition) is not None:
        del definition.body[0]
    definition.name = _PLACEHOLDER_NAME
    definition.decorator_list.insert(0, ast.Call(ast.Name("mistake"), [], []))
    definition.body.insert(0, ast.Expr(ast.Constant(_PLACEHOLDER_MESSAGE)))
    if isinstance(definition, ast.ClassDef):
        return "\n".join(map(ast.unparse, [*helpers, definition]))
    # Nested in the function, the student's helpers cannot replace those of the solution file.
    definition.body[1:1] = [node for node in helpers if ast.unparse(node) != "import numpy as np"]
    _strip_annotations(definition)
    return ast.unparse(definition)


def _find_helpers(definition: ast.stmt, definitions: dict[str, ast.stmt]) -> list[ast.stmt]:
    """Return the values of `definitions` that `definition` uses at any depth, in file order."""

    def get_dependencies(statement: ast.stmt) -> Iterable[ast.stmt]:
        global_names = find_read_names(statement) - find_shadowing_names(statement)
        return [definitions[name] for name in global_names if name in definitions]

    graph = build_dependency_graph([definition], get_dependencies)
    return sorted(graph.keys() - {definition}, key=lambda node: (node.lineno, node.col_offset))


def _rename_references(statement: ast.stmt, name: str) -> None:
    for node in ast.walk(statement):
        if isinstance(node, ast.Name) and node.id == name:
            node.id = _PLACEHOLDER_NAME


def _strip_annotations(function: ast.FunctionDef) -> None:
    function.returns = None
    for node in ast.walk(function.args):
        if isinstance(node, ast.arg):
            node.annotation = None
