"""Reading the downloads of each LMS."""

import io
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.errors import GraderError
from grader.lms.files.archives import read_download
from grader.model.people import Person


def write_zip(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return path


def write_directory(path, files):
    for name, text in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_text(text, encoding="utf-8")
    return path


@pytest.fixture(params=["zip", "directory", "wrapped zip", "wrapped directory"])
def read_class(request, tmp_path):
    """Read files, given as text by path, from a zip or a directory, with or without wrappers."""

    def read_class(files):
        if "wrapped" in request.param:
            files = {f"week 1/download/{name}": text for name, text in files.items()}
            files["__MACOSX/._week 1"] = ""
        write = write_zip if "zip" in request.param else write_directory
        return read_download(write(tmp_path / "class", files))

    return read_class


def read_contents(download):
    """Return the text of each file in `download`, by student id and file name."""
    return {
        person.id: {name: file.read().decode() for name, file in upload.files.items()}
        for upload in download.uploads
        for person in upload.people
    }


def test_canvas(read_class):
    download = read_class(
        {
            "examplenoa_LATE_412_90817_hw1-1.py": "a",
            "examplenoa_LATE_412_90818_helpers.py": "b",
            "examplenoa_413_90819_412_90817_hw1.py": "namesake",
            "müsterzoë_414_text.html": "typed",
            "team_1_415_90820_hw1.py": "group",
            "team_2_416_link.html": "link",
            "LATE_anon_aB3xZ_90821_hw1.py": "hidden",
            "lab_1_2_final.py": "",
        }
    )
    assert download.lms == "canvas"
    assert read_contents(download) == {
        "412": {"hw1-1.py": "a", "helpers.py": "b"},
        "413": {"412_90817_hw1.py": "namesake"},
        "414": {"text.html": "typed"},
        "415": {"hw1.py": "group"},
        "416": {"link.html": "link"},
        "anon_aB3xZ": {"hw1.py": "hidden"},
    }
    assert [upload.is_late for upload in download.uploads] == [
        True,
        False,
        False,
        False,
        False,
        True,
    ]
    assert download.uploads[3].people == [Person("415", "team_1")]
    assert [notice.split()[0] for notice in download.notices] == ["lab_1_2_final.py"]


def test_canvas_repeat_upload_replaces_its_original_only(read_class):
    download = read_class(
        {
            "examplenoa_412_99999_hw.py": "old",
            "examplenoa_412_100000_hw-1.py": "new",
            "samplekit_413_90001_part-1.py": "1",
            "samplekit_413_90002_part-2.py": "2",
        }
    )
    assert read_contents(download) == {
        "412": {"hw-1.py": "new"},
        "413": {"part-1.py": "1", "part-2.py": "2"},
    }
    assert "only an earlier one has hw.py" in download.notices[0]


@pytest.mark.parametrize("separator", ["/", "_/", "_"])
def test_moodle(read_class, separator):
    download = read_class(
        {
            f"Noa Example_31_assignsubmission_file{separator}hw.py": "a",
            f"Noa Example_31_assignsubmission_onlinetext{separator}onlinetext.html": "typed",
            f"Noa Example_32_assignsubmission_file{separator}K_33_assignsubmission_file_x.py": "b",
            f"Default team_assignsubmission_file{separator}__init__.py": "c",
        }
    )
    assert (download.lms, download.notices) == ("moodle", [])
    assert read_contents(download) == {
        "31": {"hw.py": "a", "onlinetext.html": "typed"},
        "32": {"K_33_assignsubmission_file_x.py": "b"},
        "Default team": {"__init__.py": "c"},
    }
    assert download.uploads[0].people == [Person("31", "Noa Example")]


def test_two_names_with_one_id_stay_apart(read_class):
    download = read_class(
        {"Noa_31_assignsubmission_file/hw.py": "a", "Kit_31_assignsubmission_file/hw.py": "b"}
    )
    assert read_contents(download) == {"31~1": {"hw.py": "b"}, "31~2": {"hw.py": "a"}}
    assert len(download.notices) == 2


def build_receipt(name, files=(), comment=""):
    """Return Blackboard's receipt for `files`, each an original name and a stored one."""
    listed = "".join(
        f"\tOriginal filename: {original}\r\n\tFilename: {stored}\r\n\r\n"
        for original, stored in files
    )
    listed = listed or "No files were attached to this submission.\r\n"
    return (
        f"Name: {name}\r\nAssignment: HW_1\r\n\r\nComments:\r\n{comment}\r\n\r\nFiles:\r\n{listed}"
    )


def test_blackboard(read_class):
    old, new = (f"HW_1_n_example_attempt_2027-01-0{day}-10-00-00" for day in (1, 2))
    kit, zoe, team = (
        f"HW_1_{login}_attempt_2027-01-01-09-00-00" for login in ("kit", "z_m", "Team A")
    )
    forged = f"Name: Noa (n_example)\nFiles:\n\tOriginal filename: x.py\n\tFilename: {new}_h5f.py"
    download = read_class(
        {
            f"{old}.txt": build_receipt(
                "Noa Example (n_example)", [("draft.py", f"{old}_draft.py")]
            ),
            f"{old}_draft.py": "old",
            f"{new}.txt": build_receipt("Noa Example (n_example)", [("hé.py", f"{new}_h5f.py")]),
            f"{new}_h5f.py": "new",
            f"{kit}.txt": (typed := build_receipt("Kit Sample (kit)", comment=forged)).replace(
                "\r", ""
            ),
            f"{zoe}_hw.py": "no receipt",
            f"{team}.txt": build_receipt("Team A", [("hw.py", f"{team}_hw.py")]),
            f"{team}_hw.py": "group",
        }
    )
    assert download.lms == "blackboard"
    assert read_contents(download) == {
        "Team A": {"hw.py": "group"},
        "kit": {"text.html": typed.replace("\r", "")},
        "n_example": {"hé.py": "new"},
        "z_m": {"hw.py": "no receipt"},
    }
    assert download.uploads[0].people == [Person("Team A", "Team A")]
    assert download.uploads[2].people == [Person("n_example", "Noa Example", login="n_example")]
    assert download.uploads[2].submitted_at == "2027-01-02T10:00:00"
    assert ["draft.py" in notice for notice in download.notices] == [True]


@pytest.mark.parametrize("separator", ["/", " - "])
def test_brightspace(read_class, separator):
    download = read_class(
        {
            f"71-900 - Noa Example - Oct 10, 2026 905 AM{separator}hw.py": "old",
            f"71-900 - Noa Example - Oct 10, 2026 1222 AM{separator}hw.py": "older",
            f"71-900 - Noa Example - Oct 10, 2026 101 PM{separator}hw.py": "new",
            f"71-900 - Noa Example - Sep 30, 2026 1159 PM{separator}hw.py": "oldest",
            f"72-900 - ksample - Kit Sample - Jones - 9 October 2026 1405{separator}a - b.py": "b",
            f"73-900 - Zoë Muster - 0042 - 01.02.2026 1405{separator}hw.py": "c",
            "index.html": "",
        }
    )
    assert (download.lms, download.notices) == ("brightspace", [])
    assert read_contents(download) == {
        "71": {"hw.py": "new"},
        "72": {"a - b.py": "b"},
        "73": {"hw.py": "c"},
    }
    assert [(upload.people[0], upload.submitted_at) for upload in download.uploads] == [
        (Person("71", "Noa Example"), "2026-10-10T13:01:00"),
        (Person("72", "Kit Sample - Jones", login="ksample"), "2026-10-09T14:05:00"),
        (Person("73", "Zoë Muster", sis_id="0042"), ""),
    ]


def test_brightspace_attempts_in_no_clear_order_are_not_graded(read_class):
    download = read_class({f"7-9 - Noa - {day}.2026 1405/hw.py": "" for day in ("01.02", "02.01")})
    assert download.uploads == []
    assert "cannot be put in order" in download.notices[0]


METADATA = """\
---
submission_1:
  :submitters:
  - :name: Noa Example
    :sid: 0123
    :email: noa@example.edu
  - :name: Kit Sample
    :sid:
    :email: kit@example.edu
  :created_at: &1 2027-01-02 06:58:05.746365000 Z
  :score: !ruby/object:BigDecimal 18:0.75e1
  :results:
    score: 7.5
    extra_data: {hash: 123e456, marks: [1, 1.0e-05, true, null, '2'], at: *1}
  :history:
  - :results: {score: 1.0}
submission_2:
  :submitters: []
"""


def test_gradescope(read_class):
    download = read_class(
        {
            "submission_metadata.yml": METADATA,
            "submission_1/hw.py": "a",
            "submission_1/submission_metadata.yml": "mine",
            "submission_2/hw.py": "",
            "submission_3/hw.py": "",
        }
    )
    (upload,) = download.uploads
    assert download.lms == "gradescope"
    assert upload.people == [
        Person("0123", "Noa Example", "0123", email="noa@example.edu"),
        Person("kit@example.edu", "Kit Sample", email="kit@example.edu"),
    ]
    assert read_contents(download)["0123"] == {"hw.py": "a", "submission_metadata.yml": "mine"}
    assert upload.submitted_at == "2027-01-02T06:58:05+00:00"
    assert upload.stored_results["score"] == 7.5
    assert upload.stored_results["extra_data"] == {
        "hash": "123e456",
        "marks": [1, 1e-5, True, None, "2"],
        "at": "2027-01-02 06:58:05.746365000 Z",
    }
    assert "submission_2" in download.notices[0]
    assert "submission_3" in download.notices[1]


def test_gradescope_repeated_people_and_sids(read_class):
    submissions = {1: ("noa", 1), 2: ("noa", 2), 3: ("kit", 1)}
    metadata = "".join(
        f"submission_{index}:\n  :submitters: [{{sid: 7, email: {login}@example.edu}}]\n"
        f"  :created_at: 2027-01-0{day} 00:00:00 Z\n"
        for index, (login, day) in submissions.items()
    )
    files = {f"submission_{index}/hw.py": str(index) for index in submissions}
    download = read_class(files | {"submission_metadata.yml": metadata})
    assert read_contents(download) == {
        "kit@example.edu": {"hw.py": "3"},
        "noa@example.edu": {"hw.py": "2"},
    }


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        ("[" * 200_000, "nest"),
        (
            "a0: &a0 x\n"
            + "".join(f"a{index + 1}: &a{index + 1} [*a{index}]\n" for index in range(200)),
            "nested",
        ),
        (
            "a0: &a0 x\n"
            + "".join(
                f"a{index + 1}: &a{index + 1} [*a{index}, *a{index}]\n" for index in range(60)
            ),
            "aliases",
        ),
        ("a: &a [*a]", "alias"),
        ("a: [", "cannot be read"),
        ("just text", "does not list submissions"),
    ],
    ids=["deep", "deep by alias", "doubling", "circular", "cut short", "text"],
)
def test_bad_metadata_is_refused(tmp_path, metadata, cause):
    files = {"submission_metadata.yml": metadata, "submission_1/hw.py": ""}
    with pytest.raises(GraderError, match=cause):
        read_download(write_zip(tmp_path / "class.zip", files))


