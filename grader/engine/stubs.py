"""Recognize functions and classes that a student has not implemented yet."""

import ast

from grader.engine.name_analysis import DEFINITION_NODES, FUNCTION_NODES


def is_stub(node: ast.AST) -> bool:
    """Return whether `node` is a function or class whose body has only filler and other stubs."""
    if not isinstance(node, DEFINITION_NODES):
        return False
    return all(is_filler(child) or is_stub(child) for child in node.body)


def is_unimplemented(node: ast.AST) -> bool:
    """Return whether `node` is a stub, or starter code that ends in the placeholder.

    A function with a `return` statement is not starter code.
    """
    if is_stub(node):
        return True
    if not isinstance(node, FUNCTION_NODES) or not is_placeholder(node.body[-1]):
        return False
    return not any(isinstance(child, ast.Return) for child in ast.walk(node))


def is_filler(node: ast.AST) -> bool:
    """Return whether `node` is a docstring, a bare constant, `pass` or the placeholder."""
    is_constant = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_constant or isinstance(node, ast.Pass) or is_placeholder(node)


def is_placeholder(node: ast.AST) -> bool:
    """Return whether `node` is `raise NotImplementedError`, with or without arguments."""
    match node:
        case ast.Raise(ast.Name(name) | ast.Call(ast.Name(name))):
            return name == "NotImplementedError"
    return False
