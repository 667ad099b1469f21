"""Write a formula as text that reads back with the same value, and as TeX."""

from enum import IntEnum

from grader.engine.mathematics.arrays import NodeArray
from grader.engine.mathematics.spelling import GREEK_NAMES
from grader.engine.mathematics.syntax import Node, NodeKind
from grader.engine.mathematics.tokens import split_subscript

_TEX_FUNCTIONS = {"log": r"\ln", "log2": r"\log_{2}", "log10": r"\log_{10}"}
_TEX_TEMPLATES = {"sqrt": r"\sqrt{{{}}}", "cbrt": r"\sqrt[3]{{{}}}", "abs": r"\left|{}\right|"}


class _Precedence(IntEnum):
    SUM = 1
    PRODUCT = 2
    POWER = 3
    ATOM = 4


_PRECEDENCES = {
    NodeKind.ADD: _Precedence.SUM,
    NodeKind.SUBTRACT: _Precedence.SUM,
    NodeKind.MULTIPLY: _Precedence.PRODUCT,
    NodeKind.DIVIDE: _Precedence.PRODUCT,
    NodeKind.NEGATE: _Precedence.PRODUCT,
    NodeKind.POWER: _Precedence.POWER,
}


def format_text(node: Node) -> str:
    """Return `node` as text with every operator written out."""
    if not node.operands:
        return node.text
    if node.kind is NodeKind.CALL:
        return f"{node.text}({', '.join(map(format_text, node.operands))})"
    if node.kind is NodeKind.NEGATE:
        return "-" + _format_text_operand(node.operands[0], _Precedence.PRODUCT)
    left, right = node.operands
    precedence = _PRECEDENCES[node.kind]
    if node.kind is NodeKind.POWER:
        base, exponent = (_format_text_operand(n, _Precedence.ATOM) for n in node.operands)
        return f"{base}^({exponent})" if exponent == "1" else f"{base}^{exponent}"
    operator = f" {node.kind.value} " if precedence is _Precedence.SUM else node.kind.value
    left_text = _format_text_operand(left, precedence, allows_sign=True)
    return left_text + operator + _format_text_operand(right, precedence + 1)


def format_array_text(answer: NodeArray | Node) -> str:
    """Return `answer` as text, with a list for each axis."""
    if isinstance(answer, Node):
        return format_text(answer)
    if not answer.ndim:
        return format_text(answer.item())
    return f"[{', '.join(map(format_array_text, answer))}]"


def _get_precedence(node: Node) -> int:
    return _PRECEDENCES.get(node.kind, _Precedence.ATOM)


def _format_text_operand(node: Node, min_precedence: int, allows_sign: bool = False) -> str:
    """Return `node` as text, in parentheses if it binds less tightly than `min_precedence`."""
    text = format_text(node)
    is_bare = _get_precedence(node) >= min_precedence and (allows_sign or text[0] != "-")
    return text if is_bare else f"({text})"


def format_array_tex(answer: NodeArray | Node, is_list: bool = False) -> str:
    """Return `answer` as TeX: a vector is a column. If `is_list`, its rows are listed singly."""
    if isinstance(answer, Node):
        return format_tex(answer)
    if not answer.ndim:
        return format_tex(answer.item())
    if is_list or answer.ndim > 2:
        return r",\quad ".join(map(format_array_tex, answer))
    rows = (" & ".join(map(format_tex, row)) for row in answer.reshape(len(answer), -1))
    return r"\begin{bmatrix} " + r" \\ ".join(rows) + r" \end{bmatrix}"


def format_tex(node: Node) -> str:
    """Return `node` as TeX, with the brackets that its structure needs."""
    if node.is_literal:
        mantissa, _, exponent = node.text.partition("e")
        sign = "-" if exponent.startswith("-") else ""
        power = sign + (exponent.lstrip("+-0") or "0")
        return rf"{mantissa} \times 10^{{{power}}}" if exponent else mantissa
    if not node.operands:
        return _format_name_tex(node.text)
    if node.kind is NodeKind.CALL:
        return _format_call_tex(node)
    if node.kind is NodeKind.NEGATE:
        return "-" + _format_tex_operand(node.operands[0], _Precedence.PRODUCT)
    left, right = node.operands
    if node.kind is NodeKind.DIVIDE:
        sign = "-" if left.kind is NodeKind.NEGATE and _get_precedence(left.operands[0]) > 1 else ""
        numerator = format_tex(left.strip_sign() if sign else left)
        return rf"{sign}\frac{{{numerator}}}{{{format_tex(right)}}}"
    if node.kind is NodeKind.POWER:
        is_compound = left.text == "exp" or (left.is_literal and "e" in left.text)
        base = _format_tex_operand(left, _Precedence.ATOM + is_compound)
        return f"{{{base}}}^{{{format_tex(right)}}}"
    left_tex = _format_tex_operand(left, _PRECEDENCES[node.kind], allows_sign=True)
    right_tex = _format_tex_operand(right, _Precedence.PRODUCT)
    if node.kind is not NodeKind.MULTIPLY:
        return f"{left_tex} {node.kind.value} {right_tex}"
    needs_dot = right_tex.lstrip("{").startswith((*"0123456789.", r"\frac"))
    return left_tex + (r" \cdot " if needs_dot else r"\,") + right_tex


def _format_tex_operand(node: Node, min_precedence: int, allows_sign: bool = False) -> str:
    """Return `node` as TeX, in parentheses if it binds less tightly than `min_precedence`."""
    tex = format_tex(node)
    is_bare = _get_precedence(node) >= min_precedence and (allows_sign or tex[0] != "-")
    return tex if is_bare else _enclose_tex(tex)


def _enclose_tex(tex: str) -> str:
    return rf"\left({tex}\right)" if r"\frac" in tex else f"({tex})"


def _format_name_tex(name: str) -> str:
    stem, subscript = split_subscript(name) or (name, "")
    if stem in GREEK_NAMES.values():
        stem = f"\\{stem} "
    elif len(stem) > 1:
        stem = rf"\mathrm{{{stem}}}"
    return f"{stem}_{{{subscript}}}" if subscript else stem


def _format_call_tex(node: Node) -> str:
    arguments = ", ".join(map(format_tex, node.operands))
    if node.text == "exp":
        return f"e^{{{arguments}}}"
    if node.text in _TEX_TEMPLATES:
        return _TEX_TEMPLATES[node.text].format(arguments)
    return _TEX_FUNCTIONS.get(node.text, rf"\mathrm{{{node.text}}}") + _enclose_tex(arguments)
