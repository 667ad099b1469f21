"""Load-test the service at a deadline, over loopback: python -m tests.benchmarks.rush"""

import argparse
import csv
import io
import json
import re
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.benchmarks.service_client import HttpClient, run_service
from tests.benchmarks.synthetic_classes import write_class
from tests.benchmarks.timing import (
    IMPORT_NUMPY_COMMAND,
    measure_median_seconds,
    time_command,
)
from tests.support import LAB, build_command

STAFF_PATH = f"/staff/assignments/{LAB}"
STEADY_UPLOADS_PER_SECOND = 20


def submit_source(student, source):
    """Upload `source` as `student`, and return whether feedback is ready on the next request."""
    student.upload(LAB, source)
    return student.has_feedback(LAB)


def time_burst(students, sources):
    """Return the seconds until all `students` have feedback, if they submit `sources` at once."""
    start_time = time.perf_counter()
    with ThreadPoolExecutor(100) as pool:
        are_ready = list(pool.map(submit_source, students, sources))
    pending = [
        student for student, is_ready in zip(students, are_ready, strict=True) if not is_ready
    ]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda student: student.wait_for_feedback(LAB), pending))
    return time.perf_counter() - start_time


def measure_steady_latencies(students, sources):
    """Return each of `students`' seconds to feedback, if they resubmit `sources` at a steady rate.

    A latency counts from the scheduled time of the upload.
    """
    start_time = time.perf_counter() + 0.5

    def measure_latency(index):
        scheduled_time = start_time + index / STEADY_UPLOADS_PER_SECOND
        time.sleep(max(0, scheduled_time - time.perf_counter()))
        if not submit_source(students[index], f"{sources[index]}AGAIN = 1\n"):
            students[index].wait_for_feedback(LAB)
        return time.perf_counter() - scheduled_time

    with ThreadPoolExecutor(100) as pool:
        return list(pool.map(measure_latency, range(len(students))))


def get_cpu_seconds(process):
    """Return the CPU seconds of `process` alone, and with all its descendants."""
    tree = (process, *process.children(recursive=True))
    return sum(process.cpu_times()[:2]), sum(sum(member.cpu_times()[:4]) for member in tree)


def parse_totals(grades_csv):
    """Return the totals in the text `grades_csv`, by student."""
    return {row["student"]: row["total"] for row in csv.DictReader(io.StringIO(grades_csv))}


def measure_service(directory, student_count, steady_count):
    """Return figures, by label, for a burst of `student_count` uploads and `steady_count` more."""
    student_ids = list(write_class(directory / "class", student_count, seed=1))
    sources = [(directory / "class" / f"{name}.py").read_text("utf-8") for name in student_ids]
    numpy_seconds = measure_median_seconds(IMPORT_NUMPY_COMMAND)
    batch_command = build_command("grade", LAB, directory / "class", "--out", directory / "out")
    batch = time_command(batch_command)
    expected_totals = parse_totals((directory / "out/grades.csv").read_text("utf-8-sig"))
    assert len(expected_totals) == student_count
    roster_path = directory / "roster.csv"
    roster_path.write_text("\n".join(["Student ID", *student_ids]))
    with run_service(directory / "data", "--roster", roster_path) as (process, staff):
        staff.request(f"{STAFF_PATH}/policy", open_now="y", attempt_selection="last")
        link_urls = re.findall(r"http\S+", staff.request("/staff/people/links.csv").text)
        students = list(map(HttpClient, link_urls))
        main_cpu_start, total_cpu_start = get_cpu_seconds(process)
        burst_seconds = time_burst(students, sources)
        main_cpu_end, total_cpu_end = get_cpu_seconds(process)
        # A time counts only if no upload is lost, and the totals are those of `grader grade`.
        actual_totals = parse_totals(staff.request(f"{STAFF_PATH}/grades.csv").text)
        differences = expected_totals.items() ^ actual_totals.items()
        assert not differences, sorted(differences)[:10]
        latencies = measure_steady_latencies(students[:steady_count], sources)
        start_time = time.perf_counter()
        staff.request(f"{STAFF_PATH}/report")
        report_seconds = time.perf_counter() - start_time
        memory_megabytes = process.memory_info().rss / 1e6
    p95_latency = statistics.quantiles(latencies, n=20)[-1]
    to_ms_each = 1000 / student_count
    return {
        "students": student_count,
        "grader grade, a second": student_count / batch.wall_seconds,
        "the service, a second": student_count / burst_seconds,
        "share of the rate (at least 0.5)": batch.wall_seconds / burst_seconds,
        "grader grade, CPU ms a submission": batch.cpu_seconds * to_ms_each,
        "the service, CPU ms a submission": (total_cpu_end - total_cpu_start) * to_ms_each,
        "of which in its one Python process": (main_cpu_end - main_cpu_start) * to_ms_each,
        "at 20 a second, median s": statistics.median(latencies),
        "at 20 a second, 95th percentile s": p95_latency,
        "times `import numpy` (at most 10)": p95_latency / numpy_seconds,
        "live report s": report_seconds,
        "memory MB, without the sandbox": memory_megabytes,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=2000)
    parser.add_argument("--steady", type=int, default=400, help="uploads at 20 a second")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        figures = measure_service(Path(directory), options.students, options.steady)
    print(json.dumps({label: round(value, 3) for label, value in figures.items()}, indent=1))


if __name__ == "__main__":
    main()
