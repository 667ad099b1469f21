"""The one validator of overrides, which the web forms and overrides.yaml both go through."""

import json
import math
from collections.abc import Iterable, Sequence

from grader.engine.judge.answers import describe_answer_format, has_required_shape, parse_answer
from grader.engine.mathematics.syntax import NotationError
from grader.errors import InvalidRequestError
from grader.gradebook.alternative_answers import resolve_alternative_answer
from grader.gradebook.scores import compute_max_score
from grader.model.assignment import Assignment
from grader.model.overrides import Override, OverrideAction
from grader.util.text import format_number, sanitize_line
from grader.util.yaml_file import suggest_choice

MAX_BONUS = 10_000
CLASS_WIDE_ACTIONS = (
    OverrideAction.BONUS,
    OverrideAction.COMMENT,
    OverrideAction.DROP,
    OverrideAction.ACCEPT,
)
EXERCISE_ACTIONS = (OverrideAction.DROP, OverrideAction.ACCEPT)  # these require an exercise
_ASSIGNMENT_ACTIONS = (OverrideAction.BONUS, OverrideAction.USE_ATTEMPT, OverrideAction.REMOVE)
_ATTEMPT_ACTIONS = (OverrideAction.SCORE, OverrideAction.COMMENT, OverrideAction.USE_ATTEMPT)
_FORMULA_START = "<<"
_FORMULA_MESSAGE = (
    "A key that depends on each version's numbers is a formula. Give it in overrides.yaml."
)


class InvalidOverrideError(InvalidRequestError):
    """`override` is invalid. `key` is the key of overrides.yaml that is at fault, or ""."""

    def __init__(self, override: Override, key: str, message: str) -> None:
        super().__init__(message)
        self.override = override
        self.key = key


def validate_overrides(
    version: Assignment, overrides: Sequence[Override], other_overrides: Iterable[Override] = ()
) -> None:
    """Raise InvalidOverrideError unless `overrides` can be active together with `other_overrides`.

    All are for one student, whose version of the assignment is `version`, or for the whole class.
    """
    for override in overrides:
        _validate_fields(version, override)
    # One override for each target suffices, and keeps the time linear in their number.
    overrides_by_target = {
        (item.action, item.exercise_id, item.user_id): item
        for item in (*other_overrides, *overrides)
    }
    active_overrides = list(overrides_by_target.values())
    # Of a bonus and a total that exclude each other, the bonus is the one reported.
    for override in sorted(overrides, key=lambda item: item.action is not OverrideAction.BONUS):
        _validate_combination(version, override, active_overrides)


def has_points_left(assignment: Assignment, overrides: Sequence[Override]) -> bool:
    """Return whether each version of `assignment` has points that `overrides` do not drop."""
    return all(compute_max_score(version, overrides) for version in assignment.all_versions)


def encode_typed_answer(version: Assignment, exercise_id: str, text: str) -> str:
    """Return the `Override.answer` for `text`, typed as an answer to `exercise_id` in `version`.

    Letters are typed as `version` shows them, and stored as the spec has them. Raise
    InvalidRequestError if `text` is no answer to that question.
    """
    if _FORMULA_START in text:
        raise InvalidRequestError(_FORMULA_MESSAGE)
    question = version.questions.get(exercise_id)
    if question is None or question.key is None:
        suffix = f" of version {version.version}" if version.version else ""
        raise InvalidRequestError(f"Choose a question{suffix}.")
    try:
        answer = parse_answer(question, text)
        if not has_required_shape(question, answer) and answer.size != math.prod(question.shape):
            raise NotationError("")
    except NotationError as error:
        advice = str(error) or f"Give {describe_answer_format(question)}."
        raise InvalidRequestError(f"This is not an answer to `{exercise_id}`. {advice}") from None
    if not question.options:
        return json.dumps(text)
    return json.dumps([question.key.original_letters.get(letter, letter) for letter in answer])


def _validate_fields(version: Assignment, override: Override) -> None:
    """Raise InvalidOverrideError if `override` is invalid in `version`, whatever else is active."""
    action = override.action
    if override.exercise_id:
        _validate_exercise(version, override)
    elif action in EXERCISE_ACTIONS:
        raise InvalidOverrideError(override, "", "This entry lacks `exercise`. Add it.")
    if override.attempt_number and action not in _ATTEMPT_ACTIONS:
        raise InvalidOverrideError(override, "attempt", "`attempt` goes with `score` or `comment`.")
    if not override.reason.strip():
        raise InvalidOverrideError(override, "", "This entry lacks `reason`. Add it.")
    if override.is_class_wide and action not in CLASS_WIDE_ACTIONS:
        raise InvalidOverrideError(override, "", "This entry lacks `student`. Add it.")
    if action is OverrideAction.BONUS and not 0 < override.points <= MAX_BONUS:
        message = f"A bonus is more than 0 and at most {MAX_BONUS:,} points."
        raise InvalidOverrideError(override, "bonus", message)
    if action is OverrideAction.SCORE and not override.points >= 0:
        raise InvalidOverrideError(override, "score", "A mark is 0 or more.")
    if action is OverrideAction.ACCEPT and (message := _find_answer_error(version, override)):
        raise InvalidOverrideError(override, "accept", message)


