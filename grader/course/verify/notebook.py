"""Compare the specs of an assignment with its source notebook."""

from collections.abc import Iterator

from grader.course.loader import AssignmentFiles
from grader.course.verify.findings import NOTE, Finding


def verify_notebook_points(files: AssignmentFiles) -> Iterator[Finding]:
    """Yield a note for each spec in `files` whose points differ from those in the notebook."""
    if not (notebook := files.notebook):
        return
    for key, exercise_id in notebook.exercise_ids.items():
        exercise, points = notebook.exercises[key], files.all_exercises[exercise_id].spec.points
        if exercise.stated_points is not None and exercise.points != points:
            message = (
                f"{notebook.path.name} gives it {exercise.points:g} points, but the spec's "
                f"{points:g} count."
            )
            yield Finding(NOTE, f"{files.id}/{exercise_id}", message)
