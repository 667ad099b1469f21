"""Split normalized text into tokens. A run of letters is split into the names that are known."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from grader.engine.mathematics.evaluation import FUNCTION_NAMES
from grader.engine.mathematics.syntax import IMAGINARY_UNITS, NotationError
from grader.util.text import sanitize_line

CLOSING_BRACKETS = {"(": ")", "[": "]", "{": "}"}  # by opening bracket
_FUNCTION_ALIASES = {
    "√": "sqrt",
    "∛": "cbrt",
    "ln": "log",
    "sgn": "sign",
    "cosec": "csc",
    "maximum": "max",
    "minimum": "min",
    "power": "pow",
    **{f"a{name[3:]}": name for name in FUNCTION_NAMES if name.startswith("arc")},
}
_FUNCTIONS = {name: name for name in (*FUNCTION_NAMES, "pow")} | _FUNCTION_ALIASES
RESERVED_NAMES = {*_FUNCTIONS, "pi"}
_NUMBER = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_SYMBOL = re.compile(r"\\frac|[-+*/^()\[\]{}|,;'_±]")
_WORD = re.compile(r"[^\W\d_]{1,30}(?:_?[0-9]{1,9}|_[A-Za-z])?")
_SPACE = re.compile(r"\s*")
_SUBSCRIPTED_NAME = re.compile(r"([A-Za-z]+)(?:_?([0-9]+)|_([A-Za-z0-9]+))?")


class TokenKind(Enum):
    NUMBER = auto()
    CONSTANT = auto()
    VARIABLE = auto()
    FUNCTION = auto()
    SYMBOL = auto()
    END = auto()


class Token(NamedTuple):
    kind: TokenKind
    text: str  # a name has its canonical spelling
    start: int  # the span in the normalized text
    end: int
    follows_space: bool

    @property
    def starts_operand(self) -> bool:
        if self.kind is TokenKind.SYMBOL:
            return self.text in (*CLOSING_BRACKETS, "\\frac", "|")
        return self.kind is not TokenKind.END

    @property
    def ends_operand(self) -> bool:
        if self.kind is TokenKind.SYMBOL:
            return self.text in (*CLOSING_BRACKETS.values(), "|", "'")
        return self.kind is not TokenKind.FUNCTION


def split_subscript(name: str) -> tuple[str, str] | None:
    """Return the stem and the subscript of the variable `name`, or None if it is invalid."""
    match = _SUBSCRIPTED_NAME.fullmatch(name)
    return (match[1], match[2] or match[3] or "") if match else None


def tokenize(text: str, variables: Sequence[str]) -> list[Token]:
    """Return the tokens of `text`, and an END token. A line break between operands is a `;`.

    Raise NotationError for an unknown symbol, or a name that is not one of `variables` or built in.
    """
    tokens: list[Token] = []
    for token in _iter_tokens(text, tuple(variables)):
        if tokens and tokens[-1].ends_operand and "\n" in text[tokens[-1].end : token.start]:
            is_sign = token.text in ("-", "+") and not text[token.end : token.end + 1].isspace()
            if token.starts_operand or is_sign:
                tokens.append(Token(TokenKind.SYMBOL, ";", token.start, token.start, True))
        tokens.append(token)
    return [*tokens, Token(TokenKind.END, "", len(text), len(text), False)]


def _iter_tokens(text: str, variables: tuple[str, ...]) -> Iterator[Token]:
    index = 0
    while True:
        space = _SPACE.match(text, index)
        assert space
        start = space.end()
        if start == len(text):
            return
        if match := _NUMBER.match(text, start):
            kind, spelling, index = TokenKind.NUMBER, match[0].lower(), match.end()
        elif match := _SYMBOL.match(text, start):
            kind, spelling, index = TokenKind.SYMBOL, match[0], match.end()
        else:
            kind, spelling, index = _match_name(text, start, variables)
        yield Token(kind, spelling, start, index, bool(space[0]))


@lru_cache(maxsize=256)
def _build_name_table(variables: tuple[str, ...]) -> dict[str, tuple[TokenKind, str]]:
    """Return the kind and canonical name of each spelling of a name. `variables` take priority."""
    table = {name: (TokenKind.CONSTANT, name) for name in ("e", *IMAGINARY_UNITS)}
    table |= dict.fromkeys(("pi", "Pi", "PI"), (TokenKind.CONSTANT, "pi"))
    for spelling, name in _FUNCTIONS.items():
        cases = (spelling, spelling.capitalize(), spelling.upper())
        table |= dict.fromkeys(cases, (TokenKind.FUNCTION, name))
    for name in variables:
        stem, subscript = split_subscript(name) or (name, "")
        spellings = (stem + subscript, f"{stem}_{subscript}") if subscript else (name,)
        table |= dict.fromkeys(spellings, (TokenKind.VARIABLE, name))
    return table


def _match_name(text: str, start: int, variables: tuple[str, ...]) -> tuple[TokenKind, str, int]:
    """Return the kind, canonical spelling and end index of the longest name at `start`."""
    table = _build_name_table(variables)
    for end in range(min(len(text), start + max(map(len, table))), start, -1):
        spelling = text[start:end]
        if spelling not in table:
            continue
        kind, name = table[spelling]
        if spelling in ("log2", "log10") and not text.startswith("(", end):
            continue  # "log2" alone is the logarithm of 2
        if kind is TokenKind.FUNCTION and spelling[0] in variables and spelling[1:] in _FUNCTIONS:
            raise NotationError(
                f"`{spelling}` is ambiguous. Write `{name}` or `{spelling[0]}*{spelling[1:]}`."
            )
        if kind is not TokenKind.FUNCTION and re.match("[_0-9]", text[end : end + 1]):
            break
        return kind, name, end
    raise NotationError(_describe_unknown_name(text, start, variables))


def _describe_unknown_name(text: str, start: int, variables: tuple[str, ...]) -> str:
    """Return the message for the word or symbol at index `start` of `text`."""
    match = _WORD.match(text, start)
    if not match:
        symbol = sanitize_line(text[start]) if text[start].isprintable() else ""
        return f"The symbol `{symbol or ascii(text[start])[1:-1]}` cannot be read."
    word = match[0]
    stem = word.rstrip("0123456789")
    if stem in (*variables, "e", "pi") and (digits := word.removeprefix(stem)):
        return f"`{word}` is ambiguous. Write `{stem}^{digits}` or `{digits}*{stem}`."
    prefix = re.split("[^A-Za-z]", text[max(start - 30, 0) : start])[-1]
    if len(prefix + word) > 3:  # a word, rather than a product of variables
        word = prefix + word
    if not variables:
        return f"`{word}` is not a number, or a known constant or function."
    return f"`{word}` is not known here. Write the answer in terms of {', '.join(variables)}."
