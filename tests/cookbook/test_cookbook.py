"""Every type of exercise in the cookbook, through every way of grading."""

import json
import re
import subprocess
import sys
import zipfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import nbformat
import pytest
import yaml
from nbclient import NotebookClient

import grader
from grader.course.compile.assignment import compile_assignment, load_assignment_solutions
from grader.course.loader import Course
from grader.course.samples import generate_sample_source
from grader.engine.grading import Grader
from grader.kit.build import build_kit_files
from grader.model.assignment import deserialize_assignment, serialize_assignment, strip_secrets
from grader.model.exercises import PartialCredit
from grader.util.safe_files import write_generated_files
from tests.support import ROOT, get_failed_exercises, grade_to_json, index_exercises

COOKBOOK = ROOT / "docs/cookbook"
COURSE = Course(COOKBOOK)
ANSWERS = yaml.safe_load(Path(__file__).with_name("answers.yaml").read_text("utf-8"))
load_specs = cache(COURSE.load_assignment)
for_each_assignment = pytest.mark.parametrize("assignment_id", COURSE.exercise_ids)


@cache
def load_compiled(assignment_id):
    return compile_assignment(load_specs(assignment_id))


@cache
def build_kit(assignment_id):
    return build_kit_files(load_specs(assignment_id), load_compiled(assignment_id))


def get_stub_filename(assignment_id):
    return f"{load_compiled(assignment_id).module_name}.py"


def get_stub_source(assignment_id):
    return build_kit(assignment_id)[get_stub_filename(assignment_id)].decode()


def build_sample_source(assignment_id, choices=None):
    return generate_sample_source(load_specs(assignment_id), choices)


def find_answered_exercise(source):
    """Return the assignment id and the id of the first exercise that `source` defines."""
    return next(
        (assignment_id, exercise_id)
        for assignment_id, exercise_ids in COURSE.exercise_ids.items()
        for exercise_id in exercise_ids
        if re.search(rf"^(def |class )?{exercise_id}\b", source, re.M)
    )


@pytest.fixture(scope="module")
def grade(pool):
    """Grade with a deserialized assignment, as a bundle does, and with no `slip` credit."""

    @cache
    def get_grader(assignment_id):
        assignment = deserialize_assignment(serialize_assignment(load_compiled(assignment_id)))
        exercises = [
            replace(exercise, partial_credit=PartialCredit(slip=0))
            for exercise in assignment.exercises
        ]
        return Grader(replace(assignment, exercises=exercises), pool)

    return lambda assignment_id, submission: grade_to_json(get_grader(assignment_id), submission)


@pytest.mark.parametrize("answer", ANSWERS, ids=lambda answer: answer["name"])
def test_score_and_feedback(grade, answer):
    assignment_id, exercise_id = find_answered_exercise(answer["code"])
    source = f"import numpy as np\n{answer['code']}"
    result = index_exercises(grade(assignment_id, source))[exercise_id]
    score_fraction = result["score"] / result["max_score"]
    assert score_fraction == pytest.approx(answer["score_fraction"], abs=1e-3), result
    assert re.search(answer.get("feedback_pattern", ""), result["feedback"]), result["feedback"]


@for_each_assignment
def test_references_get_the_full_score(grade, assignment_id):
    assert not get_failed_exercises(grade(assignment_id, build_sample_source(assignment_id)))


@for_each_assignment
def test_stub_is_graded_as_missing(grade, assignment_id):
    result = grade(assignment_id, get_stub_source(assignment_id))
    assert {exercise["status"] for exercise in result["exercises"]} == {"missing"}
    assert not result["notes"]


@for_each_assignment
def test_known_mistakes_are_identified_in_grading_and_in_the_kit(grade, pool, assignment_id):
    solutions = load_assignment_solutions(load_specs(assignment_id))
    expected = {name: solution.mistakes[0].id for name, solution in solutions.items()}
    source = build_sample_source(assignment_id, expected)
    practice_grader = Grader(strip_secrets(load_compiled(assignment_id)), pool)
    for result in (grade(assignment_id, source), grade_to_json(practice_grader, source)):
        actual = {exercise["id"]: exercise.get("mistake") for exercise in result["exercises"]}
        assert actual == expected


