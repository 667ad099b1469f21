"""The manual's examples, run as they are written."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support import ROOT, build_sample_source, pin_seed

PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def read_code_blocks(page, language):
    text = (ROOT / "docs" / page).read_text("utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.S)


def run_shell(script, directory):
    """Run `script` in `directory`, check that it reports no error, and return its stdout."""
    process = subprocess.run(
        ["sh", "-c", script], cwd=directory, env=os.environ | {"PATH": PATH}, capture_output=True
    )
    assert [
        line for line in process.stderr.splitlines() if not line.startswith(b"Using the ")
    ] == []
    return process.stdout.decode()


def test_authoring_tutorial(tmp_path):
    setup_script, verify_script = read_code_blocks("authoring.md", "sh")
    run_shell(setup_script, tmp_path)
    course = tmp_path / "my-course"
    pin_seed(course)
    (course / "exercises/week-1/project.yaml").write_text(
        read_code_blocks("authoring.md", "yaml")[0]
    )
    (course / "solutions/week_1/project.py").write_text(
        read_code_blocks("authoring.md", "python")[0]
    )
    assert "Everything verifies" in run_shell(verify_script, course)
    (course / "kit/week_1.py").write_text("def project(v, u):\n    return u * (u @ v)\n")
    assert "grows with the length of u" in run_shell("python check.py", course / "kit")
    assert "week_1: 0.75/3" in run_shell("grader grade week-1 kit/week_1.py", course)


def test_instructor_tutorial(tmp_path):
    scripts = read_code_blocks("instructors.md", "sh")
    setup_script, release_script, grade_script, outcomes_script = scripts[:4]
    run_shell(f"grader demo\n{setup_script}", tmp_path)
    pin_seed(tmp_path / "my-course")
    course = shutil.copytree(
        tmp_path / "demo-results/sample", tmp_path / "my-course", dirs_exist_ok=True
    )
    assert "kit/fixed-hidden-layer.zip" in run_shell(release_script, course)
    assert "29 of 30 graded" in run_shell(grade_script, course)
    (course / "results/overrides.yaml").write_text(read_code_blocks("instructors.md", "yaml")[0])
    assert "→ 1.5; an override" in run_shell(grade_script, course)
    assert "U5-LO7  mastered by" in run_shell(outcomes_script.replace(" other-results", ""), course)


def test_python_api_example(tmp_path):
    (tmp_path / "submissions").mkdir()
    (tmp_path / "submissions/ash.py").write_text(build_sample_source(), "utf-8")
    (tmp_path / "example.py").write_text(read_code_blocks("reference.md", "python")[0])
    assert run_shell("python example.py", tmp_path) == "ash 25.0\n"


def test_links_resolve():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for file, anchor in re.findall(r"\]\(([\w./-]+)#?([\w-]*)\)", page.read_text("utf-8")):
            headings = re.findall(rb"^#+ (.*)", (page.parent / file).read_bytes(), re.M)
            anchors = [heading.lower().replace(b" ", b"-") for heading in headings]
            if anchor:
                assert anchor.encode() in anchors, (page.name, file)
