"""Split the text of a cell at its solution markers into a public and a secret part."""

import ast
import re
from enum import Enum
from itertools import groupby
from operator import itemgetter
from textwrap import dedent
from typing import NamedTuple

from grader.course.notebook.python_source import parse_cell
from grader.engine.harness.tokens import is_code_line

CODE_PLACEHOLDER = "# YOUR CODE HERE\nraise NotImplementedError()"
OTTER_PLACEHOLDER = "..."


class Region(Enum):
    """A kind of marked region. The value is its name in the usual markers."""

    SOLUTION = "SOLUTION"
    HIDDEN_TESTS = "HIDDEN TESTS"
    MARK_SCHEME = "MARK SCHEME"
    TEMPLATE = "TEMPLATE"  # commented-out starter code at the end of a solution
    PROMPT = "PROMPT"  # starter code in a string


_REGION_PATTERNS = {
    Region.SOLUTION: r"(model )?(solutions?|answer)( no prompt| code)?|(your )?code here|your code",
    Region.HIDDEN_TESTS: r"hidden( tests?)?",
    Region.MARK_SCHEME: r"mark(ing)? scheme",
    Region.PROMPT: r"prompt",
}
_HTML_TAG = re.compile(r"</?(?:b|i|p|em|strong|font|span|div|details|summary|h\d)\b[^<>]*>", re.I)
_PARENTHESIZED = re.compile(r"\([^()]*\)")
_WORD = re.compile(r"[^\W\d_]+")
_BARE_MARKER = re.compile(r"((model|sample|reference) )?solutions?")
_BOLD_LABEL = re.compile(
    r"\s{0,9}(\*\*|__|<b>|<strong>|<!--) ?solution[ .]{0,3}([:*_<]|--|$)", re.I
)
_PLAIN_LABEL = re.compile(r"[\s#*_>]{0,12}((model|sample) )?(solution|answer)[*_ ]{0,4}(:|$)", re.I)
_LINE_MARKER = re.compile(r"#{1,9} ?solution( no prompt)?[ #]{0,9}$", re.I)
_ASSIGNMENT_TARGET = re.compile(
    r"""\s{0,99}(\w[\w., ]{0,99}(\[[^\]=]{0,99}\] ?)?=(?!=)|(["'])[\w ]{1,99}\3 ?:)"""
)
_STRING_PREFIX = re.compile(r"""\s{0,99}("{3}|'{3});?""")
_SECRET_WORDS = {"solution", "solutions", "soln", "sol", "answer", "answers", "hidden", "hide"}
_SECRET_WORDS |= {"secret", "private", "instructor", "teacher", "strip"}
_BOUNDARY_WORDS = {"begin", "start", "end", "stop"}
_INSTRUCTION_WORDS = {"your", "here", "this", "contains"}  # these address the student
_TAG = re.compile(r"[<\[{@%!]\S{1,60}|\w{1,30}[:_-]\w{1,30}")  # such as @answer
_NEUTRAL_MARKER = re.compile(r"(begin|end) (question|tests?|assignment)")
_MAX_MARKER_WORD_COUNT = 5


