"""Messages for failed checks and violated source rules."""

from grader.engine.diagnosis.feedback import Feedback, Finding
from grader.engine.excerpts import extract_excerpt
from grader.engine.judge.checks import FailedCheck
from grader.engine.judge.comparison import CheckFailure, FailedComparison, RandomnessFault
from grader.engine.judge.source_rules import RuleViolation, ViolationKind
from grader.model.submission import Submission
from grader.util.text import sanitize_line

_MAX_LITERAL_LENGTH = 600
_MAX_ASSERTION_LINE_COUNT = 8
_RANDOMNESS_MESSAGES = {
    RandomnessFault.NOT_REPRODUCIBLE: (
        "Two generators with the same seed give you different results. Take all randomness "
        "from the generator that is passed in, not from `np.random` or one of your own."
    ),
    RandomnessFault.SEED_IGNORED: (
        "Generators with different seeds give you the same result. Take all randomness "
        "from the generator that is passed in, and set no seed of your own."
    ),
}
# A message may be followed by " at line 3".
_VIOLATION_FINDINGS = {
    ViolationKind.LOOP: Finding(
        "no-loops", "This exercise allows no loops, in helpers either, and there is a loop"
    ),
    ViolationKind.COMPREHENSION: Finding(
        "no-loops", "This exercise allows no loops, in helpers either, and there is a comprehension"
    ),
    ViolationKind.CALL_PER_ITEM: Finding(
        "vectorised",
        "This exercise asks for whole-array operations, and a function is called for each item",
    ),
    ViolationKind.RECURSION: Finding(
        "no-recursion", "This exercise allows no recursion, and a function calls itself"
    ),
    ViolationKind.MISSING_RECURSION: Finding(
        "recursion", "This exercise asks for a function that calls itself"
    ),
    ViolationKind.DYNAMIC_CODE: Finding(
        "runs-text", "This exercise has rules about its code, so text may not be run, as it is"
    ),
    ViolationKind.SETTRACE: Finding(
        "stops-the-watch",
        "This exercise has rules about its code, so `settrace` may not be used, as it is",
    ),
}


def diagnose_check_failure(failure: CheckFailure, is_public: bool) -> Finding:
    """Return the finding for `failure`. It quotes no value unless the case `is_public`."""
    if isinstance(failure, RandomnessFault):
        return Finding("other-randomness", _RANDOMNESS_MESSAGES[failure])
    if isinstance(failure, FailedComparison):
        return Finding(f"property-{failure.comparison_index + 1}", failure.expression.message)
    diagnosis_id = f"check-{failure.check.name.replace('_', '-')}"
    return Finding(diagnosis_id, _describe_failed_check(failure, is_public))


def describe_check_failure(failure: CheckFailure, for_staff: bool = False) -> str:
    """Return the message for `failure` on a public case, or a check's exception if `for_staff`."""
    if for_staff and isinstance(failure, FailedCheck) and failure.exception_type:
        return f"{_describe_exception(failure)}: {failure.exception_message}"
    return diagnose_check_failure(failure, is_public=True).message


def describe_violation(violation: RuleViolation) -> str:
    """Return the message for `violation`, with no location and no final full stop."""
    return _diagnose_violation(violation).message


def explain_violation(violation: RuleViolation, submission: Submission) -> Feedback:
    """Return the feedback for `violation`, with its location and code in `submission`."""
    finding = _diagnose_violation(violation)
    location = submission.format_location(violation.file, violation.line)
    text = f"{finding.message} at {location}." if location else f"{finding.message}."
    code = extract_excerpt(submission, violation.file, violation.line, is_fault=True)
    return Feedback(text, finding.id, code=code)


def _diagnose_violation(violation: RuleViolation) -> Finding:
    """Return the finding for `violation`, whose message has no final full stop."""
    if violation.failed_check is None:
        return _VIOLATION_FINDINGS[violation.kind]
    finding = diagnose_check_failure(violation.failed_check, is_public=True)
    return finding._replace(message=finding.message.rstrip("."))


def _describe_failed_check(failure: FailedCheck, is_public: bool) -> str:
    """Return the message for `failure`. It quotes no value unless the case `is_public`."""
    if failure.exception_type:
        cause = _describe_exception(failure)
        return f"Your answer is not of a form that can be checked: {cause} on it."
    if failure.is_literal:
        return sanitize_line(failure.exception_message, _MAX_LITERAL_LENGTH)
    summary = failure.check.message or f"Your answer fails the check `{failure.check.name}`."
    lines = [line for line in failure.exception_message.splitlines() if line.strip()]
    if not is_public or not lines:
        return summary
    if len(lines) == 1:
        return sanitize_line(lines[0])
    # Several lines are a report from `numpy.testing`.
    return "\n    ".join([summary, *map(sanitize_line, lines[:_MAX_ASSERTION_LINE_COUNT])])


def _describe_exception(failure: FailedCheck) -> str:
    return f"the check `{failure.check.name}` raised {failure.exception_type}"
