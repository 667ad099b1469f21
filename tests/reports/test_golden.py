"""Whole reports on a small course. After a change of wording, run this with UPDATE_GOLDEN=1."""

import json
import os
import re
from html import unescape
from pathlib import Path

from grader import __version__
from grader.cli import main
from tests.term import CLASS, RIGHT, SEVEN, format_canvas_name

GOLDEN_DIRECTORY = Path(__file__).parent / "golden"


def extract_text(page):
    """Return the text of the HTML `page`, with a line for each row or paragraph."""
    page = re.sub(r"(?s)<(style|script)>.*?</\1>", "", page)
    page = re.sub(r"<small>by [^<]*", "", page)  # the login of whoever runs the tests
    page = re.sub(r"</t[dh]>", " | ", re.sub(r"\s+", " ", page))
    page = re.sub(r"</(p|h\d|tr|li|div|summary|pre|title|i)>", "\n", page)
    lines = (" ".join(unescape(line).split()) for line in re.sub(r"<[^>]*>", "", page).split("\n"))
    return "".join(f"{line}\n" for line in lines if line)


def test_every_view_of_a_second_run(term, capsys, monkeypatch):
    term.write_overrides(
        "{student: 101, exercise: double, score: 1, reason: Near enough.}",
        "{student: 102, bonus: 1, reason: You found a slip in the notes.}",
        "{student: 103, score: 0, reason: Copied.}",
        "{student: 102, exercise: total, comment: Neatly done.}",
    )
    term.grade(gradebook=term.write_export())
    term.write_download(CLASS | {101: RIGHT, 102: SEVEN}, first_attachment_id=8000)
    term.write_export({101: 70, 102: 95})
    monkeypatch.chdir(term.directory)
    command = ["grade", "vectors", "--course", "course"]
    main([*command, "download.zip", "--gradebook", "export.csv", "--out", "results"])
    views = {"class.txt": capsys.readouterr().out}
    main([*command, str(term.write_file(format_canvas_name(104), SEVEN))])
    views["student.txt"] = capsys.readouterr().out
    views["result.json"] = json.dumps(term.results["102"], indent=1) + "\n"
    views |= {name: term.read_output(name) for name in ("grades.csv", "gradebook.csv")}
    for page in ("report", "feedback/102", "feedback/103", "staff-only/102"):
        views[f"{page.replace('/', '-')}.txt"] = extract_text(term.read_output(f"{page}.html"))

    volatile_pattern = f"{re.escape(__version__)}|{term.results['102']['assignment_fingerprint']}"
    views = {name: re.sub(volatile_pattern, "...", text) for name, text in views.items()}
    if os.environ.get("UPDATE_GOLDEN"):
        for name, text in views.items():
            (GOLDEN_DIRECTORY / name).write_text(text, "utf-8")
    assert views == {path.name: path.read_text("utf-8") for path in GOLDEN_DIRECTORY.iterdir()}
