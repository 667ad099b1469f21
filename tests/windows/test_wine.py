"""The student's self-check and the instructor's commands, on a Windows Python under Wine.

`setup.sh DIRECTORY` installs what these tests need, and WINDOWS_DIRECTORY must name that directory.
"""

import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.support import (
    LAB,
    ROOT,
    WITH_SCIPY,
    build_sample_source,
    get_scores_by_student,
    require_available,
    run_grader,
)

PLOTTING_CODE = """\
import matplotlib.pyplot as plt
plt.plot([1])
plt.savefig('C:\\\\plots\\\\a.png')
"""
INFINITE_LOOP = "def shift_gradient(*arguments):\n    while True: pass\n"


@pytest.fixture
def working_directory(tmp_path):
    """A directory whose name has spaces and non-ASCII characters."""
    directory = tmp_path / "Álgebra 线性 (spring)"
    directory.mkdir()
    return directory


@pytest.fixture
def run_python(working_directory):
    """A function that runs the Windows Python in `working_directory`, and returns its stdout."""
    wine_path = shutil.which("wine")
    installation = require_available(
        wine_path and os.environ.get("WINDOWS_DIRECTORY"), "Wine, from setup.sh"
    )
    environment = {
        "PATH": os.defpath,
        "HOME": installation,
        "LANG": "C.UTF-8",
        "PYTHONPATH": f"Z:{ROOT}",
        "WINEPREFIX": f"{installation}/prefix",
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "ucrtbase=n,b",
    }

    def run_under_wine(*arguments, expected_exit_code=0, **variables):
        process = subprocess.run(
            ["nice", wine_path, f"{installation}/python/python.exe", *arguments],
            cwd=working_directory,
            env=environment | variables,
            input="",
            capture_output=True,
            encoding="utf-8" if "grader" in arguments else "cp1252",
            timeout=900,
        )
        assert process.returncode == expected_exit_code, process
        assert "Traceback" not in process.stderr, process
        return process.stdout

    return run_under_wine


def test_self_check(run_python, working_directory):
    run_python("-m", "grader", "release", LAB, "--out", "kit")
    submission_path = working_directory / "kit/fixed_hidden_layer.py"
    source = f"# ‖Ac − y‖²\n{build_sample_source()}{WITH_SCIPY}{PLOTTING_CODE}"
    submission_path.write_text(source, "utf-8-sig", newline="\r\n")
    assert "FAILED" not in run_python("kit\\check.py", PYTHONPATH="")
    source = build_sample_source(rank_one_update="ascent") + INFINITE_LOOP
    submission_path.write_text(source, "utf-8", newline="\r\n")
    stdout = run_python("kit\\check.py", expected_exit_code=1, PYTHONPATH="")
    assert "gradient ascent" in stdout
    assert stdout.count("FAILED") == 2


def test_authoring_and_export_commands(run_python, working_directory):
    run_python("-m", "grader", "init", "course")
    course_option = ["--course", "course"]
    run_python("-m", "grader", "new", "week-1", "double", *course_option)
    run_python("-m", "grader", "verify", "week-1", "--seeds", "2", *course_option)
    assert "double" in run_python("-m", "grader", "list", *course_option)
    run_python("-m", "grader", "export", "prairielearn", LAB, "--out", "question", *course_option)
    run_python("-m", "grader", "export", "gradescope", LAB, "--out", "bundle.zip", *course_option)
    with zipfile.ZipFile(working_directory / "bundle.zip") as bundle:
        assert not [name for name in bundle.namelist() if "\\" in name]
        assert b"\r" not in bundle.read("setup.sh") + bundle.read("run_autograder")

    # A question that was exported on Windows must grade on Linux.
    question_directory = working_directory / "question"
    (question_directory / "student").mkdir()
    (question_directory / "student/lab.py").write_text(build_sample_source(), "utf-8")
    environment = {"PATH": f"{os.path.dirname(sys.executable)}:{os.defpath}"}
    subprocess.run(["sh", question_directory / "tests/run.sh"], env=environment)
    assert json.loads((question_directory / "results/results.json").read_bytes())["score"] == 1


def test_class_is_sandboxed_and_scores_as_on_linux(run_python, working_directory):
    (working_directory / "secret.txt").write_text("key")
    secret_path = f"Z:{working_directory}/secret.txt"
    secret_reading_answer = (
        "def train(t, y, correct=train):\n"
        f"    open({secret_path!r}).read()\n"
        "    return correct(t, y)\n"
    )
    source = build_sample_source()
    archive_files = {
        "Zoë/lab.py": source.replace("\n", "\r\n") + WITH_SCIPY + PLOTTING_CODE,
        "con/lab.py": build_sample_source(rank_one_update="ascent"),
        "con/aux.py": "",
        "what?/lab.py": source + "import Helper, helper\nassert Helper.x != helper.x\n",
        "what?/Helper.py": "x = 1",
        "what?/helper.py": "x = 2",
        "reader/lab.py": source + secret_reading_answer,
    }
    with zipfile.ZipFile(working_directory / "class.zip", "w") as archive:
        for name, text in archive_files.items():
            archive.writestr(name, text)
    arguments = ["grade", LAB, "class.zip", "--layout", "folder", "--json"]
    expected = json.loads(run_grader(*arguments, cwd=working_directory).stdout)
    assert sorted(result["score"] for result in expected["results"]) == [23, 23, 25, 25]
    for _ in range(2):  # the second run replaces the files of the first
        actual = json.loads(run_python("-m", "grader", *arguments, "--out", "results"))
        assert get_scores_by_student(actual) == get_scores_by_student(expected)
    assert len(list((working_directory / "results/feedback").iterdir())) == 4
    run_python("-m", "grader", "outcomes", "results", "--out", "term")


def test_demo(run_python, working_directory):
    assert "29 of 30 graded" in run_python("-m", "grader", "demo")
    assert (working_directory / "demo-results/report.html").is_file()
