"""One handler for each type of exercise, which compiles it and builds sample answers."""

import ast
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any, Generic, TypeVar

from grader.course.compile.code_exercise import CodeExerciseCompiler
from grader.course.compile.context import CompileContext, get_common_fields
from grader.course.compile.questions import compile_question
from grader.course.compile.suite_files import SuiteSource, generate_starter, read_test_files
from grader.course.compile.suites import compile_suite
from grader.course.loader import AssignmentFiles, ExerciseFile
from grader.course.solution_parser import parse_stripped_statements
from grader.course.specs import (
    CodeReviewSpec,
    DataLayout,
    ExerciseSpec,
    FreeTextSpec,
    FunctionSpec,
    InputType,
    QuestionSpec,
    SuiteSpec,
)
from grader.engine.harness.statements import parse_statement, split_statements
from grader.engine.judge.answers import parse_letters
from grader.engine.name_analysis import select_required_statements
from grader.engine.submission.free_text import format_answer_comments
from grader.model.exercises import (
    CodeReviewExercise,
    Exercise,
    FreeTextExercise,
    RubricItem,
    SuiteExercise,
)
from grader.model.suites import CellRole

SpecType = TypeVar("SpecType", bound=ExerciseSpec)
REFERENCE_ANSWER = object()  # the `choice` that selects the reference solution or the answer key


class ExerciseHandler(ABC, Generic[SpecType]):
    """The operations on `exercise_file` that depend on the type of exercise."""

    has_solution = False  # whether the exercise has a module in solutions/

    def __init__(self, exercise_file: ExerciseFile[SpecType]) -> None:
        self.exercise_file = exercise_file
        self.spec = exercise_file.spec
        self.id = exercise_file.id

    @abstractmethod
    def compile(self, context: CompileContext) -> Exercise:
        """Return the exercise compiled in `context`. Raise SpecError if it is invalid."""

    @abstractmethod
    def build_sample(self, files: AssignmentFiles, choice: Any) -> list[str]:
        """Return the statements with which a student answers `choice` in the version `files`."""


class QuestionHandler(ExerciseHandler[QuestionSpec]):
    """A `choice` is an answer. Options have the spec's letters, even where they are shuffled."""

    def compile(self, context: CompileContext) -> Exercise:
        return compile_question(self.exercise_file, context.files)

    def build_sample(self, files: AssignmentFiles, choice: Any) -> list[str]:
        answer = self.spec.answer if choice is REFERENCE_ANSWER else choice
        if order := files.version.option_orders.get(self.id):
            answer = self._translate_letters(answer, order)
        return [f"{self.id} = {answer!r}"]

    def _translate_letters(self, answer: Any, order: list[str]) -> Any:
        """Return `answer` in the letters of a version with option `order`; unchanged if invalid."""
        letters = list(self.spec.options)
        chosen_letters = parse_letters(answer)
        displayed_letters = [
            displayed
            for displayed, original in zip(letters, order, strict=True)
            if original in chosen_letters
        ]
        if len(displayed_letters) != len(chosen_letters):
            return answer
        if len(displayed_letters) == 1:
            return displayed_letters[0]
        return displayed_letters or answer


class FreeTextHandler(ExerciseHandler[FreeTextSpec]):
    """A `choice` is the text of an answer."""

    def compile(self, context: CompileContext) -> Exercise:
        notebook = context.files.notebook
        cells = notebook.locate_answer(self.spec.cell) if notebook and self.spec.cell else None
        return FreeTextExercise(**_get_manual_fields(self.exercise_file), answer_cells=cells)

    def build_sample(self, files: AssignmentFiles, choice: Any) -> list[str]:
        if choice is REFERENCE_ANSWER:
            choice = self.spec.model_answer or "An answer."
        return [format_answer_comments(self.id, choice)]


class CodeReviewHandler(ExerciseHandler[CodeReviewSpec]):
    """A code review has no answer of its own, so its sample is empty."""

    def compile(self, context: CompileContext) -> Exercise:
        fields = _get_manual_fields(self.exercise_file)
        return CodeReviewExercise(**fields, code_exercise_id=self.spec.code_exercise_id)

    def build_sample(self, files: AssignmentFiles, choice: Any) -> list[str]:
        return []


