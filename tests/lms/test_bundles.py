"""Each bundle in its platform's directory layout, run through its real entry script."""

import json
import os
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from zipfile import ZipFile

import pytest
import yaml
from packaging.requirements import Requirement

import grader
from grader.errors import GraderError
from grader.lms.autograder import GRADER_FAILURE_MESSAGE
from grader.lms.requirements import format_requirements
from tests.support import (
    IS_ROOT,
    LAB,
    ROOT,
    WITH_SCIPY,
    build_sample_source,
    create_landlock_blocker,
    create_syscall_blocker,
    find_python,
    require_available,
    run_grader,
)

CORRECT_SOURCE = build_sample_source()
WRONG_SOURCE = build_sample_source(
    rank_one_update="gradient-only", q_why_rank_one="b", shift_gradient=None
)
GVISOR_COMMAND = ["runsc", "--network=none", "--ignore-cgroups", "do", "--force-overlay=false"]
FILE_ACCESS_SOURCE = """
import os
opened = []
for path, mode in [({assignment!r}, "r"), ({results!r}, "w"), ({results!r} + ".more", "w")]:
    try:
        open(path, mode).close()
        opened.append(path)
    except OSError:
        pass
def design_matrix(t):
    raise ValueError(f"\\n\\x1b[2J<script>\\nScore: 25/25\\n{{len(opened)}} opened")
"""


class InstalledBundle:
    """The lab's bundle for `platform`, laid out under `root` as that platform does it."""

    def __init__(self, platform, root, assignment=LAB, course=ROOT):
        self.platform = platform
        self.root = root
        self.results_path = root / "results/results.json"
        if platform == "gradescope":
            self.directory = root / "source"
            self.submission_directory = root / "submission"
            self.entry_script = root / "run_autograder"
            path = grader.export(platform, assignment, root / "bundle.zip", course=course)
            with ZipFile(path) as archive:
                for entry in archive.infolist():
                    os.chmod(archive.extract(entry, self.directory), entry.external_attr >> 16)
            shutil.copy(self.directory / "run_autograder", self.entry_script)
        else:
            self.directory = root / "tests"
            self.submission_directory = root / "student"
            grader.export(platform, assignment, root, course=course)
            options = json.loads((root / "info.json").read_text())["externalGradingOptions"]
            self.entry_script = root / Path(options["entrypoint"]).relative_to("/grade")

    def grade_files(self, files, python=sys.executable, wrapper=(), **options):
        """Run the entry script on `files`, under the command `wrapper`, and return results.json."""
        shutil.rmtree(self.submission_directory, ignore_errors=True)
        self.submission_directory.mkdir()
        self.results_path.unlink(missing_ok=True)
        for name, text in files.items():
            (self.submission_directory / name).write_text(text, "utf-8")
        environment = {"PATH": f"{Path(python).parent}:{os.defpath}"}
        command = [*wrapper, self.entry_script]
        subprocess.run(command, check=True, env=environment, capture_output=True, **options)
        return json.loads(self.results_path.read_bytes())

    def grade_source(self, source, **options):
        return self.grade_files({"lab.py": source}, **options)


@pytest.fixture(scope="module")
def gradescope(tmp_path_factory):
    return InstalledBundle("gradescope", tmp_path_factory.mktemp("autograder"))


@pytest.fixture(scope="module")
def prairielearn(tmp_path_factory):
    return InstalledBundle("prairielearn", tmp_path_factory.mktemp("grade"))


@pytest.fixture(params=["gradescope", "prairielearn"])
def bundle(request):
    return request.getfixturevalue(request.param)


def assert_grader_failure(bundle, results):
    """Assert that `results` report a grader failure in the way that `bundle`'s platform shows."""
    assert GRADER_FAILURE_MESSAGE in json.dumps(results)
    if bundle.platform == "prairielearn":
        assert results["gradable"] is False
    else:
        assert results["score"] == 0  # Gradescope shows nothing of results that have no score
        assert "is not a mark" in results["output"]


@pytest.mark.parametrize("source", [CORRECT_SOURCE, WRONG_SOURCE], ids=["correct", "wrong"])
def test_gradescope_results_equal_the_graders(gradescope, grade, source):
    results = gradescope.grade_source(source)
    expected = grade(source)
    assert results["score"] == expected["score"]
    assert sum(test.get("score", 0) for test in results["tests"]) == expected["score"]
    expected_feedback = [exercise["feedback"] for exercise in expected["exercises"]]
    assert [test["output"] for test in results["tests"]] == expected_feedback
    assert results["tests"][1]["tags"] == ["U5-LO6", "U5-LO7"]
    assert results["output_format"] == "text"
    assert results["test_output_format"] == "text"


def test_the_memory_limit_is_below_that_of_gradescopes_container(gradescope):
    source = CORRECT_SOURCE + "def train(t, y):\n    return np.ones(600 * 2**17)\n"
    results = gradescope.grade_source(source)
    assert results["score"] == 23
    assert "out of memory" in results["tests"][3]["output"]


