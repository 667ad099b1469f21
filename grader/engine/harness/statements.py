"""Split a file into top-level statements, so that a syntax error in one does not affect others.

All student source is parsed through this module. It reads each line a bounded number of times.
"""

import __future__

import ast
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Generic, TypeVar

from grader.engine.harness.ipython_syntax import (
    parse_run_path,
    strip_prompt,
    translate_ipython_line,
)
from grader.engine.harness.protocol import SUBMISSION_FILENAME
from grader.engine.harness.tokens import (
    dedent_lines,
    get_first_tokens,
    is_code_line,
    scan_logical_line,
)

CodeT = TypeVar("CodeT")  # a code object or a syntax tree

PARSE_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError, SystemError)
_CLAUSE_KEYWORDS = ("else", "elif", "except", "finally")
_MAIN_GUARDS = ("if__name__==__main__", "if__main__==__name__")  # without their punctuation
_DELETE_PUNCTUATION = str.maketrans("", "", " \t()'\"")
_EXTRA_LOOKAHEAD_LENGTH = 100_000  # characters, in addition to twice the length of the file
# Annotations are not evaluated, so that a forgotten import of `Callable` costs no marks.
_COMPILER_FLAGS = __future__.annotations.compiler_flag


class Statement(Generic[CodeT]):
    """A top-level statement that starts at `line` of `file`."""

    def __init__(self, file: str, line: int, text: str) -> None:
        self.file = file
        self.line = line
        self.text = text  # Python source, without prompts or magics
        self.code: CodeT | None = None
        self.error: Exception | None = None  # the reason why `code` is None
        self.magic_lines: tuple[int, ...] = ()  # the lines of IPython syntax that were ignored
        self.run_path = ""  # the argument of a `%run`
        self.is_in_main_block = False  # whether it is under `if __name__ == "__main__"`


def compile_statement(source: str | ast.Module, file: str, line: int) -> CodeType:
    """Return `source` compiled as if it started at `line` of `file`."""
    code = compile(source, file, "exec", _COMPILER_FLAGS, dont_inherit=True)
    return _shift_code_lines(code, line - 1)


def parse_statement(source: str, file: str, line: int) -> ast.Module:
    """Return the syntax tree of `source`. Its line numbers start at 1, regardless of `line`."""
    return ast.parse(source, file)


def split_statements(
    source: str, build_code: Callable[[str, str, int], CodeT], file: str = SUBMISSION_FILENAME
) -> Iterator[Statement[CodeT]]:
    """Yield the top-level statements of `source` in order, each with its `code` or its `error`.

    `build_code` is `compile_statement` or `parse_statement`.
    """
    return _StatementSplitter(source, build_code, file).iter_statements()


def find_referenced_names(code: CodeType) -> set[str]:
    """Return the global and attribute names in `code`, including its nested functions."""
    names = set(code.co_names)
    for constant in code.co_consts:
        if type(constant) is CodeType:
            names |= find_referenced_names(constant)
    return names