class MarkerError(ValueError):
    """A marker at the 1-based `line` of a cell is unknown, unpaired or misplaced."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


class SplitText(NamedTuple):
    """The parts of one cell."""

    public: str  # what students get
    reference: str  # with the solutions, and without the hidden tests
    solution: str = ""
    hidden_tests: str = ""
    mark_scheme: str = ""
    test_parts: tuple[tuple[str, bool], ...] = ()  # its code in order, and whether each is hidden


class _Marker(NamedTuple):
    region: Region
    is_start: bool
    has_placeholder: bool = True
    needs_end: bool = True  # otherwise the end of the cell may close the region


def split_code(source: str, placeholder: str, is_case_sensitive: bool = False) -> SplitText:
    """Return the parts of the code `source`, with `placeholder` in place of each solution.

    If `is_case_sensitive`, a comment `# solution` in lower case is no marker. Raise MarkerError
    for a marker that is unknown or unpaired.
    """
    lines = source.split("\n")
    markers = [_parse_code_marker(line, is_case_sensitive) for line in lines]
    regions = _assign_regions(markers)
    replacements = _replace_marked_statements(lines, markers, regions, is_case_sensitive)
    public: list[str] = []
    for index, (line, marker, region) in enumerate(zip(lines, markers, regions, strict=True)):
        if marker:
            if marker.region is Region.SOLUTION and marker.is_start and marker.has_placeholder:
                public += _format_placeholder(lines[index:], regions[index:], placeholder)
        elif index in replacements:
            public += replacements[index]
        elif region is Region.TEMPLATE:
            public.append(re.sub("# ?", "", line, count=1) if _is_comment(line) else "")
        elif region in (None, Region.PROMPT):
            _reject_unknown_marker(index, _get_comment(line), _is_comment(line))
            public.append(line)
    for index in replacements:
        regions[index] = Region.SOLUTION
    parts = _join_regions(lines, markers, regions)
    unreferenced = (Region.HIDDEN_TESTS, Region.MARK_SCHEME, Region.TEMPLATE, Region.PROMPT)
    reference = [
        line for line, kind in zip(lines, regions, strict=True) if kind not in unreferenced
    ]
    return SplitText("\n".join(public), "\n".join(reference), *parts, _split_tests(lines, regions))


def split_markdown(source: str, has_answer_headings: bool) -> SplitText:
    """Return the parts of the Markdown `source`. Raise MarkerError as `split_code` does.

    With `has_answer_headings`, a line such as "Answer:" or "## Solution" is a marker too.
    """
    lines = source.split("\n")
    markers: list[_Marker | None] = []
    labels: list[int] = []  # the lines that may have a solution after their marker
    for index, line in enumerate(lines):
        marker = _parse_region_marker(line)
        if not marker and _is_solution_label(line, has_answer_headings):
            marker = _Marker(Region.SOLUTION, is_start=True, needs_end=False)
            labels.append(index)
        markers.append(marker)
    regions = _assign_regions(markers)
    public = []
    for index, line in enumerate(lines):
        if regions[index] in (None, Region.PROMPT) and not markers[index]:
            _reject_unknown_marker(index, line if _has_boundary_word(line) else "", True)
            public.append(line)
    for index in labels:
        markers[index] = None
    return SplitText("\n".join(public), source, *_join_regions(lines, markers, regions))


def find_marked_lines(source: str) -> set[int]:
    """Return the 0-based indices of the lines of the code `source` that are inside a region."""
    regions = _assign_regions([_parse_code_marker(line, False) for line in source.split("\n")])
    return {index for index, region in enumerate(regions) if region}


def _list_words(text: str) -> list[str]:
    """Return the words of `text`, without HTML tags and parenthesized remarks."""
    return _WORD.findall(_PARENTHESIZED.sub("", _HTML_TAG.sub(" ", text)))


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")


def _get_comment(line: str) -> str:
    """Return the text after the first `#` of `line` that no quotation mark follows or precedes."""
    if _is_comment(line):
        return line.strip().lstrip("#")
    _, separator, comment = line.rpartition("#")
    return comment if separator and not {'"', "'"} & set(comment) else ""


def _has_boundary_word(text: str) -> bool:
    return any(word.lower() in _BOUNDARY_WORDS and word.isupper() for word in _list_words(text))


def _is_solution_label(line: str, has_answer_headings: bool) -> bool:
    """Return whether the Markdown `line` says that a solution follows."""
    if _BOLD_LABEL.match(line):
        return True
    text = _HTML_TAG.sub("", line)
    is_label = bool(_PLAIN_LABEL.match(text)) and _list_words(text)[0][0].isupper()
    return is_label and (has_answer_headings or "SOLUTION" in text)


def _parse_region_marker(text: str) -> _Marker | None:
    """Return the marker if `text` starts or ends a known region, whatever its punctuation."""
    words = [word.lower() for word in _list_words(text[:200]) if word.lower() != "of"]
    if len(words) < 2 or text.rstrip().endswith((".", ",")):
        return None
    for boundary, name_words in ((words[0], words[1:]), (words[-1], words[:-1])):
        name = " ".join(name_words)
        for region, pattern in _REGION_PATTERNS.items():
            if boundary.removesuffix("s") in _BOUNDARY_WORDS and re.fullmatch(pattern, name):
                is_start = boundary.startswith(("begin", "start"))
                return _Marker(region, is_start, has_placeholder="no prompt" not in name)
    return None


def _parse_code_marker(line: str, is_case_sensitive: bool) -> _Marker | None:
    """Return the marker that the code `line` consists of, or None."""
    if quotes := _STRING_PREFIX.match(line):
        marker = _parse_region_marker(line[quotes.end() :])
        return marker if marker and marker.region is Region.PROMPT else None
    if not _is_comment(line):
        return None
    if marker := _parse_region_marker(line):
        return marker
    name = " ".join(_list_words(line))
    if name == "TEMPLATE":
        return _Marker(Region.TEMPLATE, is_start=True)
    if "=" in line.strip("#= ") or (is_case_sensitive and not name.isupper()):
        return None
    if _BARE_MARKER.fullmatch(name.lower()) or name == "ANSWER":
        return _Marker(Region.SOLUTION, is_start=True, needs_end=False)
    if re.fullmatch(r"hidden tests?", name.lower()) or name == "HIDDEN":
        return _Marker(Region.HIDDEN_TESTS, is_start=True, needs_end=False)
    return None


def _assign_regions(markers: list[_Marker | None]) -> list[Region | None]:
    """Return the region of each line, given its item of `markers`. A marker is inside its region.

    Raise MarkerError if a region is not closed, is not open, or overlaps another.
    """
    regions: list[Region | None] = []
    start: _Marker | None = None
    start_index = 0
    region = None
    for index, marker in enumerate(markers):
        is_inside_solution = bool(start and start.region is Region.SOLUTION)
        if marker and marker.region is Region.TEMPLATE:
            if not is_inside_solution:
                raise MarkerError(index + 1, "`TEMPLATE` is outside any solution.")
            region = Region.TEMPLATE
        elif marker and marker.is_start:
            if start and not marker.needs_end:  # a heading within the region
                markers[index] = None
            elif start and start.needs_end:
                message = f"This marker is inside the region that line {start_index + 1} starts."
                raise MarkerError(index + 1, f"{message} Add `END {start.region.value}` above it.")
            else:
                start, start_index, region = marker, index, marker.region
        regions.append(region)
        if marker and not marker.is_start:
            if not start or start.region is not marker.region:
                message = f"This ends a region, but no `BEGIN {marker.region.value}` is open."
                raise MarkerError(index + 1, message)
            start = region = None
    if start and start.needs_end:
        raise MarkerError(start_index + 1, f"This marker has no `END {start.region.value}`.")
    return regions


def _join_regions(
    lines: list[str], markers: list[_Marker | None], regions: list[Region | None]
) -> tuple[str, str, str]:
    """Return the solution, the hidden tests and the mark scheme among `lines`."""
    rows = list(zip(lines, markers, regions, strict=True))
    solution, hidden_tests, mark_scheme = (
        "\n".join(line for line, marker, region in rows if region is kind and not marker)
        for kind in (Region.SOLUTION, Region.HIDDEN_TESTS, Region.MARK_SCHEME)
    )
    return solution, hidden_tests, mark_scheme


def _split_tests(lines: list[str], regions: list[Region | None]) -> tuple[tuple[str, bool], ...]:
    """Return the runs of visible and hidden `lines` of a test, with whether each is hidden.

    Hidden lines within a block cannot run alone, so then the hidden part is the whole test.
    """
    rows = [
        (line, region is not None)
        for line, region in zip(lines, regions, strict=True)
        if region is not Region.MARK_SCHEME
    ]
    runs = [(is_hidden, [row[0] for row in run]) for is_hidden, run in groupby(rows, itemgetter(1))]
    first_lines = (next(filter(is_code_line, run), "") for _, run in runs[1:])
    if any(line[:1].isspace() for line in first_lines):
        visible_lines = [line for line, is_hidden in rows if not is_hidden]
        runs = [(False, visible_lines), (True, [line for line, _ in rows])]
    return tuple(("\n".join(run), is_hidden) for is_hidden, run in runs)


def _format_placeholder(
    lines: list[str], regions: list[Region | None], placeholder: str
) -> list[str]:
    """Return `placeholder`, indented like the solution that `lines` start with.

    The result is empty if that solution has a template.
    """
    length = 1
    while length < len(lines) and regions[length] in (Region.SOLUTION, Region.TEMPLATE):
        if regions[length] is Region.TEMPLATE:
            return []
        if _is_comment(lines[length]) and _parse_region_marker(lines[length]):
            break
        length += 1
    code_lines = [line for line in lines[1:length] if line.strip() and not _is_comment(line)]
    first_line = (code_lines or lines)[0]
    indent = first_line[: len(first_line) - len(first_line.lstrip())]
    return [indent + line for line in placeholder.split("\n")]


def _replace_marked_statements(
    lines: list[str],
    markers: list[_Marker | None],
    regions: list[Region | None],
    is_case_sensitive: bool,
) -> dict[int, list[str]]:
    """Return, by index in `lines`, the public lines for statements that end in `# SOLUTION`."""
    matches = {
        index: match
        for index, line in enumerate(lines)
        if not regions[index] and not markers[index] and (match := _LINE_MARKER.search(line))
        if not is_case_sensitive or match[0].isupper()
    }
    spans = _list_statement_spans("\n".join(lines)) if matches else []
    replacements: dict[int, list[str]] = {}
    for index, match in matches.items():
        # On a middle line of a statement, the marker hides only that line, such as one argument.
        first, last = next((span for span in spans if index in span), (index, index))
        replacements |= {inner: [] for inner in range(first, last + 1)}
        target = _ASSIGNMENT_TARGET.match(lines[first])
        indent = lines[first][: len(lines[first]) - len(lines[first].lstrip())]
        comma = "," if lines[last].partition("#")[0].rstrip().endswith(",") else ""
        if not match[1]:
            replacements[first] = [(f"{target[0]} ..." if target else f"{indent}...") + comma]
    return replacements


def _list_statement_spans(source: str) -> list[tuple[int, int]]:
    """Return the 0-based first and last line of each simple statement in `source`."""
    return [
        (node.lineno - 1, (node.end_lineno or node.lineno) - 1)
        for node in ast.walk(parse_cell(dedent(source)))
        if isinstance(node, ast.stmt) and not hasattr(node, "body")
    ]


def _reject_unknown_marker(index: int, comment: str, is_whole_line: bool) -> None:
    """Raise MarkerError if `comment`, on the public line at `index`, looks like a marker."""
    words = _list_words(comment[:200])
    names = [word.lower() for word in words]
    if "AUTOTEST" in words:
        raise MarkerError(index + 1, "AUTOTEST lines are not supported. Write an `assert` instead.")
    if not 0 < len(words) <= _MAX_MARKER_WORD_COUNT:
        return
    secret_words = [word for word in words if word.lower() in _SECRET_WORDS]
    is_instruction = not _INSTRUCTION_WORDS.isdisjoint(names)
    has_boundary = not _BOUNDARY_WORDS.isdisjoint((names[0], names[-1])) and len(names) <= 3
    is_tag = bool(_TAG.fullmatch(comment.strip()))
    is_capitalized = any(word.isupper() for word in secret_words) and not is_instruction
    is_unknown_region = is_whole_line and words[0] == "BEGIN" and not comment.rstrip().endswith(".")
    if _NEUTRAL_MARKER.fullmatch(" ".join(names)):
        return
    if is_capitalized or (secret_words and (has_boundary or is_tag)) or is_unknown_region:
        raise MarkerError(
            index + 1,
            f"`{comment.strip()[:60]}` looks like a marker, but is not a known one, so a solution "
            "could be released. Use `BEGIN SOLUTION` and `END SOLUTION`, or reword it.",
        )
