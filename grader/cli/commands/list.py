"""`grader list`."""

from argparse import Namespace

from grader.course.bank import Bank
from grader.course.loader import AssignmentFiles, Course
from grader.course.location import find_course


def run_command(arguments: Namespace) -> int:
    """Print the assignments and exercises of `arguments.course`. Returns 0."""
    course = Course(find_course(arguments.course))
    print(course.spec.title)
    for assignment in course.load_assignments():
        _print_heading(assignment)
        _print_exercises(assignment)
    for bank in (Bank(course, bank_id) for bank_id in course.bank_ids):
        print(f"\n{bank.id}: {bank.spec.title}, a practice bank")
        _print_exercises(bank)
    return 0


def _print_heading(assignment: AssignmentFiles) -> None:
    specs = [exercise.spec for exercise in assignment.exercises]
    total_points = sum(spec.points for spec in specs if not spec.tags.is_extension)
    version_count = assignment.spec.versions
    suffix = f", in {version_count} versions" if version_count > 1 else ""
    print(f"\n{assignment.id}: {assignment.spec.title}, {total_points:g} points{suffix}")


def _print_exercises(assignment: AssignmentFiles) -> None:
    """Print a row for each exercise of `assignment`, even those that its version leaves out."""
    excluded_ids = sorted(assignment.version.excluded_exercise_ids)
    exercises = [*assignment.exercises]
    exercises += [assignment.all_exercises[exercise_id] for exercise_id in excluded_ids]
    pooled_ids = {exercise_id for pool in assignment.spec.pools for exercise_id in pool.exercises}
    outcomes = {exercise.id: ", ".join(exercise.spec.tags.outcomes) for exercise in exercises}
    id_width = max(map(len, outcomes))
    outcomes_width = max(map(len, outcomes.values()))
    for exercise in exercises:
        title = exercise.spec.title
        if exercise.spec.tags.is_extension:
            title += " (Extension)"
        if exercise.id in pooled_ids:
            title += " (from a pool)"
        tags = outcomes[exercise.id].ljust(outcomes_width)
        print(f"  {exercise.id:{id_width}} {exercise.spec.points:4g}  {tags}  {title}")
