"""Check that a kit reveals no solution, key, rubric, hidden case or seed."""

import ast
import html
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from grader.course.loader import AssignmentFiles
from grader.course.solution_parser import parse_stripped_statements
from grader.course.specs import SuiteSpec
from grader.engine.judge.values import are_equivalent
from grader.engine.name_analysis import find_bound_names
from grader.errors import SpecError
from grader.kit.code_search import CodeSearchIndex
from grader.model.assignment import Assignment
from grader.model.exercises import Case, CodeExercise
from grader.model.suites import Suite

# A shorter secret, such as `A @ x` or a seed of 7, could occur in a statement by chance.
_MIN_SECRET_LENGTH = 12
_MIN_SECRET_LINE_LENGTH = 20
_NONSECRET_LINE = re.compile(r"\s{0,99}(#|import |from )")


class _SolutionFunction(NamedTuple):
    description: str
    node: ast.FunctionDef
    is_correct: bool  # False for a known mistake


def check_for_leaks(
    files: AssignmentFiles, assignment: Assignment, kit_assignment: Assignment, texts: Iterable[str]
) -> None:
    """Raise SpecError if a kit reveals a secret of `assignment`, which was compiled from `files`.

    `kit_assignment` is the assignment that the kit's checker loads, and `texts` are its text files.
    """
    text = html.unescape("\0".join(texts)).replace('\\"', '"')
    leaks = [*_iter_data_leaks(assignment, kit_assignment)]
    leaks += _iter_text_leaks(files, assignment, text)
    leaks += _iter_suite_leaks(files, assignment, text)
    if leaks:
        raise SpecError(
            f"Nothing was written, as the kit would give away {leaks[0]}. "
            "Remove it from the statements, messages, practice cases and supplied modules."
        )


def _iter_data_leaks(assignment: Assignment, kit_assignment: Assignment) -> Iterator[str]:
    """Yield a description of each key, rubric and hidden group that `kit_assignment` contains.

    The hidden groups are those of `assignment`.
    """
    for question in kit_assignment.questions.values():
        if question.key:
            yield f"the key to `{question.id}`"
    for manual_exercise in kit_assignment.manual_exercises.values():
        if manual_exercise.rubric:
            yield f"the rubric of `{manual_exercise.id}`"
    for exercise in assignment.code_exercises.values():
        if not exercise.parameters:
            continue
        public_cases = kit_assignment.code_exercises[exercise.id].cases
        for group_index, group in enumerate(exercise.groups):
            cases = (case for case in exercise.hidden_cases if case.group_index == group_index)
            if all(_contains_case(public_cases, case) for case in cases):
                yield f"the hidden cases of `{exercise.id}`, group `{group.name}`"


def _contains_case(cases: Sequence[Case], case: Case) -> bool:
    """Return whether one of `cases` has exactly the arguments of `case`."""
    return any(are_equivalent(case.arguments, other.arguments, 0) for other in cases)


def _iter_text_leaks(files: AssignmentFiles, assignment: Assignment, text: str) -> Iterator[str]:
    """Yield a description of each secret of `files` and `assignment` that occurs in `text`."""
    functions = [
        function
        for exercise in assignment.code_exercises.values()
        for function in _iter_solution_functions(files, exercise)
    ]
    for file in files.exercises:
        if isinstance(file.spec, SuiteSpec) and not file.spec.cell:
            functions += _iter_reference_functions(files, file.id, assignment.suites[file.id])
    index = CodeSearchIndex(text.replace("\\n", "\n"))  # JSON escapes a newline
    for function in functions:
        if index.contains_function(function.node, allow_renaming=function.is_correct):
            yield function.description
    normalized_text = _normalize_text(text)
    for description, fragments in _iter_secrets(files, assignment, functions):
        fragments = [_normalize_text(fragment) for fragment in fragments]
        if sum(map(len, fragments)) < _MIN_SECRET_LENGTH:
            continue
        if all(fragment in normalized_text for fragment in fragments):
            yield description


