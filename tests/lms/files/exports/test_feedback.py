"""Feedback goes back by each LMS's own rules for reading an upload, and to its own student only."""

import csv
import html
import io
import json
import re
from zipfile import ZipFile

import nbformat
import pytest

from grader.cli import main
from grader.lms.files.archives import parse_download
from grader.model.results import (
    ExerciseResult,
    FailureCause,
    GradingResult,
    Note,
    create_not_graded_result,
)
from grader.services.run_options import RunOptions
from grader.util.archives import build_zip
from tests.reports.ready_results import import_results
from tests.support import LAB, build_sample_source, load_compiled


def create_echo_result(files):
    """Return full marks, with the text of the first of `files`, such as `work-a`, as a note."""
    text = next(iter(files.values())).read().decode()
    assignment = load_compiled()
    if text == "unreadable":
        return create_not_graded_result(assignment, FailureCause.SUBMISSION, "This is a PDF.")
    if text == "our fault":
        return create_not_graded_result(assignment, FailureCause.GRADER, "The disk is full.")
    exercises = tuple(map(ExerciseResult.create_correct, assignment.exercises))
    return GradingResult(
        exercises, assignment.fingerprint, (Note(text),), "hw.py", submission_hash=text
    )


class Runner:
    """Imports downloads into one results directory, with the results of `create_echo_result`."""

    def __init__(self, directory):
        self.directory = directory
        self.out = directory / "out"

    def import_files(self, files, export=None, overrides=None, **options):
        """Import `files`, texts by name, with the texts of a gradebook `export` and `overrides`."""
        path = self.directory / "download.zip"
        if len(files) == 1 and "/" not in min(files):
            path = self.directory / min(files)
            path.write_text(*files.values())
        else:
            path.write_bytes(build_zip({name: text.encode() for name, text in files.items()}))
        if export:
            options["gradebook"] = self.directory / "export.csv"
            options["gradebook"].write_text(export, "utf-8")
        if overrides:
            (self.out / "overrides.yaml").write_text(f"overrides:\n{overrides}")
        download = parse_download(path, load_compiled())
        results = [create_echo_result(upload.files) for upload in download.uploads]
        return import_results(download, results, RunOptions(out=self.out, **options), path)

    def read_entries(self, name="feedback.zip"):
        with ZipFile(self.out / name) as archive:
            return {entry: archive.read(entry) for entry in archive.namelist()}

    def read_rows(self):
        return list(csv.reader(io.StringIO((self.out / "gradebook.csv").read_text("utf-8-sig"))))


@pytest.fixture
def runner(tmp_path):
    return Runner(tmp_path)


def parse_canvas_address(entry):
    """Return the user id and attachment id that Canvas reads from the name `entry`."""
    pieces = [piece for piece in entry.rpartition("/")[2].split("_") if piece != "LATE"]
    assert not pieces[-1].startswith("link")
    assert not entry.startswith("._")
    if pieces[0] == "anon":
        return tuple(pieces[1:3])
    return tuple(piece for piece in pieces if piece.isdigit())[:2]


def parse_moodle_address(entry):
    """Return the participant number that Moodle reads from the name `entry`."""
    name, number, subtype, plugin, *_ = entry.partition("/")[0].split("_", 4)
    assert (subtype, plugin) == ("assignsubmission", "file")
    assert not name.startswith((".", "~"))
    return number


def get_work_by_address(entries, parse_address):
    """Return which work the entry for each address gives feedback on."""
    assert len(set(map(parse_address, entries))) == len(entries)
    return {
        parse_address(name): " ".join(set(re.findall(r"work-\w+", str(data))))
        for name, data in entries.items()
    }


def get_zip_notices(grades):
    return " ".join(notice.text for notice in grades.notices if "feedback.zip" in notice.text)


