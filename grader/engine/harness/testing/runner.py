"""Run the setup statements and the tests of one script, in the order of their source."""

import os
import random
import warnings
from collections.abc import Collection, Iterator
from contextlib import nullcontext, suppress
from typing import Any

import numpy as np

from grader.engine.harness.calls import TimeoutInterrupt
from grader.engine.harness.proxies import random_state
from grader.engine.harness.testing.assertions import TestCompiler
from grader.engine.harness.testing.namespace import TestNamespace
from grader.engine.harness.testing.outcomes import TestExecution
from grader.engine.harness.testing.script import Script, TestOutcome
from grader.engine.harness.testing.student_link import LocalLink
from grader.engine.name_analysis import find_global_reads
from grader.model.suites import CellRole, SetupStatement

_MAX_ENTROPY_OFFSET = 1000


class ScriptRunner:
    """Runs `script` against the student behind `link`, without the steps in `stopped_ids`.

    This class suits a student's own kernel. A test process overrides its hooks.
    """

    def __init__(self, script: Script, link: LocalLink, stopped_ids: Collection[str] = ()) -> None:
        self.script = script
        self.namespace = TestNamespace(
            link, script.module_names, script.shared_names, script.stateful_names
        )
        self._compiler = TestCompiler(script.profile.serialized_code)
        self._stopped_ids = stopped_ids
        self.last_error: BaseException | None = None  # what failed the latest test
        self._resume_line = 0
        self._is_stream_private = False  # no answer can have drawn since the generators were seeded
        self._has_passed_answer = False
        self._provided_names: set[str] = set()  # of the data that provided statements have bound

    def run(self) -> Iterator[tuple[str, TestOutcome]]:
        """Yield the id and the outcome of each test."""
        script = self.script
        np.random.seed(script.seed)
        random.seed(script.seed)
        os.urandom(script.seed % _MAX_ENTROPY_OFFSET * 4)  # a sandbox's entropy is a fixed stream
        pending = script.setup[::-1]
        for index, test in enumerate(script.tests):
            while pending and pending[-1].cell_index < test.cell_index:
                self._run_setup(pending.pop(), script.resume_lines[index])
            own_statements = []
            while pending and pending[-1].cell_index == test.cell_index:
                own_statements.append(pending.pop())
            test_id = script.get_step_id(test.cell_index)
            if test_id in self._stopped_ids:
                for statement in own_statements:
                    self._run_test_statement(statement, can_reach_student=False)
                continue
            self._resume_student(script.resume_lines[index])
            execution = TestExecution(test, self.namespace, test_id, self._compiler)
            outcome = self._run_test(index, execution)
            self.last_error = execution.error
            yield test_id, outcome
            if execution.error and execution.failed_line:
                self._finish_failed_cell(own_statements, execution)
            self._provided_names -= {name for item in own_statements for name in item.names}

    def begin_step(self, step_id: str, test_index: int | None = None) -> None:
        """Prepare for the setup statement, or the test at `test_index`, that has `step_id`."""

    def end_test(self, outcome: TestOutcome) -> TestOutcome:
        """Return the final form of the current test's `outcome`."""
        return outcome

    def is_student_value(self, test_id: str, name: str) -> bool:
        """Return whether the test `test_id` must use the student's copy of the provided `name`."""
        with suppress(KeyError):
            self.namespace.fetch_student_value(name)
            return True
        return False

    def resume_student(self, line: int) -> None:
        self.namespace.resume_student(line)

    def _resume_student(self, line: int) -> None:
        if line > self._resume_line:
            self._resume_line = line
            self.resume_student(line)

    def _run_test(self, index: int, execution: TestExecution) -> TestOutcome:
        """Return the outcome of `execution`, which is that of the script's test at `index`."""
        namespace, test_id = (
            self.namespace,
            self.script.get_step_id(self.script.tests[index].cell_index),
        )
        self.begin_step(test_id, index)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                for name in sorted(self._provided_names):
                    if name in self.script.stateful_names or self.is_student_value(test_id, name):
                        namespace.release_name(name)
                        self._provided_names.remove(name)
                namespace.begin_test()
                outcome = execution.run()
                namespace.send_shared_values()
        except (TimeoutInterrupt, KeyboardInterrupt):
            raise
        except BaseException as error:
            outcome = TestOutcome(False, exception_type=type(error).__name__)
        return self.end_test(outcome)

    def _finish_failed_cell(
        self, statements: list[SetupStatement], execution: TestExecution
    ) -> None:
        """Bind the names of those `statements` that `execution` did not reach, for later tests."""
        for statement in statements:
            if statement.line > execution.failed_line:
                self._run_test_statement(statement)
            elif execution.error:
                unbound_names = set(statement.names) - self.namespace.globals.keys()
                self.namespace.errors |= dict.fromkeys(unbound_names, execution.error)

    def _run_setup(self, statement: SetupStatement, resume_line: int) -> None:
        """Apply `statement`, which comes before the test at `resume_line` of the student's file."""
        if statement.role is CellRole.TEST:
            self._resume_student(resume_line)
            self._run_test_statement(statement)
            self._provided_names -= set(statement.names)
        elif statement.role is CellRole.PROVIDED:
            self._run_provided_statement(statement)
        else:
            self._has_passed_answer, self._is_stream_private = True, False
            self._release_names(statement.names)
            # What an answer mutates is checked like provided data, even if a test created it.
            self._provided_names |= set(filter(self.namespace.has_data, statement.mutated_names))

    def _release_names(self, names: Collection[str]) -> None:
        for name in names:
            self.namespace.release_name(name)
            self._provided_names.discard(name)

    def _execute_statement(self, statement: SetupStatement, code: Any) -> BaseException | None:
        """Execute the `code` of `statement`, and return the exception that it raised, if any."""
        step_id = self.script.get_step_id(statement.cell_index, statement.line)
        if step_id in self._stopped_ids:
            return TimeoutError("an earlier statement of the tests was stopped")
        self.begin_step(step_id)
        try:
            exec(code, self.namespace.globals)
        except (TimeoutInterrupt, KeyboardInterrupt):
            raise
        except BaseException as error:
            return error if isinstance(error, Exception) else RuntimeError(str(error))
        return None

    def _compile_statement(self, statement: SetupStatement) -> Any:
        step_id = self.script.get_step_id(statement.cell_index, statement.line)
        # Statements that a semicolon joins have one line.
        return self._compiler.compile_step(f"{step_id} {statement.source}", statement.source)

    def _run_test_statement(
        self, statement: SetupStatement, can_reach_student: bool = True
    ) -> None:
        """Execute `statement` of a test cell. If it fails, reading one of its names fails too."""
        with nullcontext() if can_reach_student else self.namespace.exclude_student():
            error = self._execute_statement(statement, self._compile_statement(statement))
        if error:
            for name in statement.names:
                self.namespace.globals.pop(name, None)
                self.namespace.errors[name] = error

    def _run_provided_statement(self, statement: SetupStatement) -> None:
        """Execute the provided `statement`, or leave its names to the student's process.

        It is left there if it needs an answer, or draws from a stream that an answer may advance.
        """
        namespace, code = self.namespace, self._compile_statement(statement)
        generators = random_state.list_global_generators()
        old_states = list(map(random_state.get_state, generators))
        self._is_stream_private |= "seed(" in statement.source
        is_dependent = self._has_passed_answer and any(
            isinstance(namespace.globals.get(name), random_state.GENERATOR_TYPES)
            for name in find_global_reads(code)
        )
        with namespace.exclude_student():
            is_dependent |= self._execute_statement(statement, code) is not None
        if not self._is_stream_private:
            is_dependent |= old_states != list(map(random_state.get_state, generators))
        names = statement.names + statement.mutated_names
        data_names = [
            name
            for name in filter(namespace.has_data, names)
            if not isinstance(namespace.globals[name], random_state.GENERATOR_TYPES)
        ]
        if is_dependent:
            self._release_names(statement.names + data_names)
        else:
            self._provided_names = (self._provided_names - set(names)) | set(data_names)
