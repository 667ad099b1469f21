"""List what a student's source defines and imports, without executing it."""

import ast
import threading
import warnings
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import lru_cache
from importlib.util import decode_source
from typing import NamedTuple

from grader.engine.harness.protocol import SUBMISSION_FILENAME
from grader.engine.harness.statement_analysis import find_intended_definitions
from grader.engine.harness.statements import Statement, split_statements
from grader.engine.harness.tokens import get_first_tokens
from grader.engine.name_analysis import DEFINITION_NODES, find_assigned_names, find_declared_names
from grader.engine.sandbox.imports import get_package_name
from grader.engine.stubs import is_filler, is_placeholder, is_stub
from grader.model.submission import Submission

MAX_CODE_BYTES = 2**20
_PACKAGE_ALIASES = ("mpl_toolkits", "pylab")  # modules whose name is not their package's
_IMPORT_FUNCTIONS = ("import_module", "__import__")

# Outside the sandbox a longer statement is only tokenized. The parser of Python 3.10 has no guard
# against stack overflow, and takes quadratic time on some strings.
_MAX_PARSED_LENGTH = 40_000
_parser_lock = threading.Lock()  # in Python 3.11 all threads share the parser's depth counter

_Body = list[str]  # the `ast.dump` of each statement, apart from filler


class Definition(NamedTuple):
    """One binding of a name: a function, a class, an assignment or a `from` import."""

    name: str
    line: int
    is_implemented: bool  # more than a stub, starter code or `None`
    is_function: bool = False  # or a class
    is_nested: bool = False  # inside a function or a class
    placeholder_line: int = 0  # of a `raise NotImplementedError` left in an implemented function


class Import(NamedTuple):
    module: str
    names: tuple[str, ...] = ()  # those after `from module import`


class Outline(NamedTuple):
    """The definitions of one source text in line order, and the code that it loads."""

    definitions: tuple[Definition, ...]
    imports: tuple[Import, ...]
    run_paths: tuple[str, ...]  # the arguments of `%run`

    @property
    def defined_names(self) -> set[str]:
        """The names that have a top-level definition."""
        return {d.name for d in self.definitions if not d.is_nested}

    @property
    def implemented_names(self) -> set[str]:
        """The names that have a top-level definition which is implemented."""
        return {d.name for d in self.definitions if d.is_implemented and not d.is_nested}

    @property
    def packages(self) -> set[str]:
        """The first component of each imported module's name."""
        return {item.module.partition(".")[0] for item in self.imports} - {""}


@lru_cache(maxsize=8)  # callers ask for the same source once for each exercise
def build_outline(source: str, starter_sources: tuple[str, ...] = ()) -> Outline:
    """Return the outline of `source`, including the statements that do not parse.

    A function does not count as implemented if its body is one of `starter_sources`, or is the
    body of a definition in one.
    """
    starter_bodies = _list_starter_bodies(starter_sources)
    items: list[Definition | Import] = []
    run_paths = []
    for statement in _split_source(source):
        if statement.code:
            items += _outline_tree(statement.code, statement.line - 1, starter_bodies)
            if any(name in statement.text for name in _IMPORT_FUNCTIONS):
                items += _find_dynamic_imports(statement.code)
        else:
            items += _outline_tokens(statement)
        if statement.run_path:
            run_paths.append(statement.run_path)
    definitions = [item for item in items if isinstance(item, Definition)]
    definitions.sort(key=lambda definition: definition.line)
    imports = [item for item in items if isinstance(item, Import)]
    return Outline(tuple(definitions), tuple(imports), tuple(run_paths))


def parse_statements(submission: Submission, file: str = "") -> list[ast.stmt]:
    """Return the top-level statements that parse in the helper `file`, or the main file for "".

    Line numbers are those of the whole file.
    """
    body: list[ast.stmt] = []
    for statement in _split_source(submission.get_source(file)):
        if statement.code:
            body += ast.increment_lineno(statement.code, statement.line - 1).body
    return body


def parse_source(source: str) -> ast.Module:
    """Return the syntax tree of the untrusted `source`. Raises one of `PARSE_ERRORS`."""
    if len(source) > _MAX_PARSED_LENGTH:
        raise ValueError(f"source is longer than {_MAX_PARSED_LENGTH} characters")
    with _parser_lock:
        # The parser warns about escapes such as "\d", with the filename as the warning's module.
        warnings.filterwarnings("ignore", module=SUBMISSION_FILENAME)
        return ast.parse(source, SUBMISSION_FILENAME)


