"""Call test functions and classes as pytest does: with their parameters, fixtures and marks."""

import inspect
import io
import itertools
import os
import pathlib
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from functools import partial
from types import FunctionType, SimpleNamespace
from typing import Any, NamedTuple

from grader.engine.harness.testing.namespace import TestNamespace
from grader.engine.harness.testing.pytest_api import (
    FIXTURE_ATTRIBUTE,
    MARKS_ATTRIBUTE,
    Mark,
    ParameterSet,
    Skipped,
)

_directory_numbers = itertools.count(1)


class TestCall(NamedTuple):
    """One case of a test function: the values of its parameters, and how to run it."""

    parameters: dict[str, Any]
    run: Callable[[], None]


class _Output(NamedTuple):
    out: str
    err: str


def iter_test_calls(definition: Any, namespace: TestNamespace) -> Iterator[TestCall]:
    """Yield each case of the test function or class `definition`, which is in `namespace`."""
    if isinstance(definition, type):
        owner = definition
        functions = [
            member
            for name, member in inspect.getmembers(definition, inspect.isfunction)
            if name.startswith("test")
        ]
    else:
        owner, functions = None, [definition]
    for function in functions:
        marks = [*getattr(function, MARKS_ATTRIBUTE, ()), *getattr(owner, MARKS_ATTRIBUTE, ())]
        fixtures = _find_fixtures(namespace, owner)
        axes = [_list_cases(mark) for mark in marks if mark.name == "parametrize"]
        axes += [
            [({f"{name} fixture": value}, []) for value in options["params"]]
            for name in _list_required_fixtures(function, fixtures)
            if "params" in (options := getattr(fixtures[name], FIXTURE_ATTRIBUTE))
        ]
        for combination in itertools.product(*axes):
            parameters = {name: value for case, _ in combination for name, value in case.items()}
            case_marks = marks + [mark for _, extra_marks in combination for mark in extra_marks]
            caller = _TestCaller(namespace, fixtures, parameters)
            yield TestCall(parameters, partial(caller.call_test, function, owner, case_marks))


def _list_cases(mark: Mark) -> list[tuple[dict[str, Any], list[Mark]]]:
    """Return the parameters and the marks of each case in the `parametrize` mark `mark`."""
    fields = dict(zip(("argnames", "argvalues"), mark.arguments, strict=False)) | dict(
        mark.keywords
    )
    names = fields["argnames"]
    if isinstance(names, str):
        names = names.replace(",", " ").split()
    is_single = isinstance(fields["argnames"], str) and len(names) == 1
    cases = []
    for case in fields["argvalues"]:
        if not isinstance(case, ParameterSet):
            case = ParameterSet(case) if is_single else ParameterSet(*case)
        cases.append((dict(zip(names, case.values, strict=True)), case.marks))
    return cases


def _find_fixtures(namespace: TestNamespace, owner: type | None) -> dict[str, Any]:
    """Return the fixtures in `namespace` and in the test class `owner`, by name."""
    members = [*namespace.globals.items(), *(inspect.getmembers(owner) if owner else ())]
    return {
        getattr(member, FIXTURE_ATTRIBUTE).get("name", name): member
        for name, member in members
        if type(member) is FunctionType and hasattr(member, FIXTURE_ATTRIBUTE)
    }


def _list_required_fixtures(function: Any, fixtures: dict[str, Any]) -> list[str]:
    """Return the names of those `fixtures` that `function` requests, directly or not."""
    names = [name for name in inspect.signature(function).parameters if name in fixtures]
    for name in names:  # the loop appends to `names`
        parameters = inspect.signature(fixtures[name]).parameters
        names += [other for other in parameters if other in fixtures and other not in names]
    return names


