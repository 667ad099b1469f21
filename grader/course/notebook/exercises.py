"""Group the cells of a source into exercises."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from grader.course.notebook.cells import Block, Cell, CellTest, Question, parse_points
from grader.course.notebook.otter import compute_test_points
from grader.course.notebook.python_source import (
    extract_doctest_code,
    find_mentioned_names,
    find_used_names,
    list_defined_names,
    list_definition_names,
)

DIGEST_KEY_PREFIX = "text-"
_HEADING = re.compile(r"^#{1,6} (.{1,200})", re.M)
_HEADING_MARKUP = re.compile(r"<[^<>]{0,99}>|[*`$\\#]")
_STATED_POINTS = re.compile(r"[(\[](\d{1,4}(?:\.\d{1,3})?) ?(?:points?|pts?|marks?)[)\]]", re.I)


class Grading(Enum):
    """How an exercise earns its points."""

    TESTS = auto()
    MANUAL = auto()


class OwnedTest(NamedTuple):
    """The `test` in `cell`. Its `name` is unique in its exercise."""

    name: str
    cell: Cell
    test: CellTest

    @property
    def code(self) -> str:
        """Its visible and hidden Python."""
        text = f"{self.test.visible}\n{self.test.hidden}"
        return extract_doctest_code(text) if self.test.is_doctest else text


@dataclass(eq=False)
class NotebookExercise:
    """The `answer_cells` that students fill in together, and the `tests` that judge them."""

    answer_cells: list[Cell]
    grading: Grading = Grading.TESTS
    tests: list[OwnedTest] = field(default_factory=list)
    key: str = ""  # by which a spec's `cell` refers to it
    name: str = ""  # that the source gives it, which may be empty or repeated
    stated_points: float | None = None
    prompt_cells: list[Cell] = field(default_factory=list)  # the Markdown since the previous one

    @property
    def points(self) -> float:
        return 1 if self.stated_points is None else round(self.stated_points, 4)

    @property
    def statement(self) -> str:
        return "\n\n".join(cell.text.public.strip() for cell in self.prompt_cells).strip()

    @property
    def heading(self) -> str:
        """The last heading in its statement, without markup and points, or ""."""
        headings = _HEADING.findall(self.statement)
        return (
            _HEADING_MARKUP.sub("", _STATED_POINTS.sub("", headings[-1])).strip()
            if headings
            else ""
        )

    @property
    def main_cell(self) -> Cell:
        """Its last answer cell, or the cell of its first test if it has none."""
        return self.answer_cells[-1] if self.answer_cells else self.tests[0].cell

    @property
    def has_check_call(self) -> bool:
        """Whether its tests belong to a cell that calls otter's `check`."""
        return any(not cell.is_test and not cell.is_solution for _, cell, _ in self.tests)

    @property
    def check_cell_id(self) -> str:
        """The id of the self-check cell that is added after it."""
        return f"check-{hashlib.sha256(self.key.encode()).hexdigest()[:12]}"

    @property
    def is_task(self) -> bool:
        """Whether it is nbgrader's task, which has no answer cell of its own."""
        return any(cell.nbgrader.get("task") for cell in self.answer_cells)

    def list_answer_names(self) -> list[str]:
        """Return the names that students can see it define, with functions and classes first."""
        public_code = [cell.text.public for cell in self.answer_cells if cell.is_code]
        names = [name for code in public_code for name in list_definition_names(code)]
        tested_names = {name for test in self.tests for name in find_mentioned_names(test.code)}
        for cell in self.answer_cells:
            defined_names = list_defined_names(cell.text.reference) if cell.is_code else []
            names += [name for name in defined_names if name in tested_names]
        return sorted(dict.fromkeys(names), key=lambda name: name not in tested_names)


def format_check_call(exercise_id: str) -> str:
    """Return the code of the self-check cell that is added after the exercise `exercise_id`."""
    return f'selfcheck("{exercise_id}")'


def find_exercises(cells: list[Cell]) -> list[NotebookExercise]:
    """Return the exercises in `cells` that are worth points, in order.

    If no cell states any points, each solution is an exercise: without tests, a manual one.
    """
    exercises = [*_iter_otter_exercises(cells), *_group_other_cells(cells)]
    indices = {cell: index for index, cell in enumerate(cells)}
    exercises.sort(key=lambda item: indices[item.main_cell])
    _assign_prompts(exercises, cells, indices)
    if any(exercise.stated_points for exercise in exercises):
        exercises = [exercise for exercise in exercises if exercise.stated_points]
    else:
        for exercise in exercises:
            texts = [exercise.statement, *(cell.text.public for cell in exercise.answer_cells)]
            stated = _STATED_POINTS.findall("\n".join(texts))
            exercise.stated_points = float(stated[-1]) or None if stated else None
    _assign_keys(exercises)
    return exercises


def _iter_otter_exercises(cells: list[Cell]) -> Iterator[NotebookExercise]:
    """Yield an exercise for each question in `cells` that has tests or is graded manually."""
    members: dict[Question, list[Cell]] = {}
    for cell in cells:
        if cell.question:
            members.setdefault(cell.question, []).append(cell)
    for question, question_cells in members.items():
        answer_cells = [cell for cell in question_cells if cell.is_solution]
        exercise = NotebookExercise(answer_cells, key=question.name)
        tests = [(cell, test) for cell in question_cells for test in cell.tests]
        if tests:
            all_points = compute_test_points(question, [test for _, test in tests])
            for (cell, test), points in zip(tests, all_points, strict=True):
                _add_test(exercise, cell, test._replace(points=points))
            exercise.answer_cells = [cell for cell in answer_cells if cell.is_code]
            yield exercise
        elif question.is_manual:
            exercise.grading = Grading.MANUAL
            exercise.answer_cells = [
                cell for cell in question_cells if cell.is_solution or cell.block is Block.PROMPT
            ] or question_cells[-1:]
            total = sum(question.points) if isinstance(question.points, list) else question.points
            exercise.stated_points = 1 if total is None else total
            yield exercise


