"""Tables of commonly confused names and operators, and of commonly omitted operations."""

import ast


def _build_confusion_table(groups: str) -> dict[str, list[str]]:
    """Map each word of the comma-separated `groups` to the other words of its groups."""
    alternatives: dict[str, list[str]] = {}
    for group in map(str.split, groups.split(",")):
        for word in group:
            alternatives.setdefault(word, []).extend(other for other in group if other != word)
    return alternatives


CONFUSED_FUNCTIONS = _build_confusion_table("""
    max min, max argmax, min argmin, argmax argmin, maximum minimum, max maximum, min minimum,
    amax amin, sum mean, sum prod, sum cumsum, mean median, std var, all any, sort argsort,
    dot outer multiply, dot vdot, inner outer, matmul outer, kron outer, cross outer, inv pinv,
    eig eigh, eigvals eigvalsh, det trace, diag trace, triu tril, sin cos, tan tanh, arctan tanh,
    log log2 log10, exp log, sqrt square, floor ceil round, real imag, real abs,
    zeros ones, ones eye, zeros_like ones_like, empty zeros, empty_like zeros_like,
    hstack vstack column_stack, stack column_stack, array column_stack, concatenate column_stack,
    array asarray, fft ifft, rand randn, random standard_normal, uniform normal, cov corrcoef,
    cosh sinh, mean max,
    append extend, pop remove, sort reverse, index count, keys values items, lower upper,
    list tuple, int float, sorted reversed, ValueError RuntimeError, ValueError Exception,
    RuntimeError Exception, ValueError TypeError
""")
CONFUSED_BUILTINS = {
    *("max", "min", "sum", "all", "any", "list", "tuple", "int", "float", "sorted", "reversed"),
    *("ValueError", "RuntimeError", "TypeError", "Exception"),
}
CONFUSED_OPERATORS = _build_confusion_table("""
    + -, * @, * /, + *, * **, / //, // %, & |, < <= > >=, == !=, == <=, == >=, != <, != >
""") | {"^": ["**"], "is": ["=="], "is not": ["!="], "in": ["not in"], "not in": ["in"]}

_AXIS_KEYWORDS = ("axis=0", "axis=1", "axis=-1", "keepdims=True", "axis=-1, keepdims=True")
_REDUCTIONS = ["sum", "mean", "max", "min", "amax", "prod", "norm", "median", "argmax", "argmin"]
OMITTED_KEYWORDS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(_REDUCTIONS, _AXIS_KEYWORDS),
    **dict.fromkeys(["std", "var"], (*_AXIS_KEYWORDS, "ddof=1")),
    **dict.fromkeys(["stack", "concatenate", "cumsum", "diff"], ("axis=0", "axis=1")),
    **dict.fromkeys(["array", "asarray", "zeros", "zeros_like"], ("dtype=float", "dtype=complex")),
    **dict.fromkeys(["sort", "sorted"], ("reverse=True",)),
    "svd": ("full_matrices=False", "compute_uv=False"),
    "cov": ("rowvar=False", "bias=True"),
    "loadtxt": ("skiprows=1", "delimiter=','"),
    "linspace": ("endpoint=False",),
    "reshape": ("order='F'",),
}
IN_PLACE_METHODS = {
    "append",
    "extend",
    "insert",
    "remove",
    "sort",
    "reverse",
    "add",
    "update",
    "fill",
}

OPERATOR_SYMBOLS: dict[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.MatMult: "@",
    ast.Pow: "**",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.BitXor: "^",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Is: "is",
    ast.IsNot: "is not",
    ast.In: "in",
    ast.NotIn: "not in",
}

# In these templates {0} is the expression to wrap, and {1} is the name of a variable.
ARRAY_WRAPPERS = ("{0}.T",)
FORMULA_WRAPPERS = (
    "-{0}",
    "2 * {0}",
    "{0} / 2",
    "{0} ** 2",
    "np.sqrt({0})",
    "abs({0})",
    "np.sum({0})",
)
INDEX_WRAPPERS = ("{0}[0]", "{0}[1]", "{0}[::-1]", "{0}[:, ::-1]", "{0}[:, None]")
RESULT_WRAPPERS = (
    *INDEX_WRAPPERS,
    "np.ravel({0})",
    "1 / {0}",
    "np.diag({0})",
    "np.conj({0})",
    "np.real({0})",
    "np.log({0})",
    "np.exp({0})",
    "np.mean({0})",
    "np.linalg.inv({0})",
    "np.array({0}, dtype=float)",
    "{0} / np.linalg.norm({0})",
    "{0} + 1",
    "{0} - 1",
    "1 - {0}",
)
VARIABLE_WRAPPERS = (
    "{0}[:, None]",
    "({0} - np.mean({0}, axis=0))",
    "({0} / np.linalg.norm({0}))",
    "({0} - np.max({0}, axis=-1, keepdims=True))",
)
PARAMETER_WRAPPERS = (
    "{0} / len({1})",
    "{0} * len({1})",
    "{0} / np.linalg.norm({1})",
    "{0} + {1}",
    "{0} - {1}",
    "{0} * {1}",
)
UNUSED_VARIABLE_WRAPPERS = ("{0} * {1}", "{0} / {1}", "{0} + {1}", "{0} - {1}", "{1}[{0}]")
PLAIN_PYTHON_WRAPPERS = ("list({0})", "tuple({0})", "{0}[::-1]", "[{0}]", "{0}[0]", "len({0})")

EMPTY_INPUT_RESULTS = ("0", "[]", "{0}", "None")  # {0} is the empty parameter
