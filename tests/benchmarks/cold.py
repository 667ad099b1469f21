"""Time single commands from a cold start: python -m tests.benchmarks.cold

The commands are interleaved, so that a change in the machine's load affects all of them equally.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from statistics import median
from zipfile import ZipFile

import grader
from tests.benchmarks.synthetic_classes import generate_sources, write_sources
from tests.benchmarks.timing import IMPORT_NUMPY_COMMAND, time_command
from tests.exams.support import EXAM
from tests.support import LAB, ROOT, build_command, build_sample_source

NUMPY_LABEL = "`import numpy`"
REPORTS_LABEL = "One submission, with reports"


def prepare_commands(directory, student_count):
    """Write the inputs to `directory`, and return the commands to time there, by label.

    If `student_count` is not 0, one command adds a file to a record of that many students.
    """
    grader.release(LAB, directory / "kit", course=ROOT)
    grader.export("prairielearn", LAB, directory / "grade", course=ROOT)
    with ZipFile(grader.export("gradescope", LAB, directory / "a.zip", course=ROOT)) as bundle:
        bundle.extractall(directory / "autograder/source")
    for name in ("kit", "grade/student", "autograder/submission"):
        (directory / name).mkdir(exist_ok=True)
        (directory / name / "fixed_hidden_layer.py").write_text(build_sample_source(), "utf-8")
    (directory / "exam.py").write_text(build_sample_source(EXAM), "utf-8")
    lab_command = build_command("grade", LAB, "kit/fixed_hidden_layer.py")
    exam_command = build_command("grade", EXAM, "exam.py")
    # Every PrairieLearn job starts from the question's files, with no cached bytecode.
    prairielearn_script = "rm -rf job && cp -r grade job && job/tests/run.sh"
    commands = {
        NUMPY_LABEL: IMPORT_NUMPY_COMMAND,
        "`check.py`": [sys.executable, "kit/check.py"],
        "One submission": lab_command,
        REPORTS_LABEL: [*lab_command, "--out", "lab"],
        "One exam": exam_command,
        "One exam, with reports": [*exam_command, "--out", "exam"],
        "One submission on Gradescope": ["bash", "autograder/source/run_autograder"],
        "One submission on PrairieLearn": ["sh", "-c", prairielearn_script],
    }
    if student_count:
        write_sources(directory / "class", generate_sources(student_count, 0, is_complete=True))
        time_command(build_command("grade", LAB, "class", "--out", "record"), directory)
        label = f"One late file into a record of {student_count:,}"
        commands[label] = [*lab_command, "--out", "record"]
    return commands


def format_row(label, rounds):
    """Return the table row of `label`, with medians over `rounds` of measurements by label."""
    wall_seconds = median(results[label].wall_seconds for results in rounds)
    cpu_seconds = median(results[label].cpu_seconds for results in rounds)
    numpy_ratio, reports_ratio = (
        median(results[label].wall_seconds / results[baseline].wall_seconds for results in rounds)
        for baseline in (NUMPY_LABEL, REPORTS_LABEL)
    )
    times = f"{wall_seconds:.2f} s | {cpu_seconds:.2f} s"
    return f"| {label} | {times} | {numpy_ratio:.1f} | {reports_ratio:.1f} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--students", type=int, default=3000, help="in the record; 0 for none")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        commands = prepare_commands(Path(directory), options.students)
        rounds = [
            {label: time_command(command, directory) for label, command in commands.items()}
            for _ in range(options.runs + 1)
        ]
        for name, full_score in (("autograder", 25), ("job", 1)):
            results = json.loads(Path(directory, name, "results/results.json").read_bytes())
            assert results["score"] == full_score
    print("| Work | Time | CPU | Times `import numpy` | Times one with reports |")
    print("|---|---|---|---|---|")
    for label in commands:
        print(format_row(label, rounds[1:]))  # the first round warms the caches


if __name__ == "__main__":
    main()
