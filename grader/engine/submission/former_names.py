"""Accept an answer under the name that its exercise had before it was renamed."""

from collections.abc import Iterable

from grader.engine.submission.outline import build_outline
from grader.model.assignment import Assignment
from grader.model.submission import Submission


def alias_former_names(
    main_file: Submission, code_files: Iterable[Submission], assignment: Assignment
) -> None:
    """Append `new = old` to `main_file` for each answer that has only its former name.

    `code_files` are all the student's files, and `assignment` has the renames. The student's own
    lines are left as they are, since the old name may also be a key or an attribute in them.
    """
    defined_names: set[str] = set()
    for file in (main_file, *code_files):
        defined_names |= build_outline(file.source).defined_names
    for old_name, new_name in assignment.renamed_exercise_ids.items():
        is_needed = old_name in defined_names and new_name not in defined_names
        if is_needed and new_name in assignment.answer_names:
            defined_names.add(new_name)
            main_file.former_names[new_name] = old_name
            main_file.source += f"\n{new_name} = {old_name}"
            if main_file.line_numbers:
                main_file.line_numbers.append(main_file.line_numbers[-1] + 1)
