"""A fictional class, as Canvas would export it, for `grader demo` to grade."""

import json
import random
import sys
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from grader import api
from grader.cli.progress import ProgressCallback
from grader.course.compile.assignment import load_assignment_solutions
from grader.course.loader import AssignmentFiles, Course
from grader.course.samples import convert_to_notebook, generate_sample_source
from grader.course.specs import QuestionSpec
from grader.engine.sandbox.availability import SandboxUnavailableError
from grader.model.grades import AssignmentGrades
from grader.reports.csv_export import Cell, encode_csv
from grader.services.run_options import RunOptions
from grader.util.archives import build_zip
from grader.util.paths import BUNDLED_ROOT
from grader.util.safe_files import write_generated_files

_STUDENT_NAMES = """
    Alder Aspen Beech Birch Cedar Cherry Cypress Elm Fir Hazel Holly Juniper Larch Laurel Linden
    Maple Myrtle Oak Olive Pine Poplar Rowan Sequoia Spruce Sycamore Tamarack Walnut Willow Yew
    Yucca Zelkova
""".split()  # noqa: SIM905
_FIRST_USER_ID = 101
_FIRST_ATTACHMENT_ID = 7001


class _SampleAnswers(NamedTuple):
    """An exercise's answers, as `generate_sample_source` takes them; None is no answer."""

    correct: list[Any]
    incorrect: list[Any]


def grade_demo_class(
    output_directory: str, on_progress: ProgressCallback | None
) -> AssignmentGrades:
    """Write the class's download and gradebook in `output_directory`, and grade them into it."""
    files = next(files for files in Course(BUNDLED_ROOT).load_assignments() if files.spec.plot)
    sample_directory = Path(output_directory, "sample")
    samples = {"download.zip": _build_download(files), "export.csv": _build_gradebook(files)}
    write_generated_files(sample_directory, samples)
    options = RunOptions(BUNDLED_ROOT, output_directory, sample_directory / "export.csv")
    download_path = sample_directory / "download.zip"
    grade_download = partial(
        api.grade_submissions, files.id, download_path, options, progress=on_progress
    )
    try:
        return grade_download()
    except SandboxUnavailableError:
        print("This machine has no sandbox, so our own samples run without one.", file=sys.stderr)
        return grade_download(sandbox=False)


def _build_download(files: AssignmentFiles) -> bytes:
    """Return Canvas's zip of submissions to `files`, from every student but the last."""
    rng = random.Random(5)
    sample_answers = _list_sample_answers(files)
    first_id, last_id = files.exercises[0].id, files.exercises[-1].id
    # By student index: an exercise, and the code that replaces its answer.
    faulty_code = {
        3: (last_id, "def {}(*arguments):\n    while True:\n        pass"),
        8: (first_id, "def {}(x)\n    return x"),
        14: ("", "%matplotlib inline\nprint(not_defined_yet)"),
        19: (first_id, "def {}(*arguments):\n    print(arguments)"),
        # One unforeseen mistake, written in two ways.
        9: (first_id, "def {}(t):\n    return np.c_[t**0, np.tanh(np.outer(t, [1, -1, 2]))]"),
        17: (
            first_id,
            "def {}(t):\n    return np.c_[t**0, np.tanh(t), np.tanh(-t), np.tanh(2 * t)]",
        ),
    }
    uploads = {}
    for index, name in enumerate(_STUDENT_NAMES[:-1]):
        success_rate = rng.betavariate(5, 1.5)
        answers = {
            exercise_id: rng.choice(correct if rng.random() < success_rate else incorrect)
            for exercise_id, (correct, incorrect) in sample_answers.items()
        }
        replaced_id, code = faulty_code.get(index, ("", ""))
        source = generate_sample_source(files, answers | {replaced_id: None})
        source += "\n\n" + code.format(replaced_id)
        filename, data = _package_source(source, files.module_name, index)
        late_marker = "LATE_" if index % 11 == 6 else ""
        ids = f"{_FIRST_USER_ID + index}_{_FIRST_ATTACHMENT_ID + index}"
        uploads[f"sample{name.lower()}_{late_marker}{ids}_{filename}"] = data
    return build_zip(uploads)


def _package_source(source: str, module_name: str, student_index: int) -> tuple[str, bytes]:
    """Return the name and contents of the file in which student `student_index` sends `source`."""
    if student_index == 22:
        return "report.pdf", b"%PDF-1.7"
    if student_index % 4 == 1:
        return f"{module_name}.ipynb", json.dumps(convert_to_notebook(source)).encode()
    if student_index % 9 == 2:
        return "my work.zip", build_zip({f"lab/{module_name}.py": source.encode()})
    return f"{module_name}.py", source.encode()


def _list_sample_answers(files: AssignmentFiles) -> dict[str, _SampleAnswers]:
    """Return the answers to draw from for each exercise in `files`, by its id."""
    solutions = load_assignment_solutions(files)
    sample_answers = {}
    for exercise in files.exercises:
        spec = exercise.spec
        if isinstance(spec, QuestionSpec):
            correct = [spec.answer]
            incorrect = [wrong_answer.answer for wrong_answer in spec.wrong_answers]
            incorrect += [letter for letter, option in spec.options.items() if option.explanation]
        else:
            correct = [exercise.id, *solutions[exercise.id].alternatives]
            incorrect = [mistake.id for mistake in solutions[exercise.id].mistakes]
        # The first two mistakes are repeated, to make them the most common.
        weighted_incorrect = [*incorrect[:2] * 3, *incorrect, None]
        sample_answers[exercise.id] = _SampleAnswers(correct, weighted_incorrect)
    return sample_answers


def _build_gradebook(files: AssignmentFiles) -> bytes:
    """Return Canvas's gradebook export for the class, with an empty column for `files`."""
    columns = ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Quiz 4 (500)"]
    rows: list[list[Cell]] = [
        [*columns, f"{files.spec.title} (501)"],
        ["    Points Possible", "", "", "", "", 10, 100],
    ]
    for index, name in enumerate(_STUDENT_NAMES):
        sis_id = f"00{4100 + index}"
        rows.append([f"Sample, {name}", _FIRST_USER_ID + index, sis_id, name.lower(), "A", 8, ""])
    return encode_csv(rows)
