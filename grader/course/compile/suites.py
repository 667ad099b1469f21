"""Compile the cells of a notebook or of a pytest file into the `Suite` of one exercise."""

import ast
import doctest
import hashlib
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from grader.course.compile.context import CompileContext
from grader.course.loader import ExerciseFile
from grader.course.notebook.python_source import is_test_definition
from grader.engine.harness.statements import parse_statement, split_statements
from grader.engine.name_analysis import (
    DEFINITION_NODES,
    IMPORT_NODES,
    UNKNOWN_STATE,
    NameUsage,
    find_read_names,
)
from grader.engine.submission.notebook import extract_cell_code
from grader.errors import SpecError
from grader.model.call_spec import CallSpec
from grader.model.suites import CellRole, SetupStatement, Suite, SuiteTest

# A statement with one of these affects later ones without binding a name.
_GLOBAL_EFFECT_TOKENS = ("seed(", "sys.path", "autouse", "import *")


class SourceCell(NamedTuple):
    """A piece of an instructor's code. The fields after `exercise_id` apply to a TEST.

    A notebook cell with visible and hidden lines is several SourceCells with one `name` and
    `cell_id`, whose weights add up. A TEST that no exercise owns is setup for later tests.
    """

    role: CellRole
    source: str  # for an ANSWER, with its solution
    line: int = 1  # in the instructor's file
    exercise_id: str = ""  # the owner of an ANSWER or a TEST
    name: str = ""
    is_hidden: bool = False
    weight: float = 1.0  # tests divide the exercise's points in proportion to it
    cell_id: str = ""  # nbgrader's `grade_id`, or the cell's `id` in the student's notebook
    is_doctest: bool = False
    cell_text: str = ""  # of the cell with `cell_id`, if that is not the test's own visible code


class _ParsedStatement(NamedTuple):
    cell_index: int
    cell: SourceCell
    line: int
    text: str
    node: ast.stmt
    usage: NameUsage

    @property
    def role(self) -> CellRole:
        """The role under which it runs, which may differ from that of its cell.

        Tests trust the instructor's imports wherever those are. Instances of a provided class
        must be recognized by the student's code, so that class stays in the student's process.
        """
        if self.cell.role is CellRole.ANSWER and isinstance(self.node, IMPORT_NODES):
            return CellRole.PROVIDED
        is_class = isinstance(self.node, ast.ClassDef) and "assert" not in self.text
        return (
            CellRole.ANSWER if is_class and self.cell.role is CellRole.PROVIDED else self.cell.role
        )

    @property
    def changed_names(self) -> set[str]:
        """The globals that it binds or may mutate."""
        effects = self.usage.immediate
        names = effects.binds | effects.mutates
        if "assert" not in self.text:
            names |= effects.may_mutate
        return names - {UNKNOWN_STATE}


def compile_suite(
    exercise_file: ExerciseFile[Any],
    context: CompileContext,
    source_name: str,
    cells: Sequence[SourceCell],
    module_names: Sequence[str] = (),
) -> Suite:
    """Return the suite of `exercise_file` in `cells`: all the code of `source_name`, in order.

    Tests may import the student's code under `module_names`, the assignment's module or the
    exercise's id. Raise SpecError if the exercise has no test, or if one does not parse.
    """
    exercise_id, spec, files = exercise_file.id, exercise_file.spec, context.files
    test_indices = [
        index
        for index, cell in enumerate(cells)
        if cell.role is CellRole.TEST and cell.exercise_id == exercise_id
    ]
    if not test_indices:
        raise exercise_file.file.create_error((), f"{source_name} has no test of this exercise.")
    all_statements = _parse_cells(tuple(cells), source_name)
    cells = cells[: test_indices[-1] + 1]
    statements = [item for item in all_statements if item.cell_index < len(cells)]
    answers = [item for item in statements if item.role is CellRole.ANSWER]
    functions, variables = _list_answer_names(exercise_id, statements)
    supplied_modules = [name for name in context.supplied_files if name.endswith(".py")]
    digest = hashlib.sha256(f"{context.seed}/{source_name}".encode()).digest()
    return Suite(
        source_name=source_name,
        tests=[_compile_test(cells, index, all_statements) for index in test_indices],
        setup=_compile_setup(statements, test_indices, cells),
        functions=functions,
        variables=variables,
        shared_names=_list_shared_names(answers, statements),
        stateful_names=_list_stateful_names(answers, statements),
        module_names=list(dict.fromkeys([files.module_name, exercise_id, *module_names])),
        imported_modules=_list_imported_modules(statements, files.packages),
        seconds=files.get_limit("seconds", spec.limits),
        call_spec=CallSpec(
            forbidden=spec.forbid,
            allowed=spec.allow,
            supplied_modules=supplied_modules,
            monitored_failure_kinds=[
                kind.value for rule in spec.rules for kind in rule.forbidden_failure_kinds
            ],
        ),
        rules=[rule.value for rule in spec.rules],
        is_help_enabled=files.spec.help,
        reference_cells=[
            "" if cell.is_hidden or cell.is_doctest else cell.source for cell in cells
        ],
        seed=int.from_bytes(digest[:4], "little"),
    )