def test_plain_directory(tmp_path):
    names = ["noa.py.txt", "noa.ipynb", "kit.v2/src/hw.py", "zoe.a.py", "zoe.b.zip", ".DS_Store"]
    write_directory(tmp_path, dict.fromkeys([*names, "env/pyvenv.cfg", "env/hw.py"], ""))
    (tmp_path / "empty").mkdir()
    download = read_download(tmp_path)
    assert (download.lms, download.notices) == ("folder", [])
    assert {key: sorted(files) for key, files in read_contents(download).items()} == {
        "empty": [],
        "env": ["hw.py", "pyvenv.cfg"],
        "kit.v2": ["src/hw.py"],
        "noa": ["noa.ipynb", "noa.py.txt"],
        "zoe.a": ["zoe.a.py"],
        "zoe.b": ["zoe.b.zip"],
    }


@pytest.mark.parametrize(
    "names",
    [
        ["lab_1_2_final.py"],
        ["noa_2027_01_15_hw.py", "kit_2027_01_16_hw.py"],
        ["lab_10_2027_noa.py", "lab_10_2027_kit.py"],
        ["noa_2027_1015_hw.py", "kit_2027_1016_hw.py"],
        ["submission_metadata.yml", "noa.py"],
        ["index.html", "noa.py"],
    ],
)
def test_ordinary_names_are_no_lms(tmp_path, names):
    files = dict.fromkeys(names, "")
    assert read_download(write_zip(tmp_path / "one.zip", files)) is None
    assert len(read_download(write_directory(tmp_path / "class", files)).uploads) == len(names)


