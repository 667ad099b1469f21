"""The parser's position in a list of tokens, and the errors that quote the text at it."""

from collections.abc import Sequence

from grader.engine.mathematics.syntax import NotationError
from grader.engine.mathematics.tokens import CLOSING_BRACKETS, Token, TokenKind, tokenize
from grader.util.text import sanitize_line

TOP_LEVEL = -1  # in place of the index of an opening bracket
_MAX_QUOTE_LENGTH = 60


class TokenCursor:
    """Iterates over the tokens of `text`. Raises NotationError if its brackets are unbalanced."""

    def __init__(self, text: str, variables: Sequence[str]) -> None:
        self._text = text
        self.tokens = tokenize(text, variables)
        self.index = 0
        self.brackets_with_commas = self._match_brackets()

    @property
    def token(self) -> Token:
        return self.tokens[self.index]

    def get_token(self, offset: int) -> Token:
        """Return the token at `offset` from the current one, or the END token."""
        return self.tokens[min(self.index + offset, len(self.tokens) - 1)]

    def advance(self) -> Token:
        """Consume the current token, and return it."""
        self.index += 1
        return self.get_token(-1)

    def accept(self, symbol: str) -> bool:
        """Consume the current token if it is `symbol`, and return whether it was."""
        is_match = self.token.text == symbol
        self.index += is_match
        return is_match

    def split_first_digit(self) -> str:
        r"""Consume and return the first digit of the current number, as TeX does in `\frac12`."""
        token = self.token
        if len(token.text) == 1:
            return self.advance().text
        self.tokens[self.index] = token._replace(text=token.text[1:], start=token.start + 1)
        return token.text[0]

    def quote(self, start_index: int, end_index: int | None = None) -> str:
        """Return the text of the tokens from `start_index` to before `end_index`, or to here."""
        end = self.tokens[(self.index if end_index is None else end_index) - 1].end
        return sanitize_line(self._text[self.tokens[start_index].start : end], _MAX_QUOTE_LENGTH)

    def create_unexpected_error(self) -> NotationError:
        """Return the error for a current token that the grammar does not allow."""
        if self.token.kind is TokenKind.END:
            if not self.index:
                return NotationError("Nothing is written here.")
            return NotationError(f"Something is missing after `{self.get_token(-1).text}`.")
        if not self.index:
            return NotationError(f"Something is missing before `{self.token.text}`.")
        context = self.quote(max(self.index - 3, 0))
        return NotationError(f"`{self.token.text[:20]}` cannot follow `{context}`.")

    def _match_brackets(self) -> set[int]:
        """Return the indices of the opening brackets that directly contain a comma."""
        open_indices = [TOP_LEVEL]
        indices_with_commas = set()
        for index, token in enumerate(self.tokens):
            if token.text in CLOSING_BRACKETS:
                open_indices.append(index)
            elif token.text == ",":
                indices_with_commas.add(open_indices[-1])
            elif token.text in CLOSING_BRACKETS.values():
                if len(open_indices) == 1:
                    raise NotationError(f"The bracket `{token.text}` is never opened.")
                opening = self.tokens[open_indices.pop()].text
                if CLOSING_BRACKETS[opening] != token.text:
                    raise NotationError(f"The bracket `{opening}` is closed by `{token.text}`.")
        if len(open_indices) > 1:
            opening = self.tokens[open_indices[-1]].text
            raise NotationError(f"The bracket `{opening}` is never closed.")
        return indices_with_commas
