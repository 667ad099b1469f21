"""Verify the exercises that have ordinary tests, in the same sandboxes that grade them."""

from collections.abc import Iterator
from dataclasses import replace

from grader.course.verify.findings import FAIL, NOTE, OK, Remark
from grader.engine.grading import Grader
from grader.engine.harness.protocol import LoadMode
from grader.engine.harness.testing.script import format_step_id
from grader.engine.sandbox.pool import SandboxPool
from grader.engine.suites.execution import ReferenceRun, build_reference_submission
from grader.engine.suites.failure_feedback import describe_cause, format_evidence
from grader.engine.suites.merging import create_suite_exercise
from grader.model.assignment import Assignment, strip_secrets
from grader.model.exercises import CodeExercise, Exercise, SuiteExercise
from grader.model.results import ExerciseResult, Status
from grader.model.submission import Submission
from grader.model.suites import Suite
from grader.util.text import format_count

_MAX_SEED_COUNT = 3  # each costs a run of the whole notebook
_SLOW_FRACTION = 0.5  # of the time limit


def verify_suites(assignments: list[Assignment]) -> dict[str, list[Remark]]:
    """Return the remarks on each exercise with tests, by id. `assignments` differ in their seed."""
    if not assignments[0].suites:
        return {}
    assignments = [_select_suites(assignment) for assignment in assignments[:_MAX_SEED_COUNT]]
    assignment = assignments[0]
    remarks: dict[str, list[Remark]] = {exercise_id: [] for exercise_id in assignment.suites}
    with SandboxPool() as pool:
        for seeded in assignments:
            grader = Grader(seeded, pool)
            assert grader.suite_grader
            references = grader.suite_grader.run_references()
            for exercise_id, suite in seeded.suites.items():
                if not any(remark.kind == FAIL for remark in remarks[exercise_id]):
                    found = _verify_reference(
                        suite, references[suite.source_name], seeded is assignment
                    )
                    remarks[exercise_id] += found
        for source_name in dict.fromkeys(suite.source_name for suite in assignment.suites.values()):
            exercises = [
                exercise
                for exercise in assignment.exercises
                if assignment.suites[exercise.id].source_name == source_name
            ]
            for exercise_id, remark in _verify_samples(
                replace(assignment, exercises=exercises), pool
            ):
                if not any(other.kind == FAIL for other in remarks[exercise_id]):
                    remarks[exercise_id].append(remark)
    for exercise_id, suite in assignment.suites.items():
        if not any(remark.kind == FAIL for remark in remarks[exercise_id]):
            remarks[exercise_id].insert(0, Remark(OK, _summarize_tests(suite)))
    return remarks


def _select_suites(assignment: Assignment) -> Assignment:
    """Return `assignment` with only its tests, each set of them as an exercise."""
    exercises: list[Exercise] = [
        create_suite_exercise(exercise) if isinstance(exercise, CodeExercise) else exercise
        for exercise in assignment.exercises
        if exercise.id in assignment.suites
    ]
    return replace(assignment, exercises=exercises, plot=None)


def _summarize_tests(suite: Suite) -> str:
    names = {test.name for test in suite.tests}
    hidden_names = {test.name for test in suite.tests if test.is_hidden}
    test_count = format_count(len(names), "test")
    return f"the reference passes {test_count}, of which {len(hidden_names)} hidden"


def _verify_reference(suite: Suite, run: ReferenceRun, is_course_seed: bool) -> Iterator[Remark]:
    """Yield a remark on each test of `suite` that the reference's `run` fails or barely passes."""
    for test in suite.tests:
        test_id = format_step_id(suite.source_name, test.cell_index)
        result = run.results[test_id]
        line = test.line + max(result.outcome.line - 1, 0)
        subject = f"the test `{test.name}` ({suite.source_name}:{line})"
        if not result.has_passed:
            advice = " Raise `limits`." if result.termination else ""
            message = f"fails {subject}{format_evidence(result)}\n{describe_cause(result)}{advice}"
            yield Remark(
                FAIL,
                f"The reference {message}"
                if is_course_seed
                else f"With other random inputs, the reference {message}",
            )
        elif is_course_seed and result.outcome.is_skipped:
            yield Remark(NOTE, f"The reference skips {subject}, so that test earns no points.")
        elif is_course_seed and run.cpu_seconds.get(test_id, 0) > _SLOW_FRACTION * suite.seconds:
            yield Remark(
                NOTE,
                f"The reference uses over half of the {suite.seconds:g} s for {subject}. "
                "Raise `limits: {seconds: ...}`, or a slower right answer will fail.",
            )


def _verify_samples(assignment: Assignment, pool: SandboxPool) -> Iterator[tuple[str, Remark]]:
    """Yield remarks on the scores of the reference and the starter in one-source `assignment`."""
    suites = list(assignment.suites.values())
    reference = build_reference_submission(suites, assignment.supplied_files)
    grader = Grader(assignment, pool)
    for result in _grade_sample(grader, reference):
        if result.status is not Status.CORRECT:
            yield result.id, Remark(FAIL, f"The reference loses points: {result.feedback}")
    for result in _grade_sample(Grader(strip_secrets(assignment), pool), reference):
        if result.status is not Status.CORRECT:
            message = "A visible test needs a hidden one, so the self-check fails the reference."
            yield result.id, Remark(FAIL, f"{message} {result.feedback}")
    starters = [item.starter for item in assignment.exercises if isinstance(item, SuiteExercise)]
    starter = Submission("\n".join(starters), "starter.py", assignment.supplied_files)
    for result in _grade_sample(grader, starter):
        if result.status is Status.CORRECT:
            yield (
                result.id,
                Remark(FAIL, "The starter code passes every test. Add one that it fails."),
            )


def _grade_sample(grader: Grader, submission: Submission) -> tuple[ExerciseResult, ...]:
    return grader.grade_submission(submission, LoadMode.ALL).exercises
