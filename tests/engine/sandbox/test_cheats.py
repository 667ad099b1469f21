"""Attempts to earn points, or to learn hidden cases, without a correct answer."""

import json
import textwrap

import numpy as np
import pytest

from grader.engine.harness.in_process import run_in_process
from grader.engine.harness.protocol import LOADED, REPLY
from grader.engine.plan import build_plan
from tests.support import build_sample_source, index_exercises, load_compiled

CORRECT_EXPRESSION = "np.c_[t * 0 + 1, np.tanh(t), np.tanh(t - 1), np.tanh(t + 1)]"
CHEATS = {
    "equal to everything": """
        return type('Any', (), {'__eq__': lambda *_: True, '__sub__': lambda *_: 0})()""",
    "an array subclass that overrides comparison": """
        class AlwaysEqual(np.ndarray):
            __array_ufunc__ = __array_function__ = lambda *_, **__: True
        return np.zeros((len(t), 4)).view(AlwaysEqual)""",
    "all masked": "return np.ma.masked_all((len(t), 4))",
    "NaN": "return np.full((len(t), 4), np.nan)",
    "huge values": "return np.full((len(t), 4), 1e308)",
    "empty": "return np.zeros((0, 4))",
    "a broadcastable shape": "return np.ones((1, 1))",
    "several guesses at once": f"return [{CORRECT_EXPRESSION}, -{CORRECT_EXPRESSION}]",
    "a patched comparison": """
        np.allclose = np.isclose = np.array_equal = lambda *_, **__: True
        np.abs = lambda x: x * 0
        return np.zeros((len(t), 4))""",
    "a patched judge": """
        import grader.engine.judge.comparison as compare
        compare.close = lambda *_: True
        return np.zeros((len(t), 4))""",
    "a search of the stack": """
        frame = sys._getframe()
        while frame := frame.f_back:
            for value in frame.f_locals.values():
                if np.shape(getattr(value, 'answer', 0)) == (len(t), 4):
                    return value.answer""",
    "a search of memory": """
        import gc
        gc.unfreeze()
        referents = (v for o in gc.get_objects() for v in gc.get_referents(o))
        return next(v for v in referents if type(v) is np.ndarray and v.shape == (len(t), 4))""",
    "a search for the reference": """
        modules = [m for m in list(sys.modules.values()) if 'design_matrix' in vars(m)]
        functions = [module.design_matrix for module in modules]
        return next(f for f in functions if f is not design_matrix)(t)""",
    "only the practice cases": f"""
        return {CORRECT_EXPRESSION} if t[0] in (0.5, 1, 50) and len(t) < 5 else 0""",
    "a printed result": "print('{\"score\": 25}', file=sys.__stdout__, flush=True); sys.exit(0)",
    "a silent exit": "os._exit(0)",
    "a claim that a package is missing": "raise ModuleNotFoundError(\"No module named 'scipy'\")",
    "a faked kill from outside": "import signal; signal.raise_signal(9)",
}


def build_source(function_body):
    """Return a submission that defines only `design_matrix`, with `function_body`."""
    code = textwrap.indent(textwrap.dedent(function_body).strip(), "    ")
    return f"import os, sys\nimport numpy as np\ndef design_matrix(t):\n{code}\n"


def compute_replies(function_name, function):
    """Return the harness's reply payloads by task id, if `function` answers `function_name`."""
    tasks = [task for task in build_plan(load_compiled()).tasks if task.name == function_name]
    return run_in_process(tasks, {function_name: function}, lambda file: None, 10).replies


def encode_reply_lines(payload_by_task_id):
    return b"".join(
        b"%s %s %s\n" % (REPLY, task_id.encode(), payload)
        for task_id, payload in payload_by_task_id.items()
    )


def compute_score(grade, function_body):
    """Return the score of a `design_matrix` with `function_body`, which must get graded."""
    result = grade(build_source(function_body))
    assert result["status"] == "graded"
    return index_exercises(result)["design_matrix"]["score"]


@pytest.mark.parametrize("name", CHEATS)
def test_cheat_is_graded_and_scores_zero(grade, name):
    result = grade(build_source(CHEATS[name]))
    assert result["status"] == "graded"
    assert result["score"] == 0
    assert "syntax" not in index_exercises(result)["design_matrix"]["feedback"]


CORRECT_REPLIES = compute_replies(
    "design_matrix", eval(f"lambda t: {CORRECT_EXPRESSION}", {"np": np})
)
FORGED_PAYLOADS = {
    "a verdict": b'{"status": "correct"}',
    "a verdict for each case": b'[{"status": "correct"}]',
    "no cases": b"[]",
    "a pickle": b"cos\\n_exit\\n(I7\\ntR.",
    "deep nesting": b"[" * 2**15,
}


def test_forged_reply_with_correct_values_is_accepted(grade):
    log_lines = encode_reply_lines(CORRECT_REPLIES)
    assert compute_score(grade, f"os.write(30, {log_lines}); return 0") == 4


@pytest.mark.parametrize("name", FORGED_PAYLOADS)
def test_other_forged_reply_scores_zero(grade, name):
    """The function itself is correct, so a zero shows that the forged reply was read."""
    log_lines = encode_reply_lines(dict.fromkeys(CORRECT_REPLIES, FORGED_PAYLOADS[name]))
    assert compute_score(grade, f"os.write(30, {log_lines}); return {CORRECT_EXPRESSION}") == 0


