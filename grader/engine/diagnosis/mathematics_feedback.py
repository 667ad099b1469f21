"""Say what is wrong with a number, an array or a formula that matches no listed wrong answer."""

import hashlib
from dataclasses import replace
from typing import Any

import numpy as np

from grader.engine.diagnosis.feedback import Feedback
from grader.engine.diagnosis.formatting import format_value, join_words
from grader.engine.judge.answers import parse_answer
from grader.engine.judge.equivalence import (
    compute_projector,
    compute_rank,
    find_rows_outside_span,
    is_equivalent,
)
from grader.engine.judge.formulas import FormulaComparer, FormulaMatch
from grader.engine.judge.verdicts import WrongAnswer
from grader.engine.mathematics.arrays import NodeArray
from grader.engine.mathematics.formatting import format_array_text
from grader.engine.mathematics.reading import evaluate_constants, serialize_answer
from grader.engine.mathematics.syntax import NodeKind, NotationError, create_operation
from grader.model.exercises import Equivalence, Question
from grader.util.text import sanitize_line

_ROUNDED_TOLERANCE = 0.012  # relative; it admits 0.33 for 1/3
_DIGEST_POINT_COUNT = 4
_DIGEST_DECIMAL_COUNT = 5
_MAX_LISTED_ENTRY_COUNT = 4


def explain_wrong_mathematics(question: Question, reason: WrongAnswer) -> Feedback:
    """Return the feedback for the answer in `reason`, which has the shape of `question`."""
    assert question.key
    answer, expected = reason.answer, parse_answer(question, question.key.answer)
    if reason.is_rounded or (question.is_exact and _is_rounded(question, answer, expected)):
        text = "This is close, but an exact answer is needed. Use fractions and roots."
        return Feedback(text, "not-exact")
    if question.equivalence is Equivalence.BASIS:
        return _explain_wrong_basis(question, *map(evaluate_constants, (answer, expected)))
    samples = _compute_samples(question, answer, expected)
    if question.equivalence is Equivalence.SCALE and not samples.any():
        return Feedback("The zero vector has no direction. Give a nonzero one.", "zero-vector")
    text = _describe_difference(question, answer, expected)
    return Feedback(text, behavior_digest=_compute_digest(question, samples))


def _format_answer(answer: NodeArray) -> str:
    """Return `answer` as text: as a Python value if it holds only decimal numbers."""
    data = np.array(serialize_answer(answer), object)
    if all(isinstance(entry, float) for entry in data.flat):
        return format_value(data.astype(float))
    return f"`{sanitize_line(format_array_text(answer))}`"


def _is_rounded(question: Question, answer: NodeArray, expected: NodeArray) -> bool:
    """Return whether `answer` has a decimal, and is close to `expected` for `question`."""
    assert question.key
    nodes = (node for entry in answer.flat for node in entry.iter_nodes())
    if not any(node.significant_digit_count for node in nodes):
        return False
    tolerance = _ROUNDED_TOLERANCE
    if not question.variables and question.equivalence not in (
        Equivalence.SCALE,
        Equivalence.BASIS,
    ):
        tolerance *= float(np.abs(evaluate_constants(expected)).max())
    inexact = replace(question, is_exact=False, key=question.key._replace(tolerance=tolerance))
    return is_equivalent(inexact, answer, expected)


def _explain_wrong_basis(question: Question, rows: Any, expected_rows: Any) -> Feedback:
    """Return the first reason why `rows` are not a basis of the span of `expected_rows`."""
    if not rows.any(axis=1).all():
        text = "A set with the zero vector is linearly dependent, so it is not a basis."
        return Feedback(text, "zero-vector")
    sentences = []
    is_dependent = compute_rank(question, rows) < len(rows)
    if is_dependent:
        sentences.append("Your vectors are linearly dependent, so they are not a basis.")
    if indices := find_rows_outside_span(question, rows, expected_rows):
        numbers = join_words([str(index + 1) for index in indices[:_MAX_LISTED_ENTRY_COUNT]])
        subject = f"vectors {numbers} are" if indices[1:] else f"vector {numbers} is"
        sentences.append(f"Your {subject if len(rows) > 1 else 'vector is'} not in the space.")
    if is_dependent:
        return Feedback(" ".join(sentences), "dependent-vectors")
    if indices:
        digest = _hash_values(compute_projector(question, rows))
        return Feedback(sentences[0], "outside-the-space", behavior_digest=digest)
    text = "What you give is independent and in the space, but is too few vectors to span it."
    return Feedback(text, "too-few-vectors")


