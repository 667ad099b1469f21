"""A recursive-descent parser of formulas, vectors and matrices, which never backtracks.

    list    = row {";" row}                row   = sum {"," sum}
    sum     = product {("+" | "-") product}
    product = factor {["*" | "/"] factor}  factor = {"+" | "-"} atom {"'"} ["^" factor]
    atom    = number | name | call | fraction | "|" sum "|" | bracket list bracket

Where people disagree on what an omitted bracket means, the text is refused with both readings.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from grader.engine.mathematics.arrays import Value, apply_operation, stack_values
from grader.engine.mathematics.cursor import TOP_LEVEL, TokenCursor
from grader.engine.mathematics.syntax import (
    IMAGINARY_UNITS,
    TOO_LARGE_MESSAGE,
    Node,
    NodeKind,
    NotationError,
    create_call,
    create_integer,
    create_operation,
)
from grader.engine.mathematics.tokens import CLOSING_BRACKETS, TokenKind

_MAX_NESTING_DEPTH = 30
_BINARY_FUNCTIONS = ("max", "min", "pow")
_ROOT_FUNCTIONS = ("sqrt", "cbrt")
_SUM_KINDS = (NodeKind.ADD, NodeKind.SUBTRACT)
_LEAF_KINDS = {
    TokenKind.NUMBER: NodeKind.NUMBER,
    TokenKind.CONSTANT: NodeKind.CONSTANT,
    TokenKind.VARIABLE: NodeKind.VARIABLE,
}


def parse_text(text: str, variables: Sequence[str], allows_space_separators: bool) -> Value:
    """Return the normalized `text` as a formula in `variables`, or as an array of formulas.

    With `allows_space_separators`, spaces separate the entries of a list that has no comma, as in
    MATLAB. Raise NotationError if `text` is unreadable or ambiguous.
    """
    parser = _Parser(text, variables, allows_space_separators)
    value = parser.parse_list(TOP_LEVEL)
    if parser.token.kind is not TokenKind.END:
        raise parser.create_unexpected_error()
    return value


class _Parser(TokenCursor):
    def __init__(self, text: str, variables: Sequence[str], allows_space_separators: bool) -> None:
        super().__init__(text, variables)
        self._allows_space_separators = allows_space_separators
        self._does_space_separate = False  # in the innermost list
        self._is_inside_bars = False
        self._nesting_depth = 0

    def parse_list(self, opening_index: int) -> Value:
        """Parse the rows that follow the bracket at `opening_index`, up to its closing bracket."""
        has_comma = opening_index in self.brackets_with_commas
        with self._enter_scope(self._allows_space_separators and not has_comma):
            rows = [self._parse_row()]
            while self.accept(";") and not self._is_at_list_end():
                rows.append(self._parse_row())
        return stack_values(rows)

    @contextmanager
    def _enter_scope(self, does_space_separate: bool, is_bar: bool = False) -> Iterator[None]:
        outer_scope = self._does_space_separate, self._is_inside_bars
        self._does_space_separate, self._is_inside_bars = does_space_separate, is_bar
        yield
        self._does_space_separate, self._is_inside_bars = outer_scope

    @contextmanager
    def _enter_nesting(self) -> Iterator[None]:
        self._nesting_depth += 1
        if self._nesting_depth > _MAX_NESTING_DEPTH:
            raise NotationError(TOO_LARGE_MESSAGE)
        yield
        self._nesting_depth -= 1

    def _is_at_list_end(self) -> bool:
        return self.token.kind is TokenKind.END or self.token.text in CLOSING_BRACKETS.values()

    def _is_at_space_separator(self) -> bool:
        """Return whether the current token starts a new entry, as -2 does in `[1 -2]`."""
        token = self.token
        if not self._does_space_separate:
            return False
        if token.text in ("+", "-"):
            return token.follows_space and not self.get_token(1).follows_space
        is_next_row = self.get_token(-1).text + token.text == "]["
        return is_next_row or (token.follows_space and token.starts_operand)

    def _is_at_implicit_factor(self) -> bool:
        is_closing_bar = self.token.text == "|" and self._is_inside_bars
        return self.token.starts_operand and not (is_closing_bar or self._is_at_space_separator())

    def _is_at_adjacent_factor(self) -> bool:
        return self._is_at_implicit_factor() and not self.token.follows_space

    def _parse_row(self) -> Value:
        entries = [self._parse_sum()]
        while (self.accept(",") and not self._is_at_list_end()) or self._is_at_space_separator():
            entries.append(self._parse_sum())
        if self._does_space_separate and len(entries) == 2:
            first, second = entries
            is_factor = isinstance(first, Node) and first.kind not in _SUM_KINDS
            if is_factor and not isinstance(second, Node):  # as in `1/3 [1 2]`
                return apply_operation(NodeKind.MULTIPLY, first, second)
        return stack_values(entries)

    def _parse_sum(self) -> Value:
        value = self._parse_mixed_number() or self._parse_product()
        while self.token.text in ("+", "-") and not self._is_at_space_separator():
            value = apply_operation(NodeKind(self.advance().text), value, self._parse_product())
        return value

    def _parse_mixed_number(self) -> Node | None:
        """Parse an entry such as `-2 1/2`, or return None if the current entry is not one."""
        sign_count = int(self.token.text == "-")
        whole, numerator, slash, denominator, following = (
            self.get_token(sign_count + offset).text for offset in range(5)
        )
        is_mixed_number = (
            not self._does_space_separate
            and slash == "/"
            and all(part.isdigit() for part in (whole, numerator, denominator))
            and float(numerator) < float(denominator)
            and following in ("", ",", ";", *CLOSING_BRACKETS.values())
        )
        if not is_mixed_number:
            return None
        self.index += sign_count + 4
        integer, *parts = (Node(NodeKind.NUMBER, text) for text in (whole, numerator, denominator))
        value = create_operation(NodeKind.ADD, integer, create_operation(NodeKind.DIVIDE, *parts))
        return create_operation(NodeKind.NEGATE, value) if sign_count else value

    def _parse_product(self) -> Value:
        start_index = self.index
        value = factor = self._parse_factor()
        divisor_index = None  # of `factor`, if it follows a slash
        while True:
            if self.token.text in ("*", "/"):
                kind = NodeKind(self.advance().text)
                divisor_index = self.index if kind is NodeKind.DIVIDE else None
                factor = self._parse_factor()
            elif self._is_at_implicit_factor():
                kind = NodeKind.MULTIPLY
                factor = self._parse_implicit_factor(factor, start_index, divisor_index)
                divisor_index = None
            else:
                return value
            value = apply_operation(kind, value, factor)

    def _parse_implicit_factor(
        self, previous: Value, start_index: int, divisor_index: int | None
    ) -> Value:
        """Parse a factor that follows the factor `previous` with no operator.

        The product starts at `start_index`. `divisor_index` is that of `previous` if it divides.
        """
        index, token, previous_token = self.index, self.token, self.get_token(-1)
        if token.text == "|" and self.get_token(1).text in ("+", "-"):
            raise NotationError("These bars are ambiguous. Write `abs(...)` instead.")
        factor = self._parse_factor()
        if not isinstance(factor, Node) or not isinstance(previous, Node):
            return factor  # nothing is divided by a vector, so `1/2 [1, 1]` has one reading
        left, right = self.quote(start_index, index), self.quote(index)
        is_adjacent = not token.follows_space
        if token.kind is TokenKind.NUMBER and previous_token.kind is TokenKind.NUMBER:
            if is_adjacent or previous.strip_sign().is_literal:
                raise NotationError(
                    f"`{self.quote(start_index)}` is ambiguous. Put an operator or a comma "
                    "between the numbers, or join them."
                )
        elif token.text == "\\frac" and previous_token.text.isdigit():
            if previous.strip_sign().is_literal and all(n.is_literal for n in factor.operands):
                raise self._create_ambiguity_error(
                    start_index, f"{left}+{right}", f"{left}*{right}"
                )
        elif token.text == "[" and previous_token.kind is TokenKind.VARIABLE and factor.is_literal:
            raise NotationError(f"`{left}{right}` cannot be read. Write a subscript as in `x_1`.")
        if divisor_index is not None and (is_adjacent or not previous.is_constant):
            dividend, divisor = self.quote(start_index, divisor_index), self.quote(divisor_index)
            readings = f"({left})*{right}", f"{dividend}({divisor})"
            raise self._create_ambiguity_error(start_index, *readings)
        return factor

    def _parse_factor(self, is_exponent: bool = False) -> Value:
        with self._enter_nesting():
            if self.accept("-"):
                return apply_operation(NodeKind.NEGATE, self._parse_factor(is_exponent))
            if self.accept("+"):
                return self._parse_factor(is_exponent)
            start_index = self.index
            base = self._parse_atom()
            while not isinstance(base, Node) and self.accept("'"):
                base = base.T
            if not self.accept("^"):
                return base
            exponent_index = self.index
            exponent = self._parse_factor(is_exponent=True)
            if isinstance(base, Node) and isinstance(exponent, Node) and not is_exponent:
                self._check_exponent_end(base, exponent, start_index, exponent_index)
            return apply_operation(NodeKind.POWER, base, exponent)

    def _check_exponent_end(
        self, base: Node, exponent: Node, start_index: int, exponent_index: int
    ) -> None:
        """Raise NotationError if what follows may belong to `exponent`, as in `e^2x` or `x^1/2`.

        `base` starts at `start_index`, and `exponent` at `exponent_index`.
        """
        if self.get_token(-1).text in CLOSING_BRACKETS.values():
            return
        end_index, magnitude = self.index, exponent.strip_sign()
        if self.token.text == "/":
            is_ambiguous = magnitude.text == "1" and self.get_token(1).kind is TokenKind.NUMBER
            is_ambiguous &= not self.token.follows_space
        elif not self._is_at_adjacent_factor():
            is_ambiguous = False
        elif magnitude.is_literal:
            is_ambiguous = base.is_literal or (base.kind, base.text) == (NodeKind.CONSTANT, "e")
        else:
            is_ambiguous = self.token.kind in _LEAF_KINDS
        if is_ambiguous:
            self.accept("/")
            self._parse_factor()
            inside = f"{self.quote(start_index, exponent_index)}({self.quote(exponent_index)})"
            outside = f"({self.quote(start_index, end_index)}){self.quote(end_index)}"
            raise self._create_ambiguity_error(start_index, inside, outside)

    def _parse_atom(self) -> Value:
        token = self.token
        if token.kind in _LEAF_KINDS:
            return Node(_LEAF_KINDS[token.kind], self.advance().text)
        if token.kind is TokenKind.FUNCTION:
            return self._parse_call()
        if self.accept("\\frac"):
            numerator = self._parse_tex_argument()
            return apply_operation(NodeKind.DIVIDE, numerator, self._parse_tex_argument())
        if self.accept("|"):
            with self._enter_scope(does_space_separate=False, is_bar=True):
                value = self._parse_sum()
            if not self.accept("|"):
                raise NotationError("A bar `|` is never closed. You can also write `abs(...)`.")
            return create_call("abs", _require_scalar(value, "abs"))
        if token.text not in CLOSING_BRACKETS:
            raise self.create_unexpected_error()
        self.advance()
        value = self.parse_list(self.index - 1)
        if not self.accept(CLOSING_BRACKETS[token.text]):
            raise self.create_unexpected_error()
        return value

    def _parse_argument(self) -> Value:
        """Parse one atom, inside which spaces separate nothing."""
        outer_setting, self._allows_space_separators = self._allows_space_separators, False
        with self._enter_nesting():
            value = self._parse_atom()
        self._allows_space_separators = outer_setting
        return value

    def _parse_tex_argument(self) -> Value:
        if self.token.text.isdigit():
            return Node(NodeKind.NUMBER, self.split_first_digit())
        return self._parse_argument()

    def _parse_call(self) -> Node:
        r"""Parse a call such as `sin(x)`, `sin x`, `sin^2 x`, `log_2 x` or `\sqrt[3]{x}`."""
        start_index, name = self.index, self.advance().text
        base = degree = exponent = None
        if name == "log" and self.accept("_"):
            base = _require_scalar(self._parse_argument(), name)
        has_degree = (
            self.token.text + self.get_token(2).text == "[]" and self.get_token(3).starts_operand
        )
        if name == "sqrt" and has_degree and not self.get_token(3).follows_space:
            degree = _require_scalar(self._parse_argument(), name)
        if self.accept("^"):
            exponent = self._parse_function_exponent(name)
        if self.token.text in (*CLOSING_BRACKETS, "|"):
            argument = self._parse_argument()
        else:
            argument = self._parse_bare_argument(name, start_index)
        call = _create_call(name, argument)
        if base:
            call = create_operation(NodeKind.DIVIDE, call, create_call("log", base))
        if degree:
            reciprocal = create_operation(NodeKind.DIVIDE, create_integer(1), degree)
            call = create_operation(NodeKind.POWER, *call.operands, reciprocal)
        return create_operation(NodeKind.POWER, call, exponent) if exponent else call

    def _parse_function_exponent(self, name: str) -> Node:
        """Parse the exponent in `sin^2 x`. Raise NotationError if it may denote the inverse."""
        is_negative = self.accept("-")
        exponent = _require_scalar(self._parse_argument(), name)
        if is_negative:
            exponent = create_operation(NodeKind.NEGATE, exponent)
        if exponent == create_integer(-1):
            raise NotationError(
                f"`{name}^-1` is ambiguous. Write `1/{name}(...)`, or name the "
                "inverse function, such as `arctan`."
            )
        return exponent

    def _parse_bare_argument(self, name: str, start_index: int) -> Value:
        """Parse the argument of the function `name` at `start_index`, which has no brackets.

        It is a product with no space, as in `sin 2x`, or for a root a single factor.
        """
        argument_index = self.index
        is_root = name in _ROOT_FUNCTIONS
        argument = self._parse_factor()
        while not is_root and self._is_at_adjacent_factor() and self._is_at_name():
            argument = apply_operation(NodeKind.MULTIPLY, argument, self._parse_factor())
        end_index = self.index
        if not self._may_continue_argument(is_root):
            return argument
        self.accept("/")
        self._parse_factor()
        function = self.quote(start_index, argument_index)
        inside = f"{function}({self.quote(argument_index)})"
        outside = f"{function}({self.quote(argument_index, end_index)}){self.quote(end_index)}"
        raise self._create_ambiguity_error(start_index, inside, outside)

    def _may_continue_argument(self, is_root: bool) -> bool:
        """Return whether the current token may belong to the argument, without brackets, before it.

        Convention settles `√3i`, `√3/2`, `ln x/x`, `sin x/cos x` and `cos x e^x`.
        """
        token, following = self.token, self.get_token(1)
        if is_root:
            is_name = self._is_at_name() and token.text not in IMAGINARY_UNITS
            return is_name and self._is_at_adjacent_factor()
        if token.text == "/":
            is_repeated = (
                following.kind is TokenKind.VARIABLE and following.text == self.get_token(-1).text
            )
            return following.kind in _LEAF_KINDS and not (token.follows_space or is_repeated)
        if token.text == "(":
            return self._is_at_adjacent_factor()
        is_exponential = token.text + following.text == "e^"
        return self._is_at_implicit_factor() and token.kind in _LEAF_KINDS and not is_exponential

    def _is_at_name(self) -> bool:
        return self.token.kind in (TokenKind.VARIABLE, TokenKind.CONSTANT)

    def _create_ambiguity_error(self, start_index: int, first: str, second: str) -> NotationError:
        """Return the error for the text from `start_index`, which may mean `first` or `second`."""
        text = self.quote(start_index)
        return NotationError(f"`{text}` is ambiguous. Write `{first}` or `{second}`.")


def _require_scalar(value: Value, function_name: str) -> Node:
    if not isinstance(value, Node):
        raise NotationError(f"`{function_name}` takes one value. Write decimals with a point.")
    return value


def _create_call(name: str, argument: Value) -> Node:
    """Return the call of `name` on `argument`, which is a pair for a binary function."""
    if name not in _BINARY_FUNCTIONS:
        return create_call(name, _require_scalar(argument, name))
    if isinstance(argument, Node) or argument.shape != (2,):
        raise NotationError(f"`{name}` takes two values, as in `{name}(1, 2)`.")
    if name == "pow":
        return create_operation(NodeKind.POWER, *argument)
    return create_call(name, *argument)
