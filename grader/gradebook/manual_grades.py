"""Turn manual grades into scores and feedback for the answers that staff grade by a rubric."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from grader.gradebook.scores import get_status_for_score
from grader.model.assignment import Assignment
from grader.model.attempts import Attempt
from grader.model.exercises import ManualExercise, RubricItem
from grader.model.manual_grades import ManualGrade, ManualGradeSheet, RubricChange
from grader.model.results import ExerciseResult, GradingResult, Status
from grader.util.text import format_number


def compute_answer_key(version: Assignment, exercise_id: str, text: str) -> str:
    """Return the key under which the answer `text` to `exercise_id` in `version` is graded.

    Answers that differ only in spacing share a key, unless the exercise's numbers vary between
    versions. Keys are stored, so this function must not change.
    """
    if exercise_id in version.code_reviews:
        stripped_lines = [line.rstrip() for line in text.split("\n")]
        text = "\n".join(filter(None, stripped_lines)).replace(version.version_id, "")
    else:
        text = " ".join(text.split())
    label = version.version if exercise_id in version.varying_exercise_ids else ""
    return hashlib.sha256(ascii([exercise_id, label, text]).encode()).hexdigest()[:24]


def iter_answer_keys(assignment: Assignment, result: GradingResult) -> Iterator[tuple[str, str]]:
    """Yield the exercise id and answer key of each answer in `result` that staff grade."""
    version = assignment.get_version(result.version)
    if not version.manual_exercises:
        return
    for exercise in result.exercises:
        if exercise.text and exercise.id in version.manual_exercises:
            yield exercise.id, compute_answer_key(version, exercise.id, exercise.text)


def resolve_rubric(exercise: ManualExercise, changes: Sequence[RubricChange]) -> list[RubricItem]:
    """Return the rubric of `exercise` with `changes` applied.

    A changed value gives way to the spec's once the spec is edited again.
    """
    items = {item.id: item for item in exercise.rubric}
    for change in changes:
        if change.exercise_id != exercise.id:
            continue
        if spec_item := items.get(change.item_id):
            points = change.points if spec_item.points == change.spec_points else spec_item.points
            text = change.text if spec_item.text == change.spec_text else spec_item.text
            items[change.item_id] = RubricItem(change.item_id, points, text)
        elif change.spec_points is None:
            items[change.item_id] = RubricItem(change.item_id, change.points, change.text)
    return list(items.values())


def compute_manual_score(
    grade: ManualGrade, rubric: Sequence[RubricItem], max_score: float
) -> float | None:
    """Return the score of `grade` under `rubric`, between 0 and `max_score`.

    Return None if `grade` uses an item that `rubric` no longer has, so that it is graded again.
    """
    points = {item.id: item.points for item in rubric}
    if not points.keys() >= set(grade.rubric_item_ids):
        return None
    total = sum(points[item_id] for item_id in grade.rubric_item_ids) + grade.adjustment
    return round(min(max(total, 0.0), max_score), 4)


def apply_manual_grades(
    assignment: Assignment, attempt: Attempt, sheet: ManualGradeSheet, user_id: int
) -> Attempt:
    """Return `attempt` with a score and feedback for each answer that `sheet` has a grade for.

    `user_id` is whose attempt it is. A grade that they gave to an equal answer does not apply.
    """
    if not sheet.grades_by_answer_key:
        return attempt
    version = assignment.get_version(attempt.result.version)
    exercises = tuple(
        _apply_to_exercise(version, item, sheet, user_id) for item in attempt.result.exercises
    )
    return replace(attempt, result=replace(attempt.result, exercises=exercises))


def _apply_to_exercise(
    version: Assignment, result: ExerciseResult, sheet: ManualGradeSheet, user_id: int
) -> ExerciseResult:
    """Return `result` with its manual grade from `sheet`, if one is valid for `user_id`."""
    exercise = version.manual_exercises.get(result.id)
    if exercise is None or result.status is not Status.AWAITING_MANUAL_GRADE:
        return result
    grade = sheet.grades_by_answer_key.get(compute_answer_key(version, exercise.id, result.text))
    if grade is None or grade.author_id == user_id:
        return result
    rubric = resolve_rubric(exercise, sheet.rubric_changes)
    # An outdated result keeps the maximum that it was graded under.
    score = compute_manual_score(grade, rubric, min(exercise.points, result.max_score))
    if score is None:
        return result
    return replace(
        result,
        status=get_status_for_score(score, result.max_score),
        score=score,
        feedback=_format_feedback(grade, rubric, sheet.comment_texts),
    )


def _format_feedback(
    grade: ManualGrade, rubric: Sequence[RubricItem], comment_texts: Mapping[int, str]
) -> str:
    """Return what the student reads about `grade`: rubric items, adjustment and comments."""
    lines = []
    for item in rubric:
        if item.id in grade.rubric_item_ids:
            lines.append(f"{_format_signed(item.points)}: {item.text}")
        elif item.points > 0:
            lines.append(f"Not earned ({format_number(item.points)}): {item.text}")
    if grade.adjustment:
        lines.append(f"{_format_signed(grade.adjustment)}: set by the marker.")
    lines += [comment_texts.get(comment_id, "") for comment_id in grade.comment_ids]
    lines.append(grade.remark)
    return "\n".join(filter(None, lines))


def _format_signed(points: float) -> str:
    sign = "−" if points < 0 else "+"
    return f"{sign}{format_number(abs(points))}"
