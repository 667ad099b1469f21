"""Mutations that replace one expression with what it may have been intended to be."""

import ast
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from itertools import combinations

from grader.engine.repair.mutation_tables import (
    CONFUSED_BUILTINS,
    CONFUSED_FUNCTIONS,
    CONFUSED_OPERATORS,
    OMITTED_KEYWORDS,
    OPERATOR_SYMBOLS,
)
from grader.engine.repair.node_roles import (
    get_callee_name,
    is_computed_value,
    is_indexer,
    is_module_path,
)
from grader.engine.repair.scope import Scope
from grader.engine.repair.units import CodeUnit, Rank, Replacements, list_nodes

_MAX_PERMUTED_ITEM_COUNT = 5
_EMPTY_OPERANDS = ("[]", "(())", "(None)", "(0)", "('')")  # as `get_operand` formats them


def replace_expression(node: ast.expr, scope: Scope) -> Replacements:
    """Yield ranked expressions to substitute for `node`. They may still need parentheses."""
    unit = scope.unit
    match node:
        case ast.BinOp():
            yield from _replace_operator(node, scope)
            yield from _regroup_operands(node, unit)
        case ast.Compare():
            yield from _replace_comparison(node, scope)
        case ast.BoolOp():
            yield from _replace_boolean_operation(node, unit)
        case ast.UnaryOp(_, operand):
            yield Rank.COMMON, unit.get_source(operand)
        case ast.IfExp():
            test, body, orelse = map(unit.get_operand, (node.test, node.body, node.orelse))
            yield Rank.COMMON, f"{orelse} if {test} else {body}"
        case ast.Constant(value):
            # Another initial value often compensates for a later fault.
            is_initial_value = isinstance(unit.parents[node], ast.Assign)
            best_rank = Rank.PLAUSIBLE if is_initial_value else Rank.COMMON
            for rank, text in _replace_constant(value, scope):
                yield max(rank, best_rank), text
        case ast.Name():
            yield from _replace_name(node, scope)
        case ast.Attribute():
            yield from _replace_attribute(node, scope)
        case ast.Call():
            yield from _replace_arguments(node, scope)
            yield from _replace_known_call(node, scope)
            yield from _remove_call(node, scope)
        case ast.Subscript():
            yield from _replace_subscript(node, scope)
        case ast.Tuple() | ast.List():
            yield from _replace_sequence(node, unit)
            if isinstance(node, ast.List) and not node.elts:  # it lacks its first item
                yield from _assign_rank(Rank.ADDITIVE, (f"[{name}]" for name in scope.parameters))


def _replace_operator(node: ast.BinOp, scope: Scope) -> Replacements:
    """Yield `node` with another operator, with its operands swapped, or as one operand alone."""
    symbol = OPERATOR_SYMBOLS[type(node.op)]
    left, right = scope.unit.get_operand(node.left), scope.unit.get_operand(node.right)
    for other_symbol in CONFUSED_OPERATORS.get(symbol, ()):
        if (other_symbol, right) != ("*", "(1)"):  # that would only drop the operand
            yield Rank.COMMON, f"{left} {other_symbol} {right}"
    is_commutative = symbol == "*" or (symbol == "+" and scope.is_numeric)
    if not is_commutative:
        yield Rank.COMMON, f"{right} {symbol} {left}"
    if symbol in ("*", "@") and scope.is_numeric:
        yield Rank.COMMON, f"np.outer({left}, {right})"
        diagonal_rank = Rank.PLAUSIBLE if symbol == "*" else Rank.ADDITIVE
        yield diagonal_rank, f"{left} @ np.diag({right})"
        yield diagonal_rank, f"np.diag({left}) @ {right}"
    if scope.is_numeric and ((symbol, right) == ("**", "(-1)") or (left, symbol) == ("(1)", "/")):
        yield Rank.COMMON, f"np.linalg.inv({left if symbol == '**' else right})"
    if symbol in ("+", "-") and scope.is_numeric and isinstance(node.left, ast.BinOp):
        yield Rank.ADDITIVE, f"{left} {symbol} {right} * np.eye(len({left}))"
    if symbol == "*":
        yield Rank.PLAUSIBLE, f"{right} / {left}"
    yield Rank.PLAUSIBLE, left
    yield Rank.PLAUSIBLE, right


