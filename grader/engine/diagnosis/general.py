"""General diagnoses, for wrong values that match no known mistake."""

import numpy as np

from grader.engine.diagnosis import numeric_rules, shape_rules, value_rules
from grader.engine.diagnosis.evidence import Evidence, Sample, apply_rules
from grader.engine.diagnosis.feedback import Finding
from grader.engine.diagnosis.formatting import format_value, join_words
from grader.engine.diagnosis.violations import diagnose_check_failure
from grader.engine.judge.comparison import ABSENT, extract_parts, judge_parts
from grader.engine.judge.evaluation import Evaluation
from grader.engine.judge.values import (
    NUMERIC_TYPES,
    are_equivalent,
    normalize_label,
    to_float_array,
)
from grader.model.exercises import PartSource

_MAX_PART_FINDING_COUNT = 3


def diagnose_values(evaluation: Evaluation) -> list[Finding]:
    """Return the findings that explain the wrong values of `evaluation`'s example case."""
    exercise = evaluation.exercise
    verdict = evaluation.verdicts[evaluation.example_index]
    check_findings = [
        diagnose_check_failure(failure, evaluation.is_example_public)
        for failure in verdict.check_failures
    ]
    if verdict.has_randomness_fault:
        return check_findings
    if finding := _diagnose_container(evaluation):
        return [finding._replace(is_conclusive=True)]
    part_findings = []
    for index, part in enumerate(exercise.parts):
        if not verdict.part_correctness[index] and (finding := _diagnose_part(evaluation, index)):
            prefix = f"About `{part.name}`: " if len(exercise.parts) > 1 else ""
            if _is_mostly_correct(evaluation, index) and "some inputs" not in finding.message:
                finding = finding._replace(message=_restrict_to_failures(finding.message))
            part_findings.append(finding._replace(message=prefix + finding.message))
    if not part_findings and exercise.comparisons and (finding := _diagnose_near_miss(evaluation)):
        return [finding]
    findings = check_findings[:1] + part_findings[:_MAX_PART_FINDING_COUNT]
    return sorted(findings, key=lambda finding: not finding.is_conclusive)


def _is_mostly_correct(evaluation: Evaluation, part_index: int) -> bool:
    """Return whether part `part_index` is right on most ordinary cases of `evaluation`."""
    flags = [
        verdict.part_correctness[part_index]
        for case, verdict in zip(evaluation.cases, evaluation.verdicts, strict=True)
        if case.group_index == 0
    ]
    return 2 * sum(flags) > len(flags)


def _restrict_to_failures(message: str) -> str:
    """Return `message` as a claim about the failed cases alone."""
    return f"On the cases that fail, {message[:1].lower()}{message[1:]}"


def _diagnose_container(evaluation: Evaluation) -> Finding | None:
    """Return a finding if `evaluation`'s example does not return a tuple or dict of every part."""
    parts, result = evaluation.exercise.parts, evaluation.example_result
    values = extract_parts(evaluation.exercise, result)
    absent_parts = [part for part, value in zip(parts, values, strict=True) if value is ABSENT]
    if not absent_parts or result.failure:
        return None
    if result.value is None:
        return Finding("nothing-returned", value_rules.NO_RETURN_MESSAGE)
    if absent_parts[0].source is PartSource.ITEM:
        names = [part.name for part in parts if part.source is PartSource.ITEM]
        message = f"Return a tuple of {len(names)} things, ({', '.join(names)}), and nothing else."
        return Finding("not-a-tuple", message)
    keys = join_words([f'"{part.name}"' for part in absent_parts])
    if not isinstance(result.value, dict):
        return Finding("not-a-dict", f"Return a dict with the keys {keys}.")
    message = f"Your dict lacks {keys}."
    if evaluation.is_example_public:
        message += f" Its keys are {format_value(list(result.value))}."
    return Finding("key-missing", message)


def _diagnose_part(evaluation: Evaluation, part_index: int) -> Finding | None:
    """Return the first finding that fits every failure of part `part_index` in `evaluation`."""
    evidence = _collect_evidence(evaluation, part_index)
    if not evidence.failed or evidence.example.case is not evaluation.example_case:
        return None
    if evidence.part.labels:
        return _diagnose_label(evidence)
    if finding := apply_rules(value_rules.ANY_TYPE_RULES, evidence):
        return finding
    if isinstance(evidence.example.expected, NUMERIC_TYPES):
        return _diagnose_numbers(evidence.to_numeric())
    return apply_rules(value_rules.NON_NUMERIC_RULES, evidence)


