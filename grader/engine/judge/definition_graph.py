"""Resolve the names that an answer uses to statements, across the files of a submission.

The code is only parsed. A `file` is a key of `Submission.files`, or "" for the main file.
"""

import ast
import posixpath
from collections.abc import Callable, Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple, TypeVar

from grader.engine.name_analysis import (
    FUNCTION_NODES,
    IMPORT_NODES,
    build_dependency_graph,
    find_bound_names,
    find_defined_names,
    find_shadowing_names,
)
from grader.engine.submission.outline import parse_statements
from grader.model.submission import Submission

_Vertex = TypeVar("_Vertex")

# In a statement that uses one of these, any string constant may name a global.
_REFLECTION_FUNCTIONS = ("globals", "vars", "getattr")


class SourceStatement(NamedTuple):
    """A top-level statement and the file that it is in."""

    file: str
    node: ast.stmt


class _GlobalName(NamedTuple):
    file: str
    name: str


# Names are vertices too, so that m uses of a name with n bindings make m + n edges and not m * n.
_StatementOrName = SourceStatement | _GlobalName
_Resolver = Callable[[_GlobalName], list[SourceStatement]]


class DefinitionGraph:
    """The top-level definitions of `submission`, and the references between them.

    Files whose base name is in `supplied_filenames` belong to the course, and are not followed.
    """

    def __init__(self, submission: Submission, supplied_filenames: set[str]) -> None:
        self._submission = submission
        self._files_by_module = {
            posixpath.basename(path).removesuffix(".py"): path
            for path in submission.files
            if path.endswith(".py") and posixpath.basename(path) not in supplied_filenames
        }
        self._statements_by_file: dict[str, list[ast.stmt]] = {}
        self._definitions_by_file: dict[str, dict[str, list[ast.stmt]]] = {}
        self._module_aliases_by_file: dict[str, dict[str, str]] = {}

    def find_possible_dependencies(self, name: str, file: str, line: int) -> list[SourceStatement]:
        """Return the definition of `name`, followed by every statement that it may depend on.

        `file` and `line` are the location that the student's process reported for `name`.
        """
        roots = self._find_at_line(name, file, line) + self._resolve_possible(_GlobalName("", name))
        return _select_statements(self._build_graph(roots, self._resolve_possible))

    def find_certain_dependencies(self, name: str, file: str, line: int) -> list[SourceStatement]:
        """Return the definition of `name`, then the functions it refers to unambiguously.

        `file` and `line` are the location that the student's process reported for `name`.
        """
        bindings = self._resolve_possible(_GlobalName("", name))
        roots = self._find_at_line(name, file, line)
        if not roots and len(bindings) == 1:
            roots = bindings
        return _select_statements(self._build_graph(roots, self._resolve_certain))

    def find_recursion(
        self, statements: list[SourceStatement], must_be_certain: bool
    ) -> SourceStatement | None:
        """Return a statement reachable from `statements` that calls itself at any depth, or None.

        With `must_be_certain`, a reference to a name that has several bindings is not followed.
        """
        resolve = self._resolve_certain if must_be_certain else self._resolve_possible
        if cycle := _find_cycle(self._build_graph(statements, resolve)):
            return _select_statements(cycle)[0]
        return next((item for item in statements if _has_inner_recursion(item.node)), None)

    def find_global_names(self, file: str) -> set[str]:
        """Return the names that the top level of `file` may bind."""
        names = set[str]()
        for statement in self._get_statements(file):
            names |= find_defined_names(statement) or find_bound_names(statement)
        return names

    def get_main_imports(self) -> list[ast.stmt]:
        """Return the top-level import statements of the main file."""
        return [node for node in self._get_statements("") if isinstance(node, IMPORT_NODES)]

    def _find_at_line(self, name: str, file: str, line: int) -> list[SourceStatement]:
        """Return the definitions of `name` in `file` that start at `line`."""
        nodes = self._get_definitions(file).get(name, [])
        return [SourceStatement(file, node) for node in nodes if get_first_line(node) == line]

    def _build_graph(
        self, roots: list[SourceStatement], resolve: _Resolver
    ) -> dict[_StatementOrName, list[_StatementOrName]]:
        """Return the graph reachable from `roots`; `resolve` gives the statements of a name."""

        def get_dependencies(vertex: _StatementOrName) -> Iterable[_StatementOrName]:
            if isinstance(vertex, _GlobalName):
                return resolve(vertex)
            return self._find_references(vertex)

        return build_dependency_graph(roots, get_dependencies)

    def _find_references(self, statement: SourceStatement) -> Iterator[_GlobalName]:
        """Yield the globals that `statement` refers to, in its file and in helper modules."""
        file, nodes = statement.file, list(ast.walk(statement.node))
        shadowing_names = find_shadowing_names(statement.node)
        uses_reflection = any(getattr(node, "id", "") in _REFLECTION_FUNCTIONS for node in nodes)
        for node in nodes:
            match node:
                case ast.Name(name, ast.Load()) if name not in shadowing_names:
                    yield _GlobalName(file, name)
                case ast.Constant(str(name)) if uses_reflection:
                    yield _GlobalName(file, name)
                case ast.ImportFrom(module, aliases) if helper := self._find_module_file(module):
                    yield from (_GlobalName(helper, alias.name) for alias in aliases)
                case ast.Attribute(ast.Name(module) | ast.Attribute(attr=module), name):
                    if helper := self._get_module_aliases(file).get(module):
                        yield _GlobalName(helper, name)

    def _resolve_possible(self, reference: _GlobalName) -> list[SourceStatement]:
        """Return the last definition of `reference`, and later assignments, which may wrap it."""
        file, name = reference
        if nodes := self._get_definitions(file).get(name):
            indices = (i for i, node in enumerate(nodes) if not isinstance(node, ast.Assign))
            return [SourceStatement(file, node) for node in nodes[max(indices, default=0) :]]
        if self._submission.source:
            other_files = self._find_star_imported_files(file)
        else:  # in a running notebook, each cell is a file
            other_files = list(self._submission.files)
        return [
            SourceStatement(other_file, node)
            for other_file in other_files
            for node in self._get_definitions(other_file).get(name, [])[-1:]
        ]

    def _resolve_certain(self, reference: _GlobalName) -> list[SourceStatement]:
        """Return the function that `reference` is bound to, if it has exactly one binding."""
        bindings = self._resolve_possible(reference)
        if len(bindings) != 1:
            return []
        file, node = bindings[0]
        if len(self._get_definitions(file)[reference.name]) != 1:
            return []
        match node:
            case ast.FunctionDef() | ast.Assign(value=ast.Lambda()):
                return bindings
            case ast.ImportFrom(module, aliases) if helper := self._find_module_file(module):
                name = next(a.name for a in aliases if (a.asname or a.name) == reference.name)
                definitions = self._get_definitions(helper).get(name, [])
                if len(definitions) == 1 and isinstance(definitions[0], FUNCTION_NODES):
                    return [SourceStatement(helper, definitions[0])]
        return []

    def _find_star_imported_files(self, file: str) -> list[str]:
        """Return the helper files that `file` imports with `from module import *`."""
        if not self._files_by_module:
            return []
        # The slice bounds the cost of a lookup in a file that repeats an import many times.
        imports = self._get_definitions(file).get("*", [])[-len(self._files_by_module) :]
        helpers = [self._find_module_file(getattr(node, "module", None)) for node in imports]
        return [helper for helper in helpers if helper]

    def _find_module_file(self, module: str | None) -> str | None:
        """Return the student's file for the last component of the name `module`, or None."""
        return self._files_by_module.get((module or "").rpartition(".")[2])

    def _get_module_aliases(self, file: str) -> dict[str, str]:
        """Return the student's helper files, by the names under which `file` imports them."""
        if file not in self._module_aliases_by_file:
            helpers = self._module_aliases_by_file[file] = {}
            statements = self._get_statements(file) if self._files_by_module else []
            for node in (node for statement in statements for node in ast.walk(statement)):
                if isinstance(node, ast.alias) and (helper := self._find_module_file(node.name)):
                    helpers[node.asname or node.name.rpartition(".")[2]] = helper
        return self._module_aliases_by_file[file]

    def _get_definitions(self, file: str) -> dict[str, list[ast.stmt]]:
        """Return the statements of `file` that define each name. `import module` is left out."""
        if file not in self._definitions_by_file:
            definitions = self._definitions_by_file[file] = {}
            for statement in self._get_statements(file):
                if not isinstance(statement, ast.Import):
                    for name in find_defined_names(statement):
                        definitions.setdefault(name, []).append(statement)
        return self._definitions_by_file[file]

    def _get_statements(self, file: str) -> list[ast.stmt]:
        """Return the flattened top-level statements of `file`; none if there is no such file."""
        if file not in self._statements_by_file:
            exists = not file or file in self._submission.files
            body = parse_statements(self._submission, file) if exists else []
            self._statements_by_file[file] = list(_flatten_blocks(body))
        return self._statements_by_file[file]


