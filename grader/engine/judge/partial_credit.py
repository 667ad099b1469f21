"""The score of a code answer that fails some cases."""

from enum import Enum, auto
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from grader.engine.judge.comparison import extract_parts, judge_parts
from grader.engine.judge.evaluation import CaseCredits, Evaluation
from grader.engine.judge.known_mistakes import has_mutated_arguments
from grader.engine.judge.output_transforms import OutputTransform, generate_transforms
from grader.engine.judge.values import to_array
from grader.model.exercises import CodeExercise, KnownMistake
from grader.model.results import ExerciseResult, Status

_MAX_GUESS_COUNT = 50
_MAX_TRANSFORM_COUNT = 20  # of those that are tried on every case


class CreditBasis(Enum):
    PASSED_CASES = auto()
    FORM = auto()  # correct values in the wrong form, or with a mutated argument
    KNOWN_MISTAKE = auto()


class Credit(NamedTuple):
    """A score, and the rule that gives it."""

    score: float
    basis: CreditBasis
    fraction: float = 1.0  # of the points that the rule applies to
    transform: OutputTransform | None = None  # one that corrects the form, whichever rule wins


class SlipCredit(NamedTuple):
    """The status and score of an answer that one or two small edits make correct."""

    status: Status
    score: float
    fraction: float


def compute_credit(evaluation: Evaluation, mistake: KnownMistake | None) -> Credit:
    """Return the highest credit that any rule gives `evaluation`, which matches `mistake`, if any.

    A trivial answer earns only the cases that it passes, or a mistake's explicit credit.
    """
    exercise = evaluation.exercise
    fractions = exercise.partial_credit
    candidates = [Credit(_compute_strict_score(evaluation), CreditBasis.PASSED_CASES)]
    transform = None
    if mistake and mistake.credit is not None:
        fraction = mistake.credit
        if evaluation.mutated_parameters and not has_mutated_arguments(mistake):
            fraction *= fractions.form
        candidates.append(_create_mistake_credit(exercise, fraction))
    if not evaluation.is_trivial:
        score, transform = _compute_form_score(evaluation)
        candidates.append(Credit(score, CreditBasis.FORM, fractions.form))
        if mistake and mistake.credit is None:
            candidates.append(_create_mistake_credit(exercise, fractions.slip))
    best = max(candidates, key=lambda credit: credit.score)  # The first wins a tie.
    return best._replace(transform=transform)


def compute_slip_credit(
    exercise: CodeExercise, result: ExerciseResult, is_single_edit: bool
) -> SlipCredit | None:
    """Return the credit for an answer to `exercise` that a confirmed repair makes correct.

    The repair has one edit if `is_single_edit`, and otherwise two. Return None unless the credit
    exceeds the score in `result`.
    """
    fraction = exercise.partial_credit.slip ** (1 if is_single_edit else 2)
    score = round(fraction * exercise.points, 4)
    if score <= (result.score or 0):
        return None
    status = Status.LIMIT if result.status is Status.LIMIT else Status.PARTIAL
    return SlipCredit(status, score, fraction)


def _create_mistake_credit(exercise: CodeExercise, fraction: float) -> Credit:
    return Credit(round(fraction * exercise.points, 4), CreditBasis.KNOWN_MISTAKE, fraction)


def _compute_strict_score(evaluation: Evaluation) -> float:
    """Return the score of `evaluation` for the parts that pass their cases as they are."""
    credits = []
    for verdict, result in zip(evaluation.verdicts, evaluation.results, strict=True):
        full_credit = 0.0 if result.mutated_arguments else 1.0
        credits.append([full_credit * is_correct for is_correct in verdict.part_correctness])
    return evaluation.compute_score(credits)


def _compute_form_score(evaluation: Evaluation) -> tuple[float, OutputTransform | None]:
    """Return the score of `evaluation` with form credit, and the transform it needs, if any."""
    exercise, case, result = evaluation.exercise, evaluation.example_case, evaluation.example_result
    verdict = evaluation.verdicts[evaluation.example_index]
    base_score = evaluation.compute_score(_compute_form_credits(evaluation, None))
    has_wrong_value = case.reference_values and not result.failure and not verdict.is_correct
    if not has_wrong_value or verdict.has_randomness_fault:
        return base_score, None
    best_score, best_transform = base_score, None
    for transform in islice(generate_transforms(exercise, case, result), _MAX_TRANSFORM_COUNT):
        score = evaluation.compute_score(_compute_form_credits(evaluation, transform))
        if score > best_score:
            best_score, best_transform = score, transform
    return best_score, best_transform


def _compute_form_credits(evaluation: Evaluation, transform: OutputTransform | None) -> CaseCredits:
    """Return the credit of each part on each case of `evaluation`.

    A part earns the `form` fraction if it is correct only after `transform`, or if it is correct
    but the call mutated an argument.
    """
    exercise = evaluation.exercise
    form_fraction = exercise.partial_credit.form
    credits = []
    for case, result, verdict in zip(
        evaluation.cases, evaluation.results, evaluation.verdicts, strict=True
    ):
        transformed_verdict = verdict
        if transform and case.reference_values and not result.failure and not verdict.is_correct:
            transformed_verdict = judge_parts(exercise, case, transform.apply(case, result))
        full_credit = form_fraction if result.mutated_arguments else 1.0
        pairs = zip(verdict.part_correctness, transformed_verdict.part_correctness, strict=True)
        credits.append(
            [
                full_credit if is_correct else form_fraction * is_correctable
                for is_correct, is_correctable in pairs
            ]
        )
    return credits


def has_multiple_guesses(evaluation: Evaluation) -> bool:
    """Return whether the answer in `evaluation` gives several guesses, one of which is correct.

    Such an answer gets no slip credit, although one edit would make it correct.
    """
    exercise, case = evaluation.exercise, evaluation.example_case
    if not case.reference_values:
        return False
    values = extract_parts(exercise, evaluation.example_result)
    correctness = evaluation.verdicts[evaluation.example_index].part_correctness
    for index, value in enumerate(values):
        if correctness[index] or not _is_guess_list(value):
            continue
        for guess in value:
            guessed_values = [*values[:index], guess, *values[index + 1 :]]
            if judge_parts(exercise, case, guessed_values).part_correctness[index]:
                # A varying length means, say, a row per input, of which one happens to be correct.
                return _has_constant_length(evaluation, index, len(value))
    return False


def _is_guess_list(value: Any) -> bool:
    """Return whether `value` is a short sequence of items with one type and shape."""
    is_array_stack = isinstance(value, np.ndarray) and value.ndim > 1
    if not is_array_stack and not isinstance(value, list | tuple):
        return False
    if not 1 < len(value) <= _MAX_GUESS_COUNT:
        return False
    return len({(type(item), np.shape(to_array(item))) for item in value}) == 1


def _has_constant_length(evaluation: Evaluation, part_index: int, length: int) -> bool:
    """Return whether part `part_index` has `length` items in every successful call."""
    return all(
        _get_length(extract_parts(evaluation.exercise, result)[part_index]) == length
        for result in evaluation.results
        if not result.failure
    )


def _get_length(value: object) -> int | None:
    """Return the length of the list, tuple or array `value`, or None if it has none."""
    if isinstance(value, list | tuple):
        return len(value)
    shape = getattr(value, "shape", ())
    return shape[0] if shape else None
