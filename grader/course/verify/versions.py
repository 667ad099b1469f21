"""Verify the properties of an assignment that involve several of its versions."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

from grader.course.compile.solutions import Solution
from grader.course.verify.findings import FAIL, NOTE, OK, Finding
from grader.course.verify.in_process_grader import InProcessGrader
from grader.engine.judge.questions import judge_question
from grader.model.assignment import Assignment
from grader.model.exercises import Question

# Such as "(b)", "option b" or "none of the above".
_OPTION_REFERENCE = re.compile(
    r"(?<![\w$)])\([a-h]\)|\b(?i:options?) [a-h]\b|(?i:\b(?:of the|options?) (?:above|below))"
)
_MAX_LISTED_PAIR_COUNT = 4


class CompiledVersion(NamedTuple):
    """One version of an assignment, with the solutions that have its parameters."""

    assignment: Assignment
    solutions: dict[str, Solution]


def verify_versions_differ(versions: list[CompiledVersion]) -> Iterator[Finding]:
    """Grade the correct answers of each of `versions` in every other, and yield the findings.

    It is a failure if they earn the full score, and a note if one varying exercise accepts them.
    """
    assignment_id = versions[0].assignment.id
    pairs_by_exercise: dict[str, list[str]] = defaultdict(list)
    full_score_pairs = []
    max_fraction = 0.0
    cross_graders = [_CrossVersionGrader(version) for version in versions]
    for source, target in permutations(cross_graders, 2):
        pair = f"{source.assignment.version} in {target.assignment.version}"
        accepted_ids = target.find_accepted_exercises(source.version)
        for exercise_id in accepted_ids:
            if _should_differ(target.assignment, exercise_id):
                pairs_by_exercise[exercise_id].append(pair)
        if accepted_ids:
            if len(accepted_ids) == len(target.points):
                full_score_pairs.append(pair)
            score = sum(target.points[exercise_id] for exercise_id in accepted_ids)
            max_fraction = max(max_fraction, score / sum(target.points.values()))
    for exercise_id, pairs in pairs_by_exercise.items():
        message = (
            f"One version's answer is right in another: {_format_pairs(pairs)}. "
            "More values under `vary` would tell them apart."
        )
        yield Finding(NOTE, f"{assignment_id}/{exercise_id}", message)
    if full_score_pairs:
        message = (
            f"One version's answers earn full marks in another: {_format_pairs(full_score_pairs)}. "
            "Vary more, or ask for fewer `versions`."
        )
        yield Finding(FAIL, assignment_id, message)
    else:
        message = (
            f"{len(versions)} versions; one's answers earn at most {max_fraction:.0%} in another"
        )
        yield Finding(OK, assignment_id, message)


class _CrossVersionGrader:
    """Grades other versions' correct answers on the automatic Core exercises of `version`."""

    def __init__(self, version: CompiledVersion) -> None:
        self.version = version
        self.assignment = version.assignment
        self.points = {
            exercise.id: exercise.points
            for exercise in self.assignment.exercises
            if not (exercise.is_manual or exercise.is_extension)
        }
        self._graders = {
            exercise_id: InProcessGrader(self.assignment, exercise)
            for exercise_id, exercise in self.assignment.code_exercises.items()
        }

    def find_accepted_exercises(self, source: CompiledVersion) -> list[str]:
        """Return the ids of the exercises in which the answer from `source` earns full points."""
        return [
            exercise_id for exercise_id in self.points if self._is_accepted(source, exercise_id)
        ]

    def _is_accepted(self, source: CompiledVersion, exercise_id: str) -> bool:
        """Return whether `source` has `exercise_id`, and its answer earns full points here."""
        if question := source.assignment.questions.get(exercise_id):
            assert question.key
            verdict = judge_question(self.assignment.questions[exercise_id], question.key.answer)
            return verdict.score == question.points
        solution = source.solutions.get(exercise_id)
        return bool(solution and self._graders[exercise_id].is_correct(solution.reference))


def _should_differ(assignment: Assignment, exercise_id: str) -> bool:
    """Return whether `exercise_id` varies and is not a choice, whose few letters must repeat."""
    question = assignment.questions.get(exercise_id)
    is_choice = bool(question and question.options)
    return exercise_id in assignment.varying_exercise_ids and not is_choice


def _format_pairs(pairs: list[str]) -> str:
    """Return the first few `pairs` separated by commas, and a count of the rest."""
    text = ", ".join(pairs[:_MAX_LISTED_PAIR_COUNT])
    omitted_count = len(pairs) - _MAX_LISTED_PAIR_COUNT
    return f"{text} and {omitted_count} more" if omitted_count > 0 else text


def verify_option_references(versions: list[CompiledVersion]) -> Iterator[Finding]:
    """Yield a failure for each shuffled question in `versions` that cites an option's position."""
    references = {}
    for assignment, _ in versions:
        for question in assignment.questions.values():
            if reference := _find_option_reference(question):
                references[f"{assignment.id}/{question.id}"] = reference
    for subject, reference in references.items():
        message = (
            f"The options are shuffled, so `{reference}` may mislead. "
            "Reword it, or give `shuffle: false`."
        )
        yield Finding(FAIL, subject, message)


def _find_option_reference(question: Question) -> str | None:
    """Return the first phrase in `question` that cites an option's position, if it is shuffled."""
    key = question.key
    if not key or not key.original_letters:
        return None
    texts = [question.statement, *question.option_texts.values(), key.explanation]
    texts += [explanation for _, explanation in key.wrong_answers]
    match = _OPTION_REFERENCE.search("\n".join(texts))
    return match[0] if match else None
