"""A whole submission as HTML. It is built without a template, for speed on many lines."""

import re
from collections.abc import Callable, Collection
from html import escape
from typing import NamedTuple

from markupsafe import Markup

from grader.engine.submission.files import Files
from grader.engine.submission.notebook import read_cells
from grader.engine.submission.outline import MAX_CODE_BYTES
from grader.engine.submission.upload import is_kit_file, unpack_files
from grader.errors import InvalidSubmissionError
from grader.model.attempts import Attempt
from grader.util.text import sanitize_line

FileLoader = Callable[[Attempt], Files]  # loads the files of an attempt with a `files_digest`

_MAX_DATA_FILE_LENGTH = 10_000
_MAX_TOTAL_LENGTH = 4 * MAX_CODE_BYTES
_BLOCK_OVERHEAD_LENGTH = 20  # charged for each block, so that empty cells use up the limit too
_CODE_EXTENSIONS = (".py", ".ipy", ".ipynb")
_DEFINITION = re.compile(r"\n(?:def +|class +|(?=\w+ *[=:]))(\w+)")
# The kit's notebook embeds its checker as one base64 string, which is most of the file.
_MIN_EMBEDDED_CHECKER_LENGTH = 10_000
_EMBEDDED_CHECKER = re.compile(rb"(?<![\w+/=])[\w+/=]{%d,}" % _MIN_EMBEDDED_CHECKER_LENGTH)
_SEE_DOWNLOAD = "The file itself is in the download that was graded."


class Listing(NamedTuple):
    html: Markup
    anchored_names: Collection[str]  # each has the anchor `code-NAME`, at its last definition


class _Block(NamedTuple):
    """A notebook cell, or the text of any other file."""

    text: str
    cell_number: int = 0  # among a notebook's code cells; 0 outside a notebook
    is_code: bool = True


class _Position(NamedTuple):
    block_index: int
    offset: int


def load_attempt_files(
    attempt: Attempt, load_files: FileLoader
) -> tuple[dict[str, bytes], list[str]]:
    """Return the files of `attempt` by path, with zips extracted, and why any is missing."""
    if not attempt.files_digest:
        return {}, ["The record does not hold these files. Grade the upload again to see them."]
    try:
        return unpack_files(load_files(attempt))
    except InvalidSubmissionError as error:
        return {}, [str(error)]


def render_listing(
    attempt: Attempt, load_files: FileLoader, names_to_anchor: Collection[str] = ()
) -> Listing:
    """Return the files of `attempt` as HTML, within the length limits.

    The graded file comes first, with an anchor for each of `names_to_anchor` that it defines.
    """
    files, problems = load_attempt_files(attempt, load_files)
    fragments = [_render_note(problem) for problem in problems]
    graded_path = attempt.result.file
    anchors: dict[str, _Position] = {}
    remaining_length = _MAX_TOTAL_LENGTH
    paths = sorted(
        files, key=lambda path: (path != graded_path, not path.endswith(_CODE_EXTENSIONS))
    )
    for path in paths:
        data = files[path]
        fragments.append(_render_file_heading(path, len(data), path == graded_path))
        if path == graded_path:
            blocks, note = _split_blocks(path, data, remaining_length)
            anchors = _find_definitions(blocks, names_to_anchor)
            fragments += _render_blocks(blocks, anchors)
        else:
            blocks, note = _split_other_file(path, data, remaining_length)
            fragments += _render_blocks(blocks, {})
        remaining_length -= sum(len(block.text) for block in blocks)
        if note:
            fragments.append(_render_note(note))
    return Listing(Markup("".join(fragments)), anchors.keys())


def _split_other_file(path: str, data: bytes, max_length: int) -> tuple[list[_Block], str]:
    """Return what `_split_blocks` does, under the lower limits for a file that was not graded."""
    if is_kit_file(data) or path.endswith("handout.html"):
        return [], "This came with the kit."
    is_code = path.lower().endswith(_CODE_EXTENSIONS)
    file_limit = MAX_CODE_BYTES if is_code else _MAX_DATA_FILE_LENGTH
    return _split_blocks(path, data, min(max_length, file_limit))


