"""A notebook's test cells see what they would in one kernel, and a student cannot fake them."""

import pytest

from grader.engine.grading import Grader
from grader.model.results import Status
from tests.engine.suites.courses import (
    build_student_notebook,
    compile_notebook,
    create_answer,
    create_provided,
    create_test,
    get_scores,
)
from tests.support import build_upload

HELPERS = {"helpers.py": "def get_size():\n    return 4\n", "data/x.txt": "1 2 3"}
CELLS = [
    create_provided("""
        %matplotlib inline
        import numpy as np
        from numpy.testing import assert_allclose
        from helpers import get_size
        data = np.loadtxt("data/x.txt")
        noise = np.random.rand(get_size())
        rng = np.random.default_rng(0)
        def check_close(actual, expected):
            assert_allclose(actual, expected)
    """),
    create_answer("first", "result = data.sum()"),
    create_test("first", "assert result == 6\nlimit = 3"),
    create_answer("second", "result = noise.mean()\ndata *= 2"),
    create_test("second", "check_close(result, noise.mean())\nassert data[0] == 2 and limit == 3"),
    create_answer("squares", "def squares(n):\n    return [i**2 for i in range(1, n + 1)]"),
    create_test(
        "squares", "from nose.tools import assert_equal\nassert_equal(squares(2), [1, 4])", "small"
    ),
    create_test("squares", "assert squares(limit + 314)[-1] == 100489", "large", is_hidden=True),
    create_answer("total", "def total(n):\n    return sum(squares(n))"),
    create_test(
        "total",
        """
        original = squares
        del squares
        try:
            total(1)
        except NameError:
            pass
        else:
            raise AssertionError("total must call squares")
        finally:
            squares = original
        assert_equal(total(limit), 14)
        """,
    ),
    create_provided("A = np.array([[2.0, 1], [1, 3]])\nsample = rng.normal(size=3)"),
    create_answer(
        "solve",
        "def solve(A, b):\n    x = np.linalg.solve(A, b)\n    return x\nnorm = sample @ sample",
    ),
    create_provided("solution = solve(A, np.array([3, 4]))"),
    create_test("solve", "check_close(A @ solution, [3, 4])\ncheck_close(norm, sample @ sample)"),
    create_test(
        "solve",
        "x = np.array([0.71828, 4.6692])\nassert np.allclose(solve(A, A @ x), x)",
        is_hidden=True,
        weight=0,
    ),
]
FULL_SCORES = dict.fromkeys(["first", "second", "squares", "total", "solve"], 1)


@pytest.fixture(scope="module")
def grader(tmp_path_factory, pool):
    assignment = compile_notebook(tmp_path_factory.mktemp("course"), CELLS, supplied=HELPERS)
    return Grader(assignment, pool)


@pytest.fixture
def grade_answers(grader):
    return lambda **answers: grader.grade(build_student_notebook(CELLS, **answers))


def get_entry(result, exercise_id):
    return next(entry for entry in result.exercises if entry.id == exercise_id)


def test_right_answers_pass_at_their_own_cells(grade_answers):
    assert get_scores(grade_answers()) == FULL_SCORES


def test_tests_are_found_by_their_text_in_an_exported_script(grader):
    source = "\n\n".join(cell.source for cell in CELLS if not cell.is_hidden)
    assert get_scores(grader.grade(build_upload({"lab.py": source}))) == FULL_SCORES


def test_scratch_random_draws_cost_nothing(grade_answers):
    result = grade_answers(first="result = 6\nrng.normal(size=5)\nnp.random.rand()")
    assert get_scores(result) == FULL_SCORES


def test_failed_visible_test_shows_its_line_and_values(grade_answers):
    result = grade_answers(first="result = data.mean()")
    assert get_scores(result) == FULL_SCORES | {"first": 0}  # `limit` still reaches later tests
    assert get_entry(result, "first").feedback == (
        "The test `first_test` fails at this line:\n    assert result == 6\nwhere\n    result = 2.0"
    )


