"""`compute_grade` and `compute_released_grade`, on results that are written out here."""

from dataclasses import replace

import pytest

from grader.gradebook.grades import compute_grade
from grader.gradebook.record import StudentRecord
from grader.gradebook.release import compute_released_grade
from grader.model.attempts import Attempt
from grader.model.lms import Lms
from grader.model.overrides import Override, OverrideAction
from grader.model.people import Person
from grader.model.policy import AttemptSelection, Extension, SubmissionPolicy
from grader.model.results import ExerciseResult, GradingResult, Status
from tests.support import load_compiled

USER_ID = 7
CODE_ID, QUESTION_ID = "design_matrix", "q_why_rank_one"


def create_attempt(rank, wrong_ids=()):
    """Return an attempt at the lab that is correct except for the exercises `wrong_ids`."""
    assignment = load_compiled()
    exercises = tuple(
        ExerciseResult.from_exercise(exercise, Status.WRONG, 0.0, "Wrong.")
        if exercise.id in wrong_ids
        else ExerciseResult.create_correct(exercise)
        for exercise in assignment.exercises
    )
    result = GradingResult(exercises, assignment.fingerprint)
    return Attempt(Lms.DIRECTORY, result, f"digest {rank}", rank, id=rank)


def create_override(action, exercise_id="", points=0.0, user_id=USER_ID):
    return Override(action, user_id, "A reason.", exercise_id, points, submission_digest="digest 1")


def create_record(attempts, overrides=(), selection=AttemptSelection.LAST):
    policy = SubmissionPolicy(attempt_selection=selection)
    return StudentRecord(Person("ash"), attempts, overrides, policy, user_id=USER_ID)


def get_points(exercise_id):
    return load_compiled().exercises_by_id[exercise_id].points


@pytest.mark.parametrize(
    ("selection", "expected_id"), [(AttemptSelection.LAST, 2), (AttemptSelection.BEST, 1)]
)
def test_policy_selects_the_attempt(selection, expected_id):
    record = create_record([create_attempt(1), create_attempt(2, [CODE_ID])], selection=selection)
    assert compute_grade(load_compiled(), record).attempt.id == expected_id


def test_exercise_override_is_capped_after_points_are_lowered():
    override = create_override(OverrideAction.SCORE, CODE_ID, get_points(CODE_ID) + 2)
    grade = compute_grade(load_compiled(), create_record([create_attempt(1)], [override]))
    assert grade.score == load_compiled().max_score


def test_total_override_is_capped_after_a_drop():
    max_score = load_compiled().max_score
    overrides = [
        create_override(OverrideAction.SCORE, points=max_score),
        create_override(OverrideAction.DROP, CODE_ID, user_id=None),
    ]
    grade = compute_grade(load_compiled(), create_record([create_attempt(1)], overrides))
    assert grade.totals.max_score == max_score - get_points(CODE_ID)
    assert grade.score == grade.totals.max_score


def test_bonus_passes_the_maximum():
    bonus = create_override(OverrideAction.BONUS, points=2)
    grade = compute_grade(load_compiled(), create_record([create_attempt(1)], [bonus]))
    assert grade.score == load_compiled().max_score + 2


@pytest.mark.parametrize(("wrong_ids", "is_expired"), [([CODE_ID], False), ([], True)])
def test_override_expires_when_the_answer_earns_another_score(wrong_ids, is_expired):
    attempts = [create_attempt(1, [CODE_ID]), create_attempt(2, wrong_ids)]
    override = create_override(OverrideAction.SCORE, CODE_ID, 1)
    grade = compute_grade(load_compiled(), create_record(attempts, [override]))
    assert [applied.is_expired for applied in grade.applied_overrides] == [is_expired]


def test_released_grade_does_not_depend_on_a_question():
    released_grades = []
    for wrong_ids in ([], [QUESTION_ID]):
        attempts = [create_attempt(1), create_attempt(2, wrong_ids)]
        record = create_record(attempts, selection=AttemptSelection.BEST)
        released_grades.append(compute_released_grade(load_compiled(), record, is_closed=False))
    assert released_grades[0] == released_grades[1]


def test_total_override_is_released_only_after_closing():
    record = create_record([create_attempt(1)], [create_override(OverrideAction.SCORE, points=1)])
    before = compute_released_grade(load_compiled(), record, is_closed=False)
    after = compute_released_grade(load_compiled(), record, is_closed=True)
    assert before.grade.score + before.withheld_points == load_compiled().max_score
    assert after.grade.score == 1


def test_extension_never_shortens():
    policy = SubmissionPolicy(opens_at=0, closes_at=200)
    assert policy.apply_extension(Extension(closes_at=100)) == policy
    assert policy.apply_extension(Extension(closes_at=300)) == replace(policy, closes_at=300)
