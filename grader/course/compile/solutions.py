"""Import an assignment's solution modules: references, alternatives, known mistakes and checks."""

import importlib
import inspect
import itertools
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.machinery import FileFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from grader.authoring import AlternativeSolutionRole, CheckRole, MistakeRole, get_role
from grader.course.loader import AssignmentFiles
from grader.course.parameters import substitute_in_prose
from grader.errors import SpecError

_package_counter = itertools.count()


class MistakeImplementation(NamedTuple):
    """A `@mistake` function, with the `message` and `credit` for an answer that matches it."""

    id: str
    message: str
    credit: float | None
    function: Callable[..., Any]


class Solution(NamedTuple):
    """The imported solution module of one exercise."""

    path: Path
    namespace: dict[str, Any]
    reference: Callable[..., Any]
    alternatives: dict[str, Callable[..., Any]]  # the `@also_right` definitions, by name
    mistakes: list[MistakeImplementation]
    checks: dict[str, CheckRole]  # by function name
    source: str  # with the version's parameters substituted


def load_solutions(
    files: AssignmentFiles, exercise_ids: list[str], requires_reference: bool = True
) -> dict[str, Solution]:
    """Import the solution in `files` of each of `exercise_ids`, and return them by id.

    Raise SpecError if a module is missing, fails to import, or has no reference and
    `requires_reference`.
    """
    with _install_solutions_package(files) as package_name:
        return {
            exercise_id: _load_solution(package_name, files, exercise_id, requires_reference)
            for exercise_id in exercise_ids
        }


@contextmanager
def _install_solutions_package(files: AssignmentFiles) -> Iterator[str]:
    """Make the solutions and supplied modules of `files` importable, and yield the package name.

    The solutions form a package, so that one can import another. On exit, they are removed from
    the import system, so that the next load reads the files again.
    """

    class SubstitutingLoader(SourceFileLoader):
        def get_code(self, fullname: str) -> CodeType:
            source = files.read_solution_source(Path(self.path).stem)
            return compile(source, self.path, "exec", dont_inherit=True)

    solutions_directory = str(files.solutions_directory)
    supplied_directory = str(files.supplied_directory)
    package = ModuleType(f"_solutions_{next(_package_counter)}")
    package.__path__ = [solutions_directory]
    sys.modules[package.__name__] = package
    previous_modules = set(sys.modules)
    previous_dont_write_bytecode = sys.dont_write_bytecode
    sys.dont_write_bytecode = True  # cached bytecode would miss an edit within the same second
    sys.path.insert(0, supplied_directory)
    if files.version.label:
        finder = FileFinder(solutions_directory, (SubstitutingLoader, [".py"]))
        sys.path_importer_cache[solutions_directory] = finder
    try:
        yield package.__name__
    finally:
        # `importlib.invalidate_caches` would slow every later import.
        for path in list(sys.path_importer_cache):
            if path.startswith((solutions_directory, supplied_directory)):
                del sys.path_importer_cache[path]
        sys.path.remove(supplied_directory)
        sys.dont_write_bytecode = previous_dont_write_bytecode
        del sys.modules[package.__name__]
        for name in set(sys.modules) - previous_modules:
            module_path = getattr(sys.modules[name], "__file__", None) or ""
            is_supplied = module_path.startswith(supplied_directory)
            if is_supplied or name.startswith(f"{package.__name__}."):
                del sys.modules[name]


def _load_solution(
    package_name: str, files: AssignmentFiles, exercise_id: str, requires_reference: bool
) -> Solution:
    """Import `exercise_id` from `package_name`, and collect its decorated definitions."""
    path = files.solutions_directory / f"{exercise_id}.py"
    module = _import_solution_module(package_name, path)
    namespace = vars(module)
    reference = namespace.get(exercise_id) if requires_reference else lambda: None
    if not callable(reference):
        raise SpecError(f"{path}:1: There is no function `{exercise_id}` here. Add the reference.")
    source = files.read_solution_source(exercise_id)
    solution = Solution(path, namespace, reference, {}, [], {}, source)
    parameters = files.get_parameters(exercise_id)
    for name, definition in namespace.items():
        is_defined_here = getattr(definition, "__module__", "") == module.__name__
        role = get_role(definition) if is_defined_here else None
        if role and parameters and definition.__doc__:
            try:
                definition.__doc__ = substitute_in_prose(definition.__doc__, parameters)
            except ValueError as error:
                raise _create_definition_error(path, definition, str(error)) from None
        if isinstance(role, AlternativeSolutionRole):
            solution.alternatives[name] = definition
        elif isinstance(role, CheckRole):
            solution.checks[name] = role
        elif isinstance(role, MistakeRole):
            solution.mistakes.append(_create_mistake(path, name, definition, role.credit))
    return solution


def _import_solution_module(package_name: str, path: Path) -> ModuleType:
    """Import the file at `path` from `package_name`. Raise SpecError at the line that fails."""
    if not path.is_file():
        raise SpecError(f"{path}: This file is missing. Write the reference `{path.stem}` in it.")
    try:
        return importlib.import_module(f"{package_name}.{path.stem}")
    except Exception as error:
        stack = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in stack if frame.filename == str(path)]
        line = lines[-1] if lines else getattr(error, "lineno", None) or 1
        raise SpecError(f"{path}:{line}: {type(error).__name__}: {error}") from None


def _create_mistake(
    path: Path, name: str, function: Callable[..., Any], credit: float | None
) -> MistakeImplementation:
    """Return the mistake that `function`, named `name` in `path`, defines.

    Raise SpecError if it has no docstring, which is the feedback for students.
    """
    if not function.__doc__:
        message = f"Give `{name}` a docstring: it is what the student reads."
        raise _create_definition_error(path, function, message)
    feedback = " ".join(function.__doc__.split())
    return MistakeImplementation(name.replace("_", "-"), feedback, credit, function)


def _create_definition_error(path: Path, definition: Any, message: str) -> SpecError:
    """Return a SpecError with `message` at the first line of `definition` in `path`."""
    _, line = inspect.getsourcelines(definition)
    return SpecError(f"{path}:{line}: {message}")
