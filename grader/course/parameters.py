"""Draw the parameters that vary by version, and substitute them into specs and solutions."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from grader.course.formulas import RNG_NAME, SeededGenerator, evaluate_formula, format_for_prose
from grader.course.signature import find_expression_names
from grader.course.specs import Vary
from grader.util.yaml_file import KeyPath, YamlFile
from grader.util.yaml_text import is_free_text_key

Parameters = dict[str, Any]  # plain data, by name
Item = TypeVar("Item")

REQUIRE_KEY = "require"
_PLACEHOLDER = re.compile(r"<<((?:[^<>\n]|[<>](?![<>]))+)>>")
_PYTHON_PARAMETER = re.compile(r"(?<![\w.])varied\.(\w+)")
_SIGN_SUFFIX = ":+"
# The sampler relaxes its constraints as attempts fail: first that each value is a least used one,
# then that the combination is new.
_BALANCED_ATTEMPT_COUNT = 20
_UNIQUE_ATTEMPT_COUNT = 200
_MAX_ATTEMPT_COUNT = 2000


def shuffle_with_seed(seed: str, items: Sequence[Item]) -> list[Item]:
    """Return `items` in an order that depends only on `seed`, on every machine and Python."""
    indices = sorted(range(len(items)), key=lambda index: _hash_seed(f"{seed}/{index}"))
    return [items[index] for index in indices]


class ParameterSampler:
    """Draws the `vary` block of `file` for successive versions, repeating values least often."""

    def __init__(self, file: YamlFile, vary: Vary, seed: str) -> None:
        self._file = file
        self._vary = vary
        self._seed = seed
        self._choices = {name: values for name, values in vary.items() if isinstance(values, list)}
        self._random_names = [
            name
            for name, formula in vary.items()
            if isinstance(formula, str)
            and RNG_NAME in find_expression_names(formula)
            and RNG_NAME not in vary
        ]
        self._use_counts = Counter[tuple[str, int]]()  # by parameter name and index of the value
        self._used_combinations = set[str]()
        self._version_count = 0

    def draw_next(self, shared_parameters: Parameters) -> tuple[Parameters, Parameters]:
        """Return the next version's parameters, and the draws that identify it.

        The first includes `shared_parameters`. The second has the values that were chosen from
        lists or drawn with `rng`. Raise SpecError if no draw satisfies `require`.
        """
        self._version_count += 1
        for attempt in range(_MAX_ATTEMPT_COUNT if self._choices or self._random_names else 1):
            indices = {name: self._choose_index(name, attempt) for name in self._choices}
            must_be_new = attempt < _UNIQUE_ATTEMPT_COUNT and bool(indices or self._random_names)
            if must_be_new and repr([indices, {}]) in self._used_combinations:
                continue  # this needs no formula to be evaluated
            chosen = {name: self._choices[name][index] for name, index in indices.items()}
            parameters = self._derive_parameters(shared_parameters, chosen, attempt)
            if parameters is None:
                continue
            drawn = {name: _round_draw(parameters.get(name)) for name in self._random_names}
            combination = repr([indices, drawn])
            if not (must_be_new and combination in self._used_combinations):
                self._use_counts.update(indices.items())
                self._used_combinations.add(combination)
                return parameters, chosen | drawn
        message = "No draw of these numbers met `require`. Loosen it, or give more values."
        raise self._file.create_error(("vary", REQUIRE_KEY), message)

    def _create_rng(self, name: str, attempt: int) -> SeededGenerator | None:
        """Return the generator for the formula `name` in `attempt`, or None if it uses none."""
        if name not in self._random_names:
            return None
        seed = _hash_seed(f"{self._seed}/{name}/{self._version_count}/{attempt}")
        return SeededGenerator(divmod(seed, 2**32))

    def _choose_index(self, name: str, attempt: int) -> int:
        """Return an index into the values of `name`: a least used one if `attempt` is early."""
        indices = list(range(len(self._choices[name])))
        if attempt < _BALANCED_ATTEMPT_COUNT:
            min_use_count = min(self._use_counts[name, index] for index in indices)
            indices = [index for index in indices if self._use_counts[name, index] == min_use_count]
        random_number = _hash_seed(f"{self._seed}/{name}/{self._version_count}/{attempt}")
        return indices[random_number % len(indices)]

    def _derive_parameters(
        self, shared_parameters: Parameters, chosen: Parameters, attempt: int
    ) -> Parameters | None:
        """Return `shared_parameters`, `chosen` and the derived values, or None if `require` fails.

        Definitions are evaluated in file order, so that `require` guards those below it.
        """
        parameters = shared_parameters | chosen
        for name, definition in self._vary.items():
            if isinstance(definition, str):
                rng = self._create_rng(name, attempt)
                try:
                    value = evaluate_formula(definition, parameters, rng)
                except ValueError as error:
                    raise self._file.create_error(("vary", name), str(error)) from None
            else:
                value = chosen.get(name, definition)
            if name != REQUIRE_KEY:
                parameters[name] = value
            elif not np.all(value):
                return None
        return parameters


def substitute_parameters(
    data: Any,
    parameters: Parameters,
    key_path: KeyPath = (),
    create_error: Callable[[KeyPath, str], Exception] = lambda _, message: ValueError(message),
) -> Any:
    """Return the YAML `data`, which is at `key_path`, with each `<<placeholder>>` evaluated.

    Outside prose, a placeholder that is a whole string becomes its value, and one within a string
    becomes a Python literal. Raise the result of `create_error` if one fails on `parameters`.
    """
    if isinstance(data, dict):
        return {
            key: substitute_parameters(value, parameters, (*key_path, key), create_error)
            for key, value in data.items()
        }
    if isinstance(data, list):
        return [
            substitute_parameters(item, parameters, (*key_path, index), create_error)
            for index, item in enumerate(data)
        ]
    if not isinstance(data, str) or "<<" not in data:
        return data
    try:
        if is_free_text_key(key_path):
            return substitute_in_prose(data, parameters)
        if whole_match := _PLACEHOLDER.fullmatch(data.strip()):
            return evaluate_formula(whole_match[1], parameters)
        return _PLACEHOLDER.sub(
            lambda match: _format_literal(evaluate_formula(match[1], parameters)), data
        )
    except ValueError as error:
        raise create_error(key_path, str(error)) from None


def substitute_in_prose(text: str, parameters: Parameters) -> str:
    """Return `text` with each placeholder evaluated on `parameters` and formatted for reading.

    `<<a:+>>` gives a sign and a magnitude, such as "- 3". Raise ValueError if a placeholder fails.
    """

    def format_placeholder(match: re.Match[str]) -> str:
        formula = match[1].strip()
        value = evaluate_formula(formula.removesuffix(_SIGN_SUFFIX), parameters)
        if not formula.endswith(_SIGN_SUFFIX):
            return format_for_prose(value)
        if not isinstance(value, int | float):
            raise ValueError(f"`{_SIGN_SUFFIX}` is for a single number, unlike <<{formula}>>.")
        return f"{'-' if value < 0 else '+'} {format_for_prose(abs(value))}"

    return _PLACEHOLDER.sub(format_placeholder, text)


def substitute_in_python(source: str, parameters: Parameters) -> str:
    """Return `source` with a literal from `parameters` for each `varied.name`, on the same line."""

    def format_reference(match: re.Match[str]) -> str:
        name = match[1]
        return _format_literal(parameters[name]) if name in parameters else match[0]

    return _PYTHON_PARAMETER.sub(format_reference, source)


def find_placeholders(data: Any, key_path: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    """Yield the key path and text of each string in the YAML `data` that has a placeholder."""
    if isinstance(data, dict | list):
        children = data.items() if isinstance(data, dict) else enumerate(data)
        for key, child in children:
            yield from find_placeholders(child, (*key_path, key))
    elif isinstance(data, str) and _PLACEHOLDER.search(data):
        yield key_path, data


def extract_formulas(text: str) -> list[str]:
    """Return the Python expression inside each placeholder in `text`."""
    return [formula.strip().removesuffix(_SIGN_SUFFIX) for formula in _PLACEHOLDER.findall(text)]


def uses_parameters(source: str) -> bool:
    """Return whether the Python `source` contains a `varied.name`."""
    return bool(_PYTHON_PARAMETER.search(source))


def _format_literal(value: Any) -> str:
    """Return `value` as Python source, in parentheses if negative, since -3 ** 2 is -9."""
    return f"({value!r})" if isinstance(value, int | float) and value < 0 else repr(value)


def _round_draw(value: Any) -> Any:
    """Return `value` with its floats cut to six digits, which are the same on every machine."""
    if isinstance(value, list):
        return list(map(_round_draw, value))
    return f"{value + 0.0:.6g}" if isinstance(value, float) else value


def _hash_seed(seed: str) -> int:
    """Return a pseudorandom 64-bit integer that depends only on `seed`."""
    return int.from_bytes(hashlib.sha256(seed.encode(errors="replace")).digest()[:8], "big")
