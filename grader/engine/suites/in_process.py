"""Run the visible tests in a student's own kernel, directly on its globals."""

import io
from contextlib import redirect_stderr, redirect_stdout
from typing import Any

from grader.engine.harness.calls import TimeoutInterrupt
from grader.engine.harness.execution_log import Termination, TerminationReason
from grader.engine.harness.failures import StudentFileResolver, describe_exception
from grader.engine.harness.in_process import enforce_time_limit
from grader.engine.harness.proxies import random_state
from grader.engine.harness.testing.runner import ScriptRunner
from grader.engine.harness.testing.script import TestOutcome, build_script, format_step_id
from grader.engine.harness.testing.student_link import LocalLink
from grader.engine.suites.results import SuiteLog, TestResult
from grader.model.assignment import Assignment
from grader.model.suites import Suite


def run_suites_in_process(
    assignment: Assignment,
    namespace: dict[str, Any],
    resolve_file: StudentFileResolver,
    time_factor: float,
) -> SuiteLog:
    """Return the results of the tests of `assignment` on `namespace`, as it now is.

    Each exercise may take `time_factor` times its limits. Afterwards, the global random generators
    and the names that the tests share are as they were.
    """
    results: dict[str, TestResult] = {}
    generators = random_state.list_global_generators()
    states = list(map(random_state.get_state, generators))
    names = {name for suite in assignment.suites.values() for name in suite.shared_names}
    values = {name: namespace[name] for name in names if name in namespace}
    try:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            for suite in assignment.suites.values():
                seconds = time_factor * (len(suite.tests) * suite.seconds + assignment.load_seconds)
                results |= _run_suite(suite, namespace, resolve_file, seconds)
    finally:
        namespace.update(values)
        for generator, state in zip(generators, states, strict=True):
            random_state.set_state(generator, state)
    return SuiteLog({}, results, {})


def _run_suite(
    suite: Suite, namespace: dict[str, Any], resolve_file: StudentFileResolver, seconds: float
) -> dict[str, TestResult]:
    """Return the result of each test of `suite` on `namespace`, all within `seconds`."""
    results = {}
    runner = ScriptRunner(build_script([suite]), LocalLink(namespace))
    try:
        with enforce_time_limit(seconds, resolve_file):
            for test_id, outcome in runner.run():
                failure = runner.last_error and describe_exception(runner.last_error, resolve_file)
                if failure and failure["line"]:
                    outcome = outcome._replace(student_failure=failure)
                results[test_id] = TestResult(outcome)
    except TimeoutInterrupt as error:
        location = describe_exception(error, resolve_file)
        termination = Termination(TerminationReason.CPU_TIMEOUT, location["file"], location["line"])
        for test in suite.tests:
            test_id = format_step_id(suite.source_name, test.cell_index)
            results.setdefault(test_id, TestResult(TestOutcome(False), termination))
    return results
