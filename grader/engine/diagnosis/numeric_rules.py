"""Diagnosis rules for the entries of a numeric answer.

Each returns a message, or None if it does not apply. A slice is a row or a column of a matrix, or
an entry of a vector.
"""

# Each lambda in a loop is consumed before the next iteration.
# ruff: noqa: B023

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from grader.engine.diagnosis.evidence import DiagnosisRule, Evidence, Sample
from grader.engine.diagnosis.formatting import format_ordinal, join_words
from grader.engine.diagnosis.shape_rules import get_slice_name, pluralize_noun
from grader.engine.judge.values import are_equivalent, compute_max_magnitude

IMPRECISE_MESSAGE = (
    "Your result is close, but not to the precision of an exact method. Look for "
    "rounding, low-precision numbers, a small constant added in, or an approximation."
)
IMPRECISE_TOLERANCE_FACTOR = 1e4
ROUNDING_DIGITS = range(1, 7)
_ENTRYWISE_FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "absolute value": np.abs,
    "square": np.square,
    "square root": np.sqrt,
    "exponential": np.exp,
    "reciprocal": np.reciprocal,
}
_PHRASES_BY_EXPONENT = {
    1: "multiplied by {}",
    -1: "divided by {}",
    -2: "divided twice by {}, as when a division stands in for a multiplication",
    2: "multiplied twice by {}, as when a multiplication stands in for a division",
}
_PHRASES_BY_COEFFICIENT = {
    -1: "lacks the term `{}`",
    1: "has an extra `{}` added",
    -2: "has the wrong sign on `{}`",
}

_SampleFunction = Callable[[Sample], Any]


def _diagnose_not_finite(evidence: Evidence) -> str | None:
    """Return a message if the example in `evidence` contains NaN or infinity."""
    if np.isfinite(evidence.example.actual).all():
        return None
    return (
        "Your result holds NaN or infinity. Look for an overflow in an exponential, "
        "a division by zero, or the logarithm or root of a number that is not positive."
    )


def _diagnose_constant(evidence: Evidence) -> str | None:
    """Return a message if the values in `evidence` are all zeros or all equal."""
    if len(evidence.failed) <= 2:
        return None
    if not any(sample.actual.any() for sample in evidence.samples):
        return f"Your result is all zeros {evidence.describe_extent()}."
    example_value = evidence.example.actual
    if all(are_equivalent(sample.actual, example_value, 1e-12) for sample in evidence.samples):
        return f"You return the same answer {evidence.describe_extent()}, but the right one varies."
    return None


def _diagnose_conjugate(evidence: Evidence) -> str | None:
    """Return a message if `evidence` has the conjugates or real parts of the expected values."""
    if evidence.matches_all(lambda sample: sample.is_expected(sample.actual.conj())):
        return "You return the complex conjugate of the right answer: check the sign before each i."
    is_complex = np.iscomplexobj(evidence.example.expected)
    if is_complex and evidence.matches_all(lambda sample: sample.is_actual(sample.expected.real)):
        return "You return only the real part. An array of floats drops the imaginary one."
    return None


def _diagnose_rounding(evidence: Evidence) -> str | None:
    """Return a message if the values in `evidence` are the expected ones rounded or truncated."""
    for to_integer in (np.trunc, np.round, np.floor):
        if evidence.matches_all(lambda sample: _is_rounded(sample, to_integer, 0)):
            return (
                "Your values are rounded or truncated to whole numbers. An array with an "
                "integer dtype drops the fraction of anything stored in it."
            )
    for digits in ROUNDING_DIGITS:
        if evidence.matches_all(
            lambda sample: _is_rounded(sample, lambda value: value.round(digits), digits)
        ):
            return f"Your values are rounded to {digits} decimal places. Return them unrounded."
    return None


def _is_rounded(sample: Sample, round_value: Callable[[Any], Any], digits: int) -> bool:
    """Return whether `sample` has its expected value after `round_value`, to `digits` decimals.

    A value within tolerance of a rounding boundary may fall on either side.
    """
    actual = sample.actual
    if sample.is_expected(sample.expected.round(digits)):  # There was nothing to round.
        return False
    lower_bound = round_value(sample.expected - sample.tolerance) - 1e-12
    upper_bound = round_value(sample.expected + sample.tolerance) + 1e-12
    is_in_range = bool(((actual >= lower_bound) & (actual <= upper_bound)).all())
    return is_in_range and are_equivalent(actual, actual.round(digits), 1e-14)


