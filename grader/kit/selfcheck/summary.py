"""Select the exercises that a self-check covers, and format its summary for the student."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from difflib import get_close_matches

from grader.errors import GraderError
from grader.model.assignment import Assignment
from grader.model.exercises import CodeExercise
from grader.model.results import ExerciseResult, GradingResult, Note, Status
from grader.util.text import indent_text

_LINE_WIDTH = 88
_STATUS_LABELS = {Status.CORRECT: "passed", Status.MISSING: "to do", Status.NOT_GRADED: "not run"}


def resolve_exercise_id(assignment: Assignment, name: str) -> str:
    """Return the id of the exercise of `assignment` called `name`, ignoring case.

    Raise GraderError, with a suggestion, if there is none.
    """
    ids = {exercise.id.lower(): exercise.id for exercise in assignment.exercises}
    if name.lower() in ids:
        return ids[name.lower()]
    matches = get_close_matches(name.lower(), ids, 1)
    hint = f"Did you mean {ids[matches[0]]}?" if matches else f"Try {', '.join(ids.values())}."
    raise GraderError(f"There is no exercise {name}. {hint}")


def restrict_assignment(
    assignment: Assignment, selected_ids: Collection[str], called_ids: Collection[str]
) -> Assignment:
    """Return `assignment` with only `selected_ids` and `called_ids`; whole if none is selected.

    A called exercise is kept because a fault in it may be why a selected one fails.
    """
    if not selected_ids:
        return assignment
    kept_ids = {*selected_ids, *called_ids}
    exercises = [exercise for exercise in assignment.exercises if exercise.id in kept_ids]
    return replace(assignment, exercises=exercises, plot=None)


def append_notes(result: GradingResult, texts: Iterable[str]) -> GradingResult:
    """Return `result` with a further note for each of `texts`."""
    return replace(result, notes=(*result.notes, *map(Note, texts)))


def select_results(result: GradingResult, selected_ids: Collection[str]) -> list[ExerciseResult]:
    """Return the entries of `result` for `selected_ids`, or all entries if there are none.

    An answer that awaits a manual grade is reported as correct: a self-check can ask no more.
    """
    entries = []
    for entry in result.exercises:
        if entry.status is Status.AWAITING_MANUAL_GRADE:
            entry = replace(entry, status=Status.CORRECT)
        if not selected_ids or entry.id in selected_ids:
            entries.append(entry)
    return entries


def is_passing(result: GradingResult, selected_ids: Collection[str]) -> bool:
    """Return whether `result` is correct for `selected_ids`, or else for all but the Extensions."""
    return all(
        entry.status is Status.CORRECT
        for entry in select_results(result, selected_ids)
        if selected_ids or not entry.is_extension
    )


def format_summary(
    assignment: Assignment, result: GradingResult, selected_ids: Collection[str] = ()
) -> str:
    """Return the report of `result` for `selected_ids`, or for every exercise of `assignment`."""
    if result.file is None:
        return result.failure_reason
    lines = [f"Checking {result.file}", ""] if result.file else []
    code_outcomes: list[bool] = []
    question_outcomes: list[bool] = []
    for entry in select_results(result, selected_ids):
        if entry.id in assignment.code_reviews:
            continue
        exercise = assignment.exercises_by_id[entry.id]
        is_unchecked = isinstance(exercise, CodeExercise) and exercise.has_secret_answer
        is_question = exercise.has_key or exercise.is_manual or is_unchecked
        outcomes = question_outcomes if is_question else code_outcomes
        outcomes.append(entry.status is Status.CORRECT)
        lines += _format_exercise(entry, is_question, is_selected=bool(selected_ids))
    if result.notes:
        lines += ["", "Notes:", *(indent_text(note.text, _LINE_WIDTH) for note in result.notes)]
    lines += _format_footer(code_outcomes, question_outcomes, is_passing(result, selected_ids))
    return "\n".join(lines)


def _format_exercise(result: ExerciseResult, is_question: bool, is_selected: bool) -> list[str]:
    """Return the status line of `result`, and its feedback if it is not correct.

    If `is_question`, a pass reads "answered". A missing answer has feedback only if `is_selected`.
    """
    label = _STATUS_LABELS.get(result.status, "FAILED")
    if is_question and result.status is Status.CORRECT:
        label = "answered"
    suffix = " (Extension, optional)" if result.is_extension else ""
    lines = [f"{label:9}{result.id}{suffix}"]
    if result.status is not Status.CORRECT and (is_selected or result.status is not Status.MISSING):
        lines.append(indent_text(result.feedback, _LINE_WIDTH))
    return lines


def _format_footer(
    code_outcomes: list[bool], question_outcomes: list[bool], are_required_passing: bool
) -> list[str]:
    """Return lines that count the passes in `code_outcomes` and `question_outcomes`.

    If `are_required_passing`, they say that only optional exercises remain.
    """
    counts = []
    if code_outcomes:
        counts.append(f"{sum(code_outcomes)} of {len(code_outcomes)} coding exercises pass.")
    if question_outcomes:
        answered_count = sum(question_outcomes)
        counts.append(f"{answered_count} of {len(question_outcomes)} questions are answered.")
    outcomes = code_outcomes + question_outcomes
    if are_required_passing and not all(outcomes):
        counts.append("Only optional ones remain.")
    lines = ["", " ".join(counts)] if len(outcomes) > 1 else []
    if any(code_outcomes):
        lines.append("These were practice cases. Hidden checks remain, and they count too.")
    if any(question_outcomes):
        lines.append(
            "For questions this checks that an answer is well formed, not that it is right."
        )
    return lines
