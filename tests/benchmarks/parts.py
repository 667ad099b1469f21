"""The parts of the benchmark. Each yields rows of a workload, its seconds and a comparison."""

import json
import os
import shutil
import sys
from functools import cached_property
from statistics import median

from grader.engine.harness.arguments import deserialize_inputs, serialize_inputs
from grader.engine.plan import build_plan
from tests.benchmarks import notebooks, peers, practice, synthetic_classes
from tests.benchmarks.timing import (
    CORE_COUNT,
    IMPORT_NUMPY_COMMAND,
    measure_median_seconds,
    time_command,
    time_parallel_jobs,
)
from tests.exams.support import EXAM
from tests.lms.fake_canvas import TOKEN, FakeCanvas
from tests.support import LAB, ROOT, build_command, build_sample_source, load_compiled

CLASS_SIZE = 1000
PEER_SAMPLE_SIZE = 12 * CORE_COUNT
BASELINE_PEER = "gradescope-utils"


class BenchmarkContext:
    """The state that the parts share: a scratch `directory`, the peers' environments and `seed`."""

    def __init__(self, directory, peers_directory, seed):
        self.directory = directory
        self.peers_directory = peers_directory
        self.seed = seed

    @cached_property
    def baseline_wrong_ids(self):
        """The wrong exercise of each student in the baseline class, which is written on demand."""
        return synthetic_classes.write_class(self.directory / "class", CLASS_SIZE, self.seed)

    @cached_property
    def baseline_seconds(self):
        """The median seconds of the baseline peer, and of the grader, for the baseline class."""
        wrong_ids = self.baseline_wrong_ids
        jobs = self.prepare_peer_jobs("class")
        peer_times = []
        grader_times = []
        for _ in range(3):
            peer_times.append(self.time_peer(jobs))
            grader_times.append(self.time_grading("class", wrong_ids).wall_seconds)
        return median(peer_times), median(grader_times)

    def prepare_peer_jobs(self, class_name):
        """Return the jobs in which the baseline peer grades a sample of the class `class_name`."""
        jobs = []
        for path in sorted((self.directory / class_name).iterdir())[:PEER_SAMPLE_SIZE]:
            directory = self.directory / f"{BASELINE_PEER}-{class_name}-{path.stem}"
            source = path.read_text("utf-8")
            command = peers.prepare_job(BASELINE_PEER, self.peers_directory, directory, source)
            jobs.append((command, directory))
        return jobs

    def time_peer(self, jobs):
        """Return the baseline peer's seconds for `jobs`, scaled up to a whole class."""
        seconds = time_parallel_jobs(jobs, PATH=self.get_search_path(BASELINE_PEER))
        return seconds * CLASS_SIZE / len(jobs)

    def get_search_path(self, peer):
        return f"{self.peers_directory / peer / 'bin'}:{os.defpath}"

    def time_grading(self, class_name, wrong_ids, assignment=LAB, **variables):
        """Grade `class_name`, check it against `wrong_ids`, and return the Measurement."""
        output_directory = self.directory / "out"
        shutil.rmtree(output_directory, ignore_errors=True)
        arguments = [assignment, self.directory / class_name, "--out", output_directory]
        measurement = time_command(build_command("grade", *arguments), **variables)
        results = self.read_results()
        assert {result["student"] for result in results} == wrong_ids.keys()
        for result in results:
            assert_expected_result(result, wrong_ids[result["student"]])
        return measurement

    def read_results(self):
        return json.loads((self.directory / "out/results.json").read_bytes())["results"]


def assert_expected_result(result, wrong_id):
    """Assert that `result` loses points on `wrong_id`, or on no answer if that is None."""
    assert result["status"] != "not_graded", result
    failed_ids = {
        exercise["id"]
        for exercise in result["exercises"]
        if exercise["status"] != "missing"
        and exercise["score"] not in (None, exercise["max_score"])
    }
    if wrong_id:
        assert wrong_id in failed_ids, result
    else:
        assert not failed_ids, result


def time_baseline_class(context):
    peer_seconds, seconds = context.baseline_seconds
    yield "1,000 files, by gradescope-utils", peer_seconds, ""
    yield "1,000 files", seconds, f"{peer_seconds / seconds:.1f} times that rate"
    plan = build_plan(load_compiled())
    calls = [
        (task.name, arguments)
        for task in plan.practice_tasks + plan.hidden_tasks
        if task.name in synthetic_classes.BENCHMARK_EXERCISES
        for arguments, _ in deserialize_inputs(task.inputs)[1]
    ]
    (context.directory / "class.calls").write_bytes(serialize_inputs(*calls))
    command = [sys.executable, "-m", "tests.benchmarks.floor", context.directory / "class"]
    jobs = [([*command, str(index), str(CORE_COUNT)], ROOT) for index in range(CORE_COUNT)]
    seconds = time_parallel_jobs(jobs)
    yield "1,000 files, the floor", seconds, f"{peer_seconds / seconds:.1f} times that rate"


def time_fault_location(context):
    for workload, class_name, has_unique_names in (
        ("1,000 files, half with an unforeseen mistake", "shared-names", False),
        ("The same, where no two can share a search", "unique-names", True),
    ):
        wrong_ids = synthetic_classes.write_class_with_unlisted_mistakes(
            context.directory / class_name, CLASS_SIZE, context.seed, has_unique_names
        )
        jobs = context.prepare_peer_jobs(class_name)
        first_peer_seconds = context.time_peer(jobs)
        seconds = context.time_grading(class_name, wrong_ids).wall_seconds
        speedup = (first_peer_seconds + context.time_peer(jobs)) / 2 / seconds
        located_count = sum(
            any(exercise.get("line") for exercise in result["exercises"])
            for result in context.read_results()
        )
        yield workload, seconds, f"{speedup:.1f} times that rate; {located_count} lines found"