def _regroup_operands(node: ast.BinOp, unit: CodeUnit) -> Replacements:
    """Yield `node` with a pair of parentheses moved."""
    symbol = OPERATOR_SYMBOLS[type(node.op)]
    left, right = unit.get_operand(node.left), unit.get_operand(node.right)
    if isinstance(node.left, ast.Call):  # the operation belongs inside the call
        for operand in _list_call_operands(node.left):
            text = f"({unit.get_operand(operand)} {symbol} {right})"
            yield Rank.PLAUSIBLE, unit.replace_descendant(node.left, operand, text)
    if isinstance(node.left, ast.BinOp):
        first, second = unit.get_operand(node.left.left), unit.get_operand(node.left.right)
        inner_symbol = OPERATOR_SYMBOLS[type(node.left.op)]
        yield Rank.COMMON, f"{first} {inner_symbol} ({second} {symbol} {right})"
        if isinstance(factor := node.left.left, ast.BinOp):  # as in `2 * A @ x - b`
            first, middle = unit.get_operand(factor.left), unit.get_operand(factor.right)
            grouped = f"{middle} {inner_symbol} {second} {symbol} {right}"
            yield Rank.COMMON, f"{first} {OPERATOR_SYMBOLS[type(factor.op)]} ({grouped})"
    if isinstance(node.right, ast.BinOp):
        first, second = unit.get_operand(node.right.left), unit.get_operand(node.right.right)
        inner_symbol = OPERATOR_SYMBOLS[type(node.right.op)]
        yield Rank.COMMON, f"({left} {symbol} {first}) {inner_symbol} {second}"
        yield Rank.PLAUSIBLE, f"{first} {inner_symbol} ({left} {symbol} {second})"


def _list_call_operands(call: ast.Call) -> list[ast.expr]:
    """Return the last positional argument of `call`, and the receiver if it calls a method."""
    if isinstance(call.func, ast.Attribute) and not is_module_path(call.func):
        return [*call.args[-1:], call.func.value]
    return call.args[-1:]


def _replace_comparison(node: ast.Compare, scope: Scope) -> Replacements:
    """Yield `node` with one operator replaced, or with its two operands transformed."""
    left, *comparators = map(scope.unit.get_operand, (node.left, *node.comparators))
    symbols = [OPERATOR_SYMBOLS[type(operator)] for operator in node.ops]
    clauses = [f"{symbol} {right}" for symbol, right in zip(symbols, comparators, strict=True)]
    for index, symbol in enumerate(symbols):
        for other_symbol in CONFUSED_OPERATORS.get(symbol, ()):
            clause = f"{other_symbol} {comparators[index]}"
            yield Rank.COMMON, " ".join([left, *clauses[:index], clause, *clauses[index + 1 :]])
    if len(symbols) == 1:
        yield from _transform_comparands(left, symbols[0], comparators[0], scope.is_numeric)


def _transform_comparands(left: str, symbol: str, right: str, is_numeric: bool) -> Replacements:
    """Yield comparisons of the lengths, magnitudes or items of the sources `left` and `right`."""
    if right in _EMPTY_OPERANDS and symbol in ("==", "!="):
        yield Rank.COMMON, f"len({left}) {symbol} 0"
    if is_numeric:
        negation = "not " if symbol == "!=" else ""
        yield Rank.PLAUSIBLE, f"abs({left}) {symbol} {right}"
        yield Rank.PLAUSIBLE, f"abs({left}) {symbol} abs({right})"
        yield Rank.PLAUSIBLE, f"{negation}np.allclose({left}, {right})"
        yield Rank.PLAUSIBLE, f"np.all({left} {symbol} {right})"
        yield Rank.PLAUSIBLE, f"np.any({left} {symbol} {right})"
    else:  # whole records are compared, where one field was intended
        yield from _assign_rank(
            Rank.PLAUSIBLE, (f"{left}[{i}] {symbol} {right}[{i}]" for i in "01")
        )
        yield from _assign_rank(Rank.ADDITIVE, (f"{left}[{i}] {symbol} {right}" for i in "01"))
        yield from _assign_rank(Rank.ADDITIVE, (f"{left} {symbol} {right}[{i}]" for i in "01"))


