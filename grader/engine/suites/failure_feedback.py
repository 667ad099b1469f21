"""Word the feedback on an answer that fails some of its ordinary tests."""

import textwrap

from grader.engine.diagnosis.error_messages import ErrorFormatter
from grader.engine.diagnosis.feedback import Feedback
from grader.engine.diagnosis.formatting import join_words
from grader.engine.excerpts import extract_excerpt
from grader.engine.judge.context import JudgeContext
from grader.engine.judge.verdicts import FailedTest, FailedTests
from grader.engine.suites.results import TestResult
from grader.model.exercises import SuiteExercise
from grader.util.text import format_count, sanitize_line

_MAX_DETAILED_TEST_COUNT = 3
_MAX_BLOCK_LINE_COUNT = 12


def explain_failed_tests(
    exercise: SuiteExercise, reason: FailedTests, context: JudgeContext
) -> Feedback:
    """Return the feedback on the answer to `exercise` in `context`, which fails for `reason`.

    A visible test shows its line and values. A hidden one shows those only in the staff note.
    """
    suite = exercise.suite
    if reason.is_unattempted:
        names = join_words([f"`{name}`" for name in suite.functions + suite.variables])
        return Feedback(f"Not attempted: your code for {names} was not found.")
    visible = _select_distinct([item for item in reason.failed_tests if not item.test.is_hidden])
    hidden = _select_distinct([item for item in reason.failed_tests if item.test.is_hidden])
    lines = []
    if reason.test_count > 1:
        lines.append(f"{reason.passed_count} of {reason.test_count} tests pass.")
    if any(item.forbidden_call for item in reason.failed_tests):
        names = join_words([f"`{name}`" for name in suite.call_spec.forbidden], "or")
        return Feedback(f"This exercise forbids {names}: write it yourself.", "forbidden")
    for item in visible[:_MAX_DETAILED_TEST_COUNT]:
        lines.append(_describe_failed_test(item, suite.seconds, context))
    if other_names := [f"`{item.test.name}`" for item in visible[_MAX_DETAILED_TEST_COUNT:]]:
        lines.append(f"These fail too: {', '.join(other_names)}.")
    if hidden:
        verb = "fails" if len(hidden) == 1 else "fail"
        lines.append(f"{format_count(len(hidden), 'hidden test')} {verb}.")
    failure = next((item.failure for item in visible if item.failure), None)
    code = None
    if failure:
        code = extract_excerpt(context.submission, failure.file, failure.line, is_fault=True)
    if not code and suite.functions:
        file, line, _ = context.get_definition(suite.functions[0])
        code = extract_excerpt(context.submission, file, line, is_fault=False)
    staff_note = "\n".join(
        _describe_failed_test(item, suite.seconds, context)
        for item in hidden[:_MAX_DETAILED_TEST_COUNT]
    )
    first_name = (visible or hidden)[0].test.name if visible else "hidden"
    return Feedback("\n".join(lines), f"test-{first_name}", code=code, staff_note=staff_note)


def _select_distinct(failed_tests: list[FailedTest]) -> list[FailedTest]:
    """Return the first of `failed_tests` with each name."""
    by_name: dict[str, FailedTest] = {}
    for item in failed_tests:
        by_name.setdefault(item.test.name, item)
    return list(by_name.values())


def _describe_failed_test(item: FailedTest, seconds: float, context: JudgeContext) -> str:
    """Return the line, the values and the cause of the failed test `item`."""
    formatter = ErrorFormatter.from_context(context)
    outcome, termination = item.result.outcome, item.result.termination
    heading = f"The test `{item.test.name}` fails"
    if termination and not item.result.is_stopped_in_test:
        return f"{heading}. {formatter.describe_termination(termination, seconds, 'Your code')}"
    if item.failure and item.failure.line:
        cause = formatter.explain_exception(item.failure)
    elif outcome.undefined_name:
        cause = f"`{sanitize_line(outcome.undefined_name)}` is not defined at that point."
        if statement := context.load_report.find_failed_definition(outcome.undefined_name):
            cause += f" {formatter.describe_failed_statement(statement)}"
    else:
        cause = describe_cause(item.result)
    return f"{heading}{format_evidence(item.result)}\n{cause}".rstrip()


def format_evidence(result: TestResult) -> str:
    """Return the end of a sentence about `result`: the test's failed line, and its values."""
    outcome = result.outcome
    if not outcome.statement:
        return "."
    text = f" at this line:\n{_format_block(outcome.statement)}"
    if outcome.values:
        values = [_format_value(expression, value) for expression, value in outcome.values]
        text += "\nwhere\n" + "\n".join(values)
    return text


def describe_cause(result: TestResult) -> str:
    """Return what ended the test of `result`, without reference to the student's source."""
    outcome, fault = result.outcome, result.outcome.fault or {}
    if result.termination:
        subject = (
            "The test could not finish with your values"
            if result.is_stopped_in_test
            else "It was stopped"
        )
        return f"{subject} ({result.termination.reason.value})."
    if outcome.has_passed and not outcome.skipped_count:
        return (
            "It passed when it was run again, so your answer depends on chance or on earlier calls."
        )
    if outcome.has_passed:
        return "The test skipped itself, which it does not do for a complete answer."
    if "opaque_type" in fault:
        type_name = sanitize_line(fault["opaque_type"], 80)
        return f"Your code gave an object of type {type_name} where the test needs a plain value."
    if "malformed_reply" in fault:
        return "Your code garbled its answer, or gave a value that cannot be read."
    if "violation" in fault:
        return "Your code broke a rule of this exercise."
    if "\n" in outcome.message:
        return f"{outcome.exception_type or 'The test says'}:\n{_format_block(outcome.message)}"
    return sanitize_line(": ".join(filter(None, [outcome.exception_type, outcome.message])), 600)


def _format_value(expression: str, value: str) -> str:
    separator = "\n" if "\n" in value else " "
    return _format_block(f"{expression} ={separator}{value}")


def _format_block(text: str) -> str:
    """Return the first lines of `text`, indented as code and without control characters."""
    lines = [line for line in text.split("\n") if line.strip()]
    if len(lines) > _MAX_BLOCK_LINE_COUNT:
        lines[_MAX_BLOCK_LINE_COUNT:] = ["..."]
    printable = ("".join(filter(str.isprintable, line.expandtabs(4)))[:200] for line in lines)
    return textwrap.indent("\n".join(printable), "    ")