def time_hung_helper(context):
    source = synthetic_classes.build_source_with_hung_helper()
    sources = [(source, "design_matrix")]
    wrong_ids = synthetic_classes.write_sources(context.directory / "hung", sources)
    seconds = median(context.time_grading("hung", wrong_ids).wall_seconds for _ in range(3))
    ratio = seconds / load_compiled().exercises[0].time_limit
    comparison = f"{ratio:.2f} times one exercise's limit"
    yield "One endless helper that three exercises call", seconds, comparison


def time_versions(context):
    def time_exams(version_count):
        class_name = f"exams-{version_count}"
        wrong_ids = synthetic_classes.write_exams(
            context.directory / class_name, CLASS_SIZE, context.seed, version_count
        )
        return context.time_grading(class_name, wrong_ids, EXAM).wall_seconds

    single_seconds = time_exams(1)
    yield "1,000 exams of one version", single_seconds, ""
    seconds = time_exams(8)
    yield "1,000 exams of 8 versions", seconds, f"{seconds / single_seconds:.2f} times one version"


def compare_with_baseline(context, class_name, write_class, size, **options):
    """Return the seconds to grade a class of `size` from `write_class`, and a comparison."""
    wrong_ids = write_class(context.directory / class_name, size, context.seed, **options)
    measurement = context.time_grading(class_name, wrong_ids)
    _, baseline_seconds = context.baseline_seconds
    comparison = f"{measurement.wall_seconds / baseline_seconds:.2f} times 1,000 files"
    if size > CLASS_SIZE:  # for a smaller class, the peak is that of the benchmark's own process
        comparison += f", in {measurement.peak_megabytes:.0f} MB"
    return measurement.wall_seconds, comparison


def time_large_class(context):
    write_class = synthetic_classes.write_class
    yield "10,000 files", *compare_with_baseline(context, "large", write_class, 10 * CLASS_SIZE)


def time_other_classes(context):
    write_class = synthetic_classes.write_class
    cells = compare_with_baseline(context, "a.zip", synthetic_classes.write_canvas_zip, CLASS_SIZE)
    yield "1,000 notebooks in a Canvas zip", *cells
    cells = compare_with_baseline(context, "heavy", write_class, CLASS_SIZE, has_heavy_imports=True)
    yield "1,000 files, a quarter with matplotlib or scipy", *cells
    yield "30 files", *compare_with_baseline(context, "small", write_class, 30)


def time_wasm_sandbox(context):
    wrong_ids = context.baseline_wrong_ids
    warm_up_command = build_command("grade", LAB, context.directory / "class/s00000.py")
    time_command(warm_up_command, GRADER_SANDBOX="wasm")  # compiles the guest if it is not cached
    seconds = context.time_grading("class", wrong_ids, GRADER_SANDBOX="wasm").wall_seconds
    peer_seconds, _ = context.baseline_seconds
    yield "1,000 files, in WebAssembly", seconds, f"{peer_seconds / seconds:.1f} times that rate"


def time_peers(context):
    source = build_sample_source()
    path = context.directory / "single.py"
    path.write_text(source, "utf-8")
    grader_seconds = measure_median_seconds(build_command("grade", LAB, path))
    for peer in peers.PEERS:
        directory = context.directory / peer
        command = peers.prepare_job(peer, context.peers_directory, directory, source)
        search_path = context.get_search_path(peer)
        seconds = measure_median_seconds(command, 3, directory=directory, PATH=search_path)
        yield f"One submission by {peer}", seconds, f"{seconds / grader_seconds:.1f} times ours"


def time_canvas_sync(context):
    numpy_seconds = measure_median_seconds(IMPORT_NUMPY_COMMAND)
    times = []
    with FakeCanvas() as canvas:
        canvas.submit(1, build_sample_source())
        options = ["--course-id", "1", "--assignment-id", "2", "--url", canvas.url]
        for index in range(5):
            # A new directory for each run, because a recorded submission is not graded again.
            output_directory = context.directory / f"canvas{index}"
            command = build_command("canvas", LAB, *options, "--out", output_directory)
            variables = {"CANVAS_TOKEN": TOKEN, "XDG_STATE_HOME": str(context.directory)}
            times.append(time_command(command, **variables).wall_seconds)
    seconds = median(times)
    comparison = f"{seconds / numpy_seconds:.1f} times `import numpy`"
    yield "One submission from Canvas", seconds, comparison


def time_practice(context):
    """Time a student's requests for the problems of the bundled bank, through the service."""
    numpy_seconds = measure_median_seconds(IMPORT_NUMPY_COMMAND)
    for label, seconds in practice.measure_problem_seconds(context.directory).items():
        yield label, seconds, f"{seconds / numpy_seconds:.2f} times `import numpy`"


def time_verify(context):
    yield "`grader verify`", time_command(build_command("verify")).wall_seconds, ""


# By the names that --only takes.
PARTS = {
    "plain": time_baseline_class,
    "lines": time_fault_location,
    "endless": time_hung_helper,
    "versions": time_versions,
    "large": time_large_class,
    "others": time_other_classes,
    "canvas": time_canvas_sync,
    "practice": time_practice,
    "verify": time_verify,
}
# These run only on request, because each may first compile or install for minutes.
OPTIONAL_PARTS = {
    "wasm": time_wasm_sandbox,
    "rivals": time_peers,
    "notebooks": notebooks.time_notebook_classes,
}
