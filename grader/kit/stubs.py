"""Generate the stub that a student fills in for a code exercise."""

import ast
from collections.abc import Iterable

from grader.course.spec_validation import get_signature
from grader.course.specs import FunctionSpec
from grader.kit.value_types import collect_arguments, collect_reference_values, infer_type
from grader.model.exercises import CodeExercise, PartSource

_PLACEHOLDER_STATEMENT = "raise NotImplementedError"


def build_stub(exercise: CodeExercise, spec: FunctionSpec) -> tuple[str, str]:
    """Return the `def` or `class` line of `exercise`, and the body that the student replaces.

    The line has the signature in `spec`. It is empty if the answer is a variable.
    """
    if exercise.is_variable:
        return "", f"{exercise.starter}\n{exercise.id} = None".strip()
    parameters = _format_parameters(exercise, spec)
    steps = exercise.call_spec.steps
    if not spec.steps:
        return_annotation = _format_return_annotation(exercise)
    elif exercise.id[0].islower() and all(step.startswith("self(") for step in steps):
        return_annotation = "Callable"  # a function that returns a closure
    else:
        body = exercise.starter or _format_methods(parameters, steps)
        return f"class {exercise.id}:", f"\n{body}"
    header = f"def {exercise.id}({', '.join(parameters)}) -> {return_annotation}:"
    return header, f"{exercise.starter}\n{_PLACEHOLDER_STATEMENT}".strip()


def _format_parameters(exercise: CodeExercise, spec: FunctionSpec) -> list[str]:
    """Return the parameters of the signature in `spec`, annotated from the cases of `exercise`."""
    signature = get_signature(spec)
    parameters = []
    for name in signature.parameters:
        if signature.keyword_only[:1] == [name]:
            parameters.append("*")
        annotation = infer_type(collect_arguments(exercise, name)).annotation
        default = f" = {signature.defaults[name]!r}" if name in signature.defaults else ""
        parameters.append(f"{name}: {annotation}{default}")
    return parameters


def _format_return_annotation(exercise: CodeExercise) -> str:
    """Return the annotation of the value that the function of `exercise` returns."""
    if exercise.call_spec.is_plot:
        return '"matplotlib.axes.Axes"'
    if exercise.parts[0].source is PartSource.KEY:
        return "dict"
    annotations = [
        infer_type(values).annotation
        for part, values in zip(exercise.parts, collect_reference_values(exercise), strict=True)
        if part.source is not PartSource.ARGUMENT
    ]
    if len(annotations) > 1:
        return f"tuple[{', '.join(annotations)}]"
    return annotations[0] if annotations else "None"


def _format_methods(constructor_parameters: list[str], steps: Iterable[str]) -> str:
    """Return stubs for `__init__`, with `constructor_parameters`, and each method `steps` call."""
    parameters_by_method = {"__init__": constructor_parameters}
    for step in steps:
        for node in ast.walk(ast.parse(step)):
            if method := _match_method_call(node):
                parameters_by_method.setdefault(*method)
    return "\n\n".join(
        f"def {name}({', '.join(['self', *parameters])}):\n    {_PLACEHOLDER_STATEMENT}"
        for name, parameters in parameters_by_method.items()
    )


def _match_method_call(node: ast.AST) -> tuple[str, list[str]] | None:
    """Return the name and parameters of the method of `self` that `node` calls, or None."""
    match node:
        case ast.Call(ast.Attribute(ast.Name("self"), name)):
            return name, _derive_parameter_names(node)
        case ast.Call(ast.Name("self")):
            return "__call__", _derive_parameter_names(node)
        case ast.Call(ast.Name("len" | "str" | "repr" | "abs" as name), [ast.Name("self")]):
            return f"__{name}__", []
        case ast.Subscript(ast.Name("self")):
            return "__getitem__", ["index"]
        case ast.Compare(_, [ast.In() | ast.NotIn()], [ast.Name("self")]):
            return "__contains__", ["item"]
    return None


def _derive_parameter_names(call: ast.Call) -> list[str]:
    """Return a parameter for each argument of `call`, named after the argument if possible."""
    names = [
        argument.id if isinstance(argument, ast.Name) else f"value{position}"
        for position, argument in enumerate(call.args, 1)
    ]
    return names + [f"{keyword.arg}=None" for keyword in call.keywords]
