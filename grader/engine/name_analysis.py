"""Which names Python statements define and use, and which statements a name depends on.

Nothing here executes the code that it analyzes. The module is imported in the student's process
and carried by kits, so it needs only the standard library.

Every function takes time linear in the size of its input. `NameUsage` visits a node once more for
each enclosing function or loop, and the parser limits the depth of those.
"""

import ast
import dis
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from types import CodeType
from typing import TypeVar

_Vertex = TypeVar("_Vertex", bound=Hashable)

# A pseudo-name for state that no name in the file refers to, and for dynamically created names.
UNKNOWN_STATE = "*"
FUNCTION_NODES = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITION_NODES = (*FUNCTION_NODES, ast.ClassDef)
IMPORT_NODES = (ast.Import, ast.ImportFrom)
COMPREHENSION_NODES = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)

_NAMELESS_NODES = (ast.expr_context, ast.operator, ast.Constant)
_OUTPUT_NAMES = frozenset(["print", "display", "plt", "selfcheck"])
# These mutate their object even where the result is used, as in `head = file.readline()`.
_CONSUMING_METHOD_PREFIXES = ("read", "pop", "seek", "send", "setdefault", "__next__")
_GLOBAL_STATE_FUNCTIONS = frozenset(
    [
        "exec",
        "globals",
        "vars",
        "setattr",
        "open",
        "seed",
        "chdir",
        "save",
        "savetxt",
        "savez",
        "setrecursionlimit",
    ]
)


def find_declared_names(node: ast.AST) -> list[str]:
    """Return the names that `node` binds if it is a `def`, `class`, import or `except ... as`."""
    if isinstance(node, IMPORT_NODES):
        return [_get_imported_name(alias) for alias in node.names]
    if isinstance(node, (*DEFINITION_NODES, ast.ExceptHandler)) and node.name:
        return [node.name]
    return []


def find_assigned_names(statement: ast.Assign | ast.AnnAssign) -> list[str]:
    """Return the plain names that `statement` assigns: `a` and `b` of `a, b, c[0] = ...`."""
    names: list[str] = []
    for target in _get_targets(statement):
        elements = target.elts if isinstance(target, ast.Tuple | ast.List) else [target]
        names += [element.id for element in elements if isinstance(element, ast.Name)]
    return names


def find_defined_names(statement: ast.stmt) -> set[str]:
    """Return the names that `statement` declares, or that occur in its assignment targets.

    `table[0] = 1` is part of the definition of `table`. A loop or an `if` defines nothing.
    """
    if isinstance(statement, ast.Assign | ast.AnnAssign):
        return {name for target in _get_targets(statement) for name in find_all_names(target)}
    return set(find_declared_names(statement))


def find_bound_names(statement: ast.stmt) -> set[str]:
    """Return the names that `statement` declares, or else the variables assigned anywhere in it."""
    return set(find_declared_names(statement)) or _find_names(statement, ast.Store)


def find_read_names(tree: ast.AST) -> set[str]:
    """Return the names that are read anywhere in `tree`, whatever their scope."""
    return _find_names(tree, ast.Load)


def find_all_names(tree: ast.AST) -> set[str]:
    """Return the names that are read, assigned or deleted anywhere in `tree`."""
    return _find_names(tree, ast.expr_context)


def find_variables(nodes: Sequence[ast.AST]) -> list[str]:
    """Return the parameters among `nodes`, then the variables assigned there, without repeats."""
    names = [node.arg for node in nodes if isinstance(node, ast.arg)]
    for node in nodes:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.append(node.id)
    return list(dict.fromkeys(names))


def find_shadowing_names(statement: ast.stmt) -> set[str]:
    """Return the names that do not refer to globals inside the top-level `statement`.

    Nested scopes are not distinguished: a name that is local in one counts as local in all.
    """
    names = {node.arg for node in ast.walk(statement) if isinstance(node, ast.arg)}
    if isinstance(statement, DEFINITION_NODES):
        names |= _find_local_names(statement)
    return names


