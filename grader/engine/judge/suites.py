"""Score an exercise from the results of its ordinary tests."""

from typing import Any

from grader.engine.harness.testing.script import format_step_id
from grader.engine.judge.context import JudgeContext
from grader.engine.judge.exercise_judge import ExerciseJudge
from grader.engine.judge.replies import MALFORMED_REPLY_ERRORS, decode_failure
from grader.engine.judge.source_rules import AnswerSource, RuleViolation
from grader.engine.judge.verdicts import (
    BrokenCheck,
    FailedTest,
    FailedTests,
    MissingPackage,
    Outcome,
    Verdict,
)
from grader.engine.submission.outline import build_outline
from grader.engine.suites.call_exercises import create_call_exercise
from grader.engine.suites.results import SuiteLog, TestResult
from grader.model.calls import CallResult, Failure
from grader.model.exercises import SuiteExercise
from grader.model.results import Status
from grader.model.suites import SuiteTest


class SuiteJudge(ExerciseJudge[SuiteExercise]):
    """Each test earns its share of the points, or nothing. Tests with one name pass together."""

    def judge(self, context: JudgeContext) -> Verdict:
        exercise, log = self.exercise, context.log.suite_log
        assert log
        counted_tests, failed_tests = [], []
        for test in exercise.suite.tests:
            test_id = format_step_id(exercise.suite.source_name, test.cell_index)
            reference = log.reference_results.get(test_id)
            if not (reference and reference.outcome.is_skipped):
                counted_tests.append(test)
                if failed_test := _find_failure(test, test_id, log):
                    failed_tests.append(failed_test)
        if violation := self._find_violation(context, failed_tests):
            reason = FailedTests(failed_tests, len(counted_tests), 0)
            return Verdict(Status.WRONG, 0.0, reason, is_final=True, violation=violation)
        if not failed_tests:
            return Verdict(Status.CORRECT, exercise.points, Outcome.CORRECT)
        return self._judge_failures(context, counted_tests, failed_tests)

    def _judge_failures(
        self, context: JudgeContext, tests: list[SuiteTest], failed_tests: list[FailedTest]
    ) -> Verdict:
        """Return the verdict on an answer that fails `failed_tests` out of `tests`."""
        failed_names = {item.test.name for item in failed_tests}
        names = {test.name for test in tests}
        reason = FailedTests(failed_tests, len(names), len(names - failed_names))
        if self._is_unattempted(context):
            return Verdict(Status.MISSING, 0.0, reason._replace(is_unattempted=True))
        if self._missing_packages and any(item.reference_result for item in failed_tests):
            return Verdict(Status.NOT_GRADED, None, MissingPackage(min(self._missing_packages)))
        for item in failed_tests:
            if item.reference_result:
                message = f"the course's own solution fails the test `{item.test.name}` here"
                return Verdict(Status.NOT_GRADED, None, BrokenCheck(message))
        failures = [item.failure for item in failed_tests if item.failure]
        import_failures = [item.failure for item in context.load_report.failed_statements]
        if verdict := self._judge_missing_package(failures + import_failures, context):
            return verdict
        if any(item.forbidden_call for item in failed_tests):
            return Verdict(Status.WRONG, 0.0, reason, is_final=True)
        weights = [test.weight for test in tests]
        if not any(weights):
            weights = [1 / sum(other.name == test.name for other in tests) for test in tests]
        pairs = zip(tests, weights, strict=True)
        passed_weight = sum(weight for test, weight in pairs if test.name not in failed_names)
        score = round(self.exercise.points * passed_weight / sum(weights), 4)
        if failed_tests[0].result.termination:
            return Verdict(Status.LIMIT, score, reason, is_final=True)
        if score:
            return Verdict(Status.PARTIAL, score, reason)
        is_error = failed_tests[0].failure or failed_tests[0].result.outcome.undefined_name
        return Verdict(Status.ERROR if is_error else Status.WRONG, 0.0, reason)

    def _is_unattempted(self, context: JudgeContext) -> bool:
        """Return whether every name that the student must define is absent or is still a stub."""
        suite, submission, report = self.exercise.suite, context.submission, context.load_report
        names = {*suite.functions, *suite.variables}
        supplied_names = tuple(context.assignment.supplied_files)
        files = [  # in a running notebook, each cell is a file
            path
            for path in submission.files
            if (path.endswith(".py") or not submission.path) and not path.endswith(supplied_names)
        ]
        outlines = [
            build_outline(submission.get_source(file), submission.starter_sources)
            for file in ["", *files]
        ]
        if not names or any(names & outline.implemented_names for outline in outlines):
            return False
        stub_names = {name for outline in outlines for name in outline.defined_names}
        has_values = (names - stub_names) & {*report.functions, *report.variables}
        return not has_values and not any(map(report.find_failed_definition, names))

    def _find_violation(
        self, context: JudgeContext, failed_tests: list[FailedTest]
    ) -> RuleViolation | None:
        """Return the first violation of the exercise's `rules` by one of its answers."""
        suite = self.exercise.suite
        results = [CallResult(failure=item.violation) for item in failed_tests]
        for name in suite.functions + suite.variables if suite.rules else ():
            file, line, _ = context.get_definition(name)
            exercise = create_call_exercise(self.exercise, name)
            source = AnswerSource(lambda: context.sources, exercise, file, line, lambda: results)
            if source.definitions and (violation := source.find_violation()):
                return violation
        return None


def _find_failure(test: SuiteTest, test_id: str, log: SuiteLog) -> FailedTest | None:
    """Return how `test` fails in `log`, or None if it passes.

    One run decides, so that an answer which guesses has one chance. The run without hidden tests
    only explains a visible test's failure.
    """
    reference = log.reference_results.get(test_id)
    result = log.results.get(test_id) or log.visible_results[test_id]
    if _is_passed(result, reference):
        return None
    violation = _parse_failure((result.outcome.fault or {}).get("violation"))
    if not test.is_hidden:
        result = log.visible_results[test_id]
    if violation and (test.is_hidden or not result.outcome.fault):
        violation = Failure(violation.kind)  # its location could encode a hidden input
    elif violation:
        violation = _parse_failure(result.outcome.fault.get("violation")) or Failure(violation.kind)
    return FailedTest(
        test,
        result,
        _parse_failure(result.outcome.student_failure),
        violation,
        reference_result=reference if reference and not reference.has_passed else None,
    )


def _is_passed(result: TestResult, reference: TestResult | None) -> bool:
    """Return whether `result` is a pass. A case that only the student makes skip is a failure."""
    allowed_count = reference.outcome.skipped_count if reference else result.outcome.skipped_count
    return result.has_passed and result.outcome.skipped_count <= allowed_count


def _parse_failure(fields: Any) -> Failure | None:
    """Return the failure in the untrusted `fields`, or None if they are absent or malformed."""
    try:
        return decode_failure(fields)
    except MALFORMED_REPLY_ERRORS:
        return None
