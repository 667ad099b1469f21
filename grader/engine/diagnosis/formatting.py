"""Format values and word lists for feedback."""

import re
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from grader.model.values import CallableInput, OpaqueValue, RngInput, count_entries
from grader.util.text import sanitize_line

_MAX_ENTRY_COUNT = 64
_MAX_LINE_WIDTH = 64
_MAX_SOURCE_LINE_WIDTH = 96
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth")
_TYPE_DESCRIPTIONS = {
    list: "a list",
    tuple: "a tuple",
    dict: "a dict",
    set: "a set",
    str: "text",
    bool: "True or False",
    type(None): "None",
}


def format_value(value: Any, digits: int = 4) -> str:
    """Return `value` as text to read, with `digits` significant digits and arrays as lists."""
    if isinstance(value, np.ndarray):
        if not 0 < value.size <= _MAX_ENTRY_COUNT:
            return f"an array of shape {value.shape}"
        if value.dtype.kind in "fc" and digits < 9:
            value = _remove_round_off(value)
        return format_value(value.tolist(), digits)
    if isinstance(value, float):
        text = f"{value + 0.0:.{digits}g}"  # Adding 0.0 turns -0.0 into 0.0.
        return f"{text}.0" if text.lstrip("-").isdigit() else text
    if isinstance(value, complex):
        return f"{value.real + 0.0:.{digits}g}{value.imag + 0.0:+.{digits}g}j"
    if isinstance(value, OpaqueValue):
        return value.description
    text = _format_container(value, lambda item: format_value(item, digits), _MAX_ENTRY_COUNT)
    return text or sanitize_line(repr(value), 200)


def format_source(value: Any) -> str:
    """Return a Python expression that evaluates exactly to the input `value`."""
    if isinstance(value, CallableInput):
        return value.source
    if isinstance(value, RngInput):
        return f"np.random.default_rng({value.seed})"
    if isinstance(value, np.ndarray):
        if not value.size:
            dtype = ", int" if value.dtype.kind == "i" else ""
            return f"np.zeros({value.shape}{dtype})"
        return f"np.array({format_source(value.tolist())})"
    return _format_container(value, format_source, count_entries(value)) or repr(value)


def format_assignment(name: str, value: Any) -> list[str]:
    """Return the lines of `name = value`. A long matrix gets a line for each row."""
    lines = _wrap_rows(f"{name} = ", format_source(value), margin="")
    return [piece for line in lines for piece in _wrap_numbers(line)]


def format_comment(label: str, text: str) -> list[str]:
    """Return the comment lines for the formatted value `text`, after `label`, which has the `#`."""
    return _wrap_rows(f"{label} ", text, margin="#")


def format_value_pair(actual: Any, expected: Any) -> tuple[str, str]:
    """Return `actual` and `expected` as text, with enough digits to tell them apart.

    Of two large arrays, only the entry that differs most is given.
    """
    if _is_large_array(actual) and _is_large_array(expected) and actual.shape == expected.shape:
        errors = np.nan_to_num(np.abs(actual * 1.0 - expected), nan=np.inf)
        index = tuple(map(int, np.unravel_index(errors.argmax(), actual.shape)))
        actual_text, expected_text = format_value_pair(actual[index].item(), expected[index].item())
        return f"{actual_text} at index {list(index)}", f"{expected_text} at index {list(index)}"
    for digits in (4, 9, 17):
        actual_text, expected_text = format_value(actual, digits), format_value(expected, digits)
        if actual_text != expected_text:
            return actual_text, expected_text
    return format_value(actual), format_value(expected)


def describe_type(value: Any) -> str:
    """Return a noun phrase for the type of `value`, such as "a vector of shape (3,)"."""
    if isinstance(value, np.ndarray) and value.ndim:
        prefix = "complex numbers in " if value.dtype.kind == "c" else ""
        noun = "a vector" if value.ndim == 1 else "an array"
        return f"{prefix}{noun} of shape {value.shape}"
    if isinstance(value, OpaqueValue):
        return value.description
    if type(value) in _TYPE_DESCRIPTIONS:
        return _TYPE_DESCRIPTIONS[type(value)]
    return "a complex number" if np.iscomplexobj(value) else "a single number"


def join_words(words: Sequence[str], conjunction: str = "and") -> str:
    """Return `words` joined by commas, with `conjunction` before the last: "a, b and c"."""
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}"


def format_ordinal(index: int) -> str:
    """Return the ordinal for the zero-based `index`, or "last" if it is negative."""
    if index < 0:
        return "last"
    return _ORDINALS[index] if index < len(_ORDINALS) else f"{index + 1}th"


def capitalize_first(text: str) -> str:
    """Return `text` with its first character in upper case, and the rest unchanged."""
    return text[:1].upper() + text[1:]


def _is_large_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.size > _MAX_ENTRY_COUNT


def _remove_round_off(array: Any) -> Any:
    """Return `array` with 0 for entries such as 1e-17 that are negligible beside its largest."""
    threshold = 1e-13 * np.abs(array[np.isfinite(array)]).max(initial=0)
    real = np.where(np.abs(array.real) < threshold, 0, array.real)
    if array.dtype.kind != "c":
        return real
    return real + 1j * np.where(np.abs(array.imag) < threshold, 0, array.imag)


def _format_container(value: Any, format_item: Callable[[Any], str], max_item_count: int) -> str:
    """Return the literal for `value`, with `format_item` applied to `max_item_count` items at most.

    Return "" if `value` is not a container or is an empty set, which has no literal.
    """
    if not isinstance(value, list | tuple | set | dict) or (isinstance(value, set) and not value):
        return ""
    if isinstance(value, dict):
        items = list(value.items())[:max_item_count]
        texts = [f"{format_item(key)}: {format_item(item)}" for key, item in items]
    else:
        texts = [format_item(item) for item in list(value)[:max_item_count]]
    if isinstance(value, set):
        texts.sort()
    if len(value) > max_item_count:
        texts.append("...")
    contents = ", ".join(texts)
    if isinstance(value, tuple):
        return f"({contents},)" if len(value) == 1 else f"({contents})"
    literal = f"[{contents}]" if isinstance(value, list) else f"{{{contents}}}"
    return literal[: 100 * max_item_count + 2000]


def _wrap_numbers(line: str) -> list[str]:
    """Return the source `line` in pieces of readable length, if it is a long list of numbers."""
    if "[" not in line or re.search("['\"]|lambda", line):
        return [line]
    indent = " " * (line.index("[") + 1)
    return textwrap.wrap(
        line,
        _MAX_SOURCE_LINE_WIDTH,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _wrap_rows(prefix: str, text: str, margin: str) -> list[str]:
    """Return the lines of `prefix` and `text`, with the rows aligned if `text` is a long matrix.

    Continuation lines start with `margin`.
    """
    matrix_start = text.find("[[")
    has_strings = "'" in text or '"' in text
    if len(text) <= _MAX_LINE_WIDTH or not 0 <= matrix_start < 10 or has_strings:
        return [prefix + text]
    first_entry_column = len(text) - len(text[matrix_start:].lstrip("["))
    for bracket_count in range(first_entry_column - matrix_start - 1, 0, -1):
        indent = margin.ljust(len(prefix) + first_entry_column - bracket_count)
        brackets = "]" * bracket_count
        text = text.replace(f"{brackets}, [", f"{brackets},\n{indent}[")
    return (prefix + text).split("\n")
