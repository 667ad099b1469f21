"""Calls of forbidden functions are detected, and a library's internal calls are not."""

import math
import subprocess
import sys

import numpy as np
import pytest
import scipy.linalg
import scipy.special

from grader.engine.harness.forbidden_calls.monitor import monitor_forbidden_calls
from grader.engine.harness.forbidden_calls.targets import find_invalid_names

PRELUDE = """
import functools, math, sys, threading
from concurrent.futures import ThreadPoolExecutor
import numpy as np, scipy.linalg, scipy.special, scipy.optimize
A, b = np.array([[2.0, 1], [1, 3]]), np.array([1.0, 2])
"""
SVD, DOT, EXP = "numpy.linalg.svd", "numpy.dot", "numpy.exp"
LINALG, NORMS = ["numpy.linalg", "scipy.linalg"], ["numpy.linalg.norm", "scipy.linalg.norm"]


def find_violations(forbid, setup, expression, allow=()):
    """Run `setup`, then return the entries of `forbid` that evaluating `expression` violates."""
    namespace = {"__name__": "student"}
    source = f"{PRELUDE}{setup}\ndef answer():\n    return {expression}"
    exec(compile(source, "student.py", "exec"), namespace)
    with monitor_forbidden_calls(forbid, allow, namespace) as violations:
        namespace["answer"]()
    return violations


@pytest.mark.parametrize(
    "forbidden_name", [SVD, "scipy.special.softmax", EXP, "numpy.array", "builtins.len"]
)
@pytest.mark.parametrize(
    ("setup", "expression"),
    [
        ("", "{f}(A)"),
        ("f = {f}", "f(A)"),
        ("def g(f={f}): return f(A)", "g()"),
        ("g = (lambda f: lambda: f(A))({f})", "g()"),
        ("container = dict(a=[({f},)])", "container['a'][0][0](A)"),
        ("class C: f = staticmethod({f})", "C.f(A)"),
        ("class C: pass\nc = C(); c.f = {f}", "c.f(A)"),
        ("f = {f}.__call__", "f(A)"),
        ("f = functools.partial({f}, A)", "f()"),
        ("", "list(map({f}, [A]))"),
        ("", "eval('{f}(A)')"),
        ("", "ThreadPoolExecutor().submit({f}, A).result()"),
        ("", "(t := threading.Thread(target={f}, args=[A])).start(), t.join()"),
        ("", "sys.setprofile(None), {f}(A)"),
        ("__name__, __file__ = 'numpy', np.__file__", "{f}(A)"),
    ],
)
def test_call_is_detected_through_any_alias(forbidden_name, setup, expression):
    reference = forbidden_name.replace("numpy", "np").removeprefix("builtins.")
    violations = find_violations(
        [forbidden_name], setup.format(f=reference), expression.format(f=reference)
    )
    assert violations == [forbidden_name]


@pytest.mark.parametrize(
    ("forbidden_name", "expression"),
    [
        ("numpy.linalg.solve", "np.linalg.solve.__wrapped__(A, b)"),
        ("numpy.linalg.solve", "np.linalg._umath_linalg.solve1(A, b)"),
        ("scipy.special.softmax", "np.apply_along_axis(scipy.special.softmax, 0, A)"),
        (EXP, "np.apply_along_axis(functools.partial(np.exp), 0, A)"),
        ("numpy.linalg.norm", "scipy.optimize.minimize(np.linalg.norm, b)"),
        (SVD, "np.vectorize(np.linalg.svd, signature='(n,n)->(n,n),(n),(n,n)')(A)"),
        ("math.sqrt", "np.vectorize(math.sqrt)(b)"),
        (DOT, "np.dot(A, b)"),
        (DOT, "np.dot.__wrapped__(A, b)"),
        ("numpy.add", "np.add.reduce(b)"),
        ("math.sqrt", "math.sqrt(2)"),
        ("math", "math.cos(2)"),
        ("numpy.poly1d", "np.poly1d(b)"),
        ("numpy.random", "np.random.rand()"),
        (SVD, "np.random.default_rng(0).normal(np.linalg.svd(A)[1])"),
    ],
)
def test_private_paths_callbacks_and_compiled_functions(forbidden_name, expression):
    assert find_violations([forbidden_name], "", expression) == [forbidden_name]


def test_functions_with_the_same_short_name_are_distinguished():
    both = ["numpy.linalg.qr", "scipy.linalg.qr"]
    assert find_violations(both, "", "np.linalg.qr(A), scipy.linalg.qr(A)") == both


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("np.linalg.lstsq(A, b, rcond=None)", ["numpy.linalg"]),
        ("np.linalg._umath_linalg.inv(A)", ["numpy.linalg"]),
        ("scipy.linalg.lu_factor(A)", ["scipy.linalg"]),
        ("scipy.linalg.lapack.dgesv(A, b)", ["scipy.linalg"]),
        ("scipy.linalg.get_lapack_funcs('gesv')(A, b)", ["scipy.linalg"]),
        ("np.linalg.norm(A, 2), scipy.linalg.norm(b), np.linalg.LinAlgError('singular')", []),
        ("np.dot(A, b), np.sqrt(b), np.outer(b, b), np.triu(A), np.zeros(2), abs(A).max()", []),
        ("np.polyfit(b, b, 1)", []),
    ],
)
def test_forbidden_module_with_allowed_functions(expression, expected):
    assert find_violations(LINALG, "", expression, NORMS) == expected


