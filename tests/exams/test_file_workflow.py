"""The bundled exam for a fictional class, from release to gradebook, through files."""

import csv
import json
import re
import zipfile
from collections import Counter
from contextlib import closing
from functools import partial

import pytest

import grader
from grader import api
from grader.cli import main
from grader.errors import GraderError
from grader.model.grades import NoticeTopic
from grader.model.manual_grades import ManualGrade
from grader.services.accounts.version_list import build_version_list
from grader.services.edits import Edit
from grader.services.manual.manual_answers import list_answers
from grader.services.manual.manual_grading import save_manual_grade
from grader.services.manual.rubrics import load_rubric, update_rubric
from grader.services.offering import Offering
from grader.services.run_options import RunOptions
from tests.exams.support import (
    EXAM,
    FREE_TEXT_ID,
    REVIEW_ID,
    VARYING_FREE_TEXT_ID,
    build_correct_source,
    build_unversioned_source,
    fill_notebook,
    fill_script,
    get_exercise_result,
    get_version,
    replace_version_id,
)
from tests.support import ROOT, load_compiled, replace_in_file

STUDENT_NAMES = ["Alder", "Birch", "Cedar", "Elm", "Fir", "Hazel", "Larch", "Maple", "Oak"]
FIRST_STUDENT_ID = 101
GRADE_COLUMN = "Unit 5 exam (7)"
GOOD_ANSWER = (
    r"The predictions are $Ac$, and $\nabla\|Ac - y\|^2 = 0$ is linear. <script>alert(1)</script>"
)


