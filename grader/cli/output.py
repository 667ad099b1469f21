"""Print an assignment's grades to the terminal."""

import json
import os
import sys

from grader.model.grades import AssignmentGrades
from grader.model.result_json import serialize_grades
from grader.reports.text import format_class_table, format_feedback, format_staff_notices

_MIN_WRAP_WIDTH = 40


def print_grades(
    assignment_grades: AssignmentGrades,
    output_directory: str | None,
    *,
    as_json: bool = False,
    is_single_submission: bool = False,
) -> None:
    """Print `assignment_grades`: as JSON, or as one student's feedback or a table of the class.

    Text is followed by the notices for staff, and by what to open or upload in `output_directory`.
    """
    if as_json:
        print(json.dumps(serialize_grades(assignment_grades)))  # ASCII, so safe in any pipe
        return
    if is_single_submission:
        print(format_feedback(assignment_grades.grades[0], _get_wrap_width()))
        # The feedback has already said why a total is missing.
        notices = format_staff_notices(assignment_grades._replace(grades=[]))
    else:
        print(format_class_table(assignment_grades))
        notices = format_staff_notices(assignment_grades)
    if notices:
        print(f"\n{notices}")
    if output_directory:
        _print_next_steps(assignment_grades, output_directory)


def get_exit_status(assignment_grades: AssignmentGrades) -> int:
    """Return 1 if a submission was not graded, and else 0. Awaiting manual grading gives 0."""
    grades = assignment_grades.grades
    return int(any(grade.score is None and not grade.is_incomplete for grade in grades))


def _print_next_steps(assignment_grades: AssignmentGrades, output_directory: str) -> None:
    """Print the path of the report in `output_directory`, and the files to upload to the LMS."""
    report_path = os.path.join(output_directory, "report.html")
    print(f"\nOpen {report_path}, which links to each student's feedback.")
    uploads = assignment_grades.lms_uploads
    if uploads:
        print("Then upload, in this order:" if len(uploads) > 1 else "Then upload:")
    for step, (filename, destination) in enumerate(uploads, 1):
        print(f"  {step}. {os.path.join(output_directory, filename)}: {destination}")


def _get_wrap_width() -> int:
    """Return the width to wrap text to, or 0 for no wrapping if stdout is not a terminal."""
    column_count = os.get_terminal_size().columns if sys.stdout.isatty() else 0
    return max(column_count, _MIN_WRAP_WIDTH) if column_count else 0