class CodeHandler(ExerciseHandler[FunctionSpec]):
    """A `choice` is the name of a definition in the solution module, or a known mistake's id."""

    has_solution = True

    def compile(self, context: CompileContext) -> Exercise:
        exercise = CodeExerciseCompiler(self.exercise_file, context).compile()
        if not (self.spec.tests or self.spec.hidden_tests or self.spec.cell):
            return exercise
        source = read_test_files(self.exercise_file, context.files)
        suite = compile_suite(self.exercise_file, context, *source)
        # The tests count as one more group, of weight 1.
        points_fraction = 1 / (1 + sum(group.weight for group in self.spec.groups))
        return replace(exercise, suite=replace(suite, points_fraction=points_fraction))

    def build_sample(self, files: AssignmentFiles, choice: Any) -> list[str]:
        name = self.id if choice is REFERENCE_ANSWER else choice.replace("-", "_")
        statements = _extract_renamed_definition(files.read_solution_source(self.id), name, self.id)
        if not self.spec.data:
            return statements
        arguments = ", ".join(
            self._format_data_arguments(filename, layout)
            for filename, layout in self.spec.data.items()
        )
        return ["import numpy as np", *statements, f"{self.id} = {self.id}({arguments})"]

    def _format_data_arguments(self, filename: str, layout: DataLayout) -> str:
        """Return comma-separated expressions that read the inputs in `layout` from `filename`."""
        if isinstance(layout, list):
            table = (
                f"np.genfromtxt({filename!r}, None, delimiter=',', names=True, encoding='utf-8')"
            )
            return ", ".join(f"{table}[{column!r}]" for column in layout)
        if self.spec.inputs[layout].type is InputType.TEXT:
            return f"open({filename!r}).read()"
        return f"np.loadtxt({filename!r}, delimiter=',')"


class SuiteHandler(ExerciseHandler[SuiteSpec]):
    """Its only sample is the reference."""

    def read_source(self, files: AssignmentFiles) -> SuiteSource:
        """Return the cells that hold the reference and the tests in the version `files`."""
        return read_test_files(self.exercise_file, files)

    def compile(self, context: CompileContext) -> Exercise:
        source = self.read_source(context.files)
        suite = compile_suite(self.exercise_file, context, *source)
        notebook = context.files.notebook
        starter = notebook.get_starter(self.spec.cell) if notebook and self.spec.cell else ""
        starter = (
            starter
            or textwrap.dedent(self.spec.starter).strip()
            or generate_starter(
                "\n".join(self.build_sample(context.files, REFERENCE_ANSWER)),
                suite.functions + suite.variables,
            )
        )
        return SuiteExercise(**get_common_fields(self.exercise_file), suite=suite, starter=starter)

    def build_sample(self, files: AssignmentFiles, choice: Any) -> list[str]:
        return [
            statement.text
            for cell in self.read_source(files).cells
            if cell.role is not CellRole.TEST
            for statement in split_statements(cell.source, parse_statement)
            if statement.code
        ]


_HANDLER_TYPES: dict[type, Callable[[ExerciseFile[Any]], ExerciseHandler[Any]]] = {
    FunctionSpec: CodeHandler,
    SuiteSpec: SuiteHandler,
    QuestionSpec: QuestionHandler,
    FreeTextSpec: FreeTextHandler,
    CodeReviewSpec: CodeReviewHandler,
}


def get_exercise_handler(exercise_file: ExerciseFile[Any]) -> ExerciseHandler[Any]:
    """Return the handler for `exercise_file`, chosen by the type of its spec."""
    return _HANDLER_TYPES[type(exercise_file.spec)](exercise_file)


def _get_manual_fields(exercise_file: ExerciseFile[FreeTextSpec]) -> dict[str, Any]:
    """Return the constructor arguments for `exercise_file` that every `ManualExercise` takes."""
    spec = exercise_file.spec
    rubric = [
        RubricItem(item_id, item.points, " ".join(item.text.split()))
        for item_id, item in spec.rubric.items()
    ]
    return get_common_fields(exercise_file) | {
        "rubric": rubric,
        "statement": spec.statement,
        "model_answer": spec.model_answer,
    }


@lru_cache(maxsize=1024)  # a sample class repeats the same few answers
def _extract_renamed_definition(source: str, name: str, new_name: str) -> list[str]:
    """Return the statements in `source` that `name` requires, with `name` renamed `new_name`.

    An existing `new_name` gets a leading underscore. Relative imports are dropped, since the
    sample defines the other exercises itself.
    """
    statements = [
        statement
        for statement in select_required_statements([name], parse_stripped_statements(source))
        if not (isinstance(statement, ast.ImportFrom) and statement.level)
    ]
    renames = {new_name: f"_{new_name}", name: new_name}
    for statement in statements:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            statement.name = renames.get(statement.name, statement.name)
        for node in ast.walk(statement):
            if isinstance(node, ast.Name):
                node.id = renames.get(node.id, node.id)
    return list(map(ast.unparse, statements))
