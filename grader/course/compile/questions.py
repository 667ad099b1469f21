"""Compile one question, with its key and wrong answers normalized like a student's answer."""

import re
from dataclasses import replace
from string import ascii_lowercase
from typing import Any

from grader.course.compile.context import get_common_fields
from grader.course.compile.mathematics import check_key, compile_question_checks, compile_variables
from grader.course.loader import AssignmentFiles, ExerciseFile
from grader.course.parameters import find_placeholders
from grader.course.specs import QuestionSpec
from grader.engine.judge.answers import describe_answer_format, get_notation, parse_answer
from grader.engine.judge.questions import judge_question
from grader.engine.mathematics.exact import recover_exact_entries
from grader.engine.mathematics.reading import read_answer, serialize_answer
from grader.engine.mathematics.syntax import NotationError
from grader.errors import SpecError
from grader.model.exercises import AnswerKey, Equivalence, Question, QuestionKind
from grader.model.results import Status
from grader.util.yaml_file import KeyPath

_SINGLE_LETTER = re.compile(r"(?<![^\W\d_])[A-Za-z](?![^\W\d_])")


def compile_question(source: ExerciseFile[QuestionSpec], files: AssignmentFiles) -> Question:
    """Compile `source` for the version in `files`. Raise SpecError if it is invalid."""
    spec = source.spec
    _check_options(source)
    letters = list(spec.options)
    order = files.version.option_orders.get(source.id, letters)
    displayed_letters = dict(zip(order, letters, strict=True))  # by the spec's letter
    question = Question(
        **get_common_fields(source),
        kind=spec.question,
        options=letters,
        key=None,
        shape=[],
        partial_credit=files.get_partial_credit(spec.credit),
        statement=spec.statement,
        option_texts={displayed_letters[letter]: spec.options[letter].text for letter in order},
        variables=compile_variables(source),
        equivalence=spec.equivalence,
        is_exact=spec.is_exact,
    )
    if spec.question.is_mathematical:
        question = replace(question, shape=_find_shape(source, question))
    answer = _normalize_answer(source, question, spec.answer, ("answer",))
    if letters:
        raw_answer = files.raw_exercise_files[source.id].data["answer"]
        _check_option_explanations(source, answer, any(find_placeholders(raw_answer)))
        wrong_answers: list[list[Any]] = sorted(
            [[displayed_letters[letter]], " ".join(option.explanation.split())]
            for letter, option in spec.options.items()
            if letter not in answer
        )
        answer = sorted(displayed_letters[letter] for letter in answer)
    else:
        wrong_answers = [
            [
                _normalize_answer(source, question, entry.answer, ("wrong", index)),
                " ".join(entry.explanation.split()),
            ]
            for index, entry in enumerate(spec.wrong_answers)
        ]
    key = AnswerKey(
        answer=answer,
        explanation=" ".join(spec.explanation.split()),
        tolerance=spec.tolerance,
        wrong_answers=wrong_answers,
        is_case_sensitive=spec.question is QuestionKind.SHAPE and _is_case_sensitive(spec, answer),
        original_letters=dict(zip(letters, order, strict=True)) if order != letters else {},
        version_parameters=files.get_parameters(source.id),
        checks=compile_question_checks(source, files),
    )
    question = replace(question, key=key)
    if spec.question.is_mathematical:
        check_key(source, question)
    if not letters:
        _check_wrong_answers(source, question)
    return question


def _check_options(question: ExerciseFile[QuestionSpec]) -> None:
    """Raise SpecError unless `question` has well-named `options` exactly if it is a choice."""
    spec = question.spec
    option_count = len(spec.options)
    is_choice = spec.question in (QuestionKind.CHOICE, QuestionKind.CHOICES)
    if is_choice and (option_count < 2 or "".join(spec.options) != ascii_lowercase[:option_count]):
        message = "Give two or more `options`, named a, b, c in order."
        raise question.file.create_error(("options",), message)
    if spec.options and (spec.wrong_answers or not is_choice):
        message = "`options` go with a choice, and `wrong` with other questions."
        raise question.file.create_error(("options",), message)


def _check_option_explanations(
    question: ExerciseFile[QuestionSpec], correct_letters: list[str], does_key_vary: bool
) -> None:
    """Raise SpecError unless just the options of `question` outside `correct_letters` have `why`.

    If `does_key_vary`, a correct option may have one too, as it may be wrong in another version.
    """
    for letter, option in question.spec.options.items():
        if letter not in correct_letters and not option.explanation:
            message = f"Option {letter} is wrong, so add a `why` for it."
            raise question.file.create_error(("options", letter), message)
        if letter in correct_letters and option.explanation and not does_key_vary:
            message = f"Option {letter} is right, so remove its `why`."
            raise question.file.create_error(("options", letter), message)


def _find_shape(source: ExerciseFile[QuestionSpec], question: Question) -> list[int]:
    """Return the shape that the key in `source` gives `question`. Raise SpecError if it has none.

    Spaces in a formula multiply, unless the key is text that starts with a square bracket.
    """
    if question.kind is QuestionKind.NUMBER:
        return []
    answer, notation = source.spec.answer, get_notation(question)
    if not question.variables or str(answer).startswith("["):
        notation = notation._replace(shape=None)
    try:
        shape = read_answer(answer, notation).shape
    except NotationError as error:
        raise _create_answer_error(source, question, ("answer",), error) from None
    return list(shape[1:] if question.equivalence is Equivalence.BASIS else shape)


def _normalize_answer(
    source: ExerciseFile[QuestionSpec], question: Question, value: Any, key_path: KeyPath
) -> Any:
    """Return `value` normalized for `question`. Raise SpecError at `key_path` if it is invalid."""
    try:
        answer = parse_answer(question, value)
        if question.kind.is_mathematical:
            answer = serialize_answer(recover_exact_entries(answer, question.is_exact))
            parse_answer(question, answer)  # the canonical text may exceed a limit
    except NotationError as error:
        raise _create_answer_error(source, question, key_path, error) from None
    return answer


def _create_answer_error(
    source: ExerciseFile[QuestionSpec], question: Question, key_path: KeyPath, error: NotationError
) -> SpecError:
    """Return the error for the answer to `question` at `key_path` of `source`."""
    advice = str(error) or f"Give {describe_answer_format(question)}."
    return source.file.create_error(key_path, f"This is not an answer to this question. {advice}")


def _check_wrong_answers(source: ExerciseFile[QuestionSpec], question: Question) -> None:
    """Raise SpecError if `question`, compiled from `source`, accepts one of its wrong answers."""
    assert question.key
    for index, (answer, _) in enumerate(question.key.wrong_answers):
        if judge_question(question, answer).status is Status.CORRECT:
            message = "This wrong answer equals the right one. Change or remove it."
            raise source.file.create_error(("wrong", index), message)


def _is_case_sensitive(spec: QuestionSpec, shape: list[str]) -> bool:
    """Return whether `spec` uses a size in the correct `shape` in both cases, such as n and N.

    If it mentions only n, a student's N can mean nothing else.
    """
    text = " ".join([spec.statement, *shape, *(str(entry.answer) for entry in spec.wrong_answers)])
    letters = set(_SINGLE_LETTER.findall(text))
    return any(size.isalpha() and size.swapcase() in letters for size in shape)