def _replace_boolean_operation(node: ast.BoolOp, unit: CodeUnit) -> Replacements:
    """Yield `node` with the other operator, in reverse order, and without each operand."""
    is_conjunction = isinstance(node.op, ast.And)
    operator, other_operator = (" and ", " or ") if is_conjunction else (" or ", " and ")
    operands = list(map(unit.get_operand, node.values))
    yield Rank.COMMON, other_operator.join(operands)
    yield Rank.PLAUSIBLE, operator.join(reversed(operands))
    yield from _assign_rank(Rank.PLAUSIBLE, map(operator.join, _omit_each_item(operands)))


def _replace_sequence(node: ast.Tuple | ast.List, unit: CodeUnit) -> Replacements:
    """Yield `node` with its items reordered, as the other sequence type, or as one item alone."""
    items, is_list = list(map(unit.get_source, node.elts)), isinstance(node, ast.List)
    rotations = [items[1:] + items[:1], items[-1:] + items[:-1]] if len(items) > 2 else []
    for reordered in map(", ".join, [*_swap_each_pair(items), *rotations]):
        yield Rank.COMMON, f"[{reordered}]" if is_list else f"({reordered},)"
    contents = "".join(f"{item}, " for item in items)
    yield Rank.PLAUSIBLE, f"({contents})" if is_list else f"[{contents}]"
    if len(items) < 3:
        yield from _assign_rank(Rank.PLAUSIBLE, items)


def _replace_constant(value: object, scope: Scope) -> Replacements:
    """Yield other constants, and unused variables, in place of the constant `value`."""
    if isinstance(value, bool):
        yield Rank.COMMON, repr(not value)
    elif isinstance(value, str):
        yield from _assign_rank(Rank.PLAUSIBLE, (repr(s) for s in scope.strings if s != value))
    elif isinstance(value, int | float | complex):
        yield from _replace_number(value, scope)
    elif value is None:
        yield from _assign_rank(Rank.PLAUSIBLE, ("0", "[]"))
    yield from _assign_rank(Rank.PLAUSIBLE, scope.unused_variables)


def _replace_number(value: complex, scope: Scope) -> Replacements:
    """Yield nearby and rescaled numbers, variables and lengths in place of the number `value`."""
    is_integral = not isinstance(value, complex) and value % 1 == 0
    neighbors = [value + 1, value - 1, -value] if is_integral else [-value]
    yield from _assign_rank(Rank.COMMON, (repr(n) for n in neighbors if n != value))
    for number in _list_distant_numbers(value, scope.is_numeric):
        if number not in (value, *neighbors):
            yield Rank.PLAUSIBLE, repr(number)
    if 0 not in (value, *neighbors):  # zero may only cancel a term, which is then the real fault
        yield Rank.ADDITIVE, "0"
    if value == 0:  # the initial value of a search for a maximum or minimum
        yield from _assign_rank(Rank.PLAUSIBLE, ("float('-inf')", "float('inf')"))
    yield from _assign_rank(Rank.REMOTE, scope.variables)
    yield from _assign_rank(Rank.ADDITIVE, (f"len({name})" for name in scope.parameters))


def _list_distant_numbers(value: complex, is_numeric: bool) -> list[complex]:
    """Return common constants, and multiples of `value` that may have been intended."""
    numbers: list[complex] = []
    if is_numeric:
        numbers += [1, 2, 0.5, 2 * value, value / 2, 1e-9, 1j * value]
    if 0 < abs(value) < 0.1:
        numbers.append(value / 1e4)  # a step size or tolerance that is too coarse
    if is_numeric and abs(value) >= 10:
        numbers.append(100 * value)  # too few iterations
    return numbers


def _replace_name(node: ast.Name, scope: Scope) -> Replacements:
    """Yield corrected spellings, confused builtins or other variables in place of `node`."""
    name = node.id
    numpy_names = [f"np.{name}"] if scope.is_numeric else []
    if scope.is_undefined(name) and name in ("np", "numpy", "math"):
        yield Rank.CERTAIN, "np"
    elif scope.is_undefined(name):
        spellings = [*scope.spellings, "True", "False", "None", "len", "range", *scope.variables]
        close_matches = get_close_matches(name, spellings, n=2)
        yield from _assign_rank(Rank.CERTAIN, close_matches + scope.variables + numpy_names)
    elif name == "math":
        yield Rank.COMMON, "np"
    elif name in CONFUSED_BUILTINS and name not in scope.variables:
        other_builtins = CONFUSED_BUILTINS.intersection(CONFUSED_FUNCTIONS[name])
        yield from _assign_rank(Rank.COMMON, sorted(other_builtins))
        yield from _assign_rank(Rank.PLAUSIBLE, numpy_names)
    elif is_computed_value(node, scope.unit.parents[node]) or name in scope.variables:
        for variable in scope.variables:
            yield Rank.COMMON if variable in scope.unused_variables else Rank.PLAUSIBLE, variable


