"""`grader export`."""

from argparse import Namespace

from grader import api
from grader.model.assignment import Assignment

_GRADESCOPE_DEFAULT_MEMORY_MB = 768
_GRADER_MEMORY_MB = 300  # used besides the student's own limit


def run_command(arguments: Namespace) -> int:
    """Write the bundle for `arguments.platform`, and print the settings to enter. Returns 0."""
    path = api.export(
        arguments.platform,
        arguments.assignment,
        arguments.out,
        course=arguments.course,
        mark_questions=arguments.mark_questions,
    )
    print(f"Wrote {path}. It holds the answers, so keep it from students.")
    assignment = api.load(arguments.assignment, arguments.course)
    if arguments.platform == "gradescope":
        _print_gradescope_settings(assignment)
    else:
        _print_prairielearn_settings(assignment, arguments.mark_questions)
    return 0


def _print_gradescope_settings(assignment: Assignment) -> None:
    """Print the points, and the memory if above the default, that `assignment` needs."""
    manual_labels = [
        f"{exercise.id} ({exercise.points:g})"
        for exercise in assignment.exercises
        if exercise.is_manual and not exercise.is_extension
    ]
    suffix = f", and enable manual grading for {', '.join(manual_labels)}" if manual_labels else ""
    automatic_points = _sum_automatic_points(assignment, include_questions=True)
    print(f"Give the autograder {automatic_points:g} points{suffix}.")
    memory_mb = assignment.memory_mib + _GRADER_MEMORY_MB
    if memory_mb > _GRADESCOPE_DEFAULT_MEMORY_MB:
        print(f"Give its container at least {memory_mb} MB, or it may end a run that we would not.")


def _print_prairielearn_settings(assignment: Assignment, include_questions: bool) -> None:
    """Print the automatic and the manual points of `assignment`, if it has a manual exercise."""
    manual_points = [
        exercise.points
        for exercise in assignment.exercises
        if exercise.is_manual and not exercise.is_extension
    ]
    if manual_points:
        automatic_points = _sum_automatic_points(assignment, include_questions)
        print(
            f'In the assessment, give it "autoPoints": {automatic_points:g}, '
            f'"manualPoints": {sum(manual_points):g}.'
        )


def _sum_automatic_points(assignment: Assignment, include_questions: bool) -> float:
    """Return the points that the autograder awards; questions count if `include_questions`."""
    return sum(
        exercise.points
        for exercise in assignment.exercises
        if not (exercise.is_manual or exercise.is_extension)
        and (include_questions or not exercise.has_key)
    )
