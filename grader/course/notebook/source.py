"""The source notebook of an assignment, joined with the specs that refer to its exercises."""

import ast
import hashlib
import os
from collections.abc import Collection, Iterator, Mapping
from copy import copy
from pathlib import Path
from typing import Any

from grader.course.compile.canonical_source import canonicalize_source
from grader.course.notebook.cells import Cell
from grader.course.notebook.classification import read_cells
from grader.course.notebook.exercises import DIGEST_KEY_PREFIX, find_exercises
from grader.course.notebook.python_source import parse_cell
from grader.course.notebook.resources import find_resources
from grader.course.specs import AssignmentSpec
from grader.model.exercises import AnswerCells
from grader.util.yaml_file import YamlFile, suggest_choice


class SourceNotebook:
    """The notebook or script at `path`. Files that match `withheld` are not released.

    The constructor raises SpecError if it is invalid.
    """

    def __init__(self, path: Path, withheld: list[str]) -> None:
        self.path = path
        self.cells = read_cells(path)
        self.exercises = {exercise.key: exercise for exercise in find_exercises(self.cells)}
        self.resources = find_resources(path, self.cells, withheld)
        self.exercise_ids: dict[str, str] = {}  # by key, in the notebook's order

    @property
    def is_script(self) -> bool:
        return self.path.suffix.lower() == ".py"

    def restore_keys(self, keys: Collection[str]) -> None:
        """Give an edited exercise its former key among `keys`, if one digest is unchanged."""
        for key in keys:
            digests = (
                set(enumerate(key.split("-")[1:])) if key.startswith(DIGEST_KEY_PREFIX) else set()
            )
            matches = [
                exercise
                for exercise in self.exercises.values()
                if exercise.key not in keys
                and digests & set(enumerate(exercise.key.split("-")[1:]))
            ]
            if key not in self.exercises and len(matches) == 1:
                matches[0].key = key
        self.exercises = {exercise.key: exercise for exercise in self.exercises.values()}

    def read_files(self, paths: list[str]) -> dict[str, bytes]:
        """Return the contents of `paths`, which are relative to this notebook's directory."""
        return {path: (self.path.parent / path).read_bytes() for path in paths}

    def bind_specs(
        self, assignment_file: YamlFile, files: Mapping[str, YamlFile], ungraded: list[str]
    ) -> None:
        """Set `exercise_ids` from the `cell` of each of `files`, which are keyed by exercise id.

        Raise SpecError if a `cell` is unknown or repeated, or if an exercise has no spec and is not
        in `ungraded`. That error is in `assignment_file`.
        """
        self.restore_keys([*map(get_cell_key, files.values()), *ungraded])
        exercise_ids: dict[str, str] = {}
        for exercise_id, file in files.items():
            key = get_cell_key(file)
            if key and key not in self.exercises:
                advice = suggest_choice(key, self.exercises) if self.exercises else ""
                message = f"{self.path.name} has no exercise `{key}` with points. {advice}"
                raise file.create_error(("cell",), message.rstrip())
            if key and exercise_ids.setdefault(key, exercise_id) != exercise_id:
                message = f"{exercise_ids[key]}.yaml has the same `cell`. Remove one of them."
                raise file.create_error(("cell",), message)
        for key, exercise in self.exercises.items():
            if key in exercise_ids:
                self.exercise_ids[key] = exercise_ids[key]
            elif key not in ungraded:
                raise assignment_file.create_error(
                    ("notebook",),
                    f"The exercise `{key}` ({exercise.main_cell.location}) has no spec. Write it "
                    f"with `grader new {assignment_file.path.parent.name} --from {self.path}`, or "
                    "list it under `ungraded`.",
                )

    def complete_spec(self, file: YamlFile) -> YamlFile:
        """Return `file` with this notebook's statement and model answer, unless it has its own."""
        if not (key := get_cell_key(file)):
            return file
        exercise = self.exercises[key]
        defaults = {"statement": exercise.statement or "See the notebook."}
        if "rubric" in file.data and "signature" not in file.data:
            if not exercise.answer_cells:
                raise file.create_error(("rubric",), f"`{key}` has no answer cell to mark.")
            defaults["model_answer"] = "\n\n".join(map(_format_solution, exercise.answer_cells))
        elif not exercise.tests:
            message = f"`{key}` has no test in {self.path.name}. Add one, or give it a `rubric`."
            raise file.create_error(("cell",), message)
        completed = copy(file)
        completed.data = defaults | file.data
        return completed

    def get_starter(self, key: str) -> str:
        """Return the code that students get in the answer cells of the exercise `key`."""
        cells = self.exercises[key].answer_cells
        return "\n".join(ast.unparse(parse_cell(cell.text.public)) for cell in cells) or "pass"

    def locate_answer(self, key: str) -> AnswerCells:
        """Return where the manually graded exercise `key` is in a student's notebook."""
        exercise = self.exercises[key]
        first, last = (self.cells.index(exercise.answer_cells[index]) for index in (0, -1))
        before, after = map(_list_unchanged_texts, (self.cells[:first], self.cells[last + 1 :]))
        return AnswerCells(
            previous_text=before[-1] if before else "",
            previous_count=before.count(before[-1]) if before else 0,
            next_text=after[0] if after else "",
            starter_texts=[cell.text.public.strip() for cell in self.cells[first : last + 1]],
            is_task=exercise.is_task,
        )

    def iter_fingerprint_components(self) -> Iterator[Any]:
        """Yield, as JSON data, all that determines scores: no prose, output or figure."""
        for cell in self.cells:
            if cell.is_code and (
                code := canonicalize_source(ast.unparse(parse_cell(cell.text.reference)).encode())
            ):
                yield [cell.is_solution, cell.is_test, code]
        for key, exercise in self.exercises.items():
            yield [key, [[test.name, *test.test] for test in exercise.tests]]
        resources = self.resources
        paths = [*resources.supplied_paths, *resources.student_modules, *resources.secret_paths]
        for path, data in self.read_files(paths).items():
            if path not in resources.figure_paths:
                yield [path, hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()]


