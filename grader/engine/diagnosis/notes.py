"""Notes on a submission as a whole."""

from collections.abc import Iterable, Mapping

from grader.engine.diagnosis.error_messages import ErrorFormatter
from grader.engine.diagnosis.missing_feedback import describe_unexecuted_answer
from grader.engine.judge.context import JudgeContext
from grader.engine.judge.missing_answers import MissingAnswer
from grader.engine.judge.verdicts import Verdict
from grader.model.results import ExerciseResult, Note, Status

_MAX_STATEMENT_NOTE_COUNT = 8


def build_notes(
    context: JudgeContext, verdicts: Mapping[str, Verdict], results: Iterable[ExerciseResult]
) -> list[Note]:
    """Return notes on the code in `context` that was skipped or never run.

    Errors that the feedback in `results` describes are left out. An answer that `verdicts` finds
    where it cannot run is flagged for staff, who may want to grade it manually.
    """
    formatter = ErrorFormatter.from_context(context)
    texts = _describe_skipped_statements(context, formatter, results)
    if context.log.required_only:
        texts.append("Scratch work took too long, so only what your answers need was run.")
    for name, line in sorted(context.log.rewind_lines.items()):
        if location := context.submission.format_location("", line):
            texts.append(
                f"`{name}` was graded as it stood before {location}, which changes something "
                f"that it relies on.{formatter.quote_line('', line)}"
            )
    notes = [Note(text) for text in texts]
    for name, verdict in verdicts.items():
        reason = verdict.reason
        if isinstance(reason, MissingAnswer) and (text := describe_unexecuted_answer(name, reason)):
            notes.append(Note(text, needs_review=True))
    return notes


def _describe_skipped_statements(
    context: JudgeContext, formatter: ErrorFormatter, results: Iterable[ExerciseResult]
) -> list[str]:
    """Return a message for each failed statement in `context` that `results` do not mention."""
    feedback = "\n".join(result.feedback for result in results if result.status is Status.ERROR)
    statements = sorted(context.load_report.failed_statements, key=lambda item: item.failure.line)
    messages = [
        formatter.describe_failed_statement(statement)
        for statement in statements
        if statement.failure.line
    ]
    texts = [f"Passed over: {message}" for message in messages if message not in feedback]
    excess_count = len(texts) - _MAX_STATEMENT_NOTE_COUNT
    if excess_count > 0:
        texts[_MAX_STATEMENT_NOTE_COUNT:] = [f"{excess_count} more statements were passed over."]
    return texts
