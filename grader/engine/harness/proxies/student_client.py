"""The tests' end of the conversation, which decides what may be sent to a student's process.

An expected value must never cross. So `==` is never forwarded with a plain operand, and an
operator or a method gets a test's values only where the reference's object got them too.
"""

import builtins
import inspect
import io
import pickle
import sys
import warnings
from binascii import b2a_base64
from collections.abc import Callable
from contextlib import suppress
from types import FunctionType, MethodType
from typing import Any, NoReturn

from grader.engine.harness.proxies import random_state
from grader.engine.harness.proxies.channel import Channel
from grader.engine.harness.proxies.codec import Codec, classify_value, compute_digest
from grader.engine.harness.proxies.operations import CONVERSIONS, OPERATIONS
from grader.engine.harness.proxies.peer import Message, Peer, parse_classes
from grader.engine.harness.proxies.remote_object import (
    ClassDescription,
    Handle,
    RemoteObject,
    create_mirror_class,
    get_handle,
    is_proxy,
)

TEST_MODULE_NAME = "__tests__"
_MAX_WATCHED_ATTRIBUTE_COUNT = 16
_MAX_WATCHED_BYTES = 2**20
_UNRESTRICTED_OPERATIONS = frozenset(
    ["getattr", "delattr", "getitem", "delitem", "round", *CONVERSIONS]
)
# Nothing runs the student's logic in these, so they carry no options.
_PASSIVE_OPERATIONS = frozenset(["get", "set", "delete", "read", "write", "update", "plain"])


class TestAborted(BaseException):
    """Ends a test whose `StudentClient.fault` is set. Catching it does not save the test."""


