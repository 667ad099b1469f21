"""The syntax tree of a typed formula, and the limits on its size."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum

MAX_TEXT_LENGTH = 4000
MAX_NODE_COUNT = 4000  # in all entries of one answer
MAX_OPERATION_COUNT = 500  # in all entries of one answer, apart from negations
MAX_TREE_DEPTH = 100
TOO_LARGE_MESSAGE = "This is too long or too deeply nested to read. Simplify it."
IMAGINARY_UNITS = ("i", "j")


class NotationError(Exception):
    """Typed mathematics is unreadable or ambiguous. The message is for the person who typed it."""


class NodeKind(Enum):
    """The value of an operator is its spelling."""

    NUMBER = "number"  # typed digits, with no sign
    FLOAT = "float"  # a Python number, with no sign
    CONSTANT = "constant"
    VARIABLE = "variable"
    CALL = "call"
    NEGATE = "negate"
    ADD = "+"
    SUBTRACT = "-"
    MULTIPLY = "*"
    DIVIDE = "/"
    POWER = "^"


@dataclass(frozen=True)
class Node:
    """One scalar expression. `text` holds the digits of a literal, or a name.

    The constructor raises NotationError if the tree exceeds `MAX_TREE_DEPTH` or `MAX_NODE_COUNT`.
    """

    kind: NodeKind
    text: str = ""
    operands: tuple["Node", ...] = ()
    node_count: int = field(default=1, init=False, compare=False)
    depth: int = field(default=1, init=False, compare=False)

    def __post_init__(self) -> None:
        if self.operands:
            object.__setattr__(self, "node_count", 1 + sum(n.node_count for n in self.operands))
            object.__setattr__(self, "depth", 1 + max(n.depth for n in self.operands))
            if self.depth > MAX_TREE_DEPTH or self.node_count > MAX_NODE_COUNT:
                raise NotationError(TOO_LARGE_MESSAGE)

    @property
    def is_literal(self) -> bool:
        return self.kind in (NodeKind.NUMBER, NodeKind.FLOAT)

    @property
    def is_constant(self) -> bool:
        return all(node.kind is not NodeKind.VARIABLE for node in self.iter_nodes())

    @property
    def significant_digit_count(self) -> int:
        """The significant digits of a literal with a fractional part; 0 for any other node."""
        if not self.is_literal or float(self.text).is_integer():
            return 0
        return len(self.text.partition("e")[0].replace(".", "").strip("0"))

    def iter_nodes(self) -> Iterator["Node"]:
        """Yield this node and all of its descendants."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending += node.operands

    def strip_sign(self) -> "Node":
        """Return the operand of a negation, or else this node."""
        return self.operands[0] if self.kind is NodeKind.NEGATE else self


def create_operation(kind: NodeKind, *operands: Node) -> Node:
    return Node(kind, "", operands)


def create_call(function_name: str, *arguments: Node) -> Node:
    return Node(NodeKind.CALL, function_name, arguments)


def create_integer(value: int) -> Node:
    literal = Node(NodeKind.NUMBER, str(abs(value)))
    return create_operation(NodeKind.NEGATE, literal) if value < 0 else literal
