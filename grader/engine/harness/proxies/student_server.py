"""Run a student's file, and pause at each test cell to serve the requests of the tests."""

import ast
import io
import os
import pickle
import re
import warnings
from binascii import a2b_base64
from collections.abc import Callable, Iterator
from contextlib import (
    AbstractContextManager,
    ExitStack,
    contextmanager,
    redirect_stderr,
    redirect_stdout,
)
from inspect import Parameter, Signature
from typing import Any

from grader.engine.harness.calls import monitor_rules
from grader.engine.harness.failures import StudentFileResolver, describe_exception
from grader.engine.harness.loader import Loader
from grader.engine.harness.plot_stubs import enable_plotting
from grader.engine.harness.protocol import LOADED, Program
from grader.engine.harness.proxies import random_state
from grader.engine.harness.proxies.channel import Channel, encode_json
from grader.engine.harness.proxies.codec import MAX_VALUE_BYTES, update_in_place
from grader.engine.harness.proxies.operations import OPERATIONS
from grader.engine.harness.proxies.peer import Message, Peer, parse_classes
from grader.engine.harness.proxies.remote_object import create_mirror_class
from grader.engine.harness.statements import parse_statement, split_statements
from grader.engine.name_analysis import NameUsage
from grader.model.call_spec import CallSpec

_MAX_OUTPUT_LENGTH = 2**20
_MAX_WARNING_COUNT = 20
_SHARED_EFFECT_TOKENS = ("seed(", "inplace=True")


def serve_proxies(
    program: Program,
    channel: Channel,
    resolve_file: StudentFileResolver,
    report_step: Callable[[int], None],
) -> None:
    """Load `program` as far as the requests on `channel` ask, calling `report_step` on the way."""
    settings = channel.receive_message()
    source = _remove_test_cells(program.source, settings["test_cells"])
    server = _StudentServer(program._replace(source=source), channel, resolve_file, report_step)
    with ExitStack() as stack:
        if settings["draws_plots"]:
            stack.enter_context(enable_plotting())
        server.run()


def _remove_test_cells(source: str, test_cells: list[list[int]]) -> str:
    """Return `source` with `test_cells`, each a first and a last line, blanked.

    The tests run in another process. A statement stays only if the student's code may need it.
    """
    lines = source.split("\n")
    cells = [(first, "\n".join(lines[first - 1 : last])) for first, last in sorted(test_cells)]
    for first, last in test_cells:
        lines[first - 1 : last] = [""] * len(lines[first - 1 : last])
    required_names = set(re.findall(r"\w+", "\n".join(lines)))
    for first, text in reversed(cells):
        cell_lines = text.split("\n")
        statements = list(split_statements(text, parse_statement))
        usages = [NameUsage(statement.code) for statement in statements]
        cell_names = {name for usage in usages for name in usage.immediate.binds}
        end = len(cell_lines)
        for statement, usage in reversed(list(zip(statements, usages, strict=True))):
            effects = usage.immediate
            names = effects.binds | effects.mutates | (effects.may_mutate & cell_names)
            is_required = not names.isdisjoint(required_names) or "import *" in statement.text
            is_required |= any(token in statement.text for token in _SHARED_EFFECT_TOKENS)
            start = statement.line - 1
            if is_required and not _is_assertion(statement.text, usage):
                required_names |= effects.reads | usage.deferred.reads
                lines[first - 1 + start : first - 1 + end] = cell_lines[start:end]
            end = start
    return "\n".join(lines)


def _is_assertion(text: str, usage: NameUsage) -> bool:
    """Return whether the statement `text`, with `usage`, checks a value or imports a test tool."""
    if any(isinstance(node, ast.Import | ast.ImportFrom) for node in usage.body):
        return "pytest" in text or "nose" in text
    if any(isinstance(node, ast.Delete) for node in usage.body):
        return True
    return "assert" in text and not usage.is_declaration


