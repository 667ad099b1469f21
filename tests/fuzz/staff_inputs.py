"""Fuzz targets for input from staff and from their LMS."""

import json
import shutil
from zipfile import ZipFile
from zlib import crc32

import grader
from grader.course.loader import Course
from grader.engine.assessor import Assessor
from grader.engine.harness.execution_log import ExecutionLog
from grader.lms.files.archives import Download, Upload, parse_download
from grader.lms.files.gradebooks import read_gradebook
from grader.lms.gradescope import serialize_results
from grader.model.lms import Lms
from grader.model.people import Person
from grader.model.results import FailureCause, create_not_graded_result
from grader.model.submission import Submission
from grader.services.accounts.rosters import read_roster
from grader.services.catalog import AssignmentContent
from grader.services.importing.gradescope_results import read_stored_result
from grader.services.importing.imports import import_results, open_results
from grader.services.run_options import RunOptions
from grader.util.archives import build_zip
from tests.fuzz.student_inputs import parse_file_list
from tests.support import ROOT, build_upload, load_compiled, load_specs

DOWNLOAD_SEEDS = [
    b"samplenoa_LATE_12_345_lab-1.py\nbirch_13_346_lab.ipynb\nbirch_13_text.html",
    b"Noa Sample_12_assignsubmission_file/a.py\nG 1-Ash_13_assignsubmission_onlinetext_/a.html",
    b"12-34 - Noa Sample - Oct 10, 2026 905 AM/a.py\n13-34 - Ash - 10 oct. 2026 21h05 - a.py",
    b"Lab_noa_attempt_2027-01-02-10-00-00_a.py\nLab_noa_attempt_2027-01-02-10-00-00.txt\t"
    b"Name: Noa (noa)|Files:|\tOriginal filename: a.py|\tFilename: Lab_noa_a.py",
    b"class/noa/lab.py\nclass/ash/lab.py\nclass/elm.zip\n__MACOSX/a\nclass/env/pyvenv.cfg",
    b"lab/12_a.py\nlab/13_a.py\nlab/a (2).py\nlab/notes.txt",
    b"#{name}_{id}_\nNoa Sample_12_a.py\nAsh_13_b.py",
    b"#moodle\nall/Noa_12_assignsubmission_file_a.py",
]
METADATA_TEMPLATE = b"""---
submission_1:
  :submitters:
  - &1
    :name: !binary Tm9h
    :sid: '12'
    :email: noa@example.edu
  :created_at: 2027-01-02 10:00:00.000000000 Z
  :results: !ruby/hash:Hash
    score: 1.5
    extra_data: %s
submission_2: {":submitters": [*1], ":history": []}
"""
GRADEBOOK_SEEDS = [
    b"Student,ID,SIS User ID,SIS Login ID,Section,Lab (8)\n    Points Possible,,,,,50\n"
    b'"Sample, Noa",412,="07",noa,A,EX\n"Student, Test",9,,t,A,"1,5"\n',
    b"Identifier;Full name;Status;Grade;Maximum Grade;Last modified (grade);Feedback comments\n"
    b"Participant 3;N;Submitted - 2 days late;;10,00;-;\n",
    b"Last Name,First Name,Username,Lab [Total Pts: 100 Score] |7\nSample,Noa,noa,\n",
    b"OrgDefinedId,Lab Points Grade <Numeric MaxPoints:25>,End-of-Line Indicator\n#007,,#\n",
    "Kennung;Name;E-Mail;Status;Bewertung;Höchste;Änderbar;Am (Abgabe);Am (Note);Text\n"
    "Teilnehmer/in3;N;noa@example.edu;Abgegeben;;10,00;Ja;-;-;\n".encode(),
    b"First name,Last name,Username,ID number,Email address,Assignment: Lab (Real),"
    b"Course total (Real),Last downloaded from this course\nN,S,n,12,n@e.edu,-,-,1799000000\n",
    "Prénom\tNom\tCourriel\tDevoir : Lab (Brut)\tTotal (Brut)\tDate\n"
    "Noa\tS\tn@example.edu\t1,5\t-\t1799000000\n".encode(),
    b"sep=,\nName,Student ID,Email,Group\nNoa Sample,1200.0,noa@example.edu,G 1\n",
]
OVERRIDES_SEED = b"""format: 1
overrides:
  - {student: noa, exercise: train, score: 1.5, attempt: 1, reason: Seen.}
  - {student: everyone, bonus: 2, reason: "A\\nB"}
  - {drop: predict, reason: Unfair.}
  - {student: Ash Sample, use_attempt: 1, reason: Asked.}
  - {student: 7, no_upload: true, score: 3, reason: On paper.}
  - {student: ash, remove: true, reason: Left.}
  - {exercise: q_why_rank_one, accept: b, reason: Both.}
  - {exercise: q_updated_weights, accept: [[1, 2], [3, 4.5]], reason: Both.}
  - student: noa
    comment: |
      Good $x$.
"""


def reset_directory(path):
    """Replace `path` with an empty directory, and return it."""
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir()
    return path


def grade_empty_submission():
    """Return the lab's result for a file that has no answers."""
    return Assessor(load_compiled()).assess(Submission("", "a.py"), ExecutionLog())


def should_record(data):
    """Return True for one `data` in eight, because recording is much slower than parsing.

    The choice ignores digits and repetition, so that a scaled-up input gets the same answer.
    """
    return crc32(bytes(sorted(set(data) - set(b"0123456789")))) % 8 == 0


