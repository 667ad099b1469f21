"""The YAML that Ruby writes, as plain data."""

import math
import re
from typing import Any

import yaml

from grader.engine.submission.files import File
from grader.errors import GraderError
from grader.util.yaml_builder import KeyPath, YamlBuilder, YamlValueError

MAX_BYTES = 500_000_000
MAX_DEPTH = 100
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,30})(?P<fraction>\.[0-9]+(?:e[-+][0-9]+)?)?")
_KEYWORD_VALUES = {
    "": None,
    "~": None,
    "null": None,
    "true": True,
    "false": False,
    ".inf": math.inf,
    "-.inf": -math.inf,
    ".nan": math.nan,
}


class _RubyBuilder(YamlBuilder):
    def convert_scalar(self, event: Any, key_path: KeyPath, in_flow_mapping: bool) -> Any:
        if not event.implicit[0]:  # quoted or tagged
            return event.value
        if match := _NUMBER.fullmatch(event.value):
            return float(event.value) if match["fraction"] else int(event.value)
        return _KEYWORD_VALUES.get(event.value, event.value)


def load_ruby_yaml(file: File, name: str) -> Any:
    """Return the first document in `file`, or None. Raises GraderError, naming it `name`."""
    if file.size > MAX_BYTES:
        raise GraderError(f"{name} is over {MAX_BYTES // 10**6} MB, which is the limit.")
    source = file.read()
    try:
        documents = _RubyBuilder(source, MAX_DEPTH).build_documents()
    except (yaml.YAMLError, YamlValueError, ValueError) as error:
        cause = " ".join(str(error).split()).removesuffix(".")
        raise GraderError(f"{name} cannot be read: {cause}.") from None
    return documents[0] if documents else None