def test_canvas(runner):
    grades = runner.import_files(
        {
            "examplenoa_LATE_412_90817_hw.py": "work-a\nprint(1)\rprint(2)",
            "examplenoa_413_90818_hw.ipynb": "work-b ``` *x*",
            "team_1_414_90819_7_8_link.zip": "work-c",
            "LATE_anon_aB3xZ_90820_hw.py": "work-d",
            "testeruma_417_90822_hw.py": "our fault",
            "samplekit_415_text.html": "work-e",
            "sampleivo_416_90821_hw.pdf": "unreadable",
        }
    )
    entries = runner.read_entries()
    script, notebook, archive = (
        next(
            data
            for name, data in entries.items()
            if parse_canvas_address(name)[0] == user and name.endswith(end)
        )
        for user, end in [("412", ".py"), ("413", ".ipynb"), ("414", ".zip")]
    )
    assert all(line.startswith(b"#") for line in script.splitlines())
    nbformat.validate(cells := nbformat.reads(notebook.decode(), 4))
    assert [(c.cell_type, c.source[:4]) for c in cells.cells] == [("markdown", "````")]
    assert b"work-c" in ZipFile(io.BytesIO(archive)).read("feedback.html")
    assert get_work_by_address(entries, parse_canvas_address) == {
        ("412", "90817"): "work-a",
        ("413", "90818"): "work-b",
        ("414", "90819"): "",
        ("aB3xZ", "90820"): "work-d",
    }
    assert re.findall(r"\((\d+)\)", get_zip_notices(grades)) == ["415", "416"]


@pytest.mark.parametrize("separator", ["/", "_/", "_"])
def test_moodle_with_namesakes_and_a_number_used_twice(runner, separator):
    submitters = {
        "Noa Example_31": "a",
        "Noa Example_32": "b",
        "~Team_A_33": "c",
        "Default team": "d",
    }
    submitters |= {"Kit Sample_34": "e", "Team B_34": "f"}
    grades = runner.import_files(
        {
            f"{name}_assignsubmission_file{separator}hw.py": f"work-{n}"
            for name, n in submitters.items()
        }
    )
    assert get_work_by_address(runner.read_entries(), parse_moodle_address) == {
        "31": "work-a",
        "32": "work-b",
        "33": "work-c",
    }
    assert f"Noa Example_31_assignsubmission_file{separator}feedback.html" in runner.read_entries()
    assert all(name in get_zip_notices(grades) for name in ("Default team", "Kit Sample", "Team B"))


def test_brightspace_has_the_directory_of_the_latest_attempt_and_goes_first(runner):
    old, new = (f"71-900 - Noa Example - Oct {day}, 2026 905 AM" for day in (9, 10))
    export = (
        "OrgDefinedId,Name,Fixed hidden layer Points Grade <Numeric MaxPoints:20>\n#1,Noa Example,"
    )
    grades = runner.import_files(
        {f"all/{old}/hw.py": "work-a", f"all/{new}/hw.py": "work-b"}, export
    )
    assert get_work_by_address(runner.read_entries(), str) == {f"{new}/feedback.html": "work-b"}
    assert [file for file, _ in grades.lms_uploads] == ["feedback.zip", "gradebook.csv"]


WORKSHEET = """\
Identifier,Full name,Group,Grade,Maximum grade,Last modified (grade),Feedback comments
Participant 31,Noa Example,Team 1,,10,-,"- See me, Noa"
Participant 32,Kit Sample,Team 1,,10,-,
Participant 33,Ivo Tester,Team 2,,10,-,<p>Sent late</p>
Participant 34,Uma Tester,Team 3,,10,-,Where is it?
"""


def test_moodles_comment_column_keeps_a_tas_words(runner):
    files = {
        "Noa Example_31_assignsubmission_file/hw.py": "work-a i<n",
        "Ivo Tester_33_assignsubmission_file/hw.py": "unreadable",
    }
    grades = runner.import_files(files, WORKSHEET)
    header, noa, ivo = runner.read_rows()
    assert header[0] == "Identifier"
    assert header[-2:] == [
        "Last modified (grade)",
        "Feedback comments",
    ]
    assert "- See me, Noa" in noa[-1]
    assert "work-a i&lt;n" in noa[-1]
    assert noa[-1][0] == "<"
    assert ivo[2] == ""
    assert ivo[-1].startswith("<p>Sent late</p>")
    assert "is a PDF" in ivo[-1]
    assert [file for file, _ in grades.lms_uploads] == ["gradebook.csv", "feedback.zip"]

    second_export = WORKSHEET.replace("- See me, Noa", noa[-1] + "Thanks")
    runner.import_files(files | {min(files.keys() - {min(files)}): "work-b"}, second_export)
    comment = runner.read_rows()[1][-1]
    assert re.findall("See me|work-.|Thanks", comment) == ["See me", "work-b", "Thanks"]
    runner.import_files(
        files, re.sub(r",(Feedback comments|\".*|<p>.*|Where.*|)$", "", WORKSHEET, flags=re.M)
    )
    assert [row[-1] for row in runner.read_rows()] == ["Last modified (grade)", "-"]


