"""Serialize a value as YAML in flow style."""

import json
import re
from enum import Enum
from typing import Any

from grader.course.specs import Input

_UNQUOTED_STRING = re.compile(
    r"(?!(true|false|null|yes|no|on|off)$)[A-Za-z_][\w +*/.-]*(?<! )", re.I | re.A
)


def format_flow_yaml(value: Any) -> str:
    """Return `value` as one line of YAML, which `YamlFile` reads back unchanged."""
    if isinstance(value, Input):
        return format_flow_yaml(value.explicit_fields)
    if isinstance(value, Enum):
        return format_flow_yaml(value.value)
    if isinstance(value, dict):
        pairs = (
            f"{format_flow_yaml(key)}: {format_flow_yaml(item)}" for key, item in value.items()
        )
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(format_flow_yaml, value)) + "]"
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, str) and _UNQUOTED_STRING.fullmatch(value):
        return value
    if isinstance(value, str) and value.isprintable() and "\\" in value:
        return "'" + value.replace("'", "''") + "'"
    return json.dumps(value, ensure_ascii=not str(value).isprintable())