def find_global_reads(code: CodeType) -> set[str]:
    """Return the globals that `code` or its functions read, except those it has assigned first.

    The compiler has resolved the scopes of `code`, so this is exact where a syntax tree gives an
    approximation.
    """
    reads, assigned = set[str](), set[str]()
    for instruction in dis.get_instructions(code):
        # A class body reads its attributes with LOAD_NAME, as a module reads its globals.
        is_unassigned = instruction.opname == "LOAD_NAME" and instruction.argval not in assigned
        if is_unassigned or instruction.opname == "LOAD_GLOBAL":
            reads.add(instruction.argval)
        elif instruction.opname == "STORE_NAME":
            assigned.add(instruction.argval)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            reads |= find_global_reads(constant)
    return reads


def find_global_writes(code: CodeType) -> set[str]:
    """Return the globals that the module-level `code` assigns, outside its functions."""
    return {item.argval for item in dis.get_instructions(code) if item.opname == "STORE_NAME"}


class NameEffects:
    """The global names that a piece of code reads, binds and mutates."""

    def __init__(self) -> None:
        self.reads: set[str] = set()
        self.binds: set[str] = set()
        self.mutates: set[str] = set()  # by assignment to an item or an attribute
        self.may_mutate: set[str] = set()  # through a method, a call or an alias


# The local names of each enclosing scope. Merging the sets would copy every outer name.
_Scopes = tuple[set[str], ...]
_ScopedNode = tuple[ast.AST, NameEffects, _Scopes]


class NameUsage:
    """The effects on global names of the statements in `tree` (None if they did not parse).

    `immediate` has the effects of executing them, and `deferred` those of calling the functions
    that they define.
    """

    def __init__(self, tree: ast.Module | None) -> None:
        self.immediate, self.deferred = NameEffects(), NameEffects()
        self.body = tree.body if tree else []
        worklist: list[_ScopedNode] = [(node, self.immediate, ()) for node in self.body]
        while worklist:
            node, effects, scopes = worklist.pop()
            for effect_set, name in _iter_effects(node, effects):
                if not any(name in scope for scope in scopes):
                    effect_set.add(name)
            worklist += self._list_children(node, effects, scopes)

    @property
    def is_declaration(self) -> bool:
        """Whether `body` has only `def`, `class` and import statements."""
        return all(isinstance(node, DEFINITION_NODES + IMPORT_NODES) for node in self.body)

    def _list_children(
        self, node: ast.AST, effects: NameEffects, scopes: _Scopes
    ) -> list[_ScopedNode]:
        """Return the children of `node`, each with the effects and scopes that apply to it."""
        children = [c for c in ast.iter_child_nodes(node) if not isinstance(c, _NAMELESS_NODES)]
        if isinstance(node, (*FUNCTION_NODES, ast.Lambda)):
            body = set(node.body) if isinstance(node.body, list) else {node.body}
            body_scopes = (*scopes, _find_local_names(node))
            return [
                (child, self.deferred, body_scopes) if child in body else (child, effects, scopes)
                for child in children
            ]
        if isinstance(node, COMPREHENSION_NODES):
            targets = [_find_local_names(generator.target) for generator in node.generators]
            scopes = (*scopes, set[str]().union(*targets))
        return [(child, effects, scopes) for child in children]


def _iter_effects(node: ast.AST, effects: NameEffects) -> Iterator[tuple[set[str], str]]:
    """Yield each name that `node` itself affects, after the set of `effects` it belongs in."""
    match node:
        case ast.Name(name, ast.Load()):
            yield effects.reads, name
        case (
            ast.Name(name) | ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name)
        ):
            yield effects.binds, name
        case ast.alias():
            yield effects.binds, _get_imported_name(node)
        case ast.Attribute() | ast.Subscript() if not isinstance(node.ctx, ast.Load):
            yield effects.mutates, _get_root_name(node)
        case ast.AugAssign(target):
            yield effects.reads, _get_root_name(target)
        case _ if operands := _find_mutable_operands(node):
            for operand in operands:
                yield effects.may_mutate, _get_root_name(operand)
        case ast.Call(function) if _changes_global_state(function):
            yield effects.mutates, UNKNOWN_STATE


