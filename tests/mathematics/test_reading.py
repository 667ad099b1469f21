"""How typed text is read: the spellings that students use, and those that are refused."""

import re

import numpy as np
import pytest

from grader.engine.mathematics.exact import format_exact_tex
from grader.engine.mathematics.formatting import format_array_text
from grader.engine.mathematics.reading import Notation, evaluate_constants, read_answer
from grader.engine.mathematics.syntax import MAX_TEXT_LENGTH, NotationError
from grader.kit.answer_preview import render_preview
from grader.model.exercises import Equivalence

FORMULA = Notation((), ("x", "y", "x1", "theta", "a"))
ROOT_HALF = 0.5**0.5
FORMULAS = {
    "cosh^-2(x) + Sqrt[2]/2": "cosh(x)^(-2) + sqrt(2)/2",
    "2sinxcosx": "2*sin(x)*cos(x)",
    "sin 2x + sin^2 x": "sin(2*x) + sin(x)^2",
    "sin²θ − ln|x|": "sin(theta)^2 - log(abs(x))",
    "sin(x)^2 + sin x^2": "sin(x)^2 + sin(x^2)",
    "ln x/x + sin x/cos x": "log(x)/x + sin(x)/cos(x)",
    "cos x e^(sin x)": "cos(x)*e^sin(x)",
    "xe^-x(1-x)": "x*e^(-x)*(1 - x)",
    "-x^2 + 2^3^2": "-x^2 + 2^(3^2)",
    "3x^2y + 1/2 x": "3*x^2*y + 1/2*x",
    "||x|-1| + |x||y|": "abs(abs(x) - 1) + abs(x)*abs(y)",
    "x_1x₁x1 x_{1}": "x1*x1*x1*x1",
    "e²ˣ·x⁻¹÷√y": "e^(2*x)*x^(-1)/sqrt(y)",
    r"$\frac12\left(x+y\right)\cdot\sqrt[3]{x}$": "1/2*(x + y)*x^(1/3)",
    r"a\sin\theta + \log_2 x": "a*sin(theta) + log(x)/log(2)",
    "\frac{x}{2}\times\tan x": "x/2*tan(x)",  # a Python string that is not raw
    "np.exp(x)**2 + x.^2.*y": "exp(x)^2 + x^2*y",
    "f'(x) = 0,5x.": "0.5*x",
    "max(0,x) + 2[x+1]": "max(0, x) + 2*(x + 1)",
}
NUMBERS = {
    "2 1/2": 2.5,
    "-2 1/2": -2.5,
    "-2½": -2.5,
    "1,5": 1.5,
    "0,125": 0.125,
    "4.2×10⁻⁷": 4.2e-7,
    "4.2 x 10^-7": 4.2e-7,
    "≈ 4.2E-7": 4.2e-7,
    "√2/2": ROOT_HALF,
    "(-8)^(1/3)": -2,
    "(1+sqrt(-3))/2": 0.5 + 0.75**0.5 * 1j,
    "sqrt(-(4+0i))": 2j,
    "sqrt(e^(-i pi))": 1j,
    "1 - √3i": 1 - 3**0.5 * 1j,
    "acos(2/2) + sin π": 0,
}
VECTORS = [
    *("[1 -2]", "1, -2", "[1; -2]", "<1, -2>", "(1, -2)^T", "[1 -2]'", "v = (1, −2)", "[1. -2.]"),
    *("1/2 [2 -4]", "1/2(2, -4)", "-[-1, 2]", "[2, -4]/2", "np.array([[1], [-2]])", "[1,-2,]"),
    *(r"\begin{pmatrix}1\\-2\end{pmatrix}", "[1, 0] - 2*[0, 1]", ["1,0", "-1 - 1"]),
]
MATRICES = [
    *("[1 2; -3 4]", "[1,2;-3,4]", "1 2\n-3 4", "[[ 1  2]\n [-3  4]]", "[[1, 2],\n[-3, 4]]"),
    *("{{1,2},{-3,4}}", "1/3 [3 6; -9 12]", "[1 -3; 2 4]'", "Matrix([[1, 2], [-3, 4]])"),
    r"\begin{bmatrix} 1 & 2 \\ -3 & 4 \\ \end{bmatrix}",
]
REFUSALS = {
    "1/2x": "`(1/2)*x` or `1/(2x)`",
    "1/(x+1)(x+2)": "`1/((x+1)(x+2))`",
    "e^2x": "`e^(2x)` or `(e^2)x`",
    "e^xy": "`e^(xy)` or `(e^x)y`",
    "x^1/2": "`x^(1/2)`",
    "sin x/2": "`sin(x/2)` or `sin(x)/2`",
    "sin x y": "`sin(x y)` or `sin(x)y`",
    "√2x": "`√(2x)` or `√(2)x`",
    "sin^-1 x": "inverse",
    "asin(x)": "`arcsin` or `a*sin`",
    "x2": "`x^2` or `2*x`",
    "x[1]": "subscript",
    "|2|x|-1|": "abs",
    "1,500": "`1500` or `1.500`",
    "1 000": "ambiguous",
    "2 1/2 x": "ambiguous",
    r"2\frac{1}{2}": "ambiguous",
    "2xz": "`z` is not known",
    "sigmoid(x)": "`sigmoid` is not known",
    "(x + 1": "never closed",
    "x +": "missing after `+`",
    "x = 1, y = 2": "no `=`",
    "±1": "two answers",
    "1/0": "undefined",
    "tan(pi/2)": "undefined",
    "9^9^9^9": "too large",
    "1e30 + 1 - 1e30": "too large",
    "__import__('os')": "not known",
    "(" * 100 + "1" + ")" * 100: "too deeply",
    "1+" * 1000 + "1": "too long",
    "1" * (MAX_TEXT_LENGTH + 1): "at most",
}


