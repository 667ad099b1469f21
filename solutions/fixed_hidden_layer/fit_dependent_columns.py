import numpy as np

from grader.authoring import Array, also_right, mistake


def fit_dependent_columns(A: Array, y: Array) -> Array:
    """Of all the best fits, lstsq gives the shortest."""
    return np.linalg.lstsq(A, y, rcond=None)[0]


def with_multiple(rng: np.random.RandomState, m: int, k: int) -> Array:
    """A matrix whose last column is exactly twice its first, and is otherwise well conditioned."""
    while True:  # it ends only if 2 <= k <= m + 1
        columns = rng.randint(-4, 5, (m, k - 1)).astype(float)
        if columns.any() and np.linalg.cond(columns) < 10:
            return np.column_stack([columns, 2 * columns[:, 0]])


@also_right
def by_pseudoinverse(A: Array, y: Array) -> object:
    return np.linalg.pinv(A) @ y


@also_right
def normal_equations_by_pseudoinverse(A: Array, y: Array) -> object:
    return np.linalg.pinv(A.T @ A) @ A.T @ y


@also_right
def independent_columns_only(A: Array, y: Array) -> object:
    kept: list[int] = []
    for j in range(A.shape[1]):
        if np.linalg.matrix_rank(A[:, [*kept, j]]) > len(kept):
            kept.append(j)
    c = np.zeros(A.shape[1])
    c[kept] = np.linalg.solve(A[:, kept].T @ A[:, kept], A[:, kept].T @ y)
    return c


@mistake()
def returns_fitted_values(A: Array, y: Array) -> object:
    """You return the fitted values Ac. They are unique, but what is asked for is some c."""
    return A @ np.linalg.pinv(A) @ y


@mistake()
def projects_on_each_column(A: Array, y: Array) -> object:
    """You fit each column to y on its own. That gives a best fit only if the columns are
    orthogonal."""
    return A.T @ y / np.maximum((A * A).sum(axis=0), 1e-12)


@mistake()
def columns_dropped(A: Array, y: Array) -> object:
    """You drop the zero columns, and their coefficients with them. c still needs an entry for
    every column of A."""
    return np.linalg.lstsq(A[:, A.any(axis=0)], y, rcond=None)[0]