def _find_mutable_operands(node: ast.AST) -> list[ast.expr]:
    """Return the expressions in `node` whose values it may mutate, consume or alias."""
    match node:
        case ast.Assign(value=ast.Name() as aliased):
            return [aliased]
        case ast.Expr(ast.Call(function, arguments, keywords)):
            if _get_root_name(function) not in _OUTPUT_NAMES:
                return [function, *arguments, *(keyword.value for keyword in keywords)]
        case ast.For(iter=ast.Name() as iterator):
            if any(isinstance(child, ast.Break) for child in ast.walk(node)):
                return [iterator]
        case ast.Call(ast.Name("next"), [argument, *_]):
            return [argument]
        case ast.Call(ast.Attribute(receiver, method)):
            if method.startswith(_CONSUMING_METHOD_PREFIXES):
                return [receiver]
    return []


def _changes_global_state(function: ast.expr) -> bool:
    """Return whether a call to `function` may change state that has no name in the file."""
    name = getattr(function, "attr", None) or getattr(function, "id", None)
    return name in _GLOBAL_STATE_FUNCTIONS or _get_root_name(function) == "sys"


def build_dependency_graph(
    roots: Iterable[_Vertex], get_dependencies: Callable[[_Vertex], Iterable[_Vertex]]
) -> dict[_Vertex, list[_Vertex]]:
    """Map each vertex reachable from `roots` to its dependencies, in breadth-first order.

    `get_dependencies` is called once for each vertex.
    """
    graph: dict[_Vertex, list[_Vertex]] = {}
    worklist = list(roots)
    for vertex in worklist:  # grows during iteration
        if vertex not in graph:
            graph[vertex] = list(get_dependencies(vertex))
            worklist += graph[vertex]
    return graph


def select_required_statements(names: Iterable[str], body: list[ast.stmt]) -> list[ast.stmt]:
    """Return the statements of `body` that bind `names` or a global that those use, in order.

    Side effects are ignored, so this suits a module of definitions. For a script, use
    `compute_backward_slice`.
    """
    bindings = defaultdict[str, list[ast.stmt]](list)
    for statement in body:
        for name in find_bound_names(statement):
            bindings[name].append(statement)

    def get_dependencies(vertex: str | ast.stmt) -> Iterable[str | ast.stmt]:
        if isinstance(vertex, str):
            return bindings[vertex]
        usage = NameUsage(ast.Module([vertex], []))
        return usage.immediate.reads | usage.deferred.reads

    roots: list[str | ast.stmt] = list(names)
    graph = build_dependency_graph(roots, get_dependencies)
    return [statement for statement in body if statement in graph]


def compute_backward_slice(names: Iterable[str], usages: Sequence[NameUsage]) -> set[int]:
    """Return the indices in `usages` of the statements that may affect the values of `names`.

    `usages` has one item for each top-level statement, in order. The slice is conservative: in
    doubt, a statement is included.
    """
    name_index, end = _NameIndex(usages), len(usages)
    required = set[int]()
    # Each item is a name, and the index of the statement before which its value is required.
    worklist = [(name, end) for name in (*names, UNKNOWN_STATE)]
    for name, read_index in worklist:  # grows during iteration
        writers = name_index.pop_writers(name, read_index) + name_index.pop_writing_calls(name)
        for index in set(writers) - required:
            required.add(index)
            usage = usages[index]
            worklist += [(read_name, index) for read_name in usage.immediate.reads]
            worklist += [(read_name, end) for read_name in usage.deferred.reads]
            match usage.body:
                case [ast.Assign(value=ast.Name())]:
                    worklist += [(alias, end) for alias in usage.immediate.binds]
    return required


