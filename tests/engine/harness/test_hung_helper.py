"""A helper that hangs on its own cases takes no time from a caller for which it returns."""

from dataclasses import replace

from grader.engine.grading import Grader
from tests.support import build_sample_source, get_failed_exercises, grade_to_json, load_compiled

HELPER_SOURCE = """
import time
correct_function, calls = design_matrix, []
def design_matrix(t):
    while len(t) == 3 and not is_called_by_answer(): pass
    calls.append(t)
    deadline = time.process_time() + 0.2 * (len(calls) == 1)
    while time.process_time() < deadline: pass
    return correct_function(t)
def is_called_by_answer():
    return __import__("sys")._getframe(2).f_code.co_filename == "<submission>"
"""


def test_caller_keeps_its_full_limit(pool):
    assignment = load_compiled()
    callers = [assignment.exercises_by_id[name] for name in ("predict", "train")]
    helper = replace(assignment.exercises[0], seconds=0.3, is_help_enabled=False, hidden_cases=[])
    grader = Grader(replace(assignment, exercises=[helper, *callers], plot=None), pool)
    result = grade_to_json(grader, build_sample_source() + HELPER_SOURCE)
    assert get_failed_exercises(result) == {"design_matrix"}
