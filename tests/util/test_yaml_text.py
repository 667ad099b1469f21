"""Free text is read whole, or is refused with the fix."""

import pytest

from grader.errors import SpecError
from grader.util.yaml_file import YamlFile


@pytest.fixture(params=[("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")], ids=str)
def load_yaml(request, tmp_path):
    encoding, newline = request.param

    def write_and_load(text):
        (tmp_path / "a.yaml").write_bytes(text.replace("\n", newline).encode(encoding))
        return YamlFile(tmp_path / "a.yaml").data

    return write_and_load


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("title: Homework #3", {"title": "Homework #3"}),
        ("- reason: 𝜃é, ticket #42 \n  score: 1", [{"reason": "𝜃é, ticket #42", "score": 1}]),
        ("reason: #42 was regraded", {"reason": "#42 was regraded"}),
        ("why: see\n  problem #2", {"why": "see problem #2"}),
        ("title: Fit  # to be renamed", {"title": "Fit"}),
        ("title: Fit\n  # to be renamed\n#points: 2", {"title": "Fit"}),
        ("title: 'The # of rows' # quoted", {"title": "The # of rows"}),
        ("about: the # of rows", {"about": "the # of rows"}),
        ("about: # of rows", {"about": "# of rows"}),
        ("title: C# and F#", {"title": "C# and F#"}),
        ("statement: | # long\n  The # of rows\n", {"statement": "The # of rows\n"}),
        ("points: 2 #3 before\nshape: [m, n] # tall", {"points": 2, "shape": ["m", "n"]}),
        ("require: m > n # tall\nstudent: abc #1", {"require": "m > n", "student": "abc"}),
        ("x: {about: a vector}\n  #drawn", {"x": {"about": "a vector"}}),
        ("x: {about: a vector} # drawn", {"x": {"about": "a vector"}}),
        (r'text: "a\tb\nnext\ne.g. \\theta \u00e9"', {"text": "a\tb\nnext\ne.g. \\theta é"}),
        (r"text: '$\theta$'", {"text": r"$\theta$"}),
    ],
)
def test_no_text_is_dropped(load_yaml, text, expected):
    assert load_yaml(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "about: the # rows",
        "about: # rows",
        "about: the # of rows\n  in it",
        "hint: Start the line with a # sign",
        "reason: as in problem # 3",
        "reason: see #regrades",
        "reason: see ticket\n  #42 for more",
        "statement: Mind the sign\n  #note: it flips",
        "outcomes:\n  LO1: Count the # pivots",
        "x: {about: row #1\n  }",
    ],
)
def test_text_that_would_be_truncated_is_refused(load_yaml, text):
    with pytest.raises(SpecError, match=r"a\.yaml:\d: YAML would drop `#.*single quotes"):
        load_yaml(text)


@pytest.mark.parametrize("comment", ["# per the TA", "#todo", " #todo", "# the right option"])
def test_a_comment_without_the_required_spaces_is_refused(load_yaml, comment):
    with pytest.raises(SpecError, match=rf"a\.yaml:2: .*`{comment.strip()}`.*two spaces"):
        load_yaml(f"a: 1\nreason: The method is right {comment}")


@pytest.mark.parametrize(
    "command",
    ["theta", "beta", "nabla", "frac", "alpha", "rho", "vec", "ne", "Lambda", "sigma", "xi"],
)
def test_latex_in_double_quotes_is_refused(load_yaml, command):
    with pytest.raises(SpecError, match=r"a\.yaml:2: In double quotes.*single quotes"):
        load_yaml(f'a: 1\nb: ["é", "so \\{command} x\n  and more"]')
