"""A YAML file that knows the line of each value, and has none of YAML 1.1's implicit types.

`1e-8` is a number, and `no` and `007` are strings. Duplicate keys, aliases and tags are errors, as
is free text of which YAML would drop a part.
"""

import math
import re
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import msgspec.inspect
import yaml

from grader.errors import SpecError
from grader.util.yaml_builder import KeyPath, YamlBuilder, YamlValueError
from grader.util.yaml_text import BACKSLASH_FIX, YamlSource, is_free_text_key

__all__ = ["KeyPath", "YamlFile", "suggest_choice"]

MAX_BYTES = 2**20
MAX_DEPTH = 20
_MAX_NUMBER_LENGTH = 99
_NUMBER = re.compile(r"[-+]?(?!0\d)(\d+(?:\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_KEYWORD_VALUES = {"": None, "~": None, "null": None, "true": True, "false": False}
# msgspec's names of types, and those that error messages use in their place.
_TYPE_NAMES = {
    "object": "mapping",
    "array": "list",
    "str": "text",
    "float": "number",
    "null": "nothing",
}
_FIXES_BY_MESSAGE_FRAGMENT = {
    "got `nothing": " Give it a value.",
    "Expected `text": " Put it in quotes.",
    "Expected `list": " Put it in square brackets.",
    "`number`, got `text": " Write it in digits, with a point for decimals, as in 1.5.",
}

Model = TypeVar("Model")


class YamlFile:
    """The file at `path`, parsed into `data`. Raises SpecError, naming the line, if invalid."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._line_numbers: dict[KeyPath, int] = {}
        try:
            if path.stat().st_size > MAX_BYTES:
                raise self.create_error((), "This file is larger than the limit of 1 MiB.")
            self.raw_bytes = path.read_bytes()
            builder = _StrictBuilder(self.raw_bytes, self._line_numbers)
            documents = builder.build_documents()
        except OSError as error:
            raise SpecError(f"{path}: This file cannot be read: {error.strerror}.") from None
        except yaml.YAMLError as error:
            raise self._create_syntax_error(error) from None
        except YamlValueError as error:
            raise self.create_error(error.key_path, str(error)) from None
        if len(documents) > 1:
            message = "A spec is one YAML document. Write one, with no `---` inside it."
            raise self.create_error((), message)
        self._valueless_flow_keys = builder.valueless_flow_keys
        self.data = documents[0] if documents else {}

    def create_error(self, key_path: KeyPath, message: str) -> SpecError:
        """Return an error with `message`, at the line of `key_path` or of its nearest ancestor."""
        while key_path and key_path not in self._line_numbers:
            key_path = key_path[:-1]
        return SpecError(f"{self.path}:{self._line_numbers.get(key_path, 1)}: {message}")

    def check_format(self, supported_format: int) -> None:
        """Raise SpecError if the file's `format` is a number other than `supported_format`.

        Call it before `convert_to`, since a newer format may have unknown keys.
        """
        file_format = self.data.get("format") if isinstance(self.data, dict) else None
        if isinstance(file_format, int) and file_format != supported_format:
            raise self.create_error(
                ("format",),
                f"This file has format {file_format}, and this grader reads format "
                f"{supported_format}. A newer format needs a newer grader.",
            )

    def convert_to(self, model: type[Model]) -> Model:
        """Return the data as an instance of `model`. Raises SpecError if it does not validate."""
        try:
            return msgspec.convert(self.data, model, strict=False)
        except msgspec.ValidationError as error:
            problem = str(error).partition(" - at `")[0]
            key_path = self._locate_validation_error(model, str(error))
            raise self._create_validation_error(model, problem, key_path) from None

    def _create_syntax_error(self, error: yaml.YAMLError) -> SpecError:
        """Return the parser's `error` with the file, the line and a fix."""
        mark = getattr(error, "problem_mark", None)
        if mark is None:
            return SpecError(f"{self.path}:1: This is not YAML text. Save the file as UTF-8.")
        problem = getattr(error, "problem", "")
        if re.search("escape|hexdecimal", problem):  # libyaml's spelling
            message = (
                "In double quotes, a backslash starts an escape, and YAML knows none like this. "
                f"{BACKSLASH_FIX}"
            )
        else:
            message = (
                f"This is not valid YAML: {problem}. Indent with spaces, "
                "and put text that holds `: `, `#` or brackets in single quotes."
            )
        return SpecError(f"{self.path}:{mark.line + 1}: {message}")

    def _locate_validation_error(self, model: Any, message: str) -> KeyPath:
        """Return the path of the value that msgspec's `message` is about, under `model`."""
        key_path: list[str | int] = []
        node = self.data
        for field, index in re.findall(
            r"\.(\w+)|\[(\d+|\.\.\.)\]", message.partition(" - at `")[2]
        ):
            if index == "...":  # msgspec does not name the key of a dict
                key_path.append(self._find_invalid_key(model, node, message))
            else:
                key_path.append(field or int(index))
            node = node[key_path[-1]]
        return tuple(key_path)

    def _find_invalid_key(self, model: Any, mapping: dict[str, Any], message: str) -> str:
        """Return the key of `mapping` whose value makes validation fail with `message`.

        Keys are removed from `mapping` in order until the message changes; the last is restored.
        """
        for key in list(mapping):
            value = mapping.pop(key)
            try:
                msgspec.convert(self.data, model, strict=False)
            except msgspec.ValidationError as error:
                if str(error) == message:
                    continue
            mapping[key] = value
            return key
        return key

    def _create_validation_error(self, model: Any, problem: str, key_path: KeyPath) -> SpecError:
        """Return msgspec's `problem` with the value at `key_path`, reworded and with a fix."""
        keys = [key for key in key_path if isinstance(key, str)]
        subject = f"`{keys[-1]}`" if keys else "The file"
        if match := re.search("unknown field `(.*)`", problem, re.S):
            unknown_path = (*key_path, match[1])
            fix = suggest_choice(match[1], _list_choices(model, key_path))
            if unknown_path in self._valueless_flow_keys:
                fix = "Within { } a comma ends a text, so put such a text in single quotes. " + fix
            return self.create_error(unknown_path, f"Unknown key `{match[1]}`. {fix}")
        if match := re.search("missing required field `(.*)`", problem):
            return self.create_error(key_path, f"{subject} lacks `{match[1]}`. Add it.")
        if match := re.match("Invalid enum value '?(.*?)'?$", problem):
            fix = suggest_choice(match[1], _list_choices(model, key_path))
            return self.create_error(key_path, f"{subject} cannot be `{match[1]}`. {fix}")
        return self.create_error(key_path, f"{subject} is not valid. {_reword_type_error(problem)}")


class _StrictBuilder(YamlBuilder):
    """Builds the values of a YamlFile from `source`, and fills in `line_numbers`."""

    def __init__(self, source: bytes, line_numbers: dict[KeyPath, int]) -> None:
        super().__init__(source, MAX_DEPTH)
        self._source = YamlSource(source)
        self._line_numbers = line_numbers
        self.valueless_flow_keys: set[KeyPath] = set()  # as `b` is in `{text: a, b}`

    def build_node(self, event: Any, key_path: KeyPath, in_flow_mapping: bool = False) -> Any:
        self._line_numbers.setdefault(key_path, _get_line_number(event))
        if isinstance(event, yaml.AliasEvent) or event.tag:
            message = (
                "Aliases (*) and tags (!) are not used here. Write the value out, or quote it."
            )
            raise YamlValueError(key_path, message)
        return super().build_node(event, key_path, in_flow_mapping)

    def build_key(self, event: Any, mapping_path: KeyPath) -> str:
        if not isinstance(event, yaml.ScalarEvent):
            message = "A key must be a plain word. Put text with { or [ in quotes."
            raise YamlValueError(mapping_path, message)
        key: str = event.value
        key_path = (*mapping_path, key)
        earlier_line_number = self._line_numbers.get(key_path)
        self._line_numbers[key_path] = _get_line_number(event)
        if earlier_line_number:
            message = f"`{key}` is already given on line {earlier_line_number}. Remove one."
            raise YamlValueError(key_path, message)
        return key

    def convert_scalar(self, event: Any, key_path: KeyPath, in_flow_mapping: bool) -> Any:
        if event.style == '"':
            self._source.check_escapes(event, key_path)
        if event.style:  # quoted, or a block
            return event.value
        if is_free_text_key(key_path):
            dropped_text = self._source.read_text_after(event, key_path, in_flow_mapping)
            if dropped_text:
                return event.value + dropped_text
        value = _parse_unquoted_scalar(event.value)
        if in_flow_mapping and value is None:
            self.valueless_flow_keys.add(key_path)
        return value


def suggest_choice(word: str, choices: Iterable[str]) -> str:
    """Return sentences that list `choices`, and name the one closest to the invalid `word`."""
    choices_by_lowercase = {choice.lower(): choice for choice in choices}
    listing = f"Use one of: {', '.join(choices_by_lowercase.values())}."
    matches = get_close_matches(word.lower(), choices_by_lowercase, 1)
    return f"Did you mean `{choices_by_lowercase[matches[0]]}`? {listing}" if matches else listing


def _get_line_number(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _parse_unquoted_scalar(text: str) -> Any:
    """Return `text` as a finite number, a boolean or None if it spells one, and else unchanged."""
    if len(text) <= _MAX_NUMBER_LENGTH and _NUMBER.fullmatch(text) and math.isfinite(float(text)):
        return int(text) if text.lstrip("+-").isdigit() else float(text)
    return _KEYWORD_VALUES.get(text.lower(), text)


def _reword_type_error(problem: str) -> str:
    """Return msgspec's `problem` as a sentence in the manual's terms, with any known fix."""
    for msgspec_name, name in _TYPE_NAMES.items():
        problem = re.sub(rf"\b{msgspec_name}\b", name, problem)
    fixes = (fix for fragment, fix in _FIXES_BY_MESSAGE_FRAGMENT.items() if fragment in problem)
    return f"{problem.replace('`', '')}.{next(fixes, '')}"


def _list_choices(model: Any, key_path: KeyPath) -> list[str]:
    """Return the keys, enum values and literals that `model` accepts at `key_path`."""
    types = _expand_union(msgspec.inspect.type_info(model))
    for key in key_path:
        types = [child for parent in types for child in _get_child_types(parent, key)]
    keys, enum_values, literals = [], [], []
    for type_info in types:
        keys += [field.encode_name for field in getattr(type_info, "fields", ())]
        if isinstance(type_info, msgspec.inspect.EnumType):
            enum_values += [member.value for member in type_info.cls]
        literals += [str(value) for value in getattr(type_info, "values", ())]
    return keys + enum_values + literals


def _get_child_types(parent: Any, key: str | int) -> list[Any]:
    """Return the msgspec types that the field, item or entry `key` of a `parent` type may have."""
    children = [field.type for field in getattr(parent, "fields", ()) if field.encode_name == key]
    attribute = "item_type" if isinstance(key, int) else "value_type"
    if hasattr(parent, attribute):
        children.append(getattr(parent, attribute))
    return [member for child in children for member in _expand_union(child)]


def _expand_union(type_info: Any) -> list[Any]:
    """Return the members of the msgspec type `type_info` if it is a union, and else itself."""
    if isinstance(type_info, msgspec.inspect.Metadata):
        type_info = type_info.type
    if not hasattr(type_info, "types"):
        return [type_info]
    return [member for option in type_info.types for member in _expand_union(option)]
