"""Compile a test so that a failed `assert` can show its values, and so that proxies work in it."""

import ast
import marshal
import re
import reprlib
from binascii import a2b_base64, b2a_base64
from types import CodeType, ModuleType
from typing import Any, cast

import numpy as np

from grader.engine.harness.protocol import SUBMISSION_FILENAME
from grader.engine.harness.proxies.remote_object import get_handle, is_proxy

# The compiled code calls these, which `TestNamespace` provides.
RECORD_FUNCTION = "__record_value__"
TYPE_FUNCTION = "__get_type__"
DELETE_FUNCTION = "__delete_global__"
GLOBALS_FUNCTION = "__get_globals__"

_MAX_VALUE_LENGTH = 400
_MAX_ARRAY_SIZE = 30  # larger arrays are abbreviated
_NAMESPACE_FUNCTIONS = ("globals", "locals", "vars", "dir")
_ADDRESS = re.compile(r" at 0x[0-9a-f]{4,16}")
_SHORT_REPR = reprlib.Repr()
_SHORT_REPR.maxlist = _SHORT_REPR.maxtuple = _SHORT_REPR.maxset = _SHORT_REPR.maxdict = 12
_SHORT_REPR.maxstring = _SHORT_REPR.maxother = _MAX_VALUE_LENGTH


class TestCompiler:
    """Compiles tests, unless `serialized_code` from an equal Python already has their code.

    Compiling would take half of a test process's time, so the reference's run does it for all.
    """

    def __init__(self, serialized_code: dict[str, str]) -> None:
        self.serialized_code = serialized_code  # by step id

    def compile_step(self, step_id: str, source: str, mode: str = "exec") -> CodeType:
        """Return the code of `source`, whose assertions record their values under `step_id`.

        It has a submission's filename, so that a sandbox does not draw its plots.
        """
        if step_id in self.serialized_code:
            return cast(CodeType, marshal.loads(a2b_base64(self.serialized_code[step_id])))
        tree = _TestTransformer(step_id).visit(ast.parse(source, SUBMISSION_FILENAME, mode))
        tree = ast.fix_missing_locations(tree)
        code: CodeType = compile(tree, SUBMISSION_FILENAME, mode, dont_inherit=True, optimize=0)
        self.serialized_code[step_id] = b2a_base64(marshal.dumps(code)).decode()
        return code


def format_value(value: Any) -> str:
    """Return a short text for `value` that is the same in every run, or "" if it is not data."""
    if is_proxy(value):
        return f"an object of type {get_handle(value).classes[0].name}"
    if isinstance(value, ModuleType) or callable(value):
        return ""
    with np.printoptions(threshold=_MAX_ARRAY_SIZE, precision=8):
        text = str(value) if isinstance(value, np.generic) else _SHORT_REPR.repr(value)
    return _ADDRESS.sub("", text)[:_MAX_VALUE_LENGTH]


def _create_call(name: str, *arguments: Any) -> ast.Call:
    """Return a call of the function `name`, with `arguments` that are nodes or constants."""
    nodes = [item if isinstance(item, ast.expr) else ast.Constant(item) for item in arguments]
    return ast.Call(ast.Name(name, ast.Load()), nodes, [])


def _is_literal(node: ast.AST) -> bool:
    """Return whether the source of `node` already shows its value."""
    match node:
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return all(map(_is_literal, items))
        case ast.UnaryOp(_, operand):
            return _is_literal(operand)
        case ast.Call(ast.Name("approx" | "array") | ast.Attribute(attr="approx" | "array")):
            return all(map(_is_literal, node.args))
    return isinstance(node, ast.Constant | ast.Starred | ast.GeneratorExp | ast.Lambda)


class _TestTransformer(ast.NodeTransformer):
    """Rewrites the tree of the test or setup statement `step_id`."""

    def __init__(self, step_id: str) -> None:
        self._step_id = step_id
        self._is_module_scope = True

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        was_module_scope, self._is_module_scope = self._is_module_scope, False
        self.generic_visit(node)
        self._is_module_scope = was_module_scope
        return node

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        self._record_operands(node.test, node.lineno)
        return self.generic_visit(node)

    def _record_operands(self, node: ast.expr, line: int) -> None:
        """Wrap each value that the condition `node`, of the assertion at `line`, is about."""

        def wrap_operand(operand: ast.expr) -> ast.expr:
            if _is_literal(operand):
                return operand
            call = _create_call(RECORD_FUNCTION, self._step_id, line, ast.unparse(operand), operand)
            self._record_operands(operand, line)
            return ast.copy_location(call, operand)

        match node:
            case ast.Compare():
                node.left, node.comparators = (
                    wrap_operand(node.left),
                    list(map(wrap_operand, node.comparators)),
                )
            case ast.BinOp():
                node.left, node.right = wrap_operand(node.left), wrap_operand(node.right)
            case ast.BoolOp(_, operands):
                for operand in operands:
                    self._record_operands(operand, line)
            case ast.UnaryOp(_, operand) | ast.Call(ast.Attribute(operand), []):
                self._record_operands(operand, line)
            case ast.Call():
                node.args = list(map(wrap_operand, node.args))

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        match node:
            case ast.Call(ast.Name("type") as function, [_], []):
                function.id = TYPE_FUNCTION
            case ast.Call(ast.Name(name) as function, [], []) if name == "globals" or (
                name in _NAMESPACE_FUNCTIONS and self._is_module_scope
            ):
                function.id = GLOBALS_FUNCTION
        return node

    def visit_Delete(self, node: ast.Delete) -> ast.AST:
        names = [target.id for target in node.targets if isinstance(target, ast.Name)]
        if not self._is_module_scope or len(names) != len(node.targets):
            return self.generic_visit(node)
        return ast.copy_location(ast.Expr(_create_call(DELETE_FUNCTION, *names)), node)
