"""A student's text is typeset as what they wrote."""

import pytest
from bs4 import BeautifulSoup

from grader.util.markdown import render_untrusted_markdown


def parse_markdown(markdown):
    return BeautifulSoup(render_untrusted_markdown(markdown), "html.parser")


@pytest.mark.parametrize(
    "text",
    ["2*4*0.375", "x**2 + y**2", "(a+b)*(c)*-1", "$40 and $90", "f(x)\n> 0", r"\{1\} \\ \|x\| A\b"],
)
def test_arithmetic_and_prices_are_shown_as_typed(text):
    assert parse_markdown(text).get_text().strip() == text


def test_emphasis_formulas_and_line_breaks_are_rendered():
    document = parse_markdown("*One* **two**\nand $x$.")
    assert [tag.name for tag in document.select("em, strong, br, math")] == [
        "em",
        "strong",
        "br",
        "math",
    ]


@pytest.mark.parametrize("latex", [r"a=1 \\ b=2", r"\begin{aligned} a&=1 \\ b&=2 \end{aligned}"])
def test_lines_of_a_formula_stay_apart(latex):
    rows = parse_markdown(f"$${latex}$$").select("mtr")
    assert [row.get_text() for row in rows] == ["a=1", "b=2"]


@pytest.mark.parametrize(
    ("text", "expected_formula"),
    [
        (r"so \(x_1\).", "x1"),
        (r"so \[x_1\] holds", "x1"),
        ("\\begin{align*}\na&=1 \\\\\nb&=2\n\\end{align*}", "a=1b=2"),
        ("from $5 to $x$", "x"),
        (r"\$5 and $2 + y$", "2+y"),
    ],
)
def test_each_kind_of_delimiter_gives_its_formula(text, expected_formula):
    assert [math.get_text() for math in parse_markdown(text)("math")] == [expected_formula]


def test_a_list_keeps_the_signs_and_numbers_that_were_typed():
    items = parse_markdown("y = x\n- 3z\n+ 2\n\n7. is the rank\n4. is the nullity")("li")
    assert [item["style"].split("'")[1] for item in items] == ["- ", "+ ", "7. ", "4. "]
