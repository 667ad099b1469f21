"""`grader serve` and `grader demo --serve`, as real processes."""

import gc
import re
import signal
import subprocess
from contextlib import contextmanager

import pytest
import requests

from grader.cli import main
from grader.web.server import Server
from tests.support import LAB, build_command
from tests.web.support import (
    ENDLESS_SOURCE,
    STAFF_PATH,
    STUDENT_PATH,
    build_source,
    create_small_course,
    extract_text,
    wait_until,
)

ROSTER = "Name,Student ID\nAsh Sample,101\nBirch Sample,102\n"
READING_SOURCE = """
def design_matrix(t):
    try:
        open({path!r}, "rb").read()
    except OSError:
        raise ValueError("was " + "refused")
"""


@contextmanager
def run_server(directory, *arguments):
    """Run the grader with `arguments` in `directory`; yield its process and the links it prints."""
    command = build_command(*arguments, "--port", 0)
    with subprocess.Popen(command, cwd=directory, stdout=subprocess.PIPE, text=True) as process:
        try:
            output = ""
            while "Ctrl-C" not in output:
                output += (line := process.stdout.readline())
                assert line, output
            yield process, re.findall(r"link: (\S+)", output)
        finally:
            process.terminate()


class HttpSession(requests.Session):
    def __init__(self, link_url):
        super().__init__()
        self.trust_env = False
        self.base_url = link_url.partition("/link/")[0]
        self.csrf_token = re.search(r'name="csrf_token" value="([^"]+)"', self.get(link_url).text)[
            1
        ]

    def read_text(self, path):
        return extract_text(self.get(self.base_url + path))

    def submit_form(self, path, files=None, **values):
        data = values | {"csrf_token": self.csrf_token}
        response = self.post(self.base_url + path, data, files=files, allow_redirects=False)
        assert "rejected" not in response.headers["Location"]

    def upload(self, source):
        self.submit_form(f"{STUDENT_PATH}/upload", {"files": ("lab.py", source)})

    def read_feedback(self):
        url = f"{self.base_url}{STUDENT_PATH}/feedback"
        wait_until(lambda: self.get(url).status_code == 200, 90)
        return extract_text(self.get(url))


def test_acknowledged_upload_survives_a_kill(tmp_path):
    course = create_small_course(tmp_path)
    (course / "roster.csv").write_text(ROSTER)
    with run_server(course, "serve", "--roster", "roster.csv") as (process, (owner_url,)):
        owner = HttpSession(owner_url)
        owner.submit_form(f"{STAFF_PATH}/policy", open_now="y", attempt_selection="last")
        ash_path, birch_path = re.findall(
            r"/link/[\w-]+", owner.read_text("/staff/people/links.csv")
        )
        birch = HttpSession(owner.base_url + birch_path)
        database_path = course / "served/record.sqlite"
        birch.upload(READING_SOURCE.format(path=str(database_path)))
        assert database_path.exists()
        assert "was refused" in birch.read_feedback()
        HttpSession(owner.base_url + ash_path).upload(f"{ENDLESS_SOURCE}\nq_why_rank_one = 'a'")
        process.kill()
    with run_server(course, "serve") as (process, (owner_url,)):
        ash = HttpSession(owner_url.partition("/link/")[0] + ash_path)
        assert "Stopped" in ash.read_feedback()
    assert process.returncode == 0
    assert "Ash Sample,graded,,1," in (course / "served" / LAB / "grades.csv").read_text()


def test_demo_prints_two_links_that_work(tmp_path):
    with run_server(tmp_path, "demo", "--serve") as (_, link_urls):
        owner, student = map(HttpSession, link_urls)
        assert "Sample, Alder" in owner.read_text(f"{STAFF_PATH}/report")
        marking_path = "/staff/assignments/unit-5-exam/marking"
        wait_until(
            lambda: "0 of 4 answers marked, from 5 students" in owner.read_text(marking_path)
        )
        student.upload(build_source())
        assert "4 out of 18 so far" in student.read_feedback()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--port", "70000"], "Cannot listen"),
        (["--port", "0", "--url", "https://example.edu/labs"], "no path"),
        (["--port", "0", "--url", "example.edu"], "a scheme and a host"),
        (["exercises"], "neither a results folder"),
    ],
)
def test_invalid_command_says_why(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(create_small_course(tmp_path))
    assert main(["serve", *arguments]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "served").exists()


def test_the_service_collects_garbage_at_the_default_rate(tmp_path, monkeypatch):
    """The command line's rare collection would keep each request's reference cycles for hours."""
    thresholds = []
    monkeypatch.setattr(Server, "run", lambda _: thresholds.append(gc.get_threshold()[0]))
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.chdir(create_small_course(tmp_path))
    assert main(["serve", "--port", "0"]) == 0
    assert thresholds[0] <= 2000
