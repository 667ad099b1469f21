"""Diagnose a function whose result does not depend on one of its arguments."""

import ast

from grader.engine.diagnosis.feedback import Finding
from grader.engine.diagnosis.formatting import join_words
from grader.engine.judge.context import JudgeContext
from grader.engine.judge.values import are_equivalent, is_finite, to_float_array
from grader.engine.judge.verdicts import FailedCases
from grader.model.exercises import CodeExercise


def find_ineffective_parameters(failed_cases: FailedCases) -> list[str]:
    """Return the parameters whose probe in `failed_cases` did not change a wrong result."""
    evaluation, probe_results = failed_cases.evaluation, failed_cases.probe_results
    if not probe_results or evaluation.verdicts[0].is_correct:
        return []
    exercise, base_value = evaluation.exercise, evaluation.results[0].value
    if to_float_array(base_value) is None or not is_finite(base_value):
        return []
    return [
        exercise.parameters[probe.argument_index]
        for probe, result in zip(exercise.probes, probe_results, strict=True)
        if are_equivalent(result.value, base_value, 1e-12)
    ]


def diagnose_ignored_arguments(failed_cases: FailedCases, context: JudgeContext) -> Finding | None:
    """Return a finding for the ineffective parameters in `failed_cases` that are never read.

    Two inputs with one result prove little, so the source in `context` must confirm it.
    """
    ineffective = find_ineffective_parameters(failed_cases)
    if not ineffective:
        return None
    unread = _find_unread_parameters(failed_cases.evaluation.exercise, context)
    names = join_words([f"`{name}`" for name in ineffective if name in unread])
    if not names:
        return None
    message = f"Your function ignores {names}: the result does not depend on it."
    return Finding("argument-ignored", message)


def _find_unread_parameters(exercise: CodeExercise, context: JudgeContext) -> list[str]:
    """Return the parameters of `exercise` that the student's function in `context` never reads."""
    statements = context.find_dependencies(exercise.id)
    function = statements[0].node if statements else None
    if not isinstance(function, ast.FunctionDef):
        return []
    read_names = {
        node.id
        for node in ast.walk(function)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
    }
    pairs = zip(exercise.parameters, function.args.args, strict=False)
    return [name for name, parameter in pairs if parameter.arg not in read_names]
