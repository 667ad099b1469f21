"""Random rewritings of a formula or a basis are accepted, and perturbed ones are refused.

Formulas are generated as Python source, so that Python's own evaluation decides what is true.
"""

import math
import random
import re

import numpy as np
import pytest

from grader.engine.judge.answers import parse_answer
from grader.engine.mathematics.formatting import format_array_tex
from tests.mathematics.support import build_question, is_accepted, judge_answer

TRIAL_COUNT = 25  # for each seed
# Each group lists equal forms of a function of {a} and {b} that is defined on all the reals.
IDENTITIES = [
    ["{a} + {b}", "{b} + {a}", "{a} - (-{b})", "(2*{a} + 2*{b})/2"],
    ["{a} - {b}", "-({b} - {a})", "-{b} + {a}"],
    ["{a}*{b}", "{b}*{a}", "(({a} + {b})**2 - ({a} - {b})**2)/4"],
    ["({a} + {b})**2", "{a}**2 + 2*{a}*{b} + {b}**2"],
    ["{a}/(1 + {b}**2)", "{a}*({b}*{b} + 1)**(-1)"],
    ["exp({a}/4)", "e**({a}/4)", "1/exp(-{a}/4)", "sqrt(exp({a}/2))"],
    ["1/(1 + exp(-{a}))", "exp({a})/(exp({a}) + 1)", "(1 + tanh({a}/2))/2"],
    ["1 - tanh({a})**2", "1/cosh({a})**2", "4/(exp({a}) + exp(-{a}))**2"],
    ["sin(2*{a})", "2*sin({a})*cos({a})", "cos(2*{a} - pi/2)"],
    ["cos({a})**2", "1 - sin({a})**2", "(1 + cos(2*{a}))/2"],
    ["log(1 + {a}**2)", "-log(1/(1 + {a}**2))", "2*log(sqrt({a}**2 + 1))"],
    ["abs({a})", "sqrt({a}**2)", "abs(-{a})"],
]
PERTURBATIONS = ["{} + 1/1000", "{}*(1 + 1/1000)", "{} + y/50", "-{}", "abs({})"]


def generate_formulas(rng, depth):
    """Return two random spellings, as Python source, of one function of x and y."""
    if not depth:
        return [rng.choice(["x", "y", "x", "y", "(2*x)", "(y - 1)", "3"])] * 2
    identity = rng.choice(IDENTITIES)
    operands = zip(*(generate_formulas(rng, rng.randrange(depth)) for _ in "ab"), strict=True)
    return [f"({rng.choice(identity).format(a=a, b=b)})" for a, b in operands]


def respell_formula(rng, source):
    """Return the Python `source` in a random one of the notations that students type."""
    notation = rng.randrange(4)
    if notation == 0:
        return re.sub(r"[a-z]{2,}", r"np.\g<0>", source)
    if notation == 1:
        answer = parse_answer(build_question("x", "xy"), source)
        return format_array_tex(answer)
    text = source.replace("**", "^").replace("log", "ln")
    if notation == 2:
        return re.sub(r"(?<=[(+ -]\d)\*(?!\d)|(?<=\))\*", "", text)
    for plain, symbol in {"^2": "²", "-": "−", "*": "·", "sqrt": "√", "pi": "π"}.items():
        text = text.replace(plain, symbol)
    return text


def differs_in_python(first, second):
    """Return whether Python finds the sources `first` and `second` clearly different somewhere."""
    for x, y in [(0.7, -0.4), (-0.6, 0.9), (0.3, 0.5), (-1.1, -0.8)]:
        namespace = vars(math) | {"x": x, "y": y}
        values = eval(first, namespace), eval(second, namespace)
        if not math.isclose(*values, rel_tol=1e-5, abs_tol=1e-5):
            return True
    return False


@pytest.mark.parametrize("seed", range(6))
def test_rewritten_formula_is_accepted_and_perturbed_one_refused(seed):
    rng = random.Random(seed)
    refused_count = 0
    for _ in range(TRIAL_COUNT):
        key, rewritten = generate_formulas(rng, 3)
        assert not differs_in_python(key, rewritten)
        question = build_question(key, "xy")
        text = respell_formula(rng, rewritten)
        assert is_accepted(question, text), (key, text, judge_answer(question, text)[1].text)
        perturbed = rng.choice(PERTURBATIONS).format(rewritten)
        if differs_in_python(key, perturbed):
            verdict, _ = judge_answer(question, respell_formula(rng, perturbed))
            assert verdict.status.value == "wrong", (key, perturbed)
            refused_count += 1
    assert refused_count > TRIAL_COUNT / 2


def generate_full_rank_matrix(rng, row_count, column_count):
    while True:
        matrix = rng.randint(-4, 5, (row_count, column_count))
        if np.linalg.matrix_rank(matrix) == row_count:
            return matrix


@pytest.mark.parametrize("seed", range(6))
def test_changed_basis_is_accepted_and_perturbed_one_refused(seed):
    rng = np.random.RandomState(seed)
    for _ in range(TRIAL_COUNT):
        length = rng.randint(2, 7)
        dimension = rng.randint(1, length)
        key = generate_full_rank_matrix(rng, dimension, length)
        question = build_question(key.tolist(), equivalence="basis")
        rows = generate_full_rank_matrix(rng, dimension, dimension) @ key
        orthonormal = np.linalg.qr(rows.T)[0].T
        fractions = "\n".join(" ".join(f"{entry}/7" for entry in row) for row in rows)
        scaled = rows * 10.0 ** rng.randint(-12, 12, (dimension, 1))
        for answer in (rows, str(rows), fractions, scaled, orthonormal, orthonormal.round(6)):
            assert is_accepted(question, answer), (key, answer)
        normal = np.linalg.svd(key)[2][-1]
        outside = np.vstack([orthonormal[1:], orthonormal[0] + 1e-4 * normal])
        extended = np.vstack([rows, rows.sum(axis=0)])
        dependent = np.vstack([rows[1:], rows[1:].sum(axis=0) / 3]).round(6)
        for answer in (outside, extended, dependent, rows[1:]):
            assert not is_accepted(question, answer), (key, answer)
