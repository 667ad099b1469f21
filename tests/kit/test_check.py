"""`check.py`, run as a student runs it."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from typing import NamedTuple

import pytest

from grader.course.compile.assignment import load_assignment_solutions
from grader.engine.grading import Grader
from grader.kit.selfcheck.environment import format_version_warnings
from grader.model.assignment import strip_secrets
from grader.util.safe_files import write_generated_files
from tests.support import (
    ASSIGNMENTS,
    build_kit,
    build_sample_source,
    create_syscall_blocker,
    create_venv,
    find_python,
    grade_to_json,
    index_exercises,
    load_compiled,
    load_specs,
)


class CheckOutput(NamedTuple):
    status: int
    stdout: str

    @property
    def failures(self):
        """The exercises that are not correct, by id, after a run with --json."""
        entries = json.loads(self.stdout)
        return {entry["id"]: entry for entry in entries if entry["status"] != "correct"}


@pytest.fixture
def kit_directory(tmp_path):
    write_generated_files(tmp_path, build_kit())
    return tmp_path


def run_check(kit_directory, *arguments, source=None, python=sys.executable, **options):
    """Run check.py in `kit_directory` with `arguments`, after writing any `source` to the stub."""
    if source:
        (kit_directory / "fixed_hidden_layer.py").write_text(source, "utf-8")
    command = [python, kit_directory / "check.py", *arguments]
    process = subprocess.run(command, cwd=kit_directory, capture_output=True, **options)
    assert not process.stderr
    return CheckOutput(process.returncode, process.stdout.decode())


@pytest.mark.parametrize("version", ["3.10", "3.x"])
def test_check_needs_only_numpy(kit_directory, tmp_path_factory, version):
    python = create_venv(find_python(version), tmp_path_factory.mktemp("venv"), "numpy")
    assert run_check(kit_directory, python=python).status == 1
    assert run_check(kit_directory, source=build_sample_source(), python=python).status == 0
    source = build_sample_source() + "def train(t, y):\n    import scipy\n"
    assert "pip install scipy" in run_check(kit_directory, source=source, python=python).stdout


def test_output_does_not_reveal_a_wrong_option(kit_directory):
    correct_output = run_check(kit_directory, source=build_sample_source())
    wrong_output = run_check(kit_directory, source=build_sample_source(q_why_rank_one="b"))
    assert wrong_output == correct_output


def test_a_malformed_option_fails(kit_directory):
    output = run_check(kit_directory, "--json", source=build_sample_source(q_why_rank_one="z"))
    assert output.status == 1
    assert output.failures.keys() == {"q_why_rank_one"}
    assert "cannot be read as an answer" in output.failures["q_why_rank_one"]["feedback"]


def test_extensions_are_optional_and_questions_are_counted_separately(kit_directory):
    output = run_check(kit_directory, source=build_sample_source(shift_gradient=None))
    assert output.status == 0
    assert "7 of 8 coding exercises pass. 7 of 7 questions are answered." in output.stdout
    assert "Hidden checks remain" in output.stdout
    assert run_check(kit_directory, "shift_gradient").status == 1


def test_version_warnings():
    def format_warnings(**versions):
        assignment = replace(load_compiled(), runtime_versions=versions)
        return " ".join(format_version_warnings(assignment))

    assert not format_version_warnings(load_compiled())
    assert not format_warnings()
    assert not format_warnings(python="3.99.0")
    assert "the course uses 3.9" in format_warnings(python="3.9.1")
    assert 'install "numpy==0.*"' in format_warnings(numpy="0.9.8")


def test_arguments_select_a_file_and_an_exercise(kit_directory):
    (kit_directory / "mine.py").write_text(build_sample_source(rank_one_update="ascent"), "utf-8")
    assert run_check(kit_directory, "mine.py", "train").status == 0
    output = run_check(kit_directory, "mine.py", "rank_one_update")
    assert output.status == 1
    assert "gradient ascent" in output.stdout
    assert "train" not in output.stdout


def test_an_unknown_argument_is_reported(kit_directory):
    output = run_check(kit_directory, "trian")
    assert output == (2, "There is no exercise trian. Did you mean train?\n")
    assert run_check(kit_directory, "yours.py").status == 2


def test_an_infinite_loop_times_out_without_fork_or_alarm(kit_directory):
    source = build_sample_source() + "def loss_gradient(A, c, y):\n    while True: pass\n"
    blocker = create_syscall_blocker("fork", "alarm", "setitimer")
    output = run_check(kit_directory, "--json", source=source, preexec_fn=blocker)
    assert output.status == 1
    assert output.failures.keys() == {"loss_gradient"}
    assert output.failures["loss_gradient"]["status"] == "limit"
    assert "ran out of time" in output.failures["loss_gradient"]["feedback"]


@pytest.mark.parametrize("encoding", ["ascii", "cp437", "cp1252"])
def test_symbols_are_transliterated_for_the_console_encoding(kit_directory, encoding):
    source = build_sample_source(fit_least_squares="inverse-forgotten")
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    assert "You multiply by ATA" in run_check(kit_directory, source=source, env=environment).stdout


def test_helper_modules_data_files_and_unlisted_packages(kit_directory):
    (kit_directory / "helper.py").write_text("SHAPE = open('shape.txt').read()")
    (kit_directory / "shape.txt").write_text("3 x 7")
    for name in ("numpy.py", "random.py", "json.py"):
        (kit_directory / name).write_text("1 / 0")
    source = build_sample_source(q_outer_shape=None)
    source += "from helper import SHAPE as q_outer_shape\nimport yaml\n"
    output = run_check(kit_directory, source=source)
    assert output.status == 0
    assert "`yaml` is not among" in output.stdout
    assert "imports helper" in output.stdout


def test_pytest_runs_one_test_for_each_exercise(kit_directory):
    source = build_sample_source(rank_one_update="ascent", shift_gradient=None)
    (kit_directory / "fixed_hidden_layer.py").write_text(source, "utf-8")
    command = [sys.executable, "-m", "pytest"]
    process = subprocess.run(command, cwd=kit_directory, capture_output=True)
    assert b"1 failed, 13 passed, 1 skipped" in process.stdout
    assert b"gradient ascent" in process.stdout


@pytest.mark.parametrize("assignment", ASSIGNMENTS)
def test_practice_cases_agree_with_grading_on_every_method_and_mistake(pool, grade, assignment):
    practice_grader = Grader(strip_secrets(load_compiled(assignment)), pool)
    for exercise_id, solution in load_assignment_solutions(load_specs(assignment)).items():
        mistake_ids = [mistake.id for mistake in solution.mistakes]
        for choice in [exercise_id, *solution.alternatives, *mistake_ids]:
            source = build_sample_source(assignment, **{exercise_id: choice})
            expected_mistake = choice if choice in mistake_ids else None
            for result in (grade(source, assignment), grade_to_json(practice_grader, source)):
                exercise = index_exercises(result)[exercise_id]
                assert (exercise["status"] == "correct") == (expected_mistake is None)
                assert exercise.get("mistake") == expected_mistake


def test_run_and_exit_keeps_output_status_and_exit_handlers():
    script = """
import atexit
from grader.util.process import run_and_exit

def main():
    print("out", end="")
    atexit.register(print, " last", end="")
    return 3

run_and_exit(main)
"""
    process = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert process.returncode == 3
    assert process.stdout == b"out last"
