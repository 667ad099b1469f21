"""Scores depend neither on a host's installed packages nor on its source of entropy."""

import pytest

from tests.support import build_sample_source, index_exercises, load_compiled

COMPLETED = "Exception: completed"
RANDOM_DRAWS_SOURCE = """
import os, random, secrets, uuid, numpy as np
def design_matrix(t):
    random.seed(), np.random.seed()
    draws = [
        np.random.default_rng().random(), np.random.default_rng().random(), np.random.rand(),
        np.random.RandomState().rand(), np.random.Generator(np.random.Philox()).random(),
        random.random(), random.Random().random(), random.SystemRandom().random(),
        secrets.randbits(30), uuid.uuid4().int, os.urandom(4)[0],
    ]
    raise Exception(f"{len(set(draws))} draws, {[round(d * 1e6) % 9973 for d in draws]}")
"""


def get_feedback(result):
    return index_exercises(result)["design_matrix"]["feedback"]


def build_source(statement):
    """Return a submission whose feedback contains COMPLETED unless `statement` raises."""
    return (
        "import importlib.util\n"
        f"def design_matrix(t):\n    {statement}\n    raise Exception('completed')"
    )


@pytest.mark.parametrize(
    "statement",
    [
        "import yaml",
        "from yaml.nodes import Node",
        "import matplotlib.pyplot, PIL.Image",  # matplotlib has already loaded PIL
        "exec('import yaml', {})",
        "__import__('yaml')",
        "import not_installed_anywhere",
        "import grader",
    ],
)
def test_only_course_packages_can_be_imported(grade_each_backend, statement):
    feedback = get_feedback(grade_each_backend(build_source(statement)))
    assert "among the course's packages (numpy, scipy, matplotlib)" in feedback


def test_importlib_does_not_find_another_package(grade_each_backend):
    source = build_source("assert importlib.util.find_spec('yaml') is None")
    assert COMPLETED in get_feedback(grade_each_backend(source))
    source = build_source("importlib.import_module('yaml')")
    assert "No module named" in get_feedback(grade_each_backend(source))


def test_libraries_and_student_files_can_be_imported(grade_each_backend):
    source = build_sample_source() + build_source(
        "import yaml, tools.more, sysconfig, pylab, matplotlib.dates; sysconfig.get_paths()"
    )
    helpers = {"yaml.py": "import json", "tools/more.py": "from . import x", "tools/x.py": ""}
    assert COMPLETED in get_feedback(grade_each_backend({"lab.py": source} | helpers))
    result = grade_each_backend({"lab.py": source, "yaml.py": "import jinja2"})
    assert "course's packages" in get_feedback(result)


def test_unseeded_generators_are_distinct_and_reproducible(grade_each_backend, grade_with_backend):
    assert "11 draws" in get_feedback(grade_each_backend(RANDOM_DRAWS_SOURCE))
    expected = get_feedback(grade_with_backend("landlock", RANDOM_DRAWS_SOURCE))
    assert get_feedback(grade_each_backend(RANDOM_DRAWS_SOURCE)) == expected


@pytest.mark.parametrize(("excess_mib", "expected"), [(-20, COMPLETED), (20, "out of memory")])
def test_every_backend_has_the_same_memory_limit(grade_each_backend, excess_mib, expected):
    float_count = (load_compiled().memory_mib + excess_mib) * 2**20 // 8
    source = build_source(f"import numpy; numpy.empty({float_count})")
    assert expected in get_feedback(grade_each_backend(source))
