"""`grader outcomes` has one row for each person, whatever each assignment knew them by."""

import shutil
from contextlib import closing

import pytest

import grader
from grader.cli import main
from grader.errors import GraderError
from grader.services.outputs.outcomes import write_outcomes
from grader.storage.schema.people import UserRow
from tests.services.served_class import ServedClass, read_csv_rows
from tests.term import RIGHT

SECOND_SLUG = "again"


@pytest.fixture
def served(term):
    """Two served assignments, with a submission by student 101 to each."""
    add_second_assignment(term)
    with closing(ServedClass(term)) as served:
        served.add_assignment(SECOND_SLUG)
        served.submit(101, ["double"])
        served.submit(101, slug=SECOND_SLUG)
        yield served


def add_second_assignment(term):
    for top_level in ("exercises", "solutions"):
        shutil.copytree(term.course / top_level / "vectors", term.course / top_level / SECOND_SLUG)


def grade_second_assignment(term, filenames):
    """Grade correct files with `filenames`, and return the results directory."""
    for filename in filenames:
        term.write_file(f"files/{filename}", RIGHT)
    output_directory = term.directory / "second"
    grader.grade(SECOND_SLUG, term.directory / "files", course=term.course, out=output_directory)
    return output_directory


def join_results(term, *paths):
    """Return each student's count of assignments and LO1 percentage, and the notices."""
    _, notices = write_outcomes(paths, term.directory, None)
    rows = read_csv_rows(term.directory / "outcomes.csv")
    return {row["student"]: (row["assignments graded"], row["LO1 %"]) for row in rows}, notices


def join_with_canvas_results(term, filenames):
    term.grade(gradebook=term.write_export())
    add_second_assignment(term)
    return join_results(term, term.out, grade_second_assignment(term, filenames))


@pytest.mark.parametrize(
    ("filenames", "name_match_count"),
    [
        (["alder.py", "S102.py"], 0),
        (["samplealder_101_9001_hw.py", "samplebirch_102_9002_hw.py"], 0),
        ([f"Lab_{login}_attempt_2027-01-02-10-00-00_hw.py" for login in ("alder", "birch")], 0),
        # Moodle's numbers are its own, though 103 is another student's id in Canvas.
        (
            [f"{who}_assignsubmission_file_a.py" for who in ("Alder Sample_103", "Birch Sample_1")],
            2,
        ),
    ],
)
def test_people_are_joined(term, filenames, name_match_count):
    rows, notices = join_with_canvas_results(term, filenames)
    assert rows == {"101": ("2", "75"), "102": ("2", "100"), "103": ("1", "100")}
    assert ["by name alone" in notice for notice in notices] == [True] * name_match_count


def test_namesakes_are_listed_apart(term):
    filenames = [f"Alder Sample_{number}_assignsubmission_file/hw.py" for number in (1, 2)]
    rows, notices = join_with_canvas_results(term, filenames)
    assert len(rows) == 5
    assert ["listed apart" in notice for notice in notices] == [True, True]


def test_results_that_share_nobody_say_how_to_join_them(term):
    term.grade()
    add_second_assignment(term)
    paths = grade_second_assignment(term, ["alder.py", "birch.py", "cedar.py"]), term.out
    _, notices = join_results(term, *paths)
    assert ["--gradebook" in notice for notice in notices] == [True]
    term.grade(gradebook=term.write_export())
    rows, notices = join_results(term, *paths)
    assert notices == []
    assert len(rows) == 3


def test_results_file_alone_gives_the_same_table(term):
    term.write_overrides("{student: 102, score: 3, reason: Late.}")
    term.grade(gradebook=term.write_export())
    write_outcomes([term.out], term.directory, None)
    expected = read_csv_rows(term.directory / "outcomes.csv")
    (term.out / "record.sqlite").unlink()
    write_outcomes([term.out], term.directory, None)
    assert read_csv_rows(term.directory / "outcomes.csv") == expected
    assert not (term.out / "record.sqlite").exists()


def test_served_figures_are_current(served, term):
    directories = [served.data_directory / slug for slug in ("vectors", SECOND_SLUG)]
    served.export_gradebook()
    assert join_results(term, *directories) == ({"101": ("2", "75")}, [])
    served.submit(101)
    assert join_results(term, *directories) == ({"101": ("2", "100")}, [])
    assert join_results(term, directories[1]) == ({"101": ("1", "100")}, [])


def test_served_directory_stands_for_all_its_assignments(served, term, capsys):
    assert main(["outcomes", str(served.data_directory), "--out", str(term.directory)]) == 0
    assert "LO1  mastered by" in capsys.readouterr().out
    assert read_csv_rows(term.directory / "outcomes.csv")[0]["assignments graded"] == "2"


def test_namesakes_in_one_database_stay_apart(served, term):
    served.submit(102, slug=SECOND_SLUG)
    with served.offering.begin_write() as transaction:
        transaction.session.get(UserRow, served.get_user_id(102)).name = "Sample, Alder"
    rows, notices = join_results(term, served.data_directory)
    assert rows == {"101": ("2", "75"), "102": ("1", "100")}
    assert notices == []


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["served", "served/vectors"], "vectors is given 2 times"),
        (["served/unknown"], "holds no assignment's results"),
        (["course"], "results.json cannot be read"),
        (["missing"], "missing cannot be read"),
    ],
)
def test_wrong_paths_are_refused(served, term, names, message):
    with pytest.raises(GraderError, match=message):
        join_results(term, *(term.directory / name for name in names))
