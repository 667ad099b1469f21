"""Make first-release.zip, with release 0.1.0's `grader` command as the argument.

It holds what that release left with its users: a course, a kit, results and Gradescope's results.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from zipfile import ZipFile

from grader.util.archives import build_zip
from tests.term import CLASS, RIGHT, SEVEN, Term, format_canvas_name


def main(command, folder):
    term = Term(folder)

    def run(*arguments, program=command):
        subprocess.run([program, *map(str, arguments)], cwd=folder, env={}, check=False)

    def grade(path, out, *more):
        run("grade", "vectors", path, "--course", "course", "--out", out, *more)

    run("release", "vectors", "--course", "course", "--out", "kit")
    term.write_overrides(
        "{student: 101, exercise: double, score: 1, reason: Near enough.}",
        "{student: cedar, score: 0, reason: Copied.}",
    )
    grade(term.write_download(CLASS), "results", "--gradebook", term.write_export())

    # After a rewording, one late file cost the others their marks.
    grade("download.zip", "outdated")
    term.edit_course("double.yaml", "twice x", "2x")
    grade(term.write_file(format_canvas_name(104), RIGHT), "outdated")
    term.edit_course("double.yaml", "2x", "twice x")

    run("export", "gradescope", "vectors", "--course", "course", "--out", "bundle.zip")
    ZipFile(folder / "bundle.zip").extractall(folder / "autograder/source")
    term.write_file("autograder/submission/hw.py", SEVEN)
    (folder / "autograder/results").mkdir()
    run("autograder/source/run.py", program=Path(command).with_name("python"))
    results = json.loads((folder / "autograder/results/results.json").read_bytes())
    submitters = [{":name": "Alder Sample", ":sid": "S101"}]
    listing = {"submission_1": {":submitters": submitters, ":results": results}}
    term.write_file("gradescope/submission_metadata.yml", json.dumps(listing))
    term.write_file("gradescope/submission_1/hw.py", SEVEN)

    kept = ("course", "kit", "results", "outdated", "gradescope")
    files = {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for top in kept
        for path in sorted((folder / top).rglob("*"))
        if path.is_file() and path.suffix not in (".zip", ".pyc")
    }
    Path(__file__).with_name("first-release.zip").write_bytes(build_zip(files))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(scratch))
