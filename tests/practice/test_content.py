"""The bundled bank's keys, against solutions that are computed from the statements alone."""

import re
from collections import Counter
from functools import cache

import numpy as np
import pytest

from grader.course.bank import Bank
from grader.course.loader import Course
from grader.kit.problems import Problem
from grader.model.results import Status
from tests.support import ROOT

DRAW_COUNT = 4
NUMBER = r"-?\d+(?:\.\d+)?"


@cache
def load_bank():
    return Bank(Course(ROOT), "unit-5-practice")


class Statement:
    """The mathematics in the Markdown `text`, in order of appearance."""

    def __init__(self, text):
        self.text = text
        self.numbers = [float(item) for item in re.findall(rf"[$=] ?({NUMBER})\$", text)]
        tuples = re.findall(rf"\({NUMBER}(?:, {NUMBER})+\)", text)
        self.vectors = [np.array(eval(item), float) for item in tuples]
        self.matrices = [
            np.array([row.split("&") for row in body.split(r"\\")], float).squeeze()
            for body in re.findall(r"\\begin{bmatrix}(.*?)\\end", text)
        ]

    def evaluate(self, *arguments):
        """Return the function that the statement defines, at `arguments`."""
        names, tex = re.search(r"[fLN]\(([a-z, ]+)\) = (.*?)\.?\$", self.text).groups()
        source = re.sub(r"e\^{(.*?)}", r"E(\1)", tex).replace(r"\sigma", "R").replace("^", "**")
        source = re.sub(r"(?<=[\dxy]) ?(?=[a-zER(])", "*", source)
        values = dict(zip(names.split(", "), arguments, strict=True))
        return eval(source, {"E": np.exp, "R": lambda z: np.maximum(z, 0), **values})

    def compute_gradient(self, *point):
        """Return the gradient at `point`, by the complex-step method."""
        steps = 1e-20j * np.eye(len(point))
        return np.array([self.evaluate(*(point + step)).imag / 1e-20 for step in steps])

    def compute_hessian(self, *point):
        """Return the Hessian at `point`. Central differences are exact for a cubic."""
        gradient = self.compute_gradient
        return np.array(
            [(gradient(*(point + d)) - gradient(*(point - d))) / 2 for d in np.eye(len(point))]
        )

    def find_critical_point(self, *start):
        point = np.array(start, float)
        for _ in range(40):
            point -= np.linalg.solve(self.compute_hessian(*point), self.compute_gradient(*point))
        return point


def fit_columns(y, *columns):
    return np.linalg.lstsq(np.column_stack([np.ones(len(y)), *columns]), y, rcond=None)[0]


def find_eigenvectors(statement):
    values, vectors = np.linalg.eigh(statement.matrices[0])
    return vectors.T[np.isclose(values, statement.numbers[0])].squeeze()


def solve_cubic_extremes(statement):
    points = [statement.find_critical_point(start)[0] for start in (-20, 20)]
    return sorted(points, key=statement.evaluate, reverse=True)


def solve_choose_saddle(statement):
    points = [statement.find_critical_point(start, 0) for start in (-20, 20)]
    return next(point for point in points if np.linalg.det(statement.compute_hessian(*point)) < 0)


def solve_classification(statement):
    signs = set(np.sign(statement.numbers))
    return "saddle" if {-1, 1} <= signs else "settle" if 0 in signs else ["max", "min"][1 in signs]


def solve_gradient_formula(statement):
    a, b, k = re.search(r"= (\S+)x\^2 y (. \d)e\^{(\S+)y}", statement.text).groups()
    return [f"2({a})xy", f"{a}x^2 {b}({k})e^({k}y)"]


def solve_slope(statement):
    point, direction = statement.vectors
    return f"{statement.compute_gradient(*point) @ direction:g}/{np.linalg.norm(direction):g}"


def solve_steepest_descent(statement):
    gradient = statement.compute_gradient(*statement.vectors[0])
    return -gradient / np.linalg.norm(gradient)


def solve_two_steps(statement):
    w, rate = statement.numbers
    for _ in range(2):
        w -= rate * statement.compute_gradient(w)[0]
    return w


