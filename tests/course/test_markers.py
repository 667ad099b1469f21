"""Solution markers: what they hide, and which ones stop an import."""

import pytest

from grader.course.notebook.markers import MarkerError, split_code, split_markdown


@pytest.mark.parametrize(
    ("start", "end"),
    [
        ("### BEGIN SOLUTION", "### END SOLUTION"),
        ("###BEGIN SOLUTION", "###END SOLUTION  "),
        ("# begin solution", "# end solution"),
        ("### SOLUTION", "### END SOLUTION"),
        ("# --- SOLUTION START ---", "# --- SOLUTION END ---"),
        ("# <BEGIN_SOLUTION>", "# <END_SOLUTION>"),
        ("### START CODE HERE ### (2 lines)", "### END CODE HERE ###"),
        ("# ***START OF YOUR CODE (DO NOT EDIT)***", "# ***END OF YOUR CODE (DO NOT EDIT)***"),
    ],
)
def test_region_is_replaced_by_placeholder(start, end):
    text = split_code(f"def f(x):\n{start}\n    y = 2 * x\n{end}\n    return y", "...")
    assert text.public == "def f(x):\n    ...\n    return y"
    assert text.solution == "    y = 2 * x"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("a = 1\n# SOLUTION\nb = 2\nc = 3", "a = 1\n..."),
        ("a, b = f(1,\n  2)  # SOLUTION\nc = 3", "a, b = ...\nc = 3"),
        ("a = f(  #SOLUTION\n  2)", "a = ..."),
        ("a = f(\n  x = 2, # SOLUTION\n  y = 3)", "a = f(\n  x = ...,\n  y = 3)"),
        ("a = {\n  'k': 2, # SOLUTION\n}", "a = {\n  'k': ...,\n}"),
        ("a == 2 # SOLUTION", "..."),
        ("a = 2 # SOLUTION NO PROMPT\nb = 3", "b = 3"),
        ("### SOLUTION\na = 1\n### TEMPLATE\n# # TODO\n# a = 0\n### END SOLUTION", "# TODO\na = 0"),
        (
            '# BEGIN SOLUTION NO PROMPT\na = 1\n# END SOLUTION\n""" # BEGIN PROMPT\na = 0\n'
            '"""; # END PROMPT',
            "a = 0",
        ),
        ("a = 1\n### BEGIN HIDDEN TESTS\nassert a\n### END HIDDEN TESTS", "a = 1"),
        ("a = 1\n### BEGIN MARK SCHEME\n# 2 for style\n### END MARK SCHEME", "a = 1"),
    ],
)
def test_public_code(source, expected):
    assert split_code(source, "...").public == expected


@pytest.mark.parametrize(
    "source",
    [
        "# YOUR SOLUTION HERE",
        "x = solve(A, b)  # the exact solution",
        "# Start with the solution of the previous step.",
        "# hidden layer size\nsize = 3",
        "# solution = None",
        "color = '#ANSWER'",
    ],
)
def test_ordinary_comment_is_kept(source):
    assert split_code(source, "...").public == source


@pytest.mark.parametrize(
    ("source", "line", "message"),
    [
        ("a = 1\n### BEGIN SOLUTION\nb = 2", 2, "no `END SOLUTION`"),
        ("b = 2\n### END SOLUTION", 2, "no `BEGIN SOLUTION`"),
        ("# BEGIN SOLUTION\n# BEGIN SOLUTION\n# END SOLUTION", 2, "inside the region"),
        ("# BEGIN SOLUTION\nb = 2\n# END HIDDEN TESTS", 3, "no `BEGIN HIDDEN TESTS`"),
        ("### BEGIN SOLUTON\nb = 2", 1, "not a known one"),
        ("# SOLN\nb = 2", 1, "not a known one"),
        ("# INSTRUCTOR ONLY\nb = 2", 1, "not a known one"),
        ("b = 2  # ANSWER KEY", 1, "not a known one"),
        ("b = 2  # @solution", 1, "not a known one"),
        ("# <answer>\nb = 2\n# </answer>", 1, "not a known one"),
        ("b = 2  # BEGIN SOLUTION", 1, "not a known one"),
        ("# Solution:\nb = 2\n# TEMPLATE\n# b = 0\n# END PROMPT", 5, "no `BEGIN PROMPT`"),
        ("### AUTOTEST f(2)", 1, "AUTOTEST"),
    ],
)
def test_unknown_or_unpaired_marker_is_an_error(source, line, message):
    with pytest.raises(MarkerError, match=message) as error:
        split_code(source, "...")
    assert error.value.line == line


@pytest.mark.parametrize(
    "secret",
    [
        "### BEGIN SOLUTION\nIt is 42.\n### END SOLUTION",
        "<!-- BEGIN SOLUTION -->\nIt is 42.\n<!-- END SOLUTION -->",
        "=== BEGIN MARK SCHEME ===\nIt is 42.\n=== END MARK SCHEME ===",
        "**SOLUTION** It is 42.",
        "**Solution:** It is 42.",
        "**solution**: It is 42.",
        "<b>Solution</b>\n\nIt is 42.",
        "<!-- Solution: It is 42. -->",
        "## SOLUTION\nIt is 42.",
    ],
)
def test_markdown_solution_is_removed(secret):
    text = split_markdown(f"What is it?\n{secret}", has_answer_headings=False)
    assert text.public == "What is it?"
    assert "42" in text.solution + text.mark_scheme


def test_answer_heading_is_a_marker_only_without_a_grading_tool():
    source = "**Solution sets** are affine.\n## Answer\nIt is 42."
    assert split_markdown(source, has_answer_headings=False).public == source
    assert split_markdown(source, has_answer_headings=True).public == source.split("\n")[0]
