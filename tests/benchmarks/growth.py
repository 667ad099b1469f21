"""Check that CPU time is linear in the size of repetitive input, and that input past a limit is
rejected quickly: python -m tests.benchmarks.growth [WORD ...]
"""

import io
import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

from grader.course.samples import convert_to_notebook
from grader.util.archives import build_zip
from tests.exams.support import EXAM
from tests.support import LAB, ROOT, build_command, build_sample_source

SCALE_FACTOR = 4
NOISE_SECONDS = 0.5
MAX_REJECTION_SECONDS = 5.0
CORRECT_SOURCE = build_sample_source()
WRONG_TEMPLATE = "def train(t, y):\n{}    return 2 * y[:7] + 1\n"
SOURCE_RULE_TEMPLATE = "def pairwise_distances(X, Y):\n{}    return 0\n"  # loops are forbidden
CLASS_FILES = {"class/noa.py": CORRECT_SOURCE, "class/ash.py": CORRECT_SOURCE + "\n"}
ROSTER_OPTIONS = ["--gradebook", "roster.csv"]


class Workload(NamedTuple):
    files: dict  # text or bytes, by path
    arguments: list  # for `grader grade`


class Outcome(NamedTuple):
    cpu_seconds: float
    status: int
    output: str


def repeat_template(template, count):
    """Return `count` copies of `template`, with the index as `{i}` and that plus 1 as `{next}`."""
    return "".join(template.format(i=index, next=index + 1) for index in range(count))


def build_script(source, assignment=LAB):
    return Workload({"lab.py": source}, [assignment, "lab.py"])


def build_source_rule_script(source):
    arguments = ["matrix-algorithms", "lab.py", "--course", ROOT / "docs/cookbook"]
    return Workload({"lab.py": source}, arguments)


def append_statements(template, count):
    return build_script(CORRECT_SOURCE + repeat_template(template, count))


def build_wrong_function(template, count):
    body = repeat_template(f"    {template}\n", count)
    return build_script(CORRECT_SOURCE + WRONG_TEMPLATE.format(body))


def build_notebook(cell_template, count):
    source = CORRECT_SOURCE + repeat_template(f"\n\n\n{cell_template}", count)
    return Workload({"lab.ipynb": json.dumps(convert_to_notebook(source))}, [LAB, "lab.ipynb"])


def format_helpers(function_template, count):
    """Return the source of `count` helpers, and of `function_template` with a call of each."""
    helpers = repeat_template("def h{i}(x):\n    return x + {i}\n", count)
    return helpers + function_template.format(repeat_template("    _ = h{i}(1)\n", count))


def build_main_block(count):
    block = "if __name__ == '__main__':\n" + repeat_template(" x{i} = 1\n", count)
    return build_script(CORRECT_SOURCE + block)


def build_printed_helpers(count):
    calls = repeat_template("print(h{i}(1))\n", count)
    return build_script(CORRECT_SOURCE + format_helpers(WRONG_TEMPLATE, count) + calls)


def build_free_text_answer(line_count):
    answer = repeat_template("So $x_{i}$ is *small*.\n", line_count)
    return build_script(f"{build_sample_source(EXAM)}why_it_diverges = '''{answer}'''", EXAM)


def build_helper_files(count):
    files = {f"noa/h{index}.py": "x = 1" for index in range(count)}
    files["noa/lab.py"] = CORRECT_SOURCE + repeat_template("import h{i}\n", count)
    return Workload(files, [LAB, "noa", "--one"])


def build_class(roster_rows, files=CLASS_FILES, header="Name,Student ID\n"):
    return Workload({"roster.csv": header + roster_rows, **files}, [LAB, "class", *ROSTER_OPTIONS])


def build_overrides(fields, count, is_on_roster=True):
    """Return a class with an override of `fields` for each of `count` students."""
    row_count = count + 1 if is_on_roster else 1
    entries = "".join(
        f"- {{student: s{index}, {fields}, reason: Seen.}}\n" for index in range(count)
    )
    files = CLASS_FILES | {"out/overrides.yaml": f"overrides:\n{entries}"}
    return build_class(repeat_template("Sample {i},s{i}\n", row_count), files)


def build_namesakes(count):
    """Return `count` students with one name. Their files are empty, so only matching is timed."""
    files = {f"class/samplenoa_{number}_{number}_a.txt": "" for number in range(1, count + 1)}
    return build_class(repeat_template("Noa Sample,s{i}\n", count), files)