def _split_blocks(path: str, data: bytes, max_length: int) -> tuple[list[_Block], str]:
    """Return up to `max_length` characters of `data` as blocks, and a note if that is not all."""
    if b"\0" in data[:2000] or data.startswith(b"%PDF"):
        return [], f"This is not text. {_SEE_DOWNLOAD}"
    if len(data) > _MIN_EMBEDDED_CHECKER_LENGTH:
        data = _EMBEDDED_CHECKER.sub(b"...", data, 1)
    blocks = []
    if data[:20].lstrip(b"\xef\xbb\xbf \r\n").startswith(b"{"):
        try:
            blocks = _read_notebook_blocks(path, data)
        except InvalidSubmissionError:
            max_length = min(max_length, _MAX_DATA_FILE_LENGTH)
    if not blocks:
        # A character takes up to 4 bytes, and one extra character shows that there is more.
        text = data[: 4 * (max_length + 1)].decode("utf-8-sig", "replace")
        blocks = [_Block(text.replace("\r\n", "\n").replace("\r", "\n"))]
    return _truncate_blocks(blocks, max_length)


def _read_notebook_blocks(path: str, data: bytes) -> list[_Block]:
    """Return a block for each cell of the notebook `data`. Raises InvalidSubmissionError."""
    blocks = []
    cell_number = 0
    for is_code, text in read_cells(path, data):
        cell_number += is_code
        blocks.append(_Block(text, cell_number, is_code))
    return blocks


def _truncate_blocks(blocks: list[_Block], max_length: int) -> tuple[list[_Block], str]:
    """Return `blocks` cut to `max_length` characters in all, and a note if any text was cut."""
    kept_blocks = []
    remaining_length = max_length
    for block in blocks:
        kept_blocks.append(block._replace(text=block.text[:remaining_length].rstrip("\n")))
        if len(block.text) > remaining_length:
            return kept_blocks, f"The rest is too long to show. {_SEE_DOWNLOAD}"
        remaining_length = max(remaining_length - len(block.text) - _BLOCK_OVERHEAD_LENGTH, 0)
    return kept_blocks, ""


def _find_definitions(blocks: list[_Block], names: Collection[str]) -> dict[str, _Position]:
    """Return the start of the last top-level line in `blocks` that defines each of `names`."""
    return {
        match[1]: _Position(block_index, match.start())
        for block_index, block in enumerate(blocks)
        if block.is_code
        for match in _DEFINITION.finditer(f"\n{block.text}")
        if match[1] in names
    }


def _render_blocks(blocks: list[_Block], anchors: dict[str, _Position]) -> list[str]:
    """Return each of `blocks` as HTML, with `anchors` inserted at their positions."""
    fragments = []
    for block_index, block in enumerate(blocks):
        if block.is_code:
            names_by_offset = {
                position.offset: name
                for name, position in anchors.items()
                if position.block_index == block_index
            }
            fragments.append(_render_code_block(block, names_by_offset))
        else:
            fragments.append(f'<p class="text-cell">{escape(block.text)}</p>')
    return fragments


def _render_code_block(block: _Block, names_by_offset: dict[int, str]) -> str:
    """Return `block` as HTML with one <i> for each line, and an anchor at each offset."""
    fragments = []
    start = 0
    for offset, name in sorted(names_by_offset.items()):
        fragments += [escape(block.text[start:offset], quote=False), f'<b id="code-{name}"></b>']
        start = offset
    fragments.append(escape(block.text[start:], quote=False))
    lines = "".join(fragments).replace("\n", "</i>\n<i>")
    label = f'<p class="cell">Cell {block.cell_number}</p>' if block.cell_number else ""
    return f'{label}<pre class="listing" tabindex="0"><i>{lines}</i></pre>'


def _render_file_heading(path: str, byte_count: int, is_graded: bool) -> str:
    details = f"graded, {byte_count:,} bytes" if is_graded else f"{byte_count:,} bytes"
    return f"<h3><code>{escape(sanitize_line(path))}</code> <small>{details}</small></h3>"


def _render_note(text: str) -> str:
    return f'<p class="soft">{escape(sanitize_line(text))}</p>'