def _select_statements(vertices: Iterable[_StatementOrName]) -> list[SourceStatement]:
    return [vertex for vertex in vertices if isinstance(vertex, SourceStatement)]


def _flatten_blocks(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Yield the statements of `body`, with each `if`, `try` and `with` replaced by its contents."""
    stack = body[::-1]
    while stack:
        statement = stack.pop()
        if isinstance(statement, ast.If | ast.Try | ast.With):
            children = [c for c in ast.iter_child_nodes(statement) if isinstance(c, ast.stmt)]
            for handler in getattr(statement, "handlers", []):
                children += handler.body
            stack += reversed(children)
        else:
            yield statement


def get_first_line(statement: ast.stmt) -> int:
    """Return the first line of `statement`, counting its decorators."""
    return min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))


def _has_inner_recursion(statement: ast.stmt) -> bool:
    """Return whether the functions and methods defined in `statement` call each other in a cycle.

    This also detects the recursion of a function whose name was rebound later.
    """
    callees: dict[str, set[str]] = {}  # a method's name has a leading "."
    worklist: list[tuple[ast.AST, str]] = [(statement, "")]
    for node, caller in worklist:  # grows during iteration
        match node:
            case ast.FunctionDef(name, ast.arguments(args=[ast.arg("self" | "cls"), *_])):
                caller = f".{name}"
            case ast.FunctionDef(name) | ast.Assign([ast.Name(name)], ast.Lambda()):
                caller = name
            case ast.Call(ast.Name(name)):
                callees.setdefault(caller, set()).add(name)
            case ast.Call(ast.Attribute(ast.Name("self" | "cls"), name)):
                callees.setdefault(caller, set()).add(f".{name}")
        worklist += [(child, caller) for child in ast.iter_child_nodes(node)]
    return bool(_find_cycle(callees))


def _find_cycle(graph: Mapping[_Vertex, Iterable[_Vertex]]) -> list[_Vertex]:
    """Return the vertices of one cycle in `graph`, or an empty list if it is acyclic."""
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return list(error.args[1])
    return []
