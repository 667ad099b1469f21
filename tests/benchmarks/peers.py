"""Other autograders, each configured with ten checks of the same three functions.

Each `prepare_` function for a peer writes its tests to `directory`, and returns the command, from
`bin_directory`, that grades the submission.py there.
"""

import json
import subprocess
import sys

from tests.benchmarks.synthetic_classes import BENCHMARK_EXERCISES
from tests.support import create_venv

CHECK_SOURCE = """
import numpy as np
def check(name, function, seed):
    draw = np.random.RandomState(seed).standard_normal
    M, u, v = draw((5 + seed, 4)), draw(5 + seed), draw(4)
    arguments, expected = {
        "design_matrix": lambda: ([u], np.c_[u * 0 + 1, np.tanh(u[:, None] - [0, 1, -1])]),
        "fit_least_squares": lambda: ([M, u], np.linalg.lstsq(M, u, rcond=None)[0]),
        "rank_one_update": lambda: ([M, u, v, 0.1], M - 0.1 * np.outer(u, v)),
    }[name]()
    np.testing.assert_allclose(function(*arguments), expected, rtol=1e-6, atol=1e-8)
"""
SEEDS = range(10)
CASES = [(name, seed) for name in BENCHMARK_EXERCISES for seed in SEEDS]


def prepare_gradescope_utils(bin_directory, directory):
    methods = "".join(
        "    @weight(1)\n"
        f"    def test_{name}_{seed}(self): check({name!r}, submission.{name}, {seed})\n"
        for name, seed in CASES
    )
    (directory / "run.py").write_text(f"""{CHECK_SOURCE}
import unittest, submission
from gradescope_utils.autograder_utils import decorators, json_test_runner
weight = decorators.weight
class Lab(unittest.TestCase):
{methods}
with open("results.json", "w") as file:
    json_test_runner.JSONTestRunner(file).run(unittest.TestLoader().loadTestsFromTestCase(Lab))
""")
    return [bin_directory / "python", "run.py"]


def prepare_pytest(bin_directory, directory):
    tests = "".join(
        f"def test_{name}_{seed}(): check({name!r}, submission.{name}, {seed})\n"
        for name, seed in CASES
    )
    (directory / "tests/test_lab.py").write_text(f"{CHECK_SOURCE}import submission\n{tests}")
    return [bin_directory / "python", "-m", "pytest", "-q", "--junitxml=results.xml"]


def prepare_otter(bin_directory, directory):
    tests = "".join(
        f"@test_case(points=1)\ndef test_{seed}(env): check(name, env[name], {seed})\n"
        for seed in SEEDS
    )
    for name in BENCHMARK_EXERCISES:
        header = f"from otter.test_files import test_case\nOK_FORMAT = False\nname = {name!r}\n"
        (directory / f"tests/{name}.py").write_text(CHECK_SOURCE + header + tests)
    otter = bin_directory / "otter"
    subprocess.run([otter, "generate"], cwd=directory, check=True, capture_output=True)
    return [otter, "run", "-a", next(directory.glob("autograder*.zip")), "submission.py"]


def build_nbgrader_cell(index, source):
    """Return the cell at `index` with `source`. The first is the answer, and the rest are tests."""
    is_test = index > 0
    metadata = {
        "grade": is_test,
        "locked": is_test,
        "solution": not is_test,
        "task": False,
        "grade_id": f"c{index}",
        "schema_version": 3,
    }
    if is_test:
        metadata["points"] = 1
    return {
        "cell_type": "code",
        "execution_count": None,
        "outputs": [],
        "source": source,
        "metadata": {"nbgrader": metadata},
    }


def prepare_nbgrader(bin_directory, directory):
    sources = [(directory / "submission.py").read_text("utf-8") + CHECK_SOURCE]
    sources += [f"check({name!r}, {name}, {seed})" for name, seed in CASES]
    kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = {
        "cells": [build_nbgrader_cell(index, source) for index, source in enumerate(sources)],
        "metadata": {"kernelspec": kernelspec},
        "nbformat": 4,
        "nbformat_minor": 4,
    }
    for name in ("source/lab", "submitted/student/lab"):
        (directory / name).mkdir(parents=True)
        (directory / name / "lab.ipynb").write_text(json.dumps(notebook))
    command = [bin_directory / "nbgrader", "generate_assignment", "lab"]
    environment = {"PATH": str(bin_directory)}
    subprocess.run(command, cwd=directory, check=True, capture_output=True, env=environment)
    return [bin_directory / "nbgrader", "autograde", "lab", "--force"]


# Each peer has its own environment, because otter and nbgrader slow each other down in one.
PEERS = {
    "gradescope-utils": (["gradescope-utils"], prepare_gradescope_utils),
    "pytest": (["pytest"], prepare_pytest),
    "otter": (["otter-grader", "ipykernel"], prepare_otter),
    "nbgrader": (["nbgrader"], prepare_nbgrader),
}


def prepare_job(peer, peers_directory, directory, source):
    """Set `directory` up for `peer` to grade `source`, and return the command to run there.

    The peer's environment is created under `peers_directory` if it does not exist.
    """
    packages, prepare_tests = PEERS[peer]
    environment_directory = peers_directory / peer
    if not environment_directory.exists():
        create_venv(sys.executable, environment_directory, "numpy", *packages)
    (directory / "tests").mkdir(parents=True)
    (directory / "submission.py").write_text(source, "utf-8")
    return prepare_tests(environment_directory / "bin", directory)
