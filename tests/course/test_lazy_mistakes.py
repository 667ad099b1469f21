"""Known mistakes run only when an answer is incorrect, and give the same results as in a bundle."""

import numpy as np
import pytest

from grader.course.compile.assignment import compile_assignment, load_assignment_solutions
from grader.course.compile.code_exercise import CodeExerciseCompiler
from grader.engine.grading import Grader
from grader.model.assignment import deserialize_assignment, serialize_assignment, strip_secrets
from grader.model.results import FailureCause
from tests.support import build_sample_source, build_upload, load_compiled, load_specs


@pytest.fixture
def mistake_id():
    return load_assignment_solutions(load_specs())["rank_one_update"].mistakes[0].id


@pytest.fixture
def incorrect_upload(mistake_id):
    return build_upload({"a.py": build_sample_source(rank_one_update=mistake_id)})


def test_mistakes_run_once_and_only_for_an_incorrect_answer(
    pool, monkeypatch, mistake_id, incorrect_upload
):
    exercise_ids = []
    run_mistakes = CodeExerciseCompiler._run_mistakes

    def record_run(compiler, exercise):
        exercise_ids.append(exercise.id)
        return run_mistakes(compiler, exercise)

    monkeypatch.setattr(CodeExerciseCompiler, "_run_mistakes", record_run)
    grader = Grader(compile_assignment(load_specs()), pool)
    correct_result = grader.grade(build_upload({"a.py": build_sample_source()}))
    assert not any(exercise.is_incorrect for exercise in correct_result.exercises)
    assert exercise_ids == []

    results = [result for _, result in grader.grade_all([incorrect_upload] * 2, 2)]
    assert exercise_ids == ["rank_one_update"]
    assert mistake_id in [exercise.mistake for exercise in results[0].exercises]

    bundled = deserialize_assignment(serialize_assignment(load_compiled()))
    assert results == [Grader(bundled, pool).grade(incorrect_upload)] * 2


def test_failure_to_run_mistakes_is_a_grader_failure(pool, monkeypatch, incorrect_upload):
    def raise_memory_error(*_):
        raise MemoryError

    monkeypatch.setattr(CodeExerciseCompiler, "_run_mistakes", raise_memory_error)
    result = Grader(compile_assignment(load_specs()), pool).grade(incorrect_upload)
    assert result.failure_cause is FailureCause.GRADER


def test_serialized_assignment_round_trips():
    text = serialize_assignment(load_compiled())
    assert serialize_assignment(deserialize_assignment(text)) == text


def test_exactly_one_generated_practice_case_is_not_rounded():
    exercise = strip_secrets(load_compiled()).find_exercise("rank_one_update")
    matrices = [
        case.arguments[0]
        for case in exercise.practice_cases
        if case.is_generated and case.group_index == 0
    ]
    assert sum(not np.array_equal(matrix, matrix.round(8)) for matrix in matrices) == 1
