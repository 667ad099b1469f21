"""Execute a task in a student's namespace."""

import inspect
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any

import numpy as np

from grader.engine.harness.arguments import (
    PackedArguments,
    deserialize_inputs,
    find_mutated_arguments,
    unpack_arguments,
)
from grader.engine.harness.failures import StudentFileResolver, describe_exception
from grader.engine.harness.forbidden_calls.monitor import monitor_forbidden_calls
from grader.engine.harness.plot_data import extract_plot_data, use_temporary_figure
from grader.engine.harness.plot_stubs import enable_plotting, get_skipped_call_count
from grader.engine.harness.protocol import Task, TaskKind
from grader.engine.harness.repetition import monitor_repetition
from grader.model.call_spec import CallSpec
from grader.model.calls import FailureKind
from grader.model.values import OPAQUE_SELF, decode_value, encode_value

Reply = dict[str, Any]  # the result of one call, ready for JSON

_DEFAULT_MAX_ENTRY_COUNT = 2000
_MAX_SIGNATURE_LENGTH = 200
_NO_ARGUMENTS = CallSpec()


class TimeoutInterrupt(BaseException):
    """Raised inside student code that exceeds a time limit, to stop it but keep its process."""


def can_execute_task(task: Task, namespace: dict[str, Any]) -> bool:
    """Return whether `namespace` defines the variable or functions that `task` needs."""
    value = namespace.get(task.name)
    if task.kind is TaskKind.VARIABLE:
        return value is not None and value is not ...
    if task.kind is TaskKind.CALLS:
        return callable(value) and callable(namespace.get(task.dependent_name or task.name))
    return True


def execute_task(
    task: Task,
    namespace: dict[str, Any],
    resolve_file: StudentFileResolver,
    on_call: Callable[[int], object],
) -> list[Reply]:
    """Run `task` in `namespace`, and return one reply per call.

    `on_call` receives the index of each function call before it starts.
    """
    if task.kind is TaskKind.VARIABLE:
        max_entry_count = int(task.inputs or _DEFAULT_MAX_ENTRY_COUNT)
        reply = call_function(
            lambda: namespace[task.name], _NO_ARGUMENTS, {}, max_entry_count, resolve_file
        )
        return [reply]
    if task.kind is TaskKind.CURVE:
        return _evaluate_curve(task, namespace, resolve_file)
    spec_fields, calls = deserialize_inputs(task.inputs)
    spec = CallSpec(*spec_fields)
    if spec.forbidden or spec.monitored_failure_kinds:
        return _run_monitored_calls(task.name, namespace, spec, calls, resolve_file, on_call)
    replies = []
    for call_index, (arguments, max_entry_count) in enumerate(calls):
        on_call(call_index)
        function = namespace[task.name]
        replies.append(call_function(function, spec, arguments, max_entry_count, resolve_file))
    return replies


def _run_monitored_calls(
    name: str,
    namespace: dict[str, Any],
    spec: CallSpec,
    calls: list[tuple[PackedArguments, int]],
    resolve_file: StudentFileResolver,
    on_call: Callable[[int], object],
) -> list[Reply]:
    """Call function `name` once for each of `calls`, and return the replies.

    A call that uses a function, loop or recursion that `spec` forbids gets an error as its reply.
    """
    replies = []
    with monitor_rules(spec, namespace, resolve_file) as monitor_call:
        for call_index, (arguments, max_entry_count) in enumerate(calls):
            on_call(call_index)
            with monitor_call() as failure:
                function = namespace[name]
                reply = call_function(function, spec, arguments, max_entry_count, resolve_file)
            replies.append({"error": failure} if failure else reply)
    return replies


@contextmanager
def monitor_rules(
    spec: CallSpec, namespace: dict[str, Any], resolve_file: StudentFileResolver
) -> Iterator[Callable[[], AbstractContextManager[Reply]]]:
    """Patch what `spec` forbids to the code in `namespace`, and yield a monitor for single calls.

    That yields a dict, which afterwards holds the call's forbidden function, loop or recursion.
    """
    supplied_paths = [os.path.abspath(file) for file in spec.supplied_modules]

    def resolve_unsupplied_file(filename: str) -> str | None:
        return None if filename in supplied_paths else resolve_file(filename)

    @contextmanager
    def monitor_call() -> Iterator[Reply]:
        violations.clear()
        with (
            monitor_repetition(resolve_unsupplied_file, spec.monitored_failure_kinds)
            if spec.monitored_failure_kinds
            else nullcontext(Reply())
        ) as failure:
            yield failure
        if violations:
            failure.clear()
            failure.update(kind=FailureKind.FORBIDDEN.value, message=violations[0], line=0)

    with (
        monitor_forbidden_calls(spec.forbidden, spec.allowed, namespace, supplied_paths)
        if spec.forbidden
        else nullcontext(list[str]())
    ) as violations:
        yield monitor_call


