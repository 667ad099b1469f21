"""The notebook, without the rest of the kit, in a real kernel."""

import re

import nbformat
import pytest
from nbclient import NotebookClient

from grader.errors import GraderError
from grader.kit.selfcheck.running_notebook import find_saved_notebook
from tests.support import (
    ASSIGNMENTS,
    LAB,
    build_kit,
    build_sample_source,
    get_failed_exercises,
    load_compiled,
)

STUB_DEFINITION = re.compile(r"^(?:def )?(\w+)(\(| = None)", re.M)
LOOP_THAT_CATCHES_EVERYTHING = """
errors = []
def train(t, y):
    while True:
        try:
            while True:
                try:
                    np.linalg.inv(np.eye(50))
                except:
                    pass
        except BaseException as error:
            errors.append(error)
"""


def read_kit_notebook(assignment):
    filename = f"{load_compiled(assignment).module_name}.ipynb"
    return nbformat.reads(build_kit(assignment)[filename].decode(), 4)


def fill_notebook(assignment, **choices):
    """Return the notebook of `assignment` with correct answers, except for those in `choices`."""
    notebook = read_kit_notebook(assignment)
    exercise_ids = load_compiled(assignment).exercises_by_id.keys()
    for cell in notebook.cells:
        match = STUB_DEFINITION.search(cell.source)
        if match and match[1] in exercise_ids:
            cell_choices = dict.fromkeys(exercise_ids - {match[1]})  # None omits an exercise
            if match[1] in choices:
                cell_choices[match[1]] = choices[match[1]]
            cell.source = build_sample_source(assignment, **cell_choices)
    return notebook


def execute_notebook(notebook, directory):
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": directory}}).execute()


def get_printed_text(*cells):
    return "".join(output.get("text", "") for cell in cells for output in cell.get("outputs", []))


def test_the_unedited_notebook_runs_and_explains_how_to_download(tmp_path, grade):
    notebook = read_kit_notebook(LAB)
    execute_notebook(notebook, tmp_path)
    text = get_printed_text(*notebook.cells)
    assert "to do    design_matrix" in text
    assert "FAILED" not in text
    assert "Warning" not in text
    assert "File > Download" in get_printed_text(notebook.cells[-1])
    assert grade({"lab.ipynb": nbformat.writes(notebook)})["score"] == 0


@pytest.mark.parametrize("assignment", ASSIGNMENTS)
def test_a_correct_notebook_passes_and_gets_a_full_score(tmp_path, monkeypatch, grade, assignment):
    monkeypatch.delenv("MPLBACKEND", raising=False)  # the drafting tests set it
    notebook = fill_notebook(assignment)
    nbformat.write(notebook, tmp_path / f"{load_compiled(assignment).module_name}.ipynb")
    execute_notebook(notebook, tmp_path)
    assert "FAILED" not in get_printed_text(*notebook.cells)
    assert re.search(r"(\d+) of \1 coding", get_printed_text(notebook.cells[-1]))
    if assignment == LAB:
        (plot_output,) = notebook.cells[-3].outputs
        assert "image/png" in plot_output.data
    result = grade({"lab.ipynb": nbformat.writes(notebook)}, assignment)
    assert not get_failed_exercises(result)
    assert not result["notes"]


def test_selfcheck_uses_the_latest_definition(tmp_path):
    notebook = fill_notebook(LAB, rank_one_update="ascent")

    def append_cells(definition, check):
        """Append a cell for each of `definition` and `check`, and return the second."""
        notebook.cells += map(nbformat.v4.new_code_cell, [definition, check])
        return notebook.cells[-1]

    error_cell = append_cells("import yaml\ndef train(t, y):\n    return 1 / 0", "selfcheck(train)")
    import_cell = append_cells(
        "def train(t, y):\n    return yaml.safe_load('1')", "selfcheck(train)"
    )
    plot_cell = append_cells(
        "def predict(c, t):\n    return [][0]", "yaml.dump(1); selfcheck.plot()"
    )
    timeout_cell = append_cells(LOOP_THAT_CATCHES_EVERYTHING, "selfcheck('train')")
    execute_notebook(notebook, tmp_path)
    assert "gradient ascent" in get_printed_text(*notebook.cells)
    expected_error = "Line 3 of the cell that defines train raised ZeroDivisionError"
    assert expected_error in get_printed_text(error_cell)
    assert "name 'yaml' is not defined" in get_printed_text(import_cell)
    assert "`yaml` is not among" in get_printed_text(import_cell)
    assert "Your curve is" in get_printed_text(plot_cell)
    assert "raised" in get_printed_text(plot_cell)
    assert "ran out of time" in get_printed_text(timeout_cell)


def test_only_the_running_notebook_is_found(tmp_path, monkeypatch):
    def save_notebook(filename, source):
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)])
        nbformat.write(notebook, tmp_path / filename)

    def find_filename():
        return find_saved_notebook({"In": ["q = 0", "%%time\nq = 1", "x = 5"]}, ["q"]).name

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JPY_SESSION_NAME", "week1/lab.ipynb")
    save_notebook("lab.ipynb", "q = 12")
    with pytest.raises(GraderError, match="No saved notebook"):
        find_filename()
    save_notebook("renamed.ipynb", "%%time\nq = 1")
    assert find_filename() == "renamed.ipynb"
    save_notebook("copy.ipynb", "q = 1")
    with pytest.raises(GraderError, match=r"copy\.ipynb, renamed\.ipynb"):
        find_filename()
    save_notebook("lab.ipynb", "q = 1")
    assert find_filename() == "lab.ipynb"
