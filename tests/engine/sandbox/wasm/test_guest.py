"""Student code behaves in WebAssembly as it does natively, or else is not graded."""

import textwrap
from dataclasses import replace

import pytest

from grader.engine.grading import Grader
from tests.support import (
    LAB,
    build_sample_source,
    create_syscall_blocker,
    get_failed_exercises,
    grade_to_json,
    index_exercises,
    load_compiled,
    run_grader,
)

# Each assigns `result` or fails, and must get the same feedback from both backends.
PORTABLE_SNIPPETS = {
    "large integers": """
        result = [
            np.arange(10**5).sum(), np.prod(range(1, 20)), np.power(10, 15), np.square([10**5]),
            np.array([70000]) ** 2, np.ones(1, int) << 40, np.full(1, 9e4).astype(int) ** 2,
            np.linalg.matrix_power([[1, 1], [1, 0]], 60)[0], np.dot([10**5], [10**5]),
        ]
        result = [value.tolist() for value in result]""",
    "types of integers": """
        from numpy import zeros
        from numpy.random import randint
        arrays = [zeros(1, dtype=int), randint(5, size=1), np.array([1], np.int32), np.int_(1)]
        result = [a.dtype.name for a in arrays], type(randint(5)), randint(2**40)""",
    "integer dtype comparisons": """
        result = [
            (d == int, d != int, d in (float, int), d == "int", d == np.dtype(int), d == np.int_,
             np.issubdtype(d, int), isinstance(d, np.dtype), {d: 1}[d])
            for d in (np.ones(1, "i8").dtype, t.dtype)
        ]""",
    "a copy of a function": """
        import copy, pickle
        result = copy.deepcopy([np.square])[0](1.5), pickle.loads(pickle.dumps(np.sum))([1.5])""",
    "64-bit counts": "result = np.repeat([1, 2], np.array([2, 1])).tolist()",
    "a weak scalar": "result = np.multiply(3, np.ones(1, 'f4')).dtype, np.add.reduce([1.5])",
    "eigenvalues": """
        real, rotation = np.diag([2.0, 1]), np.array([[0.0, -1], [1, 0]])
        result = np.linalg.eig(real).eigenvalues.real, np.linalg.eigvals(rotation).round(9)""",
    "deep recursion through C": """
        import functools
        depth = functools.cache(lambda n: n and depth(n - 1) + 1)
        result = depth(300)""",
    "infinite recursion": """
        class Deep:
            def __call__(self): return sorted([1], key=lambda _: self())
        try: Deep()()
        except RecursionError: result = "caught" """,
    "threads": """
        import threading, concurrent.futures as futures
        result = list(futures.ThreadPoolExecutor(2).map(abs, [-1, -2]))
        thread = threading.Thread(target=result.append, args=[3], daemon=True)
        thread.start(), thread.join()""",
    "files": """
        import os, pathlib, shutil, tempfile
        os.makedirs("a/b", exist_ok=True)
        np.save("a/b/x", [1.5]), np.savetxt("a/y.txt", [2.5]), os.replace("a/y.txt", "a/Y:é")
        with open("a/log", "a+") as file:
            file.write("one"), file.seek(0), file.write("two"), file.truncate(5)
        with tempfile.NamedTemporaryFile() as file:
            file.write(b"x")
        result = [np.load("a/b/x.npy"), np.loadtxt("a/Y:é"), pathlib.Path("a/log").read_text()]
        result += [sorted(os.listdir("a")), shutil.rmtree("a"), os.listdir()]""",
    "errors with files": """
        import os
        result = []
        os.makedirs("d/e", exist_ok=True)
        for attempt in (lambda: open("no"), lambda: open("d"), lambda: os.mkdir("d"),
                        lambda: os.rmdir("d"), lambda: open("no/f", "w")):
            try: attempt()
            except OSError as error: result.append(type(error).__name__)""",
    "a sleep": "import time; result = time.sleep(0.01)",
    "a misspelled function": "np.linalg.inverse",
    "a misspelled module": "import nunpy",
    "too large an array": "np.ones((10**6, 10**6))",
    "an abort": "import os; os.abort()",
    "an infinite loop": "while True: pass",
}
# Each maps to the start of the feature's description in the result's `reason`.
UNSUPPORTED_SNIPPETS = {
    "import resource": "a module of the standard library",
    "import os; os.getuid()": "a function of Python's or numpy's",
    "np.choose(np.arange(2), [1, 2])": "a feature of Python or numpy",
    "import threading as T; e = T.Event(); T.Thread(target=e.wait).start(); e.set()": "threads",
    "try: np.seterr(all='raise'); np.exp(1e3); return 0\n    except Exception: pass": "numpy",
}


def build_source(body):
    """Return a submission whose `design_matrix` runs `body`, then shows `result` in feedback."""
    code = textwrap.indent(textwrap.dedent(body).strip(), "    ")
    return f"import numpy as np\ndef design_matrix(t):\n{code}\n    raise Exception(result)\n"


