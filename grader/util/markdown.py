"""Render Markdown with LaTeX as HTML and MathML, which need no script. Slow to import."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache, partial
from html import unescape
from typing import Any
from xml.etree.ElementTree import Element, tostring

from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin

from grader.errors import SpecError

_BREAKABLE_OPERATORS = set("=≈≤≥+−")
_OPENING_BRACKETS = set("([{⟨")
_CLOSING_BRACKETS = set(")]}⟩")
_MAX_UNBROKEN_ELEMENT_COUNT = 12  # of an inline formula
# Untrusted text and formulas that are longer than these are shown as typed.
_MAX_UNTRUSTED_TEXT_LENGTH = 10_000
_MAX_UNTRUSTED_FORMULA_LENGTH = 1000
_MACRO_DEFINITION = re.compile(r"\\(?:[egx]?def(?![a-z])|let(?![a-z])|(?:re)?new|provide|Declare)")
# Text that Markdown would change, and that means itself in an answer about mathematics.
_LITERAL_TEXT = re.compile(
    r"(?<=[\w)\]])\*{1,2}(?=[\w(\[]|[-.]\d)"  # a product, as in 2*4*5
    r"|\\\\|\\(?![$*_`])"  # a backslash that escapes no markup
    r"|\$(?=\d[^$]{0,200}\s\$[^\s$])"  # a price before a formula, as in "$5 or $x$"
)
_LATEX_DELIMITED = re.compile(
    r"\\\((?P<inline>.{1,1000}?)\\\)|\\\[(?P<display>.{1,1000}?)\\\]"
    r"|\\begin\{(?P<name>[a-zA-Z]{1,12}\*?)\}.{1,1000}?\\end\{(?P=name)\}",
    re.DOTALL,
)
_SMALL_WIDTH = re.compile(r"[012](\.\d+)?em")
_SAFE_ATTRIBUTES = {
    "accent",
    "accentunder",
    "columnalign",
    "columnlines",
    "data-brackets",
    "displaystyle",
    "fence",
    "form",
    "linethickness",
    "mathvariant",
    "movablelimits",
    "notation",
    "rowlines",
    "stretchy",
}


@lru_cache(maxsize=2048)
def render_markdown(markdown: str) -> Markup:
    """Return an instructor's `markdown` as HTML blocks. Raises SpecError for invalid LaTeX."""
    return _postprocess_html(_get_trusted_parser().render(markdown))


@lru_cache(maxsize=2048)
def render_inline_markdown(markdown: str) -> Markup:
    """Return an instructor's `markdown` as inline HTML. Raises SpecError for invalid LaTeX."""
    return Markup(_get_trusted_parser().renderInline(markdown))


def render_formula(latex: str) -> Markup:
    """Return generated `latex` as full-size MathML whose lines can break. It is not cached."""
    return Markup(_render_formula(latex, {"display_mode": True}))


def render_notebook_markdown(markdown: str) -> str:
    """Return a notebook's `markdown` as HTML. As in Jupyter, its own HTML is kept, unchecked."""
    return _postprocess_html(_get_notebook_parser().render(markdown))


def render_untrusted_markdown(markdown: str) -> Markup:
    """Return a student's `markdown` as HTML with no link, image, heading, table or style.

    An invalid formula, and the paragraphs past the length limit, are shown as typed.
    """
    parser = _get_untrusted_parser()
    if len(markdown) <= _MAX_UNTRUSTED_TEXT_LENGTH:
        return _postprocess_html(parser.render(markdown))
    head, _, split_paragraph = markdown[:_MAX_UNTRUSTED_TEXT_LENGTH].rpartition("\n\n")
    tail = split_paragraph + markdown[_MAX_UNTRUSTED_TEXT_LENGTH:]
    tail_html = Markup('<p style="white-space: pre-wrap">{}</p>').format(tail)
    return _postprocess_html(parser.render(head)) + tail_html


