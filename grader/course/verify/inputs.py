"""Find defects in an exercise's inputs that grading any one answer would not reveal."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from grader.course.compile.inputs import CaseInputs, InvalidInputError
from grader.course.compile.solutions import Solution
from grader.course.spec_validation import get_signature
from grader.course.specs import FunctionSpec
from grader.engine.harness.calls import call_function
from grader.engine.judge.comparison import judge_case
from grader.engine.judge.replies import decode_call_result
from grader.engine.judge.values import are_equivalent, to_array
from grader.engine.plan import compute_entry_limit, pack_case_arguments
from grader.model.exercises import CodeExercise

# A backward stable method is exact for inputs within a few units of round-off. To require that a
# less stable method passes too, the instructor lists it with `@also_right`.
_RELATIVE_PERTURBATION = 3e-15


def find_ill_conditioned_group(exercise: CodeExercise, reference: Callable[..., Any]) -> str | None:
    """Return the name of a group of `exercise` in which round-off can fail `reference`, or None."""
    rng = np.random.RandomState(0)
    for case in exercise.cases:
        perturbed_arguments = [_add_round_off(argument, rng) for argument in case.arguments]
        perturbed_case = replace(case, arguments=perturbed_arguments)
        arguments = pack_case_arguments(exercise, perturbed_case)
        max_entry_count = compute_entry_limit(case.reference_values)
        with np.errstate(all="ignore"):
            reply = call_function(
                reference, exercise.call_spec, arguments, max_entry_count, lambda file: None
            )
            result = decode_call_result(reply)
            # A check or a mutated argument may repeat the inputs, so either set of them counts.
            is_correct = (
                judge_case(exercise, case, result).is_correct
                or judge_case(exercise, perturbed_case, result).is_correct
            )
        if not is_correct:
            return exercise.groups[case.group_index].name
    return None


def _add_round_off(value: Any, rng: Any) -> Any:
    """Return the float array `value` with relative noise from `rng`; any other value unchanged.

    Zeros, symmetry and exactly dependent columns are preserved, since the case may test those.
    """
    if not isinstance(value, np.ndarray) or value.dtype.kind != "f" or not value.size:
        return value
    is_rank_deficient = value.ndim == 2 and np.linalg.matrix_rank(value) < min(value.shape)
    noise_shape = (len(value), 1) if is_rank_deficient else value.shape
    noise = rng.uniform(-_RELATIVE_PERTURBATION, _RELATIVE_PERTURBATION, noise_shape)
    perturbed = value * (1 + noise)
    return (perturbed + perturbed.T) / 2 if np.array_equal(value, value.T) else perturbed


def find_unseeded_input(spec: FunctionSpec, solution: Solution) -> str | None:
    """Return an input of `spec`, with its `solution`, that differs in two draws from one seed."""
    for entry in (entry for group in spec.groups for entry in group.hidden_entries):
        draws = []
        for _ in range(2):
            inputs = CaseInputs(spec, solution.namespace, np.random.RandomState(0), False)
            with suppress(InvalidInputError):  # the compiler reports these
                inputs.draw(entry)
            draws.append(inputs.values)
        for name, value in draws[0].items():
            if not are_equivalent(value, draws[1].get(name), 0):
                return name
    return None


def find_always_equal_sizes(spec: FunctionSpec, exercise: CodeExercise) -> list[tuple[str, str]]:
    """Return the pairs of sizes in `spec` that are equal in every hidden case of `exercise`."""
    lengths: dict[str, dict[int, int]] = defaultdict(dict)  # by size name, then by case index
    for case_index, case in enumerate(exercise.hidden_cases):
        for name, value in zip(exercise.parameters, case.arguments, strict=True):
            shapes = spec.inputs[name].shapes
            if len(shapes) != 1:
                continue
            for size, length in zip(shapes[0], np.shape(to_array(value)), strict=False):
                if size in spec.sizes:
                    lengths[str(size)][case_index] = length
    return [pair for pair in combinations(lengths, 2) if lengths[pair[0]] == lengths[pair[1]]]


def describe_untested_defaults(spec: FunctionSpec, exercise: CodeExercise) -> Iterator[str]:
    """Yield a message for each default in `spec` that `exercise` always uses or never uses."""
    for name in get_signature(spec).defaults:
        omissions = [name in case.omitted_parameters for case in exercise.hidden_cases]
        if not any(omissions):
            yield f"No hidden case leaves `{name}` to its default. Add `{{{name}: default}}`."
        if all(omissions):
            yield f"No hidden case passes `{name}`, so code may ignore it. Give it a value in one."
