"""A Grader can be shared between threads and reused after an abandoned batch."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import FrozenInstanceError

import pytest

from grader.engine.grading import Grader
from tests.support import build_sample_source, build_upload, load_compiled

OMITTED_IDS = ["rank_one_update", "loss_gradient", "q_outer_shape", "train"]
UPLOADS = [build_upload({"lab.py": build_sample_source(**{name: None})}) for name in OMITTED_IDS]
EXPECTED_FAILURES = [[name] for name in OMITTED_IDS]


def list_failed_ids(result):
    return [exercise.id for exercise in result.exercises if exercise.score != exercise.max_score]


def test_concurrent_calls_return_their_own_results(pool):
    grader = Grader(load_compiled(), pool)
    with ThreadPoolExecutor(3) as executor:
        results = list(executor.map(grader.grade, UPLOADS * 6))
    assert list(map(list_failed_ids, results)) == EXPECTED_FAILURES * 6


def test_grader_is_reusable_after_a_batch_is_closed(pool):
    grader = Grader(load_compiled(), pool)
    batch = grader.grade_all(UPLOADS * 10)
    next(batch)
    batch.close()
    results = dict(grader.grade_all(UPLOADS))
    assert [list_failed_ids(results[index]) for index in range(4)] == EXPECTED_FAILURES


def test_shared_exercise_results_are_immutable(pool):
    result = Grader(load_compiled(), pool).grade(UPLOADS[0])
    with pytest.raises(FrozenInstanceError):
        result.exercises[0].score = 0
