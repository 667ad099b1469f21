import numpy as np

from grader.authoring import Array, also_right, mistake


def project_onto_line(a: Array, y: Array) -> Array:
    """The closest multiple $ca$ leaves a residual that is perpendicular to $a$. That is the normal
    equation $a^T a c = a^T y$. Solve it for the number $c$, and return $c$ times $a$."""
    coefficient = float(a @ y / (a @ a))
    return coefficient * a


@also_right
def projection_matrix(a: Array, y: Array) -> object:
    return np.outer(a, a) @ y / np.sum(a**2)


@mistake()
def not_normalised(a: Array, y: Array) -> object:
    """Your formula holds only if a has length 1. Divide by the squared length of a."""
    return (a @ y) * a


@mistake()
def divided_by_length(a: Array, y: Array) -> object:
    """You divide by the length of a. Your formula holds a twice, so divide by its square."""
    return (a @ y) * a / np.linalg.norm(a)


@mistake()
def residual(a: Array, y: Array) -> object:
    """You return the residual, which is the part of y that is perpendicular to the line."""
    return y - (a @ y) / (a @ a) * a