@pytest.mark.parametrize(("text", "expected"), FORMULAS.items())
def test_formula_is_read_and_its_stored_text_reads_the_same(text, expected):
    assert format_array_text(read_answer(text, FORMULA)) == expected
    assert format_array_text(read_answer(expected, FORMULA)) == expected
    assert "<math" in render_preview([text], FORMULA)


@pytest.mark.parametrize(("text", "expected"), NUMBERS.items())
def test_number_is_read(text, expected):
    assert evaluate_constants(read_answer(text, Notation(()))) == pytest.approx(expected, 1e-14, 0)


@pytest.mark.parametrize(
    ("value", "expected"),
    [(text, [1, -2]) for text in VECTORS] + [(text, [[1, 2], [-3, 4]]) for text in MATRICES],
)
def test_array_is_read(value, expected):
    answer = read_answer(value, Notation(np.shape(expected)))
    assert evaluate_constants(answer).tolist() == expected


@pytest.mark.parametrize(("text", "message"), REFUSALS.items(), ids=lambda text: text[:20])
def test_unreadable_or_ambiguous_text_is_refused_with_the_reason(text, message):
    with pytest.raises(NotationError, match=re.escape(message)):
        read_answer(text, FORMULA)


def test_required_shape_decides_whether_a_space_separates_or_multiplies():
    for shape, expected in [((2,), "[2*x*y, x*y]"), ((2, 2), "[[2*x, y], [x, y]]")]:
        answer = read_answer("[2x y; x y]", Notation(shape, ("x", "y")))
        assert format_array_text(answer) == expected


def test_unordered_answer_may_name_its_items_and_use_plus_minus():
    answer = read_answer("λ₁ = 3, λ2 = 1 ± 2i", Notation((3,), (), Equivalence.ORDER))
    assert evaluate_constants(answer).tolist() == [3, 1 + 2j, 1 - 2j]
    answer = read_answer("span{(1, 0) and (0, 1)}", Notation((2,), (), Equivalence.BASIS))
    assert evaluate_constants(answer).tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (ROOT_HALF, r"\frac{\sqrt{2}}{2}"),
        ((3 - 7**0.5) / 4, r"\frac{3 - \sqrt{7}}{4}"),
        (np.pi / 6, r"\frac{\pi }{6}"),
        (1 / 3 - 2j / 7, r"\frac{1}{3} - \frac{2}{7}\,i"),
        ([-0.25, 0.1 + 0.2 - 0.3], r"\begin{bmatrix} -\frac{1}{4} \\ 0 \end{bmatrix}"),
        ("1*x^1 + (-3)*y - 0*x + (-4)/(-6)", r"x - 3\,y + \frac{2}{3}"),
        (np.e, "2.718281828459045"),
    ],
)
def test_value_is_typeset_exactly(value, expected):
    assert format_exact_tex(value, ["x", "y"]) == expected