@pytest.mark.parametrize("name", PORTABLE_SNIPPETS)
def test_snippet_gets_the_native_result(grade_with_backend, name):
    snippet = PORTABLE_SNIPPETS[name]
    expected = grade_with_backend("landlock", build_source(snippet))["exercises"][0]
    actual = grade_with_backend("wasm", build_source(snippet))["exercises"][0]
    for field in ("status", "score", "feedback"):
        assert actual[field] == expected[field]
    assert ("result" in snippet) == ("raised Exception" in expected["feedback"])


@pytest.mark.parametrize("code", UNSUPPORTED_SNIPPETS)
def test_unsupported_feature_is_not_graded_rather_than_zero(grade_with_backend, code):
    source = build_sample_source()
    source += f"def train(t, y, correct=train):\n    {code}\n    return correct(t, y)\n"
    assert not get_failed_exercises(grade_with_backend("landlock", source))
    result = grade_with_backend("wasm", source)
    assert result["score"] is None
    assert f"needs {UNSUPPORTED_SNIPPETS[code]}" in result["reason"]
    assert get_failed_exercises(result) == {"train"}
    assert index_exercises(result)["train"]["status"] == "not_graded"


def test_unsupported_feature_is_ignored_if_no_points_are_lost(grade_with_backend):
    assert grade_with_backend("wasm", "import resource\n" + build_sample_source())["score"] == 25
    # The report must not carry over to the worker's next submission.
    next_result = grade_with_backend("wasm", build_sample_source(rank_one_update="ascent"))
    assert 20 < next_result["score"] < 25


def test_unsupported_feature_does_not_reveal_a_wrong_choice(grade_with_backend):
    source = f"import resource\n{build_sample_source()}\nq_why_rank_one = 'b'\n"
    result = grade_with_backend("wasm", source)
    assert index_exercises(result)["q_why_rank_one"]["status"] == "wrong"
    assert result["score"] == 24


def test_unsupported_course_package_is_named(get_pool):
    grader = Grader(replace(load_compiled(), packages=["msgspec"]), get_pool("wasm"))
    result = grade_to_json(grader, build_sample_source() + "def train(t, y):\n    import msgspec\n")
    assert result["score"] is None
    assert "the course's package msgspec" in result["reason"]


def test_forged_feature_report_is_ignored(grade_with_backend):
    source = build_source("import os; os.write(29, b'module secret\\nsecret 1\\n')")
    result = grade_with_backend("wasm", source)
    assert result["status"] == "graded"
    assert result["score"] == 0


@pytest.mark.parametrize("backend", ["landlock", "wasm"])
def test_code_near_the_native_time_limit_passes(grade_with_backend, backend):
    source = build_sample_source() + textwrap.dedent("""
        def design_matrix(t, correct=design_matrix, done=[]):
            for _ in range(0 if done else 12):
                np.ones((400, 400)) @ np.ones((400, 400))
            done.append(sum(i * i for i in range(0 if done else 10**6)))
            return correct(t)
        """)
    assert not get_failed_exercises(grade_with_backend(backend, source))


def test_killed_server_does_not_change_the_score(grade_with_backend, get_pool):
    assert grade_with_backend("wasm", build_sample_source())["score"] == 25
    with get_pool("wasm").lease_worker() as worker:
        worker.ensure_server()._process.kill()
    assert grade_with_backend("wasm", build_sample_source())["score"] == 25


def test_wasm_is_the_fallback_without_seccomp(get_pool, tmp_path):
    get_pool("wasm")  # skips if the backend is not installed
    path = tmp_path / "lab.py"
    path.write_text(build_source("import sys; result = sys.platform"), "utf-8")
    process = run_grader("grade", LAB, path, preexec_fn=create_syscall_blocker("seccomp"))
    assert "raised Exception: wasi" in process.stdout


@pytest.mark.parametrize(
    ("forbidden_name", "code", "is_violation"),
    [
        ("numpy.outer", "np.outer(t, t)", True),
        ("numpy.dot", "from numpy import dot; dot(t, t)", True),
        ("numpy.tanh", "pass", True),
        ("numpy.linalg.eig", "np.linalg.eig(np.eye(2))", True),
        ("numpy.linalg", "np.linalg.matrix_power([[1]], 2)", True),
        ("numpy.array", "np.prod([1, 2])", False),
        ("numpy.abs", "np.repeat(t, np.arange(len(t)))", False),
    ],
)
def test_forbidden_call_is_detected_through_the_numpy_copy(
    get_pool, forbidden_name, code, is_violation
):
    exercise = load_compiled().exercises[0]
    exercise = replace(exercise, call_spec=exercise.call_spec._replace(forbidden=[forbidden_name]))
    grader = Grader(replace(load_compiled(), exercises=[exercise], plot=None), get_pool("wasm"))
    source = build_sample_source()
    source += f"def design_matrix(t, correct=design_matrix):\n    {code}\n    return correct(t)"
    feedback = grade_to_json(grader, source)["exercises"][0]["feedback"]
    assert ("forbids" in feedback) == is_violation
