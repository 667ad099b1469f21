"""What a source text defines and imports is found without executing it."""

import pytest

from grader.engine.submission.outline import build_outline, find_imported_packages
from grader.model.submission import Submission


@pytest.mark.parametrize(
    ("source", "packages"),
    [
        ("# import scipy\nx = 'from matplotlib import pyplot'", []),
        ("import os, \\\n    scipy.linalg as sl", ["scipy"]),
        ("def f(:\n    from scipy import linalg", ["scipy"]),
        ("%pylab\nx = importlib.import_module('scipy.special')", ["scipy", "matplotlib"]),
    ],
)
def test_imported_packages(source, packages):
    for submission in (Submission(source, "a.py"), Submission("", "", {"b.py": source.encode()})):
        assert find_imported_packages(submission, ["scipy", "matplotlib"]) == packages


def test_untouched_starter_code_is_not_implemented():
    stub = 'def f(x):\n    """Doc."""\n    y = ...  # fill in\n    raise NotImplementedError\n'
    assert not build_outline(stub, ("y = ...",)).implemented_names
    assert build_outline(stub.replace("...", "x"), ("y = ...",)).implemented_names == {"f"}