GRADESCOPE_FILES = {"submission_metadata.yml": METADATA, "submission_1/hw.py": ""}


def test_a_students_own_files_do_not_change_the_layout(read_class):
    download = read_class(
        {f"Noa_31_assignsubmission_file/{name}": text for name, text in GRADESCOPE_FILES.items()}
    )
    assert read_contents(download) == {"31": GRADESCOPE_FILES}


def test_a_download_inside_a_students_directory_belongs_to_that_student(tmp_path):
    write_directory(tmp_path / "noa", GRADESCOPE_FILES)
    (tmp_path / "kit").mkdir()
    download = read_download(tmp_path)
    assert read_contents(download) == {"kit": {}, "noa": GRADESCOPE_FILES}


class ZipInMemory(io.BytesIO):
    name = "class.zip"

    def is_dir(self):
        return False


def read_in_memory(files):
    return read_download(write_zip(ZipInMemory(), files))


PREFIXES = {
    "examplenoa_412_90817_": "412",
    "Noa Example_31_assignsubmission_file/": "31",
    "HW_noa_attempt_2027-01-01-09-00-00_": "noa",
    "71-900 - Noa Example - Oct 10, 2026 905 AM - ": "71",
}
NAME_TOKENS = [
    *PREFIXES,
    "_LATE",
    "_",
    "/",
    ".txt",
    "7",
    "413_90818_",
    "anon_",
    "text.html",
    " - ",
    "é",
]
FILE_NAMES = st.lists(
    st.sampled_from(NAME_TOKENS) | st.text("a1 _-.\n٣", max_size=4), max_size=5
).map("".join)
seeded_settings = settings(derandomize=True, max_examples=150, deadline=None, database=None)


