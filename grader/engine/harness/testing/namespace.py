"""The globals of a test: the instructor's own names first, and then the student's."""

import builtins
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

from grader.engine.harness.ipython_stubs import NOTEBOOK_GLOBALS
from grader.engine.harness.proxies.codec import compute_digest
from grader.engine.harness.proxies.remote_object import get_type, is_subclass
from grader.engine.harness.proxies.student_client import TEST_MODULE_NAME
from grader.engine.harness.testing import assertions
from grader.engine.harness.testing.pytest_api import PYTEST, create_nose_tools
from grader.engine.harness.testing.student_link import LocalLink, mark_as_global


class _Builtins(dict[str, Any]):
    """Python consults the builtins for a name that is not a global, so this reaches the student."""

    namespace: "TestNamespace"

    def __missing__(self, name: str) -> Any:
        return self.namespace.fetch_student_value(name)


class _GlobalsView(dict[str, Any]):
    """What `globals()` gives a test: `in`, `get` and indexing also find the student's names."""

    namespace: "TestNamespace"

    def __missing__(self, name: str) -> Any:
        return self.namespace.fetch_student_value(name)

    def __setitem__(self, name: str, value: Any) -> None:
        self.namespace.globals[name] = value

    def __contains__(self, name: Any) -> bool:
        return self.get(name, self) is not self

    def get(self, name: str, default: Any = None) -> Any:
        try:
            return self[name]
        except KeyError:
            return default


class _StudentModule:
    """What a test gets by importing the student's file, whose globals `namespace` reaches."""

    def __init__(self, namespace: "TestNamespace", module_names: Collection[str]) -> None:
        vars(self).update(_namespace=namespace, _module_names=module_names)

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":  # every name is found without the import
            return []
        try:
            return self._namespace.fetch_student_value(name, may_be_shadowed=True)
        except KeyError:
            if name in self._module_names:
                return self
            if name.startswith("__"):
                raise AttributeError(name) from None
            raise NameError(f"name {name!r} is not defined", name=name) from None

    def __setattr__(self, name: str, value: Any) -> None:
        self._namespace.set_student_value(name, value)