def _describe_difference(question: Question, answer: NodeArray, expected: NodeArray) -> str:
    """Return what can be said of `answer`, which is not `expected`, without giving that away."""
    try:
        negated = [create_operation(NodeKind.NEGATE, entry) for entry in answer.flat]
        if is_equivalent(question, np.array(negated, object).reshape(answer.shape), expected):
            return "Check your signs."
    except NotationError:  # an entry is at the limit of size
        pass
    is_signed_vector = question.equivalence is Equivalence.SIGN and answer.ndim
    scale_question = replace(question, equivalence=Equivalence.SCALE)
    if is_signed_vector and is_equivalent(scale_question, answer, expected):
        return "This has the right direction, but not the right length."
    if question.variables and not question.equivalence:
        return _describe_wrong_formulas(question, answer, expected)
    suffix = {Equivalence.SCALE: ", at any scale", Equivalence.ORDER: ", in any order"}
    ending = suffix.get(question.equivalence, "") if question.equivalence else ""
    return f"{_format_answer(answer)} is not right{ending}."


def _describe_wrong_formulas(question: Question, answer: NodeArray, expected: NodeArray) -> str:
    """Return which entries of `answer` differ from `expected`, or where one cannot be evaluated."""
    comparer = FormulaComparer(question, list(expected.flat))
    matches = {
        i: comparer.compare(answer.item(i), expected.item(i)) for i in np.ndindex(answer.shape)
    }
    faults = {index: match for index, match in matches.items() if match is not FormulaMatch.EQUAL}
    sentences = []
    for index, match in list(faults.items())[:_MAX_LISTED_ENTRY_COUNT]:
        subject = _describe_entry(index)
        if match is FormulaMatch.UNDEFINED:
            point = comparer.find_undefined_point(answer.item(index), expected.item(index))
            location = ", ".join(f"{name} = {value:.4g}" for name, value in point.items())
            sentences.append(f"{subject} is not defined at {location}, and the right one is.")
        elif match is FormulaMatch.INACCURATE:
            sentences.append(f"{subject} divides by zero, overflows or cancels to round-off.")
        else:
            sentences.append(f"{subject} is not right.")
    if len(faults) > _MAX_LISTED_ENTRY_COUNT:
        sentences.append(f"In all, {len(faults)} of the {answer.size} entries are wrong.")
    return " ".join(sentences)


def _describe_entry(index: tuple[int, ...]) -> str:
    numbers = [str(position + 1) for position in index]
    if len(numbers) > 1:
        return f"Entry ({', '.join(numbers)})"
    return f"Entry {numbers[0]}" if numbers else "Your formula"


def _compute_samples(question: Question, answer: NodeArray, expected: NodeArray) -> Any:
    """Return the values of `answer`. Formulas have a last axis, for a few fixed points."""
    if not question.variables:
        return evaluate_constants(answer)
    comparer = FormulaComparer(question, list(expected.flat))
    is_usable, _ = comparer.find_usable_points(expected.flat[0])
    indices = np.flatnonzero(is_usable)
    indices = indices[:: max(len(indices) // (2 * _DIGEST_POINT_COUNT), 1)][:_DIGEST_POINT_COUNT]
    values = [comparer.evaluate(entry).value[indices] for entry in answer.flat]
    return np.nan_to_num(np.reshape(values, (*answer.shape, -1)), nan=1.0)


def _compute_digest(question: Question, samples: Any) -> str:
    """Return text that is equal for the `samples` of answers that are equal for `question`."""
    if not (question.variables or question.equivalence):
        return format_value(samples)
    magnitudes = np.abs(samples)
    largest = magnitudes.max() or 1.0
    samples = samples / largest if largest > 1e-300 else samples
    pivot = samples.flat[(magnitudes > 0.999 * largest).argmax()] or 1.0
    if question.equivalence is Equivalence.SCALE:
        return _hash_values(samples / pivot)
    if question.equivalence is Equivalence.SIGN and (pivot.real or pivot.imag) < 0:
        samples = -samples
    rows = samples if question.equivalence is Equivalence.ORDER else [samples]
    return f"{largest:.5g} {' '.join(sorted(map(_hash_values, rows)))}"


def _hash_values(values: Any) -> str:
    """Return a short hash of `values`, which are at most about 1, that ignores round-off."""
    rounded = np.round(np.asarray(values, complex), _DIGEST_DECIMAL_COUNT) + 0j
    return hashlib.sha256(rounded.tobytes()).hexdigest()[:8]
