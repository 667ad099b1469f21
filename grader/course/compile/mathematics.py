"""Compile and validate what only a mathematical question has: variables, checks and its key."""

from grader.course.compile.checks import compile_checks
from grader.course.compile.solutions import load_solutions
from grader.course.loader import AssignmentFiles, ExerciseFile
from grader.course.specs import IntegerRange, QuestionSpec
from grader.engine.diagnosis.violations import describe_check_failure
from grader.engine.judge.answers import parse_answer
from grader.engine.judge.equivalence import compute_rank
from grader.engine.judge.formulas import FormulaComparer
from grader.engine.judge.questions import ANSWER_PARAMETER, judge_question, matches_value
from grader.engine.judge.verdicts import BrokenCheck, WrongAnswer
from grader.engine.mathematics.arrays import NodeArray
from grader.engine.mathematics.reading import evaluate_constants
from grader.engine.mathematics.spelling import normalize_spelling
from grader.engine.mathematics.tokens import RESERVED_NAMES, split_subscript
from grader.errors import SpecError
from grader.model.exercises import (
    DEFAULT_QUESTION_TOLERANCE,
    Check,
    Equivalence,
    Question,
    QuestionKind,
    Variable,
)

_MAX_VARIABLE_COUNT = 20
_MAX_NAME_LENGTH = 20
_MAX_UNORDERED_ROW_COUNT = 30


def compile_variables(source: ExerciseFile[QuestionSpec]) -> list[Variable]:
    """Return the variables of `source`. Raise SpecError if they or its options are invalid."""
    spec = source.spec
    _check_option_keys(source)
    ranges = spec.variables if isinstance(spec.variables, dict) else dict.fromkeys(spec.variables)
    variables = {}  # by stem and subscript, since x1 and x_1 are one variable
    for spelling, bounds in ranges.items():
        name = normalize_spelling(spelling) if "\\" not in spelling else spelling
        parts = split_subscript(name)
        is_integer = isinstance(bounds, IntegerRange)
        limits = tuple(bounds.integers if isinstance(bounds, IntegerRange) else bounds or ())
        message = ""
        if not parts or name in RESERVED_NAMES or len(name) > _MAX_NAME_LENGTH:
            message = f"`{spelling}` cannot name a variable. Use a name such as x, x1 or theta."
        elif parts in variables:
            message = f"`{spelling}` is named twice."
        elif limits and limits[0] >= limits[1]:
            message = f"The range of `{spelling}` must go from a smaller number to a larger."
        if message:
            raise source.file.create_error(("variables",), message)
        variables[parts] = Variable(name, limits, is_integer)
    return list(variables.values())


def _check_option_keys(source: ExerciseFile[QuestionSpec]) -> None:
    """Raise SpecError if `source` has a key that its kind of question cannot use."""
    spec = source.spec
    is_expression = spec.question is QuestionKind.EXPRESSION
    if is_expression != bool(spec.variables) or len(spec.variables) > _MAX_VARIABLE_COUNT:
        message = (
            f"`question: expression` needs 1 to {_MAX_VARIABLE_COUNT} `variables`, such as "
            "[x, y], and no other question takes them."
        )
        raise source.file.create_error(("variables" if spec.variables else "question",), message)
    for key, value in (("equivalence", spec.equivalence), ("exact", spec.is_exact)):
        if value and not spec.question.is_mathematical:
            message = f"`{key}` goes with a `number`, an `array` or an `expression`."
            raise source.file.create_error((key,), message)
    if spec.is_exact and spec.tolerance not in (0, DEFAULT_QUESTION_TOLERANCE):
        raise source.file.create_error(("exact",), "Give `exact` or `tolerance`, and not both.")
    if spec.equivalence is Equivalence.BASIS and spec.question is not QuestionKind.ARRAY:
        raise source.file.create_error(("equivalence",), "`basis` goes with `question: array`.")


def compile_question_checks(
    source: ExerciseFile[QuestionSpec], files: AssignmentFiles
) -> list[Check]:
    """Return the checks in the solution file of `source` in `files`, if it has one.

    Raise SpecError if one is invalid, or if the question is not mathematical.
    """
    if not (files.solutions_directory / f"{source.id}.py").is_file():
        return []
    solution = load_solutions(files, [source.id], requires_reference=False)[source.id]
    checks = compile_checks(solution, [ANSWER_PARAMETER], (), files.course.spec.packages)
    for check in checks:
        if not source.spec.question.is_mathematical or ANSWER_PARAMETER not in check.parameters:
            raise SpecError(
                f"{solution.path}:1: The check `{check.name}` must take `{ANSWER_PARAMETER}`, "
                "and its question must be a `number`, an `array` or an `expression`."
            )
    return checks


def check_key(source: ExerciseFile[QuestionSpec], question: Question) -> None:
    """Raise SpecError unless the key of `question` suits its equivalence, and is judged correct."""
    assert question.key
    answer = parse_answer(question, question.key.answer)
    message = _describe_unsuitable_key(question, answer)
    if not message and question.key.checks:
        match judge_question(question, question.key.answer).reason:
            case BrokenCheck(error_message):
                message = f"On this answer, {error_message}."
            case WrongAnswer(failed_check=failure) if failure:
                detail = describe_check_failure(failure, for_staff=True)
                message = f"This answer fails the check `{failure.check.name}`: {detail}"
    if message:
        raise source.file.create_error(("answer",), message)


def accepts_zero_for_nonzero_key(question: Question) -> bool:
    """Return whether the tolerance of `question` admits zeros in place of its numeric key."""
    if not question.key or not question.kind.is_mathematical or question.variables:
        return False
    values = evaluate_constants(parse_answer(question, question.key.answer))
    return bool(values.any()) and matches_value(question, 0 * values, question.key.answer)


def _describe_unsuitable_key(question: Question, answer: NodeArray) -> str:
    """Return why no answer to `question` could be compared with the key `answer`, or ""."""
    equivalence = question.equivalence
    if equivalence is Equivalence.ORDER:
        if not answer.ndim or len(answer) > _MAX_UNORDERED_ROW_COUNT:
            return f"`order` needs a list of 2 to {_MAX_UNORDERED_ROW_COUNT} entries or rows."
    elif equivalence is Equivalence.SCALE and not answer.ndim:
        return "`scale` needs a vector or a matrix: any number is a multiple of another."
    if question.variables:
        comparer = FormulaComparer(question, list(answer.flat))
        if not all(comparer.is_equal(entry, entry) for entry in answer.flat):
            return (
                "This formula is undefined or overflows at nearly every point that is tried. "
                "Give each of the `variables` a range, as in {x: [0.1, 10]}."
            )
        is_zero = all(map(comparer.is_zero, answer.flat))
    else:
        values = evaluate_constants(answer)
        is_zero = not values.any()
        is_basis = equivalence is Equivalence.BASIS
        if is_basis and (answer.ndim != 2 or compute_rank(question, values) < len(values)):
            return "`basis` needs linearly independent vectors, one in each row."
    return "`scale` needs a nonzero key." if is_zero and equivalence is Equivalence.SCALE else ""
