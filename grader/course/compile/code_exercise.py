"""Compile one code exercise: its cases, and each known mistake's results on them."""

import ast
import hashlib
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from grader.course.compile.case_ranges import describe_case_ranges
from grader.course.compile.cases import CaseBuilder
from grader.course.compile.checks import compile_checks
from grader.course.compile.context import CompileContext, get_common_fields, suppress_warnings
from grader.course.compile.data_files import parse_data_file
from grader.course.compile.diagnostic_calls import compile_follow_through, compile_probes
from grader.course.compile.inputs import CaseInputs, InvalidInputError
from grader.course.compile.parts import compile_expressions, compile_parts, list_part_specs
from grader.course.compile.small_cases import SmallCaseCompiler
from grader.course.loader import ExerciseFile
from grader.course.signature import expand_step
from grader.course.spec_validation import get_parameter_names, get_signature
from grader.course.specs import CaseOverride, FunctionSpec, GroupSpec, InputType, Returned
from grader.engine.judge.values import are_equivalent, compute_max_magnitude
from grader.engine.plan import MAX_GROUP_ENTRY_COUNT, compute_entry_limit
from grader.errors import SpecError
from grader.model.call_spec import CallSpec
from grader.model.calls import CallResult
from grader.model.exercises import Case, CaseGroup, CodeExercise, KnownMistake, VariableExercise
from grader.model.lazy_list import LazyList
from grader.model.values import count_entries
from grader.util.yaml_file import KeyPath

HiddenEntry = Mapping[str, CaseOverride]

_DEFAULT_CASE_COUNT = 2  # of a hidden entry without `count`
_MAX_GENERATED_CASE_COUNT = 8  # practice cases for one hidden entry
_MAX_GENERATED_ENTRY_COUNT = 1000  # in the arguments of one generated practice case
_MAX_HIDDEN_ENTRY_COUNT = 10_000_000  # in the arguments of all of an exercise's hidden cases


