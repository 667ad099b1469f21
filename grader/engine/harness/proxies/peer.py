"""The half of a remote call that both processes share: requests, replies and handles.

A request has an `operation` and its `operands`. While it waits for the reply, a process serves the
other's requests, which is how a student's code calls a function that a test passed to it.
"""

from abc import ABC, abstractmethod
from typing import Any

from grader.engine.harness.proxies import random_state
from grader.engine.harness.proxies.channel import Channel
from grader.engine.harness.proxies.codec import (
    Codec,
    ValueTooLargeError,
    classify_value,
    has_changed,
    take_snapshot,
    update_in_place,
)
from grader.engine.harness.proxies.operations import list_special_methods
from grader.engine.harness.proxies.remote_object import (
    ClassDescription,
    Handle,
    create_proxy,
    get_handle,
    is_proxy,
)

Message = dict[str, Any]
_MAX_MESSAGE_LENGTH = 2000  # of an exception


class Peer(ABC):
    """One end of the conversation on `channel`."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._exported: list[Any] = []  # by handle index
        self._exported_indices: dict[int, int] = {}  # by `id()`
        self._class_descriptions: dict[type, tuple[list[Any], list[str]]] = {}
        self._proxies: dict[int, Any] = {}  # by the other process's handle index

    @abstractmethod
    def execute(self, request: Message, operands: list[Any], reply: Message) -> Any:
        """Return the result of `request` on its decoded `operands`, adding any notes to `reply`."""

    @abstractmethod
    def create_exception(self, description: Message, operation: str) -> BaseException:
        """Return the exception to raise for the other's `description` of one in `operation`."""

    def apply_operation(self, operation: str, *operands: Any) -> Any:
        """Return the result of `operation` on `operands`, the first of which is a proxy."""
        return self.send_request({"operation": operation}, operands)

    def send_request(self, request: Message, operands: tuple[Any, ...]) -> Any:
        """Return the result of `request` on `operands`, which it may change in place."""
        codec = self.create_codec()
        message = request | {"operands": codec.encode(operands)}
        value, error = self.exchange_request(message, codec)
        if error:
            raise error
        return value

    def exchange_request(self, request: Message, codec: Codec) -> tuple[Any, BaseException | None]:
        """Send `request`, which `codec` encoded. Return its reply's value and exception."""
        arguments = dict(codec.objects)
        message = self._channel.exchange_message(request)
        while "operation" in message:
            message = self._channel.exchange_message(self.serve_request(message))
        for object_id, contents in message.get("changes", ()):
            _apply_change(arguments[object_id], codec.decode(contents))
        self.handle_reply(message, codec)
        if "error" in message:
            return None, self.create_exception(message["error"], request["operation"])
        return codec.decode(message["value"]), None

    def handle_reply(self, reply: Message, codec: Codec) -> None:  # noqa: B027 (an optional hook)
        """Act on the notes in `reply`, whose values `codec` decodes."""

    def serve_request(self, request: Message) -> Message:
        """Return the reply to `request`. Only a MemoryError or a malformed request raises."""
        codec = self.create_codec()
        operands = codec.decode(request["operands"])
        snapshots = {key: _take_snapshot(value) for key, value in codec.objects.items()}
        reply: Message = {}
        value = None
        try:
            value = self.execute(request, list(operands), reply)
        except MemoryError:
            raise
        except BaseException as error:
            reply["error"] = self.describe_exception(error)
        reply["changes"] = [
            [key, codec.encode_contents(contents)]
            for key, snapshot in snapshots.items()
            if (contents := _find_change(codec.objects[key], snapshot)) is not None
        ]
        try:
            reply["value"] = codec.encode(value)
        except ValueTooLargeError:
            tag, *parts = self.export_object(value)
            reply["value"] = [tag, 0, *parts]
        return reply

    def describe_exception(self, error: BaseException) -> Message:
        """Return the classes, the text and the scalar arguments of `error`, as JSON data."""
        try:
            text = str(error)[:_MAX_MESSAGE_LENGTH]
        except Exception:
            text = ""
        are_scalars = all(type(item) in (str, int, float) for item in error.args)
        is_short = are_scalars and len(repr(error.args)) < _MAX_MESSAGE_LENGTH
        classes, _ = self._describe_class(type(error))
        return {"classes": classes, "arguments": error.args if is_short else [text]}

    def create_codec(self) -> Codec:
        return Codec(self.export_object, self.import_object)

    def export_object(self, value: Any) -> list[Any]:
        """Return the tag and the parts that stand for `value`, which is not copied."""
        if is_proxy(value):
            return ["returned", get_handle(value).index]
        bases = self._describe_class(value)[0] if isinstance(value, type) else []
        return ["handle", self.register_object(value), *self._describe_class(type(value)), bases]

    def register_object(self, value: Any) -> int:
        """Return the handle index of `value`, which is kept alive from now on."""
        if id(value) not in self._exported_indices:
            self._exported_indices[id(value)] = len(self._exported)
            self._exported.append(value)
        return self._exported_indices[id(value)]

    def _describe_class(self, value_class: type) -> tuple[list[Any], list[str]]:
        """Return the method resolution order and the special methods of `value_class`."""
        if value_class not in self._class_descriptions:
            classes = [
                [str(base.__module__), base.__name__, self.register_class(base)]
                for base in value_class.__mro__
            ]
            self._class_descriptions[value_class] = classes, list_special_methods(value_class)
        return self._class_descriptions[value_class]

    def register_class(self, value_class: type) -> int:
        """Return the number by which the other process tells `value_class` from its namesakes."""
        return self.register_object(value_class)

    def import_object(self, tag: str, *parts: Any) -> Any:
        """Return the object or proxy that the other process exported as `tag` and `parts`."""
        if tag == "returned":
            return self._exported[parts[0]]
        if tag != "handle":
            raise ValueError(f"unknown tag {tag!r}")
        index, classes, operations, bases = parts
        if index not in self._proxies:
            handle = Handle(self, int(index), parse_classes(classes), parse_classes(bases))
            self._proxies[index] = self.create_local_value(handle, operations)
        return self._proxies[index]

    def create_local_value(self, handle: Handle, operations: list[str]) -> Any:
        """Return the local value for the object of `handle`, which supports `operations`."""
        return create_proxy(handle, operations)