def find_imported_packages(submission: Submission, packages: Collection[str]) -> list[str]:
    """Return those of `packages` that the main file or a helper of `submission` imports."""
    sources = [submission.source]
    for path, data in submission.files.items():
        if path.endswith((".py", ".ipy", ".ipynb")) and len(data) <= MAX_CODE_BYTES:
            with suppress(SyntaxError, ValueError, LookupError):
                sources.append(decode_source(data))
    imported = set[str]()
    for source in sources:
        if any(name in source for name in (*packages, *_PACKAGE_ALIASES)):
            imported.update(map(get_package_name, build_outline(source).packages))
    return [package for package in packages if package in imported]


def _split_source(source: str) -> Iterator[Statement[ast.Module]]:
    """Yield the statements of `source`. Each tree's line numbers start at 1."""
    return split_statements(source, lambda text, _file, _line: parse_source(text))


@lru_cache(maxsize=64)
def _list_starter_bodies(starter_sources: tuple[str, ...]) -> list[_Body]:
    """Return the body of each of `starter_sources`, and of each definition at its top level."""
    trees = list(map(ast.parse, starter_sources))
    definitions = [
        node for tree in trees for node in tree.body if isinstance(node, DEFINITION_NODES)
    ]
    return [_dump_body(tree.body) for tree in trees] + [
        _dump_body(definition.body) for definition in definitions
    ]


def _outline_tree(
    tree: ast.Module, line_offset: int, starter_bodies: list[_Body]
) -> Iterator[Definition | Import]:
    """Yield the definitions and imports in `tree`, with `line_offset` added to line numbers."""
    worklist: list[tuple[ast.AST, bool]] = [(node, False) for node in tree.body]
    for node, is_nested in worklist:  # grows during iteration
        if isinstance(node, DEFINITION_NODES):
            definition = _describe_function(node, line_offset, starter_bodies)
            yield definition._replace(is_nested=is_nested)
        elif isinstance(node, ast.stmt):
            yield from _list_imports(node)
            for name, is_implemented in _list_variables(node):
                yield Definition(name, node.lineno + line_offset, is_implemented, False, is_nested)
        are_children_nested = is_nested or isinstance(node, DEFINITION_NODES)
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr):
                worklist.append((child, are_children_nested))


def _describe_function(
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef,
    line_offset: int,
    starter_bodies: list[_Body],
) -> Definition:
    """Return the `Definition` of the function or class `node`, as if it were top-level."""
    line = node.lineno + line_offset
    if is_stub(node) or (starter_bodies and _dump_body(node.body) in starter_bodies):
        return Definition(node.name, line, is_implemented=False, is_function=True)
    placeholder_lines = (child.lineno + line_offset for child in node.body if is_placeholder(child))
    return Definition(
        node.name,
        line,
        is_implemented=True,
        is_function=True,
        placeholder_line=next(placeholder_lines, 0),
    )


def _list_imports(statement: ast.stmt) -> list[Import]:
    match statement:
        case ast.Import(aliases):
            return [Import(alias.name) for alias in aliases]
        case ast.ImportFrom(module, aliases):
            return [Import(module or "", tuple(alias.name for alias in aliases))]
    return []


def _list_variables(statement: ast.stmt) -> list[tuple[str, bool]]:
    """Return each name that `statement` assigns or imports, and whether it gets a real value."""
    match statement:
        case ast.Assign(value=value) | ast.AnnAssign(value=value) if value:
            is_blank = isinstance(value, ast.Constant) and value.value in (None, ...)
            return [(name, not is_blank) for name in find_assigned_names(statement)]
        case ast.ImportFrom():
            return [(name, True) for name in find_declared_names(statement)]
    return []


def _dump_body(body: list[ast.stmt]) -> _Body:
    """Return `body` in a form that compares equal whatever its layout, comments and filler."""
    try:
        return [ast.dump(node) for node in body if not is_filler(node)]
    except RecursionError:
        return [""]


def _find_dynamic_imports(tree: ast.Module) -> Iterator[Import]:
    """Yield the modules that `tree` imports by a call with a constant name."""
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Name(callee) | ast.Attribute(attr=callee), [ast.Constant(name), *_]):
                if callee in _IMPORT_FUNCTIONS and isinstance(name, str):
                    yield Import(name)


def _outline_tokens(statement: Statement[ast.Module]) -> Iterator[Definition | Import]:
    """Yield the apparent definitions and imports of `statement`, which does not parse."""
    for name, line_number in find_intended_definitions(statement):
        yield Definition(name, line_number, is_implemented=True)
    for line in statement.text.split("\n"):
        if line.lstrip().startswith(("import ", "from ")):
            yield Import(get_first_tokens(line, 2)[1])