def call_function(
    function: Any,
    spec: CallSpec,
    arguments: PackedArguments,
    max_entry_count: int,
    resolve_file: StudentFileResolver,
) -> Reply:
    """Call `function` on `arguments` as `spec` describes, and return its encoded value or error.

    Each value is encoded with at most `max_entry_count` entries. If `spec` has RNG arguments,
    `repeats` has the results of two more calls: one with the same seeds, one with different seeds.
    Only MemoryError and TimeoutInterrupt propagate.
    """
    reply = _call_once(function, spec, arguments, max_entry_count, resolve_file)
    if not spec.rng_arguments or "error" in reply:
        return reply
    reseeded_arguments = dict(arguments)
    for name in spec.rng_arguments:
        rng_input = decode_value(arguments[name], is_input=True)
        reseeded_arguments[name] = encode_value(rng_input.with_next_seed())
    reply["repeats"] = []
    for repeat_arguments in (arguments, reseeded_arguments):
        repeat = _call_once(function, spec, repeat_arguments, max_entry_count, resolve_file)
        reply["repeats"].append([repeat.get("value"), repeat.get("observed", [])])
    return reply


def _call_once(
    function: Any,
    spec: CallSpec,
    arguments: PackedArguments,
    max_entry_count: int,
    resolve_file: StudentFileResolver,
) -> Reply:
    """Return the reply for one call of `function`, retrying after errors that must cost nothing."""
    reply: Reply = {}
    values: dict[str, Any] = {}
    skipped_plot_count = get_skipped_call_count()
    try:
        try:
            _call_and_record(function, spec, arguments, max_entry_count, values, reply)
        except (Warning, FloatingPointError):
            # The student turned warnings into errors, and warnings never cost marks.
            with warnings.catch_warnings(), np.errstate(all="ignore"):
                warnings.simplefilter("ignore")
                _call_and_record(function, spec, arguments, max_entry_count, values, reply)
        except (AttributeError, IndexError):
            if get_skipped_call_count() == skipped_plot_count:
                raise
            with enable_plotting():  # the code may read something undrawn, such as its legend
                _call_and_record(function, spec, arguments, max_entry_count, values, reply)
    except (MemoryError, TimeoutInterrupt):
        raise
    except BaseException as error:
        reply["error"] = describe_exception(error, resolve_file)
        if isinstance(error, TypeError):
            reply["error"] |= _describe_signature_mismatch(function, spec, values)
        return reply
    if mutated_names := find_mutated_arguments(values, arguments, spec.mutable_arguments):
        reply["changed"] = mutated_names
    return reply


def _call_and_record(
    function: Any,
    spec: CallSpec,
    arguments: PackedArguments,
    max_entry_count: int,
    values: dict[str, Any],
    reply: Reply,
) -> None:
    """Unpack `arguments` into `values`, call `function`, and store what it gives in `reply`.

    Both dicts are filled in place, so that an exception keeps the results of earlier `spec.steps`.
    """
    values.update(unpack_arguments(arguments))
    positional = [values[name] for name in spec.positional]
    keywords = {name: values[name] for name in spec.keywords if name in values}
    if spec.is_plot:
        with use_temporary_figure():
            result = extract_plot_data(function(*positional, **keywords))
    else:
        result = function(*positional, **keywords)
    if not spec.steps:
        reply["value"] = encode_value(result, max_entry_count)
    if spec.steps or spec.observed_arguments:
        reply["observed"] = observed = []
        for expression in spec.steps:
            value = eval(expression, {"np": np, "self": result, **values})
            observed.append(
                encode_value(OPAQUE_SELF if value is result else value, max_entry_count)
            )
        observed += [
            encode_value(values[name], max_entry_count) for name in spec.observed_arguments
        ]


def _describe_signature_mismatch(function: Any, spec: CallSpec, values: dict[str, Any]) -> Reply:
    """Return failure fields if `function`'s signature rejects the call in `spec`; otherwise {}."""
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return {}
    try:
        signature.bind(*spec.positional, **{name: 0 for name in spec.keywords if name in values})
    except TypeError:
        parameters = ", ".join(signature.parameters)[:_MAX_SIGNATURE_LENGTH]
        return {"kind": FailureKind.PARAMETERS.value, "message": parameters}
    return {}


def _evaluate_curve(
    task: Task, namespace: dict[str, Any], resolve_file: StudentFileResolver
) -> list[Reply]:
    """Return the reply of the first curve in `task` whose functions are implemented, or []."""
    curves, plot_values = deserialize_inputs(task.inputs)
    for expression, function_names in curves:
        if not all(callable(namespace.get(name)) for name in function_names):
            continue
        functions = {name: namespace[name] for name in function_names}
        scope = functions | {"np": np} | unpack_arguments(plot_values)
        evaluate: Callable[[], Any] = partial(eval, expression, scope)
        reply = call_function(evaluate, _NO_ARGUMENTS, {}, _DEFAULT_MAX_ENTRY_COUNT, resolve_file)
        if reply.get("error", {}).get("type") != "NotImplementedError":
            return [reply]
    return []
