import numpy as np

from grader.authoring import Array, also_right, mistake


def rayleigh_quotient(S: Array, v: Array) -> float:
    """For a one-dimensional array, `@` needs no transpose: `v @ S @ v` is already one number.
    Dividing by `v @ v` makes the result independent of the length of `v`."""
    return float(v @ S @ v / (v @ v))


@also_right
def unit_vector_first(S: Array, v: Array) -> object:
    unit = v / np.linalg.norm(v)
    return np.dot(unit, S @ unit)


@mistake()
def not_normalised(S: Array, v: Array) -> object:
    """You return only the numerator, which grows with the length of v."""
    return v @ S @ v


@mistake()
def divided_by_length(S: Array, v: Array) -> object:
    """You divide by the length of v. The numerator holds v twice, so divide by its square."""
    return v @ S @ v / np.linalg.norm(v)


@mistake()
def entrywise_product(S: Array, v: Array) -> object:
    """You multiply with `*`, which works entry by entry. A matrix product needs `@`."""
    return np.sum(v * S * v) / (v @ v)
