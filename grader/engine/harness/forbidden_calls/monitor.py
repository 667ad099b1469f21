"""Detect calls of forbidden functions under any alias, without a profiler.

A Python function has its code replaced by a trampoline, which every alias then runs. A compiled
function cannot be modified, so each reference to it is replaced by a proxy. Both are undone.
"""

import sys
import warnings
from _thread import get_ident
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from types import CodeType, FunctionType, ModuleType
from typing import Any

from grader.engine.harness.forbidden_calls.attribution import TRAMPOLINE_FILENAME, is_student_call
from grader.engine.harness.forbidden_calls.proxies import AliasPatcher, CallProxy, listeners
from grader.engine.harness.forbidden_calls.targets import Target, resolve_targets


@contextmanager
def monitor_forbidden_calls(
    forbidden: Sequence[str],
    allowed: Sequence[str],
    namespace: dict[str, Any],
    supplied_paths: Collection[str] = (),
) -> Iterator[list[str]]:
    """Yield a list that receives each entry of `forbidden` that the code in `namespace` calls.

    `allowed` names exceptions within forbidden modules. `supplied_paths` are the course's own
    modules, which may call anything.
    """
    monitor = _CallMonitor(forbidden, allowed, namespace, supplied_paths)
    try:
        monitor.patch_targets()
        sys.meta_path.insert(0, monitor)
        listeners.append(monitor.record_call)
        yield monitor.violations
    finally:
        with suppress(ValueError):
            listeners.remove(monitor.record_call)
        with suppress(ValueError):
            sys.meta_path.remove(monitor)
        monitor.restore_targets()


