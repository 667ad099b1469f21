"""Judge the answer to a question, which a student assigns to a variable or types on a page."""

import json
from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from grader.engine.harness.protocol import Stage
from grader.engine.judge.answers import has_required_shape, parse_answer
from grader.engine.judge.checks import EXPECTED_PARAMETER, BrokenCheckError, run_check
from grader.engine.judge.context import JudgeContext
from grader.engine.judge.equivalence import is_equivalent
from grader.engine.judge.exercise_judge import ExerciseJudge
from grader.engine.judge.replies import parse_call_results
from grader.engine.judge.verdicts import (
    BrokenCheck,
    MalformedAnswer,
    Outcome,
    Verdict,
    WrongAnswer,
    WrongShapeAnswer,
)
from grader.engine.mathematics.arrays import NodeArray
from grader.engine.mathematics.evaluation import evaluate_formula
from grader.engine.mathematics.reading import (
    MAX_SHORT_DIGIT_COUNT,
    evaluate_constants,
    serialize_answer,
)
from grader.engine.mathematics.syntax import NodeKind, NotationError
from grader.model.exercises import Equivalence, Question
from grader.model.results import ExerciseResult, Status

ANSWER_PARAMETER = "answer"  # of a question's check
_MAX_CACHED_REPLY_BYTES = 2000
_MAX_CHECKED_DIGIT_COUNT = 4  # of an exact decimal, if no key is there to compare it with
_MIN_COMPUTED_DIGIT_COUNT = 13  # a Python float with fewer digits was typed


class QuestionJudge(ExerciseJudge[Question]):
    def __init__(self, exercise: Question, missing_packages: Collection[str]) -> None:
        super().__init__(exercise, missing_packages)
        self._judge_reply_cached = lru_cache(maxsize=256)(self._judge_reply)

    def judge(self, context: JudgeContext) -> Verdict:
        reply = context.log.get_reply(Stage.PRACTICE, self.exercise.id)
        if reply:
            is_cacheable = len(reply) < _MAX_CACHED_REPLY_BYTES
            verdict = self._judge_reply_cached(reply) if is_cacheable else self._judge_reply(reply)
            return verdict or self._judge_missing_answer(context)
        if termination := context.log.terminations.get((self.exercise.id, 0)):
            return Verdict(Status.LIMIT, 0.0, termination)
        return self._judge_missing_answer(context)

    def _judge_reply(self, reply: bytes) -> Verdict | None:
        """Return the verdict on the value in `reply`, or None if it is malformed or holds None."""
        results = parse_call_results(reply, 1)
        if not results or results[0].value is None:
            return None
        return judge_question(self.exercise, results[0].value)


def judge_question(question: Question, value: Any) -> Verdict:
    """Return the verdict on `value` as the answer to `question`. No student's code is run."""
    try:
        answer = parse_answer(question, value)
    except NotationError as error:
        return Verdict(Status.ERROR, 0.0, MalformedAnswer(value, str(error)))
    try:
        verdict = _judge_answer(question, answer)
    except BrokenCheckError as error:
        verdict = Verdict(Status.NOT_GRADED, None, BrokenCheck(str(error)))
    data = serialize_answer(answer) if question.kind.is_mathematical else answer
    return replace(verdict, answer=json.dumps(data))


def _judge_answer(question: Question, answer: Any) -> Verdict:
    """Return the verdict on the parsed `answer` to `question`."""
    if not has_required_shape(question, answer):
        return Verdict(Status.ERROR, _score_wrong_shape(question, answer), WrongShapeAnswer(answer))
    if question.key is None:
        return Verdict(Status.CORRECT, question.points, Outcome.UNCHECKED)
    if fault := _find_fault(question, answer):
        return Verdict(Status.WRONG, 0.0, fault)
    return Verdict(Status.CORRECT, question.points, Outcome.CORRECT)