def _diagnose_wrong_sign(evidence: Evidence) -> str | None:
    """Return a message if the values in `evidence`, or what they add to an input, are negated."""
    for subject, get_base in _iter_bases(evidence):
        if evidence.matches_all(
            lambda sample: sample.is_expected(2 * get_base(sample) - sample.actual)
        ):
            return f"{subject} has the right size but the wrong sign. Check each plus and minus."
    return None


def _diagnose_wrong_factor(evidence: Evidence) -> str | None:
    """Return a message if the values in `evidence`, or what they add to an input, are scaled."""
    if len(evidence.failed) < 2:
        return None
    for subject, get_base in _iter_bases(evidence):
        if description := _describe_factor(evidence, get_base):
            return f"{subject} {description}."
    return None


def _describe_factor(evidence: Evidence, get_base: _SampleFunction) -> str | None:
    """Return a verb phrase for the factor by which `evidence` is wrong, relative to `get_base`."""

    def is_factor(get_factor: _SampleFunction) -> bool:
        def is_scaled(sample: Sample) -> bool:
            base = get_base(sample)
            return sample.is_actual(base + get_factor(sample) * (sample.expected - base))

        return evidence.matches_all(is_scaled)

    factors = [_estimate_factor(sample, get_base(sample)) for sample in evidence.failed]
    if None in factors:
        return None
    constant = factors[0]
    if constant and abs(constant - 1) > 1e-3 and is_factor(lambda sample: constant):
        if not evidence.is_public:
            return "is off by a constant factor for some inputs"
        return f"is off by a constant factor: it is {constant:.4g} times the right one"
    for name, get_quantity in _iter_quantities(evidence):
        for exponent, phrase in _PHRASES_BY_EXPONENT.items():
            if is_factor(lambda sample: get_quantity(sample) ** exponent):
                return f"is off by a factor: it is the right one {phrase.format(name)}"
    if _has_multiple_arrays(evidence) and all(factors):
        return "is a multiple of the right one, by a factor that varies with the input"
    return None


def _estimate_factor(sample: Sample, base: Any) -> float | None:
    """Return k such that `actual - base` is k times `expected - base` in `sample`, or None."""
    actual, expected = sample.actual - base, sample.expected - base
    if compute_max_magnitude(expected) <= sample.tolerance:
        return None
    factor = float((np.vdot(actual, expected) / np.vdot(expected, expected)).real)
    return factor if sample.is_actual(base + factor * expected) else None


def _diagnose_wrong_offset(evidence: Evidence) -> str | None:
    """Return a message if all entries of each value in `evidence` are off by the same amount."""

    def is_shifted(sample: Sample, offset: Any) -> bool:
        return sample.is_close(sample.actual - offset, sample.expected)

    def compute_offset(sample: Sample) -> Any:
        return (sample.actual - sample.expected).mean()

    offset = float(compute_offset(evidence.example).real)
    if len(evidence.failed) > 1 and evidence.matches_all(lambda sample: is_shifted(sample, offset)):
        amount = f"{offset:+.4g}" if evidence.is_public else "the same amount"
        return f"Your result is shifted: every value is off by {amount}."
    if _has_multiple_arrays(evidence) and evidence.matches_all(
        lambda sample: is_shifted(sample, compute_offset(sample))
    ):
        return (
            "All the entries of a result are off by the same amount, which varies with the input."
        )
    return None


def _diagnose_missing_or_extra_term(evidence: Evidence) -> str | None:
    """Return a message if the values in `evidence` are wrong by one argument as a term."""
    for name, get_term in _iter_terms(evidence):
        for coefficient, phrase in _PHRASES_BY_COEFFICIENT.items():
            if evidence.matches_all(
                lambda sample: sample.is_actual(sample.expected + coefficient * get_term(sample))
            ):
                return f"Your result {phrase.format(name)}; the rest is right."
        if evidence.matches_all(
            lambda sample: sample.is_actual(get_term(sample) - sample.expected)
        ):
            return (
                f"You return the difference between `{name}` and the answer, not the answer itself."
            )
    return None


