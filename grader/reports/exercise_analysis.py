"""What to teach again: for each exercise, the points that the class lost, grouped by cause."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

import numpy as np

from grader.model.assignment import Assignment
from grader.model.exercises import Exercise
from grader.model.grades import AssignmentGrades, Grade
from grader.model.results import ExerciseResult, Status
from grader.reports.questions import (
    RenderedQuestion,
    format_student_answer,
    get_chosen_letters,
    number_exercises,
    remap_option_letters,
    render_question,
)

_MIN_CORRELATION_SAMPLE_SIZE = 5


class StudentAnswer(NamedTuple):
    """One student's result on one exercise, and that student's whole grade."""

    result: ExerciseResult
    grade: Grade


class CauseKind(Enum):
    """What the answers in a Cause have in common. Each value is also a CSS class."""

    KNOWN = "known"  # a mistake or an option that the spec lists
    GENERAL = "general"  # a diagnosis that applies to any exercise
    UNFORESEEN = "unforeseen"  # the same behavior, or the same repair
    MANUAL = "by-hand"  # the same feedback from manual grading
    OTHER = "other"
    MISSING = "missing"


class Cause(NamedTuple):
    """A group of answers that lost points for the same reason."""

    kind: CauseKind
    id: str  # of the known mistake or the diagnosis
    message: str  # the feedback that its students read
    answer_text: str  # if the exercise is a question
    chosen_letters: list[str]  # the options in that answer
    points_lost: float
    answers: list[StudentAnswer]


class ExerciseAnalysis(NamedTuple):
    number: int  # in the handout
    exercise: Exercise
    version_label: str  # of the version that `exercise` is from
    is_varying: bool  # its numbers differ between versions
    question: RenderedQuestion | None
    option_counts: Counter[str]  # by letter
    points_lost: float  # including those lost in exercises that call it
    causes: list[Cause]
    scored_count: int
    pending_count: int  # answers that await manual grading
    affected_count: int  # students who lost points
    attempted_count: int
    difficulty: float | None  # the fraction of its points that the class lost
    discrimination: float | None  # the correlation of its score with the rest of the total


@dataclass
class _ExerciseAnswers:
    """A class's answers to one exercise. `losses` is keyed by `id(grade)`: Grade is unhashable."""

    scored: list[StudentAnswer] = field(default_factory=list)
    pending_count: int = 0
    losses: dict[int, float] = field(default_factory=lambda: defaultdict(float))


_GroupKey = tuple[CauseKind, str]


def analyze_exercises(assignment_grades: AssignmentGrades) -> list[ExerciseAnalysis]:
    """Return an analysis of each exercise in `assignment_grades`, in the handout's order.

    Each exercise, and every answer to it, is shown as in the first version that has it.
    """
    first_versions: dict[str, Assignment] = {}
    for version in assignment_grades.versions:
        for exercise_id in version.exercises_by_id:
            first_versions.setdefault(exercise_id, version)
    answers = _collect_answers(assignment_grades, first_versions)
    return [
        _analyze_exercise(first_versions[exercise.id], exercise, answers[exercise.id])
        for exercise in assignment_grades.exercises
    ]


def _collect_answers(
    assignment_grades: AssignmentGrades, first_versions: dict[str, Assignment]
) -> dict[str, _ExerciseAnswers]:
    """Return the answers in `assignment_grades` by exercise id, lettered as in `first_versions`."""
    versions = {version.version: version for version in assignment_grades.versions}
    answers: dict[str, _ExerciseAnswers] = defaultdict(_ExerciseAnswers)
    for grade in assignment_grades.grades:
        if not grade.attempt or (grade.score is None and not grade.is_incomplete):
            continue
        version = versions.get(grade.result.version)
        for result in grade.result.exercises:
            if result.status is Status.AWAITING_MANUAL_GRADE:
                answers[result.id].pending_count += 1
            elif result.score is not None and result.id in first_versions:
                remapped = _remap_to_version(result, version, first_versions[result.id])
                answers[result.id].scored.append(StudentAnswer(remapped, grade))
                origin = _find_fault_origin(result, grade.result.exercises)
                if result.score < result.max_score and origin.is_extension == result.is_extension:
                    answers[origin.id].losses[id(grade)] += result.max_score - result.score
    return answers


def _remap_to_version(
    result: ExerciseResult, source: Assignment | None, target: Assignment
) -> ExerciseResult:
    """Return `result`, from the version `source`, with the option letters of `target`."""
    if source is None or source is target:
        return result
    source_question = source.questions.get(result.id)
    return remap_option_letters(result, source_question, target.questions.get(result.id))


def _find_fault_origin(result: ExerciseResult, results: Sequence[ExerciseResult]) -> ExerciseResult:
    """Return the one of `results` whose fault `result` inherits, or else `result` itself."""
    if not result.caused_by:
        return result
    unvisited = {other.id: other for other in results if other is not result}
    while result.caused_by in unvisited:
        result = unvisited.pop(result.caused_by)
    return result


