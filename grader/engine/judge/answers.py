"""Parse the answer to a question of any kind, and say what form it must have. It needs no key."""

import re
from typing import Any

from grader.engine.judge.values import to_float_array
from grader.engine.mathematics.reading import Notation, read_answer, serialize_answer
from grader.engine.mathematics.syntax import NotationError
from grader.model.exercises import DEFAULT_QUESTION_TOLERANCE, Equivalence, Question, QuestionKind

# Prompts, forms, spec errors and feedback all quote these.
_ANSWER_FORMATS = {
    QuestionKind.CHOICE: 'one letter in quotes, such as "a"',
    QuestionKind.CHOICES: 'a list of letters in quotes, such as ["a", "b"]',
    QuestionKind.NUMBER: 'a number, such as 1.5 or "sqrt(2)/3"',
    QuestionKind.ARRAY: "a list of numbers, such as [1, 2], or a list of rows",
    QuestionKind.SHAPE: "a shape, such as (2, 3)",
}
_SHAPE_SEPARATOR = re.compile(r"(?i:by)|[x×*,\s()\[\]]|(?<=[\d ])X(?=[\d ])")
_DIMENSION = re.compile(r"[A-Za-z]|\d+")


def get_notation(question: Question) -> Notation:
    """Return what reading an answer to the mathematical `question` depends on."""
    names = tuple(variable.name for variable in question.variables)
    return Notation(tuple(question.shape), names, question.equivalence)


def parse_answer(question: Question, value: Any) -> Any:
    """Return `value` as sorted letters, dimensions or an array of formulas, as `question` needs.

    Raise NotationError if it is malformed, with an empty message if only the format can be named.
    """
    if question.kind.is_mathematical:
        answer = read_answer(value, get_notation(question))
        if question.kind is QuestionKind.NUMBER and answer.ndim:
            raise NotationError("")
        return answer
    if question.kind is QuestionKind.SHAPE:
        return _parse_shape(value)
    letters = parse_letters(value)
    is_count_valid = len(letters) == 1 or (letters and question.kind is QuestionKind.CHOICES)
    if not is_count_valid or not set(letters) <= set(question.options):
        raise NotationError("")
    return letters


def normalize_answer(question: Question, value: Any) -> Any:
    """Return the answer `value` to `question` as canonical JSON data, or None if it is malformed.

    Keys and stored answers have this form, and `parse_answer` accepts it.
    """
    try:
        answer = parse_answer(question, value)
    except NotationError:
        return None
    return serialize_answer(answer) if question.kind.is_mathematical else answer


def has_required_shape(question: Question, answer: Any) -> bool:
    """Return whether `answer`, a result of `parse_answer`, has the shape of `question`."""
    if question.equivalence is Equivalence.BASIS:
        return list(answer.shape[1:]) == question.shape
    return not question.kind.is_mathematical or list(answer.shape) == question.shape


def describe_answer_format(question: Question) -> str:
    """Return the format that `question` accepts, as a phrase that completes "Answer with …"."""
    if not question.kind.is_mathematical:
        return _ANSWER_FORMATS[question.kind]
    names = ", ".join(variable.name for variable in question.variables)
    entries = f"formulas in {names}, each in quotes" if names else "numbers"
    match question.shape:
        case [length] if question.equivalence is Equivalence.BASIS:
            return f"a list of vectors, each a list of {length} {entries}"
        case [length]:
            return f"a list of {length} {entries}"
        case [row_count, column_count]:
            return f"a list of {row_count} rows, each a list of {column_count} {entries}"
        case [matrix_count, row_count, column_count]:
            return f"a list of {matrix_count} matrices, each {row_count} by {column_count}"
    if not names:
        return _ANSWER_FORMATS[question.kind]
    return f'a formula in {names}, in quotes, such as "2 {question.variables[0].name}^3"'


def describe_accuracy(question: Question) -> str:
    """Return how accurate an answer to `question` must be, such as "to within 0.01", or "".

    It is public, so it does not depend on the magnitude of the key.
    """
    if question.is_exact:
        return "exactly, with no rounded decimal"
    tolerance = question.key.tolerance if question.key and question.kind.is_mathematical else 0
    if tolerance == DEFAULT_QUESTION_TOLERANCE:
        accuracy = f"exactly or to within {tolerance:g} (0.1% of an entry, if that is less)"
        return "" if question.variables else accuracy
    if not tolerance:
        return ""
    return f"to {'a relative error of' if question.variables else 'within'} {tolerance:g}"


def parse_letters(value: Any) -> list[str]:
    """Return the distinct option letters, sorted, in `value`: a string or a collection of them."""
    items = value if isinstance(value, list | tuple | set) else [value]
    if not all(isinstance(item, str) for item in items):
        return []
    text = re.sub(r"\b(and|options?)\b", "", " ".join(items).lower())
    return sorted(set(re.findall(r"[^\W_]", text)))


def _parse_shape(value: Any) -> list[str]:
    """Return the dimensions in a `value` such as (2, 3) or "m x n", or raise NotationError."""
    items = value if isinstance(value, list | tuple) else [value]
    text = " ".join(map(_format_shape_item, items))
    dimensions = [token for token in _SHAPE_SEPARATOR.split(text) if token]
    if not dimensions or not all(map(_DIMENSION.fullmatch, dimensions)):
        raise NotationError("")
    return dimensions


def _format_shape_item(item: Any) -> str:
    """Return the string, number or vector `item` as text, and anything else as an invalid token."""
    array = to_float_array(item)
    if array is not None and array.ndim < 2 and array.dtype == float:
        return " ".join(f"{size:g}" for size in array.ravel())
    return item if isinstance(item, str) else "?"
