"""How tests reach a student's globals: through proxies, or directly in the student's own kernel."""

import os
import sys
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

from grader.engine.harness.proxies.peer import Message
from grader.engine.harness.proxies.remote_object import get_handle, is_proxy
from grader.engine.harness.proxies.student_client import StudentClient

# The test process could execute a student's file of one of these types.
_CODE_SUFFIXES = (".py", ".pyc", ".pyd", ".so", ".pth", ".dll", ".dylib")


class LocalLink:
    """The globals in `namespace`, which is in this process."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace = namespace

    def get_global(self, name: str) -> tuple[Any, ...]:
        """Return a tuple of the value of the global `name`, or () if it is not defined."""
        return (self._namespace[name],) if name in self._namespace else ()

    def set_global(self, name: str, value: Any) -> None:
        self._namespace[name] = value

    def delete_global(self, name: str) -> None:
        self._namespace.pop(name, None)

    def import_module(self, name: str, members: Any) -> Any:
        """Return what `__import__` gives the student for `name` and `members`."""
        return __import__(name, fromlist=members)

    def resume(self, line: float) -> None:
        """Run the student's file up to `line`. A kernel has already run its cells."""


class RemoteLink(LocalLink):
    """The globals of the process behind `client`."""

    def __init__(self, client: StudentClient) -> None:
        self._client = client

    def _send(self, operation: str, *operands: Any) -> Any:
        return self._client.send_request({"operation": operation}, operands)

    def get_global(self, name: str) -> tuple[Any, ...]:
        value = self._send("get", name)
        if is_proxy(value):  # the tuple was too large to copy
            value = (value[0],)
        if type(value) is not tuple:
            self._client.abort_test(malformed_reply="TypeError")
        return value[:1]

    def set_global(self, name: str, value: Any) -> None:
        self._send("set", name, value)

    def delete_global(self, name: str) -> None:
        self._send("delete", name)

    def import_module(self, name: str, members: Any) -> Any:
        return self._send("import", name, tuple(members or ()))

    def resume(self, line: float) -> None:
        self._client.resume(line)


def mark_as_global(value: Any) -> None:
    """Let the test call `value`, which it has reached by its name, with any arguments."""
    if is_proxy(value):
        get_handle(value).label = ""


class SharedFiles:
    """Copies data files between the two working directories when a test uses their paths.

    `send_request` is that of the student's client. The supplied files are never replaced.
    """

    def __init__(self, send_request: Callable[[Message, tuple[Any, ...]], Any]) -> None:
        self._send_request = send_request
        self._directory = os.path.join(os.getcwd(), "")
        self._own_paths = {
            os.path.relpath(os.path.join(root, name))
            for root, _, names in os.walk(".")
            for name in names
        }
        self._supplied_paths = frozenset(self._own_paths)
        self._stat = os.stat
        self._has_student_file = False
        self.is_enabled = False

    def install_hooks(self) -> None:
        """Make this process fetch a student's file whenever a test opens it or looks for it."""

        def stat_file(path: Any, **options: Any) -> os.stat_result:
            self._fetch_file(path)
            return self._stat(path, **options)

        os.stat = stat_file
        sys.addaudithook(self._handle_audit_event)

    def _handle_audit_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and self.is_enabled:
            if not arguments[2] & (os.O_WRONLY | os.O_RDWR):
                self._fetch_file(arguments[0])
            elif path := self._get_relative_path(arguments[0]):
                self._own_paths.add(path)
        elif event == "pickle.find_class" and self._has_student_file:
            raise PermissionError("a test cannot unpickle after it has read a student's file")

    def _get_relative_path(self, path: Any) -> str:
        """Return `path` relative to the working directory, or "" if it is not a path inside it."""
        if type(path) is not str and not issubclass(type(path), PurePath):
            return ""
        absolute_path = os.path.normpath(os.path.join(self._directory, path))
        return (
            absolute_path[len(self._directory) :]
            if absolute_path.startswith(self._directory)
            else ""
        )

    def _fetch_file(self, requested_path: Any) -> None:
        """Copy the student's file at `requested_path` here, unless the tests have their own."""
        path = self._get_relative_path(requested_path) if self.is_enabled else ""
        if not path or path in self._own_paths or path.lower().endswith(_CODE_SUFFIXES):
            return
        self.is_enabled = False
        try:
            data = self._send_request({"operation": "read"}, (path,))
            if type(data) is bytes:
                self._has_student_file = True
                os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
                with open(path, "wb") as file:
                    file.write(data)
        finally:
            self.is_enabled = True

    def share_argument(self, argument: Any) -> Any:
        """Return `argument` for the student's process. If it is a path, first send its file."""
        is_path = issubclass(type(argument), PurePath)
        path = self._get_relative_path(argument) if is_path or self._own_paths else ""
        if not path or path in self._supplied_paths:
            return argument
        if path in self._own_paths:
            with open(path, "rb") as file:
                self._send_request({"operation": "write"}, (path, file.read()))
            self._own_paths.remove(path)
        elif is_path:
            self._send_request({"operation": "write"}, (path, None))
        return type(argument)(path) if os.path.isabs(argument) else argument