def _validate_exercise(version: Assignment, override: Override) -> None:
    """Raise InvalidOverrideError unless `override` may name its exercise in `version`."""
    exercise_id = override.exercise_id
    if version.find_exercise(exercise_id) is None:
        known_ids = {item.id: None for other in version.all_versions for item in other.exercises}
        suggestion = suggest_choice(exercise_id, known_ids)
        message = f"Unknown exercise `{sanitize_line(exercise_id, 100)}`. {suggestion}"
        raise InvalidOverrideError(override, "exercise", message)
    # An entry in overrides.yaml may precede the submission that decides the student's version.
    is_version_known = not (override.is_class_wide or override.student_query)
    if is_version_known and exercise_id not in version.exercises_by_id:
        raise InvalidOverrideError(override, "exercise", "This student has no such exercise.")
    if override.action in _ASSIGNMENT_ACTIONS:
        message = f"`{override.action.value}` is for the whole assignment. Remove `exercise`."
        raise InvalidOverrideError(override, "exercise", message)


def _find_answer_error(assignment: Assignment, override: Override) -> str:
    """Return why the answer of `override` cannot be accepted in `assignment`, or "" if it can."""
    has_formula = _FORMULA_START in override.answer
    # A formula is evaluated as Python, so only someone who can edit the course's files gives one.
    if has_formula and not override.student_query:
        return _FORMULA_MESSAGE
    exercise_id, answer = override.exercise_id, json.loads(override.answer)
    distinct_keys = set()
    for version in assignment.all_versions:
        if exercise_id not in version.exercises_by_id:
            continue
        question = version.questions.get(exercise_id)
        if question is None:
            return f"`{exercise_id}` is not a question. Mend its spec, and everyone is regraded."
        if resolve_alternative_answer(question, answer) is None:
            answer_format = describe_answer_format(question)
            return f"This is not an answer to `{exercise_id}`. Give {answer_format}."
        if question.key and not question.options:
            distinct_keys.add(str(question.key.answer))
    if not override.is_class_wide or len(distinct_keys) < 2 or has_formula:
        return ""
    if not override.student_query:
        return _FORMULA_MESSAGE
    return (
        f"The key to `{exercise_id}` differs between versions, so one value cannot be right in "
        "all. Write it with the exercise's own numbers, as in <<2 * a>>, or name a `student`."
    )


def _validate_combination(
    version: Assignment, override: Override, active_overrides: Sequence[Override]
) -> None:
    """Raise InvalidOverrideError if `override` conflicts with `active_overrides` in `version`."""
    if override.action is OverrideAction.SCORE:
        max_score = get_target_max_score(version, override, active_overrides)
        if override.points > max_score:
            message = f"The most that this can score is {format_number(max_score)}."
            raise InvalidOverrideError(override, "score", f"{message} For more, give a `bonus`.")
    if override.action is OverrideAction.DROP and not has_points_left(version, active_overrides):
        message = "With this, no exercise would be left in the total."
        raise InvalidOverrideError(override, "drop", message)
    total_actions = {
        item.action for item in active_overrides if not (item.exercise_id or item.is_class_wide)
    }
    exclusive_actions = {OverrideAction.SCORE, OverrideAction.BONUS}
    is_involved = override.action in exclusive_actions and not override.exercise_id
    if is_involved and total_actions >= exclusive_actions:
        message = "This student's total is set by hand, so a bonus has no effect. Remove one."
        if override.action is OverrideAction.SCORE:
            message = (
                "This student has a bonus, which has no effect on a total that is set by hand."
            )
            message += " Withdraw the bonus first."
        raise InvalidOverrideError(override, override.action.value, message)


def get_target_max_score(
    version: Assignment, override: Override, active_overrides: Iterable[Override]
) -> float:
    """Return the maximum in `version` of the exercise that `override` names, or of the total."""
    if not override.exercise_id:
        return compute_max_score(version, active_overrides)
    exercise_id = override.exercise_id
    exercise = version.exercises_by_id.get(exercise_id) or version.find_exercise(exercise_id)
    return exercise.points if exercise else 0.0