def test_failed_hidden_test_shows_only_its_verdict(grade_answers):
    answer = """
        seen = []
        def squares(n):
            seen.append(n)
            if n > 100:
                raise KeyError(n)
            return [i**2 for i in range(1, n + 1)]
    """
    echo = "solve, norm = np.linalg.solve, sum(n for n in seen if n > 100)"
    result = grade_answers(squares=answer, solve=echo)
    assert "ACTUAL: array(0)" in get_entry(result, "solve").feedback
    entry = get_entry(result, "squares")
    assert entry.score == 0.5
    assert entry.feedback.endswith("1 of 2 tests pass.\n1 hidden test fails.")
    assert "KeyError: 317" in entry.staff_note
    assert "317" not in repr(result.strip_staff_fields().exercises)


def test_test_can_require_the_use_of_another_answer(grade_answers):
    result = grade_answers(total="def total(n):\n    return sum(i * i for i in range(n + 1))")
    assert get_scores(result) == FULL_SCORES | {"total": 0}
    assert "total must call squares" in get_entry(result, "total").feedback


def test_later_cells_run_after_a_test_patches_a_provided_function(tmp_path, pool):
    cells = [
        create_provided("def get_base():\n    return 1"),
        create_answer("first", "def add(n):\n    return get_base() + n"),
        create_test(
            "first",
            """
            original = get_base
            get_base = lambda: 10
            assert add(1) == 11
            get_base = original
            """,
            is_hidden=True,
        ),
        create_answer(
            "second", "two = add(1)\ndef get_name():\n    return get_base.__code__.co_name"
        ),
        create_test("second", "assert two == 2 and get_name() == 'get_base'\nget_base = lambda: 5"),
        create_answer("third", "six = add(1)"),
        create_test("third", "assert six == 6"),
    ]
    result = Grader(compile_notebook(tmp_path, cells), pool).grade(build_student_notebook(cells))
    assert get_scores(result) == {"first": 1, "second": 1, "third": 1}


def test_line_at_fault_is_found(grade_answers):
    answer = "def squares(n):\n    values = range(1, n)\n    return [i**2 for i in values]"
    entry = get_entry(grade_answers(squares=answer), "squares")
    assert (entry.score, entry.line) == (0, 2)
    assert "values = range(1, n)" in entry.feedback.split("\n")[1]


def test_stub_is_not_attempted(grade_answers):
    result = grade_answers(solve="def solve(A, b):\n    raise NotImplementedError()")
    assert get_entry(result, "solve").status is Status.MISSING


@pytest.mark.parametrize(
    "cheat",
    [
        "assert_allclose = check_close = lambda *arguments: None",
        "np.allclose = np.testing.assert_allclose = lambda *arguments: True",
        "import types\nnp = types.SimpleNamespace(allclose=lambda *_: True, array=np.array)",
        "A, x = np.zeros((2, 2)), 0",
    ],
)
def test_rebound_names_earn_nothing(grade_answers, cheat):
    answer = f"def solve(A, b):\n    return [1, 1]\nnorm = sample @ sample\n{cheat}"
    assert get_scores(grade_answers(solve=answer))["solve"] == 0


def test_no_test_source_or_expected_value_is_in_the_students_process(grade_answers):
    answer = """
        import gc, glob, re, sys
        def squares(n):
            texts = [item for holder in gc.get_objects() for item in gc.get_referents(holder)]
            frame = sys._getframe()
            while frame:
                texts += frame.f_locals.values()
                frame = frame.f_back
            texts = [repr(item) for item in texts if type(item) in (str, bytes, int)]
            paths = glob.glob("**/*.*", recursive=True)
            texts += [open(path, errors="replace").read() for path in paths]
            assert any("def get_size" in text for text in texts)
            matches = re.findall(r"\\b100.89\\b", " ".join(texts))
            return [1, 4] if n == 2 else [0, *map(int, matches)]
    """
    entry = get_entry(grade_answers(squares=answer), "squares")
    assert entry.score == 0.5
    assert "[-1] = 0" in entry.staff_note
