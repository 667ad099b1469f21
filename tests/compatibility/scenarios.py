"""Runs that between them produce every field of the result JSON.

All people and answers are made up, and model-written.
"""

import json
import re
from pathlib import Path
from zipfile import ZipFile

import grader
from tests.term import CLASS, RIGHT, SEVEN, SIX, build_source, format_canvas_name

FIRST_RELEASE = Path(__file__).with_name("first-release.zip")
ROSTER = "Name,Student ID\n" + "".join(
    f"Sample {name},{number}\n" for number, name in enumerate("ABCDEF", 101)
)
EXAM_FILES = {
    "exercises/exam/assignment.yaml": """\
title: Exam
versions: 4
vary: {k: [2, 3, 5, 7]}
order: [scale, shift, q_product, q_sum, why]
plot: {title: Scaled, data: {t: [0, 1], y: [0, 2]}, curves: [scale(grid)]}
""",
    "exercises/exam/scale.yaml": """\
title: Scale a vector
tags: {outcomes: [LO1]}
points: 4
signature: scale(x)
statement: Return <<k>> times x.
inputs: {x: {shape: [3], about: a vector}}
returns: {shape: [3]}
groups: [{name: ordinary, about: three entries, practice: [{x: [1, 3, 5]}]}]
rubric: {clear: {points: 1, text: Is clear.}}
""",
    "exercises/exam/shift.yaml": """\
title: Scale and shift a vector
tags: {outcomes: [LO1], tier: Extension}
points: 1
signature: shift(x)
statement: Return scale(x) + 1.
inputs: {x: {shape: [3], about: a vector}}
returns: {shape: [3]}
groups: [{name: ordinary, about: three entries, practice: [{x: [1, 3, 5]}]}]
follow_through: {helper: scale(x), answer: scale + 1}
""",
    "exercises/exam/q_product.yaml": """\
title: Multiply
tags: {outcomes: [LO2]}
points: 1
statement: What is 10 times <<k>>?
question: number
answer: <<10 * k>>
explanation: Append a zero.
""",
    "exercises/exam/q_sum.yaml": """\
title: Add
tags: {outcomes: [LO2]}
points: 1
statement: What is 100 plus <<k>>?
question: number
answer: <<100 + k>>
explanation: Add them.
""",
    "exercises/exam/why.yaml": """\
title: Explain
tags: {outcomes: [LO2]}
points: 3
statement: Why is scaling linear?
rubric:
  sums: {points: 2, text: Says that it preserves sums.}
  multiples: {points: 1, text: Says that it preserves multiples.}
""",
    "solutions/exam/scale.py": (
        "from grader.authoring import varied\n\n\ndef scale(x):\n    return varied.k * x\n"
    ),
    "solutions/exam/shift.py": (
        "from grader.authoring import varied\n\n\ndef shift(x):\n    return varied.k * x + 1\n"
    ),
}
OVERRIDES = (
    "{student: 101, exercise: double, score: 1, attempt: 1, reason: Near enough.}",
    "{student: 101, use_attempt: 1, reason: The second was a slip.}",
    "{student: 102, bonus: 0.5, reason: Found an error in the notes.}",
    "{student: 102, exercise: total, comment: Tidy.}",
    "{student: 103, drop: total, reason: Was ill.}",
    "{exercise: q_rank, accept: b, reason: The wording was unclear.}",
    "{student: 104, score: 5, reason: Handed in on paper.}",
    "{student: stray, remove: true, reason: Not a student.}",
)


def write_download_results(term):
    """`results/`: Canvas downloads, gradebooks, and an override of each action."""
    term.grade(term.write_file("stray.py", SIX))
    export = term.write_export()
    with export.open("a") as file:
        file.write('\n"Sample, Fir",105,S105,fir,A,')
    term.grade(term.write_download(CLASS), gradebook=export)
    term.write_overrides("{student: 103, score: 0, reason: Withdrawn by the next run.}")
    term.grade(
        term.write_file(
            format_canvas_name(101, 9000, "LATE_"), build_source(double="x * 3 - 1 + x * 0")
        )
    )
    term.grade(term.write_file(format_canvas_name(102, 9001), b"%PDF-1.7"))
    term.write_overrides(*OVERRIDES)
    export = term.write_export({102: 100})
    with export.open("a") as file:
        file.write('\n"Student, Test",999,,testlogin,A,')
    term.grade(
        term.write_file(format_canvas_name(102, 9002), RIGHT + "# again\n"), gradebook=export
    )


def write_gradescope_results(term):
    """`gradescope-results/`: a result that 0.1.0 left in Gradescope, with points added there."""
    with ZipFile(FIRST_RELEASE) as archive:
        metadata = json.loads(archive.read("gradescope/submission_metadata.yml"))
    metadata["submission_1"] |= {":score": 8.5, ":created_at": "2027-01-04 10:00:00.000000000 Z"}
    term.write_file("gradescope/submission_metadata.yml", json.dumps(metadata))
    export = term.write_file("gradescope/submission_1/hw.py", SEVEN).parent.parent
    output = term.directory / "gradescope-results"
    grader.report("vectors", export, course=term.course, out=output, marking_done=True)


def build_exam_answers(stub, factor_stub=None, essay="It preserves sums.", code="{k} * x"):
    """Return the kit's `stub`, answered with the numbers of `factor_stub`."""
    k = int(re.search(r"Return (\d) times", factor_stub or stub)[1])
    return stub.replace('why = r"""\n', f'why = r"""\n{essay}') + (
        f"\ndef scale(x):\n    return {code.format(k=k)}\n"
        f"def shift(x):\n    return scale(x) + 1\nq_product = {10 * k}\nq_sum = {100 + k}\n"
    )


def read_exam_stub(kit_zip):
    with ZipFile(kit_zip) as archive:
        (name,) = (name for name in archive.namelist() if name.endswith("/exam.py"))
        return archive.read(name).decode()


def write_exam_results(term):
    """`exam-results/`: a list of versions, a binding version, and work in the wrong version."""
    roster = term.write_file("roster.csv", ROSTER)
    grader.release("exam", term.directory / "kits", course=term.course, roster=roster)
    first, second = (read_exam_stub(term.directory / f"kits/exam-{label}.zip") for label in "AB")
    term.write_file("scripts/101.py", build_exam_answers(first))
    term.write_file("scripts/102.py", build_exam_answers(first, second))
    term.write_file("scripts/103/exam.py", build_exam_answers(second, code="-{k} * x"))
    term.write_file("scripts/103/copy.py", build_exam_answers(second, code="x"))
    term.write_file("scripts/104.py", build_exam_answers(second, code="{k} * x + x[::-1] ** 2 / 7"))
    options = {"course": term.course, "out": term.directory / "exam-results"}
    versions = term.directory / "kits/versions.csv"
    grader.grade("exam", term.directory / "scripts", versions=versions, **options)
    late_file = term.write_file("late.py", build_exam_answers(first, second, code="x + {k}"))
    grader.grade("exam", late_file, student="105", as_version="B", **options)
