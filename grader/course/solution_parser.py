"""Parse a solution file into the statements that a student would have written."""

import ast

_AUTHORING_DECORATORS = ("also_right", "mistake", "check")


def parse_stripped_statements(source: str) -> list[ast.stmt]:
    """Return the statements of `source` without docstrings, annotations or authoring decorators."""
    module: ast.Module = _MetadataStripper().visit(ast.parse(source))
    return module.body


class _MetadataStripper(ast.NodeTransformer):
    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self._strip_definition(node)

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        return self._strip_definition(node)

    def visit_arg(self, node: ast.arg) -> ast.AST:
        node.annotation = None
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST | None:
        """Return `node` as a plain assignment, or None to delete it if it has no value."""
        if node.value is None:
            return None
        return ast.copy_location(ast.Assign([node.target], node.value), node)

    def _strip_definition(self, node: ast.FunctionDef | ast.ClassDef) -> ast.AST:
        """Remove the docstring and authoring decorators of `node`, in place, and return it."""
        node.decorator_list = [d for d in node.decorator_list if not _is_authoring_decorator(d)]
        if ast.get_docstring(node):
            node.body = node.body[1:]
        self.generic_visit(node)
        node.body = node.body or [ast.copy_location(ast.Pass(), node)]
        return node


def _is_authoring_decorator(decorator: ast.expr) -> bool:
    dotted_name = ast.unparse(decorator).partition("(")[0]
    return dotted_name.rpartition(".")[2] in _AUTHORING_DECORATORS
