"""Describe exceptions, failed statements and terminations, at the student's source line."""

import re
from dataclasses import replace

from grader.engine.diagnosis.formatting import capitalize_first, join_words
from grader.engine.excerpts import get_display_line
from grader.engine.harness.execution_log import ExecutionLog, Termination, TerminationReason
from grader.engine.harness.tokens import get_first_tokens
from grader.engine.judge.context import JudgeContext
from grader.engine.judge.load_report import FailedStatement, LoadReport, find_name_error_cause
from grader.model.calls import Failure, FailureKind
from grader.model.exercises import CodeExercise
from grader.model.submission import Submission

_HINTS_BY_PASTED_CHARACTERS = {
    "−–—‐": "a typographic minus or dash; retype it as -",
    "“”‘’": "curly quotes; retype them as straight ones",
    "\xa0\u200b\u2009\u202f": "an invisible special space; retype the line",
    "×·⋅": "a multiplication sign that Python does not know; use * or @",
}
# The usual causes of common exceptions. Each pattern is searched for in "Type: message".
_HINTS_BY_EXCEPTION_PATTERN = {
    "name '(np|numpy)' is not defined": "The file needs `import numpy as np` at the top.",
    "only (size-1|length-1|0-dimensional) arrays": (
        "A whole array stands where one number is due, as in `float` or a function of `math`. "
        "numpy's functions work entry by entry."
    ),
    "could not be broadcast|non-broadcastable": (
        "The shapes do not fit. Print the `.shape` of each operand on that line."
    ),
    "mismatch in its core dimension|not aligned": (
        "The shapes in a matrix product do not fit: check the order of the factors and each "
        "transpose. Transposing a 1-D vector does nothing."
    ),
    "must be square": "That method needs a square matrix, and this one is not square.",
    "Singular matrix": "The matrix has no inverse here: its columns are dependent.",
    "truth value of an array": (
        "One True or False was needed, as for `if`, `and`, `in` or `max`, but a whole array came."
    ),
    "inhomogeneous shape|input arrays? (dimensions|must have)": (
        "The pieces being put into one array differ in shape."
    ),
    "^IndexError: .{0,40}index.{0,30} out of (bounds|range)": (
        "Indices run from 0 to the length minus 1."
    ),
    "bitwise_xor|operand type\\(s\\) for \\^": "In Python a power is `**`, not `^`.",
    "operand type.{0,80}'function'": (
        "A function stands where its value is due: call it, as in f(x)."
    ),
    "Cannot cast ufunc.{0,60}float.{0,20}'u?int": (
        "An in-place operation tried to store fractions in an integer array."
    ),
    "^RecursionError": "The function keeps calling itself.",
    "^EOFError": "Nobody can answer `input()` during grading: use the function's parameters.",
    "^PermissionError": "Graded code cannot reach outside its own folder or start programs.",
}
_TERMINATION_TEMPLATES = {
    TerminationReason.CPU_TIMEOUT: (
        "ran out of time ({seconds:g} s of computing) and was stopped{at_location}."
    ),
    TerminationReason.IDLE_TIMEOUT: (
        "ran out of time while sleeping or waiting{at_location}, and was stopped."
    ),
    TerminationReason.MEMORY: (
        "ran out of memory{at_location}. Look for an array or list that is far too large."
    ),
    TerminationReason.CRASH: "crashed or ended the Python process{at_location}.",
    TerminationReason.BUDGET: (
        "was not reached: the rest of the file used up the time for the whole run."
    ),
}


