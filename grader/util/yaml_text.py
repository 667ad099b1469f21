"""Guards for the two ways in which YAML silently changes free text: comments and escapes.

In unquoted free text, a comment has two spaces before its `#` and one after, ` #3` and ` # of` are
text, and any other ` #` is an error.
"""

import json
import re
from typing import Any

from grader.util.yaml_builder import KeyPath, YamlValueError

BACKSLASH_FIX = "Put the text in single quotes, or write each backslash twice."

_FREE_TEXT_KEYS = {
    "about",
    "comment",
    "description",
    "edition",
    "explanation",
    "feedback",
    "hand_in",
    "hint",
    "introduction",
    "message",
    "model_answer",
    "name",
    "note",
    "reason",
    "rubric",
    "says",
    "statement",
    "text",
    "title",
    "why",
}
_FREE_TEXT_MAPPINGS = {"outcomes", "competencies"}  # top-level keys; every value is free text

_LINE_BREAK = re.compile("\r\n|[\r\n\x85\u2028\u2029]")
_COMMENT = re.compile(r"[ \t]{2,}#(\s|$)")
_NUMBER_SIGN = re.compile(r"#(\d| of )")
_UNSPACED_HASH = re.compile(r"#[^\s#]")
_ESCAPE_OR_DOLLAR = re.compile(r"\\(?:ne\.g|[a-zA-Z]+|.)|\$\$?", re.S)
# The LaTeX commands that start with a valid YAML escape. `\n` and `\t` are often intended, so
# commands that start with those are listed by name.
_LATEX_COMMAND = re.compile(
    r"[abefvLNP][a-zA-Z]+|r[a-z]+|t(?:a[gnu]|anh|ext\w*|frac|heta|herefore|ilde|imes|o|op|r|race"
    r"|riangle\w*)|n(?:abla|e|eg|eq|ewline|exists|geq|i|leq|mid|orm|ot|otin|u|ull|ullity)"
)


def is_free_text_key(key_path: KeyPath) -> bool:
    """Return whether the value at `key_path` is text for people, rather than code or data."""
    if len(key_path) == 2 and key_path[0] in _FREE_TEXT_MAPPINGS:
        return True
    return bool(key_path) and key_path[-1] in _FREE_TEXT_KEYS


class YamlSource:
    """The lines of the YAML file `source`, which the marks of the parser's events refer to."""

    def __init__(self, source: bytes) -> None:
        self._lines = _LINE_BREAK.split(source.decode(json.detect_encoding(source), "replace"))

    def read_text_after(self, event: Any, key_path: KeyPath, in_flow_mapping: bool) -> str:
        """Return the text that YAML dropped as a comment after the unquoted scalar `event`.

        Returns "" if it dropped nothing, or a comment. Raises YamlValueError if what it dropped is
        ambiguous, or cannot be restored because the value continues after it.
        """
        line_index: int = event.end_mark.line
        remainder = self._lines[line_index][event.end_mark.column :]
        dropped = remainder.strip()
        continuation = self._get_continuation(line_index)
        if not dropped and _UNSPACED_HASH.match(continuation):
            dropped = continuation
        elif not dropped.startswith("#") or _COMMENT.match(remainder):
            return ""
        elif _NUMBER_SIGN.match(dropped) and not (in_flow_mapping or continuation):
            return remainder.rstrip() if event.value else dropped
        raise YamlValueError(
            key_path,
            f"YAML would drop `{dropped[:40]}` from this text. If it belongs there, put the text "
            "in single quotes. If it is a comment, put two spaces before the # and one after it.",
        )

    def check_escapes(self, event: Any, key_path: KeyPath) -> None:
        """Raise YamlValueError if the double-quoted scalar `event` has LaTeX that YAML unescapes.

        For example, the start of `\\theta` would become a tab.
        """
        tokens = _ESCAPE_OR_DOLLAR.findall(self._get_scalar_source(event))
        remaining_dollar_count = sum(token.startswith("$") for token in tokens)
        in_formula = False
        for token in tokens:
            if token.startswith("$"):
                remaining_dollar_count -= 1
                in_formula = not in_formula and remaining_dollar_count > 0
            elif _is_latex_command(token[1:], in_formula):
                raise YamlValueError(
                    key_path,
                    f"In double quotes, YAML turns the `{token[:2]}` of `{token[:30]}` into a "
                    f"control character. {BACKSLASH_FIX}",
                )

    def _get_continuation(self, line_index: int) -> str:
        """Return the line after `line_index`, stripped, if indented past that line's key, or ""."""
        if line_index + 1 >= len(self._lines):
            return ""
        line, next_line = self._lines[line_index : line_index + 2]
        key_column = len(line) - len(line.lstrip(" -"))
        next_indent = len(next_line) - len(next_line.lstrip())
        return next_line.strip() if next_indent > key_column else ""

    def _get_scalar_source(self, event: Any) -> str:
        """Return the scalar `event` as it is written in the file."""
        start, end = event.start_mark, event.end_mark
        if start.line == end.line:
            return str(self._lines[start.line][start.column : end.column])
        first, *middle, last = self._lines[start.line : end.line + 1]
        return "\n".join([first[start.column :], *middle, last[: end.column]])


def _is_latex_command(word: str, in_formula: bool) -> bool:
    """Return whether `word`, after a backslash, is LaTeX. In a formula no tab is intended."""
    return bool(_LATEX_COMMAND.fullmatch(word)) or (in_formula and len(word) > 1 and word[0] == "t")
