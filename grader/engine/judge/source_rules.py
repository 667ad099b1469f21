"""Enforce an exercise's rules about the source code of its answer.

Syntax counts as a violation only in code that the answer certainly runs. The student's process
detects any other loop or recursion at run time.
"""

import ast
from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from grader.engine.judge.checks import SOURCE_PARAMETER, FailedCheck, run_check
from grader.engine.judge.definition_graph import DefinitionGraph, SourceStatement
from grader.engine.name_analysis import COMPREHENSION_NODES
from grader.model.calls import CallResult, FailureKind
from grader.model.exercises import Check, CodeExercise, SourceRule


class ViolationKind(Enum):
    LOOP = auto()
    COMPREHENSION = auto()
    CALL_PER_ITEM = auto()
    RECURSION = auto()
    MISSING_RECURSION = auto()
    DYNAMIC_CODE = auto()  # `exec` or `eval`, which could hide any violation
    SETTRACE = auto()  # It would disable the run-time detection.
    FAILED_CHECK = auto()


class RuleViolation(NamedTuple):
    kind: ViolationKind
    file: str = ""
    line: int = 0
    failed_check: FailedCheck | None = None  # for FAILED_CHECK


_LOOP_NODES = (ast.For, ast.AsyncFor, ast.While)
_DYNAMIC_CODE_FUNCTIONS = ("exec", "eval")
_MAP_FUNCTIONS = ("map", "starmap")
_RUNTIME_VIOLATIONS = {
    FailureKind.LOOP: ViolationKind.LOOP,
    FailureKind.REPEATED_CALL: ViolationKind.CALL_PER_ITEM,
    FailureKind.RECURSION: ViolationKind.RECURSION,
}


