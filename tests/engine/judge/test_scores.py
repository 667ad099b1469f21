"""Answers whose score is easy to get wrong, and what feedback must hide. All are model-written."""

import json
import re
from functools import cache

import pytest

from grader.course.compile.assignment import compile_assignment
from grader.course.loader import Course
from grader.course.verify.checks import verify_course
from grader.engine.grading import Grader
from grader.kit.build import build_kit_files
from grader.model.assignment import serialize_assignment, strip_secrets
from tests.course.courses import write_exercise
from tests.support import build_upload, grade_to_json, index_exercises, run_grader

HEADER = "title: T\ntags: {outcomes: [LO1]}\npoints: 4\nstatement: S\n"
VECTOR = "sizes: {n: [3, 6]}\ninputs: {x: {shape: [n]}}\n"
EXERCISES = {
    "scale": (f"signature: scale(x)\n{VECTOR}", "def scale(x):\n    return x * 7.25 + x**3"),
    "split": (
        f"signature: split(x)\n{VECTOR}"
        "returns: [{name: centered, shape: [n], weight: 3}, {name: mean, weight: 1}]",
        "def split(x):\n    return x - x.mean(), x.mean()",
    ),
    "table": (
        f"signature: table(x)\n{VECTOR}",
        "import pandas as pd\ndef table(x): return pd.DataFrame({'low': x - 1, 'high': x + 1})",
    ),
    "ends": (
        f"signature: ends(x)\n{VECTOR}",
        "import pandas as pd\ndef ends(x):\n    return pd.Series({'low': min(x), 'high': max(x)})",
    ),
    "constant": ("signature: constant()", "def constant():\n    return [8675.309, 2.5]"),
    "root": (
        "signature: root(x)\ninputs: {x: {range: [1, 9]}}\ngroups:\n"
        "- {name: ordinary, about: positive x, weight: 3}\n"
        "- {name: negative, about: x < 0, raises: ValueError, hidden: [{x: {range: [-9, -1]}}]}",
        "import math\ndef root(x):\n    print('called')\n    return math.sqrt(x)",
    ),
    "total": (
        f"signature: total(x)\n{VECTOR}"
        "groups: [{name: all, about: any x, hidden: [{}, {count: 1, n: 2000}]}]",
        "def total(x):\n    return x.sum()",
    ),
}
IMPORTS = "import math\nimport numpy as np\n"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    directory = tmp_path_factory.mktemp("course")
    for name, (spec, solution) in EXERCISES.items():
        write_exercise(directory, name, HEADER + spec, solution)
    (directory / "exercises/course.yaml").write_text(
        "format: 1\ntitle: C\nseed: s\noutcomes: {LO1: x}\npackages: [pandas]\n"
    )
    (directory / "exercises/a/supplied").mkdir()
    (directory / "exercises/a/supplied/tools.py").write_text("FACTOR = 7.25\n")
    return directory


@cache
def load_assignment(root):
    return compile_assignment(Course(root).load_assignment("a"))


@pytest.fixture(scope="module")
def grade_answer(root, pool):
    grader = Grader(load_assignment(root), pool)
    return lambda name, files: index_exercises(grade_to_json(grader, files))[name]


@pytest.mark.parametrize(("right_index", "expected"), [(0, 4), (1, 0), (2, 0), (3, 4)])
def test_only_the_first_and_last_state_of_a_file_are_tried(grade_answer, right_index, expected):
    bodies = ["np.sin(np.cos(x))"] * 4
    bodies[right_index] = "x * 7.25 + x**3"
    first, *later = [f"def guess(x): return {body}\n" for body in bodies]
    source = f"{IMPORTS}{first}def scale(x): return guess(x)\n{''.join(later)}"
    assert grade_answer("scale", source)["score"] == expected


def test_own_module_is_kept_beside_a_supplied_one_of_its_name(grade_answer):
    files = {
        "work.py": "from tools import FACTOR\nfrom mine.tools import cube\n"
        "def scale(x): return FACTOR * x + cube(x)",
        "tools.py": "FACTOR = 0",
        "mine/tools.py": "def cube(x): return x**3",
    }
    assert grade_answer("scale", files)["score"] == 4


