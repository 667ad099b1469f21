"""Run the code that a failed import skipped on its own line or in its `try` block."""

import ast
from collections.abc import Iterator
from copy import copy
from types import CodeType
from typing import Any

from grader.engine.harness.statement_analysis import get_syntax_tree
from grader.engine.harness.statements import Statement, compile_statement
from grader.engine.name_analysis import NameUsage

_IMPORT_NODES = (ast.Import, ast.ImportFrom)


def recover_imports(statement: Statement[CodeType], namespace: dict[str, Any]) -> None:
    """Run, in `namespace`, the imports of `statement` and the bindings after a failed import.

    A part that would replace an existing value is skipped.
    """
    tree = get_syntax_tree(statement)
    has_failed = False
    for node in _flatten_statements(tree.body if tree else []):
        is_import = isinstance(node, _IMPORT_NODES)
        module = ast.Module([node], [])
        bound_names = NameUsage(module).immediate.binds
        is_unbound = all(namespace.get(name) is None for name in bound_names)
        # `import a.b` after `import a` binds no new name, but must still run.
        is_safe = is_unbound or _is_unaliased_import(node)
        if is_safe and (is_import or (has_failed and bound_names)):
            has_failed |= not _try_execute(module, statement, namespace)
        elif is_import and not has_failed:  # an exception handler may have bound its name
            has_failed = not _try_execute(module, statement, {})


def _try_execute(module: ast.Module, statement: Statement[CodeType], scope: dict[str, Any]) -> bool:
    """Execute `module`, a part of `statement`, in `scope`; return whether it raised nothing."""
    try:
        exec(compile_statement(module, statement.file, statement.line), scope)
    except Exception:
        return False
    return True


def _is_unaliased_import(node: ast.stmt) -> bool:
    return isinstance(node, ast.Import) and not node.names[0].asname


def _flatten_statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Yield the statements of `body`, with one import for each imported name.

    A `try`, a `with`, or an `if` that contains an import is replaced by its main block.
    """
    for node in body:
        if isinstance(node, ast.Try | ast.With) or (
            isinstance(node, ast.If) and any(isinstance(part, _IMPORT_NODES) for part in node.body)
        ):
            yield from _flatten_statements(node.body)
        elif isinstance(node, _IMPORT_NODES):
            for alias in node.names:
                single_import = copy(node)
                single_import.names = [alias]
                yield single_import
        else:
            yield node