class StudentClient(Peer):
    """Sends a test's requests over `channel`. Set its two hooks before the first request."""

    # Whether the test may send its values in the given operation, or to the given method.
    permits: Callable[[str], bool]
    # Takes a proxy, arguments and keywords, and sends the request for that call.
    call_function: Callable[[Any, Any, Any], Any]

    def __init__(self, channel: Channel) -> None:
        super().__init__(channel)
        self._stdout = sys.stdout
        self._random_states: list[Any] = [None, None]  # as the student's process has them
        self._watched_attributes: dict[tuple[int, str], tuple[Any, Any, int]] = {}
        self.fault: Message | None = None  # why the current test fails, whatever it asserts
        self.call_spec: tuple[Any, ...] | None = None
        self.shares_random_state = False
        self.has_used_random_state = False
        self.has_changed_arguments = False  # in the latest call

    @property
    def reply_byte_count(self) -> int:
        return self._channel.received_byte_count

    def begin_test(self) -> None:
        """Forget the state of the previous test."""
        self.fault = None
        self.has_used_random_state = False
        self._random_states = [None, None]
        self._watched_attributes.clear()

    def resume(self, line: float) -> None:
        """Make the student's process run its file up to `line`."""
        self.fault = None
        with suppress(Exception):  # the acknowledgment carries nothing
            message = self._channel.exchange_message({"operation": "resume", "line": line})
            while "operation" in message:  # the file may call a function that a test left there
                message = self._channel.exchange_message(self.serve_request(message))

    def abort_test(self, **fault: Any) -> NoReturn:
        """Fail the current test because of `fault`, unless it already has one."""
        self.fault = self.fault or fault
        raise TestAborted

    def apply_operation(self, operation: str, *operands: Any) -> Any:
        proxy, *values = operands
        handle = get_handle(proxy)
        if operation == "call":
            values = [*values[0], *values[1].values()]
        if operation not in _UNRESTRICTED_OPERATIONS and not all(map(is_proxy, values)):
            if operation == "call":
                is_permitted = not handle.label or self.permits(f"call {handle.label}")
            else:
                is_permitted = operation != "eq" and self.permits(operation)
            if not is_permitted:
                return self._apply_to_copy(operation, proxy, operands[1:])
        if operation == "eq" and not any(map(_is_student_instance, operands)):
            plain_values = [*self._fetch_plain(proxy), *self._fetch_plain(operands[1])]
            if len(plain_values) == 2:
                return plain_values[0] == plain_values[1]
        return self._forward_operation(operation, operands)

    def _fetch_plain(self, proxy: RemoteObject) -> tuple[Any, ...]:
        """Return a tuple of the plain value that the object of `proxy` converts to, or ()."""
        plain = self.send_request({"operation": "plain"}, (proxy,))
        return plain[:1] if type(plain) is tuple and not any(map(is_proxy, plain)) else ()

    def _apply_to_copy(self, operation: str, proxy: Any, values: tuple[Any, ...]) -> Any:
        """Return the result of `operation` with `values`, on a plain copy of `proxy`'s object."""
        handle = get_handle(proxy)
        subject = handle.owner if operation == "call" and handle.owner is not None else proxy
        if plain := self._fetch_plain(subject):
            target = getattr(plain[0], handle.label) if subject is not proxy else plain[0]
            return _apply_locally(operation, target, *values)
        if operation == "eq":
            return False
        if operation == "contains" and hasattr(type(proxy), "__iter__"):
            return values[0] in iter(proxy)
        return self.abort_test(opaque_type=get_handle(subject).classes[0].name)

    def _forward_operation(self, operation: str, operands: tuple[Any, ...]) -> Any:
        """Return the result of `operation` on `operands` in the student's process."""
        if operation != "getattr":
            self._write_back_attributes()
        if operation == "call":
            return self.call_function(*operands)
        result = self.send_request({"operation": operation}, operands)
        if operation == "getattr":
            self._watch_attribute(operands[0], operands[1], result)
        return result

    def _watch_attribute(self, owner: RemoteObject, name: str, value: Any) -> None:
        """Note that the test has read `value`, the attribute `name` of `owner`."""
        if is_proxy(value):
            handle = get_handle(value)
            handle.label, handle.owner = name, owner
        elif classify_value(value) and self.reply_byte_count < _MAX_WATCHED_BYTES:
            self._write_back_attributes()
            attributes = self._watched_attributes
            attributes[get_handle(owner).index, name] = owner, value, compute_digest(value)
            if len(attributes) > _MAX_WATCHED_ATTRIBUTE_COUNT:
                del attributes[next(iter(attributes))]

    def _write_back_attributes(self) -> None:
        """Send each attribute that the test has changed in place, as in `layer.W[0] += h`."""
        for key, (owner, value, digest) in list(self._watched_attributes.items()):
            new_digest = compute_digest(value)
            if new_digest != digest and self.permits(f"update {key[1]}"):
                self._watched_attributes[key] = owner, value, new_digest
                with suppress(Exception):  # a property may return a new value each time
                    self.send_request({"operation": "update"}, (owner, key[1], value))

    def send_request(self, request: Message, operands: tuple[Any, ...]) -> Any:
        if self.fault:
            raise TestAborted
        if request["operation"] not in _PASSIVE_OPERATIONS:
            request = request | self._build_options()
        return super().send_request(request, operands)

    def _build_options(self) -> Message:
        """Return the fields of a request that pass on the test's context."""
        options: Message = {"call_spec": self.call_spec}
        if sys.stdout is not self._stdout:
            options["captures_output"] = True
        if _is_capturing_warnings():
            options["captures_warnings"] = True
        if self.shares_random_state:
            states = list(map(random_state.get_state, random_state.list_global_generators()))
            options["random_states"] = [
                None if state == known else self.create_codec().encode(state)
                for state, known in zip(states, self._random_states, strict=True)
            ]
            self._random_states = states
        return options

    def exchange_request(self, request: Message, codec: Codec) -> tuple[Any, BaseException | None]:
        try:
            result = super().exchange_request(request, codec)
        except Warning:  # the test has made warnings errors
            raise
        except Exception as error:
            self.abort_test(malformed_reply=type(error).__name__)
        if self.fault:
            raise TestAborted
        return result

    def handle_reply(self, reply: Message, codec: Codec) -> None:
        self.has_changed_arguments = bool(reply.get("changes"))
        if reply.get("violation"):
            self.abort_test(violation=reply["violation"])
        generators = random_state.list_global_generators()
        for index, encoded in enumerate(reply.get("random_states", ())):
            if encoded and self.shares_random_state:
                self.has_used_random_state = True
                random_state.advance_generator(generators[index], codec.decode(encoded))
                self._random_states[index] = random_state.get_state(generators[index])
        for stream, text in zip((sys.stdout, sys.stderr), reply.get("output", ()), strict=False):
            stream.write(str(text))
        for category_name, text in reply.get("warnings", ()):
            warnings.warn(str(text), vars(builtins)[category_name], stacklevel=1)

    def execute(self, request: Message, operands: list[Any], reply: Message) -> Any:
        """Serve a callback. It reaches only public members of what the test itself defines."""
        operation, target = request["operation"], operands[0]
        if not any(target is item for item in self._exported):
            raise TypeError("only an object that the test passed can be used")
        if operation not in ("call", "iter", "next"):
            is_private = operation.endswith("attr") and str(operands[1]).startswith("_")
            is_test_object = type(target).__module__ == TEST_MODULE_NAME
            if is_private or not is_test_object or operation in ("copy", "deepcopy", "signature"):
                raise AttributeError(f"`{operation}` is not available on this object of the test")
        return OPERATIONS[operation](*operands)

    def register_class(self, value_class: type) -> int:
        return id(value_class) if value_class.__module__ == TEST_MODULE_NAME else 0

    def create_exception(self, description: Message, operation: str) -> BaseException:
        exception_class = _create_exception_class(parse_classes(description["classes"]))
        if issubclass(exception_class, StopIteration) and operation != "next":
            exception_class = RuntimeError  # it would silently end a loop such as `map(f, cases)`
        error = exception_class.__new__(exception_class)
        error.args = tuple(
            item for item in description["arguments"] if type(item) in (str, int, float)
        )
        vars(error)["student_failure"] = description["failure"]
        return error

    def create_local_value(self, handle: Handle, operations: list[str]) -> Any:
        if any(base[:2] == ("builtins", "Exception") for base in handle.bases):
            return _create_exception_class(handle.bases)  # `except` needs a real class
        handle.label = "()"
        return super().create_local_value(handle, operations)

    def export_object(self, value: Any) -> list[Any]:
        """Return a library's object as a pickle, and a function or object of the test by handle."""
        if mirrored := isinstance(value, type) and vars(value).get("_mirrored_class"):
            return ["returned", mirrored.index]
        if not _is_test_object(value):
            with suppress(pickle.PickleError, TypeError, AttributeError, RecursionError):
                return self._pickle_object(value)
        if type(value) in (FunctionType, MethodType):
            return [
                "function",
                self.register_object(value),
                value.__name__,
                _list_parameters(value),
            ]
        return super().export_object(value)

    def _pickle_object(self, value: Any) -> list[Any]:
        """Return the tag and parts of `value`, in which the test's own objects are handles."""
        references: list[Any] = []
        export_object = self.export_object

        class Pickler(pickle.Pickler):
            def persistent_id(self, item: Any) -> Any:
                if not _is_test_object(item):
                    return None
                references.append(export_object(item))
                return str(len(references) - 1)

        stream = io.BytesIO()
        Pickler(stream, 4).dump(value)
        return ["pickle", b2a_base64(stream.getvalue()).decode(), references]


