"""Feedback that points at the lines of an answer in which its fault lies."""

from enum import Enum, auto
from typing import NamedTuple

from grader.engine.diagnosis.code_feedback import UNKNOWN_CAUSE_MESSAGE
from grader.engine.diagnosis.feedback import Feedback
from grader.engine.diagnosis.formatting import join_words
from grader.engine.excerpts import extract_excerpt, get_display_line
from grader.engine.judge.partial_credit import SlipCredit
from grader.model.exercises import CodeExercise
from grader.model.submission import Submission
from grader.util.text import sanitize_line

_MAX_EXPRESSION_LENGTH = 60
_MAX_QUOTED_LINE_COUNT = 4
_MIN_SURROUNDING_LENGTH = 8  # An expression that is nearly its whole line is not worth quoting.


class LocationKind(Enum):
    """The evidence for a location."""

    ONE_EDIT = auto()  # makes the answer correct
    INSERTION_BEFORE = auto()  # likewise, and it is a new statement
    INSERTION_AFTER = auto()
    TWO_EDITS = auto()
    PARTIAL_REPAIR = auto()  # one edit fixes a group of cases, and breaks no other case
    NEEDLESS_BRANCH = auto()  # one edit makes the answer correct, by keeping cases out of it
    FAILING_BRANCH = auto()  # the failed practice cases reach it, and no others


_CHANGES = {
    LocationKind.ONE_EDIT: "one small change there makes",
    LocationKind.INSERTION_BEFORE: "one more statement, somewhere before that one, makes",
    LocationKind.INSERTION_AFTER: "one more statement, after the one that starts there, makes",
    LocationKind.TWO_EDITS: "two small changes there make",
}


class FaultLocation(NamedTuple):
    """Where in `file` the faults of an answer are."""

    kind: LocationKind
    file: str
    line: int
    expression: str = ""  # the part of the line that contains the fault, if known
    other_lines: tuple[int, ...] = ()  # the later lines that have to change too


def describe_slip_credit(exercise: CodeExercise, credit: SlipCredit) -> str:
    """Return the rule that gives `credit` for an answer to `exercise`."""
    slips = "one slip" if credit.fraction == exercise.partial_credit.slip else "two slips"
    return f"An answer that is {slips} from right earns {credit.fraction:.0%} of the points."


def add_fault_location(
    feedback: Feedback, exercise: CodeExercise, submission: Submission, location: FaultLocation
) -> Feedback:
    """Return `feedback` on `exercise` with the fault's `location` in `submission`.

    It comes first, or after the message of a known mistake. The repair is never given.
    """
    lines = [line for line in feedback.text.split("\n") if line != UNKNOWN_CAUSE_MESSAGE]
    quotes = [
        f"    {get_display_line(submission, location.file, number) or ''}"
        for number in (location.line, *location.other_lines)[:_MAX_QUOTED_LINE_COUNT]
    ]
    if len(quotes) == 1 and quotes[0] in lines:
        quotes = []
    index = 1 if feedback.mistake else 0
    lines[index:index] = [_describe_location(exercise, submission, location), *quotes]
    code = extract_excerpt(submission, location.file, location.line, is_fault=True)
    feedback = feedback._replace(text="\n".join(lines), code=code)
    if location.kind is LocationKind.FAILING_BRANCH:  # No edit of that line is known to help.
        return feedback._replace(diagnosis=feedback.diagnosis or "failing-branch")
    return feedback._replace(line=submission.get_editor_position(location.file, location.line)[1])


def _describe_location(
    exercise: CodeExercise, submission: Submission, location: FaultLocation
) -> str:
    """Return a sentence that points to `location` in `submission`'s answer to `exercise`."""
    numbers = (location.line, *location.other_lines)
    position = join_words([submission.format_location(location.file, line) for line in numbers])
    if location.kind is LocationKind.FAILING_BRANCH:
        return f"The practice cases that fail all reach {position}, and those that pass do not."
    if location.kind is LocationKind.NEEDLESS_BRANCH:
        return f"Look at {position}: cases that fail would pass if they did not take that branch."
    source_line = get_display_line(submission, location.file, location.line) or ""
    max_length = min(_MAX_EXPRESSION_LENGTH, len(source_line) - _MIN_SURROUNDING_LENGTH)
    if 0 < len(location.expression) <= max_length:
        position += f", at `{sanitize_line(location.expression)}`"
    if location.kind is LocationKind.PARTIAL_REPAIR:
        return f"Look at {position}: a small change there fixes some of the cases that fail."
    change = "a small change in each makes" if location.other_lines else _CHANGES[location.kind]
    cases = "every case" if exercise.hidden_cases else "the practice cases"
    return f"Look at {position}: {change} it pass {cases}."
