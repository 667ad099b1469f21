"""Parse the code of a source notebook, which may have IPython syntax."""

import ast
import warnings
from collections.abc import Iterator
from functools import lru_cache

from grader.engine.harness.statements import parse_statement, split_statements
from grader.engine.name_analysis import (
    DEFINITION_NODES,
    IMPORT_NODES,
    NameUsage,
    find_declared_names,
)
from grader.engine.submission.notebook import extract_cell_code


@lru_cache(maxsize=1024)
def parse_cell(source: str) -> ast.Module:
    """Return the statements of `source` that parse, with its line numbers. Do not mutate them."""
    body: list[ast.stmt] = []
    code = "\n".join(extract_cell_code(source.split("\n"), {}))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about escapes such as "\d"
        for statement in split_statements(code, parse_statement):
            if statement.code:
                body += ast.increment_lineno(statement.code, statement.line - 1).body
    return ast.Module(body, [])


def find_used_names(source: str) -> set[str]:
    """Return the globals that `source` or its functions read before it binds them."""
    used_names, bound_names = set[str](), set[str]()
    for statement in parse_cell(source).body:
        usage = NameUsage(ast.Module([statement], []))
        reads = usage.immediate.reads | usage.deferred.reads
        if not isinstance(statement, ast.Assign | ast.AugAssign):  # such as a loop's variables
            reads -= usage.immediate.binds
        used_names |= reads - bound_names
        bound_names |= usage.immediate.binds
    return used_names


def list_defined_names(source: str) -> list[str]:
    """Return the globals that `source` binds or assigns into, in order and without imports."""
    names: list[str] = []
    for statement in parse_cell(source).body:
        effects = NameUsage(ast.Module([statement], [])).immediate
        imports = [node for node in ast.walk(statement) if isinstance(node, IMPORT_NODES)]
        imported_names = {name for node in imports for name in find_declared_names(node)}
        names += sorted((effects.binds | effects.mutates) - imported_names)
    return [name for name in dict.fromkeys(names) if name.isidentifier()]


def iter_imported_modules(source: str) -> Iterator[str]:
    """Yield each dotted name that `source` may import: for `from a import b`, `a` and `a.b`."""
    for node in ast.walk(parse_cell(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def find_mentioned_names(source: str) -> set[str]:
    """Return `find_used_names`, and the attributes and imports by which a test may name those."""
    names = find_used_names(source)
    for node in ast.walk(parse_cell(source)):
        if isinstance(node, ast.ImportFrom):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            names.update([node.attr] if node.value.id not in ("np", "numpy", "pd") else [])
        elif isinstance(node, ast.FunctionDef) and is_test_definition(node):
            names.update(argument.arg for argument in node.args.args)
    return names


def is_test_definition(node: ast.stmt) -> bool:
    """Return whether pytest or unittest would collect the function or class `node`."""
    if isinstance(node, ast.ClassDef):
        bases = map(ast.unparse, node.bases)
        return node.name.startswith("Test") or any(base.endswith("TestCase") for base in bases)
    return isinstance(node, ast.FunctionDef) and node.name.startswith("test")


def extract_doctest_code(text: str) -> str:
    """Return the code of the examples in the doctest `text`."""
    lines = (line.strip(" ") for line in text.split("\n"))
    return "\n".join(line[4:] for line in lines if line.startswith((">>> ", "... ")))


def list_definition_names(source: str) -> list[str]:
    """Return the functions and classes that `source` defines at its top level."""
    return [node.name for node in parse_cell(source).body if isinstance(node, DEFINITION_NODES)]
