"""A run that is killed at any moment leaves whole files, and the next run ends the same."""

import random
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.term import CLASS, RIGHT, SEVEN

# Each child is killed at a given fraction of the lines that its run executes in the traced modules.
_KILL_SCRIPT = """
import os, shutil, signal, sys
from pathlib import Path
from grader.engine.grading import Grader
from grader.engine.sandbox.pool import SandboxPool
from grader.engine.submission.files import create_memory_file
from grader.lms.files.archives import parse_download
from grader.services.catalog import compile_content
from grader.services.importing.imports import import_results, open_results
from grader.services.run_options import RunOptions

TRACED_FILES = ("safe_files.py", "imports.py", "import_steps.py", "output_directory.py")
directory = Path(sys.argv[1])
content = compile_content(directory / "course", "vectors")
download = parse_download(directory / "download.zip", content.compiled)
for upload in download.uploads:  # forked children would share the zip's file offset
    upload.files.update({name: create_memory_file(f.read()) for name, f in upload.files.items()})
with SandboxPool() as pool:
    results = [Grader(content.compiled, pool).grade(upload.files) for upload in download.uploads]

def run_import(name, fatal_line_count):
    output_directory = shutil.copytree(directory / "results", directory / name)
    line_count = 0
    def trace(frame, *_):
        nonlocal line_count
        if frame.f_code.co_filename.endswith(TRACED_FILES):
            line_count += 1
            if line_count == fatal_line_count:
                os.kill(os.getpid(), signal.SIGKILL)
            return trace
    sys.settrace(trace)
    options = RunOptions(out=output_directory, gradebook=directory / "export.csv")
    with open_results(output_directory, directory / "course") as offering:
        import_results(offering, content, download, "", options, results)
    sys.settrace(None)
    return line_count

line_count = run_import("complete", 0)
for index, fraction in enumerate(sys.argv[2:]):
    if not os.fork():
        run_import(f"killed{index}", 1 + int(float(fraction) * line_count))
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
_OUTPUT_FILES = ("grades.csv", "gradebook.csv", "feedback/101.html", "feedback/102.html")
_KILL_COUNT = 16


def read_output_files(term):
    return {name: term.read_output(name) for name in _OUTPUT_FILES}


def count_submissions(term):
    with closing(sqlite3.connect(term.out / "record.sqlite")) as connection:
        return connection.execute("SELECT count(*) FROM submission").fetchone()[0]


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_a_run_killed_at_random_moments(term):
    term.grade(gradebook=term.write_export())
    old_files = read_output_files(term)
    term.write_download(CLASS | {101: RIGHT, 102: SEVEN, 104: RIGHT}, first_attachment_id=8000)
    rng = random.Random(1)
    # The square root makes most of them late, when the files are moved.
    fractions = [((index + rng.random()) / _KILL_COUNT) ** 0.5 for index in range(_KILL_COUNT)]
    command = [sys.executable, "-c", _KILL_SCRIPT, term.directory, *map(str, fractions)]
    exit_codes = subprocess.check_output(command, text=True).split()
    assert exit_codes == [str(-signal.SIGKILL)] * _KILL_COUNT

    term.out = term.directory / "complete"
    new_files, states, submission_counts = read_output_files(term), set(), set()
    for index in range(_KILL_COUNT):
        term.out = term.directory / f"killed{index}"
        files = read_output_files(term)
        assert all(files[name] in (old_files[name], new_files[name]) for name in files)
        states.add(tuple(files[name] == new_files[name] for name in files))
        submission_counts.add(count_submissions(term))
        # The instructor imports whichever file is there, and runs the command again.
        export = term.write_export(term.gradebook)
        notices = term.grade(term.directory / "download.zip", gradebook=export)["notices"]
        assert read_output_files(term) == new_files
        assert not any("export" in notice or "edited" in notice for notice in notices)
        assert "6/10 → 10/10" in term.read_output("report.html")
        assert [path.name for path in term.out.glob(".*")] == [".grader.lock"]
        shutil.rmtree(term.out)
    assert submission_counts == {3, 6}, "a run stores all of its submissions or none"
    assert len(states) > 2, "no kill fell between two of the files"
