"""A host that runs out of a resource, or cannot isolate code, never lowers a student's score."""

import json
import resource
import subprocess
from functools import partial
from importlib.util import find_spec

import pytest

from grader.engine.grading import Grader
from grader.engine.sandbox.pool import SandboxBackend, SandboxPool
from grader.errors import SandboxError
from tests.support import (
    IS_ROOT,
    LAB,
    build_sample_source,
    grade_to_json,
    load_compiled,
    require_available,
    run_grader,
)

MIB = 2**20
FILE_WRITING_ANSWER = """
def train(t, y, correct=train):
    with open("log", "wb") as file:
        file.write(bytes(2**21))
    return correct(t, y)
"""


def grade_correct_file(directory, *arguments, preexec_fn):
    """Return the completed `grader grade` process for a correct file, written in `directory`."""
    path = directory / "lab.py"
    path.write_text(build_sample_source(), "utf-8")
    return run_grader("grade", LAB, path, "--json", *arguments, preexec_fn=preexec_fn)


def set_limits(value_by_name):
    for name, value in value_by_name.items():
        resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (value, value))


@pytest.mark.parametrize(
    ("limit_name", "value", "ulimit_option", "arguments"),
    [
        ("NOFILE", 20, "-n", []),
        ("NPROC", 4, "-u", []),
        ("FSIZE", 4096, "-f", []),
        ("CPU", 10, "-t", []),
        ("STACK", MIB // 4, "-s", []),
        ("DATA", 200 * MIB, "-d", []),
        ("DATA", 400 * MIB, "-d", []),  # enough to start, but not for the course's memory limit
        ("DATA", 400 * MIB, "-d", ["--no-sandbox"]),
        ("AS", 500 * MIB, "-v", []),
    ],
)
def test_low_rlimit_is_named(tmp_path, limit_name, value, ulimit_option, arguments):
    preexec_fn = partial(set_limits, {limit_name: value})
    process = grade_correct_file(tmp_path, *arguments, preexec_fn=preexec_fn)
    assert process.returncode != 0
    assert f"`ulimit {ulimit_option}`" in process.stderr + process.stdout
    assert "Traceback" not in process.stderr
    assert "cannot be confined" not in process.stderr


def test_minimum_rlimits_do_not_change_scores(tmp_path):
    preexec_fn = partial(set_limits, {"NOFILE": 64, "CPU": 60, "FSIZE": 8 * MIB, "STACK": 2 * MIB})
    for index in range(12):
        (tmp_path / f"{index}.py").write_text(build_sample_source(), "utf-8")
    process = run_grader("grade", LAB, tmp_path, "--json", "--jobs", 12, preexec_fn=preexec_fn)
    assert [result["score"] for result in json.loads(process.stdout)["results"]] == [25] * 12


@pytest.fixture
def small_disk(tmp_path, monkeypatch):
    """A file system of 1 MiB, which is set as the temporary directory."""
    mount_point = tmp_path / "disk"
    mount_point.mkdir()
    mount_command = ["mount", "-t", "tmpfs", "-o", "size=1m", "none", mount_point]
    is_mounted = IS_ROOT and subprocess.run(mount_command).returncode == 0
    require_available(is_mounted, "permission to mount a file system")
    monkeypatch.setattr("tempfile.tempdir", str(mount_point))
    yield mount_point
    subprocess.run(["umount", "--lazy", mount_point], check=True)


@pytest.mark.parametrize("sandboxed", [True, False])
def test_submission_is_not_graded_if_the_disk_fills_up(small_disk, sandboxed):
    source = build_sample_source()
    with SandboxPool(sandboxed) as pool:
        grader = Grader(load_compiled(), pool)
        results = [
            grade_to_json(grader, source + FILE_WRITING_ANSWER),
            grade_to_json(grader, {"lab.py": source, "data.csv": "1," * MIB}),
        ]
        assert grade_to_json(grader, source)["score"] == 25
    for result in results:
        assert result["score"] is None
        assert "TMPDIR" in result["reason"]


def test_full_disk_is_reported_at_startup(small_disk):
    with pytest.raises(OSError, match="No space"):
        (small_disk / "filler").write_bytes(bytes(2 * MIB))
    with pytest.raises(SandboxError, match="TMPDIR"), SandboxPool() as pool:
        Grader(load_compiled(), pool)


def test_unreadable_library_stops_the_run(monkeypatch):
    monkeypatch.setenv("GRADER_SANDBOX", SandboxBackend.LANDLOCK.value)
    scipy_paths = find_spec("scipy").submodule_search_locations
    with (
        SandboxPool(private_paths=scipy_paths) as pool,
        pytest.raises(SandboxError, match=r"cannot read.*scipy"),
    ):
        Grader(load_compiled(), pool)


def test_jail_is_the_fallback_if_landlock_rules_have_no_effect(tmp_path):
    """As on 9p, each rule is accepted but grants no access."""
    require_available(IS_ROOT, "root")
    import pyseccomp  # noqa: PLC0415 (the import fails without libseccomp)

    syscall_filter = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
    syscall_filter.add_rule(pyseccomp.ERRNO(0), "landlock_add_rule")
    process = grade_correct_file(tmp_path, preexec_fn=syscall_filter.load)
    assert json.loads(process.stdout)["results"][0]["score"] == 25
