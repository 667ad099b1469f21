"""Generate classes of submissions from a seed. Every second student has one wrong answer.

Each `write_` function returns the id of each student's wrong exercise, or None, by student id.
"""

import ast
import json
import random

import yaml

from grader.course.compile.assignment import load_assignment_solutions
from grader.course.samples import convert_to_notebook
from grader.util.archives import build_zip
from tests.exams.support import EXAM, build_correct_source
from tests.support import ROOT, build_sample_source, load_compiled, load_specs

BENCHMARK_EXERCISES = ["design_matrix", "fit_least_squares", "rank_one_update"]
HEAVY_IMPORTS = ["import matplotlib.pyplot as plt\n", "import scipy.linalg\n"]


def choose_methods(rng, solutions, exercise_ids):
    """Return a random correct method from `solutions` for each of `exercise_ids`."""
    return {name: rng.choice([name, *solutions[name].alternatives]) for name in exercise_ids}


def generate_sources(count, seed, is_complete=False):
    """Yield `count` pairs of a distinct source and the id of its wrong exercise, or None.

    A source answers every exercise if `is_complete`, and otherwise `BENCHMARK_EXERCISES`.
    """
    rng = random.Random(seed)
    solutions = load_assignment_solutions(load_specs())
    exercise_ids = list(solutions) if is_complete else BENCHMARK_EXERCISES
    omitted = {} if is_complete else dict.fromkeys(load_compiled().exercises_by_id)
    for index in range(count):
        choices = omitted | choose_methods(rng, solutions, exercise_ids)
        if is_complete:
            # The reference would pass one method's list of rows to another that needs an array.
            choices["train"] = "normal_equations"
        wrong_id = rng.choice(exercise_ids) if index % 2 else None
        if wrong_id:
            choices[wrong_id] = rng.choice(solutions[wrong_id].mistakes).id
        yield f"{build_sample_source(**choices)}\nAUTHOR = {index}\n", wrong_id


def write_sources(directory, sources):
    """Write `sources`, pairs of a source and a wrong exercise id, to the new `directory`."""
    directory.mkdir()
    wrong_ids = {}
    for index, (source, wrong_id) in enumerate(sources):
        student_id = f"s{index:05}"
        wrong_ids[student_id] = wrong_id
        (directory / f"{student_id}.py").write_text(source, "utf-8")
    return wrong_ids


def write_class(directory, count, seed, has_heavy_imports=False):
    """Write `count` scripts to `directory`. With `has_heavy_imports`, a quarter have one."""
    sources = []
    for index, (source, wrong_id) in enumerate(generate_sources(count, seed)):
        if has_heavy_imports and index % 4 == 0:
            source = HEAVY_IMPORTS[index // 4 % 2] + source
        sources.append((source, wrong_id))
    return write_sources(directory, sources)


def write_canvas_zip(path, count, seed):
    """Write a Canvas archive of `count` complete notebooks to `path`."""
    notebooks = {}
    wrong_ids = {}
    sources = generate_sources(count, seed, is_complete=True)
    for user_id, (source, wrong_id) in enumerate(sources, 1000):
        filename = f"sample_{user_id}_{user_id + 50_000}_lab.ipynb"
        notebooks[filename] = json.dumps(convert_to_notebook(source)).encode()
        wrong_ids[str(user_id)] = wrong_id
    path.write_bytes(build_zip(notebooks))
    return wrong_ids


def load_unlisted_mistakes():
    """Return wrong definitions of `BENCHMARK_EXERCISES` that the course does not list."""
    cases = yaml.safe_load((ROOT / "tests/engine/judge/wrong_answers.yaml").read_text("utf-8"))
    sources = (case["code"] for case in cases if case["code"].startswith("def "))
    functions = (ast.parse(source).body[0] for source in sources)
    return [function for function in functions if function.name in BENCHMARK_EXERCISES]


def write_class_with_unlisted_mistakes(directory, count, seed, has_unique_names):
    """Write `count` scripts, whose mistakes are unlisted, to `directory`.

    With `has_unique_names` each has its own variable names, so none can reuse a repair search.
    """
    rng = random.Random(seed)
    mistakes = load_unlisted_mistakes()
    sources = [pair for pair in generate_sources(2 * count, seed) if pair[1] is None]
    for index in range(1, count, 2):
        function = rng.choice(mistakes)
        statements = [
            ast.unparse(statement)
            for statement in ast.parse(sources[index][0]).body
            if getattr(statement, "name", "") != function.name
        ]
        statements.append(rename_locals(function, f"_{index}" if has_unique_names else ""))
        sources[index] = "\n\n".join(statements) + "\n", function.name
    return write_sources(directory, sources)


def rename_locals(function, suffix):
    """Return the source of `function` with `suffix` on every parameter and local variable."""
    tree = ast.parse(ast.unparse(function))
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    parameters = [node for node in ast.walk(tree) if isinstance(node, ast.arg)]
    local_names = {parameter.arg for parameter in parameters}
    local_names |= {name.id for name in names if isinstance(name.ctx, ast.Store)}
    for name in names:
        if name.id in local_names:
            name.id += suffix
    for parameter in parameters:
        parameter.arg += suffix
    return ast.unparse(tree)


def build_source_with_hung_helper():
    """Return a source whose `design_matrix` never returns, and is called by three answers."""
    other_answers = build_sample_source(design_matrix=None, shift_gradient=None)
    return f"""{other_answers}
def shift_gradient(*arguments):
    return design_matrix(arguments[-1])

def design_matrix(t):
    i = 0
    while i < len(t):
        row = np.tanh(t[i] - np.array([0, 1, -1]))
"""


def write_exams(directory, count, seed, version_count):
    """Write `count` exam scripts, spread over `version_count` versions, to `directory`."""
    rng = random.Random(seed)
    labels = [version.version for version in load_compiled(EXAM).all_versions][:version_count]
    solutions = load_assignment_solutions(load_specs(EXAM))
    sources = []
    for index in range(count):
        choices = choose_methods(rng, solutions, solutions)
        wrong_id = rng.choice(list(solutions)) if index % 2 else None
        if wrong_id:
            choices[wrong_id] = rng.choice(solutions[wrong_id].mistakes).id
        source = build_correct_source(rng.choice(labels), **choices)
        sources.append((f"{source}\nAUTHOR = {index}\n", wrong_id))
    return write_sources(directory, sources)
