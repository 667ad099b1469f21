"""Convert the Markdown and LaTeX of a statement to plain text."""

import re
import textwrap
from functools import cache
from typing import Any

from pylatexenc.latex2text import LatexNodes2Text, MacroTextSpec, get_default_latex_context_db

_CODE_OR_MATH = re.compile(r"`[^`]*`|(?<!\\)(\$\$?)(.+?)\1", re.S)
_PREFORMATTED_PARAGRAPH = re.compile(r"\s{4}|\s*([|*-]|\d+\.|```)")
_NO_BREAK_SPACE = "\xa0"


def convert_to_plain_text(markdown: str, width: int = 88) -> str:
    """Return `markdown` with its LaTeX as plain text, and its paragraphs wrapped at `width`.

    Tables, lists and code blocks are not wrapped, and no formula is split at a space.
    """
    text = _CODE_OR_MATH.sub(_convert_math, markdown).strip()
    paragraphs = [
        paragraph if _PREFORMATTED_PARAGRAPH.match(paragraph) else textwrap.fill(paragraph, width)
        for paragraph in text.split("\n\n")
    ]
    return "\n\n".join(paragraphs).replace(_NO_BREAK_SPACE, " ")


def _convert_math(match: re.Match[str]) -> str:
    """Return the formula in `match` as text with no-break spaces. A code span is unchanged."""
    delimiter, latex = match.groups()
    if not delimiter:
        return match[0]
    # The converter drops braces, and e^{a + b} must not become e^a + b.
    latex = re.sub(r"([_^])\{(\w*[^\w{}][^{}]*)\}", r"\1(\2)", latex)
    latex = re.sub(r"\^(T|\\top)\b", "ᵀ", latex).replace(r"\|", "‖")
    latex = re.sub(r"\\[dt]frac", r"\\frac", latex)
    latex = re.sub(r"(\\[A-Za-z]+) ", r"\1{} ", latex)  # keeps the space after a macro
    text: str = _get_converter().latex_to_text(latex)
    return _NO_BREAK_SPACE.join(text.split())


@cache
def _get_converter() -> LatexNodes2Text:
    """Return a converter that prints an unknown macro's name. The default one drops it."""
    macros = [MacroTextSpec("frac", _convert_fraction)]
    macros += [MacroTextSpec(name, "‖") for name in ("lVert", "rVert", "Vert")]
    macros += [MacroTextSpec(name, "") for name in ("left", "right", "big", "operatorname")]
    context = get_default_latex_context_db()
    context.add_context_category("grader", macros, prepend=True)
    context.set_unknown_macro_spec(MacroTextSpec("", lambda node: node.macroname))
    return LatexNodes2Text(context, strict_latex_spaces="based-on-source")


def _convert_fraction(node: Any, l2tobj: LatexNodes2Text) -> str:
    """Return the fraction `node` as `(a/b)`. pylatexenc passes the converter as `l2tobj`."""
    operands = [l2tobj.nodelist_to_text([argument]).strip() for argument in node.nodeargd.argnlist]
    grouped = [operand if operand.isalnum() else f"({operand})" for operand in operands]
    return f"({'/'.join(grouped)})"
