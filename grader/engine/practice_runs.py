"""Run one exercise on its practice cases, and report what the code printed.

The grader of a run is built from what a kit contains, so no result can depend on a hidden case or
on an answer key.
"""

import json
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from grader.engine.grading import Grader
from grader.engine.harness.execution_log import OutputRecords
from grader.engine.harness.protocol import MAX_OUTPUT_LENGTH, LoadMode, Stage, format_task_id
from grader.engine.sandbox.pool import SandboxPool
from grader.engine.submission.files import Files
from grader.engine.submission.upload import build_submission, unpack_files
from grader.model.assignment import Assignment, strip_secrets
from grader.model.results import ExerciseResult, Note


class PrintedText(NamedTuple):
    call_number: int  # counts the exercise's calls that printed; 0 for the load and for tests
    text: str


class RunResult(NamedTuple):
    exercise: ExerciseResult
    notes: tuple[Note, ...]
    output: list[PrintedText]
    is_output_truncated: bool
    is_shape_check: bool  # the answer is secret, so only its type and shape were checked


class PracticeRunner:
    """Runs the practice cases of `exercise_ids` in `version`, in `pool`. It is thread-safe."""

    def __init__(
        self, version: Assignment, exercise_ids: Collection[str], pool: SandboxPool
    ) -> None:
        exercises = [exercise for exercise in version.exercises if exercise.id in exercise_ids]
        public_version = strip_secrets(replace(version, exercises=exercises, plot=None))
        self._grader = Grader(public_version, pool)
        code_exercises = version.code_exercises.values()
        self._secret_ids = {item.id for item in code_exercises if item.has_secret_answer}

    def run_exercise(self, files: Files, exercise_id: str) -> RunResult:
        """Return the result of `exercise_id` in `files`.

        Raise InvalidSubmissionError if `files` cannot be read, and SandboxError.
        """
        submission = build_submission(*unpack_files(files), self._grader.assignment)
        records: OutputRecords = {}
        result = self._grader.grade_submission(submission, LoadMode.ALL, records)
        exercise = next(item for item in result.exercises if item.id == exercise_id)
        output, is_truncated = _parse_output(records, exercise_id)
        is_shape_check = exercise_id in self._secret_ids
        return RunResult(exercise, result.notes, output, is_truncated, is_shape_check)


def _parse_output(records: OutputRecords, exercise_id: str) -> tuple[list[PrintedText], bool]:
    """Return what `records` say was printed while loading and for `exercise_id`, and if it is cut.

    Student code can forge `records`, so a malformed one is skipped.
    """
    task_id = format_task_id(Stage.PRACTICE, exercise_id)
    texts: dict[tuple[str, bytes] | None, str] = {}  # by task and call; None for the load
    remaining_length = 2 * MAX_OUTPUT_LENGTH
    is_truncated = False
    for (step, offset), (call_index, payload) in records.items():
        if step and step != task_id and not step.startswith(f"{task_id}:"):
            continue
        with suppress(ValueError, TypeError, RecursionError):
            text = "" + json.loads(payload)
            is_truncated |= int(offset) + len(text) > MAX_OUTPUT_LENGTH
            key = (step, call_index) if step else None
            texts[key] = texts.get(key, "") + text[:remaining_length]
            remaining_length -= len(text)
        if remaining_length <= 0:
            is_truncated = True
            break
    load_text = texts.pop(None, "")
    output = [
        PrintedText(number, text.encode(errors="replace").decode())
        for number, text in enumerate([load_text, *texts.values()])
        if text
    ]
    return output, is_truncated