class TestNamespace:
    """The globals of the tests of one source, with the student's behind `link`.

    `module_names`, `shared_names` and `stateful_names` are as in `Suite`.
    """

    def __init__(
        self,
        link: LocalLink,
        module_names: Collection[str],
        shared_names: Collection[str],
        stateful_names: Collection[str],
    ) -> None:
        self._link = link
        self._module_names = module_names
        self._shared_names = shared_names
        self._stateful_names = stateful_names
        self._student_values: dict[str, Any] = {}  # fetched since the student's file last ran
        self._shared_digests: dict[str, int] = {}
        # Of shared functions that both processes define: the test's copy, and the student's.
        self._own_functions: dict[str, Any] = {}
        self._displaced_functions: dict[str, tuple[Any, ...]] = {}
        self._can_reach_student = True
        self.errors: dict[str, BaseException] = {}  # why a test's own name has no value
        self.recorded_values: dict[tuple[str, int], dict[str, Any]] = {}  # by assertion
        self._builtins = _Builtins(vars(builtins) | NOTEBOOK_GLOBALS)
        self._builtins.namespace = self
        self._builtins.update(
            {
                "__import__": self._import_module,
                "issubclass": is_subclass,
                assertions.TYPE_FUNCTION: get_type,
                assertions.RECORD_FUNCTION: self._record_value,
                assertions.DELETE_FUNCTION: self._delete_globals,
                assertions.GLOBALS_FUNCTION: lambda: self.view,
            }
        )
        self.globals: dict[str, Any] = {
            "__name__": TEST_MODULE_NAME,
            "__file__": "tests.py",
            "__builtins__": self._builtins,
        }

    @property
    def view(self) -> dict[str, Any]:
        view = _GlobalsView(self.globals)
        view.namespace = self
        return view

    def look_up(self, name: str) -> Any:
        """Return the value of the global `name`. Raises NameError if there is none."""
        return eval(name, self.globals)

    def fetch_student_value(self, name: str, may_be_shadowed: bool = False) -> Any:
        """Return the student's global `name`. Raises KeyError if there is none.

        Unless it `may_be_shadowed`, the student cannot supply a name that a test failed to bind.
        """
        if name in self.errors and not may_be_shadowed:
            raise self.errors[name].with_traceback(None)
        if not self._can_reach_student or name.startswith("__"):
            raise KeyError(name)
        if name not in self._student_values:
            values = self._link.get_global(name)
            if not values:
                raise KeyError(name)
            self._student_values[name] = values[0]
            if name in self._shared_names and name not in self.globals:
                self._shared_digests[name] = compute_digest(values[0])
        mark_as_global(self._student_values[name])
        return self._student_values[name]

    def set_student_value(self, name: str, value: Any) -> None:
        """Bind the student's global `name` to `value`. Undoing a patch restores their own copy."""
        self._save_displaced_function(name)
        if self._displaced_functions.get(name) and value is self._own_functions[name]:
            value = self._displaced_functions[name][0]
        self._link.set_global(name, value)
        self._student_values.pop(name, None)

    def _save_displaced_function(self, name: str) -> None:
        if name in self._own_functions and name not in self._displaced_functions:
            self._displaced_functions[name] = self._link.get_global(name)

    def find_global_name(self, value: Any) -> str:
        """Return the name under which `value` was fetched from the student, or ""."""
        return next((name for name, item in self._student_values.items() if item is value), "")

    def release_name(self, name: str) -> None:
        """Make `name` refer to the student's global, even if Python has a built-in of that name."""
        for names in (self.globals, self._builtins, self.errors):
            names.pop(name, None)

    def has_data(self, name: str) -> bool:
        """Return whether the tests' own global `name` is neither a module nor a definition."""
        value = self.globals.get(name, sys)
        is_library_function = callable(value) and hasattr(value, "__name__")
        return not (isinstance(value, ModuleType | FunctionType | type) or is_library_function)

    @contextmanager
    def exclude_student(self) -> Iterator[None]:
        """Make the student's names undefined inside the block."""
        self._can_reach_student = False
        try:
            yield
        finally:
            self._can_reach_student = True

    def resume_student(self, line: float) -> None:
        """Run the student's file up to `line`, which may rebind any of its globals."""
        self._link.resume(line)
        self._student_values.clear()

    def begin_test(self) -> None:
        """Note the shared values, so that only what the test changes is sent to the student."""
        self.recorded_values.clear()
        self._displaced_functions.clear()
        self._own_functions = {
            name: self.globals[name]
            for name in self._shared_names
            if type(self.globals.get(name)) is FunctionType
        }
        values = self._student_values | self.globals
        self._shared_digests = {
            name: compute_digest(values[name]) for name in self._shared_names if name in values
        }

    def send_shared_values(self) -> None:
        """Give the student's functions each shared global that the test has set or changed."""
        for name in self._shared_names:
            values = self.globals if name in self.globals else self._student_values
            if name in values and compute_digest(values[name]) != self._shared_digests.get(name):
                self._shared_digests[name] = compute_digest(values[name])
                self.set_student_value(name, values[name])
        for name in self._stateful_names:  # the call may change these
            self._student_values.pop(name, None)
            if name in self._shared_names and name in self.globals:
                del self.globals[name]
                self._shared_digests.pop(name, None)

    def _record_value(self, step_id: str, line: int, expression: str, value: Any) -> Any:
        self.recorded_values.setdefault((step_id, line), {})[expression] = value
        return value

    def _delete_globals(self, *names: str) -> None:
        """Execute `del` for `names`, in the student's process too for those that are shared."""
        for name in names:
            self.globals.pop(name, None)
            if name in self._shared_names:
                self._save_displaced_function(name)
                self._link.delete_global(name)
                self._student_values.pop(name, None)
                self._shared_digests.pop(name, None)

    def _import_module(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        """Replace `__import__`. A module that the course does not provide is the student's."""
        package = name.partition(".")[0]
        if level or name in self._module_names or package in self._module_names:
            return _StudentModule(self, [*self._module_names, *name.split(".")[1:]])
        if package == "pytest":
            return PYTEST
        if package == "nose":
            tools = create_nose_tools()
            return tools if fromlist and name != package else SimpleNamespace(tools=tools)
        try:
            return __import__(name, fromlist=fromlist)
        except ModuleNotFoundError as error:
            if error.name != package or not self._can_reach_student:
                raise
        return self._link.import_module(name, fromlist)
