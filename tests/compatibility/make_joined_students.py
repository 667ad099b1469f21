"""Make joined-students.zip, with release 0.2.0's `grader` command as the argument.

That release stored no students, and this directory has each way in which it joined them. All
people and answers are made up, and model-written.
"""

import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from tests.term import EIGHT, RIGHT, SEVEN, SIX, Term

# The record stores a quoted string of this length apart from its file.
LONG_SOURCE = f'{SEVEN}padding = "{"x" * 70_000}"\n'
ROSTER = """\
ID,Name,Email,Group
1,Alder Sample,alder@example.edu,Pair
2,Birch Sample,birch@example.edu,Pair
3,Cedar Sample,cedar@example.edu,
4,Elm Sample,elm@example.edu,
5,Fir Sample,fir@example.edu,
6,Fir Sample,fir2@example.edu,
"""


def write_results(term, command):
    def grade(path, *options):
        arguments = ["grade", "vectors", path, "--course", term.course, "--out", term.out]
        subprocess.run([command, *arguments, "--show-keys", *options], check=True)

    sources = {"Pair": RIGHT, "Cedar Sample": SIX, "4": LONG_SOURCE, "Fir Sample": EIGHT}
    for name, source in sources.items():
        term.write_file(f"files/{name}.py", source)
    grade(term.directory / "files", "--gradebook", term.write_file("roster.csv", ROSTER))
    term.write_overrides(
        "{student: 2, bonus: 1, reason: Presented it.}",
        "{student: Oak Sample, no_upload: true, score: 4, reason: On paper.}",
    )
    grade(term.write_file("late.py", EIGHT), "--student", "cedar@example.edu")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_results(Term(Path(scratch)), sys.argv[1])
        with closing(sqlite3.connect(f"{scratch}/results/record.sqlite")) as database:
            database.isolation_level = None
            for table in ("facts", "attempts"):
                statement = f"UPDATE {table} SET data = CAST(replace(data, ?, '/fixture') AS BLOB)"
                database.execute(statement, [scratch])
            database.execute("VACUUM")
        zip_path = Path(__file__).with_name("joined-students.zip")
        with ZipFile(zip_path, "w", ZIP_DEFLATED, compresslevel=9) as archive:
            for pattern in (
                "course/**/*.yaml",
                "course/**/*.py",
                "results/*.*",
                "results/feedback/*",
            ):
                for path in sorted(Path(scratch).glob(pattern)):
                    if path.name != "report.html":
                        archive.write(path, path.relative_to(scratch))
