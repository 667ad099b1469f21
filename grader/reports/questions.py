"""A question and a student's answer to it, as a page shows them."""

import json
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup, escape

from grader.engine.diagnosis.formatting import format_value
from grader.engine.judge.answers import get_notation, parse_answer
from grader.engine.mathematics.exact import recover_exact_entries, simplify_entries
from grader.engine.mathematics.formatting import format_array_tex
from grader.errors import SpecError
from grader.model.assignment import Assignment
from grader.model.exercises import Question, QuestionKind
from grader.model.results import AnswerReceipt, ExerciseResult
from grader.util.markdown import render_inline_markdown, render_markdown
from grader.util.templates import render_plain_text
from grader.util.text import sanitize_line

_MAX_ANSWER_LENGTH = 1000


class RenderedQuestion(NamedTuple):
    statement: Markup
    options: dict[str, Markup]  # by letter
    key: Markup  # with its explanation; for a manually graded exercise, the model answer


def number_exercises(assignment: Assignment) -> dict[str, int]:
    """Return each exercise's number in the handout, by id. A code review shares its code's."""
    reviews = assignment.code_reviews
    numbered_ids = [
        exercise_id for exercise_id in assignment.exercises_by_id if exercise_id not in reviews
    ]
    numbers = {exercise_id: number for number, exercise_id in enumerate(numbered_ids, 1)}
    for review_id, review in reviews.items():
        numbers[review_id] = numbers[review.code_exercise_id]
    return numbers


def render_question(version: Assignment, exercise_id: str) -> RenderedQuestion | None:
    """Return exercise `exercise_id` of `version` as HTML; None for code, which pages omit."""
    if exercise := version.manual_exercises.get(exercise_id):
        statement = exercise.statement if exercise_id in version.free_text_exercises else ""
        key_text = f"A model answer:\n\n{exercise.model_answer}" if exercise.model_answer else ""
        return RenderedQuestion(render_statement(statement), {}, render_statement(key_text))
    question = version.questions.get(exercise_id)
    if not question:
        return None
    options = {
        letter: render_statement(text, inline=True)
        for letter, text in question.option_texts.items()
    }
    return RenderedQuestion(render_statement(question.statement), options, _render_key(question))


def _render_key(question: Question) -> Markup:
    """Return the key of `question` with its explanation. Fractions and formulas are typeset."""
    key = question.key
    if not key:
        return Markup()
    is_unique = not (key.checks or question.equivalence)
    label = "Answer" if is_unique else "One right answer"
    if question.kind.is_mathematical and not _is_plain(key.answer):
        formula = render_inline_markdown(
            f"$\\displaystyle {format_answer_tex(question, key.answer)}$"
        )
        return Markup("<p>{}: {}</p>").format(label, formula) + render_plain_text(key.explanation)
    return render_plain_text(f"{label}: {_format_answer(question, key.answer)}. {key.explanation}")


def format_answer_tex(question: Question, answer: Any) -> str:
    """Return the valid `answer` to the mathematical `question`, such as its key, as tidy TeX."""
    entries = simplify_entries(recover_exact_entries(parse_answer(question, answer)))
    return format_array_tex(entries, get_notation(question).is_unordered)


def _is_plain(answer: Any) -> bool:
    """Return whether the canonical mathematical `answer` holds only decimal numbers."""
    return all(map(_is_plain, answer)) if isinstance(answer, list) else not isinstance(answer, str)


def render_statement(markdown: str, inline: bool = False) -> Markup:
    """Return an instructor's `markdown` as HTML, or as escaped text if its LaTeX is invalid.

    `grader release` rejects invalid LaTeX, but it must not prevent grading.
    """
    try:
        return render_inline_markdown(markdown) if inline else render_markdown(markdown)
    except SpecError:
        return escape(markdown)


def get_chosen_letters(question: Question | None, result: ExerciseResult) -> list[str]:
    """Return the letters of the options of `question` that the answer in `result` chose."""
    if not (question and question.options and result.answer):
        return []
    answer = json.loads(result.answer)
    return answer if isinstance(answer, list) else []


def format_student_answer(question: Question | None, result: ExerciseResult | AnswerReceipt) -> str:
    """Return the answer to `question` in `result` as text, or "" if it was not well formed."""
    return _format_answer(question, json.loads(result.answer)) if question and result.answer else ""


def remap_option_letters(
    result: ExerciseResult, source: Question | None, target: Question | None
) -> ExerciseResult:
    """Return `result`, an answer to `source`, with the letters that its options have in `target`.

    `source` and `target` are one question in two versions, which may shuffle its options.
    """
    if not (source and target and source.key and target.key):
        return result
    chosen_letters = get_chosen_letters(source, result)
    if source.key.original_letters == target.key.original_letters or not chosen_letters:
        return result
    target_letters = {original: letter for letter, original in target.key.original_letters.items()}
    new_letters = {}
    for letter in chosen_letters:
        original = source.key.original_letters.get(letter, letter)
        new_letters[letter] = target_letters.get(original, original)
    explanations = [
        f"Not ({new_letters[answer[0]]}): {explanation}"
        for answer, explanation in source.key.wrong_answers
        if answer[0] in new_letters
    ]
    return replace(
        result,
        answer=json.dumps(sorted(new_letters.values())),
        feedback="\n".join(explanations) or result.feedback,
    )


def _format_answer(question: Question, answer: Any) -> str:
    """Return `answer`, in the standard form for `question`, as text."""
    if _is_plain(answer):
        return format_value(np.asarray(answer), 8)
    if isinstance(answer, list) and not question.kind.is_mathematical:
        text = sanitize_line(", ".join(map(str, answer)))
        return f"({text})" if question.kind is QuestionKind.SHAPE else text
    return sanitize_line(_format_entries(answer), _MAX_ANSWER_LENGTH)


def _format_entries(answer: Any) -> str:
    if isinstance(answer, list):
        return f"[{', '.join(map(_format_entries, answer))}]"
    return answer if isinstance(answer, str) else f"{answer:.8g}"