def _collect_evidence(evaluation: Evaluation, part_index: int) -> Evidence:
    """Return the samples of part `part_index` in `evaluation`, starting with the example case."""
    exercise, example_index = evaluation.exercise, evaluation.example_index
    other_indices = [index for index in range(len(evaluation.cases)) if index != example_index]
    failed: list[Sample] = []
    passed: list[Sample] = []
    for index in [example_index, *other_indices]:
        case, result = evaluation.cases[index], evaluation.results[index]
        actual = extract_parts(exercise, result)[part_index]
        if not case.reference_values or actual is ABSENT:
            continue
        expected = case.reference_values[part_index]
        sample = Sample(actual, expected, case.absolute_tolerances[part_index], case, result.value)
        if evaluation.verdicts[index].part_correctness[part_index]:
            passed.append(sample)
        else:
            failed.append(sample)
    part = exercise.parts[part_index]
    return Evidence(exercise, part, failed, passed, evaluation.is_example_public)


def _diagnose_numbers(evidence: Evidence) -> Finding | None:
    """Return the first finding on the type, then the shape, then the entries in `evidence`."""
    part, example = evidence.part, evidence.example
    if finding := apply_rules(shape_rules.TYPE_RULES, evidence):
        return finding
    if part.is_unique:
        rules = shape_rules.SHAPE_RULES
    elif part.has_shape or example.actual.ndim != example.expected.ndim:
        rules = shape_rules.NON_UNIQUE_SHAPE_RULES
    else:
        rules = []
    if finding := apply_rules([*rules, numeric_rules.NOT_FINITE_RULE], evidence):
        return finding
    if not part.is_unique and any(sample.is_expected(sample.actual) for sample in evidence.failed):
        return None  # It fails a check that is stricter, or that names another part too.
    if not evidence.matches_all(_is_well_formed):
        return None
    rules = numeric_rules.ENTRY_RULES if part.is_unique else numeric_rules.NON_UNIQUE_ENTRY_RULES
    return apply_rules(rules, evidence)


def _is_well_formed(sample: Sample) -> bool:
    return sample.actual.shape == sample.expected.shape and bool(np.isfinite(sample.actual).all())


def _diagnose_near_miss(evaluation: Evaluation) -> Finding | None:
    """Return a finding if `evaluation` would pass with a much wider tolerance.

    This serves an answer that is not unique, and so need not be close to the reference's.
    """
    exercise = evaluation.exercise
    outputs = []
    for case, result in zip(evaluation.cases, evaluation.results, strict=True):
        if not case.reference_values:
            continue
        values = extract_parts(exercise, result)
        verdict = judge_parts(exercise, case, values, numeric_rules.IMPRECISE_TOLERANCE_FACTOR)
        if not verdict.is_correct:
            return None
        outputs.append([to_float_array(value) for value in values])
    for digits in numeric_rules.ROUNDING_DIGITS:
        for part_arrays in zip(*outputs, strict=True):
            if all(are_equivalent(array, array.round(digits), 1e-14) for array in part_arrays):
                message = f"Your values are close, but rounded to {digits} decimal places."
                return Finding("rounded", f"{message} Return them unrounded.", is_conclusive=True)
    return Finding("imprecise", numeric_rules.IMPRECISE_MESSAGE)


def _diagnose_label(evidence: Evidence) -> Finding | None:
    """Return a finding if the example in `evidence` is not one of its part's labels."""
    value, labels = evidence.example.actual, evidence.part.labels
    if value is None:
        message = "Your function returns nothing (None) where a label is due."
        return Finding("nothing-returned", message)
    if isinstance(value, str) and normalize_label(value) in map(normalize_label, labels):
        return None
    choices = join_words([f'"{label}"' for label in labels], "or")
    subject = format_value(value) if evidence.is_public else "What you return for some inputs"
    message = f"{subject} is not one of the labels. Return {choices}, as text."
    return Finding("unknown-label", message)
