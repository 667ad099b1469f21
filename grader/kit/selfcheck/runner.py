"""Parse the arguments of check.py, run the check, and print its result."""

import json
from pathlib import Path

from grader.engine.sandbox.pool import SandboxPool
from grader.errors import GraderError
from grader.kit.selfcheck.saved_files import check_saved_files, list_answer_files
from grader.kit.selfcheck.summary import (
    format_summary,
    is_passing,
    resolve_exercise_id,
    select_results,
)
from grader.model.assignment import ASSIGNMENT_FILENAME, Assignment, deserialize_assignment
from grader.model.result_json import serialize_exercise_result


def run_check(pool: SandboxPool, checker_directory: Path, arguments: list[str]) -> bool:
    """Check the work that `arguments` select in `pool`, print the result, and return if it passes.

    By default that is every exercise, in the files beside `checker_directory`.
    """
    assignment = deserialize_assignment((checker_directory / ASSIGNMENT_FILENAME).read_bytes())
    paths, selected_ids = _parse_arguments(assignment, arguments)
    paths = paths or list_answer_files(checker_directory.parent)
    result = check_saved_files(assignment, paths, pool, selected_ids)
    if "--json" in arguments:
        exercise_results = select_results(result, selected_ids)
        print(json.dumps(list(map(serialize_exercise_result, exercise_results))))
    else:
        print(format_summary(assignment, result, selected_ids))
    return is_passing(result, selected_ids)


def _parse_arguments(assignment: Assignment, arguments: list[str]) -> tuple[list[Path], list[str]]:
    """Return the files, and the ids of the exercises of `assignment`, that `arguments` name.

    Raise GraderError for an argument that names neither.
    """
    paths = []
    selected_ids = []
    for argument in arguments:
        if argument not in assignment.exercises_by_id and Path(argument).exists():
            paths += list_answer_files(Path(argument))
        elif "." in argument:
            raise GraderError(f"There is no file {argument} in {Path.cwd()}.")
        elif argument != "--json":
            selected_ids.append(resolve_exercise_id(assignment, argument))
    return paths, selected_ids