class CodeExerciseCompiler:
    """Compiles the spec in `exercise_file`. Its methods raise SpecError if the spec is invalid."""

    def __init__(self, exercise_file: ExerciseFile[FunctionSpec], context: CompileContext) -> None:
        self._file = exercise_file.file
        self._spec = exercise_file.spec
        self._context = context
        self._solution = context.solutions[exercise_file.id]
        self._exercise = _compile_without_cases(exercise_file, context)
        self._case_builder = CaseBuilder(self._file, self._spec, self._solution, self._exercise)
        self._hidden_entry_count = 0

    def compile(self) -> CodeExercise:
        """Return the compiled exercise, and add any data files to the context's supplied files."""
        practice_cases: list[Case] = []
        hidden_cases: list[Case] = []
        for group_index, group in enumerate(self._spec.groups):
            group_hidden_cases = self._draw_hidden_cases(group_index, group)
            group_practice_cases = self._build_practice_cases(group_index, group_hidden_cases)
            self._check_answer_size(group_index, group_practice_cases)
            self._check_answer_size(group_index, group_hidden_cases)
            practice_cases += group_practice_cases
            hidden_cases += group_hidden_cases
        self._context.supplied_files.update(practice_cases[0].files)
        exercise = replace(self._exercise, practice_cases=practice_cases, hidden_cases=hidden_cases)
        exercise = replace(exercise, case_ranges=describe_case_ranges(exercise, self._spec))
        if not exercise.is_variable:
            solutions = self._context.solutions
            first_arguments = practice_cases[0].arguments
            exercise = replace(
                exercise,
                has_secret_answer=all(
                    are_equivalent(case.arguments, first_arguments, 0) for case in exercise.cases
                ),
                probes=compile_probes(exercise, self._case_builder, self._solution),
                follow_through=compile_follow_through(exercise, self._file, self._spec, solutions),
            )
            small_case_compiler = SmallCaseCompiler(
                exercise, self._spec, self._solution, self._case_builder, self._run_mistake
            )
            exercise = replace(exercise, small_cases=LazyList(small_case_compiler.compile))
        return replace(exercise, mistakes=self._compile_mistakes(exercise))

    def _draw_hidden_cases(self, group_index: int, group: GroupSpec) -> list[Case]:
        """Return the hidden cases of `group`, drawn from the context's secret seed."""
        self._seed_rng(f"{self._context.seed}/{self._exercise.id}/{group.name}")
        cases = []
        for entry_index, entry in enumerate(group.hidden_entries):
            key_path = ("groups", group_index, "hidden", entry_index)
            for _ in range(_get_case_count(entry)):
                inputs = self._create_inputs()
                with self._locate_input_errors(key_path, entry):
                    inputs.draw(entry)
                cases.append(self._case_builder.build_case(inputs, group_index, key_path))
                self._hidden_entry_count += count_entries(cases[-1].arguments)
                if self._hidden_entry_count > _MAX_HIDDEN_ENTRY_COUNT:
                    raise self._file.create_error(
                        key_path,
                        f"The hidden cases' inputs have more than {_MAX_HIDDEN_ENTRY_COUNT:,} "
                        "entries in all. Use fewer or smaller cases.",
                    )
        return cases

    def _build_practice_cases(self, group_index: int, hidden_cases: list[Case]) -> list[Case]:
        """Return the supplied, explicit and generated practice cases of group `group_index`.

        The generated ones differ from its `hidden_cases`, unless the exercise would have none.
        """
        cases = []
        if group_index == 0 and (supplied_case := self._build_supplied_case()):
            cases.append(supplied_case)
        cases += self._build_explicit_cases(group_index)
        cases += self._generate_practice_cases(group_index, cases, hidden_cases)
        if group_index == 0 and not cases:  # there are so few possible inputs that all are hidden
            cases = self._generate_practice_cases(group_index, [], [])[:1]
        if group_index == 0 and not cases:
            message = "No small case could be drawn to show. Write one under `practice`."
            raise self._file.create_error(("groups", group_index), message)
        return cases

    def _build_supplied_case(self) -> Case | None:
        """Return the practice case whose inputs are in the supplied `data` files, if any exist."""
        supplied_files = self._context.supplied_files
        files = {name: supplied_files[name] for name in self._spec.data if name in supplied_files}
        if not files:
            return None
        values: dict[str, Any] = {}
        for filename, layout in self._spec.data.items():
            is_text = isinstance(layout, str) and self._spec.inputs[layout].type is InputType.TEXT
            try:
                values |= parse_data_file(layout, files.get(filename, b""), is_text)
            except ValueError as error:
                raise self._create_data_error(filename, error) from None
        inputs = self._create_inputs()
        try:
            inputs.assign(values, {})
        except InvalidInputError as error:
            raise self._create_data_error(" or ".join(files), error) from None
        case = self._case_builder.build_case(inputs, 0, ("groups", 0, "practice"))
        return replace(case, files=files)

    def _create_data_error(self, filename: str, cause: Exception) -> SpecError:
        """Return the error for the supplied `filename`, which `cause` shows not to match `data`."""
        message = f"The supplied {filename} does not fit this: {str(cause).rstrip('.')}."
        return self._file.create_error(("data", filename), message)

    def _build_explicit_cases(self, group_index: int) -> list[Case]:
        """Return the cases that group `group_index` lists under `practice`."""
        group = self._spec.groups[group_index]
        cases = []
        for case_index, values in enumerate(group.practice):
            self._context.rng.seed(case_index)
            key_path = ("groups", group_index, "practice", case_index)
            inputs = self._create_inputs()
            with self._locate_input_errors(key_path, values):
                inputs.assign(values, group.hidden_entries[0])
            cases.append(self._case_builder.build_case(inputs, group_index, key_path))
        return cases

    def _generate_practice_cases(
        self, group_index: int, practice_cases: list[Case], hidden_cases: list[Case]
    ) -> list[Case]:
        """Return small cases like each hidden entry of group `group_index`, from a public seed.

        They differ from `practice_cases` and `hidden_cases`. With `help: false`, one is generated
        only if `practice_cases` is empty.
        """
        group = self._spec.groups[group_index]
        self._seed_rng(f"spare/{self._exercise.id}/{group.name}")
        generated: list[Case] = []
        used_arguments = _ArgumentSet([*practice_cases, *hidden_cases])
        for entry_index, entry in enumerate(group.hidden_entries):
            key_path = ("groups", group_index, "hidden", entry_index)
            hidden_count = _get_case_count(entry)
            for attempt in range(
                min(hidden_count, 2 + hidden_count // 4, _MAX_GENERATED_CASE_COUNT)
            ):
                if not self._exercise.is_help_enabled and (practice_cases or generated):
                    return generated
                # One case keeps every digit, or an answer that rounds could pass all of them.
                keeps_digits = group_index == 0 and len(generated) == 1
                inputs = self._create_inputs(round_values=not keeps_digits)
                try:
                    inputs.draw(entry, use_min_sizes=attempt == 0)
                    case = self._case_builder.build_case(inputs, group_index, key_path)
                except (InvalidInputError, SpecError):  # the minimum sizes may not meet `require`
                    continue
                is_small = count_entries(case.arguments) <= _MAX_GENERATED_ENTRY_COUNT
                if is_small and case not in used_arguments:
                    used_arguments.add(case)
                    generated.append(replace(case, is_generated=True))
        return generated

    def _check_answer_size(self, group_index: int, cases: list[Case]) -> None:
        """Check that the answers to `cases`, of group `group_index`, fit in one reply."""
        call_count = 3 if self._exercise.call_spec.rng_arguments else 1
        entry_count = sum(count_entries(case.reference_values) for case in cases)
        if entry_count * call_count > MAX_GROUP_ENTRY_COUNT:
            raise self._file.create_error(
                ("groups", group_index),
                f"This group's answers have more than {MAX_GROUP_ENTRY_COUNT:,} entries in all. "
                "Use fewer cases, or split the group.",
            )

    def _seed_rng(self, seed: str) -> None:
        """Seed the context's generator with the SHA-256 digest of `seed`."""
        self._context.rng.seed(np.frombuffer(hashlib.sha256(seed.encode()).digest(), "<u4"))

    def _create_inputs(self, round_values: bool = False) -> CaseInputs:
        """Return empty inputs for one case, which draws short decimals if `round_values`."""
        return CaseInputs(self._spec, self._solution.namespace, self._context.rng, round_values)

    @contextmanager
    def _locate_input_errors(self, key_path: KeyPath, entry: HiddenEntry) -> Iterator[None]:
        """Convert an InvalidInputError for `entry`, which is at `key_path`, into a SpecError.

        The error points into `entry` if that gives the value, and else at the value's definition.
        """
        try:
            yield
        except InvalidInputError as error:
            if error.name in entry or key_path[2] == "practice":
                error_path = (*key_path, error.name)
            elif error.name == "require":
                error_path = ("require",)
            else:
                error_path = ("sizes" if error.name in self._spec.sizes else "inputs", error.name)
            raise self._file.create_error(error_path, str(error)) from None

    def _compile_mistakes(self, exercise: CodeExercise) -> list[KnownMistake]:
        """Return the known mistakes, whose results on `exercise` are computed on first use."""
        # All run together and in order, so that no result depends on which is read first.
        all_results = LazyList(partial(self._run_mistakes, exercise))
        return [
            KnownMistake(
                id=mistake.id,
                message=mistake.message,
                credit=mistake.credit,
                call_results=LazyList(partial(all_results.__getitem__, index)),
            )
            for index, mistake in enumerate(self._solution.mistakes)
        ]

    def _run_mistakes(self, exercise: CodeExercise) -> list[list[CallResult]]:
        """Return, for each known mistake, its results on the cases of `exercise`."""
        with suppress_warnings():
            return [
                [self._run_mistake(mistake.function, case) for case in exercise.cases]
                for mistake in self._solution.mistakes
            ]

    def _run_mistake(self, function: Callable[..., Any], case: Case) -> CallResult:
        """Return the result of `function` on `case`, minus locations in the solution files."""
        result = self._case_builder.run(function, case, compute_entry_limit(case.reference_values))
        if not result.failure:
            return result
        return replace(result, failure=replace(result.failure, file="", line=0, call_stack=()))


class _ArgumentSet:
    """A set of cases that are compared by their arguments, which are not hashable."""

    def __init__(self, cases: list[Case]) -> None:
        self._buckets: dict[str, list[list[Any]]] = defaultdict(list)
        for case in cases:
            self.add(case)

    def __contains__(self, case: Case) -> bool:
        return any(are_equivalent(case.arguments, other, 0) for other in self._get_bucket(case))

    def add(self, case: Case) -> None:
        self._get_bucket(case).append(case.arguments)

    def _get_bucket(self, case: Case) -> list[list[Any]]:
        """Return the stored argument lists whose largest magnitude equals that of `case`."""
        return self._buckets[f"{compute_max_magnitude(case.arguments):.9g}"]


def _get_case_count(entry: HiddenEntry) -> int:
    """Return how many cases `entry` asks for. Its `count` may instead describe an input."""
    count = entry.get("count")
    return count if isinstance(count, int) else _DEFAULT_CASE_COUNT


def _compile_without_cases(
    exercise_file: ExerciseFile[FunctionSpec], context: CompileContext
) -> CodeExercise:
    """Return the exercise in `exercise_file`, without cases, probes or known mistakes."""
    spec = exercise_file.spec
    files = context.files
    part_specs = list_part_specs(spec)
    part_names = [part.name for part in part_specs]
    comparisons = compile_expressions(spec.compare, part_names)
    checks = compile_checks(
        context.solutions[exercise_file.id],
        part_names,
        [*spec.inputs, *spec.sizes],
        files.packages,
    )
    checked_indices = {index for comparison in comparisons for index in comparison.part_indices}
    checked_indices |= {index for check in checks for index in check.part_indices}
    total_weight = sum(group.weight for group in spec.groups)
    groups = [
        CaseGroup(
            name=group.name,
            description=group.description,
            points=spec.points * group.weight / total_weight,
            expected_exception=group.raises or "",
        )
        for group in spec.groups
    ]
    exercise_type = VariableExercise if spec.data else CodeExercise
    return exercise_type(
        **get_common_fields(exercise_file),
        parameters=get_parameter_names(spec),
        call_spec=_compile_call_spec(spec, list(context.supplied_files)),
        parts=compile_parts(exercise_file.file, spec, part_specs, checked_indices),
        tolerance=spec.tolerance,
        groups=groups,
        seconds=files.get_limit("seconds", spec.limits),
        partial_credit=files.get_partial_credit(spec.credit),
        is_help_enabled=files.spec.help,
        starter=_compile_starter(exercise_file),
        comparisons=comparisons,
        hints=compile_expressions(spec.hints, part_names),
        checks=checks,
        rules=spec.rules,
    )


def _compile_call_spec(spec: FunctionSpec, supplied_filenames: list[str]) -> CallSpec:
    """Return how to call an answer to `spec`. `forbid` exempts the `supplied_filenames`."""
    parameters = get_parameter_names(spec)
    signature = get_signature(spec)
    mutable_arguments = parameters if spec.mutable_arguments is True else spec.mutable_arguments
    supplied_modules = [name for name in supplied_filenames if name.endswith(".py")]
    return CallSpec(
        positional=parameters if spec.data else signature.positional,
        keywords=signature.keywords,
        steps=[expand_step(step.expression) for step in spec.steps],
        observed_arguments=list(spec.changes),
        mutable_arguments=[*(mutable_arguments or []), *spec.changes],
        monitored_failure_kinds=[
            kind.value for rule in spec.rules for kind in rule.forbidden_failure_kinds
        ],
        is_plot=isinstance(spec.returns, Returned) and spec.returns.type is not None,
        forbidden=spec.forbid,
        allowed=spec.allow,
        supplied_modules=supplied_modules if spec.forbid else [],
        rng_arguments=[
            name for name in parameters if spec.inputs[name].type is InputType.GENERATOR
        ],
    )


def _compile_starter(exercise_file: ExerciseFile[FunctionSpec]) -> str:
    """Return the dedented `starter` of `exercise_file`. Raise SpecError if it does not parse."""
    source = textwrap.dedent(exercise_file.spec.starter).strip()
    try:
        ast.parse(source)
    except (SyntaxError, ValueError) as error:
        message = f"The starter code is not Python: {error}. Use `...` for what is to be filled in."
        raise exercise_file.file.create_error(("starter",), message) from None
    return source