class _StatementSplitter(Generic[CodeT]):
    """Splits one file. `start` and `end` are indices of lines, counted from 0."""

    def __init__(
        self, source: str, build_code: Callable[[str, str, int], CodeT], file: str
    ) -> None:
        self._lines = source.split("\n")
        self._build_code = build_code
        self._file = file
        # Limits the characters that are read more than once, which keeps the total time linear.
        self._remaining_lookahead = 2 * len(source) + _EXTRA_LOOKAHEAD_LENGTH

    def iter_statements(self) -> Iterator[Statement[CodeT]]:
        """Yield every statement, first rewriting pasted prompts and `__main__` blocks in place."""
        start = prompts_end = main_block_end = 0
        while start < len(self._lines):
            line = self._lines[start]
            if not is_code_line(line):
                start += 1
                continue
            if start >= prompts_end and strip_prompt(line, allow_continuation=False) is not None:
                prompts_end = self._strip_prompts(start)
                continue
            if start >= main_block_end and "__main__" in line and _is_main_guard(line):
                main_block_end = self._unwrap_main_block(start)
                continue
            statement, end = self._read_statement(start)
            for part in self._split_at_indentation_error(statement):
                part.is_in_main_block = start < main_block_end
                yield part
            start = end

    def _read_statement(self, start: int) -> tuple[Statement[CodeT], int]:
        """Return the statement that begins at `start`, and the index of the line after it."""
        end = self._find_next_statement(start)
        lines = self._lines[start:end]
        statement = self._create_statement(start, lines)
        if statement.code is not None:
            return statement, end
        # A bracket or a string may continue at column 0, and a line may be a magic.
        python_lines, magic_lines = self._translate_logical_lines(start, end)
        if not python_lines or python_lines == lines:
            return statement, end
        translated = self._create_statement(start, python_lines)
        if translated.code is None and len(python_lines) > len(lines):
            return statement, end
        # After an invalid decorator, the remaining lines will be read again.
        self._consume_lookahead(lines[len(python_lines) :])
        run_paths = (parse_run_path(self._lines[number - 1]) for number in magic_lines)
        translated.run_path = next(filter(None, run_paths), "")
        translated.magic_lines = () if translated.run_path else magic_lines
        return translated, start + len(python_lines)

    def _create_statement(self, start: int, lines: list[str]) -> Statement[CodeT]:
        """Return `lines`, which begin at `start`, as a statement with its code or its error."""
        statement: Statement[CodeT] = Statement(self._file, start + 1, "\n".join(lines) + "\n")
        try:
            statement.code = self._build_code(statement.text, self._file, start + 1)
        except PARSE_ERRORS as error:
            if isinstance(error, SyntaxError):
                _shift_error_lines(error, start)
            statement.error = error.with_traceback(None)
        return statement

    def _find_next_statement(self, start: int) -> int:
        """Return the first index after `start` at which, by indentation, a new statement begins."""
        lines = self._lines
        follows_decorator = lines[start][0] == "@"
        for index in range(start + 1, len(lines)):
            if _is_statement_start(lines[index]):
                if not follows_decorator:
                    return index
                follows_decorator = lines[index][0] == "@"
        return len(lines)

    def _translate_logical_lines(
        self, start: int, expected_end: int
    ) -> tuple[list[str], tuple[int, ...]]:
        """Tokenize the statement at `start`, counting lines past `expected_end` as lookahead.

        Returns its lines as Python and the line numbers of its ignored magics. Both are empty if
        the statement is incomplete or the lookahead is used up.
        """
        lines = self._lines
        python_lines: list[str] = []
        magic_lines: list[int] = []
        index = start
        must_continue = True
        while index < len(lines) and (must_continue or not _is_statement_start(lines[index])):
            line = lines[index]
            end = index + 1
            if not is_code_line(line):
                python_lines.append(line)
            elif (translated := translate_ipython_line(line)) is not None:
                python_lines.append(translated)
                if translated.strip() == "pass":
                    magic_lines.append(index + 1)
                must_continue = False
            else:
                if self._remaining_lookahead < 0:
                    return [], ()
                end, is_complete = scan_logical_line(lines, index)
                if not is_complete:
                    self._consume_lookahead(lines[expected_end:end])
                    return [], ()
                python_lines += lines[index:end]
                must_continue = line[0] == "@"
            index = end
        self._consume_lookahead(lines[expected_end:index])  # they may still fail to compile
        return python_lines, tuple(magic_lines)

    def _consume_lookahead(self, lines: list[str]) -> None:
        self._remaining_lookahead -= sum(len(line) + 1 for line in lines)

    def _strip_prompts(self, start: int) -> int:
        """Remove the prompts of the pasted session at `start`, and return the index after it."""
        lines = self._lines
        for index in range(start, len(lines)):
            code = strip_prompt(lines[index], allow_continuation=True)
            if code is not None:
                lines[index] = code
            elif _is_statement_start(lines[index]):
                return index
        return len(lines)

    def _unwrap_main_block(self, start: int) -> int:
        """Turn the `__main__` block at `start` into top-level code; return the index after it."""
        lines = self._lines
        condition, _, inline_body = lines[start].partition(":")
        end = self._find_next_statement(start)
        python_lines, _ = self._translate_logical_lines(start, end)
        end = max(end, start + len(python_lines))
        if condition.translate(_DELETE_PUNCTUATION) not in _MAIN_GUARDS:
            # The condition has other terms, so the block remains one statement.
            condition = condition.replace("__name__", "(__name__[:0] + '__main__')")
            lines[start] = f"{condition}:{inline_body}"
            return end
        else_indices = (index for index in range(start, end) if lines[index].startswith("else:"))
        body_end = next(else_indices, end)
        lines[start:body_end] = [inline_body.strip(), *dedent_lines(lines[start + 1 : body_end])]
        if body_end < end:
            lines[body_end] = "if True:" + lines[body_end].removeprefix("else:")
        return body_end

    def _split_at_indentation_error(self, statement: Statement[CodeT]) -> list[Statement[CodeT]]:
        """Return `statement`, split in two if a complete statement precedes a wrong indent."""
        error = statement.error
        if not isinstance(error, IndentationError) or (error.lineno or 0) <= statement.line:
            return [statement]
        assert error.lineno
        lines = statement.text.split("\n")
        error_index = error.lineno - statement.line
        valid_part = self._create_statement(statement.line - 1, lines[:error_index])
        last_line = next(filter(is_code_line, reversed(lines[:error_index])), "")
        is_function = valid_part.text.startswith(("def ", "@"))
        is_incomplete = is_function and get_first_tokens(last_line, 1) != ["return"]
        if valid_part.code is None or is_incomplete:
            return [statement]
        invalid_part = Statement[CodeT](self._file, error.lineno, "\n".join(lines[error_index:]))
        invalid_part.error = error
        return [valid_part, invalid_part]


def _is_statement_start(line: str) -> bool:
    """Return whether `line` has code at column 0 that does not continue an earlier statement."""
    if not line or line[0] in "#)]}" or line[0].isspace():
        return False
    if not line.startswith(_CLAUSE_KEYWORDS):
        return True
    return get_first_tokens(line, 1)[0] not in _CLAUSE_KEYWORDS


def _is_main_guard(line: str) -> bool:
    """Return whether `line` is an `if` header that tests `__name__`, other than with `!=`."""
    condition, colon, _ = line.partition(":")
    if not colon or get_first_tokens(condition, 1) != ["if"]:
        return False
    normalized = condition.translate(_DELETE_PUNCTUATION)
    return "__name__" in normalized and "!=" not in normalized


def _shift_code_lines(code: CodeType, offset: int) -> CodeType:
    """Return `code` with `offset` added to its line numbers.

    Prepending blank lines to each statement instead would take quadratic time.
    """
    if not offset:
        return code
    constants = [
        _shift_code_lines(constant, offset) if type(constant) is CodeType else constant
        for constant in code.co_consts
    ]
    return code.replace(co_firstlineno=code.co_firstlineno + offset, co_consts=tuple(constants))


def _shift_error_lines(error: SyntaxError, offset: int) -> None:
    """Add `offset` to the line number of `error`, and to one at the end of its message."""
    error.lineno = (error.lineno or 1) + offset
    prefix, separator, suffix = (error.msg or "").rpartition(" line ")
    number = suffix.rstrip(")")
    if separator and number.isdecimal():
        error.msg = f"{prefix}{separator}{int(number) + offset}{suffix[len(number) :]}"