class ErrorFormatter:
    """Describes the errors of `submission`, given its execution `log` and its `load_report`."""

    def __init__(self, submission: Submission, log: ExecutionLog, load_report: LoadReport) -> None:
        self._submission = submission
        self._log = log
        self._load_report = load_report

    @classmethod
    def from_context(cls, context: JudgeContext) -> "ErrorFormatter":
        return cls(context.submission, context.log, context.load_report)

    def describe_call_failure(
        self, exercise: CodeExercise, failure: Failure, is_public: bool
    ) -> str:
        """Return the message for `failure` in a call of the answer to `exercise`.

        Unless the case `is_public`, only the exception's type is revealed.
        """
        if failure.kind is FailureKind.FORBIDDEN:
            return _describe_forbidden_call(exercise, failure, is_public)
        if failure.kind is FailureKind.PARAMETERS:
            return _describe_signature_mismatch(exercise, failure, is_public)
        if failure.kind is FailureKind.SYNTAX or not is_public:
            failure = replace(failure, message="")
        return self.explain_exception(failure)

    def explain_exception(self, failure: Failure) -> str:
        """Return the message for the exception `failure`, with its line and its likely cause."""
        message = self._describe_exception(failure)
        if cause := find_name_error_cause(failure, self._submission, self._load_report):
            name, statement = cause
            explanation = self.describe_failed_statement(statement)
            return f"{message}\n`{name}` is missing because of an earlier line. {explanation}"
        for pattern, hint in _HINTS_BY_EXCEPTION_PATTERN.items():
            if re.search(pattern, f"{failure.exception_type}: {failure.message}"):
                return f"{message}\n{hint}"
        return message.strip()

    def describe_termination(
        self, termination: Termination, seconds: float, subject: str = "Your function"
    ) -> str:
        """Return a sentence on the `termination` of `subject`, whose CPU limit was `seconds`."""
        location = self._submission.format_location(termination.file, termination.line)
        predicate = _TERMINATION_TEMPLATES[termination.reason].format(
            seconds=seconds, at_location=f" at {location}" if location else ""
        )
        return f"{subject} {predicate}{self.quote_line(termination.file, termination.line)}"

    def describe_failed_statement(self, statement: FailedStatement) -> str:
        """Return the message for the top-level `statement` that failed, with its source line."""
        failure = statement.failure
        location = self._submission.format_location(failure.file, failure.line) or "a line"
        quote = self.quote_line(failure.file, failure.line)
        if failure.kind is FailureKind.MAGIC:
            return f"{capitalize_first(location)} is notebook syntax, not Python.{quote}"
        if failure.kind is FailureKind.STOPPED:
            termination = self._log.statement_terminations.get(statement.step)
            return f"The statement at {location} {_summarize_termination(termination)}.{quote}"
        if failure.kind is FailureKind.SYNTAX:
            explanation = _explain_syntax_error(failure.message, quote)
            return f"There is a syntax error at {location}: {explanation}.{quote}"
        if failure.exception_type == "EOFError":
            return f"{capitalize_first(location)} asks for input.{quote}"
        if failure.exception_type == "SystemExit":
            return f"{capitalize_first(location)} tries to exit.{quote}"
        message = self._describe_exception(failure)
        statement_location = self._submission.format_location("", statement.line)
        if statement_location and statement_location != location:
            return f"The statement at {statement_location} failed. {message}"
        return message

    def quote_line(self, file: str, line: int) -> str:
        """Return a newline and the indented text of `line` in `file`, or "" if out of range."""
        text = get_display_line(self._submission, file, line)
        return "" if text is None else f"\n    {text}"

    def _describe_exception(self, failure: Failure) -> str:
        """Return the location, type, message and source line of the exception `failure`."""
        location = self._submission.format_location(failure.file, failure.line) or "your code"
        detail = f": {failure.message}" if failure.message else "."
        quote = self.quote_line(failure.file, failure.line)
        return f"{capitalize_first(location)} raised {failure.exception_type}{detail}{quote}"


def _describe_forbidden_call(exercise: CodeExercise, failure: Failure, is_public: bool) -> str:
    """Return what `exercise` forbids: only the function in `failure` if the case `is_public`."""
    forbidden, allowed = exercise.call_spec.forbidden, exercise.call_spec.allowed
    if is_public and failure.message in forbidden:
        forbidden = [failure.message]
    names = join_words([f"`{name}`" for name in forbidden], "or") or "a function you use"
    exceptions = f", except for {join_words(allowed)}" if allowed else ""
    return f"This exercise forbids {names}{exceptions}: write it yourself."


def _describe_signature_mismatch(exercise: CodeExercise, failure: Failure, is_public: bool) -> str:
    """Return how `exercise` is called, with the signature in `failure` if the case `is_public`."""
    call_spec = exercise.call_spec
    defined_with = f" is defined with ({failure.message}), but" if is_public else ""
    arguments = [*call_spec.positional, *(f"{name}=..." for name in call_spec.keywords)]
    detail = f"`{exercise.id}`{defined_with} is called with ({', '.join(arguments)})."
    if not call_spec.keywords:
        return f"Wrong number of parameters: {detail}"
    return (
        f"The parameters do not fit: {detail} "
        "Each keyword may be left out, so it needs its default."
    )


def _summarize_termination(termination: Termination | None) -> str:
    """Return a verb phrase for a statement's `termination`. None counts as a timeout."""
    reason = termination.reason if termination else None
    if reason is TerminationReason.MEMORY:
        return "ran out of memory"
    if reason is TerminationReason.CRASH:
        return "ended Python"
    return "took too much time"


def _explain_syntax_error(message: str, source_line: str) -> str:
    """Return the likely cause of the SyntaxError `message` on `source_line`, or the message."""
    if "character" in message:
        for characters, hint in _HINTS_BY_PASTED_CHARACTERS.items():
            if any(char in message or f"U+{ord(char):04X}" in message for char in characters):
                return f"text pasted from a book or a web page has brought in {hint}"
    first_token, second_token = get_first_tokens(source_line, 2)
    if first_token == "print" and second_token not in ("", "(", "="):
        return "this is Python 2's `print`; in Python 3 it needs parentheses, as in print(x)"
    # Python counts lines from the top of the whole source, not of a notebook's cell.
    message = re.sub(r" on line \d+| \(detected at line \d+\)", "", message)
    return message.rstrip(".?") or "invalid syntax"