def build_unknown_layout(count):
    """Return a zip whose layout must be inferred, with `count` directories of no student."""
    entries = {f"all/{index}_s{index}/lab.py": CORRECT_SOURCE.encode() for index in range(2)}
    entries |= {f"all/{index}_x{index}/notes.md": b"" for index in range(count)}
    files = {"roster.csv": "Name,Student ID\nNoa,s0\nAsh,s1\n", "class.zip": build_zip(entries)}
    return Workload(files, [LAB, "class.zip", *ROSTER_OPTIONS])


# The full size, and the function from a size to a workload. The grader parses no definition of
# over 40,000 characters, so most long functions here are just under that.
SCALING_CASES = {
    "Short statements": (40_000, lambda count: build_script("x = 1\n" * count + CORRECT_SOURCE)),
    "Distinct variables": (40_000, partial(append_statements, "x{i} = {i}\n")),
    "Statements that raise": (20_000, partial(append_statements, "x{i} = y{i}\n")),
    "Syntax errors": (20_000, partial(append_statements, "x{i} = (\n")),
    "Statements under `__main__`": (20_000, build_main_block),
    "Calls of an answer": (8000, partial(append_statements, "a{i} = design_matrix(np.ones(2))\n")),
    "Definitions of one answer": (4000, partial(append_statements, WRONG_TEMPLATE.format(""))),
    "Notebook cells": (8000, partial(build_notebook, "x{i} = {i}\nprint(x{i})")),
    "Notebook cells with magics": (8000, partial(build_notebook, "%time x = {i}\n!ls")),
    "Lines of a wrong function": (2400, partial(build_wrong_function, "x{i} = 1")),
    "Lambdas in a wrong function": (4000, partial(build_wrong_function, "x{i} = lambda a: a")),
    "Helpers of a wrong function": (
        2000,
        lambda count: build_script(CORRECT_SOURCE + format_helpers(WRONG_TEMPLATE, count)),
    ),
    "Helpers, each tried in a cell": (2000, build_printed_helpers),
    "Lines under source rules": (
        2400,
        lambda count: build_source_rule_script(
            SOURCE_RULE_TEMPLATE.format(repeat_template("    x{i} = 1\n", count))
        ),
    ),
    "Helpers under source rules": (
        2000,
        lambda count: build_source_rule_script(format_helpers(SOURCE_RULE_TEMPLATE, count)),
    ),
    "Lines of a written answer": (20_000, build_free_text_answer),
    "Files in an upload": (800, build_helper_files),
    "Overrides of an exercise": (4000, partial(build_overrides, "exercise: train, score: 1")),
    "Overrides of a total": (4000, partial(build_overrides, "score: 1")),
    "Overrides with no upload": (
        4000,
        partial(build_overrides, "no_upload: true, score: 1", is_on_roster=False),
    ),
    "Folders in a zip of no known layout": (8000, build_unknown_layout),
    "Rows of a roster": (
        40_000,
        lambda count: build_class(repeat_template("Sample {i},s{i}\n", count)),
    ),
    "Namesakes in a roster": (
        40_000,
        lambda count: build_class(repeat_template("Noa Sample,s{i}\n", count)),
    ),
    "Namesakes who hand in": (2000, build_namesakes),
}