def _replace_attribute(node: ast.Attribute, scope: Scope) -> Replacements:
    """Yield `node` with another attribute, without the attribute, or as a call."""
    receiver = scope.unit.get_operand(node.value)
    for attribute in CONFUSED_FUNCTIONS.get(node.attr, ()):
        yield Rank.COMMON, f"{receiver}.{attribute}"
    if node.attr in ("T", "real"):
        yield Rank.COMMON, receiver
    elif node.attr == "size":
        yield Rank.COMMON, f"len({receiver})"
    elif receiver == "self":
        yield from _assign_rank(Rank.COMMON, (f"self.{name}" for name in scope.attributes))
        yield from _assign_rank(Rank.PLAUSIBLE, scope.variables)
    elif is_computed_value(node, scope.unit.parents[node]) and node.attr != "shape":
        yield Rank.COMMON, f"{receiver}.{node.attr}()"


def _replace_arguments(node: ast.Call, scope: Scope) -> Replacements:
    """Yield the call `node` with its arguments swapped, omitted, extended or regrouped."""
    unit = scope.unit
    arguments = list(map(unit.get_source, node.args))
    keywords = list(map(unit.get_source, node.keywords))

    def format_call(*items: str) -> str:
        return f"{unit.get_operand(node.func)}({', '.join(items)})"

    for swapped in _swap_each_pair(arguments):
        yield Rank.COMMON, format_call(*swapped, *keywords)
    for remaining in _omit_each_item(keywords):
        yield Rank.COMMON, format_call(*arguments, *remaining)
    for rank, keyword in _list_omitted_keywords(node, scope.is_numeric):
        yield rank, format_call(*arguments, *keywords, keyword)
    if [keyword.arg for keyword in node.keywords] == ["axis"]:  # another axis must broadcast too
        yield Rank.PLAUSIBLE, format_call(*arguments, "axis=-1", "keepdims=True")
    if len(arguments) > 1:
        for remaining in _omit_each_item(arguments):
            yield Rank.PLAUSIBLE, format_call(*remaining, *keywords)
        yield Rank.PLAUSIBLE, format_call(f"({', '.join(arguments)})", *keywords)
    match node.args:
        case [*_, ast.BinOp(left, operator, right)]:  # the parenthesis closes too late
            call = format_call(*arguments[:-1], unit.get_source(left), *keywords)
            symbol = OPERATOR_SYMBOLS[type(operator)]
            yield Rank.PLAUSIBLE, f"{call} {symbol} {unit.get_operand(right)}"


def _list_omitted_keywords(node: ast.Call, is_numeric: bool) -> Replacements:
    """Yield ranked keyword arguments that the call `node` may lack."""
    name = get_callee_name(node)
    if is_numeric or "sort" in name:
        for text in OMITTED_KEYWORDS.get(name, ()):
            if all(f"{keyword.arg}=" not in text for keyword in node.keywords):
                yield Rank.COMMON, text
    if not is_numeric and name in ("sort", "sorted", "max", "min"):
        yield Rank.PLAUSIBLE, "key=lambda item: item[0]"
        yield Rank.PLAUSIBLE, "key=lambda item: item[1]"


def _replace_known_call(node: ast.Call, scope: Scope) -> Replacements:
    """Yield the replacements that are specific to the function that `node` calls."""
    unit, name = scope.unit, get_callee_name(node)
    source, arguments = unit.get_source(node), list(map(unit.get_source, node.args))
    if name in ("sum", "abs", "len", "max") and scope.is_numeric:
        yield from _replace_reduction(node, scope)
    elif name in ("argmax", "argmin", "index"):  # of a slice, whose start was not added back
        for child in list_nodes(node):
            if isinstance(child, ast.Slice) and child.lower:
                yield Rank.ADDITIVE, f"{source} + {unit.get_operand(child.lower)}"
    elif name == "range":
        if len(arguments) == 1:
            yield Rank.PLAUSIBLE, f"{unit.get_operand(node.func)}(1, {arguments[0]})"
        yield Rank.PLAUSIBLE, f"reversed({source})"
    elif name == "solve" and len(arguments) == 2:
        yield Rank.PLAUSIBLE, f"np.linalg.lstsq({', '.join(arguments)}, rcond=None)[0]"


