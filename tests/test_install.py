"""The wheel, on the oldest Python and packages that it allows, run by an ordinary user."""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pytest

from tests.support import (
    IS_ROOT,
    LAB,
    ROOT,
    WITH_SCIPY,
    build_sample_source,
    create_landlock_blocker,
    create_venv,
    find_python,
    pin_seed,
    read_requirements,
)

UNPRIVILEGED_USER = {"user": 65534, "group": 65534, "extra_groups": []} if IS_ROOT else {}


@pytest.fixture(scope="module")
def installed():
    """The home directory of a new installation, and a function that runs its `grader`."""
    python = find_python("3.10")
    oldest_pins = [
        f"{requirement.name}=={bound.version}"
        for requirement in read_requirements()
        for bound in requirement.specifier
        if bound.operator == ">=" and not requirement.marker
    ]
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        home.chmod(0o777)
        build = [sys.executable, "-m", "build", "--wheel", "--outdir", home, ROOT]
        subprocess.run(build, check=True, capture_output=True)
        create_venv(python, home / "venv", *home.glob("*.whl"), *oldest_pins)

        def run_installed(*arguments, **options):
            return subprocess.run(
                [home / "venv/bin/grader", *arguments],
                cwd=home,
                capture_output=True,
                encoding="utf-8",
                env={"HOME": name, "PATH": os.defpath},
                **UNPRIVILEGED_USER,
                **options,
            )

        yield home, run_installed


def test_the_commands_work(installed):
    home, run_installed = installed
    demo = run_installed("demo")
    assert "29 of 30 graded" in demo.stdout
    assert not demo.stderr
    for arguments in (
        ["release", LAB, "--out", "kit"],
        ["export", "gradescope", LAB, "--out", "bundle.zip"],
        ["init", "courses/mine"],
    ):
        assert run_installed(*arguments).returncode == 0
    pin_seed(home / "courses/mine")
    assert (
        run_installed("verify", "curvature", "--seeds", "2", "--course", "courses/mine").returncode
        == 0
    )


def test_a_served_directory_of_an_earlier_release_is_upgraded(installed):
    home, run_installed = installed
    stored = home / "stored"
    shutil.unpack_archive(ROOT / "tests/compatibility/format-2.zip", stored)
    if IS_ROOT:
        for path in [stored, *stored.rglob("*")]:
            shutil.chown(path, UNPRIVILEGED_USER["user"])
    backup = run_installed("backup", "stored/served", "--course", "stored/course", "--out", "b.zip")
    assert backup.returncode == 0, backup.stderr
    assert (stored / "served/exam/record.sqlite.before-upgrade").exists()


def test_the_solutions_in_site_packages_cannot_be_read(installed):
    home, run_installed = installed
    reference = next(home.glob("venv/**/solutions/fixed_hidden_layer/train.py"))
    (home / "cheat.py").write_text(f"def train(t, y):\n    return open({str(reference)!r}).read()")
    assert "PermissionError" in run_installed("grade", LAB, "cheat.py").stdout


def test_a_listed_package_that_is_missing_is_a_grader_failure(installed):
    home, run_installed = installed
    source = build_sample_source() + WITH_SCIPY
    (home / "lab.py").write_text(source, "utf-8")
    result = json.loads(run_installed("grade", LAB, "lab.py", "--json").stdout)["results"][0]
    assert result["score"] is None
    assert result["fault"] == "grader"
    assert "pip install scipy" in result["reason"]


@pytest.mark.parametrize("options", [[], ["--no-sandbox"]])
def test_a_thread_that_the_os_refuses_is_a_grader_failure(installed, options):
    home, run_installed = installed
    threads = "import threading\nfor _ in range(50): threading.Timer(9, int).start()\n"
    (home / "lab.py").write_text(build_sample_source() + threads, "utf-8")
    limit_processes = partial(resource.setrlimit, resource.RLIMIT_NPROC, (40, 40))
    output = run_installed("grade", LAB, "lab.py", *options, preexec_fn=limit_processes).stdout
    assert "not graded" in output
    assert "`ulimit -u`" in output


def test_without_landlock_or_root_grading_is_refused_but_the_demo_runs(installed):
    home, run_installed = installed
    (home / "lab.py").write_text(build_sample_source(), "utf-8")
    refused = run_installed("grade", LAB, "lab.py", preexec_fn=create_landlock_blocker())
    assert refused.returncode == 2
    assert "cannot be confined" in refused.stderr
    unsandboxed = run_installed(
        "grade", LAB, "lab.py", "--no-sandbox", preexec_fn=create_landlock_blocker()
    )
    assert "25/25" in unsandboxed.stdout
    assert "29 of 30 graded" in run_installed("demo", preexec_fn=create_landlock_blocker()).stdout
