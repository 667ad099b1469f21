"""A failure in one answer affects only that exercise, and failing top-level code affects none."""

import pytest

from tests.support import build_sample_source, get_failed_exercises, index_exercises

BROKEN_BODIES = {
    "syntax error": ("    return (W -", "syntax error"),
    "exception": ("    return 1 / 0", "ZeroDivisionError"),
    "infinite loop": ("    while True: pass", "ran out of time"),
    "crash": ("    import ctypes; ctypes.string_at(0)", "crashed"),
    "exit": ("    import os; os._exit(0)", "ended the Python process"),
    "memory": ("    return np.ones(10**10)", "out of memory"),
    "recursion": ("    return rank_one_update(W, g, h, alpha)", "keeps calling itself"),
    "input": ("    return input()", "input()"),
    "unicode minus": ("    return W − alpha", "typographic minus"),
    "curly quotes": ("    return “W”", "curly quotes"),
    "python 2": ("    print W", "Python 2"),
}


@pytest.mark.parametrize("kind", BROKEN_BODIES)
def test_broken_function_fails_only_its_exercise(grade, kind):
    body, expected_text = BROKEN_BODIES[kind]
    other_answers = build_sample_source(rank_one_update=None)
    result = grade(f"def rank_one_update(W, g, h, alpha):\n{body}\n\n{other_answers}")
    feedback = index_exercises(result)["rank_one_update"]["feedback"]
    assert get_failed_exercises(result) == {"rank_one_update"}
    assert expected_text in feedback
    if kind != "exit":  # `os._exit` leaves no stack dump
        assert "line 2" in feedback.lower()


@pytest.mark.parametrize(
    "statement",
    [
        "1 / 0",
        "input()",
        "import sys; sys.exit()",
        "exit()",
        "%matplotlib inline",
        "!pip list",
        "while True: pass",
        "import os; os._exit(1)",
        "x = bytes(10**11)",
        "import not_a_package",
    ],
)
def test_failing_statement_is_skipped_with_a_note(grade, statement):
    result = grade(f"{statement}\n{build_sample_source()}")
    assert not get_failed_exercises(result)
    assert "line 1" in result["notes"][0].lower()


@pytest.mark.parametrize(
    "code",
    [
        "for _ in range(10**5): print('x' * 1000)",
        "import warnings; warnings.simplefilter('error'); warnings.warn('x')",
        "import sys; sys.stdout.close()",
        "if __name__ == '__main__':\n    while True: pass",
        "import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.savefig('a.png')\nplt.show()",
        "design_matrix = design_matrix(np.arange(3))",
    ],
)
def test_harmless_top_level_code_costs_no_points(grade, code):
    assert not get_failed_exercises(grade(f"{build_sample_source()}\n{code}\n"))


def test_libraries_and_threads_work_inside_a_function(grade):
    code = """
def fit_least_squares(A, y):
    from concurrent.futures import ThreadPoolExecutor
    from scipy import linalg, optimize
    with ThreadPoolExecutor(2) as pool:
        return pool.submit(linalg.lstsq, A, y).result()[0]
"""
    assert not get_failed_exercises(grade(build_sample_source() + code))


def test_undefined_name_is_traced_to_its_failed_assignment(grade):
    code = "RATE = float(input())\ndef rank_one_update(W, g, h, alpha):\n    return RATE\n"
    feedback = index_exercises(grade(code))["rank_one_update"]["feedback"]
    assert "`RATE` is missing because of an earlier line. Line 1 asks for input" in feedback


def test_missing_package_does_not_block_other_imports_on_its_line(grade):
    result = grade(
        build_sample_source().replace("import numpy as np", "import not_a_package, numpy as np")
    )
    assert not get_failed_exercises(result)
    assert "not_a_package" in result["notes"][0]