def _replace_reduction(node: ast.Call, scope: Scope) -> Replacements:
    """Yield a norm, a dot product or a dimension of the array that the call `node` reduces."""
    name = get_callee_name(node)
    receiver = getattr(node.func, "value", node.func)
    array = scope.unit.get_source(node.args[0] if node.args else receiver)
    yield Rank.PLAUSIBLE, f"np.linalg.norm({array})"
    if name == "sum":
        for parameter in scope.parameters:
            yield Rank.ADDITIVE, f"np.dot({array}, {parameter})"
    if name == "len" and node.args:
        yield Rank.COMMON, f"np.shape({array})[-1]"


def _remove_call(node: ast.Call, scope: Scope) -> Replacements:
    """Yield the receiver, callee or first argument of `node`, or `node` as a subscript."""
    unit = scope.unit
    callee, arguments = unit.get_operand(node.func), list(map(unit.get_source, node.args))
    if isinstance(node.func, ast.Attribute) and not is_module_path(node.func):
        yield Rank.PLAUSIBLE, unit.get_source(node.func.value)
        if not arguments and not node.keywords:
            yield Rank.COMMON, callee
    elif arguments:
        yield Rank.PLAUSIBLE, arguments[0]
    if callee in scope.variables and arguments:
        yield Rank.COMMON, f"{callee}[{', '.join(arguments)}]"


def _replace_subscript(node: ast.Subscript, scope: Scope) -> Replacements:
    """Yield `node` without its index, and with other indices."""
    container = scope.unit.get_operand(node.value)
    if not is_indexer(node.value):
        yield Rank.PLAUSIBLE, container
    for rank, index in _replace_index(node.slice, scope):
        yield rank, f"{container}[{index}]"


def _replace_index(index: ast.expr, scope: Scope) -> Replacements:
    """Yield texts to substitute for `index`, the part of a subscript between the brackets."""
    unit = scope.unit
    if isinstance(index, ast.Tuple):
        items = list(map(unit.get_source, index.elts))
        variants = [*_swap_each_pair(items), *_omit_each_item(items)]
        yield from _assign_rank(Rank.COMMON, map(", ".join, variants))
        return
    source = unit.get_source(index)
    if scope.is_numeric:
        yield Rank.COMMON, f":, {source}"
    if not isinstance(index, ast.Slice):
        yield from _assign_rank(Rank.PLAUSIBLE, (f":{source}", f"{source}:", "0", "-1"))
        if isinstance(index, ast.Name):  # a position in a list of indices, not the index itself
            yield from _assign_rank(
                Rank.PLAUSIBLE, (f"{name}[{source}]" for name in scope.index_lists)
            )
    elif not index.step:
        lower = unit.get_operand(index.lower) if index.lower else ""
        upper = unit.get_operand(index.upper) if index.upper else ""
        slices = (f"{upper}:{lower}", f"{lower}:", f":{upper}", f"-{upper}:", lower or upper)
        yield from _assign_rank(Rank.PLAUSIBLE, slices)


def _assign_rank(rank: Rank, texts: Iterable[str]) -> Replacements:
    return ((rank, text) for text in texts)


def _omit_each_item(items: list[str]) -> Iterator[list[str]]:
    """Yield a copy of `items` without each of its first few items."""
    for index in range(min(len(items), _MAX_PERMUTED_ITEM_COUNT)):
        yield items[:index] + items[index + 1 :]


def _swap_each_pair(items: list[str]) -> Iterator[list[str]]:
    """Yield a copy of `items` for each transposition of two of its first few items."""
    for first, second in combinations(range(min(len(items), _MAX_PERMUTED_ITEM_COUNT)), 2):
        swapped = items.copy()
        swapped[first], swapped[second] = items[second], items[first]
        yield swapped
