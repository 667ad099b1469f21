"""Apply Python's tokenizer to text that may not be valid Python."""

import tokenize
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

# These cannot occur inside brackets, so a bracket that is open at one of them is never closed.
_STATEMENT_KEYWORDS = frozenset(["def", "class", "import", "return", "while", "try", "raise"])
_MAX_PREFIX_LENGTH = 300


def scan_logical_line(lines: list[str], start: int) -> tuple[int, bool]:
    """Tokenize the logical line that begins at `lines[start]`.

    Returns the index after the last line read, and whether the logical line was complete.
    """
    end = start

    def read_lines() -> Iterator[str]:
        nonlocal end
        for index in range(start, len(lines)):
            end = index + 1
            line = lines[index].lstrip() if index == start else lines[index]
            yield line + "\n"

    for token in _generate_tokens(read_lines()):
        if token.type == tokenize.NEWLINE:
            return end, True
        if token.start[0] > 1 and token.string in _STATEMENT_KEYWORDS:
            break
    return end, False


def get_first_tokens(line: str, count: int) -> list[str]:
    """Return the first `count` tokens of `line`, without comments, padded with empty strings."""
    tokens = _generate_tokens(iter([line.lstrip()[:_MAX_PREFIX_LENGTH] + "\n"]))
    strings = (token.string.strip() for token in tokens if token.type != tokenize.COMMENT)
    return list(islice(chain(strings, [""] * count), count))


def is_code_line(line: str) -> bool:
    """Return whether `line` is neither blank nor a comment."""
    return line.lstrip()[:1] not in ("", "#")


def get_indent(line: str) -> str:
    """Return the leading whitespace of `line`."""
    return line[: len(line) - len(line.lstrip())]


def dedent_lines(lines: list[str]) -> list[str]:
    """Return `lines` with the first code line's indent removed from each line that has it."""
    indent = get_indent(next(filter(is_code_line, lines), ""))
    return [line.removeprefix(indent) for line in lines]


def _generate_tokens(lines: Iterator[str]) -> Iterator[tokenize.TokenInfo]:
    """Yield the tokens of `lines` up to the first error, past which time can be quadratic."""
    with suppress(tokenize.TokenError, SyntaxError, ValueError, SystemError):
        for token in tokenize.generate_tokens(lambda: next(lines, "")):
            if token.type == tokenize.ERRORTOKEN:
                return
            yield token
