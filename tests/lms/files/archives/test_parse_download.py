"""Whether a path is one student or a class, and whose each file is."""

import re
import shlex

import pytest

from grader.errors import GraderError
from grader.lms.files.archives import parse_download
from grader.model.lms import Lms
from grader.util.archives import build_zip
from tests.support import build_kit, build_sample_source, load_compiled

LOGINS = ("noa", "ivo", "uma")


def build_content(name):
    """Return a file for the path `name`. It defines an exercise, unless it is a helper."""
    code = f"def train(t, y):\n    return {name!r}\n".encode()
    if name.endswith(".zip"):
        return build_zip({"hw.py": code})
    return b"x = 1" if "helper" in name else code


def write_files(path, names):
    """Write a file for each of `names` into the zip or directory `path`, and return `path`."""
    if path.suffix == ".zip":
        path.write_bytes(build_zip({name: build_content(name) for name in names}))
    else:
        for name in names:
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_bytes(build_content(name))
    return path


def list_student_files(path, **options):
    """Return the sorted file names of each upload in `path`, by student id."""
    download = parse_download(path, load_compiled(), **options)
    return {upload.people[0].id: sorted(upload.files) for upload in download.uploads}


@pytest.mark.parametrize(
    "layout",
    [
        "{}/hw.py",
        "{}.py",
        "{}.zip",
        "hw1_{}.ipynb",
        "week 1/{}/src/hw.py",
        "Submitted files/{}/Lab/Version 1/hw.py",
        "hw - {}.py",
        "HW1_{}_hw.py",
    ],
)
@pytest.mark.parametrize("people", [LOGINS, LOGINS[:2], ("1001", "1002"), ("s1", "s2")])
def test_an_unknown_layout_is_refused_with_a_pattern_that_reads_it(tmp_path, layout, people):
    path = write_files(tmp_path / "download.zip", map(layout.format, people))
    with pytest.raises(GraderError, match="several students") as error:
        list_student_files(path)
    pattern = shlex.split(str(error.value).rpartition("--layout")[2])[0]
    assert set(list_student_files(path, layout=pattern)) == set(people)
    assert list(list_student_files(path, one=True)) == ["download"]


@pytest.mark.parametrize(
    ("names", "pattern"),
    [
        ([f"hw ({index}).py" for index in range(8)], "hw {id}"),
        (["submission_1/hw.py", "submission_2/hw.py"], "submission_{id}/"),
        (["a.py", "b.py"], "{id}"),
        (["solution.py", "noa/hw.py", "ivo/hw.py"], "{id}"),
        (["east/noa/hw.py", "east/ivo/hw.py", "west/uma/hw.py"], "*/{id}/"),
    ],
)
def test_other_classes_are_refused(tmp_path, names, pattern):
    with pytest.raises(GraderError, match=re.escape(f"--layout '{pattern}'")):
        list_student_files(write_files(tmp_path / "a.zip", names))


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("lab.zip", ["hw.py", "hw (1).py"]),
        ("Archive.zip", ["hw.ipynb", "hw 2.ipynb"]),
        ("drive-download-20270102T100000Z-001.zip", ["hw.py", "hw(1).py"]),
        ("linalg.zip", ["hw.py", "hw (1).py", "hw (2).py"]),
        ("monday.zip", ["hw/hw.py", "hw-1/hw.py", "hw-2/hw.py"]),
        ("monday.zip", ["hw.zip", "hw (1).zip", "hw (2).zip"]),
    ],
)
def test_numbered_copies_may_be_classmates(tmp_path, name, files):
    path = write_files(tmp_path / name, files)
    with pytest.raises(GraderError, match="several students") as error:
        list_student_files(path)
    pattern = shlex.split(str(error.value).rpartition("--layout")[2])[0]
    assert len(list_student_files(path, layout=pattern)) == len(files)
    assert (
        len(list_student_files(path, has_owner=True))
        == len(list_student_files(path, find_roster_index=create_roster_lookup(path.stem)))
        == 1
    )


def create_roster_lookup(student_id):
    return lambda person: 0 if person.id == student_id else None


def test_a_zip_of_the_whole_kit_is_one_student(tmp_path):
    files = build_kit() | {"fixed_hidden_layer.py": build_sample_source().encode()}
    (tmp_path / "noa.zip").write_bytes(build_zip(files))
    assert list(list_student_files(tmp_path / "noa.zip")) == ["noa"]


@pytest.mark.parametrize("layout", ["all/{}/hw.py", "section a/{0}.py|section b/{0}x.py"])
def test_a_directory_of_classes_is_refused(tmp_path, layout):
    write_files(
        tmp_path, [name for student_id in LOGINS for name in layout.format(student_id).split("|")]
    )
    with pytest.raises(GraderError, match="several students"):
        list_student_files(tmp_path)


def test_a_class_inside_a_zip_inside_a_directory_or_zip_is_refused(tmp_path):
    (tmp_path / "in").mkdir()
    inner = write_files(tmp_path / "in/class.zip", [f"{student_id}.py" for student_id in LOGINS])
    (tmp_path / "outer.zip").write_bytes(build_zip({"class.zip": inner.read_bytes()}))
    for path in (tmp_path / "in", tmp_path / "outer.zip"):
        with pytest.raises(GraderError, match=re.escape("grade class.zip itself")):
            list_student_files(path)


def test_one_directory_with_conflicts_does_not_stop_the_class(tmp_path):
    write_files(tmp_path, ["noa.py", "ivo.py", "late/uma.py", "late/ada.py"])
    (notice,) = parse_download(tmp_path, load_compiled()).notices
    assert notice.startswith("late was read as one student")