def _diagnose_wrong_order(evidence: Evidence) -> str | None:
    """Return a message if the arrays in `evidence` have the expected slices in another order."""
    expected = evidence.example.expected
    if expected.ndim not in (1, 2):
        return None
    for axis in reversed(range(expected.ndim)):
        if not evidence.matches_all(lambda sample: _is_permuted(sample, axis)):
            continue
        noun = pluralize_noun(get_slice_name(expected, axis))
        if evidence.matches_all(lambda sample: sample.is_expected(np.flip(sample.actual, axis))):
            return f"The {noun} are right but in reverse order."
        return f"The {noun} are right but in another order: some are swapped or sorted."
    return None


def _is_permuted(sample: Sample, axis: int) -> bool:
    """Return whether `sample`'s actual slices along `axis` are a permutation of the expected."""
    unmatched = list(np.moveaxis(sample.expected, axis, 0))
    for actual_slice in np.moveaxis(sample.actual, axis, 0):
        errors = np.abs(np.array(unmatched) - actual_slice).reshape(len(unmatched), -1).max(axis=1)
        if not errors.min() <= sample.tolerance:
            return False
        unmatched.pop(int(errors.argmin()))
    return True


def _diagnose_wrong_slices(evidence: Evidence) -> str | None:
    """Return a message if only certain slices of the arrays in `evidence` are wrong."""
    dimension_count = evidence.example.expected.ndim
    if dimension_count not in (1, 2) or len(evidence.failed) < 2:
        return None
    for axis in reversed(range(dimension_count)):
        if message := _describe_wrong_slices(evidence, axis):
            return message
    return None


def _describe_wrong_slices(evidence: Evidence, axis: int) -> str | None:
    """Return a message that names the wrong slices along `axis` in `evidence`, if they are few."""
    noun = get_slice_name(evidence.example.expected, axis)
    index_sets = [_find_wrong_indices(sample, axis) for sample in evidence.failed]
    lengths = [sample.expected.shape[axis] for sample in evidence.failed]
    if max(lengths) < 2:
        return None
    has_fixed_length = len(set(lengths)) == 1
    if not has_fixed_length and index_sets == [{length - 1} for length in lengths]:
        return f"Only the last {noun} is wrong. Does a loop or a slice stop one short?"
    indices = sorted(set().union(*index_sets))
    if len(indices) == 1 and (evidence.is_public or indices == [0]):
        is_negated = evidence.matches_all(
            lambda sample: sample.is_close(
                sample.actual.take(indices, axis), -sample.expected.take(indices, axis)
            )
        )
        fault = "has the wrong sign" if is_negated else "is wrong"
        return f"Only the {format_ordinal(indices[0])} {noun} (index {indices[0]}) {fault}."
    if evidence.is_public and has_fixed_length and len(indices) < lengths[0]:
        ordinals = join_words([format_ordinal(index) for index in indices])
        return f"The {ordinals} {pluralize_noun(noun)} are wrong; the rest is right."
    return None


def _find_wrong_indices(sample: Sample, axis: int) -> set[int]:
    """Return the indices along `axis` of the entries of `sample` that are out of tolerance."""
    wrong_mask = np.abs(sample.actual - sample.expected) > sample.tolerance
    return set(np.nonzero(wrong_mask)[axis].tolist())


def _diagnose_entrywise_function(evidence: Evidence) -> str | None:
    """Return a message if `evidence` has a common function of the expected values."""
    if len(evidence.failed) < 2:
        return None
    for name, function in _ENTRYWISE_FUNCTIONS.items():
        if evidence.matches_all(
            lambda sample: are_equivalent(
                sample.actual, np.asarray(function(sample.expected)), 1e-6, 1e-9
            )
        ):
            return f"You return the {name} of the right answer, not the answer itself."
    # The logarithm is tested through its inverse, as the expected value may underflow to 0.
    if evidence.matches_all(lambda sample: sample.is_expected(np.exp(sample.actual))):
        return "You return the logarithm of the right answer, not the answer itself."
    return None