def _postprocess_html(html: str) -> Markup:
    """Return `html` with scrollable elements focusable, and punctuation joined to its formula."""
    html = re.sub("<(pre|table)>", r'<\1 tabindex="0">', html)
    return Markup(re.sub(r"(</math>)(</span></span>)([,.;:?])", r"\1\3\2", html))


@cache
def _get_trusted_parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    return parser.use(dollarmath_plugin, renderer=_render_formula, double_inline=True)


@cache
def _get_notebook_parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    parser.use(dollarmath_plugin, renderer=_render_untrusted_formula, double_inline=True)
    render_environment = partial(_render_untrusted_formula, options={"display_mode": True})
    return parser.use(amsmath_plugin, renderer=render_environment)


@cache
def _get_untrusted_parser() -> MarkdownIt:
    # Tables stay disabled: a few short rows under a wide header expand to a huge one.
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True})
    parser.disable(["link", "image", "autolink", "reference", "heading", "lheading", "blockquote"])
    parser.use(
        dollarmath_plugin,
        renderer=_render_untrusted_formula,
        allow_labels=False,
        allow_digits=False,  # "$40 and $90" is not a formula
        double_inline=True,
    )
    parser.inline.ruler.before("math_inline", "delimited_latex", _parse_delimited_latex)
    parser.inline.ruler.before("math_inline", "literal_text", _parse_literal_text)
    parser.add_render_rule("list_item_open", _render_list_item_start)
    return parser


def _parse_literal_text(state: StateInline, silent: bool) -> bool:
    """Consume a match of _LITERAL_TEXT at the position of `state` as text."""
    match = _LITERAL_TEXT.match(state.src, state.pos, state.posMax)
    if match:
        if not silent:
            state.pending += match[0]
        state.pos = match.end()
    return bool(match)


def _parse_delimited_latex(state: StateInline, silent: bool) -> bool:
    r"""Consume `\(…\)`, `\[…\]` or a LaTeX environment at the position of `state` as a formula."""
    match = _LATEX_DELIMITED.match(state.src, state.pos, state.posMax)
    if match:
        if not silent:
            token = state.push(
                "math_inline" if match["inline"] else "math_inline_double", "math", 0
            )
            token.content = match["inline"] or match["display"] or match[0]
        state.pos = match.end()
    return bool(match)


