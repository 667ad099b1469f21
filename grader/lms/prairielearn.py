"""The PrairieLearn external grader: its directory layout and its results.json."""

from __future__ import annotations

import json
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from grader.lms.autograder import (
    JsonObject,
    compute_automatic_score,
    format_manual_answer,
    format_test_name,
    run_autograder,
)

if TYPE_CHECKING:
    from grader.model.assignment import Assignment
    from grader.model.exercises import Exercise
    from grader.model.results import ExerciseResult, GradingResult

# PrairieLearn fails a job whose result exceeds 1 MiB, and JSON may use 12 bytes for a character.
_MAX_TOTAL_MESSAGE_LENGTH = 70_000


def main(bundle_directory: Path, mark_questions: bool, has_versions: bool) -> None:
    """Grade the submission that PrairieLearn put beside `bundle_directory`.

    With `mark_questions`, the questions are scored. With `has_versions`, the submission must
    answer the version that the question's server.py chose.
    """
    root = bundle_directory.parent

    def read_allocated_version() -> str:
        if not has_versions:
            return ""
        return str(json.loads((root / "data" / "data.json").read_bytes())["params"]["version"])

    run_autograder(
        bundle_directory,
        root / "student",
        root / "results" / "results.json",
        partial(serialize_results, mark_questions=mark_questions),
        serialize_failure,
        read_allocated_version,
    )


def serialize_results(
    assignment: Assignment, result: GradingResult, mark_questions: bool
) -> JsonObject:
    """Return PrairieLearn's results.json for `result`, a result of `assignment`.

    The questions are scored and listed only with `mark_questions`. Manual exercises come last.
    """
    # This imports numpy; see the docstring of `grader.lms.autograder`.
    from grader.gradebook.withholding import withhold_exercises, withhold_result  # noqa: PLC0415

    if result.failure_cause:
        return serialize_failure(result.failure_reason)
    max_length = _MAX_TOTAL_MESSAGE_LENGTH // (len(assignment.exercises) + 1)
    manual_tests = [
        _serialize_test(exercise, exercise_result, max_length)
        for exercise, exercise_result in zip(assignment.exercises, result.exercises, strict=True)
        if exercise.is_manual
    ]
    if not mark_questions:
        result = withhold_result(assignment, result)
        assignment = withhold_exercises(assignment)
    automatic_tests = [
        _serialize_test(exercise, exercise_result, max_length)
        for exercise, exercise_result in zip(assignment.exercises, result.exercises, strict=True)
        if not exercise.is_manual
    ]
    score, max_score = compute_automatic_score(assignment, result)
    message = "\n".join(
        [
            f"Graded {result.file}.",
            *(note.text for note in result.notes),
            *result.list_answer_problems(),
        ]
    )
    return {
        "gradable": True,
        "score": score / (max_score or 1),
        "message": message[:max_length],
        "tests": automatic_tests + manual_tests,
    }


def _serialize_test(exercise: Exercise, result: ExerciseResult, max_length: int) -> JsonObject:
    """Return the entry of `tests` for `exercise` and `result`, its message cut at `max_length`."""
    has_points = not (exercise.is_extension or exercise.is_manual)
    message = format_manual_answer(result) if exercise.is_manual else result.feedback
    return {
        "name": format_test_name(exercise, result),
        "description": ", ".join(exercise.outcomes),
        "points": result.score if has_points else 0,
        "max_points": result.max_score if has_points else 0,
        "message": message[:max_length],
    }


def serialize_failure(message: str) -> JsonObject:
    """Return the results.json that shows `message`, and does not use up an attempt."""
    return {"gradable": False, "format_errors": [message]}