def _diagnose_imprecision(evidence: Evidence) -> str | None:
    """Return a message if the values in `evidence` are all within a multiple of the tolerance."""

    def is_nearly_correct(sample: Sample) -> bool:
        error = compute_max_magnitude(sample.actual - sample.expected)
        return error <= IMPRECISE_TOLERANCE_FACTOR * sample.tolerance

    return IMPRECISE_MESSAGE if evidence.matches_all(is_nearly_correct) else None


def _iter_terms(evidence: Evidence) -> Iterator[tuple[str, _SampleFunction]]:
    """Yield the name and a getter of each argument in `evidence` with the answer's shape."""
    for index, name in enumerate(evidence.exercise.parameters):
        if evidence.matches_all(
            lambda sample: np.shape(sample.case.arguments[index]) == sample.expected.shape
        ):
            yield name, lambda sample: sample.case.arguments[index]


def _iter_bases(evidence: Evidence) -> Iterator[tuple[str, _SampleFunction]]:
    """Yield a grammatical subject and a getter for 0, and for each possible term in `evidence`.

    A sign or a factor may be wrong in the whole answer, or only in what it adds to an argument.
    """
    yield "Your result", lambda sample: 0.0
    for name, get_term in _iter_terms(evidence):
        yield f"What you add to or subtract from `{name}`", get_term


def _iter_quantities(evidence: Evidence) -> Iterator[tuple[str, _SampleFunction]]:
    """Yield the name and a getter of each scalar that can be derived from `evidence`'s inputs."""
    for index, name in enumerate(evidence.exercise.parameters):

        def get_argument(sample: Sample) -> Any:
            return sample.case.arguments[index]

        argument = get_argument(evidence.example)
        if isinstance(argument, int | float):
            yield f"`{name}`", lambda sample: np.float64(get_argument(sample))
        elif isinstance(argument, np.ndarray):
            yield f"`len({name})`", lambda sample: np.float64(len(get_argument(sample)))
            yield f"the norm of `{name}`", lambda sample: np.linalg.norm(get_argument(sample))
            yield f"the squared norm of `{name}`", lambda sample: np.sum(get_argument(sample) ** 2)


def _has_multiple_arrays(evidence: Evidence) -> bool:
    """Return whether several failed samples in `evidence` have more than one entry.

    A single number is always off by some factor and some offset.
    """
    return sum(sample.expected.size > 1 for sample in evidence.failed) > 1


NOT_FINITE_RULE = DiagnosisRule("not-finite", _diagnose_not_finite)
_CONSTANT_RULE = DiagnosisRule("constant-answer", _diagnose_constant, is_conclusive=True)
_ROUNDING_RULE = DiagnosisRule("rounded", _diagnose_rounding, is_conclusive=True)
_SIGN_RULE = DiagnosisRule("wrong-sign", _diagnose_wrong_sign)
_ENTRYWISE_FUNCTION_RULE = DiagnosisRule("entrywise-function", _diagnose_entrywise_function)
# These also apply to a part that has more than one correct value: they relate it to one of those.
NON_UNIQUE_ENTRY_RULES = [_CONSTANT_RULE, _ROUNDING_RULE, _SIGN_RULE, _ENTRYWISE_FUNCTION_RULE]
ENTRY_RULES = [
    _CONSTANT_RULE,
    DiagnosisRule("conjugated", _diagnose_conjugate),
    _ROUNDING_RULE,
    _SIGN_RULE,
    DiagnosisRule("term-missing-or-extra", _diagnose_missing_or_extra_term),
    DiagnosisRule("wrong-order", _diagnose_wrong_order),
    _ENTRYWISE_FUNCTION_RULE,
    DiagnosisRule("imprecise", _diagnose_imprecision),
    DiagnosisRule("wrong-factor", _diagnose_wrong_factor),
    DiagnosisRule("lines-off", _diagnose_wrong_slices),
    DiagnosisRule("wrong-offset", _diagnose_wrong_offset),
]
