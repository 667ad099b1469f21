"""Build one case from its inputs: the reference's values, and the tolerance for each."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from grader.course.compile.data_files import serialize_data_file
from grader.course.compile.inputs import CaseInputs, describe_opaque_value
from grader.course.compile.parts import PartSpec, list_part_specs
from grader.course.compile.solutions import Solution
from grader.course.signature import find_expression_names
from grader.course.specs import FunctionSpec
from grader.engine.diagnosis.formatting import describe_type, format_value
from grader.engine.diagnosis.hints import evaluate_hints
from grader.engine.diagnosis.violations import describe_check_failure
from grader.engine.harness.calls import call_function
from grader.engine.harness.failures import create_file_resolver
from grader.engine.judge.checks import BrokenCheckError
from grader.engine.judge.comparison import (
    ABSENT,
    evaluate_comparison,
    extract_parts,
    is_expected_exception,
    judge_case,
)
from grader.engine.judge.replies import decode_call_result
from grader.engine.judge.values import are_equivalent, compute_max_magnitude, is_finite, to_array
from grader.engine.plan import MAX_ANSWER_ENTRY_COUNT, pack_case_arguments
from grader.errors import SpecError
from grader.model.calls import CallResult
from grader.model.exercises import Case, CodeExercise, PartSource
from grader.model.labeled_values import get_labels
from grader.util.yaml_file import KeyPath, YamlFile

_ZERO_THRESHOLD = 1e-11  # an answer below this fraction of the inputs' magnitude counts as zero
_MAX_INTEGER_TOLERANCE = 0.25


class CaseBuilder:
    """Runs the reference in `solution` to build cases for `exercise`, which has none yet."""

    def __init__(
        self, file: YamlFile, spec: FunctionSpec, solution: Solution, exercise: CodeExercise
    ) -> None:
        self._file = file
        self._spec = spec
        self._solution = solution
        self._exercise = exercise
        self._file_resolver = create_file_resolver(str(solution.path.parent))
        self._part_specs = list_part_specs(spec)
        self._extra_names = _find_extra_names(spec, exercise)

    def run(
        self,
        function: Callable[..., Any],
        case: Case,
        max_entry_count: int = MAX_ANSWER_ENTRY_COUNT,
    ) -> CallResult:
        """Call `function` on a copy of the arguments of `case`, as student code is called.

        A value with more than `max_entry_count` entries is described rather than returned.
        """
        arguments = pack_case_arguments(self._exercise, case)
        call_spec = self._exercise.call_spec
        reply = call_function(function, call_spec, arguments, max_entry_count, self._file_resolver)
        return decode_call_result(reply)

    def build_case(self, inputs: CaseInputs, group_index: int, key_path: KeyPath) -> Case:
        """Return the case for `inputs`, in group `group_index`, that the spec has at `key_path`.

        Raise SpecError if the reference fails on it, contradicts the spec or fails a check.
        """
        exercise = self._exercise
        case = self._create_case(inputs, group_index)
        # `key_path[2]` is "practice" or "hidden".
        on_case = f"on a {key_path[2]} case of the group `{exercise.groups[group_index].name}`"
        result = self._run_reference(case, on_case)
        if result.failure:  # the exception that the group expects
            return case
        parts = zip(self._part_specs, extract_parts(exercise, result), strict=True)
        values = [
            self._validate_part(part, value, inputs, result, on_case) for part, value in parts
        ]
        if not all(map(is_finite, values)):
            message = f"The reference returns NaN or infinity {on_case}. Narrow the inputs."
            raise self._file.create_error(key_path, message)
        case = self._add_reference_values(case, values, result, inputs)
        if exercise.hints:
            with self._locate_expression_errors("hints"):
                evaluate_hints(exercise, case, values)
        if exercise.checks or result.repeated_results:
            self._check_reference_passes(case, result, on_case)
        return case

    @contextmanager
    def _locate_expression_errors(self, key: str) -> Iterator[None]:
        """Convert an exception from the spec's expressions into a SpecError at the YAML `key`."""
        try:
            yield
        except SpecError:
            raise
        except Exception as error:
            raise self._file.create_error(
                (key,),
                f"An expression in `{key}` fails: {type(error).__name__}: {error}. Correct it.",
            ) from None

    def _create_case(self, inputs: CaseInputs, group_index: int) -> Case:
        """Return a case in group `group_index` that has `inputs`, but no reference values."""
        values = inputs.sizes | inputs.values
        with self._locate_expression_errors("data"):
            data_files = {
                filename: serialize_data_file(layout, values)
                for filename, layout in self._spec.data.items()
            }
        return Case(
            group_index=group_index,
            arguments=[inputs.values[name] for name in self._exercise.parameters],
            extra_values={name: values[name] for name in values if name in self._extra_names},
            reference_values=[],
            absolute_tolerances=[],
            omitted_parameters=inputs.omitted_parameters,
            files=data_files,
        )

    def _run_reference(self, case: Case, on_case: str) -> CallResult:
        """Return the reference's result on `case`, which `on_case` names in error messages.

        Raise SpecError if it mutates an argument, or does not raise just what the group expects.
        """
        result = self.run(self._solution.reference, case)
        path = self._solution.path
        expected = self._exercise.groups[case.group_index].expected_exception
        failure = result.failure
        if failure and not (expected and is_expected_exception(failure, expected)):
            failure_path = path.parent / failure.file if failure.file else path
            raise SpecError(
                f"{failure_path}:{failure.line or 1}: The reference fails {on_case}: "
                f"{failure.exception_type}: {failure.message}"
            )
        if expected and not failure:
            message = f"The reference does not raise {expected} {on_case}. Correct one of them."
            raise self._file.create_error(("groups", case.group_index, "raises"), message)
        if result.mutated_arguments:
            raise SpecError(
                f"{path}:1: The reference changes `{result.mutated_arguments[0]}` {on_case}. "
                "Work on a copy, or list it in `may_change`."
            )
        return result

    def _validate_part(
        self, part: PartSpec, value: Any, inputs: CaseInputs, result: CallResult, on_case: str
    ) -> Any:
        """Return the reference's `value` for `part`, as an array if the spec gives a shape.

        Raise SpecError if it is missing from `result`, is not plain data, or contradicts the spec.
        """

        def create_mismatch_error(actual: str, expectation: str) -> SpecError:
            if len(self._part_specs) > 1 and value is not ABSENT:
                actual += f" for `{part.name}`"
            return self._file.create_error(
                part.key_path,
                f"The reference returns {actual} {on_case}, where {expectation}. "
                "Correct one of them.",
            )

        if value is ABSENT:
            is_key = part.source is PartSource.KEY
            container = "a dict with this key" if is_key else "a tuple of these items"
            raise create_mismatch_error(describe_type(result.value), f"this says {container}")
        labels = part.output.labels
        if labels and (not isinstance(value, str) or value not in labels):
            message = f"The reference returns {format_value(value)} {on_case}. Add it to `labels`."
            raise self._file.create_error(part.key_path, message)
        if description := describe_opaque_value(value):
            raise create_mismatch_error(
                description,
                f"an answer must be plain data of at most {MAX_ANSWER_ENTRY_COUNT:,} entries",
            )
        if part.output.shape is None:
            return value
        with self._locate_expression_errors(str(part.key_path[0])):
            expected_shape = inputs.resolve_shape(part.output.shape)
        array = to_array(value)
        if array is None or array.shape != expected_shape:
            description = describe_type(value if array is None else array)
            raise create_mismatch_error(description, f"this says {expected_shape}")
        return value if any(get_labels(value)) and isinstance(value, np.ndarray) else array

    def _add_reference_values(
        self, case: Case, values: list[Any], result: CallResult, inputs: CaseInputs
    ) -> Case:
        """Return `case` with the reference's `values`, their comparisons, and all tolerances."""
        with self._locate_expression_errors("compare"):
            expression_values = [
                evaluate_comparison(self._exercise, case, values, expression)
                for expression in self._exercise.comparisons
            ]
        if expression_values and not is_finite(expression_values):
            message = "This gives NaN or infinity for the reference's answer."
            raise self._file.create_error(("compare",), message)
        with self._locate_expression_errors("least_scale"):
            min_scale = float(inputs.evaluate(self._spec.min_scale))
        input_scale = compute_max_magnitude(case.arguments) or 1.0

        def compute_tolerance(value: Any) -> float:
            scale = max(compute_max_magnitude(value), min_scale)
            # An answer of zero has no scale, so it takes that of the inputs.
            is_nonzero = scale > _ZERO_THRESHOLD * input_scale
            tolerance: float = self._spec.tolerance * (scale if is_nonzero else input_scale)
            is_integer = isinstance(value, np.ndarray) and value.dtype.kind in "bi"
            return min(tolerance, _MAX_INTEGER_TOLERANCE) if is_integer else tolerance

        repeats = result.repeated_results  # under the same seed, and then under another
        return replace(
            case,
            reference_values=values,
            absolute_tolerances=list(map(compute_tolerance, values)),
            expression_values=expression_values,
            expression_tolerances=list(map(compute_tolerance, expression_values)),
            depends_on_seed=bool(repeats) and not are_equivalent(repeats[0], repeats[1], 1e-12),
        )

    def _check_reference_passes(self, case: Case, result: CallResult, on_case: str) -> None:
        """Raise SpecError if the reference's `result` on `case` fails or breaks a check."""
        location = f"{self._solution.path}:1"
        try:
            verdict = judge_case(self._exercise, case, result)
        except BrokenCheckError as error:
            raise SpecError(f"{location}: On the reference's own answer, {error}") from None
        for failure in verdict.check_failures:
            raise SpecError(
                f"{location}: The reference itself is marked wrong {on_case}: "
                f"{describe_check_failure(failure, for_staff=True)}"
            )


def _find_extra_names(spec: FunctionSpec, exercise: CodeExercise) -> set[str]:
    """Return the non-parameter names in the expressions of `spec` and checks of `exercise`."""
    expressions = [expression.value for expression in spec.compare + spec.hints]
    if spec.follow_through:
        expressions += [spec.follow_through.answer, spec.follow_through.helper]
    names = {name for expression in expressions for name in find_expression_names(expression)}
    names |= {name for check in exercise.checks for name in check.parameters}
    return names - set(exercise.parameters)
