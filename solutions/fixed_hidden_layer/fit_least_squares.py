import numpy as np

from grader.authoring import Array, also_right, mistake


def fit_least_squares(A: Array, y: Array) -> Array:
    """The c whose residual y - Ac is orthogonal to every column of A."""
    return np.linalg.lstsq(A, y, rcond=None)[0]


@also_right
def normal_equations(A: Array, y: Array) -> object:
    return np.linalg.solve(A.T @ A, A.T @ y)


@also_right
def explicit_inverse(A: Array, y: Array) -> object:
    return np.linalg.inv(A.T @ A) @ A.T @ y


@also_right
def by_qr(A: Array, y: Array) -> object:
    Q, R = np.linalg.qr(A)
    return np.linalg.solve(R, Q.T @ y)


@also_right
def by_svd(A: Array, y: Array) -> object:
    U, s, Vt = np.linalg.svd(A, full_matrices=False)
    return Vt.T @ (U.T @ y / s)


@also_right
def by_pseudoinverse(A: Array, y: Array) -> object:
    return np.linalg.pinv(A) @ y


@mistake(credit=0.75)
def whole_lstsq_tuple(A: Array, y: Array) -> object:
    """You return the whole tuple from `lstsq`, which also holds the residual, the rank and the
    singular values. Only one of its items is the coefficient vector."""
    return np.linalg.lstsq(A, y, rcond=None)


@mistake(credit=0.25)
def first_rows_only(A: Array, y: Array) -> object:
    """You solve the first n rows exactly and ignore the other rows. Least squares weighs every
    data point, so that the residual is orthogonal to the columns, not zero in some rows."""
    n = A.shape[1]
    return np.linalg.solve(A[:n], y[:n])


@mistake()
def returns_fitted_values(A: Array, y: Array) -> object:
    """You return the fitted values Ac, the projection of y, instead of the coefficients c."""
    return A @ np.linalg.lstsq(A, y, rcond=None)[0]


@mistake(credit=0.25)
def returns_residual(A: Array, y: Array) -> object:
    """You return the residual y − Ac instead of the coefficients c."""
    return y - A @ np.linalg.lstsq(A, y, rcond=None)[0]


@mistake(credit=0)
def right_side_only(A: Array, y: Array) -> object:
    """You return Aᵀy, which is only the right side of the normal equations. It equals c only when
    the columns are orthonormal."""
    return A.T @ y


@mistake(credit=0.25)
def inverse_forgotten(A: Array, y: Array) -> object:
    """You multiply by AᵀA where the normal equations have to be solved for c: the inverse, or the
    solve, is missing."""
    return A.T @ A @ A.T @ y


@mistake()
def entrywise_inverse(A: Array, y: Array) -> object:
    """You take the reciprocal of each entry of AᵀA. `** -1` and `1 /` work entry by entry, and do
    not give a matrix inverse."""
    return (A.T @ A) ** -1 @ A.T @ y


@mistake(credit=0.25)
def each_column_alone(A: Array, y: Array) -> object:
    """You project y onto each column separately. That gives the best fit only when the columns
    are orthogonal to each other."""
    return A.T @ y / (A * A).sum(axis=0)
