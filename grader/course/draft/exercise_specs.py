"""Generate the short spec of one exercise of a source notebook."""

import re
from collections.abc import Collection

from grader.course.draft.unsupported_tests import describe_limitation
from grader.course.flow_style import format_flow_yaml
from grader.course.notebook.exercises import NotebookExercise
from grader.course.notebook.python_source import list_definition_names
from grader.course.spec_validation import is_usable_name
from grader.util.templates import render_template
from grader.util.text import sanitize_line

_GENERATED_KEY = re.compile(r"cell-[0-9a-f]+")
_MAX_ID_LENGTH = 40


def find_unsupported_tests(exercise: NotebookExercise) -> dict[str, str]:
    """Return the reason why each test of `exercise` that cannot work does not, by test name."""
    reasons = {test.name: describe_limitation(test.code) for test in exercise.tests}
    return {name: reason for name, reason in reasons.items() if reason}


def is_graded_manually(exercise: NotebookExercise) -> bool:
    """Return whether `exercise` has an answer, but no test that can work."""
    has_test = len(exercise.tests) > len(find_unsupported_tests(exercise))
    return bool(exercise.answer_cells) and not has_test


def choose_exercise_id(exercise: NotebookExercise, used_ids: Collection[str]) -> str:
    """Return an id for `exercise` that differs from `used_ids`, even if case is ignored."""
    names = exercise.list_answer_names()
    if is_graded_manually(exercise):  # a variable with this id would be read as the answer's text
        cells = [cell for cell in exercise.answer_cells if cell.is_code]
        names = [name for cell in cells for name in list_definition_names(cell.text.public)]
    has_name = exercise.name and not _GENERATED_KEY.fullmatch(exercise.name)
    key = exercise.name if has_name else exercise.heading.lower()
    key = re.sub(r"\W+", "_", key, flags=re.ASCII).strip("_")[:_MAX_ID_LENGTH]
    candidates = [key, f"q{key}"] if exercise.main_cell.question else [*names, key]
    usable_names = (name for name in candidates if is_usable_name(name) and name != "assignment")
    base = next(usable_names, "exercise" if exercise.tests else "answer")
    exercise_id, number = base, 1
    while exercise_id.lower() in map(str.lower, used_ids):
        number += 1
        exercise_id = f"{base}_{number}"
    return exercise_id


def format_exercise_spec(exercise: NotebookExercise, exercise_id: str, outcome: str) -> str:
    """Return the YAML of `exercise`, which has `exercise_id` and is tagged with `outcome`."""
    words = re.sub("(?<=[a-z])(?=[A-Z])", " ", exercise_id).replace("_", " ").strip()
    return render_template(
        "new/notebook_exercise.yaml.j2",
        title=sanitize_line(exercise.heading, 80) or words.capitalize(),
        outcome=outcome,
        format_yaml=format_flow_yaml,
        points=f"{exercise.points:g}",
        key=exercise.key,
        unsupported_tests=find_unsupported_tests(exercise),
        is_manual=is_graded_manually(exercise),
    )
