"""Which answers equal a key, and what the others are told."""

import numpy as np
import pytest

from grader.engine.judge import formulas
from grader.engine.judge.answers import parse_answer
from grader.engine.mathematics import evaluation
from grader.engine.mathematics.syntax import MAX_OPERATION_COUNT
from grader.model.exercises import Variable
from tests.mathematics.support import build_question, is_accepted, judge_answer

PLANE = [[1, 0, -2], [0, 1, 3]]


@pytest.mark.parametrize(
    ("key", "accepted", "refused"),
    [
        ("abs(x)", ["sqrt(x^2)", "max(x, -x)"], ["x", "sqrt(x)^2"]),
        ("50 - x", ["-(x - 50)"], ["|x - 50|"]),
        ("log(x^2)", ["2 ln|x|"], ["2 ln x"]),
        ("2 log(x)", ["log(x^2)"], ["2 log10(x)"]),
        ("sqrt(x) sqrt(y)", ["sqrt(xy)"], ["-sqrt(xy)"]),
        ("1/(x - 5) + log(x - 5)", ["(1 + (x-5) ln(x-5))/(x-5)"], ["log(x - 5)"]),
        ("x^(2/3)", ["cbrt(x)^2", "(x^2)^(1/3)"], ["x^(1/3)"]),
        ("1/(1 + e^(-100x))", ["e^(100x)/(1 + e^(100x))", "(1 + tanh(50x))/2"], ["1", "1/2"]),
        ("sech(20x)^2", ["1 - tanh(20x)^2"], ["0", "sech(21x)^2"]),
        ("1 - tanh(20x)^2", ["sech(20x)^2"], ["0"]),
        ("e^(-x^2/2)", ["1/sqrt(e^(x^2))"], ["e^(-x^2)"]),
        ("1e-20 x", ["x/10^20"], ["0", "0.1 - 0.1", "2e-20 x"]),
        ("e^(10x) + y", ["y + (e^x)^10"], ["e^(10x)"]),
        ("0", ["sin(x)^2 + cos(x)^2 - 1", "x - x"], ["1e-9"]),
        ("cos(x)", ["(e^(ix) + e^(-ix))/2"], ["e^(ix)"]),
        (
            "x + 1",
            ["(x^2 - 1)/(x - 1)"],
            ["x + 1.00001", "x/0", "1e300 x - 1e300 x", "e^(e^(x^2+9))"],
        ),
        ("x/3 - y", ["0.333333x - y"], ["0.33x - y", "0.333335x - y"]),
    ],
)
def test_formula_is_compared_on_the_domain_of_the_key(key, accepted, refused):
    question = build_question(key, "xy")
    assert [text for text in accepted + refused if is_accepted(question, text)] == accepted


def test_range_of_a_variable_decides_what_is_equal():
    assert is_accepted(build_question("abs(x)", [Variable("x", (0, 5))]), "x")
    question = build_question("(-1)^n 2^n", [Variable("n", (0, 20), is_integer=True)])
    assert is_accepted(question, "(-2)^n")
    assert is_accepted(question, "2^n cos(pi n)")
    assert not is_accepted(question, "-2^n")


