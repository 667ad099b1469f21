"""Slow or non-terminating top-level code does not cost a correct answer its points."""

from dataclasses import replace

import pytest

from grader.engine.grading import Grader
from tests.support import build_sample_source, get_failed_exercises, grade_to_json, load_compiled

LOAD_SECONDS = 0.15
PRELUDE = """
import time
SHIFTS = []
def spin(seconds):
    deadline = time.process_time() + seconds
    while time.process_time() < deadline:
        pass
def fill():
    SHIFTS.extend([0, 1, -1])
def set_up():
    fill()
def design_matrix(t):
    return np.c_[t * 0 + 1, np.tanh(np.subtract.outer(t, SHIFTS))]
"""
SET_UP = "set_up()"
UNRELATED_LOOP = "for i in range(10**10): train(np.arange(5), np.arange(5))"
# The name analysis must assume that `SHIFTS.count` mutates `SHIFTS`.
REQUIRED_LOOP = "for i in range(10**10): SHIFTS.count(i)"
UNINTERRUPTIBLE_CALL = "SHIFTS.count(sum(range(10**11)))"
# The name analysis does not see that `extend` mutates `SHIFTS` when its result is assigned.
UNDETECTED_SET_UP = "unused = list.extend(SHIFTS, [0, 1, -1])"

SCRIPTS = {
    "unrelated loops": [UNRELATED_LOOP] * 20 + [SET_UP],
    "unrelated statements, each within the limit": ["spin(0.1)"] * 60 + [SET_UP],
    "required statements, each within the limit": ["SHIFTS.count(spin(0.1))"] * 60 + [SET_UP],
    "required loops": [REQUIRED_LOOP] * 20 + [SET_UP],
    "required loops, then a short call": [REQUIRED_LOOP] * 20
    + ["SHIFTS.count(spin(0.02) or fill())"],
    "uninterruptible calls": [SET_UP] + [UNINTERRUPTIBLE_CALL] * 20,
    "required loops, then an uninterruptible call": (
        [REQUIRED_LOOP] * 20 + [UNINTERRUPTIBLE_CALL, SET_UP]
    ),
    "crashes": [SET_UP] + ["SHIFTS.count(__import__('os')._exit(1))"] * 20,
    "one loop, then an undetected dependency": [UNRELATED_LOOP, UNDETECTED_SET_UP],
}


def grade_statements(pool, statements, load_seconds=LOAD_SECONDS):
    """Return the JSON result of correct answers followed by the top-level `statements`."""
    grader = Grader(replace(load_compiled(), load_seconds=load_seconds), pool)
    source = build_sample_source(design_matrix=None) + PRELUDE + "\n".join(statements)
    return grade_to_json(grader, source)


@pytest.mark.parametrize("script", SCRIPTS)
def test_slow_statements_cost_no_points(pool, script):
    assert not get_failed_exercises(grade_statements(pool, SCRIPTS[script]))


def test_only_required_statements_run_after_two_timeouts(pool):
    statements = [UNRELATED_LOOP, UNRELATED_LOOP, SET_UP, "unused = list.clear(SHIFTS) or 1 / 0"]
    result = grade_statements(pool, statements)
    assert not get_failed_exercises(result)
    assert not any("ZeroDivisionError" in note for note in result["notes"])


def test_four_required_statements_keep_their_full_limit_after_two_timeouts(pool):
    statements = [UNRELATED_LOOP] * 2 + ["SHIFTS.count(spin(0.43))"] * 3
    statements.append("SHIFTS.extend(spin(0.43) or [0, 1, -1])")
    assert not get_failed_exercises(grade_statements(pool, statements, load_seconds=0.5))


def test_interrupted_statement_restores_the_names_that_it_rebound(pool):
    rebinding_loop = "for i in range(10**10): SHIFTS = SHIFTS[:1]"
    statements = [SET_UP] + [REQUIRED_LOOP] * 10 + [rebinding_loop]
    result = grade_statements(pool, statements)
    assert not get_failed_exercises(result)
    assert not any("as it stood before" in note for note in result["notes"]), "a rewind was needed"
