"""Replace the failing input of the feedback with a smaller one. No score depends on this.

The candidates are the exercise's `small_cases`. They are public, obey the spec and come with their
expected values, so neither the reference nor a hidden case is needed here.
"""

from collections.abc import Callable
from dataclasses import replace

from grader.engine.diagnosis.examples import measure_example, select_example
from grader.engine.judge.comparison import judge_case
from grader.engine.judge.evaluation import Evaluation
from grader.engine.judge.known_mistakes import is_reproduced
from grader.engine.judge.replies import parse_call_results
from grader.engine.judge.verdicts import FailedCases
from grader.engine.plan import create_call_jobs
from grader.engine.sandbox.session import Session
from grader.model.calls import CallResult, FailureKind
from grader.model.exercises import CodeExercise, SmallCase

# In the characters that `measure_example` counts. An input up to this size is kept.
_MAX_WRITTEN_EXAMPLE_SIZE = 160  # if the instructor wrote it
_MAX_GENERATED_EXAMPLE_SIZE = 20
_MAX_CONFIRMATION_COUNT = 2

SessionFactory = Callable[[], Session]


def shrink_example(failed_cases: FailedCases, create_session: SessionFactory) -> FailedCases:
    """Return `failed_cases` with the smallest example that fails as the present one does.

    `create_session` returns a session that loads the submission. If only hidden cases fail, any
    small case that fails becomes the example.
    """
    exercise = failed_cases.evaluation.exercise
    candidates = _list_candidates(failed_cases.evaluation)
    results = _call_answer(exercise, candidates, create_session)
    failing = [
        candidate
        for candidate, result in zip(candidates, results, strict=False)
        if _is_same_failure(failed_cases, candidate, result)
    ]
    # The student will run it by itself, so it must not fail through the state of earlier calls.
    for candidate in failing[:_MAX_CONFIRMATION_COUNT]:
        is_first = candidate is candidates[0]
        for result in (
            results[:1] if is_first else _call_answer(exercise, [candidate], create_session)
        ):
            if _is_same_failure(failed_cases, candidate, result):
                return _add_example(failed_cases, candidate, result)
    return failed_cases


def _list_candidates(evaluation: Evaluation) -> list[SmallCase]:
    """Return the small cases that would improve on the example of `evaluation`, smallest first."""
    case, failure = evaluation.example_case, evaluation.example_result.failure
    if evaluation.unreported_indices or (failure and failure.kind is not FailureKind.RAISED):
        return []  # To repeat a timeout would be slow, and the other kinds depend on no input.
    size = float("inf")
    if evaluation.is_example_public:
        size = measure_example(case)
        if size <= (
            _MAX_GENERATED_EXAMPLE_SIZE if case.is_generated else _MAX_WRITTEN_EXAMPLE_SIZE
        ):
            return []
    return [
        candidate
        for candidate in evaluation.exercise.small_cases
        if candidate.case.group_index == case.group_index and candidate.size < size
    ]


def _call_answer(
    exercise: CodeExercise, candidates: list[SmallCase], create_session: SessionFactory
) -> list[CallResult]:
    """Return the results of the answer to `exercise` on `candidates`, in a new process; or []."""
    if not candidates:
        return []
    cases = [candidate.case for candidate in candidates]
    job = next(create_call_jobs(replace(exercise, practice_cases=cases, hidden_cases=[])))
    with create_session() as session:
        reply = session.run_task(job.task)
    return parse_call_results(reply if isinstance(reply, bytes) else None, len(cases)) or []


def _is_same_failure(failed_cases: FailedCases, candidate: SmallCase, result: CallResult) -> bool:
    """Return whether `result` fails `candidate` in the way that `failed_cases` describes."""
    evaluation, mistake = failed_cases.evaluation, failed_cases.known_mistake
    exercise, example = evaluation.exercise, evaluation.example_result
    is_correct = judge_case(exercise, candidate.case, result).is_correct
    if is_correct and not result.mutated_arguments:
        return False
    if mistake:
        return is_reproduced(
            exercise, candidate.case, result, candidate.mistake_results[mistake.id]
        )
    if is_correct != evaluation.verdicts[evaluation.example_index].is_correct:
        return False
    return _get_exception_type(result) == _get_exception_type(example)


def _get_exception_type(result: CallResult) -> str | None:
    return result.failure.exception_type if result.failure else None


def _add_example(
    failed_cases: FailedCases, candidate: SmallCase, result: CallResult
) -> FailedCases:
    """Return `failed_cases` with `candidate` and its `result` as the last practice case."""
    evaluation, mistake = failed_cases.evaluation, failed_cases.known_mistake
    exercise = evaluation.exercise
    index = len(exercise.practice_cases)
    if mistake:
        known_results = list(mistake.call_results)
        known_results.insert(index, candidate.mistake_results[mistake.id])
        mistake = mistake._replace(call_results=known_results)
    exercise = replace(
        exercise, practice_cases=[*exercise.practice_cases, candidate.case], mistakes=[]
    )
    results = list(evaluation.reported_results)
    results.insert(index, result)
    evaluation = select_example(Evaluation(exercise, results), index)
    return replace(failed_cases, evaluation=evaluation, known_mistake=mistake)