class _StudentServer(Peer):
    """Serves the globals of `program` on `channel`. The parameters are as for `serve_proxies`."""

    def __init__(
        self,
        program: Program,
        channel: Channel,
        resolve_file: StudentFileResolver,
        report_step: Callable[[int], None],
    ) -> None:
        super().__init__(channel)
        self._resolve_file = resolve_file
        self._report_step = report_step
        self._loader = Loader(program, resolve_file, self._pause_before_step)
        self._pause_line: float = 0
        self._call_spec_fields: Any = None
        self._monitor_stack = ExitStack()
        self._monitor_call: Callable[[], AbstractContextManager[Message]] | None = None
        self._is_monitoring = False
        self._callback_indices: dict[int, int] = {}  # by `id()`
        self._operations: dict[str, Callable[..., Any]] = OPERATIONS | {
            "get": self._get_global,
            "set": self._loader.namespace.__setitem__,
            "delete": lambda name: self._loader.namespace.pop(name, None),
            "import": lambda name, members: __import__(name, fromlist=members),
            "update": lambda owner, name, value: update_in_place(getattr(owner, name), value),
            "read": _read_file,
            "write": _write_file,
        }

    def run(self) -> None:
        """Load the file, log the load report, and serve requests until the process is killed."""
        self._serve_until_resumed()
        self._channel.write_record(LOADED, "-", encode_json(self._loader.load()))
        while True:
            self._serve_until_resumed()

    def _pause_before_step(self, step: int) -> None:
        while self._loader.get_main_file_line(step) >= self._pause_line:
            self._serve_until_resumed()
        self._report_step(step)

    def _serve_until_resumed(self) -> None:
        """Acknowledge the last `resume` request, and serve others until the next one."""
        request = self._channel.exchange_message({"value": None})
        while request["operation"] != "resume":
            request = self._channel.exchange_message(self.serve_request(request))
        self._set_call_spec(None)
        self._pause_line = request["line"]

    def _get_global(self, name: str) -> tuple[Any, ...]:
        """Return a tuple of the value of the global `name`, or () if it is not defined."""
        namespace = self._loader.namespace
        return (namespace[name],) if name in namespace else ()

    def execute(self, request: Message, operands: list[Any], reply: Message) -> Any:
        operation = self._operations[request["operation"]]
        with ExitStack() as stack:
            if "random_states" in request:
                stack.enter_context(self._share_random_states(request["random_states"], reply))
            if request.get("captures_output"):
                stack.enter_context(_capture_output(reply))
            if request.get("captures_warnings"):
                stack.enter_context(_capture_warnings(reply))
            self._set_call_spec(request.get("call_spec", self._call_spec_fields))
            if not self._monitor_call or self._is_monitoring:  # an outer call covers this one
                return operation(*operands)
            with self._monitor_call() as reply["violation"]:
                self._is_monitoring = True
                try:
                    return operation(*operands)
                except MemoryError:
                    raise
                except BaseException as error:  # the monitor reports only if its block ends
                    reply["error"] = self.describe_exception(error)
                    return None
                finally:
                    self._is_monitoring = False

    @contextmanager
    def _share_random_states(self, encoded_states: list[Any], reply: Message) -> Iterator[None]:
        """Set the global generators to `encoded_states`; put the states that changed in `reply`."""
        codec, generators = self.create_codec(), random_state.list_global_generators()
        for generator, encoded in zip(generators, encoded_states, strict=True):
            if encoded:
                random_state.set_state(generator, codec.decode(encoded))
        old_states = list(map(random_state.get_state, generators))
        try:
            yield
        finally:
            new_states = map(random_state.get_state, generators)
            reply["random_states"] = [
                None if new == old else codec.encode(new)
                for new, old in zip(new_states, old_states, strict=True)
            ]

    def _set_call_spec(self, fields: Any) -> None:
        """Enforce the CallSpec with `fields`, or none. Patching is too slow to repeat per call."""
        if fields != self._call_spec_fields:
            self._call_spec_fields, self._monitor_call = fields, None
            self._monitor_stack.close()
            if fields:
                monitor = monitor_rules(
                    CallSpec(*fields), self._loader.namespace, self._resolve_file
                )
                self._monitor_call = self._monitor_stack.enter_context(monitor)

    def describe_exception(self, error: BaseException) -> Message:
        failure = describe_exception(error, self._resolve_file)
        return super().describe_exception(error) | {"failure": failure}

    def create_exception(self, description: Message, operation: str) -> BaseException:
        exception_class = create_mirror_class(tuple(parse_classes(description["classes"])))
        error: BaseException = exception_class.__new__(exception_class)  # type: ignore[call-overload]
        error.args = tuple(description["arguments"])
        return error

    def export_object(self, value: Any) -> list[Any]:
        if id(value) in self._callback_indices:
            return ["returned", self._callback_indices[id(value)]]
        return super().export_object(value)

    def import_object(self, tag: str, *parts: Any) -> Any:
        if tag == "pickle":  # only in this direction, in which messages are trusted
            references = [self.import_object(*reference) for reference in parts[1]]
            return _Unpickler(a2b_base64(parts[0]), references).load()
        if tag != "function":
            return super().import_object(tag, *parts)
        if parts[0] not in self._proxies:
            self._proxies[parts[0]] = self._create_callback(*parts)
        return self._proxies[parts[0]]

    def _create_callback(self, index: int, name: str, parameters: list[str]) -> Any:
        """Return a real function with `name` and `parameters` that calls the test's `index`."""

        def call_back(*arguments: Any, **keywords: Any) -> Any:
            return self.apply_operation("call", call_back, arguments, keywords)

        call_back.__name__ = call_back.__qualname__ = name
        if parameters:
            signature = [Parameter(item, Parameter.POSITIONAL_OR_KEYWORD) for item in parameters]
            vars(call_back)["__signature__"] = Signature(signature)
        self._callback_indices[id(call_back)] = index
        return call_back


