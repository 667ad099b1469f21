"""Build small courses whose exercises are judged by ordinary tests."""

import json
import textwrap
from dataclasses import replace

from grader.course.compile.assignment import compile_assignment
from grader.course.compile.context import CompileContext
from grader.course.compile.suites import SourceCell, compile_suite
from grader.course.loader import Course
from grader.model.suites import CellRole
from tests.support import build_upload

COURSE = "format: 1\ntitle: Tests\nseed: a private seed\noutcomes: {A: An outcome}\npackages: %s\n"
SPEC = "title: An exercise\ntags: {outcomes: [A]}\nstatement: Write it.\n"


def write_course(root, exercises, packages=(), supplied=None):
    """Write the assignment `lab`. `exercises` maps an id to its spec keys, reference and tests."""
    files = {
        "exercises/course.yaml": COURSE % json.dumps(list(packages)),
        "exercises/lab/assignment.yaml": f"title: Lab\norder: {json.dumps(list(exercises))}\n",
    }
    files |= {f"exercises/lab/supplied/{name}": text for name, text in (supplied or {}).items()}
    for name, (keys, reference, tests) in exercises.items():
        keys = textwrap.dedent(keys)
        keys += "" if "points:" in keys else "\npoints: 1"
        keys += "" if "tests:" in keys else f"\ntests: test_{name}.py"
        files[f"exercises/lab/{name}.yaml"] = f"{SPEC}{keys}\n"
        files[f"solutions/lab/{name}.py"] = textwrap.dedent(reference)
        files[f"solutions/lab/test_{name}.py"] = textwrap.dedent(tests)
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, "utf-8")
    return Course(root).load_assignment("lab")


def create_provided(source):
    return SourceCell(CellRole.PROVIDED, textwrap.dedent(source).strip())


def create_answer(exercise_id, source):
    return SourceCell(CellRole.ANSWER, textwrap.dedent(source).strip(), exercise_id=exercise_id)


def create_test(exercise_id, source, name="", **fields):
    name = name or f"{exercise_id}_test"
    source = textwrap.dedent(source).strip()
    return SourceCell(CellRole.TEST, source, 1, exercise_id, name, cell_id=name, **fields)


def compile_notebook(root, cells, packages=(), supplied=None, keys=""):
    """Return the assignment of the source `cells`, with one point for each exercise."""
    ids = dict.fromkeys(cell.exercise_id for cell in cells if cell.exercise_id)
    exercises = dict.fromkeys(ids, (keys, "", "def test_placeholder(): pass"))
    files = write_course(root, exercises, packages, supplied)
    assignment = compile_assignment(files)
    context = CompileContext(files, {}, "a private seed", assignment.supplied_files, None)
    compiled = [
        replace(exercise, suite=compile_suite(file, context, "lab.ipynb", cells))
        for file, exercise in zip(files.exercises, assignment.exercises, strict=True)
    ]
    return replace(assignment, exercises=compiled)


def build_student_notebook(cells, **answers):
    """Return the upload of `cells` without hidden tests, with `answers` by exercise id."""
    documents = {}
    for index, cell in enumerate(cells):
        source = "" if cell.is_hidden else cell.source
        if cell.role is CellRole.ANSWER:
            source = textwrap.dedent(answers.get(cell.exercise_id, source)).strip()
        cell_id = cell.cell_id or f"cell-{index}"
        document = documents.setdefault(cell_id, {"cell_type": "code", "id": cell_id, "source": ""})
        document["source"] += f"{source}\n"
    return build_upload({"lab.ipynb": json.dumps({"cells": list(documents.values())})})


def get_scores(result):
    return {exercise.id: exercise.score for exercise in result.exercises}
