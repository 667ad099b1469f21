"""Recover the fractions and roots in a computed key, and typeset a value exactly."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np

from grader.engine.mathematics.arrays import NodeArray
from grader.engine.mathematics.formatting import format_array_tex
from grader.engine.mathematics.parser import parse_text
from grader.engine.mathematics.reading import MAX_SHORT_DIGIT_COUNT, Notation, read_answer
from grader.engine.mathematics.syntax import Node, NodeKind, create_integer, create_operation

_RELATIVE_TOLERANCE = 1e-11
_RELIABLE_DIGIT_COUNT = 14
_MAX_ROUND_OFF = 1e-13  # a long decimal below this is what is left of a computed zero
_MAX_FRACTION_SIZE = 10**8  # numerator times denominator; larger ones fit any number by chance
_MAX_DENOMINATOR = 10_000
_MAX_QUADRATIC_COEFFICIENT = 64


def format_exact_tex(value: Any, variables: Sequence[str] = (), is_list: bool = False) -> str:
    """Return `value` as TeX with fractions and roots, and without terms such as `1*x` or `+ 0`.

    `value` is a number, an array, or text in `variables`. A vector is a column; if `is_list`, the
    entries or rows are listed singly. Raise NotationError if `value` is unreadable.
    """
    is_scalar_text = isinstance(value, str) and not set(value) & set("[,;")
    answer = read_answer(value, Notation(() if is_scalar_text else None, tuple(variables)))
    return format_array_tex(simplify_entries(recover_exact_entries(answer, True)), is_list)


def recover_exact_entries(answer: NodeArray, includes_short_decimals: bool = False) -> NodeArray:
    """Return `answer` with each long decimal as the fraction or root that it is, if it is one.

    With `includes_short_decimals`, a decimal such as 0.5 becomes a fraction too.
    """

    min_digit_count = 1 if includes_short_decimals else MAX_SHORT_DIGIT_COUNT + 1

    def recover_literal(node: Node) -> Node:
        if node.significant_digit_count < min_digit_count:
            return node
        text = _recover_text(float(node.text), includes_short_decimals)
        exact = parse_text(text, (), allows_space_separators=False) if text else node
        assert isinstance(exact, Node)
        return exact

    return _transform_entries(answer, recover_literal)


def _recover_text(value: float, prefers_fraction: bool) -> str:
    """Return the positive `value` without its round-off, as a decimal or exactly, or else ""."""
    decimal = Node(NodeKind.FLOAT, f"{value:.{_RELIABLE_DIGIT_COUNT}g}")
    if decimal.significant_digit_count > MAX_SHORT_DIGIT_COUNT:
        return "0" if value < _MAX_ROUND_OFF else _find_exact_text(value)
    fraction = Fraction(decimal.text)
    is_fraction = prefers_fraction and fraction.denominator <= _MAX_DENOMINATOR
    return str(fraction) if is_fraction else decimal.text


def simplify_entries(answer: NodeArray) -> NodeArray:
    """Return `answer` without the zeros, ones and double signs that substitution leaves."""
    return _transform_entries(answer, _simplify_node)


def _transform_entries(answer: NodeArray, transform: Callable[[Node], Node]) -> NodeArray:
    """Return `answer` with `transform` applied to each node, from the leaves up."""

    def transform_tree(node: Node) -> Node:
        return transform(Node(node.kind, node.text, tuple(map(transform_tree, node.operands))))

    return np.array([transform_tree(entry) for entry in answer.flat], object).reshape(answer.shape)


@lru_cache(maxsize=1024)
def _find_exact_text(value: float) -> str:
    """Return the positive `value` as a fraction, a root, a multiple of pi or a surd, or else ""."""
    if not 1e-6 < value < 1e8:
        return ""
    if fraction := _find_fraction(value):
        return str(fraction)
    if square := _find_fraction(value**2):
        factor, radicand = _split_square_factor(square.numerator * square.denominator)
        return _format_multiple(Fraction(factor, square.denominator), f"sqrt({radicand})")
    if (ratio := _find_fraction(value / math.pi)) and ratio.denominator <= 360:
        return _format_multiple(ratio, "pi")
    return _find_surd_text(value)


def _find_fraction(value: float) -> Fraction | None:
    fraction = Fraction(value).limit_denominator(_MAX_DENOMINATOR)
    is_small = fraction.numerator * fraction.denominator <= _MAX_FRACTION_SIZE
    return fraction if is_small and abs(fraction - value) <= _RELATIVE_TOLERANCE * value else None


def _find_surd_text(value: float) -> str:
    """Return `value` as a root of a quadratic with small integer coefficients, or else ""."""
    limit = _MAX_QUADRATIC_COEFFICIENT
    leading, linear = np.mgrid[1 : limit + 1, -4 * limit : 4 * limit + 1]
    constants = -(leading * value + linear) * value
    residuals = np.abs(constants - constants.round())
    is_root = residuals <= _RELATIVE_TOLERANCE * value * np.abs(2 * leading * value + linear)
    if value > limit or not is_root.any():
        return ""
    a, b, c = (round(array[is_root][0]) for array in (leading, linear, constants))
    factor, radicand = _split_square_factor(b * b - 4 * a * c)
    divisor = math.gcd(b, factor, 2 * a)
    root = _format_multiple(Fraction(factor // divisor), f"sqrt({radicand})")
    text = f"{-b // divisor} {'+' if 2 * a * value + b > 0 else '-'} {root}"
    return text if divisor == 2 * a else f"({text})/{2 * a // divisor}"


def _split_square_factor(number: int) -> tuple[int, int]:
    """Return the largest `factor`, and the `radicand`, with `number == factor**2 * radicand`."""
    factor = max(root for root in range(1, math.isqrt(number) + 1) if number % root**2 == 0)
    return factor, number // factor**2


def _format_multiple(ratio: Fraction, unit: str) -> str:
    text = unit if ratio.numerator == 1 else f"{ratio.numerator}*{unit}"
    return text if ratio.denominator == 1 else f"{text}/{ratio.denominator}"


def _simplify_node(node: Node) -> Node:
    """Return `node`, whose operands are simplified, with any sign in front and no neutral term."""
    if node.kind is NodeKind.NEGATE:
        return _negate_node(node.operands[0])
    if len(node.operands) != 2 or node.kind is NodeKind.CALL:
        return node
    left, right = node.operands
    if node.kind is NodeKind.POWER:
        return {"0": create_integer(1), "1": left}.get(right.text, node)
    if node.kind in (NodeKind.ADD, NodeKind.SUBTRACT):
        term = right if node.kind is NodeKind.ADD else _negate_node(right)
        if "0" in (left.text, term.text):
            return term if left.text == "0" else left
        kind = NodeKind.SUBTRACT if term.kind is NodeKind.NEGATE else NodeKind.ADD
        return create_operation(kind, left, term.strip_sign())
    magnitude = _simplify_product(node.kind, left.strip_sign(), right.strip_sign())
    is_negative = (left.kind is NodeKind.NEGATE) != (right.kind is NodeKind.NEGATE)
    return _negate_node(magnitude) if is_negative else magnitude


def _simplify_product(kind: NodeKind, left: Node, right: Node) -> Node:
    """Return the product or quotient, by `kind`, of `left` and `right`, which have no sign."""
    if kind is NodeKind.MULTIPLY and (left.text == "1" or right.text == "0"):
        return right
    if left.text == "0" or right.text == "1":
        return left
    if kind is NodeKind.DIVIDE and left.text.isdigit() and right.text.isdigit() and int(right.text):
        numerator, denominator = Fraction(int(left.text), int(right.text)).as_integer_ratio()
        left, right = create_integer(numerator), create_integer(denominator)
        if denominator == 1:
            return left
    return create_operation(kind, left, right)


def _negate_node(node: Node) -> Node:
    if node.kind is NodeKind.NEGATE or node.text == "0":
        return node.strip_sign()
    return create_operation(NodeKind.NEGATE, node)
