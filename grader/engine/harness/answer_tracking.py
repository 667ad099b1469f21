"""Protect a student's answers, and their dependencies, from later scratch work.

Two changes are reverted: a non-callable value that replaces a helper, and a library function that
replaces an answer. Any other change could be a fix, so it is kept. The step of the first one is
reported as a rewind point, so that a failing answer can be graded with the file cut off there.
"""

import builtins
import sys
from collections.abc import Collection
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from grader.engine.harness.failures import StudentFileResolver
from grader.engine.harness.protocol import Program
from grader.engine.harness.statement_analysis import get_syntax_tree
from grader.engine.harness.statements import Statement, find_referenced_names
from grader.engine.stubs import is_unimplemented

_UNSET: Any = object()
_MAX_SUMMARIZED_ARRAY_SIZE = 10_000
_MAX_SUMMARIZED_ITEM_COUNT = 100
# Summed over all snapshots. Past it, a snapshot covers only the names in its own statement.
_MAX_TRACKED_NAME_COUNT = 200_000
_EXPLICIT_BINDING_PREFIXES = ("def ", "import ")
_BUILTINS = vars(builtins)

Snapshot = dict[str, tuple[Any, object]]  # by name: the value, and a summary of its contents


class _ShadowedValue(NamedTuple):
    """A helper or module, and the step that rebound or deleted its name."""

    value: Any
    step: int


class AnswerTracker:
    """Tracks the answers of `program` in `namespace` while the file runs.

    Call `take_snapshot` before each statement, `record_statement` after it, and `restore_answers`
    at the end.
    """

    def __init__(
        self, program: Program, namespace: dict[str, Any], resolve_file: StudentFileResolver
    ) -> None:
        self._program = program
        self._namespace = namespace
        self._resolve_file = resolve_file
        self._answer_names = frozenset(program.functions + program.variables)
        # The accepted value of each answer.
        self._functions: dict[str, Any] = {}
        self._variables: dict[str, Any] = {}
        self._definition_steps: dict[str, int] = {}
        # By global name: its value, and the statement that bound it.
        self._bindings: dict[str, tuple[Any, CodeType]] = {}
        # By function: the names that it depends on. None when it must be recomputed.
        self._dependencies: dict[str, set[str]] | None = None
        # By function: the steps that changed one of its dependencies.
        self._change_steps: dict[str, list[int]] = {}
        self._shadowed: dict[str, _ShadowedValue] = {}
        self._tracked_names: set[str] = set()
        self._remaining_name_count = _MAX_TRACKED_NAME_COUNT
        # By variable: the first step that assigned it again.
        self._reassignment_steps: dict[str, int] = {}

    def take_snapshot(self, code: CodeType, source: str) -> Snapshot:
        """Return the state of the answers' dependencies before `code`, compiled from `source`."""
        if not self._functions or self._is_new_definition(code, source):
            return {}
        if self._remaining_name_count > 0:
            self._tracked_names = set[str]().union(*self._get_dependencies().values())
        else:
            self._tracked_names = find_referenced_names(code)
        self._remaining_name_count -= len(self._tracked_names)
        snapshot = {}
        for name in self._tracked_names - self._answer_names:
            value = self._namespace.get(name, _BUILTINS.get(name))
            if value is not None:
                snapshot[name] = value, _summarize_contents(value, self._tracked_names)
        return snapshot

    def record_statement(
        self, statement: Statement[CodeType], step: int, snapshot: Snapshot
    ) -> None:
        """Record what `statement`, at `step`, has bound or changed since `snapshot`."""
        assert statement.code
        if snapshot:
            self._record_changes(snapshot, step)
        names: Collection[str] = statement.code.co_names
        # A star import or a call can bind answers that the statement does not mention.
        if not (
            self._answer_names.issuperset(names)
            or statement.text.startswith(_EXPLICIT_BINDING_PREFIXES)
        ):
            names = {*names, *self._answer_names}
        for name in names:
            value = self._namespace.get(name)
            if value is not None and value is not self._bindings.get(name, (None,))[0]:
                self._record_binding(name, value, statement, step)

    def restore_answers(self, end_step: int) -> dict[str, int]:
        """Put the accepted answers and shadowed helpers back into the namespace.

        Returns the step of each answer's rewind point, if it has one, by the answer's name.
        `end_step`, the number of statements, stands for the whole file with nothing reverted.
        """
        namespace = self._namespace
        restored_names = {
            name
            for name, function in self._functions.items()
            if namespace.get(name) is not function and callable(namespace.get(name))
        }
        namespace.update(self._functions | self._variables)
        if self._program.end_step:
            return {}
        rewind_points = {}
        if self._change_steps or restored_names:
            restored_names |= self._restore_shadowed_values()
            rewind_points = self._select_rewind_points(restored_names, end_step)
        return rewind_points | self._reassignment_steps

    def _is_new_definition(self, code: CodeType, source: str) -> bool:
        """Return whether `code`, compiled from `source`, only defines names that are unset."""
        if not (source.startswith("def ") or self._answer_names.issuperset(code.co_names)):
            return False
        for name in code.co_names:
            if self._namespace.get(name) is not None or name in _BUILTINS:
                return False
        return True

    def _record_binding(
        self, name: str, value: Any, statement: Statement[CodeType], step: int
    ) -> None:
        """Record that `statement`, at `step`, bound `name` to `value`."""
        assert statement.code
        is_function = name in self._program.functions
        if is_function and not self._accept_function(name, value, statement, step):
            return
        if name in self._program.variables and value is not ...:
            if name in self._variables:
                self._reassignment_steps.setdefault(name, step)
            self._variables[name] = value
        self._bindings[name] = value, statement.code
        if name in self._answer_names or self._is_cached_dependency(name):
            self._dependencies = None

    def _is_cached_dependency(self, name: str) -> bool:
        """Return whether `name` is among the cached dependencies, while those are still tracked."""
        if not self._dependencies or self._remaining_name_count <= 0:
            return False
        return any(name in names for names in self._dependencies.values())

    def _accept_function(
        self, name: str, value: Any, statement: Statement[CodeType], step: int
    ) -> bool:
        """Make `value` the answer `name`, and return whether it was accepted.

        The last callable wins, but no stub or library function replaces an implementation.
        """
        if not callable(value):
            return False
        previous = self._functions.get(name)
        if previous is not None:
            is_implemented = not (self._is_library_function(previous) or _is_raising_stub(previous))
            if is_implemented and not self._program.end_step and self._is_library_function(value):
                return False
            if _is_stub_definition(statement, name):
                self._namespace[name] = previous
                return False
        self._functions[name] = value
        self._definition_steps[name] = step
        return True

    def _record_changes(self, snapshot: Snapshot, step: int) -> None:
        """Record `step` for each function with a dependency that differs from `snapshot`."""
        for name, (old, old_summary) in snapshot.items():
            new = self._namespace.get(name, _BUILTINS.get(name, _UNSET))
            if new is old and _summarize_contents(new, self._tracked_names) == old_summary:
                continue
            dependents = [
                function for function, names in self._get_dependencies().items() if name in names
            ]
            if not dependents:
                continue
            for function in dependents:
                steps = self._change_steps.setdefault(function, [])
                if step not in steps[-1:]:
                    steps.append(step)
            if _is_callable_or_module(new):
                self._shadowed.pop(name, None)
            elif _is_callable_or_module(old) or new is _UNSET:
                self._shadowed.setdefault(name, _ShadowedValue(old, step))

    def _restore_shadowed_values(self) -> set[str]:
        """Restore each value that was shadowed after a function used it; return their names."""
        restored_names = set()
        for name, (value, step) in self._shadowed.items():
            if any(
                step in steps and self._definition_steps[function] < step
                for function, steps in self._change_steps.items()
            ):
                self._namespace[name] = value
                restored_names.add(name)
        return restored_names

    def _select_rewind_points(self, restored_names: set[str], end_step: int) -> dict[str, int]:
        """Return, by function, the first step after its definition whose change was not reverted.

        Without such a step, it is `end_step` if the function depends on any of `restored_names`.
        """
        reverted_steps = {
            shadowed.step for name, shadowed in self._shadowed.items() if name in restored_names
        }
        rewind_points = {}
        for function, names in self._get_dependencies().items():
            definition_step = max(self._definition_steps.get(name, 0) for name in names)
            steps = [
                step
                for step in self._change_steps.get(function, ())
                if step > definition_step and step not in reverted_steps
            ]
            if steps or names & restored_names:
                rewind_points[function] = min(steps, default=end_step)
        return rewind_points

    def _get_dependencies(self) -> dict[str, set[str]]:
        """Return the names that each accepted function depends on, by function name."""
        if self._dependencies is None:
            self._dependencies = {name: self._find_dependencies(name) for name in self._functions}
        return self._dependencies

    def _find_dependencies(self, function_name: str) -> set[str]:
        """Return `function_name` and the names that it references, directly or through helpers."""
        dependencies = {function_name}
        worklist = [function_name]
        while worklist:
            value, code = self._bindings.get(worklist.pop(), (None, None))
            may_run_code = callable(value) or hasattr(value, "__dict__")
            if code and may_run_code and not isinstance(value, ModuleType):
                new_names = find_referenced_names(code) - dependencies
                dependencies |= new_names
                worklist += new_names
        return dependencies

    def _is_library_function(self, value: Any) -> bool:
        """Return whether a library defines `value`, as opposed to building it for the student."""
        module = sys.modules.get(getattr(value, "__module__", None) or "")
        if module is None or vars(module) is self._namespace:
            if type(value).__name__ == "fortran":  # scipy's BLAS and LAPACK
                return True
            return isinstance(value, np.ufunc) and "(vectorized)" not in value.__name__
        is_exported = getattr(module, getattr(value, "__name__", ""), None) is value
        return is_exported and self._resolve_file(getattr(module, "__file__", None) or "") is None


