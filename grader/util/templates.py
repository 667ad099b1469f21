"""The jinja2 environment, and the filters that every template shares."""

import os
import re
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

from jinja2 import (
    Environment,
    FileSystemBytecodeCache,
    FileSystemLoader,
    StrictUndefined,
    select_autoescape,
)
from markupsafe import Markup, escape

from grader.util.cache import get_cache_directory
from grader.util.paths import TEMPLATE_DIRECTORY
from grader.util.text import format_number

_CODE_BLOCK = Markup('<pre tabindex="0">{}</pre>')
_MATRIX_ROW = re.compile(r"(?<![\w)\]])\[{1,3}[^\[\]<>]*\]+[,.]?")


def render_template(template_name: str, **variables: Any) -> str:
    """Return the template at `template_name`, a path in templates/, rendered with `variables`."""
    return get_environment().get_template(template_name).render(variables)


@cache
def get_environment() -> Environment:
    """Return the shared environment, which escapes HTML and rejects undefined variables."""
    environment = Environment(
        loader=FileSystemLoader(TEMPLATE_DIRECTORY),
        autoescape=select_autoescape(["html.j2"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
        bytecode_cache=_create_bytecode_cache(),
    )
    environment.filters |= {
        "number": format_number,
        "percent": format_percent,
        "prose": render_plain_text,
        "docstring": escape_docstring,
    }
    return environment


def _create_bytecode_cache() -> FileSystemBytecodeCache | None:
    """Return a cache of compiled templates, or None if its directory is not writable.

    Compiling the templates takes longer than grading a submission.
    """
    directory = get_cache_directory("templates")
    with suppress(OSError):
        os.makedirs(directory, 0o700, exist_ok=True)
    return FileSystemBytecodeCache(directory) if os.access(directory, os.W_OK) else None


def format_percent(fraction: float | None) -> str:
    """Return `fraction` as a whole percentage, or a dash for None.

    It is rounded down, so that a fraction just under a threshold does not appear to reach it.
    """
    return "–" if fraction is None else f"{int(100 * fraction + 1e-6)}%"


def escape_docstring(text: str) -> str:
    """Return `text` as it must be written between triple double quotes in Python source."""
    return text.replace("\\", "\\\\").replace('"""', "'''")


@lru_cache(maxsize=2048)
def render_plain_text(text: str) -> Markup:
    """Return `text` as HTML paragraphs, in which indented lines and backticked spans are code."""
    blocks = []
    for code, line in re.findall(r"((?:^    .*\n?)+)|^(.+)", text, re.M):
        if code:
            blocks.append(_CODE_BLOCK.format(re.sub(r"(?m)^    ", "", code.rstrip())))
        else:
            html = re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(line)))
            html = _MATRIX_ROW.sub(r'<span class="whole">\g<0></span>', html)
            blocks.append(Markup(f"<p>{html}</p>"))
    return Markup().join(blocks)