class AnswerSource:
    """The source of the answer to `exercise`, which is defined at `line` of `file`.

    `get_graph` and `get_results` return the submission's definitions and the answer's call
    results. They are called only when needed, since most exercises have no rules.
    """

    def __init__(
        self,
        get_graph: Callable[[], DefinitionGraph],
        exercise: CodeExercise,
        file: str,
        line: int,
        get_results: Callable[[], Iterable[CallResult]] = tuple,
    ) -> None:
        self._get_graph = get_graph
        self._exercise = exercise
        self._file = file
        self._line = line
        self._get_results = get_results

    @cached_property
    def definitions(self) -> list[SourceStatement]:
        """The answer's definition, and every statement that it may depend on."""
        graph = self._get_graph()
        return graph.find_possible_dependencies(self._exercise.id, self._file, self._line)

    def find_violation(self) -> RuleViolation | None:
        """Return the first violation of a rule or a source check. May raise BrokenCheckError."""
        exercise = self._exercise
        source_checks = [check for check in exercise.checks if not check.part_indices]
        if not exercise.rules and not source_checks:
            return None
        if exercise.is_variable:
            certain = self.definitions
        else:
            graph = self._get_graph()
            certain = graph.find_certain_dependencies(exercise.id, self._file, self._line)
        return (
            self._find_syntax_violation(certain)
            or self._find_runtime_violation()
            or self._find_recursion_violation(certain)
            or self._find_settrace_use()
            or self._run_source_checks(source_checks)
        )

    def _find_syntax_violation(self, statements: list[SourceStatement]) -> RuleViolation | None:
        """Return the first forbidden loop, comprehension, `map` or `eval` in `statements`."""
        rules = self._exercise.rules
        is_vectorized = SourceRule.VECTORISED in rules
        forbids_loops = is_vectorized or SourceRule.NO_LOOPS in rules
        unpacked_values: set[ast.AST] = set()  # They have few items: `m, n = map(int, shape)`.
        for file, node in self._walk_executed_nodes(statements):
            match node:
                case _ if forbids_loops and isinstance(node, _LOOP_NODES):
                    return RuleViolation(ViolationKind.LOOP, file, node.lineno)
                case _ if forbids_loops and isinstance(node, COMPREHENSION_NODES):
                    return RuleViolation(ViolationKind.COMPREHENSION, file, node.lineno)
                case ast.Call(ast.Name(name)) if name in _DYNAMIC_CODE_FUNCTIONS:
                    return RuleViolation(ViolationKind.DYNAMIC_CODE, file, node.lineno)
                case ast.Assign([ast.Tuple(targets)], value):
                    if not any(isinstance(target, ast.Starred) for target in targets):
                        unpacked_values.add(value)
                case ast.Call() if is_vectorized and _is_unbounded_map(node, unpacked_values):
                    return RuleViolation(ViolationKind.CALL_PER_ITEM, file, node.lineno)
        return None

    def _find_runtime_violation(self) -> RuleViolation | None:
        """Return the first violation that the student's process reported during a call."""
        for result in self._get_results():
            failure = result.failure
            if failure and failure.kind in _RUNTIME_VIOLATIONS:
                return RuleViolation(_RUNTIME_VIOLATIONS[failure.kind], failure.file, failure.line)
        return None

    def _find_recursion_violation(self, certain: list[SourceStatement]) -> RuleViolation | None:
        """Return a forbidden recursion in the `certain` statements, or a required one's absence."""
        rules, graph = self._exercise.rules, self._get_graph()
        if SourceRule.NO_RECURSION in rules:
            statement = graph.find_recursion(certain, must_be_certain=True)
            if statement:
                return RuleViolation(ViolationKind.RECURSION, statement.file, statement.node.lineno)
        if SourceRule.RECURSION in rules:
            statement = graph.find_recursion(self.definitions, must_be_certain=False)
            if not statement:
                return RuleViolation(ViolationKind.MISSING_RECURSION)
        return None

    def _find_settrace_use(self) -> RuleViolation | None:
        """Return the first use of `settrace`, if the exercise's calls are monitored."""
        if not self._exercise.call_spec.monitored_failure_kinds:
            return None
        for file, node in self._walk_executed_nodes(self.definitions):
            match node:
                case ast.Name("settrace") | ast.Attribute(attr="settrace"):
                    return RuleViolation(ViolationKind.SETTRACE, file, node.lineno)
        return None

    def _run_source_checks(self, checks: list[Check]) -> RuleViolation | None:
        """Run `checks` on the answer's source text, and return the first failure."""
        if not checks:
            return None
        source = "\n".join(ast.unparse(statement.node) for statement in self.definitions)
        for check in checks:
            if failure := run_check(check, {SOURCE_PARAMETER: source}):
                return RuleViolation(ViolationKind.FAILED_CHECK, failed_check=failure)
        return None

    def _walk_executed_nodes(
        self, statements: list[SourceStatement]
    ) -> Iterator[tuple[str, ast.AST]]:
        """Yield each node of `statements` that a call executes, with its file, breadth first.

        That excludes decorators and default values, unless the answer is a variable.
        """
        for file, statement in statements:
            worklist: list[tuple[ast.AST, bool]] = [(statement, self._exercise.is_variable)]
            for node, is_executed in worklist:  # The loop appends to `worklist`.
                if is_executed:
                    yield file, node
                body = _get_function_body(node)
                for child in ast.iter_child_nodes(node):
                    worklist.append((child, is_executed or child in body))


def _is_unbounded_map(call: ast.Call, unpacked_values: set[ast.AST]) -> bool:
    """Return whether `call` is a `map` that is neither over a literal nor in `unpacked_values`."""
    match call:
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name), [_, items, *_]):
            is_bounded = call in unpacked_values or isinstance(items, ast.Tuple | ast.List)
            return name in _MAP_FUNCTIONS and not is_bounded
    return False


def _get_function_body(node: ast.AST) -> set[ast.AST]:
    """Return the body nodes of `node` if it is a function or a lambda, and otherwise none."""
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        return set(node.body)
    return {node.body} if isinstance(node, ast.Lambda) else set()
