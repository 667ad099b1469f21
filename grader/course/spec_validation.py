"""Validate the constraints on an exercise spec that its types cannot express.

Every `check_` function raises SpecError, located at the offending line of `file`.
"""

import keyword
from collections.abc import Collection, Sequence

from grader.course.signature import Signature, expand_step, find_expression_names, parse_signature
from grader.course.specs import (
    USE_DEFAULT,
    CaseOverride,
    CourseSpec,
    DataLayout,
    ExerciseSpec,
    FreeTextSpec,
    FunctionSpec,
    Input,
    InputType,
    Returned,
    Structure,
    SuiteSpec,
    sum_rubric_points,
)
from grader.engine.harness.forbidden_calls.targets import find_invalid_names
from grader.model.calls import find_exception_class
from grader.util.yaml_file import KeyPath, YamlFile, suggest_choice

_RESERVED_NAMES = ("np", "curve", "display", "selfcheck", "self")
_MAX_CASE_COUNT = 100  # of one hidden entry


def is_usable_name(name: str) -> bool:
    """Return whether `name` is an ASCII identifier that is neither a keyword nor reserved."""
    is_identifier = name.isidentifier() and name.isascii() and not keyword.iskeyword(name)
    return is_identifier and name not in _RESERVED_NAMES


def get_signature(spec: FunctionSpec) -> Signature:
    """Return the parsed signature of `spec`, which must already be validated."""
    signature = parse_signature(spec.signature)
    assert signature
    return signature


def get_parameter_names(spec: FunctionSpec) -> list[str]:
    """Return the inputs of `spec` that student code receives: by the call, a step or a file."""
    indirect_names = []
    for step in spec.steps:
        indirect_names += find_expression_names(expand_step(step.expression))
    for layout in spec.data.values():
        indirect_names += _list_layout_inputs(layout)
    indirect_inputs = [name for name in indirect_names if name in spec.inputs]
    return list(dict.fromkeys(get_signature(spec).parameters + indirect_inputs))


def check_known_names(
    file: YamlFile, key_path: KeyPath, names: Sequence[str], known_names: Collection[str], noun: str
) -> None:
    """Check that `names`, the list at `key_path`, are distinct and all in `known_names`.

    `noun`, such as "input", says in the error message what the names refer to.
    """
    for index, name in enumerate(names):
        if name not in known_names:
            advice = f"There is no {noun} yet: add it."
            if known_names:
                advice = suggest_choice(name, known_names)
            raise file.create_error((*key_path, index), f"Unknown {noun} `{name}`. {advice}")
        if name in names[:index]:
            raise file.create_error((*key_path, index), f"`{name}` is listed twice. Remove one.")


def check_exercise_spec(file: YamlFile, spec: ExerciseSpec, course: CourseSpec) -> None:
    """Check `spec`, of any exercise type, and its references to `course`."""
    tags = spec.tags
    check_known_names(file, ("tags", "outcomes"), tags.outcomes, course.outcomes, "outcome")
    check_known_names(
        file, ("tags", "competencies"), tags.competencies, course.competencies, "competency"
    )
    if isinstance(spec, FreeTextSpec):
        _check_rubric(file, spec)
    if isinstance(spec, FunctionSpec):
        _check_function_spec(file, spec, course.packages)
    if isinstance(spec, SuiteSpec):
        _check_forbidden_names(file, spec, course.packages)


def _check_rubric(file: YamlFile, spec: FreeTextSpec) -> None:
    """Check that the rubric of `spec` can give all of its points."""
    rubric_points = sum_rubric_points(spec)
    if rubric_points < spec.points:
        raise file.create_error(
            ("rubric",),
            f"This rubric can give only {rubric_points:g} of the {spec.points:g} points. "
            "Change either.",
        )


def _check_function_spec(file: YamlFile, spec: FunctionSpec, packages: list[str]) -> None:
    """Check `spec`, and add to its inputs each parameter that has only a default.

    `forbid` and `allow` may name the course's `packages`.
    """
    signature = _check_signature(file, spec)
    for parameter in signature.defaults:
        spec.inputs.setdefault(parameter, Input())
    check_known_names(file, ("signature",), signature.parameters, spec.inputs, "input")
    _check_inputs_and_sizes(file, spec)
    _check_answer_format(file, spec)
    _check_groups(file, spec)
    _check_forbidden_names(file, spec, packages)


def _check_forbidden_names(
    file: YamlFile, spec: FunctionSpec | SuiteSpec, packages: list[str]
) -> None:
    """Check that `forbid` and `allow` in `spec` name functions of numpy, Python or `packages`."""
    if spec.forbid or spec.allow:
        for key, index, message in find_invalid_names(spec.forbid, spec.allow, packages):
            raise file.create_error((key, index), message)


def _check_signature(file: YamlFile, spec: FunctionSpec) -> Signature:
    """Check the signature of `spec` against the file name and `data`, and return it parsed."""
    signature = parse_signature(spec.signature)
    exercise_id = file.path.stem
    if not signature or signature.name != exercise_id:
        raise file.create_error(
            ("signature",),
            f"This signature does not fit: `{spec.signature}`. Write it as "
            f"`{exercise_id}(x, tol=1e-8)`: the file's name, then plain parameters.",
        )
    is_function = "(" in spec.signature
    if is_function == bool(spec.data):
        raise file.create_error(
            ("signature",),
            f"A variable has `data` and the signature `{exercise_id}`; a function has no `data`.",
        )
    return signature


