"""Grading, self-checking and serving an assignment that has a source notebook."""

import json
from contextlib import closing

import nbformat
import pytest
from nbclient import NotebookClient

from grader.course.loader import Course
from grader.course.verify.checks import verify_course
from grader.engine.grading import Grader
from grader.engine.submission.free_text import PLACEHOLDER
from tests.course.notebooks import (
    NBGRADER_CELLS,
    build_kit,
    create_cell,
    create_markdown,
    create_nbgrader_cell,
    import_into_course,
    load_lab,
    write_nbgrader_source,
    write_notebook,
)
from tests.support import grade_to_json
from tests.web.support import ServiceFixture, extract_text, parse_html

FACTOR = "def factor(A):\n    Q, R = np.linalg.qr(A)\n    return -Q, -R"
CELLS = [
    *NBGRADER_CELLS,
    create_markdown("Plot `b`, which is not $\\frac{1}$ of $x^$."),
    create_nbgrader_cell("print(sorted(b, reverse=True))", "plot", solution=True, points=1),
]


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("lab")
    import_into_course(directory, write_nbgrader_source(directory, CELLS))
    return directory


@pytest.fixture(scope="module")
def grade_cells(directory, pool):
    """Grade a notebook's cells, and return each exercise's text, or else its score."""
    grader = Grader(load_lab(directory)[1], pool)

    def grade(cells):
        result = grade_to_json(grader, {"lab.ipynb": json.dumps({"cells": cells})})
        return {item["id"]: item.get("text", item["score"]) for item in result["exercises"]}

    return grade


@pytest.fixture(scope="module")
def kit(directory):
    return build_kit(directory)


def fill_cells(kit, **sources):
    """Return the cells of the notebook in `kit`, with `sources` by `grade_id` or cell id."""
    cells = json.loads(kit["lab.ipynb"])["cells"]
    for cell in cells:
        key = cell["metadata"].get("nbgrader", {}).get("grade_id", cell["id"])
        cell["source"] = sources.get(key.replace("-", "_"), "".join(cell["source"]))
    return cells


def test_untouched_kit_earns_nothing(kit, grade_cells):
    assert grade_cells(fill_cells(kit)) == {"factor": 0, "total": 0, "why": 0, "plot": 0}


def test_other_right_method_earns_full_marks_and_written_answers_are_found(kit, grade_cells):
    cells = fill_cells(kit, cell_0a1b=FACTOR, total="total = 8", text_why="Norms.", plot="b")
    cells.insert(-4, create_cell("# and more"))
    assert grade_cells(cells) == {
        "factor": 3.5,
        "total": 0,
        "why": "Norms.",
        "plot": "````python\n# and more\n````\n\n````python\nb\n````",
    }


def test_written_answer_is_found_without_its_markers(kit, grade_cells):
    assert grade_cells(CELLS)["why"] == NBGRADER_CELLS[10]["source"]
    cells = fill_cells(kit, start_why="First.", text_why=PLACEHOLDER, end_why="Second.")
    assert grade_cells(cells)["why"] == "First.\n\nSecond."


def test_verify_passes_and_notes_other_points(tmp_path):
    import_into_course(tmp_path, write_nbgrader_source(tmp_path))
    path = tmp_path / "course/exercises/lab/total.yaml"
    path.write_text(path.read_text().replace("points: 1", "points: 4"))
    findings = verify_course(Course(tmp_path / "course"), "lab", 1)
    assert not [finding for finding in findings if finding.is_failure]
    assert any("1 points, but the spec's 4" in finding.message for finding in findings)


def test_check_cell_of_otter_runs_the_self_check(tmp_path):
    cases = [{"code": ">>> size > 2\nTrue"}, {"code": ">>> size == 31\nTrue", "hidden": True}]
    cells = [
        create_cell("import otter\ngrader = otter.Notebook('a.ipynb')"),
        create_cell("size = 31 # SOLUTION"),
        create_cell('grader.check("q-1")'),
    ]
    otter = {"tests": {"q-1": {"points": 2, "suites": [{"cases": cases}]}}}
    import_into_course(tmp_path, write_notebook(tmp_path / "a.ipynb", cells, otter=otter))
    kit = build_kit(tmp_path)
    assert not any(b"== 31" in data for data in kit.values())
    notebook = nbformat.reads(kit["lab.ipynb"].decode().replace("size = ...", "size = 1"), 4)
    notebook.cells[-1] = nbformat.v4.new_code_cell('size = 3\nselfcheck("q_1")')
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": tmp_path}}).execute()
    (cell,) = (cell for cell in notebook.cells if "grader.check" in cell.source)
    assert "size > 2" in "".join(output["text"] for output in cell.outputs)
    assert "size > 2" not in "".join(output["text"] for output in notebook.cells[-1].outputs)


