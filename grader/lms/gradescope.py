"""The Gradescope autograder: its directory layout and its results.json."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from grader.lms.autograder import (
    JsonObject,
    compute_automatic_score,
    format_manual_answer,
    format_test_name,
    run_autograder,
)
from grader.lms.gradescope_failure import TEXT_FORMATS, serialize_failure

if TYPE_CHECKING:
    from grader.model.assignment import Assignment
    from grader.model.exercises import Exercise
    from grader.model.results import ExerciseResult, GradingResult

EXTRA_DATA_KEY = "linalg_grader"  # the key in `extra_data` from which `grader report` reads
_TOTAL_FIELDS = ("score", "outcomes", "competencies")


def main(bundle_directory: Path) -> None:
    """Grade the submission that Gradescope put beside `bundle_directory`."""
    root = bundle_directory.parent
    run_autograder(
        bundle_directory,
        root / "submission",
        root / "results" / "results.json",
        serialize_results,
        lambda message: serialize_failure(message, root),
    )


def serialize_results(assignment: Assignment, result: GradingResult) -> JsonObject:
    """Return Gradescope's results.json for `result`, a result of `assignment`.

    Its `extra_data` fields store the result for `grader report`.
    """
    # These import numpy; see the docstring of `grader.lms.autograder`.
    from grader.gradebook.withholding import withhold_result  # noqa: PLC0415
    from grader.model.result_json import RESULT_FORMAT, serialize_result  # noqa: PLC0415

    # Totals would reveal which answers are correct, so a score is stored only in its own test.
    result_json = serialize_result(assignment, result.strip_staff_fields())
    summary = {key: value for key, value in result_json.items() if key not in _TOTAL_FIELDS}
    summary["exercises"] = []
    stored = {"format": RESULT_FORMAT, "assignment": assignment.id, "result": summary}
    document = {
        **TEXT_FORMATS,
        "stdout_visibility": "hidden",
        "extra_data": {EXTRA_DATA_KEY: stored},
    }
    if result.failure_cause:
        output = (
            f"This could not be graded. {result.failure_reason}\nPut that right, and submit again."
        )
        return document | {"score": 0, "output": output, "tests": []}
    released = withhold_result(assignment, result)
    visible_ids = {exercise_result.id for exercise_result in released.exercises}
    rows = zip(assignment.exercises, result.exercises, result_json["exercises"], strict=True)
    tests = []
    for number, (exercise, exercise_result, exercise_json) in enumerate(rows, 1):
        test = _serialize_test(number, exercise, exercise_result, exercise.id in visible_ids)
        tests.append(test | {"extra_data": {EXTRA_DATA_KEY: exercise_json}})
    score, _ = compute_automatic_score(assignment, result)
    output = _format_output(assignment, released)
    return document | {"score": score, "output": output, "tests": tests}


def _format_output(assignment: Assignment, released: GradingResult) -> str:
    """Return the text above the tests of `assignment`: the file and notes of `released`."""
    version = f", in version {released.version}" if released.version else ""
    lines = [f"Graded {released.file}{version}."]
    if any(exercise.has_key for exercise in assignment.exercises):
        lines.append("The questions' marks, and so your total, appear when grades are published.")
    lines += (note.text for note in released.notes)
    lines += released.list_answer_problems()
    return "\n".join(lines)


def _serialize_test(
    number: int, exercise: Exercise, result: ExerciseResult, is_visible: bool
) -> JsonObject:
    """Return entry `number` of `tests`, for `exercise` and its `result`.

    Unless `is_visible`, an autograded entry is hidden until grades are published.
    """
    # This imports numpy; see the docstring of `grader.lms.autograder`.
    from grader.model.results import Status  # noqa: PLC0415

    test: JsonObject = {
        "name": format_test_name(exercise, result),
        "number": str(number),
        "status": "passed" if result.status is Status.CORRECT else "failed",
        "output": result.feedback,
        "tags": exercise.outcomes,
        "visibility": "visible" if is_visible else "after_published",
    }
    if exercise.is_manual:
        status = "passed" if result.text else "failed"
        test.update(status=status, output=format_manual_answer(result), visibility="visible")
    elif not exercise.is_extension:
        test.update(score=result.score, max_score=result.max_score)
    return test
