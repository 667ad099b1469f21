"""Compile the parts of an exercise's answer, and the expressions that judge them."""

from typing import NamedTuple

from grader.course.signature import find_expression_names, get_step_name
from grader.course.specs import ExpressionSpec, FunctionSpec, Output, Returned
from grader.model.exercises import AnswerPart, Expression, PartSource
from grader.util.yaml_file import KeyPath, YamlFile

_DEFAULT_PART_NAME = "answer"


class PartSpec(NamedTuple):
    """One part of an answer, with the `output` that the spec gives for it at `key_path`."""

    name: str
    source: PartSource
    output: Output
    key_path: KeyPath


def list_part_specs(spec: FunctionSpec) -> list[PartSpec]:
    """Return the parts of an answer to `spec`: steps, returned values, then mutated arguments."""
    parts: list[PartSpec] = []
    for index, step in enumerate(spec.steps):
        name = step.name or get_step_name(step.expression)
        if not step.name and name in [part.name for part in parts]:
            name = f"{name}_{index + 1}"
        parts.append(PartSpec(name, PartSource.STEP, step, ("steps", index)))
    if spec.returns or not (spec.steps or spec.changes):
        parts += _list_returned_parts(spec.returns or Returned())
    for name, output in spec.changes.items():
        parts.append(PartSpec(name, PartSource.ARGUMENT, output, ("changes", name)))
    return parts


def _list_returned_parts(returns: Returned | list[Output]) -> list[PartSpec]:
    """Return a part for each tuple item or dict key in `returns`, or one for the whole value."""
    if isinstance(returns, list):
        return [
            PartSpec(output.name or _DEFAULT_PART_NAME, PartSource.ITEM, output, ("returns",))
            for output in returns
        ]
    if returns.keys:
        return [
            PartSpec(key, PartSource.KEY, output, ("returns", "keys", key))
            for key, output in returns.keys.items()
        ]
    name = returns.name or _DEFAULT_PART_NAME
    return [PartSpec(name, PartSource.RETURNED, returns, ("returns",))]


def compile_expressions(specs: list[ExpressionSpec], part_names: list[str]) -> list[Expression]:
    """Return an expression for each of `specs`, with the indices of the `part_names` it uses."""
    expressions = []
    for spec in specs:
        used_names = find_expression_names(spec.value)
        part_indices = [index for index, name in enumerate(part_names) if name in used_names]
        expressions.append(Expression(spec.value, " ".join(spec.message.split()), part_indices))
    return expressions


def compile_parts(
    file: YamlFile, spec: FunctionSpec, part_specs: list[PartSpec], checked_indices: set[int]
) -> list[AnswerPart]:
    """Compile `part_specs`, of which a comparison or a check judges those at `checked_indices`.

    Raise SpecError if two parts share a name, or if nothing would judge one.
    """
    is_weighted = len(part_specs) > 1 and any(part.output.weight for part in part_specs)
    weights = [part.output.weight or 1 for part in part_specs]
    parts: list[AnswerPart] = []
    for index, (name, source, output, key_path) in enumerate(part_specs):
        is_checked = index in checked_indices
        if name in [part.name for part in parts]:
            message = f"Give each part of the answer a `name` of its own: two are `{name}`."
            raise file.create_error(key_path, message)
        if spec.compare and not is_checked:
            message = f"No `compare` mentions `{name}`, so any value would pass. Add one that does."
            raise file.create_error(("compare",), message)
        if isinstance(output, Returned) and output.type and not is_checked:
            message = "A plot is judged by a @check that takes `answer`. Write one."
            raise file.create_error(key_path, message)
        parts.append(
            AnswerPart(
                name=name,
                source=source,
                labels=output.labels,
                points_fraction=weights[index] / sum(weights) if is_weighted else 0.0,
                is_unique=not is_checked,
                has_shape=output.shape is not None,
            )
        )
    return parts
