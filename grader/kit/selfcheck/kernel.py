"""The `selfcheck` object of a notebook, which tests the answers that are defined in the kernel."""

import builtins
import json
import linecache
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from grader.engine.assessor import Assessor
from grader.engine.diagnosis.error_messages import ErrorFormatter
from grader.engine.harness.execution_log import ExecutionLog
from grader.engine.harness.in_process import run_in_process
from grader.engine.harness.loader import describe_definitions
from grader.engine.harness.plot_stubs import stub_plotting
from grader.engine.harness.protocol import Stage
from grader.engine.harness.statements import find_referenced_names
from grader.engine.judge.load_report import parse_load_report
from grader.engine.judge.replies import parse_call_results
from grader.engine.plan import CURVE_TASK_NAME, build_plan
from grader.engine.sandbox.imports import create_import_error
from grader.engine.sandbox.pool import SandboxPool
from grader.engine.submission.outline import build_outline
from grader.engine.suites.in_process import run_suites_in_process
from grader.engine.suites.merging import merge_test_results
from grader.errors import GraderError
from grader.kit.selfcheck.environment import (
    find_unlisted_packages,
    format_package_warnings,
    format_version_warnings,
)
from grader.kit.selfcheck.fault_location import add_fault_locations
from grader.kit.selfcheck.running_notebook import find_saved_notebook, get_executed_cells
from grader.kit.selfcheck.saved_files import check_saved_files
from grader.kit.selfcheck.summary import (
    append_notes,
    format_summary,
    resolve_exercise_id,
    restrict_assignment,
)
from grader.model.assignment import ASSIGNMENT_FILENAME, Assignment, Plot, deserialize_assignment
from grader.model.results import GradingResult
from grader.model.submission import Submission

_WALL_TIME_FACTOR = 2.5  # the limits are in CPU time, and a kernel may share its machine


class SelfCheck:
    """Checks the answers in `namespace` against the assignment in `checker_directory`.

    Students' notebooks call `selfcheck(...)`, `selfcheck.plot()` and `selfcheck.saved()`.
    """

    def __init__(self, checker_directory: str, namespace: dict[str, Any]) -> None:
        assignment_path = Path(checker_directory, ASSIGNMENT_FILENAME)
        self._assignment = deserialize_assignment(assignment_path.read_bytes())
        self._namespace = namespace
        self._shown_warnings: set[str] = set()
        # The notebook may have been opened without the rest of the kit.
        for name, data in self._assignment.supplied_files.items():
            path = Path(name)
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(data)

    def __call__(self, *names: Any) -> None:
        """Run the practice cases of the exercises in `names`, or of all, and print the results.

        An exercise is given by its name or by its function.
        """
        try:
            selected_ids = [
                resolve_exercise_id(self._assignment, getattr(name, "__name__", str(name)))
                for name in names
            ]
        except GraderError as error:
            print(error)
            return
        called_names = self._find_called_names(selected_ids)
        assignment = restrict_assignment(self._assignment, selected_ids, called_names)
        if assignment.free_text_exercises:
            free_text_ids = ", ".join(assignment.free_text_exercises)
            print(f"Text cells ({free_text_ids}) are checked by selfcheck.saved().")
        result = self._add_warnings(self._grade_namespace(assignment))
        print(format_summary(self._assignment, result, selected_ids))

    def plot(self) -> None:
        """Draw your curve with the data."""
        plot = self._assignment.plot
        if not plot:
            return
        assignment = replace(self._assignment, exercises=[])
        submission, log = self._run_tasks(assignment)
        curve = Assessor(assignment).assess(submission, log).curve
        try:
            from matplotlib import pyplot  # noqa: PLC0415 (an optional dependency)
        except ImportError:
            print("The plot needs matplotlib. Install it with: %pip install matplotlib")
            return
        _, axes = pyplot.subplots()
        axes.plot(plot.values[plot.x], plot.values[plot.y], "ko", label="data", zorder=3)
        if curve:
            axes.plot(plot.values["grid"], curve, label="your curve")
        else:
            explanation = _explain_missing_curve(plot, submission, log)
            print(f"Your curve is {plot.curves[0]}. {explanation}")
        axes.set(title=plot.title, xlabel=plot.x, ylabel=plot.y)
        axes.legend()
        pyplot.show()

    def saved(self, file: str = "") -> None:
        """Check the saved notebook, or else `file`, in a new process, as the grader will."""
        exercise_ids = self._assignment.exercises_by_id.keys()
        try:
            path = Path(file) if file else find_saved_notebook(self._namespace, exercise_ids)
            if path and not path.is_file():
                raise GraderError(f"There is no file {file} in {Path.cwd()}.")
        except GraderError as error:
            print(f"Nothing was checked. {error}")
            return
        if not path:
            self()
            print(
                "\nThere is no saved file here, so that was a check of the running notebook.\n"
                "To hand it in from Colab, choose File > Download > Download .ipynb."
            )
            return
        with SandboxPool(sandboxed=False) as pool:
            result = check_saved_files(self._assignment, [path], pool)
        print(format_summary(self._assignment, result))
        print("That was the file as last saved. After any change, save and run this again.")

    def _find_called_names(self, exercise_ids: list[str]) -> set[str]:
        """Return the names that the kernel's functions for `exercise_ids` refer to."""
        names: set[str] = set()
        for exercise_id in exercise_ids:
            answer = self._namespace.get(exercise_id)
            if isinstance(answer, FunctionType):
                names.update(find_referenced_names(answer.__code__))
        return names

    def _grade_namespace(self, assignment: Assignment) -> GradingResult:
        """Return the result of the kernel's answers to the autograded part of `assignment`."""
        exercises = [
            exercise.restrict_to_in_process()
            for exercise in assignment.exercises
            if not exercise.is_manual
        ]
        assignment = replace(assignment, exercises=exercises)
        submission, log = self._run_tasks(assignment)
        assessor = Assessor(assignment)
        context = assessor.create_context(submission, log)
        result = merge_test_results(assessor.build_result(context), context)
        modules = {name: data for name, data in submission.files.items() if ".py" in name}
        return add_fault_locations(result, assignment, get_executed_cells(self._namespace), modules)

    def _add_warnings(self, result: GradingResult) -> GradingResult:
        """Return `result` with a note for each new warning about packages and versions.

        If an answer is incorrect, earlier warnings are repeated, because one may be the cause.
        """
        warnings = format_package_warnings(self._assignment, self._find_unlisted_packages())
        warnings += format_version_warnings(self._assignment)
        if not any(entry.is_incorrect for entry in result.exercises):
            warnings = [warning for warning in warnings if warning not in self._shown_warnings]
        self._shown_warnings.update(warnings)
        return append_notes(result, warnings)

    def _find_unlisted_packages(self) -> list[str]:
        """Return the packages that executed cells import and that grading does not provide."""
        local_modules = {path.stem for path in Path.cwd().iterdir()} | {"grader"}
        packages: set[str] = set()
        for cell in set(get_executed_cells(self._namespace)):
            if "import" in cell:
                packages |= build_outline(cell).packages
        return find_unlisted_packages(self._assignment, packages, local_modules)

    def _run_tasks(self, assignment: Assignment) -> tuple[Submission, ExecutionLog]:
        """Run the tasks of `assignment` in the kernel; return the answers' sources and the log."""
        namespace = self._namespace
        plan = build_plan(assignment)
        labels = _build_source_labels(namespace)
        timeout_seconds = _WALL_TIME_FACTOR * max(plan.time_limits.values())
        with (
            _block_packages(self._find_unlisted_packages(), assignment.packages, namespace),
            stub_plotting(labels.get),
        ):
            log = run_in_process(plan.tasks, namespace, labels.get, timeout_seconds)
            log.suite_log = run_suites_in_process(
                assignment, namespace, labels.get, _WALL_TIME_FACTOR
            )
            definitions = describe_definitions(namespace, assignment.answer_names, labels.get)
        log.load_payload = json.dumps({"problems": [], **definitions}).encode()
        sources = {
            label: "".join(linecache.getlines(filename)).encode()
            for filename, label in labels.items()
        }
        submission = Submission("", "", sources)
        submission.starter_sources = assignment.starter_sources
        return submission, log


