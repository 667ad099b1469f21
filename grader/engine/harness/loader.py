"""Run a student's file one top-level statement at a time.

A statement's step is its index among all statements, whether or not they are run.

In `LoadMode.REQUIRED`, only the statements that the answers may depend on are run, and each loop or
call among them may use half of what remains of one time budget.
"""

import linecache
import os
import sys
import time
from collections.abc import Callable, Collection, Iterator
from importlib import import_module
from importlib.util import decode_source
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from grader.engine.harness.answer_tracking import AnswerTracker
from grader.engine.harness.calls import TimeoutInterrupt
from grader.engine.harness.data_paths import localize_data_paths
from grader.engine.harness.failures import StudentFileResolver, describe_exception
from grader.engine.harness.import_recovery import recover_imports
from grader.engine.harness.ipython_stubs import NOTEBOOK_GLOBALS, install_ipython_stubs
from grader.engine.harness.plot_stubs import install_plot_stubs
from grader.engine.harness.protocol import SUBMISSION_FILENAME, LoadMode, Program
from grader.engine.harness.statement_analysis import analyze_statement, is_cheap_statement
from grader.engine.harness.statements import (
    Statement,
    compile_statement,
    find_referenced_names,
    split_statements,
)
from grader.engine.name_analysis import UNKNOWN_STATE, NameUsage, compute_backward_slice
from grader.model.calls import FailureKind

_BUDGET_FACTOR = 8  # the time budget in `LoadMode.REQUIRED`, as a multiple of `load_seconds`
_MIN_STATEMENT_SECONDS = 0.05  # lets a short set-up call finish after any number of slow loops
_MAX_RETRY_COUNT = 5
_MAX_PROBLEM_COUNT = 50
_MAX_PROBLEM_NAME_COUNT = 20
_MAX_DEFINED_NAME_COUNT = 200

Problem = dict[str, Any]  # why a statement failed or was skipped, ready for JSON


