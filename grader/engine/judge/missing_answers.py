"""Classify why an exercise has no answer, which decides between `missing` and `error`."""

import ast
import re
from difflib import get_close_matches
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from grader.engine.judge.context import JudgeContext
from grader.engine.stubs import is_unimplemented
from grader.engine.submission.misplaced_answers import find_answers_in_text
from grader.engine.submission.outline import build_outline
from grader.model.call_spec import CallSpec
from grader.model.exercises import CodeExercise, Exercise
from grader.model.submission import Submission

_MIN_NAME_SIMILARITY = 0.75
_MAX_SIMILAR_NAME_COUNT = 3


class MissingAnswerKind(Enum):
    NOT_ATTEMPTED = auto()
    UNIMPLEMENTED_STUB = auto()
    DEFINITION_FAILED = auto()
    NOT_A_FUNCTION = auto()
    LEFTOVER_RAISE = auto()  # The student's code still contains the stub's `raise`.
    NESTED = auto()
    COMMENTED_OUT = auto()
    IN_TEXT_CELL = auto()
    IN_ANOTHER_FILE = auto()
    MISSPELLED = auto()


class MissingAnswer(NamedTuple):
    """Why there is no answer, and the location of the attempt, if there is one."""

    kind: MissingAnswerKind
    file: str = ""
    line: int = 0
    similar_name: str = ""  # for MISSPELLED


def classify_missing_answer(exercise: Exercise, context: JudgeContext) -> MissingAnswer:
    """Return why the submission in `context` gave no answer to `exercise`."""
    name, report = exercise.id, context.load_report
    if statement := report.find_failed_definition(name):
        failure = statement.failure
        return MissingAnswer(MissingAnswerKind.DEFINITION_FAILED, failure.file, failure.line)
    if not exercise.is_variable and name in report.variables:
        return MissingAnswer(MissingAnswerKind.NOT_A_FUNCTION)
    if misplaced := _find_misplaced_answer(name, context):
        return misplaced
    defined_names = report.variables if exercise.is_variable else report.functions
    exercise_ids = context.assignment.exercises_by_id
    candidates = tuple(other for other in defined_names if other not in exercise_ids)
    for similar_name in _list_similar_names(name, candidates):
        if _could_be_answer(similar_name, exercise, context):
            return MissingAnswer(MissingAnswerKind.MISSPELLED, similar_name=similar_name)
    return MissingAnswer(MissingAnswerKind.NOT_ATTEMPTED)


def _find_misplaced_answer(name: str, context: JudgeContext) -> MissingAnswer | None:
    """Return an attempt at `name` that the submission in `context` contains but cannot run."""
    submission = context.submission
    file = context.get_definition(name).file
    has_stub = name in context.load_report.answers
    if misplaced := _find_misplaced_code(submission, name, file, has_stub):
        return misplaced
    if any(find_answers_in_text(submission.markdown_text, [name])):
        return MissingAnswer(MissingAnswerKind.IN_TEXT_CELL)
    if path := submission.answers_in_other_files.get(name):
        return MissingAnswer(MissingAnswerKind.IN_ANOTHER_FILE, path)
    return None


def _find_misplaced_code(
    submission: Submission, name: str, file: str, has_stub: bool
) -> MissingAnswer | None:
    """Return an attempt at `name` in the source of `file` that has no effect, if any.

    `has_stub` means that a function `name` was loaded, but gives no answer.
    """
    source = submission.get_source(file)
    if name not in source:
        return None
    outline = build_outline(source, submission.starter_sources)
    definitions = [definition for definition in outline.definitions if definition.name == name]
    implemented = [definition for definition in definitions if definition.is_implemented]
    top_level = [definition for definition in implemented if not definition.is_nested]
    if has_stub and top_level and top_level[-1].placeholder_line:
        return MissingAnswer(MissingAnswerKind.LEFTOVER_RAISE, file, top_level[-1].placeholder_line)
    if top_level or file:
        return None
    if implemented:
        return MissingAnswer(MissingAnswerKind.NESTED, line=implemented[0].line)
    return _find_commented_answer(source, name, {definition.line for definition in definitions})


def _find_commented_answer(source: str, name: str, code_lines: set[int]) -> MissingAnswer | None:
    """Return a definition of `name` in the text of `source` that is not at one of `code_lines`."""
    for _, line in find_answers_in_text(source, [name]):
        if line not in code_lines:
            return MissingAnswer(MissingAnswerKind.COMMENTED_OUT, line=line)
    return None


@lru_cache(maxsize=1024)
def _list_similar_names(name: str, candidates: tuple[str, ...]) -> list[str]:
    """Return a few of `candidates`: those closest to `name`, and then those that contain it."""
    target = _normalize_name(name)
    candidates_by_key = {_normalize_name(candidate): candidate for candidate in candidates}
    matches = get_close_matches(target, candidates_by_key, cutoff=_MIN_NAME_SIMILARITY)
    matches += [key for key in candidates_by_key if target in key and key not in matches]
    return [candidates_by_key[key] for key in matches[:_MAX_SIMILAR_NAME_COUNT]]


def _could_be_answer(name: str, exercise: Exercise, context: JudgeContext) -> bool:
    """Return whether the definition `name` in `context` has the form that `exercise` asks for.

    It must be the student's own work, be a class or a function as required, and accept the call.
    """
    if not isinstance(exercise, CodeExercise) or exercise.is_variable:
        return True
    statements = context.find_dependencies(name)
    definitions = [node for _, node in statements if getattr(node, "name", "") == name]
    if not definitions:  # It is a lambda or an alias, unless a supplied module defines it.
        return any(isinstance(node, ast.Assign) for _, node in statements[:1])
    definition, call_spec = definitions[0], exercise.call_spec
    if is_unimplemented(definition):
        return False
    if not isinstance(definition, ast.FunctionDef):
        return bool(call_spec.steps)
    has_methods = any(re.search(r"\bself\.", step) for step in call_spec.steps)
    return not has_methods and _accepts_call(definition.args, call_spec)


def _accepts_call(parameters: ast.arguments, call_spec: CallSpec) -> bool:
    """Return whether a function with `parameters` can take the arguments of `call_spec`."""
    count = len(parameters.posonlyargs) + len(parameters.args)
    required_count = count - len(parameters.defaults)
    if required_count > len(call_spec.positional) + len(call_spec.keywords):
        return False
    return parameters.vararg is not None or count >= len(call_spec.positional)


def _normalize_name(name: str) -> str:
    return name.replace("_", "").lower()
