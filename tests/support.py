"""Helpers and constants that the tests of every package share."""

import errno
import os
import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
from packaging.requirements import Requirement

import grader
from grader.course.loader import Course
from grader.course.samples import generate_sample_source
from grader.engine.submission.files import create_memory_file
from grader.kit.build import build_kit_files
from grader.model.result_json import serialize_result

ROOT = Path(__file__).resolve().parent.parent
ASSIGNMENTS = ["fixed-hidden-layer", "next-token", "curvature"]
LAB = ASSIGNMENTS[0]
IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0

WITH_SCIPY = """
import scipy.linalg
def train(t, y):
    return scipy.linalg.lstsq(design_matrix(t), y)[0]
"""


def require_available(value, requirement):
    """Return `value` if it is truthy; otherwise skip, naming `requirement`, or fail in CI."""
    if value:
        return value
    if os.environ.get("CI"):
        pytest.fail(f"needs {requirement}")
    pytest.skip(f"needs {requirement}")


@cache
def load_specs(assignment=LAB):
    return Course(ROOT).load_assignment(assignment)


@cache
def load_compiled(assignment=LAB):
    return grader.load(assignment, ROOT)


def build_sample_source(assignment=LAB, **choices):
    """Return the source of a correct submission, except for the exercises in `choices`.

    Each choice names a method, a mistake or an answer. None omits the exercise.
    """
    return generate_sample_source(load_specs(assignment), choices)


def build_upload(contents):
    """Return the upload whose files are `contents`, a dict of file names to text or bytes."""
    return {
        name: create_memory_file(content.encode() if isinstance(content, str) else content)
        for name, content in contents.items()
    }


def index_exercises(result):
    return {exercise["id"]: exercise for exercise in result["exercises"]}


def get_failed_exercises(result):
    """Return the ids of the exercises in the JSON `result` that score below their maximum."""
    return {e["id"] for e in result["exercises"] if e["score"] != e["max_score"]}


def build_command(*arguments):
    return [sys.executable, "-m", "grader", *map(str, arguments)]


def run_grader(*arguments, **options):
    return subprocess.run(
        build_command(*arguments), capture_output=True, encoding="utf-8", timeout=300, **options
    )


def find_python(version):
    """Return the path of Python `version`, or skip. CI has "3.10", and "3.x" for the newest."""
    path = shutil.which(f"python{version}")
    is_usable = path and subprocess.run([path, "-c", ""], capture_output=True).returncode == 0
    return require_available(is_usable and path, f"Python {version}")


def create_syscall_blocker(*syscalls):
    """Return a `preexec_fn` that makes each of `syscalls` fail with ENOSYS."""
    import pyseccomp as seccomp  # noqa: PLC0415 (Linux only)

    rules = seccomp.SyscallFilter(seccomp.ALLOW)
    for name in syscalls:
        rules.add_rule(seccomp.ERRNO(errno.ENOSYS), name)
    return rules.load


def create_landlock_blocker():
    return create_syscall_blocker("landlock_create_ruleset")


@cache
def build_kit(assignment=LAB):
    return build_kit_files(load_specs(assignment), load_compiled(assignment))


def find_assignment_id(exercise):
    return next(a for a in ASSIGNMENTS if exercise in [e.id for e in load_specs(a).exercises])


def get_scores_by_student(document):
    return {r["student"]: [e["score"] for e in r["exercises"]] for r in document["results"]}


def replace_in_file(path, old, new):
    """Replace the first `old` in the file `path` by `new`, and return its line number."""
    text = path.read_text("utf-8")
    path.write_text(text.replace(old, new, 1), "utf-8")
    return text[: text.index(old)].count("\n") + 1


def pin_seed(course):
    """Replace the random seed that `grader init` gave `course`, so that cases are repeatable."""
    path = course / "exercises/course.yaml"
    text, count = re.subn(r"(?m)^seed:.*", 'seed: "the tests\' own"', path.read_text("utf-8"))
    assert count == 1
    path.write_text(text, "utf-8")


def read_requirements(*extras):
    """Return the project's requirements, including those of `extras`."""
    require_available(sys.version_info >= (3, 11), "Python 3.11")
    import tomllib  # noqa: PLC0415 (not in Python 3.10)

    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extra_lines = (line for extra in extras for line in project["optional-dependencies"][extra])
    return list(map(Requirement, [*project["dependencies"], *extra_lines]))


def create_venv(python, directory, *packages):
    """Create an environment in `directory` with `packages`, and return its interpreter."""
    subprocess.run([python, "-m", "venv", directory], check=True)
    subprocess.run([directory / "bin/python", "-m", "pip", "install", "-q", *packages], check=True)
    return directory / "bin/python"


def grade_to_json(grader, submission):
    """Return the JSON result of `submission`: a file's text, or a dict of names to contents."""
    files = build_upload(submission if isinstance(submission, dict) else {"lab.py": submission})
    return serialize_result(grader.assignment, grader.grade(files), "student")