def _build_source_labels(namespace: dict[str, Any]) -> dict[str, str]:
    """Return a label, by `co_filename`, for each source of the student's functions in `namespace`.

    A source is a cell, or a file in the working directory.
    """
    labels = {}
    directory = Path.cwd()
    for name, value in list(namespace.items()):
        if isinstance(value, type | ModuleType):
            members = list(vars(value).values())
        else:
            members = [value, getattr(value, "__wrapped__", None)]
        for member in members:
            if not isinstance(member, FunctionType):
                continue
            filename = member.__code__.co_filename
            if member.__globals__ is namespace:
                labels[filename] = f"the cell that defines {name}"
            elif Path(filename).parent == directory:
                labels[filename] = Path(filename).name
    return labels


@contextmanager
def _block_packages(
    blocked_packages: Collection[str], listed_packages: Collection[str], namespace: dict[str, Any]
) -> Iterator[None]:
    """Stop code in `namespace` from importing or using `blocked_packages`, as in grading.

    The ImportError names `listed_packages`.
    """
    if not blocked_packages:
        yield
        return
    original_import = builtins.__import__

    def import_unless_blocked(name: str, *arguments: Any, **options: Any) -> ModuleType:
        if sys._getframe(1).f_globals is namespace and name.partition(".")[0] in blocked_packages:
            raise create_import_error(name, listed_packages)
        return original_import(name, *arguments, **options)

    hidden = {
        name: value
        for name, value in namespace.items()
        if _get_defining_package(value) in blocked_packages
    }
    for name in hidden:
        del namespace[name]
    builtins.__import__ = import_unless_blocked
    try:
        yield
    finally:
        builtins.__import__ = original_import
        namespace.update(hidden)


def _get_defining_package(value: Any) -> str:
    """Return the top-level package of the module `value`, or of the module that defines it."""
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
    return str(name).partition(".")[0]


def _explain_missing_curve(plot: Plot, submission: Submission, log: ExecutionLog) -> str:
    """Return why `submission` gave no curve for `plot`, according to `log`."""
    formatter = ErrorFormatter(submission, log, parse_load_report(log.load_payload))
    if termination := log.terminations.get((CURVE_TASK_NAME, 0)):
        return formatter.describe_termination(termination, _WALL_TIME_FACTOR, "It")
    call_results = parse_call_results(log.get_reply(Stage.PRACTICE, CURVE_TASK_NAME), 1)
    if not call_results:
        return "It will appear once you have written the functions in that."
    if failure := call_results[0].failure:
        return formatter.explain_exception(failure)
    point_count = plot.reference_curve.size
    return f"That does not give one finite number for each of the {point_count} grid points."
