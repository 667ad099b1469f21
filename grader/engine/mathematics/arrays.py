"""Vectors and matrices of formulas, as numpy arrays of nodes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from grader.engine.mathematics.syntax import (
    MAX_NODE_COUNT,
    TOO_LARGE_MESSAGE,
    Node,
    NodeKind,
    NotationError,
    create_operation,
)

NodeArray = np.ndarray[Any, np.dtype[Any]]  # of Node objects
Value = Node | NodeArray
_MAX_DIMENSION_COUNT = 8


def stack_values(items: Sequence[Value]) -> Value:
    """Return the array whose rows are `items`, or the only item. Raise NotationError if ragged."""
    if len(items) == 1:
        return items[0]
    shapes = {() if isinstance(item, Node) else item.shape for item in items}
    if len(shapes) > 1:
        raise NotationError("The rows do not all have the same number of entries.")
    if len(shapes.pop()) >= _MAX_DIMENSION_COUNT:
        raise NotationError(TOO_LARGE_MESSAGE)
    return _check_size(np.array(items, object))


def apply_operation(kind: NodeKind, *operands: Value) -> Value:
    """Return the operation `kind` on `operands`, entry by entry.

    Raise NotationError unless it is on scalars, or is a sum or a scalar multiple of arrays.
    """
    nodes = [operand for operand in operands if isinstance(operand, Node)]
    if len(nodes) == len(operands):
        return create_operation(kind, *nodes)
    if kind is NodeKind.MULTIPLY:
        is_valid = len(nodes) == 1
    elif kind is NodeKind.DIVIDE:
        is_valid = isinstance(operands[1], Node)
    else:
        shapes = {getattr(operand, "shape", ()) for operand in operands}
        is_valid = kind is not NodeKind.POWER and len(shapes) == 1
    if not is_valid:
        raise NotationError(
            "A vector or matrix can only be scaled, transposed, or added to one of its own shape. "
            "Work out the entries, and write decimals with a point."
        )
    apply_to_entries = np.frompyfunc(lambda *row: create_operation(kind, *row), len(operands), 1)
    return _check_size(apply_to_entries(*(np.array(operand, object) for operand in operands)))


def _check_size(array: NodeArray) -> NodeArray:
    """Return `array`. Raise NotationError if its entries exceed `MAX_NODE_COUNT` in all."""
    if sum(entry.node_count for entry in array.flat) > MAX_NODE_COUNT:
        raise NotationError(TOO_LARGE_MESSAGE)
    return array