class Loader:
    """Runs `program` in a new module, passing each step to `on_step` before it starts."""

    def __init__(
        self, program: Program, resolve_file: StudentFileResolver, on_step: Callable[[int], None]
    ) -> None:
        self._program = program
        self._resolve_file = resolve_file
        self._on_step = on_step
        self.namespace = _create_module(program).__dict__
        # Set by `load`: by an answer's name, a step before which it may have been right.
        self.rewind_points: dict[str, int] = {}
        self._statements = list(_expand_run_magics(program.source, SUBMISSION_FILENAME, set()))
        if program.has_helpers:
            for statement in self._statements:
                if statement.code:
                    statement.code = localize_data_paths(statement.code)
        self._tracker = AnswerTracker(program, self.namespace, resolve_file)
        self._name_usages: dict[int, NameUsage] = {}
        self._budgeted_seconds_used = 0.0

    def load(self) -> dict[str, Any]:
        """Run the file, and return its `problems` with the result of `describe_definitions`."""
        program = self._program
        steps = self._select_steps()
        if "IPython" in program.source or "otter" in program.source or program.has_helpers:
            install_ipython_stubs()
        if "PdfPages" in program.source and "matplotlib.pyplot" in sys.modules:
            import_module("matplotlib.backends.backend_pdf")
        may_plot = install_plot_stubs(self._resolve_file)
        original_sleep = time.sleep
        time.sleep = _skip_sleep
        problems = self._run_steps(steps)
        if not may_plot:
            time.sleep = original_sleep
        self.rewind_points = self._tracker.restore_answers(len(self._statements))
        definitions = describe_definitions(self.namespace, program.functions, self._resolve_file)
        return {"problems": self._build_problem_list(problems), **definitions}

    def get_main_file_line(self, step: int) -> int:
        """Return the main file's line for `step` or for the `%run` of its file; 0 past the end."""
        for later_step in range(step, len(self._statements)):
            statement = self._statements[later_step]
            if statement.file == SUBMISSION_FILENAME:
                return statement.line
        return 0

    def _select_steps(self) -> list[int]:
        """Return the steps to run. In a `__main__` block, only required ones are ever run."""
        program = self._program
        statements = self._statements[: program.end_step or None]
        steps = list(range(len(statements)))
        unconditional_steps = set()
        if program.load_mode == LoadMode.ALL:
            unconditional_steps = {step for step in steps if not statements[step].is_in_main_block}
        if len(unconditional_steps) == len(steps):
            return steps
        usages = [self._get_name_usage(step) for step in steps]
        required_steps = compute_backward_slice(program.functions + program.variables, usages)
        return sorted(unconditional_steps | required_steps)

    def _run_steps(self, steps: list[int]) -> dict[int, Problem]:
        """Run `steps`, and return the problems of those that failed, by step.

        Notebook cells are often out of order, so steps that raised NameError are retried.
        """
        problems = {}
        for step in steps:
            if problem := self._run_step(step):
                problems[step] = problem
        for _ in range(_MAX_RETRY_COUNT):
            failure_count = len(problems)
            for step in list(problems):
                if not self._can_retry(step, problems[step]):
                    continue
                if problem := self._run_step(step):
                    problems[step] = problem
                else:
                    del problems[step]
            if len(problems) == failure_count:
                break
        return problems

    def _run_step(self, step: int) -> Problem | None:
        """Run the statement at `step`, and return its problem, if any. MemoryError propagates."""
        statement = self._statements[step]
        if step in self._program.skipped_steps:
            return self._create_problem(statement, FailureKind.STOPPED)
        if statement.code is None:
            failure = describe_exception(statement.error or SyntaxError(), self._resolve_file)
            line = failure["line"] or statement.line
            return failure | self._create_problem(statement, FailureKind.SYNTAX) | {"line": line}
        self._on_step(step)
        snapshot = self._tracker.take_snapshot(statement.code, statement.text)
        problem: Problem | None = None
        try:
            if self._is_budgeted(step):
                self._execute_within_budget(statement.code, step)
            else:
                exec(statement.code, self.namespace)
        except TimeoutInterrupt:
            problem = self._create_problem(statement, FailureKind.STOPPED)
        except MemoryError:
            raise
        except BaseException as error:
            problem = describe_exception(error, self._resolve_file)
        if "import " in statement.text and (problem or statement.text.startswith("try")):
            recover_imports(statement, self.namespace)
        self._tracker.record_statement(statement, step, snapshot)
        return problem

    def _is_budgeted(self, step: int) -> bool:
        """Return whether `step` is a loop or call that shares the budget of `LoadMode.REQUIRED`."""
        if self._program.load_mode == LoadMode.ALL:
            return False
        return not is_cheap_statement(self._get_name_usage(step))

    def _execute_within_budget(self, code: CodeType, step: int) -> None:
        """Execute the `code` of `step`, allowing it half of the time that remains in the budget.

        Each earlier step that ended a process has used `load_seconds` of the budget. If those
        alone have used all of it, `code` is not executed.
        """
        load_seconds = self._program.load_seconds
        terminated_count = sum(skipped < step for skipped in self._program.skipped_steps)
        if terminated_count >= _BUDGET_FACTOR:
            return
        budget_seconds = (_BUDGET_FACTOR - terminated_count) * load_seconds
        remaining_seconds = budget_seconds - self._budgeted_seconds_used
        limit_seconds = max(remaining_seconds / 2, _MIN_STATEMENT_SECONDS)
        start_time = time.process_time()
        try:
            if limit_seconds > load_seconds:  # the grader's limit comes first, and tracing is slow
                exec(code, self.namespace)
            else:
                self._execute_until(code, step, start_time + limit_seconds)
        finally:
            self._budgeted_seconds_used += time.process_time() - start_time

    def _execute_until(self, code: CodeType, step: int, deadline: float) -> None:
        """Execute the `code` of `step` until the CPU time `deadline`.

        After a timeout or MemoryError, restores the names that it rebound and raises
        TimeoutInterrupt. It uses tracing, because WebAssembly has neither signals nor threads.
        """
        namespace = self.namespace
        bound_names = self._get_name_usage(step).immediate.binds
        old_values = {name: namespace[name] for name in bound_names if name in namespace}

        def check_deadline(frame: FrameType, event: str, argument: Any) -> Any:
            if time.process_time() > deadline:
                raise TimeoutInterrupt
            is_student_frame = self._resolve_file(frame.f_code.co_filename) is not None
            return check_deadline if is_student_frame else None

        sys.settrace(check_deadline)
        try:
            exec(code, namespace)
        except (TimeoutInterrupt, MemoryError):
            namespace.update(old_values)
            raise TimeoutInterrupt from None
        finally:
            sys.settrace(None)

    def _can_retry(self, step: int, problem: Problem) -> bool:
        """Return whether `problem` is a NameError, and `step` binds only names that are unset."""
        if problem.get("type") != "NameError":
            return False
        bound_names = self._get_name_usage(step).immediate.binds
        return bool(bound_names) and all(self.namespace.get(name) is None for name in bound_names)

    def _build_problem_list(self, problems_by_step: dict[int, Problem]) -> list[Problem]:
        """Return `problems_by_step` with the lines and names affected, and a script's magics.

        If there are too many, those that define answers are kept first, then other definitions.
        """
        problems: list[Problem] = []
        for step, problem in problems_by_step.items():
            effects = self._get_name_usage(step).immediate
            names = sorted((effects.binds | effects.mutates) - {UNKNOWN_STATE})
            context = {
                "statement": self.get_main_file_line(step),
                "step": step,
                "names": names[:_MAX_PROBLEM_NAME_COUNT],
            }
            problems.append(problem | context)
        if not self._program.is_notebook:
            problems += [
                {"kind": FailureKind.MAGIC.value, "line": line}
                for statement in self._statements
                if statement.file == SUBMISSION_FILENAME
                for line in statement.magic_lines
            ]
        answer_names = {*self._program.functions, *self._program.variables}

        def rank_problem(problem: Problem) -> tuple[bool, bool]:
            names = problem.get("names", ())
            return answer_names.isdisjoint(names), not names

        if len(problems) > _MAX_PROBLEM_COUNT:
            problems.sort(key=rank_problem)
        return problems[:_MAX_PROBLEM_COUNT]

    def _create_problem(self, statement: Statement[CodeType], kind: FailureKind) -> Problem:
        """Return a problem of `kind` at the first line of `statement`."""
        file = self._resolve_file(statement.file) or ""
        return {"kind": kind.value, "file": file, "line": statement.line}

    def _get_name_usage(self, step: int) -> NameUsage:
        """Return the names that `step` reads and changes, analyzing it on first use."""
        if step not in self._name_usages:
            self._name_usages[step] = analyze_statement(self._statements[step])
        return self._name_usages[step]