def parse_classes(classes: Any) -> list[ClassDescription]:
    """Return the method resolution order in the JSON data `classes`."""
    return [ClassDescription(str(module), str(name), int(index)) for module, name, index in classes]


def _take_snapshot(value: Any) -> Any:
    """Return the state of the argument `value`: a plain value, a generator or another object."""
    if isinstance(value, random_state.GENERATOR_TYPES):
        return random_state.get_state(value)
    return take_snapshot(value if classify_value(value) else getattr(value, "__dict__", {}))


def _find_change(value: Any, snapshot: Any) -> Any:
    """Return the new contents of the argument `value`, or None if it matches its `snapshot`."""
    if isinstance(value, random_state.GENERATOR_TYPES):
        state = random_state.get_state(value)
        return None if state == snapshot else state
    contents = value if classify_value(value) else getattr(value, "__dict__", {})
    return contents if has_changed(contents, snapshot) else None


def _apply_change(argument: Any, contents: Any) -> None:
    """Give `argument` the `contents` that `_find_change` found in its copy."""
    if isinstance(argument, random_state.GENERATOR_TYPES):
        random_state.advance_generator(argument, contents)
    elif classify_value(argument):
        update_in_place(argument, contents)
    else:  # an instance attribute would otherwise shadow a method that the test calls next
        attributes = {
            name: value for name, value in contents.items() if not hasattr(type(argument), name)
        }
        vars(argument).update(attributes)