@pytest.mark.parametrize(
    "names",
    [
        ["hw.py", "helpers.py", "data/helper_plots.py"],
        ["hw.py", "hw.ipynb", "hw.py.txt"],
        ["alpha/hw.py", "beta/helper.py", "gamma/helper.py"],
    ],
)
def test_a_zip_with_one_answer_to_each_exercise_is_one_student(tmp_path, names):
    assert list(list_student_files(write_files(tmp_path / "noa.zip", names))) == ["noa"]


@pytest.mark.parametrize(
    "names",
    [
        ["hw.py", "Copy of hw.ipynb"],
        ["old/hw.py", "final/hw.py"],
        ["ada.byron.py", "ada.king.py"],
    ],
)
def test_two_answers_to_one_exercise_are_refused_until_the_owner_is_known(tmp_path, names):
    path = write_files(tmp_path / "noa.zip", names)
    with pytest.raises(GraderError, match="--one") as error:
        list_student_files(path)
    for name in names:
        assert name in str(error.value)
    for options in (
        {"one": True},
        {"has_owner": True},
        {"find_roster_index": create_roster_lookup("noa")},
    ):
        assert list(list_student_files(path, **options)) == ["noa"]


def test_a_class_whose_students_each_have_two_answers_needs_a_layout_or_a_gradebook(tmp_path):
    write_files(tmp_path, [f"{login}/{name}" for login in LOGINS for name in ("hw.py", "old.py")])
    with pytest.raises(GraderError, match="--layout folder"):
        list_student_files(tmp_path)
    assert set(list_student_files(tmp_path, layout="folder")) == set(LOGINS)
    download = parse_download(
        tmp_path, load_compiled(), find_roster_index=lambda person: LOGINS.index(person.id)
    )
    assert len(download.uploads) == len(LOGINS)
    assert download.notices == []


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("HW1_{student_id}_poging_2027-01-02-10-00-00_hw.py", LOGINS),
        ("HW1_{student_id}_πρoσπάθεια_2027-01-02-10-00-00_hw.py", LOGINS),
        ("example_{student_id}41{index}_question_7001_8841{index}_hw.py", ("410", "411", "412")),
    ],
)
def test_translated_blackboard_and_canvas_quizzes(tmp_path, name, ids):
    names = [
        name.format(student_id=student_id, index=index) for index, student_id in enumerate(LOGINS)
    ]
    assert list_student_files(write_files(tmp_path / "a.zip", names)) == {
        key: ["hw.py"] for key in ids
    }


def test_named_layouts(tmp_path):
    names = ["all/Noa Example (n1) v2/hw.py", "all/Noa Example (n1) v2/helper.py", "all/list.csv"]
    path = write_files(tmp_path / "a.zip", names)
    download = parse_download(path, load_compiled(), layout="{name} ({id})*/")
    assert [upload.people[0][:2] for upload in download.uploads] == [("n1", "Noa Example")]
    assert sorted(download.uploads[0].files) == ["helper.py", "hw.py"]
    assert "list.csv belongs to no student" in download.notices[0]
    assert list_student_files(
        write_files(tmp_path, ["HW_n2_hw.py"]) / "HW_n2_hw.py", layout="HW_{id}_"
    ) == {"n2": ["hw.py"]}
    assert list(list_student_files(path, layout="folder")) == ["Noa Example (n1) v2", "list"]
    for layout, cause in [
        ("sakai", "needs {id}"),
        ("Moodle", "No file"),
        ("{id}{name}", "between"),
    ]:
        with pytest.raises(GraderError, match=cause):
            list_student_files(path, layout=layout)


@pytest.mark.parametrize(
    ("name", "lms", "student_id"),
    [
        ("samplealder_LATE_101_999_hw.py", Lms.CANVAS, "101"),
        ("samplealder_101_999_hw.zip", Lms.CANVAS, "101"),
        ("sample_alder101_question_7_999_hw.py", Lms.CANVAS, "101"),
        ("Alder Sample_31_assignsubmission_file_hw.py", Lms.MOODLE, "31"),
        ("Alder Sample_31_assignsubmission_file/hw.py", Lms.MOODLE, "31"),
        ("HW_1_alder_attempt_2027-01-02-10-00-00_hw.py", Lms.BLACKBOARD, "alder"),
        ("HW1_a_sample_attempt_2027-01-02-10-00-00_hw.py", Lms.BLACKBOARD, "a_sample"),
        ("71-900 - Alder Sample - Oct 10, 2026 905 AM/hw.py", Lms.BRIGHTSPACE, "71"),
        ("lab_10_2027_alder.py", Lms.DIRECTORY, "lab_10_2027_alder"),
        ("alder_2027_1015_hw.py", Lms.DIRECTORY, "alder_2027_1015_hw"),
        ("alder.py.txt", Lms.DIRECTORY, "alder"),
    ],
)
def test_one_submission_is_identified_by_its_name(tmp_path, name, lms, student_id):
    write_files(tmp_path, [name])
    for path in {tmp_path / name, tmp_path / name.partition("/")[0]}:
        download = parse_download(path, load_compiled())
        assert (download.lms, download.is_single_submission) == (lms, lms is not Lms.DIRECTORY)
        assert [upload.people[0].id for upload in download.uploads] == [student_id]


def test_the_runs_own_files_are_no_students(tmp_path):
    write_files(tmp_path, ["noa.py", "roster.csv", "results/report.html"])
    assert list(
        list_student_files(tmp_path, excluded_paths=[tmp_path / "roster.csv", tmp_path / "results"])
    ) == ["noa"]