@for_each_assignment
def test_check_py_passes_a_correct_submission(tmp_path, assignment_id):
    submission = {get_stub_filename(assignment_id): build_sample_source(assignment_id).encode()}
    write_generated_files(tmp_path, build_kit(assignment_id) | submission)
    process = subprocess.run([sys.executable, "check.py"], cwd=tmp_path, capture_output=True)
    assert process.returncode == 0, process.stdout.decode()
    assert b"Notes" not in process.stdout


def test_notebook_selfcheck_handles_every_exercise_type(tmp_path):
    notebook = nbformat.reads(build_kit("learning")["learning.ipynb"].decode(), 4)
    choices = dict.fromkeys(COURSE.exercise_ids["learning"]) | {"summary": "sample-deviation"}
    sources = [
        build_sample_source("learning"),
        "selfcheck()",
        build_sample_source("learning", choices),
        "selfcheck(summary)",
    ]
    notebook.cells[3:] = map(nbformat.v4.new_code_cell, sources)
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": tmp_path}}).execute()
    _, correct_outputs, _, incorrect_outputs = (cell.outputs for cell in notebook.cells[3:])
    assert len(correct_outputs) == 1, correct_outputs
    assert "7 of 7" in correct_outputs[0].text
    assert "divides by m" in incorrect_outputs[0].text


@pytest.mark.parametrize("platform", ["gradescope", "prairielearn"])
def test_exported_bundle_grades_every_exercise_type(tmp_path, platform):
    bundle = grader.export(platform, "learning", tmp_path / "job", course=COOKBOOK)
    if platform == "gradescope":
        zipfile.ZipFile(bundle).extractall(tmp_path / "source")
        root, submission_directory, script = tmp_path, "submission", "source/run_autograder"
    else:
        root, submission_directory, script = bundle, "student", "tests/run.sh"
    (root / submission_directory).mkdir()
    source = build_sample_source("learning", {"least_squares": "half-forgotten"})
    (root / submission_directory / "work.py").write_text(source, "utf-8")
    search_path = f"{Path(sys.executable).parent}:/usr/bin:/bin"
    subprocess.run(["bash", root / script], check=True, env={"PATH": search_path})
    score = json.loads((root / "results/results.json").read_bytes())["score"]
    assert score == pytest.approx(19.4 if platform == "gradescope" else 19.4 / 20)


def test_uploaded_copy_of_a_data_file_is_replaced_in_each_case(grade):
    source = (
        "import numpy as np\n"
        "slope = np.polyfit(*np.loadtxt('data/measurements.csv', "
        "delimiter=',', skiprows=1).T, 1)[0]"
    )
    data = build_kit("learning")["measurements.csv"]
    result = grade("learning", {"hw/work.py": source, "hw/data/measurements.csv": data})
    assert index_exercises(result)["slope"]["status"] == "correct"


@for_each_assignment
def test_examples_in_the_stub_pass_with_the_references(tmp_path, monkeypatch, assignment_id):
    write_generated_files(tmp_path, build_kit(assignment_id))
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    namespace = {}
    exec(build_sample_source(assignment_id), namespace)
    exec("import numpy as np", namespace)
    examples = re.findall(r'Example:\n(.*?)"""', get_stub_source(assignment_id), re.S)
    exercises = load_compiled(assignment_id).exercises
    assert len(examples) == sum(not exercise.is_variable for exercise in exercises)
    for example in examples:
        exec("if True:\n" + example, dict(namespace))


def test_single_data_set_does_not_diagnose_a_hard_coded_value(pool):
    assignment = strip_secrets(load_compiled("learning"))
    exercises = [exercise.restrict_to_in_process() for exercise in assignment.exercises]
    notebook_grader = Grader(replace(assignment, exercises=exercises), pool)
    result = index_exercises(grade_to_json(notebook_grader, "slope = 7.7"))["slope"]
    assert result["score"] == 0
    assert "stays the same" not in result["feedback"]


def test_stub_lists_the_mutable_arguments():
    stub = get_stub_source("plain-python")
    assert set(re.findall(r"You may change (.*)\.", stub)) == {"seq", "lst"}


def test_stub_lists_the_inputs_of_later_steps():
    stub = get_stub_source("learning")
    assert "lam: a number\n    Used in the later calls:\n        X: shape" in stub
