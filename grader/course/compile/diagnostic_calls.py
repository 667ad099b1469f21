"""Compile the extra calls for a wrong answer: argument probes, and follow-through on a helper."""

from dataclasses import replace
from typing import Any

import numpy as np

from grader.course.compile.cases import CaseBuilder
from grader.course.compile.solutions import Solution
from grader.course.signature import parse_signature
from grader.course.specs import FunctionSpec
from grader.engine.harness.arguments import pack_arguments
from grader.engine.harness.calls import call_function
from grader.engine.judge.comparison import judge_case
from grader.engine.judge.replies import decode_call_result
from grader.engine.judge.values import compute_max_magnitude, evaluate_expression, to_float_array
from grader.engine.plan import MAX_ANSWER_ENTRY_COUNT
from grader.model.call_spec import CallSpec
from grader.model.calls import CallResult
from grader.model.exercises import ArgumentProbe, Case, CodeExercise, FollowThrough, PartSource
from grader.util.yaml_file import YamlFile

_PROBE_TOLERANCE_FACTOR = 1e3  # an entry counts as changed if it moves by this many tolerances


def compile_probes(
    exercise: CodeExercise, case_builder: CaseBuilder, solution: Solution
) -> list[ArgumentProbe]:
    """Return a probe for each numeric argument of `exercise` on which the answer depends.

    A probe is the first practice case with that argument perturbed. `case_builder` runs the
    reference in `solution` on it.
    """
    if not _has_single_array_answer(exercise):
        return []
    case = exercise.practice_cases[0]
    original = to_float_array(case.reference_values[0])
    threshold = _PROBE_TOLERANCE_FACTOR * max(case.absolute_tolerances)
    probes = []
    for index, (name, value) in enumerate(zip(exercise.parameters, case.arguments, strict=True)):
        if name in case.omitted_parameters or not isinstance(value, np.ndarray | float | int):
            continue
        arguments = list(case.arguments)
        arguments[index] = _perturb_argument(value)
        result = case_builder.run(solution.reference, replace(case, arguments=arguments))
        perturbed = to_float_array(result.value)
        if perturbed is None or perturbed.shape != original.shape:
            continue
        if changed_entry_count := int((np.abs(perturbed - original) > threshold).sum()):
            probes.append(ArgumentProbe(index, arguments, changed_entry_count))
    return probes


def compile_follow_through(
    exercise: CodeExercise, file: YamlFile, spec: FunctionSpec, solutions: dict[str, Solution]
) -> FollowThrough | None:
    """Return the `follow_through` of `spec`, if any, with the helper's value on each case.

    Raise SpecError unless the helper is another exercise in `solutions`, and its value gives the
    correct answer to every case of `exercise`.
    """
    if not spec.follow_through:
        return None
    expression = spec.follow_through.answer
    helper = parse_signature(spec.follow_through.helper)
    if (
        not helper
        or helper.name not in solutions
        or helper.name == exercise.id
        or not set(helper.positional) <= set(spec.inputs)
    ):
        raise file.create_error(
            ("follow_through", "helper"),
            "`helper` must call another function of this assignment on inputs, as in `f(x)`, "
            f"unlike `{spec.follow_through.helper}`.",
        )
    helper_values = []
    is_sensitive = False
    for case in exercise.cases:
        named_values = exercise.get_named_values(case)
        helper_value = _call_helper(solutions[helper.name], helper.positional, named_values)
        helper_values.append(helper_value)
        if exercise.groups[case.group_index].expected_exception:
            continue
        namespace = named_values | {helper.name: helper_value}
        try:
            answer = evaluate_expression(expression, namespace)
        except Exception as error:
            message = f"This expression fails: {type(error).__name__}: {error}. Correct it."
            raise file.create_error(("follow_through", "answer"), message) from None
        if helper_value is None or not _is_unique_correct_answer(exercise, case, answer):
            message = "Fed the right helper's array, this must give the one right answer."
            raise file.create_error(("follow_through", "answer"), message)
        is_sensitive = is_sensitive or _is_condition_sensitive(expression, namespace, helper.name)
    return FollowThrough(helper.name, helper.positional, expression, helper_values, is_sensitive)


def _perturb_argument(argument: Any) -> Any:
    """Return a changed copy of the number or array `argument`.

    Floats change nonlinearly, since code that standardizes its input would undo an affine change.
    """
    array = np.asarray(argument)
    if array.dtype.kind in "bi":
        perturbed = np.maximum(array.astype(int) - 1, 0).astype(array.dtype)
    else:
        perturbed = 0.75 * array + 0.125 + 0.25 * np.sin(3 * array)
    return perturbed if isinstance(argument, np.ndarray) else perturbed.item()


def _has_single_array_answer(exercise: CodeExercise) -> bool:
    """Return whether the whole answer to `exercise` is one returned number or array."""
    if [part.source for part in exercise.parts] != [PartSource.RETURNED]:
        return False
    return to_float_array(exercise.practice_cases[0].reference_values[0]) is not None


def _call_helper(helper: Solution, parameters: list[str], named_values: dict[str, Any]) -> Any:
    """Return the float array that the reference of `helper` gives for `parameters`, or None."""
    arguments = pack_arguments({name: named_values[name] for name in parameters})
    reply = call_function(
        helper.reference, CallSpec(parameters), arguments, MAX_ANSWER_ENTRY_COUNT, lambda file: None
    )
    return to_float_array(decode_call_result(reply).value)


def _is_unique_correct_answer(exercise: CodeExercise, case: Case, answer: Any) -> bool:
    """Return whether `case` of `exercise` has exactly one correct array, and `answer` is it."""
    if not _has_single_array_answer(exercise) or not exercise.parts[0].is_unique:
        return False
    return judge_case(exercise, case, CallResult(answer)).is_correct


def _is_condition_sensitive(expression: str, namespace: dict[str, Any], matrix_name: str) -> bool:
    """Return whether `expression` diverges as `matrix_name` in `namespace` becomes singular."""
    matrix = namespace[matrix_name]
    if matrix.ndim != 2 or min(matrix.shape) < 2:
        return False
    left, singular_values, right = np.linalg.svd(matrix, full_matrices=False)
    singular_values[-1] = singular_values[0] * 1e-8
    near_singular = namespace | {matrix_name: left * singular_values @ right}
    try:
        magnitude = compute_max_magnitude(evaluate_expression(expression, namespace))
        new_magnitude = compute_max_magnitude(evaluate_expression(expression, near_singular))
    except np.linalg.LinAlgError:
        return True
    return not new_magnitude <= 1e3 * magnitude + 1  # NaN counts as divergence