class _CallMonitor:
    """The state of one `monitor_forbidden_calls` block. It is also an import hook."""

    def __init__(
        self,
        forbidden: Sequence[str],
        allowed: Sequence[str],
        namespace: dict[str, Any],
        supplied_paths: Collection[str],
    ) -> None:
        self.violations: list[str] = []
        self._forbidden = forbidden
        self._allowed = allowed
        self._namespace = namespace
        self._supplied_paths = supplied_paths
        self._packages = {name.partition(".")[0] for name in forbidden}
        self._targets: dict[int, Target] = {}  # by the id of the function
        self._undo_actions: list[Callable[[], object]] = []
        self._is_importing = False
        self._ignored_threads: set[int] = set()  # those that are running the monitor's own code

    def record_call(self, function: Any) -> None:
        """Add a violation if `function` is forbidden and the student is responsible for it."""
        if get_ident() in self._ignored_threads:
            return
        self._ignored_threads.add(get_ident())
        try:
            target = self._targets.get(id(function))
            if target and target.forbidden_name not in self.violations:
                function_name = getattr(function, "__name__", "")
                is_target = partial(self._matches_target, target.forbidden_name, function_name)
                if is_student_call(sys._getframe(), function_name, is_target, self._supplied_paths):
                    self.violations.append(target.forbidden_name)
        finally:
            self._ignored_threads.discard(get_ident())

    def _matches_target(self, forbidden_name: str, function_name: str, value: Any) -> bool:
        """Return whether `value` is, or proxies, the `function_name` under `forbidden_name`."""
        function = value._target if type(value) is CallProxy else value
        target = self._targets.get(id(function))
        if target is None or target.forbidden_name != forbidden_name:
            return False
        return getattr(target.function, "__name__", "") == function_name

    def patch_targets(self) -> None:
        """Instrument the forbidden functions that are loaded and not instrumented yet."""
        new_targets = {
            key: target
            for key, target in resolve_targets(self._forbidden, self._allowed).items()
            if key not in self._targets and type(target.function) is not CallProxy
        }
        new_targets |= self._find_copies(new_targets.values())
        self._targets |= new_targets
        proxies = {}
        # Before numpy 1.25, `np.dot` is a Python function with the compiled one as an attribute.
        function_attributes = []
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Python 3.13 warns if a generator's code is replaced
            for key, (_, function, wraps_python) in new_targets.items():
                if isinstance(function, FunctionType):
                    self._install_trampoline(function)
                    function_attributes.append(vars(function))
                elif not wraps_python:
                    proxies[key] = CallProxy(function, function)
        if proxies:
            patcher = AliasPatcher(proxies, self._undo_actions, function_attributes)
            patcher.patch_aliases(self._namespace)

    def restore_targets(self) -> None:
        """Undo everything that `patch_targets` did."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            for undo in reversed(self._undo_actions):
                with suppress(IndexError):  # a patched list has become shorter
                    undo()

    def _find_copies(self, targets: Iterable[Target]) -> dict[int, Target]:
        """Return, by id, the student's functions that were built from the code of `targets`."""
        targets_by_key = {
            _get_implementation_key(target.function): target
            for target in targets
            if type(target.function) is FunctionType
        }
        copies = {}
        for value in list(self._namespace.values()):
            if type(value) is FunctionType:
                target = targets_by_key.get(_get_implementation_key(value))
                if target:
                    copies[id(value)] = target._replace(function=value)
        return copies

    def _install_trampoline(self, function: FunctionType) -> None:
        """Replace the code of `function` by code that reports the call and runs the original."""
        code = function.__code__
        original = FunctionType(
            code, function.__globals__, None, function.__defaults__, function.__closure__
        )
        original.__kwdefaults__ = function.__kwdefaults__
        proxy = CallProxy(function, original)
        trampoline = _compile_trampoline(len(code.co_freevars))
        constants = [proxy if constant is ... else constant for constant in trampoline.co_consts]
        self._undo_actions.append(partial(setattr, function, "__code__", code))
        function.__code__ = trampoline.replace(co_consts=tuple(constants))

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        """Return a spec that instruments module `name` after loading it, or None if irrelevant."""
        if self._is_importing or name.partition(".")[0] not in self._packages:
            return None
        specs = (
            finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self
        )
        spec = next(filter(None, specs), None)
        if spec and spec.loader:
            spec.loader = _PatchingLoader(spec.loader, self)  # type: ignore[assignment]
        return spec

    def load_and_patch(self, loader: Any, module: ModuleType) -> None:
        """Execute `module` with `loader`, then instrument the functions that this has loaded."""
        self._is_importing = True
        try:
            loader.exec_module(module)
        finally:
            self._is_importing = False
        self._ignored_threads.add(get_ident())
        try:
            self.patch_targets()
        finally:
            self._ignored_threads.discard(get_ident())


class _PatchingLoader:
    """Wraps an import `loader`, so that `monitor` instruments the module that it executes."""

    def __init__(self, loader: Any, monitor: _CallMonitor) -> None:
        self._loader = loader
        self._monitor = monitor

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._monitor.load_and_patch(self._loader, module)


def _get_implementation_key(function: FunctionType) -> tuple[int, ...]:
    """Return the ids of the code and closure cells of `function`.

    The code alone is ambiguous, because the wrappers that one decorator creates share it.
    """
    return id(function.__code__), *map(id, function.__closure__ or ())


@cache
def _compile_trampoline(free_variable_count: int) -> CodeType:
    """Return code that forwards its arguments to the constant `...`, which the caller replaces.

    It has `free_variable_count` free variables, as it must match the closure of its function.
    """
    names = "".join(f"v{index}, " for index in range(free_variable_count))
    source = f"""
def create_trampoline({names}):
    def trampoline(*arguments, **keywords):
        if False: ({names})
        proxy = ...
        return proxy(*arguments, **keywords)
    return trampoline
"""
    scope: dict[str, Any] = {}
    exec(compile(source, TRAMPOLINE_FILENAME, "exec"), scope)
    code: CodeType = scope["create_trampoline"](*[None] * free_variable_count).__code__
    return code