def solve_quadratic_formula(statement):
    (g1, g2), ((a, b), (_, c)) = statement.matrices
    return f"{statement.numbers[0]} + ({g1})x + ({g2})y + (({a})x^2 + 2({b})xy + ({c})y^2)/2"


def solve_rebuild(statement):
    basis = np.column_stack(statement.vectors)
    return basis @ np.diag(statement.numbers) @ np.linalg.inv(basis)


def solve_normal_equations(statement):
    design = np.vander(statement.vectors[0], 2, increasing=True)
    return design.T @ np.c_[design, statement.vectors[1]]


def solve_residual(statement):
    (design,) = statement.matrices
    return np.linalg.solve(design[1:].T, -statement.numbers[0] * design[0])


def solve_one_unit(statement):
    shift = float(re.search(r"t - (\d)", statement.text)[1])
    return fit_columns(statement.vectors[1], np.maximum(statement.vectors[0] - shift, 0))


SOLVERS = {
    "cubic_extremes": solve_cubic_extremes,
    "locate_saddle": lambda statement: statement.find_critical_point(0, 0),
    "choose_saddle": solve_choose_saddle,
    "classify_by_eigenvalues": solve_classification,
    "gradient_formula": solve_gradient_formula,
    "slope_at_point": solve_slope,
    "steepest_descent": solve_steepest_descent,
    "level_direction": lambda statement: (
        statement.compute_gradient(*statement.vectors[0])[::-1] * [3, -3]
    ),
    "two_descent_steps": solve_two_steps,
    "recover_learning_rate": lambda statement: (
        (statement.numbers[0] - statement.numbers[1])
        / statement.compute_gradient(statement.numbers[0])[0]
    ),
    "largest_learning_rate": lambda statement: f"2/{statement.compute_hessian(0, 0).max():g}",
    "eigenvalue_pair": lambda statement: np.linalg.eigvalsh(statement.matrices[0])[::-1],
    "eigenvector": find_eigenvectors,
    "rebuild_from_eigenpairs": solve_rebuild,
    "eigenspace_basis": find_eigenvectors,
    "hessian_at_point": lambda statement: statement.compute_hessian(*statement.vectors[0]),
    "quadratic_formula": solve_quadratic_formula,
    "quadratic_minimum": lambda statement: np.linalg.solve(
        statement.matrices[1], -statement.matrices[0]
    ),
    "normal_equations": solve_normal_equations,
    "fit_line": lambda statement: fit_columns(statement.vectors[1], statement.vectors[0]),
    "complete_residual": solve_residual,
    "design_rows": lambda statement: [[1, *np.tanh([t, t - 1, t + 1])] for t in statement.numbers],
    "network_residuals": lambda statement: (
        statement.vectors[1] - statement.evaluate(statement.vectors[0])
    ),
    "fit_one_unit": solve_one_unit,
    "last_layer_step": lambda statement: (
        statement.matrices[0]
        - statement.numbers[0] * np.outer(statement.matrices[2], statement.matrices[1])
    ),
}


def test_each_outcome_has_three_counted_questions_and_each_question_is_solved_here():
    specs = {item.id: item.spec for item in load_bank().exercises if hasattr(item.spec, "question")}
    counts = Counter(spec.tags.outcomes[0] for spec in specs.values() if not spec.options)

    assert all(counts[f"U5-LO{number}"] >= 3 for number in range(1, 8))
    assert specs.keys() == SOLVERS.keys()


@pytest.mark.parametrize("exercise_id", SOLVERS)
def test_independent_solution_is_accepted(exercise_id):
    for index in range(DRAW_COUNT):
        problem = Problem(load_bank(), exercise_id, f"test/{index}")
        answer = SOLVERS[exercise_id](Statement(problem.prompt.statement))
        if options := problem.prompt.options:
            answer = next(letter for letter, text in options.items() if answer in text)
        result = problem.judge_answer(np.asarray(answer).tolist())
        assert result.status is Status.CORRECT, (problem.prompt.statement, answer, result.feedback)