class _TestCaller:
    """Calls one case with its `parameters`, `fixtures` and the globals of `namespace`."""

    def __init__(
        self, namespace: TestNamespace, fixtures: dict[str, Any], parameters: dict[str, Any]
    ) -> None:
        self._namespace = namespace
        self._fixtures = fixtures
        self._values = dict(parameters)
        self._stack = ExitStack()
        self._instance: Any = None

    def call_test(self, function: Any, owner: type | None, marks: list[Mark]) -> None:
        """Call `function`, which is a method if it has an `owner`, unless `marks` skip it."""
        fixture_names = [
            name
            for name, fixture in self._fixtures.items()
            if getattr(fixture, FIXTURE_ATTRIBUTE).get("autouse")
        ]
        for mark in marks:
            is_conditional = mark.name in ("skipif", "xfail")
            if mark.name == "skip" or (is_conditional and all(mark.arguments[:1])):
                raise Skipped
            if mark.name == "usefixtures":
                fixture_names += mark.arguments
        with self._stack:
            if owner:
                self._set_up_instance(owner, function)
            for name in fixture_names:
                self._get_argument(name)
            self._call_function(function)

    def _set_up_instance(self, owner: Any, method: Any) -> None:
        """Create the instance of the test class `owner` for `method`, and run its setup hooks."""
        is_unittest = hasattr(owner, "setUpClass")
        self._instance = instance = owner(method.__name__) if is_unittest else owner()
        if is_unittest:
            owner.setUpClass()
            self._stack.callback(owner.tearDownClass)
            self._stack.callback(instance.doCleanups)
            instance.setUp()
            self._stack.callback(instance.tearDown)
        if hasattr(owner, "setup_class"):
            hook = owner.setup_class
            hook() if inspect.ismethod(hook) else hook(owner)
        if hook := getattr(instance, "setup_method", None):
            hook(*[method][: len(inspect.signature(hook).parameters)])

    def _call_function(self, function: Any, fixture_name: str = "") -> Any:
        """Call the test or fixture `function`, with a value for each of its required parameters."""
        arguments = {}
        for name, parameter in inspect.signature(function, follow_wrapped=False).parameters.items():
            if name == "self":
                function = partial(function, self._instance)
            elif name == "request":
                parameter_value = self._values.get(f"{fixture_name} fixture")
                arguments[name] = SimpleNamespace(param=parameter_value)
            elif parameter.kind is parameter.VAR_POSITIONAL and self._instance and not arguments:
                function = partial(function, self._instance)  # a decorator's wrapper
            elif parameter.default is parameter.empty and parameter.kind in (
                parameter.POSITIONAL_OR_KEYWORD,
                parameter.KEYWORD_ONLY,
            ):
                arguments[name] = self._get_argument(name)
        return function(**arguments)

    def _get_argument(self, name: str) -> Any:
        """Return the parameter, the fixture or else the global that is called `name`."""
        if name not in self._values:
            self._values[name] = self._create_argument(name)
        return self._values[name]

    def _create_argument(self, name: str) -> Any:
        if fixture := self._fixtures.get(name):
            value = self._call_function(fixture, name)
            if not inspect.isgeneratorfunction(fixture):
                return value
            self._stack.callback(next, value, None)
            return next(value)
        if name in ("capsys", "capfd"):
            return self._stack.enter_context(_capture_output())
        if name == "monkeypatch":
            return SimpleNamespace(setattr=self._patch_attribute)
        if name == "tmp_path":
            path = pathlib.Path(f"tmp-{next(_directory_numbers)}")
            os.makedirs(path, exist_ok=True)
            self._stack.callback(shutil.rmtree, path, ignore_errors=True)
            return path
        return self._namespace.view if name == "env" else self._namespace.look_up(name)

    def _patch_attribute(self, target: Any, name: str, value: Any) -> None:
        """Set the attribute `name` of `target` to `value` until the end of this case."""
        self._stack.callback(setattr, target, name, getattr(target, name))
        setattr(target, name, value)


@contextmanager
def _capture_output() -> Iterator[SimpleNamespace]:
    """Yield the fixture `capsys`."""
    streams = io.StringIO(), io.StringIO()

    def read_output() -> _Output:
        output = _Output(*(stream.getvalue() for stream in streams))
        for stream in streams:
            stream.seek(0)
            stream.truncate()
        return output

    with redirect_stdout(streams[0]), redirect_stderr(streams[1]):
        yield SimpleNamespace(readouterr=read_output)