def _group_other_cells(cells: list[Cell]) -> list[NotebookExercise]:
    """Return an exercise for each solution in `cells` that is outside otter's questions.

    A test belongs to the last solution above it whose names it uses, or else to the nearest one.
    """
    exercises: list[NotebookExercise] = []
    owners: dict[str, NotebookExercise] = {}  # by the name that it defines
    nearest = None
    for cell in (cell for cell in cells if not cell.question):
        settings = cell.nbgrader
        if settings.get("task") or (settings.get("grade") and settings.get("solution")):
            points = parse_points(settings.get("points"), cell)
            exercises.append(NotebookExercise([cell], Grading.MANUAL, stated_points=points))
        elif cell.is_solution:
            exercises.append(NotebookExercise([cell], Grading.MANUAL))
            if cell.is_code:
                nearest = exercises[-1]
                owners |= dict.fromkeys(list_defined_names(cell.text.reference), nearest)
        elif cell.is_code and cell.is_released:
            for name in list_defined_names(cell.source):
                if name not in find_used_names(cell.source):
                    owners.pop(name, None)
        for test in cell.tests:
            names = find_mentioned_names(OwnedTest("", cell, test).code)
            candidates = [owners[name] for name in names & owners.keys()]
            owner = max(candidates, key=exercises.index, default=nearest)
            if cell.is_solution:
                owner = nearest
            elif not owner and test.points:  # it tests a manually graded cell, or provided code
                owner = nearest = NotebookExercise([])
                exercises.append(owner)
            if owner:
                _add_test(owner, cell, test)
    return _merge_helpers(exercises)


def _add_test(exercise: NotebookExercise, cell: Cell, test: CellTest) -> None:
    """Add `test`, which is in `cell`, to `exercise`, with its points."""
    name = test.name or str(cell.nbgrader.get("grade_id") or "")
    if not name or cell.is_solution or any(other.name == name for other in exercise.tests):
        name = f"test {len(exercise.tests) + 1}"
    exercise.tests.append(OwnedTest(name, cell, test))
    exercise.grading = Grading.TESTS
    if test.points is not None:
        exercise.stated_points = (exercise.stated_points or 0) + test.points


def _merge_helpers(exercises: list[NotebookExercise]) -> list[NotebookExercise]:
    """Return `exercises`, with each untested solution merged into the first that depends on it."""
    merged: list[NotebookExercise] = []
    for exercise in reversed(exercises):
        cell = exercise.main_cell
        is_untested = cell.is_code and not exercise.tests and not cell.nbgrader.get("grade")
        names = set(list_defined_names(cell.text.reference)) if is_untested else set()
        owner = next((item for item in merged if names and names & _find_dependencies(item)), None)
        if owner:
            owner.answer_cells.insert(0, cell)
        elif cell.text.public.strip() or not is_untested:
            merged.insert(0, exercise)
    return merged


def _find_dependencies(exercise: NotebookExercise) -> set[str]:
    """Return the names that the tests and solutions of `exercise` use, if it has tests."""
    sources = [test.code for test in exercise.tests]
    sources += [cell.text.reference for cell in exercise.answer_cells if exercise.tests]
    return {name for source in sources for name in find_mentioned_names(source)}


def _assign_prompts(
    exercises: list[NotebookExercise], cells: list[Cell], indices: dict[Cell, int]
) -> None:
    """Set the `prompt_cells` of `exercises`: the last run of Markdown in `cells` above each."""
    start = 0
    for exercise in exercises:
        end = indices[exercise.main_cell] + 1
        is_run_over = False
        for cell in cells[start:end]:
            is_answer = cell in exercise.answer_cells and not exercise.is_task
            if cell.cell_type == "markdown" and cell.is_released and not is_answer:
                if is_run_over or re.match("#{1,6} |<!-- ?BEGIN", cell.text.public.lstrip("-\n ")):
                    exercise.prompt_cells = []
                exercise.prompt_cells.append(cell)
            is_run_over = cell.is_code
        start = end


def _assign_keys(exercises: list[NotebookExercise]) -> None:
    """Give each of `exercises` a distinct key that does not depend on its position.

    That is otter's name, its `grade_id` or its answer's name, if it has one that no other has.
    Otherwise it is its cell's id, or else a digest of its statement and one of its solution.
    """
    names = []
    for exercise in exercises:
        grade_id = exercise.main_cell.nbgrader.get("grade_id")
        candidates = [exercise.key, grade_id, *exercise.list_answer_names()]
        names.append(str(next(filter(None, candidates), "")))
    name_counts, used_keys = Counter(names), set()
    for exercise, name in zip(exercises, names, strict=True):
        cell = exercise.main_cell
        exercise.key = name if name and name_counts[name] == 1 else cell.stored_id
        if not exercise.key or exercise.key in used_keys:
            texts = (
                exercise.statement + cell.text.public,
                cell.text.solution or exercise.statement,
            )
            digests = (hashlib.sha256(text.encode()).hexdigest()[:6] for text in texts)
            exercise.key = DIGEST_KEY_PREFIX + "-".join(digests)
        if exercise.key in used_keys:
            raise cell.create_error("This exercise repeats an earlier one. Remove or change it.")
        used_keys.add(exercise.key)
        exercise.name = name
