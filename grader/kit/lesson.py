"""Render the cells of a student's notebook as HTML that needs no other file."""

import mimetypes
import posixpath
from base64 import b64encode
from collections.abc import Iterable, Mapping
from html.parser import HTMLParser
from typing import Any
from urllib.parse import unquote

from markupsafe import Markup

from grader.course.loader import AssignmentFiles
from grader.kit.student_cells import StudentCell
from grader.util.markdown import render_notebook_markdown

CELL_SEPARATOR = "\n# ---- Next cell. Keep this line. ----\n"  # in an answer of several cells
_VOID_TAGS = {"br", "hr", "img"}
_TAGS = {
    *_VOID_TAGS,
    *"a b blockquote code dd del details div dl dt em figcaption figure h2 h3 h4 h5 h6 i".split(),  # noqa: SIM905
    *"kbd li mark ol p pre s small span strong sub summary sup table tbody td th thead".split(),  # noqa: SIM905
    *"tr u ul".split(),  # noqa: SIM905
}
_SKIPPED_TAGS = {"script", "style"}
_ATTRIBUTES = {"alt", "colspan", "href", "rowspan", "src", "start", "tabindex", "title", "width"}
_LINK_PREFIXES = ("http://", "https://", "mailto:", "#")
_FORMULA_CLASSES = {"math inline", "math block", "math amsmath", "tied"}


def split_lesson(
    cells: list[StudentCell], files: AssignmentFiles, images: Mapping[str, bytes]
) -> dict[str, dict[str, Any]]:
    """Return, by exercise id, the `ExercisePrompt` fields that come from the student's `cells`.

    Each exercise in the notebook of `files` gets the cells up to its last answer cell.
    """
    fields: dict[str, dict[str, Any]] = {}
    end_indices = {cell.exercise_id: index + 1 for index, cell in enumerate(cells)}
    start = 0
    for exercise_id in files.notebook.exercise_ids.values() if files.notebook else ():
        end = max(start, end_indices.get(exercise_id, start))
        sources = [cell.source for cell in cells if cell.exercise_id == exercise_id]
        lesson = render_lesson(cells[start:end], images)
        fields[exercise_id] = {"lesson": lesson, "header": "", "body": CELL_SEPARATOR.join(sources)}
        start = end
    if fields:
        fields[exercise_id]["closing_lesson"] = render_lesson(cells[start:], images)
    return fields


def render_lesson(cells: Iterable[StudentCell], files: Mapping[str, bytes]) -> Markup:
    """Return `cells` as HTML, with their attachments and the images among `files` embedded.

    Answer cells and added cells are left out.
    """
    blocks = []
    for cell in cells:
        if cell.exercise_id or cell.is_added:
            continue
        if cell.cell_type == "markdown":
            sanitizer = _Sanitizer(cell, files)
            sanitizer.feed(render_notebook_markdown(cell.source))
            blocks.append(sanitizer.build_html())
        elif cell.source.strip():
            blocks.append(Markup('<pre tabindex="0"><code>{}</code></pre>').format(cell.source))
    return Markup("\n").join(blocks)


class _Sanitizer(HTMLParser):
    """Copies the HTML of `cell`, so that it cannot restyle or break the page around it.

    Only known tags and attributes are kept, apart from formulas, and every element is closed.
    """

    def __init__(self, cell: StudentCell, files: Mapping[str, bytes]) -> None:
        super().__init__()
        self._cell = cell
        self._files = files
        self._parts: list[str] = []
        self._open_tags: list[str] = []
        self._is_skipping = False

    def build_html(self) -> Markup:
        """Return all that was fed."""
        self.close()
        closing_tags = (f"</{tag}>" for tag in reversed(self._open_tags))
        return Markup("".join([*self._parts, *closing_tags]))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        tag = _convert_heading(tag)
        self._is_skipping = tag in _SKIPPED_TAGS
        attributes = {name: value or "" for name, value in attrs}
        if tag == "math" or ("math" in self._open_tags and tag.startswith("m")):
            attributes = {name: value for name, value in attributes.items() if name[:2] != "on"}
        elif tag in _TAGS:
            attributes = self._filter_attributes(attributes)
        else:
            return
        if tag == "img" and not attributes["src"].startswith("data:"):
            # Pages load nothing from other hosts.
            label = attributes["alt"] or posixpath.basename(attributes["src"])
            is_link = attributes["src"].startswith(_LINK_PREFIXES)
            template = '<a href="{}">[Figure: {label}]</a>' if is_link else "[Figure: {label}]"
            self._parts.append(Markup(template).format(attributes["src"], label=label))
            return
        pairs = (Markup(' {}="{}"').format(name, value) for name, value in attributes.items())
        self._parts.append(f"<{tag}{''.join(pairs)}>")
        if tag not in _VOID_TAGS:
            self._open_tags.append(tag)

    def handle_endtag(self, tag: str) -> None:
        tag = _convert_heading(tag)
        self._is_skipping = False
        if tag in self._open_tags:
            while self._open_tags[-1] != tag:
                self._parts.append(f"</{self._open_tags.pop()}>")
            self._parts.append(f"</{self._open_tags.pop()}>")

    def handle_data(self, data: str) -> None:
        if not self._is_skipping:
            self._parts.append(Markup.escape(data))

    def _filter_attributes(self, attributes: dict[str, str]) -> dict[str, str]:
        """Return the known `attributes`, with an image's `src` embedded and only safe links."""
        kept = {name: value for name, value in attributes.items() if name in _ATTRIBUTES}
        if attributes.get("class") in _FORMULA_CLASSES:
            kept["class"] = attributes["class"]
        if not kept.get("href", "#").startswith(_LINK_PREFIXES):
            del kept["href"]
        if "src" in kept:
            kept |= {"src": self._embed_image(kept["src"]), "alt": kept.get("alt", "")}
        return kept

    def _embed_image(self, url: str) -> str:
        """Return the attachment or file at `url` as a data URL, or `url` if there is none."""
        name = unquote(url)
        bundle = self._cell.attachments.get(name.removeprefix("attachment:"))
        for media_type, data in bundle.items() if isinstance(bundle, dict) else ():
            text = "".join(data)
            encoded = b64encode(text.encode()).decode() if "<svg" in text else text
            return f"data:{media_type};base64,{''.join(encoded.split())}"
        if content := self._files.get(posixpath.normpath(name)):
            return f"data:{mimetypes.guess_type(name)[0]};base64,{b64encode(content).decode()}"
        return url


def _convert_heading(tag: str) -> str:
    """Return `tag`, or the next level for `h1`, which is the page's own title."""
    return "h2" if tag == "h1" else tag
