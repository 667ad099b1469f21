"""Feedback for a code answer that fails some cases: the cause, an example and the credit."""

from contextlib import suppress
from dataclasses import replace
from weakref import WeakKeyDictionary
from zlib import crc32

import numpy as np

from grader.engine.diagnosis.entry_comparison import compare_entries
from grader.engine.diagnosis.error_messages import ErrorFormatter
from grader.engine.diagnosis.examples import format_example, measure_example, select_example
from grader.engine.diagnosis.feedback import Feedback, Finding
from grader.engine.diagnosis.formatting import format_value, join_words
from grader.engine.diagnosis.general import diagnose_values
from grader.engine.diagnosis.hints import evaluate_hints
from grader.engine.diagnosis.ignored_arguments import (
    diagnose_ignored_arguments,
    find_ineffective_parameters,
)
from grader.engine.diagnosis.timeouts import (
    explain_termination,
    format_termination_id,
    get_example_termination,
)
from grader.engine.excerpts import extract_excerpt
from grader.engine.judge.comparison import ABSENT, extract_parts, judge_parts
from grader.engine.judge.context import JudgeContext
from grader.engine.judge.evaluation import Evaluation
from grader.engine.judge.known_mistakes import has_mutated_arguments, list_reproduced_cases
from grader.engine.judge.output_transforms import OutputTransform, TransformKind
from grader.engine.judge.partial_credit import Credit, CreditBasis
from grader.engine.judge.values import to_float_array
from grader.engine.judge.verdicts import FailedCases
from grader.model.calls import Failure, FailureKind
from grader.model.exercises import CodeExercise, KnownMistake

UNKNOWN_CAUSE_MESSAGE = "The values are not right."
# Each completes "Your values are right but …".
_TRANSFORM_PHRASES = {
    TransformKind.RECAST: "not in the shape or the type that is asked for",
    TransformKind.MATCH_LABEL: "not worded as the labels are",
    TransformKind.RELABEL: "under other column or row names than those asked for",
    TransformKind.PERMUTE_ROWS: "in rows of another order",
    TransformKind.CONVERT_DIAGONAL: "in a diagonal matrix where a vector is due, or the reverse",
    TransformKind.TRANSPOSE: "transposed",
    TransformKind.REVERSE: "in reverse order",
    TransformKind.PERMUTE_COLUMNS: "in columns of another order",
    TransformKind.PERMUTE_PARTS: "returned in another order",
    TransformKind.OMIT_PARTS: "without the rest of the answer",
}
# Submissions with identical replies share one FailedCases, which is explained once.
_feedback_cache: WeakKeyDictionary[FailedCases, Feedback] = WeakKeyDictionary()


def explain_failed_cases(failed_cases: FailedCases, context: JudgeContext) -> Feedback:
    """Return the feedback for `failed_cases` of the submission in `context`."""
    if feedback := _feedback_cache.get(failed_cases):
        return feedback
    feedback = _build_feedback(failed_cases, context)
    # Feedback that depends on the source code is valid for one submission only.
    has_failure = any(result.failure for result in failed_cases.evaluation.results)
    if not has_failure and not find_ineffective_parameters(failed_cases):
        _feedback_cache[failed_cases] = feedback
    return feedback


def _build_feedback(failed_cases: FailedCases, context: JudgeContext) -> Feedback:
    """Return `explain_failed_cases` for `failed_cases` and `context`, without the cache."""
    evaluation, mistake = failed_cases.evaluation, failed_cases.known_mistake
    feedback = Feedback("")
    if mistake:
        feedback = Feedback(mistake.message, mistake=mistake.id)
        evaluation = _select_reproduced_example(evaluation, mistake)
    else:
        with suppress(Exception):  # Without a cause, the rest of the feedback is still useful.
            digest = _compute_behavior_digest(evaluation)
            feedback = _diagnose_cause(failed_cases, context)._replace(behavior_digest=digest)
    lines = [feedback.text]
    if evaluation.mutated_parameters and not (mistake and has_mutated_arguments(mistake)):
        lines.append(_describe_mutation(evaluation))
        if not feedback.text:
            feedback = feedback._replace(diagnosis="argument-changed")
    if failure := evaluation.example_result.failure:
        failure_feedback = _explain_call_failure(evaluation, failure, context)
        lines.append(failure_feedback.text)
        diagnosis = failure_feedback.diagnosis or feedback.diagnosis
        staff_note = _describe_hidden_failure(evaluation, context)
        feedback = feedback._replace(
            diagnosis=diagnosis, code=failure_feedback.code, staff_note=staff_note
        )
    if not any(lines):
        lines.append(UNKNOWN_CAUSE_MESSAGE)
    lines.append(_describe_correct_parts(evaluation))
    lines += _describe_example(evaluation)
    lines.append(_describe_credit(evaluation.exercise, failed_cases.credit))
    return feedback._replace(text="\n".join(filter(None, lines)))


