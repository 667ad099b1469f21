"""Create courses for tests."""

from unittest import mock

from grader.course.scaffold import init_course


def create_course(directory, empty=True):
    """Create a course in `directory` as `grader init` does, but with a fixed seed."""
    with mock.patch("secrets.token_hex", lambda size: "5eed" * (size // 2)):
        init_course(directory, empty)


def write_exercise(root, exercise_id, spec, solution):
    """Write the `spec` and `solution` of `exercise_id` into assignment `a` of the course `root`.

    The course and the assignment are created if they do not exist.
    """
    if not (root / "exercises/course.yaml").exists():
        create_course(root)
    files = {
        "exercises/a/assignment.yaml": "title: A",
        f"exercises/a/{exercise_id}.yaml": spec,
        f"solutions/a/{exercise_id}.py": solution,
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, "utf-8")


def create_assignment(root, exercises):
    """Create a course in `root` with the assignment `a`, from each name's spec and solution."""
    header = "title: T\ntags: {outcomes: [LO1]}\npoints: 4\nstatement: S\n"
    imports = "import numpy as np\nfrom grader.authoring import *\n"
    for name, (spec, solution) in exercises.items():
        write_exercise(root, name, header + spec, f"{imports}{solution}\n")
