"""Draw the small cases from which the feedback selects a failing input. None is scored."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from typing import Any
from zlib import crc32

from grader.course.compile.cases import CaseBuilder
from grader.course.compile.context import suppress_warnings
from grader.course.compile.inputs import InvalidInputError
from grader.course.compile.short_values import ShortCaseInputs, ShortRandomState
from grader.course.compile.solutions import Solution
from grader.course.specs import FunctionSpec, GroupSpec
from grader.engine.diagnosis.examples import measure_example
from grader.engine.diagnosis.formatting import format_source
from grader.engine.judge.comparison import judge_case
from grader.engine.judge.values import are_equivalent
from grader.errors import SpecError
from grader.model.calls import CallResult
from grader.model.exercises import Case, CodeExercise, SmallCase
from grader.model.values import count_entries

_DRAWS_PER_ENTRY = 4
_MAX_GROUP_CASE_COUNT = 40
_MAX_SIZE = 600  # of the inputs as source
_MAX_ENTRY_COUNT = 150  # in the arguments, and in the answer


class SmallCaseCompiler:
    """Draws small cases for `exercise` from the `hidden` entries of `spec`, with a public seed.

    `case_builder` runs the reference in `solution`, and `run_function` runs another function.
    """

    def __init__(
        self,
        exercise: CodeExercise,
        spec: FunctionSpec,
        solution: Solution,
        case_builder: CaseBuilder,
        run_function: Callable[[Callable[..., Any], Case], CallResult],
    ) -> None:
        self._exercise = exercise
        self._spec = spec
        self._solution = solution
        self._case_builder = case_builder
        self._run_function = run_function

    def compile(self) -> list[SmallCase]:
        """Return the small cases of each group in turn, smallest first."""
        exercise = self._exercise
        if not exercise.is_help_enabled or exercise.has_secret_answer or exercise.call_spec.is_plot:
            return []
        small_cases: list[SmallCase] = []
        with suppress_warnings():
            for group_index, group in enumerate(self._spec.groups):
                drawn_cases = self._draw_cases(group_index, group)
                cases = {format_source(case.arguments): case for case in drawn_cases}
                short_cases = [
                    case for case in cases.values() if measure_example(case) <= _MAX_SIZE
                ]
                smallest = sorted(short_cases, key=measure_example)[:_MAX_GROUP_CASE_COUNT]
                small_cases += map(self._add_mistakes, filter(self._is_usable, smallest))
        return small_cases

    def _draw_cases(self, group_index: int, group: GroupSpec) -> Iterator[Case]:
        """Yield cases like each hidden entry of `group`, at its least sizes and at the spec's."""
        rng = ShortRandomState(crc32(f"small/{self._exercise.id}/{group.name}".encode()))
        for entry_index, entry in enumerate(group.hidden_entries):
            key_path = ("groups", group_index, "hidden", entry_index)
            variants = [entry]
            without_sizes = {key: entry[key] for key in entry if key not in self._spec.sizes}
            # Without its sizes, an entry that sets nothing else would not belong to its group.
            if without_sizes != entry and any(key in self._spec.inputs for key in entry):
                variants.append(without_sizes)
            for overrides, attempt in product(variants, range(_DRAWS_PER_ENTRY)):
                inputs = ShortCaseInputs(self._spec, self._solution.namespace, rng)
                is_last = attempt == _DRAWS_PER_ENTRY - 1  # Some faults need more than the least.
                try:
                    inputs.draw(overrides, use_min_sizes=not is_last)
                    if count_entries(list(inputs.values.values())) > _MAX_ENTRY_COUNT:
                        continue
                    case = self._case_builder.build_case(inputs, group_index, key_path)
                except (InvalidInputError, SpecError):  # the least sizes may not meet `require`
                    continue
                if count_entries(case.reference_values) <= _MAX_ENTRY_COUNT:
                    yield replace(case, is_generated=True)

    def _is_usable(self, case: Case) -> bool:
        """Return whether `case` is not hidden, and every right answer in the solution passes it."""
        exercise = self._exercise
        if any(
            are_equivalent(case.arguments, other.arguments, 0) for other in exercise.hidden_cases
        ):
            return False
        return all(
            judge_case(exercise, case, self._run_function(function, case)).is_correct
            for function in self._solution.alternatives.values()
        )

    def _add_mistakes(self, case: Case) -> SmallCase:
        """Return `case` with its size and the result of each known mistake."""
        results = {
            mistake.id: self._run_function(mistake.function, case)
            for mistake in self._solution.mistakes
        }
        return SmallCase(case, measure_example(case), results)
