import pytest

from grader.lms.files.archives import read_download
from grader.util.archives import build_zip


@pytest.mark.parametrize(
    ("names", "ids"),
    [
        (["team_1_42_90817_lab.py", "team_2_43_90818_lab.py"], ["42", "43"]),
        (["ash_1_1_lab.py", "elm_2_2_lab.py"], ["1", "2"]),
        (["lesson_5_7_lab.py"], None),
    ],
)
def test_short_numbers_are_ids_only_where_nothing_fits_better(tmp_path, names, ids):
    (tmp_path / "a.zip").write_bytes(build_zip(dict.fromkeys(names, b"")))
    download = read_download(tmp_path / "a.zip")
    assert (download and [upload.people[0].id for upload in download.uploads]) == ids