def _apply_locally(operation: str, target: Any, *operands: Any) -> Any:
    return target == operands[0] if operation == "eq" else OPERATIONS[operation](target, *operands)


def _is_student_instance(proxy: RemoteObject) -> bool:
    return get_handle(proxy).classes[0].module in ("__main__", "submission")


def _is_test_object(value: Any) -> bool:
    """Return whether `value` is a proxy or a mock, or the tests define it or its class."""
    if is_proxy(value) or type(value).__module__ in (TEST_MODULE_NAME, "unittest.mock"):
        return True
    is_definition = isinstance(value, FunctionType | MethodType | type)
    return is_definition and value.__module__ == TEST_MODULE_NAME


def _list_parameters(function: Any) -> list[str]:
    """Return the parameter names of `function`, or none unless all are required and positional."""
    parameters = inspect.signature(function).parameters.values()
    are_plain = all(
        item.kind is item.POSITIONAL_OR_KEYWORD and item.default is item.empty
        for item in parameters
    )
    return [item.name for item in parameters] if are_plain else []


def _is_capturing_warnings() -> bool:
    """Return whether the test has changed the filter that ignores every warning."""
    return not warnings.filters or warnings.filters[0][0] != "ignore"


def _create_exception_class(classes: list[ClassDescription]) -> type[BaseException]:
    """Return the local class for an exception whose method resolution order is `classes`.

    It is always an Exception, and never one by which a test framework skips a test.
    """

    def is_safe(description: ClassDescription) -> bool:
        local_class = description.find_local_class()
        if local_class is None:
            return True
        is_control_flow = any(
            base.__module__.startswith(("unittest", "grader")) for base in local_class.__mro__
        )
        return issubclass(local_class, Exception) and not is_control_flow

    base = ClassDescription("builtins", "Exception", 0)
    exception_class = create_mirror_class((*filter(is_safe, classes), base))
    return exception_class if issubclass(exception_class, Exception) else Exception
