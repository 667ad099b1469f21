"""A late attempt's penalty, and that it lowers no grade, on results that are written out here."""

from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from grader.gradebook.grades import compute_grade
from grader.model.overrides import OverrideAction
from grader.model.policy import AttemptSelection, SubmissionPolicy
from grader.model.results import Status
from tests.gradebook.test_grades import (
    CODE_ID,
    QUESTION_ID,
    create_attempt,
    create_override,
    create_record,
)
from tests.support import load_compiled

DUE_AT, HOUR = 1000, 3600
POLICY = SubmissionPolicy(due_at=DUE_AT, late_percentages=(95, 80, 0), late_period_hours=1)
WRONG_IDS = st.frozensets(st.sampled_from([CODE_ID, QUESTION_ID, "train"]))


def compute_late_grade(attempts, overrides=(), selection=AttemptSelection.LAST):
    policy = replace(POLICY, attempt_selection=selection)
    return compute_grade(
        load_compiled(), create_record(attempts, overrides)._replace(policy=policy)
    )


def create_timed_attempt(rank, hours_late, wrong_ids=()):
    """Return an attempt that arrived `hours_late`. Equal `wrong_ids` make the same work."""
    attempt = create_attempt(rank, wrong_ids)
    return replace(attempt, received_at=DUE_AT + hours_late * HOUR, digest=str(sorted(wrong_ids)))


def set_manual_score(attempt, score):
    """Return `attempt` with CODE_ID graded manually as `score`, or awaiting that if it is None."""
    status = Status.AWAITING_MANUAL_GRADE if score is None else Status.PARTIAL
    exercises = tuple(
        replace(item, status=status, score=score) if item.id == CODE_ID else item
        for item in attempt.result.exercises
    )
    result = replace(attempt.result, exercises=exercises)
    return replace(attempt, result=result, digest=f"essay {attempt.rank}")


@settings(max_examples=60)
@given(
    st.lists(WRONG_IDS, max_size=3),
    st.lists(WRONG_IDS, min_size=1, max_size=4),
    st.sampled_from(AttemptSelection),
)
def test_no_late_attempt_lowers_the_grade(on_time_work, late_work, selection):
    attempts = [create_timed_attempt(rank, -1, ids) for rank, ids in enumerate(on_time_work, 1)]
    for index, wrong_ids in enumerate(late_work):
        previous_score = compute_late_grade(attempts, selection=selection).score or 0
        attempts.append(create_timed_attempt(len(attempts) + 1, 0.7 * index, wrong_ids))
        assert compute_late_grade(attempts, selection=selection).score >= previous_score


def test_penalty_spares_bonuses_subtotals_and_a_total_that_staff_set():
    attempts, max_score = [create_timed_attempt(1, 1)], load_compiled().max_score
    grade = compute_late_grade(attempts, [create_override(OverrideAction.BONUS, points=2)])
    assert grade.score == round(0.8 * max_score + 2, 4)
    assert all(subtotal.score == subtotal.max_score for subtotal in grade.subtotals.values())
    assert (
        compute_late_grade(attempts, [create_override(OverrideAction.SCORE, points=9)]).score == 9
    )


def test_staff_grade_each_attempt_that_could_be_the_best():
    def select_attempt_id(on_time_score, late_score):
        attempts = [
            set_manual_score(create_timed_attempt(1, -1), on_time_score),
            set_manual_score(create_timed_attempt(2, 0), late_score),
        ]
        return compute_late_grade(attempts).attempt.id

    assert select_attempt_id(None, None) == 1
    assert select_attempt_id(4, None) == 1
    assert select_attempt_id(1, None) == 2
    assert select_attempt_id(1, 1) == 1
    assert select_attempt_id(1, 4) == 2