def describe_definitions(
    namespace: dict[str, Any], answer_names: Collection[str], resolve_file: StudentFileResolver
) -> dict[str, Any]:
    """Return what `namespace` defines, ready for JSON.

    `functions` and `variables` list the student's public names, to detect a misspelled answer.
    `answers` gives each function in `answer_names` its file, its line and the answers that it uses.
    """
    functions = {}
    variables = []
    for name, value in list(namespace.items()):
        if not isinstance(name, str) or name.startswith("_"):
            continue
        if isinstance(value, FunctionType):
            if resolve_file(value.__code__.co_filename) is not None:
                functions[name] = value.__code__
        elif value is not None and not callable(value) and not isinstance(value, ModuleType):
            variables.append(name)
    answers = {
        name: {
            "file": resolve_file(code.co_filename),
            "line": code.co_firstlineno,
            "uses": sorted(find_referenced_names(code).intersection(answer_names) - {name}),
        }
        for name, code in functions.items()
        if name in answer_names
    }
    return {
        "functions": list(functions)[:_MAX_DEFINED_NAME_COUNT],
        "variables": variables[:_MAX_DEFINED_NAME_COUNT],
        "answers": answers,
    }


def _expand_run_magics(
    source: str, file: str, active_paths: set[str]
) -> Iterator[Statement[CodeType]]:
    """Yield the statements of `source`, with those of each `%run` file before its `%run`.

    `active_paths` are the files being expanded, which are not expanded again.
    """
    for statement in split_statements(source, compile_statement, file):
        path = statement.run_path and _resolve_run_path(statement.run_path)
        if path and path not in active_paths:
            try:
                with open(path, "rb") as stream:
                    included_source = decode_source(stream.read())
            except (OSError, SyntaxError, ValueError, LookupError):
                message = f"{statement.run_path} was not handed in"
                replacement = f"raise FileNotFoundError({message!r})"
                statement.code = compile_statement(replacement, file, statement.line)
            else:
                yield from _expand_run_magics(included_source, path, active_paths | {path})
        yield statement


def _resolve_run_path(path: str) -> str:
    """Return `path` as an absolute path, without its directories if the upload has lost them."""
    return os.path.abspath(path if os.path.exists(path) else os.path.basename(path))


def _skip_sleep(seconds: object, /) -> None:
    """Replace `time.sleep`: a pause at top level or between plots only serves a human viewer."""


def _create_module(program: Program) -> ModuleType:
    """Return a new, registered module for `program`; only a notebook's is named `__main__`.

    Also sets `sys.argv`, and for a program with helpers `sys.path` and the working directory.
    """
    path = os.path.abspath(program.path)
    directory, filename = os.path.split(path)
    module = ModuleType("__main__" if program.is_notebook else "submission")
    module.__file__ = path
    for name, value in NOTEBOOK_GLOBALS.items():
        setattr(module, name, value)
    sys.modules[module.__name__] = module
    sys.argv = [path]
    linecache.cache[SUBMISSION_FILENAME] = (lambda: program.source,)
    if program.has_helpers:
        sys.modules.setdefault(filename.partition(".")[0], module)
        sys.path[:0] = [directory, os.getcwd()]
        if os.path.isdir(directory):
            os.chdir(directory)
    return module
