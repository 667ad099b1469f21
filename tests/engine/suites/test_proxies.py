"""Tests pass on a right answer exactly as they would with that answer in their own process."""

import pytest

from grader.course.compile.assignment import compile_assignment
from grader.engine.grading import Grader
from tests.engine.suites.courses import write_course
from tests.support import build_upload

ANSWERS = """
import collections, dataclasses, random, warnings
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import LinearRegression

Pair = collections.namedtuple("Pair", "low high")
calls = []
TOLERANCE = 1

class ShapeError(ValueError):
    pass

@dataclasses.dataclass
class Vector:
    x: float
    y: float
    def __add__(self, other): return Vector(self.x + other.x, self.y + other.y)
    def __mul__(self, factor): return Vector(self.x * factor, self.y * factor)
    def __iter__(self): return iter((self.x, self.y))

class Layer:
    def __init__(self): self.weights = np.zeros(2)
    def forward(self, x): return self.weights @ x

def identity(value): return value
def duplicate(value): return __import__("copy").deepcopy(value)
def get_bounds(values): return Pair(min(values), max(values))
def scale_rows(rows):
    for row in rows: row *= 2
    rows.reverse()
def add_column(frame): frame["sum"] = frame.sum(axis=1)
def check_shape(shape): raise ShapeError(f"bad shape {shape}")
def invert(matrix): return np.linalg.inv(matrix)
def apply(function, *arguments): return function(*arguments)
def catch(function):
    try: function()
    except KeyError as error: return error.args
def greet(name): print("Hello,", name)
def warn(): warnings.warn("careful", RuntimeWarning)
def count_up(limit): yield from range(limit)
def make_adder(amount): return lambda value: value + amount
def draw(): return np.random.rand(), random.random()
def draw_from(rng): return rng.normal()
def fit(X, y): return LinearRegression().fit(X, y)
def fit_in_place(model, X, y): model.fit(X, y)
def log_call(value): calls.append(value)
def get_tolerance(): return TOLERANCE
def double_file(source, target): np.savetxt(target, 2 * np.loadtxt(source))
def get_total(matrix): return matrix.sum()
"""