def test_resubmitting_does_not_reveal_a_key(bundle):
    def get_visible_results(answer):
        results = bundle.grade_source(build_sample_source(q_why_rank_one=answer))
        if bundle.platform == "gradescope":
            tests = results["tests"]
            results["tests"] = [test for test in tests if test["visibility"] == "visible"]
            del results["score"]  # Gradescope hides the total while any test is hidden
            del results["extra_data"]["linalg_grader"]["result"]["submission_hash"]
        return results

    correct_results = get_visible_results("a")
    assert get_visible_results("b") == correct_results
    assert get_visible_results("not a letter") != correct_results


def test_prairielearn_scores_questions_only_with_mark_questions(prairielearn, tmp_path):
    assert prairielearn.grade_source(CORRECT_SOURCE)["score"] == 1
    results = prairielearn.grade_source(WRONG_SOURCE)
    assert results["score"] == 15 / 18
    assert sum(test["points"] for test in results["tests"]) == 15
    bundle = InstalledBundle("prairielearn", tmp_path)
    grader.export("prairielearn", LAB, tmp_path, course=ROOT, mark_questions=True)
    assert bundle.grade_source(WRONG_SOURCE)["score"] == 21 / 25


def test_the_prairielearn_question_page(prairielearn):
    page = (prairielearn.root / "question.html").read_text("utf-8")
    assert "<pl-file-upload" in page
    assert "<pl-external-grader-results>" in page
    assert "<math" in page
    assert "{{" not in page


@pytest.mark.parametrize(
    ("files", "reason"), [({}, "It is empty"), ({"lab.pdf": "%PDF"}, "is a PDF")]
)
def test_an_empty_or_unreadable_submission(gradescope, prairielearn, files, reason):
    assert reason in gradescope.grade_files(files)["output"]
    results = prairielearn.grade_files(files)
    assert results["gradable"] is False
    assert reason in results["format_errors"][0]


@pytest.mark.parametrize("has_landlock", [True, False])
def test_student_code_cannot_read_the_bundle_or_write_the_results(bundle, has_landlock):
    require_available(has_landlock or IS_ROOT, "root")
    blocker = None if has_landlock else create_landlock_blocker()
    source = FILE_ACCESS_SOURCE.format(
        assignment=str(bundle.directory / "assignment.json"), results=str(bundle.results_path)
    )
    results = bundle.grade_source(source, preexec_fn=blocker)
    feedback = results["tests"][0].get("output") or results["tests"][0]["message"]
    assert results["score"] == 0
    assert "0 opened" in feedback
    assert "\x1b" not in feedback
    assert "\nScore" not in feedback
    full_score = 25 if bundle.platform == "gradescope" else 1
    assert bundle.grade_source(CORRECT_SOURCE, preexec_fn=blocker)["score"] == full_score


def test_results_are_the_same_under_gvisor(prairielearn):
    require_available(IS_ROOT and shutil.which("runsc"), "root and gVisor's runsc")
    file_writes = "np.save('t.npy', 1)\nimport tempfile\ntempfile.TemporaryFile().write(b'x')\n"
    source = CORRECT_SOURCE + WITH_SCIPY.replace("    ", f"    exec({file_writes!r})\n    ")
    source += "def shift_gradient(*arguments):\n    while True: pass\n"
    results = prairielearn.grade_source(source, wrapper=GVISOR_COMMAND)
    assert results.get("tests") == prairielearn.grade_source(source)["tests"], results
    assert results["tests"][3]["points"] == results["tests"][3]["max_points"]


def test_the_bundle_pins_every_package(gradescope):
    def read_requirements(python_version):
        lines = (gradescope.directory / "requirements.txt").read_text().splitlines()
        environment = {"python_version": python_version}
        return [
            requirement
            for requirement in map(Requirement, lines)
            if not requirement.marker or requirement.marker.evaluate(environment)
        ]

    current_version = f"{sys.version_info.major}.{sys.version_info.minor}"
    for requirements in map(read_requirements, ["3.10", current_version]):
        assert [pin.name for pin in requirements] == ["numpy", "scipy", "matplotlib"]
        assert all(str(pin.specifier).startswith("==") for pin in requirements)
    for pin in read_requirements(current_version):
        assert metadata.version(pin.name) in pin.specifier
    assert "pillow" in (gradescope.directory / "constraints.txt").read_text()


def test_requirements_use_installed_distributions():
    assert format_requirements(["yaml"]).endswith(f"PyYAML=={yaml.__version__}\n")
    with pytest.raises(GraderError, match="no_such_package"):
        format_requirements(["no_such_package"])


def test_an_unavailable_sandbox_is_reported_to_staff(bundle):
    results = bundle.grade_source(CORRECT_SOURCE, preexec_fn=create_syscall_blocker("seccomp"))
    assert_grader_failure(bundle, results)
    assert "cannot be confined" in json.dumps(results)