def _select_reproduced_example(evaluation: Evaluation, mistake: KnownMistake) -> Evaluation:
    """Return `evaluation` with an example on which `mistake` gives the student's value."""
    indices = list_reproduced_cases(evaluation, mistake)
    if not indices or evaluation.example_index in indices:
        return evaluation
    index = min(indices, key=lambda index: measure_example(evaluation.cases[index]))
    return select_example(evaluation, index)


def _diagnose_cause(failed_cases: FailedCases, context: JudgeContext) -> Feedback:
    """Return the general diagnosis of `failed_cases` in `context`. Its text may be empty."""
    evaluation = failed_cases.evaluation
    exercise, case, result = evaluation.exercise, evaluation.example_case, evaluation.example_result
    expected_exception = exercise.groups[case.group_index].expected_exception
    if expected_exception:
        suffix = "" if result.failure else ", but yours returns a value"
        text = f"For some inputs it should raise {expected_exception}{suffix}."
        return Feedback(text, "exception-missing")
    if result.failure and result.failure.kind is FailureKind.RAISED:
        return Feedback("", f"raises-{result.failure.exception_type}")
    if result.failure:
        return Feedback("", result.failure.kind.value)
    if evaluation.verdicts[evaluation.example_index].is_correct:  # It only mutates an argument.
        return Feedback("")
    if findings := _collect_findings(failed_cases, context):
        return Feedback("\n".join(finding.message for finding in findings), findings[0].id)
    if not evaluation.is_example_public:
        return Feedback("")
    hints = evaluate_hints(exercise, case, extract_parts(exercise, result))
    if finding := compare_entries(evaluation):
        return Feedback("\n".join([finding.message, *hints]), finding.id)
    return Feedback("\n".join(hints))


def _collect_findings(failed_cases: FailedCases, context: JudgeContext) -> list[Finding]:
    """Return the findings on the wrong values of `failed_cases`, the most important first."""
    evaluation, transform = failed_cases.evaluation, failed_cases.credit.transform
    findings = diagnose_values(evaluation)
    conclusive_findings = [finding for finding in findings if finding.is_conclusive]
    if transform and TransformKind.RELABEL in transform.kinds:  # other rules see no labels
        return [_diagnose_form(evaluation, transform)]
    if transform and (len(evaluation.exercise.parts) > 1 or not findings):
        if conclusive_findings and not transform.moves_parts and len(transform.kinds) == 1:
            return conclusive_findings
        return [_diagnose_form(evaluation, transform)]
    if not conclusive_findings and (finding := diagnose_ignored_arguments(failed_cases, context)):
        return [finding, *findings]
    return findings


def _diagnose_form(evaluation: Evaluation, transform: OutputTransform) -> Finding:
    """Return the finding that the values in `evaluation` are correct after `transform`."""
    parts = evaluation.exercise.parts
    order = ", ".join(part.name for part in parts)
    if TransformKind.OMIT_PARTS in transform.kinds:
        values = transform.apply(evaluation.example_case, evaluation.example_result)
        pairs = zip(parts, values, strict=True)
        omitted = join_words([f"`{part.name}`" for part, value in pairs if value is ABSENT])
        return Finding("part-missing", f"Your answer lacks {omitted}. Return ({order}).")
    subject = "Your" if _is_corrected_by(evaluation, transform) else "Some of your"
    message = f"{subject} values are right but {_describe_transform(transform)}"
    if transform.moves_parts:
        return Finding("wrong-order", f"{message}: the order is ({order}).")
    return Finding("wrong-form", f"{message}.")


def _describe_transform(transform: OutputTransform) -> str:
    """Return the phrase for what `transform` corrects, to follow "Your values are right but"."""
    return ", and ".join(_TRANSFORM_PHRASES[kind] for kind in transform.kinds)


def _is_corrected_by(evaluation: Evaluation, transform: OutputTransform) -> bool:
    """Return whether `transform` corrects every wrong value in `evaluation`."""
    for case, result, verdict in zip(
        evaluation.cases, evaluation.results, evaluation.verdicts, strict=True
    ):
        if verdict.is_correct:
            continue
        if not case.reference_values:
            return False
        if not judge_parts(evaluation.exercise, case, transform.apply(case, result)).is_correct:
            return False
    return True


def _explain_call_failure(
    evaluation: Evaluation, failure: Failure, context: JudgeContext
) -> Feedback:
    """Return the text and code for `failure` on `evaluation`'s example, and a termination's id."""
    failure, helper_id = _attribute_to_caller(failure, context)
    code = extract_excerpt(context.submission, failure.file, failure.line, is_fault=True)
    if failure.kind is FailureKind.STOPPED:
        diagnosis = format_termination_id(get_example_termination(evaluation, context.log))
        return Feedback(explain_termination(evaluation, context), diagnosis, code=code)
    text = ErrorFormatter.from_context(context).describe_call_failure(
        evaluation.exercise, failure, evaluation.is_example_public
    )
    if helper_id:
        text += (
            f"\nThat was inside `{helper_id}`, which passes its own cases: check what it is given."
        )
    return Feedback(text, code=code)