def _is_callable_or_module(value: Any) -> bool:
    return callable(value) or isinstance(value, ModuleType)


def _summarize_contents(value: Any, attribute_names: Collection[str], depth: int = 2) -> object:
    """Return a summary that changes when `value` is mutated.

    It covers `depth` levels of containers, and of an object's attributes only `attribute_names`.
    """
    if isinstance(value, np.ndarray):
        data = value.tobytes() if value.size <= _MAX_SUMMARIZED_ARRAY_SIZE else None
        return value.shape, data
    if isinstance(value, list | tuple | set | dict):
        if len(value) > _MAX_SUMMARIZED_ITEM_COUNT or not depth:
            return len(value)
        items = value.values() if isinstance(value, dict) else value
        return [(id(item), _summarize_contents(item, attribute_names, depth - 1)) for item in items]
    attributes = getattr(value, "__dict__", None)
    if isinstance(attributes, dict) and attributes:
        return {name: id(attributes[name]) for name in attribute_names if name in attributes}
    return None


def _is_stub_definition(statement: Statement[CodeType], name: str) -> bool:
    """Return whether `statement` defines `name` without implementing it."""
    tree = get_syntax_tree(statement)
    nodes = tree.body if tree else []
    return any(is_unimplemented(node) and getattr(node, "name", "") == name for node in nodes)


def _is_raising_stub(function: Any) -> bool:
    """Return whether the only global name in `function` is NotImplementedError."""
    if not isinstance(function, FunctionType):
        return False
    return function.__code__.co_names == ("NotImplementedError",)