@pytest.mark.parametrize(
    ("key", "options", "accepted", "refused"),
    [
        (4.2e-7, {}, ["4.2e-7", 4.2001e-7], [0, 8.4e-7, -4.2e-7]),
        ([1, 5e-9, 0], {}, [[1.0000005, 5e-9, 1e-17]], [[1, 0, 0]]),
        ([3e-8, 0], {}, [[3e-8, 1e-20]], [[0, 0], [3e-8, 3e-8]]),
        ("1/30", {}, [0.033333], [0.0333]),
        ([1e10, 1], {}, [[1e10, 1]], [[1e10 + 1, 1], [1e10, 1.01]]),
        (10.5, {}, ["10 1/2", "21/2"], ["2 1/2"]),
        (0.004, {"tolerance": 0.01}, [0, 0.014], [0.015]),
        ("1/3", {"is_exact": True}, [1 / 3, "0.5/1.5"], ["0.3333333333333333", 0.333333333333]),
        ("1/8", {"is_exact": True}, ["0.125"], ["0.1250001"]),
        ("x/3", {"variables": "x", "is_exact": True}, ["2x/6"], ["0.333333333333333 x"]),
        ("x/3", {"variables": "x", "tolerance": 0.02}, ["0.33x"], ["0.3x"]),
        ([1, -2], {"equivalence": "sign"}, ["±(1, -2)", [-1, 2]], [[1, 2], [2, -4]]),
        ([1, 2], {"equivalence": "scale"}, [[0.447214, 0.894427], [1j, 2j]], [[1e6, 2e6 + 1]]),
        ([1, 1e-8], {"equivalence": "scale"}, [[1e8, 1]], [[1, 0]]),
        ([1, 1, 2], {"equivalence": "order"}, [[2, 1, 1]], [[1, 2, 2], {1, 2}]),
        ([1, 1.1], {"equivalence": "order", "tolerance": 0.1}, [[1.05, 0.95]], [[0.9, 0.9]]),
        ([[1, 2], [3, 4]], {"equivalence": "order"}, ["3 4; 1 2"], ["2 1; 3 4"]),
        (
            PLANE,
            {"equivalence": "basis"},
            [[[0.333333, 0.666667, 1.333333], [1e-9, 0, -2e-9]], "1e6 0 -2e6; 1e6 1 -1999997"],
            [
                [[0.333333, 0.666667, 1.333333], [1, 2, 4]],
                "1e-9 0 0; 0 1 3",
                "1e6 0 -1999999; 0 1 3",
            ],
        ),
        (
            ["x", "y"],
            {"variables": "xy", "equivalence": "scale"},
            ["[1, y/x]"],
            ["[0, 0]", "[y, x]"],
        ),
        (["x", "y"], {"variables": "xy", "equivalence": "order"}, ["[y, x]"], ["[x, x]"]),
        ("x - y", {"variables": "xy", "equivalence": "sign"}, ["y - x"], ["|x - y|"]),
    ],
)
def test_answer_is_compared_under_the_rules_of_the_question(key, options, accepted, refused):
    question = build_question(key, **options)
    assert [value for value in accepted + refused if is_accepted(question, value)] == accepted


@pytest.mark.parametrize(
    ("key", "options", "value", "message"),
    [
        (PLANE, {"equivalence": "basis"}, "0 0 0; 0 1 3", "zero vector"),
        (PLANE, {"equivalence": "basis"}, "1 1 1; 2 2 2", "linearly dependent"),
        (PLANE, {"equivalence": "basis"}, "1 1 1; 1 2 3", "vector 2 is not in the space"),
        (PLANE, {"equivalence": "basis"}, "1 1 1", "too few vectors to span"),
        (PLANE, {"equivalence": "basis"}, "1 0; 0 1; -2 3", "each a list of 3 numbers"),
        ([1, 2], {"equivalence": "scale"}, "0, 0", "zero vector"),
        ([0.6, 0.8], {"equivalence": "sign"}, "3, 4", "not the right length"),
        ("1/3", {"is_exact": True}, "0.33", "exact answer"),
        ("1/3", {"is_exact": True}, "0.5", "0.5 is not right"),
        (["x", "x^2"], {"variables": "x"}, "[x, 2x]", "Entry 2 is not right."),
        ("x^2", {"variables": "x"}, "-x^2", "signs"),
        ("log(x^2)", {"variables": "x"}, "2 log x", "not defined at x = -"),
    ],
)
def test_feedback_names_the_fault(key, options, value, message):
    assert message in judge_answer(build_question(key, **options), value)[1].text


def test_basis_in_columns_earns_the_credit_for_form():
    question = build_question(PLANE, equivalence="basis")
    assert judge_answer(question, "1 0; 0 1; -2 3")[0].score == 0.75
    assert judge_answer(question, "1 0; 0 1; -2 4")[0].score == 0


def test_work_is_bounded_by_the_operation_count(monkeypatch):
    operations = []
    apply_operator = evaluation._apply_operator
    monkeypatch.setattr(
        evaluation, "_apply_operator", lambda *args: operations.append(1) or apply_operator(*args)
    )
    tower = "^".join(["(9x)"] * 12)
    question = build_question("x", "x")
    assert judge_answer(question, "+".join([tower] * 60))[1].text.endswith("Simplify it.")
    assert not operations
    assert not is_accepted(question, "+".join([tower] * 20))
    assert 400 < len(operations) <= MAX_OPERATION_COUNT


def test_points_are_the_same_on_every_machine():
    assert formulas.draw_points((Variable("x"),))["x"][0] == 0.5488135039273248


def test_value_that_depends_on_an_overflow_is_unknown_rather_than_undefined():
    formula = parse_answer(build_question("x", "x"), "(-x)^(e^(1000x) - 1/2)").item()
    value, error = evaluation.evaluate_formula(formula, {"x": np.array([2.0])})
    assert np.isinf(error).all()
    assert not np.isnan(value).any()
