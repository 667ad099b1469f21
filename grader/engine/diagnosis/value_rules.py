"""Diagnosis rules that need no arithmetic. Each returns a message, or None if it does not apply."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from grader.engine.diagnosis.evidence import DiagnosisRule, Evidence
from grader.engine.diagnosis.formatting import describe_type, join_words
from grader.engine.judge.values import are_equivalent, normalize_label
from grader.model.exercises import PartSource
from grader.model.values import OPAQUE_SELF, OpaqueValue

NO_RETURN_MESSAGE = (
    "Your function returns nothing (None). Hand the result back with `return`: "
    "printing it, or only computing it, is not enough."
)


def _diagnose_not_in_place(evidence: Evidence) -> str | None:
    """Return a message if `evidence` shows that an argument to be mutated is left unchanged."""
    exercise, name = evidence.exercise, evidence.part.name
    if evidence.part.source is not PartSource.ARGUMENT:
        return None
    if not evidence.matches_all(
        lambda sample: are_equivalent(
            sample.actual, exercise.get_named_values(sample.case)[name], 0
        )
    ):
        return None
    if evidence.matches_all(
        lambda sample: are_equivalent(sample.return_value, sample.expected, exercise.tolerance)
    ):
        return f"You return the right result, but the caller's `{name}` itself has to change."
    return f"The caller's `{name}` is left as it was. Assign to its entries, not to its name."


def _diagnose_self_not_returned(evidence: Evidence) -> str | None:
    """Return a message if the failed part in `evidence` is expected to be `self`."""
    expected = evidence.example.expected
    if isinstance(expected, OpaqueValue) and expected == OPAQUE_SELF:
        return "It should end with `return self`."
    return None


def _diagnose_nothing_returned(evidence: Evidence) -> str | None:
    """Return a message if the example in `evidence` has the value None."""
    if evidence.example.actual is not None:
        return None
    if evidence.exercise.is_variable:
        return "With other data in the file, your code does not get as far as giving it a value."
    if len(evidence.exercise.parts) > 1 or evidence.part.source is not PartSource.RETURNED:
        return "It is None."
    if evidence.passed or not evidence.matches_all(lambda sample: sample.actual is None):
        return "For some inputs your function returns nothing (None)."
    return NO_RETURN_MESSAGE


def _diagnose_input_returned(evidence: Evidence) -> str | None:
    """Return a message if every value in `evidence` equals one argument of its case.

    The passed cases must fit too, or this could be a coincidence on an edge case.
    """
    if evidence.part.source is not PartSource.RETURNED or len(evidence.failed) < 2:
        return None
    for index, name in enumerate(evidence.exercise.parameters):
        if all(
            are_equivalent(sample.actual, sample.case.arguments[index], 1e-12)
            for sample in evidence.samples
        ):
            return (
                f"You return `{name}` as it came in, unchanged. "
                "Check that the value you compute is the one that you return."
            )
    return None


def _diagnose_hard_coded(evidence: Evidence) -> str | None:
    """Return a message if `evidence` shows a variable that does not depend on its data files."""
    samples, example = evidence.samples, evidence.example
    # In a running notebook there is only one sample, from the notebook's own data.
    if not evidence.exercise.is_variable or len(samples) < 2:
        return None
    if not all(are_equivalent(sample.actual, example.actual, 0) for sample in samples):
        return None
    files = join_words(list(example.case.files))
    return f"Your value stays the same when {files} holds other data. Compute it from that file."


def _diagnose_wrong_type(evidence: Evidence) -> str | None:
    """Return a message if the example in `evidence`, or its first item, has the wrong type."""
    actual, expected = evidence.example.actual, evidence.example.expected
    if mismatch := _find_item_type_mismatch(actual, expected):
        if not evidence.is_public:
            return None
        if not evidence.matches_all(lambda sample: type(sample.actual) is type(sample.expected)):
            return None
        actual_type, expected_type = map(describe_type, mismatch)
        return f"Its items are each {actual_type}, where {expected_type} is due."
    is_array_for_list = isinstance(expected, list) and hasattr(actual, "shape")
    if type(actual) is type(expected) or is_array_for_list:
        return None
    if not evidence.is_public:
        return "For some inputs, what you return is of the wrong type."
    return f"You return {describe_type(actual)}, where {describe_type(expected)} is due."


def _find_item_type_mismatch(actual: Any, expected: Any) -> tuple[Any, Any] | None:
    """Return the first items of `actual` and `expected`, at any depth, that differ in type."""
    while type(actual) is type(expected) and isinstance(expected, list | tuple):
        if not actual or not expected:
            break
        actual, expected = actual[0], expected[0]
        if type(actual) is not type(expected) and isinstance(expected, list | tuple | str | dict):
            return actual, expected
    return None


def _diagnose_wrong_text(evidence: Evidence) -> str | None:
    """Return a message if the strings in `evidence` are wrong only in whitespace or case."""
    if evidence.matches_all(
        lambda sample: normalize_label(sample.actual) == normalize_label(sample.expected)
    ):
        return "Your text differs from the right one only in its spaces or capitals."
    return None


def _diagnose_wrong_order(evidence: Evidence) -> str | None:
    """Return a message if the sequences in `evidence` have the expected items in another order."""
    if not isinstance(evidence.example.expected, list | tuple):
        return None
    if not evidence.matches_all(
        lambda sample: _count_items(sample.actual) == _count_items(sample.expected)
    ):
        return None
    tolerance = evidence.exercise.tolerance
    if evidence.matches_all(
        lambda sample: are_equivalent(sample.actual[::-1], sample.expected, tolerance)
    ):
        return "The items are right but in reverse order."
    return "The items are right but in another order."


def _diagnose_missing_or_extra_items(evidence: Evidence) -> str | None:
    """Return a message if the containers in `evidence` only lack items, or only have extra ones."""
    if not isinstance(evidence.example.expected, list | tuple | set | dict):
        return None
    if evidence.matches_all(lambda sample: _is_proper_subset(sample.actual, sample.expected)):
        return "Your result lacks items that belong in it."
    if evidence.matches_all(lambda sample: _is_proper_subset(sample.expected, sample.actual)):
        return "Your result has items that do not belong in it."
    return None


def _is_proper_subset(first: Any, second: Any) -> bool:
    """Return whether the container `first` is a proper sub-multiset of `second`."""
    return len(first) < len(second) and _count_items(first) <= _count_items(second)


def _count_items(items: Iterable[Any]) -> Counter[str]:
    return Counter(map(repr, items))


ANY_TYPE_RULES = [
    DiagnosisRule("not-in-place", _diagnose_not_in_place, is_conclusive=True),
    DiagnosisRule("self-not-returned", _diagnose_self_not_returned, is_conclusive=True),
    DiagnosisRule("nothing-returned", _diagnose_nothing_returned, is_conclusive=True),
    DiagnosisRule("typed-in", _diagnose_hard_coded, is_conclusive=True),
    DiagnosisRule("input-returned", _diagnose_input_returned, is_conclusive=True),
]
NON_NUMERIC_RULES = [
    DiagnosisRule("wrong-type", _diagnose_wrong_type),
    DiagnosisRule("wrong-text", _diagnose_wrong_text),
    DiagnosisRule("wrong-order", _diagnose_wrong_order),
    DiagnosisRule("items-missing-or-extra", _diagnose_missing_or_extra_items),
]