def build_blank_zip(file_count, file_bytes, *options):
    """Return a zip of `file_count` files of `file_bytes` spaces each, graded with `options`."""
    buffer = io.BytesIO()
    with ZipFile(buffer, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for index in range(file_count):
            archive.writestr(f"{index}.py", b" " * file_bytes)
    return Workload({"a.zip": buffer.getvalue()}, [LAB, "a.zip", *options])


def build_nested_zip(depth):
    data = build_zip({"lab.py": CORRECT_SOURCE.encode()})
    for _ in range(depth - 1):
        data = build_zip({"a.zip": data})
    return Workload({"a.zip": data}, [LAB, "a.zip"])


def build_large_files():
    files = {f"a/{index}.py": "x = 1\n" * 170_000 for index in range(9)}
    return Workload(files, [LAB, "a", "--one"])


def build_gradescope_export(metadata):
    files = {"a/submission_metadata.yml": metadata, "a/submission_1/a.py": CORRECT_SOURCE}
    return Workload(files, [LAB, "a"])


def build_alias_expansion():
    aliases = repeat_template("a{next}: &a{next} [*a{i}, *a{i}]\n", 40)
    return build_gradescope_export(f"a0: &a0 [{'x' * 1000}]\n{aliases}")


def build_sparse_roster():
    header = "Name" + repeat_template(",c{i}", 4000)
    return build_class(repeat_template("\nNoa {i}", 150_000), header=header)


def build_overrides_file(text):
    return Workload(CLASS_FILES | {"out/overrides.yaml": text}, [LAB, "class"])


# The text that the error must contain, and the function that returns the workload.
LIMIT_CASES = {
    "1 MiB of code": ("1 MiB", lambda: build_script("x = 1\n" * 10**6)),
    "1 MiB of code, in cells": ("1 MiB", lambda: build_notebook("x = 1", 400_000)),
    "8 MiB of code in all": ("8 MiB", build_large_files),
    "64 MiB unpacked": ("64 MiB", lambda: build_blank_zip(1, 200 * 2**20)),
    "1,000 files": ("1,000 files", lambda: build_blank_zip(20_000, 1, "--one")),
    "Zips 3 deep": ("3 deep", lambda: build_nested_zip(50)),
    "200,000 files in a download": ("200,000", lambda: build_blank_zip(200_001, 0)),
    "Metadata 100 deep": ("100", lambda: build_gradescope_export("[" * 10**6)),
    "Metadata repeated by aliases": ("alias", build_alias_expansion),
    "A gradebook of 50 MB": ("50 MB", lambda: build_class("x" * 51_000_000)),
    "200,000 lines": ("200,000", lambda: build_class("Noa,1\n" * 10**6)),
    "5,000 columns": ("5,000", lambda: build_class("Noa,1" + ",x" * 10**6)),
    "20 million cells": ("cells", build_sparse_roster),
    "Overrides of 1 MiB": ("1 MiB", lambda: build_overrides_file("# x\n" * 10**6)),
    "Overrides 20 deep": ("20 levels", lambda: build_overrides_file("[" * 500)),
}


def run_workload(workload):
    """Run `grader grade` on `workload`, and return its Outcome. CPU time includes the sandbox."""
    with tempfile.TemporaryDirectory() as directory, tempfile.TemporaryFile("w+") as output_file:
        for name, content in workload.files.items():
            path = Path(directory, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        command = build_command("grade", *workload.arguments, "--out", "out", "--jobs", 1)
        process = subprocess.Popen(command, cwd=directory, stdout=output_file, stderr=output_file)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        output_file.seek(0)
        output = " ".join(output_file.read().split())
    return Outcome(usage.ru_utime + usage.ru_stime, process.returncode, output)


def is_linear(label, full_size, build_workload):
    """Time `build_workload` up to `full_size`, print row `label`, and return if time is linear."""
    times = []
    for size in (2, full_size // SCALE_FACTOR, full_size):
        outcome = run_workload(build_workload(size))
        assert outcome.status < 2, outcome
        assert "no fault of" not in outcome.output, outcome
        times.append(outcome.cpu_seconds)
    overhead, small, large = times
    print(f"| {label} | {full_size:,} | {overhead:.2f} s | {small:.2f} s | {large:.2f} s |")
    return large - overhead < 1.5 * SCALE_FACTOR * max(small - overhead, 0) + NOISE_SECONDS


def is_rejected_quickly(label, expected_text, build_workload):
    """Check that `build_workload` fails with `expected_text`; print row `label`; return if fast."""
    outcome = run_workload(build_workload())
    assert outcome.status != 0, outcome.output[:2000]
    assert expected_text in outcome.output, outcome.output[:2000]
    print(f"| {label} | {outcome.cpu_seconds:.2f} s |")
    return outcome.cpu_seconds < MAX_REJECTION_SECONDS


def main(keywords):
    """Run the cases whose labels contain one of `keywords`, or all cases if there are none."""
    sys.stdout.reconfigure(line_buffering=True)
    slow_labels = []
    for heading, cases, is_fast in (
        ("| Input | Size | At size 2 | At a quarter | At full size |", SCALING_CASES, is_linear),
        ("| Past the limit of | Refused in |", LIMIT_CASES, is_rejected_quickly),
    ):
        print(f"\n{heading}\n{'|---' * (heading.count('|') - 1)}|")
        for label, case in cases.items():
            is_selected = not keywords or any(keyword in label for keyword in keywords)
            if is_selected and not is_fast(label, *case):
                slow_labels.append(label)
    sys.exit(f"Too slow: {'; '.join(slow_labels)}" if slow_labels else 0)


if __name__ == "__main__":
    main(sys.argv[1:])
