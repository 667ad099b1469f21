"""What a student's process reports about loading the submission. Any of it may be forged."""

import json
import re
from typing import Any, NamedTuple

from grader.engine.excerpts import get_display_line
from grader.engine.judge.replies import MALFORMED_REPLY_ERRORS, MAX_NAME_LENGTH, decode_failure
from grader.model.calls import Failure
from grader.model.submission import Submission

_MAX_FAILED_STATEMENT_COUNT = 50
_MAX_NAME_COUNT = 200


class FailedStatement(NamedTuple):
    """A top-level statement that failed and was skipped."""

    failure: Failure
    line: int  # where the statement starts, in the main file
    bound_names: tuple[str, ...]  # the names that it would have defined
    step: int


class Definition(NamedTuple):
    """Where an answer is defined, and the other answers that it refers to."""

    file: str = ""
    line: int = 0
    used_names: tuple[str, ...] = ()


class LoadReport(NamedTuple):
    failed_statements: list[FailedStatement]
    functions: tuple[str, ...]
    variables: tuple[str, ...]
    answers: dict[str, Definition]

    def find_failed_definition(self, name: str) -> FailedStatement | None:
        """Return the last failed statement that would have defined `name`, if any."""
        for statement in reversed(self.failed_statements):
            if name in statement.bound_names:
                return statement
        return None


def parse_load_report(payload: bytes) -> LoadReport:
    """Return the report in the JSON `payload`, or an empty report if it is malformed."""
    try:
        fields = json.loads(payload)
        statements = fields["problems"][:_MAX_FAILED_STATEMENT_COUNT]
        return LoadReport(
            failed_statements=[_decode_failed_statement(item) for item in statements],
            functions=_decode_names(fields["functions"]),
            variables=_decode_names(fields["variables"]),
            answers={name: _decode_definition(item) for name, item in fields["answers"].items()},
        )
    except MALFORMED_REPLY_ERRORS:
        return LoadReport([], (), (), {})


def _decode_failed_statement(fields: dict[str, Any]) -> FailedStatement:
    return FailedStatement(
        failure=decode_failure(fields),
        line=int(fields.get("statement", 0)),
        bound_names=_decode_names(fields.get("names", ())),
        step=int(fields.get("step", -1)),
    )


def _decode_definition(fields: dict[str, Any]) -> Definition:
    return Definition(str(fields["file"]), int(fields["line"]), _decode_names(fields["uses"]))


def _decode_names(names: Any) -> tuple[str, ...]:
    """Return the identifiers in the JSON list `names`, limited in count and length."""
    return tuple(name[:MAX_NAME_LENGTH] for name in names[:_MAX_NAME_COUNT] if name.isidentifier())


def find_name_error_cause(
    failure: Failure, submission: Submission, report: LoadReport
) -> tuple[str, FailedStatement] | None:
    """Return the name that `failure` lacks, and the statement in `report` that should define it.

    Return None unless `failure` is a NameError that a failed statement of `submission` explains.
    """
    if failure.exception_type != "NameError":
        return None
    match = re.match(r"name '(\w+)'", failure.message)
    if match:
        candidates = [match[1]]
    else:
        source_line = get_display_line(submission, failure.file, failure.line) or ""
        candidates = re.findall(r"\w+", source_line)
    for name in candidates:
        if statement := report.find_failed_definition(name):
            return name, statement
    if match:
        for statement in report.failed_statements:
            if "import *" in (get_display_line(submission, "", statement.line) or ""):
                return match[1], statement
    return None


def trace_failure_causes(
    failures: list[Failure], submission: Submission, report: LoadReport
) -> list[Failure]:
    """Return the failures in `report` that caused the NameErrors in `failures`, transitively.

    Direct causes come first. `submission` supplies the source lines.
    """
    causes: list[Failure] = []
    worklist = list(failures)
    for failure in worklist:  # The loop appends to `worklist`.
        cause = find_name_error_cause(failure, submission, report)
        if cause is None:
            continue
        _, statement = cause
        if statement.failure not in causes:
            causes.append(statement.failure)
            worklist.append(statement.failure)
    return causes