def record_results(directory, download, results, overrides=b"", gradebook=None):
    """Record `results` for the uploads of `download`, and write the reports under `directory`."""
    output_directory = reset_directory(directory / "out")
    (output_directory / "overrides.yaml").write_bytes(overrides)
    options = RunOptions(out=output_directory, gradebook=gradebook)
    content = AssignmentContent(load_specs(), load_compiled())
    with open_results(output_directory, ROOT) as offering:
        import_results(offering, content, download, "here", options, results)


def record_two_students(directory, **options):
    """Record a result for each of two students under `directory`, with `options`."""
    people = [Person("noa", "Noa Sample"), Person("ash", "Ash Sample")]
    uploads = [Upload([person], build_upload({"a.py": person.id})) for person in people]
    results = [grade_empty_submission() for _ in uploads]
    record_results(directory, Download(Lms.DIRECTORY, uploads, []), results, **options)


def create_download_target(directory):
    """Fuzz the paths in a class archive. A first line that starts with # gives --layout."""
    rows_by_id = {"12": 0, "13": 1}
    path = directory / "a.zip"

    def process_input(data):
        first_line, _, other_lines = data.partition(b"\n")
        has_layout = first_line.startswith(b"#")
        layout = first_line[1:].decode(errors="replace") if has_layout else None
        path.write_bytes(build_zip(parse_file_list(other_lines if has_layout else data)))
        download = parse_download(
            path,
            load_compiled(),
            layout=layout,
            find_roster_index=lambda person: rows_by_id.get(person.id),
        )
        if should_record(data):
            result = create_not_graded_result(load_compiled(), FailureCause.SUBMISSION, "No.")
            record_results(directory, download, [result] * len(download.uploads))

    return process_input, DOWNLOAD_SEEDS


def create_metadata_target(directory):
    """Fuzz the submission_metadata.yml of a Gradescope export."""
    path = directory / "a.zip"

    def process_input(data):
        files = {"submission_metadata.yml": data, "submission_1/a.py": b"x = 1"}
        path.write_bytes(build_zip(files))
        assignment = load_compiled()
        download = parse_download(path, assignment)
        results = [
            read_stored_result(assignment, upload.stored_results) for upload in download.uploads
        ]
        if should_record(data):
            record_results(directory, download, results)

    extra_data = serialize_results(load_compiled(), grade_empty_submission())["extra_data"]
    seeds = [METADATA_TEMPLATE % json.dumps(value).encode() for value in ({}, extra_data)]
    return process_input, seeds


def create_gradebook_target(directory):
    """Fuzz reading, matching and exporting a gradebook file."""
    path = directory / "a.csv"

    def process_input(data):
        path.write_bytes(data)
        gradebook = read_gradebook(path, ["Lab"], None)
        assert gradebook.points is None or gradebook.points > 0
        assert all(gradebook.notices)
        rows = range(len(gradebook.rows))
        gradebook.build_import_file(dict.fromkeys(rows, 0.5), 10, dict.fromkeys(rows, "Good."))
        read_roster(path)
        if should_record(data):
            record_two_students(directory, gradebook=path)

    return process_input, GRADEBOOK_SEEDS


def create_spec_target(directory):
    """Fuzz the specs of an assignment with one exercise.

    An input is a line `assignment/exercise`, assignment.yaml, a line `===` and the exercise spec.
    """
    spec_paths = {}  # in a copy of the exercise's course, by the first line
    seeds = []
    for course in (ROOT, ROOT / "docs/cookbook"):
        course_copy = directory / course.name
        shutil.copytree(course / "solutions", course_copy / "solutions")
        (course_copy / "exercises").mkdir()
        shutil.copy(course / "exercises/course.yaml", course_copy / "exercises")
        for path in course.glob("exercises/*/*.yaml"):
            if path.stem == "assignment":
                continue
            name = f"{path.parent.name}/{path.stem}".encode()
            spec_paths[name] = course_copy / path.relative_to(course)
            is_varied = path.parent.name in ("unit-5-exam", "unit-5-practice")
            settings = b"title: Exam\nhelp: false\nversions: 2" if is_varied else b"title: Lab"
            seeds.append(b"%s\n%s\n===\n%s" % (name, settings, path.read_bytes()))

    def process_input(data):
        name, _, specs = data.partition(b"\n")
        if path := spec_paths.get(name):
            assignment_spec, _, exercise_spec = specs.rpartition(b"\n===\n")
            (reset_directory(path.parent) / "assignment.yaml").write_bytes(assignment_spec)
            path.write_bytes(exercise_spec)
            assert grader.load(path.parent.name, path.parents[2]).max_score >= 0

    return process_input, seeds


def create_overrides_target(directory):
    """Fuzz overrides.yaml. The seeds are a file with every entry, and one with each entry."""
    header, *entries = OVERRIDES_SEED.split(b"  - ")
    seeds = [OVERRIDES_SEED, *(header + b"  - " + entry for entry in entries)]
    return lambda data: record_two_students(directory, overrides=data), seeds


def create_results_target(directory):
    """Fuzz the migration of the results.json that release 0.1.0 wrote."""
    with ZipFile(ROOT / "tests/compatibility/first-release.zip") as archive:
        archive.extractall(directory)
    files = Course(directory / "course").load_assignment("vectors")
    content = AssignmentContent(files, grader.load("vectors", directory / "course"))

    def process_input(data):
        output_directory = reset_directory(directory / "out")
        (output_directory / "results.json").write_bytes(data)
        download = Download(Lms.DIRECTORY, [], [])
        options = RunOptions(out=output_directory)
        with open_results(output_directory, directory / "course") as offering:
            import_results(offering, content, download, "here", options, [])

    return process_input, [(directory / "results/results.json").read_bytes()]