@pytest.mark.parametrize(
    ("forbidden_name", "setup", "expression"),
    [
        (SVD, "", "np.linalg.matrix_rank(A), np.linalg.pinv(A), np.linalg.cond(A)"),
        (SVD, "", "list(map(np.linalg.matrix_rank, [A]))"),
        (SVD, "", "ThreadPoolExecutor().submit(np.linalg.matrix_rank, A).result()"),
        (SVD, "from numpy.linalg import svd\nsvd(A)", "np.random.multivariate_normal(b, A)"),
        (SVD, "draw = np.random.default_rng(0).multivariate_normal", "draw(\n b,\n A)"),
        (SVD, "def svd(A): return A", "svd(A)"),
        (SVD, "", "scipy.linalg.svd(A)"),
        (SVD, "", "eval(compile('lambda: np.linalg.svd(A)', '<spec>', 'eval'))()"),
        (EXP, "np.exp(b)", "scipy.special.softmax(b), np.exp2(b), np.expm1(b)"),
        (DOT, "", "np.cov(A), np.linalg.multi_dot([A, A, A])"),
        ("scipy.linalg.lapack.dgetrf", "", "scipy.linalg.lu_factor(A)"),
        ("scipy.special", "", "np.sinc(b), np.exp(b)"),
        ("builtins.len", "", "np.linalg.norm(A, axis=0)"),
    ],
)
def test_no_false_positive(forbidden_name, setup, expression):
    assert find_violations([forbidden_name], setup, expression) == []


def test_patches_are_undone_and_a_stored_proxy_still_reports():
    code, namespace = scipy.special.softmax.__code__, {"f": np.exp}
    original_state = (np.exp, math.sqrt, list(sys.meta_path))
    with monitor_forbidden_calls([EXP, "math", "scipy.special.softmax"], [], namespace):
        stored_proxy = np.exp
    assert (np.exp, math.sqrt, sys.meta_path) == original_state
    assert type(namespace["f"]) is np.ufunc
    assert scipy.special.softmax.__code__ is code
    assert type(np.exp) is np.ufunc
    with monitor_forbidden_calls([EXP], [], {}) as violations:
        assert stored_proxy(0) == 1
    assert violations == [EXP]


def test_module_imported_during_monitoring_is_instrumented():
    program = """
import sys
from grader.engine.harness.forbidden_calls.monitor import monitor_forbidden_calls
from grader.engine.harness.forbidden_calls.targets import find_invalid_names
assert not list(find_invalid_names(["scipy.special.softmax"], [], []))
with monitor_forbidden_calls(["scipy.special.softmax", "colorsys"], [], {}) as violations:
    assert "scipy" not in sys.modules
    from scipy.special._logsumexp import softmax
    from colorsys import rgb_to_hsv
    assert not violations
    softmax([1.0]), rgb_to_hsv(0, 0, 0)
print(*violations)
"""
    process = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert process.stdout == "scipy.special.softmax colorsys\n", process.stderr


@pytest.mark.parametrize(
    ("forbid", "allow", "expected_text"),
    [
        (["np.linalg.solve"], [], "no module `np`"),
        (["sorted"], [], "`builtins.sorted`"),
        (["numpy.linalg.slove"], [], "no `numpy.linalg.slove`"),
        (["numpy.pi"], [], "not a function"),
        (["numpy.ndarray.dot"], [], "cannot be seen"),
        (["builtins.set"], [], "cannot be seen"),
        (["numpy"], [], "every answer uses it"),
        (["numpy.linalg"], ["numpy.linalg.nrom"], "no `numpy.linalg.nrom`"),
        (["numpy.linalg"], ["scipy.linalg.norm"], "not inside a forbidden module"),
    ],
)
def test_ineffective_name_is_rejected(forbid, allow, expected_text):
    [(key, index, message)] = find_invalid_names(forbid, allow, ["numpy"])
    assert (key, index) == ("allow" if allow else "forbid", 0)
    assert expected_text in message


def test_valid_names_are_accepted():
    forbid = [*LINALG, DOT, "numpy.matmul", "builtins.sorted", "elsewhere.solve"]
    assert not list(find_invalid_names(forbid, NORMS, ["elsewhere"]))


@pytest.mark.filterwarnings("ignore:the matrix subclass")
@pytest.mark.parametrize("expression", ["np.matrix(A).I", "np.matrix(A) ** -1"])
def test_matrix_operator_counts_as_its_function(expression):
    assert find_violations(LINALG, "", expression, NORMS) == ["numpy.linalg"]


def test_copy_of_a_forbidden_function_is_detected():
    copy = "f = scipy.special.softmax\n"
    copy += "g = type(f)(f.__code__, f.__globals__, 'g', (0,), f.__closure__)"
    assert find_violations(["scipy.special.softmax"], copy, "g(b)")


def test_function_with_the_same_decorator_is_not_a_copy():
    assert not find_violations(
        ["scipy.linalg.cho_factor"], "f = scipy.linalg.solve_triangular", "f(A, b)"
    )


def test_call_is_detected_after_the_public_name_is_rebound(monkeypatch):
    monkeypatch.setattr(scipy.special, "softmax", scipy.special.softmax)
    setup = "f = scipy.special.softmax\nscipy.special.softmax = None"
    assert find_violations(["scipy.special.softmax"], setup, "f(b)")
