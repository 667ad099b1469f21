"""Rewrite the Unicode, LaTeX, MATLAB and numpy spellings of mathematics in one plain form."""

import re
import unicodedata

from grader.engine.mathematics.syntax import NotationError

GREEK_NAMES = dict(
    zip(
        "αβγδεζηθικλμνξπρστυφχψω",
        "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma "  # noqa: SIM905
        "tau upsilon phi chi psi omega".split(),
        strict=True,
    )
)
_SYMBOLS = str.maketrans(
    {
        **dict.fromkeys("−–—‐‑‒", "-"),
        **dict.fromkeys("×·⋅∙•∗", "*"),
        **dict.fromkeys("÷∕⁄", "/"),
        **dict.fromkeys("⟨〈<", "["),
        **dict.fromkeys("⟩〉>", "]"),
        **dict.fromkeys("′’", "'"),
        **dict.fromkeys("$\u200b\u200c\u200d\u2060\u2061\ufeff", ""),
        "\u2062": "*",  # invisible times, which is copied from MathML
        "∣": "|",
        "⊤": "T",
        "&": ",",
        **GREEK_NAMES,
    }
)
_SUPERSCRIPTS = re.compile("[⁰¹²³⁴-⁹⁺⁻⁽⁾ⁿⁱˣʸᵗᵏ]+")
_VULGAR_FRACTION = re.compile(r"(?:(?<![\w.^/])([0-9]{1,9}) ?)?([¼-¾⅐-⅞])")
# What is left of a LaTeX command in a Python string that is not raw: "\frac" has a form feed.
_ESCAPED_COMMAND = re.compile("[\a\b\f\v](?=[a-z])|\t(?=imes|an|heta|frac|op|ext)|\r(?=ight|ho)")
_ESCAPE_LETTERS = dict(zip("\a\b\f\v\t\r", "abfvtr", strict=True))
_LATEX_COMMAND = re.compile(
    r"\\(begin|end) ?\{(\w{1,12})\}(?:\{[lcr]{1,20}\})?"
    r"|\\(?:mathrm|operatorname|text|mathit|mathbf|mathsf) ?\{([A-Za-z ]{1,12})\}"
    r"|\\([A-Za-z]+|.)",
    re.S,
)
_MATRIX_ENVIRONMENTS = ("matrix", "bmatrix", "pmatrix", "Bmatrix", "smallmatrix", "array")
_INVERTIBLE_NAMES = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
_LATEX_REPLACEMENTS = {
    **dict.fromkeys(["left", "right", "big", "Big", "bigl", "bigr", "Bigl", "Bigr"], ""),
    **dict.fromkeys(["displaystyle", "!", "(", ")", "[", "]"], ""),
    **dict.fromkeys([",", ";", ":", " ", "quad", "qquad"], " "),
    **dict.fromkeys(["cdot", "times", "ast"], "*"),
    **dict.fromkeys(["frac", "dfrac", "tfrac"], "\\frac"),
    **dict.fromkeys(["lvert", "rvert", "vert"], "|"),
    **dict.fromkeys(["top", "intercal"], "T"),
    "\\": ";",
    "|": "‖",
    "div": "/",
    "pm": "±",
    "langle": "[",
    "rangle": "]",
    "varepsilon": "epsilon",
    "varphi": "phi",
}
_PLAIN_REPLACEMENTS = [
    (re.compile(r"\b(?:np|numpy|math|cmath|sp|sympy)\."), ""),
    (re.compile(r"\b(?:array|[Mm]atrix|[Vv]ector|[Ss]pan) ?(?=[(\[{])"), ""),
    (re.compile(r"\*\*|\.\^"), "^"),
    (re.compile(r"\.(?=[*/])"), ""),
    (re.compile(r"\+/-"), "±"),
    (re.compile(r"^(?:≈|approx|=)|(?<=[^0-9.])\.$"), ""),
    (re.compile(r"(?<=[)\]}])(?:\.T\b|\^T\b|\^\{T\}|\.')"), "'"),
    (re.compile(r"_\{(\w{1,9})\}"), r"_\1"),
    (re.compile(r"(?:, ?)?\band\b"), ","),
    (re.compile(r"(?<=[0-9])\{,\}(?=[0-9])"), "."),
]


def normalize_spelling(text: str) -> str:
    r"""Return `text` with one spelling for each symbol. `\frac`, `±` and root signs remain.

    Raise NotationError for a LaTeX environment that is not a matrix.
    """
    text = _ESCAPED_COMMAND.sub(lambda match: "\\" + _ESCAPE_LETTERS[match[0]], text)
    # NFKC would turn these into ordinary digits.
    text = _SUPERSCRIPTS.sub(r"^(\g<0>)", text.replace("ᵀ", "^T"))
    text = _VULGAR_FRACTION.sub(lambda m: f"({m[1]}+{m[2]})" if m[1] else f"({m[2]})", text)
    text = re.sub("[₀-₉]+", r"_\g<0>", text)
    text = unicodedata.normalize("NFKC", text)
    text = _LATEX_COMMAND.sub(_replace_latex_command, text).translate(_SYMBOLS)
    for pattern, replacement in _PLAIN_REPLACEMENTS:
        text = pattern.sub(replacement, text)
    return text.strip()


def _replace_latex_command(match: re.Match[str]) -> str:
    """Return the plain spelling of the `_LATEX_COMMAND` in `match`."""
    boundary, environment, upright_text, name = match.groups()
    if name and name.isalpha() and name not in _LATEX_REPLACEMENTS:
        is_after_a = match.string.endswith("a", 0, match.start())
        return f"*{name}" if is_after_a and name in _INVERTIBLE_NAMES else name  # not `asin`
    if not boundary:
        return upright_text or _LATEX_REPLACEMENTS.get(name, name)
    if environment not in _MATRIX_ENVIRONMENTS:
        raise NotationError(f"`{environment}` cannot be read. For a matrix, use `bmatrix`.")
    return "[" if boundary == "begin" else "]"