def load_notebook(file: YamlFile, exercise_files: Mapping[str, YamlFile]) -> SourceNotebook:
    """Return the notebook that the assignment's `file` names, bound to `exercise_files`.

    Raise SpecError if it names none, or if that is missing, invalid or given to students.
    """
    settings = copy(file)
    keys = ("title", "notebook", "ungraded", "withhold")  # the others may have placeholders
    settings.data = {key: file.data[key] for key in keys if key in (file.data or ())}
    spec = settings.convert_to(AssignmentSpec)
    path = Path(os.path.normpath(file.path.parent / spec.notebook))
    if not spec.notebook:
        raise file.create_error((), "An exercise has a `cell`, so name its source in `notebook`.")
    if not path.is_file():
        raise file.create_error(("notebook",), f"There is no file {path}.")
    if path.is_relative_to(file.path.parent / "supplied"):
        raise file.create_error(("notebook",), "Students get all of supplied/. Move the source.")
    notebook = SourceNotebook(path, spec.withheld_files)
    notebook.bind_specs(file, exercise_files, spec.ungraded)
    return notebook


def get_cell_key(file: YamlFile) -> str:
    """Return the `cell` of the exercise spec `file`, or "" if it has none."""
    return str(file.data.get("cell") or "") if isinstance(file.data, dict) else ""


def _format_solution(cell: Cell) -> str:
    """Return the solution and the mark scheme in `cell` as Markdown."""
    text = f"{cell.text.solution}\n{cell.text.mark_scheme}".strip("\n")
    return f"````python\n{text}\n````" if cell.is_code and text else text


def _list_unchanged_texts(cells: list[Cell]) -> list[str]:
    """Return the text of each of `cells` that students get whole, unless it is blank."""
    unchanged = (cell for cell in cells if cell.is_released and cell.text.public == cell.source)
    return [cell.source.strip() for cell in unchanged if cell.source.strip()]