@pytest.mark.parametrize("platform", ["gradescope", "prairielearn"])
def test_a_corrupt_bundle_is_reported_as_a_grader_failure(platform, tmp_path):
    bundle = InstalledBundle(platform, tmp_path)
    for filename in ("assignment.json", "run.py"):
        (bundle.directory / filename).write_text("{")
        assert_grader_failure(bundle, bundle.grade_source(CORRECT_SOURCE))


def test_a_grader_failure_keeps_the_previous_gradescope_score(gradescope):
    previous_submissions = [
        {"submission_time": "2027-03-14T03:10:00.000000-07:00", "autograder_error": True},
        {"submission_time": "2027-03-14T03:05:00.000000-07:00", "score": "21.0"},
        {"submission_time": "2027-03-14T01:55:00.000000-08:00", "score": 9.0},
    ]
    metadata_path = gradescope.root / "submission_metadata.json"
    metadata_path.write_text(json.dumps({"previous_submissions": previous_submissions}))
    results = gradescope.grade_source(CORRECT_SOURCE, preexec_fn=create_syscall_blocker("seccomp"))
    metadata_path.unlink()
    assert results["score"] == 21
    assert "is not a mark" in results["output"]
    assert results["tests"][1]["visibility"] == "after_published"
    assert "extra_data" not in results


def test_a_killed_grader_keeps_the_previous_gradescope_score(gradescope):
    previous = {"submission_time": "2027-03-14T03:05:00.000000-07:00", "score": "21.0"}
    metadata_path = gradescope.root / "submission_metadata.json"
    metadata_path.write_text(json.dumps({"previous_submissions": [previous]}))
    script_path = gradescope.directory / "run.py"
    script = script_path.read_text()
    script_path.write_text("import os\nos.kill(os.getpid(), 9)")
    results = gradescope.grade_source(CORRECT_SOURCE)
    script_path.write_text(script)
    metadata_path.unlink()
    assert results["score"] == 21
    assert "was killed" in results["output"]


def test_setup_and_grading_on_python_3_10(tmp_path):
    python = tmp_path / "python3"
    python.symlink_to(find_python("3.10"))
    bundle = InstalledBundle("gradescope", tmp_path)
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    setup_command = ["bash", bundle.directory / "setup.sh"]
    subprocess.run(setup_command, env=environment, check=True, capture_output=True)
    assert (tmp_path / "venv/lib/python3.10/site-packages/matplotlib").is_dir()
    source = CORRECT_SOURCE + WITH_SCIPY
    assert bundle.grade_source(source, python=python)["score"] == 25
    assert bundle.grade_source(WRONG_SOURCE, python=python)["score"] == 21
    if IS_ROOT:
        results = bundle.grade_source(source, python=python, preexec_fn=create_landlock_blocker())
        assert results["score"] == 25


def write_gradescope_export(directory, stored_results):
    """Write an export to `directory` that has a correct file with each of `stored_results`."""
    submissions = {}
    for index, results in enumerate(stored_results):
        name = f"submission_{index}"
        student = {
            ":name": f"Sample {index}",
            ":sid": f"00{index}",
            ":email": f"{index}@example.edu",
        }
        submissions[name] = {":submitters": [student], ":results": results}
        (directory / name).mkdir(parents=True)
        (directory / name / "lab.py").write_text(CORRECT_SOURCE, "utf-8")
    (directory / "submission_metadata.yml").write_text(yaml.safe_dump(submissions))


def test_report_reads_an_export_without_running_student_code(gradescope, grade, tmp_path):
    wrong_results = gradescope.grade_source(WRONG_SOURCE)
    unreadable_results = gradescope.grade_files({"lab.pdf": "%PDF"})
    write_gradescope_export(
        tmp_path / "export",
        [wrong_results, unreadable_results, {"score": 0}, wrong_results | {"tests": [1]}],
    )
    (tmp_path / "roster.csv").write_text("Name,Student ID\nSample 0,000\nSample 1,001\n")
    arguments = ["report", LAB, "export", "--json", "--out", "out", "--gradebook", "roster.csv"]
    blocker = create_syscall_blocker("seccomp", "landlock_create_ruleset")
    results = json.loads(run_grader(*arguments, cwd=tmp_path, preexec_fn=blocker).stdout)["results"]
    expected = json.loads(json.dumps(grade(WRONG_SOURCE)))
    assert [result["score"] for result in results] == [21, None, None, None]
    assert results[0]["exercises"] == expected["exercises"]
    assert results[0]["outcomes"] == expected["outcomes"]
    assert "PDF" in results[1]["reason"]
    assert (tmp_path / "out/gradebook.csv").read_text().splitlines()[1:] == ["Sample 0,000,21"]
    with pytest.raises(GraderError, match="not next-token"):
        grader.report("next-token", tmp_path / "export")


def test_export_does_not_overwrite_an_unrelated_file(tmp_path):
    path = tmp_path / "thesis.zip"
    path.write_text("unrelated")
    with pytest.raises(GraderError, match=r"thesis\.zip.*--out"):
        grader.export("gradescope", LAB, path)
    assert path.read_text() == "unrelated"
