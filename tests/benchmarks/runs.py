"""Time the Run button at a steady rate, over loopback: python -m tests.benchmarks.runs"""

import argparse
import ast
import json
import re
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.benchmarks.rush import STAFF_PATH, get_cpu_seconds
from tests.benchmarks.service_client import HttpClient, run_service
from tests.benchmarks.synthetic_classes import BENCHMARK_EXERCISES, write_class
from tests.benchmarks.timing import IMPORT_NUMPY_COMMAND, measure_median_seconds, time_command
from tests.support import LAB


def create_run_form(source, index):
    """Return the fields that put the script `source` in the page's boxes, and run one exercise."""
    exercise_ids = list(BENCHMARK_EXERCISES)
    form = {"exercise": exercise_ids[index % len(exercise_ids)], "_helpers": ""}
    for node in ast.parse(source).body:
        is_answer = getattr(node, "name", "") in exercise_ids
        name = f"answer.{node.name}" if is_answer else "_helpers"
        form[name] = form.get(name, "") + ast.unparse(node) + "\n"
    return form


def run_exercise(student, form):
    """Post `form` as `student`, and poll as editor.js does. Return the result's HTML."""
    response = student.request(f"/assignments/{LAB}/run", **form)
    delay_seconds = 0.05
    while response.status == 202:
        time.sleep(delay_seconds)
        delay_seconds = min(2 * delay_seconds, 1)
        response = student.request(json.loads(response.text)["url"])
    return json.loads(response.text)["html"]


def measure_latencies(students, forms, runs_per_second):
    """Return the seconds from each run's scheduled time to its result, and if the run passed."""
    start_time = time.perf_counter() + 0.5

    def measure_latency(index):
        scheduled_time = start_time + index / runs_per_second
        time.sleep(max(0, scheduled_time - time.perf_counter()))
        html = run_exercise(students[index], forms[index])
        return time.perf_counter() - scheduled_time, "is-passed" in html

    with ThreadPoolExecutor(100) as pool:
        return list(pool.map(measure_latency, range(len(students))))


def measure_runs(directory, run_count, runs_per_second):
    """Return figures, by label, for `run_count` students who each run one exercise."""
    forms = {
        name: create_run_form((directory / "class" / f"{name}.py").read_bytes(), index)
        for index, name in enumerate(write_class(directory / "class", run_count, seed=1))
    }
    roster_path = directory / "roster.csv"
    roster_path.write_text("\n".join(["Student ID", *forms]))
    with run_service(directory / "data", "--roster", roster_path) as (process, staff):
        staff.request(f"{STAFF_PATH}/policy", open_now="y", attempt_selection="last")
        link_urls = re.findall(r"http\S+", staff.request("/staff/people/links.csv").text)
        students = list(map(HttpClient, link_urls))
        numpy_seconds = measure_median_seconds(IMPORT_NUMPY_COMMAND)
        main_cpu_start, total_cpu_start = get_cpu_seconds(process)
        results = measure_latencies(students, list(forms.values()), runs_per_second)
        main_cpu_end, total_cpu_end = get_cpu_seconds(process)
    latencies, passes = zip(*results, strict=True)
    p95_latency = statistics.quantiles(latencies, n=20)[-1]
    return {
        "runs, share that pass": statistics.mean(passes),
        "runs, CPU ms each": 1000 * (total_cpu_end - total_cpu_start) / run_count,
        "runs, CPU ms each in the Python process": 1000
        * (main_cpu_end - main_cpu_start)
        / run_count,
        "`import numpy`, CPU ms": 1000 * time_command(IMPORT_NUMPY_COMMAND).cpu_seconds,
        "runs, median s": statistics.median(latencies),
        "runs, 95th percentile s": p95_latency,
        "runs, times `import numpy` (at most 1)": p95_latency / numpy_seconds,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--rate", type=float, default=20, help="runs a second")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        figures = measure_runs(Path(directory), options.runs, options.rate)
    print(json.dumps({label: round(value, 3) for label, value in figures.items()}, indent=1))


if __name__ == "__main__":
    main()
