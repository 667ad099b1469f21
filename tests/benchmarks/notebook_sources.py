"""Two nbgrader assignments, each with right and wrong answers to every exercise."""

from textwrap import dedent
from typing import NamedTuple


class Task(NamedTuple):
    """A solution cell, whose first answer is the reference, and the test cells that follow it."""

    answers: list[str]
    tests: list[tuple[float, str, str]]  # points, visible source and hidden source
    correct_count: int = 2  # the first answers, which earn full marks


ARRAYS = [
    """
    import numpy as np
    from numpy.testing import assert_allclose
    t = np.linspace(0, 2, 9)
    heights = 1 + 2 * t - 0.5 * t**2
    """,
    Task(
        [
            "def vandermonde(t, degree):\n    return t[:, None] ** np.arange(degree + 1)",
            "def vandermonde(t, degree):\n    return np.vander(t, degree + 1, increasing=True)",
            "def vandermonde(t, degree):\n    return t[:, None] ** np.arange(degree)",
            "def vandermonde(t, degree):\n    return np.vander(t, degree + 1)",
        ],
        [
            (1, "V = vandermonde(t, 2)\nassert V.shape == (9, 3)", ""),
            (2, "", "assert_allclose(vandermonde(np.array([3.0]), 3), [[1, 3, 9, 27]])"),
        ],
    ),
    Task(
        [
            "result = np.linalg.lstsq(vandermonde(t, 2), heights, rcond=None)[0]",
            "result = np.polyfit(t, heights, 2)[::-1]",
            "result = np.polyfit(t, heights, 2)",
            "result = coefficients",
        ],
        [(2, "assert len(result) == 3", "assert_allclose(result, [1, 2, -0.5], atol=1e-9)")],
    ),
    Task(
        [
            "def factor(A):\n    Q, R = np.linalg.qr(A)\n    return Q, R",
            "def factor(A):\n    R = np.linalg.cholesky(A.T @ A).T\n"
            "    return A @ np.linalg.inv(R), R",
            "def factor(A):\n    return A, np.eye(A.shape[1])",
            "def factor(A):\n    Q, R = np.linalg.qr(A)\n    return Q, R.T",
        ],
        [
            (1, "A = np.random.rand(6, 3)\nQ, R = factor(A)\nassert np.allclose(Q @ R, A)", ""),
            (2, "assert Q.shape == (6, 3)", "assert np.allclose(Q.T @ Q, np.eye(3))"),
        ],
    ),
    Task(
        [
            "def descend(gradient, x, rate, step_count):\n"
            "    if rate <= 0:\n        raise ValueError('rate')\n"
            "    for _ in range(step_count):\n        x = x - rate * gradient(x)\n    return x",
            "def descend(gradient, x, rate, step_count):\n"
            "    for _ in range(step_count):\n        x = x - rate * gradient(x)\n    return x",
            "def descend(gradient, x, rate, step_count):\n"
            "    if rate <= 0:\n        raise ValueError('rate')\n"
            "    for _ in range(step_count):\n        x -= rate * gradient(x)\n    return x",
        ],
        [
            (
                2,
                "start = np.ones(2)\nend = descend(lambda x: 2 * x, start, 0.25, 10)\n"
                "assert_allclose(end, [0.5**10] * 2)",
                "assert (start == 1).all()",
            ),
            (
                1,
                "try:\n    descend(abs, 1.0, -1, 1)\nexcept ValueError:\n    pass\n"
                "else:\n    raise AssertionError('no ValueError')",
                "",
            ),
        ],
        correct_count=1,
    ),
    Task(
        [
            "class Mean:\n    def __init__(self):\n        self.values = []\n"
            "    def add(self, value):\n        self.values.append(value)\n"
            "    def get(self):\n        return sum(self.values) / len(self.values)\n"
            "result = Mean()",
            "class Mean:\n    def add(self, value):\n        self.value = value\n"
            "    def get(self):\n        return self.value\nresult = Mean()",
        ],
        [
            (1, "assert isinstance(result, Mean)\nresult.add(2)\nassert result.get() == 2", ""),
            (1, "", "result.add(5)\nassert result.get() == 3.5"),
        ],
        correct_count=1,
    ),
]
FRAMES = [
    """
    import numpy as np
    import pandas as pd
    from sklearn.linear_model import LinearRegression
    rng = np.random.default_rng(3)
    homes = pd.DataFrame({"area": rng.uniform(40, 200, 300), "town": list("abc") * 100})
    homes["price"] = 3 * homes.area + rng.normal(size=300)
    """,
    Task(
        [
            "means = homes.groupby('town').price.mean()",
            "means = homes.pivot_table('price', 'town')['price']",
            "means = homes.groupby('town').price.median()",
            "means = homes.groupby('town').price.mean().to_numpy()",
        ],
        [
            (1, "assert isinstance(means, pd.Series) and list(means.index) == list('abc')", ""),
            (2, "", "pd.testing.assert_series_equal(means, homes.groupby('town').price.mean())"),
        ],
    ),
    Task(
        [
            "homes['rate'] = homes.price / homes.area",
            "homes = homes.assign(rate=lambda frame: frame.price / frame.area)",
            "homes['rate'] = homes.area / homes.price",
            "rates = homes.price / homes.area",
        ],
        [(2, "assert 'rate' in homes", "assert abs(homes.rate.mean() - 3) < 0.01")],
    ),
    Task(
        [
            "model = LinearRegression().fit(homes[['area']], homes.price)",
            "model = LinearRegression()\nmodel.fit(homes.loc[:, ['area']], homes['price'])",
            "model = LinearRegression()",
            "model = LinearRegression().fit(homes[['area']], np.log(homes.price))",
        ],
        [
            (1, "assert isinstance(model, LinearRegression)", ""),
            (
                2,
                "assert model.coef_.shape == (1,)",
                "assert model.score(homes[['area']], homes.price) > 0.99",
            ),
        ],
    ),
]
NOTEBOOKS = {"arrays": ARRAYS, "frames": FRAMES}


def build_source_notebook(items):
    """Return the nbgrader source notebook for `items`, which are provided code and tasks."""
    cells = []

    def add_cell(source, **metadata):
        flags = {"grade": False, "locked": True, "solution": False, "task": False}
        metadata = flags | metadata | {"grade_id": f"cell_{len(cells)}", "schema_version": 3}
        cell = {"cell_type": "code", "execution_count": None, "outputs": [], "source": source}
        cells.append(cell | {"metadata": {"nbgrader": metadata}})

    for item in items:
        if isinstance(item, str):
            add_cell(dedent(item).strip())
            continue
        solution = f"### BEGIN SOLUTION\n{item.answers[0]}\n### END SOLUTION"
        add_cell(solution, solution=True, locked=False)
        for points, visible, hidden in item.tests:
            hidden = hidden and f"\n### BEGIN HIDDEN TESTS\n{hidden}\n### END HIDDEN TESTS"
            add_cell(f"{visible}{hidden}".strip(), grade=True, points=points)
    kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    metadata = {"kernelspec": kernelspec}
    return {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 4}