@pytest.mark.parametrize("has_columns", [True, False])
def test_blackboards_feedback_columns(runner, tmp_path, has_columns):
    columns = ["Grading Notes", "Notes Format", "Feedback to Learner", "Feedback Format"]
    item = "Fixed hidden layer [Total Pts: 20 Score] |701"
    rows = [
        ["Username", "Quiz [Total Pts: 5 Score] |700", *columns, item, *columns[2:], *columns[:2]],
        [
            "noa",
            "4",
            "quiz note",
            "HTML",
            "quiz comment",
            "HTML",
            "",
            "Neat",
            "HTML",
            "Staff only",
            "PLAIN_TEXT",
        ],
        ["ivo", *[""] * 10],
    ]
    export = "\n".join("\t".join(row if has_columns else row[:7]) for row in rows)
    sources = {"noa": "work-a i<n\nnext", "ivo": "unreadable"}
    runner.import_files(
        {f"HW_{name}_attempt_2027-01-02-10-00-00_hw.py": text for name, text in sources.items()},
        export,
    )
    header, noa = runner.read_rows()
    assert header == ["Username", item, *columns]
    assert noa[:4] == [
        "noa",
        "20",
        *(["Staff only", "PLAIN_TEXT"] if has_columns else ["", "SMART_TEXT"]),
    ]
    assert "work-a i&lt;n<br>" in noa[4]
    assert noa[4].startswith("Neat") == has_columns
    assert "quiz" not in html.unescape(noa[4])
    assert noa[5] == "SMART_TEXT"
    lines = (tmp_path / "out/gradebook.csv").read_text("utf-8").splitlines()
    assert len(lines) == 2
    assert lines[1].startswith('"noa","20",')
    assert not (tmp_path / "out/feedback.zip").exists()


def test_blackboards_unseen_comments_are_left_alone_once_marking_has_begun(runner):
    item = "Fixed hidden layer [Total Pts: 20 Score] |701"
    sources = {
        f"HW_{name}_attempt_2027-01-02-10-00-00_hw.py": f"work-{name}" for name in ("noa", "ivo")
    }
    grades = runner.import_files(sources, f"Username\t{item}\nnoa\t20\nivo\t")
    assert runner.read_rows() == [["Username", item], ["noa", "20"], ["ivo", "20"]]
    assert "export this column again with its comments" in grades.lms_uploads[0][1]


CANVAS = """\
Student,ID,SIS Login ID,Section,Group,Fixed hidden layer (501)
Points Possible,,,,,10
"Example, Noa",412,noa,A,Team 1,
"Sample, Kit",413,kit,A,Team 1,
"Tester, Uma",414,uma,A,,
"Tester, Ivo",415,ivo,A,,
"""
DOWNLOAD = {"team1_412_90817_hw.py": "work-team", "testeruma_414_90818_hw.py": "work-uma"}


@pytest.mark.parametrize(
    ("files", "export", "parse_address", "group"),
    [
        (DOWNLOAD, CANVAS, parse_canvas_address, ("412", "90817")),
        (DOWNLOAD, CANVAS.replace("Team 1", ""), parse_canvas_address, ("412", "90817")),
        (
            {"Team 1_7_assignsubmission_file/hw.py": "work-team"},
            WORKSHEET,
            parse_moodle_address,
            "7",
        ),
    ],
    ids=["canvas", "canvas without groups in the export", "moodle"],
)
def test_a_group_reads_nothing_that_is_one_members_own(runner, files, export, parse_address, group):
    assert not get_zip_notices(runner.import_files(files, export))
    private = "- {student: Noa Example, score: 0, reason: Noa copied it.}"
    grades = runner.import_files({"Noa Example.py": "work-noa"}, export, private)
    assert get_work_by_address(runner.read_entries(), parse_address)[group] == "work-team"
    assert not re.search("Noa|Kit", str(runner.read_entries()))
    assert "Noa" in get_zip_notices(grades)
    assert "Kit" not in get_zip_notices(grades)


