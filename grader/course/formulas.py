"""Evaluate a formula under `vary` or in a placeholder, with the same value in every run."""

import ast
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from grader.engine.judge.values import evaluate_expression, to_array
from grader.engine.mathematics.exact import format_exact_tex
from grader.util.yaml_file import suggest_choice

RNG_NAME = "rng"
_UNREPEATABLE_NAMES = ("__import__", "eval", "exec", "hash", "id", "open")
_SEEDABLE_NAMES = ("default_rng", "RandomState")
_ROUND_OFF_RATIO = 1e-11
_MAX_DELIBERATE_DIGIT_COUNT = 6  # round-off has more significant digits than this
_NON_CANCELLING_FUNCTIONS = ("abs", "exp", "finfo", "float", "latex", "sqrt")


class SeededGenerator(np.random.RandomState):
    """A `RandomState`, whose streams numpy keeps fixed, with a `Generator`'s `integers` added."""

    def integers(self, low: Any, high: Any = None, size: Any = None, endpoint: bool = False) -> Any:
        """Return `size` integers from `low` to `high`, which is included only with `endpoint`."""
        if high is None:
            low, high = 0, low
        return self.randint(low, np.add(high, endpoint), size)


def evaluate_formula(
    formula: str, parameters: Mapping[str, Any], rng: SeededGenerator | None = None
) -> Any:
    """Return the value of `formula` on `parameters` and `rng`, as plain data without round-off.

    Raise ValueError if it fails, or if it could give another value in another run.
    """
    namespace: dict[str, Any] = {RNG_NAME: rng} if rng else {}
    for word in re.findall(r"\w+", formula):
        if word in parameters:
            namespace[word] = _convert_numeric_list(parameters[word])
    try:
        nodes = _parse_nodes(formula)
        _check_repeatable(nodes, namespace)
        clean = _create_round_off_filter(nodes, namespace)
        namespace.setdefault("latex", lambda matrix: _format_latex_matrix(clean(matrix)))
        namespace.setdefault(
            "exact", lambda value, names="": format_exact_tex(value, re.findall(r"\w+", names))
        )
        with np.errstate(all="ignore"):
            return clean(evaluate_expression(formula, namespace))
    except NameError as error:
        raise ValueError(_describe_unknown_name(error.name or formula, parameters)) from None
    except Exception as error:
        raise ValueError(f"`{formula}` fails: {type(error).__name__}: {error}.") from None


def format_for_prose(value: Any) -> str:
    """Format `value` for reading: 0.1 + 0.2 is "0.3", 2.0 is "2", and a list is "(1, 2)"."""
    if isinstance(value, list):
        return f"({', '.join(map(format_for_prose, value))})"
    if isinstance(value, float):
        return f"{value + 0.0:.12g}"  # adding 0.0 turns -0.0 into 0.0
    return str(value)


@lru_cache(maxsize=4096)  # verifying a practice bank evaluates each formula 200 times
def _parse_nodes(formula: str) -> list[ast.AST]:
    """Return the names, constants and operations of `formula`, each before its descendants."""
    nodes = ast.walk(ast.parse(formula.strip(), mode="eval"))
    return [node for node in nodes if not isinstance(node, ast.expr_context)]


def _describe_unknown_name(name: str, parameters: Mapping[str, Any]) -> str:
    """Return the message for a formula that uses `name`, which is not among `parameters`."""
    if name == RNG_NAME:
        return "`rng` can be used only under `vary`. Draw the number there, and use its name here."
    advice = suggest_choice(name, parameters) if parameters else "Add it under `vary`."
    return f"`{name}` is not one of the numbers that vary. {advice}"


def _check_repeatable(nodes: list[ast.AST], namespace: Mapping[str, Any]) -> None:
    """Raise ValueError if `nodes` use unseeded randomness, or a built-in that varies by run."""
    seeded_modules = set[ast.AST]()
    for node in nodes:  # a call comes before its descendants
        match node:
            case ast.Call(ast.Attribute(module, name), arguments, keywords):
                seeds = [*arguments, *(keyword.value for keyword in keywords)]
                if name in _SEEDABLE_NAMES and seeds and ast.unparse(seeds[0]) != "None":
                    seeded_modules.add(module)
            case ast.Attribute(ast.Name("np"), "random") if node not in seeded_modules:
                raise ValueError(
                    "`np.random` draws other numbers in each run, so the key would not match the "
                    "kit. Under `vary`, use the seeded `rng` in its place, as in rng.integers(1, 9)"
                )
            case ast.Name(name) if name in _UNREPEATABLE_NAMES and name not in namespace:
                raise ValueError(f"`{name}` may give another value in each run")


def _create_round_off_filter(
    nodes: list[ast.AST], namespace: Mapping[str, Any]
) -> Callable[[Any], Any]:
    """Return a function that makes a formula's value plain data, with 0 in place of round-off.

    The formula has `nodes`, and uses the values in `namespace`. An entry is round-off if terms can
    cancel, and it is negligible beside the other entries or the formula's smallest operand.
    """
    if not any(map(_can_cancel, nodes)):
        return _convert_to_plain
    constants = [node.value for node in nodes if isinstance(node, ast.Constant)]
    arrays = [to_array(operand) for operand in (*constants, *namespace.values())]
    magnitudes = [np.abs(array).max(initial=0) for array in arrays if array is not None]
    operand_scale = min(filter(None, magnitudes), default=1)

    def clean(value: Any) -> Any:
        plain = _convert_to_plain(value)
        array = to_array(plain)
        scale = max(operand_scale, 0 if array is None else np.abs(array).max(initial=0))
        return _zero_small_entries(plain, _ROUND_OFF_RATIO * scale)

    return clean


def _can_cancel(node: ast.AST) -> bool:
    """Return whether `node` is a sum, or a call that may contain one."""
    if isinstance(node, ast.Call):
        return ast.unparse(node.func).rpartition(".")[2] not in _NON_CANCELLING_FUNCTIONS
    return isinstance(node, ast.Add | ast.Sub | ast.MatMult)


def _zero_small_entries(value: Any, threshold: float) -> Any:
    """Return `value` with 0.0 for each float below `threshold` that is not a short decimal."""
    if isinstance(value, list):
        return [_zero_small_entries(item, threshold) for item in value]
    if not isinstance(value, float) or abs(value) >= threshold:
        return value
    is_short = float(f"{value:.12g}") == float(f"{value:.{_MAX_DELIBERATE_DIGIT_COUNT}g}")
    return value if is_short else 0.0


def _convert_numeric_list(value: Any) -> Any:
    """Return `value` as an array if it is a rectangular list of numbers, and else unchanged."""
    if not isinstance(value, list):
        return value
    try:
        array = np.array(value)
    except ValueError:  # rows of different lengths
        return value
    return array if array.dtype.kind in "biuf" else value


def _convert_to_plain(value: Any) -> Any:
    """Return `value` as finite numbers, strings and lists. Raise TypeError or ValueError if not."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_convert_to_plain(item) for item in value]
    if not isinstance(value, int | float | str):
        raise TypeError("it must give a number, text, or a list of them")
    if isinstance(value, float) and not np.isfinite(value):
        raise ValueError("it gives NaN or infinity")
    return value


def _format_latex_matrix(matrix: Any) -> str:
    """Return `matrix` as a LaTeX bmatrix. A vector becomes a column."""
    rows = np.reshape(matrix, (len(matrix), -1)).tolist()
    body = r" \\ ".join(" & ".join(map(format_for_prose, row)) for row in rows)
    return rf"\begin{{bmatrix}} {body} \end{{bmatrix}}"