def _render_list_item_start(_renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    """Return `<li>` with the marker that was typed, which may be a minus sign or a result."""
    marker = tokens[index].info + tokens[index].markup
    return f"""<li style="list-style-type: '{marker} '">"""


def _render_formula(latex: str, options: dict[str, Any]) -> str:
    """Return `latex` as MathML. `options` are those of the dollarmath plugin."""
    is_display = options["display_mode"]
    return _serialize_formula(_convert_latex(latex, is_display), is_display)


def _render_untrusted_formula(latex: str, options: dict[str, Any]) -> str:
    """Return `latex` as MathML with safe attributes only, or as code if it cannot be converted."""
    is_display = options["display_mode"]
    if len(latex) <= _MAX_UNTRUSTED_FORMULA_LENGTH and not _MACRO_DEFINITION.search(latex):
        with suppress(SpecError, RecursionError):
            row = _convert_multiline_latex(latex, is_display)
            for element in row.iter():
                _strip_unsafe_attributes(element)
            return _serialize_formula(row, is_display)
    return str(Markup("<code>${}$</code>").format(latex))


def _convert_multiline_latex(latex: str, is_display: bool) -> Element:
    r"""Return the MathML row for `latex`, with its `aligned` or `\\`-separated lines as an array.

    The converter does not know `aligned`, and browsers ignore the line break that it gives `\\`.
    """
    latex = latex.replace(r"\begin{aligned}", r"\begin{array}{rl}")
    latex = latex.replace(r"\end{aligned}", r"\end{array}")
    row = _convert_latex(latex, is_display)
    if row.find("mspace[@linebreak]") is None:
        return row
    return _convert_latex(rf"\begin{{array}}{{l}}{latex}\end{{array}}", is_display)


def _strip_unsafe_attributes(element: Element) -> None:
    is_small_space = element.tag == "mspace" and _SMALL_WIDTH.fullmatch(element.get("width", ""))
    allowed_names = {"width"} if is_small_space else _SAFE_ATTRIBUTES
    element.attrib = {name: value for name, value in element.items() if name in allowed_names}


def _convert_latex(latex: str, is_display: bool) -> Element:
    """Return the MathML row for `latex`. Raises SpecError if it is invalid."""
    # TeX puts a thin space between a function's name and its argument; the converter does not.
    latex = re.sub(r"(\\(?:log|ln|exp|sin|cos|tanh?|det|min|max)) (?=[\w\\])", r"\1\\, ", latex)
    try:
        (row,) = convert_to_element(latex, display="block" if is_display else "inline")
    except Exception:  # the converter has no common exception class for invalid input
        raise SpecError(f"This mathematics cannot be typeset: ${latex}$. Correct it.") from None
    for parent in list(row.iter()):
        _annotate_symbols(parent)
    return row


def _annotate_symbols(parent: Element) -> None:
    """Mark unary minus signs among the children of `parent`, and move matrix brackets to CSS.

    Phones have no font whose brackets can stretch to the height of a matrix.
    """
    children = list(parent)
    symbols = ["(", *(unescape(child.text or "") for child in children), ""]
    for index, child in enumerate(children):
        before, symbol, after = symbols[index : index + 3]
        is_unary = before in {*_OPENING_BRACKETS, *_BREAKABLE_OPERATORS, ","}
        if symbol == "−" and is_unary and parent.tag in ("mrow", "mtd"):
            child.set("form", "prefix")
        elif child.tag == "mtable" and index and before + after in ("()", "[]", "||"):
            child.set("data-brackets", before + after)
            brackets = children[index - 1 : index + 2 : 2]
            parent[:] = [element for element in parent if element not in brackets]


def _serialize_formula(row: Element, is_display: bool) -> str:
    """Return `row` as HTML. A long one becomes several <math> elements, so that lines can break."""
    if not is_display and len(row) <= _MAX_UNBROKEN_ELEMENT_COUNT:
        return f'<span class="tied">{_serialize_math(list(row), is_display)}</span>'
    clauses = [
        "<wbr>".join(_serialize_math(term, is_display) for term in _split_terms(clause))
        for clause in _split_clauses(row)
    ]
    if is_display:
        return "".join(f'<span tabindex="0">{clause}</span>' for clause in clauses)
    return "&emsp;".join(clauses)


def _split_clauses(row: Element) -> Iterator[list[Element]]:
    r"""Yield the children of `row`, split at each \quad or \qquad."""
    clause: list[Element] = []
    for element in row:
        if element.tag == "mspace" and element.get("width") in ("1em", "2em"):
            yield clause
            clause = []
        else:
            clause.append(element)
    yield clause


def _split_terms(clause: list[Element]) -> Iterator[list[Element]]:
    """Yield `clause`, split before each relation, plus or minus that is outside all brackets."""
    term: list[Element] = []
    depth = 0
    previous_symbol = ","
    for element in clause:
        symbol = unescape(element.text or "")
        depth += (symbol in _OPENING_BRACKETS) - (symbol in _CLOSING_BRACKETS)
        follows_operand = previous_symbol not in {*_BREAKABLE_OPERATORS, ","}
        if symbol in _BREAKABLE_OPERATORS and depth <= 0 and follows_operand:
            yield term
            term = []
            element.set("form", "infix")
        term.append(element)
        previous_symbol = symbol
    yield term


def _serialize_math(elements: list[Element], is_display: bool) -> str:
    """Return a <math> element that holds `elements`, as text."""
    math = Element("math", {"displaystyle": "true"} if is_display else {})
    math.extend(elements)
    # The converter writes its symbols as character references, which must not be escaped again.
    return tostring(math, "unicode").replace("&amp;#", "&#")