def _iter_suite_leaks(files: AssignmentFiles, assignment: Assignment, text: str) -> Iterator[str]:
    """Yield a description of each solution or hidden test of `assignment` that `text` contains.

    What a notebook of `files` or a visible test shows elsewhere is no secret.
    """
    cells = files.notebook.cells if files.notebook else []
    secrets = [(f"the solution in {cell.location}", cell.text.solution) for cell in cells]
    public_sources = [cell.text.public for cell in cells if cell.is_released]
    for exercise_id, suite in assignment.suites.items():
        for test in suite.tests:
            if test.is_hidden:
                secrets.append((f"a hidden test of `{exercise_id}`", test.source))
            else:
                public_sources.append(test.source)
    public_text, kit_text = _normalize_text("\0".join(public_sources)), _normalize_text(text)
    for description, source in secrets:
        code_lines = (line for line in source.split("\n") if not _NONSECRET_LINE.match(line))
        fragments = [item for item in map(_normalize_text, code_lines) if item not in public_text]
        is_long = max(map(len, fragments), default=0) >= _MIN_SECRET_LINE_LENGTH
        if is_long and all(fragment in kit_text for fragment in fragments):
            yield description


def _iter_secrets(
    files: AssignmentFiles, assignment: Assignment, functions: list[_SolutionFunction]
) -> Iterator[tuple[str, list[str]]]:
    """Yield the description of each secret, and the text fragments that together reveal it.

    The secrets are the seed in `files`, the keys and model answers of `assignment`, and the bodies
    of `functions`.
    """
    yield "the seed", [str(files.course.spec.seed)]
    notebook_ids = files.notebook.exercise_ids.values() if files.notebook else ()
    for exercise in assignment.manual_exercises.values():
        if exercise.id not in notebook_ids:
            yield f"the model answer to `{exercise.id}`", [exercise.model_answer]
    for question in assignment.questions.values():
        assert question.key
        yield f"the key to `{question.id}`", [question.key.explanation]
        for _, explanation in question.key.wrong_answers:
            yield f"the key to `{question.id}`", [explanation]
    for function in functions:
        sources = map(ast.unparse, function.node.body)
        yield function.description, [source.removeprefix("return") for source in sources]


def _iter_solution_functions(
    files: AssignmentFiles, exercise: CodeExercise
) -> Iterator[_SolutionFunction]:
    """Yield each secret function and method in the solution file of `exercise` in `files`."""
    mistake_names = {mistake.id.replace("-", "_") for mistake in exercise.mistakes}
    public_names = _collect_public_names(exercise)
    for statement in parse_stripped_statements(files.read_solution_source(exercise.id)):
        if not isinstance(statement, ast.FunctionDef | ast.ClassDef):
            continue
        if find_bound_names(statement) & public_names:
            continue
        for node in _list_functions(statement):
            description = f"the code of `{node.name}` in {exercise.id}.py"
            yield _SolutionFunction(description, node, statement.name not in mistake_names)


def _iter_reference_functions(
    files: AssignmentFiles, exercise_id: str, suite: Suite
) -> Iterator[_SolutionFunction]:
    """Yield the functions and methods that `suite` tests, from the solution of `exercise_id`."""
    for statement in parse_stripped_statements(files.read_solution_source(exercise_id)):
        if (
            isinstance(statement, ast.FunctionDef | ast.ClassDef)
            and statement.name in suite.functions
        ):
            for node in _list_functions(statement):
                description = f"the code of `{node.name}` in {exercise_id}.py"
                yield _SolutionFunction(description, node, is_correct=True)


def _list_functions(definition: ast.FunctionDef | ast.ClassDef) -> list[ast.FunctionDef]:
    """Return `definition` if it is a function, or else its public methods.

    A constructor only stores its arguments, so starter code may contain the same lines.
    """
    if isinstance(definition, ast.FunctionDef):
        return [definition]
    methods = (node for node in definition.body if isinstance(node, ast.FunctionDef))
    return [method for method in methods if not method.name.startswith("_")]


def _collect_public_names(exercise: CodeExercise) -> set[str]:
    """Return the helper names that the starter code and the public checks of `exercise` define."""
    sources = [exercise.starter]
    sources += (check.source for check in exercise.checks if not check.is_secret)
    names: set[str] = set()
    for source in sources:
        for statement in ast.parse(source).body:
            names |= find_bound_names(statement)
    return names - {exercise.id}


def _normalize_text(text: str) -> str:
    """Return `text` without whitespace or escaped newlines, and with double quotes only."""
    return re.sub(r"\s|\\n", "", text).replace("'", '"')
