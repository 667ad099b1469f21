"""Feedback for a malformed or wrong answer to a question."""

from typing import Any

from grader.engine.diagnosis.feedback import Feedback
from grader.engine.diagnosis.formatting import describe_type, format_value, join_words
from grader.engine.diagnosis.mathematics_feedback import explain_wrong_mathematics
from grader.engine.diagnosis.violations import diagnose_check_failure
from grader.engine.judge.answers import describe_answer_format, parse_answer
from grader.engine.judge.questions import matches_answer
from grader.engine.judge.verdicts import MalformedAnswer, WrongAnswer, WrongShapeAnswer
from grader.model.exercises import AnswerKey, Question


def explain_answer(
    question: Question, reason: MalformedAnswer | WrongShapeAnswer | WrongAnswer
) -> Feedback:
    """Return the feedback for an answer to `question` that is incorrect for `reason`."""
    if isinstance(reason, MalformedAnswer):
        return _explain_malformed_answer(question, reason)
    if isinstance(reason, WrongShapeAnswer):
        return _explain_wrong_shape(question, reason.answer)
    assert question.key
    if question.options:
        return _explain_wrong_choice(question.key, reason.answer)
    return _explain_wrong_value(question, reason)


def _explain_malformed_answer(question: Question, reason: MalformedAnswer) -> Feedback:
    """Return feedback that says what is unreadable in `reason`, or the format of `question`."""
    answer_format = describe_answer_format(question)
    if question.options:
        answer_format += f", from {join_words(question.options)}"
    advice = reason.message or f"Give {answer_format}."
    text = f"{format_value(reason.value)} cannot be read as an answer. {advice}"
    return Feedback(text, "malformed-answer")


def _explain_wrong_shape(question: Question, answer: Any) -> Feedback:
    """Return the feedback for the array `answer`, whose shape does not suit `question`.

    It is shown before the deadline, so it must not depend on the entries.
    """
    description = "one formula" if question.variables and not answer.ndim else describe_type(answer)
    text = f"Your answer is {description}. Give {describe_answer_format(question)}."
    if fraction := question.partial_credit.form:
        text += f" In another shape, even the right numbers earn only {fraction:.0%}."
    return Feedback(text, "malformed-answer")


def _explain_wrong_choice(key: AnswerKey, letters: list[str]) -> Feedback:
    """Return the explanation in `key` of each wrong option among the chosen `letters`."""
    chosen = [(option[0], reason) for option, reason in key.wrong_answers if option[0] in letters]
    if not chosen:
        text = "What you chose is right, but you have not chosen all that is right."
        return Feedback(text, "incomplete-choice")
    text = "\n".join(f"Not ({letter}): {reason}" for letter, reason in chosen)
    first_letter = chosen[0][0]
    return Feedback(text, mistake=f"chose-{key.original_letters.get(first_letter, first_letter)}")


def _explain_wrong_value(question: Question, reason: WrongAnswer) -> Feedback:
    """Return the explanations of `question` that match the answer in `reason`, or a general one."""
    assert question.key
    matches = [
        (number, explanation)
        for number, (wrong_answer, explanation) in enumerate(question.key.wrong_answers, 1)
        if matches_answer(question, reason.answer, parse_answer(question, wrong_answer))
    ]
    if matches:
        text = "\n".join(explanation for _, explanation in matches)
        return Feedback(text, mistake=f"wrong-answer-{matches[0][0]}")
    if reason.failed_check:
        finding = diagnose_check_failure(reason.failed_check, is_public=True)
        return Feedback(finding.message, finding.id)
    if question.kind.is_mathematical:
        return explain_wrong_mathematics(question, reason)
    text = f"({', '.join(reason.answer)}) is not the right shape."
    return Feedback(text, behavior_digest=format_value(reason.answer))
