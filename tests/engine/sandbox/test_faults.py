"""CPU load, killed processes and Ctrl-C must never change a score or leave files behind."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import grader
from grader.util.locks import LOCK_FILENAME
from tests.support import LAB, ROOT, build_sample_source, get_scores_by_student

ANSWER_CHOICES = [{}, {"rank_one_update": "ascent"}, {"train": None}, {"q_why_rank_one": "b"}]
# Runs the CLI, and creates the file that its first argument names when a submission is graded.
PROGRESS_REPORTING_SCRIPT = """
import contextlib, pathlib, sys
from grader.cli import main
from grader.cli.commands import grade
progress_path = pathlib.Path(sys.argv[1])
grade.show_progress = lambda: contextlib.nullcontext(lambda *_: progress_path.touch())
sys.exit(main(sys.argv[2:]))
"""


@pytest.fixture(scope="module")
def submission_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("class")
    for index in range(120):
        source = build_sample_source(**ANSWER_CHOICES[index % len(ANSWER_CHOICES)])
        (directory / f"s{index:03}.py").write_text(source, "utf-8")
    return directory


@pytest.fixture(scope="module")
def expected_scores(submission_directory):
    return get_scores_by_student(grader.grade(LAB, submission_directory, course=ROOT))


def find_descendants(pid):
    """Return the parent's pid of each descendant of the process `pid`, by its own pid."""
    child_pids = []
    try:
        for task in Path(f"/proc/{pid}/task").iterdir():
            child_pids += map(int, (task / "children").read_text().split())
    except OSError:
        return {}
    parent_by_pid = dict.fromkeys(child_pids, pid)
    for child_pid in child_pids:
        parent_by_pid |= find_descendants(child_pid)
    return parent_by_pid


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def wait_until(predicate):
    """Return whether `predicate` becomes true within 60 seconds."""
    deadline = time.monotonic() + 60
    while not predicate() and time.monotonic() < deadline:
        time.sleep(0.005)
    return predicate()


def start_grading(submission_directory, output_directory, temp_directory):
    """Return a `grader grade` process, once it has graded its first submission."""
    temp_directory.mkdir(exist_ok=True)
    progress_path = output_directory.with_name("progress")
    arguments = ["grade", LAB, submission_directory, "--json", "--out", output_directory]
    process = subprocess.Popen(
        [sys.executable, "-c", PROGRESS_REPORTING_SCRIPT, progress_path, *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(temp_directory)},
    )
    assert wait_until(lambda: process.poll() is not None or progress_path.exists())
    return process


def read_feedback_pages(output_directory):
    return {page.name: page.read_bytes() for page in (output_directory / "feedback").iterdir()}


def test_results_do_not_depend_on_load_or_job_count(tmp_path):
    suffixes = [
        "def train(t, y):\n    return np.random.rand(4)\n",
        "def train(t, y):\n    return [len(s) for s in {'a', 'bb', 'ccc', 'dddd'}]\n",
        "x = sum(range(10**6))\n",
    ]
    sources = [build_sample_source(**choices) for choices in ANSWER_CHOICES]
    sources += [build_sample_source() + suffix for suffix in suffixes]
    for index, source in enumerate(sources):
        (tmp_path / f"{index}.py").write_text(source, "utf-8")
    busy_loops = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(2)]
    try:
        documents = [grader.grade(LAB, tmp_path, course=ROOT, jobs=jobs) for jobs in (1, 2, 3) * 2]
    finally:
        for process in busy_loops:
            process.kill()
            process.wait()
    assert [result["score"] for result in documents[0]["results"]] == [25, 23, 23, 24, 23, 23, 25]
    assert all(document == documents[0] for document in documents)


@pytest.mark.parametrize("target", ["server", "child"])
def test_killed_sandbox_process_does_not_change_scores(
    submission_directory, expected_scores, tmp_path, target
):
    rng = random.Random(target)
    process = start_grading(submission_directory, tmp_path / "out", tmp_path / "temp")
    kill_count = 0
    while kill_count < 3 and process.poll() is None:
        target_pids = [
            parent_pid if target == "server" else pid
            for pid, parent_pid in find_descendants(process.pid).items()
            if parent_pid != process.pid
        ]
        try:
            os.kill(rng.choice(target_pids), signal.SIGKILL)
        except (IndexError, ProcessLookupError):
            continue
        kill_count += 1
        time.sleep(rng.uniform(0.02, 0.1))
    stdout, _ = process.communicate()
    assert get_scores_by_student(json.loads(stdout)) == expected_scores
    assert kill_count > 0
    assert not os.listdir(tmp_path / "temp")


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_interrupted_run_leaves_only_the_previous_results(
    submission_directory, expected_scores, tmp_path, signal_number
):
    output_directory = tmp_path / "out"
    temp_directory = tmp_path / "temp"
    grader.grade(LAB, submission_directory, course=ROOT, out=output_directory)
    previous_pages = read_feedback_pages(output_directory)

    process = start_grading(submission_directory, output_directory, temp_directory)
    time.sleep(random.Random(signal_number).uniform(0, 0.1))
    descendant_pids = find_descendants(process.pid)
    process.send_signal(signal_number)
    _, stderr = process.communicate()
    assert process.returncode != 0
    assert b"Traceback" not in stderr
    assert wait_until(lambda: not any(is_running(pid) for pid in descendant_pids))
    assert wait_until(lambda: not os.listdir(temp_directory))
    stored_document = json.loads((output_directory / "results.json").read_bytes())
    assert get_scores_by_student(stored_document) == expected_scores
    assert read_feedback_pages(output_directory) == previous_pages

    document = grader.grade(LAB, submission_directory, course=ROOT, out=output_directory)
    assert get_scores_by_student(document) == expected_scores
    assert {path.name for path in output_directory.glob(".*")} <= {LOCK_FILENAME}
