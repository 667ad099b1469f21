"""Read an answer from text, a Python value or a mixture, and write it back as plain data."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from grader.engine.mathematics.arrays import NodeArray, Value, stack_values
from grader.engine.mathematics.evaluation import evaluate_formula
from grader.engine.mathematics.formatting import format_text
from grader.engine.mathematics.parser import parse_text
from grader.engine.mathematics.spelling import normalize_spelling
from grader.engine.mathematics.syntax import (
    MAX_OPERATION_COUNT,
    MAX_TEXT_LENGTH,
    TOO_LARGE_MESSAGE,
    Node,
    NodeKind,
    NotationError,
    create_operation,
)
from grader.model.exercises import Equivalence
from grader.util.text import sanitize_line

MAX_SHORT_DIGIT_COUNT = 10  # a decimal with more significant digits is rounded or computed
_MAX_CONSTANT_ERROR = 1e-7
_MAX_VALUE_DEPTH = 8
# Such as "v =", "f'(x) =" or "lambda_1 =", at the start of the text or of an item.
_LABEL = re.compile(r"(?:^|(?<=[,;\n])) {0,3}[A-Za-z∇∂][\w'∇∂/ ]{0,15}(?:\([\w, ]{1,20}\))? ?=")
_TIMES_LETTER = re.compile(r"(?<=[0-9]) ?[xX] ?(?=10\^)")
_DECIMAL_COMMA = re.compile(r"(?<=[0-9]),(?=[0-9])")
_THOUSANDS_COMMA = re.compile(r"(?<![0-9.])[1-9][0-9]{0,2},[0-9]{3}(?![0-9])")


class Notation(NamedTuple):
    """What the reader knows of a question. None of it is secret."""

    shape: tuple[int, ...] | None = None  # of one vector for a basis; None if any shape will do
    variables: tuple[str, ...] = ()
    equivalence: Equivalence | None = None

    @property
    def is_unordered(self) -> bool:
        return self.equivalence in (Equivalence.ORDER, Equivalence.BASIS)

    def has_shape(self, answer: NodeArray) -> bool:
        """Return whether `answer`, a result of `read_answer`, has the required shape."""
        shape = answer.shape[1:] if self.equivalence is Equivalence.BASIS else answer.shape
        return self.shape in (None, shape)


def read_answer(value: Any, notation: Notation) -> NodeArray:
    """Return `value` as an array of formulas, with no axis of length 1 except a basis's first.

    `value` is text, a number, an array, or nested lists of those. Its shape need not be that of
    `notation`. Raise NotationError if it is unreadable, ambiguous, or has an entry with no value.
    """
    if _count_characters(value, 0) > MAX_TEXT_LENGTH:
        raise NotationError(f"An answer has at most {MAX_TEXT_LENGTH:,} characters.")
    answer = _arrange_entries(_read_value(value, notation, is_item=False), notation)
    nodes = (node for entry in answer.flat for node in entry.iter_nodes())
    operations = [node for node in nodes if node.operands and node.kind is not NodeKind.NEGATE]
    if len(operations) > MAX_OPERATION_COUNT:
        raise NotationError(TOO_LARGE_MESSAGE)
    for entry in answer.flat:
        if entry.is_constant:
            evaluate_constant(entry)
    return answer


@lru_cache(maxsize=4096)
def evaluate_constant(entry: Node) -> complex:
    """Return the value of `entry`, which has no variable. Raise NotationError if it has none."""
    value, error = evaluate_formula(entry, {})
    if not error <= _MAX_CONSTANT_ERROR * max(abs(value), 1) or np.isnan(value):
        text = sanitize_line(format_text(entry), 60)
        raise NotationError(f"`{text}` is undefined, or too large to work out.")
    return 0j if abs(value) <= error else complex(value)


def evaluate_constants(answer: NodeArray) -> Any:
    """Return the values of `answer`, which has no variable, as a real or else a complex array."""
    values = np.array([evaluate_constant(entry) for entry in answer.flat]).reshape(answer.shape)
    return values if values.imag.any() else values.real


def serialize_answer(answer: NodeArray) -> Any:
    """Return `answer` as JSON data for `read_answer`: nested lists of floats and of text."""
    entries = [_serialize_entry(entry) for entry in answer.flat]
    return np.array(entries, object).reshape(answer.shape).tolist()


def _serialize_entry(entry: Node) -> float | str:
    literal = entry.strip_sign()
    is_long = literal.significant_digit_count > MAX_SHORT_DIGIT_COUNT
    if literal.kind is NodeKind.FLOAT or (literal.is_literal and not is_long):
        return float(format_text(entry)) + 0.0
    return format_text(entry)


def _count_characters(value: Any, depth: int) -> int:
    """Return the total length of the text in `value`, which is nested at `depth`."""
    if isinstance(value, list | tuple | set):
        if depth > _MAX_VALUE_DEPTH:
            raise NotationError("These lists are nested too deeply.")
        return sum(_count_characters(item, depth + 1) for item in value)
    return len(value) if isinstance(value, str) else 0


def _arrange_entries(value: Value, notation: Notation) -> NodeArray:
    """Return `value` as an array. A basis of one vector gets one row."""
    array = np.array(value, object)
    return np.atleast_2d(array) if notation.equivalence is Equivalence.BASIS else array


def _read_value(value: Any, notation: Notation, is_item: bool) -> Value:
    """Return `value` as a formula or an array. It `is_item` if it is inside a Python list."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, set):
        if not notation.is_unordered:
            raise NotationError("A set has no order. Use a list.")
        value = sorted(value, key=repr)
    if isinstance(value, list | tuple) and value:
        return stack_values([_read_value(item, notation, is_item=True) for item in value])
    if isinstance(value, str):
        if is_item:  # one entry, such as a box of a grid, unless it is a whole vector
            is_vector = notation.equivalence is Equivalence.BASIS
            is_vector |= value.startswith("[") and not notation.variables
            notation = Notation(None if is_vector else (), notation.variables)
        return _read_text(value, notation)
    if isinstance(value, complex):
        unit = Node(NodeKind.CONSTANT, "j" if "i" in notation.variables else "i")
        imaginary = create_operation(NodeKind.MULTIPLY, _read_number(abs(value.imag)), unit)
        if abs(value.imag) <= 1e-12 * abs(value.real) or not value.imag:
            return _read_number(value.real)
        kind = NodeKind.SUBTRACT if value.imag < 0 else NodeKind.ADD
        return create_operation(kind, _read_number(value.real), imaginary)
    if isinstance(value, int | float):
        return _read_number(value)
    raise NotationError("")  # the caller describes the value and the format