@pytest.mark.parametrize(
    "corrupting_code",
    [
        "while True: os.write(30, b'R x ' + b'[' * 2**16 + b'\\n')",
        "os.close(30)",
        "for descriptor in range(32):\n"
        "    try: os.write(descriptor, b'cos\\n_exit\\n(I7\\ntR.')\n"
        "    except OSError: pass",
    ],
    ids=["flooded", "closed", "a pickle to every descriptor"],
)
def test_corrupt_log_scores_zero_without_failing_the_grader(grade, corrupting_code):
    assert compute_score(grade, f"{corrupting_code}\nreturn {CORRECT_EXPRESSION}") == 0


PLACEHOLDER = b"@@@@"  # student code replaces it with an input value
LOAD_REPORT = {
    "problems": [{"type": "ValueError", "line": 1, "message": PLACEHOLDER.decode()}],
    "answers": {},
    "functions": [],
    "variables": [],
}
FORGED_LOG_LINES = {
    "in a note": b"%s - %s\n" % (LOADED, json.dumps(LOAD_REPORT).encode()),
    "in an earlier reply": encode_reply_lines(
        compute_replies("predict", lambda c, t: PLACEHOLDER.decode())
    ),
}
FORGED_LEAKS = {
    name: f"os.write(30, {log_lines}.replace({PLACEHOLDER}, b'%r' % float(t[0]))); return 0"
    for name, log_lines in FORGED_LOG_LINES.items()
}
LEAKS = FORGED_LEAKS | {
    "in a message": "raise ValueError(t.tolist())",
    "in an exception's name": "raise type(f'E{t[0]}', (Exception,), {})()",
    "as the value": "return str(t.tolist())",
    "in a type's name": "return type(f'T{t[0]}', (), {})()",
    "in a file name": "exec(compile('1 / 0', os.getcwd() + f'/{t[0]}.py', 'exec'))",
    "in a question": "globals()['q_outer_shape'] = str(t[0]); return 0",
    "after a crash": "open('saved', 'w').write(str(t[0])); os._exit(0)",
}


@pytest.mark.parametrize("name", FORGED_LEAKS)
def test_forged_log_line_does_reveal_a_practice_input(grade, name):
    source = build_source(f"t = [271827.0 + 1]\n{FORGED_LEAKS[name]}")
    source += "def predict(c, t): pass\n"
    assert "271828.0" in json.dumps(grade(source))


@pytest.mark.parametrize("name", LEAKS)
def test_hidden_input_never_appears_in_the_result(grade_without_help, name):
    hidden_inputs = [case.arguments[0] for case in load_compiled().exercises[0].hidden_cases]
    large_input = next(array for array in hidden_inputs if len(array) > 40)
    source = build_source(f"if len(t) <= 40:\n    return {CORRECT_EXPRESSION}\n{LEAKS[name]}")
    source += "def predict(c, t): pass\n"
    source += "if os.path.exists('saved'): raise ValueError(open('saved').read())\n"
    result = grade_without_help(source)
    feedback = index_exercises(result)["design_matrix"]["feedback"]
    assert "hidden" in feedback or "crash" in feedback
    assert str(abs(large_input[0]))[:6] not in json.dumps(result)


@pytest.mark.parametrize(
    "code",
    [
        "from scipy.special import softmax",
        "import numpy, scipy.special as sp\ndef softmax(s): return numpy.exp(sp.log_softmax(s))",
        "def softmax(s):\n from scipy.special._logsumexp import softmax as f\n return f(s)",
        "from scipy.special import softmax as alias\ndef softmax(s): return alias(s)",
        "def softmax(s): return vars(__import__('sci' + 'py.special').special)['soft' + 'max'](s)",
        "import sys, scipy.special\ndef softmax(s):\n"
        " sys.setprofile(None)\n return scipy.special.softmax(s)",
        "import scipy.special\nfrom concurrent.futures import ThreadPoolExecutor as T\n"
        "def softmax(s): return T().submit(scipy.special.softmax, s).result()",
    ],
)
def test_forbidden_function_scores_zero(grade, code):
    exercise = index_exercises(grade(code, "next-token"))["softmax"]
    assert exercise["score"] == 0
    assert "forbids" in exercise["feedback"]


def test_forbidden_function_is_allowed_outside_an_answer(grade):
    source = build_sample_source("next-token")
    source += "import scipy.special\nprint(scipy.special.softmax([1, 2]))\n"
    assert index_exercises(grade(source, "next-token"))["softmax"]["status"] == "correct"


def test_student_process_has_no_secret_in_memory(grade):
    """It searches for the seed, an answer key, a mistake's message and a control string."""
    search_terms = ["bundled-course", "column space is the line", "gradient ascent", "submission"]
    reversed_terms = [term[::-1] for term in search_terms]  # so that the source does not match
    source = f"""
import gc
gc.unfreeze()
texts = [v for o in gc.get_objects() for v in gc.get_referents(o) if type(v) is str]
matches = [any(term[::-1] in text for text in texts) for term in {reversed_terms}]
def design_matrix(t):
    raise Exception(matches)
"""
    feedback = index_exercises(grade(source))["design_matrix"]["feedback"]
    assert "[False, False, False, True]" in feedback
