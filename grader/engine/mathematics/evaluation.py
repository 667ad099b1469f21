"""Evaluate a formula at many points at once, with a bound on the rounding error of each value.

A function of a real variable stays real, and is NaN outside its domain. A constant may leave the
reals, as `sqrt(-4)` does. Overflow and total cancellation give an infinite error, not a NaN, so
that "unknown here" is never mistaken for "undefined here".
"""

from collections.abc import Callable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from grader.engine.mathematics.syntax import Node, NodeKind

_ROUNDING_ERROR = 1e-15  # relative, for one operation: a few units in the last place
_UNDERFLOW_ERROR = 1e-300
_MAX_ARGUMENT_ERROR = 0.01  # beyond this, a function's values at the two ends bound nothing
_MIN_ROUNDED_DECIMAL_COUNT = 6  # a shorter decimal is taken at its exact value
_MIN_ROUNDED_DIGIT_COUNT = 4
_MAX_ROOT_DEGREE = 99
_CONSTANTS = {"pi": np.pi, "e": np.e, "i": 1j, "j": 1j}
_UNARY_FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    name: getattr(np, name)
    for name in (
        *("sqrt", "exp", "log", "log2", "log10", "abs", "sin", "cos", "tan", "sinh", "cosh"),
        *("tanh", "arcsin", "arccos", "arctan", "arcsinh", "arccosh", "arctanh"),
    )
} | {
    "cbrt": lambda value: _raise_to_power(value, np.float64(1 / 3)),
    "sign": lambda value: np.where(value == 0, 0, value / np.abs(value)),
}
_RECIPROCALS = {
    "sec": "cos",
    "csc": "sin",
    "cot": "tan",
    "sech": "cosh",
    "csch": "sinh",
    "coth": "tanh",
}
_EXTREMA = {"max": np.maximum, "min": np.minimum}
FUNCTION_NAMES = (*_UNARY_FUNCTIONS, *_RECIPROCALS, *_EXTREMA)


class Estimate(NamedTuple):
    """A numpy scalar or array, and the bound on its absolute error."""

    value: Any
    error: Any


def evaluate_formula(
    node: Node, points: Mapping[str, Any], allows_rounding: bool = False
) -> Estimate:
    """Return the estimate of `node`, whose variables have the values in `points`.

    With `allows_rounding`, a decimal of six or more places stands for all that rounds to it.
    """

    def evaluate_node(node: Node) -> Estimate:
        if node.is_literal:
            return _evaluate_literal(node, allows_rounding)
        if node.kind is NodeKind.VARIABLE:
            return Estimate(points[node.text], 0.0)
        if node.kind is NodeKind.CONSTANT:
            return Estimate(np.array(_CONSTANTS[node.text])[()], _ROUNDING_ERROR)
        operands = list(map(evaluate_node, node.operands))
        if node.kind is NodeKind.NEGATE:  # 0 - x has no negative zero to cross a branch cut
            return Estimate(0 - operands[0].value, operands[0].error)
        return _finish_operation(_apply_operator(node, *operands), operands)

    with np.errstate(all="ignore"):
        return evaluate_node(node)


def _evaluate_literal(node: Node, allows_rounding: bool) -> Estimate:
    value = np.float64(node.text)
    if np.isinf(value):
        return Estimate(np.float64(1), np.inf)
    error = 0.0 if value.is_integer() and value < 2**53 else _ROUNDING_ERROR * value
    if allows_rounding and node.significant_digit_count >= _MIN_ROUNDED_DIGIT_COUNT:
        last_digit_exponent = int(Decimal(node.text).as_tuple().exponent)
        if -last_digit_exponent >= _MIN_ROUNDED_DECIMAL_COUNT:
            error += 10.0**last_digit_exponent / 2
    return Estimate(value, error)


def _finish_operation(result: Estimate, operands: list[Estimate]) -> Estimate:
    """Return `result` with its own rounding error. It is undefined wherever `operands` are.

    An unknown value becomes 1 with an infinite error, which every operation then propagates.
    """
    value, error = result
    is_undefined = np.isnan(value) & ~np.isinf(error)
    is_unknown = ~np.isfinite(value) | ~np.isfinite(error)
    for operand in operands:
        is_undefined |= np.isnan(operand.value)
    error = error + _ROUNDING_ERROR * np.abs(value)
    if np.iscomplexobj(value):
        # Round-off must not decide the side of a branch cut.
        value = np.where(np.abs(value.imag) <= error, value.real, value)
        value = value if value.ndim or value.imag else value.real
    value = np.where(is_undefined, np.nan, np.where(is_unknown, 1.0, value))
    return Estimate(value[()], np.where(is_undefined, 0.0, np.where(is_unknown, np.inf, error))[()])


