"""View one function of a tested exercise as a code exercise, for its rules and its faulty line."""

from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

from grader.engine.harness.testing.script import ReferenceProfile, format_step_id
from grader.engine.judge.values import compute_max_magnitude, is_finite
from grader.model.call_spec import CallSpec
from grader.model.exercises import (
    AnswerPart,
    Case,
    CaseGroup,
    CodeExercise,
    PartialCredit,
    PartSource,
    SourceRule,
    SuiteExercise,
    VariableExercise,
)
from grader.model.values import decode_value

_TOLERANCE = 1e-6


class _RecordedCall(NamedTuple):
    is_hidden: bool
    arguments: list[Any]
    keywords: dict[str, Any]
    result: Any


def create_call_exercise(exercise: SuiteExercise, name: str) -> CodeExercise:
    """Return a code exercise, without cases, for the answer `name` of `exercise`."""
    suite = exercise.suite
    exercise_type = CodeExercise if name in suite.functions else VariableExercise
    return exercise_type(
        id=name,
        title=exercise.title,
        outcomes=[],
        competencies=[],
        is_extension=False,
        points=1.0,
        parameters=[],
        call_spec=suite.call_spec,
        parts=[AnswerPart("answer", PartSource.RETURNED, [], 0.0, True, False)],
        tolerance=_TOLERANCE,
        groups=[CaseGroup("tests", "the inputs of the tests", 1.0)],
        seconds=suite.seconds,
        partial_credit=PartialCredit(),
        rules=list(map(SourceRule, suite.rules)),
    )


def create_recorded_exercise(
    exercise: SuiteExercise, name: str, profile: ReferenceProfile
) -> CodeExercise | None:
    """Return a code exercise whose cases are the tests' calls of the function `name` in `profile`.

    Only the calls with the most common number of positional arguments count. None if it has none.
    """
    suite = exercise.suite
    tests = {format_step_id(suite.source_name, test.cell_index): test for test in suite.tests}
    calls = [
        _RecordedCall(tests[test_id].is_hidden, *decode_value(encoded))
        for test_id, function_name, encoded in profile.calls
        if test_id in tests and function_name == name
    ]
    calls = [call for call in calls if is_finite(call.result)]
    if not calls:
        return None
    ((argument_count, _),) = Counter(len(call.arguments) for call in calls).most_common(1)
    calls = [call for call in calls if len(call.arguments) == argument_count]
    positional = [f"argument_{index}" for index in range(argument_count)]
    keywords = sorted({keyword for call in calls for keyword in call.keywords})

    def create_case(call: _RecordedCall) -> Case:
        arguments = [*call.arguments, *map(call.keywords.get, keywords)]
        tolerance = _TOLERANCE * (compute_max_magnitude(call.result) or _TOLERANCE)
        omitted = [keyword for keyword in keywords if keyword not in call.keywords]
        return Case(0, arguments, {}, [call.result], [tolerance], omitted_parameters=omitted)

    visible_calls = [call for call in calls if not call.is_hidden] or calls[:1]
    return replace(
        create_call_exercise(exercise, name),
        parameters=positional + keywords,
        call_spec=CallSpec(positional, keywords, mutable_arguments=positional + keywords),
        rules=[],
        practice_cases=list(map(create_case, visible_calls)),
        hidden_cases=list(map(create_case, calls)),
    )