def read_csv_rows(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def write_roster(path, names):
    """Write a Canvas gradebook export of the students `names` to `path`, and return `path`."""
    lines = [
        f"Student,ID,SIS User ID,SIS Login ID,Section,{GRADE_COLUMN}\n",
        "    Points Possible,,,,,60\n",
    ]
    for student_id, name in enumerate(names, FIRST_STUDENT_ID):
        lines.append(f'"Sample, {name}",{student_id},S{student_id},{name.lower()},1,\n')
    path.write_text("".join(lines))
    return path


def write_submission(directory, student_id, label, kit_path):
    """Write into `directory` the answer of `student_id` to version `label`, from its kit."""
    with zipfile.ZipFile(kit_path) as kit:
        script = kit.read(f"{EXAM}/unit_5_exam.py").decode()
        notebook = kit.read(f"{EXAM}/unit_5_exam.ipynb").decode()
    code = build_unversioned_source(label)
    extension = "py"
    if student_id == 102:  # a notebook, and other whitespace in the free text
        extension = "ipynb"
        content = fill_notebook(notebook, code, GOOD_ANSWER.replace(" and ", "\n and "))
    elif student_id == 103:  # wrong code and wrong free text
        code = build_unversioned_source(label, update_output_layer="uphill")
        content = fill_script(script, code, "It is linear in t.")
    elif student_id == 105:  # no version line
        content = code
    elif student_id == 106:  # no answers
        content = script
    else:
        content = fill_script(script, code, GOOD_ANSWER)
    name = STUDENT_NAMES[student_id - FIRST_STUDENT_ID].lower()
    path = directory / f"sample{name}_{student_id}_9{student_id}_exam.{extension}"
    path.write_text(content, "utf-8")


def read_gradebook_scores(output_directory):
    rows = read_csv_rows(output_directory / "gradebook.csv")
    return {int(row["ID"]): float(row[GRADE_COLUMN]) for row in rows if row["ID"]}


def grade_manual_exercises(output_directory):
    """Check how the answers in `output_directory` are grouped, and grade each group."""
    with closing(Offering(output_directory)) as offering, offering.begin_write() as transaction:
        exam = transaction.get_assignment(EXAM)
        answers = list_answers(transaction, exam, FREE_TEXT_ID)
        poor, good = sorted(answers, key=lambda answer: answer.student_count)
        assert (poor.student_count, good.student_count) == (1, 6)
        assert good.text.split() == GOOD_ANSWER.split()
        assert list_answers(transaction, exam, VARYING_FREE_TEXT_ID) == []
        save = partial(save_manual_grade, transaction, exam)
        save(good.key, ManualGrade(FREE_TEXT_ID, ("linear", "objective")))
        save(poor.key, ManualGrade(FREE_TEXT_ID, ("confused",), remark="Plot it."))
        for answer in list_answers(transaction, exam, REVIEW_ID):
            save(answer.key, ManualGrade(REVIEW_ID, ("reuse",)))
        values = load_rubric(transaction, exam, FREE_TEXT_ID).field_values
        new_values = {"points.linear": 2, "text.linear": "Linear in c."}
        edits = {name: Edit(values[name], value) for name, value in new_values.items()}
        update_rubric(transaction, exam, FREE_TEXT_ID, edits)


def test_from_release_to_gradebook(tmp_path):
    kits = tmp_path / "kits"
    submissions = tmp_path / "submissions"
    output_directory = tmp_path / "results"
    roster = write_roster(tmp_path / "export.csv", STUDENT_NAMES)
    command = ["release", EXAM, "--course", str(ROOT), "--out", str(kits), "--roster", str(roster)]
    assert main(command) == 0
    rows = read_csv_rows(kits / "versions.csv")
    allocated = {int(row["ID"]): row["version"] for row in rows}
    assert sorted(Counter(allocated.values()).values()) == [1] * 7 + [2]

    submitted = allocated | {104: "B" if allocated[104] == "A" else "A"}
    submissions.mkdir()
    for row in rows:
        student_id = int(row["ID"])
        label = submitted[student_id]
        kit_path = kits / row["kit"].replace(f"-{row['version']}.", f"-{label}.")
        write_submission(submissions, student_id, label, kit_path)
    options = RunOptions(ROOT, output_directory, roster)
    run = api.grade_submissions(EXAM, submissions, options._replace(versions=kits / "versions.csv"))
    assert read_gradebook_scores(output_directory) == {106: 0}, "only a blank exam has a total yet"
    assert {int(grade.person.id): grade.result.version for grade in run.grades} == submitted
    scores = [grade.provisional_score for grade in run.grades]
    assert scores == [22, 22, 20.5, 22, 22, 0, 22, 22, 22]
    statuses = Counter(row["status"] for row in read_csv_rows(output_directory / "grades.csv"))
    assert statuses == {"incomplete": 8, "graded": 1}
    mismatch_notice, unstated_notice = run.notices_by_topic[NoticeTopic.VERSION.value]
    expected_text = f"(104) was given version {allocated[104]}, but handed in {submitted[104]}"
    assert expected_text in mismatch_notice
    assert "(105)" in unstated_notice
    assert "does not say" in unstated_notice

    grade_manual_exercises(output_directory)
    (output_directory / "overrides.yaml").write_text(
        f"overrides:\n- {{student: 105, exercise: {FREE_TEXT_ID}, score: 1, reason: On paper.}}\n"
    )
    api.grade_submissions(EXAM, submissions, options)
    expected_scores = dict.fromkeys(allocated, 51) | {103: 42, 105: 47, 106: 0}
    assert read_gradebook_scores(output_directory) == expected_scores
    page = (output_directory / "feedback/101.html").read_text("utf-8")
    assert "Linear in c." in page
    assert "<script>alert" not in page
    assert "Plot it." in (output_directory / "feedback/103.html").read_text("utf-8")

    # Changed code keeps the manual grade of unchanged text. Changed text needs a new one.
    with next(submissions.glob("*_101_*")).open("a", encoding="utf-8") as stream:
        stream.write("q_eigenvalues = [0, 0]\n")
    replace_in_file(next(submissions.glob("*_107_*")), "= 0$ is linear", "= 0$ is not linear")
    api.grade_submissions(EXAM, submissions, options)
    gradebook_scores = read_gradebook_scores(output_directory)
    assert gradebook_scores[101] == 47
    assert 107 not in gradebook_scores


def test_extended_roster_keeps_existing_allocations(tmp_path):
    assignment = load_compiled(EXAM)
    versions_path = tmp_path / "versions.csv"
    roster = write_roster(tmp_path / "a.csv", STUDENT_NAMES[:5])
    versions_path.write_bytes(build_version_list(assignment, roster, versions_path))
    original_rows = read_csv_rows(versions_path)
    roster = write_roster(tmp_path / "b.csv", STUDENT_NAMES[:8])
    versions_path.write_bytes(build_version_list(assignment, roster, versions_path))
    rows = read_csv_rows(versions_path)
    assert rows[:5] == original_rows
    assert sorted(row["version"] for row in rows) == list("ABCDEFGH")
    versions_path.write_text("ID,Name,version\n101,Alder Sample,Z\n")
    with pytest.raises(GraderError, match=r"Alder Sample.*`Z` is not a version"):
        build_version_list(assignment, roster, versions_path)


def test_overrides_apply_across_versions(tmp_path):
    submissions = tmp_path / "submissions"
    output_directory = tmp_path / "results"
    submissions.mkdir()
    output_directory.mkdir()
    for label in "ABC":
        parameters = get_version(label).questions["q_critical_point"].key.version_parameters
        swapped_point = [parameters["y"], parameters["x"]]
        source = build_correct_source(label, q_best_residual="c", q_critical_point=swapped_point)
        (submissions / f"{label}.py").write_text(source, "utf-8")

    def grade_with_overrides(*entries):
        overrides = "".join(f"- {{{entry}, reason: So.}}\n" for entry in entries)
        (output_directory / "overrides.yaml").write_text(f"overrides:\n{overrides}")
        return api.grade_submissions(EXAM, submissions, RunOptions(ROOT, output_directory)).grades

    grades = grade_with_overrides(
        "exercise: q_best_residual, accept: c",
        "exercise: q_critical_point, accept: [<<y>>, <<x>>]",
        "drop: q_slope_towards",
        "drop: fit_output_layer",
        f"drop: {FREE_TEXT_ID}",
        f"drop: {VARYING_FREE_TEXT_ID}",
    )
    letters = {get_exercise_result(grade.result, "q_best_residual").answer for grade in grades}
    assert len(letters) > 1
    for grade in grades:
        original = get_exercise_result(grade.before_overrides.result, "q_best_residual")
        assert original.mistake == "chose-c"
        assert grade.score == grade.totals.max_score
    assert {grade.score for grade in grades} == {18, 16}
    with pytest.raises(GraderError, match="differs between versions"):
        grade_with_overrides("exercise: q_critical_point, accept: [1, 2]")


def test_as_version_overrides_the_stated_version(tmp_path):
    path = tmp_path / "ash.py"
    path.write_text(replace_version_id(build_correct_source("C"), "C", "D"), "utf-8")
    grade_file = partial(grader.grade, EXAM, path, course=ROOT, out=tmp_path / "results")
    assert any("are right in version C" in notice for notice in grade_file()["notices"])
    for label in ("c", None):  # the selected version persists in the second run
        (result,) = grade_file(as_version=label)["results"]
        assert result["version"] == "C"
        assert result["exercises"][0]["score"] == 4
    document = json.loads((tmp_path / "results/results.json").read_text())
    assert document["results"][0]["status"] == "incomplete"


def test_changed_version_parameters_are_rejected(tmp_path):
    course = tmp_path / "course"
    kits = tmp_path / "kits"
    output_directory = tmp_path / "results"
    main(["init", str(course)])
    course_spec = next(course.rglob("course.yaml"))

    def set_seed(seed):
        text = re.sub(r"(?m)^seed: .*", f"seed: {seed}", course_spec.read_text("utf-8"))
        course_spec.write_text(text, "utf-8")

    set_seed(6)
    roster = write_roster(tmp_path / "export.csv", STUDENT_NAMES[:1])
    grader.release(EXAM, kits, course=course, roster=roster)
    path = tmp_path / "101.py"
    path.write_text(build_unversioned_source("A"), "utf-8")
    grade_file = partial(grader.grade, EXAM, path, course=course)
    grade_file(out=output_directory, as_version="A")
    original_results = (output_directory / "results.json").read_bytes()
    set_seed(7)
    with pytest.raises(GraderError, match=r"(?s)other numbers .* version A.* new results"):
        grade_file(out=output_directory)
    with pytest.raises(GraderError, match=r"other numbers than .*versions\.csv"):
        grade_file(out=tmp_path / "new", versions=kits / "versions.csv")
    with pytest.raises(GraderError, match="delete that list"):
        grader.release(EXAM, kits, course=course, roster=roster)
    assert (output_directory / "results.json").read_bytes() == original_results
