"""Parse the replies of a student's process. Any reply may be forged or malformed."""

import json
from typing import Any

from grader.model.calls import CallResult, Failure, FailureKind, find_exception_class
from grader.model.values import decode_value
from grader.util.text import sanitize_line

MALFORMED_REPLY_ERRORS = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    RecursionError,
    OverflowError,
)
MAX_NAME_LENGTH = 80
_MAX_MUTATED_ARGUMENT_COUNT = 50
_MAX_CALL_STACK_DEPTH = 6
_MAX_VALUE_DEPTH = 25


def parse_call_results(reply: bytes | None, count: int) -> list[CallResult] | None:
    """Return the `count` call results in `reply`, or None if it is absent or malformed."""
    try:
        items = json.loads(reply or b"")
        if len(items) != count:
            return None
        return [decode_call_result(item) for item in items]
    except MALFORMED_REPLY_ERRORS:
        return None


def decode_call_result(fields: dict[str, Any]) -> CallResult:
    """Return the CallResult in the JSON object `fields`, or raise one of MALFORMED_REPLY_ERRORS."""
    if len(fields) == 1 and "value" in fields:
        return CallResult(_decode_value(fields["value"]))
    if not fields.keys() & {"value", "error", "observed"}:
        raise ValueError("the call result has no `value`, `error` or `observed` field")
    mutated_arguments = fields.get("changed", ())[:_MAX_MUTATED_ARGUMENT_COUNT]
    return CallResult(
        value=_decode_value(fields.get("value")),
        mutated_arguments=[sanitize_line(name, MAX_NAME_LENGTH) for name in mutated_arguments],
        failure=decode_failure(fields["error"]) if "error" in fields else None,
        observed_values=_decode_value(list(fields.get("observed", ()))),
        repeated_results=_decode_value(list(fields.get("repeats", ()))),
    )


def decode_failure(fields: dict[str, Any]) -> Failure:
    """Return the Failure in the JSON object `fields`, or raise one of MALFORMED_REPLY_ERRORS.

    An exception type that is neither Python's nor numpy's becomes "Exception".
    """
    exception_type = str(fields.get("type"))
    if not find_exception_class(exception_type) and exception_type != "UFuncTypeError":
        exception_type = "Exception"
    frames = fields.get("calls", ())[:_MAX_CALL_STACK_DEPTH]
    return Failure(
        kind=FailureKind(fields.get("kind", FailureKind.RAISED)),
        exception_type=exception_type,
        message=sanitize_line(fields.get("message", "")),
        file=str(fields.get("file", "")),
        line=int(fields["line"]),
        call_stack=tuple((str(name), str(file), int(line)) for name, file, line in frames),
    )


def _decode_value(encoded: Any) -> Any:
    return decode_value(encoded, depth=_MAX_VALUE_DEPTH)
