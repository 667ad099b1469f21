"""An exercise with ordinary tests gets the same verdict in the kit, the bundles and WebAssembly."""

import json
import subprocess
import sys

import pytest

import grader
from grader.engine.grading import Grader
from grader.engine.sandbox.availability import is_wasm_installed
from grader.engine.sandbox.pool import SandboxPool
from grader.kit.selfcheck.kernel import SelfCheck
from tests.engine.suites.courses import write_course
from tests.lms.test_bundles import InstalledBundle
from tests.support import build_upload, require_available

REFERENCE = """
import numpy as np

def transform(function, values):
    results = [function(value) for value in np.ravel(values)[:3]]
    return np.array(results, float)
"""
TESTS = """
import numpy as np
import pytest
from lab import transform

HIDDEN_INPUT = -31337

@pytest.mark.parametrize("value", [1, 2])
def test_square(value):
    np.testing.assert_allclose(transform(lambda x: x * x, [value]), [value**2])

def test_large_input():
    assert transform(abs, np.ones(1_200_000)) == pytest.approx([1, 1, 1])

@pytest.mark.hidden
def test_negative():
    assert transform(lambda x: x, [HIDDEN_INPUT]).tolist() == [HIDDEN_INPUT]
"""
WRONG_ON_VISIBLE = REFERENCE.replace("function(value)", "value")
WRONG_ON_HIDDEN = REFERENCE.replace("function(value)", "abs(function(value))")


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    root = tmp_path_factory.mktemp("course")
    write_course(root, {"transform": ("points: 3", REFERENCE, TESTS)})
    return root


@pytest.fixture(scope="module")
def kit(course, tmp_path_factory):
    directory = tmp_path_factory.mktemp("kit")
    grader.release("lab", directory, course=course)
    return directory


def test_kit_has_the_starter_and_no_hidden_test_or_reference(kit):
    texts = [path.read_text("utf-8") for path in kit.rglob("*") if path.suffix in (".py", ".json")]
    assert "def transform(function, values):" in (kit / "lab.py").read_text("utf-8")
    assert not any("31337" in text or "np.ravel(values)" in text for text in texts)


def test_check_script(kit, tmp_path):
    def check_source(source):
        (tmp_path / "lab.py").write_text(source, "utf-8")
        command = [sys.executable, "-I", kit / "check.py", tmp_path / "lab.py", "--json"]
        return json.loads(subprocess.run(command, capture_output=True, cwd=tmp_path).stdout)[0]

    assert check_source(WRONG_ON_HIDDEN)["status"] == "correct"
    assert "value = 2" in check_source(WRONG_ON_VISIBLE)["feedback"]


def test_check_in_a_running_notebook(kit, capsys):
    namespace = {}
    selfcheck = SelfCheck(str(next(kit.glob("*/assignment.json")).parent), namespace)
    for source, expected_text in ((REFERENCE, "passed "), (WRONG_ON_VISIBLE, "value = 2")):
        exec(source, namespace)
        selfcheck("transform")
        assert expected_text in capsys.readouterr().out


@pytest.mark.parametrize(("platform", "score"), [("gradescope", 2), ("prairielearn", 2 / 3)])
def test_bundles(course, tmp_path, platform, score):
    results = InstalledBundle(platform, tmp_path, "lab", course).grade_source(WRONG_ON_HIDDEN)
    assert results["score"] == pytest.approx(score, abs=1e-4)
    assert "31337" not in json.dumps(results)


def test_webassembly(course, monkeypatch):
    require_available(is_wasm_installed(), "the extra `wasm`")
    monkeypatch.setenv("GRADER_SANDBOX", "wasm")
    with SandboxPool() as pool:
        wasm_grader = Grader(grader.load("lab", course), pool)
        results = [
            wasm_grader.grade(build_upload({"lab.py": source}))
            for source in (REFERENCE, WRONG_ON_HIDDEN)
        ]
    assert [result.exercises[0].score for result in results] == [3, 2]
