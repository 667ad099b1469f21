"""Locate the faulty line of an answer in a running notebook.

Edits are tried in another process, on a copy of the executed cells, so none can harm the kernel.
"""

from contextlib import suppress
from dataclasses import replace
from itertools import accumulate

from grader.engine.grading import Grader
from grader.engine.harness.protocol import LoadMode
from grader.engine.sandbox.pool import SandboxPool
from grader.engine.submission.outline import build_outline
from grader.engine.submission.upload import SETUP_START_MARKER
from grader.errors import GraderError
from grader.model.assignment import Assignment
from grader.model.results import ExerciseResult, GradingResult
from grader.model.submission import Submission


class _KernelSubmission(Submission):
    """The executed `cells` of a kernel, as a notebook with the helper `files`."""

    def __init__(self, cells: list[str], files: dict[str, bytes]) -> None:
        start_lines = accumulate((cell.count("\n") + 1 for cell in cells[:-1]), initial=1)
        cell_starts = [(line, number) for number, line in enumerate(start_lines, 1)]
        super().__init__("\n".join(cells), "notebook.ipynb", files, cell_starts)
        self._cell_sources = cells

    def format_location(self, file: str, line: int) -> str:
        """Return the location of `line` in `file`, naming a cell by what it defines.

        Cell numbers would mislead, because the kernel cannot see the order of the cells.
        """
        location = super().format_location(file, line)
        if file or not location:
            return location
        cell_number, cell_line = self.get_editor_position(file, line)
        names = [
            definition.name
            for definition in build_outline(self._cell_sources[cell_number - 1]).definitions
            if not definition.is_nested and definition.line <= cell_line
        ]
        return f"line {cell_line} of the cell that defines {names[-1]}" if names else "this line"


def add_fault_locations(
    result: GradingResult, assignment: Assignment, cells: list[str], modules: dict[str, bytes]
) -> GradingResult:
    """Return `result` with a location and a small input for each wrong answer to `assignment`.

    `cells` are the executed cells, oldest first. `modules` are the student's files, by name.
    """
    help_ids = {name for name, code in assignment.code_exercises.items() if code.is_help_enabled}
    target_ids = help_ids & {entry.id for entry in result.exercises if entry.needs_fault_location}
    cells = _select_latest_cells(cells)
    if not target_ids or not cells:
        return result
    causes = {entry.id: _get_cause(entry) for entry in result.exercises}
    located = {}
    # Some kernels cannot start a process, and the result is valid without a location.
    with suppress(GraderError, OSError), SandboxPool(sandboxed=False) as pool:
        submission = _KernelSubmission(cells, modules | assignment.supplied_files)
        regraded = Grader(assignment, pool).grade_submission(submission, LoadMode.REQUIRED)
        for entry in regraded.exercises:
            # The copy may behave differently, since the kernel has state that its cells lack.
            if entry.id in target_ids and (entry.line or _get_cause(entry) == causes[entry.id]):
                located[entry.id] = entry
    exercises = tuple(located.get(entry.id, entry) for entry in result.exercises)
    return replace(result, exercises=exercises)


def _get_cause(result: ExerciseResult) -> tuple[object, ...]:
    """Return the fields of `result` that are equal for answers that fail in the same way."""
    return result.status, result.mistake, result.behavior_digest


def _select_latest_cells(cells: list[str]) -> list[str]:
    """Return the last execution of each distinct source in `cells`, without the setup cell."""
    newest_first = dict.fromkeys(reversed(cells))
    return [cell for cell in reversed(newest_first) if SETUP_START_MARKER not in cell]