class _Unpickler(pickle.Unpickler):
    """Loads `data`, whose persistent ids are indices into `references`."""

    def __init__(self, data: bytes, references: list[Any]) -> None:
        super().__init__(io.BytesIO(data))
        self._references = references

    def persistent_load(self, index: Any) -> Any:
        return self._references[int(index)]


def _read_file(path: str) -> bytes | None:
    """Return the contents of the file `path`, or None if it is missing or too large to send."""
    if not os.path.isfile(path) or os.path.getsize(path) > MAX_VALUE_BYTES // 8:
        return None
    with open(path, "rb") as file:
        return file.read()


def _write_file(path: str, data: bytes | None) -> None:
    """Create the directory of `path`, and the file itself unless `data` is None."""
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    if data is not None:
        with open(path, "wb") as file:
            file.write(data)


@contextmanager
def _capture_output(reply: Message) -> Iterator[None]:
    """Put in `reply` what the block prints to the standard output and error streams."""
    streams = io.StringIO(), io.StringIO()
    try:
        with redirect_stdout(streams[0]), redirect_stderr(streams[1]):
            yield
    finally:
        reply["output"] = [stream.getvalue()[:_MAX_OUTPUT_LENGTH] for stream in streams]


@contextmanager
def _capture_warnings(reply: Message) -> Iterator[None]:
    """Put in `reply` the nearest built-in category and the text of the block's warnings."""
    with warnings.catch_warnings(record=True) as records:
        warnings.simplefilter("always")
        try:
            yield
        finally:
            reply["warnings"] = [
                [_get_builtin_name(record.category), str(record.message)]
                for record in records[:_MAX_WARNING_COUNT]
            ]


def _get_builtin_name(category: type) -> str:
    return next(base.__name__ for base in category.__mro__ if base.__module__ == "builtins")
