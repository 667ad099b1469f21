"""Formulas in statements, and students' free-text answers."""

import re
from html import unescape

import pytest

from grader.reports.free_text import render_free_text_answer
from grader.reports.questions import render_statement
from grader.util.markdown import render_markdown
from grader.util.templates import render_plain_text


def extract_math_text(html):
    """Return the text of each <math> element in `html`."""
    elements = re.findall(r"<math.*?</math>", html)
    return [unescape(re.sub("<[^>]*>", "", element)) for element in elements]


def test_a_formula_breaks_only_outside_brackets():
    html = render_markdown(r"$$y = -a + (b - c) - \frac{d + e}{2}, \qquad z = 1$$")
    assert extract_math_text(html) == ["y", "=−a", "+(b−c)", "−d+e2,", "z", "=1"]


def test_a_matrix_keeps_its_bracket_style():
    html = render_markdown(r"$\begin{bmatrix}1\end{bmatrix} \begin{vmatrix}2\end{vmatrix} f(3)$")
    assert re.findall('data-brackets="(.*?)"', html) == ["[]", "||"]
    assert extract_math_text(html) == ["12f(3)"]


def test_a_matrix_in_a_sentence_breaks_only_between_rows():
    html = render_plain_text("x[0] is `[[1, 2], [3, 4]]`.")
    assert re.findall('"whole">(.*?)</span>', html) == ["[[1, 2],", "[3, 4]]"]


def test_a_statement_with_invalid_latex_is_shown_as_text():
    assert render_statement("Is $x^$ < 1?") == "Is $x^$ &lt; 1?"


def test_a_free_text_answer_is_typeset():
    html = render_free_text_answer("It is *linear* in $c$:\n\n$$A^T A c = A^T y$$\n\nSo $x^$.")
    assert "<em>linear</em>" in html
    assert extract_math_text(html) == ["c", "ATAc", "=ATy"]
    assert "<code>$x^$</code>" in html


ACTIVE_CONTENT = {
    "markdown": "<img src=x> ![a](b.png) [a](b.html) <https://example.org>\n\n# a\n[r]: b\n\n[r]",
    "latex": r"$\text{<img src=x>} \text{&#60;img} \href{b.html}{a} \style{color:red}{a}$",
    "class": r"$\class{card}{a}$",
    "attributes": r'$\color{" style="a}{b} \hspace{999em} \text{</math><img src=x>}$',
    "label and invalid formula": "$$a$$ (label)\n\n$<img src=x>^$",
    "recursive macros": r"$\def\a{\a\a}\a$ $\newcommand{\b}{\b\b}\b$",
    "deep nesting": "$" + "{" * 480 + "a" + "}" * 480 + "$",
    "past the length limit": "word\n\n" * 3000 + "<img src=x>",
}


@pytest.mark.parametrize("case", ACTIVE_CONTENT)
def test_a_free_text_answer_has_no_active_content(case):
    tags = " ".join(re.findall("<[^>]*>", render_free_text_answer(ACTIVE_CONTENT[case])))
    assert not re.search(r"<img|<a |<h\d|href|color|card|999|id=", tags)


def test_a_long_answer_is_not_truncated():
    assert render_free_text_answer("word\n\n" * 3000).count("word") == 3000


def test_a_wide_table_in_an_answer_is_not_expanded():
    table = "|a" * 50 + "\n" + "|-" * 50 + "\n" + "a\n" * 2000
    assert len(render_free_text_answer(table)) < 30_000
