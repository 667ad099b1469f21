"""Detection of a solution's code in the text of a kit."""

import ast

import pytest

from grader.kit.code_search import CodeSearchIndex

PRODUCT = "def f(A, x):\n    return A @ x"
PROJECT = "def f(v, u):\n    return (np.dot(v, u) / np.dot(u, u)) * u"
PROJECT_WITH_OPERATORS = "def f(v, u):\n    return (v @ u) / (u @ u) * u"
SOFTMAX = "def f(s):\n    w = np.exp(s - s.max())\n    p = w / w.sum()\n    return p"


@pytest.mark.parametrize(
    ("code", "text", "is_leak"),
    [
        (PRODUCT, PRODUCT, True),
        (PRODUCT, "Like so:\n    return (M@v)\n", True),
        (PRODUCT, "`lambda A, x: A @ x`", True),
        (PROJECT, PROJECT, True),
        (PROJECT, "Try ((numpy.dot( v,u ))/(numpy.dot(u, u)))*(u).", True),
        (PROJECT, "def g(a, b):\n  return np.dot(a, b) / \\\n np.dot(b, b) * b", True),
        (PROJECT_WITH_OPERATORS, "It is `(v @ u) / (u @ u) * u`.", True),
        (SOFTMAX, "e = np.exp(x - (x.max()))  # shift\n\nreturn e / (e.sum())", True),
        (PRODUCT, "Return $Ax$. It should return `A @ x`, or return A @ x as a list.", False),
        (PRODUCT, "Unlike\n    return A @ x + b\n", False),
        (PROJECT, r"$\frac{v \cdot u}{u \cdot u} u$, or (v·u / u·u) u; see np.dot(v, u)", False),
        (PROJECT, "return np.dot(a, b) / np.dot(a, a) * b", False),
        (SOFTMAX, "Start from `np.exp(s - s.max())`.", False),
        ("def f(a, b, c):\n    return a * b + c", "The line m * x + b, or (a * b) + c.", False),
        ("def f(x):\n    return x", "def f(x):\n    return x", False),
    ],
)
def test_code_is_distinguished_from_mathematics(code, text, is_leak):
    function = ast.parse(code).body[0]
    assert CodeSearchIndex(text).contains_function(function, allow_renaming=True) == is_leak
