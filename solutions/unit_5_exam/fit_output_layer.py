import numpy as np

from grader.authoring import Array, also_right, mistake

from .shifted_design import shifted_design


def fit_output_layer(t: Array, y: Array) -> Array:
    return np.linalg.lstsq(shifted_design(t), y, rcond=None)[0]


@also_right
def normal_equations(t: Array, y: Array) -> object:
    A = np.asarray(shifted_design(t))
    return np.linalg.solve(A.T @ A, A.T @ y)


@also_right
def by_qr(t: Array, y: Array) -> object:
    Q, R = np.linalg.qr(shifted_design(t))
    return np.linalg.solve(R, Q.T @ y)


@mistake(credit=0.25)
def fitted_values(t: Array, y: Array) -> object:
    """You return the fitted values Ac, one for each data point. The coefficients c are due."""
    A = np.asarray(shifted_design(t))
    return A @ np.linalg.pinv(A) @ y


@mistake()
def right_side_only(t: Array, y: Array) -> object:
    """You return Aᵀy, the right side of the normal equations. They still have to be solved."""
    return np.transpose(shifted_design(t)) @ y