@pytest.mark.parametrize(
    ("returned", "expected", "diagnosis"),
    [
        ("x - x.mean()", 2.25, "part-missing"),
        ("x.mean()", 0.75, "part-missing"),
        ("x.mean(), (x - x.mean())[:, None]", 3, "wrong-order"),
        ("np.array([x.mean()]), (x - x.mean())[::-1]", 3, "wrong-order"),
    ],
)
def test_errors_of_form_combine(grade_answer, returned, expected, diagnosis):
    result = grade_answer("split", f"{IMPORTS}def split(x):\n    return {returned}")
    assert result["score"] == expected
    assert result["diagnosis"] == diagnosis


@pytest.mark.parametrize(
    ("name", "returned", "expected"),
    [
        ("table", "pd.DataFrame({'high': x + 1, 'low': x - 1})", 4),
        ("table", "np.c_[x - 1, x + 1]", 4),
        ("table", "pd.DataFrame({'high': x - 1, 'low': x + 1})", 3),
        ("table", "pd.DataFrame({'a': x - 1, 'b': x + 1})", 3),
        ("ends", "pd.Series({'low': min(x), 'high': max(x)})", 4),
        ("ends", "pd.Series({'high': min(x), 'low': max(x)})", 3),
        ("scale", "pd.Series(x * 7.25 + x**3, x)", 4),
    ],
)
def test_labels_are_compared(grade_answer, name, returned, expected):
    source = f"{IMPORTS}import pandas as pd\ndef {name}(x):\n    return {returned}"
    assert grade_answer(name, source)["score"] == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("if x < 0:\n        raise ValueError\n    raise NotImplementedError", 1),
        ("if x > 0:\n        return math.sqrt(x)\n    raise NotImplementedError", 3),
        ("raise ValueError", 0),
    ],
)
def test_unfinished_answer_earns_the_groups_that_it_passes(grade_answer, body, expected):
    assert grade_answer("root", f"{IMPORTS}def root(x):\n    {body}")["score"] == expected


@pytest.mark.parametrize("action", ["raise KeyError(x[0])", "while True: pass"])
def test_only_staff_see_the_line_of_a_hidden_failure(grade_answer, action):
    source = f"def total(x):\n    if len(x) > 100:\n        {action}\n    return x.sum() + 0 * x[0]"
    result = grade_answer("total", source)
    assert "line 3" in result["staff_note"].lower()
    assert "line 3" not in result["feedback"].lower()
    assert not result["code"]["marked"] or result["code"]["marked"] == result["line"]


def test_answer_to_a_function_without_arguments_is_secret(root, grade_answer):
    assignment = load_assignment(root)
    kit_files = build_kit_files(Course(root).load_assignment("a"), assignment)
    assert not [name for name, data in kit_files.items() if b"8675" in data]
    assert "8675" not in serialize_assignment(strip_secrets(assignment))
    assert "867" not in grade_answer("constant", "def constant(): return [1.5, 2.5]")["feedback"]
    assert grade_answer("constant", "def constant(): return [8675.309, 2.5]")["score"] == 4


def test_self_check_does_not_call_a_secret_answer_correct(root, pool):
    grader = Grader(strip_secrets(load_assignment(root)), pool)
    result = grader.grade(build_upload({"a.py": "def constant(): return [1.5, 2.5]"}))
    feedback = next(item.feedback for item in result.exercises if item.id == "constant")
    assert "not checked" in feedback


def test_stub_states_sizes_magnitudes_and_columns(root):
    files = build_kit_files(Course(root).load_assignment("a"), load_assignment(root))
    stub = files["a.py"].decode()
    assert re.search(r"Sizes in the cases: n from \d to 2,000\.", stub)
    assert "Magnitudes in the cases: x up to 10." in stub
    assert "the columns 'low' and 'high'" in stub


def test_printing_reference_leaves_json_intact(root, tmp_path):
    (tmp_path / "a.py").write_text("def root(x): return x")
    process = run_grader("grade", "a", tmp_path / "a.py", "--course", root, "--json")
    assert json.loads(process.stdout)["assignment"] == "a"


def test_verify_fails_an_unseeded_input(tmp_path):
    spec = "signature: double(x)\ninputs: {x: {value: np.random.rand()}}"
    write_exercise(tmp_path, "double", HEADER + spec, "def double(x):\n    return 2 * x")
    (tmp_path / "exercises/course.yaml").write_text(
        "format: 1\ntitle: C\nseed: s\noutcomes: {LO1: x}"
    )
    failures = [item.message for item in verify_course(Course(tmp_path), "a", 1) if item.is_failure]
    assert failures == ["`x` differs in each run. Draw it from `rng`, not from `np.random`."]