def test_service_shows_the_lesson_and_grades_its_boxes_in_the_notebook(directory, tmp_path, pool):
    with closing(ServiceFixture((directory / "course", tmp_path / "data"), pool)) as service:
        service.set_policy("lab")
        student = service.add_user("Ash Sample")
        page = student.get("/assignments/lab")
        assert len(parse_html(page).select(".lesson img[src^='data:image/png']")) == 2
        assert "That is all." in extract_text(page)
        assert "a person marks" in extract_text(page)
        assert "reduced" not in page.text
        answers = {"factor": FACTOR, "total": "total = b.sum()", "plot": "print(b)"}
        values = {f"answer.{name}": text for name, text in answers.items()}
        student.find_form(page, "/answers").submit(**values)
        service.wait_for_grading()
        rows = service.query("SELECT exercise_id, score FROM exercise_result")
        assert dict(rows) == {"factor": 3.5, "total": 1, "why": 0, "plot": None}
        marking_page = service.owner.get("/staff/assignments/lab/marking/plot/next")
        assert "print(b)" in extract_text(marking_page)


def test_service_has_a_box_for_a_module_that_students_complete(tmp_path, pool):
    cells = [
        "from scaling import double",
        "def quadruple(x):\n    return double(double(x)) # SOLUTION",
        "assert quadruple(2) == 8",
    ]
    path = write_notebook(tmp_path / "source/a.ipynb", [*map(create_cell, cells)])
    path.with_name("scaling.py").write_text("def double(x):\n    return x + x # SOLUTION\n")
    import_into_course(tmp_path, path)
    with closing(ServiceFixture((tmp_path / "course", tmp_path / "data"), pool)) as service:
        service.set_policy("lab")
        student = service.add_user("Ash Sample")
        page = student.get("/assignments/lab")
        (box,) = parse_html(page).select('[name="module.scaling.py"]')
        assert "def double" in box.text
        assert "x + x" not in page.text
        values = {
            "module.scaling.py": "def double(x):\n    return 2 * x",
            "answer.quadruple": "def quadruple(x):\n    return double(double(x))",
        }
        form = student.find_form(page, "/answers")
        response = form.submit(formaction="/assignments/lab/run", exercise="quadruple", **values)
        while response.status_code == 202:
            response = student.get(response.json["url"])
        assert "It passes" in response.json["html"]
        form.submit(**values)
        service.wait_for_grading()
        assert service.query("SELECT score FROM exercise_result") == [(1,)]


def test_untouched_starter_code_earns_nothing_although_a_test_passes(tmp_path, pool):
    cells = [
        "def half(x):\n    assert x >= 0\n    ### BEGIN SOLUTION\n    return x / 2\n"
        "    ### END SOLUTION",
        "assert half(2) == 1",
        "import pytest\nwith pytest.raises(AssertionError):\n    half(-1)\nassert half",
        "one = 1 # SOLUTION",
        "assert one == 1",
    ]
    import_into_course(tmp_path, write_notebook(tmp_path / "a.ipynb", [*map(create_cell, cells)]))
    notebook = build_kit(tmp_path)["lab.ipynb"].decode().replace("one = ...", "one = 1")
    result = grade_to_json(Grader(load_lab(tmp_path)[1], pool), {"lab.ipynb": notebook})
    scores = [(item["status"], item["score"]) for item in result["exercises"]]
    assert scores == [("missing", 0), ("correct", 1)]


def test_check_cell_without_its_id_still_runs_before_a_variable_is_rebound(tmp_path, pool):
    sources = ["import otter\ngrader = otter.Notebook()", "x = 3 # SOLUTION", 'grader.check("q")']
    cells = list(map(create_cell, [*sources, "x = 0"]))
    otter = {"tests": {"q": {"suites": [{"cases": [{"code": ">>> x\n3"}]}]}}}
    path = write_notebook(tmp_path / "a.ipynb", cells, otter=otter)
    import_into_course(tmp_path, path)
    result = grade_to_json(Grader(load_lab(tmp_path)[1], pool), {"lab.ipynb": path.read_text()})
    assert (result["score"], result["notes"]) == (1, [])


def test_random_cases_can_be_added_to_an_imported_exercise(tmp_path, pool):
    cells = ["def twice(x):\n    return x + x # SOLUTION", "assert twice(2) == 4"]
    import_into_course(tmp_path, write_notebook(tmp_path / "a.ipynb", [*map(create_cell, cells)]))
    with (tmp_path / "course/exercises/lab/twice.yaml").open("a") as stream:
        stream.write("signature: twice(x)\ninputs: {x: {range: [5, 9]}}\n")
    (tmp_path / "course/solutions/lab").mkdir(parents=True)
    (tmp_path / "course/solutions/lab/twice.py").write_text("def twice(x):\n    return x + x\n")
    grader = Grader(load_lab(tmp_path)[1], pool)
    sources = [f"def twice(x):\n    return {value}" for value in ("2 * x", "4")]
    assert [grade_to_json(grader, source)["score"] for source in sources] == [1, 0.5]
    assert "lab.ipynb" in build_kit(tmp_path)
