"""Search text for a function's code, ignoring whitespace, parentheses and renamed variables."""

import ast
import keyword
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

_TOKEN = re.compile(r"[A-Za-z_]\w*|\d+\.?\d*(?:[eE][-+]?\d+)?|\.\d+|,(?! ?\))|[^\s(),\\]")
_RETURN_PREFIX = re.compile(r"(?:^|[\n:;`\"\0>])[ \t]*(?:return|lambda[\w ,]*:)[ \t(]*\Z")
_EXPRESSION_CONTINUATION = re.compile(r"[ )]*(?:[-+*/@\[]|\.\w)")
_TOKEN_ALIASES = {"numpy": "np", "'": '"'}
_MAX_RETURN_PREFIX_LENGTH = 80
_MAX_TOKEN_DISTANCE = 400  # between the expressions of one function; allows for comments
# A match with fewer operations could be a formula in a statement.
_MIN_OPERATION_COUNT = 5
_MIN_VERBATIM_OPERATION_COUNT = 3  # for Python-only syntax with the original variable names

_Renaming = dict[str, str]  # from a function's variable names to the names in the text


class _Pattern(NamedTuple):
    """The tokens of one expression of a function."""

    tokens: list[str]
    is_local: list[bool]  # for each token: whether it is a local variable, which may be renamed
    operation_count: int
    has_python_syntax: bool  # an attribute or `@`, which mathematical notation does not use


class CodeSearchIndex:
    """An index of the tokens of `text`, in which to search for functions."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._token_matches = list(_TOKEN.finditer(text))
        self._tokens = [_normalize_token(match[0]) for match in self._token_matches]
        self._indices_by_token: dict[str, list[int]] = defaultdict(list)
        for index, token in enumerate(self._tokens):
            self._indices_by_token[token].append(index)

    def contains_function(self, function: ast.FunctionDef, allow_renaming: bool) -> bool:
        """Return whether the text contains every expression of `function`, close together.

        With `allow_renaming`, the text may use other names for the local variables.
        """
        patterns = sorted(_iter_patterns(function), key=lambda pattern: -pattern.operation_count)
        if not patterns:
            return False
        largest, *others = patterns
        for start, renaming in self._iter_matches(largest, {}, range(len(self._tokens))):
            is_renamed = any(old != new for old, new in renaming.items())
            if is_renamed and not allow_renaming:
                continue
            if not self._is_code(patterns, start, is_renamed):
                continue
            window = range(start - _MAX_TOKEN_DISTANCE, start + _MAX_TOKEN_DISTANCE)
            if all(any(self._iter_matches(other, renaming, window)) for other in others):
                return True
        return False

    def _is_code(self, patterns: list[_Pattern], start: int, is_renamed: bool) -> bool:
        """Return whether a match of `patterns` at token `start` is code and not mathematics.

        A short formula such as `A @ x` is code only after `return` or `lambda`.
        """
        operation_count = sum(pattern.operation_count for pattern in patterns)
        has_python_syntax = any(pattern.has_python_syntax for pattern in patterns)
        min_count = _MIN_OPERATION_COUNT if is_renamed else _MIN_VERBATIM_OPERATION_COUNT
        if has_python_syntax and operation_count >= min_count:
            return True
        if len(patterns) == 1:
            return self._is_return_value(patterns[0], start)
        return operation_count >= _MIN_OPERATION_COUNT

    def _iter_matches(
        self, pattern: _Pattern, renaming: _Renaming, window: range
    ) -> Iterator[tuple[int, _Renaming]]:
        """Yield the start index and extended `renaming` of each match of `pattern` in `window`."""
        fixed_offsets = [offset for offset, is_local in enumerate(pattern.is_local) if not is_local]
        if not fixed_offsets:
            return
        rarest_offset = min(
            fixed_offsets, key=lambda offset: len(self._indices_by_token[pattern.tokens[offset]])
        )
        last_start = len(self._tokens) - len(pattern.tokens)
        for index in self._indices_by_token[pattern.tokens[rarest_offset]]:
            start = index - rarest_offset
            if start in window and 0 <= start <= last_start:
                extended = self._match_at(pattern, start, renaming)
                if extended is not None:
                    yield start, extended

    def _match_at(self, pattern: _Pattern, start: int, renaming: _Renaming) -> _Renaming | None:
        """Return `renaming`, extended so that `pattern` matches at token `start`.

        Return None if no one-to-one renaming makes it match.
        """
        extended = dict(renaming)
        for offset, expected in enumerate(pattern.tokens):
            actual = self._tokens[start + offset]
            if pattern.is_local[offset] and actual.isidentifier() and not keyword.iskeyword(actual):
                expected = extended.setdefault(expected, actual)
            if actual != expected:
                return None
        is_one_to_one = len(set(extended.values())) == len(extended)
        return extended if is_one_to_one else None

    def _is_return_value(self, pattern: _Pattern, start: int) -> bool:
        """Return whether `pattern`, at token `start`, is all of a `return` or `lambda` value."""
        start_offset = self._token_matches[start].start()
        end_offset = self._token_matches[start + len(pattern.tokens) - 1].end()
        if _EXPRESSION_CONTINUATION.match(self._text, end_offset):
            return False
        prefix = self._text[max(start_offset - _MAX_RETURN_PREFIX_LENGTH, 0) : start_offset]
        return bool(_RETURN_PREFIX.search(prefix))


def _normalize_token(token: str) -> str:
    """Return the canonical spelling of `token`, so that `1` equals `1.0` and `numpy` `np`."""
    is_number = token.isascii() and token.removeprefix(".")[:1].isdigit()
    return repr(float(token)) if is_number else _TOKEN_ALIASES.get(token, token)


def _iter_patterns(function: ast.FunctionDef) -> Iterator[_Pattern]:
    """Yield a pattern for each statement's expression in `function` that has an operation."""
    local_names = _collect_local_names(function)
    for statement in ast.walk(function):
        if not isinstance(statement, ast.stmt):
            continue
        for field in ("value", "test", "iter"):
            expression = getattr(statement, field, None)
            if expression and any(map(_is_operation, ast.walk(expression))):
                yield _build_pattern(expression, local_names)


def _collect_local_names(function: ast.FunctionDef) -> set[str]:
    """Return the names of the parameters and assigned variables of `function`."""
    names = set()
    for node in ast.walk(function):
        if isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
    return names


def _build_pattern(expression: ast.expr, local_names: set[str]) -> _Pattern:
    """Return the pattern of `expression`, in which `local_names` may be renamed."""
    nodes = list(ast.walk(expression))
    tokens = [_normalize_token(token) for token in _TOKEN.findall(ast.unparse(expression))]
    return _Pattern(
        tokens=tokens,
        is_local=[
            token in local_names and previous != "." for previous, token in pairwise(["", *tokens])
        ],
        operation_count=sum(map(_is_operation, nodes)),
        has_python_syntax=any(isinstance(node, ast.Attribute | ast.MatMult) for node in nodes),
    )


def _is_operation(node: ast.AST) -> bool:
    """Return whether `node` is an operator, call, subscript, comprehension or transpose."""
    if isinstance(node, ast.Attribute):
        return node.attr == "T"
    return isinstance(node, ast.BinOp | ast.Compare | ast.Call | ast.Subscript | ast.comprehension)
