"""The time limit of the grader that `verify` uses."""

import time
from dataclasses import replace

from grader.course.compile.assignment import load_assignment_solutions
from grader.course.verify.in_process_grader import InProcessGrader
from tests.support import load_compiled, load_specs


def test_time_limit_counts_cpu_time_and_not_scheduling_delay():
    exercise = replace(load_compiled().find_exercise("rank_one_update"), seconds=0.05)
    grader = InProcessGrader(load_compiled(), exercise)
    reference = load_assignment_solutions(load_specs())["rank_one_update"].reference
    delays = [0.3]

    def call_after_delay(*arguments):
        time.sleep(delays.pop() if delays else 0)
        return reference(*arguments)

    def run_forever(*arguments):
        while True:
            pass

    assert grader.is_correct(call_after_delay)
    assert not grader.is_correct(run_forever)
    assert grader.is_correct(reference)