@lru_cache(maxsize=8)  # every exercise of a notebook has the same cells
def _parse_cells(cells: tuple[SourceCell, ...], source_name: str) -> list[_ParsedStatement]:
    """Return the statements of `cells`. Raise SpecError at a syntax error in a test."""
    statements = []
    for cell_index, cell in enumerate(cells):
        source = "\n".join(extract_cell_code(cell.source.split("\n"), {}))
        if cell.is_doctest:
            source = "".join(item.source for item in doctest.DocTestParser().get_examples(source))
        for statement in split_statements(source, parse_statement):
            if statement.code is None and cell.role is CellRole.TEST:
                location = f"{source_name}:{cell.line + statement.line - 1}"
                raise SpecError(f"{location}: This test is not Python: {statement.error}.")
            for node in statement.code.body if statement.code else ():
                is_alone = statement.code and len(statement.code.body) == 1
                text = statement.text if is_alone else ast.unparse(node)
                usage = NameUsage(ast.Module([node], []))
                statements.append(
                    _ParsedStatement(cell_index, cell, statement.line, text, node, usage)
                )
    return statements


def _compile_test(
    cells: Sequence[SourceCell], cell_index: int, statements: list[_ParsedStatement]
) -> SuiteTest:
    """Return the test at `cell_index` of `cells`, whose whole source has `statements`."""
    cell = cells[cell_index]
    own_nodes = [item.node for item in statements if item.cell_index == cell_index]
    collected_names = [
        node.name
        for node in own_nodes
        if isinstance(node, DEFINITION_NODES)
        and is_test_definition(node)
        and not any(node.name in item.usage.immediate.reads for item in statements)
    ]
    visible_parts = [
        other.source
        for other in cells
        if cell.cell_id and other.cell_id == cell.cell_id and not other.is_hidden
    ]
    return SuiteTest(
        name=cell.name or f"test {cell_index + 1}",
        source="\n".join(extract_cell_code(cell.source.split("\n"), {})),
        cell_index=cell_index,
        line=cell.line,
        is_hidden=cell.is_hidden,
        weight=cell.weight,
        is_doctest=cell.is_doctest,
        collected_names=collected_names,
        cell_id=cell.cell_id,
        cell_text=cell.cell_text or "\n".join(visible_parts),
    )


def _compile_setup(
    statements: list[_ParsedStatement], test_indices: list[int], cells: Sequence[SourceCell]
) -> list[SetupStatement]:
    """Return those of `statements` that the tests at `test_indices` of `cells` depend on."""
    visible_indices = [index for index in test_indices if not cells[index].is_hidden]
    public_statements = [item for item in statements if not item.cell.is_hidden]
    public_ids = set(map(id, _select_dependencies(public_statements, visible_indices)))
    required_ids = public_ids.union(map(id, _select_dependencies(statements, test_indices)))
    return [
        SetupStatement(
            cell_index=item.cell_index,
            line=item.line,
            role=item.role,
            source="" if item.role is CellRole.ANSWER else item.text,
            names=sorted(item.usage.immediate.binds - {UNKNOWN_STATE}),
            mutated_names=sorted(item.changed_names - item.usage.immediate.binds),
            is_secret=id(item) not in public_ids,
        )
        for item in statements
        if id(item) in required_ids
    ]


