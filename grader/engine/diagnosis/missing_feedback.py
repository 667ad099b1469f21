"""Feedback for an exercise that has no answer."""

from grader.engine.diagnosis.error_messages import ErrorFormatter
from grader.engine.diagnosis.feedback import Feedback
from grader.engine.excerpts import extract_excerpt
from grader.engine.judge.context import JudgeContext
from grader.engine.judge.load_report import trace_failure_causes
from grader.engine.judge.missing_answers import MissingAnswer, MissingAnswerKind
from grader.model.exercises import Exercise
from grader.util.text import sanitize_line


def explain_missing_answer(
    exercise: Exercise, missing: MissingAnswer, context: JudgeContext
) -> Feedback:
    """Return the feedback for the `missing` answer to `exercise` in `context`."""
    name, submission = exercise.id, context.submission
    match missing.kind:
        case MissingAnswerKind.NOT_ATTEMPTED if exercise.is_variable:
            return Feedback(f"Not answered: `{name}` has not been given a value.")
        case MissingAnswerKind.NOT_ATTEMPTED:
            return Feedback(f"Not attempted: no function named `{name}` was found.")
        case MissingAnswerKind.UNIMPLEMENTED_STUB:
            location = submission.format_location(missing.file, missing.line) or "it"
            return Feedback(f"Not finished yet: {location} still raises NotImplementedError.")
        case MissingAnswerKind.NOT_A_FUNCTION:
            return Feedback(f"`{name}` is a value in your file, not a function.", "not-a-function")
        case MissingAnswerKind.MISSPELLED:
            text = f"There is no `{name}`, but there is `{missing.similar_name}`."
            return Feedback(f"{text} The name must match: rename it.", "near-miss-name")
        case MissingAnswerKind.IN_TEXT_CELL:
            text = describe_unexecuted_answer(name, missing)
            return Feedback(f"{text} Move it into a code cell.", "in-text-cell")
        case MissingAnswerKind.IN_ANOTHER_FILE:
            text = describe_unexecuted_answer(name, missing)
            main_file = sanitize_line(submission.path)
            return Feedback(f"{text} Move it into {main_file}.", "in-another-file")
        case MissingAnswerKind.DEFINITION_FAILED:
            code = extract_excerpt(submission, missing.file, missing.line, is_fault=True)
            return Feedback(_explain_failed_definition(exercise, context), "not-defined", code=code)
    return _explain_misplaced_code(name, missing, context)


def describe_unexecuted_answer(name: str, missing: MissingAnswer) -> str:
    """Return where the `missing` answer `name` is, if in a text cell or another file, else ""."""
    if missing.kind is MissingAnswerKind.IN_TEXT_CELL:
        return f"`{name}` is in a text cell (Markdown or raw), which is never run."
    if missing.kind is MissingAnswerKind.IN_ANOTHER_FILE:
        return f"`{name}` is in {sanitize_line(missing.file)}, which was not run."
    return ""


def _explain_misplaced_code(name: str, missing: MissingAnswer, context: JudgeContext) -> Feedback:
    """Return the feedback for the `missing` answer `name`, whose code has no effect as written."""
    location = context.submission.format_location(missing.file, missing.line)
    if missing.kind is MissingAnswerKind.LEFTOVER_RAISE:
        text = f"`{name}` has your code, but {location} still raises NotImplementedError."
        feedback = Feedback(f"{text} Delete that line.", "leftover-raise")
    elif missing.kind is MissingAnswerKind.NESTED:
        text = f"`{name}` is indented inside something else, at {location}."
        feedback = Feedback(f"{text} Define it at the left margin.", "nested")
    else:
        text = f"`{name}` is inside a comment or a string, at {location}, so it is never run."
        feedback = Feedback(text, "commented-out")
    if missing.file:
        return feedback
    code = extract_excerpt(context.submission, "", missing.line, is_fault=True)
    return feedback._replace(code=code)


def _explain_failed_definition(exercise: Exercise, context: JudgeContext) -> str:
    """Return why the statement that defines `exercise` failed in `context`, with the root cause."""
    report = context.load_report
    statement = report.find_failed_definition(exercise.id)
    assert statement
    formatter = ErrorFormatter.from_context(context)
    text = f"`{exercise.id}` could not be defined. {formatter.describe_failed_statement(statement)}"
    causes = trace_failure_causes([statement.failure], context.submission, report)
    if causes:
        root = next(other for other in report.failed_statements if other.failure == causes[-1])
        text += f"\nThat is because of an earlier line. {formatter.describe_failed_statement(root)}"
    elif exercise.is_variable and statement.failure.exception_type == "NameError":
        text += '\nLetters and words go in quotes, as in "a".'
    return text
