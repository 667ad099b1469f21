"""Generate mutants of a reference: single edits, nearly all of which make it incorrect."""

import ast
from collections.abc import Callable, Iterator
from copy import copy, deepcopy
from typing import Any, NamedTuple

from grader.course.compile.solutions import Solution
from grader.course.solution_parser import parse_stripped_statements

_OPERATOR_REPLACEMENTS: dict[type, Any] = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Div,
    ast.Div: ast.Mult,
    ast.MatMult: ast.Mult,
    ast.Pow: ast.Mult,
}
_COMPARISON_REPLACEMENTS: dict[type, Any] = {
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
}
_ATTRIBUTE_REPLACEMENTS = {
    "max": "min",
    "min": "max",
    "sum": "mean",
    "mean": "sum",
    "outer": "dot",
    "eigh": "eig",
    "tanh": "tan",
    "sin": "cos",
    "cos": "sin",
    "log": "log10",
    "ones": "zeros",
    "zeros": "ones",
}


class Mutant(NamedTuple):
    """The reference with one edit, which `description` locates and quotes."""

    description: str
    function: Callable[..., Any]
    requires_square_matrix: bool  # it raises on a matrix of any other shape


def generate_mutants(solution: Solution) -> Iterator[Mutant]:
    """Yield the mutants of the reference in `solution`, each in a copy of its namespace."""
    name = solution.path.stem
    for definition in parse_stripped_statements(solution.source):
        if not isinstance(definition, ast.FunctionDef | ast.ClassDef) or definition.name != name:
            continue
        for node in ast.walk(definition):
            square_replacement = _replace_with_square_solver(node)
            replacements = [square_replacement] if square_replacement else _mutate_node(node)
            for replacement in replacements:
                old_source = ast.unparse(node)
                new_source = ast.unparse(replacement)
                if new_source == old_source:
                    continue
                # deepcopy takes an object's copy from its memo, which substitutes `replacement`.
                mutated_definition = deepcopy(definition, {id(node): replacement})
                namespace = dict(solution.namespace)
                exec(ast.unparse(mutated_definition), namespace)
                line = getattr(node, "lineno", definition.lineno)
                description = f"`{new_source}` for `{old_source}` on line {line}"
                yield Mutant(description, namespace[name], square_replacement is not None)


def _replace_with_square_solver(node: ast.AST) -> ast.AST | None:
    """Return `inv` if `node` is `pinv`, `solve(A, b)` if it is `lstsq(A, b)[0]`, and else None."""
    match node:
        case ast.Attribute(attr="pinv"):
            return _copy_node(node, attr="inv")
        case ast.Subscript(ast.Call(ast.Attribute(module, "lstsq"), arguments)):
            return ast.Call(ast.Attribute(module, "solve", ast.Load()), arguments[:2], [])
    return None


def _mutate_node(node: ast.AST) -> Iterator[ast.AST]:
    """Yield replacements for `node` that change an operator, operand, constant or attribute."""
    match node:
        case ast.BinOp(left, operator, right) if type(operator) in _OPERATOR_REPLACEMENTS:
            yield _copy_node(node, op=_OPERATOR_REPLACEMENTS[type(operator)]())
            if isinstance(operator, ast.Sub | ast.Add):
                yield left
                yield right
        case ast.AugAssign(op=operator) if type(operator) in _OPERATOR_REPLACEMENTS:
            yield _copy_node(node, op=_OPERATOR_REPLACEMENTS[type(operator)]())
        case ast.Compare(ops=comparisons):
            for index, comparison in enumerate(comparisons):
                if replacement_type := _COMPARISON_REPLACEMENTS.get(type(comparison)):
                    new_comparisons = list(comparisons)
                    new_comparisons[index] = replacement_type()
                    yield _copy_node(node, ops=new_comparisons)
        case ast.UnaryOp(ast.USub(), operand) | ast.Attribute(operand, "T"):
            yield operand
        case ast.Constant(int(number) | float(number)) if not isinstance(number, bool):
            yield ast.Constant(number + 1)
        case ast.Attribute(attr=name) if name in _ATTRIBUTE_REPLACEMENTS:
            yield _copy_node(node, attr=_ATTRIBUTE_REPLACEMENTS[name])
        case ast.Call(args=[first, second]):
            yield _copy_node(node, args=[second, first])


def _copy_node(node: ast.AST, **fields: Any) -> ast.AST:
    """Return a shallow copy of `node` with `fields` replaced."""
    new_node = copy(node)
    for name, value in fields.items():
        setattr(new_node, name, value)
    return new_node