def _describe_hidden_failure(evaluation: Evaluation, context: JudgeContext) -> str:
    """Return, for staff, where `evaluation`'s example failed in `context`, if it is hidden."""
    failure = evaluation.reported_results[evaluation.example_index].failure
    if not failure or not evaluation.is_hidden(evaluation.example_index):
        return ""
    formatter = ErrorFormatter.from_context(context)
    if failure.kind is FailureKind.STOPPED:
        termination = get_example_termination(evaluation, context.log)
        return formatter.describe_termination(termination, evaluation.exercise.seconds, "It")
    return formatter.describe_call_failure(evaluation.exercise, failure, is_public=False)


def _attribute_to_caller(failure: Failure, context: JudgeContext) -> tuple[Failure, str]:
    """Return `failure` moved to the call of a correct answer that raised it, and that answer's id.

    If it was raised inside no answer that is correct in `context`, return it unchanged with "".
    """
    for name, file, line in failure.call_stack:
        if context.is_correct_answer(name):
            return replace(failure, file=file, line=line, call_stack=()), name
    return failure, ""


def _describe_mutation(evaluation: Evaluation) -> str:
    """Return the message for the arguments that the answer in `evaluation` mutates."""
    names = join_words([f"`{name}`" for name in evaluation.mutated_parameters])
    return (
        f"Your function changes its argument {names} in place, which the caller "
        "still needs. `-=`, `.sort()` and assigning to an entry all modify the original."
    )


def _describe_correct_parts(evaluation: Evaluation) -> str:
    """Return which parts in `evaluation` are always correct, or "" if that is all or none."""
    correct_parts, wrong_parts = [], []
    for index, part in enumerate(evaluation.exercise.parts):
        if all(verdict.part_correctness[index] for verdict in evaluation.verdicts):
            correct_parts.append(part)
        else:
            wrong_parts.append(part)
    if not correct_parts or not wrong_parts:
        return ""
    correct_names = join_words([f"`{part.name}`" for part in correct_parts])
    wrong_names = join_words([f"`{part.name}`" for part in wrong_parts])
    credit = ""
    if correct_parts[0].points_fraction and not evaluation.mutated_parameters:
        credit = f", for {sum(part.points_fraction for part in correct_parts):.0%} of the points"
    return f"Right on every case{credit}: {correct_names}. Not yet: {wrong_names}."


def _describe_example(evaluation: Evaluation) -> list[str]:
    """Return lines on `evaluation`'s example: its group, and its input if that may be shown."""
    exercise, case = evaluation.exercise, evaluation.example_case
    group = exercise.groups[case.group_index].description
    if exercise.has_secret_answer:
        return []
    if not evaluation.is_example_public:
        return [
            f"It passes the practice cases, but not every hidden one in the group with {group}."
        ]
    lines = []
    if 0 not in evaluation.failed_groups:
        summary = "The ordinary cases pass."
        # Only a group that fails entirely shows that its description is the cause.
        if _is_group_failed(evaluation, case.group_index):
            summary += f" Every case with {group} fails."
        lines.append(summary)
    if exercise.is_help_enabled and evaluation.has_practice_failure:
        lines.append("It fails on this input:")
        code_lines = format_example(exercise, case, evaluation.example_result)
        lines += [f"    {line}" for line in code_lines]
    return lines


def _is_group_failed(evaluation: Evaluation, group_index: int) -> bool:
    """Return whether every case of group `group_index` is known to fail in `evaluation`."""
    return not any(
        evaluation.passed[index] or index in evaluation.unreported_indices
        for index, case in enumerate(evaluation.cases)
        if case.group_index == group_index
    )


def _describe_credit(exercise: CodeExercise, credit: Credit) -> str:
    """Return the rule that gave `credit` in `exercise`, or "" if only passed cases count."""
    if credit.basis is CreditBasis.KNOWN_MISTAKE:
        return f"This mistake keeps {credit.fraction:.0%} of the points."
    if credit.basis is CreditBasis.FORM:
        transform = credit.transform
        fault = _describe_transform(transform) if transform else "an argument is changed"
        rule = f"Values that are right but {fault} earn {credit.fraction:.0%} of their points"
        fraction = credit.score / exercise.points
        if f"{fraction:.0%}" == f"{credit.fraction:.0%}":
            return f"{rule}."
        return f"{rule}, which makes {fraction:.0%} of this exercise."
    return ""


def _compute_behavior_digest(evaluation: Evaluation) -> str:
    """Return a checksum of the practice results and the failed groups in `evaluation`.

    It is coarse enough to be equal for two implementations of one wrong formula, and reveals no
    hidden value.
    """
    checksum = crc32(repr(sorted(evaluation.failed_groups)).encode())
    for result in evaluation.results[: len(evaluation.exercise.practice_cases)]:
        array = to_float_array(result.value)
        summary: object
        if array is None:
            failure = result.failure
            error = [failure.exception_type, failure.message] if failure else None
            summary = [result.value, result.observed_values, error, list(result.mutated_arguments)]
        else:
            projection = complex(array.ravel() @ np.cos(np.arange(array.size)))
            summary = array.shape, f"{round(projection.real + projection.imag, 7) + 0.0:.4g}"
        checksum = crc32(format_value(summary).encode(errors="replace"), checksum)
    return f"{checksum:08x}"