TESTS = """
import collections, datetime, fractions, inspect, random, unittest
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import RegressorMixin
from sklearn.linear_model import LinearRegression, Ridge
import lab
from lab import *

@pytest.mark.parametrize("value", [
    None, True, 2**80, -0.5, 1 + 2j, "é\\ud800", b"\\0", (1, [2, {3}]), {(1, 2): {"a": range(3)}},
    np.float32(1.5), np.int8(3), np.bool_(True), fractions.Fraction(1, 3), slice(1, None), float,
    collections.Counter("aab"), collections.deque([1], 3), datetime.date(2020, 1, 2),
    np.dtype("i2"), np.polynomial.Polynomial([1, 2]), pd.Timestamp("2020-01-02", tz="UTC"),
])
def test_scalars_and_containers(value):
    assert duplicate(value) == value and type(duplicate(value)) is type(value)

@pytest.mark.parametrize("array", [
    np.eye(2, dtype="f4"), np.zeros((0, 3)), np.array(["a", "bc"]), np.array(2.0),
    np.array([None, "a"]), np.asfortranarray([[1, 2], [3, 4]]), np.ma.array([1, 2], mask=[0, 1]),
    np.zeros(2, [("a", "i4"), ("b", "f8")]), np.array([np.nan, np.inf]),
])
def test_arrays(array):
    np.testing.assert_array_equal(duplicate(array), array, strict=True)
    assert type(duplicate(array)) is type(array)

def test_large_array():
    matrix = np.ones((1100, 1000))
    assert get_total(matrix) == 1_100_000
    assert np.array_equal(duplicate(matrix), matrix)

@pytest.mark.parametrize("matrix", [sparse.csr_matrix(np.eye(3)), sparse.csc_array(np.eye(2))])
def test_sparse(matrix):
    assert type(duplicate(matrix)) is type(matrix) and (duplicate(matrix) != matrix).nnz == 0

@pytest.fixture
def frame():
    return pd.DataFrame({
        "text": ["a", None], "kind": pd.Categorical(["x", "y"], ["y", "x"], ordered=True),
        "count": pd.array([1, None], "Int64"), "mixed": [1, "b"], "bin": pd.cut([1, 5], 2),
        "time": pd.date_range("2020", periods=2, tz="UTC"),
        "month": pd.period_range("2020-01", periods=2, freq="M"),
    }, pd.MultiIndex.from_tuples([("p", 1), ("q", 2)], names=["letter", "number"]))

def test_frames(frame):
    pd.testing.assert_frame_equal(duplicate(frame), frame)
    pd.testing.assert_frame_equal(duplicate(frame[:0]), frame[:0])
    pd.testing.assert_series_equal(duplicate(frame.dtypes), frame.dtypes)
    series = pd.Series([1.0, 2.0], pd.date_range("2020", periods=2), name="price")
    pd.testing.assert_series_equal(duplicate(series), series)
    assert isinstance(duplicate(series), pd.Series) and duplicate(frame).equals(frame)

def test_changed_arguments():
    first = np.ones(2)
    rows = [first, np.zeros(2)]
    scale_rows(rows)
    assert rows[1] is first and first.tolist() == [2, 2] and identity(rows) is rows
    frame = pd.DataFrame({"a": [1, 2]})
    add_column(frame)
    assert list(frame) == ["a", "sum"]

def test_named_tuple():
    assert get_bounds([2, 1]) == (1, 2) and get_bounds([2, 1]).high == pytest.approx(2)

def test_exceptions():
    with pytest.raises(ShapeError, match="bad shape 3"):
        check_shape(3)
    with pytest.raises(ValueError):
        check_shape(3)
    pytest.raises(np.linalg.LinAlgError, invert, np.zeros((2, 2)))

def test_callbacks():
    seen = []
    assert apply(lambda x: seen.append(x) or identity(x) + 1, 2) == 3 and seen == [2]
    assert apply(np.sqrt, 4) == 2 and catch(lambda: {}["key"]) == ("key",)

def test_output(capsys):
    greet("Ada")
    assert capsys.readouterr().out == "Hello, Ada\\n"
    with pytest.warns(RuntimeWarning, match="careful"):
        warn()

def test_objects():
    vector = Vector(1, 2) + Vector(3, 4) * 2
    assert vector == Vector(7, 10) and vector != Vector(0, 0) and tuple(vector) == (7, 10)
    assert isinstance(vector, Vector) and type(vector) is Vector and not isinstance(3, Vector)
    assert not callable(vector) and not hasattr(vector, "z")
    assert vector.__class__.__name__ == "Vector"
    assert issubclass(ShapeError, ValueError) and repr(vector) == "Vector(x=7, y=10)"
    assert list(count_up(3)) == [0, 1, 2] and make_adder(1)(2) == 3
    assert inspect.isgenerator(count_up(1)) and inspect.isfunction(greet)
    assert str(inspect.signature(apply)) == "(function, *arguments)"

def test_attribute_changed_in_place():
    layer = Layer()
    layer.weights[0] += 3
    assert layer.forward(np.ones(2)) == 3

def test_random_state():
    np.random.seed(1); random.seed(1)
    expected = [(np.random.rand(), random.random()) for _ in range(3)]
    np.random.seed(1); random.seed(1)
    assert [draw(), draw(), (np.random.rand(), random.random())] == expected
    rng, twin = np.random.default_rng(2), np.random.default_rng(2)
    assert [draw_from(rng), rng.normal()] == [twin.normal(), twin.normal()]

def test_estimators():
    X, y = np.arange(6.0).reshape(3, 2) ** 2, np.arange(3.0)
    model = fit(X, y)
    assert isinstance(model, LinearRegression) and isinstance(model, RegressorMixin)
    assert type(model) is LinearRegression and not isinstance(model, Ridge)
    assert model.score(X, y) == pytest.approx(1) and model.coef_.shape == (2,)
    ridge = Ridge()
    fit_in_place(ridge, X, y)
    assert ridge.predict(X).shape == (3,)

def test_globals(monkeypatch):
    log_call(1)
    assert lab.calls == [1]
    log_call(2)
    assert lab.calls == [1, 2]
    monkeypatch.setattr(lab, "TOLERANCE", 5)
    assert get_tolerance() == 5

def test_files(tmp_path):
    np.savetxt(tmp_path / "in.txt", [1, 2])
    double_file(tmp_path / "in.txt", tmp_path / "out.txt")
    assert (tmp_path / "out.txt").exists() and np.loadtxt(tmp_path / "out.txt").tolist() == [2, 4]

class Shapes(unittest.TestCase):
    def setUp(self): self.vector = Vector(1, 2)
    def test_unittest(self):
        self.assertIsInstance(self.vector, Vector)
        self.assertAlmostEqual(self.vector.x, 1)
        self.assertRaises(ShapeError, check_shape, 1)
"""


@pytest.fixture(scope="module")
def grader(tmp_path_factory, pool):
    exercises = {"values": ("points: 17", ANSWERS, TESTS)}
    files = write_course(
        tmp_path_factory.mktemp("course"), exercises, ["pandas", "scipy", "sklearn"]
    )
    return Grader(compile_assignment(files), pool)


def test_every_kind_of_value_and_call_crosses(grader):
    (result,) = grader.grade(build_upload({"lab.py": ANSWERS})).exercises
    assert (result.feedback, result.score) == ("Correct.", 17)


def test_each_wrong_behavior_fails_only_its_own_test(grader):
    mistakes = {
        "rows.reverse()": "pass",
        'print("Hello,", name)': "pass",
        "LinearRegression().fit": "__import__('sklearn.linear_model').linear_model.Ridge().fit",
        "class ShapeError(ValueError)": "class ShapeError(KeyError)",  # two tests check this
    }
    source = ANSWERS
    for old, new in mistakes.items():
        source = source.replace(old, new)
    (result,) = grader.grade(build_upload({"lab.py": source})).exercises
    assert result.score == 12
    for name in ("changed_arguments", "output", "estimators", "exceptions", "objects"):
        assert f"`test_{name}`" in result.feedback
