"""An exam with versions and manually graded exercises, on each LMS platform."""

import json
import runpy
import subprocess
import sys
import zipfile

import grader
from grader.cli import main
from grader.lms.canvas import session
from grader.services.importing.gradescope_results import read_stored_result
from tests.exams.support import (
    EXAM,
    FREE_TEXT_ID,
    MANUAL_IDS,
    build_correct_source,
    build_unversioned_source,
    get_exercise_result,
    get_version,
)
from tests.lms.fake_canvas import TOKEN, FakeCanvas
from tests.support import ROOT, load_compiled


def run_bundle(bundle_directory, submission_directory_name, source):
    """Grade `source` with the autograder in `bundle_directory`, and return its results.json."""
    submission_directory = bundle_directory.parent / submission_directory_name
    submission_directory.mkdir(exist_ok=True)
    (submission_directory / "exam.py").write_text(source, "utf-8")
    subprocess.run([sys.executable, "-I", bundle_directory / "run.py"], check=True)
    return json.loads((bundle_directory.parent / "results/results.json").read_bytes())


def test_gradescope_scores_only_automatic_exercises(tmp_path, capsys):
    main(["export", "gradescope", EXAM, "--course", str(ROOT), "--out", str(tmp_path / "b.zip")])
    assert "autograder 22 points" in capsys.readouterr().out
    zipfile.ZipFile(tmp_path / "b.zip").extractall(tmp_path / "source")
    free_text = r"$\theta$ is fixed."
    source = build_correct_source("G", **{FREE_TEXT_ID: free_text})
    output = run_bundle(tmp_path / "source", "submission", source)
    assert output["score"] == 22
    assert sum(test.get("max_score", 0) for test in output["tests"]) == 22
    assert output["tests"][-2]["output"].endswith(free_text)
    result = read_stored_result(load_compiled(EXAM), output)
    assert result.version == "G"
    assert get_exercise_result(result, FREE_TEXT_ID).score is None
    assert not result.failure_cause


def test_prairielearn_allocates_a_version_and_rejects_others(tmp_path):
    grader.export("prairielearn", EXAM, tmp_path, course=ROOT, mark_questions=True)
    data = {"params": {}}
    runpy.run_path(tmp_path / "server.py")["generate"](data)
    label = data["params"]["version"]
    (tmp_path / "data").mkdir()
    (tmp_path / "data/data.json").write_text(json.dumps(data))
    page = (tmp_path / "question.html").read_text("utf-8")
    start_tag = "{{#params.is_" + label + "}}"
    end_tag = "{{/params.is_" + label + "}}"
    section = page.partition(start_tag)[2].partition(end_tag)[0]
    assert f"{EXAM}-{get_version(label).version_id}.zip" in section
    assert section.count("<pl-file-download") == 1

    source = build_unversioned_source(label, q_eigenvalues=None)
    output = run_bundle(tmp_path / "tests", "student", source)
    assert output["score"] == 20 / 22
    assert sum(test["max_points"] for test in output["tests"]) == 22

    other_label = "B" if label == "A" else "A"
    output = run_bundle(tmp_path / "tests", "student", build_correct_source(other_label))
    assert not output["gradable"]
    assert f"yours is {label}" in output["format_errors"][0]


def test_canvas_gets_no_grade_until_the_total_is_complete(monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("CANVAS_TOKEN", TOKEN)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setattr(session, "RETRY_DELAYS_SECONDS", (0, 0, 0))
    with FakeCanvas() as canvas:
        command = ["canvas", EXAM, "--course", str(ROOT), "--url", canvas.url, "--course-id", "1"]
        command += ["--assignment-id", "2", "--post", "--out", str(tmp_path / "results")]
        canvas.submit(1, build_correct_source("D"))
        canvas.submit(2, build_correct_source("E"))
        assert main(command) == 0
        assert capsys.readouterr().out.count("no grade until a person") == 2
        overrides = "".join(
            f"- {{student: 1, exercise: {exercise_id}, score: 1, reason: So.}}\n"
            for exercise_id in MANUAL_IDS
        )
        (tmp_path / "results/overrides.yaml").write_text(f"overrides:\n{overrides}")
        assert main([*command, "--final"]) == 1
        output = capsys.readouterr().out
        assert "posted: 41.67 of 50" in output
        assert "1 posted, 1 needs your decision" in output
