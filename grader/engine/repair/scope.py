"""The names and constants that an edit inside one function may use."""

import ast
import builtins
from collections.abc import Collection
from heapq import nsmallest
from typing import NamedTuple

from grader.engine.name_analysis import find_declared_names, find_variables
from grader.engine.repair.node_roles import is_inside_print
from grader.engine.repair.units import CodeUnit, list_nodes

_MAX_NAME_COUNT = 12
_MAX_SPELLING_COUNT = 100
_MAX_STRING_COUNT = 8


class ExerciseTraits(NamedTuple):
    """The facts about an exercise that determine which edits are generated."""

    is_numeric: bool  # it is about arrays or real numbers, and not plain Python
    labels: list[str]  # the strings that an answer may return
    attributes: list[str]  # those that the exercise reads from an instance


class Scope(NamedTuple):
    """What the mutations of one function or statement in `unit` can substitute."""

    unit: CodeUnit
    is_numeric: bool
    attributes: list[str]
    parameters: list[str]
    variables: list[str]  # including the parameters and the assigned attributes
    subscripted_variables: list[str]  # those that are indexed somewhere
    index_lists: list[str]  # those that are part of an index, and are not loop counters
    unused_variables: list[str]  # never read but to be printed, which is often the fault itself
    known_names: Collection[str]  # those of the function and its file
    spellings: list[str]  # the known names that a misspelled one is compared with
    strings: list[str]  # the exercise's labels, and the function's string constants

    def is_undefined(self, name: str) -> bool:
        """Return whether `name` is neither bound in the function or its file, nor a builtin."""
        return name not in self.known_names and not hasattr(builtins, name)


def build_scope(
    unit: CodeUnit, root: ast.AST, traits: ExerciseTraits, global_names: Collection[str]
) -> Scope:
    """Return the scope of `root`, a statement of `unit` in a file that defines `global_names`."""
    nodes = list_nodes(root)
    arguments = root.args.args if isinstance(root, ast.FunctionDef) else []
    parameters = [argument.arg for argument in arguments if argument.arg != "self"]
    local_names = find_variables(nodes)
    attributes = _find_assigned_attributes(unit) if "self" in local_names else []
    variables = [name for name in local_names if name not in ("self", "_")]
    read_names, known_names = set[str](), {*global_names, *local_names}
    strings = list(traits.labels)
    subscripted_names, index_names = set[str](), _find_index_lists(nodes)
    for node in nodes:
        match node:
            case ast.Subscript(ast.Name(name)):
                subscripted_names.add(name)
            case ast.Name(name, ast.Load()) if not is_inside_print(node, unit):
                read_names.add(name)
            case ast.Constant(str(string)):
                strings.append(string)
            case _:
                known_names.update(find_declared_names(node))
    return Scope(
        unit=unit,
        is_numeric=traits.is_numeric,
        attributes=traits.attributes,
        parameters=parameters[:_MAX_NAME_COUNT],
        variables=(variables + attributes)[:_MAX_NAME_COUNT],
        subscripted_variables=[name for name in variables if name in subscripted_names][
            :_MAX_NAME_COUNT
        ],
        index_lists=[name for name in variables[:_MAX_NAME_COUNT] if name in index_names],
        unused_variables=[name for name in variables if name not in read_names][:_MAX_NAME_COUNT],
        known_names=known_names,
        spellings=nsmallest(_MAX_SPELLING_COUNT, known_names),
        strings=list(dict.fromkeys(strings))[:_MAX_STRING_COUNT],
    )


def _find_index_lists(nodes: list[ast.AST]) -> set[str]:
    """Return the names within the subscripts among `nodes`, except the targets of `for`."""
    indices = [node.slice for node in nodes if isinstance(node, ast.Subscript)]
    targets = [node.target for node in nodes if isinstance(node, ast.For | ast.comprehension)]
    index_names, target_names = (
        {getattr(node, "id", "") for root in roots for node in ast.walk(root)}
        for roots in (indices, targets)
    )
    return index_names - target_names


def _find_assigned_attributes(unit: CodeUnit) -> list[str]:
    """Return the source of each distinct attribute assigned in `unit`, such as `self.weights`."""
    nodes = (node for node in unit.parents if isinstance(node, ast.Attribute))
    sources = (unit.get_source(node) for node in nodes if isinstance(node.ctx, ast.Store))
    return list(dict.fromkeys(sources))