def _analyze_exercise(
    version: Assignment, exercise: Exercise, answers: _ExerciseAnswers
) -> ExerciseAnalysis:
    """Return the analysis of the class's `answers` to `exercise`, which is from `version`."""
    affected_answers = [answer for answer in answers.scored if id(answer.grade) in answers.losses]
    causes = _find_causes(version, affected_answers, answers.losses)
    results = [answer.result for answer in answers.scored]
    question = version.questions.get(exercise.id)
    option_counts = Counter(
        letter for result in results for letter in get_chosen_letters(question, result)
    )
    answered_count = sum(result.status is not Status.MISSING for result in results)
    is_complete = answers.pending_count == 0
    return ExerciseAnalysis(
        number=number_exercises(version)[exercise.id],
        exercise=exercise,
        version_label=version.version,
        is_varying=exercise.id in version.varying_exercise_ids,
        question=render_question(version, exercise.id),
        option_counts=option_counts,
        points_lost=sum(cause.points_lost for cause in causes),
        causes=causes,
        scored_count=len(results),
        pending_count=answers.pending_count,
        affected_count=len(affected_answers),
        attempted_count=answers.pending_count + answered_count,
        difficulty=_compute_difficulty(results) if is_complete else None,
        discrimination=_compute_discrimination(exercise, answers.scored) if is_complete else None,
    )


def _compute_difficulty(results: list[ExerciseResult]) -> float | None:
    """Return the fraction of their points that `results` lost, or None if they have none."""
    max_score = sum(result.max_score for result in results)
    score = sum(result.score or 0 for result in results)
    return max(0.0, 1 - score / max_score) if max_score else None


def _compute_discrimination(exercise: Exercise, answers: list[StudentAnswer]) -> float | None:
    """Return the correlation of the scores of `answers` with the rest of their students' totals.

    Returns None if there are too few answers to `exercise`, or if either side is constant.
    """
    if len(answers) < _MIN_CORRELATION_SAMPLE_SIZE:
        return None
    scores = np.array([answer.result.score for answer in answers], float)
    other_scores = np.array([answer.grade.provisional_score for answer in answers], float)
    if not exercise.is_extension:  # an extension is not in the total
        other_scores -= scores
    if min(scores.std(), other_scores.std()) <= 1e-9:
        return None
    return float(np.corrcoef(scores, other_scores)[0, 1])


def _find_causes(
    version: Assignment, answers: list[StudentAnswer], losses: dict[int, float]
) -> list[Cause]:
    """Return the causes of `answers` by descending sum of `losses`, with unexplained ones last."""
    causes = []
    for (kind, _), group in _group_answers(version, answers).items():
        points_lost = sum(losses[id(answer.grade)] for answer in group)
        causes.append(_describe_cause(version, kind, group, points_lost))
    unexplained_kinds = (CauseKind.OTHER, CauseKind.MISSING)
    return sorted(
        causes, key=lambda cause: (cause.kind in unexplained_kinds, -round(cause.points_lost, 4))
    )


def _group_answers(
    version: Assignment, answers: list[StudentAnswer]
) -> dict[_GroupKey, list[StudentAnswer]]:
    """Partition `answers`. Each takes its first key that another shares, or else its last."""
    groups: dict[_GroupKey, list[StudentAnswer]] = defaultdict(list)
    pending = [(answer, _list_group_keys(version, answer)) for answer in answers]
    while pending:
        key_counts = Counter(keys[0] for _, keys in pending)
        still_pending = []
        for answer, (key, *later_keys) in pending:
            if key_counts[key] > 1 or key in groups or not later_keys:
                groups[key].append(answer)
            else:
                still_pending.append((answer, later_keys))
        pending = still_pending
    return groups


def _list_group_keys(version: Assignment, answer: StudentAnswer) -> list[_GroupKey]:
    """Return the keys of the groups that `answer` could join, in order of preference."""
    result = answer.result
    question = version.questions.get(result.id)
    if result.status is Status.MISSING:
        return [(CauseKind.MISSING, "")]
    if result.answer and question and question.options:
        return [(CauseKind.KNOWN, result.answer)]
    if result.id in version.manual_exercises:
        return [(CauseKind.MANUAL, result.feedback), (CauseKind.OTHER, "")]
    if result.mistake:
        return [(CauseKind.KNOWN, result.mistake)]
    keys = _list_similarity_keys(version, answer)
    if result.diagnosis:
        return [*keys, (CauseKind.GENERAL, result.diagnosis)]
    # An answer that is like no other ends up alone under its first key.
    return [*keys, keys[0]] if keys else [(CauseKind.OTHER, "")]


def _list_similarity_keys(version: Assignment, answer: StudentAnswer) -> list[_GroupKey]:
    """Return keys that `answer` shares with answers of equal behavior, or with an equal repair."""
    result = answer.result
    keys = []
    if result.behavior_digest:
        # Where versions have different numbers, behavior is comparable only within a version.
        is_varying = result.id in version.varying_exercise_ids
        version_label = answer.grade.result.version if is_varying else ""
        keys.append((CauseKind.UNFORESEEN, version_label + result.behavior_digest))
    if result.repair and result.code:
        faulty_line = dict(result.code.lines).get(result.code.fault_line, "")
        keys.append((CauseKind.UNFORESEEN, "".join((faulty_line + result.repair).split())))
    return keys


def _describe_cause(
    version: Assignment, kind: CauseKind, answers: list[StudentAnswer], points_lost: float
) -> Cause:
    """Return the Cause for the group `answers`, described by the first of them."""
    example = answers[0].result
    message = example.feedback
    if exercise := version.code_exercises.get(example.id):
        mistake_messages = {mistake.id: mistake.message for mistake in exercise.mistakes}
        message = mistake_messages.get(example.mistake) or message.partition("\n")[0]
    has_common_answer = kind in (CauseKind.KNOWN, CauseKind.UNFORESEEN)
    question = version.questions.get(example.id) if has_common_answer else None
    return Cause(
        kind=kind,
        id=example.mistake or example.diagnosis,
        message=message,
        answer_text=format_student_answer(question, example),
        chosen_letters=get_chosen_letters(question, example),
        points_lost=points_lost,
        answers=answers,
    )
