"""A student's top-level statement in normalized form, and edits to it as splices of its text."""

import ast
from collections.abc import Iterator
from enum import IntEnum
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from grader.engine.submission.outline import parse_source

_ATOMS = (ast.Name, ast.Attribute, ast.Call, ast.Subscript, ast.List, ast.ListComp, ast.Dict)
_UNEVALUATED_FIELDS = ("annotation", "returns", "type_params")


class Rank(IntEnum):
    """How likely an edit is to undo the real fault and not just compensate for it. Lowest first."""

    CERTAIN = 0  # the code cannot be intended as written
    COMMON = 1
    PLAUSIBLE = 2
    ADDITIVE = 3  # supplies something that the student did not write
    REMOTE = 4


Replacements = Iterator[tuple[Rank, str]]  # source texts to substitute for one node


class Mutation(NamedTuple):
    """`text` replaces everything from the start of `first_node` to the end of `last_node`."""

    rank: Rank
    text: str
    first_node: ast.AST
    last_node: ast.AST
    faulty_node: ast.AST  # where the feedback points if this is the repair
    repeated_nodes: tuple[ast.AST, ...] = ()  # the other occurrences of the same fault


class Edit(NamedTuple):
    """`text` replaces the characters from `start` to `end` of the unit at `unit_index`."""

    rank: Rank
    unit_index: int
    start: int
    end: int
    text: str
    # For each fault, its node's index in `walk_with_parents`, which does not depend on formatting.
    fault_indices: tuple[int, ...]
    repeat_indices: tuple[int, ...] = ()  # the same for the other occurrences of those faults
    preamble: str = ""  # source that runs before the edited unit


EMPTY_EDIT = Edit(Rank.CERTAIN, 0, 0, 0, "", ())  # the control: the student's code unchanged


class CodeUnit:
    """The top-level statement `original` of `file`, with `text` as its unparsed source.

    The constructor removes the docstrings from `original` in place. Methods take nodes of `tree`.
    """

    def __init__(self, file: str, original: ast.stmt) -> None:
        for node in ast.walk(original):
            if not isinstance(node, ast.FunctionDef | ast.ClassDef):
                continue
            if ast.get_docstring(node, clean=False) is not None:
                node.body = node.body[1:] or [ast.copy_location(ast.Pass(), node.body[0])]
        self.file = file
        self.original = original
        self.text = ast.unparse(original)

    @property
    def is_definition(self) -> bool:
        return isinstance(self.original, ast.FunctionDef | ast.ClassDef)

    @cached_property
    def tree(self) -> ast.stmt:
        """The statement parsed from `text`, so that its positions refer to `text`."""
        return parse_source(self.text).body[0]

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        """The parent of each node of `tree`, in the order of `walk_with_parents`."""
        return dict(walk_with_parents(self.tree))

    @cached_property
    def nodes(self) -> list[ast.AST]:
        """The nodes of `tree`, which the `fault_indices` of an edit refer to."""
        return list(self.parents)

    def get_statement(self, node: ast.AST) -> ast.stmt:
        """Return the innermost statement that is or contains `node`."""
        while not isinstance(node, ast.stmt):
            node = self.parents[node]
        return node

    def merge_edits(self, first: Edit, second: Edit) -> Edit | None:
        """Return `first` and `second` as one edit, or None if they cannot both be applied.

        One may lie inside the other, if the outer one retains the text that the inner one changes.
        """
        left, right = sorted((first, second), key=lambda edit: (edit.start, edit.end))
        if left.end <= right.start:
            text = left.text + self.text[left.end : right.start] + right.text
            merged: Edit | None = left._replace(end=right.end, text=text)
        else:
            merged = self._nest_edit(first, second) or self._nest_edit(second, first)
        return merged and merged._replace(
            rank=max(first.rank, second.rank),
            fault_indices=first.fault_indices + second.fault_indices,
            repeat_indices=first.repeat_indices + second.repeat_indices,
        )

    def _nest_edit(self, inner: Edit, outer: Edit) -> Edit | None:
        """Return `outer` with `inner` applied to the text that it retains, or None."""
        if not outer.start <= inner.start <= inner.end <= outer.end:
            return None
        enclosing_nodes = [
            (start - end, start, end, isinstance(node, ast.expr))
            for node, (start, end) in self._spans.items()
            if outer.start <= start <= inner.start and inner.end <= end <= outer.end
        ]
        for _, start, end, is_expression in sorted(enclosing_nodes):  # the largest first
            retained = self.text[start:end]
            if outer.text.count(retained) == 1:
                edited = self.text[start : inner.start] + inner.text + self.text[inner.end : end]
                if is_expression and (start, end) == (inner.start, inner.end):
                    edited = f"({edited})"
                return outer._replace(text=outer.text.replace(retained, edited))
        return None

    def get_span(self, node: ast.AST) -> tuple[int, int]:
        """Return the start and end offsets of `node` in `text`."""
        return self._spans[node]

    def get_source(self, node: ast.AST) -> str:
        """Return the source text of `node`."""
        start, end = self._spans[node]
        return self.text[start:end]

    def replace_descendant(self, node: ast.AST, descendant: ast.AST, text: str) -> str:
        """Return the source text of `node`, with `text` in place of its `descendant`."""
        start, end = self._spans[node]
        descendant_start, descendant_end = self._spans[descendant]
        return self.text[start:descendant_start] + text + self.text[descendant_end:end]

    def get_operand(self, node: ast.AST) -> str:
        """Return the source text of `node`, in parentheses unless it needs none in any context."""
        source = self.get_source(node)
        return source if isinstance(node, _ATOMS) else f"({source})"

    @cached_property
    def _spans(self) -> dict[ast.AST, tuple[int, int]]:
        lines = self.text.split("\n")
        line_offsets = [0, *accumulate(len(line) + 1 for line in lines)]

        def compute_offset(line_number: int, byte_column: int) -> int:
            line = lines[line_number - 1]
            column = byte_column if line.isascii() else len(line.encode()[:byte_column].decode())
            return line_offsets[line_number - 1] + column

        return {
            node: (
                compute_offset(node.lineno, node.col_offset),
                compute_offset(node.end_lineno or 0, node.end_col_offset or 0),
            )
            for node in self.parents
            if isinstance(node, ast.expr | ast.stmt | ast.keyword)
        }


def walk_with_parents(root: ast.AST) -> Iterator[tuple[ast.AST, ast.AST]]:
    """Yield each editable node of `root` with its parent, depth first. `root` is its own parent."""
    stack = [(root, root)]
    while stack:
        node, parent = stack.pop()
        yield node, parent
        stack += [(child, node) for child in reversed(_list_editable_children(node))]


def list_nodes(root: ast.AST) -> list[ast.AST]:
    """Return the editable nodes of `root`, in the order of `walk_with_parents`."""
    return [node for node, _ in walk_with_parents(root)]


def _list_editable_children(node: ast.AST) -> list[ast.AST]:
    """Return the children of `node`, except annotations, operators and the parts of f-strings."""
    if isinstance(node, ast.JoinedStr):
        return []
    children = []
    for field, value in ast.iter_fields(node):
        if field in _UNEVALUATED_FIELDS:
            continue
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and (child._fields or isinstance(child, ast.stmt)):
                children.append(child)
    return children
