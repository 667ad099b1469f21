"""Explain a call that was terminated, and whether its code is slow or loops forever."""

import ast

from grader.engine.diagnosis.error_messages import ErrorFormatter
from grader.engine.harness.execution_log import ExecutionLog, Termination, TerminationReason
from grader.engine.judge.code_exercises import find_termination
from grader.engine.judge.context import JudgeContext
from grader.engine.judge.evaluation import Evaluation
from grader.model.exercises import Case
from grader.model.values import count_entries

_LARGE_CASE_RATIO = 20  # of a hidden case's size to a practice case's


def format_termination_id(termination: Termination) -> str:
    """Return the public `diagnosis` id for `termination`."""
    return f"limit-{termination.reason.value}"


def get_example_termination(evaluation: Evaluation, log: ExecutionLog) -> Termination:
    """Return the termination in `log` of `evaluation`'s example case, or else a crash."""
    group_index = evaluation.example_case.group_index
    termination = find_termination(log, evaluation.exercise.id, group_index)
    return termination or Termination(TerminationReason.CRASH)


def explain_termination(evaluation: Evaluation, context: JudgeContext) -> str:
    """Return the message for the terminated example case of `evaluation` in `context`."""
    exercise = evaluation.exercise
    termination = get_example_termination(evaluation, context.log)
    if evaluation.is_hidden(evaluation.example_index):
        termination = termination._replace(file="", line=0)
    formatter = ErrorFormatter.from_context(context)
    message = formatter.describe_termination(termination, exercise.seconds)
    if termination.reason is not TerminationReason.CPU_TIMEOUT:
        return message
    return f"{message}\n{_explain_timeout(evaluation, _can_loop_forever(exercise.id, context))}"


def _explain_timeout(evaluation: Evaluation, can_loop_forever: bool) -> str:
    """Return the likely cause of the timeout in `evaluation`, given `can_loop_forever`."""
    if evaluation.is_example_public:
        if can_loop_forever:
            return "The input is small, so look for a loop that never ends."
        return "The input is small, so look for a loop or a recursion that does far too much."
    if not can_loop_forever:
        return (
            "It finishes the practice cases and has no `while` loop, "
            "so it is too slow, not endless."
        )
    exercise, group_index = evaluation.exercise, evaluation.example_case.group_index
    practice_size = _compute_max_case_size(exercise.practice_cases, group_index)
    hidden_size = _compute_max_case_size(exercise.hidden_cases, group_index)
    if hidden_size > _LARGE_CASE_RATIO * practice_size:
        return "It finishes the small practice cases, so it is most likely too slow for large ones."
    return (
        "It finishes the practice cases, so it is either slow, "
        "or a `while` loop never ends on some inputs."
    )


def _can_loop_forever(name: str, context: JudgeContext) -> bool:
    """Return whether the answer `name` in `context` has a `while` loop, or has unknown source."""
    statements = context.find_dependencies(name)
    nodes = (node for statement in statements for node in ast.walk(statement.node))
    return not statements or any(isinstance(node, ast.While) for node in nodes)


def _compute_max_case_size(cases: list[Case], group_index: int) -> int:
    """Return the most entries in any of `cases` in group `group_index`, or 1 if there is none."""
    sizes = (
        count_entries([case.arguments, case.reference_values])
        for case in cases
        if case.group_index == group_index
    )
    return max(sizes, default=1)
