"""Compile an instructor's `@check` functions to self-contained source for kits and bundles."""

import ast
import inspect
import sys
from collections.abc import Collection
from functools import lru_cache

from grader.course.compile.solutions import Solution
from grader.course.solution_parser import parse_stripped_statements
from grader.engine.judge.checks import EXPECTED_PARAMETER, SOURCE_PARAMETER
from grader.engine.name_analysis import find_bound_names, select_required_statements
from grader.errors import SpecError
from grader.model.exercises import Check
from grader.util.yaml_file import suggest_choice


def compile_checks(
    solution: Solution,
    part_names: list[str],
    input_names: Collection[str],
    packages: Collection[str],
) -> list[Check]:
    """Return the checks in `solution`, which may take `part_names` and `input_names`.

    Raise SpecError if one takes another parameter, imports a module outside the standard library
    and `packages`, or would put a correct solution into the kit.
    """
    checks = []
    for name, role in solution.checks.items():
        function = solution.namespace[name]
        error_prefix = f"{solution.path}:{function.__code__.co_firstlineno}: The check `{name}`"
        parameters = list(inspect.signature(function).parameters)
        _check_parameters(error_prefix, parameters, part_names, input_names)
        statements = _extract_definition(solution.source, name)
        if not role.is_secret:
            _check_reveals_no_solution(error_prefix, statements, solution)
        _check_imports(error_prefix, statements, packages)
        checks.append(
            Check(
                name=name,
                source="\n".join(map(ast.unparse, statements)),
                parameters=parameters,
                message=" ".join((function.__doc__ or "").split()),
                part_indices=[index for index, part in enumerate(part_names) if part in parameters],
                is_secret=role.is_secret,
            )
        )
    return checks


@lru_cache(maxsize=64)  # `verify` compiles each solution once for every seed
def _extract_definition(source: str, name: str) -> list[ast.stmt]:
    """Return the statements in `source` that define `name` and its dependencies."""
    return select_required_statements([name], parse_stripped_statements(source))


def _check_parameters(
    error_prefix: str, parameters: list[str], part_names: list[str], input_names: Collection[str]
) -> None:
    """Raise SpecError unless `parameters` are known, and include a part or are `source` alone."""
    known_names = [*part_names, *input_names, EXPECTED_PARAMETER, SOURCE_PARAMETER]
    for parameter in parameters:
        if parameter not in known_names:
            advice = suggest_choice(parameter, known_names)
            raise SpecError(f"{error_prefix} cannot be given `{parameter}`. {advice}")
    if SOURCE_PARAMETER in parameters and SOURCE_PARAMETER not in input_names:
        is_valid = parameters == [SOURCE_PARAMETER]
    else:
        is_valid = any(part in parameters for part in part_names)
    if not is_valid:
        parts = ", ".join(f"`{part}`" for part in part_names)
        raise SpecError(
            f"{error_prefix} must take a part of the answer ({parts}), or `source` alone."
        )


def _check_reveals_no_solution(
    error_prefix: str, statements: list[ast.stmt], solution: Solution
) -> None:
    """Raise SpecError if `statements` define the reference or an alternative of `solution`."""
    bound_names = {name for statement in statements for name in find_bound_names(statement)}
    if revealed_names := bound_names & {solution.path.stem, *solution.alternatives}:
        raise SpecError(
            f"{error_prefix} uses `{min(revealed_names)}`, and would carry it into the kit. Take "
            "the reference's answer as the parameter `expected`, or write @check(secret=True)."
        )


def _check_imports(
    error_prefix: str, statements: list[ast.stmt], packages: Collection[str]
) -> None:
    """Raise SpecError if `statements` import a module that a kit with `packages` lacks."""
    imported = set[str]()
    for node in ast.walk(ast.Module(statements, [])):
        if isinstance(node, ast.Import):
            imported |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            imported.add("." * node.level + (node.module or "").partition(".")[0])
    if unavailable := imported - {*sys.stdlib_module_names, *packages, "numpy", "pytest"}:
        raise SpecError(
            f"{error_prefix} needs `{min(unavailable)}`, which is not there when it runs. It may "
            "use this file, the standard library, the course's packages and `pytest.approx`."
        )