def test_a_group_of_whom_the_export_lists_only_one(runner):
    export = WORKSHEET.replace("Kit Sample,Team 1", "Kit Sample,Team 2")
    runner.import_files({"Team 1_7_assignsubmission_file/hw.py": "work-team"}, export)
    runner.import_files({"Noa Example.py": "work-noa"}, export)
    assert get_work_by_address(runner.read_entries(), parse_moodle_address) == {"7": "work-team"}


def test_a_groups_entry_is_about_its_upload_even_if_all_have_sent_other_work(runner):
    runner.import_files(DOWNLOAD, CANVAS)
    for name in ("noa", "kit"):
        runner.import_files({f"{name}.py": "work-emailed"})
    assert (
        get_work_by_address(runner.read_entries(), parse_canvas_address)["412", "90817"]
        == "work-team"
    )


def test_an_override_that_a_whole_group_has_is_in_its_feedback(runner):
    runner.import_files(DOWNLOAD, CANVAS)
    common_overrides = "".join(
        f"- {{student: {name}, bonus: 1, reason: Fine plots.}}\n" for name in ("noa", "kit")
    )
    assert not get_zip_notices(runner.import_files(DOWNLOAD, CANVAS, common_overrides))
    assert b"Fine plots." in runner.read_entries()["team1_412_90817_feedback.py"]


def test_emailed_and_late_files_in_later_runs(runner):
    assert "Do it once" in runner.import_files(DOWNLOAD, CANVAS).lms_uploads[-1][1]
    assert "nothing new" in runner.import_files(DOWNLOAD, CANVAS).lms_uploads[-1][1]
    runner.import_files({"uma.py": "work-emailed"})
    assert get_work_by_address(
        runner.read_entries("feedback-changed.zip"), parse_canvas_address
    ) == {("414", "90818"): "work-emailed"}
    assert "Ivo" in get_zip_notices(runner.import_files({"ivo.py": "work-ivo"}))
    grades = runner.import_files({"testerivo_LATE_415_90900_hw.py": "work-late"})
    assert get_work_by_address(
        runner.read_entries("feedback-changed.zip"), parse_canvas_address
    ) == {("415", "90900"): "work-late"}
    assert list(get_work_by_address(runner.read_entries(), parse_canvas_address).values()) == [
        "work-team",
        "work-emailed",
        "work-late",
    ]
    assert "feedback-changed.zip" in grades.lms_uploads[-1][1]
    assert not get_zip_notices(grades)


def test_with_no_gradebook_emailed_work_stays_off_what_may_be_a_groups_upload(runner):
    runner.import_files(DOWNLOAD)
    assert "412" in get_zip_notices(runner.import_files({"412.py": "work-noa"}))
    assert "work-noa" not in str(runner.read_entries())


@pytest.mark.parametrize(("name", "student"), [("hw", None), ("testeruma", "ivo")])
def test_a_file_that_only_has_anothers_name_does_not_go_to_them(runner, name, student):
    runner.import_files(DOWNLOAD, CANVAS)
    runner.import_files({f"{name}_414_99999_hw.py": "work-ivo"}, student=student)
    assert "work-ivo" not in str(runner.read_entries())


def test_the_instructors_own_zip_is_kept(runner, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/feedback.zip").write_bytes(b"mine")
    runner.import_files(DOWNLOAD)
    assert [path.read_bytes() for path in tmp_path.glob("out/feedback-*.zip")] == [b"mine"]


def test_the_command_ends_with_what_to_upload(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.zip").write_bytes(
        build_zip({"Kit Sample_32_assignsubmission_file/hw.py": build_sample_source().encode()})
    )
    (tmp_path / "export.csv").write_text(WORKSHEET)
    assert main(["grade", LAB, "a.zip", "--gradebook", "export.csv", "--out", "out"]) == 0
    first, second = capsys.readouterr().out.splitlines()[-2:]
    assert re.search(r"1\. out.gradebook.csv.*Upload grading worksheet", first)
    assert re.search(r"2\. out.feedback.zip.*multiple feedback files", second)
    with ZipFile(tmp_path / "out/feedback.zip") as archive:
        assert archive.read(*archive.namelist()) == (tmp_path / "out/feedback/32.html").read_bytes()
    assert "feedback.zip" in json.loads((tmp_path / "out/results.json").read_text())["files"]