def _select_dependencies(
    statements: list[_ParsedStatement], test_indices: list[int]
) -> list[_ParsedStatement]:
    """Return the `statements` whose effects a later cell among `test_indices` may read."""
    deferred_names: set[str] = set()  # a function may read these at any later time
    while True:
        selected, live_names = [], set[str]()
        deferred_count = len(deferred_names)
        test_reads: dict[int, set[str]] = {}
        for item in reversed(statements):
            for cell_index in [index for index in test_reads if index > item.cell_index]:
                live_names |= test_reads.pop(cell_index)
            has_later_test = any(index > item.cell_index for index in test_indices)
            is_required = has_later_test and (
                not item.changed_names.isdisjoint(live_names | deferred_names)
                or (
                    item.role is not CellRole.ANSWER
                    and any(token in item.text for token in _GLOBAL_EFFECT_TOKENS)
                )
            )
            if is_required:
                selected.append(item)
                if isinstance(item.node, (ast.Assign, *DEFINITION_NODES, *IMPORT_NODES)):
                    live_names -= item.usage.immediate.binds
            is_test = item.cell_index in test_indices
            if is_test or (is_required and item.role is not CellRole.ANSWER):
                reads = live_names if is_required else test_reads.setdefault(item.cell_index, set())
                reads |= item.usage.immediate.reads
                deferred_names |= item.usage.deferred.reads | set(_list_fixture_names(item))
        if len(deferred_names) == deferred_count:
            return selected


def _list_fixture_names(statement: _ParsedStatement) -> Iterator[str]:
    """Yield the names by which `statement`, if it is a test or a fixture, requests fixtures."""
    if is_test_definition(statement.node) or "fixture" in statement.text:
        for node in ast.walk(statement.node):
            if isinstance(node, ast.arg):
                yield node.arg
            elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith("usefixtures"):
                yield from (str(getattr(argument, "value", "")) for argument in node.args)


def _list_answer_names(
    exercise_id: str, statements: list[_ParsedStatement]
) -> tuple[list[str], list[str]]:
    """Return the functions and the variables that a student defines for `exercise_id`.

    A variable counts only if a test among `statements` mentions it, which keeps the reference's
    intermediate names out of kits.
    """
    tested_names: set[str] = set()
    for item in statements:
        if item.cell.role is not CellRole.ANSWER:
            tested_names |= find_read_names(item.node) | set(_list_fixture_names(item))
            for node in ast.walk(item.node):
                if isinstance(node, ast.Attribute | ast.alias):
                    tested_names.add(node.name if isinstance(node, ast.alias) else node.attr)
    functions: dict[str, None] = {}
    variables: dict[str, None] = {}
    for item in statements:
        if item.cell.exercise_id == exercise_id and item.role is item.cell.role is CellRole.ANSWER:
            names = functions if isinstance(item.node, DEFINITION_NODES) else variables
            names |= dict.fromkeys(sorted(item.usage.immediate.binds & tested_names))
    return list(functions), [name for name in variables if name not in functions]


def _list_shared_names(
    answers: list[_ParsedStatement], statements: list[_ParsedStatement]
) -> list[str]:
    """Return the globals that functions in `answers` read, and that a test in `statements` sets."""
    read_names = {name for item in answers for name in item.usage.deferred.reads}
    assigned_names: set[str] = set()
    for item in statements:
        if item.role is CellRole.TEST and not isinstance(item.node, IMPORT_NODES):
            assigned_names |= item.changed_names | item.usage.deferred.binds
    return sorted(read_names & assigned_names - _find_imported_names(statements))


def _list_stateful_names(
    answers: list[_ParsedStatement], statements: list[_ParsedStatement]
) -> list[str]:
    """Return the globals of `statements` that the functions in `answers` may change."""
    names: set[str] = set()
    for item in answers:
        effects = item.usage.deferred
        names |= effects.binds | effects.mutates | effects.may_mutate
    assigned_names = {name for item in statements for name in item.usage.immediate.binds}
    return sorted(
        names & assigned_names - _find_imported_names(statements) - _find_function_names(statements)
    )


def _find_imported_names(statements: list[_ParsedStatement]) -> set[str]:
    imports = (item for item in statements if isinstance(item.node, IMPORT_NODES))
    return {name for item in imports for name in item.usage.immediate.binds}


def _find_function_names(statements: list[_ParsedStatement]) -> set[str]:
    return {item.node.name for item in statements if isinstance(item.node, DEFINITION_NODES)}


def _list_imported_modules(statements: list[_ParsedStatement], packages: list[str]) -> list[str]:
    """Return the modules of numpy and `packages` that `statements` import."""
    modules: set[str] = set()
    for item in statements:
        for node in ast.walk(item.node):
            if isinstance(node, ast.Import):
                modules.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                modules.add(node.module)
                modules.update(f"{node.module}.{alias.name}" for alias in node.names)
    return sorted(name for name in modules if name.partition(".")[0] in ("numpy", *packages))