def _find_fault(question: Question, answer: Any) -> WrongAnswer | None:
    """Return why the parsed `answer`, which has the shape of `question`, is wrong, or None."""
    key = question.key
    assert key
    expected = parse_answer(question, key.answer)
    is_compared = question.equivalence or not key.checks
    if is_compared and not matches_answer(question, answer, expected):
        return WrongAnswer(answer)
    for check in key.checks:
        values = {ANSWER_PARAMETER: answer, EXPECTED_PARAMETER: expected}
        arguments = {name: _convert_for_check(question, item) for name, item in values.items()}
        with np.errstate(all="ignore"):
            failure = run_check(check, arguments)
        if failure:
            return WrongAnswer(answer, failure)
    max_digit_count = MAX_SHORT_DIGIT_COUNT if is_compared else _MAX_CHECKED_DIGIT_COUNT
    if question.is_exact and _has_rounded_decimal(answer, expected, max_digit_count):
        return WrongAnswer(answer, is_rounded=True)
    return None


def _has_rounded_decimal(answer: NodeArray, expected: NodeArray, max_digit_count: int) -> bool:
    """Return whether a decimal over `max_digit_count` is typed in `answer`, and not `expected`."""
    key_texts = {node.text for entry in expected.flat for node in entry.iter_nodes()}
    return any(
        node.kind is NodeKind.NUMBER or node.significant_digit_count < _MIN_COMPUTED_DIGIT_COUNT
        for entry in answer.flat
        for node in entry.iter_nodes()
        if node.significant_digit_count > max_digit_count and node.text not in key_texts
    )


def _convert_for_check(question: Question, answer: NodeArray) -> Any:
    """Return `answer` as a number or an array, or as a function of the variables of `question`."""
    if not question.variables:
        return evaluate_constants(answer)[()]
    return partial(_evaluate_at_point, answer, [variable.name for variable in question.variables])


def _evaluate_at_point(answer: NodeArray, names: list[str], *args: float, **kwargs: float) -> Any:
    """Return the value of `answer` where the variables `names` have the given values, or NaN."""
    arguments = dict(zip(names, args, strict=False)) | kwargs
    point = {name: np.array([arguments[name]], float) for name in names}
    estimates = [evaluate_formula(entry, point) for entry in answer.flat]
    values = [np.where(np.isinf(error), np.nan, value).item() for value, error in estimates]
    return np.reshape(values, answer.shape)[()]


def _score_wrong_shape(question: Question, answer: NodeArray) -> float:
    """Return the form credit if `answer` reshaped or transposed is right for `question`, or 0."""
    if question.key is None:
        return 0.0
    candidates = [answer.T]
    if question.equivalence is not Equivalence.BASIS and answer.size == np.prod(question.shape):
        candidates.append(answer.reshape(question.shape))
    for candidate in candidates:
        if has_required_shape(question, candidate) and not _find_fault(question, candidate):
            return round(question.partial_credit.form * question.points, 4)
    return 0.0


def matches_answer(question: Question, answer: Any, expected: Any) -> bool:
    """Return whether the parsed `answer` and `expected` are the same answer to `question`."""
    assert question.key
    if question.kind.is_mathematical:
        return is_equivalent(question, answer, expected)
    if question.key.is_case_sensitive:
        return bool(answer == expected)
    return str(answer).lower() == str(expected).lower()


def matches_value(question: Question, value: Any, expected_value: Any) -> bool:
    """Return `matches_answer` for the unparsed `value` and `expected_value`; False if malformed."""
    try:
        answer, expected = parse_answer(question, value), parse_answer(question, expected_value)
    except NotationError:
        return False
    return matches_answer(question, answer, expected)


def has_answer(question: Question, result: ExerciseResult, staff_answer: Any) -> bool:
    """Return whether the answer to `question` in `result` matches `staff_answer`."""
    if not result.answer or not question.key:
        return False
    return matches_value(question, json.loads(result.answer), staff_answer)
