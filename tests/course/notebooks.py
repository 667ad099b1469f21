"""Build small source notebooks, and courses that import them."""

import json

from grader.course.compile.assignment import compile_assignment
from grader.course.draft.importer import import_source
from grader.course.loader import Course
from grader.course.scaffold import init_course
from grader.kit.build import build_kit_files

PNG_BASE64 = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="  # fmt: skip # noqa: E501


def create_cell(source, cell_type="code", **fields):
    cell = {"cell_type": cell_type, "source": source, "metadata": {}}
    if cell_type == "code":
        cell |= {"outputs": [], "execution_count": None}
    return cell | fields


def create_markdown(source, **fields):
    return create_cell(source, "markdown", **fields)


def create_nbgrader_cell(source, grade_id, cell_type="code", **settings):
    defaults = {"grade": "points" in settings, "solution": False, "locked": False, "task": False}
    metadata = {"nbgrader": defaults | {"grade_id": grade_id, "schema_version": 3} | settings}
    return create_cell(source, cell_type, metadata=metadata)


def create_output(text):
    data = {"text/plain": text}
    return [{"output_type": "execute_result", "data": data, "metadata": {}, "execution_count": 1}]


def write_notebook(path, cells, **metadata):
    path.parent.mkdir(parents=True, exist_ok=True)
    metadata["kernelspec"] = {"name": "python3", "display_name": "Python", "language": "python"}
    document = {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 4}
    path.write_text(json.dumps(document), "utf-8")
    return path


def import_into_course(directory, source_path, name=None):
    """Import `source_path` as the assignment `lab` of the course in `directory`."""
    root = directory / "course"
    if not (root / "exercises").exists():
        init_course(root, empty=True)
    return import_source(root, "lab", source_path, name)


def load_lab(directory):
    """Return the specs and the compiled assignment `lab` of the course in `directory`."""
    files = Course(directory / "course").load_assignment("lab")
    return files, compile_assignment(files)


def build_kit(directory):
    return build_kit_files(*load_lab(directory))


def list_kit_sources(kit):
    return ["".join(cell["source"]) for cell in json.loads(kit["lab.ipynb"])["cells"]]


def get_points(assignment):
    return {exercise.id: exercise.points for exercise in assignment.exercises}


NBGRADER_CELLS = [
    create_markdown(
        "# Least squares\n\n![axes](figures/axes.png) ![sketch](attachment:sketch.png)\n\n"
        "We minimize $\\|Ax - b\\|$.",
        attachments={"sketch.png": {"image/png": PNG_BASE64}},
    ),
    create_cell(
        "import numpy as np\nfrom numpy.testing import assert_allclose\nfrom helpers import load\n"
        "b = load()",
        outputs=create_output("STORED OUTPUT"),
    ),
    create_markdown("## Factor it\n\nWrite `factor`."),
    create_nbgrader_cell(
        'def factor(A):\n    """Return Q and R."""\n    ### BEGIN SOLUTION\n'
        '    return np.linalg.qr(np.asarray(A), mode="reduced")\n    ### END SOLUTION',
        "cell-0a1b",
        solution=True,
    ),
    create_nbgrader_cell(
        "A = np.array([[1.0, 0], [1, 1], [1, 2]])\nQ, R = factor(A)\n"
        "assert_allclose(Q @ R, A, atol=1e-9)",
        "product",
        points=2,
    ),
    create_nbgrader_cell(
        "assert R.shape == (2, 2)\n### BEGIN HIDDEN TESTS\n"
        "assert_allclose(Q.T @ Q, np.identity(2), atol=1.5e-9)\n### END HIDDEN TESTS",
        "orthogonal",
        points=1.5,
    ),
    create_markdown("Set `total` to the sum of `b`."),
    create_nbgrader_cell("total = float(np.add.reduce(b, axis=None))", "total", solution=True),
    create_nbgrader_cell("assert total == 9", "total_test", points=1),
    create_markdown("Why is $Q$ useful?"),
    create_nbgrader_cell(
        "It preserves lengths, so the residual is unchanged.",
        "why",
        "markdown",
        solution=True,
        points=3,
    ),
    create_markdown("That is all."),
]


def write_nbgrader_source(directory, cells=NBGRADER_CELLS):
    """Write `cells` to a notebook in `directory`, with the files beside it, and return its path."""
    path = write_notebook(directory / "source" / "week 1.ipynb", cells)
    (path.parent / "figures").mkdir(exist_ok=True)
    (path.parent / "figures/axes.png").write_bytes(b"\x89PNG axes")
    helpers = "import numpy as np\n\ndef load():\n    return np.loadtxt('b.csv')\n"
    (path.parent / "helpers.py").write_text(helpers)
    (path.parent / "b.csv").write_text("1\n3\n5\n")
    (path.parent / "marks.csv").write_text("unrelated")
    return path
