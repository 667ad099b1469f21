"""Grade the same classes of notebooks with nbgrader and with this grader, and compare both."""

import json
import random
import shutil
import sqlite3
import sys
from contextlib import closing

from tests.benchmarks.notebook_sources import NOTEBOOKS, Task, build_source_notebook
from tests.benchmarks.timing import CORE_COUNT, time_command, time_parallel_jobs
from tests.support import build_command, create_venv

CLASS_SIZE = 300
PEER_SAMPLE_SIZE = 12 * CORE_COUNT
_SCORE_QUERY = """
    SELECT submitted_assignment.student_id, base_cell.name, grade.auto_score FROM grade
    JOIN base_cell ON base_cell.id = grade.cell_id
    JOIN submitted_notebook ON submitted_notebook.id = grade.notebook_id
    JOIN submitted_assignment ON submitted_assignment.id = submitted_notebook.assignment_id
"""


def fill_notebook(released, items, rng, is_correct):
    """Return the JSON of the `released` notebook of `items`, with answers that `rng` chooses.

    Unless it `is_correct`, about a third of its answers are wrong, and a few are left blank.
    """
    notebook = json.loads(released)
    cells = [cell for cell in notebook["cells"] if cell["metadata"]["nbgrader"]["solution"]]
    for cell, task in zip(cells, [item for item in items if isinstance(item, Task)], strict=True):
        if is_correct:
            cell["source"] = f"# {rng.random()}\n{rng.choice(task.answers[: task.correct_count])}"
        elif rng.random() > 0.05:
            answer = task.answers[0] if rng.random() < 0.4 else rng.choice(task.answers)
            cell["source"] = f"# {rng.random()}\n{answer}"
    return json.dumps(notebook)


def read_peer_scores(directories, items):
    """Return, by student, nbgrader's score for each task of `items` in its `directories`."""
    cell_scores = {}
    for directory in directories:
        with closing(sqlite3.connect(directory / "gradebook.db")) as database:
            for student, cell_name, score in database.execute(_SCORE_QUERY):
                cell_scores.setdefault(student, {})[cell_name] = score
    task_cells, index = [], 0
    for item in items:
        index += 1
        if isinstance(item, Task):
            task_cells.append([f"cell_{index + offset}" for offset in range(len(item.tests))])
            index += len(item.tests)
    return {
        student: [sum(scores[name] for name in names) for names in task_cells]
        for student, scores in cell_scores.items()
    }


def time_notebook_classes(context):
    """Yield the times of both graders on each class. Their scores must be equal."""
    environment = context.peers_directory / "nbgrader-data"
    if not environment.exists():
        create_venv(sys.executable, environment, "nbgrader", "pandas", "scikit-learn")
    for name, items in NOTEBOOKS.items():
        peer_seconds, seconds = compare_class(context, name, items, environment / "bin/nbgrader")
        yield f"{CLASS_SIZE} notebooks of {name}, by nbgrader", peer_seconds, ""
        comparison = f"{peer_seconds / seconds:.1f} times that rate, with the same scores"
        yield f"{CLASS_SIZE} notebooks of {name}", seconds, comparison


def compare_class(context, name, items, nbgrader):
    """Return the seconds that the program `nbgrader` and this grader take for a class of `items`.

    nbgrader grades a sample, with one course directory for each core, and its time is scaled up.
    """
    root, search_path = context.directory / name, str(nbgrader.parent)
    directories = [root / f"nbgrader-{index}" for index in range(CORE_COUNT)]
    source = directories[0] / "source/lab/lab.ipynb"
    source.parent.mkdir(parents=True)
    source.write_text(json.dumps(build_source_notebook(items)), "utf-8")
    time_command([nbgrader, "generate_assignment", "lab"], directories[0], PATH=search_path)
    released = (directories[0] / "release/lab/lab.ipynb").read_bytes()
    for directory in directories[1:]:
        shutil.copytree(directories[0], directory)
    rng = random.Random(context.seed)
    (root / "class").mkdir()
    for index in range(CLASS_SIZE):
        paths = [root / f"class/s{index:03}.ipynb"]
        if index < PEER_SAMPLE_SIZE:
            paths.append(directories[index % CORE_COUNT] / f"submitted/s{index:03}/lab/lab.ipynb")
        notebook = fill_notebook(released, items, rng, is_correct=rng.random() < 0.5)
        for path in paths:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(notebook, "utf-8")
    jobs = [([nbgrader, "autograde", "lab"], directory) for directory in directories]
    peer_seconds = time_parallel_jobs(jobs, PATH=search_path) * CLASS_SIZE / PEER_SAMPLE_SIZE
    course = ["--course", root / "course"]
    time_command(build_command("init", root / "course", "--empty"))
    time_command(build_command("new", "lab", "--from", source, *course))
    command = build_command("grade", "lab", root / "class", "--out", root / "out", *course)
    seconds = time_command(command).wall_seconds
    results = json.loads((root / "out/results.json").read_bytes())["results"]
    scores = {item["student"]: [entry["score"] for entry in item["exercises"]] for item in results}
    peer_scores = read_peer_scores(directories, items)
    assert len(peer_scores) == PEER_SAMPLE_SIZE
    differences = {
        student: (scores[student], expected)
        for student, expected in peer_scores.items()
        if scores[student] != expected
    }
    assert not differences, differences
    return peer_seconds, seconds
