"""Build plain values from the YAML parser's events, within limits.

`yaml.load` is not used: it reads `no` as a boolean and an id such as 0123 as octal, rejects Ruby's
tags, loses line numbers, overflows the C stack on deep nesting, and is several times slower.
"""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import yaml

MAX_ALIAS_EXPANSION_LENGTH = 50_000_000  # characters, summed over all aliases

KeyPath = tuple[str | int, ...]  # the mapping keys and list indices that lead to a value


class YamlValueError(Exception):
    """The value at `key_path` is valid YAML, but is not accepted."""

    def __init__(self, key_path: KeyPath, message: str) -> None:
        super().__init__(message)
        self.key_path = key_path


class _Anchor(NamedTuple):
    """An anchored value, with the length and height that each alias of it adds to the document."""

    value: Any
    length: int
    height: int


class YamlBuilder(ABC):
    """Builds lists, dicts and scalars from `source`. A subclass defines the dialect.

    Tags are ignored. An alias counts toward the limits as the whole value that it refers to.
    """

    def __init__(self, source: bytes, max_depth: int) -> None:
        self._parser = getattr(yaml, "CSafeLoader", yaml.SafeLoader)(source)
        self._max_depth = max_depth
        self._anchors: dict[str, _Anchor] = {}
        self._length = 0  # characters built so far, with aliases expanded
        self._alias_length = 0  # the part of that which aliases added
        self._depth_reached = 0  # within the node being built

    def build_documents(self) -> list[Any]:
        """Return the value of each document. Raises yaml.YAMLError or YamlValueError."""
        events = iter(self._parser.get_event, None)
        return [self.build_node(event, ()) for event in events if isinstance(event, yaml.NodeEvent)]

    @abstractmethod
    def convert_scalar(self, event: Any, key_path: KeyPath, in_flow_mapping: bool) -> Any:
        """Return the value of the scalar `event`. `in_flow_mapping`: it is directly within { }."""

    def build_key(self, event: Any, mapping_path: KeyPath) -> str:
        """Return the key that starts at `event`, of the mapping at `mapping_path`."""
        # The placeholder counts a key as one level, since a key can be a mapping itself.
        return str(self.build_node(event, (*mapping_path, "")))

    def build_node(self, event: Any, key_path: KeyPath, in_flow_mapping: bool = False) -> Any:
        """Return the value at `key_path`, consuming its events from the first one, `event`."""
        if isinstance(event, yaml.AliasEvent):
            return self._resolve_alias(str(event.anchor), key_path)
        self._record_depth(len(key_path), key_path)
        if not event.anchor:
            return self._build_value(event, key_path, in_flow_mapping)
        start_length, outer_depth_reached = self._length, self._depth_reached
        self._depth_reached = len(key_path)
        value = self._build_value(event, key_path, in_flow_mapping)
        height = self._depth_reached - len(key_path)
        self._anchors[event.anchor] = _Anchor(value, self._length - start_length, height)
        self._depth_reached = max(self._depth_reached, outer_depth_reached)
        return value

    def _build_value(self, event: Any, key_path: KeyPath, in_flow_mapping: bool) -> Any:
        """Return the scalar, list or dict that starts at `event`."""
        self._length += 1
        if isinstance(event, yaml.ScalarEvent):
            self._length += len(event.value)
            return self.convert_scalar(event, key_path, in_flow_mapping)
        if isinstance(event, yaml.SequenceStartEvent):
            items: list[Any] = []
            while not isinstance(item_event := self._parser.get_event(), yaml.SequenceEndEvent):
                items.append(self.build_node(item_event, (*key_path, len(items))))
            return items
        mapping = {}
        while not isinstance(key_event := self._parser.get_event(), yaml.MappingEndEvent):
            key = self.build_key(key_event, key_path)
            value_event = self._parser.get_event()
            mapping[key] = self.build_node(value_event, (*key_path, key), bool(event.flow_style))
        return mapping

    def _resolve_alias(self, name: str, key_path: KeyPath) -> Any:
        """Return the value of the anchor `name`, for an alias at `key_path`."""
        if name not in self._anchors:
            raise YamlValueError(key_path, f"The alias *{name} refers to no value above it.")
        anchor = self._anchors[name]
        self._record_depth(len(key_path) + anchor.height, key_path)
        self._length += anchor.length
        self._alias_length += anchor.length
        if self._alias_length > MAX_ALIAS_EXPANSION_LENGTH:
            message = f"Its aliases expand to over {MAX_ALIAS_EXPANSION_LENGTH:,} characters."
            raise YamlValueError(key_path, message)
        return anchor.value

    def _record_depth(self, depth: int, key_path: KeyPath) -> None:
        """Record that the value at `key_path` reaches `depth`; raise if that is over the limit."""
        if depth > self._max_depth:
            message = f"This is nested deeper than the limit of {self._max_depth} levels."
            raise YamlValueError(key_path, message)
        if depth > self._depth_reached:
            self._depth_reached = depth