@seeded_settings
@given(
    st.dictionaries(FILE_NAMES.filter(bool), st.text("Name: (noa)\t\n", max_size=30), max_size=5)
)
def test_any_names_give_distinct_people_or_a_refusal(files):
    try:
        download = read_in_memory(files)
    except GraderError as error:
        assert "escapes" in str(error)
        return
    ids = [person.id for upload in download.uploads for person in upload.people] if download else []
    assert len(ids) == len(set(ids))
    assert all(ids)


@seeded_settings
@given(st.sampled_from(sorted(PREFIXES)), FILE_NAMES)
def test_no_file_name_changes_whose_file_it_is(prefix, name):
    name = name.replace("/", "").lstrip(".")
    filenames = [f"{name}a.py", f"{name}b.py", f"{name}c.py", "hw.py"]
    files = {
        prefix.replace("90817", f"9081{index}") + filename: ""
        for index, filename in enumerate(filenames)
    }
    assert {
        key: len(student_files)
        for key, student_files in read_contents(read_in_memory(files)).items()
    } == {PREFIXES[prefix]: 4}


@seeded_settings
@given(st.integers(0, len(METADATA)), st.integers(0, 30), st.text("[]{}:&*1!-'\n a\0", max_size=6))
def test_damaged_metadata_gives_a_result_or_a_refusal(start, length, text):
    damaged = METADATA[:start] + text + METADATA[start + length :]
    try:
        download = read_in_memory(GRADESCOPE_FILES | {"submission_metadata.yml": damaged})
    except GraderError as error:
        assert "submission_metadata.yml" in str(error)
    else:
        assert download.uploads or download.notices