def _apply_operator(node: Node, left: Estimate, right: Estimate | None = None) -> Estimate:
    """Return the operator or function of `node` on `left` and `right`, with their errors."""
    if right is None:
        if node.text in _RECIPROCALS:
            divisor = _finish_operation(_apply_function(_RECIPROCALS[node.text], left), [left])
            return _divide(Estimate(1.0, 0.0), divisor)
        return _apply_function(node.text, left)
    match node.kind:
        case NodeKind.ADD:
            return Estimate(left.value + right.value, left.error + right.error)
        case NodeKind.SUBTRACT:
            return Estimate(left.value - right.value, left.error + right.error)
        case NodeKind.MULTIPLY:
            error = abs(left.value) * right.error + (abs(right.value) + right.error) * left.error
            underflow = _UNDERFLOW_ERROR * ((left.value != 0) & (right.value != 0))
            return Estimate(left.value * right.value, error + underflow)
        case NodeKind.DIVIDE:
            return _divide(left, right)
        case NodeKind.POWER:
            return _apply_power(left, right)
    is_real = np.isreal(left.value) & np.isreal(right.value)
    extremum = np.where(is_real, _EXTREMA[node.text](left.value.real, right.value.real), np.nan)
    return Estimate(extremum, np.maximum(left.error, right.error))


def _divide(dividend: Estimate, divisor: Estimate) -> Estimate:
    value = dividend.value / divisor.value
    min_divisor = abs(divisor.value) - divisor.error
    error = (dividend.error + abs(value) * divisor.error) / min_divisor
    error += _UNDERFLOW_ERROR * (dividend.value != 0)
    return Estimate(value, np.where(min_divisor > 0, error, np.inf))


def _apply_function(name: str, argument: Estimate) -> Estimate:
    value, error = _propagate_error(_UNARY_FUNCTIONS[name], argument)
    is_periodic = name in ("sin", "cos", "tan")
    max_error = _MAX_ARGUMENT_ERROR * (1 if is_periodic else np.maximum(1, abs(argument.value)))
    return Estimate(value, np.where(argument.error > max_error, np.inf, error))


def _apply_power(base: Estimate, exponent: Estimate) -> Estimate:
    value, error = _propagate_error(lambda value: _raise_to_power(value, exponent.value), base)
    log_magnitude = np.abs(np.log(np.where(base.value == 0, 1, base.value) + 0j))
    error = error + abs(value) * np.expm1(log_magnitude * exponent.error)
    is_near_pole = (exponent.value.real < 0) & (abs(base.value) <= base.error)
    return Estimate(value, np.where(is_near_pole, np.inf, error))


def _propagate_error(function: Callable[[Any], Any], argument: Estimate) -> Estimate:
    """Return `function` of `argument`, with the most that the error of `argument` changes it."""
    results = []
    for offset in (0.0, -argument.error, argument.error):
        shifted = argument.value + offset
        result = function(shifted)
        if np.ndim(result) == 0 and np.isnan(result):
            result = function(shifted + 0j)
        results.append(result)
    value, lower, upper = results
    error = np.maximum(abs(lower - value), abs(upper - value))
    is_outside_domain = np.isnan(value) & np.isnan(lower) & np.isnan(upper)
    is_outside_domain &= not np.iscomplexobj(value)  # a complex NaN is an overflow
    error = np.where(np.isnan(error) & ~is_outside_domain, np.inf, error)
    return Estimate(value, error + _UNDERFLOW_ERROR * (argument.value != 0))


def _raise_to_power(base: Any, exponent: Any) -> Any:
    """Return `base` to the power `exponent`. An odd root of a negative number is real."""
    is_real = not (np.iscomplexobj(base) or np.iscomplexobj(exponent))
    if is_real and np.ndim(exponent) == 0 and np.isfinite(exponent):
        ratio = Fraction(float(exponent)).limit_denominator(_MAX_ROOT_DEGREE)
        if ratio.denominator % 2 and abs(float(ratio) - exponent) < 1e-13:
            magnitude = np.abs(base) ** exponent
            return np.copysign(magnitude, base) if ratio.numerator % 2 else magnitude
    return np.power(base, exponent)
