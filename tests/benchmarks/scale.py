"""Compare the service with a large class and a small one: python -m tests.benchmarks.scale"""

import argparse
import json
import re
import shutil
import sqlite3
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median

from grader.course.samples import convert_to_notebook
from grader.engine.sandbox.pool import SandboxPool
from grader.services.edits import Edit
from grader.services.grades.policies import update_policy
from grader.services.offering import Offering
from grader.util.paths import DATABASE_FILENAME
from tests.benchmarks import large_course
from tests.benchmarks.large_course import ESSAY_ID, build_answer_source
from tests.benchmarks.service_client import HttpClient, run_service
from tests.support import build_kit

SAMPLE_COUNT = 30
MAX_RATIO = 2
MAX_MEGABYTES = 300
UPLOAD_WINDOW_SECONDS = 1.0
LAST_UPLOAD_SECONDS = 0.1  # before closing; it leaves the load generator time to send
STAFF_PAGES = {
    "The staff's home page": "/staff",
    "The gradebook": "/staff/gradebook?sort=total",
    "The gradebook's export": "/staff/gradebook.csv",
}


class ServedClass:
    """The running service of `data_directory`, whose `process` and `owner` are given."""

    def __init__(self, data_directory, process, owner):
        self.data_directory = data_directory
        self.process = process
        self.owner = owner

    def query_column(self, statement, *parameters):
        with closing(sqlite3.connect(self.data_directory / DATABASE_FILENAME)) as connection:
            return [value for (value,) in connection.execute(statement, parameters)]

    def sign_in_students(self, count):
        """Return clients for `count` students, spread over the class."""
        tokens = self.query_column("SELECT link_token FROM user WHERE name LIKE 'Student %'")
        base_url = f"http://127.0.0.1:{self.owner.port}"
        tokens = tokens[:: len(tokens) // count][:count]
        return [HttpClient(f"{base_url}/link/{token}") for token in tokens]

    def get_peak_megabytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024 / 1e6


def time_call(function, *arguments, **options):
    start_time = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start_time


def time_operations(served, student, slug, source):
    """Return the seconds of each operation, by label, for `student` and the owner of `served`."""
    path = f"/assignments/{slug}"
    seconds = {
        "A student's list of assignments": time_call(student.request, "/"),
        "A student's assignment page": time_call(student.request, path),
        "A student's feedback page": time_call(student.request, f"{path}/feedback"),
    }
    answer_path = served.owner.request_location(f"/staff{path}/marking/{ESSAY_ID}/next")
    assert "/answers/" in answer_path
    save_seconds = time_call(served.owner.request, answer_path, revision="0", items="linear")
    seconds["Saving one manual grade"] = save_seconds
    seconds["An upload, to its receipt"] = time_call(student.upload, slug, source)
    seconds["An upload, from its receipt to its feedback"] = time_call(
        student.wait_for_feedback, slug
    )
    return seconds


def compare_classes(small, large, slug):
    """Return figures, by label, for operations that alternate between `small` and `large`."""
    students = {served: served.sign_in_students(SAMPLE_COUNT + 1) for served in (small, large)}
    samples = defaultdict(lambda: {small: [], large: []})
    for index in range(SAMPLE_COUNT + 1):
        source = build_answer_source(f"Another answer, {index}.")
        for served in (small, large):
            for label, seconds in time_operations(
                served, students[served][index], slug, source
            ).items():
                samples[label][served].append(seconds)
    figures = {}
    for label, times in samples.items():
        small_seconds, large_seconds = (median(times[served][1:]) for served in (small, large))
        figures[f"{label}, ms"] = 1000 * large_seconds
        figures[f"{label}, ratio"] = large_seconds / small_seconds
    return figures


def compare_staff_pages(small, large):
    """Return figures, by label, for the pages that cover every student and assignment.

    Their time may grow with the class, so each ratio is of the time for one student.
    """
    figures = {}
    for label, path in STAFF_PAGES.items():
        small_seconds, large_seconds = (
            median(time_call(served.owner.request, path) for _ in range(5))
            for served in (small, large)
        )
        figures[f"{label}, ms"] = 1000 * large_seconds
        figures[f"{label}, for each student, ratio"] = large_seconds / small_seconds / 10
    return figures


def build_notebook(source):
    """Return `source` as a notebook that, like a student's, holds the kit's self-check."""
    kit_notebook = next(data for name, data in build_kit().items() if name.endswith(".ipynb"))
    setup_cell = max(json.loads(kit_notebook)["cells"], key=lambda cell: len(str(cell)))
    notebook = convert_to_notebook(source)
    notebook["cells"].insert(0, setup_cell)
    return json.dumps(notebook)


def set_closing_time(served, slug, delay_seconds):
    """Make `slug` close in `delay_seconds`, and return when. The form takes only whole minutes."""
    with closing(Offering(served.data_directory)) as offering:
        with offering.begin_read() as transaction:
            assignment = transaction.get_assignment(slug)
        with offering.begin_write() as transaction:
            closes_at = transaction.now + delay_seconds
            update_policy(transaction, assignment, {"closes_at": Edit(None, closes_at)})
    return closes_at


def measure_deadline(served, slug, upload_count, closing_delay_seconds):
    """Return figures for `upload_count` uploads in the last second of `slug`, during an export."""
    students = served.sign_in_students(upload_count)
    requests = []
    for index, student in enumerate(students):
        source = build_answer_source(f"At the last second, {index}.")
        file = ("lab.ipynb", build_notebook(source)) if index % 2 else ("lab.py", source)
        requests.append(student.encode_request(f"/assignments/{slug}/upload", files=file))
    roster = "\n".join(
        [
            "Student ID",
            *served.query_column(
                "SELECT display_id FROM user WHERE is_listed AND name LIKE 'Student %'"
            ),
        ]
    )
    closes_at = set_closing_time(served, slug, closing_delay_seconds)
    first_time = closes_at - UPLOAD_WINDOW_SECONDS
    interval = (UPLOAD_WINDOW_SECONDS - LAST_UPLOAD_SECONDS) / upload_count
    with ThreadPoolExecutor(1) as executor:
        time.sleep(max(0, first_time - 1 - time.time()))
        export_path = f"/staff/assignments/{slug}/gradebook"
        export = executor.submit(
            time_call, served.owner.request, export_path, export=("roster.csv", roster)
        )
        connections, sent_count = [], 0
        for index, (student, request) in enumerate(zip(students, requests, strict=True)):
            time.sleep(max(0, first_time + index * interval - time.time()))
            connections.append(student.send_request(request))
            sent_count += time.time() < closes_at
        is_exporting = not export.done()
        responses = list(map(HttpClient.read_response, students, connections))
        receipt_seconds = time.time() - closes_at
        export_seconds = export.result()
    accepted_count = sum("/feedback" in response.headers for response in responses)
    students[-1].wait_for_feedback(slug)
    graded_counts = "SELECT count(*) FROM submission WHERE submitted_at >= ? AND result_id"
    while served.query_column("SELECT 1 FROM grading_job WHERE state != 'failed'"):
        time.sleep(0.5)
    assert served.query_column(graded_counts, first_time - 0.1) == [accepted_count]
    return {
        "Uploads in the last second": upload_count,
        "Uploads that the load generator sent in time": sent_count,
        "Exports running at closing": int(is_exporting),
        "Uploads accepted and graded": accepted_count,
        "Last receipt, s after closing": receipt_seconds,
        "The export meanwhile, s": export_seconds,
    }


def measure_scale(directory, options):
    """Return all figures, by label, for classes that are seeded in `directory`."""
    course_directory, template = directory / "course", directory / "template"
    slugs = large_course.write_course(course_directory, options.assignments)
    with SandboxPool() as pool:
        large_course.seed_first_student(template, course_directory, slugs, pool)
    with ExitStack() as stack:
        classes = []
        for student_count in (options.students // 10, options.students):
            data_directory = shutil.copytree(template, directory / str(student_count))
            large_course.copy_first_student(data_directory, student_count, slugs[0])
            process, owner = stack.enter_context(run_service(data_directory))
            classes.append(ServedClass(data_directory, process, owner))
        small, large = classes
        figures = compare_classes(small, large, slugs[0])
        figures |= compare_staff_pages(small, large)
        figures["Peak memory before the export, MB"] = large.get_peak_megabytes()
        print(json.dumps(figures), file=sys.stderr)  # in case the rest fails
        figures |= measure_deadline(large, slugs[0], options.students // 10, options.closing_delay)
        figures["Peak memory, MB"] = large.get_peak_megabytes()
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=3000, help="the small class has a tenth")
    parser.add_argument("--assignments", type=int, default=12)
    parser.add_argument("--closing-delay", type=float, default=20, help="seconds to set the date")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        figures = measure_scale(Path(directory), options)
    print(json.dumps({label: round(value, 3) for label, value in figures.items()}, indent=1))
    misses = [label for label in figures if label.endswith("ratio") and figures[label] > MAX_RATIO]
    if figures["Peak memory, MB"] >= MAX_MEGABYTES:
        misses.append("Peak memory")
    if figures["Uploads accepted and graded"] < figures["Uploads in the last second"]:
        misses.append("Uploads accepted")
    if not figures["Exports running at closing"]:
        misses.append("The export ended too soon to test")
    sys.exit(f"Missed: {'; '.join(misses)}" if misses else 0)


if __name__ == "__main__":
    main()