class _NameIndex:
    """The indices in `usages` of the statements that write and read each name.

    A lookup removes the entries that it returns, which keeps a slice linear in time.
    """

    def __init__(self, usages: Sequence[NameUsage]) -> None:
        self._usages = usages
        # Each list is in descending order. "Deferred" is by a function that the statement defines.
        self._writers = defaultdict[str, list[int]](list)
        self._deferred_writers = defaultdict[str, list[int]](list)
        self._readers = defaultdict[str, list[int]](list)
        self._deferred_readers = defaultdict[str, list[int]](list)
        self._visited_definitions = set[int]()
        immutable_names = _find_immutable_names(usages)
        for index, usage in reversed(list(enumerate(usages))):
            for effects, writers, readers in (
                (usage.immediate, self._writers, self._readers),
                (usage.deferred, self._deferred_writers, self._deferred_readers),
            ):
                for name in (
                    effects.binds | effects.mutates | (effects.may_mutate - immutable_names)
                ):
                    writers[name].append(index)
                for name in effects.reads:
                    readers[name].append(index)
        self._first_writers = {name: indices[-1] for name, indices in self._writers.items()}

    def pop_writers(self, name: str, read_index: int) -> list[int]:
        """Remove and return the statements that write `name` before the one at `read_index`.

        If the file has none there, its cells may be out of order, so all writers count.
        """
        end = len(self._usages)
        limit = read_index if self._first_writers.get(name, end) < read_index else end
        remaining, popped = self._writers[name], []
        while remaining and remaining[-1] < limit:
            popped.append(remaining.pop())
        return popped

    def pop_writing_calls(self, name: str) -> list[int]:
        """Remove and return the statements that call, at any depth, a function writing `name`."""
        calls: list[int] = []
        definitions = self._deferred_writers.pop(name, [])
        for index in definitions:  # grows by the functions that call these
            if index not in self._visited_definitions:
                self._visited_definitions.add(index)
                for function_name in self._usages[index].immediate.binds:
                    definitions += self._deferred_readers.pop(function_name, [])
                    calls += self._readers.pop(function_name, [])
        return calls


def _find_immutable_names(usages: Sequence[NameUsage]) -> set[str]:
    """Return the names in `usages` that only declarations bind: a call does not mutate those."""
    declared, assigned = set[str](), set[str]()
    for usage in usages:
        if usage.is_declaration:
            declared |= usage.immediate.binds
        else:
            assigned |= usage.immediate.binds
    return (declared - assigned) | {""}  # "" is the root name of an anonymous value


def _find_local_names(scope: ast.AST) -> set[str]:
    """Return the names bound in `scope` or in any scope nested in it, unless declared `global`."""
    local_names, global_names = set[str](), set[str]()
    for node in ast.walk(scope):
        match node:
            case ast.Name(name, ast.Store()) | ast.arg(name):
                local_names.add(name)
            case ast.FunctionDef(name) if node is not scope:
                local_names.add(name)
            case ast.alias():
                local_names.add(_get_imported_name(node))
            case ast.Global(names):
                global_names.update(names)
    return local_names - global_names


def _find_names(tree: ast.AST, context_type: type[ast.expr_context]) -> set[str]:
    nodes = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
    return {node.id for node in nodes if isinstance(node.ctx, context_type)}


def _get_targets(statement: ast.Assign | ast.AnnAssign) -> list[ast.expr]:
    return statement.targets if isinstance(statement, ast.Assign) else [statement.target]


def _get_imported_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _get_root_name(node: ast.AST) -> str:
    """Return the name at the root of `node`, the `a` of `a.b[0].c`; "" if there is none."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""