def _check_inputs_and_sizes(file: YamlFile, spec: FunctionSpec) -> None:
    """Check the names of the inputs and sizes of `spec`, and each input's description."""
    for key, names in (("inputs", spec.inputs), ("sizes", spec.sizes)):
        for name in names:
            if not is_usable_name(name) or (name in spec.inputs and name in spec.sizes):
                message = f"The name `{name}` is taken or invalid. Choose another."
                raise file.create_error((key, name), message)
    for name, input_spec in spec.inputs.items():
        _check_input(file, ("inputs", name), input_spec)
        if name == "rng" and input_spec.type is not InputType.GENERATOR:
            message = "Only an input of `type: generator` may be `rng`."
            raise file.create_error(("inputs", name), message)


def _check_input(file: YamlFile, key_path: KeyPath, input_spec: Input) -> None:
    """Check the `shape` and `range` of `input_spec`, which is at `key_path`."""
    if len({isinstance(size, list) for size in input_spec.shape or ()}) > 1:
        message = "Give one shape, such as [m, n], or a list of shapes, such as [[n], [m, n]]."
        raise file.create_error((*key_path, "shape"), message)
    ignores_range = (
        input_spec.value is not None or input_spec.structure is Structure.ZERO or input_spec.choices
    )
    if input_spec.range and ignores_range:
        message = "This input is made in another way, so its `range` would be ignored. Remove it."
        raise file.create_error((*key_path, "range"), message)


def _check_answer_format(file: YamlFile, spec: FunctionSpec) -> None:
    """Check the `may_change`, `changes`, `steps`, `data` and `returns` of `spec`."""
    parameters = get_parameter_names(spec)
    if isinstance(spec.mutable_arguments, list):
        check_known_names(file, ("may_change",), spec.mutable_arguments, parameters, "parameter")
    check_known_names(file, ("changes",), list(spec.changes), parameters, "parameter")
    _check_steps(file, spec)
    for filename, layout in spec.data.items():
        is_identifier = filename.replace(".", "_").replace("-", "_").isidentifier()
        if filename.startswith(".") or not is_identifier:
            message = f"Give a plain file name, such as data.csv, not `{filename}`."
            raise file.create_error(("data", filename), message)
        input_names = _list_layout_inputs(layout)
        check_known_names(file, ("data", filename), input_names, spec.inputs, "input")
    returns = spec.returns
    if isinstance(returns, Returned):
        formats = [returns.shape is not None, returns.labels, returns.keys, returns.type]
        if sum(map(bool, formats)) > 1:
            message = "Give only one of `shape`, `labels`, `keys` and `type`."
            raise file.create_error(("returns",), message)


def _check_steps(file: YamlFile, spec: FunctionSpec) -> None:
    """Check that each step of `spec` uses `self`, and that `returns` and `data` are absent."""
    if spec.steps and (spec.returns or spec.data):
        raise file.create_error(("steps",), "A class has `steps` in place of `returns` and `data`.")
    for index, step in enumerate(spec.steps):
        if "self" not in find_expression_names(expand_step(step.expression)):
            raise file.create_error(
                ("steps", index, "do"),
                "Write a step as `fit(X, y)`, `coef_`, or an expression of `self`, "
                f"not `{step.expression}`.",
            )


def _check_groups(file: YamlFile, spec: FunctionSpec) -> None:
    """Check the name, `raises`, practice cases and hidden entries of each group of `spec`."""
    hidden_keys = [*spec.inputs, *spec.sizes, "count"]
    for group_index, group in enumerate(spec.groups):
        group_path = ("groups", group_index)
        if group.name in [earlier.name for earlier in spec.groups[:group_index]]:
            message = f"There is already a group `{group.name}`. Rename one."
            raise file.create_error(group_path, message)
        if group.raises and (group_index == 0 or not find_exception_class(group.raises)):
            raise file.create_error(
                (*group_path, "raises"),
                "`raises` names a built-in exception or LinAlgError, in a group after the first. "
                f"This is `{group.raises}`, in group {group_index + 1}.",
            )
        for index, case in enumerate(group.practice):
            case_path = (*group_path, "practice", index)
            check_known_names(file, case_path, list(case), spec.inputs, "input")
        for index, entry in enumerate(group.hidden or []):
            entry_path = (*group_path, "hidden", index)
            check_known_names(file, entry_path, list(entry), hidden_keys, "key")
            for name, override in entry.items():
                if isinstance(override, Input):
                    _check_input(file, (*entry_path, name), override)
                if problem := _describe_invalid_override(spec, name, override):
                    raise file.create_error((*entry_path, name), problem)


def _describe_invalid_override(spec: FunctionSpec, name: str, override: CaseOverride) -> str | None:
    """Return why `name: override` is invalid in a hidden entry of `spec`, or None if valid."""
    is_input = name in spec.inputs
    if name == "count" and not (is_input and isinstance(override, Input)):
        if type(override) is int and 1 <= override <= _MAX_CASE_COUNT:
            return None
        return f"Make `count` a whole number from 1 to {_MAX_CASE_COUNT}."
    if name in spec.sizes and isinstance(override, Input | float | bool):
        return f"Write `{name}` as 3 or [2, 5]."
    if override == USE_DEFAULT:
        has_default = name in get_signature(spec).defaults
        return None if has_default else f"`{name}` has no default in the signature."
    if is_input and isinstance(override, list | str):
        return f"Write `{name}` in a form such as 1, {{value: [1, 2]}} or {{range: [0, 1]}}."
    return None


def _list_layout_inputs(layout: DataLayout) -> list[str]:
    """Return the names of the inputs that a data file with `layout` contains."""
    return [layout] if isinstance(layout, str) else layout