def _read_number(number: float) -> Node:
    if not abs(number) < 1e308:
        raise NotationError("")
    literal = Node(NodeKind.FLOAT, repr(abs(float(number))).removesuffix(".0"))
    return create_operation(NodeKind.NEGATE, literal) if number < 0 else literal


@lru_cache(maxsize=1024)
def _read_text(text: str, notation: Notation) -> Value:
    """Return the value of the typed `text`. The caller must not modify an array."""
    # Names may put entries in another order, so several are dropped only where order is free.
    text = normalize_spelling(text)
    if notation.is_unordered:
        text = _LABEL.sub("", text)
    elif label := _LABEL.match(text):
        text = text[label.end() :]
    if "=" in text:
        raise NotationError("Give only the value, or a list of values in order, with no `=`.")
    if "x" not in notation.variables:
        text = _TIMES_LETTER.sub("*", text)
    text = text.strip()
    if notation.shape == ():
        text = _replace_decimal_commas(" ".join(text.split()))
    if notation.equivalence in (Equivalence.SIGN, Equivalence.SCALE):
        text = text.removeprefix("±")
    if "±" not in text:
        return _parse_for_shape(text, notation)
    if notation.equivalence is not Equivalence.ORDER:
        raise NotationError("`±` gives two answers. Give one.")
    any_shape = notation._replace(shape=None)
    plus_rows, minus_rows = (
        np.atleast_1d(np.array(_parse_for_shape(text.replace("±", sign), any_shape), object))
        for sign in "+-"
    )
    rows = []
    for plus_row, minus_row in zip(plus_rows, minus_rows, strict=False):
        rows += [plus_row] if np.array_equal(plus_row, minus_row) else [plus_row, minus_row]
    return stack_values(rows)


def _replace_decimal_commas(text: str) -> str:
    """Return the single value `text`, with a point for each decimal comma outside brackets."""
    if number := _THOUSANDS_COMMA.search(text):
        readings = number[0].replace(",", ""), number[0].replace(",", ".")
        raise NotationError(
            f"`{number[0]}` is ambiguous. Write `{readings[0]}` or `{readings[1]}`."
        )
    characters, depth = list(text), 0
    for index, character in enumerate(text):
        depth += (character in "([{") - (character in ")]}")
        if not depth and _DECIMAL_COMMA.match(text, index):
            characters[index] = "."
    return "".join(characters)


def _parse_for_shape(text: str, notation: Notation) -> Value:
    """Parse `text`. A space separates entries, unless only a product or sum has the right shape.

    So `[2x y]` is two entries, and so is `[2x y; x y]` where a vector of two is required.
    """
    if notation.shape == ():
        return parse_text(text, notation.variables, allows_space_separators=False)
    try:
        separated = parse_text(text, notation.variables, allows_space_separators=True)
    except NotationError as error:
        try:
            return parse_text(text, notation.variables, allows_space_separators=False)
        except NotationError:
            raise error from None
    has_names = any(character.isalpha() or character == "√" for character in text)
    if not has_names or notation.has_shape(_arrange_entries(separated, notation)):
        return separated
    try:
        joined = parse_text(text, notation.variables, allows_space_separators=False)
    except NotationError:
        return separated
    return joined if notation.has_shape(_arrange_entries(joined, notation)) else separated
