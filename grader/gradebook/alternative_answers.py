"""An extra accepted answer to a question, written once for all of its versions."""

from typing import Any

from grader.course.parameters import substitute_parameters
from grader.engine.judge.answers import normalize_answer
from grader.model.exercises import Question


def resolve_alternative_answer(question: Question, answer: Any) -> Any:
    """Return `answer` as it reads in the version that `question` is from, or None if invalid.

    Letters in `answer` are the spec's, and `<<…>>` takes the version's parameters.
    """
    key = question.key
    if key and key.version_parameters:
        try:
            answer = substitute_parameters(answer, key.version_parameters)
        except ValueError:
            return None
    normalized = normalize_answer(question, answer)
    if normalized is None:
        return None
    if key and key.original_letters:
        return [shown for shown, original in key.original_letters.items() if original in normalized]
    return answer
