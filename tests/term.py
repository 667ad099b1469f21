"""A small course and a fictional class, for tests that follow an assignment through a term."""

import csv
import json
import shutil
from pathlib import Path

import grader
from grader.util.archives import build_zip
from tests.support import replace_in_file

COURSE = Path(__file__).parent / "vectors_course"
NAMES = {101: "Alder", 102: "Birch", 103: "Cedar", 104: "Elm"}


def build_source(double="2 * x", total="x.sum()", q="a"):
    """Return a submission with these answers. The defaults are correct."""
    return (
        f"def double(x):\n    return {double}\ndef total(x):\n    return {total}\nq_rank = {q!r}\n"
    )


# Each is named by its score out of 10.
RIGHT = build_source()
SIX = build_source(double="x + 2")
SEVEN = build_source(double="x**2")
EIGHT = build_source(q="b")
CLASS = {101: SIX, 102: RIGHT, 103: EIGHT}


def format_canvas_name(user, attachment_id=0, late=""):
    """Return the name that Canvas gives the file `attachment_id` of the student `user`."""
    return f"sample{NAMES[user].lower()}_{late}{user}_{attachment_id or 7000 + user}_hw.py"


class Term:
    """A copy of the course and a results directory, both under `directory`."""

    def __init__(self, directory):
        self.directory = directory
        self.out = directory / "results"
        self.course = directory / "course"
        if not self.course.exists():
            shutil.copytree(COURSE, self.course, ignore=shutil.ignore_patterns("__pycache__"))

    def write_file(self, name, content):
        path = self.directory / name
        path.parent.mkdir(exist_ok=True, parents=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def write_download(self, sources=CLASS, name="download.zip", first_attachment_id=7000):
        """Write Canvas's zip of `sources`, which are by student, and return its path."""
        files = {
            format_canvas_name(user, first_attachment_id + user): source.encode()
            for user, source in sources.items()
        }
        return self.write_file(name, build_zip(files))

    def write_export(self, scores=None, users=NAMES):
        """Write Canvas's gradebook of `users`, with `scores` by student, and return its path."""
        lines = [
            "Student,ID,SIS User ID,SIS Login ID,Section,Vectors (9)",
            "Points Possible,,,,,100",
        ]
        for user in users:
            name, score = NAMES[user], (scores or {}).get(user, "")
            lines.append(f'"Sample, {name}",{user},S{user},{name.lower()},A,{score}')
        return self.write_file("export.csv", "\n".join(lines))

    def write_overrides(self, *entries):
        text = "overrides:\n" + "".join(f"- {entry}\n" for entry in entries)
        self.write_file(self.out / "overrides.yaml", text)

    def edit_course(self, filename, old, new):
        replace_in_file(next(self.course.rglob(filename)), old, new)

    def grade(self, path=None, **options):
        """Grade `path`, or else the class's download, and return the results document."""
        options = {"course": self.course, "out": self.out} | options
        return grader.grade("vectors", path or self.write_download(), **options)

    @property
    def results(self):
        document = json.loads((self.out / "results.json").read_bytes())
        return {result["student"]: result for result in document["results"]}

    @property
    def scores(self):
        return {student: result["score"] for student, result in self.results.items()}

    @property
    def gradebook(self):
        rows = self.read_table("gradebook.csv")
        return {int(row["ID"]): float(row["Vectors (9)"]) for row in rows}

    def read_table(self, name):
        return list(csv.DictReader(self.read_output(name).splitlines()))

    def read_output(self, name):
        return (self.out / name).read_text("utf-8-sig")
